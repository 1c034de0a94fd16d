//! Verifies Sigstore bundles, and the SLSA provenance in them.
//!
//! The parsers, Merkle proofs, timestamps and built-in root are the `sigstore-*` crates', and paths
//! are webpki's. The sequence of checks is here and not `sigstore-verify`'s, which reads a clock,
//! has two log policies for our five, and does not tell which authority a chain ended in.

mod authority;
mod bundle;
mod claims;
mod entry;
mod evidence;
mod identity;
mod log;
mod message;
mod provider;
mod sct;
mod slsa;
mod statement;
mod timestamp;
mod trust;

use arbitraitor_sdk::{
    Artifact, Failure,
    provenance::{Answer, Provenance, Reason, Rejection, Request, Signer},
};
use jiff::Timestamp;
use sigstore_trust_root::TrustedRoot;
use sigstore_types::{DerPublicKey, Sha256Hash, SignatureContent};

use crate::{
    bundle::{Bundle, Material},
    claims::Claims,
    evidence::Evidence,
    message::Message,
    statement::Statement,
    trust::{Signers, Trust},
};

/// The plugin.
pub struct Sigstore;

arbitraitor_sdk::export_provenance!(Sigstore);

impl Provenance for Sigstore {
    fn verify(artifact: &Artifact, request: &Request) -> Result<Answer, Failure> {
        provider::install();
        Ok(check(artifact, request).into())
    }
}

type Checked<T> = Result<T, Rejection>;

/// A signature that holds for the artifact. Whether its maker is trusted is still open.
struct Signed<'a> {
    bundle: &'a Bundle,
    message: &'a Message<'a>,
    /// The certificate or public key that it holds under, as DER.
    verifier: &'a [u8],
}

fn check(artifact: &Artifact, request: &Request) -> Checked<Signer> {
    let trust = Trust::read(request)?;
    let bundle = Bundle::read(&request.signature)?;
    let now =
        i64::try_from(request.now).ok().and_then(|second| Timestamp::from_second(second).ok());
    let now = now.ok_or_else(|| Rejection::new(Reason::Other, "the clock is out of range"))?;

    let file = Message::new(*artifact, Sha256Hash::from_hex(&request.sha256).ok());
    let envelope = bundle.envelope();
    let encoded = envelope.map(sigstore_types::DsseEnvelope::pae);
    let enveloped = encoded.as_ref().map(|bytes| Message::new(Artifact::from_bytes(bytes), None));
    let message = enveloped.as_ref().unwrap_or(&file);

    let verifier = signed_by(&trust.signers, &bundle, message)?;
    let statement = envelope.map(|envelope| Statement::about(&file, envelope)).transpose()?;
    let signed = Signed { bundle: &bundle, message, verifier };

    // Roots are alternatives, and are never mixed. One that knows the signer says most about why not.
    let mut refusal = bad_trust("the trusted root is empty");
    for root in &trust.roots {
        match vouched(&signed, statement.as_ref(), &trust, root, now) {
            Ok(signer) => return Ok(signer),
            Err(why) if matches!(refusal.reason, Reason::BadTrust | Reason::Untrusted) => {
                refusal = why;
            }
            Err(_) => {}
        }
    }
    Err(refusal)
}

/// The certificate or key under which the bundle's signature holds for `message`.
fn signed_by<'a>(signers: &'a Signers, bundle: &'a Bundle, message: &Message) -> Checked<&'a [u8]> {
    let hash = match &bundle.content {
        SignatureContent::MessageSignature(signature) => message.declared_hash(signature)?,
        _ => None,
    };
    let holds = |key: &DerPublicKey| message.is_signed(key, hash, &bundle.signature);
    let altered = || mismatch("the bundle's signature does not hold for what it claims to sign");
    match (signers, &bundle.material) {
        (Signers::Keys(keys), Material::Key { hint }) => {
            let hinted = |key: &DerPublicKey| digest(key).to_base64() == *hint;
            match keys.iter().find(|key| holds(key)) {
                Some(key) => Ok(key.as_bytes()),
                None if keys.iter().any(hinted) => Err(altered()),
                None => Err(untrusted("the bundle was not signed with the key that was given")),
            }
        }
        (Signers::Keyless(_), Material::Certified(leaf)) if holds(&leaf.info.public_key) => {
            Ok(leaf.der.as_bytes())
        }
        (Signers::Keyless(_), Material::Certified(_)) => Err(altered()),
        (Signers::Keys(_), Material::Certified(_)) => Err(untrusted(
            "the bundle is keyless, so it needs --identity and --issuer in place of --cosign-key",
        )),
        (Signers::Keyless(_), Material::Key { .. }) => Err(untrusted(
            "the bundle was signed with a key, so it needs --cosign-key in place of an identity",
        )),
    }
}

/// The signer, if `root` bears out the bundle's evidence and certificate.
fn vouched(
    signed: &Signed,
    statement: Option<&Statement>,
    trust: &Trust,
    root: &TrustedRoot,
    now: Timestamp,
) -> Checked<Signer> {
    let evidence = Evidence::verify(signed, trust.policy, root, now)?;
    let mut claims = Claims::default();
    evidence.claim(&mut claims);
    let (identity, certified) = match (&trust.signers, &signed.bundle.material) {
        (Signers::Keyless(wanted), Material::Certified(leaf)) => {
            let issued = authority::verify(leaf, &evidence.times, root)?;
            let name = wanted.name(&leaf.info, issued.private_root)?;
            claims.add("subject", leaf.info.identity.as_ref());
            claims.add("issuer", leaf.info.issuer.as_ref());
            claims.evidence("certificate-transparency", issued.logged);
            (name, slsa::Source::certified(&leaf.info))
        }
        _ => (format!("sha256:{}", digest(signed.verifier).to_hex()), slsa::Source::default()),
    };
    claims.add("predicate-type", statement.map(|statement| &statement.predicate_type));
    slsa::claim(certified, statement.and_then(|statement| statement.build.as_ref()), &mut claims);
    Ok(Signer { identity, claims: claims.finish() })
}

fn digest(bytes: impl AsRef<[u8]>) -> Sha256Hash {
    sigstore_crypto::sha256(bytes.as_ref())
}

fn malformed(detail: impl ToString) -> Rejection {
    Rejection::new(Reason::Malformed, detail)
}

fn mismatch(detail: impl ToString) -> Rejection {
    Rejection::new(Reason::Mismatch, detail)
}

fn untrusted(detail: impl ToString) -> Rejection {
    Rejection::new(Reason::Untrusted, detail)
}

fn expired(detail: impl ToString) -> Rejection {
    Rejection::new(Reason::Expired, detail)
}

fn bad_trust(detail: impl ToString) -> Rejection {
    Rejection::new(Reason::BadTrust, detail)
}

/// Somebody else's words, short enough to stand in a detail.
fn quoted(text: impl ToString) -> String {
    claims::cut(text.to_string(), 300)
}
