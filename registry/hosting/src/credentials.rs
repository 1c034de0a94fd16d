//! Finds the user's credential for one host. No message here quotes one.

use std::{collections::BTreeMap, env, fs::File, io, path::PathBuf};

use arbitraitor_core::{Error, Fault, files::read_bounded, text::Untrusted};
use arbitraitor_net::Header;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::Deserialize;

const VARIABLE: &str = "ARBITRAITOR_REGISTRY_AUTH";
const MAX_FILE: u64 = 1 << 20;

/// The remedy for a missing or wrong credential.
pub const HOW: &str = "Set ARBITRAITOR_REGISTRY_AUTH to HOST=USER:PASSWORD or HOST=TOKEN, \
    or point REGISTRY_AUTH_FILE at a Docker-format file of credentials.";

/// An `Authorization` header.
#[derive(Clone)]
pub enum Credential {
    /// A user and password, which a token service may take in exchange for a token.
    Basic(Header),
    /// A token for the host itself.
    Bearer(Header),
}

#[derive(Deserialize)]
struct DockerFile {
    #[serde(default)]
    auths: BTreeMap<String, DockerEntry>,
}

#[derive(Deserialize)]
struct DockerEntry {
    auth: Option<String>,
    registrytoken: Option<String>,
}

impl Credential {
    /// The one for `host`, with its port if that is not the usual one. Every credential is bound
    /// to a host, so that adding a stranger's registry cannot give it away.
    pub fn find(host: &str) -> Result<Option<Self>, Error> {
        match Self::in_variable(&env::var(VARIABLE).unwrap_or_default(), host)? {
            None => Self::from_file(host),
            found => Ok(found),
        }
    }

    pub fn in_variable(value: &str, host: &str) -> Result<Option<Self>, Error> {
        for item in value.split_whitespace() {
            let (name, secret) = item.split_once('=').ok_or_else(|| unusable(VARIABLE))?;
            if name.eq_ignore_ascii_case(host) {
                let found = if secret.contains(':') {
                    Self::basic(&BASE64_STANDARD.encode(secret))
                } else {
                    Self::bearer(secret)
                };
                return found.map(Some).ok_or_else(|| unusable(VARIABLE));
            }
        }
        Ok(None)
    }

    pub fn in_docker_file(
        bytes: &[u8],
        host: &str,
        refuse: impl Fn() -> Error,
    ) -> Result<Option<Self>, Error> {
        let file: DockerFile = serde_json::from_slice(bytes).map_err(|_| refuse())?;
        let found = match file.auths.get(host).or(file.auths.get(&format!("https://{host}"))) {
            Some(DockerEntry { registrytoken: Some(token), .. }) => Self::bearer(token),
            Some(DockerEntry { auth: Some(encoded), .. }) => Self::basic(encoded),
            _ => return Ok(None),
        };
        found.map(Some).ok_or_else(refuse)
    }

    /// `None` if the token could not be a header's value.
    pub fn bearer(token: &str) -> Option<Self> {
        format!("Authorization: Bearer {token}").parse().ok().map(Self::Bearer)
    }

    pub fn header(&self) -> Header {
        let (Self::Basic(header) | Self::Bearer(header)) = self;
        header.clone()
    }

    fn basic(encoded: &str) -> Option<Self> {
        format!("Authorization: Basic {encoded}").parse().ok().map(Self::Basic)
    }

    fn from_file(host: &str) -> Result<Option<Self>, Error> {
        let named = env::var_os("REGISTRY_AUTH_FILE").map(PathBuf::from);
        let usual = || Some(env::home_dir()?.join(".docker/config.json"));
        let Some(path) = named.clone().or_else(usual) else { return Ok(None) };
        let refuse = || unusable(Untrusted::from(&*path));
        let bytes = match File::open(&path).and_then(|file| read_bounded(file, MAX_FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && named.is_none() => {
                return Ok(None);
            }
            other => other.map_err(|_| refuse())?,
        };
        Self::in_docker_file(&bytes, host, refuse)
    }
}

fn unusable(place: impl std::fmt::Display) -> Error {
    let cause = format_args!("the credentials in {place} are unreadable or malformed");
    Error::Usage(Fault::new("bad_credentials", cause, HOW))
}
