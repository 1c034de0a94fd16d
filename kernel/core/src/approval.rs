//! A person's signed consent to one plan, and the record that it has been used.

use std::{path::Path, time::Duration};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Digest, Error, Fault, Home,
    plan::{Plan, Proposal, Term},
    policy::Verdict,
    receipt::Origin,
    signing::{Kind, PublicKey, Unverified},
    text::Untrusted,
};

/// How long an ordinary approval lasts.
pub const LIFETIME: Duration = Duration::from_secs(300);

/// These records are the only proof that an approval is used up, so they live beside the key,
/// not in the store, and nothing ever removes them.
const SPENT: &str = "approvals/spent";
const REVOKED: &str = "approvals/revoked";

words! {
    /// How a release was allowed.
    Method { NotNeeded, Bypass, TerminalYes, TerminalDigest, Approval, StandingGrant }
}

impl Method {
    /// The consent that a typed `answer` gives to the question about `digest`, if it gives any.
    pub fn of_answer(answer: &str, digest: Digest, needs_digest: bool) -> Option<Self> {
        let answer = answer.trim().to_ascii_lowercase();
        let digits = answer.strip_prefix("sha256:").unwrap_or(&answer);
        if digits.len() >= 12 && digest.hex().starts_with(digits) {
            return Some(Self::TerminalDigest);
        }
        (!needs_digest && matches!(answer.as_str(), "y" | "yes")).then_some(Self::TerminalYes)
    }
}

/// Who allowed a release.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Authorization {
    /// How.
    pub method: Method,
    /// The id of the approval that was issued or presented.
    pub approval_id: Option<Untrusted>,
    /// The key that signed it.
    pub approver_key: Option<Digest>,
}

/// Somebody whose key stands for a person's consent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Approver {
    /// Who.
    pub name: Untrusted,
    /// Their key.
    pub key: PublicKey,
}

/// What an approval file signs.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Approval {
    pub format_version: u32,
    pub id: String,
    /// Whether it works until it expires, rather than once.
    pub standing: bool,
    /// When it ends, if that is before its plan does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lapses_at: Option<Timestamp>,
    /// What the person was shown, if that came from another machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub brief_digest: Option<Digest>,
    pub plan: Plan,
    pub plan_digest: Digest,
    /// The verdict that the person saw.
    pub verdict: Verdict,
    pub approver_uid: u32,
    pub method: Method,
    pub issued_at: Timestamp,
    /// With the source and origin, what `execute` needs to arrive at the plan again.
    pub proposal: Proposal,
    pub source: Untrusted,
    pub origin: Origin,
    #[serde(default)]
    pub provenance: crate::provenance::Provenance,
}

impl Approval {
    pub fn expiry(&self) -> Timestamp {
        self.lapses_at.map_or(self.plan.expiry, |lapse| lapse.min(self.plan.expiry))
    }
}

/// An approval that a trusted key signed. It authorises nothing until it is redeemed.
pub(crate) struct Presented {
    approval: Approval,
    signer: Digest,
}

impl Presented {
    pub fn read(home: &Home, path: &Path) -> Result<Self, Error> {
        let verified = home.read_consent(Kind::Approval, path)?;
        let approval: Approval = verified.payload()?;
        let whole =
            approval.plan_digest == approval.plan.digest() && approval.id == approval.plan.nonce;
        if !whole || parse_id(&approval.id).as_ref() != Ok(&approval.id) {
            return Err(refuse("malformed_approval", "its id or digest is not its plan's"));
        }
        Ok(Self { approval, signer: verified.signer() })
    }

    pub fn approval(&self) -> &Approval {
        &self.approval
    }

    pub fn term(&self) -> Term {
        Term { nonce: self.approval.plan.nonce.clone(), expiry: self.approval.plan.expiry }
    }

    /// Checks that it is neither expired, revoked nor spent.
    pub fn check_live(&self, home: &Home, revoked: &[String]) -> Result<(), Error> {
        let (id, expiry) = (&self.approval.id, self.approval.expiry());
        if Timestamp::now() >= expiry {
            return Err(refuse("approval_expired", &format!("it expired at {expiry}")));
        }
        if revoked.contains(id) || is_revoked(home, id)? {
            return Err(refuse("approval_revoked", "it has been revoked, or its request rejected"));
        }
        if spent_by(home, id)?.is_some() {
            return Err(spent());
        }
        Ok(())
    }

    /// Checks that `plan` is the one approved, and that nothing worse has come to light.
    pub fn check_covers(&self, plan: &Plan, verdict: Verdict) -> Result<(), Error> {
        check_same(plan, &self.approval.plan)?;
        if verdict > self.approval.verdict {
            let cause = format!("the verdict was {}, and is now {verdict}", self.approval.verdict);
            return Err(refuse("verdict_worse", &cause));
        }
        Ok(())
    }

    /// Uses it up, durably. Of several racing callers exactly one succeeds.
    pub fn redeem(
        self,
        home: &Home,
        revoked: &[String],
        receipt: &str,
    ) -> Result<Authorization, Error> {
        self.check_live(home, revoked)?;
        let Approval { id, standing, .. } = self.approval;
        if !standing && !home.dir.child(SPENT)?.create(&id, receipt.as_bytes())? {
            return Err(spent());
        }
        Ok(Authorization {
            method: if standing { Method::StandingGrant } else { Method::Approval },
            approval_id: Some(id.into()),
            approver_key: Some(self.signer),
        })
    }
}

/// Makes the approval or standing grant with this id, or in this file, useless on this machine.
/// Returns its id.
pub fn revoke(home: &Home, id_or_file: &str) -> Result<String, Error> {
    let id = match Path::new(id_or_file) {
        file if file.exists() => Unverified::read(Kind::Approval, file)?.claims::<Approval>()?.id,
        _ => id_or_file.to_owned(),
    };
    let id = parse_id(&id).map_err(|why| {
        Error::Usage(Fault::new("bad_approval_id", why, "Give its whole `id`, or its file."))
    })?;
    revoke_id(home, &id).map(|()| id)
}

pub(crate) fn revoke_id(home: &Home, id: &str) -> Result<(), Error> {
    home.dir.child(REVOKED)?.write(id, Timestamp::now().to_string().as_bytes())
}

pub(crate) fn is_revoked(home: &Home, id: &str) -> Result<bool, Error> {
    Ok(home.dir.read(&format!("{REVOKED}/{id}"))?.is_some())
}

/// The id of the receipt of the operation that used it up.
pub(crate) fn spent_by(home: &Home, id: &str) -> Result<Option<String>, Error> {
    home.dir.read(&format!("{SPENT}/{id}"))
}

/// Fails unless `plan`, as it is now, is the one that was `bound`.
pub(crate) fn check_same(plan: &Plan, bound: &Plan) -> Result<(), Error> {
    let trees = [plan, bound].map(|plan| plan.project.as_ref().and_then(|it| it.tree_digest));
    match plan.differences(bound).join(", ") {
        fields if fields.is_empty() => Ok(()),
        _ if trees[0] != trees[1] && !trees.contains(&None) => Err(Error::Trust(Fault::new(
            "plan_mismatch",
            "the plan binds the project's tree, and something in it has changed since",
            "Propose it again. Name what changes by itself with --volatile.",
        ))),
        fields => Err(refuse(
            "plan_mismatch",
            &format!("it is for another plan, which differs in {fields}"),
        )),
    }
}

pub(crate) fn needs_approver(approvers: &[Approver]) -> Fault {
    let names: Vec<_> = approvers.iter().map(|it| format!("{:.60}", it.name)).collect();
    Fault::new(
        "needs_approver",
        format_args!("consent counts here only with the key of {}", names.join(" or ")),
        "Have one of them approve it. `arbitraitor approvals export` takes a request to them.",
    )
}

/// An approval's id in its one spelling.
pub fn parse_id(text: &str) -> Result<String, &'static str> {
    let bytes = hex::decode(text.trim()).ok().filter(|bytes| bytes.len() == 16);
    bytes.map(hex::encode).ok_or("an approval's id is 32 hexadecimal digits")
}

fn spent() -> Error {
    refuse("approval_spent", "it has already been used, and works once")
}

pub(crate) fn refuse(name: &'static str, why: &str) -> Error {
    Error::Trust(Fault::new(
        name,
        format_args!("the approval does not hold: {why}"),
        "Ask for a new one with `arbitraitor approve`.",
    ))
}
