//! Results, and their forms: a text table, JSON lines, a Markdown table and an SVG plot.

mod markdown;
mod plot;
mod text;

use std::collections::BTreeMap;

pub use markdown::markdown;
pub use plot::plot;
use serde::{Deserialize, Serialize};
pub use text::{heading, line};

use crate::{Error, Format, Result, Standard};

/// The version of the JSON form.
pub(crate) const VERSION: u32 = 1;

/// One result, in decimal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Example {
    /// The operands.
    pub input: Vec<String>,
    /// What the subject gave.
    pub got: String,
    /// The reference, rounded.
    pub expected: String,
}

/// How many results were wrong in ways that no error in ULP describes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Faults {
    /// NaN for a number, or the reverse.
    pub nan: u64,
    /// An infinity for a number, or the reverse.
    pub infinity: u64,
    /// A zero of the wrong sign.
    pub zero_sign: u64,
    /// A subnormal operand or result taken as zero.
    pub flushed: u64,
    /// Not the exact value that is prescribed for a zero, infinite or NaN operand.
    pub prescribed: u64,
}

impl Faults {
    pub(crate) fn add(&mut self, other: &Self) {
        self.nan += other.nan;
        self.infinity += other.infinity;
        self.zero_sign += other.zero_sign;
        self.flushed += other.flushed;
        self.prescribed += other.prescribed;
    }
}

/// What was found for one function, format, mode and subject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// The version of the JSON form.
    pub version: u32,
    /// The function's name in the catalogue.
    pub function: String,
    /// The format.
    pub format: Format,
    /// Whether relaxed math was asked for.
    pub relaxed: bool,
    /// The subject's name.
    pub subject: String,
    /// The rules that it was held to.
    pub standard: Standard,
    /// Their limit, in words.
    pub limit: String,
    /// OpenCL's limit, in words.
    pub opencl_limit: String,
    /// How many inputs were tried.
    pub inputs: u64,
    /// Their seed, if they are a sample.
    pub seed: Option<u64>,
    /// The largest error in ULP. A function with one right result has none where it returns that.
    pub worst: f64,
    /// The first input with that error.
    pub worst_at: Option<Example>,
    /// How many errors were over the limit.
    pub over: u64,
    /// The wrong special values.
    pub faults: Faults,
    /// The first result that was over the limit or wrong.
    pub first_failure: Option<Example>,
    /// A hash of the bits of all outputs.
    pub hash: String,
    /// The isobit device whose bits this one should have had, and did not.
    pub differs_from: Option<String>,
}

impl Row {
    /// Whether the subject kept its rules.
    pub fn passed(&self) -> bool {
        self.over == 0 && self.faults == Faults::default() && self.differs_from.is_none()
    }

    /// The row as one line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// The function's name, with `_relaxed` in that mode.
    pub fn title(&self) -> String {
        format!("{}{}", self.function, if self.relaxed { "_relaxed" } else { "" })
    }

    /// The kinds of failure, with their counts.
    fn failures(&self) -> Vec<String> {
        let counts = [
            (self.over, "over the limit"),
            (self.faults.nan, "wrong NaN"),
            (self.faults.infinity, "wrong infinity"),
            (self.faults.zero_sign, "wrong sign of zero"),
            (self.faults.flushed, "flushed subnormal"),
            (self.faults.prescribed, "wrong special value"),
        ];
        let counted = counts.iter().filter(|(count, _)| *count > 0);
        let differs = self.differs_from.iter().map(|other| format!("bits differ from {other}"));
        counted.map(|(count, kind)| format!("{count} {kind}")).chain(differs).collect()
    }

    /// The worst error, rounded up so that it is a bound.
    fn worst_text(&self) -> String {
        match self.worst {
            0.0 => "0".into(),
            ..1e4 => format!("{:.3}", (self.worst * 1e3).ceil() / 1e3),
            _ => format!("{:.1e}", self.worst),
        }
    }

    fn worst_input(&self) -> String {
        self.worst_at.as_ref().map_or(String::new(), |example| example.input.join(", "))
    }
}

/// Marks each row of isobit whose hash is not that of the first device with the same inputs.
pub fn compare_hashes(rows: &mut [Row]) {
    let mut firsts = BTreeMap::new();
    for row in rows.iter_mut().filter(|row| row.standard == Standard::Isobit) {
        let inputs = (row.title(), row.format, row.inputs, row.seed);
        let (subject, hash) =
            firsts.entry(inputs).or_insert((row.subject.clone(), row.hash.clone()));
        if *hash != row.hash {
            row.differs_from = Some(subject.clone());
        }
    }
}

/// The rows of saved JSON lines.
pub fn parse(text: &str) -> Result<Vec<Row>> {
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    let read = |(json, line): (&str, usize)| {
        let failed = |cause: String| Error::Saved { line, cause };
        let value: serde_json::Value =
            serde_json::from_str(json).map_err(|e| failed(e.to_string()))?;
        if value["version"] != VERSION {
            return Err(failed(format!("its version is {}, not {VERSION}", value["version"])));
        }
        serde_json::from_value(value).map_err(|e| failed(e.to_string()))
    };
    lines.filter(|(json, _)| !json.trim().is_empty()).map(read).collect()
}
