//! The plain interpreter: one lane, a statement at a time. It says what a tape means.

use std::ops::ControlFlow;

use isobit_math::lanes::Rounding;
use isobit_math::{DefaultRounding, Lanes, Scalar32, Scalar64, Width};

use super::{BoundedLoop, Computation, Primitive, Statement, Tape};

impl Tape {
    /// The results for these inputs, or `None` after a side exit. Each value is in the low bits of
    /// its word, and a mask is 0 or 1.
    ///
    /// # Panics
    /// Unless there is a word for each input.
    pub fn interpret(&self, inputs: &[u64]) -> Option<Vec<u64>> {
        assert_eq!(inputs.len(), self.inputs.len(), "the inputs of a tape");
        let _rounding = DefaultRounding::enter();
        let mut words = vec![0; self.value_count()];
        for (&input, &word) in self.inputs.iter().zip(inputs) {
            words[input.index()] = self.type_of(input).width.truncate(word);
        }
        self.run(&self.statements, &mut words).continue_value()?;
        Some(self.results.iter().map(|result| words[result.index()]).collect())
    }

    /// Breaks at a side exit.
    fn run(&self, statements: &[Statement], words: &mut [u64]) -> ControlFlow<()> {
        for statement in statements {
            match statement {
                Statement::Define(value, computation) => {
                    let width = self.type_of(*value).width;
                    let word = match width {
                        Width::W64 => evaluate::<Scalar64>(computation, words),
                        Width::W32 => evaluate::<Scalar32>(computation, words),
                    };
                    words[value.index()] = width.truncate(word);
                }
                Statement::Rare(branch) => {
                    let is_taken = words[branch.mask.index()] != 0;
                    if is_taken {
                        self.run(&branch.body, words)?;
                    }
                    for merge in &branch.merges {
                        let chosen = if is_taken { merge.rare } else { merge.usual };
                        words[merge.value.index()] = words[chosen.index()];
                    }
                }
                Statement::Loop(repeated) => self.run_loop(repeated, words)?,
                Statement::SideExit(mask) if words[mask.index()] != 0 => {
                    return ControlFlow::Break(());
                }
                Statement::SideExit(_) => {}
            }
        }
        ControlFlow::Continue(())
    }

    fn run_loop(&self, repeated: &BoundedLoop, words: &mut [u64]) -> ControlFlow<()> {
        for carried in &repeated.carried {
            words[carried.value.index()] = words[carried.initial.index()];
        }
        for _ in 0..repeated.limit {
            self.run(&repeated.test, words)?;
            if words[repeated.active.index()] == 0 {
                break;
            }
            self.run(&repeated.body, words)?;
            // Through copies, since one value's next may be another's present one.
            let next: Vec<_> =
                repeated.carried.iter().map(|carried| words[carried.next.index()]).collect();
            for (carried, word) in repeated.carried.iter().zip(next) {
                words[carried.value.index()] = word;
            }
        }
        ControlFlow::Continue(())
    }
}

/// The word of a computation. Its bits above the width of `L` are unspecified.
fn evaluate<L: Lanes<M = bool, I: Into<i64>>>(computation: &Computation, words: &[u64]) -> u64 {
    let word = |operand: usize| words[computation.operands()[operand].index()];
    let mask = |operand| word(operand) != 0;
    let int = |operand| L::int(word(operand) as i64);
    let float = |operand| L::from_bits(int(operand));
    let of_int = |result: L::I| result.into() as u64;
    let of_float = |result: L::F| of_int(L::to_bits(result));
    let primitive = match *computation {
        Computation::Constant(bits) => return bits,
        Computation::Lookup(table, _) => return of_float(L::lookup(table, int(0))),
        Computation::Apply(primitive, _) => primitive,
    };
    match primitive {
        Primitive::Add => of_float(L::add(float(0), float(1))),
        Primitive::Sub => of_float(L::sub(float(0), float(1))),
        Primitive::Mul => of_float(L::mul(float(0), float(1))),
        Primitive::Div => of_float(L::div(float(0), float(1))),
        Primitive::Fma => of_float(L::fma(float(0), float(1), float(2))),
        Primitive::Sqrt => of_float(L::sqrt(float(0))),
        Primitive::Neg => of_float(L::neg(float(0))),
        Primitive::Abs => of_float(L::abs(float(0))),
        Primitive::Floor => of_float(L::round(float(0), Rounding::Down)),
        Primitive::Ceil => of_float(L::round(float(0), Rounding::Up)),
        Primitive::Trunc => of_float(L::round(float(0), Rounding::Zero)),
        Primitive::Rint => of_float(L::round(float(0), Rounding::Nearest)),
        Primitive::Lt => L::lt(float(0), float(1)).into(),
        Primitive::Le => L::le(float(0), float(1)).into(),
        Primitive::Eq => L::eq(float(0), float(1)).into(),
        Primitive::Select | Primitive::IntSelect => word(if mask(0) { 1 } else { 2 }),
        Primitive::ToBits | Primitive::FromBits => word(0),
        Primitive::ToFloat => of_float(L::to_float(int(0))),
        Primitive::ToInt => of_int(L::to_int(float(0))),
        Primitive::IntAdd => of_int(L::int_add(int(0), int(1))),
        Primitive::IntSub => of_int(L::int_sub(int(0), int(1))),
        Primitive::IntMul => of_int(L::int_mul(int(0), int(1))),
        Primitive::IntDiv => of_int(L::int_div(int(0), int(1))),
        Primitive::And => word(0) & word(1),
        Primitive::Or => word(0) | word(1),
        Primitive::Xor => word(0) ^ word(1),
        Primitive::Shl => of_int(L::shl(int(0), int(1))),
        Primitive::Shr => of_int(L::shr(int(0), int(1))),
        Primitive::Sar => of_int(L::sar(int(0), int(1))),
        Primitive::IntLt => L::int_lt(int(0), int(1)).into(),
        Primitive::IntEq => L::int_eq(int(0), int(1)).into(),
        Primitive::Both => (mask(0) && mask(1)).into(),
        Primitive::Either => (mask(0) || mask(1)).into(),
        Primitive::Not => (!mask(0)).into(),
    }
}
