//! The tallies of an exact fold in generated code.

use isobit_jit::{Address, Builder, Condition, Variable, Vector};
use isobit_math::Number::{F32, F64};
use isobit_math::Width;
use isobit_math::exact_sum::Statistic;

use super::{Argument, Nest};
use crate::fold::estimate::{FIELD_BYTES, FIELDS, TallyTapes};

/// Every field of the tallies in some lanes. Those that are not used are 0.
type Values = Vec<Vector>;

/// The tallies of a group of lanes, which is two registers of f64.
pub struct Tallies {
    tapes: TallyTapes,
    /// A variable for each field that is used. f32 terms have one set for the whole group. f64 terms
    /// need more registers, and go one register at a time.
    sets: Vec<[Option<Variable>; FIELDS]>,
}

fn as_f64(builder: &mut Builder, floats: Vector) -> Vector {
    if floats.width() == Width::W64 { floats } else { builder.convert(F32, F64, floats) }
}

impl Tallies {
    pub fn new(builder: &mut Builder, statistic: Statistic, width: Width, nest: Nest) -> Self {
        let tapes = TallyTapes::new(statistic, width);
        let lanes = builder.target().lanes(width);
        // A term that takes many steps hides the latency of one set, if the lanes are all one row's.
        let is_slow = statistic.needs_squares() || statistic == Statistic::Dot;
        let count = if width == Width::W32 || is_slow && nest == Nest::Rows { 1 } else { 2 };
        let set = |_| {
            std::array::from_fn(|field| {
                let empty = builder.float(tapes.width(field)?, TallyTapes::empty(field));
                Some(builder.variable(empty, lanes))
            })
        };
        let sets = (0..count).map(set).collect();
        Self { tapes, sets }
    }

    fn values(builder: &mut Builder, set: &[Option<Variable>]) -> Values {
        let zero = builder.constant(Width::W64, 0);
        set.iter().map(|field| field.map_or(zero, |variable| builder.get(variable))).collect()
    }

    pub fn add(&self, builder: &mut Builder, operands: [Vector; 2]) {
        let [xs, ys] = operands.map(|operand| builder.split(operand));
        for ((x, y), set) in xs.into_iter().zip(ys).zip(self.sets.iter().cycle()) {
            let mut inputs = Self::values(builder, set);
            inputs.extend([as_f64(builder, x), as_f64(builder, y), x]);
            for (variable, value) in set.iter().zip(builder.tape(&self.tapes.add, &inputs)) {
                variable.iter().for_each(|&variable| builder.set(variable, value));
            }
        }
    }

    /// The tallies as f64, one register at a time.
    fn registers(&self, builder: &mut Builder) -> Vec<Values> {
        let mut registers = Vec::new();
        for set in &self.sets {
            let values = Self::values(builder, set);
            let split = |value| {
                let value = as_f64(builder, value);
                builder.split(value)
            };
            let fields: Vec<_> = values.into_iter().map(split).collect();
            let register =
                |index: usize| fields.iter().map(|field| field[index % field.len()]).collect();
            registers.extend((0..fields[0].len()).map(register));
        }
        registers
    }

    fn merged(&self, builder: &mut Builder, a: &[Vector], b: &[Vector]) -> Values {
        builder.tape(&self.tapes.merge, &[a, b].concat())
    }

    /// Each field that is used, with its address.
    fn places(&self, first: Address) -> impl Iterator<Item = (usize, Address)> {
        let used = (0..FIELDS).filter(|&field| self.tapes.width(field).is_some());
        used.map(move |field| (field, first.plus((field * FIELD_BYTES) as i32)))
    }

    fn store(&self, builder: &mut Builder, address: Address, values: &[Vector]) {
        self.places(address).for_each(|(field, place)| builder.store(place, F64, values[field]));
    }

    /// Stores a row's tallies as one register for each field.
    pub fn end_row(&self, builder: &mut Builder, address: Address) {
        let registers = self.registers(builder).into_iter();
        let merged = registers.reduce(|a, b| self.merged(builder, &a, &b));
        self.store(builder, address, &merged.expect("there is a register"));
    }

    /// Stores the tallies of a band's group, added to those that are there if the band continues.
    pub fn end_group(&self, builder: &mut Builder, address: Address) {
        let continues = builder.argument(Argument::Continues as usize);
        let zero = builder.integer(0);
        let registers = self.registers(builder);
        let bytes = builder.target().vector_bytes();
        let addresses = (0..registers.len()).map(|index| address.plus((index * bytes) as i32));
        builder.begin_if(Condition::Equal(continues, zero));
        for (values, address) in registers.iter().zip(addresses.clone()) {
            self.store(builder, address, values);
        }
        builder.end();
        builder.begin_if(Condition::NotEqual(continues, zero));
        for (values, address) in registers.iter().zip(addresses) {
            let mut before = values.clone();
            for (field, place) in self.places(address) {
                before[field] = builder.load(place, F64, values[field].lanes());
            }
            let merged = self.merged(builder, values, &before);
            self.store(builder, address, &merged);
        }
        builder.end();
    }
}
