//! Retrieves the signatures, lists and documents that go with an artifact.

use std::time::Instant;

use arbitraitor_core::{Error, provenance, source::Remote};
use arbitraitor_net::{Download, Header, Settings};
use url::Url;

use crate::session::usage;

pub struct Sidecars<'a> {
    /// Absent for `scan`, which never uses the network.
    pub settings: Option<Settings>,
    /// The address that the user named, and their headers for it.
    pub source: Option<&'a (Url, Vec<Header>)>,
}

impl provenance::Sidecars for Sidecars<'_> {
    fn open(&self, url: &Url, deadline: Option<Instant>) -> Result<Box<dyn Remote>, Error> {
        let settings = self.settings.clone().ok_or_else(|| {
            usage("scan_is_local", "`scan` never uses the network", "Use `arbitraitor inspect`.")
        })?;
        let (mut url, mut headers) = (url.clone(), Vec::new());
        // Credentials go where they were given for, and nowhere else.
        if let Some((source, given)) = self.source
            && source.origin() == url.origin()
            && url.username().is_empty()
            && url.password().is_none()
            && url.set_username(source.username()).and(url.set_password(source.password())).is_ok()
        {
            headers.clone_from(given);
        }
        Ok(Box::new(Download::new(url.as_str(), headers, Settings { deadline, ..settings })?))
    }
}
