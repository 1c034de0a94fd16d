//! Calls an unpacker.
//!
//! It runs on a thread of its own, a few members ahead, so that the kernel can call other plugins
//! on each member while the next is being decompressed.

use std::{
    ops::ControlFlow,
    sync::mpsc::{SyncSender, sync_channel},
    thread,
    time::Instant,
};

use arbitraitor_core::plugins::{Archive, Call, Failure, Unpacked};
use wasmtime::{component::Resource, ensure, format_err};

use crate::{
    Admitted, Settings,
    bindings::{members, types, unpack::Context},
    convert,
    instance::{self, Artifact, MAX_RESULTS, State},
    limits::{Budget, Exceeded},
    runtime::{self, Loaded, Runtime},
};

const MAX_WRITE: usize = 1 << 20;
const MAX_PATH: usize = 4096;
/// Events cross in batches, since waking a thread costs more than a small member does.
const BATCH_BYTES: usize = 256 << 10;
const BATCHES_AHEAD: usize = 8;
/// What a member costs besides its contents, in the batch and on the clock.
const MEMBER_BYTES: usize = 512;

pub fn unpack(
    runtime: &Runtime,
    settings: &Settings,
    plugin: Admitted,
    call: Call,
    archive: Archive,
    sink: &mut dyn FnMut(Unpacked) -> ControlFlow<()>,
) -> Result<(), Failure> {
    let manifest = &plugin.entry.manifest;
    let Loaded::Unpacker(component) = runtime.load(plugin)? else {
        unreachable!("the kernel calls a plugin in its own world")
    };
    let budget = Budget::new(
        manifest,
        &settings.overrides,
        call.content.size(),
        archive.max_output,
        call.deadline,
    );
    let clock = budget.clock.clone();
    let context = Context {
        content_type: call.content_type.media_type().to_owned(),
        name: archive.name.to_owned(),
        settings: plugin.settings(settings),
    };
    let mut store = instance::store(&runtime.engine, &manifest.name, budget, settings.allow_random);
    let (sender, batches) = sync_channel(BATCHES_AHEAD);

    let work = move || {
        let table = &mut store.data_mut().table;
        let artifact = table.push(Artifact(call.content)).map_err(runtime::unavailable)?;
        let own = table.push(Sink::new(sender)).map_err(runtime::unavailable)?;
        let lent = Resource::new_borrow(own.rep());
        let result = runtime::executor()?.block_on(instance::timed(clock, async {
            let unpacker = component.instantiate_async(&mut store).await?;
            unpacker
                .arbitraitor_plugin_unpack()
                .call_unpack(&mut store, artifact, &context, lent)
                .await
        }));
        // What it found before failing counts too. If nobody is listening, nobody needs it.
        let _ = store.data_mut().table.delete(own).map(|mut sink| sink.flush());
        store.data().conclude(result)
    };
    thread::scope(|scope| {
        let worker =
            thread::Builder::new().spawn_scoped(scope, work).map_err(runtime::unavailable)?;
        // Leaving this loop closes the channel, which stops the unpacker at its next batch.
        for event in batches.into_iter().flatten() {
            let event = match event {
                Event::Member(member) => Unpacked::Member(convert::member(member)),
                Event::Bytes(bytes) => Unpacked::Bytes(bytes),
                Event::Hazard(found) => {
                    Unpacked::Hazard(convert::finding(manifest, *found)?.into())
                }
            };
            if sink(event).is_break() {
                return Ok(());
            }
        }
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

enum Event {
    Member(members::Member),
    Bytes(Vec<u8>),
    Hazard(Box<types::Finding>),
}

/// The host's side of the unpacker's sink.
pub struct Sink {
    sender: SyncSender<Vec<Event>>,
    batch: Vec<Event>,
    batch_bytes: usize,
    hazard_bytes: usize,
    in_file: bool,
}

impl Sink {
    fn new(sender: SyncSender<Vec<Event>>) -> Self {
        Self { sender, batch: Vec::new(), batch_bytes: 0, hazard_bytes: 0, in_file: false }
    }

    fn flush(&mut self) -> wasmtime::Result<()> {
        self.batch_bytes = 0;
        self.sender.send(std::mem::take(&mut self.batch)).map_err(|_| format_err!("it was stopped"))
    }
}

impl State {
    fn emit(&mut self, sink: &Resource<Sink>, event: Event, bytes: usize) -> wasmtime::Result<()> {
        let (sink, clock) = (self.table.get_mut(sink)?, &self.budget.clock);
        sink.batch.push(event);
        sink.batch_bytes += bytes + size_of::<Event>();
        clock.earn(bytes as u64);
        if sink.batch_bytes >= BATCH_BYTES {
            let start = Instant::now();
            sink.flush()?;
            clock.excuse(start.elapsed());
            clock.left()?;
        }
        Ok(())
    }
}

impl members::Host for State {}

impl members::HostSink for State {
    fn begin(&mut self, sink: Resource<Sink>, member: members::Member) -> wasmtime::Result<()> {
        let longest = member.path.len().max(member.target.as_ref().map_or(0, Vec::len));
        ensure!(longest <= MAX_PATH, "it gave a name of more than 4 KiB");
        self.table.get_mut(&sink)?.in_file = member.kind == members::MemberKind::File;
        self.emit(&sink, Event::Member(member), MEMBER_BYTES)
    }

    fn write(&mut self, sink: Resource<Sink>, bytes: Vec<u8>) -> wasmtime::Result<()> {
        ensure!(self.table.get(&sink)?.in_file, "it wrote bytes that belong to no file");
        ensure!(bytes.len() <= MAX_WRITE, "it wrote more than 1 MiB at once");
        let length = bytes.len();
        self.emit(&sink, Event::Bytes(bytes), length)
    }

    fn hazard(&mut self, sink: Resource<Sink>, finding: types::Finding) -> wasmtime::Result<()> {
        let total = &mut self.table.get_mut(&sink)?.hazard_bytes;
        *total += convert::weight(&finding);
        if *total > MAX_RESULTS {
            return Err(Exceeded::Output.into());
        }
        self.emit(&sink, Event::Hazard(finding.into()), 0)
    }

    fn drop(&mut self, sink: Resource<Sink>) -> wasmtime::Result<()> {
        self.table.delete(sink)?;
        Ok(())
    }
}
