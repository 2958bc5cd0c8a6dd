//! Correctly rounded scans and windows.
//!
//! Lines are cut into segments, and each lane runs one. A lane starts from the exact state at its
//! segment's start. For a result that its bound does not settle, an exact accumulator catches up
//! with it, and afterwards the lane starts afresh from that. So time is linear whatever the data.

use std::ops::Range;
use std::sync::OnceLock;

use isobit_ir::Fold;
use isobit_math::Float;
use isobit_math::exact_sum::running::{FIELDS, UNSETTLED, seed};
use isobit_math::exact_sum::{Moments, Precision, Statistic};
use isobit_simd::{Kernel, Simd};

use crate::fold::running::{self, for_statistic};
use crate::fold::{FoldScratch, Partial, Word, float_word, on_words};
use crate::stage::{CpuStage, tiles_of};
use crate::threads::Watch;
use crate::tiles::Tiles;
use crate::walk::Walk;
use crate::{Memory, Stopped, Team};

const LANES: usize = 8;
/// The places that the lanes advance at a time.
const STEPS: usize = 128;

/// The terms of each step and lane, and the lanes' states.
#[repr(align(64))]
struct LaneBuffers {
    entering: [[f64; LANES]; STEPS],
    /// The terms that leave the window; afterwards, the results.
    leaving: [[f64; LANES]; STEPS],
    fields: [[f64; LANES]; FIELDS],
    /// The number of terms before the first step, or more if they fill the window.
    counts: [f64; LANES],
}

/// A segment, and an exact accumulator that trails its lane.
struct Segment {
    line: u64,
    places: Range<u64>,
    exact: Moments,
    /// The place before which `exact` ends.
    reached: u64,
}

struct ExactScan<'a> {
    stage: &'a CpuStage,
    fold: Fold,
    statistic: Statistic,
    precision: Precision,
    /// Whether NaN is left out, so that a window has no one count.
    skip_nan: bool,
    /// `u64::MAX` for a scan from the start of the line.
    window: u64,
    watch: Watch<'a>,
}

impl CpuStage {
    pub(super) fn exact_scan(
        &self,
        fold: Fold,
        window: Option<u64>,
        before: Option<&Partial>,
        memory: &Memory,
        lines: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        let Fold::Exact { statistic, precision, skip_nan } = fold else {
            unreachable!("other folds are scanned as integers")
        };
        let reach = window.unwrap_or(u64::MAX);
        let length = self.stage.length;
        let line_count = lines.end - lines.start;
        // Enough segments for every lane of every thread, and a few more where a start is cheap.
        let wanted = (LANES * team.threads) as u64;
        let cheap = length / window.unwrap_or(0).saturating_mul(16).max(self.grain);
        let segments =
            if line_count >= wanted { 1 } else { cheap.clamp(1, 1024).next_multiple_of(wanted) };
        let segment = length.div_ceil(segments).max(32);
        let segments = length.div_ceil(segment);
        let bounds = |index: u64| {
            (
                lines.start + index / segments,
                index % segments * segment..length.min((index % segments + 1) * segment),
            )
        };
        let all = 0..line_count * segments;

        // Without a window, a segment starts from the total of those before it.
        let first = before.map(|state| state.moments.clone()).unwrap_or_default();
        let mut starts = Vec::new();
        if window.is_none() && segments > 1 {
            let totals: Vec<_> = all.clone().map(|_| OnceLock::new()).collect();
            team.try_share(memory, all.clone(), self.grain / segment, |memory, pieces| {
                let watch = pieces.watch(self.grain);
                let scan = ExactScan {
                    stage: self,
                    fold,
                    statistic,
                    precision,
                    skip_nan,
                    window: reach,
                    watch,
                };
                let mut scratch = FoldScratch::default();
                Tiles::with(self, memory, |tiles| {
                    for index in pieces.flatten() {
                        let (line, places) = bounds(index);
                        _ = totals[index as usize]
                            .set(scan.total(tiles, &mut scratch, line, places)?);
                    }
                    Ok(())
                })
            })?;
            for line in totals.chunks(segments as usize) {
                let mut so_far = first.clone();
                for total in line.iter().filter_map(OnceLock::get) {
                    starts.push(so_far.clone());
                    so_far.merge(total);
                }
            }
        }
        let grain = (self.grain / segment).max(1).next_multiple_of(LANES as u64);
        team.try_share(memory, all, grain, |memory, pieces| {
            let watch = pieces.watch(self.grain);
            let scan = ExactScan {
                stage: self,
                fold,
                statistic,
                precision,
                skip_nan,
                window: reach,
                watch,
            };
            let store = self.store(memory, 0);
            let mut scratch = FoldScratch::default();
            let mut buffers = LaneBuffers {
                entering: [[0.0; LANES]; STEPS],
                leaving: [[0.0; LANES]; STEPS],
                fields: [[0.0; LANES]; FIELDS],
                counts: [0.0; LANES],
            };
            let mut lanes = smallvec::SmallVec::<[Segment; LANES]>::new();
            Tiles::with(self, memory, |tiles| {
                for piece in pieces {
                    for index in piece.clone() {
                        let (line, places) = bounds(index);
                        let exact = match window {
                            Some(window) => scan.total(
                                tiles,
                                &mut scratch,
                                line,
                                places.start.saturating_sub(window)..places.start,
                            )?,
                            None => starts.get(index as usize).unwrap_or(&first).clone(),
                        };
                        lanes.push(Segment { line, reached: places.start, places, exact });
                        if lanes.len() == LANES || index + 1 == piece.end {
                            scan.run(tiles, &mut scratch, &store, &mut buffers, &mut lanes)?;
                            lanes.clear();
                        }
                    }
                }
                Ok(())
            })
        })
    }
}

impl ExactScan<'_> {
    fn needs_full_window(&self) -> bool {
        self.window != u64::MAX && !self.skip_nan
    }

    fn total(
        &self,
        tiles: &mut Tiles,
        scratch: &mut FoldScratch,
        line: u64,
        places: Range<u64>,
    ) -> Result<Moments, Stopped> {
        let mut states = self.stage.empty_states(&[self.fold]);
        self.watch.in_parts(places, |part| {
            self.stage.feed(tiles, scratch, &[self.fold], &mut states, line, part)
        })?;
        Ok(std::mem::take(&mut states[0].moments))
    }

    /// Calls `take` with each term of some places of a line.
    #[inline]
    fn terms(&self, tiles: &mut Tiles, line: u64, places: Range<u64>, mut take: impl FnMut(f64)) {
        for (start, count) in tiles_of(places) {
            tiles.along(line * self.stage.stage.length + start, count);
            on_words!(tiles.words(0, count), words => words.iter().for_each(|word| take(word.float())));
        }
    }

    /// Puts the terms of at most [`STEPS`] places of a line into one lane of `rows`.
    #[inline]
    fn column(
        &self,
        tiles: &mut Tiles,
        line: u64,
        places: Range<u64>,
        rows: &mut [[f64; LANES]],
        lane: usize,
    ) {
        let count = (places.end - places.start) as usize;
        if count > 0 {
            tiles.along(line * self.stage.stage.length + places.start, count);
            on_words!(tiles.words(0, count), words => for (row, word) in rows.iter_mut().zip(words) {
                row[lane % LANES] = word.float();
            });
        }
    }

    /// The places that leave the window while `places` enter it.
    fn leaving(&self, places: &Range<u64>) -> Range<u64> {
        places.start.saturating_sub(self.window)..places.end.saturating_sub(self.window)
    }

    /// Brings a segment's accumulator up to `place`.
    fn catch_up(
        &self,
        tiles: &mut Tiles,
        scratch: &mut FoldScratch,
        segment: &mut Segment,
        place: u64,
    ) -> Result<(), Stopped> {
        let gap = segment.reached..place;
        let line = segment.line;
        if gap.end - gap.start >= self.window {
            segment.exact = self.total(tiles, scratch, line, place - self.window..place)?;
        } else {
            self.watch.in_parts(self.leaving(&gap), |part| {
                self.terms(tiles, line, part, |x| segment.exact.pop(self.statistic, x))
            })?;
            segment.exact.merge(&self.total(tiles, scratch, line, gap)?);
        }
        segment.reached = place;
        Ok(())
    }

    fn run(
        &self,
        tiles: &mut Tiles,
        scratch: &mut FoldScratch,
        store: &Walk,
        buffers: &mut LaneBuffers,
        segments: &mut [Segment],
    ) -> Result<(), Stopped> {
        let longest = segments
            .iter()
            .map(|segment| segment.places.end - segment.places.start)
            .max()
            .unwrap_or(0);
        let mut out = [0; STEPS];
        for done in (0..longest).step_by(STEPS) {
            self.watch.count(STEPS * segments.len())?;
            let places = |segment: &Segment| {
                let start = segment.places.end.min(segment.places.start + done);
                start..segment.places.end.min(start + STEPS as u64)
            };
            for (lane, segment) in segments.iter().enumerate() {
                let (places, leaving) = (places(segment), self.leaving(&places(segment)));
                if segment.reached == places.start {
                    let seed = seed(&segment.exact, self.statistic);
                    buffers
                        .fields
                        .iter_mut()
                        .zip(seed)
                        .for_each(|(field, value)| field[lane] = value);
                }
                buffers.counts[lane] =
                    (segment.exact.count + places.start - segment.reached) as f64;
                let idle = ((places.end - places.start) - (leaving.end - leaving.start)) as usize;
                self.column(tiles, segment.line, places, &mut buffers.entering, lane);
                if self.window != u64::MAX {
                    buffers.leaving[..idle].iter_mut().for_each(|row| row[lane] = 0.0);
                    self.column(tiles, segment.line, leaving, &mut buffers.leaving[idle..], lane);
                }
            }
            let steps = (longest - done).min(STEPS as u64) as usize;
            let isa = self.stage.cpu.isa;
            let unsettled = match self.needs_full_window() {
                false => isa.run(Advance::<false> { scan: self, buffers, steps }),
                true => isa.run(Advance::<true> { scan: self, buffers, steps }),
            };
            for (lane, segment) in segments.iter_mut().enumerate() {
                let places = places(segment);
                let out = &mut out[..(places.end - places.start) as usize];
                out.iter_mut()
                    .zip(&buffers.leaving)
                    .for_each(|(out, row)| *out = row[lane % LANES].to_bits() as i64);
                if self.needs_full_window() {
                    let filling =
                        (self.window - 1).saturating_sub(places.start).min(out.len() as u64);
                    out[..filling as usize].fill(0x7ff8 << 48);
                }
                if self.stage.cpu.stressed || unsettled && out.contains(&UNSETTLED) {
                    self.settle_exactly(tiles, scratch, segment, places.clone(), out)?;
                }
                if self.precision != Precision::Double {
                    out.iter_mut()
                        .for_each(|word| *word = float_word(word.float(), self.precision));
                }
                if !out.is_empty() {
                    store.store_words(segment.line * self.stage.stage.length + places.start, out);
                }
            }
        }
        Ok(())
    }

    /// Takes the accumulator through `places`, and gives each unsettled result its value.
    fn settle_exactly(
        &self,
        tiles: &mut Tiles,
        scratch: &mut FoldScratch,
        segment: &mut Segment,
        places: Range<u64>,
        out: &mut [i64],
    ) -> Result<(), Stopped> {
        self.catch_up(tiles, scratch, segment, places.start)?;
        let mut leaving = smallvec::SmallVec::<[f64; STEPS]>::new();
        let exact = &mut segment.exact;
        self.terms(tiles, segment.line, self.leaving(&places), |x| leaving.push(x));
        let idle = out.len() - leaving.len();
        let mut step = 0;
        self.terms(tiles, segment.line, places.clone(), |x| {
            exact.push(self.statistic, x, x);
            if step >= idle {
                exact.pop(self.statistic, leaving[step - idle]);
            }
            let full = !self.needs_full_window() || exact.count == self.window;
            if out[step] == UNSETTLED || self.stage.cpu.stressed && full {
                out[step] =
                    exact.round(self.statistic, self.precision, self.skip_nan).to_bits() as i64;
            }
            step += 1;
        });
        segment.reached = places.end;
        Ok(())
    }
}

/// Moves every lane on by some steps, and says whether any result is not settled. A window that
/// must be `FULL` keeps its count, which is then divided by once.
struct Advance<'a, const FULL: bool> {
    scan: &'a ExactScan<'a>,
    buffers: &'a mut LaneBuffers,
    steps: usize,
}

impl<const FULL: bool> Kernel for Advance<'_, FULL> {
    type Output = bool;
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) -> bool {
        let Self {
            scan: &ExactScan { statistic, precision, skip_nan, window, .. },
            buffers: LaneBuffers { entering, leaving, fields, counts },
            steps,
        } = self;
        let mut unsettled = Float::<D>::from(1.0).lt(0.0);
        for_statistic!(statistic, statistic => for lane in (0..LANES).step_by(D::LANES) {
            let mut running = running::load::<D, _>(fields, lane);
            let mut count =
                if FULL { Float::from(window as f64) } else { D::load_float(&counts[lane..]) };
            for (entering, leaving) in entering.iter().zip(leaving.iter_mut()).take(steps) {
                if FULL || window != u64::MAX {
                    running.pop(statistic, D::load_float(&leaving[lane..]));
                }
                if !FULL {
                    count = (count + 1.0).at_most(window as f64);
                }
                let x = D::load_float(&entering[lane..]);
                running.push(statistic, x, x);
                let result = running.settle(statistic, precision, !FULL && skip_nan, count);
                unsettled = unsettled | result.eq(UNSETTLED);
                D::store(&mut leaving[lane..], result);
            }
            running::store(running, fields, lane);
        });
        D::any(unsettled.0)
    }
}
