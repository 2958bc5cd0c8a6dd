//! A kernel's arguments, and the functions that load and store through its layouts.
//!
//! Extents, strides and offsets are arguments. The text knows only how many leaves each layout has,
//! and whether the first one's stride is 0 or 1.

use isobit_ir::graph::Buffer;
use isobit_ir::plan::{Access, Stage};
use isobit_layout::{Layout, Mode};
use isobit_math::Number;

use super::{Unit, number_type};
use crate::parameters::ParameterList;

/// The device buffer that a pointer is at each run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferBinding {
    /// That of the functions' tables.
    Tables,
    /// That of the temporaries and of the stage's own memory.
    Scratch,
    /// That of an input or an output.
    Array(Buffer),
}

/// The number that a word is at each run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordBinding {
    /// The byte in its device buffer that is so many bytes from an array's origin.
    Start(Buffer, i64),
    /// The byte in the scratch memory at which the stage's own begins.
    ScratchStart,
    /// The plan's host value with this index.
    Host(usize),
    /// 0, which the compiler cannot know.
    Zero,
    /// This one.
    Constant(u64),
}

/// The parameters of a stage's code, which all its kernels take. Functions reach them through `a`.
pub struct StageParameters {
    pub list: ParameterList<BufferBinding, WordBinding>,
}

/// How a skeleton goes through a stage's domain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Indexing {
    /// There is one line, and each element has its own results.
    Flat,
    /// By line and position. Results are stored one by one.
    ByLine,
    /// By line and position, with results at each position.
    ByLineInRuns,
}

impl Indexing {
    /// The accesses that are made in runs.
    pub fn in_runs(self, stage: &Stage) -> impl Iterator<Item = &Access> {
        stage.loads.iter().chain(&stage.stores[..self.stores_in_runs(stage)])
    }

    /// How many of the stores are made in runs. Those with one element for a whole line come last.
    pub fn stores_in_runs(self, stage: &Stage) -> usize {
        match self {
            Self::Flat => stage.stores.len(),
            Self::ByLine => 0,
            Self::ByLineInRuns => stage
                .stores
                .iter()
                .take_while(|store| known_stride(&store.along) != Some(0))
                .count(),
        }
    }
}

/// The first leaf's stride, if it is one that the text knows. A lone element could have any.
fn known_stride(layout: &Layout) -> Option<i64> {
    match layout.leaves() {
        [Mode { extent: 0 | 1, .. }] => Some(1),
        [Mode { stride: stride @ (0 | 1), .. }, ..] => Some(*stride),
        _ => None,
    }
}

/// What `coordinate` takes to divide by `extent`: that, a multiplier and a shift.
pub fn division(extent: u64) -> [u64; 3] {
    let shift = extent.next_power_of_two().ilog2();
    let wide = u128::from(extent);
    [extent, ((((1 << shift) - wide) << 64) / wide + 1) as u64, shift.into()]
}

/// The C for one access.
struct Addressing {
    element: String,
    size: usize,
    /// The function from a line and a position to the element's address, or for
    /// [`Buffer::Offsets`] to its value.
    function: String,
    in_memory: bool,
    /// The distance between neighbouring elements.
    stride: String,
}

impl Addressing {
    fn at(&self) -> String {
        format!("{}(a, line, position)", self.function)
    }

    /// The type that holds a run of adjacent elements, and the name of each 32-bit part of it.
    fn vector(&self, width: u64) -> Option<(&'static str, &'static [&'static str])> {
        match self.size as u64 * width {
            _ if self.stride != "1" || !self.in_memory || width == 1 => None,
            2 => Some(("u16", &[""])),
            4 => Some(("u32", &[""])),
            8 => Some(("uint2", &[".x", ".y"])),
            _ => Some(("uint4", &[".x", ".y", ".z", ".w"])),
        }
    }

    fn load_run(&self, index: usize, width: u64) -> String {
        let Self { element, size, stride, .. } = self;
        let (first, each): (_, &dyn Fn(usize) -> String) = match self.vector(width) {
            Some((vector, parts)) => {
                (format!("const {vector} p = *(GLOBAL const {vector} *)"), &|j| match size {
                    8 => format!("(u64)p{} << 32 | p{}", parts[2 * j + 1], parts[2 * j]),
                    _ => format!("({element})(p{} >> {})", parts[j * size / 4], 8 * (j * size % 4)),
                })
            }
            None if self.in_memory => {
                (format!("GLOBAL const {element} *p = "), &|j| format!("p[{j} * {stride}]"))
            }
            None => ("const i64 p = ".into(), &|j| format!("(u64)(p + {j} * {stride})")),
        };
        let moves: String =
            (0..width as usize).map(|j| format!(" in[{j}].e{index} = {};", each(j))).collect();
        format!("  {{ {first}{};{moves} }}\n", self.at())
    }

    fn store_run(&self, index: usize, width: u64) -> String {
        let Self { element, size, stride, .. } = self;
        let at = self.at();
        let word = |j: usize| format!("out[{j}].word[{index}]");
        let Some((vector, parts)) = self.vector(width) else {
            let each = |j| format!(" p[{j} * {stride}] = ({element}){};", word(j));
            let moves: String = (0..width as usize).map(each).collect();
            return format!("  {{ GLOBAL {element} *p = {at};{moves} }}\n");
        };
        let part = |(k, part): (usize, &&str)| {
            let bits = if *size == 8 {
                format!("(u32)({} >> {})", word(k / 2), 32 * (k % 2))
            } else {
                let within = 4 * k / size..(4 * (k + 1) / size).min(width as usize);
                let field =
                    |j| format!("(u32)(u{}){} << {}", 8 * size, word(j), 8 * (j * size % 4));
                within.map(field).collect::<Vec<_>>().join(" | ")
            };
            format!(" p{part} = {bits};")
        };
        let moves: String = parts.iter().enumerate().map(part).collect();
        format!("  {{ {vector} p;{moves} *(GLOBAL {vector} *){at} = p; }}\n")
    }
}

impl StageParameters {
    pub fn new() -> Self {
        let mut list = ParameterList::new();
        list.add_named_buffer("tables", BufferBinding::Tables);
        Self { list }
    }

    fn number(&mut self, number: i64) -> String {
        format!("a->{}", self.list.add_word(WordBinding::Constant(number as u64)))
    }

    pub fn zero(&mut self) -> String {
        format!("a->{}", self.list.word(WordBinding::Zero))
    }

    pub fn host(&mut self, index: usize) -> String {
        format!("a->{}", self.list.word(WordBinding::Host(index)))
    }

    fn address(&mut self, c_type: &str, buffer: BufferBinding, start: WordBinding) -> String {
        let buffer = self.list.buffer(buffer);
        let start = self.list.add_word(start);
        format!("((GLOBAL {c_type} *)(a->{buffer} + a->{start}))")
    }

    /// A pointer to the words of the stage's own memory.
    pub fn own_memory(&mut self) -> String {
        self.address("u64", BufferBinding::Scratch, WordBinding::ScratchStart)
    }

    /// A pointer to the element at `offset` from a buffer's origin.
    pub fn pointer(&mut self, buffer: Buffer, element: Number, offset: i64) -> String {
        let holder = match buffer {
            Buffer::Temporary(_) => BufferBinding::Scratch,
            _ => BufferBinding::Array(buffer),
        };
        let start = WordBinding::Start(buffer, offset * element.size() as i64);
        self.address(&number_type(element), holder, start)
    }

    /// Statements that add the offset of `index` to `offset`, and the first leaf's stride.
    fn offsets(&mut self, layout: &Layout, index: &str, known: Option<i64>) -> (String, String) {
        let mut text = String::new();
        let mut first = None;
        for (level, leaf) in layout.leaves().iter().enumerate() {
            let stride = match known {
                Some(stride) if level == 0 => stride.to_string(),
                _ => self.number(leaf.stride),
            };
            let coordinate = if level + 1 == layout.leaves().len() {
                index.into()
            } else {
                let numbers = division(leaf.extent).map(|number| self.number(number as i64));
                format!("coordinate(&{index}, {})", numbers.join(", "))
            };
            text += &format!("  offset += {coordinate} * {stride};\n");
            first.get_or_insert(stride);
        }
        // A layout with no leaf has one element.
        (text, first.unwrap_or_else(|| "0".into()))
    }

    fn addressing(
        &mut self,
        text: &mut String,
        function: String,
        access: &Access,
        indexing: Indexing,
    ) -> Addressing {
        let element = number_type(access.element);
        let in_memory = access.buffer != Buffer::Offsets;
        let (kind, first) = match in_memory {
            true => (
                format!("GLOBAL {element} *"),
                self.pointer(access.buffer, access.element, access.offset),
            ),
            false => ("i64 ".into(), self.number(access.offset)),
        };
        let (along, stride) = self.offsets(&access.along, "position", known_stride(&access.along));
        let across = match indexing {
            Indexing::Flat => String::new(),
            Indexing::ByLine | Indexing::ByLineInRuns => {
                self.offsets(&access.across, "line", None).0
            }
        };
        *text += &format!(
            "INLINE {kind}{function}(const Arguments *a, i64 line, i64 position) {{\n  i64 offset = 0;\n\
             {along}{across}  return {first} + offset;\n}}\n"
        );
        Addressing { element, size: access.element.size(), function, in_memory, stride }
    }

    /// Prints the arguments, the loads and stores in runs of `width`, and then `code`.
    pub fn print(
        &mut self,
        unit: &mut Unit,
        stage: &Stage,
        indexing: Indexing,
        width: u64,
        code: &str,
    ) {
        let mut text = String::new();
        let mut addressings = |name: &str, accesses: &[Access]| -> Vec<_> {
            let addressing = |(index, access)| {
                self.addressing(&mut text, format!("{name}{index}"), access, indexing)
            };
            accesses.iter().enumerate().map(addressing).collect()
        };
        let loads = addressings("source", &stage.loads);
        let stores = addressings("target", &stage.stores);
        let each =
            |addressings: &[Addressing], line: &dyn Fn(usize, &Addressing) -> String| -> String {
                addressings
                    .iter()
                    .enumerate()
                    .map(|(index, addressing)| line(index, addressing))
                    .collect()
            };
        let fields =
            each(&loads, &|index, addressing| format!(" {} e{index};", addressing.element));
        let fields = if loads.is_empty() { " u8 nothing;" } else { &fields };
        let load_one = each(&loads, &|index, addressing| {
            format!(
                "  in.e{index} = {}{};\n",
                if addressing.in_memory { "*" } else { "(u64)" },
                addressing.at()
            )
        });
        let load_run = each(&loads, &|index, addressing| addressing.load_run(index, width));
        let in_runs = &stores[..indexing.stores_in_runs(stage)];
        let store_run = each(in_runs, &|index, addressing| addressing.store_run(index, width));
        let store_word = each(&stores, &|index, addressing| {
            format!("  if (k == {index}) *{} = ({})word;\n", addressing.at(), addressing.element)
        });
        let stored_word = each(&stores, &|index, addressing| {
            format!("  if (k == {index}) return *{};\n", addressing.at())
        });
        let misalignment = |_, addressing: &Addressing| match addressing.vector(width) {
            Some(_) => {
                format!(
                    " | ((u64){}(a, 0, 0) & {})",
                    addressing.function,
                    addressing.size as u64 * width - 1
                )
            }
            None => String::new(),
        };
        let misalignment = each(&loads, &misalignment) + &each(in_runs, &misalignment);

        self.list.fit(unit.target);
        unit.push(&self.list.definition());
        unit.define("RESULTS", stage.code.results.len().max(1));
        unit.define("STORES", stage.stores.len());
        unit.push(&format!(
            "typedef struct {{{fields} }} Loaded;\n\
             typedef struct {{ u64 word[RESULTS]; }} Results;\n\
             {text}\
             INLINE bool is_aligned(const Arguments *a) {{ return (0{misalignment}) == 0; }}\n\
             INLINE void load_run(const Arguments *a, i64 line, i64 position, Loaded *in) {{\n{load_run}}}\n\
             INLINE void store_run(const Arguments *a, i64 line, i64 position, const Results *out) {{\n{store_run}}}\n\
             INLINE void store_word(const Arguments *a, int k, i64 line, i64 position, u64 word) {{\n{store_word}}}\n\
             INLINE u64 stored_word(const Arguments *a, int k, i64 line, i64 position) {{\n{stored_word}  return 0;\n}}\n\
             INLINE Loaded load_one(const Arguments *a, i64 line, i64 position) {{\n  \
               Loaded in = {{0}};\n{load_one}  return in;\n}}\n\
             {code}"
        ));
    }
}
