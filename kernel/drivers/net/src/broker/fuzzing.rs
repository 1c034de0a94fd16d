//! Lets the targets in conformance/fuzz reach the broker's parsers. It opens no socket.

use std::{
    io::Cursor,
    pin::pin,
    task::{Context, Poll, Waker},
};

use tokio::io::{BufReader, join, sink};

use super::{
    dns, git, headers,
    request::{Client, Request, Route},
};

/// The address and body of a request that comes `piece` bytes at a time, if it is sound.
///
/// # Panics
///
/// If the address has a host that is not safe to paste, or a login.
pub fn request(bytes: &[u8], piece: usize) -> Option<(String, Vec<u8>)> {
    let stream = Box::new(join(Cursor::new(bytes.to_vec()), sink()));
    let mut client: Client = BufReader::with_capacity(piece, stream);
    let request = at_once(Request::read(&mut client)).ok()?;
    let tunnel = request.tunnel().ok();
    let target = request.target(&Route { tunnel, certified: None }).ok()?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:".contains(c);
    assert!(target.endpoint.name().chars().all(is_plain) && target.url.username().is_empty());
    let body = at_once(request.body(&mut client)).ok()?;
    headers::outbound(&request.headers);
    if git::claims_fetch(&request.method, &target, &request.headers) {
        git::fetch_request(&request.headers, body.clone())?;
    }
    Some((target.url.into(), body))
}

/// Whether the name server answers `query`.
pub fn name_query(query: &[u8]) -> bool {
    dns::answer(query).inspect(|reply| assert_eq!(reply[..2], query[..2])).is_some()
}

fn at_once<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => unreachable!("memory is always ready"),
    }
}
