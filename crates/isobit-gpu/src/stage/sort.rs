//! Stages that sort lines, or select from them: `kernels/sort.h`.

use std::ops::Range;

use isobit_ir::plan::Stage;
use isobit_ir::sorting::{Gives, Sorting};
use isobit_math::Width;

use super::skeleton::{Inlining, Launcher, SkeletonPrinter, Unrolling, pieces};
use super::{PrintedStage, StageKind, StageRun};
use crate::parameters::{ListArguments, Signature};
use crate::print::{Indexing, Target, word_type};
use crate::{Gpu, Region, Result, parameters, refuse};

/// The keys that a thread merges.
const ITEMS: u64 = 8;
/// The bytes of shared memory that a thread may take: its keys and places, and a gap.
const SHARED_BYTES: u64 = 128;
/// The longest span, so that a place and its sum with a window fit in 31 bits.
const LONGEST_SPAN: u64 = 1 << 30;
/// The keys that are sorted at once, unless one span has more. They fill any device, and bound the
/// scratch memory.
const BATCH: u64 = 1 << 24;
/// A shorter span of moving windows would be mostly overlap.
const SHORTEST_SPAN: u64 = 32;

parameters! {
    struct SortSizes {
        lines: u64,
        line_length: u64,
        /// The keys of a span, and how many of its least are needed.
        length: u64,
        kept: u64,
        /// The spans of a batch.
        most_spans: u64,
        /// Of a stage that selects, the results of a line.
        selections: u64,
        /// Of moving windows: their length, those that end in a span, and the spans of a line.
        window: u64,
        step: u64,
        spans_in_line: u64,
    }
}

parameters! {
    struct SortArguments<'a> {
        stage: &'a ListArguments<'a>,
        keys: Region<'a>,
        places: Region<'a>,
        splits: Region<'a>,
        ranks: Region<'a>,
        sizes: SortSizes,
        /// The batch's first span, and how many it has.
        first: u64,
        spans: u64,
        /// The logarithm of the length of the runs that a tile is cut into, or that are merged.
        run_shift: u64,
        /// The tiles of a merge.
        tiles: u64,
        /// The copy of the keys that is read. The other is written.
        copy: u64,
        /// Whether the runs that are written are whole spans.
        is_last: bool,
    }
}

type SortKernel = Signature<SortArguments<'static>>;

struct SortKernels {
    launcher: Launcher,
    gives: Gives,
    key_bytes: u64,
    sort_tiles: SortKernel,
    find_splits: SortKernel,
    merge_runs: SortKernel,
    grow_tree: Option<SortKernel>,
    select_keys: Option<SortKernel>,
}

/// The keys of a span. That of moving windows is a power of two, and holds at least two windows.
fn span_length(stage: &Stage, gives: Gives) -> u64 {
    match gives {
        Gives::Moving(window) => (2 * window).next_power_of_two().max(SHORTEST_SPAN),
        _ => stage.length,
    }
}

pub fn print(stage: &Stage, sorting: Sorting, target: Target) -> Result<PrintedStage> {
    let Sorting { coding, gives } = sorting;
    if span_length(stage, gives) > LONGEST_SPAN {
        refuse!("a GPU sorts at most 2^30 elements in a line, or 2^29 in a window");
    }
    let width = stage.code.steps[stage.code.results[0]].width;
    let masks = coding.masks(width);
    let inlining = Inlining::by_size(stage);
    let mut printer =
        SkeletonPrinter::new(stage, target, inlining, Indexing::ByLine, Unrolling::NONE);
    printer.define("Word", word_type(width));
    printer.define("Key", if width == Width::W64 { "i64" } else { "i32" });
    printer.define("GREATEST_KEY", "((Key)(~(Word)0 >> 1))");
    printer.define("FLIP", format!("((Word){:#x}u)", masks.flip));
    printer.define("BIAS", format!("((Word){:#x}u)", masks.bias));
    printer.define("ITEMS", ITEMS);
    for (number, name) in ["ELEMENTS", "PLACES", "SELECTED", "MOVING"].into_iter().enumerate() {
        printer.define(&format!("GIVES_{name}"), number);
    }
    let name = match gives {
        Gives::Elements => "GIVES_ELEMENTS",
        Gives::Places(_) => "GIVES_PLACES",
        Gives::Selected(_) => "GIVES_SELECTED",
        Gives::Moving(_) => "GIVES_MOVING",
    };
    printer.define("GIVES", name);
    printer.define("HAS_PLACES", u8::from(has_places(gives)));
    let sort_tiles = printer.kernel("sort_tiles", include_str!("../kernels/sort.h"));
    let find_splits = printer.declare("find_splits");
    let merge_runs = printer.declare("merge_runs");
    let grow_tree = matches!(gives, Gives::Moving(_)).then(|| printer.declare("grow_tree"));
    let select_keys = selects(gives).then(|| printer.declare("select_keys"));
    let largest_group =
        (target.shared / SHARED_BYTES).clamp(1, if target.is_gpu { 256 } else { 32 });
    printer.finish(largest_group, |launcher| SortKernels {
        launcher,
        gives,
        key_bytes: width.size() as u64,
        sort_tiles,
        find_splits,
        merge_runs,
        grow_tree,
        select_keys,
    })
}

fn has_places(gives: Gives) -> bool {
    matches!(gives, Gives::Places(_) | Gives::Moving(_))
}

/// Whether the results are read from sorted spans in the scratch memory.
fn selects(gives: Gives) -> bool {
    matches!(gives, Gives::Selected(_) | Gives::Moving(_))
}

impl SortKernels {
    fn tile(&self) -> u64 {
        self.launcher.group * ITEMS
    }

    fn sizes(&self, stage: &Stage) -> SortSizes {
        let length = span_length(stage, self.gives);
        let window = if let Gives::Moving(window) = self.gives { window } else { 1 };
        let step = length - (window - 1);
        let spans_in_line = stage.length.div_ceil(step);
        SortSizes {
            lines: stage.lines,
            line_length: stage.length,
            length,
            kept: if let Gives::Places(count) = self.gives { count } else { length },
            most_spans: (self.launcher.limit(BATCH, 500) / length)
                .clamp(1, stage.lines * spans_in_line),
            selections: if let Gives::Selected(count) = self.gives { count } else { 0 },
            window,
            step,
            spans_in_line,
        }
    }

    /// The bytes of the keys, of the places and of the splits.
    fn scratch_parts(&self, sizes: &SortSizes) -> [u64; 3] {
        if sizes.length <= self.tile() && !selects(self.gives) {
            return [0; 3];
        }
        let keys = sizes.most_spans * sizes.length;
        let copies_of_places = match self.gives {
            // The tree's levels after the first.
            Gives::Moving(_) => 1 + u64::from(sizes.length.ilog2()),
            gives => 2 * u64::from(has_places(gives)),
        };
        // A span's last pair of runs is given as many tiles as a whole one, so at most twice the span's.
        let tiles = 2 * sizes.most_spans * sizes.length.div_ceil(self.tile());
        [2 * keys * self.key_bytes, 4 * copies_of_places * keys, 8 * tiles]
            .map(|bytes| bytes.next_multiple_of(256))
    }

    /// Enqueues the batch of spans that `arguments` names.
    fn enqueue_batch(&self, run: &StageRun, mut arguments: SortArguments) -> Result<()> {
        let SortArguments { sizes, spans, .. } = arguments;
        let launch = |kernel, groups, arguments: &SortArguments| {
            // SAFETY: the scratch memory and the table have these sizes, and the kernels clamp
            // what they read from them.
            unsafe { self.launcher.launch(run, kernel, groups, arguments) }
        };
        let groups = |threads: u64| threads.div_ceil(self.launcher.group);
        let mut run_length = sizes.length.next_power_of_two().clamp(ITEMS, self.tile());
        arguments.run_shift = run_length.ilog2().into();
        arguments.is_last = run_length >= sizes.length;
        let items = spans * sizes.length.next_multiple_of(run_length);
        launch(&self.sort_tiles, items.div_ceil(self.tile()), &arguments)?;
        arguments.copy ^= 1;
        while run_length < sizes.length {
            arguments.run_shift = run_length.ilog2().into();
            run_length *= 2;
            arguments.is_last = run_length >= sizes.length;
            let tiles_of_pair = run_length.min(sizes.kept).div_ceil(self.tile());
            arguments.tiles = spans * sizes.length.div_ceil(run_length) * tiles_of_pair;
            launch(&self.find_splits, groups(2 * arguments.tiles), &arguments)?;
            launch(&self.merge_runs, arguments.tiles, &arguments)?;
            arguments.copy ^= 1;
        }
        let striding = |threads: u64| groups(threads).min(self.launcher.most_groups());
        let mut results = sizes.selections;
        if let Some(grow_tree) = &self.grow_tree {
            let last_level = u64::from(sizes.length.ilog2()) - 1;
            for run_shift in 0..last_level {
                launch(
                    grow_tree,
                    striding(spans * sizes.length),
                    &SortArguments { run_shift, ..arguments },
                )?;
            }
            arguments.run_shift = last_level;
            results = sizes.step;
        }
        match &self.select_keys {
            Some(select_keys) => launch(select_keys, striding(spans * results), &arguments),
            None => Ok(()),
        }
    }
}

impl StageKind for SortKernels {
    fn scratch(&self, _: &Gpu, stage: &Stage) -> u64 {
        self.scratch_parts(&self.sizes(stage)).iter().sum()
    }

    fn enqueue(&self, run: &StageRun, lines: Range<u64>) -> Result<()> {
        let stage = &self.launcher.bind(run)?;
        let sizes = self.sizes(run.stage);
        let [key_bytes, place_bytes, _] = self.scratch_parts(&sizes);
        let keys = run.scratch;
        let places = Region { origin: keys.origin + key_bytes, ..keys };
        let splits = Region { origin: places.origin + place_bytes, ..keys };
        // Only a stage that selects reads its ranks.
        let mut ranks = keys;
        if let Gives::Selected(count) = self.gives {
            ranks = run.memory.locate(run.stage.table_of_ranks())?;
            ranks.buffer.checked(run.gpu, ranks.origin, 8 * count * sizes.lines)?;
        }
        let all = lines.start * sizes.spans_in_line..lines.end * sizes.spans_in_line;
        pieces(all, sizes.most_spans).try_for_each(|batch| {
            let arguments = SortArguments {
                stage,
                keys,
                places,
                splits,
                ranks,
                sizes,
                first: batch.start,
                spans: batch.end - batch.start,
                run_shift: 0,
                tiles: 0,
                copy: 1,
                is_last: false,
            };
            self.enqueue_batch(run, arguments)
        })
    }
}
