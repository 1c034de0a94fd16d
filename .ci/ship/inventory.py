"""inventory.py FOLDER: writes there the gate's SBOM, and its dependencies' notices.

Tools that read a workspace see neither which plugins the binary embeds, nor the
features with which each was built, so Cargo is asked about each build in turn.
"""

import json
import os
import re
import subprocess
import sys
import tomllib
import uuid
from collections import defaultdict
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[2]
GATE = "arbitraitor"
NOTICE = re.compile(r"licen[cs]e|copying|copyright|notice", re.IGNORECASE)

Table = dict[str, Any]
# A name and a version.
Crate = tuple[str, str]


def main(folder: Path) -> None:
    builtin = os.environ.get("ARBITRAITOR_BUILTIN_SET", CHECKOUT / "registry/builtin")
    plugins = json.loads(Path(builtin, "index.json").read_bytes())["plugins"]
    builds = {GATE: linked(GATE, "host-tuple")}
    for manifest in sorted(CHECKOUT.glob("components/*/*/plugin.toml")):
        package = read_toml(manifest.with_name("Cargo.toml"))["package"]["name"]
        plugin = f"plugin:{read_toml(manifest)['name']}"
        builds[plugin] = linked(package, "wasm32-unknown-unknown")

    used = set().union(*builds.values())
    listed = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    known = {(package["name"], package["version"]): package for package in listed}
    packages = {crate: known[crate] for crate in sorted(used)}
    bill = json.dumps(sbom(packages, plugins, builds), indent=2)
    (folder / "sbom.cdx.json").write_text(bill + "\n", encoding="utf-8")
    (folder / "THIRD-PARTY").write_text(notices(packages), encoding="utf-8")


def linked(package: str, target: str) -> set[Crate]:
    """The crates whose code can be in this build: no macros and no build scripts."""
    options = ["--edges=normal,no-proc-macro", "--prefix=none", f"--target={target}"]
    lines = cargo("tree", f"--package={package}", *options).splitlines()
    return {(line.split()[0], line.split()[1].removeprefix("v")) for line in lines}


def sbom(
    packages: dict[Crate, Table], plugins: list[Table], builds: dict[str, set[Crate]]
) -> Table:
    """A CycloneDX document, in which each build depends on every crate that it holds."""
    locked = read_toml(CHECKOUT / "Cargo.lock")["package"]
    checksums = {(it["name"], it["version"]): it.get("checksum") for it in locked}
    crates = {
        crate: library(package, checksums[crate]) for crate, package in packages.items()
    }
    gate = crates.pop(next(crate for crate in crates if crate[0] == GATE))
    embedded = [
        {
            "type": "library",
            "bom-ref": f"plugin:{plugin['manifest']['name']}",
            "name": plugin["manifest"]["name"],
            "description": plugin["manifest"]["description"],
            "hashes": sha256(plugin["sha256"].removeprefix("sha256:")),
        }
        for plugin in plugins
    ]
    needs = {
        build: sorted(crates[crate]["bom-ref"] for crate in held if crate in crates)
        for build, held in builds.items()
    }
    names = [plugin["bom-ref"] for plugin in embedded]
    if missing := sorted(needs.keys() - {GATE, *names}):
        sys.exit(f"error: the set lacks {missing[0]}; run `cargo components`")
    needs[GATE] += names
    body = {
        "metadata": {"component": gate | {"type": "application", "bom-ref": GATE}},
        "components": [*embedded, *crates.values()],
        "dependencies": [{"ref": ref, "dependsOn": on} for ref, on in needs.items()],
    }
    # From the contents, so that the same build gives the same document.
    serial = uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(body))
    head = {"bomFormat": "CycloneDX", "specVersion": "1.5", "serialNumber": serial.urn}
    return {**head, "version": 1, **body}


def library(package: Table, checksum: str | None) -> Table:
    name, version = package["name"], package["version"]
    component = {
        "type": "library",
        "bom-ref": f"{name}@{version}",
        "name": name,
        "version": version,
        "licenses": [{"expression": licence(package)}],
    }
    # The workspace's own crates have no checksum, and come from no registry.
    if checksum:
        component["purl"] = f"pkg:cargo/{name}@{version.replace('+', '%2B')}"
        component["hashes"] = sha256(checksum)
    return component


def notices(packages: dict[Crate, Table]) -> str:
    """Each text once, below the crates that it belongs to."""
    holders = defaultdict(list)
    for (name, version), package in packages.items():
        if package["source"]:
            for text in notices_of(package):
                holders[text].append(f"{name} {version} ({licence(package)})\n")
    rule = "=" * 79 + "\n"
    parts = (f"{rule}{''.join(by)}{rule}\n{text}\n" for text, by in holders.items())
    return "Arbitraitor and its plugins hold these crates.\n\n" + "\n".join(parts)


def notices_of(package: Table) -> list[str]:
    folder = Path(package["manifest_path"]).parent
    named = sorted(path for path in folder.iterdir() if NOTICE.match(path.name))
    files = [file for path in named for file in [path, *sorted(path.glob("*"))]]
    texts = [it.read_text("utf-8", "replace").strip() for it in files if it.is_file()]
    home = package["repository"] or "its page on crates.io"
    authors = "".join(f"\nBy {author}" for author in package["authors"])
    return texts or [f"The crate has no licence file. See {home}{authors}"]


def licence(package: Table) -> str:
    # Old manifests write a slash for a choice.
    return re.sub(r" */ *", " OR ", package["license"])


def sha256(digest: str) -> list[Table]:
    return [{"alg": "SHA-256", "content": digest}]


def read_toml(path: Path) -> Table:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def cargo(*arguments: str) -> str:
    command = ["cargo", *arguments, "--locked", "--quiet", "--color=never"]
    return subprocess.check_output(command, cwd=CHECKOUT, encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
