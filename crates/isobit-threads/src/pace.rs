//! How many threads repay a piece of work.

use std::cell::Cell;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::pool::PATIENCE;

/// Work shorter than this is never shared: handing it over and back takes several cache misses.
const LEAST_SHARED: Duration = Duration::from_micros(2);
/// What each thread adds to a run. `work / n + n * THREAD_COST` is least at the root of their ratio.
const THREAD_COST: Duration = Duration::from_nanos(200);
/// The work that repays waking a worker, which takes about this long to arrive.
const REPAYS_WAKING: Duration = Duration::from_micros(40);
/// Work this long takes every thread, with no measuring.
const LONG: Duration = Duration::from_micros(400);

/// After a change of mode, runs do not count for this long: workers wake, and data changes caches.
const SETTLING: Duration = Duration::from_micros(100);
/// The least time and runs that a mode is judged by.
const ROUND: Duration = Duration::from_micros(200);
const ROUND_RUNS: u32 = 4;
/// The rounds between trials grow by this factor while trials fail, up to the most.
const BACKOFF: u32 = 4;
const MOST_ROUNDS: u32 = 1024;
/// Sharing that is this many times as fast as one thread was is seldom put to another trial.
const CLEAR_GAIN: f64 = 1.4;

thread_local! {
    /// When this thread's last shareable work ended, and how much it has done since it last paused.
    static STREAK: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) };
}

/// Counts work that begins `now`. Returns whether the workers are awake for it, or worth waking:
/// a lone brief call ends before they arrive, whereas in a loop they stay for the next.
fn extend_streak(now: Instant, work: Duration) -> bool {
    let streak = STREAK.get().filter(|&(end, _)| now < end + PATIENCE);
    let total = streak.map_or(work, |(_, before)| before + work);
    STREAK.set(Some((now + work, total)));
    total >= REPAYS_WAKING
}

/// The best number of threads that are awake.
fn best_count(work: Duration, most: usize) -> usize {
    (work.div_duration_f64(THREAD_COST).sqrt() as usize).max(2).min(most)
}

/// How many threads, of at most `most`, to give work that is about to begin and would take one
/// thread about `estimate`.
#[inline]
pub fn threads_for(estimate: Duration, most: usize) -> usize {
    if estimate < LEAST_SHARED || most <= 1 {
        1
    } else if extend_streak(Instant::now(), estimate.min(LONG)) {
        best_count(estimate, most)
    } else {
        1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Alone,
    Shared,
}

/// What has been measured of one job.
#[derive(Debug)]
struct Trials {
    mode: Mode,
    /// The time of a run on one thread. It is an estimate until a round has measured it.
    alone: Duration,
    is_alone_measured: bool,
    /// During a trial, the other mode's time, which is to be beaten.
    rival: Option<Duration>,
    /// What is left of [`SETTLING`].
    settling: Duration,
    /// The time and runs of this round so far.
    time: Duration,
    runs: u32,
    /// The rounds since the last trial, and those after which the next is due.
    rounds: u32,
    due: u32,
}

impl Trials {
    fn new(estimate: Duration) -> Self {
        Self {
            mode: if estimate < 2 * LEAST_SHARED { Mode::Alone } else { Mode::Shared },
            alone: estimate,
            is_alone_measured: false,
            rival: None,
            settling: SETTLING,
            time: Duration::ZERO,
            runs: 0,
            rounds: 0,
            due: 1,
        }
    }

    fn change_mode(&mut self) {
        self.mode = if self.mode == Mode::Alone { Mode::Shared } else { Mode::Alone };
        self.settling = SETTLING;
    }

    /// Notes the time of a run in the present mode.
    fn record(&mut self, time: Duration) {
        if !self.settling.is_zero() {
            self.settling = self.settling.saturating_sub(time);
            return;
        }
        self.time += time;
        self.runs += 1;
        if self.time >= ROUND && self.runs >= ROUND_RUNS {
            let mean = std::mem::take(&mut self.time) / std::mem::take(&mut self.runs);
            self.end_round(mean);
        }
    }

    fn end_round(&mut self, mean: Duration) {
        if self.mode == Mode::Alone {
            self.alone = mean;
            self.is_alone_measured = true;
        }
        if let Some(rival) = self.rival.take() {
            self.rounds = 0;
            if mean < rival {
                self.due = BACKOFF;
            } else {
                self.due = MOST_ROUNDS.min(self.due * BACKOFF);
                self.change_mode();
            }
            return;
        }
        self.rounds = self.rounds.saturating_add(1);
        let gain = self.alone.div_duration_f64(mean);
        let is_settled = match self.mode {
            Mode::Alone => mean < LEAST_SHARED,
            Mode::Shared if self.is_alone_measured => {
                gain > CLEAR_GAIN && self.rounds < MOST_ROUNDS
            }
            Mode::Shared => mean > LONG,
        };
        // Sharing that has begun to lose, as when other programs take the cores, ends soon.
        let due = if gain < 1.0 { self.due.min(BACKOFF) } else { self.due };
        if self.rounds >= due && !is_settled {
            self.rival = Some(mean);
            self.change_mode();
        }
    }
}

/// Chooses the threads for a brief job that is run again and again, by timing it alone and shared.
/// Which is faster depends on how far apart the cores are, on whose cache the data is in, and on
/// what else is running.
#[derive(Debug)]
pub struct Pace(Mutex<Trials>);

impl Pace {
    /// The pace of a job that takes one thread about `estimate`, which may be wrong several times
    /// over. There is none if it is so short or so long that there is nothing to choose.
    pub fn new(estimate: Duration) -> Option<Self> {
        (LEAST_SHARED / 2..LONG).contains(&estimate).then(|| Self(Trials::new(estimate).into()))
    }

    /// Calls `job` with a number of threads from 1 to `most`.
    pub fn run<R>(&self, most: usize, job: impl FnOnce(usize) -> R) -> R {
        // Nobody waits for this lock, so a fork may leave it held.
        let Ok(mut trials) = self.0.try_lock() else { return job(most) };
        let start = Instant::now();
        // The first runs after a pause are slow in either mode, and say nothing.
        let is_in_a_streak = extend_streak(start, trials.alone);
        let is_shared = is_in_a_streak && trials.mode == Mode::Shared;
        let outcome = job(if is_shared { best_count(trials.alone, most) } else { 1 });
        let end = Instant::now();
        STREAK.set(STREAK.get().map(|(_, total)| (end, total)));
        if is_in_a_streak {
            trials.record(end - start);
        } else if end - start > trials.alone {
            // A low estimate must not keep a long job from the workers. One slow run adds little.
            trials.alone = (end - start).min(trials.alone * 5 / 4);
        } else {
            trials.alone = end - start;
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of `runs` runs that are shared, if each takes so many microseconds in each mode.
    fn shared_fraction(trials: &mut Trials, runs: u32, alone: u64, shared: u64) -> f64 {
        let mut count = 0;
        for _ in 0..runs {
            let is_shared = trials.mode == Mode::Shared;
            count += u32::from(is_shared);
            trials.record(Duration::from_micros(if is_shared { shared } else { alone }));
        }
        f64::from(count) / f64::from(runs)
    }

    #[test]
    fn the_faster_mode_wins_whatever_the_estimate() {
        for estimate in [1, 5, 300] {
            let trials = || Trials::new(Duration::from_micros(estimate));
            assert!(shared_fraction(&mut trials(), 20_000, 3, 5) < 0.02);
            assert!(shared_fraction(&mut trials(), 20_000, 6, 5) > 0.98);
            assert!(shared_fraction(&mut trials(), 1_000, 90, 10) > 0.98);
        }
    }

    #[test]
    fn sharing_ends_under_load_and_resumes_after_it() {
        let mut trials = Trials::new(Duration::from_micros(50));
        assert!(shared_fraction(&mut trials, 10_000, 50, 40) > 0.98);
        assert!(shared_fraction(&mut trials, 2_000, 50, 900) < 0.03);
        assert!(shared_fraction(&mut trials, 50_000, 50, 30) > 0.9);
    }

    #[test]
    fn only_long_work_or_a_loop_wakes_the_workers() {
        let start = Instant::now();
        let brief = Duration::from_micros(5);
        let spaced_by = |gap: Duration| {
            STREAK.set(None);
            (0..100).filter(|&call| extend_streak(start + (brief + gap) * call, brief)).count()
        };
        assert_eq!(spaced_by(Duration::from_millis(1)), 0);
        assert_eq!(spaced_by(Duration::from_micros(1)), 93);
        STREAK.set(None);
        assert_eq!(threads_for(Duration::from_micros(1), 16), 1);
        assert_eq!(threads_for(Duration::from_millis(1), 16), 16);
    }
}
