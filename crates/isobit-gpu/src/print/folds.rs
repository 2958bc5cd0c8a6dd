//! What the skeletons need to know of a stage's folds: their state in registers, and their kinds.

use isobit_ir::Fold;
use isobit_ir::plan::Stage;
use isobit_math::Width;
use isobit_math::exact_sum::running::{FIELDS, SMALL_PRODUCT, uses_field};
use isobit_math::exact_sum::{Precision, Statistic};
use isobit_math::op::Op;

use super::{Unit, literal, word_type};

/// The numbers at the start of a slot of `kernels/total.h`.
const HEADER: u64 = 10;

/// The words of a `Partial` of `kernels/partial.h`.
pub const PARTIAL: u64 = 13;

/// The kinds of kernel that fold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Folder {
    Reduction,
    /// A kernel for independent rows, whose `Total` is in shared memory.
    Rows,
    Scan,
    /// A scan with a window.
    Window,
    Groups,
    LaneProgram,
}

/// One fold of a stage.
pub(super) struct Member {
    pub fold: Fold,
    /// The index of its first operand among the results.
    pub operand: usize,
    /// The width of its operands.
    pub width: Width,
    /// For each of its fields that is kept in registers, the field's number and its place in `state`.
    pub fields: Vec<(usize, usize)>,
}

/// The folds of a stage.
pub struct Folds {
    pub(super) members: Vec<Member>,
    pub(super) folder: Folder,
    /// The words of a thread's state in registers.
    pub state: u64,
}

impl Member {
    /// Its `Fold` in C.
    fn description(&self, index: usize, folder: Folder) -> String {
        let (statistic, precision, skip_nan) = match self.fold {
            Fold::Exact { statistic, precision, skip_nan } => (statistic, precision, skip_nan),
            _ => (Statistic::Sum, Precision::Double, false),
        };
        let kind = match self.fold {
            Fold::Exact { .. } => "EXACT",
            Fold::Product => "PRODUCT",
            Fold::IntSum => "INT_SUM",
            Fold::IntProduct => "INT_PRODUCT",
            Fold::Max | Fold::ArgMax => "MAXIMUM",
        };
        let (spread, ddof) = match statistic {
            Statistic::Variance(ddof) | Statistic::Deviation(ddof) => (true, ddof),
            _ => (false, 0),
        };
        let products = matches!(statistic, Statistic::Dot | Statistic::Norm);
        let root = matches!(statistic, Statistic::Norm | Statistic::Deviation(_));
        let mean = statistic == Statistic::Mean;
        let indexed = self.fold == Fold::ArgMax;
        let fast = folder == Folder::Reduction && !self.fields.is_empty();
        let x = self.operand;
        let y = self.operand + self.fold.operands() - 1;
        let wide = self.width == Width::W64;
        format!(
            "{{{kind}, {index}, {x}, {y}, {}, {}, {wide}, {products}, {spread}, {mean}, {root}, {skip_nan}, {indexed}, {fast}, {}}}",
            precision.mantissa(),
            precision.max_exponent(),
            literal(ddof, Width::W64)
        )
    }
}

impl Folds {
    /// The most threads of one group that keep a `Total` in the scratch memory.
    pub const CREW: u64 = 64;

    /// Those of a reduction. `fast` says whether exact folds have a state in registers, which needs f64.
    pub fn of_reduction(stage: &Stage, folds: &[Fold], fast: bool) -> Self {
        let is_kept = |fold, field| match fold {
            Fold::Exact { statistic, .. } => fast && uses_field(statistic, field),
            Fold::Product => false,
            // The result, and for `ArgMax` its index.
            _ => field <= usize::from(fold == Fold::ArgMax),
        };
        Self::new(stage, folds, Folder::Reduction, is_kept)
    }

    /// Those of independent rows. They have `Partial`s, and no other state in registers.
    pub fn of_rows(stage: &Stage, folds: &[Fold]) -> Self {
        Self::new(stage, folds, Folder::Rows, |_, _| false)
    }

    /// That of a scan, with `fast` as for a reduction.
    pub fn of_scan(stage: &Stage, fold: Fold, window: Option<u64>, fast: bool) -> Self {
        let is_kept = |fold, _| fast && matches!(fold, Fold::Exact { .. });
        let folder = if window.is_some() { Folder::Window } else { Folder::Scan };
        Self::new(stage, &[fold], folder, is_kept)
    }

    /// That of groups, which has no state in registers.
    pub fn of_groups(stage: &Stage, fold: Fold) -> Self {
        Self::new(stage, &[fold], Folder::Groups, |_, _| false)
    }

    /// `is_kept` says whether a field of a fold is in registers.
    fn new(
        stage: &Stage,
        folds: &[Fold],
        folder: Folder,
        is_kept: impl Fn(Fold, usize) -> bool,
    ) -> Self {
        let mut members = Vec::new();
        // The results of rows begin with what is stored.
        let mut operand = if folder == Folder::Rows { stage.stores.len() } else { 0 };
        let mut state = 0;
        for &fold in folds {
            let kept = (0..FIELDS).filter(|&field| is_kept(fold, field));
            let fields: Vec<_> = kept.zip(state..).collect();
            state += fields.len();
            let width = stage.code.steps[stage.code.results[operand]].width;
            members.push(Member { fold, operand, width, fields });
            operand += fold.operands();
        }
        Self { members, folder, state: state as u64 }
    }

    /// Exact folds of f64 with no state in registers: the accumulators of a lane program.
    pub fn of_statistics(statistics: &[Statistic]) -> Self {
        let member = |&statistic| {
            let fold = Fold::Exact { statistic, precision: Precision::Double, skip_nan: false };
            Member { fold, operand: 0, width: Width::W64, fields: Vec::new() }
        };
        let members = statistics.iter().map(member).collect();
        Self { members, folder: Folder::LaneProgram, state: 0 }
    }

    fn exact(&self) -> impl Iterator<Item = (Statistic, Width)> {
        self.members.iter().filter_map(|member| match member.fold {
            Fold::Exact { statistic, .. } => Some((statistic, member.width)),
            _ => None,
        })
    }

    /// Whether some fold is [`Fold::Product`]. It is then the only one.
    pub fn has_product(&self) -> bool {
        self.members.iter().any(|member| member.fold == Fold::Product)
    }

    /// Whether any result may have to come from a `Total`.
    pub fn needs_totals(&self) -> bool {
        self.folder != Folder::Reduction || self.has_product() || self.has_exact()
    }

    /// Whether some fold is [`Fold::Exact`].
    pub fn has_exact(&self) -> bool {
        self.exact().next().is_some()
    }

    /// The limbs of a `Wide`, and the place of its units bit. They hold 2^63 times the sum of 2^63
    /// squares, down to the last bit of the f64 parts of the smallest.
    fn limbs(&self) -> (u64, u64) {
        if self.exact().any(|(_, width)| width == Width::W64) { (144, 2176) } else { (32, 384) }
    }

    /// The numbers in a slot.
    pub fn slot(&self) -> u64 {
        let wides = |(statistic, _): (Statistic, _)| {
            if statistic.needs_sum() && statistic.needs_squares() { 3 } else { 1 }
        };
        HEADER + self.limbs().0 * self.exact().map(wides).max().unwrap_or(0)
    }

    /// The text of `Fold`, `Wide` and `Total`, which comes after `Results`. What it uses is printed.
    pub fn totals(&self, unit: &mut Unit) -> String {
        let widen = unit.operation(Op::HalfToFloat, Width::W32);
        unit.define("widen_half(a)", format!("{widen}(0, a)"));
        if self.has_product() {
            let width = self.members[0].width;
            let word = word_type(width);
            let signed = format!("i{}", width.bits());
            let [multiply, fraction, exponent, scale] =
                [Op::Multiply, Op::FrexpFraction, Op::FrexpExponent, Op::Ldexp]
                    .map(|op| unit.operation(op, width));
            unit.define("multiply(a, b)", format!("{multiply}(0, ({word})(a), ({word})(b))"));
            unit.define("fraction_of(a)", format!("{fraction}(0, ({word})(a))"));
            unit.define("exponent_of(a)", format!("(i64)({signed}){exponent}(0, ({word})(a))"));
            unit.define("scale(a, n)", format!("{scale}(0, ({word})(a), ({word})(n))"));
        }
        let (limbs, bias) = self.limbs();
        let numbers = [
            ("HAS_PRODUCT", self.has_product().into()),
            ("HAS_STATE", (self.state > 0).into()),
            ("HAS_EXACT", self.has_exact().into()),
            ("IN_ROWS", (self.folder == Folder::Rows).into()),
            ("IN_GROUPS", (self.folder == Folder::Groups).into()),
            ("SLIDES", (self.folder == Folder::Window).into()),
            ("HEADER", HEADER),
            ("LIMBS", limbs),
            ("BIAS", bias),
            ("SLOT", self.slot()),
        ];
        numbers.into_iter().for_each(|(name, number)| unit.define(name, number));
        unit.define("SLOT_SPACE", if self.folder == Folder::Rows { "LOCAL" } else { "GLOBAL" });
        unit.define("CREW", format!("(GROUP < {0} ? GROUP : {0})", Self::CREW));
        let small_product = literal(SMALL_PRODUCT.to_bits(), Width::W64);
        unit.define("SMALL_PRODUCT", format!("as_f64({small_product})"));
        let mut text = include_str!("../kernels/fold.h").to_owned();
        text += "INLINE Fold fold_at(int k) {\n";
        for (index, member) in self.members.iter().enumerate().rev() {
            let test = if index > 0 { format!("if (k == {index}) ") } else { String::new() };
            text += &format!(
                "  {test}{{ const Fold fold = {}; return fold; }}\n",
                member.description(index, self.folder)
            );
        }
        text += "}\n";
        text += include_str!("../kernels/wide.h");
        text += include_str!("../kernels/total.h");
        text
    }

    /// Prints `Partial`, after the [totals](Folds::totals). With `fast`, exact folds have one too.
    pub fn print_partials(&self, unit: &mut Unit, fast: bool) {
        let has_bounds = fast && self.has_exact();
        unit.define("PARTIAL", PARTIAL);
        unit.define("HAS_PTX", u8::from(unit.target.has_ptx));
        unit.define("HAS_BOUNDS", u8::from(has_bounds));
        if has_bounds {
            self.print_settle(unit);
            unit.push(include_str!("../kernels/bounds.h"));
        }
        unit.push(include_str!("../kernels/partial.h"));
        unit.push(include_str!("../kernels/team.h"));
    }
}
