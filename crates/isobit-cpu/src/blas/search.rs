//! `amax`.
#![allow(clippy::missing_safety_doc)]

use isobit_simd::Isa;

use super::register::{Real, Register};
use super::{Element, RawVector, Vectorised};

/// The reals whose greatest key is found at once. Only the best such piece is read again.
const PIECE: usize = 1024;
/// Fewer elements are sooner compared one by one.
const FEW: usize = 8;

/// The index of the first element with the greatest `|re| + |im|`. A NaN is chosen only if it is
/// the first element. No elements give 0.
#[inline(always)]
pub unsafe fn amax<T: Element>(isa: Isa, x: RawVector<T>) -> usize {
    if x.len < 2 {
        return 0;
    }
    // SAFETY: the module's terms.
    unsafe {
        let key = |index| keys::<T, T>(x.at(index).read_unaligned()).first_lane();
        let mut best = key(0);
        if x.step == 1 && x.len >= FEW && !f64::is_nan(best.into()) {
            return Search(x).run(isa);
        }
        let mut chosen = 0;
        for index in 1..x.len {
            if key(index) > best {
                (best, chosen) = (key(index), index);
            }
        }
        chosen
    }
}

/// In each lane, the key of its element.
#[inline(always)]
fn keys<T: Element, V: Register>(x: V) -> V {
    if T::IS_COMPLEX { x.abs().add(x.abs().swapped()) } else { x.abs() }
}

/// Neighbours, of which the first is no NaN.
struct Search<T>(RawVector<T>);

impl<T: Element> Vectorised for Search<T> {
    type Real = T::Real;
    type Output = usize;

    #[inline(always)]
    unsafe fn on<V: Register<Real = T::Real>>(&self) -> usize {
        let x = self.0.first.cast::<T::Real>();
        let count = self.0.len * T::PARTS;
        let mut best = -T::Real::ONE;
        let mut at = 0;
        // SAFETY: each load ends with the vector.
        unsafe {
            let mut done = 0;
            while done < count {
                let start = done;
                let end = count.min(start + PIECE);
                let mut tops = [V::zero(); 4];
                while done + 4 * V::LANES <= end {
                    for top in &mut tops {
                        *top = keys::<T, V>(V::load(x.add(done))).greater(*top);
                        done += V::LANES;
                    }
                }
                let mut top = tops[0].greater(tops[1]).greater(tops[2].greater(tops[3]));
                while done < end {
                    top = keys::<T, V>(V::load_first(x.add(done), end - done)).greater(top);
                    done += V::LANES;
                }
                for size in [8, 4, 2, 1] {
                    if size < V::LANES {
                        let [low, high] = top.exchange(top, size);
                        top = low.greater(high);
                    }
                }
                if top.first_lane() > best {
                    (best, at) = (top.first_lane(), start);
                }
            }
            while at < count {
                let keys = keys::<T, V>(V::load_first(x.add(at), count - at));
                match keys.equal_lanes(V::splat(best)) {
                    0 => at += V::LANES,
                    found => return (at + found.trailing_zeros() as usize) / T::PARTS,
                }
            }
        }
        0
    }
}
