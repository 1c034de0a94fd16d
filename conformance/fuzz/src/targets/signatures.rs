//! Signatures, keys and checksum lists.
//!
//! An input is the signature, and then the trust material by name. What is only read once its
//! signature holds is signed here.

use arbitraitor_core::Digest;
use arbitraitor_provenance_checksums::Checksums;
use arbitraitor_provenance_minisign::Minisign;
use arbitraitor_provenance_openpgp::OpenPgp;
use arbitraitor_provenance_sigstore::Sigstore;
use arbitraitor_provenance_tuf::Tuf;
use arbitraitor_sdk::{
    Artifact,
    provenance::{Material, Outcome, Provenance, Request},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use ed25519_dalek::{Signer as _, SigningKey};
use serde_json::{Value, json};
use sigstore_tuf::canonical_json::to_canonical_bytes;

use super::target;
use crate::{
    Target,
    input::{Parts, text},
};

/// What the seeds sign.
const TOOL: &[u8] = b"tool";
const NOW: u64 = 1_900_000_000;
const SIGSTORE: &[&str] = &["components/provenance/sigstore/src"];
/// What comes before an Ed25519 key in its DER form.
const KEY_INFO: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

pub const TARGETS: &[Target] = &[
    target("checksums", verify::<Checksums>, &["components/provenance/checksums/src"]),
    target("minisign", verify::<Minisign>, &["components/provenance/minisign/src"]),
    target("openpgp", openpgp, &["components/provenance/openpgp/src"]),
    target("sigstore", verify::<Sigstore>, SIGSTORE),
    target("in-toto", statement, SIGSTORE),
    target("tuf", tuf, &["components/provenance/tuf/src"]),
];

fn verify<P: Provenance>(input: &[u8]) -> bool {
    let parts = Parts::of(input);
    let trusting = |request: Request, (name, bytes): &(_, &[u8])| {
        request.trusting(AsRef::<str>::as_ref(name), *bytes)
    };
    holds::<P>(parts.named.iter().fold(request(parts.head), trusting))
}

/// A part that is nothing but Base64 stands for its bytes, which no armour's checksum guards.
fn openpgp(input: &[u8]) -> bool {
    let parts = Parts::of(input);
    let bytes = |part: &[u8]| BASE64_STANDARD.decode(part).unwrap_or_else(|_| part.to_vec());
    holds::<OpenPgp>(request(&bytes(parts.head)).trusting("key", bytes(parts.get("key"))))
}

fn statement(input: &[u8]) -> bool {
    const KIND: &str = "application/vnd.in-toto+json";
    let head = format!("DSSEv1 {} {KIND} {} ", KIND.len(), input.len());
    let signature = key().sign(&[head.as_bytes(), input].concat()).to_bytes();
    let bundle = json!({
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": { "publicKey": { "hint": "" } },
        "dsseEnvelope": {
            "payloadType": KIND,
            "payload": BASE64_STANDARD.encode(input),
            "signatures": [{ "sig": BASE64_STANDARD.encode(signature) }],
        },
    });
    let public = BASE64_STANDARD.encode([KEY_INFO, key().verifying_key().as_bytes()].concat());
    let public = format!("-----BEGIN PUBLIC KEY-----\n{public}\n-----END PUBLIC KEY-----\n");
    let request = request(bundle.to_string().as_bytes());
    holds::<Sigstore>(request.trusting("key", public).trusting("tlog-policy", "none"))
}

/// The first root, then the repository's files. `KEY` stands for the key that signs them all.
fn tuf(input: &[u8]) -> bool {
    let sign = |part: &[u8]| {
        let part = text(part).replace("KEY", &hex::encode(key().verifying_key()));
        let signed = serde_json::from_str::<Value>(&part).ok().and_then(|signed| {
            let signature = hex::encode(key().sign(&to_canonical_bytes(&signed).ok()?).to_bytes());
            Some(json!({ "signed": signed, "signatures": [{ "keyid": "k", "sig": signature }] }))
        });
        signed.map_or(part, |signed| signed.to_string()).into_bytes()
    };
    let parts = Parts::of(input);
    let mut request = request(&[]).trusting("root", sign(parts.head));
    loop {
        let answer = Tuf::verify(&Artifact::from_bytes(TOOL), &request).expect("an answer");
        for piece in answer.remember {
            request.trust.retain(|old| old.name != piece.name);
            request.trust.extend(Some(piece).filter(|piece| !piece.bytes.is_empty()));
        }
        let Outcome::Needs(names) = answer.outcome else {
            return matches!(answer.outcome, Outcome::Verified(_));
        };
        for name in names {
            assert!(request.attachment(&name).is_none() && !request.absent.contains(&name));
            assert!(name.split('/').all(|part| !["", ".."].contains(&part)), "{name}");
            match parts.get(&name) {
                [] => request.absent.push(name),
                part => request.attachments.push(Material { name, bytes: sign(part) }),
            }
        }
    }
}

/// There is always an answer, and what holds for the artifact holds for no other.
fn holds<P: Provenance>(request: Request) -> bool {
    let holds_for = |bytes: &[u8]| {
        let request = Request { sha256: Digest::of(bytes).hex(), ..request.clone() };
        let answer = P::verify(&Artifact::from_bytes(bytes), &request).expect("an answer");
        matches!(answer.outcome, Outcome::Verified(_))
    };
    let holds = holds_for(TOOL);
    assert!(!(holds && holds_for(b"what nobody signed")));
    holds
}

fn request(signature: &[u8]) -> Request {
    let (name, sha256) = ("tool".into(), Digest::of(TOOL).hex());
    Request { name, sha256, now: NOW, ..Request::new("", signature) }
}

fn key() -> &'static SigningKey {
    static KEY: std::sync::OnceLock<SigningKey> = std::sync::OnceLock::new();
    KEY.get_or_init(|| SigningKey::from_bytes(&[7; 32]))
}
