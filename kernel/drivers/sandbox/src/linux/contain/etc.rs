//! The run's /etc: copies of ordinary files, and its own account, resolver and authority.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::Path,
};

use arbitraitor_core::egress::ADDRESS;

use super::{accounts::accounts, layout::Layout, namespaces::User, network::AUTHORITY, tree::Tree};
use crate::platform::{
    channel::{Container, Job},
    confine::system_paths::{BUNDLES, CERTIFICATES, SETTINGS, USUAL_FOLDERS},
};

pub fn fill(
    tree: &mut Tree,
    layout: &Layout,
    job: &Job,
    container: &Container,
    user: User,
) -> io::Result<()> {
    for path in SETTINGS {
        copy(tree, layout, Path::new(path))?;
    }
    // Java's settings are in a folder that is named after its version.
    for entry in fs::read_dir("/etc")?.flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(b"java") {
            copy(tree, layout, &entry.path())?;
        }
    }
    for path in USUAL_FOLDERS.iter().map(Path::new) {
        if container.rehearsal.is_some() && path.is_dir() && !layout.is_hidden(path) {
            tree.folder(path)?;
        }
    }
    tree.link(Path::new("/etc/mtab"), Path::new("../proc/self/mounts"))?;
    tree.substitutes.insert("/etc/mtab".into());

    let mut resolver = String::new();
    if let Some(broker) = &container.broker {
        resolver = format!("nameserver {ADDRESS}\n");
        // All TLS ends at the broker, so no other authority has a use.
        for path in BUNDLES.iter().chain(&[AUTHORITY]) {
            tree.substitute(path, 0o644, broker.authority.as_bytes())?;
        }
        // A refusal is a dropped connection, which wget would go on retrying for minutes.
        tree.substitute("/etc/wgetrc", 0o644, b"waitretry = 0\n")?;
    } else {
        for path in CERTIFICATES {
            copy(tree, layout, Path::new(path))?;
        }
    }

    let machine = rustix::system::uname();
    let machine = machine.nodename().to_string_lossy();
    let real = ["/etc/passwd", "/etc/group"]
        .map(|path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned());
    let [passwd, group] = accounts(real, &job.environment, &layout.home, (user.uid, user.gid));
    for (path, text) in [
        ("/etc/resolv.conf", resolver),
        ("/etc/hosts", format!("127.0.0.1 localhost\n127.0.1.1 {machine}\n::1 localhost\n")),
        ("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n".into()),
        ("/etc/passwd", passwd),
        ("/etc/group", group),
    ] {
        tree.substitute(path, 0o644, text.as_bytes())?;
    }
    Ok(())
}

/// Copies what anyone may read of a file, link or folder.
fn copy(tree: &mut Tree, layout: &Layout, path: &Path) -> io::Result<()> {
    let Ok(real) = fs::symlink_metadata(path) else { return Ok(()) };
    if layout.is_hidden(path) || layout.areas.contains_key(path) {
        return Ok(());
    }
    if real.is_symlink() {
        tree.link(path, &fs::read_link(path)?)?;
    } else if real.is_dir() && real.mode() & 0o005 == 0o005 {
        tree.folder_with(path, real.mode())?;
        for entry in fs::read_dir(path).into_iter().flatten() {
            let path = entry?.path();
            // Most alternatives are manual pages, which would take longer than all the rest.
            if path.extension().is_none_or(|extension| extension != "gz") {
                copy(tree, layout, &path)?;
            }
        }
    } else if real.is_file()
        && real.mode() & 0o004 != 0
        && let Ok(file) = File::open(path)
    {
        tree.file(path, real.mode(), file)?;
    }
    Ok(())
}
