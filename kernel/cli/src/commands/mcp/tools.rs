//! The tools, and their arguments. None takes a reason, a summary or a name, so an agent has no
//! words of its own to put before a person.

use arbitraitor_core::{Error, text::Untrusted};
use rmcp::{
    model::{JsonObject, Tool, ToolAnnotations},
    schemars::{self, JsonSchema},
};
use serde::Deserialize;

use crate::session::usage;

macro_rules! tools {
    ($($name:literal => $variant:ident($arguments:ty), $reads:literal, $description:literal;)+) => {
        pub enum Call {
            $($variant($arguments),)+
        }

        impl Call {
            /// `None` if there is no such tool.
            pub fn parse(name: &str, arguments: JsonObject) -> Option<Result<Self, Error>> {
                let call = match name {
                    $($name => serde_json::from_value(arguments.into()).map(Self::$variant),)+
                    _ => return None,
                };
                Some(call.map_err(|why| {
                    let cause = format_args!("bad arguments: {}", Untrusted::from(why.to_string()));
                    usage("bad_arguments", cause, "Follow the tool's input schema.")
                }))
            }
        }

        pub fn all() -> Vec<Tool> {
            let hints = |reads| ToolAnnotations::new().read_only(reads);
            vec![$(
                Tool::new($name, $description, JsonObject::new())
                    .with_input_schema::<$arguments>()
                    .with_annotations(hints($reads)),
            )+]
        }
    };
}

tools! {
    "inspect" => Inspect(Inspect), true,
        "Retrieve a URL once and report what it does. Nothing runs.";
    "scan" => Scan(Scan), true,
        "Report what a local file does. Nothing runs, and the network is not used.";
    "explain" => Explain(Explain), true,
        "Explain a finding's id, or each finding of a receipt.";
    "query_receipt" => QueryReceipt(OfReceipt), true,
        "Verify the signed receipt of an earlier call, and summarise it.";
    "rehearse_install" => RehearseInstall(RehearseInstall), true,
        "Run an installer in a sandbox, and report what it would change. Nothing real changes.";
    "propose_change" => ProposeChange(ProposeChange), true,
        "Run a command on a sandboxed copy of the project, and report the diff. Nothing real changes.";
    "request_approval" => RequestApproval(RequestApproval), false,
        "Ask a person to approve a rehearsed install or change, or a sandboxed run of an inspected \
         script. It returns at once, with the command to give them.";
    "approval_status" => ApprovalStatus(OfRequest), true,
        "Say whether a request is pending, approved, rejected, expired or done.";
    "execute_approved" => ExecuteApproved(OfRequest), false,
        "Carry out exactly the plan that a person approved. It works once.";
}

impl Call {
    /// Whether it only reads the gate's own records.
    pub fn is_quick(&self) -> bool {
        matches!(self, Self::Explain(_) | Self::QueryReceipt(_) | Self::ApprovalStatus(_))
            || matches!(self, Self::RequestApproval(_))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inspect {
    /// An https:// address.
    pub url: String,
    /// Refuse any other bytes.
    pub sha256: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scan {
    /// A file within the agent's folders.
    pub path: String,
    /// Refuse any other bytes.
    pub sha256: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explain {
    /// A finding's id, such as shell:elevation. Give this or receipt_id.
    pub finding_id: Option<String>,
    /// The receipt of an earlier call.
    pub receipt_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OfReceipt {
    /// The receipt of an earlier call.
    pub receipt_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RehearseInstall {
    /// The installer's address, or its path within the agent's folders.
    pub source: String,
    /// The installer's own arguments.
    #[serde(default)]
    pub arguments: Vec<String>,
    /// Refuse any other bytes.
    pub sha256: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProposeChange {
    /// The program and its arguments, such as ["sed", "-i", "s/3000/3001/", "compose.yaml"].
    pub command: Vec<String>,
    /// The project's folder. The default is the one that the server was started in.
    pub dir: Option<String>,
    /// Shell text to run after the commit with the user's authority, if the operator allows it.
    pub then: Option<String>,
    /// The same, after a rollback.
    pub compensate: Option<String>,
    /// What must hold afterwards, in order: syntax, tcp:HOST:PORT, tcp:HOST:PORT:PROCESS, http:URL
    /// or docker:CONTAINER.
    #[serde(default)]
    pub verify: Vec<String>,
    /// How long each of those may take to hold. The default is 30.
    pub verify_timeout_seconds: Option<u32>,
    /// TCP ports to keep free until the commit.
    #[serde(default)]
    pub reserve_ports: Vec<u16>,
    /// With then or compensate: the project's paths that change by themselves, such as a log.
    #[serde(default)]
    pub volatile: Vec<String>,
    /// Whether the command needs downloads, if the operator allows them. A person is asked first.
    #[serde(default)]
    pub network: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RequestApproval {
    /// From rehearse_install or propose_change; or from inspect or scan, to run that script.
    pub receipt_id: String,
    /// For a run, the script's own arguments.
    #[serde(default)]
    pub arguments: Vec<String>,
    /// For a run, whether it needs downloads, if the operator allows them.
    #[serde(default)]
    pub network: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OfRequest {
    /// From request_approval.
    pub request_id: String,
}
