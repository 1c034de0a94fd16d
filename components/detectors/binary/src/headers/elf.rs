//! ELF files, by their program headers, which are all that the loader reads.

use arbitraitor_sdk::Artifact;
use object::Endianness;
use object::elf::*;
use object::read::elf::{Dyn, FileHeader, ProgramHeader};

use super::{Data, Malformed, Program, architecture, part};

const MACHINES: [(u32, &str); 10] = [
    (EM_386 as u32, "x86"),
    (EM_X86_64 as u32, "x86-64"),
    (EM_ARM as u32, "ARM"),
    (EM_AARCH64 as u32, "ARM64"),
    (EM_RISCV as u32, "RISC-V"),
    (EM_MIPS as u32, "MIPS"),
    (EM_PPC as u32, "PowerPC"),
    (EM_PPC64 as u32, "PowerPC"),
    (EM_S390 as u32, "s390"),
    (EM_LOONGARCH as u32, "LoongArch"),
];
/// Ends a signed kernel module. ELF has no other common place for a signature.
const SIGNATURE_MARK: &[u8] = b"~Module signature appended~\n";

pub fn read<Header: FileHeader<Endian = Endianness>>(
    data: Data,
    artifact: &Artifact,
) -> Result<Program, Malformed> {
    let header = Header::parse(data)?;
    let endian = header.endian()?;
    let mut code = Vec::new();
    let (mut has_loader, mut needs_libraries, mut is_pie) = (false, false, false);
    for segment in header.program_headers(endian, data)? {
        let range = part(&(0..artifact.size()), segment.file_range(endian))?;
        match segment.p_type(endian) {
            PT_LOAD if segment.p_flags(endian) & PF_X != 0 => code.push(range),
            PT_INTERP => has_loader = true,
            // A file of debugging symbols keeps this header without its contents.
            PT_DYNAMIC if !range.is_empty() => {
                for entry in segment.dynamic(endian, data)?.unwrap_or_default() {
                    let (tag, value): (i64, u64) =
                        (entry.d_tag(endian).into(), entry.d_val(endian).into());
                    needs_libraries |= tag == DT_NEEDED;
                    is_pie |= tag == DT_FLAGS_1 && value & u64::from(DF_1_PIE) != 0;
                }
            }
            _ => {}
        }
    }
    let role = match header.e_type(endian) {
        ET_EXEC => "executable",
        ET_DYN if has_loader || is_pie => "executable",
        ET_DYN => "library",
        ET_REL => "object",
        _ => "file",
    };
    let mark_start = artifact.size().saturating_sub(SIGNATURE_MARK.len() as u64);
    Ok(Program {
        format: "ELF",
        bits: if header.is_type_64() { 64 } else { 32 },
        architecture: architecture(&MACHINES, header.e_machine(endian).into()),
        role,
        is_dynamic: matches!(role, "executable" | "library")
            .then_some(has_loader || needs_libraries),
        has_signature: artifact.read(mark_start, SIGNATURE_MARK.len()) == SIGNATURE_MARK,
        sections: Vec::new(),
        code,
    })
}
