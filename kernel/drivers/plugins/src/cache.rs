//! Keeps compiled components, since compiling one takes a second and loading it a millisecond.
//!
//! Whoever can write here can run native code in the gate, so the folder and each file must be
//! the user's alone. The checksum at a file's end is only against damage.

use std::{
    collections::HashMap,
    fs::File,
    hash::{DefaultHasher, Hash as _, Hasher as _},
    io,
    os::{fd::AsRawFd as _, unix::fs::FileExt as _},
    path::Path,
};

use arbitraitor_core::{Digest, Error, files::PrivateDir, plugins::Failure};
use wasmtime::{Engine, component::Component};

use crate::{Packaged, Settings, packaged};

pub struct Cache {
    folder: PrivateDir,
    packaged: Option<Packaged>,
    /// Differs whenever compiled code would: by Wasmtime's version, settings and processor.
    engine: u64,
    read_ahead: HashMap<Digest, Component>,
}

impl Cache {
    pub fn open(settings: &Settings, engine: &Engine) -> Result<Self, Error> {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self {
            folder: PrivateDir::open(&settings.cache)?,
            packaged: settings.packaged.clone(),
            engine: hasher.finish(),
            read_ahead: HashMap::new(),
        })
    }

    /// Loads a component before it is asked for, if it is cached. Nothing of it runs.
    pub fn read_ahead(&mut self, engine: &Engine, digest: Digest) {
        let component = self.read(engine, &self.name(digest));
        self.read_ahead.extend(component.map(|component| (digest, component)));
    }

    /// The component with this digest, if a sound copy is cached.
    pub fn find(&self, engine: &Engine, digest: Digest) -> Option<Component> {
        self.read_ahead.get(&digest).cloned().or_else(|| self.read(engine, &self.name(digest)))
    }

    /// The component with this digest, from the cache if a sound copy is there.
    pub fn get(
        &self,
        engine: &Engine,
        digest: Digest,
        compile: impl FnOnce() -> Result<Component, Failure>,
    ) -> Result<Component, Failure> {
        let name = self.name(digest);
        if let Some(component) = self.find(engine, digest) {
            return Ok(component);
        }
        // Of several first runs one compiles while the others wait. Without the lock all would
        // compile, which is slower and no less correct.
        let _turn = self.folder.lock(&format!("{}.lock", digest.hex()));
        if let Some(component) = self.read(engine, &name) {
            return Ok(component);
        }
        let component = compile()?;
        self.folder.sweep();
        if let Ok(bytes) = seal(&name, &component)
            && let Err(error) = self.folder.write(&name, &bytes)
        {
            tracing::warn!("the next run will compile again: {error}");
        }
        Ok(component)
    }

    /// Writes `component` into a package's `folder`, as it would be written here.
    pub fn package(&self, digest: Digest, component: &Component, folder: &Path) -> io::Result<()> {
        let name = self.name(digest);
        packaged::write(folder, &name, &seal(&name, component)?)
    }

    fn name(&self, digest: Digest) -> String {
        format!("{}-{:016x}.cwasm", digest.hex(), self.engine)
    }

    fn read(&self, engine: &Engine, name: &str) -> Option<Component> {
        let packaged = self.packaged.as_ref().and_then(|packaged| packaged.file(name));
        (packaged.and_then(|file| load(engine, name, &file)))
            .or_else(|| load(engine, name, &self.folder.file(name).ok()??))
    }
}

fn seal(name: &str, component: &Component) -> io::Result<Vec<u8>> {
    let mut bytes = component.serialize().map_err(io::Error::other)?;
    bytes.extend(checksum(name, |hasher| hasher.update(&bytes)));
    Ok(bytes)
}

#[allow(unsafe_code, reason = "Wasmtime cannot check machine code that it is handed")]
fn load(engine: &Engine, name: &str, file: &File) -> Option<Component> {
    if !is_sound(name, file).unwrap_or(false) {
        tracing::info!("the cached {name} is damaged");
        return None;
    }
    // SAFETY: `seal` made these bytes. Only this user, or whoever owns the binary, can write the
    // file or its folder, and its checksum holds. Files are replaced by rename and never written
    // in place, and the descriptor's path maps this very one.
    unsafe { Component::deserialize_file(engine, format!("/dev/fd/{}", file.as_raw_fd())) }
        .inspect_err(|error| tracing::info!("the cached {name} does not load: {error:#}"))
        .ok()
}

fn is_sound(name: &str, file: &File) -> io::Result<bool> {
    let Some(length) = file.metadata()?.len().checked_sub(4) else { return Ok(false) };
    let (mut stated, mut buffer) = ([0; 4], vec![0; 64 << 10]);
    file.read_exact_at(&mut stated, length)?;
    let mut read = Ok(());
    let found = checksum(name, |hasher| {
        read = (0..length).step_by(buffer.len()).try_for_each(|offset| {
            let end = (length - offset).min(buffer.len() as u64) as usize;
            file.read_exact_at(&mut buffer[..end], offset).map(|()| hasher.update(&buffer[..end]))
        });
    });
    read.map(|()| found == stated)
}

/// It covers the name too, so one component's code cannot end up as another's.
pub fn checksum(name: &str, feed: impl FnOnce(&mut crc32fast::Hasher)) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(name.as_bytes());
    feed(&mut hasher);
    hasher.finalize().to_le_bytes()
}
