//! Writing an .npy array, in C order and native byte order.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

use isobit_ir::DType;
use memmap2::MmapMut;

use super::header::{byte_len, check_len, encode};
use crate::error::{At, Result};
use crate::mapping::map_new;
use crate::output::Output;

/// An .npy file of known shape, filled through a memory map.
pub struct NpyWriter {
    output: Output,
    map: MmapMut,
    offset: usize,
}

impl NpyWriter {
    /// Starts an array of zeros. A disk without room for it is an error here.
    pub fn create(path: &Path, dtype: DType, shape: &[usize]) -> Result<Self> {
        let mut output = Output::create(path)?;
        let (map, offset) = Self::lay_out(&mut output, dtype, shape).at(&output.place)?;
        Ok(Self { output, map, offset })
    }

    fn lay_out(output: &mut Output, dtype: DType, shape: &[usize]) -> io::Result<(MmapMut, usize)> {
        let header = encode(dtype, shape)?;
        let mut map = map_new(&output.file()?, header.len() + byte_len(dtype, shape)?)?;
        map[..header.len()].copy_from_slice(&header);
        Ok((map, header.len()))
    }

    /// The elements, aligned to 64 bytes.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.map[self.offset..]
    }

    /// Puts the file in place.
    pub fn commit(self) -> Result<()> {
        drop(self.map);
        self.output.commit()
    }
}

/// A 1-D .npy file whose length is known only at the end.
pub struct NpyAppender {
    output: Output,
    file: File,
    dtype: DType,
    len: usize,
}

impl NpyAppender {
    /// Starts an empty array.
    pub fn create(path: &Path, dtype: DType) -> Result<Self> {
        let mut output = Output::create(path)?;
        let file = output.file().at(&output.place)?;
        let mut appender = Self { output, file, dtype, len: 0 };
        appender.write_header().at(&appender.output.place)?;
        Ok(appender)
    }

    /// Adds whole elements at the end.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let count = bytes.len() / self.dtype.size();
        check_len(self.dtype, &[count], bytes).at(&self.output.place)?;
        self.len += count;
        self.file.write_all(bytes).at(&self.output.place)
    }

    /// Records the length and puts the file in place.
    pub fn commit(mut self) -> Result<()> {
        self.write_header().at(&self.output.place)?;
        self.output.commit()
    }

    fn write_header(&mut self) -> io::Result<()> {
        self.file.rewind()?;
        self.file.write_all(&encode(self.dtype, &[self.len])?)
    }
}
