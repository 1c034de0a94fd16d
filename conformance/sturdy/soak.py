"""Run the gate's operations at once, under kills, full disks and damage, and check its promises.

Usage: cargo build --release && sudo python3 conformance/sturdy/soak.py --seconds 600

docs/testing.md says what is checked. Each seed is one life of a new state folder. It fixes every
choice, but not how the processes interleave.
"""

import argparse
import collections
import contextlib
import itertools
import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hazards
import releases
import throwaway
import upkeep
from changes import Files
from throwaway import Failure, Site, User, give
from world import World, require

Actor = Callable[[World, random.Random], None]


class Life:
    def __init__(self, world: World, seed: int, options: argparse.Namespace) -> None:
        self.world, self.dice, self.options = world, random.Random(seed), options
        world.set_up(self.dice)
        self.files = Files(world)
        self.checked: set[Path] = set()
        self.chain_starts_after = 0
        actors: dict[str, Actor] = {
            "withhold": releases.withhold,
            "scan": releases.scan,
            "fetch": releases.fetch,
            "unpack": releases.unpack,
            "run": releases.run,
            "shim": releases.shim,
            "signed": releases.Signed(world),
            "approve": releases.Approvals(world),
            **{change.name: change for change in self.files.all},
            "listings": upkeep.listings,
            "verify": self.verify,
            "daemon": upkeep.daemon,
            "store": upkeep.store,
            "plugins": upkeep.plugins,
            "intel": upkeep.intel,
        }
        self.actors = {name: actors[name] for name in options.only or actors}

    def round(self) -> None:
        self.storm()
        self.check_receipts()
        if self.dice.random() < self.options.damage:
            self.damage()
        self.files.check(self.world, self.dice)
        if self.world.damaged:
            self.calm()

    def storm(self) -> None:
        world, dice = self.world, self.dice
        world.crowded, world.kills, world.full = (
            True,
            dice.random() < 0.7,
            dice.random() < 0.35,
        )
        world.log.append(f"-- at once; kills: {world.kills}, full disk: {world.full}")
        odds = {
            name: 0.8 if actor in self.files.all else 0.4
            for name, actor in self.actors.items()
        }
        cast = [
            actor for name, actor in self.actors.items() if dice.random() < odds[name]
        ]
        dice.shuffle(cast)
        with contextlib.ExitStack() as stack:
            if world.full:
                disk = world.user.home.parent
                stack.enter_context(hazards.filling(disk, random.Random(dice.random())))
            pool = stack.enter_context(ThreadPoolExecutor(self.options.parallel))
            for acting in [
                pool.submit(it, world, random.Random(dice.random())) for it in cast
            ]:
                acting.result()
        world.crowded = world.kills = world.full = False

    def calm(self) -> None:
        """Each operation in turn, with nothing in its way."""
        self.world.log.append("-- in turn")
        for actor in self.actors.values():
            actor(self.world, self.dice)
            if actor in self.files.all:
                self.files.check(self.world, self.dice)
        self.check_receipts()
        self.world.damaged.clear()

    def damage(self) -> None:
        world, dice = self.world, self.dice
        # A daemon would go on using what is damaged under it, such as code that it has mapped.
        world.user.run(["arbitraitor", "daemon", "stop"])
        kinds = hazards.kinds(
            world.user.state, None if self.options.cache else world.user.cache
        )
        kinds = {
            it: kinds[it] for it in kinds if re.search(self.options.damage_only, it)
        }
        # A journal is seldom there to be hit, and compiling again is slow.
        odds = [20 if "journal" in it else 0.3 if it == "cache" else 1 for it in kinds]
        for kind in dice.choices(list(kinds), odds) if kinds else []:
            path = dice.choice(kinds[kind])
            before = path.read_bytes()
            world.log.append(f"-- {hazards.damage(path, kind, dice)}")
            world.damaged.append(path)
            world.tally[f"damaged {kind}"] += 1
            if kind.startswith("keys"):
                world.trust_own_key(dice)
            elif kind.startswith("backups"):
                self.files.note_damage(path)
            elif kind.startswith("store/receipts"):
                self.lose_receipt(path, before)

    def lose_receipt(self, path: Path, before: bytes) -> None:
        """No command brings it back. It must be noticed, and the manual's advice must hold."""
        with contextlib.suppress(ValueError):
            if json.loads(path.read_bytes()) == json.loads(before):
                return
        sequence = json.loads(before)["receipt"]["chain"]["sequence"]
        if sequence > self.chain_starts_after:
            self.world.gate(
                self.dice,
                f"receipt verify --all --after {self.chain_starts_after}",
                [32],
            )
        self.world.gate(self.dice, "receipt list")
        path.unlink()
        self.chain_starts_after = max(self.chain_starts_after, sequence)

    def verify(self, world: World, dice: random.Random) -> None:
        world.gate(dice, f"receipt verify --all --after {self.chain_starts_after}")

    def check_receipts(self) -> None:
        world = self.world
        new = set((world.user.state / "store/receipts").glob("*.json")) - self.checked
        self.checked |= new
        receipts = [json.loads(path.read_bytes())["receipt"] for path in new]
        receipts.sort(key=lambda it: it["outcome"]["status"] == "started")
        # Each receipt answers for one operation, so the most particular claims go first.
        for operation, artifact, ended in sorted(
            world.owed, key=lambda it: (not it[1], not it[2])
        ):
            fitting = [
                it
                for it in receipts
                if it["operation"] == operation
                and artifact in (None, it["artifact_digest"])
                and not (ended and it["outcome"]["status"] == "started")
            ]
            require(fitting, f"there is no receipt of a `{operation}` of {artifact}")
            receipts.remove(fitting[0])
        world.tally["receipts matched"] += len(world.owed)
        world.owed.clear()

    def end(self) -> None:
        """All still works, all can be undone, and the gate finds itself sound."""
        world, dice = self.world, self.dice
        # Damage may lie where only `doctor` or an undo looks.
        if any(kind.startswith("damaged") for kind in world.tally):
            world.damaged.append(world.user.state)
        for change in self.files.all:
            if change.version:
                change.undo(world, dice)
        self.files.check(world, dice)
        self.verify(world, dice)
        if not self.options.only:
            world.gate(dice, "wrappers uninstall")
            world.gate(dice, "doctor")
        self.calm()


def live(
    user: User, site: Site, seed: int, options: argparse.Namespace, end: float
) -> World:
    disk = user.home.parent
    folder = give(disk.parent / f"life-{seed}")
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=24m,mode=755", "none", disk], check=True
    )
    world = World(user, site, folder)
    try:
        life = Life(world, seed, options)
        for _ in itertools.takewhile(
            lambda _: time.monotonic() < end, range(options.rounds)
        ):
            life.round()
        life.end()
    except Failure as failure:
        world.tally["FAILURES"] += 1
        damage = [line for line in world.log[:-30] if re.match("-- .* at [0-9]", line)]
        print(
            f"Seed {seed} FAILED: {failure}",
            *damage,
            *world.log[-30:],
            sep="\n  ",
            flush=True,
        )
        if options.keep:
            subprocess.run(
                ["cp", "-a", disk, options.keep / f"seed-{seed}"], check=True
            )
    # Such as a daemon. In this namespace, all but the first and this one are the gate's.
    for pid in set(throwaway.family(1)) - {1, os.getpid()}:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    subprocess.run(["umount", "--lazy", disk], check=True)
    return world


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add(
        "--seconds",
        type=float,
        help="start new lives for this long (default: one life)",
    )
    add("--seed", type=int, default=1, help="of the first life; each next one adds 1")
    add("--rounds", type=int, default=20, help="in each life")
    add("--parallel", type=int, default=4, help="operations at once")
    add(
        "--damage",
        type=float,
        default=0.4,
        help="the share of rounds that damage a file",
    )
    add(
        "--damage-only", default="", metavar="REGEX", help="the kinds of file to damage"
    )
    add(
        "--only", nargs="+", metavar="ACTOR", help="such as fetch, approve, ash or port"
    )
    add("--gate", type=Path, default=throwaway.RELEASE, help="the binary")
    add(
        "--cache",
        type=Path,
        help="a compile cache of `nobody` to share, which is not damaged",
    )
    add(
        "--keep",
        type=Path,
        metavar="DIR",
        help="copy the disk of each failed life there",
    )
    options = parser.parse_args()
    user, site = User(throwaway.enter(), options.gate, options.cache), Site()
    end = time.monotonic() + (options.seconds or float("inf"))
    tally: collections.Counter[str] = collections.Counter()
    for seed in itertools.count(options.seed):
        tally += live(user, site, seed, options, end).tally + collections.Counter(
            lives=1
        )
        if not options.seconds or time.monotonic() > end:
            break
    print(*(f"{count:7} {what}" for what, count in sorted(tally.items())), sep="\n")
    sys.exit(1 if tally["FAILURES"] else 0)


if __name__ == "__main__":
    main()
