//! First state: the artifact is in the store, whole, and is what the user said to expect.

use rustix::fs::{Mode, OFlags};

use super::{
    Expectations, Job, Source,
    arriving::{Watched, copy, unreadable},
    decided,
};
use crate::{
    ContentType, Digest, Error, Fault, IoContext,
    approval::Presented,
    changes::ChangeSet,
    content_type::HEAD,
    egress::{Exchange, Head},
    files::PrivateDir,
    inspection::Seen,
    project,
    provenance::{Place, first_use::Memory},
    receipt::{Origin, Receipt, SourceKind},
    release::marks,
    source::{Sink as _, Transport},
    store::{Object, check_size},
};

pub(super) struct Stored {
    object: Object,
    head: Vec<u8>,
    content_type: ContentType,
    origin: Origin,
    /// The fingerprint of the address that it has just come from.
    address: Option<Digest>,
    /// The file that it has just come from.
    file: Option<Place>,
    /// Whether the user named it, as against a run or a wrapped tool.
    is_named: bool,
    /// Its manifest, if it is a change set.
    changes: Option<ChangeSet>,
    is_piece: bool,
}

impl Stored {
    /// Reads the source, once.
    pub fn retrieve(job: &mut Job, source: Source, expect: &Expectations) -> Result<Self, Error> {
        let (kind, name) = match &source {
            Source::Remote(remote) => (SourceKind::Url, remote.redacted_url()),
            Source::File(path) => {
                (SourceKind::File, std::path::absolute(path).as_deref().unwrap_or(path).into())
            }
            Source::Stdin(_) => (SourceKind::Stdin, "-".into()),
            Source::Command { folder, .. } => (SourceKind::Command, folder.as_str().into()),
        };
        job.receipt.source = name.clone();
        if let Source::Remote(remote) = &source {
            job.screen(&Seen::address(remote.place()))?;
        }
        let agent = job.gate.settings.agent.as_ref();
        if let Some(agent) = agent {
            agent.check_source(&name, &Origin::of(kind))?;
        }
        let origin = job.receipt.origin.insert(Origin {
            expected_digest: expect.digest,
            expected_type: expect.content_type,
            also_inspected_as: expect.also_as,
            ..Origin::of(kind)
        });
        let mut intake = job.gate.home.store.intake(job.gate.settings.max_bytes)?;
        let (mut address, mut file) = (None, None);
        match source {
            Source::Remote(remote) => {
                address = Some(remote.fingerprint());
                let mut sink =
                    Watched { intake: &mut intake, person: job.gate.person, total: None };
                remote.retrieve(&mut sink, origin.transport.insert(Transport::default()))?;
            }
            Source::File(path) => {
                let absolute = std::path::absolute(&path).unwrap_or(path.clone());
                file = Some(Place::File(absolute.to_string_lossy().into_owned()));
                // Opening a pipe waits for its writer, where no deadline could end the wait.
                let flags =
                    if job.scope.deadline.is_some() { OFlags::NONBLOCK } else { OFlags::empty() };
                let file = match agent {
                    Some(agent) => agent.open(&path, job.gate.home)?,
                    None => rustix::fs::open(
                        path,
                        flags | OFlags::RDONLY | OFlags::CLOEXEC,
                        Mode::empty(),
                    )
                    .map_err(|error| unreadable(&name, &error.into()))?
                    .into(),
                };
                origin.marks = marks::read(&file);
                copy(file, &name, &mut intake, job.scope.deadline)?;
            }
            Source::Stdin(file) => {
                origin.marks = marks::read(&file);
                copy(file, &"standard input".into(), &mut intake, job.scope.deadline)?;
            }
            Source::Command { line, .. } => intake.write(project::script(&line).as_bytes())?,
        }
        if intake.size() == 0 && expect.digest != Some(Digest::of([])) {
            return Err(Error::Retrieval(Fault::new(
                "empty",
                "the source is empty",
                "Check the address or path, and that whatever produced it did not fail.",
            )));
        }
        let origin = origin.clone();
        Ok(Self { address, file, ..Self::new(job, intake.commit()?, origin)? })
    }

    /// The bytes that an earlier operation judged.
    pub fn from_receipt(job: &mut Job, earlier: Receipt) -> Result<Self, Error> {
        job.receipt.source = earlier.source.clone();
        let (Some(digest), Some(origin), Some(_)) =
            (earlier.artifact_digest, earlier.origin.clone(), earlier.verdict)
        else {
            return Err(Error::Trust(Fault::new(
                "nothing_to_approve",
                "that receipt's operation ended before a verdict, so there is nothing to approve",
                "See why with `arbitraitor explain`, then inspect the source again.",
            )));
        };
        // It is judged afresh in any case. This only keeps the earlier refusal's words.
        if earlier.deciding_digest.and_then(|digest| job.exception(digest)).is_none() {
            decided::refuse_unapprovable(&earlier)?;
        }
        job.receipt.history = earlier.history;
        Self::from_store(job, digest, origin)
    }

    /// The bytes that a person approved.
    pub fn from_approval(job: &mut Job, presented: &Presented) -> Result<Self, Error> {
        let approval = presented.approval();
        Self::from_store(job, approval.plan.artifact_digest, approval.origin.clone())
    }

    pub fn from_store(job: &mut Job, digest: Digest, origin: Origin) -> Result<Self, Error> {
        Self::new(job, job.gate.home.store.lease(digest)?, origin)
    }

    /// The reply to a run's request.
    pub fn brokered(job: &mut Job, exchange: &mut dyn Exchange) -> Result<(Self, Head), Error> {
        let mut intake = job.gate.home.store.intake(job.gate.settings.max_bytes)?;
        let mut transport = Transport::default();
        let head = exchange.retrieve(&mut intake, &mut transport)?;
        let origin = Origin { transport: Some(transport), ..Origin::of(SourceKind::Url) };
        Ok((Self::new(job, intake.commit()?, origin)?, head))
    }

    /// The same reply without its body.
    pub fn emptied(self, job: &mut Job) -> Result<Self, Error> {
        Self::new(job, job.gate.home.store.intake(0)?.commit()?, self.origin)
    }

    /// Something that a wrapped call retrieved, and that has no place in the store.
    pub fn spooled(
        job: &mut Job,
        object: Object,
        transport: Transport,
        is_piece: bool,
    ) -> Result<Self, Error> {
        let origin = Origin { transport: Some(transport), ..Origin::of(SourceKind::Url) };
        Ok(Self { is_piece, ..Self::new(job, object, origin)? })
    }

    /// Something of a package on this machine, with the type that it is sure to be run as.
    pub fn local(
        job: &mut Job,
        object: Object,
        run_as: Option<ContentType>,
    ) -> Result<Self, Error> {
        Self::new(job, object, Origin { also_inspected_as: run_as, ..Origin::of(SourceKind::File) })
    }

    /// A command that is to follow a commit.
    pub fn command(job: &mut Job, script: Object) -> Result<Self, Error> {
        Self::new(job, script, Origin::of(SourceKind::Command))
    }

    /// What a rehearsal wrote. Policy sees it as coming from where its `script` did.
    pub fn change_set(job: &mut Job, digest: Digest, script: Origin) -> Result<Self, Error> {
        let object = job.gate.home.store.lease(digest)?;
        let changes = Some(ChangeSet::read(&object.content())?);
        job.receipt.artifact_digest = Some(digest);
        job.receipt.size_bytes = Some(object.size());
        let (head, content_type) = (Vec::new(), ContentType::Binary);
        Ok(Self {
            object,
            head,
            content_type,
            origin: script,
            address: None,
            file: None,
            is_named: false,
            changes,
            is_piece: false,
        })
    }

    /// Whether it was cut from something that is judged as well.
    pub fn is_piece(&self) -> bool {
        self.is_piece
    }

    pub fn changes(&self) -> Option<&ChangeSet> {
        self.changes.as_ref()
    }

    pub fn object(&self) -> &Object {
        &self.object
    }

    pub fn head(&self) -> &[u8] {
        &self.head
    }

    pub fn content_type(&self) -> ContentType {
        self.content_type
    }

    pub fn address(&self) -> Option<Digest> {
        self.address
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    pub fn is_named(&self) -> bool {
        self.is_named
    }

    /// The file or the address that was named.
    pub fn place(&self) -> Option<Place> {
        self.file.clone().or_else(|| self.addresses().into_iter().next().map(Place::Url))
    }

    /// Each address on the way to it.
    pub fn addresses(&self) -> Vec<String> {
        self.origin.transport.as_ref().map(Transport::addresses).unwrap_or_default()
    }

    /// Whether it came by an address whose query was not recorded.
    pub fn has_lost_a_query(&self) -> bool {
        let mut hops = self.origin.transport.iter().flat_map(|transport| &transport.hops);
        hops.any(|hop| hop.place.is_none() && hop.url.raw().contains('?'))
    }

    /// What is known of the signers of the address that the user named.
    pub fn memory<'a>(&self, home: &'a PrivateDir) -> Option<Memory<'a>> {
        Memory::of(home, self.addresses().first().filter(|_| self.is_named)?)
    }

    fn new(job: &mut Job, object: Object, origin: Origin) -> Result<Self, Error> {
        check_size(object.size(), job.gate.settings.max_bytes)?;
        if let Some(agent) = job.gate.settings.agent.as_ref().filter(|_| !job.is_part) {
            agent.check_source(&job.receipt.source, &origin)?;
        }
        let head = object.content().read(0, HEAD).cannot("read the stored artifact")?;
        let is_command = origin.kind == SourceKind::Command;
        if let Some(line) = head.strip_prefix(project::SHEBANG.as_bytes()).filter(|_| is_command) {
            let line = String::from_utf8_lossy(line);
            job.receipt.command = Some(arbitraitor_lines::mask(line.trim_end()).as_ref().into());
        }
        let content_type = ContentType::sniff(&head);
        tracing::info!("stored {} ({content_type}, {} bytes)", object.digest(), object.size());
        job.receipt.origin = Some(origin.clone());
        job.receipt.artifact_digest = Some(object.digest());
        job.receipt.content_type = Some(content_type);
        job.receipt.size_bytes = Some(object.size());
        let stored = Self {
            object,
            head,
            content_type,
            origin,
            address: None,
            file: None,
            is_named: !job.is_part && job.receipt.wrapped.is_none(),
            changes: None,
            is_piece: false,
        };
        // Neither a command nor a health check has an artifact for a project to pin.
        let has_none = is_command || job.receipt.wrapped.is_some() && stored.object.size() == 0;
        stored.check(job.gate.settings.project_pin.filter(|_| !job.is_part && !has_none))?;
        Ok(stored)
    }

    fn check(&self, project_pin: Option<Digest>) -> Result<(), Error> {
        let digest = self.object.digest();
        if let Some(expected) = [self.origin.expected_digest, project_pin]
            .into_iter()
            .flatten()
            .find(|pin| *pin != digest)
        {
            return Err(Error::Trust(Fault::new(
                "digest_mismatch",
                format_args!("the digest is {digest}, and {expected} was expected"),
                "The bytes have changed. Find out why before you update the pinned digest.",
            )));
        }
        match self.origin.expected_type {
            Some(expected) if expected != self.content_type => Err(Error::Content(Fault::new(
                "type_mismatch",
                format_args!("the type is {}, and {expected} was expected", self.content_type),
                "Check the address, or change --expected-type.",
            ))),
            _ => Ok(()),
        }
    }
}
