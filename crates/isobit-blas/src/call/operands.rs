//! From a call's numbers to checked operands.

use std::ptr::{null_mut, with_exposed_provenance_mut};

use isobit::{DType, Triangle};

use super::{Call, Fault, Parameter as P, Routine};
use crate::{Diagonal, Matrix};

type Checked<'a> = Result<Matrix<'a>, Fault>;

impl<'a> Call<'a> {
    #[inline]
    pub(super) fn is_row_major(&self) -> bool {
        self.get(P::Layout) == 101
    }

    #[inline]
    pub(super) fn is_left(&self) -> bool {
        self.get(P::Side) == 141
    }

    #[inline]
    pub(super) fn triangle(&self) -> Triangle {
        if self.get(P::Uplo) == 121 { Triangle::Upper } else { Triangle::Lower }
    }

    #[inline]
    pub(super) fn diagonal(&self) -> Diagonal {
        if self.get(P::Diag) == 132 { Diagonal::Unit } else { Diagonal::Stored }
    }

    #[inline]
    pub(super) fn is_transposed(&self, trans: P) -> bool {
        self.get(trans) != 111
    }

    /// Whether the option `trans` also conjugates.
    #[inline]
    pub(super) fn is_conjugated(&self, trans: P) -> bool {
        match self.routine {
            // These have one way to transpose, which CLBlast takes under either code.
            Routine::Herk | Routine::Her2k => self.is_transposed(trans),
            Routine::Syrk | Routine::Syr2k => false,
            _ => self.get(trans) == 113,
        }
    }

    /// The columns of an operand, which start `start` elements from where it was given.
    #[inline]
    fn columns(
        &self,
        operand: P,
        dtype: DType,
        start: i128,
        shape: [i64; 2],
        strides: [i64; 2],
    ) -> Checked<'a> {
        let size = dtype.size() as i128;
        let given = self.get(operand);
        let (memory, origin, room) = match self.buffers.iter().find(|(name, _)| *name == operand) {
            Some((_, buffer)) => {
                // An offset counts elements of the call's type, even that of a real result.
                let scale = if dtype.is_float() { self.dtype.size() as i128 / size } else { 1 };
                ((Some(buffer), null_mut()), i128::from(given as u64) * scale, buffer.size().into())
            }
            None => {
                ((None, with_exposed_provenance_mut(given as usize)), start, i128::from(i64::MAX))
            }
        };
        if shape[0] > 0 && shape[1] > 0 {
            let reach = |axis: usize| i128::from(shape[axis] - 1) * i128::from(strides[axis]);
            let reaches = [reach(0), reach(1), self.batch_reach(operand)];
            let side = |sign: i128| {
                reaches
                    .iter()
                    .filter(|r| r.signum() == sign)
                    .fold(origin, |sum, r| sum.saturating_add(*r))
            };
            if side(-1) < 0 || side(1).saturating_add(1).saturating_mul(size) > room {
                return Err(Fault::Room(operand));
            }
        }
        Ok(Matrix::full(dtype, memory, origin as i64, shape, strides))
    }

    /// The distance from the first matrix of a batch to the last.
    #[inline]
    fn batch_reach(&self, operand: P) -> i128 {
        let Some((count, distances)) = self.batch else { return 0 };
        let index = [P::A, P::B].iter().position(|&each| each == operand).unwrap_or(2);
        i128::from(count.saturating_sub(1)) * i128::from(distances[index])
    }

    /// `count` numbers in a row.
    #[inline]
    pub(super) fn numbers(&self, operand: P, dtype: DType, count: i64) -> Checked<'a> {
        self.columns(operand, dtype, 0, [count, 1], [1, 1])
    }

    /// The vector `X`, `Y` or `Z`. With a negative increment, Netlib's is given by its last element.
    #[inline]
    pub(super) fn vector(&self, operand: P, n: i64) -> Checked<'a> {
        let increment = match operand {
            P::X => P::IncX,
            P::Y => P::IncY,
            _ => P::IncZ,
        };
        let step = self.get(increment);
        let is_level_1 = !self.has(P::A) && !self.has(P::Ap);
        if step == 0 && !(is_level_1 && self.buffers.is_empty()) {
            return Err(Fault::Value(increment));
        }
        let start = i128::from((n - 1).max(0)) * -i128::from(step.min(0));
        self.columns(operand, self.dtype, start, [n, 1], [step, 1])
    }

    /// The columns of `A`, `B` or `C` as they lie in memory.
    #[inline]
    fn stored(&self, operand: P, shape: [i64; 2]) -> Checked<'a> {
        let leading = operand.leading_dimension();
        if self.get(leading) < shape[0].max(1) {
            return Err(Fault::Value(leading));
        }
        self.columns(operand, self.dtype, 0, shape, [1, self.get(leading)])
    }

    /// A matrix in full storage.
    #[inline]
    pub(super) fn dense(&self, operand: P, [rows, columns]: [i64; 2]) -> Checked<'a> {
        match self.is_row_major() {
            true => self.stored(operand, [columns, rows]).map(Matrix::transposed),
            false => self.stored(operand, [rows, columns]),
        }
    }

    /// A matrix in full storage that has this shape after the option `trans`.
    #[inline]
    pub(super) fn turned(&self, operand: P, trans: P, [rows, columns]: [i64; 2]) -> Checked<'a> {
        let shape = if self.is_transposed(trans) { [columns, rows] } else { [rows, columns] };
        Ok(self.turn(trans, self.dense(operand, shape)?))
    }

    #[inline]
    pub(super) fn turn(&self, trans: P, matrix: Matrix<'a>) -> Matrix<'a> {
        let matrix = if self.is_transposed(trans) { matrix.transposed() } else { matrix };
        if self.is_conjugated(trans) { matrix.conjugated() } else { matrix }
    }

    /// `A` in band storage. Row by row, that is the storage of its transpose.
    #[inline]
    pub(super) fn band(
        &self,
        [mut rows, mut columns]: [i64; 2],
        below: i64,
        mut above: i64,
    ) -> Checked<'a> {
        let height = below.checked_add(above).and_then(|sum| sum.checked_add(1));
        if self.is_row_major() {
            (rows, columns, above) = (columns, rows, below);
        }
        let stored = self.stored(P::A, [height.ok_or(Fault::Value(P::Lda))?, columns])?;
        let band = stored.band(rows as u64, above as u64)?;
        Ok(if self.is_row_major() { band.transposed() } else { band })
    }

    /// The square matrix of a level 2 routine, in full, band or packed storage.
    #[inline]
    pub(super) fn square(&self) -> Checked<'a> {
        let n = self.get(P::N);
        let k = self.get(P::K);
        let triangle = self.triangle();
        let matrix = if self.has(P::Ap) {
            let count = i64::try_from(i128::from(n) * (i128::from(n) + 1) / 2);
            let packed = self.numbers(P::Ap, self.dtype, count.map_err(|_| Fault::Room(P::Ap))?)?;
            match self.is_row_major() {
                true => packed.packed(n as u64, triangle.transposed())?.transposed(),
                false => packed.packed(n as u64, triangle)?,
            }
        } else if !self.has(P::K) {
            self.dense(P::A, [n, n])?
        } else if triangle == Triangle::Upper {
            self.band([n, n], 0, k)?
        } else {
            self.band([n, n], k, 0)?
        };
        self.formed(matrix)
    }

    /// A square matrix in the routine's form. A triangular one is also turned.
    #[inline]
    pub(super) fn formed(&self, matrix: Matrix<'a>) -> Checked<'a> {
        use Routine::*;
        Ok(match self.routine {
            Trmv | Trsv | Trmm | Trsm => {
                self.turn(P::Trans, matrix.triangular(self.triangle(), self.diagonal())?)
            }
            Hemv | Her | Her2 | Hemm | Herk | Her2k => matrix.hermitian(self.triangle())?,
            _ => matrix.symmetric(self.triangle())?,
        })
    }
}
