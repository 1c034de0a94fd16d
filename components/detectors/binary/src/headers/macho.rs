//! Mach-O files, alone or several in a fat file.

use std::ops::Range;

use object::macho::*;
use object::read::macho::{FatArch, MachHeader, MachOFatFile, Section, Segment};
use object::{Endianness, FileKind, ReadRef};

use super::{Data, Malformed, Program, architecture, part};

const MACHINES: [(u32, &str); 6] = [
    (CPU_TYPE_X86, "x86"),
    (CPU_TYPE_X86_64, "x86-64"),
    (CPU_TYPE_ARM, "ARM"),
    (CPU_TYPE_ARM64, "ARM64"),
    (CPU_TYPE_POWERPC, "PowerPC"),
    (CPU_TYPE_POWERPC64, "PowerPC"),
];
const MAX_ARCHITECTURES: usize = 32;

pub fn read_fat<Arch: FatArch>(data: Data, file: &Range<u64>) -> Result<Vec<Program>, Malformed> {
    let arches = MachOFatFile::<Arch>::parse(data)?.arches();
    if !(1..=MAX_ARCHITECTURES).contains(&arches.len()) {
        return Err(Malformed(format!("It claims {} architectures", arches.len())));
    }
    let read_slice = |arch: &Arch| {
        let slice = part(file, arch.file_range())?;
        if data.read_bytes_at(slice.start, 8) == Ok(b"!<arch>\n") {
            return Ok(static_library(arch.cputype()));
        }
        read(data, &slice)
    };
    arches.iter().map(read_slice).collect()
}

pub fn read(data: Data, file: &Range<u64>) -> Result<Program, Malformed> {
    match FileKind::parse_at(data, file.start)? {
        FileKind::MachO32 => read_as::<MachHeader32<_>>(data, file),
        _ => read_as::<MachHeader64<_>>(data, file),
    }
}

fn read_as<Header: MachHeader<Endian = Endianness>>(
    data: Data,
    file: &Range<u64>,
) -> Result<Program, Malformed> {
    let header = Header::parse(data, file.start)?;
    let endian = header.endian()?;
    let (mut sections, mut code) = (Vec::new(), Vec::new());
    let (mut is_dynamic, mut has_signature) = (false, false);
    let mut commands = header.load_commands(endian, data, file.start)?;
    while let Some(command) = commands.next()? {
        is_dynamic |= matches!(command.cmd(), LC_LOAD_DYLINKER | LC_LOAD_DYLIB);
        has_signature |= command.cmd() == LC_CODE_SIGNATURE;
        if let Some((segment, rest)) = Header::Segment::from_command(command)? {
            part(file, segment.file_range(endian))?;
            sections.push(String::from_utf8_lossy(segment.name()).into_owned());
            // The text segment also holds constants, which may be compressed.
            let all = segment.sections(endian, rest)?.iter();
            let text = all.filter(|section| section.name() == b"__text");
            code.extend(text.filter_map(|section| part(file, section.file_range(endian)?).ok()));
        }
    }
    let role = match header.filetype(endian) {
        MH_EXECUTE => "executable",
        MH_DYLIB | MH_BUNDLE => "library",
        MH_OBJECT => "object",
        _ => "file",
    };
    Ok(Program {
        format: "Mach-O",
        bits: if header.is_type_64() { 64 } else { 32 },
        architecture: architecture(&MACHINES, header.cputype(endian)),
        role,
        is_dynamic: matches!(role, "executable" | "library").then_some(is_dynamic),
        has_signature,
        sections,
        code,
    })
}

fn static_library(machine: u32) -> Program {
    Program {
        format: "Mach-O",
        bits: if machine & CPU_ARCH_ABI64 != 0 { 64 } else { 32 },
        architecture: architecture(&MACHINES, machine),
        role: "static library",
        is_dynamic: None,
        has_signature: false,
        sections: Vec::new(),
        code: Vec::new(),
    }
}
