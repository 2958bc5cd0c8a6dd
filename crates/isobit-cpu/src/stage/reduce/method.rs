//! Choosing how a reduction's quick pass goes over its lines.

use isobit_ir::Fold;
use isobit_ir::plan::Stage;

use super::along::LONGEST_ROW;
use super::generated::{Generated, common_run};
use super::{CpuStage, with_operands};
use crate::fold::estimate::{Estimates, MOST_LANES, group};

/// The lanes that a few lines are spread over.
const SPREAD: u64 = 256;
/// The terms of a lane that repay merging it with others.
const LANE_TERMS: u64 = 32;
/// The fewest places, or lines, that are worth a vector.
const FEWEST: u64 = 8;

/// What the lanes of a vector hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Neighbouring places of a row, and many rows are rounded together.
    Rows,
    /// Neighbouring places of one long line.
    Long,
    /// Neighbouring lines.
    Across,
    /// So many neighbouring places of every line, for a few lines that lie side by side.
    InTurns(u64),
}

impl Method {
    /// `None` where there is too little to fill the lanes.
    fn choose(stage: &Stage, group: u64, place_run: u64) -> Option<Self> {
        let Stage { lines, length, .. } = *stage;
        if stage.has_lines_side_by_side() {
            let turns = 1 << (SPREAD / lines).min(length / LANE_TERMS).max(1).ilog2();
            if lines * turns >= MOST_LANES as u64 {
                return Some(if turns > 1 { Self::InTurns(turns) } else { Self::Across });
            }
        }
        // The windows of a pooling are in runs as short as they are wide.
        let is_short = length < group.max(FEWEST) || length <= 128 && place_run < FEWEST;
        if is_short && lines >= FEWEST {
            Some(Self::Across)
        } else if length > LONGEST_ROW {
            Some(Self::Long)
        } else {
            (length >= group).then_some(Self::Rows)
        }
    }
}

/// What is decided once about a reduction's quick pass.
#[derive(Debug)]
pub struct Quick {
    pub(super) method: Method,
    /// The lines, and the places of a line, within which every load is evenly spaced.
    pub(super) line_run: u64,
    pub(super) place_run: u64,
    pub generated: Option<Generated>,
}

impl Quick {
    /// `None` unless every fold has a quick pass.
    pub fn new(ready: &CpuStage, folds: &[Fold]) -> Option<Self> {
        let stage = &ready.stage;
        let is_quick = |(fold, x, _): (Fold, usize, usize)| match fold {
            Fold::Exact { .. } => Estimates::takes(fold, ready.width(x), stage.length),
            Fold::Product => false,
            _ => stage.length > 0,
        };
        if ready.cpu.stressed || !with_operands(folds).all(is_quick) {
            return None;
        }
        let line_run = common_run(stage.loads.iter().map(|load| &load.across));
        let place_run = common_run(stage.loads.iter().map(|load| &load.along));
        let method = Method::choose(stage, group(ready.cpu.isa) as u64, place_run)?;
        Some(Self { method, line_run, place_run, generated: Generated::new(ready, folds, method) })
    }
}
