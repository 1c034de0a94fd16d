//! clamd's protocol: one command on each connection, and a reply that ends in a NUL.

use arbitraitor_sdk::{Failure, daemon};

const CHUNK: usize = 256 << 10;
const MAX_REPLY: usize = 4096;
/// A cursor whose header has the wrong length, and nothing else. clamd flags it with no signature.
const CANARY: &[u8] = b"RIFF\0\0\0\0ACONanih\x25\0\0\0";

#[derive(Debug, PartialEq)]
pub enum Answer {
    Clean,
    Found(String),
    TooLarge(String),
}

/// Streams `size` bytes, which `read` gives by offset and length.
pub fn scan(size: u64, read: impl Fn(u64, usize) -> Vec<u8>) -> Result<Answer, Failure> {
    daemon::connect().map_err(Failure::Broken)?;
    let mut chunks =
        (0..size).step_by(CHUNK).map(|at| read(at, (size - at).min(CHUNK as u64) as usize));
    let send = |chunk: Vec<u8>| {
        daemon::send(&(chunk.len() as u32).to_be_bytes()).and_then(|()| daemon::send(&chunk))
    };
    let sent = daemon::send(b"zINSTREAM\0")
        .and_then(|()| chunks.try_for_each(send))
        .and_then(|()| daemon::send(&[0; 4]));
    // Past its limit clamd hangs up, after saying why.
    match (reply().and_then(|reply| answer(&reply)), sent) {
        (Ok(Answer::Clean), Err(why)) => Err(Failure::Broken(why)),
        (answer, _) => answer,
    }
}

/// Whether clamd really scans content of this size. Past MaxFileSize it answers "OK" unread, and
/// no command tells that limit.
pub fn scans(size: u64) -> Result<bool, Failure> {
    let padded = |offset, length| {
        let mut chunk = if offset == 0 { CANARY.to_vec() } else { Vec::new() };
        chunk.resize(length, 0);
        chunk
    };
    Ok(matches!(scan(size, padded)?, Answer::Found(_)))
}

pub fn version() -> Result<String, Failure> {
    daemon::connect().and_then(|()| daemon::send(b"zVERSION\0")).map_err(Failure::Broken)?;
    reply()
}

fn reply() -> Result<String, Failure> {
    let mut bytes = Vec::new();
    while bytes.len() <= MAX_REPLY {
        let more = daemon::receive().map_err(Failure::Broken)?;
        if more.is_empty() {
            break;
        }
        bytes.extend(more);
        if let Some(end) = bytes.iter().position(|byte| *byte == 0) {
            return Ok(String::from_utf8_lossy(&bytes[..end]).into_owned());
        }
    }
    Err(Failure::Broken("the daemon gave no whole reply; check that it is a clamd".into()))
}

pub fn answer(reply: &str) -> Result<Answer, Failure> {
    let result = reply.strip_prefix("stream: ");
    match result.and_then(|result| result.strip_suffix(" FOUND")) {
        Some(name) if name.starts_with("Heuristics.Limits.Exceeded") => {
            Ok(Answer::TooLarge(format!("clamd says {name}")))
        }
        Some(name) => Ok(Answer::Found(name.to_owned())),
        None if result == Some("OK") => Ok(Answer::Clean),
        None if reply.starts_with("INSTREAM size limit exceeded") => {
            Ok(Answer::TooLarge("that is over clamd's StreamMaxLength".into()))
        }
        None => Err(Failure::Broken(format!("clamd says: {reply}"))),
    }
}

#[test]
fn only_a_plain_ok_is_clean() {
    assert_eq!(answer("stream: OK").unwrap(), Answer::Clean);
    assert_eq!(answer("stream: Named.OK FOUND").unwrap(), Answer::Found("Named.OK".into()));
    for other in
        ["", "OK", "stream: OK ERROR", "stream: Can't allocate memory ERROR", "UNKNOWN COMMAND"]
    {
        assert!(answer(other).is_err(), "{other}");
    }
}
