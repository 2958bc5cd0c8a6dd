//! Two registers as one of twice the lanes.

use std::ops::Range;

use super::Register;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Twice<V>(V, V);

/// Defines methods that act on each half alone.
macro_rules! by_half {
    ($($name:ident($($operand:ident),*);)+) => {$(
        #[inline(always)]
        fn $name(self, $($operand: Self),*) -> Self {
            Self(self.0.$name($($operand.0),*), self.1.$name($($operand.1),*))
        }
    )+};
}

impl<V: Register> Register for Twice<V> {
    type Real = V::Real;
    type Mask = [V::Mask; 2];

    by_half! {
        add(other);
        sub(other);
        mul(other);
        div(other);
        fma(b, c);
        fnma(b, c);
        abs();
        flip(signs);
        greater(other);
        canonical();
        swapped();
        evens();
        odds();
    }

    #[inline(always)]
    fn splat(x: V::Real) -> Self {
        Self(V::splat(x), V::splat(x))
    }

    #[inline(always)]
    fn pairs(pair: [V::Real; 2]) -> Self {
        Self(V::pairs(pair), V::pairs(pair))
    }

    #[inline(always)]
    fn mask(Range { start, end }: Range<usize>) -> Self::Mask {
        let low = V::mask(start.min(V::LANES)..end.min(V::LANES));
        [low, V::mask(start.saturating_sub(V::LANES)..end.saturating_sub(V::LANES))]
    }

    #[inline(always)]
    unsafe fn load_masked(from: *const V::Real, [low, high]: Self::Mask) -> Self {
        // SAFETY: the caller's terms.
        unsafe {
            Self(V::load_masked(from, low), V::load_masked(from.wrapping_add(V::LANES), high))
        }
    }

    #[inline(always)]
    unsafe fn store_some(self, to: *mut V::Real, count: usize) {
        // SAFETY: the caller's terms.
        unsafe {
            if count < V::LANES {
                return self.0.store_some(to, count);
            }
            self.0.store(to);
            self.1.store_some(to.add(V::LANES), count - V::LANES);
        }
    }

    #[inline(always)]
    unsafe fn load_singles(from: *const f32, count: usize) -> Self {
        let rest = count.saturating_sub(V::LANES);
        // SAFETY: the caller's terms.
        unsafe {
            Self(V::load_singles(from, count), V::load_singles(from.wrapping_add(V::LANES), rest))
        }
    }

    #[inline(always)]
    fn equal_lanes(self, other: Self) -> u32 {
        self.0.equal_lanes(other.0) | self.1.equal_lanes(other.1) << V::LANES
    }

    #[inline(always)]
    fn select([low, high]: Self::Mask, chosen: Self, other: Self) -> Self {
        Self(V::select(low, chosen.0, other.0), V::select(high, chosen.1, other.1))
    }

    #[inline(always)]
    fn exchange(self, other: Self, size: usize) -> [Self; 2] {
        if size == V::LANES {
            return [Self(self.0, other.0), Self(self.1, other.1)];
        }
        let low = self.0.exchange(other.0, size);
        let high = self.1.exchange(other.1, size);
        [Self(low[0], high[0]), Self(low[1], high[1])]
    }
}
