#!/usr/bin/env python3
"""Switch off each guard of guards.toml in turn, and check that its test then fails.

A copy of the tree is built once, with a switch around every guard. The checkout is only read.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SWITCHES = "GUARDS_OFF"
SUITE = "conformance"
# Without its limit, a test of an endless source would fill the disk. The binary must still fit.
MAX_FILE = 400 << 20
PATIENCE = 600
# Some tests fail only once they have waited in vain, which should hold up no other.
AT_ONCE = 5


@dataclass
class Guard:
    invariant: str
    name: str
    file: str
    text: str
    replacement: str
    test: str = ""
    crate: str = ""
    beside: list[str] = field(default_factory=list)
    redundant: str = ""

    @property
    def target(self) -> str:
        return self.crate.replace("/", "_") or SUITE

    @property
    def switched(self) -> str:
        is_named = f"all.split(' ').any(|it| it == {json.dumps(self.name)})"
        is_off = f'std::env::var("{SWITCHES}").is_ok_and(|all| {is_named})'
        return self.replacement.replace("OFF", is_off)


def read_guards() -> list[Guard]:
    listed = tomllib.loads(Path(__file__).with_name("guards.toml").read_text())
    return [
        Guard(invariant, name, **keys)
        for invariant, guards in listed.items()
        for name, keys in guards.items()
    ]


def patched(guards: list[Guard]) -> dict[str, str]:
    """The files that differ in the copy."""
    edits = [(guard.file, guard.text, guard.switched) for guard in guards]
    passed_on = (
        f'.env_clear().envs(std::env::var("{SWITCHES}").map(|it| ("{SWITCHES}", it)))'
    )
    edits.append(("conformance/support/user.rs", ".env_clear()", passed_on))
    files: dict[str, str] = {}
    for name, old, new in edits:
        text = files.get(name) or (CHECKOUT / name).read_text()
        if text.count(old) != 1:
            sys.exit(
                f"{name} has this {text.count(old)} times; correct guards.toml: {old}"
            )
        files[name] = text.replace(old, new)
    # `--lib` would build every crate's tests, and `--package` every dependency a second time.
    for crate, target in {
        guard.crate: guard.target for guard in guards if guard.crate
    }.items():
        manifest = f"{crate}/Cargo.toml"
        table = f'\n[[test]]\nname = "{target}"\npath = "src/lib.rs"\n'
        files[manifest] = (CHECKOUT / manifest).read_text() + table
    return files


def copy_tree(tree: Path, changed: dict[str, str]) -> None:
    """Leave alone what is already the same, so that cargo does not build it again."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=CHECKOUT, text=True).split("\0")[:-1]
    names = [name for name in names if os.path.lexists(CHECKOUT / name)]
    wanted = {tree / name for name in names}
    for old in list(tree.rglob("*")):
        if old.is_symlink() or (old.is_file() and old not in wanted):
            old.unlink()
    for name in names:
        source, copy = CHECKOUT / name, tree / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():
            copy.symlink_to(source.readlink())
            continue
        contents = changed[name].encode() if name in changed else source.read_bytes()
        if not copy.exists() or copy.read_bytes() != contents:
            copy.write_bytes(contents)
            copy.chmod(source.stat().st_mode)


def build(folder: Path, targets: set[str]) -> dict[str, str]:
    """The program of each test target."""
    command = ["cargo", "test", "--workspace", "--locked", "--no-run"]
    command += [
        "--message-format=json-render-diagnostics",
        f"--target-dir={folder / 'target'}",
    ]
    command += [f"--test={target}" for target in sorted(targets)]
    lean = {"CARGO_INCREMENTAL": "0", "CARGO_PROFILE_DEV_DEBUG": "0"}
    built = subprocess.run(
        command,
        cwd=folder / "tree",
        env=os.environ | lean,
        stdout=subprocess.PIPE,
        check=False,
    )
    if built.returncode != 0:
        sys.exit("the copy does not build")
    messages = [json.loads(line) for line in built.stdout.splitlines()]
    return {
        it["target"]["name"]: it["executable"]
        for it in messages
        if it.get("executable")
    }


@dataclass
class Trial:
    programs: dict[str, str]
    logs: Path
    known: dict[tuple[str, str], bool] = field(default_factory=dict)

    def passes(self, guard: Guard, off: list[str]) -> bool:
        key = (guard.test, " ".join(off))
        if key not in self.known:
            log = self.logs / f"{guard.name}.{'off' if guard.name in off else 'on'}.txt"
            with log.open("w") as output:
                subprocess.run(
                    [self.programs[guard.target], "--exact", guard.test],
                    # Under CI, a test that would skip fails instead.
                    env=os.environ | {"CI": "true", SWITCHES: key[1]},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=PATIENCE,
                    check=False,
                )
            self.known[key] = "test result: ok. 1 passed" in log.read_text(
                errors="replace"
            )
        return self.known[key]

    def outcome(self, guard: Guard) -> str:
        if guard.redundant:
            return "redundant"
        try:
            if not self.passes(guard, guard.beside):
                return "BROKEN"
            return (
                "MISSED"
                if self.passes(guard, [*guard.beside, guard.name])
                else "caught"
            )
        except subprocess.TimeoutExpired:
            return "HUNG"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="guards or invariants [default: all]")
    parser.add_argument(
        "--folder",
        type=Path,
        default=CHECKOUT / "target/guards",
        help="for the copy, its build and the tests' output [default: target/guards]",
    )
    arguments = parser.parse_args()
    folder, names, guards = (
        arguments.folder.resolve(),
        set(arguments.names),
        read_guards(),
    )
    if unknown := names - {name for it in guards for name in (it.name, it.invariant)}:
        parser.error(f"guards.toml has no {', '.join(sorted(unknown))}")
    # Whatever else is in the copy's folder gets deleted.
    if (folder / "tree").exists() and not (folder / "guard-logs").exists():
        parser.error(
            f"{folder / 'tree'} is not this command's copy; name another --folder"
        )

    (folder / "guard-logs").mkdir(parents=True, exist_ok=True)
    copy_tree(folder / "tree", patched(guards))
    trial = Trial(
        build(folder, {guard.target for guard in guards}), folder / "guard-logs"
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE, MAX_FILE))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    chosen = [it for it in guards if not names or names & {it.name, it.invariant}]
    outcomes = []
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for guard, outcome in zip(chosen, pool.map(trial.outcome, chosen), strict=True):
            print(f"{outcome:<10}{guard.invariant}.{guard.name}", flush=True)
            outcomes.append(outcome)
    print(", ".join(f"{outcomes.count(it)} {it}" for it in dict.fromkeys(outcomes)))
    print(f"The tests' output is in {trial.logs}")
    return int(not set(outcomes) <= {"caught", "redundant"})


if __name__ == "__main__":
    sys.exit(main())
