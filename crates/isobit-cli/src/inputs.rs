//! The numbers and arrays that a command line names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::bail;
use isobit::{Argument, Complex, Layout, Scalar, View};
use isobit_files::{Array, Format, Npz};

use crate::outcome::usage;

enum InputValue {
    Number(Scalar),
    Array(Array),
    /// An archive's array that stays packed. Its name serves only for suggestions.
    Unused,
}

pub struct NamedInputs {
    values: Vec<(String, InputValue)>,
    /// The .npz files among them.
    pub archives: Vec<PathBuf>,
}

impl NamedInputs {
    /// Opens each of `NAME=NUMBER`, `NAME=FILE.npy`, `NAME=FILE.npz` and `FILE.npz`.
    pub fn open(words: &[&str], used: &HashSet<&str>) -> anyhow::Result<Self> {
        let mut inputs = Vec::new();
        let mut archives = Vec::new();
        for &word in words {
            let is_archive = Format::of(Path::new(word)) == Some(Format::Npz);
            // A folder's name may have an `=` in it.
            match word.split_once('=').filter(|_| !(is_archive && Path::new(word).is_file())) {
                Some((name, text)) if !name.trim().is_empty() && !text.trim().is_empty() => {
                    let name = name.trim().trim_matches('`');
                    inputs.push((name.to_owned(), value(name, text)?));
                    archives.extend(is_archive.then(|| PathBuf::from(text)));
                }
                None if is_archive => {
                    let mut archive = Npz::open(Path::new(word))?;
                    archives.push(word.into());
                    for name in archive.names().to_vec() {
                        let value = match used.contains(name.as_str()) {
                            true => InputValue::Array(archive.array(&name)?),
                            false => InputValue::Unused,
                        };
                        inputs.push((name, value));
                    }
                }
                _ => return Err(not_an_input(word)),
            }
        }
        // Two archives may share a name that the formula does not use.
        let mut seen = HashSet::new();
        inputs.retain(|(name, _)| seen.insert(name.clone()) || used.contains(name.as_str()));
        Ok(Self { values: inputs, archives })
    }

    pub fn arguments(&self) -> anyhow::Result<Vec<(&str, Argument<'_>)>> {
        self.values.iter().map(|(name, value)| Ok((name.as_str(), value.argument()?))).collect()
    }

    /// [`NamedInputs::arguments`] without the unused arrays of archives.
    pub fn given(&self) -> anyhow::Result<Vec<(&str, Argument<'_>)>> {
        let given = self.values.iter().filter(|(_, value)| !matches!(value, InputValue::Unused));
        given.map(|(name, value)| Ok((name.as_str(), value.argument()?))).collect()
    }
}

impl InputValue {
    fn argument(&self) -> anyhow::Result<Argument<'_>> {
        let array = match self {
            Self::Number(number) => return Ok((*number).into()),
            Self::Unused => return Ok(Scalar::Int(0).into()),
            Self::Array(array) => array,
        };
        let shape: Vec<_> = array.shape().iter().map(|&extent| extent as u64).collect();
        let layout = if array.is_fortran_order() {
            Layout::column_major(&shape)
        } else {
            Layout::row_major(&shape)
        };
        Ok(View::from_bytes(array.bytes(), array.dtype(), layout?, 0)?.into())
    }
}

fn not_an_input(word: &str) -> anyhow::Error {
    let advice = match Format::of(Path::new(word)) {
        Some(Format::Csv | Format::Tsv | Format::Parquet) => "a table is given with --table",
        Some(Format::Npy) => "an array needs a name, as in x=FILE.npy",
        _ => "write NAME=FILE.npy, NAME=NUMBER or FILE.npz, and put quotes around a formula",
    };
    usage(format_args!("'{word}' is not an input; {advice}"))
}

fn value(name: &str, text: &str) -> anyhow::Result<InputValue> {
    if let Some(number) = number(text.trim()) {
        return Ok(InputValue::Number(number));
    }
    let path = Path::new(text);
    Ok(InputValue::Array(match Format::of(path) {
        Some(Format::Csv | Format::Tsv | Format::Parquet) => return Err(not_an_input(text)),
        Some(Format::Npz) => {
            let mut archive = Npz::open(path)?;
            let member = if let [only] = archive.names() { only.clone() } else { name.into() };
            archive.array(&member)?
        }
        None if path != "-" && !path.exists() => {
            bail!("the value of `{name}`, '{text}', is neither a number such as 0.5 nor a file")
        }
        _ => Array::open(path)?,
    }))
}

/// A number as Python writes it.
fn number(text: &str) -> Option<Scalar> {
    let is_grouped = text.trim_start_matches(['+', '-']).starts_with(|c: char| c.is_ascii_digit());
    let text = if is_grouped { text.replace('_', "") } else { text.into() }.to_ascii_lowercase();
    let complex = || {
        let digits = text
            .strip_suffix('j')
            .filter(|rest| rest.ends_with(|c: char| c.is_ascii_digit() || c == '.'));
        digits.and_then(|_| text.parse().ok()).map(|Complex { re, im }| Scalar::Complex(re, im))
    };
    (text.parse().ok().map(Scalar::Bool))
        .or_else(|| text.parse().ok().map(Scalar::Int))
        .or_else(|| text.parse().ok().map(Scalar::Float))
        .or_else(complex)
}
