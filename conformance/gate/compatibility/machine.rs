//! The machine that samples are made and used on, which is the same wherever the tests run.
//!
//! It has the home `/home/user`, uid 1000, a clock that starts where it is told to, and no network
//! but its own loopback. All that a script starts ends with it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::support::{machine::as_root, *};

pub struct Machine {
    /// Its home is the machine's, and its working folder is `/srv`.
    user: User,
    moment: String,
}

impl Machine {
    /// One with an empty home, if this system has the parts.
    pub fn new(moment: &str) -> Option<Self> {
        let beside = Path::new(env!("CARGO_BIN_EXE_arbitraitor"));
        let [tool, service] =
            ["cargo-arbitraitor", "arbitraitor-community"].map(|it| beside.with_file_name(it));
        let has_parts = can_contain()
            && has_programs("bwrap curl faketime minisign npm python3 script strace wget")
            && available(tool.exists() && service.exists(), "`cargo test --workspace`");
        let user = has_parts.then(User::new)?;
        fs::remove_dir(user.state("")).unwrap();
        user.mkdir("replies");
        // The checkout may be closed to the user.
        let (srv, root) = (user.path(""), checkout(""));
        as_root(&format!(
            "cd {root:?}; mkdir {srv:?}/bin
             cp -r fixtures/compatibility/given fixtures/worlds/detector.wasm \
                 conformance/gate/compatibility/person.py {srv:?}
             chmod -R a+rX {srv:?}
             touch {srv:?}/bin/arbitraitor
             ln {tool:?} {service:?} {srv:?}/bin || install {tool:?} {service:?} {srv:?}/bin"
        ));
        Some(Self { user, moment: moment.into() })
    }

    /// One with a sample's home, at the moment when that was finished.
    pub fn with(sample: &Path) -> Option<Self> {
        let machine = Self::new(fs::read_to_string(sample.join("moment")).unwrap().trim())?;
        machine.user.write("home.tar.gz", fs::read(sample.join("home.tar.gz")).unwrap());
        machine.does("tar -xpzf /srv/home.tar.gz");
        Some(machine)
    }

    pub fn after(self, time: &str) -> Self {
        Self { moment: format!("{} + {time}", self.moment), ..self }
    }

    /// Runs Bash text, after `prelude.bash`.
    pub fn runs(&self, script: &str) -> Ran {
        let gate = self.user.command("");
        let cache = gate.get_envs().find(|(name, _)| *name == "ARBITRAITOR_CACHE_DIR");
        let cache = cache.and_then(|(_, folder)| folder).unwrap();
        fs::create_dir_all(cache).unwrap();
        let prelude = fs::read_to_string(checkout("conformance/gate/compatibility/prelude.bash"));
        self.user.write("script.bash", format!("{}\n{script}", prelude.unwrap()));

        let mut bwrap = self.user.program("bwrap");
        let alone = "--unshare-all --as-pid-1 --die-with-parent --uid 1000 --gid 1000 --hostname sample \
                     --dev-bind / / --proc /proc --tmpfs /dev/shm --tmpfs /tmp --tmpfs /home --chdir /";
        bwrap.args(alone.split_whitespace());
        for (ours, theirs) in [
            (self.user.home().as_os_str(), "/home/user"),
            (self.user.path("").as_os_str(), "/srv"),
            (cache, "/srv/cache"),
        ] {
            bwrap.arg("--bind").arg(ours).arg(theirs);
        }
        bwrap.arg("--ro-bind").arg(gate.get_program()).arg("/srv/bin/arbitraitor");
        Ran::of(bwrap.args(["bash", "/srv/script.bash"]).envs([
            ("HOME", "/home/user"),
            ("PATH", "/srv/bin:/usr/bin:/bin"),
            ("ARBITRAITOR_CACHE_DIR", "/srv/cache"),
            ("MOMENT", &self.moment),
            ("TZ", "UTC"),
        ]))
    }

    /// The same, for text that must succeed.
    #[track_caller]
    pub fn does(&self, script: &str) -> Ran {
        self.runs(script).exits(0)
    }

    /// What a script has left in `/srv`.
    pub fn left(&self, name: &str) -> PathBuf {
        self.user.path(name)
    }
}
