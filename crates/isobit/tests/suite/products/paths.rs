//! Each of the CPU's ways to a product, on both sides of the sizes that choose it.

use isobit::{Complex, Device, Isa, Triangle};

use super::direct::Case;
use super::plain::{Laid, Number};
use crate::support::{Random, cpus};

/// Layouts whose rows or columns are runs, which the quick paths need.
fn with_runs<T: Number>(shape: [u64; 4], random: &mut Random) -> Case<T> {
    let laid = [(); 3].map(|()| random.pick(&[Laid::Rows, Laid::Columns, Laid::Padded]));
    Case::new(shape, laid, random).varied(random)
}

fn vector_units() -> Vec<Device> {
    Isa::available().filter(|&isa| isa != Isa::SCALAR).map(Device::from).collect()
}

#[test]
fn every_tile_shape_and_diagonal() {
    let random = &mut Random::seeded(11);
    let devices = cpus();
    for m in 1..=22 {
        for n in [1, 3, 4, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 81, 130] {
            let k = random.pick(&[1, 3, 4, 9]);
            with_runs::<f32>([1, m, n, k], random).check(&devices);
            with_runs::<f64>([1, n, m, k], random).check(&devices);
        }
    }
    for side in [Triangle::Lower, Triangle::Upper] {
        for (order, k) in [(70, 5), (139, 2), (139, 140)] {
            let mut case = with_runs::<f32>([1, order, order, k], random);
            case.options.triangle = Some(side);
            case.check(&vector_units());
        }
        let mut case = with_runs::<Complex<f64>>([1, 41, 41, 3], random);
        case.options.triangle = Some(side);
        case.check(&devices);
    }
}

#[test]
fn stacks_of_small_matrices() {
    let random = &mut Random::seeded(12);
    let devices = cpus();
    for [m, n, k] in [[3, 3, 3], [4, 4, 4], [1, 5, 2], [7, 1, 9], [9, 17, 5], [3, 0, 3], [5, 0, 40]]
    {
        for batch in [2, 87, 300] {
            with_runs::<f32>([batch, m, n, k], random).check(&devices);
            with_runs::<f64>([batch, m, n, k], random).check(&devices);
        }
    }
    with_runs::<f32>([9000, 4, 4, 4], random).check(&devices);
}

#[test]
fn thin_matrices_times_vectors() {
    let random = &mut Random::seeded(13);
    let devices = cpus();
    for laid in [Laid::Rows, Laid::Columns] {
        let laid = [laid, Laid::Rows, Laid::Rows];
        for k in (1..=41).chain([63, 64, 65, 100, 4096, 4097]) {
            let m = random.pick(if k < 1000 { &[1, 5, 33, 128, 129, 257] } else { &[9, 33] });
            Case::<f32>::new([2, m, 0, k], laid, random).check(&devices);
            Case::<f64>::new([1, m, 0, k], laid, random).check(&devices);
        }
        for shape in [
            [1, 20_000, 0, 20],
            [1, 2100, 0, 64],
            [1, 2000, 0, 65],
            [1, 2100, 0, 65],
            [1, 32, 0, 8300],
            [1, 33, 0, 8300],
        ] {
            Case::<f64>::new(shape, laid, random).check(&vector_units());
        }
    }
}

#[test]
fn few_rows_few_steps_and_one_pass() {
    let random = &mut Random::seeded(14);
    let devices = vector_units();
    let shapes = [
        // The most bytes of a small `b`, and the most terms of a small product.
        [5, 64, 128],
        [5, 64, 129],
        [128, 64, 64],
        [129, 64, 64],
        // The most rows that read `b` in place, and the most steps that read `a` so.
        [24, 300, 70],
        [25, 300, 70],
        [90, 200, 64],
        [90, 200, 65],
        // One pass, and several.
        [26, 70, 1024],
        [26, 70, 1025],
        [1, 1100, 200],
        [700, 2, 200],
    ];
    for [m, n, k] in shapes {
        for _ in 0..2 {
            with_runs::<f64>([1, m, n, k], random).check(&devices);
            with_runs::<f32>([1, m, n, k], random).check(&devices);
        }
    }
}
