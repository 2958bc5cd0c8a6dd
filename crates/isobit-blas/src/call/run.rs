//! From a call to a method of [`Blas`]. Operands are checked in the order of their arguments.

use isobit::DType;
use isobit_math::DefaultRounding;

use super::{Call, Fault, Parameter as P, Routine};
use crate::products::DenseProduct;
use crate::{Blas, Extreme, Factor, Matrix, ModifiedRotation, Output, Rotation, host};

impl<'a> Call<'a> {
    /// Checks the call and runs it. An index comes out as a u32 in a buffer, or a u64 on the host.
    ///
    /// # Safety
    /// An operand without a buffer is an exposed address, with all the elements that the call
    /// describes. Nothing else uses those that it writes, and they are no other operand's.
    pub unsafe fn run(&self, blas: &Blas) -> Result<(), Fault> {
        // SAFETY: the caller's terms.
        unsafe { self.run_under(&DefaultRounding::enter(), blas) }
    }

    /// [`Call::run`] for a caller that has set the rounding, which takes several nanoseconds.
    ///
    /// # Safety
    /// The same.
    pub unsafe fn run_under(&self, _: &DefaultRounding, blas: &Blas) -> Result<(), Fault> {
        // SAFETY: the caller's terms.
        match unsafe { self.run_directly(blas) } {
            Some(Ok(())) => Ok(()),
            Some(Err(reason)) => Err(Fault::Failed(reason.into())),
            None => self.run_on_operands(blas),
        }
    }

    #[inline(never)]
    fn run_on_operands(&self, blas: &Blas) -> Result<(), Fault> {
        use Routine::*;
        match self.routine {
            Rotg => self.rotg(blas),
            Rotmg => self.rotmg(blas),
            Rot | Rotm | Swap | Scal | Copy | Axpy | Had => self.level_1(blas),
            Dot | Dotc | Dsdot | Nrm2 | Asum | Sum | Amax | Amin | Max | Min => {
                self.reduction(blas)
            }
            Gemv | Symv | Hemv | Trmv | Trsv => self.level_2(blas),
            Ger | Gerc | Syr | Her | Syr2 | Her2 => self.update(blas),
            _ => self.level_3(blas),
        }
    }

    #[inline]
    fn output(&self, vector: P, n: i64) -> Result<Output<'a>, Fault> {
        self.vector(vector, n).map(Output::of)
    }

    fn level_1(&self, blas: &Blas) -> Result<(), Fault> {
        let n = self.get(P::N);
        let alpha = self.alpha;
        let beta = self.beta;
        let x = self.vector(P::X, n)?;
        if self.routine == Routine::Scal {
            return Ok(blas.scal(alpha, &mut Output::of(x))?);
        }
        let y = &mut self.output(P::Y, n)?;
        Ok(match self.routine {
            Routine::Swap => blas.swap(&mut Output::of(x), y),
            Routine::Copy => blas.copy(x, y),
            Routine::Axpy => blas.axpby(alpha, x, beta, y),
            Routine::Had => blas.had(alpha, x, y.0, beta, &mut self.output(P::Z, n)?),
            Routine::Rot => {
                blas.rot(&mut Output::of(x), y, [[alpha.re, beta.re], [-beta.re, alpha.re]])
            }
            _ => {
                let param = self.numbers(P::Param, self.dtype, 5)?;
                let flag = fetch(blas, &param, 0)?.re;
                let mut h = [[0.0; 2]; 2];
                for (index, implied) in ModifiedRotation::implied(flag).into_iter().enumerate() {
                    h[index % 2][index / 2] = match implied {
                        Some(element) => element,
                        None => fetch(blas, &param, 1 + index)?.re,
                    };
                }
                if flag == -2.0 { Ok(()) } else { blas.rot(&mut Output::of(x), y, h) }
            }
        }?)
    }

    fn reduction(&self, blas: &Blas) -> Result<(), Fault> {
        let n = self.get(P::N);
        let dtype = self.dtype;
        let x = self.vector(P::X, n)?;
        let result = |dtype| self.numbers(P::Result, dtype, 1).map(Output::of);
        let index = if self.buffers.is_empty() { DType::U64 } else { DType::U32 };
        Ok(match self.routine {
            Routine::Dot => blas.dot(x, self.vector(P::Y, n)?, &mut result(dtype)?),
            Routine::Dotc => blas.dot(x.conjugated(), self.vector(P::Y, n)?, &mut result(dtype)?),
            Routine::Dsdot => blas.dot(x, self.vector(P::Y, n)?, &mut result(DType::F64)?),
            Routine::Nrm2 => blas.nrm2(x, &mut result(dtype.real())?),
            Routine::Asum => blas.asum(x, &mut result(dtype.real())?),
            Routine::Sum => blas.sum(x, &mut result(dtype)?),
            Routine::Amax => blas.search(Extreme::Largest, x, &mut result(index)?),
            Routine::Amin => blas.search(Extreme::Smallest, x, &mut result(index)?),
            Routine::Max => blas.search(Extreme::Highest, x, &mut result(index)?),
            _ => blas.search(Extreme::Lowest, x, &mut result(index)?),
        }?)
    }

    fn level_2(&self, blas: &Blas) -> Result<(), Fault> {
        let shape = [self.get(P::M), self.get(P::N)];
        let a = match self.routine {
            Routine::Gemv if self.has(P::Kl) => {
                self.turn(P::Trans, self.band(shape, self.get(P::Kl), self.get(P::Ku))?)
            }
            Routine::Gemv => self.turn(P::Trans, self.dense(P::A, shape)?),
            _ => self.square()?,
        };
        let x = self.vector(P::X, a.shape[1])?;
        Ok(match self.routine {
            Routine::Trmv => blas.trmv(a, &mut Output::of(x)),
            Routine::Trsv => blas.trsv(a, &mut Output::of(x)),
            _ => blas.gemv(self.alpha, a, x, self.beta, &mut self.output(P::Y, a.shape[0])?),
        }?)
    }

    fn update(&self, blas: &Blas) -> Result<(), Fault> {
        let n = self.get(P::N);
        let is_general = self.has(P::M);
        let x = self.vector(P::X, if is_general { self.get(P::M) } else { n })?;
        let y = if self.has(P::Y) { self.vector(P::Y, n)? } else { x };
        let a = if is_general { self.dense(P::A, [x.shape[0], n]) } else { self.square() };
        let a = &mut Output::of(a?);
        Ok(match self.routine {
            Routine::Ger | Routine::Syr => blas.ger(self.alpha, x, y, a),
            Routine::Gerc | Routine::Her => blas.ger(self.alpha, x, y.conjugated(), a),
            _ => blas.syr2(self.alpha, x, y, a),
        }?)
    }

    fn level_3(&self, blas: &Blas) -> Result<(), Fault> {
        use Routine::*;
        let [m, n, k] = [P::M, P::N, P::K].map(|size| self.get(size));
        let alpha = self.alpha;
        let beta = self.beta;
        let sided = || self.formed(self.dense(P::A, [if self.is_left() { m } else { n }; 2])?);
        let triangle = || self.formed(self.dense(P::C, [n, n])?).map(Output::of);
        Ok(match self.routine {
            Gemm => {
                let m = if self.has(P::Uplo) { n } else { m };
                let a = self.turned(P::A, P::Trans, [m, k])?;
                let b = self.turned(P::B, P::TransB, [k, n])?;
                let c = if self.has(P::Uplo) { triangle()?.0 } else { self.dense(P::C, [m, n])? };
                blas.gemm_as(
                    self.batch.map_or(DenseProduct::Gemm, DenseProduct::Batched),
                    alpha,
                    [&a, &b, &c],
                    beta,
                )
            }
            Symm | Hemm => {
                let (a, b) = (sided()?, self.dense(P::B, [m, n])?);
                let (a, b) = if self.is_left() { (a, b) } else { (b, a) };
                blas.gemm(alpha, a, b, beta, &mut Output::of(self.dense(P::C, [m, n])?))
            }
            Syrk | Herk => {
                let a = self.turned(P::A, P::Trans, [n, k])?;
                let b = if self.routine == Herk { a.adjoint() } else { a.transposed() };
                blas.gemm(alpha, a, b, beta, &mut triangle()?)
            }
            Syr2k | Her2k => {
                let a = self.turned(P::A, P::Trans, [n, k])?;
                let b = self.turned(P::B, P::Trans, [n, k])?;
                blas.syr2k(alpha, a, b, beta, &mut triangle()?)
            }
            Omatcopy => {
                let a = self.turn(P::Trans, self.dense(P::A, [m, n])?);
                blas.axpby(alpha, a, beta, &mut Output::of(self.dense(P::B, a.shape)?))
            }
            _ => {
                let (a, b) = (sided()?, self.dense(P::B, [m, n])?);
                let (a, b) = if self.is_left() { (a, b) } else { (a.transposed(), b.transposed()) };
                let method = if self.routine == Trmm { Blas::trmm } else { Blas::trsm };
                method(blas, alpha, a, &mut Output::of(b))
            }
        }?)
    }

    fn rotg(&self, blas: &Blas) -> Result<(), Fault> {
        let one = |operand| self.numbers(operand, self.dtype, 1);
        let a = one(P::Sa)?;
        let b = one(P::Sb)?;
        let c = self.numbers(P::Sc, self.dtype.real(), 1)?;
        let s = one(P::Ss)?;
        let (first, second) = (fetch(blas, &a, 0)?, fetch(blas, &b, 0)?);
        let rotation = if a.is_complex() {
            Rotation::complex(first, second)
        } else {
            let (rotation, z) = Rotation::real(first.re, second.re);
            put(blas, &b, 0, z.into())?;
            rotation
        };
        put(blas, &a, 0, rotation.r)?;
        put(blas, &c, 0, rotation.c.into())?;
        Ok(put(blas, &s, 0, rotation.s)?)
    }

    fn rotmg(&self, blas: &Blas) -> Result<(), Fault> {
        let one = |operand| self.numbers(operand, self.dtype, 1);
        let d1 = one(P::D1)?;
        let d2 = one(P::D2)?;
        let x = one(P::X1)?;
        let y = one(P::Y1)?;
        let param = self.numbers(P::Param, self.dtype, 5)?;
        let value = |operand| fetch(blas, operand, 0).map(|number| number.re);
        let new = ModifiedRotation::new([value(&d1)?, value(&d2)?], value(&x)?, value(&y)?);
        for (operand, number) in [(d1, new.d[0]), (d2, new.d[1]), (x, new.x), (param, new.flag)] {
            put(blas, &operand, 0, number.into())?;
        }
        for (index, implied) in ModifiedRotation::implied(new.flag).into_iter().enumerate() {
            if implied.is_none() {
                put(blas, &param, 1 + index, new.h[index % 2][index / 2].into())?;
            }
        }
        Ok(())
    }
}

/// An element of a vector. On a GPU this waits for the queue.
fn fetch(blas: &Blas, vector: &Matrix, index: usize) -> isobit::Result<Factor> {
    let mut bytes = [0; 16];
    let size = vector.dtype.size();
    let from = match blas.device.gpu().zip(vector.buffer) {
        Some((gpu, buffer)) => {
            gpu.read(
                buffer,
                (vector.origin as u64 + index as u64) * size as u64,
                &mut bytes[..size],
            )?;
            bytes.as_ptr()
        }
        None => blas.check_place(vector).map(|()| vector.address_of(index as i64, 0))?,
    };
    // SAFETY: an element of the vector, or a copy of one.
    Ok(unsafe { host::read(vector.dtype, from) })
}

/// Sets an element of a vector. On a GPU this waits for the queue.
fn put(blas: &Blas, vector: &Matrix, index: usize, value: Factor) -> isobit::Result<()> {
    blas.check_place(vector)?;
    let mut bytes = [0; 16];
    let size = vector.dtype.size();
    let to = if vector.buffer.is_some() {
        bytes.as_mut_ptr()
    } else {
        vector.address_of(index as i64, 0)
    };
    // SAFETY: an element of the vector, or room for one.
    unsafe { host::write(vector.dtype, to, value) };
    if let Some((gpu, buffer)) = blas.device.gpu().zip(vector.buffer) {
        gpu.write(buffer, (vector.origin as u64 + index as u64) * size as u64, &bytes[..size])?;
    }
    Ok(())
}
