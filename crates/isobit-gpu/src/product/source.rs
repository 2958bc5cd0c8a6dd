//! The source of a product's kernels. It knows the types, the tiling, how many leaves each axis has
//! and which way the arrays are read. Sizes, strides and scales are arguments.

use isobit_ir::DType;
use isobit_ir::plan::chain::Epilogue;
use isobit_ir::plan::{Code, Step, StepKind};
use isobit_ir::product::{Matrix, Order, Product};
use isobit_math::Width;
use isobit_math::op::Op;

use super::fused::{FusedProduct, Softmax};
use super::printer::{ProductPrinter, Runs, Start, Walk};
use super::tiling::{Instruction, PADDING, Skeleton, Tiling};
use crate::parameters::{ListArguments, ScalarBits, Signature, Signatures};
use crate::print::{StageParameters, Target};
use crate::{KernelSource, Region, Result, parameters};

parameters! {
    /// What a product's kernels take.
    pub struct ProductArguments<'a> {
        /// The strides and divisors of the arrays' axes, and what fused code reads.
        pub list: &'a ListArguments<'a>,
        pub a: Region<'a>,
        pub b: Region<'a>,
        pub c: Region<'a>,
        pub out: Region<'a>,
        /// The sums of each block, if there are several; for attention, the groups' strips.
        pub partial_sums: Region<'a>,
        pub m: u64,
        pub n: u64,
        pub k: u64,
        /// The positions of the summed axis in a block.
        pub block: u64,
        pub blocks: u64,
        /// 1 for the upper one, -1 for the lower one, and 0 for the whole matrix.
        pub triangle: i64,
        pub conjugate_a: bool,
        pub conjugate_b: bool,
        pub alpha: ScalarBits,
        pub beta: ScalarBits,
        pub first_tile: u64,
        pub tiles: u64,
    }
}

parameters! {
    pub struct AttentionArguments<'a> {
        pub second: ProductArguments<'a>,
        pub first_k: u64,
        pub first_alpha: ScalarBits,
    }
}

/// Which of a product's arrays begin on 16 bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Alignment {
    pub a: bool,
    pub b: bool,
    /// Whether all the others do.
    pub others: bool,
}

impl Alignment {
    pub const ALL: Self = Self { a: true, b: true, others: true };
    pub const NONE: Self = Self { a: false, b: false, others: false };
    pub const KINDS: usize = 8;

    pub fn index(self) -> usize {
        4 * usize::from(self.a) + 2 * usize::from(self.b) + usize::from(self.others)
    }
}

/// The kernels that a source has.
pub enum Entry {
    /// `multiply`, whose threads each take their elements through all the terms.
    Whole(Signature<ProductArguments<'static>>),
    /// `multiply`, and `add_blocks` for when there are several.
    InBlocks([Signature<ProductArguments<'static>>; 2]),
    Attention(Signature<AttentionArguments<'static>>),
}

/// The kernels of one source.
pub struct ProductKernels {
    pub(super) entry: Entry,
    pub(super) parameters: StageParameters,
    /// The product's own, or a smaller one if the driver allows these kernels fewer threads.
    pub(super) tiling: Tiling,
    /// The shares of the result that a group takes at a time.
    pub(super) tiles: u64,
    /// The bytes that the functions' look-ups read, and a convolution's table.
    pub tables: Vec<u8>,
}

/// A source while its skeleton is put together.
struct Assembly<'a> {
    printer: ProductPrinter,
    fused: &'a FusedProduct,
    tiling: &'a Tiling,
    /// `None` if the text is not to depend on the layouts' strides at all.
    aligned: Option<Alignment>,
    /// The neighbours in a row of the result that a thread stores at once.
    width: u64,
    /// What comes after `kernels/product_result.h`.
    skeleton: String,
}

impl Assembly<'_> {
    fn define(&mut self, constants: &[(&str, u64)]) {
        constants.iter().for_each(|(name, value)| self.printer.unit.define(name, value));
    }

    fn is_aligned(&self, which: fn(Alignment) -> bool) -> bool {
        self.aligned.is_some_and(which)
    }

    /// Prints `c`, and `out` or the epilogue.
    fn results(&mut self) {
        let runs = Runs { width: self.width, is_aligned: true };
        self.printer.matrix_in_runs("c", &self.fused.product.c, runs);
        match &self.fused.epilogue {
            Some(epilogue) => self.printer.code("epilogue", epilogue, runs),
            None => self.printer.matrix_in_runs("out", &self.fused.product.out, runs),
        }
    }

    /// Prints an operand of gemv or of tiles, with how it is read: along the steps if those are
    /// closer in memory, and as many numbers at once as its layout allows.
    fn operand(&mut self, name: &str, matrix: &Matrix, start: Start, walk: Walk, is_aligned: bool) {
        let product = &self.fused.product;
        let parts = product.parts();
        let along_k = self.aligned.is_none() || !walk.lines.is_closer_than(walk.steps);
        let along = if along_k { walk } else { walk.turned() };
        let widths: &[u64] = match matrix.storage.size() {
            1 if self.tiling.packing > 1 && along_k => &[16, 4],
            _ if self.tiling.packing > 1 => &[4],
            size if product.dtype.is_integer() && size < product.width().size() => &[],
            // Only in gemv may a vector along the steps hold both parts of an element.
            _ if parts > 1 && along_k && product.order == Order::Gemm => &[],
            _ => &[16 / product.width().size() as u64],
        };
        let piece =
            widths.iter().copied().find(|&width| is_aligned && along.has_runs(width, parts));
        let vectors = piece.is_some();
        self.printer.matrix(name, matrix, start, walk, [vectors && !along_k, vectors && along_k]);
        let constants = [
            ("ALONG_K", along_k.into()),
            ("VECTORS", vectors.into()),
            ("PIECE", piece.unwrap_or(1)),
        ];
        self.printer.define_for(name, &constants);
    }

    /// The same for a tile's rows (0) or columns (1), with the reader that fills its panels.
    fn panels(&mut self, name: &str, side: usize, matrix: &Matrix, start: Start, is_aligned: bool) {
        let walk = if side == 0 { Walk::by_rows(matrix) } else { Walk::by_columns(matrix) };
        self.operand(name, matrix, start, walk, is_aligned);
        self.printer.define_for(name, &[("TILE", self.tiling.tile[side])]);
        let mut reader = include_str!("../kernels/gemm_operand.h");
        if self.tiling.packing > 1 {
            let sign = if matrix.values == DType::I8 { "\"s\"" } else { "\"u\"" };
            self.printer.unit.define(&format!("{name}_SIGN"), sign);
            self.printer.unit.define(&format!("{name}_byte"), matrix.values.name());
            reader = include_str!("../kernels/gemm_bytes.h");
        }
        self.skeleton += &reader.replace('$', name);
    }

    fn main_loop(&mut self, left: &str, right: &str) {
        self.skeleton +=
            &include_str!("../kernels/gemm_loop.h").replace('$', left).replace('@', right);
    }

    /// What gemm and attention share.
    fn tiles(&mut self) {
        let Tiling { each: [each_m, each_n], instruction, depth, .. } = *self.tiling;
        let is_costly = self.fused.has_costly_epilogue();
        // The elements whose inputs a thread loads together.
        let round = if is_costly { 8 } else { 16 };
        self.define(&[
            ("TILE_K", depth),
            ("EACH_M", each_m),
            ("EACH_N", each_n),
            ("PADDING", PADDING),
            ("STAGES", self.tiling.stages()),
            ("AHEAD", self.tiling.slices_ahead()),
            ("FROM_REGISTERS", (self.width > 1 || self.tiling.has_few_sums()).into()),
            ("ROUND_ROWS", (round / each_n).clamp(1, each_m)),
        ]);
        self.printer
            .unit
            .define("ROUNDS", if is_costly { "_Pragma(\"unroll 1\")" } else { "UNROLL" });
        if instruction == Instruction::Tensor && self.tiling.packing == 1 {
            self.printer.unit.define("WIDE", "\"f64.f64.f64.f64\"");
        }
        self.skeleton += include_str!("../kernels/product.h");
    }

    /// The tile's own text, after the operands'.
    fn threads_of_tiles(&mut self) {
        self.skeleton += include_str!("../kernels/gemm_tile.h");
        self.skeleton += include_str!("../kernels/gemm_store.h");
    }

    fn gemm(&mut self) {
        let Product { a, b, .. } = &self.fused.product;
        self.tiles();
        self.panels("a", 0, a, Start::Argument, self.is_aligned(|aligned| aligned.a));
        match &self.fused.windows {
            Some(windows) => {
                windows.define(&mut self.printer);
                self.printer.matrix("b", b, Start::Argument, Walk::by_columns(b), [false; 2]);
                self.skeleton += include_str!("../kernels/gemm_windows.h");
            }
            None => self.panels("b", 1, b, Start::Argument, self.is_aligned(|aligned| aligned.b)),
        }
        self.threads_of_tiles();
        self.main_loop("a", "b");
        self.skeleton += include_str!("../kernels/gemm.h");
    }

    fn attention(&mut self, softmax: &Softmax) {
        let [_, m, _, length] = self.fused.product.shape();
        let is_aligned = self.is_aligned(|aligned| aligned.others);
        self.tiles();
        self.panels("query", 0, &softmax.first.a, Start::Load(&softmax.loads[0]), is_aligned);
        self.panels("key", 1, &softmax.first.b, Start::Load(&softmax.loads[1]), is_aligned);
        self.panels(
            "b",
            1,
            &self.fused.product.b,
            Start::Argument,
            self.is_aligned(|aligned| aligned.b),
        );
        let run = self.tiling.each[1].min(4);
        let width = if is_aligned && length.is_multiple_of(run) { run } else { 1 };
        self.define(&[("SCORE_WIDTH", width)]);
        let printer = &mut self.printer;
        printer.code("score", &softmax.scores, Runs { width, is_aligned });
        printer.define_result_word("first_word", &softmax.first);
        printer.define_divisor("ROW_TILES", m.div_ceil(self.tiling.tile[0]));
        let weight = printer.through("as_word(x)", softmax.rounding.as_slice());
        printer.unit.define("round_weight(x)", format!("as_real({weight})"));
        let reciprocal = printer.through("as_word(1.0f), as_word(x)", &[Op::Divide]);
        printer.unit.define("reciprocal(x)", format!("as_real({reciprocal})"));
        self.threads_of_tiles();
        self.skeleton += include_str!("../kernels/attention_weights.h");
        self.main_loop("query", "key");
        self.main_loop("a", "b");
        self.skeleton += include_str!("../kernels/attention.h");
    }

    fn gemv(&mut self) {
        let Product { a, b, .. } = &self.fused.product;
        self.operand(
            "a",
            a,
            Start::Argument,
            Walk::by_rows(a),
            self.is_aligned(|aligned| aligned.a),
        );
        self.operand(
            "b",
            b,
            Start::Argument,
            Walk::by_columns(b),
            self.is_aligned(|aligned| aligned.b),
        );
        self.define(&[("DEPTH", self.tiling.depth)]);
        self.skeleton += include_str!("../kernels/product.h");
        self.skeleton += include_str!("../kernels/gemv.h");
    }

    /// The skeleton for few terms. It gives its threads.
    fn short(&mut self) -> u64 {
        let product = &self.fused.product;
        let [batch, m, n, _] = product.shape();
        let runs = Runs { width: self.width, is_aligned: self.is_aligned(|aligned| aligned.b) };
        self.define(&[("IS_GEMV", (product.order == Order::Gemv).into())]);
        let printer = &mut self.printer;
        printer.matrix("a", &product.a, Start::Argument, Walk::by_rows(&product.a), [false; 2]);
        printer.matrix_in_runs("b", &product.b, runs);
        printer.define_divisor("RUNS", n / self.width);
        printer.define_divisor("ROWS", m);
        printer.define_number("MATRICES", batch);
        self.skeleton += include_str!("../kernels/product_short.h");
        batch * m * (n / self.width)
    }

    /// The skeleton for few filters. It gives its threads.
    fn depthwise(&mut self) -> u64 {
        let product = &self.fused.product;
        let windows = self.fused.windows.as_ref().expect("only a convolution is depthwise");
        let [across, down] = windows.axes;
        let [batch, filters, ..] = product.shape();
        let [each_m, each_n] = self.tiling.each;
        let strips = down.count.div_ceil(each_n);
        self.define(&[
            ("EACH_M", each_m),
            ("EACH_N", each_n),
            ("COLUMN_TAPS", across.taps),
            ("ROW_TAPS", down.taps),
            ("ROW_STRIDE", down.stride),
            ("ROW_DILATION", down.dilation),
        ]);
        let printer = &mut self.printer;
        windows.define(printer);
        let is_dense = product.a.columns.stride() == Some(1);
        printer.matrix(
            "a",
            &product.a,
            Start::Argument,
            Walk::by_rows(&product.a),
            [false, is_dense],
        );
        printer.matrix("b", &product.b, Start::Argument, Walk::by_columns(&product.b), [false; 2]);
        printer.define_divisor("STRIPS", strips);
        printer.define_divisor("FILTER_SETS", filters / each_m);
        printer.define_number("ROW_LENGTH", across.count);
        printer.define_number("MATRICES", batch);
        self.skeleton += include_str!("../kernels/depthwise.h");
        batch * (filters / each_m) * strips * across.count
    }
}

/// The code of one operation on the product's word.
fn applying(op: Op) -> Epilogue {
    let kinds = [StepKind::Load(0), StepKind::Op(op, [0][..].into())];
    let steps = kinds.map(|kind| Step { kind, width: Width::W32 }).into();
    Epilogue { code: Code { steps, results: vec![1] }, ..Epilogue::default() }
}

/// The neighbours in a row of the result that a thread can store at once.
fn store_width(fused: &FusedProduct, tiling: &Tiling, aligned: Option<Alignment>) -> u64 {
    let product = &fused.product;
    let width = tiling.each[1].min(16 / product.width().size() as u64);
    let has_runs = matches!(tiling.skeleton, Skeleton::Tiles | Skeleton::Short)
        && product.parts() == 1
        && product.triangle.is_none()
        && aligned.is_some_and(|aligned| aligned.others)
        && fused.stores().into_iter().all(|axes| Walk::from(axes).has_runs(width, 1));
    if has_runs { width } else { 1 }
}

impl ProductKernels {
    /// With no `aligned`, the text does not depend on the layouts' strides at all.
    pub(super) fn print(
        fused: &FusedProduct,
        tiling: &Tiling,
        aligned: Option<Alignment>,
        target: Target,
    ) -> Result<(KernelSource, Self)> {
        let product = &fused.product;
        let mut printer = ProductPrinter::new(product, target);
        if let Some(softmax) = &fused.softmax {
            // A mask sends many terms down the rare branch, so this one function is not a call.
            printer.code("term", &applying(softmax.exp), Runs { width: 1, is_aligned: false });
        }
        printer.unit.calls = true;
        let width = store_width(fused, tiling, aligned);
        let mut assembly =
            Assembly { printer, fused, tiling, aligned, width, skeleton: String::new() };
        let has_blocks =
            matches!(tiling.skeleton, Skeleton::Gemv | Skeleton::Tiles) && fused.softmax.is_none();
        assembly.define(&[
            ("PARTS", product.parts()),
            ("RUN", 16 / product.width().size() as u64),
            ("WIDTH", width),
            ("PACKING", tiling.packing),
            ("TENSOR", (tiling.instruction == Instruction::Tensor).into()),
            ("DP4A", (tiling.instruction == Instruction::Dp4a).into()),
            ("RESIDENT", tiling.resident),
            ("TILE_M", tiling.tile[0]),
            ("TILE_N", tiling.tile[1]),
            ("HAS_BLOCKS", has_blocks.into()),
            ("HAS_EPILOGUE", fused.epilogue.is_some().into()),
            ("STRESSED", target.stressed.into()),
        ]);
        assembly.results();
        let mut tiles = tiling.tiles(fused);
        match (tiling.skeleton, &fused.softmax) {
            (Skeleton::Gemv, _) => assembly.gemv(),
            (Skeleton::Tiles, Some(softmax)) => assembly.attention(softmax),
            (Skeleton::Tiles, None) => assembly.gemm(),
            (Skeleton::Short, _) => tiles = assembly.short().div_ceil(tiling.group),
            (Skeleton::Depthwise, _) => tiles = assembly.depthwise().div_ceil(tiling.group),
        }

        let Assembly { mut printer, skeleton, .. } = assembly;
        let mut tables = printer.unit.tables().to_vec();
        if let (Some(windows), Skeleton::Tiles) = (&fused.windows, tiling.skeleton) {
            tables.resize(tables.len().next_multiple_of(16), 0);
            printer.define_number("TAP_TABLE", tables.len() as u64);
            tables.extend(bytemuck::cast_slice::<_, u8>(&windows.table()));
        }
        let ProductPrinter { mut unit, functions, mut parameters, .. } = printer;
        parameters.list.fit(target);
        let mut signatures = Signatures::with_list(&parameters.list);
        let entry = match (&fused.softmax, has_blocks) {
            (Some(_), _) => Entry::Attention(signatures.declare("attend")),
            (None, true) => {
                Entry::InBlocks(["multiply", "add_blocks"].map(|name| signatures.declare(name)))
            }
            (None, false) => Entry::Whole(signatures.declare("multiply")),
        };
        unit.push(&parameters.list.definition());
        unit.push(&signatures.text());
        unit.push(include_str!("../kernels/product_words.h"));
        unit.push(&functions);
        unit.push(include_str!("../kernels/product_result.h"));
        unit.push(&skeleton);
        let source =
            KernelSource { text: unit.source(tiling.group)?, signatures, group: tiling.group };
        Ok((source, Self { entry, parameters, tiling: *tiling, tiles, tables }))
    }
}
