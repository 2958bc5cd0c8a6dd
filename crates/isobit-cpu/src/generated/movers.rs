//! Small kernels that copy elements into a tile, from layouts that a block cannot read by rows.

use isobit_jit::ScalarOperation::{Add, Mul};
use isobit_jit::{Address, Builder, Scalar, Target, Vector};
use isobit_math::{Number, Width};

/// The most registers of neighbouring elements that are permuted. Beyond that a gather is faster.
const WIDEST_WINDOW: usize = 4;

/// All that decides a mover's code. Its arguments are the source, the tile, a number of turns, and a
/// distance in the source, in bytes.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Mover {
    pub target: Target,
    pub element: Number,
    pub movement: Movement,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Movement {
    /// Each turn takes the elements at these offsets, whole registers of them, and goes on by the
    /// distance. Those of one register are read as a window of their neighbours where they can be.
    Periodic(Vec<i32>),
    /// Each turn transposes a square with the side of a register, whose source rows are the distance
    /// apart. The next square lies below it in the source, and to its right in the tile.
    Transposing,
}

/// The first of some offsets, and the length of a window that holds them all, unless it is too wide.
fn window(offsets: &[i32]) -> Option<(i32, usize)> {
    let low = *offsets.iter().min()?;
    let high = *offsets.iter().max()?;
    let length = (high.abs_diff(low) as usize + 1).next_power_of_two();
    (length <= WIDEST_WINDOW * offsets.len()).then_some((low, length))
}

impl Mover {
    /// The elements in a register.
    pub fn lanes(&self) -> usize {
        self.target.lanes(Width::holding(self.element.size()))
    }

    /// The lowest and the highest offset that a periodic turn reads.
    pub fn reach(offsets: &[i32], lanes: usize) -> (i64, i64) {
        let windows = offsets.chunks(lanes).filter_map(window);
        let ends = windows.map(|(low, length)| i64::from(low) + length as i64 - 1);
        let all = offsets.iter().map(|&offset| offset.into()).chain(ends);
        all.fold((0, 0), |(low, high), offset| (offset.min(low), offset.max(high)))
    }

    /// Roughly the instructions of its function.
    pub fn instructions(&self) -> usize {
        match &self.movement {
            Movement::Periodic(offsets) => 6 * offsets.len() / self.lanes(),
            Movement::Transposing => 8 * self.lanes(),
        }
    }

    pub fn build(&self) -> Builder {
        let mut builder = Builder::new(self.target, 4);
        let [from, to, turns, distance] = [0, 1, 2, 3].map(|at| builder.argument(at));
        let source = builder.scalar_variable(from);
        let tile = builder.scalar_variable(to);
        builder.count_to(turns, 1, |builder, _| {
            let from = builder.get_scalar(source);
            let to = builder.get_scalar(tile);
            let (next, written) = match &self.movement {
                Movement::Periodic(offsets) => {
                    self.periodic_turn(builder, offsets, from.into(), to.into());
                    (builder.scalar(Add, from, distance), offsets.len())
                }
                Movement::Transposing => {
                    (self.transposing_turn(builder, from, distance, to, turns), self.lanes())
                }
            };
            builder.set_scalar(source, next);
            let written = builder.integer((written * self.element.size()) as i64);
            builder.advance(tile, written);
        });
        builder
    }

    fn periodic_turn(&self, builder: &mut Builder, offsets: &[i32], from: Address, to: Address) {
        let size = self.element.size();
        let width = Width::holding(size);
        for (register, offsets) in offsets.chunks(self.lanes()).enumerate() {
            let window = window(offsets);
            let first = window.map_or(0, |(low, _)| low);
            let indices: Vec<_> =
                offsets.iter().map(|&offset| i64::from(offset - first) as u64).collect();
            let indices = builder.constants(width, &indices);
            let elements = match window {
                Some((low, length)) => {
                    let neighbours =
                        builder.load(from.plus(low * size as i32), self.element, length);
                    builder.permute(neighbours, indices)
                }
                None => builder.gather(from, self.element, indices),
            };
            builder.store(
                to.plus((register * offsets.len() * size) as i32),
                self.element,
                elements,
            );
        }
    }

    /// Gives the address of the next square.
    fn transposing_turn(
        &self,
        builder: &mut Builder,
        mut from: Scalar,
        distance: Scalar,
        mut to: Scalar,
        turns: Scalar,
    ) -> Scalar {
        let side = self.lanes();
        let mut rows = Vec::<Vector>::new();
        for _ in 0..side {
            rows.push(builder.load(from.into(), self.element, side));
            from = builder.scalar(Add, from, distance);
        }
        builder.transpose(&mut rows);
        let pitch = builder.scalar_with(Mul, turns, (side * self.element.size()) as i64);
        for row in rows {
            builder.store(to.into(), self.element, row);
            to = builder.scalar(Add, to, pitch);
        }
        from
    }
}
