//! An archive's members, written to a folder that the user named.
//!
//! The unpacker's word is not taken for any path. Members go to a private folder first, and
//! symbolic links are made last, so nothing is ever written through one.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, Write as _},
    os::unix::ffi::OsStrExt as _,
    path::{Component, Path, PathBuf},
};

use cap_std::fs::{Dir, DirBuilder, DirBuilderExt as _, OpenOptions, OpenOptionsExt as _};

use super::destination::{locate, refuse};
use crate::{
    Digest, Error, Fault, Hasher, IoContext,
    files::{rename_new, temporary_name},
    inspection::MemberList,
    plugins::{Member, MemberKind},
    text::Untrusted,
};

/// A checked folder to unpack into.
pub struct TreeDestination {
    path: PathBuf,
    /// The folder itself if it exists, or else its parent and the name that it will get.
    place: (Dir, Option<OsString>),
}

impl TreeDestination {
    /// Checks `path`, which may not lie within any of `forbidden`.
    pub fn open(path: &Path, forbidden: &[PathBuf]) -> Result<Self, Error> {
        // Rebuilding it drops a final slash, which would make a link look like its target.
        let path: PathBuf = path.components().collect();
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => {
                let (folder, path) = locate(&path, forbidden)?;
                Ok(Self { path, place: (folder, None) })
            }
            Ok(_) => Err(refuse(&path, "exists, and is not a folder", "Choose another name.")),
            Err(_) => {
                let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
                    return Err(refuse(&path, "cannot be made", "Name a folder."));
                };
                let (folder, parent) = locate(parent, forbidden)?;
                Ok(Self { path: parent.join(name), place: (folder, Some(name.to_owned())) })
            }
        }
    }

    /// Its path, with links resolved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the folder is there already.
    pub fn exists(&self) -> bool {
        self.place.1.is_none()
    }

    /// Fails if the folder holds any of `names`.
    pub fn check_free<'n>(
        &self,
        names: impl IntoIterator<Item = &'n OsString>,
    ) -> Result<(), Error> {
        let taken = names
            .into_iter()
            .find(|name| self.exists() && self.place.0.symlink_metadata(name).is_ok());
        taken.map_or(Ok(()), |name| {
            Err(refuse(&self.path.join(name), "exists", "Unpack into a new folder."))
        })
    }

    /// Starts the tree under a temporary name.
    pub fn stage(&self) -> Result<Tree<'_>, Error> {
        let parent = &self.place.0;
        let name = temporary_name().cannot(self.action())?;
        parent.create_dir_with(&name, DirBuilder::new().mode(0o700)).cannot(self.action())?;
        Ok(Tree {
            destination: self,
            root: parent.open_dir(&name).cannot(self.action())?,
            name,
            current: None,
            members: MemberList::default(),
            links: Vec::new(),
        })
    }

    fn action(&self) -> String {
        format!("unpack into {}", Untrusted::from(self.path()))
    }
}

/// A tree being written. Unless it is committed, it is removed.
pub struct Tree<'d> {
    destination: &'d TreeDestination,
    name: String,
    root: Dir,
    current: Option<(Member, Option<File>, Hasher)>,
    members: MemberList,
    links: Vec<(PathBuf, PathBuf)>,
}

impl Tree<'_> {
    /// Starts a member, and returns it if it is a file.
    pub fn begin(&mut self, member: Member) -> Result<Option<&File>, Error> {
        self.end_member();
        let path = inside(&member.path)?;
        let target = || Path::new(OsStr::from_bytes(member.target.as_deref().unwrap_or_default()));
        let what = || format!("unpack {}", Untrusted::from(&*path));
        let folder =
            if member.kind == MemberKind::Directory { Some(&*path) } else { path.parent() };
        if let Some(folder) = folder.filter(|folder| !folder.as_os_str().is_empty()) {
            self.root
                .create_dir_with(folder, DirBuilder::new().recursive(true).mode(0o700))
                .cannot(what())?;
        }
        let mut file = None;
        match member.kind {
            MemberKind::Directory => {}
            MemberKind::Special => return Err(unsafe_member(&path, "is a device, pipe or socket")),
            MemberKind::Symlink => self.links.push((path.clone(), target().to_owned())),
            MemberKind::Hardlink => {
                let original = inside(target().as_os_str().as_bytes())?;
                if original != path {
                    self.make_room(&path);
                    self.root.hard_link(original, &self.root, &path).cannot(what())?;
                }
            }
            MemberKind::File => {
                self.make_room(&path);
                let mode = if member.executable { 0o700 } else { 0o600 };
                let options = OpenOptions::new().write(true).create_new(true).mode(mode).clone();
                file = Some(self.root.open_with(&path, &options).cannot(what())?.into_std());
            }
        }
        Ok(self.current.insert((member, file, Hasher::default())).1.as_ref())
    }

    /// Adds to the current member.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let Some((_, Some(file), hasher)) = &mut self.current else { return Err(differs()) };
        hasher.update(bytes);
        file.write_all(bytes).cannot(self.destination.action())
    }

    /// Puts the tree in place, if its members are the `inspected` ones. Nothing is replaced.
    pub fn commit(mut self, inspected: Option<Digest>) -> Result<(), Error> {
        self.end_member();
        if self.members.digest() != inspected {
            return Err(differs());
        }
        for (path, target) in &self.links {
            self.make_room(path);
            let what = format_args!("make the link {}", Untrusted::from(&**path)).to_string();
            self.root.symlink_contents(target, path).cannot(what)?;
        }
        // cap-std refuses to resolve a path that leaves the folder.
        let stays = |(path, target): &&(PathBuf, PathBuf)| {
            climbs_within(path, target) || self.root.metadata(path).is_ok()
        };
        if let Some((path, _)) = self.links.iter().find(|link| !stays(link)) {
            return Err(unsafe_member(path, "is a link that may lead out of the folder"));
        }
        let action = self.destination.action();
        match &self.destination.place {
            (parent, Some(name)) => {
                rename_new(parent, self.name.as_ref(), parent, name).cannot(action)
            }
            (folder, None) => self.move_into(folder),
        }
    }

    fn move_into(&self, folder: &Dir) -> Result<(), Error> {
        let action = self.destination.action();
        let names = self.root.entries().and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()
        });
        let names = names.cannot(&action)?;
        self.destination.check_free(&names)?;
        names.iter().try_for_each(|name| rename_new(&self.root, name, folder, name)).cannot(action)
    }

    /// A later member replaces an earlier one of its name, as with `tar`. Both were inspected.
    fn make_room(&self, path: &Path) {
        // Usually nothing is there; if a folder is, making the member fails and says so.
        let _ = self.root.remove_file(path);
    }

    fn end_member(&mut self) {
        if let Some((member, _, hasher)) = self.current.take() {
            self.members.add(&member, hasher.digest());
        }
    }
}

impl Drop for Tree<'_> {
    fn drop(&mut self) {
        // After a commit it is empty, or gone.
        let _ = self.destination.place.0.remove_dir_all(&self.name);
    }
}

/// A member's path, if it can only name something inside the folder.
fn inside(name: &[u8]) -> Result<PathBuf, Error> {
    let path = Path::new(OsStr::from_bytes(name));
    if path.to_string_lossy().contains(char::is_control) {
        return Err(unsafe_member(path, "has control characters in its name"));
    }
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts
        .map(|part| matches!(part, Component::Normal(_)).then_some(part))
        .collect::<Option<_>>()
        .ok_or_else(|| unsafe_member(path, "would land outside the folder"))
}

/// Whether a link first climbs no higher than the root, and then only descends. The folders above
/// a link are real ones, so such a link stays inside as long as every other link does.
fn climbs_within(link: &Path, target: &Path) -> bool {
    let parts = || target.components().filter(|part| *part != Component::CurDir);
    let climbs = parts().take_while(|part| *part == Component::ParentDir).count();
    climbs < link.components().count()
        && parts().skip(climbs).all(|part| matches!(part, Component::Normal(_)))
}

fn unsafe_member(path: &Path, why: &str) -> Error {
    Error::Blocked(Fault::new(
        "unsafe_member",
        format_args!("the member {} {why}", Untrusted::from(path)),
        "No policy lets that be unpacked. `arbitraitor graph` lists the members.",
    ))
}

fn differs() -> Error {
    Error::Trust(Fault::new(
        "members_differ",
        "unpacking again gave other members than those that were inspected",
        "Report it to the unpacker's author, with the receipt.",
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn any_path() -> impl Strategy<Value = Vec<u8>> {
        let part = prop::sample::select(&["a", "a", "b", "b", "c", ".", "..", ""][..]);
        prop::collection::vec(part, 1..4).prop_map(|parts| parts.join("/").into_bytes())
    }

    fn any_member() -> impl Strategy<Value = Member> {
        use MemberKind::*;
        let kind = prop::sample::select(&[File, Directory, Symlink, Symlink, Hardlink][..]);
        (any_path(), kind, any_path()).prop_map(|(path, kind, target)| Member {
            path,
            kind,
            executable: false,
            target: Some(target),
        })
    }

    fn assert_links_stay(root: &Path, folder: &Path) {
        for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
            assert!(entry.path().canonicalize().map_or(true, |real| real.starts_with(root)));
            if entry.file_type().unwrap().is_dir() {
                assert_links_stay(root, &entry.path());
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, ..crate::seeded() })]

        #[test]
        fn whatever_an_unpacker_claims_stays_in_the_folder(members in prop::collection::vec(any_member(), 1..4)) {
            let parent = tempfile::tempdir().unwrap();
            let destination = TreeDestination::open(&parent.path().join("out"), &[]).unwrap();
            let (mut tree, mut list) = (destination.stage().unwrap(), MemberList::default());
            let written = members.into_iter().try_for_each(|member| {
                list.add(&member, Digest::of([]));
                tree.begin(member).map(drop)
            });
            let committed = written.and_then(move |()| tree.commit(list.digest())).is_ok();

            prop_assert_eq!(std::fs::read_dir(parent.path()).unwrap().count(), usize::from(committed));
            if committed {
                assert_links_stay(destination.path(), destination.path());
            }
        }
    }

    #[test]
    fn other_members_than_the_inspected_ones_are_not_released() {
        let parent = tempfile::tempdir().unwrap();
        let destination = TreeDestination::open(&parent.path().join("out"), &[]).unwrap();
        let member =
            Member { path: b"a".into(), kind: MemberKind::File, executable: false, target: None };
        let mut inspected = MemberList::default();
        inspected.add(&member, Digest::of("one"));

        let mut tree = destination.stage().unwrap();
        tree.begin(member).unwrap();
        tree.write(b"two").unwrap();
        assert_eq!(tree.commit(inspected.digest()).unwrap_err().fault().name, "members_differ");
        assert!(!destination.path().exists());
    }
}
