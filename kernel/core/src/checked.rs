//! The form of the state folder's unsigned records: JSON with a checksum.

use std::io;

use arbitraitor_digest::checksum;
pub use checksum::add;
use serde::{Serialize, de::DeserializeOwned};

/// What to store.
pub fn json(record: &impl Serialize) -> Vec<u8> {
    checksum::add(&serde_json::to_vec(record).expect("the kernel's types have string keys"))
}

/// What was stored, unless it is damaged.
pub fn parse<T: DeserializeOwned>(stored: impl AsRef<[u8]>) -> io::Result<T> {
    parse_in_place(stored.as_ref().to_vec())
}

/// The same without a copy, for a large record that every scan reads.
pub fn parse_in_place<T: DeserializeOwned>(stored: Vec<u8>) -> io::Result<T> {
    let json = String::from_utf8(checksum::remove(stored)?);
    let json = json.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
    Ok(serde_json::from_str(&json)?)
}

#[cfg(test)]
mod tests {
    use std::fmt::Debug;

    use super::*;

    #[derive(Debug, PartialEq, Serialize, serde::Deserialize)]
    struct Entry {
        name: String,
        mode: u32,
    }

    fn check<T: Debug + PartialEq + Serialize + DeserializeOwned>(record: &T) {
        let stored = json(record);
        assert_eq!(&parse::<T>(&stored).unwrap(), record);
        assert_eq!(&parse::<T>(serde_json::to_vec(record).unwrap()).unwrap(), record);
        for at in 0..stored.len() {
            assert!(parse::<T>(&stored[..at]).is_err());
            for bit in 0..8 {
                let mut damaged = stored.clone();
                damaged[at] ^= 1 << bit;
                assert!(parse::<T>(damaged).ok().is_none_or(|read| read == *record), "{at} {bit}");
            }
        }
    }

    #[test]
    fn no_cut_or_flipped_bit_reads_as_another_record() {
        let entry = || Entry { name: "guard".into(), mode: 420 };
        check(&entry());
        check(&vec![entry(), entry()]);
        check(&Vec::<Entry>::new());
    }
}
