//! Makes keys and signatures packet by packet, including those that no honest tool would.

use std::num::NonZero;

use pgp::composed::KeyType;
use pgp::packet::{
    KeyFlags, PacketTrait, PublicKey, PublicSubkey, SecretKey, Signature, SignatureConfig,
    SignatureType, Subpacket, SubpacketData, UserId,
};
use pgp::types::{ExpirationDuration, KeyDetails, KeyVersion, Password, Tag, Timestamp};
use rand::{SeedableRng, rngs::StdRng};

pub const FILE: &[u8] = b"echo hello\n";
pub const DAY: u32 = 86_400;
/// Keys are made on this day. All days count from 1970.
pub const BORN: u32 = 10;

pub struct Maker {
    secret: SecretKey,
    pub public: PublicKey,
    pub subkey: PublicSubkey,
}

impl Maker {
    pub fn new(seed: u64) -> Self {
        Self::of(seed, KeyVersion::V4, KeyType::Ed25519Legacy)
    }

    pub fn of(seed: u64, version: KeyVersion, kind: KeyType) -> Self {
        let (params, secret) = kind.generate(StdRng::seed_from_u64(seed)).unwrap();
        let (algorithm, born) = (kind.to_alg(), Timestamp::from_secs(BORN * DAY));
        let public = PublicKey::new(version, algorithm, born, None, params.clone()).unwrap();
        let subkey = PublicSubkey::new(version, algorithm, born, None, params).unwrap();
        Self { secret: SecretKey::new(public.clone(), secret).unwrap(), public, subkey }
    }

    /// The public key, with a user id and leave to sign.
    pub fn certificate(&self) -> Vec<u8> {
        [bytes(&self.public), self.certifies(self, "Owner", BORN, vec![signing()])].concat()
    }

    pub fn signs(&self, day: u32, extra: Vec<Subpacket>) -> Vec<u8> {
        let config = self.config(self, SignatureType::Binary, day, extra);
        bytes(&config.sign(&self.secret, &Password::empty(), FILE).unwrap())
    }

    /// A user id on `owner`'s key, certified in the owner's name.
    pub fn certifies(&self, owner: &Self, id: &str, day: u32, extra: Vec<Subpacket>) -> Vec<u8> {
        self.on_user(owner, id, self.config(owner, SignatureType::CertPositive, day, extra))
    }

    pub fn withdraws(&self, id: &str, day: u32) -> Vec<u8> {
        self.on_user(self, id, self.config(self, SignatureType::CertRevocation, day, vec![]))
    }

    pub fn on_key(&self, owner: &Self, config: SignatureConfig) -> Vec<u8> {
        bytes(&config.sign_key(&self.secret, &Password::empty(), &owner.public).unwrap())
    }

    /// `subkey`, and a signature that binds or revokes it.
    pub fn on_subkey(&self, subkey: &Self, config: SignatureConfig) -> Vec<u8> {
        let (secret, none) = (&self.secret, &Password::empty());
        let binding = config.sign_subkey_binding(secret, &self.public, none, &subkey.subkey);
        [bytes(&subkey.subkey), bytes(&binding.unwrap())].concat()
    }

    /// This key's consent to be a subkey of `owner`.
    pub fn backs(&self, owner: &Self) -> Subpacket {
        let config = self.config(self, SignatureType::KeyBinding, BORN, vec![]);
        let (secret, none) = (&self.secret, &Password::empty());
        let back: Signature =
            config.sign_primary_key_binding(secret, &self.subkey, none, &owner.public).unwrap();
        plain(SubpacketData::EmbeddedSignature(back.into()))
    }

    /// For a signature that names `issuer` as its maker, truly or not.
    pub fn config(
        &self,
        issuer: &Self,
        kind: SignatureType,
        day: u32,
        extra: Vec<Subpacket>,
    ) -> SignatureConfig {
        let random = StdRng::seed_from_u64(0);
        let mut config = SignatureConfig::from_key(random, &self.secret, kind).unwrap();
        config.hashed_subpackets = vec![
            plain(SubpacketData::SignatureCreationTime(Timestamp::from_secs(day * DAY))),
            plain(SubpacketData::IssuerFingerprint(issuer.public.fingerprint())),
        ];
        config.hashed_subpackets.extend(extra);
        config
    }

    fn on_user(&self, owner: &Self, id: &str, config: SignatureConfig) -> Vec<u8> {
        let (id, none) = (UserId::from_str(Default::default(), id).unwrap(), &Password::empty());
        let made = config.sign_certification_third_party(
            &self.secret,
            none,
            &owner.public,
            Tag::UserId,
            &id,
        );
        [bytes(&id), bytes(&made.unwrap())].concat()
    }
}

pub fn signing() -> Subpacket {
    let mut flags = KeyFlags::default();
    flags.set_sign(true);
    plain(SubpacketData::KeyFlags(flags))
}

pub fn lasting(what: fn(ExpirationDuration) -> SubpacketData, days: u32) -> Subpacket {
    plain(what(ExpirationDuration::from_days(NonZero::new(days).unwrap())))
}

pub fn plain(data: SubpacketData) -> Subpacket {
    Subpacket::regular(data).unwrap()
}

pub fn bytes(packet: &impl PacketTrait) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.to_writer_with_header(&mut bytes).unwrap();
    bytes
}
