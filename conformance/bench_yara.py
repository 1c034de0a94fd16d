"""A warm scan with 1,000 rules, beside YARA-X with the same rules already compiled.

bench.py runs this as its part `yara`. It needs `pip install yara-x`.
"""

import importlib.util
import json
import random
import subprocess
import sys
from pathlib import Path

from bench_tools import compare

RULES = 1000
MEGABYTES = 100
COMPILE = """
import sys, yara_x
with open(sys.argv[2], "wb") as out:
    yara_x.compile(open(sys.argv[1]).read()).serialize_into(out)
"""
SCAN = """
import sys, yara_x
rules = yara_x.Rules.deserialize_from(open(sys.argv[1], "rb"))
for rule in yara_x.Scanner(rules).scan_file(sys.argv[2]).matching_rules:
    print(rule.identifier)
"""


def vocabulary(rng: random.Random) -> list[str]:
    """Rules and content share their words, so that many a match begins and then fails."""
    syllables = [c + v for c in "bcdfghklmnprstvw" for v in "aeiou"]
    return ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(20_000)]


def rule(index: int, rng: random.Random, words: list[str]) -> tuple[str, bytes]:
    """A rule with the kinds of string that real ones have, and bytes that it matches."""
    a, b, c, d, e, f = rng.choices(words, k=6)
    code = rng.randbytes(12)
    text = f"""rule rule_{index} {{
    meta: description = "Sample {index}" severity = "medium"
    strings:
        $plain = "{a}_{b}.dll"
        $loose = "{c}-{d}" nocase
        $wide = "{e}/{f}" ascii wide
        $code = {{ {code[:6].hex(" ")} ?? [0-4] {code[6:].hex(" ")} }}
        $pattern = /{b}:[0-9]{{2,5}}\\/{a}/
    condition: 2 of them and filesize > 10
}}
"""
    return text, f" {a}_{b}.dll {c.upper()}-{d} ".encode()


def write_content(path: Path, words: list[str], planted: list[bytes]) -> None:
    """Half text and half binary data, with one of `planted` in each tenth."""
    rng = random.Random(4)
    with path.open("wb") as out:
        for block in range(MEGABYTES):
            if block % 2:
                body = " ".join(rng.choices(words, k=200_000)).encode()
            else:
                body = bytes(64) + rng.randbytes(1_000_000)
            mark = planted[block // 10] if block % 10 == 5 else b""
            out.write((mark + body)[:1_000_000])


def measure(folder: Path, gate: str) -> None:
    if importlib.util.find_spec("yara_x") is None:
        print("YARA: skipped, since yara-x is not installed")
        return
    rng = random.Random(3)
    words = vocabulary(rng)
    rules = [rule(index, rng, words) for index in range(RULES)]
    source, compiled = folder / "rules.yar", folder / "rules.bin"
    source.write_text("".join(text for text, _ in rules))
    subprocess.run([sys.executable, "-c", COMPILE, source, compiled], check=True)
    large, small = folder / "large", folder / "small"
    write_content(large, words, [sample for _, sample in rules[:: RULES // 10]])
    small.write_bytes(bytes(64) + rules[0][1])

    for name, path, rounds in ((f"{MEGABYTES} MB", large, 7), ("100 bytes", small, 31)):
        ours = [gate, "scan", str(path), "--rules", str(source)]
        peer = [sys.executable, "-c", SCAN, str(compiled), str(path)]
        subprocess.run(ours, capture_output=True, check=False)
        warm = subprocess.run([*ours, "--json", "-v"], capture_output=True, check=False)
        if b"compiling" in warm.stderr:
            sys.exit("The second scan compiled something again.")
        ids = {found["id"] for found in json.loads(warm.stdout)["findings"]}
        theirs = subprocess.check_output(peer, text=True).split()
        expected = {f"yara:{it}" for it in theirs}
        if not expected or expected != {it for it in ids if it.startswith("yara:")}:
            sys.exit(f"The gate found {sorted(ids)}, and YARA-X {theirs}.")
        compare(f"{RULES} rules on {name}, beside YARA-X", ours, peer, rounds)
