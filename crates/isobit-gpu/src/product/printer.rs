//! The printed part of a product's source: its types, the functions that address its arrays, and the
//! code that is fused with it.

use isobit_ir::DType;
use isobit_ir::graph::Buffer;
use isobit_ir::plan::chain::{Epilogue, Placed};
use isobit_ir::plan::{Access, Stage, Work};
use isobit_ir::product::{Axis, Matrix, Product};
use isobit_math::Width;
use isobit_math::op::Op;

use crate::print::{
    self, LaneMemory, StageParameters, Target, Unit, WordBinding, division, word_type,
};

/// A code with more costly steps than this is not printed a second time to speculate.
const MOST_SPECULATED: usize = 8;

/// An array's axes as a kernel walks them: its matrices, its lines, and the steps along a line.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub batch: &'a Axis,
    pub lines: &'a Axis,
    pub steps: &'a Axis,
}

impl<'a> From<[&'a Axis; 3]> for Walk<'a> {
    fn from([batch, lines, steps]: [&'a Axis; 3]) -> Self {
        Self { batch, lines, steps }
    }
}

impl<'a> Walk<'a> {
    pub fn by_rows(matrix: &'a Matrix) -> Self {
        [&matrix.batch, &matrix.rows, &matrix.columns].into()
    }

    pub fn by_columns(matrix: &'a Matrix) -> Self {
        Self::by_rows(matrix).turned()
    }

    pub fn turned(self) -> Self {
        Self { lines: self.steps, steps: self.lines, ..self }
    }

    /// Whether its lines fall into runs of `width` adjacent numbers, all aligned as the first is. An
    /// element has `parts` numbers.
    pub fn has_runs(&self, width: u64, parts: u64) -> bool {
        let is_whole = |count: i64| (count * parts as i64) % width as i64 == 0;
        self.steps.leaves().split_first().is_some_and(|(first, rest)| {
            let mut others = rest.iter().chain(self.lines.leaves()).chain(self.batch.leaves());
            first.stride == 1
                && is_whole(first.extent as i64)
                && others.all(|leaf| is_whole(leaf.stride))
        })
    }

    /// Whether all of each run of `width` steps is one element.
    fn repeats(&self, width: u64) -> bool {
        let first = self.steps.leaves().first();
        first.is_some_and(|leaf| leaf.stride == 0 && leaf.extent.is_multiple_of(width))
    }
}

/// How a kernel takes neighbours in a row of an array.
#[derive(Clone, Copy)]
pub struct Runs {
    pub width: u64,
    /// Whether the array begins on 16 bytes.
    pub is_aligned: bool,
}

/// Where an array begins.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    /// At the region that has its name among the kernel's arguments.
    Argument,
    /// At a load of the plan.
    Load(&'a Access),
}

pub struct ProductPrinter {
    pub unit: Unit,
    pub parameters: StageParameters,
    /// The text that needs the kernel's arguments, which are defined once they are all known.
    pub functions: String,
    parts: u64,
    width: Width,
}

/// What makes a word of a product's result from its f32 or f64.
fn roundings(dtype: DType) -> &'static [Op] {
    match dtype {
        DType::F16 => &[Op::RoundHalf, Op::Canonical],
        DType::BF16 => &[Op::RoundBfloat, Op::Canonical],
        _ if dtype.is_integer() => &[],
        _ => &[Op::Canonical],
    }
}

impl ProductPrinter {
    /// Begins with the type that the product is computed in, and the ways from it to memory.
    pub fn new(product: &Product, target: Target) -> Self {
        let width = product.width();
        let mut printer = Self {
            unit: Unit::new(target),
            parameters: StageParameters::new(),
            functions: String::new(),
            parts: product.parts(),
            width,
        };
        let word = word_type(width);
        let is_integer = product.dtype.is_integer();
        let (real, vector, pair) = match (is_integer, width) {
            (false, Width::W32) => ("f32", "float4", "float2"),
            (false, Width::W64) => ("f64", "double2", "double2"),
            (true, Width::W32) => ("u32", "uint4", "uint2"),
            (true, Width::W64) => ("u64", "u64_pair", "u64_pair"),
        };
        let unit = &mut printer.unit;
        unit.define("real", real);
        unit.define("real_vector", vector);
        unit.define("real_pair", pair);
        if is_integer {
            unit.define("as_real(word)", "((real)(word))");
            unit.define("as_word(x)", "(x)");
            unit.define("as_scale(word)", "((real)(i64)as_f32((u32)(word)))");
            unit.define("multiply_add(a, b, sum)", "((a) * (b) + (sum))");
        } else {
            unit.define("as_real(word)", format!("as_{real}(({word})(word))"));
            unit.define("as_word(x)", format!("as_{word}(x)"));
            unit.define("as_scale(word)", "as_real(word)");
            unit.define("multiply_add(a, b, sum)", "fma(a, b, sum)");
        }
        printer.define_result_word("result_word", product);
        let encoded = match product.out.storage {
            DType::F16 => printer.through("result_word(x)", &[Op::FloatToHalf]),
            DType::BF16 => printer.through("result_word(x)", &[Op::FloatToBfloat]),
            _ => "as_real(result_word(x))".into(),
        };
        printer.unit.define("encode(x)", format!("((out_stored){encoded})"));
        printer
    }

    /// Defines the macro from a scaled total of a product to its word.
    pub fn define_result_word(&mut self, name: &str, product: &Product) {
        let word = self.through("as_word(x)", roundings(product.dtype));
        self.unit.define(&format!("{name}(x)"), word);
    }

    /// `words` after some operations of the table, none of which looks anything up.
    pub fn through(&mut self, words: &str, operations: &[Op]) -> String {
        operations.iter().fold(words.into(), |words, &op| {
            format!("{}((GLOBAL const u8 *)0, {words})", self.unit.operation(op, self.width))
        })
    }

    fn number(&mut self, number: u64) -> String {
        format!("p->list.{}", self.parameters.list.add_word(WordBinding::Constant(number)))
    }

    fn divisor(&mut self, extent: u64) -> String {
        division(extent).map(|number| self.number(number)).join(", ")
    }

    /// Defines a macro for a number that is an argument.
    pub fn define_number(&mut self, name: &str, number: u64) {
        let number = self.number(number);
        self.unit.define(name, number);
    }

    /// Defines a macro for what `coordinate` takes to divide by `extent`.
    pub fn define_divisor(&mut self, name: &str, extent: u64) {
        let divisor = self.divisor(extent.max(1));
        self.unit.define(name, divisor);
    }

    /// Defines macros that are `prefix`, an underscore and a name.
    pub fn define_for(&mut self, prefix: &str, constants: &[(&str, u64)]) {
        for (name, value) in constants {
            self.unit.define(&format!("{prefix}_{name}"), value);
        }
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
                false => format!("coordinate(&index, {})", self.divisor(extent)),
            };
            body += &format!("  offset += {coordinate} * {stride};\n");
        }
        self.functions += &format!(
            "INLINE i64 {name}(const ProductArguments *p, i64 index) {{\n  i64 offset = 0;\n{body}  return offset;\n}}\n"
        );
    }

    /// Prints the offsets along an array's axes. `dense` is for its lines and its steps.
    fn axes(&mut self, name: &str, walk: Walk, dense: [bool; 2]) {
        self.axis(format!("{name}_lines"), walk.lines, dense[0]);
        self.axis(format!("{name}_steps"), walk.steps, dense[1]);
        self.axis(format!("{name}_batch"), walk.batch, false);
    }

    /// Prints the first element of each matrix. `pointer` is that of the first, and may use `a`.
    fn first(&mut self, name: &str, pointer: &str) {
        self.functions += &format!(
            "INLINE GLOBAL {name}_stored *{name}_first(const ProductArguments *p, i64 batch) {{\n  \
             const Arguments *a = &p->list;\n  \
             return (GLOBAL {name}_stored *){pointer} + {name}_batch(p, batch);\n}}\n"
        );
    }

    /// Prints a matrix's type and addresses. `dense` is for its lines and its steps.
    pub fn matrix(
        &mut self,
        name: &str,
        matrix: &Matrix,
        start: Start,
        walk: Walk,
        dense: [bool; 2],
    ) {
        let widened = |printer: &mut Self, op| format!("as_real({})", printer.through("x", &[op]));
        let (stored, vector, decoded) = match matrix.storage.real() {
            DType::F16 => ("u16", "ushort4", widened(self, Op::HalfToFloat)),
            DType::BF16 => ("u16", "ushort4", widened(self, Op::BfloatToFloat)),
            storage if storage.size() < self.width.size() => {
                (storage.name(), "none", "((real)(x))".into())
            }
            _ => ("real", "real_vector", "(x)".into()),
        };
        self.unit.define(&format!("{name}_stored"), stored);
        self.unit.define(&format!("{name}_vector"), vector);
        self.unit.define(&format!("{name}_decode(x)"), decoded);
        self.unit.define(&format!("{name}_EVEN"), u8::from(walk.steps.stride().is_some()));
        self.axes(name, walk, dense);
        let pointer = match start {
            Start::Argument => format!("START(u8, p->{name})"),
            Start::Load(load) => self.parameters.pointer(load.buffer, load.element, load.offset),
        };
        self.first(name, &pointer);
    }

    /// Prints `kernels/product_access.h` for an array whose elements have `size` bytes, after
    /// `addresses`, which is told whether runs are adjacent.
    fn access(
        &mut self,
        name: &str,
        size: usize,
        walk: Walk,
        runs: Runs,
        addresses: impl FnOnce(&mut Self, bool),
    ) {
        let Runs { width, is_aligned } = runs;
        let is_adjacent = width > 1 && is_aligned && walk.has_runs(width, 1);
        addresses(self, is_adjacent);
        let constants = [
            ("WIDTH", width),
            ("RUN_BYTES", (size as u64 * width).min(16)),
            ("ADJACENT", is_adjacent.into()),
            ("REPEATED", (width > 1 && walk.repeats(width)).into()),
        ];
        self.define_for(name, &constants);
        self.functions += &include_str!("../kernels/product_access.h").replace('$', name);
    }

    /// Prints a matrix that is an argument, and is loaded or stored in runs along its rows.
    pub fn matrix_in_runs(&mut self, name: &str, matrix: &Matrix, runs: Runs) {
        let walk = Walk::by_rows(matrix);
        self.access(name, matrix.storage.real().size(), walk, runs, |printer, is_adjacent| {
            printer.matrix(name, matrix, Start::Argument, walk, [false, is_adjacent]);
        });
    }

    fn placed(&mut self, name: &str, placed: &Placed, runs: Runs) {
        let walk = Walk::from(placed.axes.each_ref());
        self.unit.define(&format!("{name}_stored"), print::number_type(placed.element));
        if placed.buffer == Buffer::Offsets {
            self.axes(name, walk, [false; 2]);
            let first = self.number(placed.offset as u64);
            self.functions += &format!(
                "INLINE void {name}_load(const ProductArguments *p, i64 batch, i64 i, i64 j, {name}_stored *to, const int count) {{\n  \
                 const i64 row = {first} + {name}_batch(p, batch) + {name}_lines(p, i);\n  \
                 UNROLL for (int e = 0; e < count; e++) to[e] = ({name}_stored)(row + {name}_steps(p, j + e));\n}}\n"
            );
            return;
        }
        self.access(name, placed.element.size(), walk, runs, |printer, is_adjacent| {
            printer.axes(name, walk, [false, is_adjacent]);
            let pointer = printer.parameters.pointer(placed.buffer, placed.element, placed.offset);
            printer.first(name, &pointer);
        });
    }

    /// Prints fused code, with `name` before `_Loaded`, `_Results`, `_load`, `_store` and
    /// `_evaluate_run`. The caller fills in each element's `e0`, the product's word.
    pub fn code(&mut self, name: &str, code: &Epilogue, runs: Runs) {
        let each = "UNROLL for (int e = 0; e < count; e++)";
        let width = runs.width;
        let mut fields = format!("{} e0;", word_type(self.width));
        let mut loads = String::new();
        let mut stores = String::new();
        for (index, load) in (1..).zip(&code.loads) {
            let array = format!("{name}_load{index}");
            self.placed(&array, load, runs);
            fields += &format!(" {array}_stored e{index};");
            loads += &format!(
                "  {{ {array}_stored run[{width}]; {array}_load(p, batch, i, j, run, count); {each} in[e].e{index} = run[e]; }}\n"
            );
        }
        for (index, store) in code.stores.iter().enumerate() {
            let array = format!("{name}_store{index}");
            self.placed(&array, store, runs);
            stores += &format!(
                "  {{ {array}_stored run[{width}]; {each} run[e] = ({array}_stored)out[e].word[{index}]; {array}_store(p, batch, i, j, run, count); }}\n"
            );
        }
        let results = code.code.results.len();
        let place = "const ProductArguments *p, i64 batch, i64 i, i64 j";
        let (functions, usual) = self.evaluation(name, code);
        self.functions += &format!(
            "typedef struct {{ {fields} }} {name}_Loaded;\n\
             typedef struct {{ u64 word[{results}]; }} {name}_Results;\n\
             INLINE void {name}_load({place}, {name}_Loaded *in, const int count) {{\n{loads}}}\n\
             INLINE void {name}_store({place}, const {name}_Results *out, const int count) {{\n{stores}}}\n\
             {functions}\
             INLINE void {name}_evaluate_run(const Arguments *a, const {name}_Loaded *in, {name}_Results *out, const int count) {{\n\
             {usual}  {each} out[e] = {name}_evaluate(a, in[e]);\n}}\n"
        );
    }

    /// A code's functions under its own names, and the statements that try a run with no rare branch.
    fn evaluation(&mut self, name: &str, code: &Epilogue) -> (String, String) {
        let stage = Stage {
            work: Work::Map,
            code: code.code.clone(),
            parameters: code.parameters.clone(),
            loads: Vec::new(),
            gathers: Vec::new(),
            stores: Vec::new(),
            lines: 1,
            length: 1,
            shape: Default::default(),
        };
        let lanes = LaneMemory::new(&stage.code);
        let mut text = print::evaluate(&mut self.unit, &stage, &lanes, &mut self.parameters);
        let mut usual = String::new();
        let costly = stage.code.steps.iter().filter(|step| step.kind.is_costly()).count();
        if (1..=MOST_SPECULATED).contains(&costly) {
            text += &print::evaluate_usual(&mut self.unit, &stage, &lanes, &mut self.parameters);
            usual = format!(
                "  bool rare = false;\n  \
                 UNROLL for (int e = 0; e < count; e++) out[e] = {name}_evaluate_usual(a, in[e], &rare);\n  \
                 if (!rare) return;\n"
            );
        }
        let words = ["Loaded", "Results", "evaluate", "evaluate_usual"];
        let defined = words.map(|word| format!("#define {word} {name}_{word}\n")).concat();
        let undefined = words.map(|word| format!("#undef {word}\n")).concat();
        (defined + &text + &undefined, usual)
    }
}
