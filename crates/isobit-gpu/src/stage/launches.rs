//! How a stage's work is cut into launches. None of it changes a result.

use std::hash::BuildHasher;
use std::ops::Range;

use isobit_ir::Fold;
use isobit_ir::plan::Work;
use smallvec::{SmallVec, smallvec};

use super::Fused;

/// The bytes that a lane program's threads take together, in all and for each multiprocessor.
const LANE_MEMORY: u64 = 192 << 20;
const LANE_MEMORY_OF_A_UNIT: u64 = 4 << 20;

/// One launch, and the arguments that follow the stage's own.
pub struct Launch {
    pub kernel: &'static str,
    pub groups: u64,
    pub words: SmallVec<[u64; 10]>,
}

#[derive(Default)]
pub struct Launches {
    pub list: SmallVec<[Launch; 5]>,
    /// The bytes that they need. It is no more for some of a stage's units than for all.
    pub scratch: u64,
}

/// `range` in pieces of at most `size`.
fn pieces(range: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let end = range.end;
    range.step_by(size as usize).map(move |start| start..end.min(start + size))
}

impl Fused {
    pub(super) fn launches(&self, units: Range<u64>) -> Launches {
        let mut launches = Launches::default();
        match self.stage.work {
            Work::Map => match self.text.lane_words {
                Some(words) => self.lanes(&mut launches, units, words),
                None => self.map(&mut launches, units),
            },
            Work::Reduce(_) => {
                if self.text.folds.state > 0 {
                    self.reduce(&mut launches, units.clone());
                }
                if self.text.folds.needs_totals() {
                    self.ladder(&mut launches, units, "climb", &[]);
                }
            }
            Work::Scan(_, window) => {
                let beyond = self.stage.length + 1;
                let sizes = window.map_or([beyond, 1], |window| [window.min(beyond); 2]);
                self.ladder(&mut launches, units, "scan", &sizes);
            }
            Work::Group(_) => self.group(&mut launches),
            Work::Product(_) => {}
        }
        launches
    }

    /// `usual`, or in a cramped stage `small`.
    fn limit(&self, usual: u64, small: u64) -> u64 {
        if self.text.cramped { small } else { usual }
    }

    /// The most groups in one launch.
    fn most_groups(&self) -> u64 {
        self.limit(1 << 22, 5)
    }

    /// The most threads that keep a `Total` at once.
    fn workers(&self) -> u64 {
        self.limit(64 * self.units, 11)
    }

    /// A lane program whose threads each need `words` of memory.
    fn lanes(&self, launches: &mut Launches, lanes: Range<u64>, words: u64) {
        let bytes = 8 * words * self.text.group;
        let affordable = LANE_MEMORY.min(self.units * LANE_MEMORY_OF_A_UNIT) / bytes.max(1);
        let wanted = (lanes.end - lanes.start).div_ceil(self.text.group);
        let groups = wanted.min(self.most_groups()).min(affordable.max(1));
        launches.scratch = groups * bytes;
        launches.list.push(Launch {
            kernel: "lanes",
            groups,
            words: smallvec![lanes.start, lanes.end],
        });
    }

    fn map(&self, launches: &mut Launches, places: Range<u64>) {
        let tile = self.text.group * self.text.width * self.text.depth;
        let even = self.text.even && places.start.is_multiple_of(self.text.width);
        launches.list.extend(pieces(places, tile * self.most_groups()).map(|piece| Launch {
            kernel: "map",
            groups: (piece.end - piece.start).div_ceil(tile),
            words: smallvec![piece.start, piece.end, even.into()],
        }));
    }

    fn reduce(&self, launches: &mut Launches, lines: Range<u64>) {
        let (stage, group) = (&self.stage, self.text.group);
        // The threads that a line can keep busy, and those that fill the device.
        let useful = (stage.length / (self.text.width * self.text.depth)).max(1);
        let wanted = self.limit(4 * self.units, 4) * group;
        let team = if stage.has_lines_side_by_side() && stage.lines >= 32 {
            1
        } else {
            1 << useful.min(group).ilog2()
        };
        let team = team.min((wanted / stage.lines).max(32).next_power_of_two());
        let chunks = (wanted / (stage.lines * team)).min(useful / team / 2).max(1);
        if chunks > 1 {
            launches.scratch = stage.lines * chunks * self.text.folds.state * 8;
        }
        let even = self.text.even.into();
        for lines in
            pieces(lines, if chunks > 1 { stage.lines } else { self.most_groups() * group / team })
        {
            let count = lines.end - lines.start;
            let mut pass = |team: u64, chunks: u64, parts: u64| {
                let words = smallvec![lines.start, count, stage.length, even, team, chunks, parts];
                let groups = (count * chunks * team).div_ceil(group);
                launches.list.push(Launch { kernel: "reduce", groups, words });
            };
            pass(team, chunks, 0);
            if chunks > 1 {
                pass((chunks / 4).next_power_of_two().min(group), 1, chunks);
            }
        }
    }

    /// The levels of `kernels/ladder.h`, and then `last` with the words `more`.
    fn ladder(&self, launches: &mut Launches, lines: Range<u64>, last: &'static str, more: &[u64]) {
        let (length, folds) = (self.stage.length, &self.text.folds);
        let tasks = self.stage.lines * self.stage.stores.len() as u64;
        // A limb has room for 2^30 terms.
        let even_share =
            length.div_ceil((self.workers() / tasks).max(1)).clamp(self.limit(64, 3), 1 << 28);
        let segment = if folds.has_product() { Fold::PRODUCT_BLOCK } else { even_share };
        let segments = if length > segment { length.div_ceil(segment) } else { 0 };
        let fan = if folds.has_product() { segments.max(1) } else { self.limit(64, 3) };
        let blocks = if segments > fan { segments.div_ceil(fan) } else { 0 };
        let workers = self.workers().min(tasks * segments.max(1));
        let slots = workers + tasks * (segments + blocks);
        launches.scratch = launches.scratch.max(slots * folds.slot() * 8);

        let ladder =
            [lines.start, lines.end - lines.start, length, segment, fan, segments, blocks, workers];
        let levels = u64::from(segments > 0) + u64::from(blocks > 0);
        for level in 0..=levels {
            let (kernel, own) = if level < levels || more.is_empty() {
                ("climb", &[level][..])
            } else {
                (last, more)
            };
            let words = ladder.iter().chain(own).copied().collect();
            launches.list.push(Launch { kernel, groups: workers.div_ceil(self.text.group), words });
        }
    }

    fn group(&self, launches: &mut Launches) {
        let (rows, piece) = (self.stage.length, self.limit(1024, 4));
        let workers = self.workers().min(rows);
        let slots = workers + 2 * rows / piece;
        launches.scratch = slots * self.text.folds.slot() * 8 + 32 * rows + 8;
        // No choice of keys can then make the hash table slow on every run.
        let salt = std::hash::RandomState::new().hash_one(rows) | 1;
        launches.list.extend((0..7).map(|phase| Launch {
            kernel: "by_key",
            groups: rows.div_ceil(self.text.group).min(self.most_groups()),
            words: smallvec![rows, workers, slots, piece, salt, phase],
        }));
    }
}
