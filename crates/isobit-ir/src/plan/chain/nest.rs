//! A stage as nested loops, in which every access has one stride for each loop.

use isobit_layout::{Layout, Mode};
use smallvec::{SmallVec, smallvec};

use crate::plan::{Access, Convolution, Stage, Work};
use crate::product::{Axis, Matrix};

/// What a loop of a stage runs over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A product's matrices.
    Batch,
    /// The rows of a product's result, or the lines of a fold.
    Row,
    /// The columns of a product's result, or the places of a map.
    Column,
    /// The terms of a product, or the places in a line of a fold. No block can cut it.
    Combined,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub extent: u64,
    pub role: Role,
    /// For each load and then each store.
    pub strides: SmallVec<[i64; 4]>,
    /// Which of its chain's axes it is.
    pub axis: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Nest {
    /// Its place in the plan.
    pub position: usize,
    pub stage: Stage,
    /// Those of one role are in order, fastest first.
    pub loops: Vec<Loop>,
}

/// The loops that visit the leaves of several accesses together, if their extents divide each other.
/// An access with fewer elements than the others has one, and stays there.
fn refined(role: Role, accesses: &[&[Mode]]) -> Option<Vec<Loop>> {
    let mut ends = vec![1];
    for leaves in accesses {
        let mut size = 1;
        for leaf in *leaves {
            size *= leaf.extent;
            ends.push(size);
        }
    }
    ends.sort_unstable();
    ends.dedup();
    let stride = |leaves: &[Mode], mut position: u64| {
        for leaf in leaves {
            if position < leaf.extent {
                return position as i64 * leaf.stride;
            }
            position /= leaf.extent;
        }
        0
    };
    let between = |pair: &[u64]| {
        let strides = accesses.iter().map(|leaves| stride(leaves, pair[0])).collect();
        let extent = pair[1].checked_div(pair[0]).filter(|extent| extent * pair[0] == pair[1])?;
        Some(Loop { extent, role, strides, axis: None })
    };
    ends.windows(2).map(between).collect()
}

impl Nest {
    /// The loops of a stage, if parts of it can run as stages of their own.
    pub fn new(position: usize, stage: &Stage) -> Option<Self> {
        let accesses = || stage.loads.iter().chain(&stage.stores);
        let along: Vec<_> = accesses().map(|access| access.along.leaves()).collect();
        let across: Vec<_> = accesses().map(|access| access.across.leaves()).collect();
        let loops = match &stage.work {
            _ if stage.code.has_control() || stage.size() == 0 => return None,
            Work::Transform(_) => return None,
            Work::Map => refined(Role::Column, &along)?,
            Work::Reduce(_) | Work::Scan(..) => {
                [refined(Role::Combined, &along)?, refined(Role::Row, &across)?].concat()
            }
            Work::Product(product) if product.parts() == 1 && product.a.columns.size() > 0 => {
                let (a, b, c, out) = (&product.a, &product.b, &product.c, &product.out);
                let of = |role: Role, [a, b, c, out]: [Option<&Axis>; 4]| {
                    let loads = [a, b, c].into_iter().take(stage.loads.len());
                    let axes = loads.chain([out]).map(|axis| axis.map_or(&[][..], Axis::leaves));
                    refined(role, &axes.collect::<Vec<_>>())
                };
                [
                    of(Role::Combined, [Some(&a.columns), Some(&b.rows), None, None])?,
                    of(
                        Role::Column,
                        [None, Some(&b.columns), Some(&c.columns), Some(&out.columns)],
                    )?,
                    of(Role::Row, [Some(&a.rows), None, Some(&c.rows), Some(&out.rows)])?,
                    of(Role::Batch, [a, b, c, out].map(|matrix| Some(&matrix.batch)))?,
                ]
                .concat()
            }
            Work::Product(_) | Work::Group(..) | Work::Sort(_) => return None,
            Work::Linalg(..) => return None,
        };
        Some(Self { position, stage: stage.clone(), loops })
    }

    /// The loops over the result of a convolution. The stage's second load becomes the bare image.
    pub fn of_convolution(position: usize, stage: &Stage, convolution: &Convolution) -> Self {
        let mut stage = stage.clone();
        stage.loads[1].buffer = convolution.image.buffer;
        stage.loads[1].offset = convolution.image.offset;
        let mut copy = convolution.clone();
        let operands: Vec<_> = copy.operands_mut().map(|operand| operand.strides).collect();
        let roles = [Role::Column, Role::Column, Role::Row, Role::Batch, Role::Batch];
        let each = |(index, role): (usize, Role)| Loop {
            extent: convolution.shape[index],
            role,
            strides: operands.iter().map(|strides| strides[index]).collect(),
            axis: None,
        };
        Self { position, stage, loops: roles.into_iter().enumerate().map(each).collect() }
    }

    /// Each load and then each store.
    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.stage.loads.iter().chain(&self.stage.stores)
    }

    /// The loop that is this axis of the chain.
    pub fn find(&self, axis: usize) -> Option<usize> {
        self.loops.iter().position(|each| each.axis == Some(axis))
    }

    /// The offsets at which the loops of an access start and end.
    pub fn bounds(&self, access: usize, wanted: impl Fn(&Loop) -> bool) -> Vec<i64> {
        let loops = self.loops.iter().filter(|each| wanted(each));
        let ends =
            |each: &Loop| [1, each.extent as i64].map(|n| each.strides[access].saturating_mul(n));
        loops.flat_map(ends).collect()
    }

    /// A loop that can be split where an access has gone `bound` elements, and the inner extent.
    pub fn crossing(&self, access: usize, bound: i64) -> Option<(usize, u64)> {
        self.loops.iter().enumerate().find_map(|(index, each)| {
            let stride =
                Some(each.strides[access]).filter(|&step| step > 0 && bound % step == 0)?;
            let inner = u64::try_from(bound / stride).ok()?;
            let divides = (2..each.extent).contains(&inner) && each.extent.is_multiple_of(inner);
            divides.then_some((index, inner))
        })
    }

    /// Makes two loops of one. The outer is the chain's axis `outer`.
    pub fn split(&mut self, index: usize, inner: u64, outer: Option<usize>) {
        let whole = &mut self.loops[index];
        let strides = whole.strides.iter().map(|stride| stride * inner as i64).collect();
        let second = Loop { extent: whole.extent / inner, role: whole.role, strides, axis: outer };
        whole.extent = inner;
        self.loops.insert(index + 1, second);
    }

    /// The one loop that moves an access along an axis of an array, if the access takes all of that
    /// axis and no other loop moves it there.
    pub fn follower(&self, access: usize, axis: Mode) -> Option<usize> {
        let is_it =
            |each: &Loop| Mode { extent: each.extent, stride: each.strides[access] } == axis;
        let found = self.loops.iter().position(is_it).filter(|_| axis.stride > 0)?;
        let period = axis.stride * axis.extent as i64;
        let start = self.accesses().nth(access)?.offset.rem_euclid(period);
        let (mut low, mut high) = (start, start);
        for (index, each) in self.loops.iter().enumerate() {
            let stride = each.strides[access];
            if index != found && stride % period != 0 {
                let reach = stride * (each.extent as i64 - 1);
                low += reach.min(0);
                high += reach.max(0);
            }
        }
        let is_free = self.loops[found].role != Role::Combined;
        (is_free && low >= 0 && high < axis.stride).then_some(found)
    }

    fn leaves(&self, access: usize, role: Role) -> impl Iterator<Item = Mode> {
        let loops = self.loops.iter().filter(move |each| each.role == role);
        loops.map(move |each| Mode { extent: each.extent, stride: each.strides[access] })
    }

    fn layout(&self, access: usize, roles: &[Role]) -> Layout {
        let leaves = roles.iter().flat_map(|&role| self.leaves(access, role));
        let (extents, strides): (Vec<_>, Vec<_>) =
            leaves.map(|leaf| (leaf.extent, leaf.stride)).unzip();
        Layout::strided(&extents, &strides).expect("it is part of a valid layout").coalesce()
    }

    fn extent(&self, role: Role) -> u64 {
        self.leaves(0, role).map(|leaf| leaf.extent).product()
    }

    /// The stage that the loops describe, after their extents or strides have changed.
    pub fn into_stage(self) -> Stage {
        use Role::{Batch, Column, Combined, Row};
        let mut stage = self.stage.clone();
        let loads = stage.loads.len();
        let accesses = stage.loads.iter_mut().chain(&mut stage.stores).enumerate();
        match &mut stage.work {
            Work::Product(product) => {
                let sides = |index: usize| match index {
                    0 => [Row, Combined],
                    1 => [Combined, Column],
                    _ => [Row, Column],
                };
                let matrix = |index: usize, old: &Matrix| {
                    let [rows, columns] =
                        sides(index).map(|role| Axis::new(self.leaves(index, role)));
                    let batch = Axis::new(self.leaves(index, Batch));
                    Matrix { batch, rows, columns, ..*old }
                };
                product.a = matrix(0, &product.a);
                product.b = matrix(1, &product.b);
                // With no third load, this is the store.
                product.c = matrix(2, &product.c);
                product.out = matrix(loads, &product.out);
                for (index, access) in accesses {
                    let [rows, columns] = sides(index);
                    access.along = self.layout(index, &[Batch, rows, columns]);
                }
                stage.lines = self.extent(Batch) * self.extent(Row);
                stage.length = self.extent(Column);
            }
            work => {
                let along = if *work == Work::Map { Column } else { Combined };
                for (index, access) in accesses {
                    if index < loads || !matches!(work, Work::Reduce(_)) {
                        access.along = self.layout(index, &[along]);
                    }
                    access.across = self.layout(index, &[Row]);
                }
                stage.lines = self.extent(Row);
                stage.length = self.extent(along);
            }
        }
        stage.shape = smallvec![stage.lines, stage.length];
        stage
    }
}
