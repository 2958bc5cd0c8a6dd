//! Random loops, branches, variables and calls, which is what the allocator has to get right.

use isobit_ir::primitive::Primitive;
use isobit_jit::{
    Address, Builder, Condition, Scalar, ScalarOperation, ScalarVariable, Variable, Vector,
};
use isobit_math::{Number, Width};

use crate::{bytes_of, run, targets, words_of};

const LANES: usize = 16;
const VARIABLES: usize = 6;
type Words = [u64; LANES];

/// Operands count back from the latest value in scope.
#[derive(Debug)]
enum Statement {
    Apply(Primitive, usize, usize),
    Choose([usize; 4]),
    Constant(u64),
    Get(usize),
    Set(usize, usize),
    Count(ScalarOperation, usize),
    Call(usize),
    /// The body runs if the low bits of the value's first lane are 0; out of line if the flag is set.
    If(usize, bool, Vec<Statement>),
    Loop(i64, Vec<Statement>),
    /// Leaves unless the first value is below the second in some lane.
    Leave(usize, usize),
}

fn statements(random: &mut fastrand::Rng, depth: usize, is_in_loop: bool) -> Vec<Statement> {
    use {Primitive::*, ScalarOperation as S};
    let one = |random: &mut fastrand::Rng| {
        let [a, b, c, d] = [2, 8, 30, 4].map(|reach| random.usize(..reach));
        let variable = random.usize(..VARIABLES);
        match random.u8(..22) {
            0 | 1 if depth > 0 => {
                Statement::If(b, random.bool(), statements(random, depth - 1, is_in_loop))
            }
            2 | 3 if depth > 0 => {
                Statement::Loop(random.i64(0..4), statements(random, depth - 1, true))
            }
            4 if is_in_loop => Statement::Leave(a, d),
            5 => Statement::Constant(random.u64(..) >> random.u32(..64)),
            6 => Statement::Call(b),
            7 | 8 => Statement::Count(
                [S::Add, S::Sub, S::Mul, S::Or, S::Min, S::Max][random.usize(..6)],
                b,
            ),
            9 | 10 => Statement::Choose([a, b, c, d]),
            11..=13 => Statement::Get(variable),
            14..=16 => Statement::Set(variable, d),
            _ => Statement::Apply([IntAdd, IntSub, IntMul, Xor, Xor, Or][random.usize(..6)], a, c),
        }
    };
    (0..random.usize(1..16)).map(|_| one(random)).collect()
}

fn back<T: Copy>(values: &[T], steps: usize) -> T {
    values[values.len() - 1 - steps % values.len()]
}

fn mix(a: u64, b: u64) -> u64 {
    a.rotate_left(7) ^ b
}

struct Mix;

impl isobit_jit::Callback for Mix {
    unsafe fn call([a, b, ..]: [u64; 4]) -> u64 {
        mix(a, b)
    }
}

struct Model {
    values: Vec<Words>,
    variables: [Words; VARIABLES],
    count: i64,
}

impl Model {
    /// Gives false if it leaves a loop.
    fn block(&mut self, body: &[Statement]) -> bool {
        let visible = self.values.len();
        let goes_on = body.iter().all(|statement| self.statement(statement));
        self.values.truncate(visible);
        goes_on
    }

    fn statement(&mut self, statement: &Statement) -> bool {
        let value = |steps| back(&self.values, steps);
        let is_less = |a, b, lane: usize| (value(a)[lane] as i64) < value(b)[lane] as i64;
        let new = match *statement {
            Statement::Apply(primitive, a, b) => std::array::from_fn(|lane| {
                let [a, b] = [value(a)[lane], value(b)[lane]];
                match primitive {
                    Primitive::IntAdd => a.wrapping_add(b),
                    Primitive::IntSub => a.wrapping_sub(b),
                    Primitive::IntMul => a.wrapping_mul(b),
                    Primitive::Xor => a ^ b,
                    _ => a | b,
                }
            }),
            Statement::Choose([a, b, c, d]) => {
                std::array::from_fn(|lane| value(if is_less(a, b, lane) { c } else { d })[lane])
            }
            Statement::Constant(word) => [word; LANES],
            Statement::Get(variable) => self.variables[variable],
            Statement::Set(variable, a) => {
                self.variables[variable] = value(a);
                return true;
            }
            Statement::Count(operation, a) => {
                let [a, b] = [self.count, value(a)[0] as i64];
                self.count = match operation {
                    ScalarOperation::Add => a.wrapping_add(b),
                    ScalarOperation::Sub => a.wrapping_sub(b),
                    ScalarOperation::Mul => a.wrapping_mul(b),
                    ScalarOperation::Min => a.min(b),
                    ScalarOperation::Max => a.max(b),
                    _ => a | b,
                };
                [a as u64; LANES]
            }
            Statement::Call(a) => [value(a)[0].rotate_left(7) ^ self.count as u64; LANES],
            Statement::If(a, _, ref body) => return value(a)[0] & 4 != 0 || self.block(body),
            Statement::Loop(turns, ref body) => {
                for turn in 0..turns {
                    self.values.push([turn as u64; LANES]);
                    let goes_on = self.block(body);
                    self.values.pop();
                    if !goes_on {
                        break;
                    }
                }
                return true;
            }
            Statement::Leave(a, b) => return (0..LANES).any(|lane| is_less(a, b, lane)),
        };
        self.values.push(new);
        true
    }
}

struct Writer {
    values: Vec<Vector>,
    variables: Vec<Variable>,
    count: ScalarVariable,
}

impl Writer {
    fn block(&mut self, builder: &mut Builder, first: Option<Scalar>, body: &[Statement]) {
        let visible = self.values.len();
        self.values.extend(first.map(|first| builder.splat(Width::W64, first)));
        body.iter().for_each(|statement| self.statement(builder, statement));
        self.values.truncate(visible);
    }

    fn statement(&mut self, builder: &mut Builder, statement: &Statement) {
        let value = |steps| back(&self.values, steps);
        let new = match *statement {
            Statement::Apply(primitive, a, b) => builder.apply(primitive, &[value(a), value(b)]),
            Statement::Choose([a, b, c, d]) => {
                let mask = builder.apply(Primitive::IntLt, &[value(a), value(b)]);
                builder.select(mask, value(c), value(d))
            }
            Statement::Constant(word) => builder.constant(Width::W64, word),
            Statement::Get(variable) => builder.get(self.variables[variable]),
            Statement::Set(variable, a) => return builder.set(self.variables[variable], value(a)),
            Statement::Count(operation, a) => {
                let [a, b] = [builder.get_scalar(self.count), builder.first_lane(value(a))];
                let next = builder.scalar(operation, a, b);
                builder.set_scalar(self.count, next);
                builder.splat(Width::W64, a)
            }
            Statement::Call(a) => {
                let arguments = [builder.first_lane(value(a)), builder.get_scalar(self.count)];
                let result = builder.call(isobit_jit::callee::<Mix>(), &arguments);
                builder.splat(Width::W64, result)
            }
            Statement::If(a, is_rare, ref body) => {
                let first = builder.first_lane(value(a));
                let bit = builder.scalar_with(ScalarOperation::And, first, 4);
                let condition = Condition::Equal(bit, builder.integer(0));
                if is_rare {
                    builder.begin_rare(condition)
                } else {
                    builder.begin_if(condition)
                }
                self.block(builder, None, body);
                return builder.end();
            }
            Statement::Loop(turns, ref body) => {
                let turns = builder.integer(turns);
                return builder
                    .count_to(turns, 1, |builder, turn| self.block(builder, Some(turn), body));
            }
            Statement::Leave(a, b) => {
                let mask = builder.apply(Primitive::IntLt, &[value(a), value(b)]);
                return builder.leave_if(Condition::NoLane(mask));
            }
        };
        self.values.push(new);
    }
}

#[test]
fn random_control_flow_computes_what_plain_rust_does() {
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let program = statements(&mut random, 3, false);
        let first: [Words; VARIABLES] =
            std::array::from_fn(|_| std::array::from_fn(|_| random.u64(..)));
        let mut model = Model { values: first.to_vec(), variables: first, count: 1 };
        model.block(&program);
        for target in targets() {
            let mut builder = Builder::new(target, 1);
            let array = Address::from(builder.argument(0));
            let row = |index: usize| array.plus((index * size_of::<Words>()) as i32);
            let values: Vec<_> =
                (0..VARIABLES).map(|at| builder.load(row(at), Number::U64, LANES)).collect();
            let variables = values.iter().map(|&value| builder.variable(value, LANES)).collect();
            let one = builder.integer(1);
            let mut writer = Writer { values, variables, count: builder.scalar_variable(one) };
            writer.block(&mut builder, None, &program);
            for (at, &variable) in writer.variables.iter().enumerate() {
                let value = builder.get(variable);
                builder.store(row(at), Number::U64, value);
            }
            let count = builder.get_scalar(writer.count);
            builder.return_if(Condition::Equal(one, one), count);
            let mut arrays = [bytes_of(first.as_flattened(), Number::U64)];
            assert_eq!(run(builder, &mut arrays), model.count as u64, "seed {seed} {target:?}");
            let got = words_of(&arrays[0], Number::U64);
            assert_eq!(got, model.variables.as_flattened(), "seed {seed} {target:?}");
        }
    }
}

#[test]
fn a_long_and_deep_program_needs_little_stack() {
    const STEPS: u64 = 20_000;
    let Some(target) = targets().pop() else { return };
    let work = move || {
        let mut builder = Builder::new(target, 1);
        let array = Address::from(builder.argument(0));
        let x = builder.load(array, Number::U64, 1);
        let total = builder.variable(x, 1);
        let is_set = builder.nonzero(x);
        // Every term lives until its block ends, and each block lies in the one before.
        let mut terms = Vec::new();
        for step in 0..STEPS {
            let step = builder.constant(Width::W64, step);
            terms.push(builder.apply(Primitive::IntAdd, &[x, step]));
            builder.begin_if(Condition::AnyLane(is_set));
        }
        for &term in terms.iter().rev() {
            let old = builder.get(total);
            let new = builder.apply(Primitive::IntAdd, &[old, term]);
            builder.set(total, new);
            builder.end();
        }
        let total = builder.get(total);
        builder.store(array, Number::U64, total);
        let mut arrays = [bytes_of(&[1], Number::U64)];
        run(builder, &mut arrays);
        words_of(&arrays[0], Number::U64)[0]
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap();
    assert_eq!(thread.join().unwrap(), 1 + STEPS * (STEPS + 1) / 2);
}
