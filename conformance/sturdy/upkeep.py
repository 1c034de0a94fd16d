"""The soak's operations on the gate's own state."""

import contextlib
import json
import os
import random
import select
import signal

from releases import HONEST, choose
from throwaway import PATIENCE
from world import World


def store(world: World, dice: random.Random) -> None:
    choices = [
        "store gc",
        "store gc --max-age-days 1",
        "store list",
        "store dismiss --all",
    ]
    world.gate(dice, dice.choice(choices))


def listings(world: World, dice: random.Random) -> None:
    for line in ["receipt list --limit 5", "approvals list --all", "store quarantine"]:
        world.gate(dice, line)


def intel(world: World, dice: random.Random) -> None:
    world.gate(dice, dice.choice(["intel update", "intel update --force"]))


def plugins(world: World, dice: random.Random) -> None:
    if dice.random() < 0.5:
        world.publish()
        world.gate(dice, "plugin update --all", terminal=True)
    elif world.gate(dice, "plugin install extra", terminal=True).code == 0:
        world.gate(
            dice,
            f"plugin {dice.choice(['enable', 'enable', 'disable', 'remove'])} extra",
        )


def daemon(world: World, dice: random.Random) -> None:
    # One whose starter was killed may still be on its way up.
    is_running = world.gate(dice, "daemon status", [0, 1]).code == 0
    if not is_running and world.gate(dice, "daemon start", races="already").code != 0:
        return
    body, code = choose(dice, HONEST)
    ran = world.gate(
        dice, f"daemon submit {world.site.serve('/submitted', body)}", [code]
    )
    if ran.code == code and not world.full:
        world.owe("inspect", body)
    if world.kills:
        world.gate(
            dice, f"daemon submit {world.site.serve('/queued', body)} --background"
        )
        kill_daemon(world)
    elif dice.random() < 0.3:
        world.gate(dice, "daemon stop")


def kill_daemon(world: World) -> None:
    status = world.user.run(["arbitraitor", "daemon", "status", "--json"])
    if status.code == 0:
        with contextlib.suppress(ProcessLookupError):
            process = os.pidfd_open(json.loads(status.out)["daemon"]["pid"])
            signal.pidfd_send_signal(process, signal.SIGKILL)
            select.select([process], [], [], PATIENCE)
            os.close(process)
            world.tally["daemons killed"] += 1
