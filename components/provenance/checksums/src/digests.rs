//! The algorithms that lists use, and the artifact's digests in those that count.

use std::cell::OnceCell;

use arbitraitor_sdk::Artifact;
use sha2::{Digest, Sha384, Sha512};

#[derive(Clone, Copy, PartialEq)]
pub enum Algorithm {
    Md5,
    Sha1,
    Sha256,
    Sha384,
    Sha512,
    Other,
}

/// The artifact's digests, each taken when it is first needed.
pub struct Digests<'a> {
    artifact: Artifact<'a>,
    sha256: &'a str,
    sha384: OnceCell<String>,
    sha512: OnceCell<String>,
}

const PIECE: usize = 64 << 10;

impl Algorithm {
    /// What a digest of this many hexadecimal digits is taken for, where the list does not say.
    pub fn by_length(digits: usize) -> Option<Self> {
        Some(match digits {
            32 => Self::Md5,
            40 => Self::Sha1,
            56 => Self::Other,
            64 => Self::Sha256,
            96 => Self::Sha384,
            128 => Self::Sha512,
            _ => return None,
        })
    }

    /// From a label such as `SHA256`, `SHA-256` or `SHA2-256`.
    pub fn by_label(label: &str) -> Self {
        match label.to_ascii_lowercase().replace("sha2-", "sha").replace('-', "").as_str() {
            "md5" => Self::Md5,
            "sha1" => Self::Sha1,
            "sha256" => Self::Sha256,
            "sha384" => Self::Sha384,
            "sha512" => Self::Sha512,
            _ => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Md5 => "MD5",
            Self::Sha1 => "SHA-1",
            Self::Sha256 => "SHA-256",
            Self::Sha384 => "SHA-384",
            Self::Sha512 => "SHA-512",
            Self::Other => "an unsupported algorithm",
        }
    }

    pub fn counts(self) -> bool {
        matches!(self, Self::Sha256 | Self::Sha384 | Self::Sha512)
    }
}

impl<'a> Digests<'a> {
    pub fn new(artifact: Artifact<'a>, sha256: &'a str) -> Self {
        Self { artifact, sha256, sha384: OnceCell::new(), sha512: OnceCell::new() }
    }

    /// In lower-case hexadecimal, if the algorithm counts.
    pub fn get(&self, algorithm: Algorithm) -> Option<&str> {
        match algorithm {
            Algorithm::Sha256 => Some(self.sha256),
            Algorithm::Sha384 => Some(self.sha384.get_or_init(|| self.take::<Sha384>())),
            Algorithm::Sha512 => Some(self.sha512.get_or_init(|| self.take::<Sha512>())),
            Algorithm::Md5 | Algorithm::Sha1 | Algorithm::Other => None,
        }
    }

    fn take<D: Digest>(&self) -> String {
        let mut hasher = D::new();
        for offset in (0..self.artifact.size()).step_by(PIECE) {
            hasher.update(self.artifact.read(offset, PIECE));
        }
        hex(&hasher.finalize())
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
