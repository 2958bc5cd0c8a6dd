//! Folds by key. Sums go into a bin for each key (`kernels/bins.h`). Other folds, and sums whose bins
//! would not fit, go through lists of each group's rows (`kernels/group.h`).
//!
//! The device decides between the two, so the launches of both are enqueued, and some do nothing.

use std::hash::BuildHasher;
use std::ops::Range;

use isobit_ir::Fold;
use isobit_ir::plan::Stage;
use isobit_math::Width;
use isobit_math::exact_sum::Statistic;

use super::skeleton::{Inlining, Launcher, SkeletonPrinter, Unrolling};
use super::{PrintedStage, StageKind, StageRun};
use crate::parameters::{ListArguments, Signature};
use crate::print::{Folds, Indexing, Target};
use crate::{Gpu, Region, Result, enum_parameter, parameters, refuse};

/// The words of 8 bytes that the bins have for each row: enough for a key in every row, with sums of
/// two limbs and a result. The hash table, the counts and the list take two of them.
const BIN_WORDS_PER_ROW: u64 = 3;
/// Bins of up to so many words are given room for any terms, which saves the lists' launches.
const ROOMY_BIN_WORDS: u64 = 1 << 21;
/// A row's representative and its rank.
const BYTES_PER_ROW: u64 = 8;
const BYTES_OF_COUNTERS: u64 = 16;
const BYTES_OF_FINDINGS: u64 = 40;

#[derive(Clone, Copy)]
enum GroupPhase {
    SurveyRows,
    MergeSurveys,
    ClearTable,
    FindRepresentative,
    ClearBins,
    FillBins,
    RoundBins,
    RoundBinsExactly,
    ReadBins,
    RankRow,
    ReserveRanges,
    ListRow,
    FoldPiece,
    FoldGroup,
    CopyResult,
}
enum_parameter!(
    GroupPhase: SurveyRows, MergeSurveys, ClearTable, FindRepresentative, ClearBins, FillBins,
    RoundBins, RoundBinsExactly, ReadBins, RankRow, ReserveRanges, ListRow, FoldPiece, FoldGroup,
    CopyResult
);

parameters! {
    struct GroupSizes {
        rows: u64,
        /// The groups that survey the rows.
        surveys: u64,
        /// The threads that round with a `Total`. Each has a slot.
        workers: u64,
        /// Those of the workers, and then those of the pieces.
        slots: u64,
        /// The fewest rows in a piece of a large group: a power of two.
        shortest_piece: u64,
        /// The room for bins and their results.
        bin_words: u64,
        /// The widest range of keys that has a bin for every key in it.
        most_dense_keys: u64,
    }
}

parameters! {
    struct GroupArguments<'a> {
        stage: &'a ListArguments<'a>,
        findings: Region<'a>,
        slots: Region<'a>,
        tables: Region<'a>,
        sizes: GroupSizes,
        /// The odd multiplier of the hash function.
        salt: u64,
        phase: GroupPhase,
    }
}

type GroupKernel = Signature<GroupArguments<'static>>;

struct BinKernels {
    survey_rows: GroupKernel,
    fill_bins: GroupKernel,
    visit_bins: GroupKernel,
    read_bins: GroupKernel,
    /// The words of a bin and its result, for the widest range of terms.
    most_words: u64,
}

struct GroupKernels {
    launcher: Launcher,
    bins: Option<BinKernels>,
    hash_keys: GroupKernel,
    fold_lists: GroupKernel,
    is_exact: bool,
    bytes_per_slot: u64,
}

/// [`BinKernels::most_words`], if the fold can go into bins.
fn most_bin_words(stage: &Stage, fold: Fold) -> Option<u64> {
    let statistic = match fold {
        Fold::IntSum => return Some(2),
        Fold::Exact { statistic, .. } if statistic != Statistic::Dot => statistic,
        _ => return None,
    };
    let limbs = if stage.code.steps[stage.code.results[0]].width == Width::W64 { 66 } else { 9 };
    let sums = u64::from(statistic.needs_sum()) + 2 * u64::from(statistic.needs_squares());
    // Two words of counts, and the result.
    Some(sums * limbs + 3)
}

pub fn print(stage: &Stage, fold: Fold, target: Target) -> Result<PrintedStage> {
    // These depend on the order of a group's rows, and the kernel lists them in any.
    if matches!(fold, Fold::Product | Fold::ArgMax) {
        refuse!("the {fold} of groups runs only on the CPU");
    }
    if stage.length >= 1 << 31 {
        refuse!("a GPU groups at most 2^31 - 1 rows");
    }
    let folds = Folds::of_groups(stage, fold);
    let depth = if target.is_gpu && stage.loads.len() <= 4 { 4 } else { 1 };
    let unrolling = Unrolling { width: 1, depth };
    // The skeletons evaluate the code in many places.
    let mut printer =
        SkeletonPrinter::new(stage, target, Inlining::Calls, Indexing::ByLine, unrolling);
    printer.partials(&folds);
    printer.push(include_str!("../kernels/keys.h"));
    // A slot for the largest bin needs 1.6 KiB, and OpenCL promises 32.
    let most_words =
        most_bin_words(stage, fold).filter(|_| !target.stressed && target.shared >= 16 << 10);
    printer.define("HAS_BINS", u8::from(most_words.is_some()));
    // NVIDIA's OpenCL takes a few bytes for itself.
    printer.define("CACHE", target.shared.min(48 << 10).saturating_sub(256) / 4);
    let bins = most_words.map(|most_words| BinKernels {
        survey_rows: printer.kernel("survey_rows", include_str!("../kernels/bins.h")),
        fill_bins: printer.declare("fill_bins"),
        visit_bins: printer.declare("visit_bins"),
        read_bins: printer.declare("read_bins"),
        most_words,
    });
    let hash_keys = printer.kernel("hash_keys", include_str!("../kernels/group.h"));
    let fold_lists = printer.declare("fold_lists");
    printer.finish(if target.is_gpu { 256 } else { 64 }, |launcher| GroupKernels {
        launcher,
        bins,
        hash_keys,
        fold_lists,
        is_exact: folds.has_exact(),
        bytes_per_slot: 8 * folds.slot(),
    })
}

impl GroupKernels {
    /// The groups of a launch whose threads stride through `items`.
    fn groups(&self, gpu: &Gpu, items: u64) -> u64 {
        items.div_ceil(self.launcher.group).min(self.launcher.limit(16 * gpu.info().units, 5))
    }

    fn sizes(&self, gpu: &Gpu, stage: &Stage) -> GroupSizes {
        let rows = stage.length;
        let workers = self.launcher.most_workers(gpu).min(rows);
        let shortest_piece = self.launcher.limit(1024, 4);
        // Only a group that is longer than a piece is cut, so its pieces are half full on average.
        let slots = workers + 2 * rows / shortest_piece;
        let for_any_terms = self.bins.as_ref().map_or(0, |bins| rows * bins.most_words);
        let bin_words = (rows * BIN_WORDS_PER_ROW).max(for_any_terms.min(ROOMY_BIN_WORDS));
        let surveys = self.groups(gpu, rows.div_ceil(4));
        // More bins than rows take longer to clear and round than the keys to hash.
        GroupSizes {
            rows,
            surveys,
            workers,
            slots,
            shortest_piece,
            bin_words,
            most_dense_keys: rows,
        }
    }

    /// Where the slots and the tables begin in the scratch memory, after the findings.
    fn starts(&self, sizes: &GroupSizes) -> [u64; 2] {
        let slots = (1 + sizes.surveys) * BYTES_OF_FINDINGS;
        [slots, (slots + sizes.slots * self.bytes_per_slot).next_multiple_of(256)]
    }
}

impl StageKind for GroupKernels {
    fn scratch(&self, gpu: &Gpu, stage: &Stage) -> u64 {
        let sizes = self.sizes(gpu, stage);
        let [_, tables] = self.starts(&sizes);
        tables + 8 * sizes.bin_words + sizes.rows * BYTES_PER_ROW + BYTES_OF_COUNTERS
    }

    fn enqueue(&self, run: &StageRun, _: Range<u64>) -> Result<()> {
        let stage = &self.launcher.bind(run)?;
        let sizes = self.sizes(run.gpu, run.stage);
        let findings = run.scratch;
        let [slots, tables] =
            self.starts(&sizes).map(|start| Region { origin: findings.origin + start, ..findings });
        // No choice of keys can then make the hash table slow on every run.
        let salt = std::hash::RandomState::new().hash_one(sizes.rows) | 1;
        let launch = |kernel, groups, phase| {
            let arguments = GroupArguments { stage, findings, slots, tables, sizes, salt, phase };
            // SAFETY: the scratch memory has these sizes, and the kernels clamp what they read from it.
            unsafe { self.launcher.launch(run, kernel, groups, &arguments) }
        };
        let by_rows = self.groups(run.gpu, sizes.rows);
        let by_workers = self.launcher.groups_of_workers(sizes.workers);

        if let Some(bins) = &self.bins {
            launch(&bins.survey_rows, sizes.surveys, GroupPhase::SurveyRows)?;
            launch(&bins.survey_rows, 1, GroupPhase::MergeSurveys)?;
        }
        launch(&self.hash_keys, by_rows, GroupPhase::ClearTable)?;
        launch(&self.hash_keys, by_rows, GroupPhase::FindRepresentative)?;
        if let Some(bins) = &self.bins {
            // A group must add enough rows to repay emptying its shared memory, of which four fit a unit.
            let fillers =
                (sizes.rows / (16 * self.launcher.group)).clamp(1, 4 * run.gpu.info().units);
            launch(&bins.visit_bins, by_rows, GroupPhase::ClearBins)?;
            launch(&bins.fill_bins, fillers, GroupPhase::FillBins)?;
            launch(&bins.visit_bins, by_rows, GroupPhase::RoundBins)?;
            if self.is_exact {
                launch(&bins.visit_bins, by_workers, GroupPhase::RoundBinsExactly)?;
            }
            launch(&bins.read_bins, sizes.surveys, GroupPhase::ReadBins)?;
            if sizes.rows * bins.most_words <= sizes.bin_words {
                return Ok(());
            }
        }
        let listing = [
            (GroupPhase::RankRow, by_rows),
            (GroupPhase::ReserveRanges, by_rows),
            (GroupPhase::ListRow, by_rows),
            (GroupPhase::FoldPiece, by_rows),
            (GroupPhase::FoldGroup, by_workers),
            (GroupPhase::CopyResult, by_rows),
        ];
        listing.into_iter().try_for_each(|(phase, groups)| launch(&self.fold_lists, groups, phase))
    }
}
