//! Evaluating a stage's code one tile at a time, for the kinds that fold its results.

use crate::fold::Words;
use crate::generated::Cursor;
use crate::interpreter::Interpreter;
use crate::{CpuStage, Memory};

/// The order in which a stage's places are counted.
#[derive(Clone, Copy)]
enum Order {
    ByLines,
    ByPlaces,
}

/// One thread's evaluator.
pub struct Tiles<'t, 'a> {
    stage: &'t CpuStage,
    memory: &'t Memory<'t>,
    interpreter: &'t mut Interpreter<'a>,
    /// For each order, the cursor of its generated code, once that has been compiled.
    cursors: [Option<Cursor<'t>>; 2],
    /// That of the last tile.
    order: Order,
}

impl Tiles<'_, '_> {
    /// Calls `work` with an evaluator of `stage`, whose code has no control steps.
    #[inline]
    pub fn with<R>(stage: &CpuStage, memory: &Memory, work: impl FnOnce(&mut Tiles) -> R) -> R {
        Interpreter::with(stage, memory, |interpreter| {
            work(&mut Tiles {
                stage,
                memory,
                interpreter,
                cursors: [None, None],
                order: Order::ByLines,
            })
        })
        .expect("there is room for a few tiles")
    }

    /// Computes the results at `count` places from `start`, at most a tile, counted line after line.
    #[inline]
    pub fn along(&mut self, start: u64, count: usize) {
        self.evaluate(Order::ByLines, start, count);
    }

    /// [`Tiles::along`] at place `place` of `count` lines from `line`.
    #[inline]
    pub fn across(&mut self, line: u64, place: u64, count: usize) {
        self.evaluate(Order::ByPlaces, place * self.stage.stage.lines + line, count);
    }

    fn evaluate(&mut self, order: Order, start: u64, count: usize) {
        let stage = self.stage;
        let (traversal, layouts) = match order {
            Order::ByLines => (&stage.along, &stage.by_lines),
            Order::ByPlaces => (&stage.across, &stage.by_places),
        };
        self.order = order;
        let cursor = &mut self.cursors[order as usize];
        if cursor.is_none() {
            let ready = traversal.as_ref().filter(|traversal| traversal.is_ready(count as u64));
            let traffic = stage.memory_traffic();
            *cursor =
                ready.map(|ready| Cursor::new(ready, &stage.stage, layouts, self.memory, traffic));
        }
        match cursor {
            Some(cursor) => cursor.evaluate(start..start + count as u64),
            None => self
                .interpreter
                .evaluate(layouts, start, count, None)
                .expect("only a watch stops a tile"),
        }
    }

    /// Where the input that a fold prefetches will be read soon, if it is prefetched.
    #[inline]
    pub fn prefetched_by_fold(&self) -> Option<*const u8> {
        let cursor =
            self.cursors[self.order as usize].as_ref().filter(|_| self.stage.prefetches)?;
        cursor.ahead_of_plain_result(self.stage.ahead)
    }

    /// The first `count` words of a result.
    #[inline]
    pub fn words(&self, index: usize, count: usize) -> Words<'_> {
        match &self.cursors[self.order as usize] {
            Some(cursor) => cursor.words(index, count),
            None => self.interpreter.words(index, count),
        }
    }
}
