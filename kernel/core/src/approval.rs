//! A person's signed consent to one plan, and the record that it has been used.

use std::{path::Path, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Digest, Error, Fault, Home,
    plan::{Plan, Proposal, Term},
    policy::Verdict,
    receipt::Origin,
    signing::{Kind, Unverified},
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

/// Who allowed a release.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Authorization {
    /// How.
    pub method: Method,
    /// The id of the approval that was issued or presented.
    pub approval_id: Option<Untrusted>,
    /// The key that signed it.
    pub approver_key: Option<Digest>,
}

/// What an approval file signs.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Approval {
    pub format_version: u32,
    pub id: String,
    /// Whether it works until it expires, rather than once.
    pub standing: bool,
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

/// An approval that a trusted key signed. It authorises nothing until it is redeemed.
pub(crate) struct Presented {
    approval: Approval,
    signer: Digest,
}

impl Presented {
    pub fn read(home: &Home, path: &Path) -> Result<Self, Error> {
        let verified = home.read_signed(Kind::Approval, path)?;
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
        let Approval { id, plan, .. } = &self.approval;
        if Timestamp::now() >= plan.expiry {
            return Err(refuse("approval_expired", &format!("it expired at {}", plan.expiry)));
        }
        if revoked.contains(id) || home.dir.read(&format!("{REVOKED}/{id}"))?.is_some() {
            return Err(refuse("approval_revoked", "it has been revoked"));
        }
        if home.dir.read(&format!("{SPENT}/{id}"))?.is_some() {
            return Err(spent());
        }
        Ok(())
    }

    /// Checks that `plan` is the one approved, and that nothing worse has come to light.
    pub fn check_covers(&self, plan: &Plan, verdict: Verdict) -> Result<(), Error> {
        let differences = plan.differences(&self.approval.plan);
        if !differences.is_empty() {
            let cause =
                format!("it is for another plan, which differs in {}", differences.join(", "));
            return Err(refuse("plan_mismatch", &cause));
        }
        if verdict > self.approval.verdict {
            let cause = format!("the verdict was {}, and is now {verdict}", self.approval.verdict);
            return Err(refuse("verdict_worse", &cause));
        }
        Ok(())
    }

    /// Uses it up, durably. Of several racing callers exactly one succeeds.
    pub fn redeem(self, home: &Home, revoked: &[String]) -> Result<Authorization, Error> {
        self.check_live(home, revoked)?;
        let Approval { id, standing, .. } = self.approval;
        let now = Timestamp::now().to_string();
        if !standing && !home.dir.child(SPENT)?.create(&id, now.as_bytes())? {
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
    home.dir.child(REVOKED)?.write(&id, Timestamp::now().to_string().as_bytes())?;
    Ok(id)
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
