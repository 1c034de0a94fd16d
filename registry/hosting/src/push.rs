//! Uploads a set to an OCI registry.

use arbitraitor_core::{Digest, Error};
use arbitraitor_net::{Method, Request};
use arbitraitor_registry::{Entry, INDEX, SIGNATURE, Set};
use serde_json::{Value, json};
use url::Url;

use crate::{
    Repository,
    oci::{INDEX_TYPE, MANIFEST_TYPE, SIGNATURES_TYPE, blob_path},
    session::{bad_reply, header},
};

const SET_CONFIG_TYPE: &str = "application/vnd.arbitraitor.set.config.v1+json";
const WASM_CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const WASM_TYPE: &str = "application/wasm";
const BYTES_TYPE: &str = "application/octet-stream";

impl Repository {
    /// Uploads `set`. The tag moves last, so a reader finds the old version or the new.
    pub fn push(&self, set: &Set) -> Result<(), Error> {
        let (index, signed) = (set.index(), set.signed());
        // The set's artifact lists every blob, so that a copy of it is whole, and so that the
        // registry's garbage collection spares them.
        let mut layers = vec![
            self.upload(INDEX_TYPE, &signed.index, INDEX)?,
            self.upload(SIGNATURES_TYPE, &signed.signatures, SIGNATURE)?,
        ];
        for entry in index.plugins.iter().filter(|entry| entry.blob().is_some()) {
            layers.push(self.push_plugin(entry, &set.component(entry)?)?);
        }
        for past in &index.rotations {
            for (blob, name) in [(past.index, INDEX), (past.signatures, SIGNATURE)] {
                let title = format!("version-{}.{name}", past.version);
                layers.push(self.upload(
                    BYTES_TYPE,
                    &set.location().blob(blob, &title)?,
                    &title,
                )?);
            }
        }
        let config = json!({ "name": index.name, "version": index.version });
        self.put_manifest(&self.tag, SET_CONFIG_TYPE, &config, &layers)
    }

    /// A component is also a Wasm OCI artifact of its own, which other tools can pull.
    fn push_plugin(&self, entry: &Entry, code: &[u8]) -> Result<Value, Error> {
        let name = &entry.manifest.name;
        let (_, ending) = entry.manifest.code_file().split_once('.').expect("it has an ending");
        let title = format!("{name}.{ending}");
        if ending != "wasm" {
            return self.upload(BYTES_TYPE, code, &title);
        }
        let layer = self.upload(WASM_TYPE, code, &title)?;
        let config = json!({
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layer["digest"]],
            "component": {},
        });
        let tag = format!("plugin-{name}-{}", &entry.sha256.hex()[..12]);
        self.put_manifest(&tag, WASM_CONFIG_TYPE, &config, std::slice::from_ref(&layer))?;
        Ok(layer)
    }

    fn put_manifest(
        &self,
        tag: &str,
        config_type: &str,
        config: &Value,
        layers: &[Value],
    ) -> Result<(), Error> {
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "config": self.upload(config_type, config.to_string().as_bytes(), "config.json")?,
            "layers": layers,
        });
        let url = self.session.url(&format!("manifests/{tag}"));
        self.put(url, MANIFEST_TYPE, manifest.to_string().as_bytes())
    }

    /// Uploads a blob unless the registry has it, and gives its descriptor.
    fn upload(&self, media_type: &str, bytes: &[u8], title: &str) -> Result<Value, Error> {
        let sha256 = Digest::of(bytes);
        let digest = format!("sha256:{}", sha256.hex());
        let bare = |method, path: &str| {
            let url = self.session.url(path);
            Request { method, url, headers: Vec::new(), body: &[], limit: 0 }
        };
        if self.session.send(&bare(Method::HEAD, &blob_path(sha256)))?.status != 200 {
            let start = bare(Method::POST, "blobs/uploads/");
            let place = self.session.expect(202, &start)?.location;
            let mut url = place.ok_or_else(|| bad_reply(&start.url, "no place to upload to"))?;
            url.query_pairs_mut().append_pair("digest", &digest);
            self.put(url, BYTES_TYPE, bytes)?;
        }
        Ok(json!({
            "mediaType": media_type,
            "digest": digest,
            "size": bytes.len(),
            "annotations": { "org.opencontainers.image.title": title },
        }))
    }

    fn put(&self, url: Url, media_type: &str, body: &[u8]) -> Result<(), Error> {
        let headers = vec![header("Content-Type", media_type)];
        let request = Request { method: Method::PUT, url, headers, body, limit: 0 };
        self.session.expect(201, &request).map(drop)
    }
}
