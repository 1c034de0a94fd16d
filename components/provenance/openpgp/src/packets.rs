//! Splits bytes into packets, which are parsed only when they matter.
//!
//! The pgp crate's own readers drop misplaced revocations, and link every cipher.

use pgp::packet::{PacketHeader, Signature, SignatureType, Subpacket, SubpacketData};
use pgp::types::{KeyDetails, PacketLength, Tag};

#[derive(Clone, Copy)]
pub struct Packet<'a> {
    pub header: PacketHeader,
    pub body: &'a [u8],
}

/// Why a file is neither public keys nor detached signatures.
pub enum Unreadable {
    Empty,
    WebPage,
    /// Not OpenPGP at all.
    Foreign,
    Damaged,
    /// Files in different encodings, joined.
    Mixed,
    Secret,
    /// Content with its signature inside, or encrypted.
    Message,
    TooLong,
}

/// Tiny packets take more memory split than joined.
const MOST_PACKETS: usize = 500_000;

/// Whether the first byte is that of a packet with which OpenPGP data can start.
pub fn starts(bytes: &[u8]) -> bool {
    match bytes.first() {
        Some(byte @ 0xc0..) => matches!(byte & 0x3f, 1..=11),
        Some(byte @ 0x80..) => matches!(byte >> 2 & 0xf, 1..=11),
        _ => false,
    }
}

pub fn split(mut bytes: &[u8]) -> Result<Vec<Packet<'_>>, Unreadable> {
    let mut packets = Vec::new();
    while !bytes.trim_ascii_start().is_empty() {
        let header = PacketHeader::try_from_reader(&mut bytes).map_err(|_| Unreadable::Damaged)?;
        let length = match (header.tag(), header.packet_length()) {
            (Tag::SecretKey | Tag::SecretSubkey, _) => return Err(Unreadable::Secret),
            (
                Tag::OnePassSignature
                | Tag::CompressedData
                | Tag::LiteralData
                | Tag::PublicKeyEncryptedSessionKey
                | Tag::SymKeyEncryptedSessionKey,
                _,
            ) => return Err(Unreadable::Message),
            (_, PacketLength::Fixed(length)) => length as usize,
            _ => return Err(Unreadable::Damaged),
        };
        let (body, rest) = bytes.split_at_checked(length).ok_or(Unreadable::Damaged)?;
        bytes = rest;
        if packets.len() == MOST_PACKETS {
            return Err(Unreadable::TooLong);
        }
        packets.push(Packet { header, body });
    }
    Ok(packets)
}

impl Packet<'_> {
    pub fn signature(&self) -> Option<Signature> {
        Signature::try_from_reader(self.header, self.body).ok()
    }

    /// A signature's type, without the cost of parsing it.
    pub fn signature_type(&self) -> Option<SignatureType> {
        match *self.body {
            [2 | 3, _, kind, ..] | [4 | 6, kind, ..] => Some(kind.into()),
            _ => None,
        }
    }
}

/// Whether the signature says that `key` made it. That is only a hint for which key to try.
pub fn names(signature: &Signature, key: &dyn KeyDetails) -> bool {
    signature.issuer_key_id().contains(&&key.legacy_key_id())
        || signature.issuer_fingerprint().contains(&&key.fingerprint())
}

/// The subpackets that the signature covers. Anyone can add others.
pub fn signed(signature: &Signature) -> impl Iterator<Item = &Subpacket> {
    signature.config().into_iter().flat_map(|config| config.hashed_subpackets())
}

/// Whether the signer marked something as critical that this verifier does not act on.
pub fn has_unknown_critical(signature: &Signature) -> bool {
    use SubpacketData::{Experimental, Notation, Other};
    signed(signature).any(|subpacket| {
        subpacket.is_critical
            && matches!(subpacket.data, Other(..) | Experimental(..) | Notation(_))
    })
}

pub fn fingerprint(key: &dyn KeyDetails) -> String {
    hex(key.fingerprint().as_bytes())
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect()
}
