//! Vectors of any number of lanes, and the primitives on them.

use isobit_ir::primitive::Primitive;
use isobit_math::op::{Op, Sort};
use isobit_math::{Number, Width};
use smallvec::SmallVec;

use super::{Address, Builder, Scalar};
use crate::fallback::Work;
use crate::instruction::{Class, Comparison, Instruction, Node, Operation, Origin, Shift};

/// The registers of one vector.
pub type Parts = SmallVec<[Node; 8]>;

/// A word or a truth in each of some lanes: a power of two of them, or a whole number of registers of
/// 32-bit words. A word has no type beyond its width.
///
/// A vector of several registers has its instructions interleaved, which hides their latency. One
/// that is shorter than a register, or than another operand, repeats its lanes. So a vector of one
/// lane is a value that all lanes share.
#[derive(Clone, Copy, Debug)]
pub struct Vector {
    /// Where its registers begin in `Builder::parts`.
    first: u32,
    lanes: u32,
    width: Width,
    is_mask: bool,
}

impl Vector {
    /// The number of lanes.
    pub fn lanes(self) -> usize {
        self.lanes as usize
    }

    /// The width of its words. A mask has that of what was compared.
    pub fn width(self) -> Width {
        self.width
    }

    /// Whether it holds truths rather than words.
    pub fn is_mask(self) -> bool {
        self.is_mask
    }
}

impl Builder {
    /// How many registers hold so many lanes.
    pub(super) fn part_count(&self, width: Width, lanes: usize) -> usize {
        (lanes * width.size()).div_ceil(self.target.vector_bytes())
    }

    pub(crate) fn parts_of(&self, vector: Vector) -> &[Node] {
        &self.parts[vector.first as usize..][..self.part_count(vector.width, vector.lanes())]
    }

    /// A register of a vector whose lanes repeat without end.
    pub(super) fn part(&self, vector: Vector, index: usize) -> Node {
        let parts = self.parts_of(vector);
        parts[index % parts.len()]
    }

    /// The words in these registers.
    pub(crate) fn words_in(&mut self, width: Width, lanes: usize, parts: &[Node]) -> Vector {
        assert!(lanes.is_power_of_two() || lanes.is_multiple_of(self.target.lanes(Width::W32)));
        assert_eq!(parts.len(), self.part_count(width, lanes));
        let first = self.parts.len() as u32;
        self.parts.extend(parts);
        Vector { first, lanes: lanes as u32, width, is_mask: false }
    }

    /// The words whose registers `part` gives, by their index.
    pub(super) fn words_from(
        &mut self,
        width: Width,
        lanes: usize,
        mut part: impl FnMut(&mut Self, usize) -> Node,
    ) -> Vector {
        let parts: Parts = (0..self.part_count(width, lanes)).map(|at| part(self, at)).collect();
        self.words_in(width, lanes, &parts)
    }

    /// [`Builder::words_from`], with the width and sort of `like`.
    pub(super) fn like(
        &mut self,
        like: Vector,
        lanes: usize,
        part: impl FnMut(&mut Self, usize) -> Node,
    ) -> Vector {
        Vector { is_mask: like.is_mask, ..self.words_from(like.width, lanes, part) }
    }

    /// The lanes of a result of these operands.
    pub(super) fn lanes_of(operands: &[Vector]) -> usize {
        let lanes = operands.iter().map(|operand| operand.lanes()).max().unwrap_or(1);
        assert!(operands.iter().all(|operand| lanes.is_multiple_of(operand.lanes())));
        lanes
    }

    /// One instruction for each register.
    pub(super) fn each(&mut self, operation: Operation, operands: &[Vector]) -> Vector {
        let width = operands[0].width;
        assert!(operands.iter().all(|operand| operand.width == width), "{operation:?}: widths");
        let result = self.words_from(width, Self::lanes_of(operands), |builder, index| {
            let nodes: SmallVec<[_; 3]> =
                operands.iter().map(|&operand| builder.part(operand, index)).collect();
            builder.node(operation, width, &nodes)
        });
        Vector { is_mask: operation.gives_mask(), ..result }
    }

    /// [`Builder::each`] with a constant as the second operand.
    pub(super) fn each_with(&mut self, operation: Operation, a: Vector, word: u64) -> Vector {
        let b = self.constant(a.width, word);
        self.each(operation, &[a, b])
    }

    pub(super) fn splat_node(&mut self, width: Width, word: u64) -> Node {
        let word = width.truncate(word);
        let repeated = if width == Width::W64 { word } else { word << 32 | word };
        self.given(Class::Vector, Origin::Splat(repeated))
    }

    /// The low bits of `word`, in one lane.
    pub fn constant(&mut self, width: Width, word: u64) -> Vector {
        let node = self.splat_node(width, word);
        self.words_in(width, 1, &[node])
    }

    /// The float nearest to `value`, in one lane.
    pub fn float(&mut self, width: Width, value: f64) -> Vector {
        self.constant(width, width.encode(value))
    }

    /// The low bits of each of `words`, in a lane each.
    pub fn constants(&mut self, width: Width, words: &[u64]) -> Vector {
        let lanes = self.target.lanes(width);
        self.words_from(width, words.len(), |builder, index| {
            let own = words.iter().copied().cycle().skip(index * lanes).take(lanes);
            let first = words[index * lanes];
            if own.clone().all(|word| word == first) {
                return builder.splat_node(width, first);
            }
            let offset = builder.pooled(bytes_of(own, width));
            builder.given(Class::Vector, Origin::Pooled(offset))
        })
    }

    /// 0, 1, 2 and so on.
    pub fn lane_numbers(&mut self, width: Width, lanes: usize) -> Vector {
        self.constants(width, &(0..lanes as u64).collect::<Vec<_>>())
    }

    /// The mask of the first `count` of so many lanes, for a count in the range of i32.
    pub fn first_lanes(&mut self, width: Width, lanes: usize, count: Scalar) -> Vector {
        let numbers = self.lane_numbers(width, lanes);
        let count = self.splat(width, count);
        self.apply(Primitive::IntLt, &[numbers, count])
    }

    /// The low bits of a scalar, in one lane.
    pub fn splat(&mut self, width: Width, scalar: Scalar) -> Vector {
        match self.nodes[scalar.0.index()].origin {
            Origin::Integer(value) => self.constant(width, value as u64),
            Origin::Argument(index) => {
                let address = Address::from(Scalar(Node::FRAME)).plus(8 * index as i32);
                self.load_invariant(address, isobit_ir::graph::word(width), 1)
            }
            _ => self.words_from(width, 1, |builder, _| {
                builder.node(Operation::Splat, width, &[scalar.0])
            }),
        }
    }

    /// The first lane's word, with zeros above it.
    pub fn first_lane(&mut self, vector: Vector) -> Scalar {
        assert!(!vector.is_mask);
        let first = [self.part(vector, 0)];
        Scalar(
            self.pure(Class::Scalar, Instruction::new(Operation::FirstLane, vector.width, &first)),
        )
    }

    /// A vector with its lanes repeated up to a multiple of their number.
    pub fn repeated(&mut self, vector: Vector, lanes: usize) -> Vector {
        assert!(lanes.is_multiple_of(vector.lanes()));
        self.like(vector, lanes, |builder, index| builder.part(vector, index))
    }

    /// The mask of the lanes whose word is not 0.
    pub fn nonzero(&mut self, words: Vector) -> Vector {
        let is_zero = self.each_with(Operation::Compare(Comparison::IntEq), words, 0);
        self.each(Operation::Not, &[is_zero])
    }

    /// 1 where a mask holds, else 0.
    pub fn truth(&mut self, mask: Vector) -> Vector {
        assert!(mask.is_mask);
        self.each_with(Operation::Keep, mask, 1)
    }

    /// `a` where `mask` holds, else `b`. Both are words, or both are masks.
    pub fn select(&mut self, mask: Vector, a: Vector, b: Vector) -> Vector {
        assert!(mask.is_mask && a.is_mask == b.is_mask);
        if !a.is_mask {
            return self.each(Operation::Select, &[mask, a, b]);
        }
        let elsewhere = self.each(Operation::Not, &[mask]);
        let from_a = self.each(Operation::Both, &[mask, a]);
        let from_b = self.each(Operation::Both, &[elsewhere, b]);
        self.each(Operation::Either, &[from_a, from_b])
    }

    /// A primitive of operands that have one width.
    pub fn apply(&mut self, primitive: Primitive, operands: &[Vector]) -> Vector {
        let masks = primitive.operands().iter().map(|&sort| sort == Sort::Mask);
        assert!(masks.eq(operands.iter().map(|operand| operand.is_mask)), "{primitive:?}: sorts");
        let a = operands[0];
        let sign = 1 << (a.width.bits() - 1);
        let operation = match primitive {
            Primitive::ToBits | Primitive::FromBits => return a,
            Primitive::Neg => return self.each_with(Operation::Xor, a, sign),
            Primitive::Abs => return self.each_with(Operation::And, a, !sign),
            Primitive::ToFloat => return self.small_to_float(a),
            Primitive::ToInt => return self.whole_to_small(a),
            Primitive::IntDiv => return self.divide_unsigned(a, operands[1]),
            Primitive::Add => Operation::Add,
            Primitive::Sub => Operation::Sub,
            Primitive::Mul => Operation::Mul,
            Primitive::Div => Operation::Div,
            Primitive::Fma => Operation::FMA,
            Primitive::Sqrt => Operation::Sqrt,
            Primitive::Floor => Operation::Floor,
            Primitive::Ceil => Operation::Ceil,
            Primitive::Trunc => Operation::Trunc,
            Primitive::Rint => Operation::Rint,
            Primitive::Lt => Operation::Compare(Comparison::Lt),
            Primitive::Le => Operation::Compare(Comparison::Le),
            Primitive::Eq => Operation::Compare(Comparison::Eq),
            Primitive::IntLt => Operation::Compare(Comparison::IntLt),
            Primitive::IntEq => Operation::Compare(Comparison::IntEq),
            Primitive::Select | Primitive::IntSelect => Operation::Select,
            Primitive::IntAdd => Operation::IntAdd,
            Primitive::IntSub => Operation::IntSub,
            Primitive::IntMul => Operation::IntMul,
            Primitive::And => Operation::And,
            Primitive::Or => Operation::Or,
            Primitive::Xor => Operation::Xor,
            Primitive::Shl => Operation::Shift(Shift::Left),
            Primitive::Shr => Operation::Shift(Shift::Right),
            Primitive::Sar => Operation::Shift(Shift::Signed),
            Primitive::Both => Operation::Both,
            Primitive::Either => Operation::Either,
            Primitive::Not => Operation::Not,
        };
        self.each(operation, operands)
    }

    /// `a / b`, and 0 where `b` is 0.
    fn divide_unsigned(&mut self, a: Vector, b: Vector) -> Vector {
        if a.width == Width::W32 {
            return self.divide_as_floats(a, b, Number::U32);
        }
        let usual = self.divide_as_floats(a, b, Number::U64);
        let union = self.each(Operation::Or, &[a, b]);
        let high = self.each(Operation::ShiftBy(Shift::Right, 50), &[union]);
        let is_large = self.nonzero(high);
        self.unless_rare(is_large, usual, Work::Operation(Op::DivideUnsigned, a.width), &[a, b])
    }

    /// Right for operands below 2^50, whose quotient in f64 cannot round up to a whole number.
    fn divide_as_floats(&mut self, a: Vector, b: Vector, number: Number) -> Vector {
        let floats = [a, b].map(|operand| {
            let wide = self.convert(number, Number::U64, operand);
            self.small_to_float(wide)
        });
        let quotient = self.each(Operation::Div, &floats);
        let whole = self.each(Operation::Trunc, &[quotient]);
        let wide = self.whole_to_small(whole);
        let narrow = self.convert(Number::U64, number, wide);
        let is_defined = self.nonzero(b);
        self.each(Operation::Keep, &[is_defined, narrow])
    }
}

/// Words as they lie in memory.
pub(super) fn bytes_of(words: impl Iterator<Item = u64>, width: Width) -> Vec<u8> {
    words.flat_map(|word| word.to_le_bytes().into_iter().take(width.size())).collect()
}

impl Operation {
    pub(super) const FMA: Self = Self::Fma { negates_product: false, negates_addend: false };

    pub(super) fn gives_mask(self) -> bool {
        matches!(
            self,
            Self::Compare(_) | Self::CompareNot(_) | Self::Both | Self::Either | Self::Not
        )
    }
}
