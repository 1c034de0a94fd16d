//! Windows PE files.

use std::ops::Range;

use object::LittleEndian as LE;
use object::pe::*;
use object::read::pe::ImageNtHeaders;

use super::{Data, Malformed, Program, architecture, part};

const MACHINES: [(u32, &str); 4] = [
    (IMAGE_FILE_MACHINE_I386 as u32, "x86"),
    (IMAGE_FILE_MACHINE_AMD64 as u32, "x86-64"),
    (IMAGE_FILE_MACHINE_ARMNT as u32, "ARM"),
    (IMAGE_FILE_MACHINE_ARM64 as u32, "ARM64"),
];

pub fn read<Headers: ImageNtHeaders>(data: Data, file: &Range<u64>) -> Result<Program, Malformed> {
    let mut offset = ImageDosHeader::parse(data)?.nt_headers_offset().into();
    let (headers, directories) = Headers::parse(data, &mut offset)?;
    let has = |directory| directories.get(directory).is_some();
    // Managed code shares its section with resources, which are often compressed.
    let is_managed = has(IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR);

    let (mut sections, mut code) = (Vec::new(), Vec::new());
    for section in headers.sections(data, offset)?.iter() {
        let (offset, size) = section.pe_file_range();
        let range = part(file, (offset.into(), size.into()))?;
        if section.characteristics.get(LE) & IMAGE_SCN_MEM_EXECUTE != 0 && !is_managed {
            code.push(range);
        }
        sections.push(String::from_utf8_lossy(section.raw_name()).into_owned());
    }
    // Alone among the directories, this one is placed by its offset in the file.
    let signature = directories.get(IMAGE_DIRECTORY_ENTRY_SECURITY).map(|directory| {
        let (offset, size) = directory.address_range();
        part(file, (offset.into(), size.into()))
    });

    let header = headers.file_header();
    let is_library = header.characteristics.get(LE) & IMAGE_FILE_DLL != 0;
    Ok(Program {
        format: if is_managed { "PE (.NET)" } else { "PE" },
        bits: if headers.is_type_64() { 64 } else { 32 },
        architecture: architecture(&MACHINES, header.machine.get(LE).into()),
        role: if is_library { "library" } else { "executable" },
        is_dynamic: Some(is_managed || has(IMAGE_DIRECTORY_ENTRY_IMPORT)),
        has_signature: signature.transpose()?.is_some_and(|range| !range.is_empty()),
        sections,
        code,
    })
}
