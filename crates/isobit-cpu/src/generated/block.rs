//! A stage's code as one loop over a block of rows. It holds no size, stride or address, so all stages
//! with the same code and the same kinds of access share it.

use isobit_ir::graph::word;
use isobit_ir::plan::Code;
use isobit_ir::primitive::Primitive;
use isobit_jit::ScalarOperation::{Add, And, Min, Mul, Or, Sub};
use isobit_jit::{Address, Builder, Condition, Leaf, Scalar, Target, Vector, instructions_of};
use isobit_math::{Number, Width};
use isobit_simd::LINE;

/// The arguments that every block has, by their index.
pub const ROWS: usize = 0;
pub const COLUMNS: usize = 1;
/// One less than the power of two to which a row's first store is aligned by a short first turn.
pub const ALIGNMENT: usize = 2;
/// 0 to write past the cache, else 1.
pub const CACHED: usize = 3;
/// How many places ahead the dense loads are prefetched, or 0.
pub const AHEAD: usize = 4;
const FIRST_ACCESS: usize = 5;
/// For each load and then each store: its first address, the bytes between its rows, and for
/// [`Pattern::Counting`] the step.
const ACCESS_ARGUMENTS: usize = 3;

/// The most loads that are prefetched. More would push each other out of the cache.
const MOST_PREFETCHED: usize = 16;

/// How a load runs along a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// Adjacent elements.
    Dense,
    /// The first or the second elements of adjacent pairs, such as complex numbers.
    Paired(usize),
    /// One element for each row.
    Constant,
    /// One element for all rows.
    Uniform,
    /// No memory: evenly spaced numbers, which stand where the addresses would.
    Counting,
}

/// All that decides the machine code.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub target: Target,
    pub code: Code,
    pub loads: Vec<(Number, Pattern)>,
    pub stores: Vec<Number>,
    /// How many stores in turn fill one dense array: 1, or 2 for the parts of complex numbers.
    pub parts: usize,
    pub parameters: Vec<Width>,
    pub gathers: Vec<Number>,
}

/// What is known at the start of a row.
struct Row {
    /// For each load and then each store.
    starts: Vec<Scalar>,
    /// The loads that are the same all along it.
    constants: Vec<Option<Vector>>,
}

/// The places that one turn of a loop takes.
#[derive(Clone, Copy)]
struct Turn {
    column: Scalar,
    lanes: usize,
    /// How many of the lanes are places, unless all are.
    count: Option<Scalar>,
}

impl Block {
    /// The index of the first argument of a load, or of a store counted after the loads.
    #[inline]
    pub fn access_argument(access: usize) -> usize {
        FIRST_ACCESS + ACCESS_ARGUMENTS * access
    }

    #[inline]
    pub fn parameter_argument(&self, parameter: usize) -> usize {
        Self::access_argument(self.loads.len() + self.stores.len()) + parameter
    }

    /// The index of the argument that is the address of a gather's origin.
    #[inline]
    pub fn gather_argument(&self, gather: usize) -> usize {
        self.parameter_argument(self.parameters.len()) + gather
    }

    #[inline]
    pub fn arguments(&self) -> usize {
        self.gather_argument(self.gathers.len())
    }

    /// The lanes of a turn at a row's ends, and of a turn between them.
    fn lanes(&self) -> (usize, usize) {
        let stored = self.stores.iter().map(|element| Width::holding(element.size()));
        let widths = self.code.steps.iter().map(|step| step.width).chain(stored);
        let short = self.target.lanes(widths.clone().min().unwrap_or(Width::W32));
        let register = self.target.lanes(widths.max().unwrap_or(Width::W32));
        // Four chains keep two pipes of latency four nearly busy. Long code gains more from staying
        // in the instruction cache.
        let registers = match instructions_of(&self.code) {
            ..2_000 => 4,
            _ => 2,
        };
        (short, short.max(registers * register))
    }

    /// Roughly the instructions of its function.
    pub fn instructions(&self) -> usize {
        let (short, long) = self.lanes();
        instructions_of(&self.code) * (1 + long / short)
            + 16 * (self.loads.len() + self.stores.len())
    }

    pub fn build(&self) -> Builder {
        let mut builder = Builder::new(self.target, self.arguments());
        let rows = builder.argument(ROWS);
        builder.count_to(rows, 1, |builder, row| {
            let row = self.row(builder, row);
            self.along_row(builder, &row);
        });
        builder
    }

    fn row(&self, builder: &mut Builder, row: Scalar) -> Row {
        let start = |access: usize| {
            let first = builder.argument(Self::access_argument(access));
            if let Some((_, Pattern::Uniform)) = self.loads.get(access) {
                return first;
            }
            let pitch = builder.argument(Self::access_argument(access) + 1);
            let before = builder.scalar(Mul, row, pitch);
            builder.scalar(Add, before, first)
        };
        let starts: Vec<_> = (0..self.loads.len() + self.stores.len()).map(start).collect();
        let constant = |(&(element, pattern), &start): (&(Number, Pattern), &Scalar)| match pattern
        {
            Pattern::Uniform => Some(builder.load_invariant(start.into(), element, 1)),
            Pattern::Constant => Some(builder.load(start.into(), element, 1)),
            Pattern::Dense | Pattern::Paired(_) | Pattern::Counting => None,
        };
        Row { constants: self.loads.iter().zip(&starts).map(constant).collect(), starts }
    }

    /// Short turns up to the first aligned store, long ones while they fit, and short ones to the end.
    /// Both ends share their code.
    fn along_row(&self, builder: &mut Builder, row: &Row) {
        let (short, long) = self.lanes();
        let [columns, alignment, cached] =
            [COLUMNS, ALIGNMENT, CACHED].map(|at| builder.argument(at));
        let stores = &row.starts[self.loads.len()..];
        let zero = builder.integer(0);
        let below = builder.scalar(Sub, zero, stores[0]);
        let head_bytes = builder.scalar(And, below, alignment);
        let head = builder.shift_right(head_bytes, (self.parts * self.stores[0].size()).ilog2());
        // 0 for each store that goes past the cache, which takes an aligned address.
        let is_cached = |store: usize| {
            let aligned = self.store_address(builder, row, store, head);
            let aligned = builder.address_of(aligned);
            let excess = builder.scalar_with(And, aligned, LINE as i64 - 1);
            builder.scalar(Or, excess, cached)
        };
        let are_cached: Vec<_> = (0..self.stores.len()).map(is_cached).collect();
        let long_end = builder.scalar_with(Sub, columns, long as i64 - 1);
        let head = builder.scalar(Min, head, columns);
        let short_end = builder.scalar_variable(head);
        let counter = builder.scalar_variable(zero);

        builder.begin_loop();
        let end = builder.get_scalar(short_end);
        builder.begin_loop();
        let column = builder.get_scalar(counter);
        builder.leave_if(Condition::AtLeast(column, end));
        let left = builder.scalar(Sub, end, column);
        let count = builder.scalar_with(Min, left, short as i64);
        let results = self.results(builder, row, Turn { column, lanes: short, count: Some(count) });
        for (store, result) in results {
            let address = self.store_address(builder, row, store, column);
            let elements = builder.scalar_with(Mul, count, self.parts as i64);
            builder.store_first(address, self.stores[store], result, elements);
        }
        builder.advance(counter, count);
        builder.end();
        builder.while_below(counter, long_end, long as i64, |builder, column| {
            self.long_turn(builder, row, Turn { column, lanes: long, count: None }, &are_cached);
        });
        let column = builder.get_scalar(counter);
        builder.leave_if(Condition::AtLeast(column, columns));
        builder.set_scalar(short_end, columns);
        builder.end();
    }

    /// What only large arrays need lies out of line, where memory hides its jumps.
    fn long_turn(&self, builder: &mut Builder, row: &Row, turn: Turn, are_cached: &[Scalar]) {
        let zero = builder.integer(0);
        let ahead = builder.argument(AHEAD);
        builder.begin_rare(Condition::NotEqual(ahead, zero));
        let later = builder.scalar(Add, turn.column, ahead);
        let runs =
            self.loads.iter().zip(&row.starts).filter_map(|(&(element, pattern), &start)| {
                match pattern {
                    Pattern::Dense => Some((start, element.size())),
                    Pattern::Paired(0) => Some((start, 2 * element.size())),
                    _ => None,
                }
            });
        for (start, size) in runs.take(MOST_PREFETCHED) {
            let first = item(builder, start, later, size);
            (0..turn.lanes * size)
                .step_by(LINE)
                .for_each(|byte| builder.prefetch(first.plus(byte as i32)));
        }
        builder.end();

        for (store, result) in self.results(builder, row, turn) {
            let element = self.stores[store];
            let address = self.store_address(builder, row, store, turn.column);
            builder.begin_rare(Condition::Equal(are_cached[store], zero));
            builder.stream(address, element, result);
            builder.end();
            builder.begin_if(Condition::NotEqual(are_cached[store], zero));
            builder.store(address, element, result);
            builder.end();
        }
    }

    fn store_address(
        &self,
        builder: &mut Builder,
        row: &Row,
        store: usize,
        column: Scalar,
    ) -> Address {
        let start = row.starts[self.loads.len() + store];
        item(builder, start, column, self.parts * self.stores[store].size())
    }

    /// For each array that is stored, its first store and its elements.
    fn results(&self, builder: &mut Builder, row: &Row, turn: Turn) -> Vec<(usize, Vector)> {
        // Offsets that count along a row are those of whole rows that are taken, as of an embedding.
        let takes_rows =
            turn.count.is_none() && self.loads.iter().any(|load| load.1 == Pattern::Counting);
        let results = builder.code(&self.code, |builder, leaf| match leaf {
            Leaf::Parameter(parameter) => {
                let value = builder.argument(self.parameter_argument(parameter));
                builder.splat(self.parameters[parameter], value)
            }
            Leaf::Load(load) => {
                row.constants[load].unwrap_or_else(|| self.load(builder, row, load, turn))
            }
            Leaf::Gather(gather, offsets) => {
                let origin = builder.argument(self.gather_argument(gather));
                let read = if takes_rows { Builder::gather_runs } else { Builder::gather };
                read(builder, origin.into(), self.gathers[gather], offsets)
            }
        });
        let elements = |parts: &[Vector]| {
            let first = builder.repeated(parts[0], turn.lanes);
            let Some(&second) = parts.get(1) else { return first };
            let second = builder.repeated(second, turn.lanes);
            builder.zip(first, second)
        };
        (0..).step_by(self.parts).zip(results.chunks(self.parts).map(elements)).collect()
    }

    fn load(&self, builder: &mut Builder, row: &Row, load: usize, turn: Turn) -> Vector {
        let (element, pattern) = self.loads[load];
        if pattern == Pattern::Counting {
            let step = builder.argument(Self::access_argument(load) + 2);
            return counted(builder, row.starts[load], step, turn, Width::holding(element.size()));
        }
        let size = element.size();
        let (parts, part) = if let Pattern::Paired(part) = pattern { (2, part) } else { (1, 0) };
        let address = item(builder, row.starts[load], turn.column, parts * size)
            .plus(-((part * size) as i32));
        let elements = match turn.count {
            Some(count) => {
                let count = builder.scalar_with(Mul, count, parts as i64);
                builder.load_first(address, element, parts * turn.lanes, count)
            }
            None => builder.load(address, element, parts * turn.lanes),
        };
        if parts == 1 { elements } else { builder.alternate_lanes(elements, part) }
    }
}

/// The address of an item of so many bytes, up to 16, in a dense row.
fn item(builder: &mut Builder, start: Scalar, index: Scalar, size: usize) -> Address {
    let scale = size.min(8);
    let index = builder.shift_left(index, (size / scale).ilog2());
    Address::from(start).at(index, scale)
}

/// `first + column * step` at each place of a turn. Spare lanes repeat the first, since the numbers may
/// be a gather's offsets.
fn counted(builder: &mut Builder, first: Scalar, step: Scalar, turn: Turn, width: Width) -> Vector {
    let before = builder.scalar(Mul, turn.column, step);
    let start = builder.scalar(Add, before, first);
    let start = builder.splat(Width::W64, start);
    let steps = builder.strided_indices(turn.lanes, step);
    let mut numbers = builder.apply(Primitive::IntAdd, &[start, steps]);
    if let Some(count) = turn.count {
        let is_place = builder.first_lanes(Width::W64, turn.lanes, count);
        numbers = builder.select(is_place, numbers, start);
    }
    builder.convert(Number::U64, word(width), numbers)
}
