"""Try the manual's limits, just under and just over, with memory and processor time capped.

Usage: cargo build --release && sudo python3 conformance/sturdy/limits.py [REGEX]

What is under a limit must work. What is over it must be refused with the stated exit code, and
with the key to raise, or the figure of a fixed limit.
"""

import argparse
import re
import shlex
import shutil
import sys
from pathlib import Path

import throwaway
from inputs import Inputs
from stated import Limit, stated
from throwaway import LOOPBACK, Ran, Site, User, give


def attempt(inputs: Inputs, limit: Limit, amount: int) -> Ran:
    user = inputs.user
    for folder in (user.home, user.work):
        shutil.rmtree(folder, ignore_errors=True)
    user.move_in()
    give(user.state / "config.toml", LOOPBACK + limit.config)
    line = limit.command(amount)
    caps = [f"--data={limit.megabytes * 10**6}", f"--cpu={limit.seconds}", "--core=0"]
    words = ["sh", "-c", line] if "|" in line else ["arbitraitor", *shlex.split(line)]
    return user.run(["prlimit", *caps, *words])


def complaint(limit: Limit, ran: Ran, is_over: bool) -> str | None:
    said = ran.said + ran.out[:100_000].decode(errors="replace")
    if ran.peak_mb > limit.megabytes:
        return "it passed the memory cap"
    if not is_over:
        return None if ran.code in limit.works else "it did not work"
    if ran.code != limit.refusal:
        return f"it did not exit {limit.refusal}"
    return None if limit.names in said else f"it did not name {limit.names}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "only", nargs="?", default="", metavar="REGEX", help="of their names"
    )
    parser.add_argument(
        "--gate", type=Path, default=throwaway.RELEASE, help="the binary"
    )
    parser.add_argument(
        "--cache", type=Path, help="a compile cache of `nobody` to share"
    )
    options = parser.parse_args()
    inputs = Inputs(User(throwaway.enter(), options.gate, options.cache), Site())
    inputs.user.move_in()
    # Compiling happens once, and is no part of any limit.
    inputs.user.run(["arbitraitor", "plugin", "doctor"])
    failures = 0
    print(f"{'Limit':42}{'Under':>24}{'Over':>24}   Caps")
    for limit in [it for it in stated(inputs) if re.search(options.only, it.name)]:
        cells, problems = "", []
        for amount, is_over in [(limit.under, False), (limit.over, True)]:
            if amount is None:
                cells += f"{'not tried':>24}"
                continue
            ran = attempt(inputs, limit, amount)
            cells += f"exit {ran.code:2} {ran.cpu:5.1f} s {ran.peak_mb:4.0f} MB".rjust(
                24
            )
            if problem := complaint(limit, ran, is_over):
                problems.append(f"FAILED at {amount}, since {problem}: {ran}")
        caps = f"{limit.seconds} s, {limit.megabytes} MB"
        print(f"{limit.name:42}{cells}   {caps}", *problems, sep="\n", flush=True)
        failures += len(problems)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
