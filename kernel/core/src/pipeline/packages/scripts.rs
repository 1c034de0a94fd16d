//! Takes each thing that a package would run through the states, as a part of the call.

use std::{collections::HashMap, fs::File, path::Path};

use crate::{
    ContentType, Digest, Error, Fault,
    finding::Finding,
    inspection::{Inspection, own},
    packages::{
        Code, Locked, Manager, Package, ScriptState, Scripts, approvals, redact, redact_command,
    },
    pipeline::{Decided, Expectations, Inspected, Job, Source, Stored, Verified},
    policy::{Purpose, Verdict},
    receipt::{Origin, SourceKind},
    signing::canonical_digest,
    source::{Hop, Sink as _, Transport},
    store::Object,
    text::Untrusted,
};

/// Remembers its verdicts, since several rounds may list the same package.
#[derive(Default)]
pub(super) struct Judge {
    local: HashMap<(Untrusted, Digest), Verdict>,
    remote: HashMap<(String, Option<Digest>), (Digest, Verdict)>,
    reported: HashMap<Digest, Verdict>,
}

impl Judge {
    pub fn package(
        &mut self,
        job: &mut Job,
        manager: &dyn Manager,
        package: &Package,
    ) -> Result<Locked, Error> {
        let mut locked = Locked {
            name: redact(&package.name),
            version: redact(&package.version),
            source: package.source.as_deref().map(redact),
            integrity: package.integrity.as_deref().map(Untrusted::from),
            scripts: None,
        };
        if package.code.is_empty() {
            return Ok(locked);
        }
        let label = locked.label();
        let within = |name: &str| Untrusted::from(format!("{} {name}", label.raw()));
        let (mut commands, mut files, mut bound) = (Vec::new(), Vec::new(), Vec::new());
        let mut verdict = Verdict::Pass;
        for code in &package.code {
            let (name, (digest, judged)) = match code {
                Code::Command { event, command } => {
                    let events = [event.as_str()].into_iter().chain(std::iter::repeat(""));
                    commands.extend(events.map(Untrusted::from).zip(redact_command(command)));
                    let object = spool(job, command.as_bytes(), event)?;
                    (&**event, self.local(job, within(event), object, Some(ContentType::Shell))?)
                }
                Code::Implied { event, text } => {
                    commands.push((event.as_str().into(), redact(text)));
                    (&**event, (Digest::of(text), Verdict::Pass))
                }
                Code::File(path) => {
                    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
                    let object = read(job, path).inspect_err(|_| {
                        job.receipt.verdict = job.receipt.verdict.max(Some(Verdict::Incomplete));
                    })?;
                    let judged = self.local(job, within(name), object, None)?;
                    files.push((path.as_path().into(), judged.0));
                    (name, judged)
                }
                Code::Archive { url, digest } => {
                    let judged = self.remote(job, manager, &label, url, *digest)?;
                    files.push((redact(url), judged.0));
                    ("", judged)
                }
            };
            bound.push((name, digest));
            verdict = verdict.max(judged);
        }
        // With a digest, the same package from another mirror is the same package.
        let origin = package.integrity.as_deref().or(locked.source.as_ref().map(Untrusted::raw));
        let digest = canonical_digest(&(&package.name, &package.version, origin, bound));
        let mut state = ScriptState::Approved;
        if !approvals::covers(job.gate.home, digest, verdict)? {
            state = if package.always_runs { ScriptState::Unstoppable } else { ScriptState::Off };
            let reported = match self.reported.get(&digest) {
                Some(reported) => *reported,
                None => job.judge_findings(vec![own::package_script(label.raw(), state)])?,
            };
            self.reported.insert(digest, reported);
            verdict = verdict.max(reported);
        }
        locked.scripts = Some(Scripts { commands, files, digest, verdict, state });
        Ok(locked)
    }

    fn local(
        &mut self,
        job: &mut Job,
        name: Untrusted,
        object: Object,
        run_as: Option<ContentType>,
    ) -> Result<(Digest, Verdict), Error> {
        let key = (name.clone(), object.digest());
        if let Some(verdict) = self.local.get(&key) {
            return Ok((key.1, *verdict));
        }
        let judged = job.judge(name, |part| Stored::local(part, object, run_as))?;
        self.local.insert(key, judged.1);
        Ok(judged)
    }

    fn remote(
        &mut self,
        job: &mut Job,
        manager: &dyn Manager,
        label: &Untrusted,
        url: &str,
        digest: Option<Digest>,
    ) -> Result<(Digest, Verdict), Error> {
        let key = (url.to_owned(), digest);
        if let Some(judged) = self.remote.get(&key) {
            return Ok(*judged);
        }
        let remote = manager.remote(url)?;
        let judged = job.judge(Untrusted::default(), |part| {
            let stored = match digest.filter(|it| part.gate.home.store.check(*it).is_ok()) {
                Some(digest) => stored_earlier(part, digest, remote.redacted_url())?,
                None => {
                    let expect = Expectations { digest, ..Expectations::default() };
                    Stored::retrieve(part, Source::Remote(remote), &expect)?
                }
            };
            let name = crate::pipeline::inspected::file_name(part.receipt.source.raw());
            part.receipt.source = format!("{} {name}", label.raw()).into();
            Ok(stored)
        })?;
        Ok(*self.remote.entry(key).or_insert(judged))
    }
}

impl<'a> Job<'a> {
    /// Judges findings that belong to no artifact, and adds them to the receipt.
    pub(super) fn judge_findings(&mut self, findings: Vec<Finding>) -> Result<Verdict, Error> {
        let mut part = self.for_package(self.receipt.source.clone());
        let nothing = Stored::local(&mut part, spool(self, [].as_slice(), "")?, None)?;
        let inspected =
            Inspected::new(&mut part, Verified::unsignable(nothing), None)?.with(findings.clone());
        let verdict = Decided::new(&mut part, inspected, Purpose::Install)?.verdict();
        self.receipt.inspection.findings.extend(findings);
        self.receipt.detector_snapshot_digest = part.receipt.detector_snapshot_digest;
        // There was no artifact, so the payload graph stays as it is.
        let Inspection { payloads, payload_count, .. } = &mut self.receipt.inspection;
        let graph = (std::mem::take(payloads), *payload_count);
        self.absorb_part(part);
        (self.receipt.inspection.payloads, self.receipt.inspection.payload_count) = graph;
        Ok(verdict)
    }

    fn judge(
        &mut self,
        name: Untrusted,
        store: impl FnOnce(&mut Job) -> Result<Stored, Error>,
    ) -> Result<(Digest, Verdict), Error> {
        let mut part = self.for_package(name);
        let stored = store(&mut part)?;
        let decided = part.decide(Verified::unsignable(stored), Purpose::Install, None)?;
        let object = decided.inspected().stored().object();
        if decided.verdict() > Verdict::Warn {
            // The package may be about to be removed, and this is the evidence.
            self.gate.home.store.keep(object)?;
        }
        for found in &mut part.receipt.inspection.findings {
            found.description = redact(found.description.raw());
            found.evidence = found.evidence.as_ref().map(|evidence| redact(evidence.raw()));
        }
        self.absorb_part(part);
        Ok((object.digest(), decided.verdict()))
    }

    /// Unlike a run's download, a package is judged while the person can be asked.
    fn for_package(&self, name: Untrusted) -> Job<'a> {
        Job { audit_override: self.audit_override, ..self.for_part(name) }
    }

    fn absorb_part(&mut self, part: Job) {
        self.receipt.absorb(&part.receipt);
        self.receipt.audit_override = part.receipt.audit_override;
    }
}

/// An archive that needs no download. Policy still sees the host that its package names.
fn stored_earlier(job: &mut Job, digest: Digest, url: Untrusted) -> Result<Stored, Error> {
    let host = url.raw().split('/').nth(2).unwrap_or_default();
    let host =
        host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |(host, _)| host);
    let hop = Hop { host: host.trim_end_matches('.').into(), url: url.clone(), ..Hop::default() };
    let transport = Some(Transport { hops: vec![hop], end_verified: true, ..Transport::default() });
    job.receipt.source = url;
    let origin = Origin { transport, expected_digest: Some(digest), ..Origin::of(SourceKind::Url) };
    Stored::from_store(job, digest, origin)
}

fn read(job: &Job, path: &Path) -> Result<Object, Error> {
    let name = Untrusted::from(path);
    // Opening a pipe would wait for a writer.
    let file =
        if path.is_file() { File::open(path) } else { Err(std::io::ErrorKind::NotFound.into()) };
    spool(job, file.map_err(|error| unreadable(name.raw(), &error))?, name.raw())
}

fn spool(job: &Job, mut from: impl std::io::Read, name: &str) -> Result<Object, Error> {
    let mut spool = job.gate.home.store.spool(job.gate.settings.max_bytes, None)?;
    let mut buffer = vec![0; 64 << 10];
    loop {
        match from.read(&mut buffer).map_err(|error| unreadable(name, &error))? {
            0 => return Ok(spool.finish()),
            length => spool.write(&buffer[..length])?,
        }
    }
}

fn unreadable(name: &str, error: &std::io::Error) -> Error {
    Error::Plugin(Fault::new(
        "incomplete",
        format_args!("{} would run, and cannot be read: {error}", Untrusted::from(name)),
        "Check that the package is whole, and that you may read its files.",
    ))
}
