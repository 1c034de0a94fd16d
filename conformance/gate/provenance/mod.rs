//! Signatures, checksum lists and documents about an artifact, made by the real tools.

mod checksums;
mod documents;
mod first_use;
mod minisign;
mod openpgp;
mod overrides;
mod pins;
mod publisher;
mod second_stage;
mod sigstore;
mod statements;
mod trust;
mod tuf;
