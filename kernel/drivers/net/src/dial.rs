//! Turns a host into addresses, and addresses into a socket.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use tokio::{net::TcpStream, task::JoinSet, time::timeout};

use crate::{
    guard::{is_within, literal},
    refusal::Refusal,
    target::Endpoint,
};

/// How long one address is tried alone before the next joins it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

/// The addresses of `endpoint`, of which there is at least one.
pub(crate) async fn resolve(endpoint: &Endpoint) -> Result<Vec<IpAddr>, Refusal> {
    let name = endpoint.name();
    let unresolved = |why| Refusal::Unresolved { host: name.as_str().into(), why };
    if let Some(address) = literal(&name) {
        return Ok(vec![address]);
    }
    // RFC 6761 fixes the answer for these two zones, so no name server gets a say.
    if is_within(&name, "localhost") {
        return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
    }
    let mut addresses = Vec::new();
    if !is_within(&name, "invalid") {
        let found = tokio::net::lookup_host((endpoint.host.to_string(), endpoint.port)).await;
        addresses.extend(found.map_err(unresolved)?.map(|socket| socket.ip()));
    }
    if addresses.is_empty() {
        return Err(unresolved(io::Error::other("the name has no address")));
    }
    Ok(addresses)
}

/// Connects to whichever of `admitted` answers first. The name is not looked up again, so a
/// second answer from DNS cannot move the connection.
pub(crate) async fn connect(
    endpoint: &Endpoint,
    admitted: &[IpAddr],
) -> Result<(TcpStream, SocketAddr), Refusal> {
    let port = endpoint.port;
    let failed = |why| Refusal::ConnectFailed { endpoint: endpoint.shown(), why };
    let attempts = alternate_families(admitted).into_iter().map(|address| async move {
        let address = address.to_canonical();
        Ok((TcpStream::connect((address, port)).await?, address))
    });
    let (socket, expected) = race(attempts).await.map_err(failed)?;

    let peer = socket.peer_addr().map_err(failed)?;
    if peer.ip().to_canonical() != expected {
        return Err(Refusal::PeerMismatch { expected, actual: peer.ip() });
    }
    socket.set_nodelay(true).map_err(failed)?;
    Ok((socket, peer))
}

/// Keeps the resolver's order, but does not let a broken IP version hold up the other.
fn alternate_families(addresses: &[IpAddr]) -> Vec<IpAddr> {
    let mut seen = [0_usize; 2];
    let mut ranked = Vec::new();
    for &address in addresses {
        let rank = &mut seen[usize::from(address.is_ipv6())];
        ranked.push((*rank, address));
        *rank += 1;
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, address)| address).collect()
}

/// Starts each attempt when another fails or has had its head start. Returns the first success,
/// which cancels the rest, or else the first failure.
async fn race<T: Send + 'static>(
    attempts: impl IntoIterator<Item = impl Future<Output = io::Result<T>> + Send + 'static>,
) -> io::Result<T> {
    let mut waiting = attempts.into_iter();
    let mut running = JoinSet::new();
    let mut first_failure = None;
    loop {
        if let Some(attempt) = waiting.next() {
            running.spawn(attempt);
        }
        let Ok(finished) = timeout(HEAD_START, running.join_next()).await else { continue };
        match finished.transpose()? {
            Some(Ok(winner)) => return Ok(winner),
            Some(Err(failure)) => first_failure = first_failure.or(Some(failure)),
            None => return Err(first_failure.unwrap_or(io::ErrorKind::AddrNotAvailable.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use io::ErrorKind::{ConnectionRefused, HostUnreachable};

    use super::*;

    /// Races attempts that end as given, or never.
    fn outcome(ends: &[Option<Result<u8, io::ErrorKind>>]) -> Result<u8, io::ErrorKind> {
        let attempts = ends.iter().map(|&end| async move {
            match end {
                Some(end) => Ok(end?),
                None => std::future::pending().await,
            }
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(race(attempts)).map_err(|error| error.kind())
    }

    #[test]
    fn a_silent_or_dead_address_gives_way() {
        let (refused, unreachable) = (Some(Err(ConnectionRefused)), Some(Err(HostUnreachable)));
        assert_eq!(outcome(&[None, refused, Some(Ok(3)), Some(Ok(4))]), Ok(3));
        assert_eq!(outcome(&[refused, unreachable]), Err(ConnectionRefused));
    }

    #[test]
    fn the_other_family_is_tried_second() {
        let [a, b, c, d] = ["::1", "::2", "::3", "127.0.0.1"].map(|text| text.parse().unwrap());
        assert_eq!(alternate_families(&[a, b, c, d]), [a, d, b, c]);
    }
}
