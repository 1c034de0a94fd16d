//! Makes the plan for a proposal, and keeps open the very things that the plan describes.

use super::{Decided, Job};
use crate::{
    Error, Fault,
    plan::{
        DestinationSpec, Facts, Plan, PreparedRun, Proposal, ReleaseMode, Risk, Term,
        check_signable, path_text,
    },
    release::{Destination, Replace, TreeDestination},
};

pub(super) struct Planned {
    pub plan: Plan,
    pub risk: Risk,
    pub target: Target,
}

pub(super) enum Target {
    Stdout,
    File(Destination),
    Folder(TreeDestination),
    Run(Box<PreparedRun>),
}

impl Target {
    /// The target of a proposal that runs nothing, which does not depend on the artifact.
    pub fn open(job: &Job, proposal: &Proposal) -> Result<Self, Error> {
        Ok(match proposal {
            Proposal::File { path, replace } => Self::File(job.open_output(
                path.as_ref(),
                if *replace { Replace::Anything } else { Replace::Nothing },
            )?),
            Proposal::Folder { path } => {
                Self::Folder(TreeDestination::open(path.as_ref(), &job.gate.home.private_paths())?)
            }
            Proposal::Stdout | Proposal::Execute(_) => Self::Stdout,
        })
    }
}

impl Planned {
    pub fn new(
        job: &mut Job,
        decided: &Decided,
        proposal: &Proposal,
        term: Term,
    ) -> Result<Self, Error> {
        let (gate, inspected) = (job.gate, decided.inspected());
        let stored = inspected.stored();
        let mut plan =
            Plan::new(stored.object().digest(), gate.policy.digest(), inspected.detectors(), term);
        plan.operation = proposal.purpose();
        let target = match proposal {
            Proposal::Execute(options) => {
                let settings = &gate.settings.run;
                let run = PreparedRun::new(
                    &mut plan,
                    stored.head(),
                    options,
                    settings,
                    gate.sandbox,
                    gate.home,
                )?;
                Target::Run(Box::new(run))
            }
            Proposal::Folder { .. } if inspected.inspection().unpacked_by.is_empty() => {
                return Err(Error::Content(Fault::new(
                    "not_an_archive",
                    format_args!(
                        "this is of type {}, which no unpacker opens",
                        stored.content_type()
                    ),
                    "Check the address, or save the file with `arbitraitor fetch -o FILE`.",
                )));
            }
            _ if inspected.is_stray_page() => {
                return Err(Error::Content(Fault::new(
                    "web_page",
                    "this is an HTML page, and nothing says that you wanted one",
                    "Use the file's raw address, or pass --expected-type html.",
                )));
            }
            _ => Target::open(job, proposal)?,
        };
        let destination = match &target {
            Target::File(file) => Some((ReleaseMode::File, file.path(), file.existing())),
            Target::Folder(folder) => Some((ReleaseMode::Folder, folder.path(), None)),
            Target::Stdout | Target::Run(_) => None,
        };
        if let Some((mode, path, replaces)) = destination {
            plan.release_mode = mode;
            plan.release_destination = Some(DestinationSpec { path: path_text(path)?, replaces });
        }
        check_signable(&(&plan, proposal))?;
        let names = &inspected.inspection().top_names;
        if let Target::Folder(folder) = &target {
            folder.check_free(names)?;
        }
        let facts = Facts {
            verdict: decided.verdict(),
            native_flag: matches!(proposal, Proposal::Execute(options) if options.native),
            adds_hidden: matches!(&target, Target::Folder(folder) if folder.exists())
                && names.iter().any(|name| name.as_encoded_bytes().starts_with(b".")),
        };
        let risk = Risk::of(&plan, gate.policy, facts)?;
        job.receipt.plan = Some(plan.clone());
        job.receipt.plan_digest = Some(plan.digest());
        job.receipt.risk = Some(risk.clone());
        Ok(Self { plan, risk, target })
    }
}
