//! Meets one requirement: finds its files, and has the verifiers read them.

use std::{fmt, time::Instant};

use super::{
    Attestation, Authority, Evidence, Place, Requirement, Sidecars, Signer, fits,
    remembered::Remembered,
    verifier::{Material, Outcome, Reason, Request},
};
use crate::{
    Digest, Error, Fault,
    files::PrivateDir,
    plugins::{Content, Plugins, World, handler},
    text::{MAX_KEPT, Untrusted},
};

/// The name of the refusal of a signature or list that is not there.
pub(super) const MISSING: &str = "signature_missing";
/// The name of the refusal of somebody else's signature.
pub(super) const UNTRUSTED: &str = "signature_untrusted";
const CHECKSUMS: &str = "checksums";
/// Enough for every root that a repository has had, and its delegations.
const MAX_FILES: usize = 400;
const MAX_BYTES: usize = 64 << 20;

/// What verification draws on.
pub(crate) struct Checker<'a> {
    pub plugins: &'a dyn Plugins,
    pub sidecars: &'a dyn Sidecars,
    pub home: &'a PrivateDir,
    pub deadline: Option<Instant>,
}

/// Where an artifact came from.
#[derive(Clone, Default)]
pub(crate) struct Subject {
    /// Absent for standard input.
    pub place: Option<Place>,
    /// Its folder below the prefix that covers it, with a final `/`.
    pub folder: String,
}

impl Subject {
    /// What `requirement`'s list or repository calls it.
    fn name(&self, requirement: &Requirement) -> String {
        // A list lies beside its files, and a repository has them all under one root.
        let folder = if requirement.checksums.is_some() { "" } else { &self.folder };
        let name = self.place.as_ref().map(|place| format!("{folder}{}", place.name()));
        requirement.artifact_name.clone().or(name).unwrap_or_default()
    }
}

/// What a verifier is to judge.
struct Signed {
    content: Content,
    digest: Digest,
    name: String,
}

type Claims = std::collections::BTreeMap<Untrusted, Untrusted>;

impl Checker<'_> {
    /// `requirement` is loaded. Its files are taken from beside the first subject that has them.
    /// Where it vouches by name, it must for each name, or a redirect could swap two listed files.
    pub fn check(
        &self,
        requirement: &Requirement,
        subjects: &[Subject],
        (content, digest): (Content, Digest),
    ) -> Result<Attestation, Error> {
        let name = |subject: &Subject| requirement.binds_names().then(|| subject.name(requirement));
        let mut names: Vec<_> = subjects.iter().map(name).collect();
        names.dedup();
        let mut found = None;
        for wanted in names {
            let alike = subjects.iter().filter(|subject| name(subject) == wanted);
            let mut tries = alike.map(|it| self.check_at(requirement, it, content.clone(), digest));
            let is_there = |tried: &Result<_, Error>| {
                !tried.as_ref().is_err_and(|error| error.fault().name == MISSING)
            };
            let first = tries.next().expect("the name is a subject's");
            let tried =
                if is_there(&first) { first } else { tries.find(is_there).unwrap_or(first) };
            found = found.or(Some(tried?));
        }
        Ok(found.expect("a requirement has a subject"))
    }

    fn check_at(
        &self,
        requirement: &Requirement,
        subject: &Subject,
        content: Content,
        digest: Digest,
    ) -> Result<Attestation, Error> {
        let (mut at, authority) = (subject.place.clone(), requirement.authority);
        let artifact = Signed { content, digest, name: subject.name(requirement) };
        let mut attestation = Attestation {
            scheme: CHECKSUMS.into(),
            signer: None,
            name: None,
            claims: Claims::new(),
            signature: None,
            checksums: None,
            required_by: authority,
            requirement: requirement.digest(),
        };
        let mut list = None;
        if let Some(place) = &requirement.checksums {
            let found =
                self.find(("checksum list", authority), std::slice::from_ref(place), at.as_ref())?;
            at = Some(found.0.clone());
            list = Some(found);
        }
        // A list is not read until its signature holds.
        if let Some(signer) = &requirement.signer {
            let list = list.as_ref().map(|(place, bytes)| Signed {
                content: Content::memory(bytes.clone()),
                digest: Digest::of(bytes),
                name: format!("{}{}", subject.folder, place.name()),
            });
            // An unknown scheme is the fault, not that it has no signature.
            handler(self.plugins, World::Provenance, &signer.scheme)?;
            let found = self.find(("signature", authority), &signer.signature, at.as_ref())?;
            let (identity, claims, evidence) =
                self.verify(signer, found, list.as_ref().unwrap_or(&artifact))?;
            attestation.scheme = signer.scheme.as_str().into();
            attestation.signer = Some(identity);
            attestation.name = signer.name.as_deref().map(Untrusted::from);
            (attestation.claims, attestation.signature) = (claims, Some(evidence));
        }
        if let Some(list) = list {
            let reader = Signer {
                name: None,
                scheme: CHECKSUMS.into(),
                trust: Vec::new(),
                signature: Vec::new(),
                claims: Vec::new(),
            };
            let (_, claims, evidence) = self.verify(&reader, list, &artifact)?;
            attestation.checksums = Some(evidence);
            if requirement.signer.is_none() {
                attestation.claims = claims;
            }
        }
        Ok(attestation)
    }

    /// The first of `places` that exists, and what it holds.
    fn find(
        &self,
        (what, authority): (&str, Authority),
        places: &[Place],
        artifact: Option<&Place>,
    ) -> Result<(Place, Vec<u8>), Error> {
        let mut tried = Vec::new();
        for place in places.iter().filter_map(|place| place.for_artifact(artifact)) {
            if place.is_folder() {
                return Ok((place, Vec::new()));
            }
            match place.read(self.sidecars, self.deadline)? {
                Some(bytes) => return Ok((place, bytes)),
                None => tried.push(place.to_string()),
            }
        }
        let cause = match tried.as_slice() {
            [] => format!("a {what} is required, and standard input has none beside it"),
            _ => format!("a {what} is required, and there is none at {}", tried.join(" or ")),
        };
        let key = if what == "signature" { what } else { CHECKSUMS };
        let how = match authority {
            Authority::CommandLine => format!("with --{key}"),
            _ => format!("as `{key}` in the entry that requires it"),
        };
        let remedy = format_args!(
            "If it is elsewhere, name it {how}. If there used to be one, ask the publisher why it \
             has gone."
        );
        Err(Error::Trust(Fault::new(MISSING, cause, remedy)))
    }

    /// Who made `signature`, and what else holds.
    fn verify(
        &self,
        signer: &Signer,
        (place, signature): (Place, Vec<u8>),
        signed: &Signed,
    ) -> Result<(Untrusted, Claims, Evidence), Error> {
        let plugin = handler(self.plugins, World::Provenance, &signer.scheme)?;
        let digest = (!place.is_folder()).then(|| Digest::of(&signature));
        let request = Request {
            scheme: signer.scheme.clone(),
            name: signed.name.clone(),
            signature,
            trust: signer.material()?,
            now: jiff::Timestamp::now().as_second().try_into().unwrap_or_default(),
            ..Request::default()
        };
        let (identity, claims) = loop {
            let mut remembered = Remembered::read(self.home, signer)?;
            let verified = self.converse(&plugin.name, &place, signed, &request, &mut remembered);
            if remembered.keep()? {
                break verified?;
            }
        };
        for (name, wanted) in &signer.claims {
            let made = claims.get(&name.as_str().into());
            if !made.is_some_and(|made| fits(wanted, made.raw())) {
                let made = made.map_or("not stated".into(), |made| format!("`{made}`"));
                let wanted = Untrusted::from(wanted.as_str());
                let detail = format_args!("its {name} is {made}, and `{wanted}` is required");
                return Err(rejection(&place, Reason::Untrusted, detail));
            }
        }
        let name = format!("{}:{}", signer.scheme, identity.raw());
        // Two signers must not become one by being cut short.
        if name.len() > MAX_KEPT {
            return Err(rejection(&place, Reason::Other, "its signer's name is over 4 KiB"));
        }
        Ok((
            name.into(),
            claims,
            Evidence { source: place.shown(), digest, verifier: plugin.digest },
        ))
    }

    /// Calls the verifier until it has all the files that it needs.
    fn converse(
        &self,
        plugin: &str,
        place: &Place,
        signed: &Signed,
        first: &Request,
        remembered: &mut Remembered,
    ) -> Result<(Untrusted, Claims), Error> {
        let mut request = first.clone();
        loop {
            request.trust = first.trust.iter().cloned().chain(remembered.pieces()).collect();
            let answer =
                self.plugins.verify(plugin, signed.content.clone(), signed.digest, &request)?;
            remembered.take(answer.remember);
            let names = match answer.outcome {
                Outcome::Verified { identity, claims } => return Ok((identity, claims)),
                Outcome::Rejected { reason, detail } => {
                    return Err(rejection(place, reason, format_args!("{detail:.1000}")));
                }
                Outcome::Needs(names) => names,
            };
            for name in names {
                let file = place.sibling(&name).map(|it| it.read(self.sidecars, self.deadline));
                match file.transpose()?.flatten() {
                    Some(bytes) => request.attachments.push(Material { name, bytes }),
                    None => request.absent.push(name),
                }
                let size: usize = request.attachments.iter().map(|it| it.bytes.len()).sum();
                if request.attachments.len() + request.absent.len() > MAX_FILES || size > MAX_BYTES
                {
                    let detail = format_args!("it takes over {MAX_FILES} files or 64 MiB to check");
                    return Err(rejection(place, Reason::Other, detail));
                }
            }
        }
    }
}

fn rejection(place: &Place, reason: Reason, detail: impl fmt::Display) -> Error {
    let (name, state, remedy) = match reason {
        Reason::Malformed => (
            "signature_malformed",
            "cannot be read",
            "Check that it is the publisher's own file, whole, and of the kind that you named.",
        ),
        Reason::Mismatch => (
            "signature_mismatch",
            "does not vouch for these bytes",
            "Check that both files are of one release. If they are, do not use it; tell the publisher.",
        ),
        Reason::Untrusted => (
            UNTRUSTED,
            "is not from whom you require",
            "Confirm the signer with the publisher, by another way, before you change what you trust.",
        ),
        Reason::Expired => (
            "signature_expired",
            "is not valid at this time",
            "Check this machine's clock, then get the publisher's current key and signature.",
        ),
        Reason::Revoked => (
            "signature_revoked",
            "was made with a revoked key",
            "Ask the publisher for their current key, and a release that is signed with it.",
        ),
        Reason::BadTrust => (
            "signature_bad_trust",
            "cannot be checked with what you gave",
            "Correct the key, identity or root.",
        ),
        Reason::Other => {
            ("signature_rejected", "is refused", "Failing a remedy named there, ask the publisher.")
        }
    };
    Error::Trust(Fault::new(name, format_args!("{place} {state}: {detail}"), remedy))
}
