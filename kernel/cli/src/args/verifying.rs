//! The flags that say who must vouch for an artifact. `[[trust]]` and `[[pins]]` take the same names.

use std::convert::Infallible;

use arbitraitor_core::provenance::{Given, Place};
use clap::Args;

use crate::session::is_address;

pub const TLOG_POLICIES: [&str; 5] = ["proof", "promise", "both", "optional", "none"];

#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Provenance (a SIG or LIST is a path or an address)")]
pub struct Verifying {
    /// Require a minisign signature by this key, or the one in this file (repeat for alternatives)
    #[arg(long, value_name = "KEY", value_parser = key)]
    pub minisign_key: Vec<Given>,
    /// Its signature [default: SRC.minisig]
    #[arg(long, value_name = "SIG", value_parser = place)]
    pub minisign_sig: Option<Place>,
    /// Require an OpenPGP signature by a key in this file (repeatable)
    #[arg(long, value_name = "FILE", value_parser = key)]
    pub gpg_key: Vec<Given>,
    /// Its detached signature [default: SRC.asc or SRC.sig]
    #[arg(long, value_name = "SIG", value_parser = place)]
    pub gpg_sig: Option<Place>,
    /// Require a Sigstore bundle by this identity, which may end in /* or @*
    #[arg(long)]
    pub identity: Option<String>,
    /// The OIDC issuer of that identity
    #[arg(long, value_name = "URL")]
    pub issuer: Option<String>,
    /// Require a Sigstore bundle by this PEM key (repeatable)
    #[arg(long, value_name = "FILE", value_parser = key)]
    pub cosign_key: Vec<Given>,
    /// The bundle [default: SRC.sigstore.json, SRC.sigstore or SRC.bundle]
    #[arg(long, value_name = "SIG", value_parser = place)]
    pub cosign_bundle: Option<Place>,
    /// Use this Sigstore trusted root in place of the built-in one
    #[arg(long, value_name = "FILE", value_parser = key)]
    pub trusted_root: Option<Given>,
    /// The transparency-log evidence that a bundle needs [default: proof]
    #[arg(long, value_name = "POLICY", value_parser = TLOG_POLICIES)]
    pub tlog_policy: Option<String>,
    /// Require SLSA provenance from this builder, or one that starts so before a *
    #[arg(long, value_name = "ID")]
    pub builder: Option<String>,
    /// Require that it was built from this repository, or one that starts so before a *
    #[arg(long, value_name = "URL")]
    pub source_repository: Option<String>,
    /// Require TUF metadata that leads back to this root.json
    #[arg(long, value_name = "FILE", value_parser = key)]
    pub tuf_root: Option<Given>,
    /// The folder or address of that metadata
    #[arg(long, value_name = "FOLDER", value_parser = place)]
    pub tuf_metadata: Option<Place>,
    /// Require a signature of a kind that an installed plugin verifies
    #[arg(long, value_name = "NAME")]
    pub scheme: Option<String>,
    /// A key for that plugin (repeatable)
    #[arg(long, value_name = "FILE", value_parser = key)]
    pub scheme_key: Vec<Given>,
    /// The signature, of whichever one kind is required
    #[arg(long, value_name = "SIG", value_parser = place)]
    pub signature: Option<Place>,
    /// Require that this list has its digest; a signature is then over the list
    #[arg(long, value_name = "LIST", value_parser = place)]
    pub checksums: Option<Place>,
    /// What the list or the TUF repository calls it [default: its file name]
    #[arg(long, value_name = "NAME")]
    pub artifact_name: Option<String>,
}

#[derive(Args, Clone, Default, PartialEq)]
pub struct Describing {
    /// Check and record this CycloneDX or SPDX document about it (repeatable)
    #[arg(long, value_name = "DOC", value_parser = place)]
    pub sbom: Vec<Place>,
    /// Check and record this OpenVEX, CSAF or CycloneDX document about it (repeatable)
    #[arg(long, value_name = "DOC", value_parser = place)]
    pub vex: Vec<Place>,
}

/// A key that is written out, if `text` is one and not the name of its file.
pub fn inline_key(text: &str) -> Option<Given> {
    let bare = text.trim_start_matches('\u{feff}').trim();
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
    let is_minisign = bare.starts_with("RW") && bare.len() >= 40 && bare.bytes().all(is_base64);
    match bare.strip_prefix("base64:") {
        Some(encoded) => Some(Given::Base64(encoded.to_owned())),
        None if is_minisign => Some(Given::Text(bare.to_owned())),
        None => {
            (bare.contains('\n') || bare.starts_with('{')).then(|| Given::Text(text.to_owned()))
        }
    }
}

fn key(text: &str) -> Result<Given, Infallible> {
    Ok(inline_key(text).unwrap_or_else(|| Given::File(text.into())))
}

/// A bad address is refused later, since clap would echo its credential.
fn place(text: &str) -> Result<Place, &'static str> {
    if text.trim().is_empty() {
        return Err("expected a path or an address");
    }
    if is_address(text) {
        return Ok(Place::Url(text.trim().to_owned()));
    }
    let path = std::path::absolute(text).unwrap_or_else(|_| text.into());
    Ok(Place::File(path.to_string_lossy().into_owned()))
}
