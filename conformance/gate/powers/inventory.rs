//! Everything that can reach the network or change the machine, with the rules that hold it.

pub struct Power {
    pub name: &'static str,
    /// The commands and the agent's tools that lead to it.
    pub entries: &'static str,
    /// The files and folders that exercise it.
    pub code: &'static str,
    pub destination: &'static str,
    pub risk: &'static str,
    pub approval: &'static str,
    pub credentials: &'static str,
    pub time_limit: &'static str,
    /// A test in which it is refused, and that test's file.
    pub refuses: (&'static str, &'static str),
}

/// The commands and tools that only read.
pub const INERT: &str = "list, explain, policy, version, allow list, report list, intel list, \
            intel lookup, approvals list, approvals show, daemon unit, receipt list, receipt \
            show, receipt verify, receipt key, store list, store inspect, wrappers status, shim \
            list, shim status, shim real, hook init, pm list, plugin list, plugin discover, \
            rules list, rules validate, update verify, mcp explain, mcp query_receipt, mcp \
            approval_status, config show, config check, config schema, policy schema, receipt \
            schema, completions, store quarantine";

pub const POWERS: &[Power] = &[
    Power {
        name: "Retrieve an artifact, with its signatures and documents",
        entries: "inspect, graph, diff, fetch, unpack, run, install, upgrade, pin, daemon \
            submit, mcp inspect, mcp rehearse_install",
        code: "kernel/cli/src/session.rs kernel/cli/src/sidecars.rs \
            kernel/drivers/net/src/download.rs kernel/drivers/net/src/connection.rs \
            kernel/drivers/net/src/dial.rs",
        destination: "public HTTPS, checked at each hop; otherwise as `[fetch]` grants. For an \
            agent, also within `[agent] hosts`",
        risk: "read_only",
        approval: "none",
        credentials: "a login or header goes to its own origin only, and into no record",
        time_limit: "30 s without progress; `--timeout`",
        refuses: ("fetching.rs", "the_defaults_refuse_loopback_plain_http_and_unknown_authorities"),
    },
    Power {
        name: "Download for a contained run",
        entries: "run, install, upgrade, apply, execute, mcp rehearse_install, mcp \
            execute_approved",
        code: "kernel/core/src/pipeline/brokered.rs kernel/drivers/net/src/broker/forward.rs",
        destination: "GET and HEAD over public HTTPS, within `allowed_hosts`; otherwise as \
            `[install]` grants",
        risk: "read_only for an installer; low for a run; high with files to read",
        approval: "by risk; the digest for a download that prompts",
        credentials: "only what the script itself sends",
        time_limit: "that of the run",
        refuses: ("brokering.rs", "an_upload_is_refused_and_shown_unless_it_is_granted"),
    },
    Power {
        name: "Run confined, or rehearse",
        entries: "run, install, upgrade, apply, execute, doctor, mcp rehearse_install, mcp \
            propose_change, mcp execute_approved",
        code: "kernel/core/src/pipeline/running.rs kernel/drivers/sandbox/src/linux/confine \
            kernel/drivers/sandbox/src/linux/contain \
            kernel/drivers/sandbox/src/linux/supervisor kernel/cli/src/commands/health/sandbox.rs",
        destination: "temporary folders, and the paths that are granted",
        risk: "read_only; medium with a grant",
        approval: "by risk; for an agent's run, always",
        credentials: "a built environment, with only the variables that are granted",
        time_limit: "5 min; 30 min for a rehearsal",
        refuses: ("containment.rs", "canary_files_and_variables_are_out_of_reach"),
    },
    Power {
        name: "Run with your own authority: `--unconfined`, `--then`, `--compensate`",
        entries: "run, apply, execute, mcp execute_approved",
        code: "kernel/core/src/pipeline/followed.rs \
            kernel/drivers/sandbox/src/linux/gate/unconfined.rs",
        destination: "anything. An agent may propose only `[agent] commands`",
        risk: "high",
        approval: "the digest",
        credentials: "a built environment, but every file of yours",
        time_limit: "30 min",
        refuses: ("automation/verifying.rs", "a_command_binds_the_whole_tree"),
    },
    Power {
        name: "Commit a change set, or undo one",
        entries: "install, upgrade, apply, undo, execute, doctor, mcp execute_approved",
        code: "kernel/core/src/installs/commit.rs kernel/core/src/installs/mod.rs \
            kernel/journal/src kernel/drivers/sandbox/src/syntax.rs",
        destination: "the reviewed paths, through no link, and never credentials or the gate's \
            state. For `apply`, within the project",
        risk: "low to destructive",
        approval: "by risk; none for an undo",
        credentials: "secrets are masked in the review",
        time_limit: "none; a journal finishes what a crash leaves",
        refuses: ("committing.rs", "some_changes_are_never_committed"),
    },
    Power {
        name: "Commit as root",
        entries: "install, upgrade, apply, undo, execute, mcp execute_approved",
        code: "kernel/journal/src/helper",
        destination: "`/etc`, `/opt` and `/usr/local`, less what hands out privilege",
        risk: "high",
        approval: "the digest, and `privilege_elevation`",
        credentials: "sudo asks for its own password",
        time_limit: "none",
        refuses: ("root_helper.rs", "what_hands_out_privilege_is_refused"),
    },
    Power {
        name: "Probe a gate",
        entries: "apply, execute, mcp execute_approved",
        code: "kernel/drivers/net/src/probe/mod.rs kernel/drivers/net/src/probe/docker.rs",
        destination: "loopback and Docker's socket; otherwise the addresses of a `[verify]` \
            grant; never link-local or metadata",
        risk: "that of the commit; at least low for another host",
        approval: "that of the commit",
        credentials: "none is sent, and a URL with one is refused",
        time_limit: "30 s for each",
        refuses: ("automation/verifying.rs", "a_gate_reaches_only_loopback_or_what_is_granted"),
    },
    Power {
        name: "Reserve a port",
        entries: "apply, execute, daemon start, mcp propose_change",
        code: "kernel/drivers/net/src/probe/reserve.rs",
        destination: "up to 16 local TCP ports, bound and never listened on",
        risk: "read_only",
        approval: "none",
        credentials: "none",
        time_limit: "the request's lifetime",
        refuses: ("automation/verifying.rs", "a_port_is_held_while_a_person_reads"),
    },
    Power {
        name: "Write an artifact, a receipt, an approval, a request or man pages",
        entries: "fetch, unpack, scan, execute, approve, approvals export, receipt export, man",
        code: "kernel/core/src/release/destination.rs kernel/core/src/release/tree.rs \
            kernel/core/src/home.rs kernel/core/src/inbox/brief.rs \
            kernel/core/src/pipeline/approving.rs kernel/core/src/pipeline/mod.rs \
            kernel/core/src/pipeline/planned.rs kernel/cli/src/commands/manual.rs",
        destination: "the path that you name, through no link, and never the gate's state",
        risk: "read_only if it is new; low to high otherwise",
        approval: "by risk",
        credentials: "mode 0600. An approval or request holds `--env` values",
        time_limit: "none",
        refuses: ("fetching.rs", "a_file_is_private_and_never_replaced_by_accident"),
    },
    Power {
        name: "Transfer for a shim",
        entries: "wrap",
        code: "kernel/drivers/net/src/transfer/hops.rs kernel/core/src/pipeline/wrapped.rs \
            kernel/core/src/release/outlet.rs kernel/cli/src/commands/wrap",
        destination: "the typed address and output; never link-local or metadata, nor from a \
            public host to a private one",
        risk: "that of the real tool",
        approval: "none; only a pass or a warning is released",
        credentials: "sent as typed, and kept out of the store and receipts",
        time_limit: "as the tool's flags say",
        refuses: ("wrapping.rs", "a_public_host_cannot_redirect_to_a_private_one"),
    },
    Power {
        name: "Run a real tool: a package manager, or a bypass",
        entries: "wrap, pm run",
        code: "kernel/cli/src/tool.rs kernel/cli/src/commands/packages",
        destination: "whatever the tool reaches, with scripts off where it can do that",
        risk: "that of the real tool",
        approval: "the digest for a package's scripts, or on prompt; a bypass is recorded",
        credentials: "the tool's own; none is recorded",
        time_limit: "none",
        refuses: ("packages.rs", "no_argument_or_variable_turns_scripts_on_but_a_recorded_bypass"),
    },
    Power {
        name: "Update or audit a feed",
        entries: "intel update, intel log, daemon start",
        code: "kernel/drivers/feeds/src/update kernel/drivers/feeds/src/secret.rs \
            kernel/drivers/net/src/client.rs",
        destination: "the feeds that you configured, under the rules of `[fetch]`",
        risk: "read_only",
        approval: "none",
        credentials: "a `secret://` key goes to its own origin only, and into no output",
        time_limit: "1 h for a request",
        refuses: ("intel/secrets.rs", "a_key_follows_no_redirect_to_another_origin"),
    },
    Power {
        name: "Submit an indicator",
        entries: "intel submit",
        code: "kernel/drivers/feeds/src/community.rs",
        destination: "the community service that you configured",
        risk: "low",
        approval: "`y`, after the whole request is shown",
        credentials: "its token goes to that origin only",
        time_limit: "30 s without progress",
        refuses: ("intel/community.rs", "what_is_personal_is_refused_before_it_is_sent"),
    },
    Power {
        name: "Retrieve or switch plugins, or retrieve an organisation's policy",
        entries: "registry add, registry list, plugin search, plugin info, \
            plugin install, plugin update, plugin enable, plugin disable, plugin trust, plugin \
            remove, registry remove, policy update, daemon start",
        code: "registry/hosting/src/session.rs registry/src/installed/change.rs",
        destination: "the registries that you added and that of `[organisation]`, under the rules of `[fetch]`; only what \
            their keys signed is kept",
        risk: "by the plugin's capabilities",
        approval: "trust and wider capabilities are asked for",
        credentials: "a registry's login goes to that registry, or to the token service that it \
            names",
        time_limit: "30 s without progress",
        refuses: ("registries.rs", "one_name_never_stands_in_for_another"),
    },
    Power {
        name: "Call a native plugin, or a plugin's daemon",
        entries: "scan, plugin doctor, doctor, status, policy test, mcp scan",
        code: "kernel/drivers/plugins/src/daemon.rs \
            kernel/drivers/plugins/src/subprocess/mod.rs",
        destination: "its artifact, its grants and the one local daemon that you name. Any \
            command that inspects may call it",
        risk: "by the plugin's capabilities",
        approval: "`plugin trust`, and your configuration",
        credentials: "only the variables that it is granted",
        time_limit: "that of a plugin's call",
        refuses: ("subprocess.rs", "it_reaches_its_artifact_and_its_grants_and_nothing_else"),
    },
    Power {
        name: "Install shims, edit a startup file, or write a pin",
        entries: "wrappers install, wrappers uninstall, wrappers init, shim install, shim \
            remove, pin",
        code: "kernel/cli/src/commands/shims kernel/cli/src/commands/aside.rs \
            kernel/cli/src/commands/pin/file.rs",
        destination: "the shims' folder, one marked block of your startup file, and the \
            project's file; never a foreign file",
        risk: "medium",
        approval: "the command itself; moving a pin is asked for",
        credentials: "none is written",
        time_limit: "none",
        refuses: ("shims/placing.rs", "a_foreign_file_is_never_replaced_or_removed"),
    },
    Power {
        name: "Record consent or a request",
        entries: "approve, allow, allow revoke, report false-positive, report revoke, pm \
            approve, pm revoke, approvals reject, approvals import, approvals revoke, approvals \
            key, mcp request_approval",
        code: "kernel/core/src/inbox/mod.rs kernel/core/src/packages/approvals.rs",
        destination: "the state folder",
        risk: "that of what is allowed",
        approval: "a terminal, and an approver's key where one is named; none to withdraw or to \
            ask",
        credentials: "signed with your key, or the approver's",
        time_limit: "5 min for an approval; 1 day for a request",
        refuses: ("automation/approvers.rs", "under_the_floor_a_faked_terminal_approves_nothing"),
    },
    Power {
        name: "Keep the gate's own state",
        entries: "store gc, store hold, store unhold, store dismiss, doctor, daemon start",
        code: "kernel/core/src/files.rs registry/src/clock.rs kernel/core/src/store \
            kernel/drivers/plugins/src/rules/kept.rs kernel/cli/src/logging.rs",
        destination: "the state, store, quarantine and cache folders, which must be yours alone, \
            and the log's file",
        risk: "read_only",
        approval: "none",
        credentials: "mode 0700",
        time_limit: "none",
        refuses: ("store.rs", "collection_spares_the_young_and_the_approved"),
    },
    Power {
        name: "Write compiled plugins",
        entries: "plugin compile",
        code: "kernel/drivers/plugins/src/packaged.rs",
        destination: "the cache, or the folder that `--into` names",
        risk: "low",
        approval: "the command itself",
        credentials: "none is written",
        time_limit: "none",
        refuses: ("compiling.rs", "packaged_code_counts_only_where_no_other_user_could_write"),
    },
    Power {
        name: "Serve as a daemon",
        entries: "daemon start, daemon stop, daemon status, daemon submit",
        code: "kernel/cli/src/commands/daemon",
        destination: "one Unix socket in the state folder, for your user alone",
        risk: "read_only",
        approval: "none, and it can give none",
        credentials: "an address's login is never logged",
        time_limit: "60 s for a silent client",
        refuses: ("automation/daemon.rs", "it_serves_only_its_user_and_survives_bad_requests"),
    },
    Power {
        name: "Serve an agent",
        entries: "mcp",
        code: "",
        destination: "standard input and output; the rest is as `[agent]` allows",
        risk: "that of each tool",
        approval: "none, and it can give none",
        credentials: "no tool takes a header or a variable",
        time_limit: "that of each tool",
        refuses: ("automation/scope.rs", "an_approval_never_widens_the_scope"),
    },
];
