//! Recognises code that unpacks itself, by a packer's marks or by how random it is.

use std::ops::Range;

use arbitraitor_sdk::{Artifact, Category, Confidence, Finding, Severity};

use crate::headers::Program;

/// How the names of packers' sections start.
const SECTIONS: [&str; 11] = [
    "UPX", "__XHDR", ".aspack", ".MPRESS", ".petite", ".themida", ".vmp", ".enigma", ".nsp",
    "PEC2", ".packed",
];
const SAMPLES: u64 = 16;
const SAMPLE: u64 = 4096;
/// In bits for each byte. Machine code stays below 7, and compressed data nears 8.
const PACKED_ENTROPY: f64 = 7.5;

pub fn find(artifact: &Artifact, programs: &[Program]) -> Option<Finding> {
    let (confidence, why) = programs.iter().find_map(|program| {
        let marked =
            mark(artifact, program).map(|mark| format!("It has the packer's mark {mark}."));
        marked.map(|why| (Confidence::High, why)).or_else(|| {
            let bits = entropy(artifact, &program.code).filter(|&bits| bits > PACKED_ENTROPY)?;
            Some((Confidence::Medium, format!("Its code has {bits:.1} bits of entropy in a byte.")))
        })
    })?;
    let finding =
        Finding::new("binary:packed", Category::Obfuscation, Severity::Medium, "Is packed");
    Some(Finding { confidence, ..finding.described(why) })
}

fn mark<'a>(artifact: &Artifact, program: &'a Program) -> Option<&'a str> {
    let is_packers = |name: &&String| SECTIONS.iter().any(|start| name.starts_with(start));
    let section = program.sections.iter().find(is_packers).map(String::as_str);
    // A packed ELF file has no sections, and this stamp just after its headers.
    section.or_else(|| memchr::memmem::find(&artifact.read(0, 1024), b"UPX!").map(|_| "UPX!"))
}

/// Measured on samples spread over the largest piece of code, unless that is too small to tell.
fn entropy(artifact: &Artifact, code: &[Range<u64>]) -> Option<f64> {
    let largest = code.iter().max_by_key(|range| range.end - range.start)?;
    let length = largest.end - largest.start;
    let samples = (length / SAMPLE).min(SAMPLES);
    let stride = length.checked_div(samples)?;
    let mut counts = [0u32; 256];
    for sample in 0..samples {
        for byte in artifact.read(largest.start + sample * stride, SAMPLE as usize) {
            counts[usize::from(byte)] += 1;
        }
    }
    let total = (samples * SAMPLE) as f64;
    let shares =
        counts.into_iter().filter(|&count| count > 0).map(|count| f64::from(count) / total);
    Some(shares.map(|share| -share * share.log2()).sum())
}
