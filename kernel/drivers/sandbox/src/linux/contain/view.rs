//! Builds the files that a contained run sees, from its layout, and moves into them.

use std::{
    collections::HashMap,
    fs::{self, File},
    io,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use arbitraitor_core::text::Untrusted;
use rustix::{
    fs::{Access, AtFlags, CWD, FileType, Mode, OFlags, accessat, fstat, fstatvfs, openat},
    io::Errno,
    process::{self, Resource, Rlimit},
};

use super::{
    etc,
    layout::{self, Area, Layout, OWN, Source, TEMPORARY},
    mount_table,
    mounts::{self, READ_ONLY, WRITABLE},
    namespaces::User,
    probes::Host,
    public, stand_ins,
    tree::{self, Tree},
};
use crate::platform::{
    channel::{Container, Job},
    confine::{files, system_paths::PROGRAMS},
    failure::{During, Failure, Step},
};

/// A larger granted file is shown read-only, rather than copied into memory.
const MAX_COPIED_GRANT: i64 = 64 << 20;
/// An empty file takes memory too, so their number follows the disk limit.
const BYTES_PER_INODE: u64 = 8 * 1024;
const MIN_INODES: u64 = 1024;
const LINKS: [(&str, &str); 6] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
    ("/var/run", "../run"),
];

pub struct View {
    pub home: PathBuf,
    pub work: PathBuf,
    pub temp: PathBuf,
    pub writable: Vec<PathBuf>,
    /// The bytes that the run may add.
    pub room: u64,
    /// Its limits on memory and processes.
    pub limits: [(Resource, u64); 2],
    pub(super) host: Host,
    pub(super) tree: Tree,
    pub(super) captured: Vec<PathBuf>,
    /// Every mount point, with the real folder if that is beneath a writable layer.
    pub(super) mounts: HashMap<PathBuf, Option<OwnedFd>>,
}

impl View {
    pub(super) fn build(
        mut layout: Layout,
        job: &Job,
        container: &Container,
        user: User,
        host: Host,
    ) -> Result<Self, Failure> {
        let points = mount_table::points().during(Step::Contain, "list the mounts")?;
        let root = mounts::begin(half_of_memory()).during(Step::Contain, "make the run's files")?;
        let is_free = |temp: &&str| !layout.captured.iter().any(|c| Path::new(temp).starts_with(c));
        let mut view = Self {
            home: layout.home.clone(),
            work: layout.work.clone(),
            temp: TEMPORARY.into_iter().find(is_free).unwrap_or(TEMPORARY[0]).into(),
            writable: Vec::new(),
            room: container.disk,
            limits: [
                within_own(Resource::Data, container.memory),
                // The supervisor is counted too.
                within_own(Resource::Nproc, container.processes.saturating_add(1)),
            ],
            host,
            tree: Tree::new(root),
            captured: layout.captured.clone(),
            mounts: HashMap::new(),
        };

        let umask = process::umask(Mode::empty());
        // Splitting a folder holds each of its entries open.
        let open_files = process::getrlimit(Resource::Nofile);
        let _ = process::setrlimit(
            Resource::Nofile,
            Rlimit { current: open_files.maximum, ..open_files },
        );
        view.furnish(&layout, job, container, user).during(Step::Contain, "fill the view")?;
        // Outermost first, and an area may add others within it.
        while let Some((path, area)) = layout.areas.pop_first() {
            let is_grant = job.readable.iter().chain(&job.working_dir).any(|grant| *grant == path);
            let step = if is_grant { Step::Grant } else { Step::Contain };
            view.add(&mut layout, &points, &path, area)
                .during(step, format_args!("show {}", Untrusted::from(path.as_path())))?;
        }
        process::umask(umask);
        process::setrlimit(Resource::Nofile, open_files)
            .during(Step::Contain, "restore a limit")?;
        mounts::enter().during(Step::Contain, "enter the run's files")?;
        Ok(view)
    }

    /// From here on the run has its limit to spend, whatever it was given to start with.
    pub(super) fn seal(&mut self) -> io::Result<()> {
        let now = fstatvfs(&self.tree.root)?;
        let used = (now.f_blocks - now.f_bfree) * now.f_frsize;
        self.room = self.room.min(now.f_bfree * now.f_frsize);
        let inodes = now.f_files - now.f_ffree + MIN_INODES.max(self.room / BYTES_PER_INODE);
        // A size of 0 would mean no limit.
        mounts::seal((used + self.room).max(1), inodes)
    }

    /// Puts in the tree all that does not depend on what a real folder holds.
    fn furnish(
        &mut self,
        layout: &Layout,
        job: &Job,
        container: &Container,
        user: User,
    ) -> io::Result<()> {
        let tree = &mut self.tree;
        for path in TEMPORARY {
            tree.folder_with(Path::new(path), 0o1777)?;
        }
        for path in [&layout.home, &layout.work].into_iter().filter(|path| path.starts_with(OWN)) {
            tree.folder_with(path, 0o700)?;
        }
        for (path, area) in &layout.areas {
            match &area.source {
                Source::Empty => tree.folder(path)?,
                Source::Shown { real, .. } | Source::Bound(real) => mount_point(tree, path, real)?,
            }
        }
        for path in [&layout.home, &layout.work, Path::new("/proc"), Path::new("/dev/pts")] {
            tree.folder(path)?;
        }
        for (path, target) in LINKS {
            tree.link(Path::new(path), Path::new(target))?;
        }
        for path in PROGRAMS.iter().map(Path::new) {
            if let Ok(target) = fs::read_link(path) {
                tree.link(path, &target)?;
            }
        }
        etc::fill(tree, layout, job, container, user)?;
        if container.rehearsal.is_some() {
            stand_ins::install(tree)?;
        }
        Ok(())
    }

    fn add(
        &mut self,
        layout: &mut Layout,
        points: &[PathBuf],
        path: &Path,
        Area { source, writable }: Area,
    ) -> io::Result<()> {
        let attributes = if writable { WRITABLE } else { READ_ONLY };
        let mut beneath = None;
        match source {
            Source::Empty => mounts::bind(None, path, attributes)?,
            Source::Bound(real) => {
                if writable {
                    require(&real, Access::WRITE_OK | Access::EXEC_OK)?;
                }
                mounts::bind(Some(&real), path, attributes)?;
            }
            Source::Shown { real, .. } if files::kind(&real) == FileType::RegularFile => {
                return self.add_file(path, real, writable);
            }
            // The kernel refuses to lay anything over a folder with a mount beneath it.
            Source::Shown { real, public }
                if points.iter().any(|point| point != path && point.starts_with(path)) =>
            {
                self.split(layout, path, &real, public, writable)?;
                if path != Path::new("/") {
                    mounts::bind(None, path, attributes)?;
                }
            }
            Source::Shown { real, public } => {
                require(&real, Access::READ_OK | Access::EXEC_OK)?;
                self.prepare_layer(layout, path, &real, public, writable)?;
                mounts::overlay(&real, path, writable)?;
                beneath = writable.then_some(real);
            }
        }
        self.writable.extend(writable.then(|| path.into()));
        self.mounts.insert(path.into(), beneath);
        Ok(())
    }

    fn add_file(&mut self, path: &Path, real: OwnedFd, writable: bool) -> io::Result<()> {
        if self.tree.substitutes.contains(path) {
            return Ok(());
        }
        let stat = fstat(&real)?;
        let needs_copy = writable || require(&real, Access::READ_OK).is_err();
        if needs_copy && stat.st_size <= MAX_COPIED_GRANT {
            self.tree.file(path, stat.st_mode, File::from(real))?;
            if writable {
                return Ok(());
            }
            mounts::bind(None, path, READ_ONLY)?;
        } else {
            require(&real, Access::READ_OK)?;
            mounts::bind(Some(&real), path, READ_ONLY)?;
        }
        self.mounts.insert(path.into(), None);
        Ok(())
    }

    /// Makes each entry of a folder an area. What cannot be opened stays out of reach.
    fn split(
        &mut self,
        layout: &mut Layout,
        path: &Path,
        real: &OwnedFd,
        public: bool,
        writable: bool,
    ) -> io::Result<()> {
        for name in tree::names(&tree::open_folder(real, Path::new(""))?)? {
            let path = path.join(&name);
            let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            let entry = match openat(real, &name, flags, Mode::empty()) {
                Err(Errno::MFILE) => return Err(Errno::MFILE.into()),
                Err(_) => continue,
                Ok(entry) => entry,
            };
            let is_taken =
                layout.areas.contains_key(&path) || self.tree.substitutes.contains(&path);
            if is_taken || layout.is_hidden(&path) || path == Path::new("/sys") {
                continue;
            }
            let (access, anyone) = match files::kind(&entry) {
                FileType::Symlink => {
                    self.tree.link(&path, &fs::read_link(mounts::name_of(real).join(name))?)?;
                    continue;
                }
                FileType::Directory => (Access::READ_OK | Access::EXEC_OK, 0o005),
                _ => (Access::READ_OK, 0o004),
            };
            if require(&entry, access).is_ok()
                && (!public || fstat(&entry)?.st_mode & anyone == anyone)
                && let Ok(real) = layout::readable(entry)
            {
                mount_point(&mut self.tree, &path, &real)?;
                layout.add(path, Source::Shown { real, public }, writable);
            }
        }
        Ok(())
    }

    fn prepare_layer(
        &mut self,
        layout: &mut Layout,
        path: &Path,
        real: &OwnedFd,
        public: bool,
        writable: bool,
    ) -> io::Result<()> {
        let mut concealed = Vec::new();
        if public || writable && require(real, Access::WRITE_OK).is_err() {
            concealed = public::prepare(&mut self.tree, layout, path, real, public)?;
        }
        for hidden in &layout.hidden {
            let is_elsewhere = layout.areas.keys().any(|inner| hidden.starts_with(inner));
            if let Some(parent) = hidden.strip_prefix(path).ok().and_then(Path::parent)
                && !is_elsewhere
                && !hidden.parent().is_some_and(|parent| layout.is_hidden(parent))
                && !concealed.iter().any(|outer| hidden.starts_with(outer))
                && openat(real, Path::new(".").join(parent), OFlags::PATH, Mode::empty()).is_ok()
            {
                concealed.push(hidden.clone());
            }
        }
        for path in concealed {
            if self.tree.has_folder(&path) {
                // It is on the way to something that is shown.
                layout.add(path, Source::Empty, writable);
            } else {
                self.tree.whiteout(&path)?;
            }
        }
        Ok(())
    }
}

fn mount_point(tree: &mut Tree, path: &Path, real: &OwnedFd) -> io::Result<()> {
    match files::kind(real) {
        FileType::Directory => tree.folder_with(path, fstat(real)?.st_mode),
        _ => tree.file(path, 0o600, io::empty()),
    }
}

fn require(real: &OwnedFd, access: Access) -> io::Result<()> {
    accessat(CWD, mounts::name_of(real), access, AtFlags::EACCESS).map_err(|errno| {
        let uid = process::getuid().as_raw();
        io::Error::other(format!("the run is uid {uid}, which cannot use it: {errno}"))
    })
}

/// A limit can only be lowered, and is finite so that a probe can try to pass it.
pub fn within_own(resource: Resource, wanted: u64) -> (Resource, u64) {
    let Rlimit { maximum, .. } = process::getrlimit(resource);
    (resource, wanted.min(maximum.unwrap_or(1 << 60)))
}

/// Of memory and swap together, which is where the run's files are.
fn half_of_memory() -> u64 {
    let machine = rustix::system::sysinfo();
    (machine.totalram + machine.totalswap) * u64::from(machine.mem_unit) / 2
}
