//! Partitioning and sorting networks, written once for any register of keys.
#![allow(unsafe_code)]

use isobit_simd::{LINE, prefetch};

use super::Key;

/// The registers that a partition reads between two choices of a side.
const BLOCK: usize = 8;
/// The blocks by which a partition's prefetches lead. The processor's own follow two interleaved
/// streams poorly.
const AHEAD: usize = 8;

/// A register of keys. Its methods execute their instructions unconditionally, which is sound
/// because only the routines of an instruction set that was detected name the type.
///
/// Memory needs no alignment. The lanes that are loaded or stored must lie in it.
#[allow(clippy::missing_safety_doc)]
pub trait Register: Copy {
    type Key: Key;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Key>();

    fn splat(key: Self::Key) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// A bit for each lane that is below `pivot`.
    fn below(self, pivot: Self) -> u32;
    /// In each lane `i`, the key of lane `i ^ distance`.
    fn exchanged(self, distance: usize) -> Self;
    /// `other` in the lanes whose index has `bit`.
    fn blended(self, other: Self, bit: usize) -> Self;
    /// The lanes of both in turn: those of their first halves, and those of their second.
    fn zipped(self, other: Self) -> [Self; 2];
    /// The first `count` lanes, which may be none or more than all. The others get the greatest key.
    unsafe fn load_first(from: *const Self::Key, count: i32) -> Self;
    unsafe fn store_first(self, to: *mut Self::Key, count: i32);
    /// Stores the lanes of `mask` in order from `start`, and the others so that they stop at `end`.
    /// It may write a whole register at either, so the two coincide or do not overlap.
    unsafe fn store_apart(self, mask: u32, start: *mut Self::Key, end: *mut Self::Key);

    #[inline(always)]
    unsafe fn load(from: *const Self::Key) -> Self {
        // SAFETY: the caller's terms.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut Self::Key) {
        // SAFETY: the caller's terms.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }
}

/// Where a partition writes next: after the keys below the pivot, and before the others.
struct Sides<V: Register> {
    pivot: V,
    low: *mut V::Key,
    high: *mut V::Key,
}

impl<V: Register> Sides<V> {
    /// Sends the first `count` lanes to their sides.
    ///
    /// # Safety
    /// Each side has a register's room, and the two coincide or do not overlap.
    #[inline(always)]
    unsafe fn place(&mut self, keys: V, count: usize) {
        // The other lanes go after the low keys, where they are written over.
        let spare = (1 << V::LANES) - (1 << count);
        let mask = keys.below(self.pivot) | spare;
        let high = V::LANES - mask.count_ones() as usize;
        // SAFETY: the caller's terms.
        unsafe {
            keys.store_apart(mask, self.low, self.high);
            self.low = self.low.add(count - high);
            self.high = self.high.sub(high);
        }
    }
}

/// Puts the keys below `pivot` first, and counts them.
#[inline(always)]
pub fn partition<V: Register>(keys: &mut [V::Key], pivot: V::Key) -> usize {
    let block = BLOCK * V::LANES;
    assert!(keys.len() >= 2 * block, "so few keys go to a network");
    let std::ops::Range { start, end } = keys.as_mut_ptr_range();
    let mut sides = Sides { pivot: V::splat(pivot), low: start, high: end };
    // SAFETY: `unread..unread_end` lies in the slice. Holding a block from each end makes two
    // blocks of room around it, which reading and then writing as many keys preserves. Less than a
    // block goes before the loop, and in the loop each side has a block of room once the tighter
    // one has been read. At the end the one gap is a whole number of registers.
    unsafe {
        let mut unread = start.add(block);
        let mut unread_end = end.sub(block);
        let held =
            [unread.sub(block), unread_end].map(|at| at.cast::<[V; BLOCK]>().read_unaligned());

        let ragged = keys.len() % V::LANES;
        sides.place(V::load(unread), ragged);
        unread = unread.add(ragged);
        for _ in 0..keys.len() / V::LANES % BLOCK {
            sides.place(V::load(unread), V::LANES);
            unread = unread.add(V::LANES);
        }
        while unread < unread_end {
            let from;
            let soon;
            if unread.offset_from_unsigned(sides.low) <= block {
                // This keeps the choice a branch. As a conditional move, it would make each block's
                // loads wait for the whole of the last block.
                std::hint::black_box(());
                from = unread;
                soon = from.wrapping_add(AHEAD * block);
                unread = unread.add(block);
            } else {
                unread_end = unread_end.sub(block);
                from = unread_end;
                soon = from.wrapping_sub(AHEAD * block);
            }
            if unread_end.offset_from_unsigned(unread) > 2 * AHEAD * block {
                for line in 0..BLOCK * size_of::<V>() / LINE {
                    prefetch(soon.cast::<u8>().wrapping_add(line * LINE));
                }
            }
            let registers = from.cast::<[V; BLOCK]>().read_unaligned();
            for &register in &registers {
                sides.place(register, V::LANES);
            }
        }
        for &register in held.as_flattened() {
            sides.place(register, V::LANES);
        }
        sides.low.offset_from_unsigned(start)
    }
}

/// Orders each key of index `i` with that of index `i ^ DISTANCE`.
///
/// Key `i` is in lane `i / N` of register `i % N`. Most steps of a bitonic network have short
/// distances, and those then need no shuffle.
#[inline(always)]
fn order_pairs<V: Register, const N: usize, const DISTANCE: usize>(registers: &mut [V; N]) {
    let lanes = DISTANCE / N;
    // Of two lanes, the one with this bit has the later key.
    let later = const { (DISTANCE / N + 1).next_power_of_two() / 2 };
    for own in 0..N {
        let other = own ^ (DISTANCE % N);
        if other < own {
            continue;
        }
        let partner = if lanes == 0 { registers[other] } else { registers[other].exchanged(lanes) };
        let low = registers[own].min(partner);
        let high = registers[own].max(partner);
        if lanes == 0 {
            registers[other] = high;
            registers[own] = low;
        } else {
            registers[other] = high.blended(low, later).exchanged(lanes);
            registers[own] = low.blended(high, later);
        }
    }
}

/// Merges sorted runs in pairs, into runs of `LAST + 1` keys, if the registers hold as many.
#[inline(always)]
fn merge_runs<V: Register, const N: usize, const LAST: usize>(registers: &mut [V; N]) {
    macro_rules! halving {
        ($($distance:literal)+) => {$(
            if const { 4 * $distance <= LAST + 1 } {
                order_pairs::<V, N, $distance>(registers);
            }
        )+};
    }
    if const { LAST < N * V::LANES } {
        order_pairs::<V, N, LAST>(registers);
        halving!(64 32 16 8 4 2 1);
    }
}

/// A perfect shuffle, if there are more than `FEWER` registers.
#[inline(always)]
fn shuffle<V: Register, const N: usize, const FEWER: usize>(registers: &mut [V; N]) {
    if const { N > FEWER } {
        let before = *registers;
        for index in 0..N / 2 {
            [registers[2 * index], registers[2 * index + 1]] =
                before[index].zipped(before[index + N / 2]);
        }
    }
}

/// Sorts keys that fill more than half of `N` registers, or any part of one.
#[inline(always)]
pub fn network<V: Register, const N: usize>(keys: &mut [V::Key]) {
    assert!((N / 2 * V::LANES..=N * V::LANES).contains(&keys.len()), "it is the wrong network");
    let start = keys.as_mut_ptr();
    let count = keys.len() as i32;
    let mut registers = [V::splat(Key::MAX); N];
    for (index, register) in registers.iter_mut().enumerate() {
        let from = start.wrapping_add(index * V::LANES);
        let left = count - (index * V::LANES) as i32;
        // SAFETY: the first half is full, and the second keeps to the keys that are left.
        *register =
            unsafe { if index < N / 2 { V::load(from) } else { V::load_first(from, left) } };
    }
    macro_rules! steps {
        ($step:ident: $($size:literal)+) => {$( $step::<V, N, $size>(&mut registers); )+};
    }
    steps!(merge_runs: 1 3 7 15 31 63 127 255);
    // Each shuffle moves one bit of a key's index from its register to its lane.
    steps!(shuffle: 1 2 4 8);
    for (index, register) in registers.iter().enumerate() {
        let to = start.wrapping_add(index * V::LANES);
        let left = count - (index * V::LANES) as i32;
        // SAFETY: as for the loads.
        unsafe { if index < N / 2 { register.store(to) } else { register.store_first(to, left) } }
    }
}
