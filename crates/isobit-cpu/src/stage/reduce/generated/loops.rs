//! The loops of a generated reduction, and its loads.

use isobit_ir::plan::StepKind;
use isobit_jit::ScalarOperation::{Add, Min, Mul, Sub};
use isobit_jit::{Address, Builder, Condition, Leaf, Scalar, ScalarVariable, Vector};
use isobit_math::Width;
use isobit_simd::LINE;

use super::folds::{Accumulator, BandEnd};
use super::{Argument, Key, LoadArgument, Nest, Reading};

/// The function for a key.
pub fn build(key: &Key) -> Builder {
    let mut builder = Builder::new(key.target, key.of_parameter(key.parameters));
    let count = builder.argument(Argument::Count as usize);
    match key.nest {
        Nest::Rows => builder.count_to(count, 1, |builder, row| one_row(builder, key, row)),
        Nest::Band => {
            let group = key.target.lanes(Width::W32) as i64;
            builder.count_to(count, group, |builder, lane| one_group(builder, key, lane));
        }
    }
    builder
}

fn one_row(builder: &mut Builder, key: &Key, row: Scalar) {
    let group = key.target.lanes(Width::W32) as i64;
    let length = builder.argument(Argument::Depth as usize);
    let cursor = |(load, reading): (usize, &Reading)| {
        let pitch = builder.argument(key.of_load(load, LoadArgument::Pitch));
        let step = builder.integer(group * reading.bytes());
        Cursor::new(builder, key, load, [row, pitch], step)
    };
    let cursors = key.readings.iter().enumerate().map(cursor).collect();
    let sweep = Sweep::new(builder, key, cursors);
    sweep.repeat(builder, length, group);

    // The last group overlaps the one before.
    let done = builder.get_scalar(sweep.position);
    builder.begin_if(Condition::Less(done, length));
    let last = builder.scalar_with(Sub, length, group);
    builder.set_scalar(sweep.position, last);
    for (cursor, reading) in sweep.cursors.iter().zip(&key.readings) {
        let offset = builder.scalar_with(Mul, last, reading.bytes());
        let address = builder.scalar(Add, cursor.first, offset);
        builder.set_scalar(cursor.address, address);
    }
    let repeated = builder.scalar(Sub, done, last);
    sweep.step(builder, 1, 0, Some(repeated));
    builder.end();
    sweep.accumulators.iter().for_each(|each| each.end_row(builder, row));
}

fn one_group(builder: &mut Builder, key: &Key, lane: Scalar) {
    let count = builder.argument(Argument::Count as usize);
    let last = builder.scalar_with(Sub, count, key.target.lanes(Width::W32) as i64);
    let first = builder.scalar(Min, lane, last);
    let cursor = |(load, reading): (usize, &Reading)| {
        let stride = builder.integer(reading.bytes());
        let step = builder.argument(key.of_load(load, LoadArgument::Pitch));
        Cursor::new(builder, key, load, [first, stride], step)
    };
    let cursors = key.readings.iter().enumerate().map(cursor).collect();
    let sweep = Sweep::new(builder, key, cursors);
    let depth = builder.argument(Argument::Depth as usize);
    sweep.repeat(builder, depth, 1);
    sweep.accumulators.iter().for_each(|each| each.end_group(builder, BandEnd { lane, first }));
}

/// Where a load is read.
struct Cursor {
    first: Scalar,
    address: ScalarVariable,
    /// The bytes from one group of terms to the next.
    step: Scalar,
}

impl Cursor {
    /// It starts at the load's first byte, plus the product of `factors`.
    fn new(
        builder: &mut Builder,
        key: &Key,
        load: usize,
        factors: [Scalar; 2],
        step: Scalar,
    ) -> Self {
        let start = builder.argument(key.of_load(load, LoadArgument::First));
        let offset = builder.scalar(Mul, factors[0], factors[1]);
        let first = builder.scalar(Add, start, offset);
        Self { first, address: builder.scalar_variable(first), step }
    }
}

/// The inner loop.
struct Sweep<'a> {
    key: &'a Key,
    cursors: Vec<Cursor>,
    accumulators: Vec<Accumulator>,
    /// The place in the row, or the number of a lane's term.
    position: ScalarVariable,
}

impl<'a> Sweep<'a> {
    fn new(builder: &mut Builder, key: &'a Key, cursors: Vec<Cursor>) -> Self {
        let accumulators =
            (0..key.folds.len()).map(|index| Accumulator::new(builder, key, index)).collect();
        let zero = builder.integer(0);
        Self { key, cursors, accumulators, position: builder.scalar_variable(zero) }
    }

    /// Takes every whole group before the position `end`. Each moves the position on by `unit`.
    fn repeat(&self, builder: &mut Builder, end: Scalar, unit: i64) {
        // A group of 64-bit words is two registers. The code runs on two at least, to hide its latency.
        let is_wide = self.key.code.steps.iter().any(|step| step.width == Width::W64);
        for groups in if is_wide { &[1][..] } else { &[2, 1] } {
            let limit = builder.scalar_with(Sub, end, groups * unit - 1);
            builder.while_below(self.position, limit, groups * unit, |builder, _| {
                self.step(builder, *groups as usize, unit, None);
            });
        }
    }

    /// Adds so many groups of terms, without the first `repeated` lanes, which were added before.
    fn step(&self, builder: &mut Builder, groups: usize, unit: i64, repeated: Option<Scalar>) {
        let key = self.key;
        let group = key.target.lanes(Width::W32);
        let mut loaded = vec![None; key.readings.len()];
        let results = builder.code(&key.code, |builder, leaf| match leaf {
            Leaf::Parameter(index) => {
                let step = key.code.steps.iter().find(|it| it.kind == StepKind::Parameter(index));
                let value = builder.argument(key.of_parameter(index));
                builder.splat(step.expect("a step asks for it").width, value)
            }
            Leaf::Load(index) => {
                *loaded[index].get_or_insert_with(|| self.load(builder, index, groups))
            }
            Leaf::Gather(..) => unreachable!("code with gathers is not generated here"),
        });
        let position = builder.get_scalar(self.position);
        for part in 0..groups {
            let position = builder.scalar_with(Add, position, part as i64 * unit);
            for (accumulator, folding) in self.accumulators.iter().zip(&key.folds) {
                let operands = folding.operands.map(|operand| {
                    let all = builder.repeated(results[operand], groups * group);
                    let registers = builder.split(all);
                    let count = registers.len() / groups;
                    builder.join(&registers[part * count..][..count])
                });
                accumulator.add(builder, operands, position, repeated);
            }
        }
    }

    /// Reads so many groups of a load, and moves its cursor past them.
    fn load(&self, builder: &mut Builder, index: usize, groups: usize) -> Vector {
        let reading = self.key.readings[index];
        let cursor = &self.cursors[index];
        if self.key.nest == Nest::Rows && reading.stride == 0 {
            return builder.load_invariant(cursor.first.into(), reading.element, 1);
        }
        let group = self.key.target.lanes(Width::W32);
        let bytes = group * reading.element.size();
        let mut address = builder.get_scalar(cursor.address);
        let mut parts = Vec::new();
        for part in 0..groups {
            let shares_a_line = self.key.nest == Nest::Rows && !(part * bytes).is_multiple_of(LINE);
            for offset in
                (0..bytes).step_by(LINE).filter(|_| reading.is_prefetched && !shares_a_line)
            {
                let ahead = builder.argument(self.key.of_load(index, LoadArgument::Ahead));
                builder.prefetch(Address::from(address).at(ahead, 1).plus(offset as i32));
            }
            parts.push(reading.group(builder, address.into()));
            address = builder.scalar(Add, address, cursor.step);
        }
        builder.set_scalar(cursor.address, address);
        builder.join(&parts)
    }
}

impl Reading {
    /// The bytes from one lane to the next.
    fn bytes(self) -> i64 {
        i64::from(self.stride) * self.element.size() as i64
    }

    /// The words of one group of lanes.
    fn group(self, builder: &mut Builder, address: Address) -> Vector {
        let Self { element, stride, .. } = self;
        let group = builder.target().lanes(Width::W32);
        let width = Width::holding(element.size());
        let lanes = builder.target().lanes(width);
        match stride {
            0 => {
                let one = builder.load(address, element, 1);
                builder.repeated(one, group)
            }
            1 => builder.load(address, element, group),
            // Picking from a register for each two lanes is still quicker than a gather.
            2.. if stride as usize <= (lanes / 2).max(4) => {
                let first = |lane: usize| address.plus(lane as i32 * self.bytes() as i32);
                let registers: Vec<_> = (0..group)
                    .step_by(lanes)
                    .map(|lane| self.picked(builder, first(lane)))
                    .collect();
                builder.join(&registers)
            }
            _ => {
                let offsets: Vec<_> =
                    (0..group as i64).map(|lane| (lane * i64::from(stride)) as u64).collect();
                let offsets = builder.constants(width, &offsets);
                builder.gather(address, element, offsets)
            }
        }
    }

    /// One register of strided elements, picked from whole registers. None reaches past the last element.
    fn picked(self, builder: &mut Builder, address: Address) -> Vector {
        let size = self.element.size();
        let width = Width::holding(size);
        let lanes = builder.target().lanes(width);
        let offsets = || (0..lanes).map(|lane| lane * self.stride as usize);
        let reach = (lanes - 1) * self.stride as usize + 1;
        let mut picked = None;
        for start in (0..reach).step_by(lanes).map(|start| start.min(reach - lanes)) {
            let register = builder.load(address.plus((start * size) as i32), self.element, lanes);
            let indices: Vec<_> =
                offsets().map(|offset| (offset.wrapping_sub(start) % lanes) as u64).collect();
            let indices = builder.constants(width, &indices);
            let moved = builder.permute(register, indices);
            let is_here: Vec<_> = offsets().map(|offset| u64::from(offset >= start)).collect();
            let is_here = builder.constants(width, &is_here);
            let is_here = builder.nonzero(is_here);
            picked = Some(picked.map_or(moved, |before| builder.select(is_here, moved, before)));
        }
        picked.expect("a register was read")
    }
}
