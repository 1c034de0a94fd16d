//! Finds the process that listens on a port, in Linux's socket tables.

use std::{
    fs,
    net::{IpAddr, SocketAddr},
    path::{Path, PathBuf},
};

use arbitraitor_core::text::Untrusted;

const LISTENING: &str = "0A";

/// Whether a process called `name` holds every socket that could take a connection to `peer`.
pub(super) fn check(peer: SocketAddr, name: &str) -> Result<String, String> {
    let tables = ["tcp", "tcp6"].map(|it| fs::read_to_string(format!("/proc/net/{it}")).ok());
    let sockets = listeners(&tables.into_iter().flatten().collect::<String>(), peer);
    if sockets.is_empty() {
        return Err(format!("no process here listens on {peer}; a firewall may be forwarding it"));
    }
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes: Vec<_> = processes.map(|entry| entry.path()).collect();
    for socket in sockets {
        let holders = processes.iter().filter(|process| holds(process, &socket));
        let names: Vec<_> = holders.flat_map(|process| names(process)).collect();
        match names.first() {
            _ if names.iter().any(|it| it == name) => {}
            Some(other) => return Err(format!("{:.40} listens there", Untrusted::from(&**other))),
            None => return Err("what listens there is not yours, so it cannot be seen".into()),
        }
    }
    Ok(format!("{name} listens on {peer}"))
}

/// What a descriptor of each such socket links to.
pub fn listeners(tables: &str, peer: SocketAddr) -> Vec<PathBuf> {
    let socket = |row: &str| {
        let fields: Vec<_> = row.split_whitespace().collect();
        let (address, port) = fields.get(1)?.split_once(':')?;
        let address = parse_address(address)?.to_canonical();
        let fits = u16::from_str_radix(port, 16) == Ok(peer.port())
            && *fields.get(3)? == LISTENING
            && (address == peer.ip().to_canonical()
                || address.is_unspecified() && (address.is_ipv6() || peer.is_ipv4()));
        fits.then_some(format!("socket:[{}]", fields.get(9)?).into())
    };
    tables.lines().filter_map(socket).collect()
}

/// The tables spell each 32 bits in the processor's own order.
fn parse_address(hex: &str) -> Option<IpAddr> {
    let word = |at| Some(u32::from_str_radix(hex.get(at..at + 8)?, 16).ok()?.to_ne_bytes());
    let bytes = (0..hex.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    (<[u8; 4]>::try_from(&*bytes).map(IpAddr::from))
        .or(<[u8; 16]>::try_from(&*bytes).map(IpAddr::from))
        .ok()
}

fn holds(process: &Path, socket: &Path) -> bool {
    let mut descriptors = fs::read_dir(process.join("fd")).into_iter().flatten().flatten();
    descriptors.any(|it| fs::read_link(it.path()).is_ok_and(|target| target == socket))
}

/// What `ps` calls it, which is cut to 15 bytes, and its program's whole name.
fn names(process: &Path) -> impl Iterator<Item = String> {
    let short = fs::read_to_string(process.join("comm")).map(|it| it.trim_end().to_owned());
    let program = fs::read_link(process.join("exe")).ok();
    let program = program.and_then(|it| Some(it.file_name()?.to_string_lossy().into_owned()));
    short.into_iter().chain(program)
}
