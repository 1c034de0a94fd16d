//! Threat feeds, exceptions and the community service.

mod community;
mod exceptions;
mod formats;
mod matching;
mod secrets;
mod signed;
mod updating;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use arbitraitor_core::Digest;
use serde_json::Value;

use crate::support::*;

/// A server whose files can change. It honours `If-None-Match`.
struct Site {
    server: Server,
    files: Arc<Mutex<HashMap<String, Vec<u8>>>>,
}

impl Site {
    fn new() -> Self {
        let files = Arc::new(Mutex::new(HashMap::<_, Vec<u8>>::new()));
        let shared = files.clone();
        let server = Server::plain(move |request, out| {
            let Some(body) = shared.lock().unwrap().get(request.path()).cloned() else {
                return server::reply(out, 404, &[], "");
            };
            let tag = format!("\"{}\"", Digest::of(&body).short());
            match request.header("if-none-match") {
                Some(theirs) if theirs == tag => server::reply(out, 304, &[], ""),
                _ => server::reply(out, 200, &[("ETag", &tag)], body),
            }
        });
        Self { server, files }
    }

    fn put(&self, path: &str, body: impl Into<Vec<u8>>) {
        self.files.lock().unwrap().insert(path.to_owned(), body.into());
    }

    /// A user with one feed, `name`, at `path` here.
    fn user(&self, name: &str, path: &str, more: &str) -> User {
        User::with_config(&feed(name, &self.server.url(path), more))
    }
}

fn feed(name: &str, url: &str, more: &str) -> String {
    format!("{LOOPBACK}[intel.feeds.{name}]\nurl = '{url}'\n{more}\n")
}

impl User {
    /// Adds the feed `ours`, in a local file, to this user's configuration.
    pub fn subscribes(&self, more: &str) {
        let config = std::fs::read_to_string(self.state("config.toml")).unwrap_or(LOOPBACK.into());
        self.configure(&format!("{config}\n[intel.feeds.ours]\nurl = 'ours.csv'\n{more}\n"));
    }

    /// Makes that feed these rows of an indicator and perhaps a confidence, and updates it.
    pub fn lists(&self, rows: &[&str]) {
        let row = |row: &&str| format!("{row}{}\n", if row.contains(',') { "" } else { ",high" });
        let rows: String = rows.iter().map(row).collect();
        self.write(self.state("ours.csv"), format!("indicator,confidence\n{rows}"));
        self.run("intel update").exits(0).never_says("skipped");
    }

    fn listing(rows: &[&str]) -> Self {
        let user = Self::new();
        user.subscribes("");
        user.lists(rows);
        user
    }

    /// Makes it look as if the feed was last checked long ago.
    fn neglects(&self, feed: &str) {
        let name = format!("intel/{feed}/state.json");
        let (path, mut state) = (self.state(&name), self.record(&name));
        state["checked_at"] = "2020-01-01T00:00:00Z".into();
        self.write(path, state.to_string());
    }

    /// The exit code of a lookup.
    #[track_caller]
    fn finds(&self, indicator: &str, code: i32) -> Ran {
        let ran = Ran::of(self.command("intel lookup").arg(indicator));
        assert_eq!(ran.code, Some(code), "{indicator}: {}", ran.all());
        ran
    }

    fn standing(&self) -> Value {
        self.run("intel list --json").exits(0).json()[0].take()
    }
}
