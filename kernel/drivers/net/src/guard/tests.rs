//! The guard as a pure function: nothing here resolves a name or opens a socket.

use std::net::{Ipv4Addr, Ipv6Addr};

use proptest::prelude::*;

use super::*;

const STRICT: Guard = Guard { admit_private: false, grants: &[] };
const OPEN: Guard = Guard { admit_private: true, grants: &[] };

fn ip(text: &str) -> IpAddr {
    text.parse().unwrap()
}

fn grant(host: &str, port: u16, address: IpAddr) -> [Grant; 1] {
    [Grant { host: host.to_owned(), port, address }]
}

#[test]
fn classes_and_their_edges() {
    for (class, addresses) in [
        (Class::Public, "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255"),
        (Class::Public, "172.32.0.0 198.20.0.0 223.255.255.255 2001:200::1 2a00::1"),
        (Class::Public, "::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::"),
        (Class::Loopback, "127.0.0.1 127.255.255.255 ::1 ::ffff:127.0.0.1 2002:7f00:1::"),
        (Class::Private, "10.0.0.0 172.16.0.0 172.31.255.255 192.168.0.1 100.64.0.0"),
        (Class::Private, "100.127.255.255 fc00:: fdff::1 fec0::1 64:ff9b::10.0.0.1"),
        (Class::Reserved, "192.0.0.1 192.0.2.1 198.18.0.1 203.0.113.1 240.0.0.1"),
        (Class::Reserved, "2001:db8::1 3fff::1 100::1 ::11.0.0.1 64:ff9b:1::11.0.0.1"),
        (Class::LinkLocal, "169.254.0.0 169.254.170.2 fe80::1 febf::1"),
        (Class::Metadata, "169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192"),
        (Class::Metadata, "fd00:ec2::254 fd20:ce::254 fd00:c1::a9fe:a9fe 2001::5601:5601"),
        (Class::Multicast, "224.0.0.1 239.255.255.255 ff02::1"),
        (Class::Broadcast, "255.255.255.255"),
        (Class::Unspecified, "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0"),
    ] {
        for address in addresses.split(' ') {
            assert_eq!(Class::of(ip(address)), class, "{address}");
        }
    }
}

#[test]
fn no_setting_admits_the_forbidden_classes() {
    let forbidden = "169.254.169.254 100.100.100.200 169.254.0.1 fe80::1 fd00:ec2::254 \
                     224.0.0.1 255.255.255.255 0.0.0.0 ::";
    for address in forbidden.split(' ').map(ip) {
        let guard = Guard { admit_private: true, grants: &grant("a.invalid", 80, address) };
        let refused = Refused::Address(address, Class::of(address));
        assert_eq!(guard.check("a.invalid", 80, address), Err(refused));
    }
}

#[test]
fn a_grant_admits_exactly_its_triple() {
    let address = ip("10.0.0.1");
    let guard = Guard { admit_private: false, grants: &grant("Mirror.invalid.", 443, address) };
    assert_eq!(guard.check("mirror.invalid", 443, address), Ok(()));
    assert!(guard.check("a.mirror.invalid", 443, address).is_err());
    assert!(guard.check("mirror.invalid", 444, address).is_err());
    assert!(guard.check("mirror.invalid", 443, ip("10.0.0.2")).is_err());
    assert!(guard.check("mirror.invalid", 443, ip("64:ff9b::10.0.0.1")).is_err());

    let guard = Guard { admit_private: false, grants: &grant("[::1]", 443, ip("::1")) };
    assert_eq!(guard.check("::1", 443, ip("::1")), Ok(()));
}

#[test]
fn a_mixed_answer_is_narrowed_here_and_refused_through_a_proxy() {
    let (private, public) = (ip("10.0.0.1"), ip("11.0.0.1"));
    let refused = Refused::Address(private, Class::Private);
    assert_eq!(STRICT.filter("a.invalid", 443, &[private, public]), Ok(vec![public]));
    assert_eq!(STRICT.filter("a.invalid", 443, &[private]), Err(refused));
    assert_eq!(STRICT.check_for_proxy("a.invalid", 443, &[public, private]), Err(refused));
}

#[test]
fn a_proxy_gets_unknown_names_but_not_local_ones() {
    assert_eq!(STRICT.check_for_proxy("notlocal.invalid", 443, &[]), Ok(()));
    for name in ["intranet", "a.localhost", "Printer.LOCAL.", "db.internal", "nas.home.arpa"] {
        assert_eq!(STRICT.check_for_proxy(name, 443, &[]), Err(Refused::LocalName), "{name}");
        assert_eq!(OPEN.check_for_proxy(name, 443, &[]), Ok(()), "{name}");
    }
    let metadata = OPEN.check_for_proxy("metadata.google.internal.", 80, &[]);
    assert_eq!(metadata, Err(Refused::MetadataName));
    let literal = STRICT.check_for_proxy("0xa.1", 443, &[]);
    assert_eq!(literal, Err(Refused::Address(ip("10.0.0.1"), Class::Private)));

    let address = ip("10.0.0.1");
    let guard = Guard { admit_private: false, grants: &grant("db.internal", 443, address) };
    assert_eq!(guard.check_for_proxy("db.internal", 443, &[address]), Ok(()));
    assert_eq!(guard.check_for_proxy("db.internal", 443, &[]), Err(Refused::LocalName));
}

/// Mostly addresses in or beside the special ranges, which uniform sampling would miss.
fn ipv4() -> impl Strategy<Value = Ipv4Addr> {
    let first = prop::sample::select(&[0, 10, 11, 100, 127, 169, 172, 192, 198, 224, 255][..]);
    let second = prop::sample::select(&[0, 16, 18, 32, 64, 168, 254, 255][..]);
    (first, second, any::<[u8; 2]>()).prop_map(|(a, b, [c, d])| Ipv4Addr::new(a, b, c, d))
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn wrapping_in_ipv6_admits_nothing_more(address in ipv4()) {
        let bits = u128::from(address.to_bits());
        for wrapped in [
            0xffff << 32 | bits,
            0xffff << 48 | bits,
            0x64_ff9b << 96 | bits,
            0x64_ff9b_0001 << 80 | bits,
            0x2002 << 112 | bits << 80,
            0x2001 << 112 | u128::from(!address.to_bits()),
        ] {
            for guard in [STRICT, OPEN] {
                let admits = |address: IpAddr| guard.check("a.invalid", 443, address).is_ok();
                prop_assert!(admits(address.into()) || !admits(Ipv6Addr::from(wrapped).into()));
            }
        }
    }

    #[test]
    fn every_spelling_is_the_same_address(address in ipv4()) {
        let (bits, [a, b, c, d]) = (address.to_bits(), address.octets());
        for text in [
            format!("{bits}"),
            format!("{bits:#x}"),
            format!("0{a:o}.0x{b:X}.{c}.{d}."),
            format!("{a}.{}", bits & 0xff_ffff),
        ] {
            prop_assert_eq!(literal(&text), Some(address.into()));
        }
    }
}
