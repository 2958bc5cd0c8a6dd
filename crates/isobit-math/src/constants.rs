//! Numbers that differ between f32 and f64. `python3 -m tools.fit` writes the fitted ones.

use crate::Lanes;

/// A number for f32 lanes, then one for f64 lanes.
#[derive(Clone, Copy, Debug)]
pub struct Constant(pub f64, pub f64);

impl Constant {
    /// The value for lanes `L`.
    #[inline(always)]
    pub const fn of<L: Lanes>(self) -> f64 {
        if L::DOUBLE { self.1 } else { self.0 }
    }
}

/// Coefficients for f32 lanes, then for f64 lanes, lowest power first.
#[derive(Debug)]
pub struct Polynomial(pub &'static [f64], pub &'static [f64]);

impl Polynomial {
    /// The coefficients for lanes `L`.
    #[inline(always)]
    pub const fn of<L: Lanes>(&self) -> &'static [f64] {
        if L::DOUBLE { self.1 } else { self.0 }
    }
}

/// Entries for [`Int::lookup`](crate::Int::lookup). Up to 32 f32 or 16 f64 entries are looked up in
/// registers; longer tables are gathered from memory, which is several times slower.
#[derive(Debug)]
pub struct Table {
    single: &'static [f32],
    double: &'static [f64],
}

impl Table {
    /// A table from its entries for each width. A width that never reads it has none.
    ///
    /// # Panics
    /// While compiling, if a length is not a power of two.
    pub const fn new(single: &'static [f32], double: &'static [f64]) -> Self {
        assert!(single.len().count_ones() <= 1 && double.len().count_ones() <= 1);
        Self { single, double }
    }

    /// The entries for f32 lanes.
    #[inline(always)]
    pub const fn single(&self) -> &'static [f32] {
        self.single
    }

    /// The entries for f64 lanes.
    #[inline(always)]
    pub const fn double(&self) -> &'static [f64] {
        self.double
    }
}
