//! An array as a register. With 16 bytes, the compiler makes it one of NEON's. With one or two
//! lanes, it is also a single element.

use std::ops::Range;

use super::{Real, Register};

/// The array whose lane `$lane` is `$value`.
macro_rules! lanes {
    ($lane:ident => $value:expr) => {{
        let mut lanes = [R::ZERO; N];
        let mut $lane = 0;
        while $lane < N {
            lanes[$lane] = $value;
            $lane += 1;
        }
        lanes
    }};
}

/// Defines methods by the value of lane `$lane`.
macro_rules! by_lane {
    ($lane:ident; $($name:ident $parameters:tt = $value:expr;)+) => {$(
        #[inline(always)]
        fn $name $parameters -> Self {
            lanes!($lane => $value)
        }
    )+};
}

impl<R: Real, const N: usize> Register for [R; N] {
    type Real = R;
    /// The first lane, and the one after the last.
    type Mask = [usize; 2];

    by_lane! { i;
        splat(x: R) = x;
        pairs(pair: [R; 2]) = pair[i % 2];
        add(self, other: Self) = self[i] + other[i];
        sub(self, other: Self) = self[i] - other[i];
        mul(self, other: Self) = self[i] * other[i];
        div(self, other: Self) = self[i] / other[i];
        fma(self, b: Self, c: Self) = self[i].fused(b[i], c[i]);
        fnma(self, b: Self, c: Self) = (-self[i]).fused(b[i], c[i]);
        abs(self) = self[i].magnitude();
        flip(self, signs: Self) = self[i].signed(signs[i]);
        greater(self, other: Self) = if self[i] > other[i] { self[i] } else { other[i] };
        select(mask: [usize; 2], chosen: Self, other: Self) =
            if mask[0] <= i && i < mask[1] { chosen[i] } else { other[i] };
        canonical(self) = self[i].with_canonical_nan();
        swapped(self) = self[(i ^ 1) % N];
        evens(self) = self[i & !1];
        odds(self) = self[(i | 1) % N];
    }

    #[inline(always)]
    fn mask(lanes: Range<usize>) -> [usize; 2] {
        [lanes.start, lanes.end]
    }

    #[inline(always)]
    unsafe fn load_masked(from: *const R, [start, end]: [usize; 2]) -> Self {
        // SAFETY: the caller's terms.
        unsafe {
            lanes!(i => if start <= i && i < end { from.wrapping_add(i).read_unaligned() } else { R::ZERO })
        }
    }

    #[inline(always)]
    unsafe fn store_some(self, to: *mut R, count: usize) {
        for (i, lane) in self.into_iter().enumerate().take(N - 1) {
            if i < count {
                // SAFETY: the caller's terms.
                unsafe { to.add(i).write_unaligned(lane) }
            }
        }
    }

    #[inline(always)]
    unsafe fn load_singles(from: *const f32, count: usize) -> Self {
        // SAFETY: the caller's terms.
        unsafe {
            lanes!(i => if i < count { from.add(i).read_unaligned().into() } else { R::ZERO })
        }
    }

    #[inline(always)]
    fn equal_lanes(self, other: Self) -> u32 {
        (0..N).fold(0, |bits, i| bits | u32::from(self[i] == other[i]) << i)
    }

    #[inline(always)]
    fn exchange(self, other: Self, size: usize) -> [Self; 2] {
        let low = lanes!(i => if i & size == 0 { self[i] } else { other[(i ^ size) % N] });
        let high = lanes!(i => if i & size == 0 { self[(i ^ size) % N] } else { other[i] });
        [low, high]
    }
}
