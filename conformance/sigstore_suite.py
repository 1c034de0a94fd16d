"""Runs sigstore-conformance's bundle cases through the gate, and prints the tally.

    python3 conformance/sigstore_suite.py GATE SUITE/test/assets/bundle-verify

It fetches nothing. A case that must fail is right only if it exits 32 for the reason listed here.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

IDENTITY = (
    "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon"
    "/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main"
)
ISSUER = "https://token.actions.githubusercontent.com"

# For each error and the words that it must hold, the cases whose README describes that fault.
REASONS = {
    ("malformed", "chain is empty"): "bundle-empty-certificate-chain",
    ("malformed", "invalid base64"): "bundle-invalid-base64-signature",
    ("malformed", "EOF while parsing"): "bundle-malformed-json",
    ("malformed", "negative log index"): "bundle-negative-log-index",
    ("malformed", "is not version 0.1 to 0.3"): "bundle-unknown-version",
    ("malformed", "a root certificate of its own"): "bundle-with-root-cert",
    ("malformed", "invalid checkpoint"): """
        rekor2-checkpoint-missing-log-signature rekor2-checkpoint-missing-origin
        rekor2-checkpoint-missing-root-hash rekor2-checkpoint-missing-size""",
    ("mismatch", "for other bytes"): "message-digest-mismatch wrong-material",
    ("mismatch", "bundle's signature does not hold"): """
        dsse-invalid-sig rekor2-dsse-invalid-sig signature-mismatch""",
    ("mismatch", "records other content"): """
        dsse-mismatch-envelope rekor2-dsse-mismatch-envelope
        wrong-hashedrekord-artifact wrong-hashedrekord-entry""",
    ("mismatch", "records another key or certificate"): """
        incorrect-public-key wrong-hashedrekord-cert-and-sig""",
    ("mismatch", "records another signature"): """
        dsse-mismatch-sig intoto-log-entry-mismatch rekor2-dsse-mismatch-sig""",
    ("mismatch", "inclusion promise does not hold"): "set-invalid-signature",
    ("mismatch", "inclusion proof does not hold"): """
        inclusion-proof-corrupted-hash invalid-inclusion-proof""",
    ("mismatch", "checkpoint is for another tree"): "checkpoint-wrong-roothash",
    ("mismatch", "checkpoint is not signed by"): """
        checkpoint-bad-keyhint invalid-checkpoint-signature
        rekor2-checkpoint-no-matching-signature""",
    (
        "mismatch",
        "timestamp is for another signature",
    ): "rekor2-timestamp-payload-mismatch",
    ("untrusted", "log is not in the trusted root"): "bundle-from-wrong-instance",
    ("untrusted", "in no certificate log"): "invalid-ct-key",
    ("untrusted", "needs --cosign-key"): "managed-key-no-key",
    ("untrusted", "timestamp's authority is not in"): """
        rekor2-timestamp-untrusted-tsa-with-embedded-cert
        rekor2-timestamp-untrusted-tsa-without-embedded-cert""",
    ("expired", "the certificate was valid from"): """
        integrated-time-in-future intoto-expired-certificate
        intoto-set-outside-signing-cert-validity intoto-tsa-timestamp-outside-cert-validity
        rekor2-timestamp-with-incorrect-time""",
    ("expired", "timestamp's authority was not trusted"): """
        rekor2-timestamp-outside-trust-root-tsa-validity""",
    ("expired", "authority's certificate was not valid"): """
        rekor2-timestamp-outside-tsa-cert-validity""",
    (
        "rejected",
        "no inclusion proof",
    ): "intoto-missing-inclusion-proof rekor2-no-inclusion-proof",
    ("rejected", "no timestamp"): "rekor2-no-timestamp",
    ("bad_trust", "missing field `start`"): "trust-root-tlog-missing-validity-start",
    # This case's wrong key is not a key at all.
    ("bad_trust", "key is damaged"): "managed-key-wrong-key",
}
EXPECTED = {
    f"{case}_fail": why for why, cases in REASONS.items() for case in cases.split()
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description="Runs sigstore-conformance's bundle cases."
    )
    parser.add_argument("gate", type=Path, help="the arbitraitor binary")
    parser.add_argument(
        "cases", type=Path, help="the suite's test/assets/bundle-verify"
    )
    given = parser.parse_args()
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as home:
        for bundle in sorted(given.cases.resolve().glob("*/bundle.sigstore.json")):
            case = bundle.parent
            ran = subprocess.run(
                [given.gate.resolve(), "inspect", "--json", *arguments(case)],
                env={"HOME": home, "PATH": os.defpath, "ARBITRAITOR_ALLOW_ROOT": "1"},
                cwd=home,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                check=False,
            )
            result = judge(case.name, ran)
            tally[result] += 1
            if result == "wrong":
                print(f"{case.name}: exit {ran.returncode}: {ran.stderr.strip()}")
    print(
        f"{tally['accepted']} accepted, {tally['rejected']} rejected, {tally['wrong']} wrong"
    )
    return 1 if tally["wrong"] or not tally else 0


def arguments(case: Path) -> list[str | Path]:
    def text(name: str, default: str) -> str:
        return (case / name).read_text().strip() if (case / name).exists() else default

    artifact = (
        case / "artifact" if (case / "artifact").exists() else case.parent / "a.txt"
    )
    words: list[str | Path] = [
        artifact,
        "--cosign-bundle",
        case / "bundle.sigstore.json",
    ]
    if (case / "key.pub").exists():
        words += ["--cosign-key", case / "key.pub"]
    else:
        words += [
            "--identity",
            text("identity", IDENTITY),
            "--issuer",
            text("issuer", ISSUER),
        ]
    if (case / "trusted_root.json").exists():
        words += ["--trusted-root", case / "trusted_root.json"]
    return words


def judge(case: str, ran: subprocess.CompletedProcess[str]) -> str:
    try:
        printed = json.loads(ran.stdout)
    except ValueError:
        return "wrong"
    receipt = printed.get("receipt", printed)
    if not case.endswith("_fail"):
        signed = ran.returncode == 0 and receipt["provenance"]["attestations"]
        return "accepted" if signed else "wrong"
    if ran.returncode != 32 or case not in EXPECTED:
        return "wrong"
    error, words = EXPECTED[case]
    named = receipt["outcome"]["error"] == f"signature_{error}"
    return "rejected" if named and words in ran.stdout + ran.stderr else "wrong"


if __name__ == "__main__":
    sys.exit(main())
