//! The approval screen. All of it comes from the plan, and none of the plan is cut short.

use arbitraitor_core::{
    execution::{Controls, Enforcement},
    pipeline::{Question, Topic},
    plan::{NetworkGrant, Plan, Proposal, ReleaseMode, WorkingDirectory},
};

use super::{
    Page,
    page::{BOLD, CAUTION},
    quote,
};

pub fn question(question: &Question) -> Page {
    let mut page = Page::default();
    if let Some(digest) = question.receipt.artifact_digest {
        page.row("Artifact:", digest);
    }
    page.row("From", &question.receipt.source);
    match question.topic {
        Topic::Plan { plan, proposal, risk, standing } => {
            page.append(terms(plan));
            if let Proposal::Execute(options) = proposal {
                for (name, value) in &options.environment {
                    value.iter().for_each(|value| {
                        page.row("Given", format_args!("{name}={}", quote(value)))
                    });
                }
            }
            let uses = if standing { "any number of times" } else { "once" };
            page.row("Valid", format_args!("{uses}, until {}", plan.expiry));
            page.blank();
            for reason in &risk.reasons {
                page.styled(CAUTION, format_args!("{:<11} ", reason.tier)).line(&reason.text);
            }
            page.styled(BOLD, format_args!("Risk: {}   ", risk.tier));
        }
        Topic::Override(loosenings) => {
            loosenings.iter().for_each(|how| page.row("Loosens", how));
            page.blank();
        }
    }
    page.line(format_args!("Plan: {}", question.digest));
    let prompt = match question.needs_digest {
        true => "Type the first 12 characters of the plan digest to approve: ",
        false => "Approve? [y/N] ",
    };
    page.styled(BOLD, prompt);
    page
}

/// What a plan does, and what it grants.
pub fn terms(plan: &Plan) -> Page {
    let mut page = Page::default();
    let destination = plan.release_destination.as_ref();
    let path = destination.map(|destination| quote(&destination.path)).unwrap_or_default();
    match plan.release_mode {
        ReleaseMode::Stdout => page.row("Writes", "it to standard output"),
        ReleaseMode::File => page.row("Writes", format_args!("it to {path}")),
        ReleaseMode::Folder => page.row("Unpacks", format_args!("it into {path}")),
        ReleaseMode::Execute => run_terms(&mut page, plan),
    }
    if let Some(old) = destination.and_then(|destination| destination.replaces) {
        page.row("Replaces", format_args!("what that holds now, sha256:{}…", old.short()));
    }
    page
}

fn run_terms(page: &mut Page, plan: &Plan) {
    match &plan.interpreter {
        Some(shell) => {
            let command = [std::slice::from_ref(&shell.path), &shell.options].concat().join(" ");
            page.row("Runs with", format_args!("{command} (sha256:{}…)", shell.digest.short()));
        }
        None => page.row("Runs as", "a native binary"),
    }
    if !plan.argument_vector.is_empty() {
        page.row(
            "Arguments",
            plan.argument_vector.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "),
        );
    }
    for (name, inherited) in &plan.environment_additions {
        page.row(
            "Variable",
            format_args!(
                "{name}, {}",
                if *inherited { "from your environment" } else { "as given" }
            ),
        );
    }
    match &plan.working_directory_policy {
        Some(WorkingDirectory::Granted(folder)) => page.row("Can change", quote(folder)),
        _ => page.row("Can change", "only temporary folders"),
    }
    plan.filesystem_grants.iter().for_each(|path| page.row("Can read", quote(path)));
    match plan.network_grants {
        NetworkGrant::None => page.row("Network", "denied"),
        NetworkGrant::Unbrokered => {
            page.row("Network", "unbrokered: any address, and nothing is inspected")
        }
    }
    if let Some(controls) = plan.sandbox_capabilities {
        page.row("Controls", describe(controls));
    }
}

fn describe(controls: Controls) -> String {
    let Controls {
        filesystem_isolation,
        network_isolation,
        process_tree_control,
        privilege_suppression,
        syscall_filtering,
    } = controls;
    let all = [
        ("files", filesystem_isolation),
        ("network", network_isolation),
        ("processes", process_tree_control),
        ("privileges", privilege_suppression),
        ("system calls", syscall_filtering),
    ];
    let groups =
        [Enforcement::Unavailable, Enforcement::Partial, Enforcement::Enforced].map(|level| {
            let names: Vec<_> =
                all.iter().filter(|(_, is)| *is == level).map(|(name, _)| *name).collect();
            (!names.is_empty()).then(|| format!("{level}: {}", names.join(", ")))
        });
    groups.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
