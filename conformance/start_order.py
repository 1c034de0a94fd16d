"""Rewrite kernel/cli/start.ld, which has the linker keep together the code that a scan runs.

Usage: python3 conformance/start_order.py BINARY

BINARY is a release build with its symbols (CARGO_PROFILE_RELEASE_STRIP=false). It needs valgrind.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import ROOT, installer

# One pattern stands for a whole module if that takes in no more than this many bytes of other code.
SLACK = 8000
HEADING = """\
/* The functions that a scan runs, by the starts of their names. See build.rs.
   Written by conformance/start_order.py. A line that is out of date costs only speed. */
"""


@dataclass
class Function:
    path: list[str]
    size: int
    runs: bool


def traced(binary: str) -> set[str]:
    """The names of the functions that a warm scan enters."""
    with tempfile.TemporaryDirectory() as folder:
        state = {"ARBITRAITOR_HOME": f"{folder}/state", "ARBITRAITOR_ALLOW_ROOT": "1"}
        scan, trace = [binary, "scan", str(installer(Path(folder)))], Path(folder, "t")
        tool = ["valgrind", "--tool=callgrind", "--demangle=no"]
        # Valgrind offers other processor features, so its first run may compile.
        for _ in range(2):
            command = [*tool, f"--callgrind-out-file={trace}", *scan]
            done = subprocess.run(
                command, env=os.environ | state, capture_output=True, check=False
            )
            if done.returncode not in (0, 10):
                sys.exit(done.stderr.decode())
        return set(
            re.findall(r"^c?fn=\(\d+\) ([^'\n]+)", trace.read_text(), re.MULTILINE)
        )


def path_of(name: str) -> list[str]:
    """A mangled name in pieces, without the hash, which differs from one build to the next."""
    if not name.startswith("_ZN"):
        return ["_R" if name.startswith("_R") else name]
    path, rest = ["_ZN"], re.sub(r"17h[0-9a-f]{16}E.*", "", name[3:])
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        path, rest = [*path, rest[:end]], rest[end:]
    return [*path, "17h"]


def functions(binary: str) -> list[Function]:
    listing = subprocess.check_output(["nm", "--print-size", binary], text=True)
    symbols = re.findall(r"^\w+ (\w+) [tT] (\S+)$", listing, re.MULTILINE)
    entered = traced(binary)
    found = [Function(path_of(n), int(size, 16), n in entered) for size, n in symbols]
    if not any(it.runs for it in found):
        sys.exit(f"{binary} has no symbols; set CARGO_PROFILE_RELEASE_STRIP=false.")
    return found


def prefixes(group: list[Function], depth: int = 0) -> Iterator[str]:
    if not any(it.runs for it in group):
        return
    idle = sum(it.size for it in group if not it.runs)
    if idle <= SLACK or len(group[0].path) == depth:
        yield "".join(group[0].path[:depth])
        return
    parts = defaultdict(list)
    for function in group:
        parts[function.path[depth]].append(function)
    for part in parts.values():
        yield from prefixes(part, depth + 1)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    found = sorted(prefixes(functions(str(Path(sys.argv[1]).resolve()))))
    patterns = "".join(f"    .text*.{prefix}*\n" for prefix in found)
    script = f"SECTIONS {{\n  .text.start : {{ *(\n{patterns}  ) }}\n}} INSERT BEFORE .text;\n"
    (ROOT / "kernel/cli/start.ld").write_text(HEADING + script)


if __name__ == "__main__":
    main()
