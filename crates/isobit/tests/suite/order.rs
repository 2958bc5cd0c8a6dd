//! The functions of order: the same bits on every device, and the standard library's order.

use isobit::{Argument, Element, Tensor, View};

use crate::support::*;

/// On both sides of each size of register, network, tile, sample and shared part.
const LENGTHS: [u64; 22] = [
    1, 2, 3, 4, 5, 8, 9, 16, 17, 33, 64, 65, 128, 129, 256, 257, 700, 2048, 2049, 4097, 8200,
    33_000,
];

/// Sequences that are hard for some quicksort, as numbers of 64 bits.
fn patterns(count: u64, random: &mut Random) -> Vec<Vec<i64>> {
    let last = count as i64 - 1;
    let mut drawn = |change: fn(u64) -> i64| (0..count).map(|_| change(random.bits())).collect();
    vec![
        drawn(|bits| bits as i64),
        drawn(|bits| (bits % 3) as i64),
        // As many distinct keys as can be counted, and one more.
        drawn(|bits| (bits % 256) as i64),
        drawn(|bits| (bits % 257) as i64),
        drawn(|bits| [i64::MIN, i64::MAX, 0, -1][bits as usize % 4]),
        // Clusters that differ only in bits that have no room beside a place.
        drawn(|bits| (bits & 0xc000_0000_0000_003f) as i64),
        vec![7; count as usize],
        (0..=last).collect(),
        (0..=last).rev().collect(),
        (0..=last).map(|i| i.min(last - i)).collect(),
        (0..=last).map(|i| i % 64).collect(),
    ]
}

fn stable_order<T: Ord>(line: &[T]) -> Vec<i64> {
    let mut places: Vec<_> = (0..line.len() as i64).collect();
    places.sort_by_key(|&place| &line[place as usize]);
    places
}

fn check_integers<T: Element + Ord + std::fmt::Debug>(narrowed: fn(i64) -> T) {
    let formula = "a = sort(x); b = argsort(x); _v, c = top_k(x, k, largest=False)
        d = quantile(x, [0, 0.3, 1], axis=1, method='lower')";
    let kernels = Everywhere::new(formula, &["x", "k"], quick_to_compile(devices_and_stressed()));
    let mut random = Random::seeded(19);
    for length in LENGTHS {
        let lines: Vec<Vec<T>> = (patterns(length, &mut random).into_iter())
            .map(|line| line.into_iter().map(narrowed).collect())
            .collect();
        let first = 1 + length as usize / 9;
        // Together the lines go to one thread each, and alone each is shared.
        for batch in lines.chunks(lines.len()).chain(lines.chunks(1).filter(|_| length > 200)) {
            let x = batch.concat();
            let x = View::new(&x, &[batch.len() as u64, length]).unwrap();
            let results = kernels.run(&[x.into(), (first as i64).into()]);
            let orders: Vec<_> = batch.iter().map(|line| stable_order(line)).collect();
            let sorted: Vec<Vec<T>> = (batch.iter().zip(&orders))
                .map(|(line, order)| order.iter().map(|&place| line[place as usize]).collect())
                .collect();
            let firsts: Vec<_> = orders.iter().flat_map(|order| &order[..first]).copied().collect();
            let at =
                |q: f64| sorted.iter().map(move |line| line[((length - 1) as f64 * q) as usize]);
            let selected: Vec<_> = [0.0, 0.3, 1.0].into_iter().flat_map(at).collect();
            assert!(results[0].to_vec::<T>().unwrap() == sorted.concat(), "sort of {length}");
            assert!(results[1].to_vec::<i64>().unwrap() == orders.concat(), "argsort of {length}");
            assert!(results[2].to_vec::<i64>().unwrap() == firsts, "top_k of {length}");
            assert_eq!(results[3].to_vec::<T>().unwrap(), selected, "quantiles of {length}");
        }
    }
}

#[test]
fn narrow_keys_of_every_length_and_pattern() {
    check_integers(
        |key| if key.unsigned_abs() >> 32 == 0 { key as i32 } else { (key >> 32) as i32 },
    );
}

#[test]
fn wide_keys_of_every_length_and_pattern() {
    check_integers(|key| key);
}

fn bits(tensor: &Tensor) -> Vec<u32> {
    tensor.to_vec::<f32>().unwrap().into_iter().map(f32::to_bits).collect()
}

#[test]
fn nan_is_last_with_its_own_bits_and_zeros_tie_only_in_places() {
    let [negative_nan, nan] = [0xffc0_0001, 0x7fc0_0002].map(f32::from_bits);
    let x = [negative_nan, 0.0, f32::INFINITY, nan, -0.0, f32::NEG_INFINITY, 0.0];
    let x = View::new(&x, &[7]).unwrap();
    let results = everywhere("a = sort(x); b = argsort(x)", &[("x", x.into())]);
    let sorted = [f32::NEG_INFINITY, -0.0, 0.0, 0.0, f32::INFINITY, nan, negative_nan];
    assert_eq!(bits(&results[0]), sorted.map(f32::to_bits));
    assert_eq!(results[1].to_vec::<i64>().unwrap(), [5, 1, 4, 6, 2, 0, 3]);
}

fn with_ties_and_gaps(count: u64, random: &mut Random) -> Vec<f64> {
    let element = |_| match random.below(12) {
        0 => f64::NAN,
        1..4 => random.pick(&[0.0, -0.0, 1.0, f64::INFINITY]),
        _ => random.uniform(-4.0, 4.0),
    };
    (0..count).map(element).collect()
}

#[test]
fn a_rolling_median_is_the_median_of_each_window() {
    let formula = "rolling_median(x, w, min_periods=1)";
    let kernels = Everywhere::new(formula, &["x", "w"], quick_to_compile(devices_and_stressed()));
    let mut random = Random::seeded(20);
    for (length, window) in
        [(1, 1), (9, 20), (300, 1), (300, 2), (500, 43), (700, 64), (4500, 1400)]
    {
        let x = with_ties_and_gaps(length, &mut random);
        let median = |place: usize| {
            let inside = &x[(place + 1).saturating_sub(window)..=place];
            let mut known: Vec<_> = inside.iter().copied().filter(|x| !x.is_nan()).collect();
            known.sort_unstable_by(f64::total_cmp);
            let count = known.len();
            if count == 0 { f64::NAN } else { (known[(count - 1) / 2] + known[count / 2]) / 2.0 }
        };
        let wanted: Vec<_> = (0..x.len()).map(median).collect();
        let results = kernels.run(&[(&x).into(), (window as i64).into()]);
        assert_same(&floats(&results[0]), &wanted, &format!("windows of {window}"));
    }
}

#[test]
fn composed_functions_have_the_same_bits_everywhere() {
    let formula = "a = sort(x, 0); b = rank(x, axis=0); c = nanquantile(x, [0.1, 0.5], 1)
        d = searchsorted(a[:, 0], x); e, f = top_k(x, 2, 0)";
    let kernels = Everywhere::new(formula, &["x"], devices());
    let mut random = Random::seeded(21);
    let x = with_ties_and_gaps(300 * 7, &mut random);
    let x: Argument = View::new(&x, &[300, 7]).unwrap().into();
    let ranks = floats(&kernels.run(&[x])[1]);
    let known: Vec<_> = ranks.iter().step_by(7).filter(|rank| !rank.is_nan()).collect();
    let count = known.len() as f64;
    assert_eq!(known.into_iter().sum::<f64>(), count * (count + 1.0) / 2.0);
}
