//! Elementwise stages, and lane programs.

use std::ops::Range;

use isobit_jit::Builder;

use super::{CpuKind, CpuStage, cut};
use crate::generated::{Cursor, Traversal};
use crate::interpreter::Interpreter;
use crate::lanes::LaneProgram;
use crate::threads::Pieces;
use crate::{Memory, Stopped, Team};

/// The turns of loops between two checks for an interrupt: a millisecond at most.
const CHECKED_TURNS: u64 = 1 << 10;

pub struct CpuMap;

impl CpuKind for CpuMap {
    fn prepare(&self, stage: &mut CpuStage) {
        let target = stage.cpu.target().filter(|_| stage.stage.code.has_control());
        stage.lanes = target.map(|target| LaneProgram::new(&stage.stage, target));
    }

    fn assembly(&self, stage: &CpuStage) -> Option<Builder> {
        stage.lanes.as_ref().map(LaneProgram::builder).or_else(|| stage.along.as_ref()?.builder())
    }

    #[inline]
    fn run(
        &self,
        stage: &CpuStage,
        memory: &Memory,
        places: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        let count = places.end - places.start;
        if let Some(lanes) = &stage.lanes
            && let Some(function) = lanes.function(stage.cpu, count)
        {
            let run = |memory: &Memory, pieces: Pieces| lanes.run(function, stage, memory, pieces);
            return team.try_share(memory, places, stage.grain, run);
        }
        let Some(traversal) = stage.along.as_ref().filter(|along| along.is_ready(count)) else {
            let interpret = |memory: &Memory, pieces: Pieces| stage.interpret(memory, pieces);
            return team.try_share(memory, places, stage.grain, interpret);
        };
        if count <= stage.grain {
            stage.run_generated(traversal, memory, std::iter::once(places));
            return Ok(());
        }
        team.share(memory, places, stage.grain, |memory, pieces| {
            stage.run_generated(traversal, memory, pieces);
        })
    }
}

impl CpuStage {
    /// Computes and stores the places of `pieces` on this thread.
    #[inline]
    fn run_generated(
        &self,
        traversal: &Traversal,
        memory: &Memory,
        pieces: impl Iterator<Item = Range<u64>>,
    ) {
        let mut cursor =
            Cursor::new(traversal, &self.stage, &self.by_lines, memory, self.memory_traffic());
        pieces.for_each(|piece| cursor.evaluate(piece));
        if self.streams {
            isobit_simd::finish_streaming();
        }
    }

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
