//! Lets the targets in conformance/fuzz reach the helper's protocol. It touches no file.

use std::path::Component;

use super::{
    protocol::{Reply, Request, receive, send},
    rules,
};

/// Reads a message, and says whether it is a request that the rules admit.
///
/// # Panics
///
/// If they admit a path outside the helper's areas, or one that changes on its way to the helper.
pub fn request(bytes: &[u8]) -> bool {
    let line = [bytes, b"\n"].concat();
    _ = receive::<Reply>(&mut &line[..]);
    let Ok(request) = receive::<Request>(&mut &line[..]) else { return false };
    if rules::check(&request.operations).is_err() {
        return false;
    }
    for path in request.operations.iter().map(|operation| &operation.path) {
        assert!(["/etc", "/opt", "/usr/local"].iter().any(|area| path.starts_with(area)));
        assert!(path.components().all(|part| part != Component::ParentDir));
    }
    let mut sent = Vec::new();
    send(&mut sent, &request).expect("it is short");
    let again: Request = receive(&mut &sent[..]).expect("what was sent");
    assert_eq!(again.operations, request.operations);
    true
}
