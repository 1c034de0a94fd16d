//! Signatures, checksum lists and documents about an artifact, made by the real tools.

mod checksums;
mod documents;
mod minisign;
mod openpgp;
mod sigstore;
mod tuf;
mod publisher;
mod trust;
mod second_stage;
mod first_use;
mod overrides;
mod pins;
mod statements;
