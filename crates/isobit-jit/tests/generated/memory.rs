//! Loads and stores of every element.

use isobit_jit::{Address, Builder};
use isobit_math::Number::{self, *};
use isobit_math::Width;

use crate::{bytes_of, run, targets, words_of};

const ELEMENTS: [Number; 6] = [I8, U8, I16, U16, U32, U64];
const LANES: [usize; 6] = [1, 2, 4, 8, 16, 32];

/// The type of the word that an element is loaded as.
fn loaded(element: Number) -> Number {
    isobit_ir::graph::word(Width::holding(element.size()))
}

fn cases() -> impl Iterator<Item = (isobit_jit::Target, Number, usize)> {
    let of_target = |target| ELEMENTS.map(|element| LANES.map(|lanes| (target, element, lanes)));
    targets().into_iter().flat_map(of_target).flatten()
}

fn addresses<const N: usize>(builder: &mut Builder) -> [Address; N] {
    std::array::from_fn(|index| builder.argument(index).into())
}

#[test]
fn a_tail_touches_only_its_own_elements() {
    let mut random = fastrand::Rng::with_seed(4);
    for (target, element, lanes) in cases() {
        let count = random.usize(1..=lanes);
        let input: Vec<_> = (0..lanes).map(|_| U64.convert(element, random.u64(..))).collect();
        let mut builder = Builder::new(target, 4);
        let [from, words, whole, tail] = addresses(&mut builder);
        let first = builder.integer(count as i64);
        let x = builder.load_first(from, element, lanes, first);
        builder.store(words, loaded(element), x);
        let all = builder.load(from, element, lanes);
        builder.store(whole, element, all);
        builder.store_first(tail, element, all, first);
        let room = |element: Number| vec![7; (lanes + 1) * element.size()];
        let mut arrays =
            [bytes_of(&input, element), room(loaded(element)), room(element), room(element)];
        run(builder, &mut arrays);

        let lane =
            |lane| element.convert(loaded(element), input[if lane < count { lane } else { 0 }]);
        let wanted: Vec<_> = (0..lanes).map(lane).collect();
        let case = format!("{target:?} {element:?} {count} of {lanes}");
        assert_eq!(words_of(&arrays[1], loaded(element))[..lanes], wanted, "{case}");
        for (array, written) in [(&arrays[2], lanes), (&arrays[3], count)] {
            let (own, rest) = array.split_at(written * element.size());
            assert_eq!(words_of(own, element), input[..written], "{case}");
            assert!(rest.iter().all(|&byte| byte == 7), "{case}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_tail_may_end_where_memory_does() {
    /// A multiple of any page.
    const HALF: usize = 1 << 16;
    let mut memory = memmap2::MmapMut::map_anon(2 * HALF).unwrap();
    memory[..HALF].fill(1);
    let end = memory.as_mut_ptr().wrapping_add(HALF);
    // SAFETY: the second half belongs to the mapping, and is not used again.
    assert_eq!(unsafe { libc::mprotect(end.cast(), HALF, libc::PROT_NONE) }, 0);
    for (target, element, lanes) in cases() {
        let count = lanes.div_ceil(3);
        let mut builder = Builder::new(target, 1);
        let [words] = addresses(&mut builder);
        let tail = builder.integer(end.wrapping_sub(count * element.size()) as i64).into();
        let count = builder.integer(count as i64);
        let x = builder.load_first(tail, element, lanes, count);
        builder.store_first(tail, element, x, count);
        builder.store(words, element, x);
        let mut arrays = [vec![0; lanes * element.size()]];
        run(builder, &mut arrays);
        assert!(arrays[0].iter().all(|&byte| byte == 1), "{target:?} {element:?} {lanes}");
    }
}

#[test]
fn gathers_and_scatters_follow_their_indices() {
    const LEN: usize = 64;
    let mut random = fastrand::Rng::with_seed(5);
    for ((target, element, lanes), index_type) in
        cases().flat_map(|case| [(case, I32), (case, I64)])
    {
        let table: Vec<_> = (0..LEN).map(|_| U64.convert(element, random.u64(..))).collect();
        let indices: Vec<_> = (0..lanes).map(|_| random.i64(-32..32) as u64).collect();
        let mut builder = Builder::new(target, 4);
        let [from, at, gathered, scattered] = addresses(&mut builder);
        let middle = (LEN / 2 * element.size()) as i32;
        let at = builder.load(at, index_type, lanes);
        let x = builder.gather(from.plus(middle), element, at);
        builder.store(gathered, loaded(element), x);
        let count = builder.integer(lanes.div_ceil(2) as i64);
        let mask = builder.first_lanes(at.width(), lanes, count);
        builder.scatter(scattered.plus(middle), element, at, x, Some(mask));
        let mut arrays = [
            bytes_of(&table, element),
            bytes_of(&indices, index_type),
            vec![0; lanes * loaded(element).size()],
            vec![0; LEN * element.size()],
        ];
        run(builder, &mut arrays);

        let places: Vec<_> = indices.iter().map(|&index| (index as i64 + 32) as usize).collect();
        let wanted: Vec<_> =
            places.iter().map(|&at| element.convert(loaded(element), table[at])).collect();
        assert_eq!(words_of(&arrays[2], loaded(element)), wanted, "{target:?} {element:?} {lanes}");
        let kept = |at| if places[..lanes.div_ceil(2)].contains(&at) { table[at] } else { 0 };
        assert_eq!(words_of(&arrays[3], element), (0..LEN).map(kept).collect::<Vec<_>>());
    }
}
