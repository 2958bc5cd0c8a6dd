//! The text of a table, cut into chunks of whole records.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::ops::Deref;
use std::sync::mpsc::{Receiver, Sender, channel};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::scan::whole_records;
use crate::error::invalid;
use crate::format::{OpenInput, read_up_to, recognise};

/// The usual size of a chunk, which one thread parses.
const CHUNK_BYTES: usize = 1 << 18;
/// The longest record.
pub(super) const MAX_ROW_BYTES: usize = 1 << 24;
pub(super) const BOM: &[u8] = "\u{feff}".as_bytes();

/// A chunk's bytes. The buffer goes back to its source: if it were freed, each thread's allocator
/// would come to hold batches of its own, and new ones would cost page faults.
pub(super) struct ChunkBytes {
    bytes: Vec<u8>,
    home: Sender<Vec<u8>>,
}

impl Deref for ChunkBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for ChunkBytes {
    fn drop(&mut self) {
        if self.bytes.capacity() == CHUNK_BYTES {
            // A source that is gone needs no buffer.
            let _ = self.home.send(std::mem::take(&mut self.bytes));
        }
    }
}

/// What a [`ChunkSource`] gives.
pub(super) enum SourceItem {
    Records(ChunkBytes),
    /// The start of a record past [`MAX_ROW_BYTES`]. Nothing follows it.
    TooLong(ChunkBytes),
}

impl SourceItem {
    pub(super) fn text(&self) -> &[u8] {
        let (Self::Records(text) | Self::TooLong(text)) = self;
        text
    }
}

pub(crate) struct ChunkSource {
    stream: Box<dyn Read + Send>,
    /// Text that is read but not yet given out.
    pending: Vec<u8>,
    ended: bool,
    spare: (Sender<Vec<u8>>, Receiver<Vec<u8>>),
    /// Whether chunks were given out since the first row.
    moved: bool,
    /// The file to read again, and the length of the text before its first row.
    file: Option<File>,
    preamble: u64,
    pub(super) has_bom: bool,
}

/// UTF-16 with a byte order mark becomes UTF-8, and the mark goes. Other bytes pass unchanged.
fn decode(bytes: impl Read + Send + 'static) -> Box<dyn Read + Send> {
    Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

impl ChunkSource {
    pub(super) fn open(input: OpenInput) -> io::Result<Self> {
        let (file, mut bytes): (_, Box<dyn Read + Send>) = match input {
            OpenInput::File(file) => (Some(file.try_clone()?), Box::new(file)),
            OpenInput::Stream(stream) => (None, stream),
        };
        let start = read_up_to(&mut bytes, 8)?;
        if let Some(what) = recognise(&start) {
            return invalid!("it is not a text table: it is {what}");
        }
        let has_bom = [BOM, b"\xff\xfe", b"\xfe\xff"].iter().any(|bom| start.starts_with(bom));
        let stream = decode(io::Cursor::new(start).chain(bytes));
        let pending = Vec::new();
        let spare = channel();
        Ok(Self { stream, pending, ended: false, spare, moved: false, file, preamble: 0, has_bom })
    }

    fn fill(&mut self, len: usize) -> io::Result<()> {
        if !self.ended && self.pending.len() < len {
            let missing = len - self.pending.len();
            self.pending.reserve_exact(missing);
            let read = (&mut self.stream).take(missing as u64).read_to_end(&mut self.pending)?;
            self.ended = read < missing;
        }
        Ok(())
    }

    /// Some whole lines from the current place, which stay unread.
    pub(super) fn peek(&mut self) -> io::Result<&[u8]> {
        const LINES: usize = 8;
        let mut len = CHUNK_BYTES;
        loop {
            self.fill(len)?;
            if self.ended {
                return Ok(&self.pending);
            }
            let text = &self.pending[..self.pending.len() - 1];
            let mut ends = memchr::memchr2_iter(b'\n', b'\r', text);
            let is_enough = ends.clone().nth(LINES).is_some() || len > MAX_ROW_BYTES;
            match ends.next_back() {
                Some(last) if is_enough => {
                    let rest_of_crlf = usize::from(self.pending[last..].starts_with(b"\r\n"));
                    return Ok(&self.pending[..=last + rest_of_crlf]);
                }
                None if is_enough => {
                    let limit = MAX_ROW_BYTES >> 20;
                    return invalid!("line 1: the row is longer than {limit} MiB, the limit");
                }
                _ => len = (len * 2).min(MAX_ROW_BYTES + 2),
            }
        }
    }

    /// Drops peeked text that is not rows.
    pub(super) fn skip_preamble(&mut self, len: usize) {
        self.pending.drain(..len);
        self.preamble = len as u64;
    }

    pub(super) fn next_chunk(&mut self, separator: u8) -> io::Result<Option<SourceItem>> {
        self.moved = true;
        let mut len = CHUNK_BYTES;
        loop {
            self.fill(len)?;
            // Only `len` bytes count, so the cuts do not depend on what was peeked.
            let end = match self.pending.get(..len) {
                Some(text) => whole_records(text, separator),
                None if self.pending.is_empty() => return Ok(None),
                None => self.pending.len(),
            };
            if end > 0 {
                return Ok(Some(SourceItem::Records(self.take(end))));
            }
            if len > MAX_ROW_BYTES {
                self.ended = true;
                return Ok(Some(SourceItem::TooLong(self.take(self.pending.len()))));
            }
            len = (len * 2).min(MAX_ROW_BYTES + 2);
        }
    }

    /// The first `len` pending bytes.
    fn take(&mut self, len: usize) -> ChunkBytes {
        let mut rest = self.spare.1.try_recv().unwrap_or_else(|_| Vec::with_capacity(CHUNK_BYTES));
        rest.clear();
        rest.extend(self.pending.drain(len..));
        ChunkBytes { bytes: std::mem::replace(&mut self.pending, rest), home: self.spare.0.clone() }
    }

    /// Lets go of the chunks' buffers, which would else add up over a table's files.
    pub(super) fn free_buffers(&mut self) {
        self.spare = channel();
        self.pending.shrink_to_fit();
    }

    pub(super) fn can_rewind(&self) -> bool {
        self.file.is_some()
    }

    pub(crate) fn allow_rewind(&mut self) -> io::Result<()> {
        if self.can_rewind() || self.moved {
            return Ok(());
        }
        let mut file = tempfile::tempfile()?;
        // With a mark of its own, the copy's first row is never taken for one.
        file.write_all(BOM)?;
        file.write_all(&self.pending)?;
        if !self.ended {
            io::copy(&mut self.stream, &mut file)?;
        }
        (self.file, self.preamble, self.moved) = (Some(file), 0, true);
        self.rewind()
    }

    /// Goes back to the first row.
    pub(super) fn rewind(&mut self) -> io::Result<()> {
        if !self.moved {
            return Ok(());
        }
        let Some(file) = &mut self.file else { return invalid!("a pipe can be read only once") };
        file.rewind()?;
        self.stream = decode(file.try_clone()?);
        io::copy(&mut (&mut self.stream).take(self.preamble), &mut io::sink())?;
        self.pending.clear();
        (self.ended, self.moved) = (false, false);
        Ok(())
    }
}
