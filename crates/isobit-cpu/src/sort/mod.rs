//! Sorting and selecting signed keys of 32 and 64 bits.
//!
//! `quicksort.rs` splits keys until a sorting network takes them in registers (`vector.rs`). Stable
//! orders (`places.rs`, `counting.rs`) and moving windows (`moving.rs`) are built on that.

mod counting;
mod moving;
mod places;
mod quicksort;
#[cfg(target_arch = "x86_64")]
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use bytemuck::Pod;
use isobit_ir::sorting::Masks;
use isobit_simd::{Isa, Kernel, Simd};

pub use self::moving::MovingWindow;
pub use self::quicksort::Wanted;
use crate::{Cpu, Memory, Stopped, Team};

/// `i32` or `i64`.
pub trait Key: Pod + Ord + Into<i64> + Send + Sync {
    const MIN: Self;
    const MAX: Self;

    /// The low bits of `word`.
    fn from_word(word: i64) -> Self;
    /// The key of an element's word.
    fn encoded(self, masks: Masks) -> Self;
    /// The word of this key's element.
    fn decoded(self, masks: Masks) -> Self;
}

macro_rules! keys {
    ($($type:ident),+) => {$(
        impl Key for $type {
            const MIN: Self = $type::MIN;
            const MAX: Self = $type::MAX;

            #[inline(always)]
            fn from_word(word: i64) -> Self {
                word as Self
            }

            #[inline(always)]
            fn encoded(self, Masks { flip, bias }: Masks) -> Self {
                (self ^ ((self >> (Self::BITS - 1)) & flip as Self)).wrapping_sub(bias as Self)
            }

            #[inline(always)]
            fn decoded(self, Masks { flip, bias }: Masks) -> Self {
                let flipped = self.wrapping_add(bias as Self);
                flipped ^ ((flipped >> (Self::BITS - 1)) & flip as Self)
            }
        }
    )+};
}
keys!(i32, i64);

/// Sorts and selects keys with one instruction set.
#[derive(Clone, Copy)]
pub struct Sorter<K> {
    cpu: Cpu,
    routines: Routines<K>,
}

/// The two steps of a quicksort. They were compiled for instructions that the processor has.
#[derive(Clone, Copy)]
struct Routines<K> {
    /// Puts the keys below the pivot first, and counts them. There are more than [`Self::few`].
    partition: fn(&mut [K], K) -> usize,
    /// The routine with index `i` sorts at most `lanes << i` keys, and if `i > 0` over half as many.
    networks: [fn(&mut [K]); NETWORKS],
    /// The keys in a register.
    lanes: usize,
}

/// The sizes of sorting network: of 1, 2, 4, 8 and 16 registers.
const NETWORKS: usize = 5;

impl<K: Key> Routines<K> {
    const PLAIN: Self =
        Self { partition: plain_partition, networks: [<[K]>::sort_unstable; NETWORKS], lanes: 4 };

    /// The most keys that a network sorts.
    fn few(&self) -> usize {
        self.lanes << (NETWORKS - 1)
    }

    /// The network for so many keys, which are [few](Self::few).
    #[inline]
    fn network(&self, count: usize) -> fn(&mut [K]) {
        let registers = count.next_power_of_two() >> self.lanes.trailing_zeros();
        self.networks[registers.max(1).ilog2() as usize]
    }
}

/// Lomuto's partition, with no branch on the keys.
fn plain_partition<K: Key>(keys: &mut [K], pivot: K) -> usize {
    let mut below = 0;
    for index in 0..keys.len() {
        let is_below = keys[index] < pivot;
        keys.swap(below, index);
        below += usize::from(is_below);
    }
    below
}

struct ChooseRoutines<K>(PhantomData<K>);

impl<K: Key> Kernel for ChooseRoutines<K> {
    type Output = Routines<K>;

    /// The width of `D` tells the instruction set.
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) -> Routines<K> {
        #[cfg(target_arch = "x86_64")]
        if const { D::LANES == 8 } {
            return x86::avx512::routines();
        } else if const { D::LANES == 4 } {
            return x86::avx2::routines();
        }
        Routines::PLAIN
    }
}

impl<K: Key> Sorter<K> {
    pub fn new(cpu: Cpu) -> Self {
        Self { cpu, routines: cpu.isa.run(ChooseRoutines(PhantomData)) }
    }
}

/// Runs a loop that the compiler vectorises for `isa`. `work` must be `#[inline(always)]`.
#[inline]
pub fn vectorised<R>(isa: Isa, work: impl FnOnce() -> R) -> R {
    struct Loop<F>(F);
    impl<R, F: FnOnce() -> R> Kernel for Loop<F> {
        type Output = R;
        #[inline(always)]
        fn run<S: Simd, D: Simd>(self) -> R {
            (self.0)()
        }
    }
    isa.run(Loop(work))
}

/// The keys that a thread takes at a time in a plain pass over them: about ten microseconds of work.
pub fn chunk_length(cpu: Cpu) -> usize {
    if cpu.stressed { 96 } else { 1 << 15 }
}

/// Calls `work` with each item, on the team's threads.
pub fn share_out<T: Send>(
    team: Team,
    memory: &Memory,
    items: impl ExactSizeIterator<Item = T>,
    work: &(dyn Fn(&Memory, T) + Sync),
) -> Result<(), Stopped> {
    if items.len() <= 1 || team.threads == 1 && team.interrupt.is_none() {
        items.for_each(|item| work(memory, item));
        return Ok(());
    }
    let cells: Vec<_> = items.map(|item| Mutex::new(Some(item))).collect();
    share_indices(team, memory, cells.len(), &|memory, index| {
        let item = cells[index].lock().unwrap_or_else(PoisonError::into_inner).take();
        work(memory, item.expect("each index is taken once"));
    })
}

/// The part of [`share_out`] that is compiled once.
fn share_indices(
    team: Team,
    memory: &Memory,
    count: usize,
    work: &(dyn Fn(&Memory, usize) + Sync),
) -> Result<(), Stopped> {
    team.share(memory, 0..count as u64, 1, |memory, pieces| {
        pieces.flatten().for_each(|index| work(memory, index as usize));
    })
}

/// [`share_out`] for work that touches only its items.
fn for_each<T: Send>(
    team: Team,
    items: impl ExactSizeIterator<Item = T>,
    work: impl Fn(T) + Sync,
) -> Result<(), Stopped> {
    share_out(team, &Memory::of_regions(&[], &[]), items, &|_, item| work(item))
}
