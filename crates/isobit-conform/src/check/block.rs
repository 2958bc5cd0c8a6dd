//! One thread's work on one block of inputs.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::screen::{RUN, Screen};
use super::tally::Tally;
use super::verdict::Truth;
use crate::reference::Args;
use crate::{Case, Column, Evaluator, Result, Standard, Subject};

/// A subject in one mode.
pub struct Entrant<'a> {
    pub case: Case,
    pub subject: &'a dyn Subject,
    standard: Standard,
    evaluate: Evaluator<'a>,
    /// The bits of the worst error that any thread has found. Positive floats sort as their bits do.
    known: AtomicU64,
}

impl<'a> Entrant<'a> {
    pub fn new(case: Case, subject: &'a dyn Subject, evaluate: Evaluator<'a>) -> Self {
        Self { case, subject, standard: subject.standard(), evaluate, known: AtomicU64::new(0) }
    }
}

/// An entrant whose output in this block is not a copy of another's.
struct Original<'a> {
    entrant: &'a Entrant<'a>,
    output: &'a Column,
    known: f64,
    tally: Tally,
}

impl Original<'_> {
    fn judge(&mut self, truth: &Truth, inputs: &[Column], place: usize, start: u64) {
        let Entrant { case, standard, .. } = self.entrant;
        // C and OpenCL leave signalling NaNs to the implementation.
        if *standard == Standard::OpenCl && inputs.iter().any(|input| input.is_signalling(place)) {
            return;
        }
        let got = self.output.get(place);
        let verdict = truth.judge(case, *standard, got, self.known);
        self.tally.record(start + place as u64, truth, got, verdict);
        self.known = self.known.max(self.tally.worst());
    }
}

/// A thread's buffers and findings, one of each for each entrant.
pub struct Worker<'a> {
    entrants: &'a [Entrant<'a>],
    consecutive: Vec<Column>,
    outputs: Vec<Column>,
    pub tallies: Vec<Tally>,
}

fn truth(case: &Case, inputs: &[Column], place: usize) -> Truth {
    Truth::new(case.function, Args::new(case.format, inputs.iter().map(|input| input.get(place))))
}

impl<'a> Worker<'a> {
    pub fn new(entrants: &'a [Entrant<'a>]) -> Self {
        let tallies = vec![Tally::default(); entrants.len()];
        Self { entrants, consecutive: Vec::new(), outputs: Vec::new(), tallies }
    }

    /// Judges every result for `inputs`, which come after `start` others.
    pub fn sample(&mut self, inputs: &[Column], block: u64, start: u64) -> Result<()> {
        let case = self.entrants[0].case;
        self.block(inputs, block, &mut |originals| {
            for place in 0..inputs[0].len() {
                let truth = truth(&case, inputs, place);
                originals
                    .iter_mut()
                    .for_each(|original| original.judge(&truth, inputs, place, start));
            }
        })
    }

    /// Judges the results for `len` consecutive f32 encodings.
    pub fn sweep(&mut self, block: u64, len: u64) -> Result<()> {
        let (case, start) = (self.entrants[0].case, block * len);
        let mut inputs = std::mem::take(&mut self.consecutive);
        if inputs.is_empty() {
            inputs.extend(case.operands().map(|element| Column::zeros(element, len as usize)));
        }
        inputs[0].count_from(start as u32);
        let mut screen = Screen::new(case);
        self.block(&inputs, block, &mut |originals| {
            for first in (0..len as usize).step_by(RUN) {
                screen.prepare(&inputs[0].as_slice()[first..first + RUN]);
                for original in originals.iter_mut() {
                    let limit = original.entrant.case.limit(original.entrant.standard).least_ulps();
                    screen.sift(original.output, first, original.known.min(limit), |offset| {
                        let place = first + offset;
                        original.judge(&truth(&case, &inputs, place), &inputs, place, start);
                    });
                }
            }
        })?;
        self.consecutive = inputs;
        Ok(())
    }

    /// Has every entrant compute `inputs`, and hands the distinct outputs to `judge`.
    fn block(
        &mut self,
        inputs: &[Column],
        block: u64,
        judge: &mut dyn FnMut(&mut [Original]),
    ) -> Result<()> {
        let len = inputs[0].len();
        if self.outputs.first().is_none_or(|output| output.len() != len) {
            self.outputs =
                vec![Column::zeros(self.entrants[0].case.result(), len); self.entrants.len()];
        }
        for (entrant, output) in self.entrants.iter().zip(&mut self.outputs) {
            (entrant.evaluate)(inputs, output)?;
        }
        let (mut originals, mut sources) = (Vec::<Original>::new(), Vec::new());
        for (entrant, output) in self.entrants.iter().zip(&self.outputs) {
            let known = f64::from_bits(entrant.known.load(Relaxed));
            let rules = |entrant: &Entrant| (entrant.standard, entrant.case.relaxed);
            let is_twin =
                |other: &Original| rules(other.entrant) == rules(entrant) && other.output == output;
            let source = originals.iter().position(is_twin).unwrap_or(originals.len());
            match originals.get_mut(source) {
                Some(twin) => twin.known = twin.known.min(known),
                None => {
                    originals.push(Original { entrant, output, known, tally: Tally::default() })
                }
            }
            sources.push(source);
        }
        judge(&mut originals);
        for original in &mut originals {
            original.tally.hash = original.output.hash(block);
        }
        for ((entrant, tally), source) in self.entrants.iter().zip(&mut self.tallies).zip(sources) {
            tally.merge(&originals[source].tally);
            entrant.known.fetch_max(tally.worst().to_bits(), Relaxed);
        }
        Ok(())
    }
}
