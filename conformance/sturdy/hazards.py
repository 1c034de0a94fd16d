"""What befalls the soak's disk: it fills up, and its files are damaged."""

import collections
import contextlib
import os
import random
import re
import threading
from collections.abc import Iterator
from pathlib import Path

# What the manual says is made again if it is missing. Deleting any other record undoes it.
DISPENSABLE = re.compile(
    r"^cache|store/(objects|metadata|usage|last-sweep|chain|sources)"
)


@contextlib.contextmanager
def filling(disk: Path, dice: random.Random) -> Iterator[None]:
    """Leaves the disk a little room, or none, and changes how much every few moments."""
    done = threading.Event()

    def squeeze(filler: int) -> None:
        while not done.is_set():
            room = dice.choice([0, 4, 8, 16, 32, 64, 128, 256, 512]) * dice.randint(
                512, 1536
            )
            space = os.statvfs(disk)
            size = max(
                1, os.fstat(filler).st_size + space.f_bavail * space.f_frsize - room
            )
            # The gate may take some of that room first.
            with contextlib.suppress(OSError):
                os.posix_fallocate(filler, 0, size)
                os.ftruncate(filler, size)
            done.wait(dice.random() * 0.2)

    with open(disk / "filler", "wb") as filler:
        squeezer = threading.Thread(target=squeeze, args=[filler.fileno()])
        squeezer.start()
        try:
            yield
        finally:
            done.set()
            squeezer.join()
            (disk / "filler").unlink()


def kinds(state: Path, cache: Path | None) -> dict[str, list[Path]]:
    """The state's files by kind, so that the one chain head is hit as often as all objects."""
    found = collections.defaultdict(list)
    for path in sorted(state.rglob("*")):
        if path.is_file() and not path.is_symlink() and path.stat().st_size:
            name = str(path.relative_to(state))
            found[re.sub(r"\b[0-9a-f-]{2,}\b|\b(ash|elm|port)\b", "*", name)].append(
                path
            )
    del found["config.toml"]
    for path in sorted(cache.rglob("*")) if cache else []:
        if path.is_file() and path.stat().st_size:
            found["cache"].append(path)
    return {kind: paths for kind, paths in found.items() if ".arbitraitor" not in kind}


def damage(path: Path, kind: str, dice: random.Random) -> str:
    data = path.read_bytes()
    at = dice.randrange(len(data))
    flipped = bytes([data[at] ^ 1 << dice.randrange(8)])
    ways = {
        "emptied": b"",
        "cut short": data[:at],
        "zeroed": bytes(len(data)),
        "overwritten": data[:at]
        + dice.randbytes(min(512, len(data) - at))
        + data[at + 512 :],
        "flipped": data[:at] + flipped + data[at + 1 :],
    }
    way = dice.choice(
        [*ways, "flipped", *(["deleted"] if DISPENSABLE.search(kind) else [])]
    )
    if way == "deleted":
        path.unlink()
    else:
        path.write_bytes(ways[way])
    return f"{way} {path} at {at}, {data[max(0, at - 30) : at + 30]!r}"
