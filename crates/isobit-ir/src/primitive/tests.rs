//! Tapes, before and after each pass, against the scalar code.

use std::collections::HashSet;

use isobit_math::op::{Class, MAX_OPERANDS, Op, Sort};
use isobit_math::{Float, Int, rare, repeat};

use super::*;

/// The random inputs for each operation and width, besides the special ones.
const RANDOM_CASES: usize = 300;

/// Zeros, infinities, NaN, the ends of each range, poles, and integers as well as floats.
fn special_words(width: Width) -> Vec<u64> {
    let sign = width.encode(-0.0);
    let infinity = width.encode(f64::INFINITY);
    let least_normal = infinity & infinity.wrapping_neg();
    // The last is near a zero of lgamma, when it is negative.
    let floats = [0.0, 0.5, 1.0, 2.0, 1e-30, 88.5, 709.5, 1e22, f64::NAN, 2.457_024_738_220_800_6];
    let encodings = [1, 3, least_normal, infinity - 1, infinity, infinity + 1, sign - 1];
    let positive = floats.map(|x| width.encode(x)).into_iter().chain(encodings);
    positive.flat_map(|word| [word, word | sign]).collect()
}

/// Every pair of special words, and then random ones: any bits, ordinary floats and small integers.
fn cases(operands: usize, width: Width, random: &mut fastrand::Rng) -> Vec<Vec<u64>> {
    let special = special_words(width);
    let ones = u64::MAX >> if width == Width::W64 { 0 } else { 32 };
    let mut word = || match random.u8(..6) {
        0 => special[random.usize(..special.len())],
        1 => random.u64(..) & ones,
        2 => random.i64(-70..70) as u64 & ones,
        3 => width.encode(random.f64() * 2.0 - 1.0),
        _ => width.encode((random.f64() - 0.5) * 2_f64.powi(random.i32(-4..12))),
    };
    let mut cases: Vec<Vec<u64>> = match operands {
        1 => special.iter().map(|&x| vec![x]).collect(),
        _ => special.iter().flat_map(|&x| special.iter().map(move |&y| vec![x, y])).collect(),
    };
    cases.resize(cases.len() + RANDOM_CASES, Vec::new());
    cases.iter_mut().for_each(|case| case.resize_with(operands, &mut word));
    cases
}

/// Checks that each value is defined once, and read only where it can be seen.
fn check_scopes(tape: &Tape) {
    fn define(value: ValueId, seen: &mut HashSet<ValueId>) {
        assert!(seen.insert(value), "{value} is defined twice");
    }
    fn block(statements: &[Statement], mut seen: HashSet<ValueId>) -> HashSet<ValueId> {
        for statement in statements {
            match statement {
                Statement::Define(value, computation) => {
                    assert!(computation.operands().iter().all(|operand| seen.contains(operand)));
                    define(*value, &mut seen);
                }
                Statement::Rare(branch) => {
                    assert!(seen.contains(&branch.mask));
                    let inside = block(&branch.body, seen.clone());
                    for merge in &branch.merges {
                        assert!(seen.contains(&merge.usual) && inside.contains(&merge.rare));
                        define(merge.value, &mut seen);
                    }
                }
                Statement::Loop(repeated) => {
                    assert!(repeated.carried.iter().all(|each| seen.contains(&each.initial)));
                    repeated.carried.iter().for_each(|each| define(each.value, &mut seen));
                    assert!(block(&repeated.test, seen.clone()).contains(&repeated.active));
                    let inside = block(&repeated.body, seen.clone());
                    assert!(repeated.carried.iter().all(|each| inside.contains(&each.next)));
                }
                Statement::SideExit(mask) => assert!(seen.contains(mask)),
            }
        }
        seen
    }
    let seen = block(tape.statements(), tape.inputs().iter().copied().collect());
    assert!(tape.results().iter().all(|result| seen.contains(result)));
}

fn check_operation(op: Op, width: Width, random: &mut fastrand::Rng) {
    let row = op.row();
    let canonical = |word| Op::Canonical.evaluate(width, [word, 0, 0, 0]);
    let has_any_nan = row.class == Class::Cheap && row.result == Sort::Float;
    let comparable = |word| if has_any_nan { canonical(word) } else { word };

    let whole = Tape::of(op, width);
    let exiting = whole.with_side_exits(0);
    let partly_exiting = whole.with_side_exits(24);
    let speculating = Tape::with_nans(op, width, Nans::Unspecified).speculating();
    [&whole, &speculating]
        .into_iter()
        .chain(&exiting)
        .chain(&partly_exiting)
        .for_each(check_scopes);

    // For each branch, whether some case skipped it and whether some case took it.
    let mut outcomes = vec![[false; 2]; speculating.results().len() - 1];
    for case in cases(row.operands.len(), width, random) {
        let name = || format!("{op:?} of {case:x?}, {width:?}");
        let mut words = [0; MAX_OPERANDS];
        words[..case.len()].copy_from_slice(&case);
        let wanted = comparable(op.evaluate(width, words));
        let result = |tape: &Tape| tape.interpret(&case).map(|results| comparable(results[0]));
        assert_eq!(result(&whole), Some(wanted), "{}", name());

        let speculated = speculating.interpret(&case).unwrap();
        let masks = &speculated[1..];
        outcomes.iter_mut().zip(masks).for_each(|(seen, &mask)| seen[mask as usize] = true);
        let is_rare = masks.contains(&1);
        if !is_rare {
            let got =
                if row.result == Sort::Float { canonical(speculated[0]) } else { speculated[0] };
            assert_eq!(got, wanted, "speculating {}", name());
        }
        if let Some(tape) = &exiting {
            assert_eq!(result(tape), (!is_rare).then_some(wanted), "exiting {}", name());
        }
        if let Some(tape) = &partly_exiting {
            assert!(result(tape).map_or(is_rare, |got| got == wanted), "partly exiting {}", name());
        }
    }
    assert_eq!(exiting.is_some(), !outcomes.is_empty(), "{op:?}");
    assert!(outcomes.iter().all(|&seen| seen == [true; 2]), "{op:?}, {width:?}: {outcomes:?}");
}

#[test]
fn every_operation_has_the_scalar_bits_on_both_sides_of_its_branches() {
    let mut random = fastrand::Rng::with_seed(14);
    for &op in Op::ALL {
        check_operation(op, Width::W32, &mut random);
        check_operation(op, Width::W64, &mut random);
    }
}

#[test]
fn only_floats_need_f64() {
    for &op in Op::ALL {
        assert!(!Tape::of(op, Width::W32).uses_f64(), "{op:?}");
        if op.row().operands.contains(&Sort::Float) {
            assert!(Tape::of(op, Width::W64).uses_f64(), "{op:?}");
        }
    }
    // `IntPow` carries its integers through a loop as floats.
    for op in [Op::IntPow, Op::IntFloorDivide, Op::Select, Op::Fabs, Op::Order] {
        assert!(!Tape::of(op, Width::W64).uses_f64(), "{op:?}");
    }
}

#[test]
fn operations_are_inlined_into_one_tape() {
    let tape = Tape::record(|| {
        let x = record_input(Width::W64);
        let sine = record_operation(Op::Sin, Width::W64, &[x], Nans::Unspecified);
        vec![record_operation(Op::Pow, Width::W64, &[x, sine], Nans::Canonical)]
    });
    check_scopes(&tape);
    for case in cases(1, Width::W64, &mut fastrand::Rng::with_seed(1)) {
        let sine = Op::Sin.evaluate(Width::W64, [case[0], 0, 0, 0]);
        let wanted = Op::Pow.evaluate(Width::W64, [case[0], sine, 0, 0]);
        assert_eq!(tape.interpret(&case), Some(vec![wanted]), "{case:x?}");
    }
}

fn float_input() -> Float<TapeLanes<false>> {
    Int(record_input(Width::W32)).as_float()
}

#[test]
fn carried_values_change_at_once() {
    let tape = Tape::record(|| {
        let a = float_input();
        let b = float_input();
        repeat!(3, [a, b], a.gt(0.0), [b, a]).map(|x| x.bits().0).to_vec()
    });
    let [one, two] = [1.0, 2.0].map(|x| Width::W32.encode(x));
    assert_eq!(tape.interpret(&[one, two]), Some(vec![two, one]));
    assert_eq!(tape.interpret(&[one, 0]), Some(vec![0, one]));
}

#[test]
fn the_text_shows_what_each_pass_leaves() {
    let tape = Tape::record(|| {
        let x = float_input();
        let _dead = x.sqrt();
        let y = rare!(x.gt(2.0), x, repeat!(8, [x], x.is_finite(), [x * x])[0]);
        vec![y.bits().0]
    });
    let start = "\
v0: i32 = input
v1: f32 = from_bits v0
v3: f32 = 2.0
v5: mask32 = lt v3, v1
";
    let branch = "\
v6: i32 = v0
rare v5 {
  v7: i32 = v0
  loop at most 8 {
    v8: f32 = from_bits v7
    v9: f32 = abs v8
    v10: f32 = inf
    v12: mask32 = lt v9, v10
    break unless v12
    v13: f32 = from_bits v7
    v14: f32 = mul v13, v13
    v15: i32 = to_bits v14
    v7 <- v15
  }
  v6 <- v7
}
";
    assert_eq!(tape.to_string(), format!("{start}{branch}return v6\n"));
    assert_eq!(tape.speculating().to_string(), format!("{start}return v0, v5\n"));
    let exiting = tape.with_side_exits(4).unwrap();
    assert_eq!(exiting.to_string(), format!("{start}exit if v5\nreturn v0\n"));
    assert!(tape.with_side_exits(24).is_none());
}
