//! The quick pass along rows: a row's places fill the lanes, and many rows are rounded together.

use std::ops::Range;

use super::batch::{Batch, Fed, QuickPass};
use super::generated::Terms;
use super::within_runs;
use crate::fold::estimate::MOST_ROWS;
use crate::stage::cut;
use crate::tiles::Tiles;
use crate::{Memory, Stopped, Team};

/// The longest row. The longer one is, the less likely it is that one tally adds it exactly.
pub const LONGEST_ROW: u64 = 4096;

impl QuickPass<'_> {
    /// For lines from one group of words to [`LONGEST_ROW`].
    pub fn along_rows(self, memory: &Memory, lines: Range<u64>, team: Team) -> Result<(), Stopped> {
        let stage = self.stage;
        let grain = if team.threads > 1 { 1 } else { MOST_ROWS as u64 };
        team.try_share(memory, lines, stage.lines_in_a_piece().max(grain), |memory, pieces| {
            let watch = pieces.watch(stage.grain);
            self.with_batch(|batch| {
                for (first, count) in pieces.flat_map(|piece| cut(piece, MOST_ROWS)) {
                    let lines = first..first + count as u64;
                    self.start(batch, count);
                    if self.generated.is_some() {
                        self.add_generated_rows(batch, memory, lines.clone());
                    } else {
                        Tiles::with(stage, memory, |tiles| {
                            self.add_rows(batch, tiles, lines.clone())
                        });
                    }
                    for fed in self.fed(batch).filter(Fed::is_exact) {
                        fed.state.estimates.end_rows(stage.stage.length as usize);
                    }
                    watch.alone(|team| self.finish(batch, memory, lines, team))?;
                }
                Ok(())
            })
        })
    }

    fn add_generated_rows(self, batch: &mut Batch, memory: &Memory, lines: Range<u64>) {
        let depth = self.stage.stage.length as usize;
        for run in within_runs(lines.clone(), self.quick.line_run, u64::MAX) {
            let row = (run.start - lines.start) as usize;
            let count = (run.end - run.start) as usize;
            let terms = Terms { line: run.start, place: 0, count, depth, turns: 1, row };
            self.add_generated(batch, memory, terms);
        }
    }

    fn add_rows(self, batch: &mut Batch, tiles: &mut Tiles, lines: Range<u64>) {
        let length = self.stage.stage.length;
        let tile = self.stage.program.tile as u64;
        // A tile holds whole rows, or one of a row's nearly equal pieces.
        let piece = length.div_ceil(length.div_ceil(tile)).next_multiple_of(32);
        for (line, rows) in cut(lines.clone(), (tile / length).max(1) as usize) {
            let first = (line - lines.start) as usize;
            for (place, width) in cut(0..length, piece as usize) {
                tiles.along(line * length + place, rows * width);
                for fed in self.fed(batch) {
                    let operands = fed.in_tile(tiles, rows * width);
                    if fed.is_exact() {
                        fed.state.estimates.add_rows(operands, first, width, place > 0);
                    } else {
                        let isa = self.stage.cpu.isa;
                        fed.state.integers.add_rows(isa, operands.x, first, width, place);
                    }
                }
            }
        }
    }
}
