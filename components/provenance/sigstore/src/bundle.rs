//! Reads a bundle, and refuses one that is ambiguous or out of proportion.

use arbitraitor_sdk::provenance::text;
use serde::{Deserialize, de::IgnoredAny};
use sigstore_crypto::{CertificateInfo, parse_certificate_info};
use sigstore_types::{
    CertificateContent, DerCertificate, DsseEnvelope, MediaType, MessageSignature,
    PublicKeyIdentifier, SignatureBytes, SignatureContent, TimestampToken, TransparencyLogEntry,
};
use x509_cert::{Certificate, der::Decode as _};

use crate::{Checked, malformed, quoted, trust};

/// Log entries, and timestamps. Each costs signature checks, and real bundles have one or two.
const MOST_PIECES: usize = 4;
/// The leaf and its intermediates. The paths to try multiply with them.
const LONGEST_CHAIN: usize = 3;
/// Bytes of a certificate or timestamp. Decoding a DER set takes time with the square of its size.
const LARGEST_DER: usize = 8 << 10;

pub struct Bundle {
    pub material: Material,
    pub content: SignatureContent,
    pub signature: SignatureBytes,
    pub entries: Vec<TransparencyLogEntry>,
    pub timestamps: Vec<TimestampToken>,
}

pub enum Material {
    /// The hint is not signed: it only helps to say why a key failed.
    Key {
        hint: String,
    },
    Certified(Box<Leaf>),
}

/// The signing certificate, not yet trusted.
pub struct Leaf {
    pub der: DerCertificate,
    pub parsed: Certificate,
    pub info: CertificateInfo,
    pub intermediates: Vec<DerCertificate>,
}

impl Bundle {
    pub fn read(bytes: &[u8]) -> Checked<Self> {
        let json = text(bytes).filter(|json| json.trim_start().starts_with('{'));
        let json = json.ok_or_else(|| malformed(format!("the bundle is not JSON: {REMAKE}")))?;
        let wire: Wire = serde_json::from_str(&json)
            .map_err(|error| malformed(format!("the bundle cannot be read: {}", quoted(error))))?;
        let version = wire.version()?;
        let (signature, content) = match (wire.message_signature, wire.dsse_envelope) {
            (Some(one), None) => (one.signature.clone(), SignatureContent::MessageSignature(one)),
            (None, Some(one)) => (one.signature.sig.clone(), SignatureContent::DsseEnvelope(one)),
            _ => return Err(malformed("the bundle needs one message signature or one envelope")),
        };
        let given = wire.verification_material.unwrap_or_default();
        let material = match (given.public_key, given.certificate, given.x509_certificate_chain) {
            (Some(key), None, None) => Material::Key { hint: key.hint },
            (None, Some(certificate), None) => Leaf::read(vec![certificate])?,
            (None, None, Some(_)) if version == MediaType::Bundle0_3 => {
                return Err(malformed("a bundle of version 0.3 has one certificate, not a chain"));
            }
            (None, None, Some(chain)) => Leaf::read(chain.certificates)?,
            _ => return Err(malformed("the bundle needs one public key, certificate or chain")),
        };
        let entries = given.tlog_entries.unwrap_or_default();
        let timestamps = given.timestamp_verification_data.unwrap_or_default().rfc3161_timestamps;
        if entries.len().max(timestamps.len()) > MOST_PIECES {
            let detail = format!("the bundle has over {MOST_PIECES} log entries or timestamps");
            return Err(malformed(detail));
        }
        let timestamps = timestamps.iter().map(WireTimestamp::token).collect::<Checked<_>>()?;
        Ok(Self { material, content, signature, entries, timestamps })
    }

    pub fn envelope(&self) -> Option<&DsseEnvelope> {
        match &self.content {
            SignatureContent::DsseEnvelope(envelope) => Some(envelope),
            _ => None,
        }
    }
}

impl Leaf {
    fn read(chain: Vec<CertificateContent>) -> Checked<Material> {
        if chain.len() > LONGEST_CHAIN {
            return Err(malformed(format!("the bundle has over {LONGEST_CHAIN} certificates")));
        }
        let unreadable = |why| malformed(format!("a certificate cannot be read: {}", quoted(why)));
        let mut read = Vec::new();
        for der in chain.into_iter().map(|certificate| certificate.raw_bytes) {
            small("certificate", der.as_bytes())?;
            let parsed = Certificate::from_der(der.as_bytes());
            let parsed = parsed.map_err(|error| unreadable(error.to_string()))?;
            if parsed.tbs_certificate.subject == parsed.tbs_certificate.issuer {
                return Err(malformed("the bundle brings a root certificate of its own"));
            }
            read.push((der, parsed));
        }
        let mut read = read.into_iter();
        let (der, parsed) =
            read.next().ok_or_else(|| malformed("the bundle's certificate chain is empty"))?;
        let info = parse_certificate_info(&der).map_err(|error| unreadable(error.to_string()))?;
        trust::supported(&info.public_key)
            .map_err(|why| malformed(format!("the certificate's key {why}")))?;
        let intermediates = read.map(|(der, _)| der).collect();
        Ok(Material::Certified(Box::new(Self { der, parsed, info, intermediates })))
    }
}

fn small(what: &str, der: &[u8]) -> Checked<()> {
    if der.len() > LARGEST_DER {
        return Err(malformed(format!("a {what} in the bundle is over {LARGEST_DER} bytes")));
    }
    Ok(())
}

const REMAKE: &str =
    "the publisher can make one with `cosign sign-blob --new-bundle-format --bundle FILE`";

/// The library's own `Bundle` takes a missing media type for 0.1, and the first of two signatures.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a bundle")]
struct Wire {
    media_type: Option<String>,
    verification_material: Option<WireMaterial>,
    message_signature: Option<MessageSignature>,
    dsse_envelope: Option<DsseEnvelope>,
    /// Only in cosign's legacy bundle.
    base64_signature: Option<IgnoredAny>,
    /// Only in an envelope that stands alone.
    payload_type: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "verification material")]
struct WireMaterial {
    public_key: Option<PublicKeyIdentifier>,
    certificate: Option<CertificateContent>,
    x509_certificate_chain: Option<WireChain>,
    tlog_entries: Option<Vec<TransparencyLogEntry>>,
    timestamp_verification_data: Option<WireTimestamps>,
}

#[derive(Deserialize)]
#[serde(expecting = "a certificate chain")]
struct WireChain {
    #[serde(default)]
    certificates: Vec<CertificateContent>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "timestamps")]
struct WireTimestamps {
    #[serde(default)]
    rfc3161_timestamps: Vec<WireTimestamp>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a timestamp")]
struct WireTimestamp {
    signed_timestamp: String,
}

impl WireTimestamp {
    /// One that was added by hand may have the line breaks of `base64`, which other clients allow.
    fn token(&self) -> Checked<TimestampToken> {
        let token = TimestampToken::from_base64(&self.signed_timestamp.replace(['\r', '\n'], ""))
            .map_err(|_| malformed("a timestamp is not in base64"))?;
        small("timestamp", token.as_bytes())?;
        Ok(token)
    }
}

impl Wire {
    fn version(&self) -> Checked<MediaType> {
        let detail = match (&self.media_type, self.media_type.as_deref().map(str::parse)) {
            (_, Some(Ok(version))) => return Ok(version),
            (Some(other), _) => {
                format!("the bundle's media type {} is not version 0.1 to 0.3", quoted(other))
            }
            _ if self.base64_signature.is_some() => {
                format!("the bundle is of cosign's legacy kind, not a Sigstore bundle: {REMAKE}")
            }
            _ if self.payload_type.is_some() => {
                "the signature is a bare DSSE envelope, with no bundle around it".into()
            }
            _ => "the bundle has no media type".into(),
        };
        Err(malformed(detail))
    }
}
