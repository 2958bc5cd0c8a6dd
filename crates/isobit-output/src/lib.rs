//! Output that replaces its target in one step. In: a path, and bytes. Out: the whole new file, or
//! after any failure the old one.
//!
//! ```
//! use std::io::Write;
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("note.txt");
//! let mut file = isobit_output::AtomicFile::create(&path)?;
//! file.write_all(b"whole")?;
//! assert!(!path.exists());
//! file.commit()?;
//! assert_eq!(std::fs::read(&path)?, b"whole");
//! # Ok::<(), std::io::Error>(())
//! ```

#[cfg(windows)]
#[path = "windows.rs"]
mod system;
mod temporary;
#[cfg(not(windows))]
mod system {
    pub use std::fs::{remove_file as remove, rename as replace};

    /// Only Windows lets a program keep others from opening a file.
    pub fn is_locked(_error: &std::io::Error) -> bool {
        false
    }
}

use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use temporary::TemporaryName;
pub use temporary::abandon_and_exit;

/// A file being written. Its target changes only on [`commit`](Self::commit).
///
/// A symbolic link is followed, and an existing file's permissions are kept. Standard output
/// (`-`), pipes and devices cannot be replaced, so they are written directly.
pub struct AtomicFile {
    destination: Destination,
}

enum Destination {
    Staged(Staged),
    Stream(Box<dyn Write + Send>),
    /// A stream whose content is first put together in a temporary file.
    Spooled(File, Box<dyn Write + Send>),
}

impl AtomicFile {
    /// Starts writing to `path`.
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { destination: Destination::open(path).map_err(explained)? })
    }

    /// A handle on the content, for a writer that seeks or maps. Call it before any write.
    pub fn file(&mut self) -> io::Result<File> {
        match &mut self.destination {
            Destination::Staged(Staged { file, .. }) | Destination::Spooled(file, _) => {
                file.try_clone()
            }
            Destination::Stream(stream) => {
                let file = tempfile::tempfile()?;
                self.destination =
                    Destination::Spooled(file, std::mem::replace(stream, Box::new(io::sink())));
                self.file()
            }
        }
    }

    /// Puts what was written in the target's place.
    pub fn commit(self) -> io::Result<()> {
        match self.destination {
            Destination::Staged(staged) => staged.rename().map_err(explained),
            Destination::Stream(mut stream) => stream.flush(),
            Destination::Spooled(mut file, mut stream) => file
                .rewind()
                .and_then(|()| io::copy(&mut file, &mut stream))
                .and_then(|_| stream.flush()),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.destination {
            Destination::Staged(Staged { file, .. }) | Destination::Spooled(file, _) => file,
            Destination::Stream(stream) => stream,
        }
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

impl Destination {
    fn open(path: &Path) -> io::Result<Self> {
        const MAX_LINKS: usize = 40;
        let mut target = path.to_owned();
        for _ in 0..MAX_LINKS {
            if target == Path::new("-") || target == Path::new("/dev/stdout") {
                return Ok(Self::Stream(Box::new(io::stdout())));
            }
            // These name a file that is open already, and a rename would leave its holder with the old one.
            let is_descriptor = target.starts_with("/dev/fd") || target.starts_with("/proc");
            match fs::symlink_metadata(&target) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    return Staged::create(target).map(Self::Staged);
                }
                Err(error) => return Err(error),
                Ok(old) if old.is_file() && !is_descriptor => {
                    // A rename alone would replace a write-protected file.
                    OpenOptions::new().write(true).open(&target)?;
                    let staged = Staged::create(target)?;
                    staged.inherit(&old)?;
                    return Ok(Self::Staged(staged));
                }
                Ok(old) if old.is_symlink() && !is_descriptor => {
                    target = folder_of(&target).join(fs::read_link(&target)?);
                }
                Ok(_) => {
                    let stream = OpenOptions::new().append(true).open(target)?;
                    return Ok(Self::Stream(Box::new(stream)));
                }
            }
        }
        Err(io::Error::new(io::ErrorKind::InvalidData, "its symbolic links form a loop"))
    }
}

/// An error from opening or replacing a file, in words that say what to do if another program has it.
pub fn explained(error: io::Error) -> io::Error {
    let advice = "it is open in Excel or another program; close it there, or use another file";
    if system::is_locked(&error) {
        io::Error::new(io::ErrorKind::ResourceBusy, advice)
    } else {
        error
    }
}

/// The name of an output in messages.
pub fn output_name(path: &Path) -> String {
    if path == "-" { "standard output".to_owned() } else { path.display().to_string() }
}

/// Whether writing to `output` replaces the file that `input` reads, by whatever path.
pub fn overwrites(output: &Path, input: &Path) -> bool {
    // Opening a named pipe would wait for its other end.
    let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let input = if input == "-" { Handle::stdin().ok() } else { open(input) };
    output != "-" && input.is_some() && input == open(output)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A temporary file in its target's folder.
struct Staged {
    file: File,
    /// `None` for a file with no name, which the kernel removes however the process ends.
    name: Option<TemporaryName>,
    target: PathBuf,
}

impl Staged {
    fn create(target: PathBuf) -> io::Result<Self> {
        if let Some(file) = unnamed::create(folder_of(&target)) {
            return Ok(Self { file, name: None, target });
        }
        let mut options = OpenOptions::new();
        options.read(true).write(true).create_new(true);
        let (file, name) = TemporaryName::make(folder_of(&target), |name| options.open(name))?;
        Ok(Self { file, name: Some(name), target })
    }

    fn inherit(&self, old: &fs::Metadata) -> io::Result<()> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Few users may give a file away, so a refusal is not a failure.
            let _ = fchown(&self.file, None, Some(old.gid()));
            let _ = fchown(&self.file, Some(old.uid()), None);
        }
        self.file.set_permissions(old.permissions())
    }

    fn rename(self) -> io::Result<()> {
        // Else the new name may reach the disk before the content, and a power cut lose both files.
        if self.target.exists() {
            self.file.sync_all()?;
        }
        let name = match self.name {
            Some(name) => name,
            None => {
                TemporaryName::make(folder_of(&self.target), |name| {
                    unnamed::link(&self.file, name)
                })?
                .1
            }
        };
        name.replace(&self.target)
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    /// A file with no name, where the file system has them and /proc can name it later.
    pub(super) fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        handle(&file).exists().then_some(file)
    }

    pub(super) fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub(super) fn create(_folder: &Path) -> Option<File> {
        None
    }

    pub(super) fn link(_file: &File, _name: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
