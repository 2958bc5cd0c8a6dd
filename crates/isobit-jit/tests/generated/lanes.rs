//! Moving words between lanes.

use isobit_ir::graph::word;
use isobit_ir::primitive::Primitive;
use isobit_jit::{Address, Builder, Target, Vector};
use isobit_math::Width;

use crate::{bytes_of, run, targets, words_of};

/// What `compute` makes of one vector.
fn computed(
    target: Target,
    width: Width,
    input: &[u64],
    compute: impl FnOnce(&mut Builder, Vector) -> Vector,
) -> Vec<u64> {
    let mut builder = Builder::new(target, 2);
    let [from, to] = [0, 1].map(|index| Address::from(builder.argument(index)));
    let x = builder.load(from, word(width), input.len());
    let result = compute(&mut builder, x);
    let result = builder.repeated(result, input.len());
    builder.store(to, word(width), result);
    let mut arrays = [bytes_of(input, word(width)), vec![0; input.len() * width.size()]];
    run(builder, &mut arrays);
    words_of(&arrays[1], word(width))
}

#[test]
fn lanes_move_as_asked() {
    let mut random = fastrand::Rng::with_seed(6);
    for (target, width) in targets().into_iter().flat_map(|it| Width::ALL.map(|width| (it, width)))
    {
        let mut words =
            |count| (0..count).map(|_| width.truncate(random.u64(..))).collect::<Vec<_>>();
        for lanes in [1, 2, 4, 8, 16, 64] {
            let input = words(lanes);
            let sum = width.truncate(input.iter().fold(0, |sum, &word| word.wrapping_add(sum)));
            let got = computed(target, width, &input, |builder, x| {
                builder.reduce(x, |builder, a, b| builder.apply(Primitive::IntAdd, &[a, b]))
            });
            assert_eq!(got, vec![sum; lanes], "{target:?}");

            let got = computed(target, width, &input, |builder, x| builder.permute(x, x));
            let wanted: Vec<_> = input.iter().map(|&at| input[at as usize % lanes]).collect();
            assert_eq!(got, wanted, "{target:?} {width:?}");

            for len in [1, 4, 8, 16, 32, 128] {
                let table = words(len);
                let got = computed(target, width, &input, |builder, x| builder.lookup(&table, x));
                let wanted: Vec<_> = input.iter().map(|&at| table[at as usize % len]).collect();
                assert_eq!(got, wanted, "{target:?} {width:?} {len}");
            }
        }
        let side = target.lanes(width);
        let square = words(side * side);
        let got = computed(target, width, &square, |builder, x| {
            let mut rows = builder.split(x);
            builder.transpose(&mut rows);
            builder.join(&rows)
        });
        let wanted: Vec<_> =
            (0..side * side).map(|at| square[at % side * side + at / side]).collect();
        assert_eq!(got, wanted, "{target:?} {width:?}");
    }
}
