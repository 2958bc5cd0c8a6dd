//! Memory mapped on files: the crate's one use of the system's C interface.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};

use memmap2::{Mmap, MmapMut};

use crate::error::{At, Result};

pub(crate) fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: the bytes are only read, and every value of them is valid. This crate replaces files
    // by renaming, so it never changes a mapped one; other programs are documented not to.
    unsafe { Mmap::map(file) }
}

/// Gives an empty temporary file `len` zero bytes and maps them.
///
/// The disk blocks are claimed first: a store to a hole on a full disk would raise SIGBUS.
pub(crate) fn map_new(file: &File, len: usize) -> io::Result<MmapMut> {
    if !reserve(file, len as u64)? {
        io::copy(&mut io::repeat(0).take(len as u64), &mut &*file)?;
    }
    // SAFETY: the file is a temporary one that only this mapping changes.
    unsafe { MmapMut::map_mut(file) }
}

/// Claims disk blocks without writing them, and says whether the file system can.
#[cfg(target_os = "linux")]
fn reserve(file: &File, len: u64) -> io::Result<bool> {
    use rustix::io::Errno;
    let allocate = || rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, len);
    match rustix::io::retry_on_intr(allocate) {
        Ok(()) => Ok(true),
        Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

#[cfg(not(target_os = "linux"))]
fn reserve(_file: &File, _len: u64) -> io::Result<bool> {
    Ok(false)
}

fn temporary_place() -> String {
    format!("a temporary file in {}", tempfile::env::temp_dir().display())
}

/// Page-aligned bytes on an unnamed temporary file, for a result that must not live on the heap.
pub struct Scratch(MmapMut);

impl Scratch {
    /// `len` zero bytes.
    pub fn new(len: usize) -> Result<Self> {
        tempfile::tempfile().and_then(|file| map_new(&file, len)).map(Self).at(&temporary_place())
    }

    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The bytes, to write.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

/// Collects a column of unknown length, batch by batch, into a [`Scratch`].
pub struct Spool(BufWriter<File>);

impl Spool {
    /// An empty spool.
    pub fn new() -> Result<Self> {
        tempfile::tempfile().map(BufWriter::new).map(Self).at(&temporary_place())
    }

    /// Adds bytes at the end.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.write_all(bytes).at(&temporary_place())
    }

    /// Maps all that was appended.
    pub fn finish(mut self) -> Result<Scratch> {
        // Seeking flushes the buffer.
        self.0.rewind().at(&temporary_place())?;
        // SAFETY: the file has no name, so only this mapping changes it, and it has no holes.
        unsafe { MmapMut::map_mut(self.0.get_ref()) }.map(Scratch).at(&temporary_place())
    }
}
