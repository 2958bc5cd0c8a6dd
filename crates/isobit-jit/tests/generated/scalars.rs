//! Constants in general registers, which each instruction set encodes in its own ways.

use isobit_jit::ScalarOperation::{Add, And, Max, Min, Mul, Or, Sub};
use isobit_jit::{Address, Builder};
use isobit_math::Number;

use crate::{bytes_of, run, targets, words_of};

#[test]
fn every_form_of_constant_is_an_operand() {
    const PARTS: [i64; 4] = [0, 0xffff, 1, 0x8000];
    let patterns = (0..256)
        .map(|at| (0..4).map(|i| PARTS[at >> (2 * i) & 3] << (16 * i)).fold(0, |a, b| a | b));
    let constants: Vec<i64> = patterns.chain([4095, 4096, -4095, -4096, -8]).collect();
    let x = 0x1234_5678_9abc_i64;
    for target in targets() {
        let mut builder = Builder::new(target, 2);
        let [from, to] = [0, 1].map(|at| Address::from(builder.argument(at)));
        let loaded = builder.load_scalar(from, Number::I64);
        let mut wanted = Vec::new();
        for &c in &constants {
            for (operation, result) in [
                (Add, x.wrapping_add(c)),
                (Sub, x.wrapping_sub(c)),
                (Mul, x.wrapping_mul(c)),
                (And, x & c),
                (Or, x | c),
                (Min, x.min(c)),
                (Max, x.max(c)),
            ] {
                let value = builder.scalar_with(operation, loaded, c);
                builder.store_scalar(to.plus(8 * wanted.len() as i32), Number::I64, value);
                wanted.push(result as u64);
            }
        }
        let mut arrays = [bytes_of(&[x as u64], Number::I64), vec![0; 8 * wanted.len()]];
        run(builder, &mut arrays);
        assert_eq!(words_of(&arrays[1], Number::I64), wanted, "{target:?}");
    }
}
