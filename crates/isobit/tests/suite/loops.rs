//! Loops of the formula language against plain Rust, and with the same bits on every device.

use isobit::{Argument, View};

use crate::support::*;

fn numbers(count: u64) -> Vec<f64> {
    let mut random = Random::seeded(19);
    (0..count).map(|_| random.uniform(-1.0, 1.0)).collect()
}

#[test]
fn each_element_leaves_a_loop_in_its_own_time() {
    let formula = "z, n = iterate(lambda z, n: (z * z + c, n + 1), (0, 0), 40, lambda z, n: z > 2)
        narrow = iterate(lambda z: z * z + f32(c), 0, 40, until=lambda z: z > 2)";
    let kernels = Everywhere::new(formula, &["c"], devices());
    for count in [1, 5, 70] {
        let c = numbers(count);
        let escape = |&c: &f64| {
            let orbit = std::iter::successors(Some(0.0), |z| Some(z * z + c)).zip(0..);
            orbit.take(41).find(|&(z, n)| z > 2.0 || n == 40).unwrap()
        };
        let (z, n): (Vec<f64>, Vec<i64>) = c.iter().map(escape).unzip();
        let results = kernels.run(&[(&c).into()]);
        assert_same(&floats(&results[0]), &z, "z");
        assert_eq!(results[1].to_vec::<i64>().unwrap(), n);
    }
}

/// The shapes lie on both sides of a register's lanes and of a block's turns, in both widths.
#[test]
fn a_recurrence_walks_any_axis_either_way() {
    let formula = "
        along, swapped = scan(lambda a, b, x: (0.5 * b + x, a), (1, 2), x)
        down = scan(lambda a, x: 0.5 * a + f32(x), 1, x, axis=0, reverse=True)
        across = scan(lambda a, x: 0.5 * a + x, 1, x[:, ::2], axis=0)
        narrow, seen = scan(lambda a, b, x, y: (a * x + y, b ^ (x > 0)), (0, False), f32(x), i8(x * 9))";
    let shapes = [[1, 1], [1, 37], [2, 8], [3, 16], [7, 3], [9, 17], [33, 31], [64, 32], [5, 0]];
    let on_cpus = Everywhere::new(formula, &["x"], cpus());
    let on_all = Everywhere::new(formula, &["x"], devices());
    for shape @ [lines, length] in shapes {
        let x = numbers(lines * length);
        let kernels = if lines == 9 { &on_all } else { &on_cpus };
        let results = kernels.run(&[View::new(&x, &shape).unwrap().into()]);
        let step = |(a, b): &mut (f64, f64), x: &f64| {
            (*a, *b) = (0.5 * *b + x, *a);
            Some(*a)
        };
        let lines = x.chunks(length.max(1) as usize);
        let along: Vec<_> = lines.flat_map(|line| line.iter().scan((1.0, 2.0), step)).collect();
        assert_same(&floats(&results[0]), &along, "along");
    }
}

#[test]
fn random_numbers_are_the_same_inside_a_loop_and_outside() {
    let formula = "
        _z = normal(seed, (35, 9))
        fused = fold(lambda total, z: total + z, 0, _z)
        written = fold(lambda total, z: total + z, 0, concatenate((_z[:, :4], _z[:, 4:]), 1))
        first = uniform(0, 1)
        dice = integers(seed, 35, -2**63, 2**62)";
    let results = everywhere(formula, &[("seed", Argument::from(7_i64))]);
    assert_same(&floats(&results[0]), &floats(&results[1]), "sums");
    // The first two words of Philox's published answer for a counter and a key of 0.
    assert_eq!(floats(&results[2]), [(0xe169_c58d_6627_e8d5_u64 >> 11) as f64 / 2_f64.powi(53)]);
}

#[test]
fn a_body_may_look_up_a_table_and_hold_a_loop() {
    let odd_part = "iterate(lambda m: m >> 1, n, 64, lambda m: m & 1)";
    let formula = format!("iterate(lambda n: next[{odd_part} % 5], start, 3)");
    let next = [12_i64, 28, 3, 40, 9];
    let start: Vec<i64> = (1..40).collect();
    let turn = |n: i64, _| next[((n >> n.trailing_zeros()) % 5) as usize];
    let wanted: Vec<_> = start.iter().map(|&n| (0..3).fold(n, turn)).collect();
    let results = everywhere(&formula, &[("next", (&next).into()), ("start", (&start).into())]);
    assert_eq!(results[0].to_vec::<i64>().unwrap(), wanted);
}

#[test]
fn a_window_that_leaves_nan_out_is_the_function_of_what_is_left() {
    let formula = "s = rolling_std(x, w, min_periods=2); m = rolling_mean(f32(x), w, min_periods=1)
        top = rolling_max(x, w, min_periods=1)";
    let kernels = Everywhere::new(formula, &["x", "w"], devices());
    let mut x = numbers(300);
    // Gaps, a stretch whose variance is 0, and an element whose square is too large.
    x.iter_mut().skip(200).for_each(|x| *x = 0.1);
    x.iter_mut().step_by(3).for_each(|x| *x = f64::NAN);
    x[40..52].fill(f64::NAN);
    x[100] = 1e200;
    for window in [2, 7, 400] {
        let results = kernels.run(&[(&x).into(), (window as i64).into()]);
        let whole = ["where(sum(x == x) < 2, nan, nanstd(x))", "f64(nanmean(f32(x)))", "nanmax(x)"];
        for (result, formula) in results.iter().zip(whole) {
            let kernel = Everywhere::new(formula, &["x"], Vec::new());
            let of = |end: usize| {
                let part = &x[end.saturating_sub(window)..end];
                floats(&kernel.run(&[part.into()])[0])[0]
            };
            assert_same(&floats(result), &(1..=x.len()).map(of).collect::<Vec<_>>(), formula);
        }
    }
}
