//! The steps of a lane program that reach memory: gathers, stores, arrays and accumulators.

use isobit_ir::primitive::Primitive;
use isobit_jit::{Address, Builder, ScalarOperation, Vector};
use isobit_math::{Number, Width};

use super::generate::Generator;
use super::{Argument, callbacks};

impl Generator<'_> {
    /// The address of the origin of a gather's buffer, and the type of its elements.
    pub(super) fn buffer_of(&mut self, gather: usize) -> (Address, Number) {
        (self.address(self.key.slots().gathers + gather), self.key.gathers[gather])
    }

    pub(super) fn gather(&mut self, gather: usize, offsets: usize) -> Vector {
        let (base, element) = self.buffer_of(gather);
        if !self.flow.varies[offsets] {
            let offset = self.scalar(offsets);
            return self.builder.load(base.at(offset, element.size()), element, 1);
        }
        let offsets = self.vector(offsets);
        // A recurrence down the columns of a matrix reads runs.
        if !self.is_in_a_loop() {
            return self.builder.gather(base, element, offsets);
        }
        self.builder.gather_runs(base, element, offsets)
    }

    pub(super) fn store(&mut self, gather: usize, offsets: usize, value: usize) {
        let (base, element) = self.buffer_of(gather);
        let value = self.vector(value);
        if self.key.lanes == 1 {
            let offset = self.scalar(offsets);
            return self.builder.store(base.at(offset, element.size()), element, value);
        }
        let value = self.builder.repeated(value, self.key.lanes);
        let offsets = self.vector(offsets);
        let offsets = self.builder.repeated(offsets, self.key.lanes);
        let mask = self.mask();
        let adjacent = |builder: &mut Builder, first| builder.store(first, element, value);
        let scattered =
            |builder: &mut Builder| builder.scatter(base, element, offsets, value, mask);
        match mask {
            Some(_) => scattered(&mut self.builder),
            None => self.builder.by_adjacency((base, element), offsets, adjacent, scattered),
        }
    }

    /// The address of all lanes' words at an index that they share.
    fn row(&mut self, array: usize, index: usize) -> Address {
        let index = self.scalar(index);
        let word = self.builder.scalar_with(ScalarOperation::Add, index, self.places[array] as i64);
        let first = self.builder.shift_left(word, self.key.lanes.ilog2());
        Address::from(self.argument(Argument::Arrays)).at(first, 8)
    }

    /// The address of the arrays, and the offset from it of each lane's word at its own index.
    fn words(&mut self, array: usize, indices: usize) -> (Address, Vector) {
        let lanes = self.key.lanes as u64;
        let shifted =
            [self.vector(indices), self.builder.constant(Width::W64, lanes.ilog2().into())];
        let rows = self.builder.apply(Primitive::Shl, &shifted);
        let first = self.places[array] as u64 * lanes;
        let columns = self.builder.constants(Width::W64, &Vec::from_iter(first..first + lanes));
        let offsets = self.builder.apply(Primitive::IntAdd, &[rows, columns]);
        (self.argument(Argument::Arrays).into(), offsets)
    }

    pub(super) fn read(&mut self, array: usize, index: usize) -> Vector {
        if self.flow.varies[index] {
            let (arrays, offsets) = self.words(array, index);
            return self.builder.gather(arrays, Number::U64, offsets);
        }
        let row = self.row(array, index);
        self.builder.load(row, Number::U64, self.key.lanes)
    }

    pub(super) fn write(&mut self, step: usize, array: usize, index: usize, value: usize) {
        let mask = self.mask_for(step, array);
        let mut value = self.vector(value);
        if self.flow.varies[index] {
            let (arrays, offsets) = self.words(array, index);
            return self.builder.scatter(arrays, Number::U64, offsets, value, mask);
        }
        let row = self.row(array, index);
        if let Some(mask) = mask {
            let old = self.builder.load(row, Number::U64, self.key.lanes);
            value = self.builder.select(mask, value, old);
        }
        let value = self.builder.repeated(value, self.key.lanes);
        self.builder.store(row, Number::U64, value);
    }

    /// Where a vector lies in the buffer of [`callbacks::Accumulate`].
    fn buffered(&self, vector: usize) -> Address {
        self.buffer.plus((8 * vector * self.key.lanes) as i32)
    }

    /// Has [`callbacks::Accumulate`] run a `Push` or a `Round`.
    pub(super) fn accumulate(&mut self, step: usize, operands: &[usize]) {
        let one = self.builder.constant(Width::W64, 1);
        let mut vectors = [one; callbacks::VECTORS];
        if let Some(mask) = self.mask() {
            vectors[0] = self.builder.truth(mask);
        }
        for (vector, &operand) in vectors.iter_mut().zip(operands).skip(1) {
            *vector = self.vector(operand);
        }
        for (index, vector) in vectors.into_iter().enumerate() {
            let vector = self.builder.repeated(vector, self.key.lanes);
            self.builder.store(self.buffered(index), Number::U64, vector);
        }
        let arguments = [
            self.argument(Argument::Context),
            self.builder.integer(step as i64),
            self.builder.integer(self.places[operands[0]] as i64),
            self.builder.address_of(self.buffer),
        ];
        self.builder.call(isobit_jit::callee::<callbacks::Accumulate>(), &arguments);
    }

    pub(super) fn round(&mut self, step: usize, operands: &[usize]) -> Vector {
        self.accumulate(step, operands);
        self.builder.load(self.buffered(1), Number::U64, self.key.lanes)
    }
}
