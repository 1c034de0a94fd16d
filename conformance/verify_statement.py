"""Verify an exported in-toto statement with securesystemslib, the in-toto project's DSSE library.

Usage: verify_statement.py STATEMENT PUBLIC_KEY_PEM
"""

import hashlib
import json
import sys
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey  # type: ignore[attr-defined]


def main(statement: Path, key_file: Path) -> None:
    key = load_pem_public_key(key_file.read_bytes())
    if not isinstance(key, Ed25519PublicKey):
        sys.exit("That is not an Ed25519 key.")
    key_id = f"sha256:{hashlib.sha256(key.public_bytes_raw()).hexdigest()}"
    envelope = Envelope.from_dict(json.loads(statement.read_bytes()))
    try:
        envelope.verify([SSlibKey.from_crypto(key, keyid=key_id)], threshold=1)
    except VerificationError:
        sys.exit("The signature does not hold.")
    print(f"Valid: {json.loads(envelope.payload)['predicateType']}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
