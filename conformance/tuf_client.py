#!/usr/bin/env python3
"""Lets tuf-conformance drive the gate, whose binary $ARBITRAITOR names.

Every request and every decision is the gate's. This only translates the suite's
commands, and copies what the gate remembered to where the suite looks for it.
"""

import argparse
import base64
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote

CONFIG = "[fetch]\nallow_http = true\nblock_private_ip = false\n"
# A refusal, and a failed retrieval: the suite's server hangs up where it means 404.
REFUSED = (32, 40)


class Gate:
    """A gate with a home of its own, inside the suite's metadata folder."""

    def __init__(self, metadata: Path) -> None:
        self.metadata = metadata
        self.home = metadata / "gate"
        self.root = self.home / "root.json"
        # The gate has no command without an artifact.
        self.throwaway = self.home / "throwaway"

    def init(self, root: Path) -> None:
        self.home.mkdir(mode=0o700)
        (self.home / "config.toml").write_text(CONFIG)
        self.throwaway.write_text("Not a target of any repository.\n")
        shutil.copy(root, self.root)
        shutil.copy(root, self.metadata / "root.json")

    def refresh(self, url: str) -> bool:
        outcome = self.run(["inspect", str(self.throwaway)], url, "")
        return "metadata is valid, but no target was named" in json.dumps(outcome)

    def download(self, url: str, target: str, base: str, folder: Path) -> bool:
        kept = folder / quote(target, safe="")
        outcome = self.run(
            ["inspect", str(kept if kept.exists() else self.throwaway)], url, target
        )
        if outcome["exit_code"] == 0:
            return kept.exists()
        # The target's URL holds its hash, which the gate names in refusing other bytes.
        listed = re.search(r"\d+ with sha\d+:(\w+)", json.dumps(outcome))
        if outcome.get("error") != "signature_mismatch" or not listed:
            return False
        parent, slash, name = target.rpartition("/")
        root = json.loads((self.metadata / "root.json").read_bytes())
        if root["signed"].get("consistent_snapshot"):
            name = f"{listed[1]}.{name}"
        source = f"{base.rstrip('/')}/{quote(parent + slash + name)}"
        # The suite counts requests, so this time the gate reads the copies.
        fetched = self.metadata / "fetched"
        command = ["fetch", source, "--output", str(fetched)]
        if self.run(command, str(self.metadata), target)["exit_code"] != 0:
            return False
        fetched.replace(kept)
        return True

    def run(self, command: list[str], metadata: str, name: str) -> dict[str, Any]:
        """The outcome in the gate's receipt."""
        flags = ["--tuf-root", str(self.root), "--tuf-metadata", metadata]
        flags += [f"--artifact-name={name}", "--json"]
        ran = subprocess.run(
            [os.environ["ARBITRAITOR"], *command, *flags],
            env={**os.environ, "ARBITRAITOR_HOME": str(self.home)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            check=False,
        )
        self.copy_remembered()
        outcome: dict[str, Any] = json.loads(ran.stdout)["outcome"]
        if ran.returncode not in (0, *REFUSED):
            raise ValueError(f"the gate neither verified nor refused: {outcome}")
        return outcome

    def copy_remembered(self) -> None:
        for old in self.metadata.glob("*.json"):
            old.unlink()
        # Until a rotation, the trusted root is the user's own.
        shutil.copy(self.root, self.metadata / "root.json")
        for state in self.home.glob("trust/verifiers/*.json"):
            for name, data in json.loads(state.read_bytes())["remembered"].items():
                copy = self.metadata / name.removeprefix("seen/")
                copy.write_bytes(base64.b64decode(data))


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--metadata-dir", type=Path, required=True)
    parser.add_argument("--metadata-url")
    parser.add_argument("--target-name", action="append", default=[])
    parser.add_argument("--target-base-url")
    parser.add_argument("--target-dir", type=Path)
    parser.add_argument("command", choices=["init", "refresh", "download"])
    parser.add_argument("root", type=Path, nargs="?")
    given = parser.parse_args()
    gate = Gate(given.metadata_dir)
    if given.command == "init":
        gate.init(given.root)
        return True
    if given.command == "refresh":
        return gate.refresh(given.metadata_url)
    return all(
        gate.download(given.metadata_url, name, given.target_base_url, given.target_dir)
        for name in given.target_name
    )


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except (OSError, ValueError, KeyError) as error:
        # Python's own code for a crash is 1, which the suite would take for a refusal.
        print(f"the adapter failed: {error!r}", file=sys.stderr)
        sys.exit(2)
