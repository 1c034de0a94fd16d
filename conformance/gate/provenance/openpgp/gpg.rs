//! The real gpg, in a home of its own and with its clock set back.

use crate::support::*;

/// A user with `a.sh` and a keyring. Its agent ends when this is dropped.
pub struct Gpg {
    pub user: User,
}

/// `g` is gpg at noon on the day `$on`.
const PRELUDE: &str = r#"set -e
on=20200101
g() {
    gpg --batch --yes --quiet --no-tty --disable-dirmngr --no-auto-key-locate \
        --pinentry-mode loopback --passphrase '' --faked-system-time "${on}T120000!" "$@"
}
"#;

impl Gpg {
    pub fn new() -> Option<Self> {
        has_programs("gpg gpg-agent gpgconf").then(|| {
            let user = User::with_config(LOOPBACK);
            user.write("a.sh", PASS);
            Self { user }
        })
    }

    /// Makes a key from `ALGORITHM USAGE EXPIRY`, exports it to NAME.asc and gives its fingerprint.
    pub fn key(&self, name: &str, kind: &str) -> String {
        let id = format!("{name}@example.invalid");
        self.shell(&format!("g --quick-generate-key {id} {kind}; g -a --export {id} > {name}.asc"));
        self.fingerprints(&id).remove(0)
    }

    /// Adds a subkey of the same form, and gives its fingerprint.
    pub fn subkey(&self, primary: &str, kind: &str) -> String {
        self.shell(&format!("g --quick-add-key {primary} {kind}"));
        self.fingerprints(primary).pop().unwrap()
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> Ran {
        self.user.shell(&format!("{PRELUDE}{script}")).exits(0)
    }

    fn fingerprints(&self, key: &str) -> Vec<String> {
        let listed = self.shell(&format!("g --with-colons -k {key} | grep ^fpr | cut -d: -f10"));
        listed.stdout.lines().map(str::to_owned).collect()
    }
}

impl Drop for Gpg {
    fn drop(&mut self) {
        self.user.shell("gpgconf --kill gpg-agent");
    }
}
