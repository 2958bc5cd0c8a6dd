//! Cutting a stage's places into blocks of rows.

use std::sync::Arc;

use isobit_ir::graph::{Buffer, word};
use isobit_ir::plan::{Access, Code, Stage, StepKind};
use isobit_jit::{Builder, Compile, Function, Tiered};
use isobit_layout::{Layout, Mode};
use isobit_math::Width;
use isobit_simd::LINE;

use super::block::{Block, Pattern};
use super::cursor::Cursor;
use super::staging::{Kept, Staging};
use crate::{Cpu, TILE};

/// A shorter row leaves too many lanes empty, unless it is whole registers.
const SHORTEST_ROW: u64 = 32;
/// The bytes of first-level cache that a map's tiles may take.
const STAGED_BYTES: usize = 16 << 10;
/// Code with more costly steps would stream through the instruction caches, and the interpreter's
/// routines spend little of their time outside such steps.
const MOST_COSTLY: usize = 2_000;

/// How the loop reaches a load or a store.
#[derive(Debug)]
pub(super) enum Route {
    /// Nothing reads it.
    Unused,
    /// Where it lies: the step along a row, and the axis along which the rows first go on.
    InPlace {
        step: i64,
        rows: Mode,
    },
    /// Through a tile.
    Load(Staging),
    Store,
}

/// A stage's places in one order, as generated code takes them.
#[derive(Debug)]
pub struct Traversal {
    pub(super) block: Arc<Tiered<Block>>,
    pub(super) compile: Compile,
    pub(super) is_stressed: bool,
    /// The places of a row.
    pub(super) columns: u64,
    /// For each load, and then each store of a map.
    pub(super) routes: Vec<Route>,
    /// For each route, and then each result of a stage that folds, the byte at which its tile begins.
    /// The last ends them.
    pub(super) tiles: Vec<usize>,
    /// For each result of a stage that folds, the load that it merely is, and how that is fetched.
    pub(super) plain_results: Vec<Option<(usize, Staging)>>,
    /// The most places of a block.
    pub(super) capacity: u64,
    /// The words before the tiles: the arguments, what each tile has [`Kept`], and two for each result of a fold.
    pub(super) header: usize,
    /// The nanoseconds that the interpreter spends on a run, and on 64 places, beyond generated code.
    savings: (u64, u64),
}

/// The step of a layout along rows of so many places, and the axis along which they first go on.
fn along_rows(layout: &Layout, columns: u64) -> Option<(i64, Mode)> {
    const ENDLESS: u64 = u64::MAX;
    match *layout.leaves() {
        [] => Some((0, Mode { extent: ENDLESS, stride: 0 })),
        [only] => Some((
            only.stride,
            Mode { extent: ENDLESS, stride: only.stride.wrapping_mul(columns as i64) },
        )),
        [inner, next, ..] if inner.extent == columns => Some((inner.stride, next)),
        [inner, ..] => inner.extent.is_multiple_of(columns).then(|| {
            (
                inner.stride,
                Mode { extent: inner.extent / columns, stride: inner.stride * columns as i64 },
            )
        }),
    }
}

/// The shortest row that some access needs, of those that are long enough. A store gains from shorter
/// ones, since its other way is an element at a time.
fn row_length(stage: &Stage, layouts: &[Layout], lanes: u64) -> u64 {
    let rows = layouts.iter().enumerate().filter_map(|(access, layout)| {
        let [inner, _, ..] = layout.leaves() else { return None };
        let shortest = if access < stage.loads.len() { SHORTEST_ROW } else { (lanes / 4).max(3) };
        let is_counted = stage.loads.get(access).is_some_and(|load| load.buffer == Buffer::Offsets);
        let is_long = inner.extent >= shortest || inner.extent.is_multiple_of(lanes);
        (is_long && (is_counted || matches!(inner.stride, 0..=2))).then_some(inner.extent)
    });
    rows.min().unwrap_or(stage.size())
}

/// For each load, whether the results depend on it.
fn used_loads(code: &Code, loads: usize) -> Vec<bool> {
    let mut is_needed = vec![false; code.steps.len()];
    let mut is_used = vec![false; loads];
    code.results.iter().for_each(|&result| is_needed[result] = true);
    for (index, step) in code.steps.iter().enumerate().rev() {
        if is_needed[index] {
            step.kind.operands().iter().for_each(|&operand| is_needed[operand] = true);
            if let StepKind::Load(load) = step.kind {
                is_used[load] = true;
            }
        }
    }
    is_used
}

fn parameter_widths(stage: &Stage) -> Vec<Width> {
    let mut widths = vec![Width::W64; stage.parameters.len()];
    for step in &stage.code.steps {
        if let StepKind::Parameter(index) = step.kind {
            widths[index] = step.width;
        }
    }
    widths
}

/// See [`Traversal::savings`]. A step over a tile takes 8 ns to start, and a cycle or two a register.
fn savings(stage: &Stage) -> (u64, u64) {
    let steps = stage.code.steps.iter();
    let bytes = steps.map(|step| step.width.size() as u64).sum::<u64>();
    (50 + 8 * stage.code.steps.len() as u64, bytes / 2)
}

impl Traversal {
    /// The traversal in the order of `layouts`: those of the loads, then those of a map's stores. A stage
    /// that folds evaluates up to `tile` places at a time. `None` if the stage is always interpreted.
    pub fn new(stage: &Stage, layouts: &[Layout], cpu: Cpu, tile: usize) -> Option<Self> {
        let target = cpu.target()?;
        let steps = &stage.code.steps;
        let costly = steps.iter().filter(|step| step.kind.is_costly()).count();
        if stage.code.has_control()
            || stage.code.results.is_empty()
            || costly > MOST_COSTLY
            || stage.size() == 0
        {
            return None;
        }
        let is_map = stage.is_elementwise();
        let layouts = &layouts[..stage.loads.len() + if is_map { stage.stores.len() } else { 0 }];
        let width = steps.iter().map(|step| step.width).min().unwrap_or(Width::W32);
        let columns = row_length(stage, layouts, target.lanes(width) as u64);

        let staging = |load: usize| Staging::new(target, &stage.loads[load], &layouts[load]);
        let plain = |&result: &usize| match steps[result].kind {
            StepKind::Load(load) if is_word(&stage.loads[load]) => Some((load, staging(load))),
            _ => None,
        };
        let results = if is_map { &[][..] } else { &stage.code.results };
        let plain_results: Vec<_> = results.iter().map(plain).collect();
        let mut code = stage.code.clone();
        let mut is_plain = plain_results.iter().map(Option::is_some);
        code.results.retain(|_| is_plain.next() != Some(true));

        let is_used = used_loads(&code, stage.loads.len());
        let mut routes = Vec::new();
        let mut loads = Vec::new();
        for (index, load) in stage.loads.iter().enumerate() {
            let (pattern, route) = match along_rows(&layouts[index], columns) {
                _ if !is_used[index] => (Pattern::Counting, Route::Unused),
                Some((step, rows)) => match pattern_of(load, step, &stage.loads) {
                    Some(pattern) => (pattern, Route::InPlace { step, rows }),
                    None => (Pattern::Dense, Route::Load(staging(index))),
                },
                None => (Pattern::Dense, Route::Load(staging(index))),
            };
            loads.push((load.element, pattern));
            routes.push(route);
        }
        let store_layouts = &layouts[stage.loads.len()..];
        let is_whole = |(&result, store): (&usize, &Access)| {
            steps[result].width.size() == store.element.size()
        };
        let stores_pairs = is_map
            && stage
                .stores
                .chunks(2)
                .all(|pair| matches!(pair, [first, second] if is_pair(first, second)))
            && code.results.iter().zip(&stage.stores).all(is_whole)
            && store_layouts
                .iter()
                .all(|layout| matches!(along_rows(layout, columns), Some((2, _))));
        let parts = if stores_pairs { 2 } else { 1 };
        routes.extend(store_layouts.iter().map(|layout| match along_rows(layout, columns) {
            Some((step, rows)) if step == parts || stage.size() == 1 => {
                Route::InPlace { step: parts, rows }
            }
            _ => Route::Store,
        }));
        let stores = match is_map {
            true => stage.stores.iter().map(|store| store.element).collect(),
            false => code.results.iter().map(|&result| word(steps[result].width)).collect(),
        };
        let gathers = stage.gathers.iter().map(|&(_, element)| element).collect();
        let block = Block {
            target,
            code,
            loads,
            stores,
            parts: parts as usize,
            parameters: parameter_widths(stage),
            gathers,
        };
        let kept = (routes.len() + plain_results.len()) * size_of::<Kept>() / size_of::<u64>();
        let header = block.arguments() + kept + 2 * plain_results.len();
        let mut traversal = Self {
            block: Tiered::shared(block, Block::instructions),
            compile: cpu.compiles(),
            is_stressed: cpu.stressed,
            columns,
            routes,
            tiles: Vec::new(),
            plain_results,
            capacity: tile as u64,
            header,
            savings: savings(stage),
        };
        traversal.lay_out_tiles(stage);
        Cursor::reserve(&traversal);
        Some(traversal)
    }

    fn lay_out_tiles(&mut self, stage: &Stage) {
        let accesses = stage.loads.iter().chain(&stage.stores).zip(&self.routes);
        // The size of each tile's elements, and its margin.
        let mut tiles: Vec<_> = accesses
            .map(|(access, route)| match route {
                Route::Load(staging) => Some((access.element.size(), staging.margin())),
                Route::Store => Some((access.element.size(), 0)),
                Route::Unused | Route::InPlace { .. } => None,
            })
            .collect();
        for (plain, &result) in self.plain_results.iter().zip(&stage.code.results) {
            let margin = plain.as_ref().map_or(0, |(_, staging)| staging.margin());
            tiles.push(Some((stage.code.steps[result].width.size(), margin)));
        }
        if stage.is_elementwise() {
            let bytes = tiles.iter().flatten().map(|&(size, _)| size).sum();
            let places = STAGED_BYTES.checked_div(bytes);
            self.capacity =
                places.map_or(u64::MAX, |places| 1 << places.clamp(TILE, 8 * TILE).ilog2());
        }
        let mut bytes = 0;
        for tile in tiles {
            self.tiles.push(bytes);
            if let Some((size, margin)) = tile {
                // One more line keeps tiles from lying a whole page apart, where loads wait for stores.
                bytes += ((self.capacity as usize + margin) * size + LINE).next_multiple_of(LINE);
            }
        }
        self.tiles.push(bytes);
    }

    /// Its function's program, for a listing.
    pub fn builder(&self) -> Option<Builder> {
        let block = self.block.key();
        (!block.stores.is_empty()).then(|| block.build())
    }

    /// Whether a run over so many places takes generated code, which this compiles when it is due.
    #[inline]
    pub fn is_ready(&self, places: u64) -> bool {
        self.block.key().stores.is_empty() || self.function(places).is_some()
    }

    #[inline]
    pub(super) fn function(&self, places: u64) -> Option<&Function> {
        let saving = self.savings.0 + (places / 64).saturating_mul(self.savings.1);
        self.block.get(self.compile, saving, Block::build)
    }
}

/// Whether a load's elements are words in memory.
fn is_word(load: &Access) -> bool {
    load.buffer != Buffer::Offsets && load.element.size() >= Width::W32.size()
}

/// Whether each word of `second` lies just after that of `first`.
fn is_pair(first: &Access, second: &Access) -> bool {
    is_word(first)
        && (first.buffer, first.element, first.offset + 1)
            == (second.buffer, second.element, second.offset)
        && (&first.along, &first.across) == (&second.along, &second.across)
}

/// How the loop reads one of these `loads` that has this step along a row, if it can.
fn pattern_of(load: &Access, step: i64, loads: &[Access]) -> Option<Pattern> {
    match step {
        _ if load.buffer == Buffer::Offsets => Some(Pattern::Counting),
        _ if load.is_uniform() => Some(Pattern::Uniform),
        0 => Some(Pattern::Constant),
        1 => Some(Pattern::Dense),
        // The other part is read with it, so that has to be memory of the stage's too.
        2 if loads.iter().any(|other| is_pair(load, other)) => Some(Pattern::Paired(0)),
        2 if loads.iter().any(|other| is_pair(other, load)) => Some(Pattern::Paired(1)),
        _ => None,
    }
}
