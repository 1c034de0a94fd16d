//! Gathers the user's keys. Nothing in them has been verified yet.

use std::borrow::Cow;
use std::{fmt, iter};

use arbitraitor_sdk::Artifact;
use arbitraitor_sdk::provenance::{Reason, Rejection, Request};
use pgp::packet::{PublicKey, PublicSubkey, Signature, SignatureType};
use pgp::types::{KeyDetails, Tag};

use crate::armour;
use crate::packets::{self, Packet, Unreadable};

#[derive(Default)]
pub struct Keyring<'a> {
    pub certificates: Vec<Certificate<'a>>,
    /// Of keys and subkeys, from wherever they stood: `cat` puts one after some other subkey.
    pub revocations: Vec<Packet<'a>>,
}

/// A primary key, with what every copy of it came with.
pub struct Certificate<'a> {
    pub primary: PublicKey,
    pub subkeys: Vec<PublicSubkey>,
    /// Each with the packet that it followed.
    signatures: Vec<(Packet<'a>, Packet<'a>)>,
}

/// A key that might have signed: a primary key, or one of its subkeys.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub certificate: &'a Certificate<'a>,
    pub subkey: Option<&'a PublicSubkey>,
}

/// The bytes of each key file, without armour.
pub fn decode(request: &Request) -> Result<Vec<Cow<'_, [u8]>>, Rejection> {
    request.trusted("key").map(|file| armour::remove(file).map_err(bad_trust)).collect()
}

impl<'a> Keyring<'a> {
    pub fn read(pieces: &'a [Cow<[u8]>]) -> Result<Self, Rejection> {
        let mut keyring = Self::default();
        for piece in pieces {
            keyring.add(&packets::split(piece).map_err(bad_trust)?);
        }
        if keyring.certificates.is_empty() {
            let detail = match (pieces, &keyring.revocations[..]) {
                ([], _) => "no OpenPGP public key was given",
                (_, []) => "the key file holds no OpenPGP public key that can be read",
                _ => "a revocation certificate was given without its key",
            };
            return Err(Rejection::new(Reason::BadTrust, detail));
        }
        Ok(keyring)
    }

    pub fn keys(&self) -> impl Iterator<Item = Key<'_>> {
        self.certificates.iter().flat_map(|certificate| {
            let subkeys = iter::once(None).chain(certificate.subkeys.iter().map(Some));
            subkeys.map(move |subkey| Key { certificate, subkey })
        })
    }

    /// A key that cannot be parsed is passed over, so that it does not spoil a whole keyring.
    fn add(&mut self, packets: &[Packet<'a>]) {
        let (mut current, mut subject) = (None, None);
        for &packet in packets {
            match packet.header.tag() {
                Tag::PublicKey => {
                    let primary = PublicKey::try_from_reader(packet.header, packet.body);
                    current = primary.ok().map(|primary| self.place_of(primary));
                    subject = Some(packet);
                }
                Tag::PublicSubkey => {
                    let subkey = PublicSubkey::try_from_reader(packet.header, packet.body);
                    if let (Some(at), Ok(subkey)) = (current, subkey) {
                        let known = &mut self.certificates[at].subkeys;
                        if !known.iter().any(|other| same(other, &subkey)) {
                            known.push(subkey);
                        }
                    }
                    subject = Some(packet);
                }
                Tag::UserId | Tag::UserAttribute => subject = Some(packet),
                Tag::Signature => match (packet.signature_type(), current.zip(subject)) {
                    (Some(SignatureType::KeyRevocation | SignatureType::SubkeyRevocation), _) => {
                        self.revocations.push(packet);
                    }
                    (_, Some((at, subject))) => {
                        self.certificates[at].signatures.push((subject, packet));
                    }
                    _ => {}
                },
                _ => {}
            }
        }
    }

    fn place_of(&mut self, primary: PublicKey) -> usize {
        let known = self.certificates.iter().position(|other| same(&other.primary, &primary));
        known.unwrap_or_else(|| {
            let (subkeys, signatures) = (Vec::new(), Vec::new());
            self.certificates.push(Certificate { primary, subkeys, signatures });
            self.certificates.len() - 1
        })
    }
}

impl<'a> Certificate<'a> {
    /// The signatures that follow packets of this kind and claim to be the primary key's, newest
    /// first. Of two from the same second, the one that grants less comes first.
    pub fn self_signatures(&self, tag: Tag) -> Vec<(Packet<'a>, Signature)> {
        let (id, fingerprint) = (self.primary.legacy_key_id(), self.primary.fingerprint());
        let is_own = |signature: &Signature| {
            let (ids, fingerprints) = (signature.issuer_key_id(), signature.issuer_fingerprint());
            ids.contains(&&id)
                || fingerprints.contains(&&fingerprint)
                || ids.is_empty() && fingerprints.is_empty()
        };
        let mut own: Vec<_> = (self.signatures.iter())
            .filter(|(subject, _)| subject.header.tag() == tag)
            .filter_map(|(subject, packet)| Some((*subject, packet.signature().filter(is_own)?)))
            .collect();
        own.sort_by_cached_key(|(_, signature)| {
            let lifetime = signature.key_expiration_time().and_then(|it| it.as_secs());
            (
                std::cmp::Reverse(crate::dates::made(signature)),
                signature.typ() != Some(SignatureType::CertRevocation),
                signature.key_flags().sign(),
                lifetime.unwrap_or(u32::MAX),
            )
        });
        own
    }
}

impl<'a> Key<'a> {
    pub fn details(self) -> &'a dyn KeyDetails {
        match self.subkey {
            Some(subkey) => subkey,
            None => &self.certificate.primary,
        }
    }

    /// The primary key of the same certificate.
    pub fn primary(self) -> Self {
        Self { subkey: None, ..self }
    }

    /// The mathematics alone.
    pub fn signed(self, signature: &Signature, artifact: &Artifact) -> bool {
        match self.subkey {
            Some(subkey) => signature.verify(subkey, artifact.reader()).is_ok(),
            None => signature.verify(&self.certificate.primary, artifact.reader()).is_ok(),
        }
    }
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(subkey) = self.subkey {
            write!(out, "subkey {} of ", packets::fingerprint(subkey))?;
        }
        write!(out, "key {}", packets::fingerprint(&self.certificate.primary))
    }
}

/// By content: packet headers differ from one export to the next.
pub fn same(one: &dyn KeyDetails, other: &dyn KeyDetails) -> bool {
    one.created_at() == other.created_at()
        && one.version() == other.version()
        && one.algorithm() == other.algorithm()
        && one.public_params() == other.public_params()
}

fn bad_trust(why: Unreadable) -> Rejection {
    let detail = match why {
        Unreadable::Empty => "the key file is empty",
        Unreadable::WebPage => "the key file is a web page",
        Unreadable::Foreign | Unreadable::Message => {
            "the key is not an OpenPGP public key, such as `gpg --export` writes"
        }
        Unreadable::Damaged => "the key file is damaged or cut short",
        Unreadable::Mixed => "the key file joins parts in different encodings; give each by itself",
        Unreadable::Secret => "the key is an OpenPGP secret key, and only the public key is needed",
        Unreadable::TooLong => "the key file has too many packets; export only the keys needed",
    };
    Rejection::new(Reason::BadTrust, detail)
}
