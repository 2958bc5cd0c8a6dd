//! A kernel's arguments, and the functions that load and store through its layouts.
//!
//! Extents, strides and offsets are arguments. The text knows only how many leaves each layout has,
//! and whether the first one's stride is 0 or 1.

use isobit_ir::graph::Buffer;
use isobit_ir::plan::{Access, Stage, Work};
use isobit_layout::{Layout, Mode};
use isobit_math::Number;

use super::{Unit, number_type};

/// Where an argument's value comes from at each run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The buffer of the functions' tables.
    Tables,
    /// The device buffer that holds this one.
    Pointer(Buffer),
    /// The byte in that device buffer that is so many bytes from this one's origin.
    Start(Buffer, i64),
    /// The device buffer of the scratch memory.
    Scratch,
    /// The byte in it at which the stage's own memory begins.
    Work,
    /// The plan's host value with this index.
    Host(usize),
    /// 0, which the compiler cannot know.
    Zero,
    /// A number.
    Word(u64),
}

/// The arguments that all kernels of a stage begin with. Functions reach them through `a`.
pub struct Arguments(pub Vec<Source>);

/// The first leaf's stride, if it is one that the text knows. A lone place could have any.
fn known_stride(layout: &Layout) -> Option<i64> {
    match layout.leaves() {
        [Mode { extent: 0 | 1, .. }] => Some(1),
        [Mode { stride: stride @ (0 | 1), .. }, ..] => Some(*stride),
        _ => None,
    }
}

/// What `coordinate` takes to divide by `extent`: that, a multiplier and a shift.
pub fn division(extent: u64) -> [u64; 3] {
    let (shift, wide) = (extent.next_power_of_two().ilog2(), u128::from(extent));
    [extent, ((((1 << shift) - wide) << 64) / wide + 1) as u64, shift.into()]
}

/// The C for one access.
struct Walk {
    element: String,
    size: usize,
    /// The function from a line and a place to the element's address, or for
    /// [`Buffer::Offsets`] to its value.
    function: String,
    in_memory: bool,
    /// The distance between neighbouring places.
    stride: String,
}

impl Walk {
    fn at(&self) -> String {
        format!("{}(a, line, place)", self.function)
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
        let (Self { element, size, stride, .. }, at) = (self, self.at());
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

impl Arguments {
    pub fn new() -> Self {
        Self(vec![Source::Tables])
    }

    fn add(&mut self, source: Source) -> String {
        self.0.push(source);
        format!("a->a{}", self.0.len() - 1)
    }

    fn once(&mut self, source: Source) -> String {
        match self.0.iter().position(|known| *known == source) {
            Some(index) => format!("a->a{index}"),
            None => self.add(source),
        }
    }

    fn number(&mut self, number: i64) -> String {
        self.add(Source::Word(number as u64))
    }

    pub fn zero(&mut self) -> String {
        self.once(Source::Zero)
    }

    pub fn host(&mut self, index: usize) -> String {
        self.once(Source::Host(index))
    }

    /// A pointer to the words of the stage's own memory.
    pub fn own_memory(&mut self) -> String {
        format!("((GLOBAL u64 *)({} + {}))", self.add(Source::Scratch), self.add(Source::Work))
    }

    /// A pointer to the element at `offset` from a buffer's origin.
    pub fn pointer(&mut self, buffer: Buffer, element: Number, offset: i64) -> String {
        let same = |source: &Source| match (*source, buffer) {
            (Source::Pointer(Buffer::Temporary(_)), Buffer::Temporary(_)) => true,
            (source, _) => source == Source::Pointer(buffer),
        };
        let base = match self.0.iter().position(same) {
            Some(index) => format!("a->a{index}"),
            None => self.add(Source::Pointer(buffer)),
        };
        let start = self.add(Source::Start(buffer, offset * element.size() as i64));
        format!("((GLOBAL {} *)({base} + {start}))", number_type(element))
    }

    /// Statements that add the offset of `index` to `offset`, and the first leaf's stride.
    fn offsets(&mut self, layout: &Layout, index: &str, known: Option<i64>) -> (String, String) {
        let (mut text, mut first) = (String::new(), None);
        for (place, leaf) in layout.leaves().iter().enumerate() {
            let stride = match known {
                Some(stride) if place == 0 => stride.to_string(),
                _ => self.number(leaf.stride),
            };
            let coordinate = if place + 1 == layout.leaves().len() {
                index.into()
            } else {
                let numbers = division(leaf.extent).map(|number| self.number(number as i64));
                format!("coordinate(&{index}, {})", numbers.join(", "))
            };
            text += &format!("  offset += {coordinate} * {stride};\n");
            first.get_or_insert(stride);
        }
        (text, first.unwrap_or_default())
    }

    fn walk(&mut self, text: &mut String, function: String, access: &Access, lines: bool) -> Walk {
        let (element, in_memory) = (number_type(access.element), access.buffer != Buffer::Offsets);
        let (kind, first) = match in_memory {
            true => (
                format!("GLOBAL {element} *"),
                self.pointer(access.buffer, access.element, access.offset),
            ),
            false => ("i64 ".into(), self.number(access.offset)),
        };
        let (along, stride) = self.offsets(&access.along, "place", known_stride(&access.along));
        let across =
            if lines { self.offsets(&access.across, "line", None).0 } else { String::new() };
        *text += &format!(
            "INLINE {kind}{function}(const Arguments *a, i64 line, i64 place) {{\n  i64 offset = 0;\n\
             {along}{across}  return {first} + offset;\n}}\n"
        );
        Walk { element, size: access.element.size(), function, in_memory, stride }
    }

    /// Prints the arguments, the loads and stores in runs of `width`, and then `evaluate`.
    pub fn print(&mut self, unit: &mut Unit, stage: &Stage, width: u64, evaluate: &str) {
        let (mut text, is_map) = (String::new(), stage.work == Work::Map);
        let mut walks = |name: &str, accesses: &[Access]| -> Vec<_> {
            let walk =
                |(index, access)| self.walk(&mut text, format!("{name}{index}"), access, !is_map);
            accesses.iter().enumerate().map(walk).collect()
        };
        let (loads, stores) = (walks("source", &stage.loads), walks("target", &stage.stores));
        let each = |walks: &[Walk], line: &dyn Fn(usize, &Walk) -> String| -> String {
            walks.iter().enumerate().map(|(index, walk)| line(index, walk)).collect()
        };
        let fields = each(&loads, &|index, walk| format!(" {} e{index};", walk.element));
        let fields = if loads.is_empty() { " u8 nothing;" } else { &fields };
        let load_one = each(&loads, &|index, walk| {
            format!(
                "  in.e{index} = {}{};\n",
                if walk.in_memory { "*" } else { "(u64)" },
                walk.at()
            )
        });
        let load_run = each(&loads, &|index, walk| walk.load_run(index, width));
        let in_runs = if is_map { &stores[..] } else { &[] };
        let store_run = each(in_runs, &|index, walk| walk.store_run(index, width));
        let store_word = each(&stores, &|index, walk| {
            format!("  if (k == {index}) *{} = ({})word;\n", walk.at(), walk.element)
        });
        let stored_word =
            each(&stores, &|index, walk| format!("  if (k == {index}) return *{};\n", walk.at()));
        let misalignment = |_, walk: &Walk| match walk.vector(width) {
            Some(_) => {
                format!(" | ((u64){}(a, 0, 0) & {})", walk.function, walk.size as u64 * width - 1)
            }
            None => String::new(),
        };
        let misalignment = each(&loads, &misalignment) + &each(in_runs, &misalignment);

        let name = |index: usize| if index == 0 { "tables".into() } else { format!("a{index}") };
        let declaration = |(index, source): (usize, &Source)| match source {
            Source::Tables => "GLOBAL const u8 *tables".into(),
            Source::Pointer(_) | Source::Scratch => format!("GLOBAL u8 *a{index}"),
            _ => format!("i64 a{index}"),
        };
        let declarations: Vec<_> = self.0.iter().enumerate().map(declaration).collect();
        unit.define("PARAMETERS", declarations.join(", "));
        unit.define("ARGUMENTS", (0..self.0.len()).map(name).collect::<Vec<_>>().join(", "));
        unit.define("RESULTS", stage.code.results.len().max(1));
        unit.define("STORES", stage.stores.len());
        unit.push(&format!(
            "typedef struct {{ {}; }} Arguments;\n\
             typedef struct {{{fields} }} Loaded;\n\
             typedef struct {{ u64 word[RESULTS]; }} Results;\n\
             {text}\
             INLINE bool is_aligned(const Arguments *a) {{ return (0{misalignment}) == 0; }}\n\
             INLINE void load_run(const Arguments *a, i64 line, i64 place, Loaded *in) {{\n{load_run}}}\n\
             INLINE void store_run(const Arguments *a, i64 place, const Results *out) {{\n  \
               const i64 line = 0;\n{store_run}}}\n\
             INLINE void store_word(const Arguments *a, int k, i64 line, i64 place, u64 word) {{\n{store_word}}}\n\
             INLINE u64 stored_word(const Arguments *a, int k, i64 line, i64 place) {{\n{stored_word}  return 0;\n}}\n\
             {evaluate}\
             INLINE Results results_at(const Arguments *a, i64 line, i64 place) {{\n  \
               Loaded in = {{0}};\n{load_one}  return evaluate(a, in);\n}}\n",
            declarations.join("; ")
        ));
    }
}
