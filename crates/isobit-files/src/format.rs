//! File formats, by extension and by first bytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One NumPy array.
    Npy,
    /// Named NumPy arrays in a zip archive.
    Npz,
    /// A text table.
    Csv,
    /// A text table with tabs.
    Tsv,
    /// An Apache Parquet table.
    Parquet,
}

impl Format {
    /// The format that the path's extension names, in any letter case.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "npy" => Some(Self::Npy),
            "npz" => Some(Self::Npz),
            "csv" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "parquet" | "pq" => Some(Self::Parquet),
            _ => None,
        }
    }
}

/// What a file that starts with `head` is, where that is a well-known binary format.
pub(crate) fn recognise(head: &[u8]) -> Option<&'static str> {
    const SIGNATURES: [(&[u8], &str); 6] = [
        (b"\x93NUMPY", "an .npy array"),
        (b"PK\x03\x04", "a zip archive, such as .npz or .xlsx"),
        (b"PAR1\x15", "a Parquet table"),
        (b"\x1f\x8b", "compressed with gzip"),
        (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
        (b"\xd0\xcf\x11\xe0", "an .xls workbook"),
    ];
    SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature)).map(|&(_, what)| what)
}

/// The next `count` bytes, or fewer at the end of the input.
pub(crate) fn read_up_to(reader: &mut impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(count as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// An opened input.
pub(crate) enum OpenInput {
    /// A regular file, which can be mapped and read again.
    File(File),
    /// Standard input, a pipe or a device.
    Stream(Box<dyn Read + Send>),
}

impl OpenInput {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        if path == "-" {
            return Ok(Self::Stream(Box::new(io::stdin())));
        }
        let file = File::open(path).map_err(isobit_output::explained)?;
        Ok(if file.metadata()?.is_file() { Self::File(file) } else { Self::Stream(Box::new(file)) })
    }

    /// The input as a regular file. A stream is copied to an unnamed temporary one.
    pub(crate) fn into_file(self) -> io::Result<File> {
        match self {
            Self::File(file) => Ok(file),
            Self::Stream(mut stream) => {
                let mut file = tempfile::tempfile()?;
                io::copy(&mut stream, &mut file)?;
                Ok(file)
            }
        }
    }
}
