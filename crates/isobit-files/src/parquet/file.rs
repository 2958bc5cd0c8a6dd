//! A Parquet file that several threads read at once.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};

use crate::error::{invalid, problem};
use crate::format::{read_up_to, recognise};

/// A file with its footer read.
pub(super) struct Opened {
    pub bytes: Arc<Shared>,
    pub metadata: ParquetMetaData,
}

impl Opened {
    pub(super) fn new(file: File) -> io::Result<Self> {
        let bytes = Shared { len: file.metadata()?.len(), file: Arc::new(Mutex::new(file)) };
        let start = read_up_to(&mut bytes.at(0), 8)?;
        if !start.starts_with(b"PAR") {
            let what = if start.is_empty() { Some("empty") } else { recognise(&start) };
            let what = what.map_or(String::new(), |what| format!(": it is {what}"));
            return invalid!("it is not a Parquet table{what}");
        }
        let metadata = ParquetMetaDataReader::new()
            .parse_and_finish(&bytes)
            .map_err(|error| problem!("it is truncated or damaged ({error})"))?;
        for group in metadata.row_groups() {
            let mut numbers = group.columns().iter().flat_map(|chunk| {
                let dictionary = chunk.dictionary_page_offset().unwrap_or(0);
                [dictionary, chunk.data_page_offset(), chunk.compressed_size()]
            });
            if group.num_rows() < 0 || numbers.any(|n| n < 0 || n as u64 > bytes.len) {
                return invalid!("it is damaged: its footer points outside the file");
            }
        }
        Ok(Self { bytes: Arc::new(bytes), metadata })
    }
}

/// Clones of a `File` share one position, so each reader keeps its own and seeks under a lock.
pub(super) struct Shared {
    file: Arc<Mutex<File>>,
    len: u64,
}

pub(super) struct Positioned {
    file: Arc<Mutex<File>>,
    position: u64,
}

impl Shared {
    fn at(&self, position: u64) -> Positioned {
        Positioned { file: self.file.clone(), position }
    }
}

impl Read for Positioned {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let count = file.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Length for Shared {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Shared {
    type T = BufReader<Positioned>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::new(self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if length as u64 > self.len.saturating_sub(start) {
            return Err(ParquetError::EOF(format!("{length} bytes at {start} pass the end")));
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
