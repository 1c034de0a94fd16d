"""The soak's operations that release bytes. Each checks all that came out, however it ended."""

import gzip
import io
import json
import random
import shutil
import socket
import tarfile
from concurrent.futures import ThreadPoolExecutor

from throwaway import Ran, give, head
from world import BLOCKED, GUARDED, LISTED, World, digest, require

# Few enough that one which is damaged in the store is soon asked for again.
HONEST = [b"#!/bin/sh\n" + b"echo honest %d\n" % n * 8**n for n in range(4)]
BLOBS = [b"\0" + random.Random(n).randbytes(300_000) for n in range(8)]
WITHHELD = {BLOCKED: 30, LISTED: 31, GUARDED: 30}


def choose(dice: random.Random, honest: list[bytes]) -> tuple[bytes, int]:
    body = dice.choice(list(WITHHELD) if dice.random() < 0.35 else honest)
    return body, WITHHELD.get(body, 0)


def check(
    world: World, ran: Ran, operation: str, served: tuple[bytes, int], got: bool
) -> None:
    """`got` is whether anything of it came out."""
    body, code = served
    require(not (got and code), f"what must be withheld was released: {ran}")
    require(got or ran.code != 0, f"it succeeded, and released nothing: {ran}")
    if got or ran.code == code != 40 and not world.full:
        world.owe(operation, body, ended=ran.code == code and not world.full)


def scan(world: World, dice: random.Random) -> None:
    body, code = choose(dice, HONEST + BLOBS)
    path = give(world.folder / f"scanned-{dice.getrandbits(64)}", body)
    ran = world.gate(dice, f"scan {path} --json", [code])
    if ran.code == code and not world.full:
        require(
            json.loads(ran.out)["artifact_digest"] == digest(body),
            f"other bytes: {ran}",
        )
        world.owe("scan", body)
    path.unlink()


def fetch(world: World, dice: random.Random) -> None:
    body, code = choose(dice, HONEST + BLOBS)
    url = world.site.serve("/fetched", body)
    if dice.random() < 0.15:

        def cut_short(connection: socket.socket) -> None:
            connection.sendall(head(len(body)) + body[:-1])

        url, code = world.site.serve("/cut-short", cut_short), 40
    path = world.user.work / "fetched"
    ran = world.gate(dice, f"fetch {url} -o {path}", [code])
    check(world, ran, "fetch", (body, code), path.exists())
    require(
        not path.exists() or path.read_bytes() == body,
        f"other bytes were released: {ran}",
    )
    path.unlink(missing_ok=True)


def withhold(world: World, dice: random.Random) -> None:
    """Tries each reason to withhold, since damage to one would otherwise seldom show."""
    for body, code in WITHHELD.items():
        ran = world.gate(dice, f"fetch {world.site.serve('/withheld', body)}", [code])
        check(world, ran, "fetch", (body, code), bool(ran.out))


def unpack(world: World, dice: random.Random) -> None:
    body, code = choose(dice, HONEST)
    members = {"bin/tool": body, "data": dice.choice(BLOBS[:2])[:50_000]}
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    packed = gzip.compress(tar.getvalue(), 1, mtime=0)
    url, folder = world.site.serve("/tool.tar.gz", packed), world.user.work / "unpacked"
    ran = world.gate(dice, f"unpack {url} -o {folder}", [code])
    check(world, ran, "unpack", (packed, code), folder.exists())
    if folder.exists():
        files = [path for path in folder.rglob("*") if path.is_file()]
        found = {str(path.relative_to(folder)): path.read_bytes() for path in files}
        require(found == members, f"other bytes were released: {ran}")
        shutil.rmtree(folder)


def run(world: World, dice: random.Random) -> None:
    body, code = choose(dice, HONEST)
    ran = world.gate(dice, f"run {world.site.serve('/run.sh', body)}", [code])
    check(world, ran, "run", (body, code), bool(ran.out))
    printed = body.removeprefix(b"#!/bin/sh\n").replace(b"echo ", b"")
    require(printed.startswith(ran.out), f"other bytes ran: {ran}")
    require(ran.code != 0 or ran.out == printed, f"not all of it ran: {ran}")


def shim(world: World, dice: random.Random) -> None:
    shims = world.user.state / "shims"
    if not (shims / "curl").exists() or dice.random() < 0.2:
        world.gate(dice, "wrappers uninstall curl")
        if world.gate(dice, "wrappers install curl").code != 0:
            return
    body, code = choose(dice, HONEST + BLOBS)
    ran = world.gate(
        dice, f"{shims}/curl -fsS {world.site.serve('/shimmed', body)}", [code]
    )
    check(world, ran, "wrap", (body, code), bool(ran.out))
    require(body.startswith(ran.out), f"other bytes were released: {ran}")
    require(ran.code != 0 or ran.out == body, f"not all of it was released: {ran}")


class Signed:
    """Once an address has served signed bytes, unsigned ones need a person."""

    def __init__(self, world: World) -> None:
        give(world.folder / "signed", HONEST[0])
        world.minisign("-S -s set.key -m signed")
        self.signature = (world.folder / "signed.minisig").read_bytes()
        self.is_known = False

    def __call__(self, world: World, dice: random.Random) -> None:
        if self.is_known:
            world.site.serve("/signed.minisig", b"")
            ran = world.gate(
                dice, f"fetch {world.site.serve('/signed', HONEST[1])}", [21]
            )
            require(not ran.out, f"what must be withheld was released: {ran}")
        world.site.serve("/signed.minisig", self.signature)
        line = f"fetch {world.site.serve('/signed', HONEST[0])}"
        line += f" --minisign-key {world.folder / 'set.pub'}"
        # Approving the first clears a damaged memory, and the second fills it again.
        fetches = [world.gate(dice, line, terminal=True) for _ in range(2)]
        self.is_known = all(ran.code == 0 for ran in fetches)


class Approvals:
    """Each approved run adds its own line to a file, which must never get one line twice."""

    SCRIPT = b'#!/bin/sh\necho "$1" >> runs\n'
    # Changing the plugins voids an approval, and a receipt alone keeps no artifact.
    RACES = "is for another plan|not in the store|no longer"

    def __init__(self, world: World) -> None:
        self.world = world
        self.folder = give(world.folder / "approved")
        self.runs = give(self.folder / "runs", "")
        self.issued = 0
        self.used: list[int] = []

    def __call__(self, world: World, dice: random.Random) -> None:
        self.issued += 1
        number, url = self.issued, world.site.serve("/approved.sh", self.SCRIPT)
        seen = self.folder / f"{number}.json"
        if world.gate(dice, f"inspect {url} --receipt {seen}").code != 0:
            return
        approve = f"approve {seen} -o {seen}.ok --working-dir {self.folder} -- {number}"
        if world.gate(dice, approve, races=self.RACES, terminal=True).code != 0:
            return
        world.owe("approve", self.SCRIPT, ended=not world.full)
        if world.crowded:
            rivals = [random.Random(dice.random()) for _ in range(2)]
            with ThreadPoolExecutor() as pool:
                list(pool.map(self.execute, rivals, [number] * 2))
        else:
            self.execute(dice, number)
        if str(number) in self.runs.read_text().split():
            self.used.append(number)
            world.owe("execute", self.SCRIPT, ended=False)
        for spent in self.used[-1:] + dice.sample(self.used, min(1, len(self.used))):
            again = world.gate(
                dice, f"execute --approval {self.folder}/{spent}.json.ok", [0, 32]
            )
            require(again.code != 0, f"an approval worked twice: {again}")
        runs = self.runs.read_text().split()
        require(len(runs) == len(set(runs)), f"an approval worked twice: {runs}")

    def execute(self, dice: random.Random, number: int) -> None:
        line = f"execute --approval {self.folder}/{number}.json.ok"
        ran = self.world.gate(dice, line, races=f"{self.RACES}|already been used")
        require(
            ran.code != 0 or str(number) in self.runs.read_text().split(),
            f"no run: {ran}",
        )
