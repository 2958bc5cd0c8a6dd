//! Elementwise stages, and lane programs.

use std::ops::Range;

use super::{CpuKind, CpuStage, cut};
use crate::interpreter::Interpreter;
use crate::threads::Pieces;
use crate::{Memory, Stopped, Team};

/// The turns of loops between two checks for an interrupt: a millisecond at most.
pub(crate) const CHECKED_TURNS: u64 = 1 << 10;

pub struct CpuMap;

impl CpuKind for CpuMap {
    #[inline]
    fn run(
        &self,
        stage: &CpuStage,
        memory: &Memory,
        places: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        team.try_share(memory, places, stage.grain, |memory, pieces| {
            stage.interpret(memory, pieces)
        })
    }
}

impl CpuStage {
    /// Computes and stores the places of `pieces` on this thread, without generated code.
    fn interpret(&self, memory: &Memory, pieces: Pieces) -> Result<(), Stopped> {
        let watch = pieces.watch(CHECKED_TURNS);
        Interpreter::with(self, memory, |interpreter| {
            for (start, count) in pieces.flat_map(|piece| cut(piece, self.program.tile)) {
                interpreter.evaluate(&self.by_lines, start, count, Some(&watch))?;
                interpreter.store_results(start);
            }
            Ok(())
        })?
    }
}
