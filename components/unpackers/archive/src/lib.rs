//! Opens zip and tar archives, and gzip, xz, bzip2 and zstd files.
//!
//! Headers are parsed here and not by an archive library, because a library settles conflicting
//! headers silently, and those conflicts are what has to be reported.

mod compressed_file;
mod compression;
mod error;
mod hazard;
mod name;
mod output;
mod source;
mod tar;
mod tree;
mod zip;

use arbitraitor_sdk::unpacker::{Context, Sink, Unpacker};
use arbitraitor_sdk::{Artifact, Failure};

use compression::Codec;
use output::Output;
use source::Source;

/// The `archive` unpacker.
pub struct Archive;

impl Unpacker for Archive {
    fn unpack(artifact: &Artifact, context: &Context, sink: &mut dyn Sink) -> Result<(), Failure> {
        let mut output = Output::new(sink);
        let mut source = Source::new(*artifact, 0..artifact.size());
        let name = &context.name;
        let result = match context.content_type.as_str() {
            "application/zip" => zip::unpack(*artifact, &mut output),
            "application/x-tar" => tar::unpack(&mut source, &mut output),
            other => {
                let codec = Codec::for_media_type(other)
                    .ok_or_else(|| Failure::Broken(format!("cannot open {other}")))?;
                compressed_file::unpack(codec, &mut source, name, &mut output)
            }
        };
        output
            .survive(result)
            .and_then(|()| output.finish())
            .map_err(|limit| Failure::Limit(limit.to_string()))
    }
}

arbitraitor_sdk::export_unpacker!(Archive);
