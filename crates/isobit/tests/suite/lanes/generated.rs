//! Random programs, whose kernels must agree with their evaluation on known values.

use isobit::ir::lane::{Accumulator, Array, Int, Num, Statistic, branch, repeat_until};

use super::{check_on, encoded, numbers, uniform};
use crate::support::{Random, cpus, devices};

type State = [Num; 3];

/// The statements that `seed` stands for, nested up to `depth` deep.
fn block(seed: u64, depth: u32, mut state: State, array: &Array<Num>, sum: &Accumulator) -> State {
    let mut random = Random(seed);
    for _ in 0..2 + random.below(4) {
        let [a, b, c] = [(); 3].map(|()| state[random.below(3) as usize]);
        let target = random.below(3) as usize;
        let inner = random.bits();
        let small = (a * 5.0).abs().fmod(4.0).to_int();
        match random.below(if depth == 0 { 7 } else { 11 }) {
            0 => state[target] = (a * b + c + 0.3).fmod(3.0),
            1 => state[target] = random.uniform(-1.0, 1.0).into(),
            2 => state.rotate_left(1),
            3 => array.set(small, b),
            4 => state[target] = array.get(small) - c * 0.5,
            5 => sum.add(a * random.pick(&[1.0, 1e-25, 1e25])),
            6 => state[target] = sum.result().fmod(2.0),
            7 | 8 => {
                let side = |seed| block(seed, depth - 1, state, array, sum);
                state = branch(a.lt(b), || side(inner), || side(inner + 1));
            }
            kind => {
                let count = random.pick(&[small, Int::new(3)]);
                let leaves = random.below(2) == 0;
                state = repeat_until(count, state, |turn, mut state| {
                    state[target] += turn.to_num() * c;
                    let own = (Array::new(4, b), Accumulator::new(Statistic::Mean));
                    own.1.add(b);
                    let (array, sum) = if kind == 9 { (array, sum) } else { (&own.0, &own.1) };
                    let state = block(inner, depth - 1, state, array, sum);
                    (state, state[0].gt(state[1]) & leaves)
                });
            }
        }
    }
    state
}

fn program(seed: u64, x: Num) -> [Num; 5] {
    let array = Array::new(4, Num::ONE);
    let sum = Accumulator::new(Statistic::Sum);
    let first = block(seed, 3, [x, 0.25.into(), 1.0 - x], &array, &sum);
    let [a, b, c] = block(!seed, 2, first, &array, &sum);
    [a, b, c, array.get(1) + array.get(2), sum.result()]
}

#[test]
fn random_programs_give_their_known_results() {
    for (case, seed) in isobit_testing::case_seeds(100).enumerate() {
        // Generated code differs for a lone lane, for one register of them, for two and for more.
        let xs = uniform([70, 1, 2, 9, 1, 17, 32, 300][case % 8], -2.0, 2.0);
        let known: Vec<_> = xs.iter().map(|&x| program(seed, x.into())).collect();
        let column = |i: usize| encoded(known.iter().map(|results| results[i].known().unwrap()));
        let devices = if case < 2 { devices() } else { cpus() };
        check_on(devices, xs.len(), &[numbers(&xs)], &[0, 1, 2, 3, 4].map(column), |tracer| {
            let results = program(seed, tracer.numbers(xs.len() as u64).by_lane(0));
            results.iter().for_each(|&result| tracer.output(&format!("seed {seed}"), result));
        });
    }
}
