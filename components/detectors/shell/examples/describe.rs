//! Prints what the detector finds in each file, without the host: `describe [TYPE] FILE...`.

use std::io::Write;
use std::time::Instant;

use arbitraitor_detector_shell::Shell;
use arbitraitor_sdk::detector::{Context, Detector};
use arbitraitor_sdk::{Artifact, Location};

fn main() -> std::io::Result<()> {
    let mut files = std::env::args().skip(1).peekable();
    let media_type = files.next_if(|it| it.starts_with("text/") || it.starts_with("application/"));
    let context = Context::new(media_type.as_deref().unwrap_or("application/x-shellscript"));
    let line = |location: Option<Location>| location.map_or(0, |location| location.line);
    let mut out = std::io::stdout().lock();
    for file in files {
        let bytes = std::fs::read(&file)?;
        let start = Instant::now();
        let result = Shell::inspect(&Artifact::from_bytes(&bytes), &context);
        writeln!(out, "{file}: {} bytes, {:?}", bytes.len(), start.elapsed())?;
        let report = match result {
            Ok(report) => report,
            Err(failure) => {
                writeln!(out, "  {failure:?}")?;
                continue;
            }
        };
        for it in report.findings {
            writeln!(
                out,
                "  {:?} {} {file}:{} {}",
                it.severity,
                it.id,
                line(it.location),
                it.description
            )?;
        }
        for it in report.effects {
            writeln!(
                out,
                "  {:?} {} [{}] line {}",
                it.kind,
                it.target,
                it.detail,
                line(it.location)
            )?;
        }
        for it in report.children {
            writeln!(out, "  child: {}, {} bytes", it.name, it.bytes.len())?;
        }
    }
    Ok(())
}
