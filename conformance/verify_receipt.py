"""Verify a receipt without any of Arbitraitor's code.

Usage: verify_receipt.py RECEIPT PUBLIC_KEY_FILE
"""

import base64
import hashlib
import json
import sys
from pathlib import Path

import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


def decode(text: str) -> bytes:
    return base64.b64decode(text.strip().removeprefix("base64:"), validate=True)


def main(receipt: Path, key_file: Path) -> None:
    envelope = json.loads(receipt.read_bytes())
    signature, key = envelope["signature"], decode(key_file.read_text())
    if signature["key_id"] != f"sha256:{hashlib.sha256(key).hexdigest()}":
        sys.exit("The receipt names another key.")
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(
            decode(signature["value"]), rfc8785.dumps(envelope["receipt"])
        )
    except InvalidSignature:
        sys.exit("The signature does not hold.")
    print("Valid.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
