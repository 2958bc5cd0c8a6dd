//! Opening and saving: which format a file has, and what is kept of it.

use std::io::{Read, Write};
use std::path::Path;

use isobit_output::{AtomicFile, output_name};
use memchr::memmem;

use crate::limits::{MAX_REPEATED_CELLS, MAX_UNPACKED_BYTES};
use crate::package::Package;
use crate::{Book, Error, Result, Sheet, ods, xlsx};

/// The file that a book came from.
pub(crate) struct OpenedFile {
    package: Package,
    format: FileIndex,
}

enum FileIndex {
    Xlsx(xlsx::XlsxIndex),
    Ods(ods::OdsIndex),
}

impl OpenedFile {
    pub fn bytes(&self) -> std::sync::Arc<[u8]> {
        self.package.bytes.clone()
    }

    /// `None` for an .ods file.
    pub fn details(&self) -> Option<xlsx::Details<'_>> {
        let FileIndex::Xlsx(index) = &self.format else { return None };
        Some(xlsx::Details { package: &self.package, index })
    }

    /// False for a chart sheet.
    pub fn has_cells(&self, sheet: usize) -> bool {
        match &self.format {
            FileIndex::Xlsx(layout) => layout.has_cells(sheet),
            FileIndex::Ods(_) => true,
        }
    }
}

/// The count of cells that a file has filled without spelling them out.
#[derive(Default)]
pub(crate) struct Repeats(u64);

impl Repeats {
    /// Counts what a sheet's columns take even when they are nearly empty.
    pub fn add_columns(&mut self, sheet: &Sheet) -> Result<()> {
        self.add(u64::from(sheet.extent().1) + 32 * sheet.columns().count() as u64)
    }

    pub fn add(&mut self, cells: u64) -> Result<()> {
        self.0 = self.0.saturating_add(cells);
        if self.0 > MAX_REPEATED_CELLS {
            let what = "cells filled by repeats and arrays";
            return Err(Error::Limit { limit: MAX_REPEATED_CELLS, what });
        }
        Ok(())
    }
}

impl Book {
    /// Reads an .xlsx, .xlsm or .ods file. Its content tells which, not its name.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let book = read_file(path.as_ref()).and_then(|bytes| Self::read(&bytes, &name));
        let path = std::path::absolute(path).ok();
        Ok(Self { path, ..book.map_err(|error| error.at(name))? })
    }

    /// Reads a file that is in memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read(bytes, "FILE")
    }

    /// Saves it in the format that it was read from. `path` changes in one step, and may be the
    /// file that was opened.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let write = || -> Result<()> {
            let mut output = AtomicFile::create(path)?;
            self.write(&mut output)?;
            Ok(output.commit()?)
        };
        write().map_err(|error| error.at(output_name(path)))
    }

    /// The bytes that [`save`](Self::save) would write.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(&mut bytes)?;
        Ok(bytes)
    }

    fn read(bytes: &[u8], name: &str) -> Result<Self> {
        if !bytes.starts_with(b"PK") {
            return Err(identify(bytes, name));
        }
        let package = Package::open(bytes.into())?;
        let mut book = Self::default();
        let format = match xlsx::find_workbook(&package)? {
            Some(part) if package.entries[part].name.ends_with(".bin") => {
                return Err(needs_converting(".xlsb", name));
            }
            Some(part) => FileIndex::Xlsx(xlsx::read(&package, part, &mut book)?),
            None if ods::is_open_document(&package) => {
                FileIndex::Ods(ods::read(&package, &mut book)?)
            }
            None => return Err(Error::WrongFormat("it is a zip file with no workbook in it")),
        };
        book.origin = Some(OpenedFile { package, format }.into());
        Ok(book)
    }

    fn write(&self, out: &mut dyn Write) -> Result<()> {
        let blank;
        let origin = match &self.origin {
            Some(origin) => origin,
            None => {
                blank = Self::from_bytes(&xlsx::blank(self)?)?;
                blank.origin.as_ref().ok_or(Error::Truncated)?
            }
        };
        let changes = match &origin.format {
            FileIndex::Xlsx(layout) => xlsx::patch(self, &origin.package, layout)?,
            FileIndex::Ods(layout) => ods::patch(self, layout)?,
        };
        changes.write(Some(&origin.package), out)
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut file = std::fs::File::open(path).map_err(isobit_output::explained)?;
    let too_large = Error::Limit { limit: MAX_UNPACKED_BYTES, what: "bytes in a file" };
    let size = file.metadata()?.len();
    if size > MAX_UNPACKED_BYTES {
        return Err(too_large);
    }
    // The start is enough to refuse what is no workbook, which may be a stream without end.
    let mut bytes = Vec::new();
    (&mut file).take(4096).read_to_end(&mut bytes)?;
    if bytes.starts_with(b"PK") || bytes.starts_with(COMPOUND_FILE) {
        // The package keeps a copy.
        crate::memory::require_room(2 * size as usize)?;
        bytes.reserve(size as usize);
        file.take(MAX_UNPACKED_BYTES).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > MAX_UNPACKED_BYTES { Err(too_large) } else { Ok(bytes) }
}

/// The start of Microsoft's container for .xls files and for encrypted .xlsx files.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";

fn needs_converting(format: &'static str, name: &str) -> Error {
    let name = if name.starts_with('-') { format!("./{name}") } else { name.to_owned() };
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._/-".contains(c));
    let file = if is_plain { name } else { format!("'{}'", name.replace('\'', r"'\''")) };
    Error::NeedsConverting { format, file }
}

/// Says what a file that is not a zip file is.
fn identify(bytes: &[u8], name: &str) -> Error {
    let has = |text: &[u8]| memmem::find(bytes, text).is_some();
    let has_stream = |name: &str| has(&name.bytes().flat_map(|b| [b, 0]).collect::<Vec<_>>());
    if bytes.is_empty() {
        Error::WrongFormat("the file is empty")
    } else if bytes.starts_with(COMPOUND_FILE) {
        if has_stream("EncryptedPackage") {
            Error::Encrypted
        } else if has_stream("WordDocument") || has_stream("PowerPoint Document") {
            Error::WrongFormat("it is a Word or PowerPoint file")
        } else {
            needs_converting(".xls", name)
        }
    } else if has(b"urn:schemas-microsoft-com:office:spreadsheet") {
        needs_converting("Excel 2003 XML", name)
    } else if has(b"<office:document") {
        needs_converting(".fods", name)
    } else if bytes.starts_with(b"version https://git-lfs") {
        Error::WrongFormat("it is a Git LFS pointer")
    } else if bytes.trim_ascii_start().starts_with(b"<") {
        Error::WrongFormat("it is HTML or XML")
    } else if !bytes.contains(&0) {
        Error::WrongFormat("it is text, such as CSV")
    } else {
        Error::WrongFormat("it is not a zip file")
    }
}
