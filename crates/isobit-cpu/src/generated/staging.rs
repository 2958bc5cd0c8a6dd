//! Bringing a load into a tile, where it is neither dense nor constant along a block's rows: short
//! inner axes, strides and transpositions. [`Walk::fill`] is the plain twin of every way here.
#![allow(unsafe_code)]

use std::sync::Arc;

use isobit_ir::graph::Buffer;
use isobit_ir::plan::Access;
use isobit_jit::{Compile, Function, Target, Tiered};
use isobit_layout::{Layout, Mode};
use isobit_math::Width;
use isobit_simd::{GROUP, Span};

use super::movers::{Movement, Mover};
use crate::walk::Walk;

/// The most places of the inner axes whose pattern a mover unrolls.
const LONGEST_PERIOD: u64 = 64;
/// The most bytes from the start of a turn to one of its elements, so that offsets fit instructions.
const FURTHEST: u64 = 1 << 30;

/// The inner axes of a layout, and the axis along which they repeat.
#[derive(Clone, Copy, Debug)]
struct Period {
    places: u64,
    next: Mode,
}

impl Period {
    fn of(layout: &Layout) -> Option<Self> {
        let (&last, inner) = layout.leaves().split_last()?;
        let mut places = 1;
        for &next in inner {
            if places * next.extent > LONGEST_PERIOD {
                return Some(Self { places, next });
            }
            places *= next.extent;
        }
        Some(Self { places, next: last })
    }

    /// The places after which the pattern starts anew.
    fn run(self) -> u64 {
        self.places * self.next.extent
    }
}

#[derive(Debug)]
enum Way {
    Plain,
    /// The same few elements again and again, as a row that is broadcast.
    Repeating(Period),
    Periodic {
        period: Period,
        mover: Arc<Tiered<Mover>>,
        turn: usize,
        reach: (i64, i64),
    },
    /// Rows whose elements are far apart, and whose columns are dense.
    Transposed {
        row: Mode,
        mover: Arc<Tiered<Mover>>,
    },
}

/// How one load reaches its tile.
#[derive(Debug)]
pub struct Staging {
    buffer: Buffer,
    way: Way,
}

/// What a tile still holds of a repeating load: so many places from this one on.
pub type Kept = [u64; 2];

impl Staging {
    pub fn new(target: Target, access: &Access, layout: &Layout) -> Self {
        let element = access.element;
        let lanes = target.lanes(Width::holding(element.size())) as u64;
        let mover =
            |movement| Tiered::shared(Mover { target, element, movement }, Mover::instructions);
        let way = match (layout.leaves(), Period::of(layout)) {
            _ if access.buffer == Buffer::Offsets => Way::Plain,
            (&[row, Mode { extent: rows, stride: 1 }, ..], _)
                if row.stride.unsigned_abs() >= lanes
                    && row.extent.is_multiple_of(lanes)
                    && rows.is_multiple_of(lanes)
                    && row.extent <= LONGEST_PERIOD =>
            {
                Way::Transposed { row, mover: mover(Movement::Transposing) }
            }
            // Whole runs are as quick to copy or fill.
            ([Mode { extent: LONGEST_PERIOD.., stride: 0 | 1 }, ..], _) | (_, None) => Way::Plain,
            (_, Some(period)) if period.next.stride == 0 => Way::Repeating(period),
            (_, Some(period)) => match turn_offsets(layout, period, lanes, element.size()) {
                Some(offsets) => Way::Periodic {
                    period,
                    turn: offsets.len(),
                    reach: Mover::reach(&offsets, lanes as usize),
                    mover: mover(Movement::Periodic(offsets)),
                },
                None => Way::Plain,
            },
        };
        Self { buffer: access.buffer, way }
    }

    /// The places that a tile needs besides those that are asked for.
    pub fn margin(&self) -> usize {
        match self.way {
            Way::Plain | Way::Transposed { .. } => GROUP,
            Way::Repeating(period) => GROUP + period.places as usize,
            Way::Periodic { turn, .. } => GROUP + turn,
        }
    }

    /// Copies `count` places from `start` into `tile`, and gives the part of it that holds them.
    pub fn fill<'t>(
        &self,
        compile: Compile,
        walk: Walk,
        (start, count): (u64, usize),
        tile: Span<'t>,
        kept: &mut Kept,
    ) -> Span<'t> {
        // A mover saves about half a nanosecond an element.
        let saving = count as u64 / 2;
        let skipped = match &self.way {
            Way::Repeating(period) => Some(repeat(*period, walk, start, count, tile, kept)),
            Way::Periodic { period, mover, turn, reach } => {
                mover.get(compile, saving, Mover::build).map(|function| {
                    // The start of the first period may lie outside the memory of a run on a part of a stage.
                    let head = count.min((start.next_multiple_of(period.places) - start) as usize);
                    if head > 0 {
                        walk.transfer(start, head, tile, false);
                    }
                    for (first, count, done) in runs(*period, start + head as u64, count - head) {
                        let tile = tile.skip((head + done) * walk.size);
                        move_periods(function, (*period, *turn, *reach), walk, first, count, tile);
                    }
                    0
                })
            }
            Way::Transposed { row, mover } => {
                let side = mover.key().lanes();
                let band = row.extent * side as u64;
                let is_whole = start.is_multiple_of(band) && (count as u64).is_multiple_of(band);
                let function = mover.get(compile, saving, Mover::build).filter(|_| is_whole);
                function.map(|function| {
                    for done in (0..count).step_by(band as usize) {
                        let tile = tile.skip(done * walk.size);
                        transpose_band(function, *row, side, walk, start + done as u64, tile);
                    }
                    0
                })
            }
            Way::Plain => None,
        };
        if skipped.is_none() {
            walk.fill(self.buffer, start, count, tile);
        }
        tile.part(skipped.unwrap_or(0) * walk.size, count * walk.size)
    }
}

/// The offsets of the fewest whole periods that are whole registers, unless they are too far apart or
/// a run has hardly as many.
fn turn_offsets(layout: &Layout, period: Period, lanes: u64, size: usize) -> Option<Vec<i32>> {
    let periods = lanes >> period.places.trailing_zeros().min(lanes.ilog2());
    let places = periods * period.places;
    if periods > period.next.extent {
        return None;
    }
    let offsets = (0..places).map(|place| layout.offset(place));
    let near =
        |offset: i64| (offset.unsigned_abs() < FURTHEST / size as u64).then_some(offset as i32);
    offsets.map(near).collect()
}

/// The first place, the length and the position in a tile of each part of some places that lies in one run.
fn runs(period: Period, start: u64, count: usize) -> impl Iterator<Item = (u64, usize, usize)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let first = start + done as u64;
        let length = (period.run() - first % period.run()).min((count - done) as u64) as usize;
        done += length;
        (length > 0).then_some((first, length, done - length))
    })
}

/// Copies one period of each run, and doubles it. Gives where in the tile the places begin.
fn repeat(
    period: Period,
    walk: Walk,
    start: u64,
    count: usize,
    tile: Span,
    kept: &mut Kept,
) -> usize {
    let [kept_count, kept_start] = *kept;
    let run = start / period.run();
    let is_one_run = (start + count as u64 - 1) / period.run() == run;
    let phase = ((start + period.places - kept_start % period.places) % period.places) as usize;
    if is_one_run && kept_start / period.run() == run && (phase + count) as u64 <= kept_count {
        return phase;
    }
    // With one period more, the tile serves as many places from anywhere in the run.
    let is_kept = is_one_run && count as u64 >= period.places;
    let spare = if is_kept { period.places as usize } else { 0 };
    *kept = [if is_kept { (count + spare) as u64 } else { 0 }, start];
    for (first, length, done) in runs(period, start, count) {
        let part = tile.part(done * walk.size, (length + spare) * walk.size);
        let period = length.min(period.places as usize);
        walk.transfer(first, period, part, false);
        let mut filled = period * walk.size;
        while filled < part.len() {
            part.skip(filled).copy_from(part.part(0, filled.min(part.len() - filled)));
            filled *= 2;
        }
    }
    0
}

/// Moves places of one run in whole turns, the last of which may take too many. Turns that would read
/// outside the array are left to the plain copy.
fn move_periods(
    function: &Function,
    (period, turn, (low, high)): (Period, usize, (i64, i64)),
    walk: Walk,
    first: u64,
    count: usize,
    tile: Span,
) {
    let element = walk.first + walk.layout.offset(first);
    let distance = period.next.stride * (turn as u64 / period.places) as i64;
    let elements = (walk.span.len() / walk.size) as i64;
    let is_inside = |turn: usize| {
        let from = element + turn as i64 * distance;
        from + low >= 0 && from + high < elements
    };
    let mut turns = 0..count.div_ceil(turn);
    while !turns.is_empty() && !is_inside(turns.end - 1) {
        turns.end -= 1;
    }
    while !turns.is_empty() && !is_inside(turns.start) {
        turns.start += 1;
    }
    let moved = turns.start * turn..turns.end * turn;
    let from = (element + turns.start as i64 * distance) as usize;
    let to = tile.part(moved.start * walk.size, moved.len() * walk.size);
    let arguments = [
        walk.span.as_ptr().wrapping_add(from.wrapping_mul(walk.size)) as u64,
        to.as_ptr() as u64,
        turns.len() as u64,
        (distance * walk.size as i64) as u64,
    ];
    // SAFETY: the first and the last turn read inside the array, so all do; and `to` has room for all.
    unsafe { function.call(&arguments) };
    for rest in [0..moved.start, moved.end..count].into_iter().filter(|rest| !rest.is_empty()) {
        walk.transfer(
            first + rest.start as u64,
            rest.len(),
            tile.skip(rest.start * walk.size),
            false,
        );
    }
}

/// Moves `side` rows from place `first`.
fn transpose_band(function: &Function, row: Mode, side: usize, walk: Walk, first: u64, tile: Span) {
    let element = walk.first + walk.layout.offset(first);
    let column = |index: u64| {
        let start = element + index as i64 * row.stride;
        walk.span.part((start as usize).saturating_mul(walk.size), side * walk.size)
    };
    let _last = column(row.extent - 1);
    let to = tile.part(0, row.extent as usize * side * walk.size);
    let distance = row.stride * walk.size as i64;
    let arguments =
        [column(0).as_ptr() as u64, to.as_ptr() as u64, row.extent / side as u64, distance as u64];
    // SAFETY: the first and the last column are inside the array, so all are; and `to` has room for all.
    unsafe { function.call(&arguments) };
}
