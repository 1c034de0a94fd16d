//! Writes archives, including ones that a library would refuse to write.

use std::io::Write;

use crate::{BZIP2, GZIP, XZ, ZSTD};

pub const TAR_END: [u8; 1024] = [0; 1024];

pub fn compress(codec: &str, data: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    match codec {
        GZIP => {
            flate2::write::GzEncoder::new(&mut out, Default::default()).write_all(data).unwrap()
        }
        BZIP2 => {
            bzip2::write::BzEncoder::new(&mut out, Default::default()).write_all(data).unwrap()
        }
        XZ => {
            let options = lzma_rust2::XzOptions::with_preset(0);
            let mut writer = lzma_rust2::XzWriter::new(&mut out, options).unwrap();
            writer.write_all(data).unwrap();
            writer.finish().unwrap();
        }
        ZSTD => {
            ruzstd::encoding::compress(data, &mut out, ruzstd::encoding::CompressionLevel::Fastest)
        }
        _ => panic!("no codec {codec}"),
    }
    out
}

pub fn crc(data: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(data);
    crc.sum()
}

pub fn header(flag: u8, path: &str, target: &str, mode: u32, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_ustar();
    let fields = header.as_old_mut();
    fields.name[..path.len()].copy_from_slice(path.as_bytes());
    fields.linkname[..target.len()].copy_from_slice(target.as_bytes());
    fields.linkflag = [flag];
    header.set_mode(mode);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

pub fn padded(data: &[u8]) -> Vec<u8> {
    let mut data = data.to_vec();
    data.resize(data.len().next_multiple_of(512), 0);
    data
}

pub fn entry(flag: u8, path: &str, mode: u32, data: &[u8]) -> Vec<u8> {
    [header(flag, path, "", mode, data.len() as u64), padded(data)].concat()
}

pub fn file(path: &str, data: &str) -> Vec<u8> {
    entry(b'0', path, 0o644, data.as_bytes())
}

pub fn pax(records: &[(&str, &str)]) -> Vec<u8> {
    let record = |(key, value): &(&str, &str)| {
        format!("{:08} {key}={value}\n", key.len() + value.len() + 11)
    };
    entry(b'x', "pax", 0, records.iter().map(record).collect::<String>().as_bytes())
}

/// A zip entry as one of its two headers describes it.
#[derive(Clone, Default)]
pub struct Zipped {
    pub name: String,
    pub flags: u16,
    pub method: u16,
    pub crc: u32,
    pub size: u32,
    pub stored: Vec<u8>,
    pub extra: Vec<u8>,
    pub mode: u16,
}

impl Zipped {
    pub fn new(name: &str, method: u16, data: &[u8]) -> Self {
        let stored = match method {
            8 => {
                let gzip = compress(GZIP, data);
                gzip[10..gzip.len() - 8].to_vec()
            }
            12 => compress(BZIP2, data),
            93 => compress(ZSTD, data),
            95 => compress(XZ, data),
            _ => data.to_vec(),
        };
        let (crc, size) = (crc(data), data.len() as u32);
        Self { name: name.into(), method, crc, size, stored, ..Self::default() }
    }

    pub fn local(&self) -> Vec<u8> {
        let name = self.name.as_bytes();
        [b"PK\x03\x04", &self.shared_fields()[..], name, &self.extra, &self.stored].concat()
    }

    fn central(&self, offset: usize) -> Vec<u8> {
        let place =
            [&[0; 8][..], &self.mode.to_le_bytes(), &(offset as u32).to_le_bytes()].concat();
        let name = self.name.as_bytes();
        [b"PK\x01\x02\x14\x03", &self.shared_fields()[..], &place, name, &self.extra].concat()
    }

    fn shared_fields(&self) -> Vec<u8> {
        let short = [20, self.flags, self.method, 0, 0].map(u16::to_le_bytes).concat();
        let long = [self.crc, self.stored.len() as u32, self.size].map(u32::to_le_bytes).concat();
        let lengths =
            [self.name.len(), self.extra.len()].map(|n| (n as u16).to_le_bytes()).concat();
        [short, long, lengths].concat()
    }
}

pub fn zip(entries: &[Zipped]) -> Vec<u8> {
    let (mut body, mut listed) = (Vec::new(), Vec::new());
    for entry in entries {
        listed.push((entry, body.len()));
        body.extend(entry.local());
    }
    with_directory(&body, &listed)
}

/// Follows `body` with a directory of entries at the given offsets.
pub fn with_directory(body: &[u8], listed: &[(&Zipped, usize)]) -> Vec<u8> {
    let records: Vec<_> = listed.iter().flat_map(|(entry, at)| entry.central(*at)).collect();
    let counts = [0, 0, listed.len() as u16, listed.len() as u16].map(u16::to_le_bytes).concat();
    let place = [records.len() as u32, body.len() as u32].map(u32::to_le_bytes).concat();
    [body, &records, b"PK\x05\x06", &counts, &place, &[0, 0]].concat()
}

/// Seeded bytes that barely compress.
pub fn noise(length: usize) -> Vec<u8> {
    let mut state = 1u32;
    let next = |_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    (0..length).map(next).collect()
}
