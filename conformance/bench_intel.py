"""A million indicators: what it costs to load them, and what they add to a scan.

bench.py runs this as its part `intel`.
"""

import hashlib
import json
import statistics
import zipfile
from collections.abc import Iterator
from pathlib import Path

from bench_tools import run

COUNT = 1_000_000
ROUNDS = 500
LOOPBACK = "[fetch]\nallow_http = true\nblock_private_ip = false\n"


def mixed() -> Iterator[str]:
    """Every kind of entry, so that a scan has every kind of key to look for."""
    for n in range(COUNT):
        yield [
            f"https://host{n}.invalid/files/{n}/payload.sh",
            hashlib.sha256(str(n).encode()).hexdigest(),
            f"host{n}.invalid",
            f"*.zone{n}.invalid",
            f"2001:db8:{n >> 16:x}:{n & 0xFFFF:x}::/64",
            f"https://host{n}.invalid/drop/*.sh",
            f"pkg:npm/package-{n}@1.0.0",
            f"http://host{n}.invalid:8080/bins/x86?id={n}",
        ][n % 8]


def write_feeds(folder: Path) -> None:
    with (folder / "mixed.csv").open("w") as csv:
        csv.write("indicator,confidence,tags\n")
        csv.writelines(f"{value},high,malware\n" for value in mixed())
    seen = "2026-06-01 12:00:00 UTC"
    with (
        zipfile.ZipFile(folder / "urlhaus.zip", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("full.json", "w") as dump,
    ):
        for n in range(COUNT):
            row = {
                "dateadded": seen,
                "url": f"http://host{n}.invalid:8080/bins/{n}/x86",
                "url_status": "online",
                "last_online": seen,
                "threat": "malware_download",
                "tags": ["elf", "mirai"],
                "urlhaus_link": f"https://urlhaus.invalid/url/{n}/",
                "reporter": "anonymous",
            }
            dump.write(f'{"," if n else "{"}"{n}": {json.dumps([row])}\n'.encode())
        dump.write(b"}")


def measure(folder: Path, gate: str, url: str, script: Path) -> None:
    write_feeds(folder)
    none = folder / "none.toml"
    none.write_text("")
    for name, file in (("urlhaus", "urlhaus.zip"), ("mixed", "mixed.csv")):
        config = folder / f"{name}.toml"
        config.write_text(f"{LOOPBACK}[intel.feeds.{name}]\nurl = '{url}/{file}'\n")
        update = [gate, "--config", str(config), "intel", "update", "--force"]
        # The first also compiles the feed's plugin.
        first, *rest = (run(update, (0,)) for _ in range(4))
        seconds = statistics.median(cost.seconds for cost in rest)
        peak = max(cost.peak_mb for cost in (first, *rest))
        print(
            f"{COUNT:,} indicators from {file}: {seconds:.1f} s"
            f" ({first.seconds:.1f} s at first), at most {peak:.0f} MB"
        )
        scans = [
            [gate, "--config", str(it), "scan", str(script)] for it in (config, none)
        ]
        pairs = [[run(scan).seconds for scan in scans] for _ in range(ROUNDS + 1)][1:]
        fed, bare = (statistics.median(pair[i] for pair in pairs) for i in (0, 1))
        print(
            f"  A scan with them: {fed * 1e3:.2f} ms against {bare * 1e3:.2f} ms with none,"
            f" {(fed - bare) * 1e3:.2f} ms more, {fed / bare:.3f}x (median of {ROUNDS})"
        )
