//! The tile sizes that were found fastest on this machine's devices. They change no result.
//!
//! docs/tuning.md describes the file.

mod search;

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

pub use isobit_ir::product::Sizes;
use isobit_ir::product::{Order, Product};
use isobit_threads::LazyLock;
pub use search::{Trial, candidates, search};

use crate::error::reject;
use crate::{DType, Device, Error, Result};

const HEADER: &str = "isobit tuning ";
const FORMAT: &str = "1";
/// A longer file is not one of ours.
const MOST_BYTES: u64 = 1 << 20;

/// What has sizes of its own. Complex and 16-bit products use those of the type that they are
/// computed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Routine {
    GemmF32,
    GemmF64,
    GemvF32,
    GemvF64,
}

impl Routine {
    /// Every routine.
    pub const ALL: [Self; 4] = [Self::GemmF32, Self::GemmF64, Self::GemvF32, Self::GemvF64];

    fn order(self) -> Order {
        if matches!(self, Self::GemmF32 | Self::GemmF64) { Order::Gemm } else { Order::Gemv }
    }

    fn dtype(self) -> DType {
        if matches!(self, Self::GemmF32 | Self::GemvF32) { DType::F32 } else { DType::F64 }
    }
}

impl fmt::Display for Routine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.order() == Order::Gemm { "gemm" } else { "gemv" }, self.dtype())
    }
}

/// Sizes for some routines on some devices.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tuning(BTreeMap<(String, Routine), Sizes>);

/// A device's name in the file. It is the same for GPUs of one model.
fn key(device: &Device) -> String {
    let Some(info) = device.gpu().map(|gpu| gpu.info()) else { return device.host().name() };
    let words: Vec<_> =
        [info.api.name()].into_iter().chain(info.model.split_whitespace()).collect();
    words.join(" ")
}

impl Tuning {
    /// The file that runs load, unless there is no cache folder.
    pub fn path() -> Option<PathBuf> {
        Some(isobit_gpu::cache_folder()?.join("tuning.tsv"))
    }

    /// Reads a file. One that does not exist is empty.
    pub fn load(path: &Path) -> Result<Self> {
        let mut text = String::new();
        let tuning = match fs::File::open(path)
            .and_then(|file| file.take(MOST_BYTES).read_to_string(&mut text))
        {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(Error::Argument(error.to_string())),
            Ok(_) => text.parse(),
        };
        tuning.map_err(|error| Error::Argument(format!("{}: {error}", path.display())))
    }

    /// [`Tuning::load`] of [`Tuning::path`]. A damaged file is reported on standard error, and empty.
    pub fn saved() -> Self {
        Self::path().map_or(Ok(Self::default()), |path| Self::load(&path)).unwrap_or_else(|error| {
            _ = writeln!(
                io::stderr(),
                "warning: {error}; the file is ignored, and `isobit tune` replaces it"
            );
            Self::default()
        })
    }

    /// Replaces a file in one step, so that no run reads half of it.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(self.to_string().as_bytes())?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    }

    /// The sizes for a routine on a device.
    pub fn get(&self, device: &Device, routine: Routine) -> Option<Sizes> {
        self.0.get(&(key(device), routine)).copied()
    }

    /// Sets them; `None` is the defaults.
    pub fn set(&mut self, device: &Device, routine: Routine, sizes: Option<Sizes>) {
        match sizes {
            Some(sizes) => self.0.insert((key(device), routine), sizes),
            None => self.0.remove(&(key(device), routine)),
        };
    }
}

/// Sizes as the file has them, such as `128 128 8 16 8`.
pub fn show_sizes(sizes: Sizes) -> String {
    let used: Vec<_> = sizes.iter().take_while(|&&size| size != 0).map(u32::to_string).collect();
    used.join(" ")
}

fn entry(line: &str) -> Option<((String, Routine), Sizes)> {
    let [device, routine, numbers] = line.split('\t').collect::<Vec<_>>()[..] else { return None };
    let routine = Routine::ALL.into_iter().find(|each| each.to_string() == routine)?;
    let numbers =
        numbers.split_whitespace().map(|size| size.parse().ok()).collect::<Option<Vec<_>>>()?;
    let mut sizes = Sizes::default();
    sizes.get_mut(..numbers.len()).filter(|used| used.len() >= 2)?.copy_from_slice(&numbers);
    Some(((device.into(), routine), sizes))
}

impl std::str::FromStr for Tuning {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
        match lines.next().and_then(|(_, first)| first.trim_end().strip_prefix(HEADER)) {
            Some(FORMAT) => {}
            Some(format) if format.parse::<u32>().is_ok() => {
                reject!("it has format {format}, but this version reads format {FORMAT}")
            }
            _ => reject!("it does not begin with `{HEADER}{FORMAT}`"),
        }
        let read = |(number, line): (usize, &str)| match entry(line) {
            Some(entry) => Ok(entry),
            None => {
                reject!("line {number} is not a device, a routine and sizes, separated by tabs")
            }
        };
        lines.filter(|(_, line)| !line.trim().is_empty()).map(read).collect::<Result<_>>().map(Self)
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}{FORMAT}")?;
        self.0.iter().try_for_each(|((device, routine), &sizes)| {
            writeln!(f, "{device}\t{routine}\t{}", show_sizes(sizes))
        })
    }
}

/// Gives a large product the saved sizes, unless it has its own. The file is read at the first one.
#[inline]
pub(crate) fn apply(product: &mut Product, device: impl FnOnce() -> Device) {
    static SAVED: LazyLock<Tuning> = LazyLock::new(Tuning::saved);
    let [batch, m, n, k] = product.shape();
    let is_large = match product.order {
        Order::Gemm => m.min(n) >= 512 && batch * m * n >= 1 << 21,
        Order::Gemv => m * k >= 1 << 22,
    };
    if is_large && product.sizes.is_none() && !product.dtype.is_integer() {
        let is_it = |routine: &Routine| {
            routine.order() == product.order && routine.dtype().size() == product.width().size()
        };
        product.sizes =
            Routine::ALL.into_iter().find(is_it).and_then(|routine| SAVED.get(&device(), routine));
    }
}
