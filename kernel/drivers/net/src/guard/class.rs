//! Sorts IP addresses by where they lead.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Where an address leads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Class {
    /// The internet.
    Public,
    /// This machine.
    Loopback,
    /// A private network: RFC 1918, carrier-grade NAT, unique-local and site-local.
    Private,
    /// Not routed on the internet, though some networks use it.
    Reserved,
    /// The local link, where clouds keep their credentials.
    LinkLocal,
    /// A cloud's metadata service.
    Metadata,
    /// A group of hosts.
    Multicast,
    /// Every host on the link.
    Broadcast,
    /// No host, which Linux takes to mean this one.
    Unspecified,
}

impl Class {
    /// The class of `address`. An IPv6 address that carries an IPv4 one is judged by that too.
    pub fn of(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => of_v4(address),
            IpAddr::V6(address) => of_v6(address),
        }
    }

    /// Whether any setting admits this class.
    pub fn can_be_admitted(self) -> bool {
        matches!(self, Self::Public | Self::Loopback | Self::Private | Self::Reserved)
    }
}

fn of_v4(address: Ipv4Addr) -> Class {
    match address.octets() {
        // Most clouds; Alibaba; Azure's host agent; Oracle's older service.
        [169, 254, 169, 254] | [100, 100, 100, 200] | [168, 63, 129, 16] | [192, 0, 0, 192] => {
            Class::Metadata
        }
        [0, ..] => Class::Unspecified,
        [127, ..] => Class::Loopback,
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] => Class::Private,
        [169, 254, ..] => Class::LinkLocal,
        [224..=239, ..] => Class::Multicast,
        [255, 255, 255, 255] => Class::Broadcast,
        // Protocol assignments, 6to4 relays, benchmarking, future use.
        [192, 0, 0, _] | [192, 88, 99, _] | [198, 18..=19, ..] | [240..=255, ..] => Class::Reserved,
        _ if address.is_documentation() => Class::Reserved,
        _ => Class::Public,
    }
}

fn of_v6(address: Ipv6Addr) -> Class {
    let carried = |high: u16, low: u16| of_v4((u32::from(high) << 16 | u32::from(low)).into());
    let never_public = |class| if class == Class::Public { Class::Reserved } else { class };
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0] => Class::Unspecified,
        [0, 0, 0, 0, 0, 0, 0, 1] => Class::Loopback,
        // Amazon; Google; Oracle.
        [0xfd00, 0xec2, ..]
        | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254]
        | [0xfd00, 0xc1, 0, 0, 0, 0, 0xa9fe, 0xa9fe] => Class::Metadata,
        // Mapped; NAT64; 6to4.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => carried(high, low),
        // Compatible and translated, both obsolete; a network's own NAT64.
        [0, 0, 0, 0, 0 | 0xffff, 0, high, low] | [0x64, 0xff9b, 1, _, _, _, high, low] => {
            never_public(carried(high, low))
        }
        // Teredo inverts the address that it carries.
        [0x2001, 0, .., high, low] => never_public(carried(!high, !low)),
        [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => Class::Private,
        [0xfe80..=0xfebf, ..] => Class::LinkLocal,
        [0xff00..=0xffff, ..] => Class::Multicast,
        // Protocol assignments and documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => Class::Reserved,
        [0x2000..=0x3fff, ..] => Class::Public,
        _ => Class::Reserved,
    }
}
