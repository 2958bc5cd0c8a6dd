//! The source of a product's kernels. It knows the types, the tiling, how many leaves each axis has
//! and which way the operands are read. Sizes, strides and scales are arguments.

use std::convert::Infallible;

use isobit_ir::DType;
use isobit_ir::product::{Axis, BLOCK, Matrix, Order, Product};
use isobit_math::Width;
use isobit_math::op::Op;

use super::tiling::{PADDING, Tiling};
use crate::parameters::{ListArguments, ParameterList, ScalarBits, Signature, Signatures};
use crate::print::{Target, Unit, division, word_type};
use crate::{KernelSource, Region, Result, parameters};

parameters! {
    /// What both kernels take.
    pub struct ProductArguments<'a> {
        /// The strides and divisors of the matrices' axes.
        pub layouts: &'a ListArguments<'a>,
        pub a: Region<'a>,
        pub b: Region<'a>,
        pub c: Region<'a>,
        pub out: Region<'a>,
        /// The sums of each block, if there are several.
        pub partial_sums: Region<'a>,
        pub m: u64,
        pub n: u64,
        pub k: u64,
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

/// The parameters that describe the layouts: no buffers, and words that are bound to themselves.
pub type LayoutParameters = ParameterList<Infallible, u64>;

/// The kernels of one source.
pub struct ProductKernels {
    pub(super) multiply: Signature<ProductArguments<'static>>,
    pub(super) add_blocks: Signature<ProductArguments<'static>>,
    pub(super) layouts: LayoutParameters,
    /// The product's own, or a smaller one if the driver allows these kernels fewer threads.
    pub(super) tiling: Tiling,
}

/// A matrix as the kernels walk it.
struct TiledMatrix<'a> {
    name: &'static str,
    matrix: &'a Matrix,
    lines: &'a Axis,
    steps: &'a Axis,
}

impl TiledMatrix<'_> {
    /// Whether a thread reads along the steps, and whether it can read aligned vectors of `run`
    /// numbers. With `by_elements`, a vector along the steps may hold both parts of an element.
    fn reading(&self, parts: u64, run: u64, by_elements: bool) -> (bool, bool) {
        let along_k = !self.lines.is_closer_than(self.steps);
        let (along, across) =
            if along_k { (self.steps, self.lines) } else { (self.lines, self.steps) };
        let is_whole = |count: i64| (count * parts as i64) % run as i64 == 0;
        let vectors = along.leaves().split_first().is_some_and(|(first, rest)| {
            let mut others = rest.iter().chain(across.leaves()).chain(self.matrix.batch.leaves());
            first.stride == 1
                && is_whole(first.extent as i64)
                && others.all(|leaf| is_whole(leaf.stride))
        });
        (along_k, vectors && (parts == 1 || !along_k || by_elements))
    }
}

struct ProductPrinter {
    unit: Unit,
    functions: String,
    layouts: LayoutParameters,
    parts: u64,
}

impl ProductPrinter {
    fn number(&mut self, number: u64) -> String {
        format!("p->layouts.{}", self.layouts.add_word(number))
    }

    /// Prints the function from a position of an axis to its offset in real numbers. With `dense`,
    /// the text knows that the first leaf's stride is 1.
    fn axis(&mut self, name: String, axis: &Axis, dense: bool) {
        let mut body = String::new();
        let count = axis.leaves().len().max(1);
        for level in 0..count {
            let leaf = axis.leaves().get(level).filter(|_| axis.size() > 0);
            let (extent, stride) = leaf.map_or((1, 0), |leaf| (leaf.extent, leaf.stride));
            let stride = match level {
                0 if dense => self.parts.to_string(),
                _ => self.number((stride * self.parts as i64) as u64),
            };
            let coordinate = match level + 1 == count {
                true => "index".into(),
                false => {
                    let numbers = division(extent).map(|number| self.number(number));
                    format!("coordinate(&index, {})", numbers.join(", "))
                }
            };
            body += &format!("  offset += {coordinate} * {stride};\n");
        }
        self.functions += &format!(
            "INLINE i64 {name}(const ProductArguments *p, i64 index) {{\n  i64 offset = 0;\n{body}  return offset;\n}}\n"
        );
    }

    /// `word` after some operations of the table, none of which looks anything up.
    fn through(&mut self, word: &str, operations: &[Op], width: Width) -> String {
        operations.iter().fold(word.into(), |word, &op| {
            format!("{}((GLOBAL const u8 *)0, {word})", self.unit.operation(op, width))
        })
    }

    fn operand(
        &mut self,
        &TiledMatrix { name, matrix, lines, steps }: &TiledMatrix,
        dense: [bool; 2],
    ) {
        let (stored, vector, widen) = match matrix.storage.real() {
            DType::F16 => ("u16", "ushort4", Some(Op::HalfToFloat)),
            DType::BF16 => ("u16", "ushort4", Some(Op::BfloatToFloat)),
            DType::I8 => ("i8", "char4", None),
            DType::U8 => ("u8", "uchar4", None),
            _ => ("real", "real_vector", None),
        };
        let decoded = widen.map_or("(x)".into(), |op| {
            format!("as_real({})", self.through("x", &[op], Width::W32))
        });
        self.unit.define(&format!("{name}_stored"), stored);
        self.unit.define(&format!("{name}_vector"), vector);
        self.unit.define(&format!("{name}_decode(x)"), decoded);
        self.axis(format!("{name}_lines"), lines, dense[0]);
        self.axis(format!("{name}_steps"), steps, dense[1]);
        self.axis(format!("{name}_batch"), &matrix.batch, false);
        self.functions += &format!(
            "INLINE GLOBAL {stored} *{name}_first(const ProductArguments *p, i64 batch) {{\n  \
             return START({stored}, p->{name}) + {name}_batch(p, batch);\n}}\n"
        );
    }

    /// Defines the type that is computed in, and `encode`, from it to what is stored.
    fn types(&mut self, product: &Product) {
        let width = product.width();
        self.unit.define("INTEGERS", u8::from(product.dtype.is_integer()));
        if product.dtype.is_integer() {
            self.unit.define("real", word_type(width));
            self.unit
                .define("real_vector", if width == Width::W64 { "u64_vector" } else { "uint4" });
            self.unit.define("as_real(word)", "((real)(word))");
            return;
        }
        let (real, vector, bits) =
            if width == Width::W64 { ("f64", "double2", "u64") } else { ("f32", "float4", "u32") };
        self.unit.define("real", real);
        self.unit.define("real_vector", vector);
        self.unit.define("as_real(word)", format!("as_{real}(({bits})(word))"));
        let operations: &[Op] = match (product.dtype, product.out.storage) {
            (_, DType::F16) => &[Op::RoundHalf, Op::Canonical, Op::FloatToHalf],
            (_, DType::BF16) => &[Op::RoundBfloat, Op::Canonical, Op::FloatToBfloat],
            (DType::F16, _) => &[Op::RoundHalf, Op::Canonical],
            (DType::BF16, _) => &[Op::RoundBfloat, Op::Canonical],
            _ => &[Op::Canonical],
        };
        let word = self.through(&format!("as_{bits}(x)"), operations, width);
        let conversion = if product.out.storage.size() == 2 { "(u16)" } else { "as_real" };
        self.unit.define("encode(x)", format!("{conversion}({word})"));
    }
}

impl ProductKernels {
    /// `aligned` says whether `a`, and whether `b`, begins on 16 bytes. If it is `None`, the text
    /// does not depend on the layouts' strides at all.
    pub(super) fn print(
        product: &Product,
        tiling: &Tiling,
        aligned: Option<[bool; 2]>,
        target: Target,
    ) -> Result<(KernelSource, Self)> {
        let parts = product.parts();
        let is_gemv = product.order == Order::Gemv;
        let run = if product.width() == Width::W64 { 2 } else { 4 };
        let [tile_m, tile_n] = tiling.tile;
        let mut printer = ProductPrinter {
            unit: Unit::new(target),
            functions: String::new(),
            layouts: ParameterList::new(),
            parts,
        };
        printer.types(product);
        let Product { a, b, c, out, .. } = product;
        let operands =
            [("a", a), ("b", b), ("c", c), ("out", out)].map(|(name, matrix)| match name {
                "b" => TiledMatrix { name, matrix, lines: &matrix.columns, steps: &matrix.rows },
                _ => TiledMatrix { name, matrix, lines: &matrix.rows, steps: &matrix.columns },
            });
        for (index, operand) in operands.iter().enumerate() {
            let (along_k, vectors) = match (operand.reading(parts, run, is_gemv), aligned) {
                ((along_k, vectors), Some(aligned)) if index < 2 => {
                    (along_k, vectors && aligned[index])
                }
                _ => (true, false),
            };
            printer.operand(operand, [vectors && !along_k, vectors && along_k]);
            if let Some(tile) = tiling.tile.get(index) {
                let even = operand.steps.stride().is_some();
                let constants = [
                    ("TILE", *tile),
                    ("ALONG_K", along_k.into()),
                    ("VECTORS", vectors.into()),
                    ("EVEN", even.into()),
                ];
                for (constant, value) in constants {
                    printer.unit.define(&format!("{}_{constant}", operand.name), value);
                }
            }
        }
        let ProductPrinter { mut unit, functions, layouts, .. } = printer;
        let mut signatures = Signatures::with_list(&layouts);
        let multiply = signatures.declare("multiply");
        let add_blocks = signatures.declare("add_blocks");
        unit.push(&layouts.definition());
        unit.push(&signatures.text());
        unit.push(&functions);
        let common = [
            ("PARTS", parts),
            ("RUN", run),
            ("BLOCK", BLOCK),
            ("RESIDENT", tiling.resident(product.width())),
            ("TILE_M", tile_m),
            ("TILE_N", tile_n),
        ];
        common.into_iter().for_each(|(name, value)| unit.define(name, value));
        unit.push(include_str!("../kernels/product.h"));
        if is_gemv {
            unit.define("DEPTH", tiling.depth);
            unit.push(include_str!("../kernels/gemv.h"));
        } else {
            let own = [
                ("TILE_K", tiling.depth),
                ("EACH_M", tiling.each[0]),
                ("EACH_N", tiling.each[1]),
                ("PADDING", PADDING),
                ("TENSOR", tiling.tensor.into()),
            ];
            own.into_iter().for_each(|(name, value)| unit.define(name, value));
            if tiling.tensor {
                unit.define("WIDE", "\"f64.f64.f64.f64\"");
            }
            for name in ["a", "b"] {
                unit.push(&include_str!("../kernels/gemm_operand.h").replace('$', name));
            }
            unit.push(include_str!("../kernels/gemm.h"));
        }
        let source =
            KernelSource { text: unit.source(tiling.group)?, signatures, group: tiling.group };
        Ok((source, Self { multiply, add_blocks, layouts, tiling: *tiling }))
    }
}
