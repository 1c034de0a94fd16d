"""What every part of the benchmark measures with."""

import functools
import http.server
import os
import shutil
import statistics
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

VERDICTS = (0, 10, 21, 30)


@dataclass
class Cost:
    seconds: float
    peak_mb: float


def run(
    command: list[str], codes: tuple[int, ...] | None = VERDICTS, out: str = os.devnull
) -> Cost:
    places = enumerate((out, os.devnull), 1)
    quiet = [(os.POSIX_SPAWN_OPEN, fd, path, os.O_WRONLY, 0) for fd, path in places]
    start = time.perf_counter()
    pid = os.posix_spawnp(command[0], command, os.environ, file_actions=quiet)
    _, status, usage = os.wait4(pid, 0)
    seconds = time.perf_counter() - start
    if codes is not None and os.waitstatus_to_exitcode(status) not in codes:
        sys.exit(f"{' '.join(command)} failed; run it by hand to see why.")
    # A child's peak starts at its parent's, so this is an upper bound.
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def compare(
    name: str,
    ours: list[str],
    peer: list[str],
    rounds: int,
    reset: Callable[[], None] = lambda: None,
    codes: tuple[int, ...] = VERDICTS,
    out: str = os.devnull,
) -> Cost | None:
    """Prints the two medians and their ratio, and returns the gate's cost."""
    if shutil.which(peer[0]) is None:
        print(f"{name}: skipped, since {peer[0]} is not installed")
        return None

    def afresh(command: list[str], codes: tuple[int, ...] | None) -> Cost:
        reset()
        return run(command, codes, out)

    afresh(ours, codes)
    pairs = [(afresh(ours, codes), afresh(peer, None)) for _ in range(rounds)]
    gate, other = (statistics.median(p[i].seconds for p in pairs) for i in (0, 1))
    peak = max(pair[0].peak_mb for pair in pairs)
    print(
        f"{name}: {gate * 1e3:.1f} ms against {other * 1e3:.1f} ms for {peer[0]},"
        f" {gate / other:.2f}x, at most {peak:.0f} MB (median of {rounds})"
    )
    return Cost(gate, peak)


def growth(usual: Cost | None, tenfold: Cost | None) -> None:
    if usual and tenfold:
        print(
            f"  Ten times the size takes {tenfold.seconds / usual.seconds:.1f}x the time"
            f" and {tenfold.peak_mb / usual.peak_mb:.2f}x the memory"
        )


def serve(folder: Path) -> str:
    """Serves the folder until the benchmark ends, and returns its address."""

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, format: str, *args: object) -> None:
            pass

    handler = functools.partial(Quiet, directory=str(folder))
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
