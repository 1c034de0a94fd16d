//! A model of what unpacking has created so far, for following links and seeing names clash.

use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;

use arbitraitor_sdk::unpacker::{Member, MemberKind};

use crate::error::limit;
use crate::hazard::Hazard;
use crate::name;

const ROOT: usize = 0;
/// More links than any system follows in one path.
const MAX_HOPS: usize = 64;
const MAX_BYTES: usize = 96 << 20;
/// About what a node takes beside its name.
const NODE_BYTES: usize = 64;
/// Bytes of link targets that may be followed, in all.
const MAX_FOLLOWED: usize = 64 << 20;

type Remark = (Hazard, &'static str);

pub struct Tree {
    nodes: Vec<Node>,
    /// By parent and name.
    children: BTreeMap<(usize, Vec<u8>), usize>,
    /// By parent and folded name, where folding changes the name.
    folded: BTreeMap<(usize, Vec<u8>), usize>,
    /// Each symbolic link that has not been seen to escape, with its member's name.
    links: Vec<(usize, Vec<u8>)>,
    bytes: usize,
    followed: usize,
}

struct Node {
    parent: usize,
    kind: Kind,
}

#[derive(Clone, PartialEq)]
enum Kind {
    Directory,
    File,
    Link(Rc<[u8]>),
}

/// Where a path leads.
enum Place {
    At(usize),
    /// This many levels below a node, where nothing exists yet.
    Below(usize, usize),
    Outside,
    Loop,
}

impl Tree {
    pub fn new() -> Self {
        Self {
            nodes: vec![Node { parent: ROOT, kind: Kind::Directory }],
            children: BTreeMap::new(),
            folded: BTreeMap::new(),
            links: Vec::new(),
            bytes: 0,
            followed: 0,
        }
    }

    /// Adds a member whose path is relative and has no `..`, and returns what is wrong with it.
    pub fn add(&mut self, member: &Member) -> io::Result<Vec<Remark>> {
        let target = member.target.as_deref().unwrap_or_default();
        let kind = match member.kind {
            MemberKind::Directory => Kind::Directory,
            MemberKind::File | MemberKind::Special => Kind::File,
            MemberKind::Symlink => Kind::Link(target.into()),
            MemberKind::Hardlink => match self.hard_link(target)? {
                Some(kind) => kind,
                None => return Ok(vec![(Hazard::EscapingLink, "The hard link leads outside.")]),
            },
        };
        let parts: Vec<_> = parts(&member.path).collect();
        let Some((last, folders)) = parts.split_last() else {
            let replaces_root = (Hazard::AmbiguousHeader, "It is no folder, and has no name.");
            return Ok(Vec::from_iter((kind != Kind::Directory).then_some(replaces_root)));
        };

        let mut hazards = Vec::new();
        let mut at = ROOT;
        for folder in folders {
            if self.find(at, folder).is_some_and(|node| self.nodes[node].kind.is_link()) {
                match self.resolve(Place::At(at), folder, &mut 0)? {
                    Place::Outside => {
                        return Ok(vec![(Hazard::EscapingLink, "A link on its path leads out.")]);
                    }
                    place => {
                        hazards.push((Hazard::ThroughLink, "A folder on its path is a link."));
                        if let Place::At(node) = place {
                            at = node;
                            continue;
                        }
                    }
                }
            }
            at = self.place(at, folder, Kind::Directory, &mut hazards)?;
        }
        let node = self.place(at, last, kind.clone(), &mut hazards)?;
        if let Kind::Link(target) = kind {
            if self.escapes(node)? {
                hazards.push((Hazard::EscapingLink, "The link leads outside."));
            } else {
                self.spend(member.path.len() + target.len())?;
                self.links.push((node, member.path.clone()));
            }
        }
        Ok(hazards)
    }

    /// The names of links that came to lead outside through links made after them.
    pub fn late_escapes(&mut self) -> io::Result<Vec<Vec<u8>>> {
        let mut names = Vec::new();
        for (node, name) in std::mem::take(&mut self.links) {
            if self.escapes(node)? {
                names.push(name);
            }
        }
        Ok(names)
    }

    /// What a hard link to `target` is, unless it leads outside. One to a symbolic link is a
    /// second symbolic link, which is read from its new folder.
    fn hard_link(&mut self, target: &[u8]) -> io::Result<Option<Kind>> {
        if name::escape(target).is_some() {
            return Ok(None);
        }
        let mut parts: Vec<_> = parts(target).collect();
        let last = parts.pop().unwrap_or_default();
        Ok(match self.resolve(Place::At(ROOT), &parts.join(&b'/'), &mut 0)? {
            Place::Outside => None,
            Place::At(folder) => {
                let kind = self.find(folder, last).map(|node| self.nodes[node].kind.clone());
                Some(kind.filter(Kind::is_link).unwrap_or(Kind::File))
            }
            Place::Below(..) | Place::Loop => Some(Kind::File),
        })
    }

    /// Creates or replaces one node.
    fn place(
        &mut self,
        parent: usize,
        part: &[u8],
        kind: Kind,
        hazards: &mut Vec<Remark>,
    ) -> io::Result<usize> {
        let key = (parent, part.to_vec());
        if let Some(&node) = self.children.get(&key) {
            let earlier = &mut self.nodes[node].kind;
            hazards.extend(overwrite(earlier, &kind));
            // Some tools write through a link and leave it there.
            if kind.is_link() || !earlier.is_link() {
                *earlier = kind;
            }
            return Ok(node);
        }
        let node = self.nodes.len();
        let folded = (parent, name::fold(part));
        if let Some(twin) = self.find_folded(&folded) {
            hazards.extend(collision(&self.nodes[twin].kind, &kind));
        }
        if folded != key {
            self.spend(folded.1.len())?;
            self.folded.insert(folded, node);
        }
        self.spend(part.len())?;
        self.children.insert(key, node);
        self.nodes.push(Node { parent, kind });
        Ok(node)
    }

    fn find(&self, parent: usize, part: &[u8]) -> Option<usize> {
        let exact = self.children.get(&(parent, part.to_vec())).copied();
        exact.or_else(|| self.find_folded(&(parent, name::fold(part))))
    }

    fn find_folded(&self, key: &(usize, Vec<u8>)) -> Option<usize> {
        self.children.get(key).or_else(|| self.folded.get(key)).copied()
    }

    /// Reads the link both as Unix and as Windows would.
    fn escapes(&mut self, link: usize) -> io::Result<bool> {
        let Node { parent, kind: Kind::Link(target) } = &self.nodes[link] else { return Ok(false) };
        let (parent, readings) = (*parent, [target.to_vec(), name::with_slashes(target)]);
        for reading in readings {
            if let Place::Outside = self.resolve(Place::At(parent), &reading, &mut 0)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn resolve(&mut self, mut place: Place, path: &[u8], hops: &mut usize) -> io::Result<Place> {
        self.followed += path.len();
        if self.followed > MAX_FOLLOWED {
            return Err(limit(&format!("over {} MiB of links to follow", MAX_FOLLOWED >> 20)));
        }
        if name::is_absolute(path) {
            return Ok(Place::Outside);
        }
        for part in parts(path) {
            place = match (place, part) {
                (end @ (Place::Outside | Place::Loop), _) => return Ok(end),
                (Place::At(ROOT), b"..") => Place::Outside,
                (Place::At(node), b"..") => Place::At(self.nodes[node].parent),
                (Place::Below(node, 1), b"..") => Place::At(node),
                (Place::Below(node, depth), b"..") => Place::Below(node, depth - 1),
                (Place::Below(node, depth), _) => Place::Below(node, depth + 1),
                (Place::At(node), _) => self.enter(node, part, hops)?,
            };
        }
        Ok(place)
    }

    fn enter(&mut self, folder: usize, part: &[u8], hops: &mut usize) -> io::Result<Place> {
        let Some(node) = self.find(folder, part) else { return Ok(Place::Below(folder, 1)) };
        let Kind::Link(target) = self.nodes[node].kind.clone() else { return Ok(Place::At(node)) };
        *hops += 1;
        if *hops > MAX_HOPS {
            return Ok(Place::Loop);
        }
        self.resolve(Place::At(folder), &target, hops)
    }

    fn spend(&mut self, bytes: usize) -> io::Result<()> {
        self.bytes += NODE_BYTES + bytes;
        if self.bytes > MAX_BYTES {
            return Err(limit(&format!("over {} MiB of names", MAX_BYTES >> 20)));
        }
        Ok(())
    }
}

impl Kind {
    fn is_link(&self) -> bool {
        matches!(self, Self::Link(_))
    }
}

fn overwrite(earlier: &Kind, later: &Kind) -> Option<Remark> {
    match (earlier, later) {
        (Kind::Directory, Kind::Directory) => None,
        _ if earlier != later && (earlier.is_link() || later.is_link()) => Some((
            Hazard::LinkOverwrite,
            "Tools differ on whether the link is followed or replaced.",
        )),
        _ => Some((Hazard::Overwrite, "An earlier entry has the same name.")),
    }
}

fn collision(earlier: &Kind, later: &Kind) -> Option<Remark> {
    let hazard = match (earlier, later) {
        (Kind::Directory, Kind::Directory) => return None,
        (Kind::Link(_), Kind::Directory) | (Kind::Directory, Kind::Link(_)) => {
            Hazard::LinkCollision
        }
        _ => Hazard::Collision,
    };
    Some((hazard, "An earlier name differs only in case or Unicode form."))
}

fn parts(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|part| !matches!(*part, b"" | b"."))
}
