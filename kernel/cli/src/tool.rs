//! The real tool behind a shim: where it is, its version, and handing over to it.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    io::Read as _,
    os::unix::{fs::MetadataExt as _, process::CommandExt as _},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use arbitraitor_core::{Digest, Error, Fault, IoContext, files::PrivateDir, text::Untrusted};
use rustix::fs::{Access, access};

/// The tools that have a built-in wrapper. Called by one of these names, the gate is that shim.
pub const SHIMMED: [&str; 10] =
    ["curl", "wget", "npm", "pnpm", "yarn", "bun", "uv", "uvx", "cargo", "brew"];

/// The second line of a shim that is a script.
pub const SCRIPT_MARK: &str = "# arbitraitor shim";

/// Names the calls that may skip the gate. The real tool does not inherit it.
pub const BYPASS: &str = "ARBITRAITOR_BYPASS";

/// Whether that variable names this call.
pub fn is_bypassed(call_id: &str) -> bool {
    std::env::var(BYPASS).is_ok_and(|ids| ids.split(',').any(|id| id.trim() == call_id))
}

/// How a shim is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shim {
    Symlink,
    Script,
}

impl Shim {
    /// What `path` is, if it is a shim of this or any other copy of the gate.
    pub fn at(path: &Path) -> Option<Self> {
        let is_gate = |path: &Path| path.file_name() == Some(OsStr::new("arbitraitor"));
        let is_this = |real: PathBuf| {
            is_gate(&real) || std::env::current_exe().is_ok_and(|this| this == real)
        };
        if fs::read_link(path)
            .is_ok_and(|to| is_gate(&to) || path.canonicalize().is_ok_and(is_this))
        {
            return Some(Self::Symlink);
        }
        let mut start = Vec::new();
        // Opening a pipe would wait for a writer.
        let file = path.is_file().then(|| File::open(path).ok())??;
        file.take(128).read_to_end(&mut start).ok()?;
        let mark = start.split(|byte| *byte == b'\n').nth(1)?;
        (mark == SCRIPT_MARK.as_bytes()).then_some(Self::Script)
    }
}

/// The first `tool` on the PATH that is no shim. Relative folders are skipped, since a project
/// could plant a program in one.
pub fn find(tool: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin".into());
    std::env::split_paths(&folders)
        .filter(|folder| folder.is_absolute() && !tool.contains('/'))
        .map(|folder| folder.join(tool))
        .find(|it| it.is_file() && access(it, Access::EXEC_OK).is_ok() && Shim::at(it).is_none())
}

/// As [`find`], for a tool that is needed.
pub fn require(tool: &str) -> Result<PathBuf, Error> {
    find(tool).ok_or_else(|| {
        Error::Operational(Fault::new(
            "no_real_tool",
            format_args!("the real {} is not on the PATH", Untrusted::from(tool)),
            "Install it, or add its folder to PATH.",
        ))
    })
}

/// What `program --version` prints. It is kept for as long as the file is unchanged, since
/// asking takes as long as a whole small download.
pub fn version(program: &Path, cache: &Path) -> Option<String> {
    let file = fs::metadata(program).ok()?;
    let identity = (program, file.ino(), file.size(), file.ctime(), file.ctime_nsec());
    let name = format!("{}.version", Digest::of(format!("{identity:?}")).hex());
    let cache = PrivateDir::open(cache).ok()?;
    if let Ok(Some(text)) = cache.read(&name) {
        return Some(text);
    }
    let mut command = Command::new(program);
    command.arg("--version").env("LC_ALL", "C").current_dir("/").stdin(Stdio::null());
    let output = command.output().ok().filter(|output| output.status.success())?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    // Unwritten, it is only asked for again.
    let _ = cache.write(&name, text.as_bytes());
    Some(text)
}

/// Becomes the real tool. It returns only if that cannot start.
pub fn exec(program: &Path, arguments: &[OsString]) -> Result<u8, Error> {
    let mut command = Command::new(program);
    // Its messages start with this name, and some programs are several tools by it.
    command.arg0(program.file_name().unwrap_or_default()).args(arguments).env_remove(BYPASS);
    Err(command.exec()).cannot(format_args!("run {}", Untrusted::from(program)))
}
