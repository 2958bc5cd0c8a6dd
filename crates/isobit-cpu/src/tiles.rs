//! Evaluating a stage's code one tile at a time, for the kinds that fold its results.

use isobit_layout::Layout;

use crate::fold::Words;
use crate::interpreter::Interpreter;
use crate::{CpuStage, Memory};

/// One thread's evaluator.
pub struct Tiles<'t, 'a> {
    stage: &'t CpuStage,
    interpreter: &'t mut Interpreter<'a>,
}

impl Tiles<'_, '_> {
    /// Calls `work` with an evaluator of `stage`, whose code has no control steps.
    #[inline]
    pub fn with<R>(stage: &CpuStage, memory: &Memory, work: impl FnOnce(&mut Tiles) -> R) -> R {
        Interpreter::with(stage, memory, |interpreter| work(&mut Tiles { stage, interpreter }))
            .expect("there is room for a few tiles")
    }

    /// Computes the results at `count` places from `start`, at most a tile, counted line after line.
    #[inline]
    pub fn along(&mut self, start: u64, count: usize) {
        self.evaluate(&self.stage.by_lines, start, count);
    }

    /// [`Tiles::along`] at place `place` of `count` lines from `line`.
    #[inline]
    pub fn across(&mut self, line: u64, place: u64, count: usize) {
        self.evaluate(&self.stage.by_places, place * self.stage.stage.lines + line, count);
    }

    fn evaluate(&mut self, layouts: &[Layout], start: u64, count: usize) {
        self.interpreter.evaluate(layouts, start, count, None).expect("only a watch stops a tile");
    }

    /// Where the input that a fold prefetches will be read soon, if it is prefetched.
    #[inline]
    pub fn prefetched_by_fold(&self) -> Option<*const u8> {
        None
    }

    /// The first `count` words of a result.
    #[inline]
    pub fn words(&self, index: usize, count: usize) -> Words<'_> {
        self.interpreter.words(index, count)
    }
}
