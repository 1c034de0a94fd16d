//! The bytes that a plugin is given, wherever they are held.

use std::{fs::File, io, os::unix::fs::FileExt, sync::Arc};

/// Bytes that can be read at any offset. As a reader, it uses itself up from the front.
#[derive(Clone)]
pub struct Content {
    backing: Backing,
    start: u64,
    size: u64,
}

#[derive(Clone)]
enum Backing {
    File(Arc<File>),
    Memory(Arc<Vec<u8>>),
}

impl Content {
    /// The first `size` bytes of `file`.
    pub fn file(file: Arc<File>, size: u64) -> Self {
        Self { backing: Backing::File(file), start: 0, size }
    }

    /// These bytes.
    pub fn memory(bytes: Vec<u8>) -> Self {
        Self { start: 0, size: bytes.len() as u64, backing: Backing::Memory(Arc::new(bytes)) }
    }

    /// `size` bytes from `offset`, as far as there are any.
    pub(crate) fn part(&self, offset: u64, size: u64) -> Self {
        let offset = offset.min(self.size);
        let (start, size) = (self.start + offset, size.min(self.size - offset));
        Self { backing: self.backing.clone(), start, size }
    }

    /// The length in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// `length` bytes from `offset`; fewer only where the content ends.
    pub fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut part = self.part(offset, length as u64);
        let mut bytes = vec![0; part.size as usize];
        io::Read::read_exact(&mut part, &mut bytes)?;
        Ok(bytes)
    }
}

impl io::Read for Content {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.size.min(buffer.len() as u64);
        let buffer = &mut buffer[..length as usize];
        match &self.backing {
            Backing::Memory(bytes) => {
                buffer.copy_from_slice(&bytes[self.start as usize..][..buffer.len()]);
            }
            Backing::File(file) => file.read_exact_at(buffer, self.start)?,
        }
        (self.start, self.size) = (self.start + length, self.size - length);
        Ok(buffer.len())
    }
}
