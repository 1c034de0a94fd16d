"""A small Sigstore, for the tests in gate/provenance/sigstore/keyless.rs.

Signs the text in its argument once for each case, and prints a JSON object of file names and
contents. No cosign can do this offline, and no real instance would make the faulty ones.
"""

import base64
import hashlib
import json
import sys
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from cryptography.x509.oid import ExtendedKeyUsageOID as Usage

Json = dict[str, Any]

REPOSITORY = "https://forge.invalid/acme/tool"
FOUNDED = datetime(2020, 1, 1, tzinfo=UTC)
SIGNED = datetime(2024, 5, 6, 12, tzinfo=UTC)
FUTURE = datetime(2999, 1, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)
LOG = "log.invalid"
# The log's entry is the third of five, so its proof turns both ways.
INDEX, SIZE = 2, 5


class Party:
    """A key, and a certificate for it from `parent` or from itself."""

    def __init__(
        self,
        name: str,
        parent: "Party | None" = None,
        usage: x509.ObjectIdentifier | None = None,
    ) -> None:
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.public = self.key.public_key().public_bytes(
            Encoding.DER, PublicFormat.SubjectPublicKeyInfo
        )
        self.id = sha256(self.public)
        self.name = x509.Name.from_rfc4514_string(f"CN={name}")
        issuer = parent or self
        draft = issuer.draft(self, FOUNDED, FUTURE + HOUR)
        draft = draft.add_extension(x509.BasicConstraints(not usage, None), True)
        if usage:
            draft = draft.add_extension(x509.ExtendedKeyUsage([usage]), True)
        self.certificate = draft.sign(issuer.key, SHA256())
        self.above: list[Party] = [parent, *parent.above] if parent else []

    def draft(
        self, subject: "Party", start: datetime, end: datetime
    ) -> x509.CertificateBuilder:
        key = subject.key.public_key()
        serial = x509.random_serial_number()
        return x509.CertificateBuilder(self.name, subject.name, key, serial, start, end)

    def sign(self, data: bytes) -> bytes:
        return self.key.sign(data, ec.ECDSA(SHA256()))

    def as_authority(self) -> Json:
        chain = [raw(party.certificate) for party in [self, *self.above]]
        return {
            "subject": {"organization": "Tests", "commonName": "authority"},
            "uri": "https://authority.invalid",
            "certChain": {"certificates": chain},
            "validFor": {"start": FOUNDED.isoformat()},
        }

    def as_log(self) -> Json:
        return {
            "baseUrl": f"https://{LOG}",
            "hashAlgorithm": "SHA2_256",
            "logId": {"keyId": b64(self.id)},
            "publicKey": {
                "rawBytes": b64(self.public),
                "keyDetails": "PKIX_ECDSA_P256_SHA_256",
                "validFor": {"start": FOUNDED.isoformat()},
            },
        }


@dataclass
class Case:
    """How a bundle differs from a sound one."""

    version: str = "0.3"
    identity: str = f"{REPOSITORY}/release.yml@refs/tags/v1"
    issuer: str = "https://issuer.invalid"
    usage: x509.ObjectIdentifier = Usage.CODE_SIGNING
    # When the certificate's ten minutes begin, and when the log and the timestamp saw it used.
    issued: datetime = SIGNED
    logged: datetime = SIGNED + timedelta(seconds=2)
    stamped: datetime = SIGNED + timedelta(seconds=1)
    evidence: str = "proof promise timestamp"
    # The repository in SLSA provenance. With none, the signature is over the file.
    built_from: str = ""
    rekor_2: bool = False
    # The service that is played by one which the root does not list.
    stranger: str = ""
    # The part that is made for other bytes than it should be.
    wrong: str = ""

    def spoil(self, part: str, data: bytes) -> bytes:
        return data + b"!" if part == self.wrong else data


CASES = {
    "sound": Case(),
    "version-0.1": Case(version="0.1"),
    "version-0.2": Case(version="0.2"),
    "rekor-2": Case(rekor_2=True, evidence="proof timestamp"),
    "email": Case(identity="dev@acme.invalid"),
    "provenance": Case(built_from=f"git+{REPOSITORY}.git"),
    "source-conflict": Case(built_from="https://forge.invalid/other/tool"),
    "no-timestamp": Case(evidence="proof promise"),
    "no-promise": Case(evidence="proof timestamp"),
    "no-proof": Case(evidence="promise timestamp"),
    "only-timestamp": Case(evidence="timestamp"),
    "only-promise": Case(evidence="promise"),
    "only-proof": Case(evidence="proof"),
    "no-evidence": Case(evidence=""),
    "other-identity": Case(identity="https://forge.invalid/acme-x/tool/release.yml@v1"),
    "other-issuer": Case(issuer="https://other.invalid"),
    "other-usage": Case(usage=Usage.SERVER_AUTH),
    "logged-late": Case(logged=SIGNED + HOUR),
    "stamped-early": Case(stamped=SIGNED - HOUR),
    "future": Case(issued=FUTURE, logged=FUTURE, stamped=FUTURE),
    **{
        f"other-{service}": Case(stranger=service)
        for service in ["authority", "certificate-log", "log", "timestamper"]
    },
    **{
        f"bad-{part}": Case(wrong=part)
        for part in ["signature", "sct", "proof", "checkpoint", "promise", "timestamp"]
    },
    "entry-for-other-content": Case(wrong="logged content"),
    "entry-for-other-signature": Case(wrong="logged signature"),
}


class Instance:
    """The four services. Two instances have the same names, and other keys."""

    def __init__(self) -> None:
        self.services = {
            "authority": Party("intermediate", Party("root")),
            "certificate-log": Party("certificate log"),
            "log": Party("log"),
            "timestamper": Party("timestamper", Party("time"), Usage.TIME_STAMPING),
        }

    def trusted_root(self) -> Json:
        return {
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "certificateAuthorities": [self.services["authority"].as_authority()],
            "ctlogs": [self.services["certificate-log"].as_log()],
            "tlogs": [self.services["log"].as_log()],
            "timestampAuthorities": [self.services["timestamper"].as_authority()],
        }

    def bundle(self, case: Case, file: bytes, strangers: "Instance") -> Json:
        by = {
            name: strangers.services[name] if name == case.stranger else own
            for name, own in self.services.items()
        }
        signer = Party("signer")
        leaf = certify(case, signer, by["authority"], by["certificate-log"])
        content = statement(file, case.built_from) if case.built_from else file
        signature, signed = sign(case, signer, content)
        material: Json = {"certificate": raw(leaf)}
        media_type = "application/vnd.dev.sigstore.bundle.v0.3+json"
        if case.version != "0.3":
            material = {"x509CertificateChain": {"certificates": [raw(leaf)]}}
            media_type = media_type.replace(".v0.3", "") + f";version={case.version}"
        if "proof" in case.evidence or "promise" in case.evidence:
            body = record(case, content, signature, leaf)
            material["tlogEntries"] = [entry(case, by["log"], body)]
        if "timestamp" in case.evidence:
            seen = case.spoil("timestamp", signature)
            token = b64(timestamp(by["timestamper"], seen, case.stamped))
            stamps = {"rfc3161Timestamps": [{"signedTimestamp": token}]}
            material["timestampVerificationData"] = stamps
        return {"mediaType": media_type, "verificationMaterial": material, **signed}


def certify(
    case: Case, signer: Party, authority: Party, log: Party
) -> x509.Certificate:
    """A certificate as Fulcio issues it, with a certificate log's promise (RFC 6962)."""
    signer.name = x509.Name([])
    kind = x509.UniformResourceIdentifier if "://" in case.identity else x509.RFC822Name
    draft = (
        authority.draft(signer, case.issued, case.issued + timedelta(minutes=10))
        .add_extension(x509.SubjectAlternativeName([kind(case.identity)]), True)
        .add_extension(x509.ExtendedKeyUsage([case.usage]), False)
    )

    def extended(oid: str, value: bytes) -> x509.CertificateBuilder:
        extension = x509.UnrecognizedExtension(x509.ObjectIdentifier(oid), value)
        return draft.add_extension(extension, False)

    facts = {8: case.issuer, 12: REPOSITORY, 13: "c0ffee", 14: "refs/tags/v1"}
    for number, fact in facts.items():
        draft = extended(f"1.3.6.1.4.1.57264.1.{number}", der(UTF8, fact.encode()))

    before = draft.sign(authority.key, SHA256()).tbs_certificate_bytes
    time = (int(case.issued.timestamp()) * 1000).to_bytes(8)
    version, precertificate, no_extensions, ecdsa_sha256 = (
        b"\0",
        b"\0\1",
        b"\0\0",
        b"\4\3",
    )
    promised = version + b"\0" + time + precertificate + authority.id + sized(3, before)
    signature = sized(2, log.sign(case.spoil("sct", promised + no_extensions)))
    promise = version + log.id + time + no_extensions + ecdsa_sha256 + signature
    promises = der(OCTETS, sized(2, sized(2, promise)))
    return extended("1.3.6.1.4.1.11129.2.4.2", promises).sign(authority.key, SHA256())


def statement(file: bytes, repository: str) -> bytes:
    source = {"workflow": {"repository": repository, "ref": "refs/heads/unproven"}}
    predicate = {
        "buildDefinition": {
            "buildType": "https://ci.invalid/type",
            "externalParameters": source,
        },
        "runDetails": {"builder": {"id": "https://ci.invalid/builder"}},
    }
    return canonical(
        {
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"name": "a.sh", "digest": {"sha256": sha256(file).hex()}}],
            "predicateType": "https://slsa.dev/provenance/v1",
            "predicate": predicate,
        }
    )


def sign(case: Case, signer: Party, content: bytes) -> tuple[bytes, Json]:
    """The signature, and the part of a bundle that holds it."""
    if not case.built_from:
        signature = signer.sign(case.spoil("signature", content))
        digest = {"algorithm": "SHA2_256", "digest": b64(sha256(content))}
        message = {"messageDigest": digest, "signature": b64(signature)}
        return signature, {"messageSignature": message}
    kind = "application/vnd.in-toto+json"
    signature = signer.sign(
        f"DSSEv1 {len(kind)} {kind} {len(content)} ".encode() + content
    )
    envelope = {
        "payloadType": kind,
        "payload": b64(content),
        "signatures": [{"sig": b64(signature)}],
    }
    return signature, {"dsseEnvelope": envelope}


def record(
    case: Case, content: bytes, signature: bytes, leaf: x509.Certificate
) -> Json:
    """What the transparency log keeps of a signature."""
    digest = sha256(case.spoil("logged content", content))
    logged = b64(case.spoil("logged signature", signature))
    hashed = {"algorithm": "sha256", "value": digest.hex()}
    pem = b64(leaf.public_bytes(Encoding.PEM))
    spec: Json
    if case.built_from:
        signatures = [{"signature": logged, "verifier": pem}]
        # No verifier can check the envelope's hash, since JSON has many spellings.
        spec = {"envelopeHash": hashed, "payloadHash": hashed, "signatures": signatures}
        return {"kind": "dsse", "apiVersion": "0.0.1", "spec": spec}
    if case.rekor_2:
        spec = {
            "data": {"algorithm": "SHA2_256", "digest": b64(digest)},
            "signature": {
                "content": logged,
                "verifier": {"x509Certificate": raw(leaf)},
            },
        }
        spec = {"hashedRekordV002": spec}
        return {"kind": "hashedrekord", "apiVersion": "0.0.2", "spec": spec}
    spec = {
        "data": {"hash": hashed},
        "signature": {"content": logged, "publicKey": {"content": pem}},
    }
    return {"kind": "hashedrekord", "apiVersion": "0.0.1", "spec": spec}


def entry(case: Case, log: Party, recorded: Json) -> Json:
    body = canonical(recorded)
    found: Json = {
        "logIndex": str(INDEX),
        "logId": {"keyId": b64(log.id)},
        "kindVersion": {"kind": recorded["kind"], "version": recorded["apiVersion"]},
        "canonicalizedBody": b64(body),
    }
    time = int(case.logged.timestamp())
    if not case.rekor_2:
        found["integratedTime"] = str(time)
    if "promise" in case.evidence:
        promised = {
            "body": b64(body),
            "integratedTime": time,
            "logID": log.id.hex(),
            "logIndex": INDEX,
        }
        promise = log.sign(case.spoil("promise", canonical(promised)))
        found["inclusionPromise"] = {"signedEntryTimestamp": b64(promise)}
    if "proof" in case.evidence:
        found["inclusionProof"] = proof(case, log, body)
    return found


def proof(case: Case, log: Party, body: bytes) -> Json:
    leaves = [b"a", b"b", case.spoil("proof", body), b"d", b"e"]
    a, b, own, d, e = (sha256(b"\0" + leaf) for leaf in leaves)

    def node(left: bytes, right: bytes) -> bytes:
        return sha256(b"\1" + left + right)

    root = b64(node(node(node(a, b), node(own, d)), e))
    origin = LOG if case.rekor_2 else f"{LOG} - 1"
    note = f"{origin}\n{SIZE}\n{root}\n"
    signature = log.id[:4] + log.sign(case.spoil("checkpoint", note.encode()))
    return {
        "logIndex": str(INDEX),
        "treeSize": str(SIZE),
        "rootHash": root,
        "hashes": [b64(sibling) for sibling in [d, node(a, b), e]],
        "checkpoint": {"envelope": f"{note}\n\N{EM DASH} {LOG} {b64(signature)}\n"},
    }


def timestamp(authority: Party, data: bytes, time: datetime) -> bytes:
    """An RFC 3161 response. `openssl ts` could only make one for the present."""
    pkcs9 = "1.2.840.113549.1.9"
    info_type = oid(f"{pkcs9}.16.1.4")
    hashing = der(SEQUENCE, oid("2.16.840.1.101.3.4.2.1"))
    imprint = der(SEQUENCE, hashing, der(OCTETS, sha256(data)))
    policy, when = oid("1.2.3.4.1"), der(TIME, f"{time:%Y%m%d%H%M%S}Z".encode())
    info = der(SEQUENCE, integer(1), policy, imprint, integer(1), when)

    own = authority.certificate
    named = der(SEQUENCE, der(OCTETS, own.fingerprint(SHA256())))
    attributes = [
        der(SEQUENCE, oid(f"{pkcs9}.{name}"), der(SET, value))
        for name, value in [
            ("3", info_type),
            ("4", der(OCTETS, sha256(info))),
            ("16.2.47", der(SEQUENCE, der(SEQUENCE, named))),
        ]
    ]
    signer = der(
        SEQUENCE,
        integer(1),
        der(SEQUENCE, own.issuer.public_bytes(), integer(own.serial_number)),
        hashing,
        der(TAGGED, *attributes),
        der(SEQUENCE, oid("1.2.840.10045.4.3.2")),
        der(OCTETS, authority.sign(der(SET, *attributes))),
    )
    content = der(SEQUENCE, info_type, der(TAGGED, der(OCTETS, info)))
    signed = der(SEQUENCE, integer(3), der(SET, hashing), content, der(SET, signer))
    token = der(SEQUENCE, oid("1.2.840.113549.1.7.2"), der(TAGGED, signed))
    return der(SEQUENCE, der(SEQUENCE, integer(0)), token)


INTEGER, OCTETS, OID, UTF8, TIME = 0x02, 0x04, 0x06, 0x0C, 0x18
SEQUENCE, SET, TAGGED = 0x30, 0x31, 0xA0


def der(tag: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    if len(body) < 128:
        return bytes([tag]) + sized(1, body)
    width = (len(body).bit_length() + 7) // 8
    return bytes([tag, 0x80 | width]) + sized(width, body)


def integer(value: int) -> bytes:
    return der(INTEGER, value.to_bytes(value.bit_length() // 8 + 1))


def oid(dotted: str) -> bytes:
    first, second, *rest = map(int, dotted.split("."))
    body = bytearray()
    for arc in [40 * first + second, *rest]:
        body += bytes(0x80 | arc >> bits & 0x7F for bits in [14, 7] if arc >> bits)
        body.append(arc & 0x7F)
    return der(OID, bytes(body))


def sized(width: int, data: bytes) -> bytes:
    return len(data).to_bytes(width) + data


def raw(certificate: x509.Certificate) -> Json:
    return {"rawBytes": b64(certificate.public_bytes(Encoding.DER))}


def canonical(value: Json) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def b64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def main() -> None:
    ours, strangers = Instance(), Instance()
    files = {
        name: json.dumps(ours.bundle(case, sys.argv[1].encode(), strangers))
        for name, case in CASES.items()
    }
    for name, instance in {"root": ours, "other-root": strangers}.items():
        files[f"{name}.json"] = json.dumps(instance.trusted_root())
    root = ours.services["authority"].above[-1].certificate
    files["root.sha256"] = root.fingerprint(SHA256()).hex()
    print(json.dumps(files))


if __name__ == "__main__":
    main()
