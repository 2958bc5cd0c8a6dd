//! A folder to run the command in.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use isobit::DType;
use isobit_files::{Array, NpyWriter};

pub struct Folder(tempfile::TempDir);

/// How a run ended.
#[derive(Debug)]
pub struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    /// A new folder with these text files.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| std::fs::write(folder.path(name), text).unwrap());
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names of its files, in order.
    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn save(&self, name: &str, shape: &[usize], values: &[f64]) {
        let mut writer = NpyWriter::create(&self.path(name), DType::F64, shape).unwrap();
        let bytes: Vec<_> = values.iter().flat_map(|value| value.to_ne_bytes()).collect();
        writer.bytes_mut().copy_from_slice(&bytes);
        writer.commit().unwrap();
    }

    pub fn load(&self, name: &str) -> Array {
        Array::open(&self.path(name)).unwrap()
    }

    /// The command, with pipes. Under an emulator it starts through cargo's runner.
    pub fn command(&self, args: &[&str]) -> Command {
        let target = format!("CARGO_TARGET_{}_", std::env::consts::ARCH.to_uppercase());
        let is_runner = |name: &str| name.starts_with(&target) && name.ends_with("_RUNNER");
        // Under wine, Windows programs start each other.
        let is_needed = |name: &str| !cfg!(windows) && is_runner(name);
        let runner = std::env::vars().find(|(name, _)| is_needed(name)).unwrap_or_default().1;
        let mut words = runner.split_whitespace().chain([env!("CARGO_BIN_EXE_isobit")]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(args).current_dir(self.0.path()).env_remove("ISOBIT_DEVICE");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs it with a short text on standard input.
    pub fn pipe(&self, input: &str, args: &[&str]) -> Ended {
        let mut child = self.command(args).spawn().unwrap();
        // It may end without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ended {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// The standard output of a run that succeeds.
    #[track_caller]
    pub fn output(&self, args: &[&str]) -> String {
        let ended = self.pipe("", args);
        assert_eq!(ended.code, Some(0), "{args:?}: {}", ended.stderr);
        ended.stdout
    }

    /// Checks that a run ends with this code, prints no result, and says all of `parts`.
    #[track_caller]
    pub fn refuses(&self, args: &[&str], code: i32, parts: &[&str]) {
        let Ended { code: found, stdout, stderr } = self.pipe("", args);
        assert_eq!((found, stdout.as_str()), (Some(code), ""), "{args:?}: {stderr}");
        parts
            .iter()
            .for_each(|part| assert!(stderr.contains(part), "{args:?}: no {part:?} in {stderr}"));
    }
}

/// Options for each instruction set, several thread counts, and `ISOBIT_TEST_DEVICES`.
pub fn everywhere() -> Vec<[String; 2]> {
    let cpus = isobit::Isa::available().map(|isa| isobit::Device::from(isa).name());
    let devices = cpus.chain(isobit_testing::device_names());
    let threads = ["1", "3"].map(|count| ["--threads".into(), count.into()]);
    devices.map(|name| ["--device".into(), name]).chain(threads).collect()
}
