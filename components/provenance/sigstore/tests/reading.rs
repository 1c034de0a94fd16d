//! Trust material and bundles that are wrong before any certificate or log is looked at.

use arbitraitor_provenance_sigstore::Sigstore;
use arbitraitor_sdk::{
    Artifact,
    provenance::{Outcome, Provenance as _, Reason, Rejection, Request},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use sigstore_trust_root::SIGSTORE_PRODUCTION_TRUSTED_ROOT as ROOT;
use sigstore_types::DerCertificate;

const KEYLESS: [(&str, &str); 2] = [("identity", "a@b.invalid"), ("issuer", "https://c.invalid")];

fn refusal(bundle: impl Into<Vec<u8>>, trust: &[(&str, &str)]) -> Rejection {
    let request = Request::new("sigstore", bundle);
    let request = trust.iter().fold(request, |request, (name, text)| request.trusting(name, *text));
    match Sigstore::verify(&Artifact::from_bytes(b""), &request).map(|answer| answer.outcome) {
        Ok(Outcome::Rejected(rejection)) => rejection,
        other => panic!("{other:?}"),
    }
}

#[test]
fn trust_must_name_one_kind_of_signer_in_full() {
    let [identity, issuer] = KEYLESS;
    let undated = ROOT.replace("validFor", "unknown");
    for (trust, cause) in [
        (&[][..], "no signer is named"),
        (&[identity], "needs --issuer"),
        (&[issuer], "needs --identity"),
        (&[identity, ("key", "")], "a key has no identity"),
        (&[issuer, ("key", "")], "a key has no identity"),
        (&[("key", "cosign.pub")], "not a public key in PEM form"),
        (&[identity, ("issuer", "https://c.invalid/*")], "must be exact"),
        (&[identity, issuer, ("tlog-policy", "never")], "must be proof"),
        (
            &[identity, issuer, ("tlog-policy", "both"), ("tlog-policy", "optional")],
            "more than one",
        ),
        (&[identity, issuer, ("trusted-root", "")], "is empty"),
        (&[identity, issuer, ("trusted-root", r#"{"mediaType": "x"}"#)], "its media type is x"),
        (&[identity, issuer, ("trusted-root", &undated)], "does not say since when"),
    ] {
        let Rejection { reason, detail } = refusal("{}", trust);
        assert!(reason == Reason::BadTrust && detail.contains(cause), "{cause}: {detail}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_damaged_certificate_is_a_rejection(place: prop::sample::Index, byte: u8) {
        let root: Value = serde_json::from_str(ROOT)?;
        let intermediate = &root["certificateAuthorities"][1]["certChain"]["certificates"][0];
        let intermediate: DerCertificate = serde_json::from_value(intermediate["rawBytes"].clone())?;
        let mut der = intermediate.into_bytes();
        *place.get_mut(&mut der) = byte;
        let bundle = json!({
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": {"certificate": {"rawBytes": DerCertificate::new(der)}},
            "messageSignature": {"signature": "AAAA"},
        });
        let reason = refusal(bundle.to_string(), &KEYLESS).reason;
        prop_assert!(matches!(reason, Reason::Malformed | Reason::Mismatch));
    }

    #[test]
    fn a_refusal_does_not_repeat_much_of_its_input(kind in "\\PC{0,2000}") {
        let Rejection { reason, detail } = refusal(json!({"mediaType": kind}).to_string(), &KEYLESS);
        prop_assert!(reason == Reason::Malformed && detail.len() < 400);
    }
}
