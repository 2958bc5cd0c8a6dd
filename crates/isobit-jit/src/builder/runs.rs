//! Indices that are often consecutive. Testing for that takes a few cycles, and a gather or a scatter
//! takes several for each lane.

use isobit_ir::primitive::Primitive;
use isobit_math::{Number, Width};

use super::{Address, Builder, Condition, Vector};

impl Builder {
    /// Builds `adjacent`, with the address of the first lane's element, for when the lanes' 64-bit
    /// `indices` from `base` are consecutive; and `scattered` for when they are not.
    pub fn by_adjacency(
        &mut self,
        (base, element): (Address, Number),
        indices: Vector,
        adjacent: impl FnOnce(&mut Self, Address),
        scattered: impl FnOnce(&mut Self),
    ) {
        let first = self.first_lane(indices);
        let terms = [self.splat(Width::W64, first), self.lane_numbers(Width::W64, indices.lanes())];
        let consecutive = self.apply(Primitive::IntAdd, &terms);
        let agrees = self.apply(Primitive::IntEq, &[indices, consecutive]);
        let differs = self.apply(Primitive::Not, &[agrees]);
        self.begin_if(Condition::NoLane(differs));
        adjacent(self, base.at(first, element.size()));
        self.end();
        self.begin_if(Condition::AnyLane(differs));
        scattered(self);
        self.end();
    }

    /// [`Builder::gather`] at 64-bit indices, which is a plain load where they are consecutive.
    pub fn gather_runs(&mut self, base: Address, element: Number, indices: Vector) -> Vector {
        let lanes = indices.lanes();
        if lanes == 1 {
            return self.gather(base, element, indices);
        }
        let zero = self.constant(Width::holding(element.size()), 0);
        let result = self.variable(zero, lanes);
        let adjacent = |builder: &mut Self, first| {
            let elements = builder.load(first, element, lanes);
            builder.set(result, elements);
        };
        let scattered = |builder: &mut Self| {
            let elements = builder.gather(base, element, indices);
            builder.set(result, elements);
        };
        self.by_adjacency((base, element), indices, adjacent, scattered);
        self.get(result)
    }
}
