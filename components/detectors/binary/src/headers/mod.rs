//! Reads what each format's headers say into one shape. Symbols are never loaded.

mod elf;
mod macho;
mod pe;
mod reader;

use std::ops::Range;

use arbitraitor_sdk::Artifact;
use object::FileKind;
use object::elf::{FileHeader32, FileHeader64};
use object::macho::{FatArch32, FatArch64};
use object::pe::{ImageNtHeaders32, ImageNtHeaders64};

use reader::Reader;

/// One program. A fat Mach-O file holds several.
pub struct Program {
    pub format: &'static str,
    pub bits: u8,
    pub architecture: String,
    pub role: &'static str,
    /// Whether it needs shared libraries, if it is linked at all.
    pub is_dynamic: Option<bool>,
    pub has_signature: bool,
    /// The names of its sections or segments.
    pub sections: Vec<String>,
    /// Where its executable parts are in the artifact.
    pub code: Vec<Range<u64>>,
}

/// What is wrong with the headers.
pub struct Malformed(pub String);

type Data<'a, 'b> = &'a Reader<'b>;

pub fn read(artifact: &Artifact) -> Result<Vec<Program>, Malformed> {
    let data = &Reader::new(*artifact);
    let whole = 0..artifact.size();
    Ok(match FileKind::parse(data)? {
        FileKind::Elf32 => vec![elf::read::<FileHeader32<_>>(data, artifact)?],
        FileKind::Elf64 => vec![elf::read::<FileHeader64<_>>(data, artifact)?],
        FileKind::Pe32 => vec![pe::read::<ImageNtHeaders32>(data, &whole)?],
        FileKind::Pe64 => vec![pe::read::<ImageNtHeaders64>(data, &whole)?],
        FileKind::MachOFat32 => macho::read_fat::<FatArch32>(data, &whole)?,
        FileKind::MachOFat64 => macho::read_fat::<FatArch64>(data, &whole)?,
        _ => vec![macho::read(data, &whole)?],
    })
}

impl From<object::Error> for Malformed {
    fn from(error: object::Error) -> Self {
        Self(error.to_string())
    }
}

/// Where the part at `offset` in `file` is in the artifact.
fn part(file: &Range<u64>, (offset, size): (u64, u64)) -> Result<Range<u64>, Malformed> {
    match offset.checked_add(size) {
        _ if size == 0 => Ok(file.start..file.start),
        Some(end) if end <= file.end - file.start => Ok(file.start + offset..file.start + end),
        _ => Err(Malformed("A part of it lies past the end of the file".to_owned())),
    }
}

fn architecture(known: &[(u32, &str)], machine: u32) -> String {
    let name = known.iter().find(|(number, _)| *number == machine);
    name.map_or_else(|| format!("processor {machine:#x}"), |(_, name)| (*name).to_owned())
}
