//! Archives, compressed files and HTTP's content codings.

use arbitraitor_core::ContentType;
use arbitraitor_sdk::{
    Artifact, Failure, Finding,
    unpacker::{Context, Member, MemberKind, Sink, Unpacker},
};
use arbitraitor_unpacker_archive::Archive;
use arbitraitor_unpacker_coding::Coding;

use super::target;
use crate::{
    BZIP2, GZIP, Target, XZ, ZSTD,
    borrowed::archives::{self, Zipped, compress, entry, file, header, pax},
    input::{first_line, text},
};

const CODE: &[&str] = &["components/unpackers/archive/src"];
const MANIFEST: &str = include_str!("../../../../components/unpackers/archive/plugin.toml");

pub const TARGETS: &[Target] = &[
    target("tar", tar, CODE).seeded(tars),
    target("zip", |input| open(input, "application/zip").is_some(), CODE).seeded(zips),
    target("links", links, CODE),
    target("compression", compression, CODE).seeded(|| {
        let twice = |codec| [compress(codec, &file("a", "b")), compress(codec, b"more")].concat();
        [GZIP, BZIP2, XZ, ZSTD].map(twice).into()
    }),
    target("coding", coding, &["components/unpackers/coding/src"]).seeded(|| {
        let body = b"body, body, body";
        let codings = [
            ("gzip\n", compress(GZIP, body)),
            ("zstd\n", compress(ZSTD, body)),
            ("deflate\n", Zipped::new("", 8, body).stored),
            ("br\n", b"\x8b\x01\x80body\x03".to_vec()),
        ];
        codings.map(|(name, bytes)| [name.as_bytes(), &bytes].concat()).into()
    }),
];

/// Nearly every change would break a header's checksum, so those of ustar headers are put right.
fn tar(input: &[u8]) -> bool {
    let mut bytes = input.to_vec();
    for block in bytes.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
        block[148..156].fill(b' ');
        let sum: u32 = block.iter().copied().map(u32::from).sum();
        block[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
    open(&bytes, "application/x-tar").is_some()
}

/// A tar from lines of `TYPE PATH TARGET`, so that names and links can change in length.
fn links(input: &[u8]) -> bool {
    let member = |line: &str| {
        let mut words = line.split(' ').filter(|word| word.len() <= 100);
        let flag = words.next()?.bytes().next()?;
        Some(header(flag, words.next()?, words.next().unwrap_or_default(), 0o644, 0))
    };
    let bytes: Vec<_> = text(input).lines().filter_map(member).flatten().collect();
    open(&bytes, "application/x-tar").is_some()
}

fn compression(input: &[u8]) -> bool {
    let kind = ContentType::sniff(input).media_type();
    [GZIP, BZIP2, XZ, ZSTD].contains(&kind) && open(input, kind).is_some()
}

fn coding(input: &[u8]) -> bool {
    let (name, body) = first_line(input);
    let context = Context::new("application/octet-stream", &name);
    Coding::unpack(&Artifact::from_bytes(body), &context, &mut Watcher::default()).is_ok()
}

/// Damage is a hazard and no failure, and no member leads out of the folder without one.
fn open(input: &[u8], kind: &str) -> Option<()> {
    let mut seen = Watcher::default();
    let unpack =
        || Archive::unpack(&Artifact::from_bytes(input), &Context::new(kind, "f"), &mut seen);
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(unpack)) {
        Ok(Ok(())) => {}
        Ok(Err(Failure::Limit(_))) => return None,
        Ok(Err(failure)) => panic!("{failure:?}"),
        Err(panic) if panic.is::<Full>() => return None,
        Err(panic) => std::panic::resume_unwind(panic),
    }
    for member in &seen.members {
        let mut parts = member.path.split(|byte| b"/\\".contains(byte));
        let leaves = member.path.starts_with(b"/") || parts.any(|part| part == b"..");
        let is_link = member.kind == MemberKind::Symlink;
        let points_out = is_link && member.target.as_ref().is_some_and(|it| it.starts_with(b"/"));
        assert!(!(leaves || points_out) || seen.hazards > 0, "{member:?}");
    }
    (!seen.members.is_empty()).then_some(())
}

/// Stands for the host, which ends a call that writes too much.
#[derive(Default)]
struct Watcher {
    members: Vec<Member>,
    written: usize,
    hazards: usize,
}

struct Full;

impl Sink for Watcher {
    fn begin(&mut self, member: Member) {
        self.members.push(member);
    }

    fn write(&mut self, bytes: &[u8]) {
        let member = self.members.last().expect("a member to write to");
        assert_eq!(member.kind, MemberKind::File);
        self.written += bytes.len();
        // A sparse file of a few bytes can be an exabyte long.
        if self.written > 16 << 20 && member.path != b"content" {
            std::panic::resume_unwind(Box::new(Full));
        }
    }

    fn hazard(&mut self, finding: Finding) {
        assert!(MANIFEST.contains(&format!("\"{}\" =", finding.id)), "{finding:?}");
        self.hazards += 1;
    }
}

fn tars() -> Vec<Vec<u8>> {
    let sparse = |records: &[_], data| [pax(records), entry(b'0', "s", 0o644, data)].concat();
    let map = [archives::padded(b"1\n2\n3\n"), b"abc".to_vec()].concat();
    let mut old = entry(b'S', "s", 0o644, b"ab");
    old[257..265].copy_from_slice(b"ustar  \0");
    old[386..410].copy_from_slice(b"00000000001\x0000000000002\0");
    old[483..495].copy_from_slice(b"00000000006\0");
    vec![
        [file("a/b", "text"), header(b'2', "l", "a", 0, 0), archives::TAR_END.into()].concat(),
        [entry(b'L', "@", 0, b"long\0"), entry(b'K', "@", 0, b"to\0"), header(b'1', "", "", 0, 0)]
            .concat(),
        [pax(&[("path", "p"), ("size", "1"), ("linkpath", "q")]), file("a", "b")].concat(),
        sparse(&[("GNU.sparse.size", "6"), ("GNU.sparse.map", "1,2")], b"xy"),
        sparse(&[("GNU.sparse.offset", "1"), ("GNU.sparse.numbytes", "2")], b"xy"),
        sparse(&[("GNU.sparse.major", "1"), ("GNU.sparse.realsize", "9")], &map),
        old,
    ]
}

fn zips() -> Vec<Vec<u8>> {
    let plain = || Zipped::new("a/b", 0, b"text");
    let wide = [&[1, 0, 16, 0][..], &4_u64.to_le_bytes(), &4_u64.to_le_bytes()].concat();
    let renamed = [b"up\x06\0\x01", &archives::crc(b"a/b").to_le_bytes()[..], b"c"].concat();
    let odd = [
        Zipped { size: u32::MAX, extra: wide, ..plain() },
        Zipped { extra: renamed, ..plain() },
        Zipped { flags: 8, ..plain() },
        Zipped { mode: 0o120_777, ..plain() },
    ];
    let packed = [8, 12, 93, 95].map(|method| Zipped::new("m", method, b"text"));
    let mut zips: Vec<_> =
        odd.into_iter().chain(packed).map(|it| archives::zip(&[it, plain()])).collect();

    // The directory's end in its 64-bit form, with the record that locates it.
    let small = archives::zip(&[plain()]);
    let (body, end) = small.split_at(small.len() - 22);
    let (start, size) = (plain().local().len() as u64, body.len() as u64);
    let numbers = [1, 1, size - start, start].map(u64::to_le_bytes).concat();
    let record = [b"PK\x06\x06", &44_u64.to_le_bytes()[..], &[0; 12], &numbers].concat();
    let locator = [b"PK\x06\x07\0\0\0\0", &size.to_le_bytes()[..], &[1, 0, 0, 0]].concat();
    zips.push([body, &record, &locator, end].concat());
    zips
}
