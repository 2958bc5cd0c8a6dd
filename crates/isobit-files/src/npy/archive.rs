//! .npz files: zip archives of .npy arrays.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use isobit_ir::DType;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, System, ZipArchive, ZipWriter};

use super::header::{check_len, encode};
use super::read::Array;
use crate::error::{At, Result, input_name, invalid, problem};
use crate::format::OpenInput;
use crate::output::Output;

/// An open .npz file, stored or compressed.
pub struct Npz {
    archive: ZipArchive<File>,
    names: Vec<String>,
    place: String,
}

impl Npz {
    /// Opens the archive and lists its arrays.
    pub fn open(path: &Path) -> Result<Self> {
        let place = input_name(path);
        let file = OpenInput::open(path).and_then(OpenInput::into_file).at(&place)?;
        let archive = ZipArchive::new(file)
            .map_err(|error| problem!("it is truncated, or not an .npz archive ({error})"))
            .at(&place)?;
        let members = archive.file_names().flatten();
        let names = members.filter_map(|name| Some(name.strip_suffix(".npy")?.to_owned()));
        Ok(Self { names: names.collect(), archive, place })
    }

    /// The names of the arrays, in the file's order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Unpacks one array into a temporary file and maps it.
    pub fn array(&mut self, name: &str) -> Result<Array> {
        let Some(index) = self.archive.index_for_name(&format!("{name}.npy")) else {
            let names = self.names.join(", ");
            return invalid!("it has no array `{name}`; its arrays are: {names}").at(&self.place);
        };
        let mut unpack = || {
            let mut member = self.archive.by_index(index)?;
            let array = Array::from_stream(&mut member)?;
            // The checksum is compared at the member's end.
            io::copy(&mut member, &mut io::sink())?;
            Ok(array)
        };
        unpack().at(&format!("{}, array `{name}`", self.place))
    }
}

/// An .npz file being written: stored, with 64-bit sizes.
pub struct NpzWriter {
    output: Output,
    archive: ZipWriter<FirstFailureOnly>,
    /// The archive whose members stay, but for those that are `added`.
    old: Option<ZipArchive<File>>,
    added: HashSet<Vec<u8>>,
}

impl NpzWriter {
    /// Starts an empty archive.
    pub fn create(path: &Path) -> Result<Self> {
        let mut output = Output::create(path)?;
        let file = output.file().at(&output.place)?;
        let archive = ZipWriter::new(FirstFailureOnly { file, failed: false });
        Ok(Self { output, archive, old: None, added: HashSet::new() })
    }

    /// Starts from the archive at `path`. An added array replaces its namesake, and every other
    /// member is copied as it is stored.
    pub fn update(path: &Path) -> Result<Self> {
        Ok(Self { old: Some(Npz::open(path)?.archive), ..Self::create(path)? })
    }

    /// Adds an array whose elements are in C order and native byte order.
    pub fn add(&mut self, name: &str, dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<()> {
        // The default system is the host, which would change a byte of the file.
        let options = SimpleFileOptions::default()
            .system(System::Unix)
            .compression_method(CompressionMethod::Stored)
            .large_file(true);
        let mut pack = || {
            check_len(dtype, shape, bytes)?;
            let header = encode(dtype, shape)?;
            let member = format!("{name}.npy");
            self.archive.start_file(&member, options)?;
            self.added.insert(member.into_bytes());
            self.archive.write_all(&header)?;
            self.archive.write_all(bytes)
        };
        pack().at(&format!("{}, array `{name}`", self.output.place))
    }

    fn copy_old_members(&mut self) -> io::Result<()> {
        let Some(old) = &mut self.old else { return Ok(()) };
        for index in 0..old.len() {
            let member = old.by_index_raw(index)?;
            if !self.added.contains(member.name_raw()) {
                self.archive.raw_copy_file(member)?;
            }
        }
        Ok(())
    }

    /// Puts the file in place.
    pub fn commit(mut self) -> Result<()> {
        self.copy_old_members().at(&self.output.place)?;
        let place = &self.output.place;
        if self.archive.finish().map_err(io::Error::from).at(place)?.failed {
            return invalid!("an earlier write failed").at(place);
        }
        self.output.commit()
    }
}

/// A file that reports only its first failed write. A dropped `ZipWriter` tries to finish the
/// archive, and would print a second failure on standard error.
struct FirstFailureOnly {
    file: File,
    failed: bool,
}

impl Write for FirstFailureOnly {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.failed {
            self.file.seek_relative(bytes.len() as i64)?;
        } else {
            self.file.write_all(bytes).inspect_err(|_| self.failed = true)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for FirstFailureOnly {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}
