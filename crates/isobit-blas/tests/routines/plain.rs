//! The orders of docs/blas.md and docs/blas-orders.md, as plain loops.

use std::ops::Range;

use isobit::{DType, f16};

pub type Number = isobit::Complex<f64>;
pub type Rows = Vec<Vec<Number>>;
pub const ZERO: Number = Number::new(0.0, 0.0);
pub const ONE: Number = Number::new(1.0, 0.0);

/// An element of a matrix, as a product sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    Absent,
    One,
    Real(f64),
    Any(Number),
}

impl Entry {
    pub fn value(self) -> Number {
        match self {
            Self::Absent => ZERO,
            Self::One => ONE,
            Self::Real(x) => x.into(),
            Self::Any(x) => x,
        }
    }
}

/// Arithmetic in the precision of a type.
#[derive(Clone, Copy)]
pub struct Type(pub DType);

impl Type {
    pub fn is_complex(self) -> bool {
        self.0 != self.0.real()
    }

    /// For `+`, `*` and `/`, rounding to f64 and then to f32 is the same as rounding once.
    pub fn round(self, x: f64) -> f64 {
        if self.0.real() == DType::F64 { x } else { (x as f32).into() }
    }

    pub fn fma(self, a: f64, b: f64, c: f64) -> f64 {
        match self.0.real() {
            DType::F64 => a.mul_add(b, c),
            _ => (a as f32).mul_add(b as f32, c as f32).into(),
        }
    }

    pub fn stored(self, x: Number) -> Number {
        match self.0 {
            DType::F16 => f16::from_f32(x.re as f32).to_f64().into(),
            _ => Number::new(
                self.round(x.re),
                if self.is_complex() { self.round(x.im) } else { 0.0 },
            ),
        }
    }

    pub fn real_fma(self, a: f64, x: Number, sum: Number) -> Number {
        Number::new(self.fma(a, x.re, sum.re), self.fma(a, x.im, sum.im))
    }

    pub fn complex_fma(self, a: Number, x: Number, mut sum: Number) -> Number {
        if self.is_complex() {
            sum = Number::new(self.fma(-a.im, x.im, sum.re), self.fma(a.im, x.re, sum.im));
        }
        self.real_fma(a.re, x, sum)
    }

    pub fn times(self, a: Number, x: Number) -> Number {
        let product = |a: f64, b: f64| self.round(a * b);
        if a.im == 0.0 {
            return Number::new(product(a.re, x.re), product(a.re, x.im));
        }
        Number::new(
            self.fma(a.re, x.re, -product(a.im, x.im)),
            self.fma(a.re, x.im, product(a.im, x.re)),
        )
    }

    /// `alpha total + beta c`, as it is stored.
    pub fn scale(self, alpha: Number, total: Number, beta: Number, c: Number) -> Number {
        let old = if beta == ZERO { ZERO } else { self.times(beta, c) };
        self.stored(match alpha.im {
            0.0 => self.real_fma(alpha.re, total, old),
            _ => self.complex_fma(alpha, total, old),
        })
    }

    fn divide(self, x: Number, by: Number) -> Number {
        let over = |a: f64, b: f64| self.round(a / b);
        if by.im == 0.0 {
            return Number::new(over(x.re, by.re), over(x.im, by.re));
        }
        if by.re.abs() < by.im.abs() {
            // Both times -i.
            return self.divide(Number::new(x.im, -x.re), Number::new(by.im, -by.re));
        }
        let r = over(by.im, by.re);
        let d = self.fma(by.im, r, by.re);
        Number::new(over(self.fma(x.im, r, x.re), d), over(self.fma(-x.re, r, x.im), d))
    }

    /// One chain over a row.
    pub fn chain(self, row: &[Entry], x: impl Fn(usize) -> Number) -> Number {
        row.iter().enumerate().fold(ZERO, |sum, (p, entry)| match *entry {
            Entry::Absent => sum,
            Entry::One => self.real_fma(1.0, x(p), sum),
            Entry::Real(a) => self.real_fma(a, x(p), sum),
            Entry::Any(a) => self.complex_fma(a, x(p), sum),
        })
    }

    /// A dense product's total: gemm has 1 lane, and gemv 32.
    pub fn total(self, lanes: usize, row: &[Entry], x: impl Fn(usize) -> Number) -> Number {
        let sum = |left: fn(Number) -> f64, right: fn(Number) -> f64| {
            row.chunks(4096).enumerate().fold(0.0, |total, (block, entries)| {
                let mut lane = [0.0; 32];
                for (p, entry) in entries.iter().enumerate() {
                    let x = right(x(4096 * block + p));
                    lane[p % lanes] = self.fma(left(entry.value()), x, lane[p % lanes]);
                }
                for half in [16, 8, 4, 2, 1].into_iter().filter(|&half| half < lanes) {
                    (0..half).for_each(|l| lane[l] = self.round(lane[l] + lane[l + half]));
                }
                self.round(total + lane[0])
            })
        };
        let [re, im]: [fn(Number) -> f64; 2] = [|z| z.re, |z| z.im];
        match self.is_complex() {
            true => Number::new(
                self.round(sum(re, re) - sum(im, im)),
                self.round(sum(re, im) + sum(im, re)),
            ),
            false => sum(re, re).into(),
        }
    }
}

/// A triangular matrix, and one column that it is applied to.
pub struct Triangular<'a> {
    pub arithmetic: Type,
    pub a: &'a [Vec<Entry>],
    pub lower: bool,
    /// The lanes of the products between blocks, if it is halved.
    pub lanes: Option<usize>,
}

impl Triangular<'_> {
    fn halves(&self, rows: &Range<usize>) -> Option<(usize, [Range<usize>; 2])> {
        let cut = rows.start + rows.len().div_ceil(64) / 2 * 64;
        let (top, bottom) = (rows.start..cut, cut..rows.end);
        let lanes = self.lanes.filter(|_| rows.len() > 64)?;
        Some((lanes, if self.lower { [top, bottom] } else { [bottom, top] }))
    }

    fn update(
        &self,
        lanes: usize,
        alpha: Number,
        [first, rest]: &[Range<usize>; 2],
        x: &mut [Number],
    ) {
        for i in rest.clone() {
            let total =
                self.arithmetic.total(lanes, &self.a[i][first.clone()], |p| x[first.start + p]);
            x[i] = self.arithmetic.scale(alpha, total, ONE, x[i]);
        }
    }

    pub fn solve(&self, rows: Range<usize>, x: &mut [Number]) {
        if let Some((lanes, halves)) = self.halves(&rows) {
            self.solve(halves[0].clone(), x);
            self.update(lanes, -ONE, &halves, x);
            return self.solve(halves[1].clone(), x);
        }
        let order: Vec<_> = if self.lower { rows.collect() } else { rows.rev().collect() };
        for (done, &i) in order.iter().enumerate() {
            for &j in order[..done].iter().filter(|&&j| self.a[i][j] != Entry::Absent) {
                x[i] = self.arithmetic.complex_fma(-self.a[i][j].value(), x[j], x[i]);
            }
            x[i] = self.arithmetic.divide(x[i], self.a[i][i].value());
        }
    }

    pub fn multiply(&self, alpha: Number, rows: Range<usize>, x: &mut [Number]) {
        if let Some((lanes, halves)) = self.halves(&rows) {
            self.multiply(alpha, halves[1].clone(), x);
            self.update(lanes, alpha, &halves, x);
            return self.multiply(alpha, halves[0].clone(), x);
        }
        let old = x[rows.clone()].to_vec();
        for i in rows.clone() {
            let sum = self.arithmetic.chain(&self.a[i][rows.clone()], |p| old[p]);
            x[i] = self.arithmetic.scale(alpha, sum, ZERO, ZERO);
        }
    }
}
