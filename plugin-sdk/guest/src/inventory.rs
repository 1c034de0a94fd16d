//! The inventory world: an SBOM or VEX document in, its packages and statements out.

use crate::bindings::{host, inventory::exports::arbitraitor::plugin::describe};
use crate::{Artifact, Failure};

pub use describe::{Document, Package, Reading, Request, Statement, Status, Subject};

/// Reads a document about an artifact. Export it with
/// [`export_inventory!`](crate::export_inventory).
pub trait Inventory {
    /// Called once, in a fresh instance. A document that is not valid is [`Reading::Invalid`],
    /// not a [`Failure`].
    fn describe(document: &Artifact, request: &Request) -> Result<Reading, Failure>;
}

/// Makes an [`Inventory`] the component's export.
#[macro_export]
macro_rules! export_inventory {
    ($plugin:ty) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            type Export = $crate::inventory::Exported<$plugin>;
            $crate::bindings::inventory::export_inventory_world!(Export);
        };
    };
}

impl Request {
    /// A request for a native test, with no digest and no settings.
    pub fn new(kind: &str) -> Self {
        Self { kind: kind.to_owned(), sha256: String::new(), settings: Vec::new() }
    }

    /// The value of a setting that the manifest declares.
    pub fn setting(&self, name: &str) -> Option<&str> {
        crate::named(&self.settings, name)
    }
}

impl Document {
    /// One in `format` that says nothing yet.
    pub fn new(format: impl Into<String>) -> Self {
        Self {
            format: format.into(),
            subject: Subject::Unstated,
            facts: Vec::new(),
            gaps: Vec::new(),
            packages: Vec::new(),
            statements: Vec::new(),
            ai: Vec::new(),
        }
    }
}

#[doc(hidden)]
pub struct Exported<P>(P);

impl<P: Inventory> describe::Guest for Exported<P> {
    fn describe(document: &host::Artifact, request: Request) -> Result<Reading, Failure> {
        crate::log_panics();
        P::describe(&Artifact::from_host(document), &request)
    }
}
