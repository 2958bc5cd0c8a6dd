//! The machine code of a butterfly in two loops, with turns of the inner one in the lanes.
//!
//! Complex numbers lie in memory as pairs. One exchange between two registers parts them, and leaves
//! the lanes in another order, which is the same for every operand and which a store undoes.

use isobit_ir::graph::word;
use isobit_ir::transform::Butterfly;
use isobit_jit::ScalarOperation::{Add, Min, Mul, Sub};
use isobit_jit::{Address, Builder, Leaf, Scalar, Target, Vector};
use isobit_math::Width;

/// The arguments are the turns of the inner loop, those of the outer one and the scale. Then each
/// operand has its address, its spacing and its stride in the outer loop, all in bytes.
pub const FIRST_OPERAND: usize = 3;
pub const ARGUMENTS_OF_AN_OPERAND: usize = 3;

/// What the code knows of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OperandShape {
    pub is_written: bool,
    pub count: usize,
    /// The complex numbers from one lane's element to the next's: 0, 1 or -1, unless it is written.
    pub stride: i32,
}

/// All that decides the code. It holds no length, so transforms of many lengths share it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub target: Target,
    pub butterfly: Butterfly,
    /// A power of two, and at most the turns of the inner loop.
    pub lanes: usize,
    pub operands: Vec<OperandShape>,
}

pub fn build(key: &Key) -> Builder {
    let first_argument = |operand: usize| FIRST_OPERAND + ARGUMENTS_OF_AN_OPERAND * operand;
    let mut builder = Builder::new(key.target, first_argument(key.operands.len()));
    let [columns, rows, scale] = [0, 1, 2].map(|index| builder.argument(index));
    let scale = builder.splat(key.butterfly.width, scale);
    let last = builder.scalar_with(Sub, columns, key.lanes as i64);
    let size = 2 * key.butterfly.width.size() as i64;
    builder.count_to(rows, 1, |builder, row| {
        builder.count_to(columns, key.lanes as i64, |builder, column| {
            // The last turn overlaps the one before it. No pass writes what it reads.
            let column = builder.scalar(Min, column, last);
            let mut reads = Vec::new();
            let mut writes = Vec::new();
            for (index, shape) in key.operands.iter().enumerate() {
                let [start, spacing, pitch] =
                    [0, 1, 2].map(|at| builder.argument(first_argument(index) + at));
                let down = builder.scalar(Mul, row, pitch);
                let row_start = builder.scalar(Add, start, down);
                let along = builder.scalar_with(Mul, column, i64::from(shape.stride) * size);
                let first = builder.scalar(Add, row_start, along);
                let element = |place| Element { key, first, spacing, place, stride: shape.stride };
                let elements = if shape.is_written { &mut writes } else { &mut reads };
                elements.extend((0..shape.count).map(element));
            }
            butterfly(builder, key, scale, &reads, &writes);
        });
    });
    builder
}

fn butterfly(
    builder: &mut Builder,
    key: &Key,
    scale: Vector,
    reads: &[Element],
    writes: &[Element],
) {
    let mut loaded = vec![None; reads.len()];
    let results = builder.code(&key.butterfly.code(), |builder, leaf| match leaf {
        Leaf::Load(index) => {
            loaded[index / 2].get_or_insert_with(|| reads[index / 2].load(builder))[index % 2]
        }
        Leaf::Parameter(_) => scale,
        Leaf::Gather(..) => unreachable!("a butterfly gathers nothing"),
    });
    for (element, parts) in writes.iter().zip(results.chunks(2)) {
        let parts = [parts[0], parts[1]].map(|part| builder.repeated(part, key.lanes));
        element.store(builder, parts);
    }
}

/// One of an operand's complex numbers, in each lane.
struct Element<'a> {
    key: &'a Key,
    /// The address of the operand's first element, in the first lane.
    first: Scalar,
    spacing: Scalar,
    place: usize,
    stride: i32,
}

impl Element<'_> {
    fn width(&self) -> Width {
        self.key.butterfly.width
    }

    /// The bytes of a complex number.
    fn size(&self) -> i32 {
        2 * self.width().size() as i32
    }

    /// Its address in the first lane. An address scales its index, so few multiples need registers.
    fn address(&self, builder: &mut Builder) -> Address {
        if self.place == 0 {
            return self.first.into();
        }
        let doublings = self.place.trailing_zeros().min(3);
        let index = builder.scalar_with(Mul, self.spacing, (self.place >> doublings) as i64);
        Address::from(self.first).at(index, 1 << doublings)
    }

    /// The addresses of the two halves of so many adjacent complex numbers, from the lowest of them.
    fn halves(&self, address: Address, lanes: usize) -> [Address; 2] {
        let lowest = address.plus(self.stride.min(0) * (lanes as i32 - 1) * self.size());
        [lowest, lowest.plus(lanes as i32 * self.size() / 2)]
    }

    /// The parts with their lanes reversed, if the operand runs backwards.
    fn ordered(&self, builder: &mut Builder, parts: [Vector; 2]) -> [Vector; 2] {
        if self.stride != -1 {
            return parts;
        }
        let backwards: Vec<_> = (0..self.key.lanes as u64).rev().collect();
        let backwards = builder.constants(self.width(), &backwards);
        parts.map(|part| builder.permute(part, backwards))
    }

    fn load(&self, builder: &mut Builder) -> [Vector; 2] {
        let lanes = if self.stride == 0 { 1 } else { self.key.lanes };
        let address = self.address(builder);
        let halves = self.halves(address, lanes);
        let [low, high] = halves.map(|half| builder.load(half, word(self.width()), lanes));
        if lanes == 1 {
            return [low, high];
        }
        let parts = builder.exchange(low, high, 1);
        self.ordered(builder, parts)
    }

    fn store(&self, builder: &mut Builder, parts: [Vector; 2]) {
        let lanes = self.key.lanes;
        let element = word(self.width());
        let address = self.address(builder);
        let [re, im] = self.ordered(builder, parts);
        let pairs = if lanes == 1 { [re, im] } else { builder.exchange(re, im, 1) };
        if lanes == 1 || self.stride.abs() == 1 {
            for (half, pairs) in self.halves(address, lanes).into_iter().zip(pairs) {
                builder.store(half, element, pairs);
            }
            return;
        }
        let size = self.size();
        let buffer = builder.buffer(lanes * size as usize);
        builder.store(buffer, element, pairs[0]);
        builder.store(buffer.plus(lanes as i32 * size / 2), element, pairs[1]);
        for lane in 0..lanes as i32 {
            let number = builder.load(buffer.plus(lane * size), element, 2);
            builder.store(address.plus(lane * self.stride * size), element, number);
        }
    }
}
