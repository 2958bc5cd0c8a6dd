//! A truth value in each lane.

use super::{Float, Int, Lanes, operators};

/// The result of a comparison. Combine masks with `&`, `|` and `!`.
#[derive(Clone, Copy)]
pub struct Mask<L: Lanes>(pub L::M);

operators!(Mask: BitAnd bitand both, BitOr bitor either);

impl<L: Lanes> std::ops::Not for Mask<L> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self(L::not(self.0))
    }
}

impl<L: Lanes> Mask<L> {
    /// `a` where this holds, else `b`.
    #[inline(always)]
    pub fn select(self, a: impl Into<Float<L>>, b: impl Into<Float<L>>) -> Float<L> {
        Float(L::select(self.0, a.into().0, b.into().0))
    }

    /// `a` where this holds, else `b`.
    #[inline(always)]
    pub fn select_int(self, a: impl Into<Int<L>>, b: impl Into<Int<L>>) -> Int<L> {
        Int(L::int_select(self.0, a.into().0, b.into().0))
    }

    /// [`Mask::select`] on each element.
    #[inline(always)]
    pub fn select_all<const N: usize>(
        self,
        a: [Float<L>; N],
        mut b: [Float<L>; N],
    ) -> [Float<L>; N] {
        for i in 0..N {
            b[i] = self.select(a[i], b[i]);
        }
        b
    }

    /// The function behind [`rare!`](crate::rare).
    #[inline(always)]
    pub fn rare<const N: usize>(
        self,
        usual: [Float<L>; N],
        slow: impl FnOnce() -> [Float<L>; N],
    ) -> [Float<L>; N] {
        L::rare(self.0, usual, slow)
    }
}
