//! Holds a bundle's log entries and timestamps to the user's policy.

use arbitraitor_sdk::provenance::{Reason, Rejection};
use jiff::Timestamp;
use sigstore_trust_root::TrustedRoot;
use sigstore_types::LogIndex;

use crate::{
    Checked, Signed, bad_trust, bundle::Material, claims::Claims, entry, expired, log::Log,
    timestamp, untrusted,
};

/// Seconds by which this machine's clock may lag a log's or a timestamp authority's.
const SKEW: i64 = 300;

#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    Proof,
    Promise,
    Both,
    Optional,
    None,
}

impl Policy {
    pub fn read(given: &[String]) -> Checked<Self> {
        if given.iter().any(|other| *other != given[0]) {
            return Err(bad_trust("there is more than one log policy"));
        }
        match given.first().map_or("proof", String::as_str) {
            "proof" => Ok(Self::Proof),
            "promise" => Ok(Self::Promise),
            "both" => Ok(Self::Both),
            "optional" => Ok(Self::Optional),
            "none" => Ok(Self::None),
            _ => Err(bad_trust("the log policy must be proof, promise, both, optional or none")),
        }
    }

    fn needs_entry(self) -> bool {
        !matches!(self, Self::Optional | Self::None)
    }
}

/// What was verified, as opposed to what the bundle carries.
#[derive(Default)]
pub struct Evidence {
    /// Every time at which a timestamp or a log's promise saw the signature, earliest first.
    pub times: Vec<Timestamp>,
    timestamps: usize,
    entries: usize,
    proofs: usize,
    promises: usize,
    index: Option<LogIndex>,
}

impl Evidence {
    pub fn verify(
        signed: &Signed,
        policy: Policy,
        root: &TrustedRoot,
        now: Timestamp,
    ) -> Checked<Self> {
        let mut found = Self::default();
        for stamp in &signed.bundle.timestamps {
            match timestamp::verify(stamp, &signed.bundle.signature, root)? {
                Some(time) => found.times.push(time),
                None if policy == Policy::None => {}
                None => {
                    return Err(untrusted("the timestamp's authority is not in the trusted root"));
                }
            }
        }
        found.timestamps = found.times.len();
        let stamped = found.times.iter().max().copied();
        for entry in &signed.bundle.entries {
            entry::records(entry, signed)?;
            let Some(log) = Log::of(entry, root)? else {
                if policy.needs_entry() {
                    return Err(untrusted("the log entry's log is not in the trusted root"));
                }
                continue;
            };
            let promised = log.promise()?;
            let proved = log.proof(promised.or(stamped).unwrap_or(now))?;
            found.entries += 1;
            found.promises += usize::from(promised.is_some());
            found.proofs += usize::from(proved.is_some());
            found.times.extend(promised);
            // A proof covers the position in one tree, which need not be the index in the whole log.
            if promised.is_some() || proved == Some(entry.log_index) {
                found.index.get_or_insert(entry.log_index);
            }
        }
        found.times.sort();
        if let Some(time) =
            found.times.last().filter(|time| time.as_second() > now.as_second() + SKEW)
        {
            return Err(expired(format!("the bundle is dated {time}, which is in the future")));
        }
        let Some(lack) = found.lack(policy) else { return Ok(found) };
        let remedy = match signed.bundle.material {
            Material::Key { .. } => {
                ", though the key's signature holds: --tlog-policy none accepts that alone"
            }
            Material::Certified(_) => "",
        };
        Err(Rejection::new(Reason::Other, format!("{lack}{remedy}")))
    }

    pub fn claim(&self, claims: &mut Claims) {
        claims.add("signed-at", self.times.first());
        claims.add("log-index", self.index);
        claims.evidence("inclusion-proof", self.proofs > 0);
        claims.evidence("inclusion-promise", self.promises > 0);
        claims.evidence("timestamp", self.timestamps > 0);
    }

    fn lack(&self, policy: Policy) -> Option<&'static str> {
        match policy {
            Policy::None => None,
            _ if policy.needs_entry() && self.entries == 0 => {
                Some("the bundle has no transparency log entry")
            }
            Policy::Proof | Policy::Both if self.proofs < self.entries => {
                Some("a log entry has no inclusion proof")
            }
            Policy::Promise | Policy::Both if self.promises < self.entries => {
                Some("a log entry has no inclusion promise")
            }
            _ if self.proofs + self.timestamps == 0 => {
                Some("the bundle has neither an inclusion proof from a trusted log nor a timestamp")
            }
            _ => None,
        }
    }
}
