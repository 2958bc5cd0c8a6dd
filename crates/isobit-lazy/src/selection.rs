//! The elements that a mask selects.
//!
//! A selection waits like any other call, since `x[mask] = f(x[mask], y[mask])` needs none: it is
//! `where(mask, f(x, y), x)`, which has the same bits and fuses.
#![allow(unsafe_code)]

use std::rc::Rc;

use foldhash::HashMap;
use isobit::{DType, Kind, Result};
use smallvec::smallvec;

use crate::geometry::Geometry;
use crate::memory::{Block, Memory};
use crate::record::broadcast_result;
use crate::run::Company;
use crate::signature::{Role, Signature, Typing};
use crate::value::{Operand, Operands, Read, Value};
use crate::{Argument, Array, Engine, Function, short};

/// What selecting and putting back cost, in additions: for each flag, and for each element that is taken.
const COST_A_FLAG: u64 = 24;
const COST_AN_ELEMENT: u64 = 200;
/// The first word of a selection's key. No call's key starts so.
const KEY: u64 = u64::MAX;
/// The size of the largest element.
const SPARE_BYTES: u64 = 16;
/// A mask with more flags than this for each that is set is sparse.
const SPARSE: u64 = 24;

impl Read {
    /// The address of the first element, which is on the host.
    fn first(&self) -> *const u8 {
        self.value.address.get().wrapping_offset(self.geometry.offset as isize)
    }

    /// The flags of a dense mask that is on the host, and that no other library can reach.
    fn flags(&self) -> &[u8] {
        assert!(self.value.is_on_host());
        // SAFETY: the view is checked, and nothing writes a value that is being read.
        unsafe { std::slice::from_raw_parts(self.first(), self.geometry.size() as usize) }
    }
}

pub fn count_true(flags: &[u8]) -> u64 {
    // Counting in bytes takes a whole register of flags at a time.
    let in_block =
        |block: &[u8]| block.iter().fold(0_u8, |count, &flag| count.wrapping_add(flag.min(1)));
    flags.chunks(224).map(|block| u64::from(in_block(block))).sum()
}

/// Copies the elements whose flags are set.
///
/// # Safety
/// `from` has an element for each flag, and `to` has room for one more than are copied.
unsafe fn compress<const SIZE: usize>(flags: &[u8], from: *const u8, to: *mut u8) {
    const GROUP: usize = 16;
    let mut from = from.cast::<[u8; SIZE]>();
    let mut to = to.cast::<[u8; SIZE]>();
    let (groups, rest) = flags.as_chunks::<GROUP>();
    // SAFETY: the caller's terms. An element that is not taken is written, and then overwritten.
    unsafe {
        let one_by_one = |flags: &[u8], from: *const [u8; SIZE], mut to: *mut [u8; SIZE]| {
            for (place, &flag) in flags.iter().enumerate() {
                to.write(from.add(place).read());
                to = to.add(usize::from(flag != 0));
            }
            to
        };
        for group in groups {
            if *group == [1; GROUP] {
                to.copy_from_nonoverlapping(from, GROUP);
                to = to.add(GROUP);
            } else if *group != [0; GROUP] {
                to = one_by_one(group, from, to);
            }
            from = from.add(GROUP);
        }
        one_by_one(rest, from, to);
    }
}

/// The flags that are looked at together, as the bits of a word.
const WORD: usize = 64;

/// A bit for each flag that is set.
#[inline(always)]
fn bits_of(flags: &[u8; WORD]) -> u64 {
    const LOW: u64 = u64::from_ne_bytes([0x7f; 8]);
    /// Multiplying by it brings the top bits of the eight bytes together in the last.
    const GATHERING: u64 = 0x0002_0408_1020_4081;
    let words = flags.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
    if words.clone().fold(0, |any, word| any | word) == 0 {
        return 0;
    }
    words.enumerate().fold(0, |bits, (index, word)| {
        let tops = (((word & LOW) + LOW) | word) & !LOW;
        bits | (tops.wrapping_mul(GATHERING) >> 56) << (8 * index)
    })
}

/// [`compress`] for few set flags. It reads no other element.
///
/// # Safety
/// The terms of [`compress`].
unsafe fn compress_sparse<const SIZE: usize>(flags: &[u8], from: *const u8, to: *mut u8) {
    /// So many places are listed before any is read, so that their misses in the cache overlap.
    const LISTED: usize = 256;
    let from = from.cast::<[u8; SIZE]>();
    let mut to = to.cast::<[u8; SIZE]>();
    let (words, rest) = flags.as_chunks::<WORD>();
    let mut last = [0; WORD];
    last[..rest.len()].copy_from_slice(rest);
    let mut places = [0; LISTED + WORD];
    let mut count = 0;
    for index in 0..=words.len() {
        let mut bits = bits_of(words.get(index).unwrap_or(&last));
        while bits != 0 {
            places[count] = index * WORD + bits.trailing_zeros() as usize;
            count += 1;
            bits &= bits - 1;
        }
        if count >= LISTED || index == words.len() {
            for &place in &places[..std::mem::take(&mut count)] {
                // SAFETY: the caller's terms, and the flag at this place is set.
                unsafe {
                    to.write(from.add(place).read());
                    to = to.add(1);
                }
            }
        }
    }
}

/// The array and the mask of a pending selection.
fn operands_of(value: &Value) -> Option<[Read; 2]> {
    let node = value.node().filter(|node| node.signature.role == Role::Selecting)?;
    let mut reads = node.reads().cloned();
    Some([reads.next()?, reads.next()?])
}

/// Elementwise calls on selections, recorded again on the whole arrays.
struct Widening<'a> {
    engine: &'a Engine,
    mask: &'a Read,
    known: HashMap<*const Value, Read>,
    /// The operations at each place.
    cost: u64,
    /// How many elements the mask selects, once a selection has been met.
    count: Option<u64>,
}

impl Widening<'_> {
    /// The whole array that has a pending value's elements where the mask is true.
    fn whole(&mut self, value: &Rc<Value>) -> Option<Read> {
        if let Some(known) = self.known.get(&Rc::as_ptr(value)) {
            return Some(known.clone());
        } else if let Some([array, mask]) = operands_of(value) {
            let is_alike = mask.first() == self.mask.first() || mask.flags() == self.mask.flags();
            self.count = Some(value.geometry.size());
            return (is_alike && mask.geometry.shape == self.mask.geometry.shape).then_some(array);
        }
        let node = value.node().filter(|node| node.signature.role == Role::Elementwise)?;
        let mut operands = Operands::new();
        for operand in &node.operands {
            operands.push(match operand {
                Operand::Read(read) if read.geometry.rank() > 0 => {
                    Operand::Read(self.whole(Some(&read.value).filter(|_| read.is_plain())?)?)
                }
                number => number.clone(),
            });
        }
        self.cost += u64::from(node.signature.cost);
        let geometry = broadcast_result(value.geometry.dtype, &operands).ok()?;
        let whole =
            self.engine.leave_pending(&node.signature, operands, geometry.clone(), value.device);
        let whole = Read { value: whole.ok()?, geometry };
        self.known.insert(Rc::as_ptr(value), whole.clone());
        Some(whole)
    }
}

impl Engine {
    /// The computed mask, if it is a large and dense one of the host, with a flag for each element.
    fn usable_mask(&self, array: &Array, mask: &Array) -> Result<Option<Read>> {
        let suits = mask.dtype() == DType::Bool
            && mask.shape() == array.shape()
            && mask.size() > short::LIMIT
            && mask.is_c_contiguous()
            && !self.is_gpu(array.device())
            && !self.is_gpu(mask.device());
        if suits {
            self.compute(&[mask])?;
        }
        Ok((suits && !mask.is_shared()).then(|| mask.read()))
    }

    /// NumPy's `array[mask]`, if both are large and dense arrays of the host with one shape.
    pub fn select(&self, array: &Array, mask: &Array) -> Result<Option<Array>> {
        let mask = if array.is_c_contiguous() { self.usable_mask(array, mask)? } else { None };
        let Some(mask) = mask else { return Ok(None) };
        let dtype = array.dtype();
        let key = [KEY, dtype as u64];
        let known = self.signatures.borrow_mut().get(&key);
        let signature = match known {
            Some(Typing::Results(results)) => results[0].clone(),
            _ => {
                let new = Rc::new(Signature::of_selection(self.new_number(), dtype)?);
                self.signatures.borrow_mut().insert(&key, Typing::Results([new.clone()].into()));
                new
            }
        };
        let geometry = Geometry::row_major(dtype, smallvec![count_true(mask.flags())]);
        let operands = [array.read(), mask].map(Operand::Read).into();
        let selected =
            Array::of(self.leave_pending(&signature, operands, geometry, array.device())?);
        self.after_recording(std::slice::from_ref(&selected))?;
        Ok(Some(selected))
    }

    /// Computes a value if it is a pending selection.
    pub(crate) fn complete_selection(&self, value: &Value) -> Result<()> {
        let Some([array, mask]) = operands_of(value) else { return Ok(()) };
        self.compute_with(std::slice::from_ref(&array.value), Company::None)?;
        let block = Block::unfilled(value.bytes + SPARE_BYTES)?;
        let is_sparse = value.geometry.size() < mask.geometry.size() / SPARSE;
        fn chosen<const SIZE: usize>(is_sparse: bool) -> unsafe fn(&[u8], *const u8, *mut u8) {
            if is_sparse { compress_sparse::<SIZE> } else { compress::<SIZE> }
        }
        let compress = match value.geometry.dtype.size() {
            1 => chosen::<1>(is_sparse),
            2 => chosen::<2>(is_sparse),
            4 => chosen::<4>(is_sparse),
            8 => chosen::<8>(is_sparse),
            _ => chosen::<16>(is_sparse),
        };
        // SAFETY: the array is dense, on the host and as large as the mask, which has not changed since
        // it was counted.
        unsafe { compress(mask.flags(), array.first(), block.start()) };
        value.complete(Memory { host: Some(block), ..Memory::default() });
        Ok(())
    }

    /// NumPy's `target[mask] = source`, if the source is pending elementwise work on selections by an
    /// equal mask, and is quicker to do at every place. Gives whether it has written.
    pub fn assign_selected(&self, target: &Array, mask: &Array, source: &Array) -> Result<bool> {
        let drops_part =
            source.dtype().kind() == Kind::Complex && target.dtype().kind() != Kind::Complex;
        let suits =
            source.is_pending() && !drops_part && !target.geometry.layout()?.overlaps_itself();
        let flags = if suits { self.usable_mask(target, mask)? } else { None };
        let (Some(flags), source) = (flags, source.read()) else { return Ok(false) };
        let mut widening = Widening {
            engine: self,
            mask: &flags,
            known: HashMap::default(),
            cost: 0,
            count: None,
        };
        let whole = widening.whole(&source.value).filter(|_| source.is_plain());
        let (Some(whole), Some(count)) = (whole, widening.count) else { return Ok(false) };
        let size = target.size();
        if *source.geometry.shape != [count]
            || widening.cost * size > COST_A_FLAG * size + COST_AN_ELEMENT * count
        {
            return Ok(false);
        }
        drop(widening);
        let chosen = {
            let whole = Array::new(whole.value, whole.geometry);
            let cast =
                self.elementwise(Function::cast(target.dtype()), &[Argument::Array(&whole)])?;
            self.elementwise(
                Function::named("where")?,
                &[mask, &cast, target].map(Argument::Array),
            )?
        };
        self.assign(target, &Argument::Array(&chosen))?;
        Ok(true)
    }
}
