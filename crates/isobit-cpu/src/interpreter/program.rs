//! What the interpreter works out once: each step's routine, and where its value lives.

use isobit_ir::graph::{Control, word};
use isobit_ir::plan::{Blocks, Stage, StepKind};
use isobit_math::{Number, Width};
use isobit_simd::{GROUP, Isa, Routine};

use crate::{Cpu, TILE};

/// The bytes of first-level cache that a stage's tiles may take.
const FIRST_CACHE: usize = 32 << 10;
/// The bytes of second-level cache that a lane program's tiles and arrays may take.
const SECOND_CACHE: usize = 512 << 10;
/// The bytes between tiles. Without them loads would wait for stores a whole page away.
const GAP: usize = 192;

/// Where a step's value is.
#[derive(Clone, Copy, Debug)]
pub(super) enum Home {
    /// In the tile with this number.
    Tile(usize),
    /// In the group with this number: [`GROUP`] equal words, which stand for a tile of them.
    Group(usize),
    /// In a lane's own memory: from this word of its arrays, or in its accumulator with this number.
    Lane(usize),
    /// It has none.
    Nowhere,
}

/// What is known of a step before it runs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub home: Home,
    /// Its operation or conversion; for a load or gather, what extends its elements to words.
    pub routine: Option<Routine>,
    /// The head of the innermost block around it.
    pub block: Option<usize>,
    /// For a head, the tile that says which lanes are in its block.
    pub mask: usize,
    /// For a head, its `End`.
    pub end: usize,
}

/// A stage's code, made ready for the interpreter.
#[derive(Debug)]
pub struct Program {
    /// The most places that are evaluated at once.
    pub tile: usize,
    pub(super) instructions: Vec<Instruction>,
    /// For each result of a map, what narrows its words to the elements that are stored.
    pub(super) narrowing: Vec<Option<Routine>>,
    /// The bytes of the widest word.
    pub(super) word_size: usize,
    /// The number of tiles. The last [`SPARE_TILES`] belong to no step.
    pub(super) tiles: usize,
    pub(super) groups: usize,
    /// The words of one lane's arrays.
    pub(super) array_words: usize,
    /// Whether adjacent elements are read where they lie. With several outputs, storing one might
    /// change the input that the next is.
    pub(super) reads_in_place: bool,
    loads: usize,
    is_costly: bool,
}

/// One for an operand that has to be a whole tile, and one for elements narrower than words.
pub(super) const SPARE_TILES: usize = 2;

/// Hands out tiles, and takes them back.
#[derive(Default)]
struct TilePool {
    count: usize,
    /// The last is the likeliest to be in the cache.
    free: Vec<usize>,
}

impl TilePool {
    fn take(&mut self) -> usize {
        self.free.pop().unwrap_or_else(|| self.fresh())
    }

    fn fresh(&mut self) -> usize {
        self.count += 1;
        self.count - 1
    }
}

/// The routine that converts, unless the bits stay as they are.
fn conversion(isa: Isa, from: Number, to: Number) -> Option<Routine> {
    let changes = from.size() != to.size() || from.is_float() != to.is_float();
    changes.then(|| {
        Routine::conversion(isa, from, to).expect("a graph converts floats only to and from words")
    })
}

impl Program {
    pub fn new(stage: &Stage, cpu: Cpu) -> Self {
        let steps = &stage.code.steps;
        let blocks = Blocks::new(&stage.code);
        let arrays = blocks.arrays();
        let accumulators = blocks.accumulators();
        let last_uses = blocks.last_uses();
        let mut deaths: Vec<_> = last_uses.iter().copied().zip(0_usize..).collect();
        deaths.sort_unstable();
        let mut deaths = deaths.into_iter().peekable();

        let mut pool = TilePool::default();
        let mut groups = 0;
        let mut instructions = Vec::<Instruction>::with_capacity(steps.len());
        for (index, step) in steps.iter().enumerate() {
            let home = match step.kind {
                // A result is read as a whole tile. This one is filled once, so no step has had it.
                StepKind::Constant(_) | StepKind::Parameter(_)
                    if last_uses[index] == usize::MAX =>
                {
                    Home::Tile(pool.fresh())
                }
                StepKind::Constant(_)
                | StepKind::Parameter(_)
                | StepKind::Control(Control::Loop, _) => {
                    groups += 1;
                    Home::Group(groups - 1)
                }
                StepKind::Control(Control::Array(_), _) => Home::Lane(arrays.starts[index]),
                StepKind::Control(Control::Accumulator(_), _) => {
                    Home::Lane(accumulators.starts[index])
                }
                StepKind::Control(Control::Variable | Control::Read | Control::Round, _) => {
                    Home::Tile(pool.take())
                }
                StepKind::Control(..) => Home::Nowhere,
                _ => Home::Tile(pool.take()),
            };
            let widening = |element| conversion(cpu.isa, element, word(step.width));
            let routine = match step.kind {
                StepKind::Load(load) => widening(stage.loads[load].element),
                StepKind::Gather(gather, _) => widening(stage.gathers[gather].1),
                StepKind::Op(op, _) => Some(Routine::operation(cpu.isa, op, step.width)),
                StepKind::Convert(from, to, _) => conversion(cpu.isa, from, to),
                _ => None,
            };
            let block = blocks.around(index).next();
            let mut mask = 0;
            match (&step.kind, block) {
                (StepKind::Control(Control::Loop | Control::If, _), _) => mask = pool.take(),
                (StepKind::Control(Control::End, _), Some(head)) => {
                    instructions[head].end = index;
                    pool.free.push(instructions[head].mask);
                }
                _ => {}
            }
            instructions.push(Instruction { home, routine, block, mask, end: index });
            while let Some((_, dead)) = deaths.next_if(|&(last_use, _)| last_use == index) {
                if let Home::Tile(tile) = instructions[dead].home {
                    pool.free.push(tile);
                }
            }
        }

        let stored =
            stage.code.results.iter().zip(&stage.stores).filter(|_| stage.is_elementwise());
        let narrowing = stored
            .map(|(&result, store)| conversion(cpu.isa, word(steps[result].width), store.element))
            .collect();
        let is_wide = stage.code.has_control() || steps.iter().any(|step| step.width == Width::W64);
        let word_size = if is_wide { 8 } else { 4 };
        let tile = match stage.code.has_control() {
            true if cpu.stressed => GROUP,
            true => (SECOND_CACHE / (8 * (pool.count + arrays.size).max(1))).clamp(GROUP, TILE / 2),
            false => (FIRST_CACHE / (word_size * pool.count.max(1))).clamp(TILE, 8 * TILE),
        };
        Self {
            tile: 1 << tile.ilog2(),
            instructions,
            narrowing,
            word_size,
            tiles: pool.count + SPARE_TILES,
            groups,
            array_words: arrays.size,
            reads_in_place: !stage.is_elementwise() || stage.stores.len() == 1,
            loads: stage.loads.len(),
            is_costly: steps.iter().any(|step| step.kind.is_costly()),
        }
    }

    /// Whether some step takes long enough to hide memory traffic behind.
    pub fn has_slow(&self) -> bool {
        self.is_costly
    }

    /// The bytes from one tile to the next.
    pub(super) fn pitch(&self) -> usize {
        self.tile * self.word_size + GAP
    }

    /// The bytes of the workspace's parts: the tiles, the groups, the arrays, and a word for each load.
    pub(super) fn parts(&self) -> [usize; 4] {
        let arrays = 8 * self.array_words * self.tile;
        [self.tiles * self.pitch(), 8 * GROUP * self.groups, arrays, 8 * self.loads]
    }
}
