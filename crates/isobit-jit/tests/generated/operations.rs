//! The operations of the table, and conversions.

use isobit_ir::graph::word as word_type;
use isobit_ir::primitive::Tape;
use isobit_jit::{Builder, Target, Vector};
use isobit_math::Number::{self, *};
use isobit_math::Width;
use isobit_math::op::{Op, Sort};

use crate::{bytes_of, run, targets, word, words_of};

const COUNT: usize = 192;

/// `compute` on columns of words, in a loop that takes so many lanes at a time.
fn mapped(
    target: Target,
    lanes: usize,
    (from, to): (Number, Number),
    columns: &[Vec<u64>],
    compute: impl FnOnce(&mut Builder, &[Vector]) -> Vector,
) -> Vec<u64> {
    let mut builder = Builder::new(target, columns.len() + 1);
    let count = builder.integer(COUNT as i64);
    builder.count_to(count, lanes as i64, |builder, index| {
        let mut address = |array, element: Number| {
            isobit_jit::Address::from(builder.argument(array)).at(index, element.size())
        };
        let out = address(columns.len(), to);
        let inputs: Vec<_> = (0..columns.len()).map(|array| address(array, from)).collect();
        let operands: Vec<_> =
            inputs.iter().map(|&input| builder.load(input, from, lanes)).collect();
        let result = compute(builder, &operands);
        let result = builder.repeated(result, lanes);
        builder.store(out, to, result);
    });
    let mut arrays: Vec<_> = columns.iter().map(|column| bytes_of(column, from)).collect();
    arrays.push(vec![0; COUNT * to.size()]);
    run(builder, &mut arrays);
    words_of(&arrays[columns.len()], to)
}

/// The first half is ordinary, so that whole vectors take no rare branch.
fn column(random: &mut fastrand::Rng, width: Width) -> Vec<u64> {
    let mut one =
        |at| if at < COUNT / 2 { width.encode(random.f64() * 3.0) } else { word(random, width) };
    (0..COUNT).map(&mut one).collect()
}

fn canonical(width: Width, word: u64) -> u64 {
    Op::Canonical.evaluate(width, [word, 0, 0, 0])
}

#[test]
fn every_operation_has_its_tapes_bits() {
    let mut random = fastrand::Rng::with_seed(1);
    for (&op, width) in Op::ALL.iter().flat_map(|op| Width::ALL.map(|width| (op, width))) {
        let row = op.row();
        if width == Width::W64 && (row.name.contains("half") || row.name.contains("bfloat")) {
            continue;
        }
        let tape = Tape::of(op, width);
        let is_loose = row.result == Sort::Float && !row.makes_canonical();
        let settled = |word| if is_loose { canonical(width, word) } else { word };
        for target in targets() {
            let mut columns: Vec<_> =
                row.operands.iter().map(|_| column(&mut random, width)).collect();
            for (column, _) in
                columns.iter_mut().zip(row.operands).filter(|(_, sort)| **sort == Sort::Mask)
            {
                column.iter_mut().for_each(|word| *word &= 1);
            }
            // A constant operand meets the rules that simplify.
            let constant = (columns.len() > 1 && random.bool()).then(|| word(&mut random, width));
            if let Some(constant) = constant {
                columns[1].fill(constant);
            }
            let lanes =
                [1, 2, target.lanes(width), 2 * target.lanes(Width::W32), 48][random.usize(..5)];
            let types = (word_type(width), word_type(width));
            let got = mapped(target, lanes, types, &columns, |builder, operands| {
                let mut operands = operands.to_vec();
                if let Some(constant) = constant {
                    operands[1] = builder.constant(width, constant);
                }
                builder.operation(op, &operands)
            });
            for (at, got) in got.into_iter().enumerate() {
                let inputs: Vec<_> = columns.iter().map(|column| column[at]).collect();
                let wanted = tape.interpret(&inputs).unwrap()[0];
                assert_eq!(
                    settled(got),
                    settled(wanted),
                    "{op:?} {width:?} {inputs:x?} {target:?} {lanes}"
                );
            }
        }
    }
}

#[test]
fn dividing_by_a_power_of_two_keeps_every_bit() {
    let mut random = fastrand::Rng::with_seed(2);
    for (target, width) in targets().into_iter().flat_map(|it| Width::ALL.map(|width| (it, width)))
    {
        for power in [-1074, -1023, -1022, -149, -127, -126, -1, 3, 126, 127, 1022, 1023, 1024] {
            let divisor = width.encode(-f64::from(power).exp2());
            let columns = [column(&mut random, width)];
            let types = (word_type(width), word_type(width));
            let got = mapped(target, 16, types, &columns, |builder, x| {
                let divisor = builder.constant(width, divisor);
                builder.operation(Op::Divide, &[x[0], divisor])
            });
            for (got, &x) in got.into_iter().zip(&columns[0]) {
                let wanted = Op::Divide.evaluate(width, [x, divisor, 0, 0]);
                assert_eq!(canonical(width, got), canonical(width, wanted), "{x:x} / 2^{power}");
            }
        }
    }
}

#[test]
fn conversions_are_rusts() {
    const WORDS: [Number; 6] = [I32, U32, I64, U64, F32, F64];
    let mut random = fastrand::Rng::with_seed(3);
    for (from, to) in WORDS.into_iter().flat_map(|from| WORDS.map(|to| (from, to))) {
        let settled =
            |word| if to.is_float() { canonical(Width::holding(to.size()), word) } else { word };
        for (target, lanes) in targets().into_iter().flat_map(|it| [1, 4, 8, 32].map(|n| (it, n))) {
            let columns = [column(&mut random, Width::holding(from.size()))];
            let got = mapped(target, lanes, (from, to), &columns, |builder, x| {
                builder.convert(from, to, x[0])
            });
            for (got, &x) in got.into_iter().zip(&columns[0]) {
                let wanted = from.convert(to, x);
                assert_eq!(
                    settled(got),
                    settled(wanted),
                    "{from:?} {to:?} {x:x} {target:?} {lanes}"
                );
            }
        }
    }
}
