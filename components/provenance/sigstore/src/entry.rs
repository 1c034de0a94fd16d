//! Checks that a log entry records this signature, so that another's proof cannot stand in.

use serde_json::Value;
use sigstore_types::{
    DerCertificate, DerPublicKey, DigestBytes, HashAlgorithm, KindVersion, SignatureBytes,
    TransparencyLogEntry,
};

use crate::{Checked, Signed, digest, malformed, mismatch};

pub fn records(entry: &TransparencyLogEntry, signed: &Signed) -> Checked<()> {
    let kind = entry.kind_version;
    let body = str::from_utf8(entry.canonicalized_body.as_bytes()).unwrap_or_default();
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    // The kind beside the body decides how its proof is checked, and the log signed only the body.
    let is_kind = body["kind"] == kind.kind() && body["apiVersion"] == kind.version();
    let Some(logged) = Logged::read(kind, &body["spec"], signed).filter(|_| is_kind) else {
        return Err(malformed(format!("the log entry is not a {} of one signature", kind.kind())));
    };
    let other = if !logged.same_content {
        "other content"
    } else if logged.verifier != signed.verifier {
        "another key or certificate"
    } else if logged.signature.as_deref() != Some(signed.bundle.signature.as_bytes()) {
        "another signature"
    } else {
        return Ok(());
    };
    Err(mismatch(format!("the log entry records {other}")))
}

struct Logged {
    same_content: bool,
    /// A certificate or a public key, as DER.
    verifier: Vec<u8>,
    signature: Option<Vec<u8>>,
}

impl Logged {
    fn read(kind: KindVersion, spec: &Value, signed: &Signed) -> Option<Self> {
        let envelope = signed.bundle.envelope();
        let is_payload = |hash: &Value| {
            hash["algorithm"] == "sha256"
                && envelope.is_some_and(|own| hash["value"] == digest(&own.payload).to_hex())
        };
        let is_message = |hash: &Value, digest: &[u8]| {
            let algorithm: HashAlgorithm = hash["algorithm"].as_str()?.parse().ok()?;
            Some(signed.message.has_digest(algorithm, digest))
        };
        Some(match kind {
            KindVersion::HashedRekordV001 => {
                let (hash, signature) = (&spec["data"]["hash"], &spec["signature"]);
                let digest = DigestBytes::from_hex(hash["value"].as_str()?).ok()?;
                Self {
                    same_content: is_message(hash, digest.as_bytes())?,
                    verifier: pem(&signature["publicKey"]["content"])?,
                    signature: bytes(&signature["content"]),
                }
            }
            KindVersion::HashedRekordV002 => {
                let record = &spec["hashedRekordV002"];
                let (hash, signature) = (&record["data"], &record["signature"]);
                let form = |name| bytes(&signature["verifier"][name]["rawBytes"]);
                Self {
                    same_content: is_message(hash, &bytes(&hash["digest"])?)?,
                    verifier: form("x509Certificate").xor(form("publicKey"))?,
                    signature: bytes(&signature["content"]),
                }
            }
            KindVersion::DsseV001 => {
                let signature = only(&spec["signatures"])?;
                Self {
                    same_content: is_payload(&spec["payloadHash"]),
                    verifier: pem(&signature["verifier"])?,
                    signature: bytes(&signature["signature"]),
                }
            }
            KindVersion::IntotoV002 => {
                let logged = &spec["content"]["envelope"];
                let signature = only(&logged["signatures"])?;
                Self {
                    same_content: is_payload(&spec["content"]["payloadHash"])
                        && envelope.is_some_and(|own| logged["payloadType"] == own.payload_type),
                    verifier: pem(&signature["publicKey"])?,
                    // This kind encodes its signature twice.
                    signature: text(&signature["sig"]).and_then(|once| bytes(&once.into())),
                }
            }
            _ => return None,
        })
    }
}

fn only(list: &Value) -> Option<&Value> {
    list.get(0).filter(|_| list.get(1).is_none())
}

fn bytes(base64: &Value) -> Option<Vec<u8>> {
    SignatureBytes::from_base64(base64.as_str()?).ok().map(SignatureBytes::into_bytes)
}

fn text(base64: &Value) -> Option<String> {
    String::from_utf8(bytes(base64)?).ok()
}

fn pem(base64: &Value) -> Option<Vec<u8>> {
    let pem = text(base64)?;
    let certificate = DerCertificate::from_pem(&pem).map(DerCertificate::into_bytes);
    certificate.or_else(|_| DerPublicKey::from_pem(&pem).map(DerPublicKey::into_bytes)).ok()
}
