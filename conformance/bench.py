"""Make a release build, measure it beside its peers, and print the ratios.

Usage: python3 conformance/bench.py [--only PART] [--script INSTALLER]...

Each pair of commands takes turns, so that both meet the same machine. Everything happens on
loopback and in a temporary folder, but for the filled store, which is kept in target/bench-store.
"""

import argparse
import functools
import gzip
import io
import json
import os
import random
import shutil
import statistics
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import bench_daemon
import bench_intel
import bench_store
import bench_yara
from bench_tools import compare, growth, run, serve
from sigstore_suite import IDENTITY, ISSUER

ROOT = Path(__file__).resolve().parent.parent
GATE = str(ROOT / "target/release/arbitraitor")
LOOPBACK = "[fetch]\nallow_http = true\nblock_private_ip = false\n"
TRUSTED_ROOT = "application/vnd.dev.sigstore.trustedroot+json;version=0.1"


def installer(folder: Path) -> Path:
    script = folder / "installer.sh"
    parts = [p.read_bytes() for p in sorted(ROOT.glob("fixtures/shell/honest/*"))]
    text = b"".join(parts)
    script.write_bytes(text * max(1, round(20_000 / len(text))))
    return script


def build() -> None:
    """Builds the gate, and the one peer that no system's packages have."""
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    peers = ROOT / "target/peers"
    os.environ["PATH"] += os.pathsep + str(peers / "bin")
    if shutil.which("soothsay") is None:
        install = ["cargo", "install", "soothsay@0.2.0", "--root", str(peers)]
        subprocess.run(install, check=True)


def first_run(folder: Path, script: Path) -> None:
    """A scan by a user with no state, of a binary alone and of one with a package's code."""
    packaged = folder / "prefix/bin/arbitraitor"
    packaged.parent.mkdir(parents=True)
    shutil.copy(GATE, packaged)
    compiled = folder / "prefix/lib/arbitraitor/compiled"
    run([GATE, "plugin", "compile", "shell", "--into", str(compiled)], codes=(0,))
    state = os.environ["ARBITRAITOR_HOME"]
    reset = functools.partial(shutil.rmtree, state, ignore_errors=True)
    for name, gate in (("compiling included", GATE), ("from a package", str(packaged))):
        ours, peer = [gate, "scan", str(script)], ["soothsay", str(script)]
        compare(f"First run, {name}", ours, peer, 7, reset)


def scripts(folder: Path, script: Path) -> None:
    name = f"Warm scan of {script.name}, {script.stat().st_size} bytes"
    compare(name, [GATE, "scan", str(script)], ["soothsay", str(script)], 300)
    longer, costs = folder / "longer.sh", []
    for times in (10, 100):
        longer.write_bytes(script.read_bytes() * times)
        ours, peer = [GATE, "scan", str(longer)], ["soothsay", str(longer)]
        costs.append(compare(f"  {times} times as long", ours, peer, 5))
    growth(*costs)


def write_random(path: Path, megabytes: int) -> None:
    block = random.Random(1).randbytes(1_000_000)
    with path.open("wb") as large:
        for _ in range(megabytes):
            large.write(block)


def download(folder: Path) -> None:
    """Each run starts with an empty store, and both write a new file."""
    config, copy, costs = folder / "config.toml", folder / "copy", []
    config.write_text(LOOPBACK)
    url = f"{serve(folder)}/large"
    ours = [GATE, "--config", str(config), "fetch", url, "-o", str(copy)]
    peer = ["curl", "--noproxy", "*", "-s", "-o", str(copy), url]

    def reset() -> None:
        copy.unlink(missing_ok=True)
        shutil.rmtree(folder / "state/store", ignore_errors=True)
        os.sync()

    # The gate does not report success until the file is on the disk.
    synced = ["sh", "-c", f'"$@" && sync {copy}', "sh", *peer]
    for megabytes in (100, 1000):
        write_random(folder / "large", megabytes)
        costs.append(compare(f"Fetch of {megabytes} MB", ours, peer, 5, reset))
        compare("  beside curl and sync", ours, synced, 5, reset)
    growth(*costs)


def shims(folder: Path) -> None:
    """The shim is a link with curl's name, as `wrappers install` makes it."""
    os.environ.update(HOME=str(folder), no_proxy="127.0.0.1")
    shim, copy, url = folder / "curl", folder / "copy", serve(folder)
    shim.symlink_to(GATE)
    release = {
        "tag_name": "v1.2.3",
        "assets": [{"name": f"tool-{n}"} for n in range(100)],
    }
    (folder / "json").write_text(json.dumps(release))
    (folder / "text").write_text("v1.2.3\n")
    (folder / "script").write_text("#!/bin/sh\n" + 'echo "step $1"\n' * 100)
    # A shim does not inspect what goes to /dev/null.
    copy.touch()
    for name in ("json", "text", "script"):
        call = ["-fsS", f"{url}/{name}"]
        ours, peer = [str(shim), *call], ["curl", *call]
        compare(f"Small GET, {name}", ours, peer, 300, codes=(0,), out=str(copy))
    costs = []
    for megabytes in (100, 1000):
        write_random(folder / "large", megabytes)
        call = ["-fsS", "-o", str(copy), f"{url}/large"]
        peer = ["sh", "-c", f'curl "$@" && sha256sum {copy}', "sh", *call]
        reset = functools.partial(copy.unlink, missing_ok=True)
        name = f"{megabytes} MB to a file, beside curl and sha256sum"
        costs.append(compare(name, [str(shim), *call], peer, 5, reset, codes=(0,)))
    growth(*costs)


def members(count: int, size: int) -> Iterator[bytes]:
    """Distinct files that compress about as a release does: half text, half binary."""
    rng = random.Random(2)
    words = [rng.randbytes(rng.randint(1, 4)).hex() for _ in range(2000)]
    pieces = [rng.randbytes(8) for _ in range(3000)]
    for index in range(count):
        if index % 2:
            yield b"\0" * 16 + b"".join(rng.choices(pieces, k=size // 8))
        else:
            lines = (" ".join(rng.choices(words, k=10)) for _ in range(size // 60))
            yield "\n".join(lines).encode()


def pack(path: Path, count: int, size: int) -> None:
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for index, contents in enumerate(members(count, size)):
            member = tarfile.TarInfo(f"release/{index // 100}/file{index}")
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))


def archives(folder: Path) -> None:
    path = folder / "archive.tar.gz"
    ours, peer = [GATE, "scan", str(path)], ["tar", "-tzf", str(path)]
    for usual, size in ((130, 200_000), (2000, 1000)):
        costs = []
        for count in (usual, 10 * usual):
            pack(path, count, size)
            name = f"tar.gz of {path.stat().st_size / 1e6:.0f} MB with {count} members"
            costs.append(compare(name, ours, peer, 3))
        growth(*costs)


def installs(folder: Path) -> None:
    """Each run starts from an empty home and a synced disk. Policy waives the question."""
    home, config, script = folder / "home", folder / "config.toml", folder / "tool.sh"
    config.write_text(LOOPBACK + "[policy.gates]\nadd_files = true\n")
    os.environ.update(HOME=str(home), no_proxy="127.0.0.1")
    url = f"{serve(folder)}/tool.tar.gz"
    ours = [GATE, "--config", str(config), "install", str(script)]

    def reset() -> None:
        state = Path(os.environ["ARBITRAITOR_HOME"])
        for path in (home, state / "installs", state / "store/objects"):
            shutil.rmtree(path, ignore_errors=True)
        home.mkdir()
        os.sync()

    start = "#!/bin/sh\nset -e\nmkdir -p ~/.tool\ncd ~/.tool\n"
    script.write_text(f"{start}curl -fsSL {url} | tar -xzf -\n")
    costs = []
    for count, rounds in ((10, 31), (1000, 7), (10_000, 5)):
        pack(folder / "tool.tar.gz", count, 2000)
        name = f"Install of {count} downloaded files"
        peer = ["sh", str(script)]
        costs.append(compare(name, ours, peer, rounds, reset, codes=(0,)))
    growth(*costs[1:])


def publish(folder: Path, names: list[str]) -> Path:
    """Signs a set of JSON detectors with five findings each, and returns its key."""
    builtin = ROOT / "registry/builtin"
    entries = json.loads((builtin / "index.json").read_text())["plugins"]
    entry = next(it for it in entries if it["manifest"]["name"] == "binary")
    blob = "blobs/" + entry["sha256"].replace(":", "/")
    (folder / blob).parent.mkdir(parents=True)
    (folder / blob).write_bytes(gzip.decompress((builtin / f"{blob}.gz").read_bytes()))
    explanation = "What was found, why it matters, and what to do about it. " * 3
    manifests = [
        {
            "name": name,
            "world": "detector",
            "description": "Looks at JSON documents, and so never at a script",
            "content_types": ["application/json"],
            "findings": {f"{name}:finding-{n}": explanation for n in range(5)},
        }
        for name in names
    ]
    code = {"size": entry["size"], "sha256": entry["sha256"]}
    index = {
        "format_version": 1,
        "name": "bench",
        "version": 1,
        "expires": "2999-01-01T00:00:00Z",
        "revoked": [],
        "plugins": [{"manifest": manifest, **code} for manifest in manifests],
    }
    (folder / "index.json").write_text(json.dumps(index))
    for arguments in (["-G", "-W", "-p", "key.pub"], ["-S", "-m", "index.json"]):
        command = ["minisign", *arguments, "-s", "key"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "key.pub"


def plugins(folder: Path, script: Path, rounds: int = 500) -> None:
    """The same scan by a user with 100 enabled plugins that do not apply, and by one with none."""
    if shutil.which("minisign") is None:
        print("Plugins: skipped, since minisign is not installed")
        return
    names = [f"plugin-{n}" for n in range(100)]
    key = publish(folder / "set", names)
    os.environ["ARBITRAITOR_HOME"] = str(folder / "many")
    for arguments in (
        ["registry", "add", "bench", str(folder / "set"), "--key", str(key)],
        ["plugin", "install", *names],
        ["plugin", "enable", *names],
    ):
        run([GATE, *arguments], codes=(0,))

    def scan(home: str) -> float:
        os.environ["ARBITRAITOR_HOME"] = str(folder / home)
        return run([GATE, "scan", str(script)]).seconds

    # The first round compiles.
    pairs = [(scan("many"), scan("none")) for _ in range(rounds + 1)][1:]
    many, none = (statistics.median(pair[i] for pair in pairs) for i in (0, 1))
    print(
        f"Scan with 100 plugins that do not apply: {many * 1e3:.2f} ms against"
        f" {none * 1e3:.2f} ms with none, {many / none:.3f}x (median of {rounds})"
    )


def sigstore(folder: Path, suite: Path | None) -> None:
    """The whole of a warm `scan`, beside cosign's offline check of the same bundle."""
    if shutil.which("cosign") is None:
        print("Sigstore: skipped, since cosign is not installed")
        return
    os.environ.update(HOME=str(folder), COSIGN_PASSWORD="")
    os.chdir(folder)
    Path("tool.sh").write_text("#!/bin/sh\necho hello\n")
    offline = ["--use-signing-config=false", "--tlog-upload=false"]
    run(["cosign", "generate-key-pair"], codes=(0,))
    sign = ["cosign", "sign-blob", "--key", "cosign.key", "--bundle"]
    run([*sign, "b.json", *offline, "tool.sh"], codes=(0,))
    Path("root.json").write_text(json.dumps({"mediaType": TRUSTED_ROOT}))
    verify = ["cosign", "verify-blob", "--offline", "--trusted-root"]
    ours = ["--cosign-key", "cosign.pub", "--tlog-policy", "none"]
    theirs = ["root.json", "--key", "cosign.pub", "--insecure-ignore-tlog"]
    cases = [("keyed", "tool.sh", "b.json", ours, theirs)]
    for megabytes in (10, 100):
        file, bundle = f"{megabytes}.bin", f"{megabytes}.json"
        write_random(Path(file), megabytes)
        run([*sign, bundle, *offline, file], codes=(0,))
        cases.append((f"keyed, of {megabytes} MB", file, bundle, ours, theirs))
    if suite is not None:
        case = suite / "rekor2-happy-path"
        root = str(case / "trusted_root.json")
        ours = ["--trusted-root", root, "--identity", IDENTITY, "--issuer", ISSUER]
        theirs = [root, "--certificate-identity", IDENTITY]
        theirs += ["--certificate-oidc-issuer", ISSUER, "--use-signed-timestamps"]
        bundle = str(case / "bundle.sigstore.json")
        cases.append(("keyless", str(suite / "a.txt"), bundle, ours, theirs))
    costs = []
    for name, artifact, bundle, ours, theirs in cases:
        peer = [*verify, *theirs, "--bundle", bundle, artifact]
        # A peer that refused would have done less.
        run(peer, codes=(0,))
        gate = [GATE, "scan", artifact, "--cosign-bundle", bundle, *ours]
        costs.append(compare(f"Sigstore bundle, {name}", gate, peer, 21, codes=(0, 10)))
        if len(costs) == 3:
            growth(*costs[1:])


def absolute(path: str) -> Path:
    return Path(path).resolve()


def main() -> None:
    parts = ["first", "scripts", "download", "shims", "archives", "installs"]
    parts += ["plugins", "sigstore", "yara", "intel", "daemon", "store"]
    parser = argparse.ArgumentParser(description="Measure the gate beside its peers.")
    help = "an installer of about 20 KB (repeatable)"
    parser.add_argument("--script", type=absolute, action="append", help=help)
    help = "sigstore-conformance's bundle-verify folder, for a keyless bundle"
    parser.add_argument("--bundles", type=absolute, help=help)
    help = "how many artifacts and receipts the part `store` fills a store with"
    parser.add_argument("--stored", type=int, default=100_000, metavar="N", help=help)
    parser.add_argument("--only", choices=parts, help="run just this part")
    arguments = parser.parse_args()
    build()
    environment = dict(os.environ)
    for part in [arguments.only] if arguments.only else parts:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            script, *others = arguments.script or [installer(folder)]
            os.chdir(ROOT)
            os.environ.clear()
            os.environ.update(environment)
            os.environ["ARBITRAITOR_HOME"] = str(folder / "state")
            os.environ["ARBITRAITOR_ALLOW_ROOT"] = "1"
            if part == "first":
                first_run(folder, script)
            elif part == "scripts":
                for each in (script, *others):
                    scripts(folder, each)
            elif part == "plugins":
                plugins(folder, script)
            elif part == "sigstore":
                sigstore(folder, arguments.bundles)
            elif part == "yara":
                bench_yara.measure(folder, GATE)
            elif part == "intel":
                bench_intel.measure(folder, GATE, serve(folder), script)
            elif part == "daemon":
                bench_daemon.measure(folder, GATE, script)
            elif part == "store":
                kept = ROOT / f"target/bench-store/{arguments.stored}"
                bench_store.measure(folder, GATE, kept, arguments.stored)
            elif part == "download":
                download(folder)
            elif part == "shims":
                shims(folder)
            elif part == "archives":
                archives(folder)
            else:
                installs(folder)


if __name__ == "__main__":
    main()
