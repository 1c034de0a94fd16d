"""Makes TUF repositories with python-tuf, for the tests in gate/provenance/tuf.rs."""

# Neither library declares what it exports.
# mypy: disable-error-code="attr-defined"

from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from securesystemslib.signer import CryptoSigner
from tuf.api.metadata import (
    DelegatedRole,
    Delegations,
    Metadata,
    MetaFile,
    Root,
    Snapshot,
    TargetFile,
    Targets,
    Timestamp,
)

FUTURE = datetime(2999, 1, 1, tzinfo=UTC)


def key(scheme: str = "ed25519") -> CryptoSigner:
    if scheme.startswith("rsa"):
        return CryptoSigner.generate_rsa(scheme=scheme, size=2048)
    if scheme.startswith("ecdsa"):
        return CryptoSigner.generate_ecdsa()
    return CryptoSigner.generate_ed25519()


class Repository:
    """Roles and their keys. A test changes them, and publishes each state to a folder."""

    def __init__(self, consistent: bool = True) -> None:
        self.root = Root(expires=FUTURE, consistent_snapshot=consistent)
        self.roles: dict[str, Any] = {
            "root": self.root,
            "timestamp": Timestamp(expires=FUTURE),
            "snapshot": Snapshot(expires=FUTURE),
            "targets": Targets(expires=FUTURE),
        }
        self.signers: dict[str, list[CryptoSigner]] = {}
        self.roots: dict[str, bytes] = {}
        for role in self.roles:
            self.trust(role, [key()])

    def trust(self, role: str, keys: list[CryptoSigner], threshold: int = 1) -> None:
        """Replaces a top-level role's keys."""
        for old in list(self.root.roles[role].keyids):
            self.root.revoke_key(old, role)
        for new in keys:
            self.root.add_key(new.public_key, role)
        self.root.roles[role].threshold = threshold
        self.signers[role] = list(keys)

    def delegate(
        self,
        by: str,
        role: str,
        paths: list[str] | None = None,
        prefixes: list[str] | None = None,
        terminating: bool = False,
    ) -> None:
        self.roles.setdefault(role, Targets(expires=FUTURE))
        public = self.signers.setdefault(role, [key()])[0].public_key
        parent = self.roles[by]
        parent.delegations = parent.delegations or Delegations({}, {})
        entry = DelegatedRole(role, [], 1, terminating, paths, prefixes)
        parent.delegations.roles[role] = entry
        parent.add_key(public, role)

    def add(
        self, file: str, path: str = "", role: str = "targets", hash: str = "sha256"
    ) -> None:
        """Lists a file of the working folder, by default under its own name."""
        path = path or file
        self.roles[role].targets[path] = TargetFile.from_file(path, file, [hash])

    def sign(self, role: str) -> bytes:
        metadata = Metadata(self.roles[role])
        for signer in self.signers[role]:
            metadata.sign(signer, append=True)
        data: bytes = metadata.to_bytes()
        return data

    def issue_root(self, also: list[CryptoSigner] | None = None) -> None:
        """Signs the next root, with its own keys and `also`. The first is the user's."""
        self.root.version = len(self.roots) + 1
        own = self.signers["root"]
        self.signers["root"] = own + (also or [])
        self.roots[f"{self.root.version}.root.json"] = self.sign("root")
        self.signers["root"] = own
        Path("root.json").write_bytes(self.roots["1.root.json"])

    def publish(self, folder: str, version: int = 1, **versions: int) -> None:
        """Signs every role at `version`, except those that are named with another."""
        if not self.roots:
            self.issue_root()
        files = dict(self.roots)

        def pin(role: str) -> MetaFile:
            number = self.roles[role].version = versions.get(role, version)
            versioned = self.root.consistent_snapshot and role != "timestamp"
            prefix = f"{number}." if versioned else ""
            name = f"{prefix}{quote(role, safe='')}.json"
            files[name] = self.sign(role)
            return MetaFile.from_data(number, files[name], ["sha256"])

        lists = [name for name, role in self.roles.items() if isinstance(role, Targets)]
        self.roles["snapshot"].meta = {f"{name}.json": pin(name) for name in lists}
        self.roles["timestamp"].snapshot_meta = pin("snapshot")
        pin("timestamp")
        Path(folder).mkdir()
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
