//! Joining the two halves of divide and conquer: the values and vectors of a diagonal matrix with one
//! more vector `z`. The vectors come from a `z` that is recomputed from the roots, which keeps them
//! orthogonal (Gu and Eisenstat).

use std::cell::Cell;
use std::ops::Range;

use super::secular::{Equation, Root};
use super::{Problem, ascending, largest, rescale};
use crate::blas::octets::vectorised;
use crate::linalg::Result;
use crate::linalg::context::{Context, blocks, pass_time, product_time};
use crate::linalg::matrix::{Buffer, Matrix, update};
use crate::linalg::number::{Rotation, exponent, ldexp};

/// A change of this share of the norm is neglected, if it parts a value from the others.
const TOLERANCE: f64 = 2.0 * f64::EPSILON;
/// The new vectors that one product makes.
const CHUNK: usize = 512;

/// The rows in which a vector of the halves may be other than zero.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Support {
    Upper,
    Both,
    Lower,
}

/// For eigenvalues `diag(values) + weight z z^T`. For singular values `diag(values)` with `z` as its row
/// `cut - 1`, where the value is 0.
pub struct Merge<'a> {
    pub problem: Problem,
    pub values: &'a mut [f64],
    pub z: Vec<f64>,
    pub weight: f64,
    /// The eigenvectors, or the right and the left singular vectors, of the halves.
    pub bases: &'a [Matrix<'a, f64>],
    /// The first row and column of the second half.
    pub cut: usize,
}

/// What is left after deflation, ordered by [`Support`].
struct Core {
    problem: Problem,
    poles: Vec<f64>,
    z: Vec<f64>,
    roots: Vec<Root>,
    /// Those that reach the upper rows, and those that reach the lower ones.
    halves: [Range<usize>; 2],
}

impl Merge<'_> {
    /// Replaces the values and the vectors, in no order.
    pub fn run(mut self, context: &Context) -> Result<()> {
        let coupling = if self.problem == Problem::Eigen { self.weight } else { largest(&self.z) };
        let norm = largest(self.values).max(coupling);
        if norm == 0.0 {
            return Ok(());
        }
        let scale = exponent(norm);
        rescale(self.values, -scale);
        match self.problem {
            Problem::Eigen => self.weight = ldexp(self.weight, -scale),
            Problem::Singular => rescale(&mut self.z, -scale),
        }
        let (kept, supports) = self.deflate(TOLERANCE * ldexp(norm, -scale));
        if !kept.is_empty() {
            self.solve(context, kept, &supports)?;
        }
        rescale(self.values, scale);
        Ok(())
    }

    /// The columns that still depend on each other, by ascending value, and each column's support.
    fn deflate(&mut self, tolerance: f64) -> (Vec<usize>, Vec<Support>) {
        let Self { problem, values, z, weight, bases, cut } = self;
        let mut supports = vec![Support::Lower; values.len()];
        supports[..*cut].fill(Support::Upper);
        let mut kept = Vec::with_capacity(values.len());
        let zero = (*problem == Problem::Singular).then_some(*cut - 1);
        if let Some(zero) = zero {
            z[zero] = z[zero].abs().max(tolerance).copysign(z[zero]);
            supports[zero] = Support::Both;
            kept.push(zero);
        }
        for j in ascending(values) {
            if Some(j) == zero || *weight * z[j].abs() <= tolerance {
                continue;
            }
            if zero.is_some() {
                values[j] = values[j].max(tolerance / 2.0);
            }
            if let Some(&previous) = kept.last().filter(|&&previous| Some(previous) != zero) {
                // Rotating the two clears one element of `z`, and leaves this much off the diagonal.
                let gap = values[j] - values[previous];
                let is_close = match problem {
                    Problem::Eigen => {
                        (gap * z[j] * z[previous]).abs()
                            <= tolerance * (z[j] * z[j] + z[previous] * z[previous])
                    }
                    Problem::Singular => gap <= tolerance,
                };
                if is_close {
                    let (rotation, length) = Rotation::onto_first(z[j], z[previous]);
                    z[j] = length;
                    bases.iter().for_each(|basis| basis.rotate([j, previous], rotation));
                    let moved = gap * rotation.sin * rotation.sin;
                    values[previous] += moved;
                    values[j] -= moved;
                    if supports[j] != supports[previous] {
                        supports[j] = Support::Both;
                    }
                    kept.pop();
                }
            }
            kept.push(j);
        }
        (kept, supports)
    }

    fn solve(
        &mut self,
        context: &Context,
        mut kept: Vec<usize>,
        supports: &[Support],
    ) -> Result<()> {
        let count = kept.len();
        let ascending_poles: Vec<_> = kept.iter().map(|&j| self.values[j]).collect();
        let weights: Vec<_> = kept.iter().map(|&j| self.weight * self.z[j] * self.z[j]).collect();
        let equation = Equation {
            isa: context.cpu.isa,
            problem: self.problem,
            poles: &ascending_poles,
            weights: &weights,
        };
        let mut roots = vec![Root::default(); count];
        let cells = Cell::from_mut(&mut roots[..]).as_slice_of_cells();
        context.share(count, 8, count * (150 + count), |_, indices| {
            indices.for_each(|index| cells[index].set(equation.root(index)));
            Ok(())
        })?;

        kept.sort_by_key(|&j| supports[j]);
        let before = |support: Support| kept.partition_point(|&j| supports[j] < support);
        let mut core = Core {
            problem: self.problem,
            poles: kept.iter().map(|&j| self.values[j]).collect(),
            z: kept.iter().map(|&j| self.z[j]).collect(),
            roots,
            halves: [0..before(Support::Lower), before(Support::Both)..count],
        };
        core.recompute_z(context, &ascending_poles)?;
        let old = self.set_aside(context, &kept)?;
        for (value, &root) in self.values.iter_mut().zip(&core.roots) {
            *value = self.problem.value(root);
        }
        let time = product_time::<f64>([self.values.len(), count, count / 2]);
        context.share(count, 8, time, |context, columns| {
            blocks(columns, CHUNK)
                .try_for_each(|columns| self.multiply(context, &core, &old, columns))
        })
    }

    /// Copies of the `kept` columns of each basis. The others move behind as many columns.
    fn set_aside(&mut self, context: &Context, kept: &[usize]) -> Result<Vec<Buffer<f64>>> {
        let count = kept.len();
        let mut is_kept = vec![false; self.values.len()];
        kept.iter().for_each(|&j| is_kept[j] = true);
        let in_the_way = (0..count).filter(|&j| !is_kept[j]);
        let moves: Vec<_> = in_the_way.zip(kept.iter().copied().filter(|&j| j >= count)).collect();
        moves.iter().for_each(|&(from, to)| self.values[to] = self.values[from]);
        let copy = |&basis: &Matrix<f64>| -> Result<Buffer<f64>> {
            let old = Buffer::new(basis.height(), count)?;
            context.share(count, 8, pass_time(old.view()), |_, places| {
                for place in places {
                    update(old.view().column(place), basis.column(kept[place]), |_, element| {
                        element
                    });
                }
                Ok(())
            })?;
            for &(from, to) in &moves {
                update(basis.column(to), basis.column(from), |_, element| element);
            }
            Ok(old)
        };
        self.bases.iter().map(copy).collect()
    }

    /// Sets some columns of each basis to the vectors of the roots with those indices.
    fn multiply(
        &self,
        context: &Context,
        core: &Core,
        old: &[Buffer<f64>],
        columns: Range<usize>,
    ) -> Result<()> {
        let width = columns.len();
        let buffer = Buffer::new(core.poles.len(), width * old.len())?;
        let vectors = |side: usize| buffer.view().columns(side * width..(side + 1) * width);
        for (j, &root) in core.roots[columns.clone()].iter().enumerate() {
            let right = vectors(0).column(j);
            core.vector(context, right, root);
            if self.problem == Problem::Singular {
                let left = vectors(1).column(j);
                for ((left, right), &pole) in left.iter().zip(right).zip(&core.poles) {
                    left.set(if pole == 0.0 { -1.0 } else { pole * right.get() });
                }
                context.divide(left, context.sum_of_squares(left).sqrt());
            }
            context.divide(right, context.sum_of_squares(right).sqrt());
        }
        for (side, (basis, old)) in self.bases.iter().zip(old).enumerate() {
            for (rows, terms) in
                [0..self.cut, self.cut..basis.height()].into_iter().zip(&core.halves)
            {
                let old = old.view().block(rows.clone(), terms.clone());
                context.multiply(
                    basis.block(rows, columns.clone()),
                    old,
                    vectors(side).rows(terms.clone()),
                )?;
            }
        }
        Ok(())
    }
}

impl Core {
    /// Replaces `z` by a multiple of the vector for which the roots are exact, by Löwner's formula.
    fn recompute_z(&mut self, context: &Context, ascending_poles: &[f64]) -> Result<()> {
        const LANES: usize = 32;
        let Self { problem, poles, z, roots, .. } = self;
        let problem = *problem;
        let z = Cell::from_mut(&mut z[..]).as_slice_of_cells();
        context.share(poles.len(), LANES, poles.len().pow(2) / 4, |context, places| {
            for places in blocks(places, LANES) {
                let own: [f64; LANES] =
                    std::array::from_fn(|lane| poles[(places.start + lane).min(places.end - 1)]);
                let products = vectorised(
                    context.cpu.isa,
                    #[inline(always)]
                    || {
                        let mut products = [1.0; LANES];
                        for (root, &paired) in roots.iter().zip(ascending_poles) {
                            for lane in 0..LANES {
                                let gap = problem.gap(own[lane], paired);
                                let distance = problem.gap(own[lane], root.pole) - root.offset;
                                products[lane] *= distance / if gap == 0.0 { 1.0 } else { gap };
                            }
                        }
                        products
                    },
                );
                for (z, product) in z[places].iter().zip(products) {
                    z.set(f64::abs(product).sqrt().copysign(z.get()));
                }
            }
            Ok(())
        })
    }

    /// Sets `to` to a multiple of the eigenvector, or right singular vector, of a root.
    fn vector(&self, context: &Context, to: &[Cell<f64>], root: Root) {
        let problem = self.problem;
        let poles = &self.poles[..];
        let z = &self.z[..];
        vectorised(
            context.cpu.isa,
            #[inline(always)]
            move || {
                for ((to, &pole), &z) in to.iter().zip(poles).zip(z) {
                    to.set(z / (problem.gap(pole, root.pole) - root.offset));
                }
            },
        );
    }
}
