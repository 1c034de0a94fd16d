//! Finds a project's `.arbitraitor.toml`. It came with a repository, so it can only tighten.

use std::path::Path;

use arbitraitor_core::{Error, settings::Document};

use super::{Config, Origin};
use crate::session::usage;

pub const NAMES: [&str; 2] = [".arbitraitor.toml", ".arbitraitor/config.toml"];

impl Config {
    /// This, under the project folder's file.
    pub fn in_project(&self) -> Result<Self, Error> {
        self.with_project(self.project_file()?.as_ref())
    }

    pub fn with_project(&self, document: Option<&Document>) -> Result<Self, Error> {
        let mut config = self.clone();
        config.gate.project_config = document.map(Document::digest);
        document.map(|document| config.read(document, Origin::Project)).transpose()?;
        Ok(config)
    }

    pub fn project_file(&self) -> Result<Option<Document>, Error> {
        // In the home folder, the second name is the user's own file, whichever state is in use.
        let mut own = vec![self.file.clone(), self.home.join("config.toml")];
        own.extend(std::env::home_dir().map(|home| home.join(NAMES[1])));
        let is_own = |path: &Path| {
            path.canonicalize().is_ok_and(|real| {
                own.iter().any(|own| own.canonicalize().is_ok_and(|own| own == real))
            })
        };
        let mut found = None;
        let paths = NAMES.map(|name| self.project_folder.join(name));
        for path in paths.iter().filter(|_| self.load_project_config) {
            if let Some(document) = Document::find(path)?.filter(|_| !is_own(path))
                && found.replace(document).is_some()
            {
                let cause = format_args!("both {} and {} are here", NAMES[0], NAMES[1]);
                return Err(usage("two_project_files", cause, "Keep one."));
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use arbitraitor_core::{execution::Level, plan::Use, policy};
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};
    use strum::VariantArray as _;

    use super::{super::keys::*, *};

    /// Any key at all, with values on both sides of its default.
    fn any_line() -> impl Strategy<Value = String> {
        let values = |key: &Key| -> Vec<String> {
            let values: &[&str] = match key.form {
                Form::Flag | Form::Only => &["true", "false"],
                Form::Count | Form::Size | Form::Time(_) => &["1", "20", "60", "99999999999"],
                Form::Words(words) => words,
                _ => &["a.invalid", "shell"],
            };
            values.iter().map(|value| format!("{} = '{value}'", key.name)).collect()
        };
        let gates = policy::Gate::VARIANTS.iter().flat_map(|gate| {
            ["true", "false", "never"].map(|stance| format!("policy.gates.{gate} = '{stance}'"))
        });
        let grants = [
            "fetch.grants = [{ host = 'a.invalid', port = 1, address = '127.0.0.1' }]".into(),
            "install.grants = [{ protocol = 'http', host = 'a.invalid', port = 1 }]".into(),
        ];
        select(Vec::from_iter(KEYS.iter().flat_map(values).chain(gates).chain(grants)))
    }

    /// Lays each of `lines` over `config` as a file of its own, and drops those that are refused.
    fn laid(mut config: Config, lines: &mut Vec<String>, origin: Origin) -> Config {
        lines.retain(|line| {
            let (mut next, file) =
                (config.clone(), Document::decode("/file".as_ref(), line.as_bytes()));
            next.read(&file.unwrap(), origin).map(|()| config = next).is_ok()
        });
        config
    }

    /// What the kernel and the drivers go by, read from where they do. More is looser.
    fn liberties(config: &Config) -> Vec<i128> {
        let Config { fetch, gate, scope, egress, .. } = config;
        let (run, typed) = (&gate.run, config.fetch_as_typed());
        let control = |it| [Use::Strict, Use::Auto, Use::None].iter().position(|of| *of == it);
        let level = [Some(Level::Contained), None, Some(Level::Mediated)];
        let times = [fetch.idle_timeout, run.timeout, run.install_timeout, gate.request_lifetime];
        let sizes = [gate.max_bytes, run.output_limit, run.limits.disk, run.limits.memory];
        let scope_sizes = [scope.max_depth, scope.max_members, scope.max_expanded, scope.max_ratio];
        let counts = [run.limits.processes, fetch.max_redirects.into()];
        let flags = [fetch.allow_http, typed.allow_http, run.hidden_input, config.run_with_network];
        let blocks = [fetch.block_private_ip, typed.block_private_ip];
        let ranks = [
            control(run.landlock),
            control(run.seccomp),
            level.iter().position(|it| *it == run.level),
        ];
        let lists = [fetch.grants.len(), egress.grants.len(), gate.omitted.len()];
        let demands = [egress.hosts.len(), scope.required.len(), gate.trust.0.len()];
        let policy = config.policy_with(None);
        (times.map(|it| it.as_nanos() as i128).into_iter())
            .chain(sizes.into_iter().chain(scope_sizes).chain(counts).map(i128::from))
            .chain(flags.into_iter().chain(blocks.map(|it| !it)).map(i128::from))
            .chain(ranks.into_iter().flatten().chain(lists).map(|it| it as i128))
            .chain(demands.map(|it| -(it as i128)))
            .chain(policy::Gate::VARIANTS.iter().map(|it| -(policy.stance(*it) as i128)))
            .collect()
    }

    /// What has no stricter direction, and so must not change at all.
    fn the_rest(config: &Config) -> String {
        let Config { fetch, plugins, store, trusted_keys, approvers, prober, gate, .. } = config;
        let feeds: Vec<_> = config.intel.feeds().into_iter().map(|feed| feed.name).collect();
        let plugins = arbitraitor_plugins::Settings {
            values: Vec::new(),
            caps: Default::default(),
            sets: Vec::new(),
            ..plugins.clone()
        };
        let (route, more) =
            ((&fetch.proxy, &fetch.ca_bundle), (&gate.helper, &gate.revoked, gate.retention));
        format!(
            "{route:?} {plugins:?} {store:?} {trusted_keys:?} {approvers:?} {prober:?} {feeds:?} {more:?}"
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Default::default()
        })]

        /// The kernel's own test does the same for thresholds and rules.
        #[test]
        fn no_project_file_weakens_any_setting(
            mut user in prop::collection::vec(any_line(), 0..40),
            mut project in prop::collection::vec(any_line(), 0..40),
        ) {
            let alone = laid(Config::defaults("/state".into()), &mut user, Origin::User);
            let both = laid(alone.clone(), &mut project, Origin::Project);
            prop_assert_eq!(the_rest(&both), the_rest(&alone));
            for (at, (after, before)) in liberties(&both).iter().zip(liberties(&alone)).enumerate() {
                prop_assert!(*after <= before, "liberty {at}");
            }
        }

        #[test]
        fn neither_the_user_nor_a_flag_gets_under_a_floor(
            mut user in prop::collection::vec(any_line(), 0..40),
            mut floor in prop::collection::vec(any_line(), 1..20),
            flag in select(vec!["1", "99999999"]),
        ) {
            let user = laid(Config::defaults("/state".into()), &mut user, Origin::User);
            let mut config = laid(user, &mut floor, Origin::Organisation);
            for key in ["fetch.max_body_size", "exec.timeout", "install.timeout"] {
                config.give(key, flag, (Origin::Flag, "--flag")).unwrap();
            }
            // As a project can only tighten, laying the floor again as one must change nothing.
            // The exceptions are the keys that add to a list.
            floor.retain(|line| !["_hosts", "_analysis", "_additional"].iter().any(|it| line.contains(it)));
            prop_assert_eq!(liberties(&laid(config.clone(), &mut floor, Origin::Project)), liberties(&config));
        }
    }
}
