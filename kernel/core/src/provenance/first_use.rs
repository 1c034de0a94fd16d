//! Trust on first use: remembers who signed for an address, and notices when they stop.

use serde::{Deserialize, Serialize};

use super::{
    Address, Attestation, Authority, Lapse, Place, Requirement,
    check::{MISSING, UNTRUSTED},
};
use crate::{Digest, Error, checked, files::PrivateDir, signing::FORMAT_VERSION, text::Untrusted};

const FOLDER: &str = "trust/addresses";

/// What is known of one address, whatever its query.
pub(crate) struct Memory<'a> {
    home: &'a PrivateDir,
    name: String,
    learns: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    format_version: u32,
    signers: Vec<Known>,
    /// Who takes their place if these bytes are released in spite of a lapse.
    pending: Option<(Digest, Vec<Known>)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Known {
    signer: Untrusted,
    /// What they signed last.
    digest: Digest,
    requirement: Requirement,
}

impl<'a> Memory<'a> {
    pub fn of(home: &'a PrivateDir, url: &str) -> Option<Self> {
        let name = format!("{}.json", Digest::of(Address::new(url)?.place).hex());
        Some(Self { home, name, learns: true })
    }

    /// Unless it `learns`, it only compares.
    pub fn learning(self, learns: bool) -> Self {
        Self { learns, ..self }
    }

    /// Compares who has signed `digest` with who signed before. Unless they are among `met`
    /// already, it has `check` look for the remembered signers, and adds what that finds.
    pub fn compare(
        &self,
        digest: Digest,
        met: &mut Vec<(Requirement, Attestation)>,
        check: impl Fn(&Requirement) -> Result<Attestation, Error>,
    ) -> Result<Option<Lapse>, Error> {
        let known = |met: &[_]| met.iter().filter_map(|it| Known::new(it, digest)).collect();
        let Some(old) = self.read()? else {
            let detail = "the record of who signed for this address is damaged".into();
            return Ok(Some(Lapse { signer_changed: false, detail }));
        };
        let (mut new, mut lost, mut failure): (Vec<_>, _, _) = (known(met), None, None);
        for last in &old.signers {
            let signs = |new: &[Known]| new.iter().any(|new| new.signer == last.signer);
            if signs(&new) {
                continue;
            }
            match check(&last.requirement) {
                Ok(found) => {
                    let is_news = met.iter().all(|(_, other)| other.signer != found.signer);
                    let pair = (last.requirement.clone(), found);
                    let known = Known::new(&pair, digest);
                    new.extend(
                        known.filter(|it| new.iter().all(|other| other.signer != it.signer)),
                    );
                    met.extend(is_news.then_some(pair));
                }
                Err(error) if error.fault().name == MISSING && last.was_handed(digest) => {
                    new.push(last.clone());
                }
                Err(error @ Error::Trust(_)) => failure = failure.or(Some(error)),
                // An outage says nothing of the publisher, and approving it would forget them.
                Err(error) => return Err(self.unreachable(error)),
            }
            lost = lost.or((!signs(&new)).then_some(last));
        }
        let Some(last) = lost else {
            let record = Record { signers: new, pending: None, ..old.clone() };
            return if record == old { Ok(None) } else { self.write(record).map(|()| None) };
        };
        let stranger = new.iter().find(|new| old.signers.iter().all(|it| it.signer != new.signer));
        let failure = failure.as_ref().map(Error::fault);
        let now = match (stranger, failure) {
            (Some(new), _) => format!("now {} signs", new.signer.raw()),
            (_, Some(fault)) if fault.name != MISSING => format!("now {}", fault.cause),
            _ => "now no signature is there".to_owned(),
        };
        let lapse = Lapse {
            signer_changed: stranger.is_some() || failure.is_some_and(|it| it.name == UNTRUSTED),
            detail: format!("{now}; {} signed sha256:{}…", last.signer.raw(), last.digest.short())
                .into(),
        };
        self.write(Record { pending: Some((digest, new)), ..old })?;
        Ok(Some(lapse))
    }

    /// `digest` is being released in spite of its lapse, so whoever signed it is the signer now.
    pub fn settle(&self, digest: Digest) -> Result<(), Error> {
        match self.read()?.map(|record| record.pending) {
            None => self.write(Record::default()),
            Some(Some((pending, signers))) if pending == digest => {
                self.write(Record { signers, ..Record::default() })
            }
            _ => Ok(()),
        }
    }

    fn unreachable(&self, error: Error) -> Error {
        let path = self.home.path().join(FOLDER).join(&self.name);
        error.reworded(|fault| {
            fault.cause =
                format!("the signature that it had before cannot be checked: {}", fault.cause);
            fault.remedy += &format!(" To forget its signer, remove {}", Untrusted::from(&*path));
        })
    }

    /// `None` if it is damaged.
    fn read(&self) -> Result<Option<Record>, Error> {
        let text = self.home.read(&format!("{FOLDER}/{}", self.name))?;
        let record = text.map_or(Some(Record::default()), |text| checked::parse(text).ok());
        Ok(record.filter(|record| record.format_version <= FORMAT_VERSION))
    }

    fn write(&self, record: Record) -> Result<(), Error> {
        if !self.learns {
            return Ok(());
        }
        let text = checked::json(&Record { format_version: FORMAT_VERSION, ..record });
        self.home.child(FOLDER)?.write(&self.name, &text)
    }
}

impl Known {
    /// Whether these very bytes were verified with a file that somebody named, and may since have
    /// tidied away.
    fn was_handed(&self, digest: Digest) -> bool {
        let signatures = self.requirement.signer.iter().flat_map(|signer| &signer.signature);
        let mut places = signatures.chain(&self.requirement.checksums);
        self.digest == digest && places.any(|place| matches!(place, Place::File(_)))
    }

    /// A project's keys are not remembered: they would outlive its folder.
    fn new(
        (requirement, attestation): &(Requirement, Attestation),
        digest: Digest,
    ) -> Option<Self> {
        let mut requirement =
            Some(requirement.clone()).filter(|it| it.authority != Authority::Project)?;
        requirement.authority = Authority::Remembered;
        requirement.checksums = requirement.checksums.as_ref().map(Place::public);
        let signer = requirement.signer.as_mut()?;
        signer.name = None;
        signer.signature = signer.signature.iter().map(Place::public).collect();
        Some(Self { signer: attestation.signer.clone()?, digest, requirement })
    }
}
