//! What the daemon, the agents' server and the community service are asked. All of it comes from memory.

use std::{collections::HashMap, io::BufReader};

use arbitraitor_community::{Options, fuzzing::Local};
use arbitraitor_community_protocol::Verifier;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{damage, scratch, target};
use crate::{
    Target,
    commands::{
        daemon::protocol::{Ask, read_line},
        mcp::transport,
    },
    input::{Parts, first_line, text},
};

const MOST_REQUESTS: usize = 24;

pub const TARGETS: &[Target] = &[
    target("daemon", daemon, &["kernel/cli/src/commands/daemon/protocol.rs"]),
    target("mcp", mcp, &["kernel/cli/src/commands/mcp/transport.rs"]),
    target("community-routes", community, &["registry/community/src"]),
];

/// A limit, then lines. Each gets one answer, in whatever pieces it comes and however long it is.
fn daemon(input: &[u8]) -> bool {
    let (limit, sent) = first_line(input);
    let limit = limit.parse::<u16>().unwrap_or(64).max(1);
    let mut understood = false;
    for piece in [7, 8192] {
        let mut reader = BufReader::with_capacity(piece, sent);
        for line in sent.split_inclusive(|byte| *byte == b'\n') {
            let fits = line.strip_suffix(b"\n").unwrap_or(line).len() <= usize::from(limit);
            match read_line(&mut reader, limit.into()).expect("a line") {
                Ok(read) => assert!(fits && read == line),
                Err(ends) => assert!(!fits && ends.starts_with(&line[..limit.into()])),
            }
            understood |= serde_json::from_slice::<Ask>(line).is_ok();
        }
        assert_eq!(read_line(&mut reader, limit.into()), None);
    }
    understood
}

/// A client never waits for ever: a request is taken or refused, under its own id.
fn mcp(input: &[u8]) -> bool {
    assert!(transport::parse(Err(input.to_vec())).is_err());
    let outcome = transport::parse(Ok(input.to_vec()));
    let Ok(sent) = serde_json::from_slice::<Value>(input) else { return false };
    if sent.get("method").is_none() || !(sent["id"].is_string() || sent["id"].is_i64()) {
        return false;
    }
    let taken = outcome.map(|message| json!(message.expect("an answer")));
    let (Ok(answered) | Err(answered)) = &taken;
    assert_eq!(answered["id"], sent["id"]);
    taken.is_ok()
}

/// A file of the store to damage afterwards, then parts named `ACCOUNT METHOD PATH`, each with its
/// body on the first line and then its headers. `ID` in a path is the last submission's.
fn community(input: &[u8]) -> bool {
    let (parts, folder) = (Parts::of(input), scratch());
    let open = || Local::open(Options::new(folder.path()));
    let mut service = open().expect("a new store");
    let mut tokens = HashMap::from([("admin".to_owned(), service.admin_token().expect("a token"))]);
    let mut id = String::new();
    for (name, request) in parts.named.iter().take(MOST_REQUESTS) {
        let [account, method, path] = name.splitn(3, ' ').collect::<Vec<_>>()[..] else { continue };
        let (body, headers) = first_line(request);
        let (headers, path) = (text(headers), path.replace("ID", &id));
        let token = tokens.get(account).map(|token| format!("Bearer {token}"));
        let headers = (headers.lines().filter_map(|line| line.split_once(": ")))
            .chain([("content-type", "application/json")])
            .chain(token.as_deref().map(|token| ("authorization", token)));
        let Some((status, reply)) = service.ask((method, &path), headers, body.as_bytes()) else {
            continue;
        };
        assert!(status < 500, "{}", text(&reply));
        assert!(status >= 400 || token.is_some() || ["GET", "HEAD"].contains(&method));
        let reply: Value = serde_json::from_slice(&reply).unwrap_or_default();
        let field = |name: &str| reply[name].as_str().map(String::from);
        assert!(status < 400 || field("error").is_some());
        tokens.extend(field("name").zip(field("token")));
        id = field("id").unwrap_or(id);
    }

    // A client that audits it agrees with it, and so does the service when it starts again.
    let log: Value = get(&mut service, "/api/v1/log");
    let mut verifier = Verifier::auditing(get(&mut service, "/api/v1/feed")).expect("its feed");
    _ = verifier.accept(&serde_json::from_value(log.clone()).expect("a page")).expect("its log");
    drop(service);
    let damaged = ["journal", "head", "signing.key"]
        .into_iter()
        .find(|it| parts.head.starts_with(it.as_bytes()));
    damaged.inspect(|file| damage(&folder.path().join(file), input));
    match open() {
        Ok(mut service) => assert_eq!(get::<Value>(&mut service, "/api/v1/log"), log),
        Err(error) => assert!(damaged.is_some(), "{error}"),
    }
    log["size"] != 0
}

fn get<T: DeserializeOwned>(service: &mut Local, path: &str) -> T {
    let (_, body) = service.ask(("GET", path), [].into_iter(), b"").expect("a request");
    serde_json::from_slice(&body).expect("a document")
}
