//! The source of a stage's kernels: its own code, inside the skeletons for its kind of work.

use isobit_ir::Fold;
use isobit_ir::plan::{Access, Stage, StepKind, Work};

use crate::print::{self, Arguments, Folds, Lanes, Source, Target, Unit};
use crate::{Result, refuse};

/// A stage as text, and what launching it needs to know.
pub struct Text {
    pub source: String,
    pub tables: Vec<u8>,
    pub arguments: Vec<Source>,
    pub kernels: Vec<&'static str>,
    pub folds: Folds,
    /// For a lane program, the words of memory that each thread needs.
    pub lane_words: Option<u64>,
    /// The threads in a group.
    pub group: u64,
    /// The adjacent places that a thread loads at once.
    pub width: u64,
    /// How many such runs it has in flight.
    pub depth: u64,
    /// Whether such runs, from the start of a line, are runs in every layout.
    pub even: bool,
    pub cramped: bool,
}

/// The accesses that are made in runs.
fn in_runs(stage: &Stage) -> impl Iterator<Item = &Access> {
    stage.loads.iter().chain(stage.stores.iter().filter(|_| stage.work == Work::Map))
}

/// The width and the depth: 16-byte loads, and enough of them in flight to keep the memory busy,
/// unless that many copies of the code would crowd the registers.
fn runs(stage: &Stage, folds: &Folds, target: Target) -> (u64, u64) {
    let sizes = in_runs(stage).map(|access| access.element.size() as u64);
    let width = (16 / sizes.max().unwrap_or(4)).min(8);
    let is_scattered =
        |load: &Access| load.along.leaves().first().is_some_and(|first| first.stride.abs() > 1);
    let cost = stage.code.cost();
    let (width, most_places, most_runs) = match (cost, &stage.loads[..]) {
        _ if stage.code.has_control() => (1, 1, 1),
        (..=96, [_]) if stage.work != Work::Map && folds.state <= 5 => (width, 16, 8),
        (..=96, [only]) if is_scattered(only) => (width, 32, 8),
        (..=64, loads) if loads.len() <= 4 => (width, 8, 2),
        (..=96, loads) if loads.len() <= 4 => (width, 8, 4),
        (..=640, loads) if loads.len() <= 4 => (width.min(4), 8, 2),
        (..=640, _) => (width.min(4), 4, 1),
        _ => (1, 1, 1),
    };
    let depth = (most_places / width).min(most_runs);
    if target.is_gpu {
        (width, depth)
    } else {
        (width.min(2), if cost > 96 { 1 } else { depth.min(2) })
    }
}

impl Text {
    pub fn new(stage: &Stage, target: Target) -> Result<Self> {
        let folds = Folds::new(stage, target.f64 && !target.cramped);
        let (mut unit, mut arguments, (width, depth)) =
            (Unit::new(target), Arguments::new(), runs(stage, &folds, target));
        let costly = stage.code.steps.iter().filter(|step| step.kind.is_costly()).count();
        // Scans and groups evaluate the code in many places, and are not bound by its speed.
        unit.calls = costly > 16 || matches!(stage.work, Work::Scan(..) | Work::Group(_));
        let lanes = Lanes::new(&stage.code);
        let lane_words = stage.code.has_control().then(|| lanes.words());
        let mut evaluate = print::evaluate(&mut unit, stage, &lanes, &mut arguments);
        if lanes.has_sums() {
            let totals = lanes.folds.totals(&mut unit);
            evaluate = totals + include_str!("../kernels/lane_total.h") + &evaluate;
        }
        // Branches keep a thread's places from sharing constants and overlapping. Without them a rare
        // input costs a second evaluation, which a function by itself would not repay.
        let operations =
            stage.code.steps.iter().filter(|step| matches!(step.kind, StepKind::Op(..)));
        let speculates = costly > 0
            && operations.count() > 3
            && !unit.calls
            && stage.work == Work::Map
            && lane_words.is_none()
            && stage.gathers.is_empty();
        if speculates {
            evaluate += &print::evaluate_usual(&mut unit, stage, &lanes, &mut arguments);
        }
        unit.define("SPECULATES", u8::from(speculates));
        arguments.print(&mut unit, stage, width, &evaluate);
        unit.define("WIDTH", width);
        unit.define("DEPTH", depth);
        if folds.state > 0 {
            folds.print_state(&mut unit);
        }
        if stage.work != Work::Map && folds.needs_totals() {
            let totals = folds.totals(&mut unit);
            unit.push(&totals);
        }
        let ladder = ("climb", include_str!("../kernels/ladder.h"));
        let (skeletons, most) = match stage.work {
            Work::Map if lane_words.is_some() => {
                (vec![("lanes", include_str!("../kernels/lanes.h"))], 64)
            }
            Work::Map => (
                vec![("map", include_str!("../kernels/map.h"))],
                if costly > 0 { 128 } else { 256 },
            ),
            Work::Reduce(_) => {
                let fast =
                    (folds.state > 0).then_some(("reduce", include_str!("../kernels/reduce.h")));
                let room = target.shared.min(32 << 10) / (8 * folds.state.max(1));
                (
                    fast.into_iter().chain(folds.needs_totals().then_some(ladder)).collect(),
                    room.clamp(1, 256),
                )
            }
            Work::Scan(..) => (vec![ladder, ("scan", include_str!("../kernels/scan.h"))], 64),
            Work::Product(_) => refuse!("a matrix product has no code to print"),
            Work::Group(fold @ (Fold::Product | Fold::ArgMax)) => {
                refuse!("the {fold} of groups runs only on the CPU")
            }
            Work::Group(_) if stage.length >= 1 << 31 => {
                refuse!("a GPU groups at most 2^31 - 1 rows")
            }
            Work::Group(_) => (vec![("by_key", include_str!("../kernels/group.h"))], 64),
        };
        skeletons.iter().for_each(|(_, text)| unit.push(text));
        let group = 1 << most.min(target.group).min(if target.cramped { 8 } else { most }).ilog2();
        Ok(Self {
            source: unit.source(group)?,
            tables: unit.tables().to_vec(),
            arguments: arguments.0,
            kernels: skeletons.iter().map(|(name, _)| *name).collect(),
            folds,
            lane_words,
            group,
            width,
            depth,
            even: in_runs(stage).all(|access| access.divides_into(width)),
            cramped: target.cramped,
        })
    }
}
