//! Prints what the detector finds in each file, without the host: `describe [TYPE] FILE...`.

#![allow(clippy::print_stdout, reason = "printing is its job")]

use std::time::Instant;

use arbitraitor_detector_shell::Shell;
use arbitraitor_sdk::detector::{Context, Detector};
use arbitraitor_sdk::{Artifact, Location};

fn main() -> std::io::Result<()> {
    let mut files = std::env::args().skip(1).peekable();
    let media_type = files.next_if(|it| it.starts_with("text/") || it.starts_with("application/"));
    let context = Context::new(media_type.as_deref().unwrap_or("application/x-shellscript"));
    let line = |location: Option<Location>| location.map_or(0, |location| location.line);
    for file in files {
        let bytes = std::fs::read(&file)?;
        let start = Instant::now();
        let result = Shell::inspect(&Artifact::from_bytes(&bytes), &context);
        println!("{file}: {} bytes, {:?}", bytes.len(), start.elapsed());
        let Ok(report) = result.inspect_err(|failure| println!("  {failure:?}")) else { continue };
        for it in report.findings {
            println!(
                "  {:?} {} {file}:{} {}",
                it.severity,
                it.id,
                line(it.location),
                it.description
            );
        }
        for it in report.effects {
            println!("  {:?} {} [{}] line {}", it.kind, it.target, it.detail, line(it.location));
        }
        for it in report.children {
            println!("  child: {}, {} bytes", it.name, it.bytes.len());
        }
    }
    Ok(())
}
