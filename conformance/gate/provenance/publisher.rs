//! A publisher on loopback, who signs with the real minisign and can change what they serve.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use crate::support::{server::reply, *};

/// A status, where it leads, and a body.
type Page = (u16, Option<String>, Vec<u8>);

pub struct Publisher {
    pub server: Server,
    pages: Arc<Mutex<HashMap<String, Page>>>,
    desk: User,
}

impl Publisher {
    /// A publisher with the keys `old` and `new`, and a user who can reach them.
    pub fn with_user() -> Option<(Self, User)> {
        has_programs("minisign").then(|| {
            let pages = Arc::new(Mutex::new(HashMap::<String, Page>::new()));
            let served = Arc::clone(&pages);
            let server = Server::tls(move |request, out| {
                let page = served.lock().unwrap().get(request.path()).cloned();
                let (status, location, body) = page.unwrap_or((404, None, b"echo lost\n".into()));
                let location = location.as_deref().map(|it| ("Location", it));
                reply(out, status, location.as_slice(), body)
            });
            let (desk, user) = (User::new(), User::new());
            desk.shell("for k in old new; do minisign -GW -p $k.pub -s $k.key; done").exits(0);
            user.trusts(&server, "");
            (Self { server, pages, desk }, user)
        })
    }

    pub fn url(&self, path: &str) -> String {
        self.server.url_as("localhost", path)
    }

    pub fn key(&self, name: &str) -> String {
        self.key_file(name).lines().last().unwrap().to_owned()
    }

    pub fn key_file(&self, name: &str) -> String {
        self.desk.read(format!("{name}.pub"))
    }

    /// A `[[trust]]` table that requires the key `name` below `prefix`. `more` continues it.
    pub fn entry(&self, prefix: &str, name: &str, more: &str) -> String {
        format!(
            "[[trust]]\nurl = '{}'\nminisign_key = '{}'\n{more}\n",
            self.url(prefix),
            self.key(name)
        )
    }

    /// Serves `body`, and leaves any signature as it is.
    pub fn put(&self, path: &str, body: impl Into<Vec<u8>>) {
        self.pages.lock().unwrap().insert(path.into(), (200, None, body.into()));
    }

    pub fn signature(&self, body: &str, key: &str) -> String {
        self.desk.write("file", body);
        self.desk.shell(&format!("minisign -Sm file -s {key}.key")).exits(0);
        self.desk.read("file.minisig")
    }

    /// Serves `body` with its signature beside it.
    pub fn release(&self, path: &str, body: &str, key: &str) {
        self.put(path, body);
        self.put(&format!("{path}.minisig"), self.signature(body, key));
    }

    pub fn redirect(&self, path: &str, to: &str) {
        self.pages
            .lock()
            .unwrap()
            .insert(path.into(), (302, Some(to.into()), b"echo moved\n".into()));
    }

    pub fn fail(&self, path: &str, status: u16) {
        self.pages.lock().unwrap().insert(path.into(), (status, None, Vec::new()));
    }

    pub fn remove(&self, path: &str) {
        self.pages.lock().unwrap().remove(path);
    }
}

/// Runs `test` on a machine whose floor is `floor`.
pub fn with_floor(floor: &str, test: impl FnOnce() + Send) {
    machine::with_private_mounts(|| {
        machine::set_floor(floor);
        test();
    });
}
