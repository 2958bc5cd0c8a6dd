//! Elementwise work and assignment on arrays: a recipe's steps, each over a tile of places.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;

use isobit_math::DefaultRounding;
use isobit_simd::{GROUP, Span};
use smallvec::SmallVec;

use super::elements::{Operands, converted};
use super::recipe::{MOST_OPERANDS, MOST_REGISTERS, Recipe, TileStep};
use super::walk::{
    Direction, SLOTS, Walk, broadcast, copy_run, even_step, may_overlap, stretches, with_unit,
};
use super::{arrays, device_of, lines};
use crate::geometry::{Geometry, dense_bytes};
use crate::{Argument, Array, Element, Function, Order};

/// The words that all registers share: they stay in the first-level cache.
const ROOM: usize = MOST_REGISTERS * GROUP;

#[repr(align(64))]
struct Room(MaybeUninit<[u64; ROOM]>);

/// An elementwise function with one result, as a new array in the order of its operands.
pub fn elementwise(function: Function, arguments: &[Argument]) -> Option<Array> {
    let mut operands = Operands::of(arguments)?;
    let recipe = operands.recipe(function)?;
    let shape = broadcast(arrays(arguments).map(Array::shape))?;
    let device = device_of(arrays(arguments));
    let bytes = dense_bytes(recipe.dtype, &shape).ok()?;
    let geometry = if shape.len() <= 1 {
        Geometry::row_major(recipe.dtype, shape)
    } else {
        let mut models = SmallVec::<[_; MOST_OPERANDS]>::new();
        arrays(arguments).for_each(|array| models.push(&array.geometry));
        Geometry::like(recipe.dtype, shape, &models)
    };
    let result = Array::on_host(geometry, bytes, device).ok()?;
    recipe.run(&operands, arguments, &result, Tail::Overlapped)?;
    Some(result)
}

/// [`elementwise`] straight into `target`, if the result has its type and no operand lies across it.
pub fn elementwise_into(target: &Array, function: Function, arguments: &[Argument]) -> bool {
    let attempt = || {
        let mut operands = Operands::of(arguments)?;
        let recipe = operands.recipe(function)?;
        let suits = |array: &Array| {
            stretches(array.shape(), target.shape())
                && (array.size() <= 1 || !may_overlap(array, target) || array.is_same_view(target))
        };
        let is_safe = recipe.fault.is_none() && arrays(arguments).all(suits);
        (is_safe && recipe.dtype == target.dtype())
            .then(|| recipe.run(&operands, arguments, target, Tail::Staged))?
    };
    attempt().is_some()
}

/// Broadcasts and casts `source` into `target`, which it may overlap.
pub fn assign(target: &Array, source: &Argument) -> bool {
    let dtype = target.dtype();
    let Argument::Array(array) = *source else {
        return converted(source, dtype).and_then(|element| fill(target, &element)).is_some();
    };
    let (Some(to), Some(from)) = (target.ready_mut(), array.ready()) else { return false };
    if lines::copy(target, array) {
        return true;
    }
    if !stretches(array.shape(), target.shape()) {
        return false;
    }
    if target.size() == 0 || array.is_same_view(target) {
        return true;
    }
    if may_overlap(array, target) {
        let copy = Array::unfilled(array.dtype(), array.shape(), Order::C, array.device());
        return copy
            .is_ok_and(|copy| assign(&copy, source) && assign(target, &Argument::Array(&copy)));
    }
    if array.dtype() != dtype {
        return elementwise_into(target, Function::cast(dtype), std::slice::from_ref(source));
    }
    if let (Some(ahead), Some(step)) =
        (even_step(target, target.shape()), even_step(array, target.shape()))
    {
        let count = target.size() as usize;
        // SAFETY: both are on the host with so many places, and apart.
        unsafe {
            with_unit!(dtype.size(), Unit => copy_run::<Unit>((to, ahead), (from.cast_mut(), step), count))
        };
        return true;
    }
    let walk = Walk::in_memory_order(target.shape(), &[Some(target), Some(array)]);
    // SAFETY: both are on the host with these shapes, and apart.
    unsafe { walk.copy(dtype.size(), to, from) };
    true
}

fn fill(target: &Array, element: &Element) -> Option<()> {
    let walk = Walk::in_memory_order(target.shape(), &[Some(target)]);
    // SAFETY: the target is on the host, and the second slot stays on the element.
    unsafe { walk.copy(element.dtype.size(), target.ready_mut()?, element.bytes.as_ptr()) };
    Some(())
}

/// How the places after the last whole group are computed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tail {
    /// With some before them, again. The result is no operand.
    Overlapped,
    /// Alone, in registers.
    Staged,
}

/// A recipe with its arrays.
struct Job<'a> {
    recipe: &'a Recipe,
    words: &'a [u64],
    /// It is needed only if an array has no even step.
    walk: Option<&'a Walk>,
    /// The first elements of the result and of each operand.
    firsts: [*mut u8; SLOTS],
    /// For each of those, the bytes between neighbouring places if they are all the same.
    steps: [Option<isize>; SLOTS],
    room: *mut u64,
    /// The places of a whole tile.
    tile: usize,
}

impl Recipe {
    /// Fills `result`, to whose shape the arguments broadcast. Each is apart from it, or the same view.
    fn run(
        &self,
        operands: &Operands,
        arguments: &[Argument],
        result: &Array,
        tail: Tail,
    ) -> Option<()> {
        if self.tiles.is_empty() {
            return fill(result, &self.element(operands)?);
        }
        let mut slots = [None; SLOTS];
        let mut firsts = [std::ptr::null_mut(); SLOTS];
        slots[0] = Some(result);
        firsts[0] = result.ready_mut()?;
        for (index, argument) in arguments.iter().enumerate() {
            if let Argument::Array(array) = *argument {
                slots[index + 1] = Some(array);
                firsts[index + 1] = array.ready()?.cast_mut();
            }
        }
        let shape = result.shape();
        let mut steps = [Some(0); SLOTS];
        for (step, array) in steps.iter_mut().zip(slots) {
            if let Some(array) = array {
                *step = even_step(array, shape);
            }
        }
        let uneven;
        let mut walk = None;
        if steps.contains(&None) {
            uneven = Walk::in_memory_order(shape, &slots);
            steps = std::array::from_fn(|slot| uneven.step(slot));
            walk = Some(&uneven);
        }
        let mut room = Room(MaybeUninit::uninit());
        let room = room.0.as_mut_ptr().cast();
        let tile = (MOST_REGISTERS as u32 / self.registers as u32) as usize * GROUP;
        let _rounding = DefaultRounding::enter();
        self.with_words(operands, |words| {
            let job = Job { recipe: self, words, walk, firsts, steps, room, tile };
            let count = result.size() as usize;
            let mut start = 0;
            while start < count {
                // Whole groups go first, since routines can take those where they lie.
                if count - start < GROUP && start > 0 && tail == Tail::Overlapped {
                    start = count - GROUP;
                }
                let left = count - start;
                let len = if left < GROUP { left } else { tile.min(left - left % GROUP) };
                // SAFETY: the walk is over these arrays, and the room holds a tile for each register.
                unsafe { job.tile(start..start + len) }?;
                start += len;
            }
            Some(())
        })
    }
}

impl Job<'_> {
    /// The address of some places in an array, if routines can take them there.
    #[inline(always)]
    fn in_place(&self, slot: usize, places: &Range<usize>, size: usize) -> Option<*mut u8> {
        let suits = self.steps[slot] == Some(size as isize) && places.len() >= GROUP;
        suits.then(|| self.firsts[slot].wrapping_add(places.start * size))
    }

    /// Copies `size` bytes at each of some places between an array and a register.
    ///
    /// # Safety
    /// The terms of [`Walk::transfer`].
    #[inline(always)]
    unsafe fn transfer(
        &self,
        direction: Direction,
        (slot, first): (usize, *mut u8),
        places: Range<usize>,
        size: usize,
        register: *mut u8,
    ) {
        // SAFETY: the caller's terms.
        unsafe {
            let Some(step) = self.steps[slot] else {
                let walk = self.walk.expect("it is made for an uneven array");
                return walk.transfer(direction, (slot, first), places, size, register);
            };
            let strided = (first.wrapping_offset(places.start as isize * step), step);
            let dense = (register, size as isize);
            let (to, from) =
                if direction == Direction::Load { (dense, strided) } else { (strided, dense) };
            with_unit!(size, Unit => copy_run::<Unit>(to, from, places.len()));
        }
    }

    /// Computes some places: whole groups, or fewer than one. It gives `None` at a fault.
    ///
    /// # Safety
    /// The fields are as they say, and there are at most `tile` places.
    #[inline(always)]
    unsafe fn tile(&self, places: Range<usize>) -> Option<()> {
        let recipe = self.recipe;
        let len = places.len();
        let count = len.max(GROUP);
        let own = |register: usize| self.room.wrapping_add(register * self.tile).cast::<u8>();
        let mut registers = [MaybeUninit::<*mut u8>::uninit(); MOST_REGISTERS];
        let size = recipe.dtype.real().size();
        let mut is_stored = false;
        // SAFETY: a step reads only registers that earlier ones have filled for `count` places.
        unsafe {
            for (index, step) in recipe.tiles.iter().enumerate() {
                match *step {
                    TileStep::Load { operand, offset, size, to } => {
                        let slot = operand + 1;
                        let address = self.in_place(slot, &places, size).unwrap_or_else(|| {
                            let first = self.firsts[slot].wrapping_add(offset);
                            if len < GROUP {
                                // Spare lanes repeat an element, so they take no rare path that it does not.
                                repeat(own(to), first, size, GROUP);
                            }
                            self.transfer(
                                Direction::Load,
                                (slot, first),
                                places.clone(),
                                size,
                                own(to),
                            );
                            own(to)
                        });
                        registers[to].write(address);
                    }
                    TileStep::Repeat { word, size, fills_tile, to } => {
                        let count = if fills_tile { count } else { GROUP };
                        repeat(own(to), (&raw const self.words[word]).cast(), size, count);
                        registers[to].write(own(to));
                    }
                    TileStep::Run { ref routine, operands, repeats, size: operand_size, to } => {
                        let is_last = index + 1 == recipe.tiles.len() && recipe.results[..] == [to];
                        let direct = self.in_place(0, &places, size).filter(|_| is_last);
                        is_stored = direct.is_some();
                        let address = direct.unwrap_or(own(to));
                        let operand = |index: usize| {
                            let count = if repeats >> index & 1 == 1 { GROUP } else { count };
                            let first = registers[usize::from(operands[index])].assume_init();
                            Span::from_raw(first, count * operand_size, false)
                        };
                        routine.run(
                            operand,
                            Span::from_raw(address, count * routine.result_size(), true),
                            count,
                        );
                        registers[to].write(address);
                    }
                }
            }
            if let Some(fault) = recipe.fault {
                let flags = registers[fault].assume_init().cast::<u32>();
                if (0..len).any(|place| flags.add(place).read_unaligned() != 0) {
                    return None;
                }
            }
            for (part, &result) in recipe.results.iter().enumerate().filter(|_| !is_stored) {
                let first = self.firsts[0].wrapping_add(part * size);
                let values = registers[result].assume_init();
                // A function may give its operand as it is, and that may be the result's own view.
                if Some(values) != self.in_place(0, &places, size) {
                    self.transfer(Direction::Store, (0, first), places.clone(), size, values);
                }
            }
        }
        Some(())
    }
}

/// Fills a buffer with `count` copies of the `size` bytes at `from`.
///
/// # Safety
/// They can be read, and the aligned buffer has room.
#[inline(always)]
unsafe fn repeat(buffer: *mut u8, from: *const u8, size: usize, count: usize) {
    // SAFETY: the caller's terms.
    unsafe {
        with_unit!(size, Unit => {
            let value = from.cast::<Unit>().read_unaligned();
            (0..count).for_each(|index| buffer.cast::<Unit>().add(index).write(value));
        })
    }
}
