//! Loads and stores. An element narrower than a word is extended to 32 bits as its type says, and a
//! store keeps a word's low bits. No address need be aligned, except to stream.

use isobit_ir::graph::word;
use isobit_math::{Number, Width};

use super::vector::Parts;
use super::{ALIGNMENT, Builder, Condition, Scalar, Vector};
use crate::instruction::{BASE, Class, INDEX, Instruction, Node, Operation, ScalarOperation};

/// `base + index * size + offset`. A [`Scalar`] converts into one.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    base: Node,
    index: Node,
    shift: u8,
    offset: i32,
}

impl From<Scalar> for Address {
    fn from(base: Scalar) -> Self {
        Self { base: base.0, index: Node::NONE, shift: 0, offset: 0 }
    }
}

impl Address {
    /// That of element `index` from here, among elements of 1, 2, 4 or 8 bytes.
    ///
    /// # Panics
    /// If it has an index already.
    pub fn at(self, index: Scalar, size: usize) -> Self {
        assert!(self.index == Node::NONE && matches!(size, 1 | 2 | 4 | 8));
        Self { index: index.0, shift: size.ilog2() as u8, ..self }
    }

    /// So many bytes further on.
    pub fn plus(self, bytes: i32) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }

    fn instruction(self, operation: Operation, width: Width, operands: &[Node]) -> Instruction {
        let mut instruction = Instruction::new(operation, width, operands);
        instruction.operands[BASE] = self.base;
        instruction.operands[INDEX] = self.index;
        Instruction { shift: self.shift, offset: self.offset.into(), ..instruction }
    }
}

/// How a load is added: [`Builder::ordered`] or [`Builder::pure`].
type Placement = fn(&mut Builder, Class, Instruction) -> Node;

impl Builder {
    /// Memory of each call's own, aligned to a cache line. Its first contents are unspecified.
    pub fn buffer(&mut self, bytes: usize) -> Address {
        let offset = self.frame.next_multiple_of(ALIGNMENT);
        self.frame = offset.saturating_add(bytes);
        // A frame too large for the offset is refused when the function is finished.
        Address::from(Scalar(Node::FRAME)).plus(offset as i32)
    }

    /// A buffer that the next call of this may give again.
    pub(super) fn scratch(&mut self, bytes: usize) -> Address {
        if self.scratch.1 < bytes {
            self.scratch = (self.buffer(bytes).offset as usize, bytes);
        }
        Address::from(Scalar(Node::FRAME)).plus(self.scratch.0 as i32)
    }

    /// Constant bytes, at least one, that live as long as the function.
    pub fn table(&mut self, bytes: Vec<u8>) -> Address {
        Address::from(Scalar(Node::POOL)).plus(self.pooled(bytes) as i32)
    }

    /// An address as a number.
    pub fn address_of(&mut self, address: Address) -> Scalar {
        if address.index == Node::NONE && address.offset == 0 && address.base.is_allocated() {
            return Scalar(address.base);
        }
        Scalar(self.pure(Class::Scalar, address.instruction(Operation::AddressOf, Width::W64, &[])))
    }

    /// The same address with no index.
    fn unindexed(&mut self, address: Address) -> Address {
        if address.index == Node::NONE { address } else { self.address_of(address).into() }
    }

    /// One element, extended to 64 bits.
    pub fn load_scalar(&mut self, address: Address, element: Number) -> Scalar {
        let load = address.instruction(Operation::LoadScalar(element), Width::W64, &[]);
        Scalar(self.ordered(Class::Scalar, load))
    }

    /// Writes one element.
    pub fn store_scalar(&mut self, address: Address, element: Number, value: Scalar) {
        let store = Operation::StoreScalar(element.size() as u8);
        self.effect(address.instruction(store, Width::W64, &[value.0]));
    }

    /// Asks for the line at any address to be brought into the cache.
    pub fn prefetch(&mut self, address: Address) {
        self.effect(address.instruction(Operation::Prefetch, Width::W64, &[]));
    }

    /// So many adjacent elements. One of them is a broadcast.
    pub fn load(&mut self, address: Address, element: Number, lanes: usize) -> Vector {
        self.load_with(Self::ordered, address, element, lanes)
    }

    /// [`Builder::load`] of memory that the function never writes, and that can be read wherever the
    /// address is known: it is shared, and hoisted out of loops, even ones that take no turn.
    pub fn load_invariant(&mut self, address: Address, element: Number, lanes: usize) -> Vector {
        self.load_with(Self::pure, address, element, lanes)
    }

    /// The bytes of memory that one register of these elements takes.
    fn part_bytes(&self, element: Number, lanes: usize) -> usize {
        lanes.min(self.target.lanes(Width::holding(element.size()))) * element.size()
    }

    fn load_with(
        &mut self,
        place: Placement,
        address: Address,
        element: Number,
        lanes: usize,
    ) -> Vector {
        let width = Width::holding(element.size());
        let bytes = self.part_bytes(element, lanes);
        self.words_from(width, lanes, |builder, at| {
            let address = address.plus((at * bytes) as i32);
            let load = address.instruction(Operation::Load(bytes as u8), width, &[]);
            let loaded = place(builder, Class::Vector, load);
            builder.unpacked(element, loaded)
        })
    }

    /// The words of the elements at the low end of a register.
    fn unpacked(&mut self, element: Number, elements: Node) -> Node {
        if element.size() >= 4 {
            return elements;
        }
        let to = if element.is_signed() { Number::I32 } else { Number::U32 };
        self.node(Operation::Convert(element, to), Width::W32, &[elements])
    }

    /// For each register of the words that hold `element`s, one with the elements at its low end.
    fn packed(&mut self, element: Number, value: Vector) -> Parts {
        assert!(!value.is_mask());
        let words = self.convert(word(value.width()), word(Width::holding(element.size())), value);
        let parts = Parts::from_slice(self.parts_of(words));
        let narrow = match element.size() {
            1 => Operation::Convert(Number::U32, Number::U8),
            2 => Operation::Convert(Number::U32, Number::U16),
            _ => return parts,
        };
        parts.iter().map(|&part| self.node(narrow, Width::W32, &[part])).collect()
    }

    /// Writes adjacent elements: as many as `value` has lanes.
    pub fn store(&mut self, address: Address, element: Number, value: Vector) {
        self.store_with(Operation::Store, address, element, value);
    }

    /// [`Builder::store`] past the cache, where the target can. The address is a multiple of the size
    /// of all the elements, or of a register. The caller ends with [`isobit_simd::finish_streaming`].
    pub fn stream(&mut self, address: Address, element: Number, value: Vector) {
        let stream = Operation::Stream(self.part_bytes(element, value.lanes()) as u8);
        let can_stream = self.supports(stream, Width::holding(element.size()));
        let kind = if can_stream { Operation::Stream } else { Operation::Store };
        self.store_with(kind, address, element, value);
    }

    fn store_with(
        &mut self,
        kind: fn(u8) -> Operation,
        address: Address,
        element: Number,
        value: Vector,
    ) {
        let width = Width::holding(element.size());
        let bytes = self.part_bytes(element, value.lanes());
        for (at, part) in self.packed(element, value).into_iter().enumerate() {
            let address = address.plus((at * bytes) as i32);
            self.effect(address.instruction(kind(bytes as u8), width, &[part]));
        }
    }

    /// [`Builder::load`] that reads only the first `count` elements, from 1 to `lanes`. The other
    /// lanes repeat the first, so they take no rare branch that it does not.
    pub fn load_first(
        &mut self,
        address: Address,
        element: Number,
        lanes: usize,
        count: Scalar,
    ) -> Vector {
        let width = Width::holding(element.size());
        let first = self.load(address, element, 1);
        let masked = Operation::LoadMasked(element.size() as u8);
        if lanes == 1 {
            return first;
        }
        if !self.supports(masked, width) || lanes < self.target.lanes(width) {
            let buffer = self.scratch(lanes * element.size());
            let filler = self.repeated(first, lanes);
            self.store(buffer, element, filler);
            self.copy_elements(buffer, address, element, count);
            return self.load(buffer, element, lanes);
        }
        let address = self.within_a_page(address, element, lanes, count);
        let mask = self.first_lanes(width, lanes, count);
        let bytes = self.part_bytes(element, lanes);
        let loaded = self.words_from(width, lanes, |builder, at| {
            let address = address.plus((at * bytes) as i32);
            let load = address.instruction(masked, width, &[builder.part(mask, at)]);
            let loaded = builder.ordered(Class::Vector, load);
            builder.unpacked(element, loaded)
        });
        self.select(mask, loaded, first)
    }

    /// Where a masked load can safely read the first `count` of some elements: a copy of them, if all the
    /// lanes would reach into another page.
    fn within_a_page(
        &mut self,
        address: Address,
        element: Number,
        lanes: usize,
        count: Scalar,
    ) -> Address {
        const SMALLEST_PAGE: i64 = 4096;
        if self.target.backend.masks_faults() {
            return address;
        }
        let bytes = lanes * element.size();
        let start = self.address_of(address);
        let in_page = self.scalar_with(ScalarOperation::And, start, SMALLEST_PAGE - 1);
        let first_crossing = self.integer(SMALLEST_PAGE - bytes as i64 + 1);
        let source = self.scalar_variable(start);
        self.begin_rare(Condition::AtLeast(in_page, first_crossing));
        let copy = self.scratch(bytes);
        self.copy_elements(copy, address, element, count);
        let copy = self.address_of(copy);
        self.set_scalar(source, copy);
        self.end();
        self.get_scalar(source).into()
    }

    /// [`Builder::store`] of only the first `count` lanes, from none to all.
    pub fn store_first(&mut self, address: Address, element: Number, value: Vector, count: Scalar) {
        let width = Width::holding(element.size());
        let lanes = value.lanes();
        let masked = Operation::StoreMasked(element.size() as u8);
        if !self.supports(masked, width) {
            let buffer = self.scratch(lanes * element.size());
            self.store(buffer, element, value);
            return self.copy_elements(address, buffer, element, count);
        }
        let mask = self.first_lanes(width, lanes.max(self.target.lanes(width)), count);
        let bytes = self.part_bytes(element, lanes);
        for (at, part) in self.packed(element, value).into_iter().enumerate() {
            let address = address.plus((at * bytes) as i32);
            self.effect(address.instruction(masked, width, &[self.part(mask, at), part]));
        }
    }

    fn copy_elements(&mut self, to: Address, from: Address, element: Number, count: Scalar) {
        let to = self.unindexed(to);
        let from = self.unindexed(from);
        self.count_to(count, 1, |builder, index| {
            let value = builder.load_scalar(from.at(index, element.size()), element);
            builder.store_scalar(to.at(index, element.size()), element, value);
        });
    }

    /// The elements at signed `indices` of either width from `base`. Every lane is read.
    pub fn gather(&mut self, base: Address, element: Number, indices: Vector) -> Vector {
        let base = self.unindexed(base);
        let size = element.size();
        let lanes = indices.lanes();
        let indices = if size == 8 || lanes == 1 { self.wide_indices(indices) } else { indices };
        if lanes == 1 {
            let index = self.first_lane(indices);
            return self.load(base.at(index, size), element, 1);
        }
        let gather = Operation::Gather(size as u8);
        let width = indices.width();
        if !self.supports(gather, width) {
            return self.gather_by_lanes(base, element, indices);
        }
        let parts = Parts::from_slice(self.parts_of(indices));
        let gathered: Parts = parts
            .iter()
            .map(|&part| self.ordered(Class::Vector, base.instruction(gather, width, &[part])))
            .collect();
        if size < width.size() {
            return self.joined_halves(lanes, &gathered);
        }
        self.words_in(width, lanes, &gathered)
    }

    fn wide_indices(&mut self, indices: Vector) -> Vector {
        self.convert(signed(indices.width()), Number::I64, indices)
    }

    fn gather_by_lanes(&mut self, base: Address, element: Number, indices: Vector) -> Vector {
        let lanes = indices.lanes();
        let index_type = signed(indices.width());
        let word = word(Width::holding(element.size()));
        let stored = self.scratch(lanes * (index_type.size() + word.size()));
        let gathered = stored.plus((lanes * index_type.size()) as i32);
        self.store(stored, index_type, indices);
        for lane in 0..lanes {
            let index =
                self.load_scalar(stored.plus((lane * index_type.size()) as i32), index_type);
            let value = self.load_scalar(base.at(index, element.size()), element);
            self.store_scalar(gathered.plus((lane * word.size()) as i32), word, value);
        }
        self.load(gathered, word, lanes)
    }

    /// Writes `value` to the elements at signed `indices` from `base`, lane after lane, in all lanes
    /// or where a mask of either width holds.
    pub fn scatter(
        &mut self,
        base: Address,
        element: Number,
        indices: Vector,
        value: Vector,
        mask: Option<Vector>,
    ) {
        let base = self.unindexed(base);
        let truths = mask.map(|mask| self.truth(mask));
        let lanes = Self::lanes_of(&[indices, value, truths.unwrap_or(value)]);
        let pitch = lanes * size_of::<u64>();
        let buffer = self.scratch(3 * pitch);
        let mut spill = |part: usize, vector: Vector| {
            let address = buffer.plus((part * pitch) as i32);
            let number = signed(vector.width());
            let vector = self.repeated(vector, lanes);
            self.store(address, number, vector);
            move |builder: &mut Self, lane| {
                builder.load_scalar(address.at(lane, number.size()), number)
            }
        };
        let index_of = spill(0, indices);
        let value_of = spill(1, value);
        let truth_of = truths.map(|truths| spill(2, truths));
        let count = self.integer(lanes as i64);
        self.count_to(count, 1, |builder, lane| {
            if let Some(truth_of) = truth_of {
                let is_set = Condition::NotEqual(truth_of(builder, lane), builder.integer(0));
                builder.begin_if(is_set);
            }
            let index = index_of(builder, lane);
            let value = value_of(builder, lane);
            builder.store_scalar(base.at(index, element.size()), element, value);
            if truth_of.is_some() {
                builder.end();
            }
        });
    }

    /// 0, `stride`, `2 * stride` and so on, in 64 bits: the indices of a strided access.
    pub fn strided_indices(&mut self, lanes: usize, stride: Scalar) -> Vector {
        let numbers = self.lane_numbers(Width::W64, lanes);
        let stride = self.splat(Width::W64, stride);
        self.each(Operation::IntMul, &[numbers, stride])
    }
}

fn signed(width: Width) -> Number {
    if width == Width::W64 { Number::I64 } else { Number::I32 }
}
