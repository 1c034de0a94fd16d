//! A user with a JavaScript project, one real package manager, and a registry on loopback.

use std::{path::Path, process::Command};

use arbitraitor_core::Digest;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::support::{
    Ran, Server, User,
    archive::{EntryType, gzip, tar},
    available, has_programs, server,
};

/// Where .ci/programs installs the tools that the system lacks.
const TOOLS: &str = "/opt/arbitraitor-tests/node_modules";

/// Each script leaves its mark in the home folder.
const SETUP: &str = "require('fs').appendFileSync(process.env.HOME + '/ran', \
    process.env.npm_package_name + ' ' + process.env.npm_lifecycle_event + '\\n')\n";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Npm,
    Npm10,
    Pnpm,
    Yarn,
    Berry,
    Bun,
}

pub struct Project {
    pub user: User,
    pub registry: Server,
    name: &'static str,
}

impl Project {
    /// `None` if the tool is not installed.
    pub fn new(tool: Tool, manifest: Value) -> Option<Self> {
        let (name, program) = match tool {
            Tool::Npm => ("npm", "npm11/bin/npm-cli.js"),
            Tool::Npm10 => ("npm", "npm/bin/npm-cli.js"),
            Tool::Pnpm => ("pnpm", "pnpm/bin/pnpm.cjs"),
            Tool::Yarn => ("yarn", "yarn/bin/yarn.js"),
            Tool::Berry => ("yarn", "berry/bin/yarn.js"),
            Tool::Bun => ("bun", "@oven/bun-linux-x64-baseline/bin/bun"),
        };
        let program = Path::new(TOOLS).join(program);
        if !has_programs("node git") || !available(program.exists(), &program.to_string_lossy()) {
            return None;
        }
        let project = Self { user: User::new(), registry: registry(), name };
        let (user, url) = (&project.user, project.registry.url("/"));
        user.shell(&format!("mkdir ~/bin && ln -s {} ~/bin/{name}", program.display())).exits(0);
        let quiet = "audit=false\nfund=false\nupdate-notifier=false\nfetch-retries=0";
        user.write(user.home().join(".npmrc"), format!("registry={url}\n{quiet}\n"));
        let classic = format!("registry \"{url}\"\ndisable-self-update-check true\n");
        user.write(user.home().join(".yarnrc"), classic);
        let berry = format!(
            "npmRegistryServer: {url}\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n\
             npmMinimalAgeGate: 0\n"
        );
        user.write(user.home().join(".yarnrc.yml"), berry);
        project.package(".", manifest);
        Some(project)
    }

    /// A package's folder, with the script that leaves a mark.
    pub fn package(&self, folder: &str, manifest: Value) {
        self.user.shell(&format!("mkdir -p {folder}")).exits(0);
        self.user.write(format!("{folder}/package.json"), manifest.to_string());
        self.user.write(format!("{folder}/setup.js"), SETUP);
    }

    /// The gate, with the tool on its PATH.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.user.command(line);
        let path = format!("{}/bin:/usr/bin:/bin", self.user.home().display());
        command.env("PATH", path).env("DO_NOT_TRACK", "1");
        command
    }

    /// The tool through the gate.
    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(&format!("pm run --tool {} -- {arguments}", self.name)))
    }

    /// The same, with the receipt on standard output.
    pub fn recorded(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(&format!("pm run --json --tool {} -- {arguments}", self.name)))
    }

    /// The marks of the scripts that have run.
    pub fn ran(&self) -> String {
        std::fs::read_to_string(self.user.home().join("ran")).unwrap_or_default()
    }

    pub fn has(&self, path: &str) -> bool {
        self.user.path(path).exists()
    }
}

/// The manifest and files of each package that the registry has, in versions 1.0.0 and 2.0.0.
fn published(name: &str, version: &str) -> Option<(Value, Vec<u8>)> {
    let postinstall = |command: &str| json!({ "scripts": { "postinstall": command } });
    let (mut manifest, file) = match name {
        "plain" => (
            json!({ "bin": { "plain": "cli.js" } }),
            ("cli.js", "#!/usr/bin/env node\nconsole.log('plain')\n"),
        ),
        "built" => (postinstall("node setup.js"), ("index.js", "")),
        "above" => (
            json!({ "dependencies": { "built": "1.0.0" }, "scripts": { "install": "node setup" } }),
            ("index.js", ""),
        ),
        "native" => (json!({}), ("binding.gyp", "{ 'targets': [] }\n")),
        "failing" => (postinstall("exit 7"), ("index.js", "")),
        "nesting" => (
            postinstall("mkdir ~/inner && cd ~/inner && npm install built@1.0.0"),
            ("index.js", ""),
        ),
        "harmful" => (postinstall("npm run later"), ("later.sh", crate::support::BLOCK)),
        _ => return None,
    };
    if name == "harmful" {
        manifest["scripts"]["later"] = json!("sh later.sh");
    }
    (manifest["name"], manifest["version"]) = (json!(name), json!(version));
    let text = manifest.to_string();
    let files = [("package.json", &*text), ("setup.js", SETUP), file];
    let files = files.map(|(name, text)| (format!("package/{name}"), text));
    let entries =
        files.each_ref().map(|(name, text)| (&**name, EntryType::Regular, text.as_bytes()));
    Some((manifest, gzip(&tar(&entries))))
}

fn registry() -> Server {
    Server::plain(|request, out| {
        let name = request.path().split('/').nth(1).unwrap_or_default();
        let mut versions = json!({});
        for version in ["1.0.0", "2.0.0"] {
            let Some((mut manifest, archive)) = published(name, version) else {
                return server::reply(out, 404, &[], "{}");
            };
            let path = format!("/{name}/-/{name}-{version}.tgz");
            if request.path() == path {
                return server::ok(out, archive);
            }
            let hex = Digest::of(&archive).hex();
            let bytes = (0..32).map(|at| u8::from_str_radix(&hex[2 * at..2 * at + 2], 16).unwrap());
            manifest["dist"] = json!({
                "tarball": format!("http://{}{path}", request.header("host").unwrap()),
                "integrity": format!("sha256-{}", BASE64_STANDARD.encode(Vec::from_iter(bytes))),
            });
            versions[version] = manifest;
        }
        let document =
            json!({ "name": name, "dist-tags": { "latest": "1.0.0" }, "versions": versions });
        server::reply(out, 200, &[("Content-Type", "application/json")], document.to_string())
    })
}
