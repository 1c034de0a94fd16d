//! The smallest headers of each format, around bytes that are never run.

/// Writes little-endian `(offset, value)` pairs of four bytes into a page of zeros.
fn page(fields: &[(usize, u32)]) -> Vec<u8> {
    let mut page = vec![0; 1024];
    for &(offset, value) in fields {
        page[offset..offset + 4].copy_from_slice(&value.to_le_bytes());
    }
    page
}

fn word(text: &[u8; 4]) -> u32 {
    u32::from_le_bytes(*text)
}

/// A static x86-64 executable with one segment of code.
pub fn elf(code: &[u8]) -> Vec<u8> {
    let header =
        [(0, word(b"\x7fELF")), (4, 0x01_01_02), (16, 62 << 16 | 2), (32, 64), (54, 1 << 16 | 56)];
    let segment = [(64, 1), (68, 5), (72, 1024), (96, code.len() as u32)];
    [&page(&[&header[..], &segment].concat()), code].concat()
}

/// An ARM64 executable with imports and one section of code.
pub fn pe(section: &[u8; 4], signed: bool, code: &[u8]) -> Vec<u8> {
    let size = code.len() as u32;
    let header =
        [(0, word(b"MZ\0\0")), (60, 64), (64, word(b"PE\0\0")), (68, 1 << 16 | 0xaa64), (84, 240)];
    let optional = [(88, 0x20b), (196, 16), (208, 4096), (232, u32::from(signed) * 1000), (236, 8)];
    let section = [(328, word(section)), (336, size), (344, size), (348, 1024), (364, 0x6000_0020)];
    [&page(&[&header[..], &optional, &section].concat()), code].concat()
}

/// A dynamic executable for the 64-bit form of processor `cpu`.
pub fn macho(cpu: u32, signed: bool) -> Vec<u8> {
    let header =
        [(0, 0xfeed_facf), (4, 1 << 24 | cpu), (12, 2), (16, 1 + u32::from(signed)), (20, 32)];
    let commands = [(32, 0xe), (36, 16), (48, 0x1d), (52, 16)];
    page(&[&header[..], &commands].concat())
}

pub fn fat(slices: &[Vec<u8>]) -> Vec<u8> {
    let mut words = vec![0xcafe_babe, slices.len() as u32];
    for index in 1..=slices.len() as u32 {
        words.extend([1 << 24 | 7, 0, 1024 * index, 1024, 0]);
    }
    words.resize(256, 0);
    words.into_iter().flat_map(u32::to_be_bytes).chain(slices.concat()).collect()
}

/// Seeded bytes that look compressed.
pub fn noise(length: usize) -> Vec<u8> {
    let mut state = 1u32;
    let next = |_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    (0..length).map(next).collect()
}
