//! Choosing the instructions for an operation on registers. Every rule keeps every bit, except the
//! sign and payload of a NaN that arithmetic makes, which are unspecified.

use isobit_math::Width;

use super::Builder;
use crate::instruction::Operation::*;
use crate::instruction::{self, Class, Comparison, Instruction, Node, Operation, Origin};

/// The truth tables of the operands of [`Operation::Ternary`].
const TERNARY_OPERANDS: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// The low half of a 64-bit word.
const LOW_HALF: u64 = u32::MAX as u64;

/// The word with only its sign bit.
fn sign_bit(width: Width) -> u64 {
    1 << (width.bits() - 1)
}

/// An integer operation on two known words. Bits above the width are unspecified.
fn folded(operation: Operation, a: u64, b: u64) -> Option<u64> {
    match operation {
        IntAdd => Some(a.wrapping_add(b)),
        IntSub => Some(a.wrapping_sub(b)),
        And => Some(a & b),
        Or => Some(a | b),
        Xor => Some(a ^ b),
        _ => None,
    }
}

/// The encoding of `1 / x`, if both are normal powers of two.
fn exact_reciprocal(x: u64, width: Width) -> Option<u64> {
    let (fraction_bits, bias) = if width == Width::W64 { (52, 1023) } else { (23, 127) };
    let sign = x & sign_bit(width);
    let exponent = (x ^ sign) >> fraction_bits;
    let is_power = x.trailing_zeros() >= fraction_bits && (1..2 * bias).contains(&exponent);
    is_power.then(|| sign | (2 * bias - exponent) << fraction_bits)
}

impl Builder {
    /// The result of an operation whose result is a vector or a mask.
    pub(crate) fn node(&mut self, operation: Operation, width: Width, operands: &[Node]) -> Node {
        let mut instruction = Instruction::new(operation, width, operands);
        let [a, b, ..] = instruction.operands;
        let commutes = matches!(operation, Add | Mul | IntAdd | IntMul | And | Or | Xor)
            || matches!(operation, Compare(Comparison::Eq | Comparison::IntEq));
        // The rules look for a constant on the right.
        if commutes && self.known(a, width).is_some() && self.known(b, width).is_none() {
            instruction.operands.swap(0, 1);
        }
        if let Some(simpler) = self.simpler(instruction) {
            return simpler;
        }
        let class = if operation.gives_mask() { self.target.mask_class() } else { Class::Vector };
        self.pure(class, instruction)
    }

    /// [`Builder::node`], if the back end has the operation.
    fn optional(&mut self, operation: Operation, width: Width, operands: &[Node]) -> Option<Node> {
        self.supports(operation, width).then(|| self.node(operation, width, operands))
    }

    /// The word in every lane of a constant.
    pub(super) fn known(&self, node: Node, width: Width) -> Option<u64> {
        match self.nodes[node.index()].origin {
            Origin::Splat(word) if width == Width::W64 || word.rotate_left(32) == word => {
                Some(width.truncate(word))
            }
            _ => None,
        }
    }

    /// The operation and operands of a node that was computed at this width.
    fn computed(&self, node: Node, width: Width) -> Option<(Operation, [Node; 4])> {
        let definition = self.definition(node).filter(|definition| definition.width == width)?;
        Some((definition.operation, definition.operands))
    }

    /// The truth in every lane of a mask that compares constants.
    fn known_mask(&self, mask: Node, width: Width) -> Option<bool> {
        let (operation, [a, b, ..]) = self.computed(mask, width)?;
        let (Compare(comparison) | CompareNot(comparison)) = operation else { return None };
        let [a, b] = [self.known(a, width)?, self.known(b, width)?].map(|x| x ^ sign_bit(width));
        let holds = match comparison {
            Comparison::IntEq => a == b,
            Comparison::IntLt => a < b,
            _ => return None,
        };
        Some(holds == matches!(operation, Compare(_)))
    }

    /// `x`, if a node is `-x`.
    fn negated(&self, node: Node, width: Width) -> Option<Node> {
        match self.computed(node, width)? {
            (Xor, [x, sign, ..]) if self.known(sign, width) == Some(sign_bit(width)) => Some(x),
            _ => None,
        }
    }

    /// The mask whose truth a node holds as 0 or 1.
    fn mask_behind(&self, node: Node, width: Width) -> Option<Node> {
        match self.computed(node, width)? {
            (Keep, [mask, one, ..]) if self.known(one, width) == Some(1) => Some(mask),
            _ => None,
        }
    }

    fn simpler(&mut self, instruction: Instruction) -> Option<Node> {
        let Instruction { operation, width, operands: [a, b, c, _], .. } = instruction;
        let right = self.known(b, width);
        if let Some(word) =
            self.known(a, width).zip(right).and_then(|(a, b)| folded(operation, a, b))
        {
            return Some(self.splat_node(width, word));
        }
        match operation {
            Add => match (self.negated(a, width), self.negated(b, width)) {
                (_, Some(b)) => Some(self.node(Sub, width, &[a, b])),
                (Some(a), _) => Some(self.node(Sub, width, &[b, a])),
                _ => None,
            },
            Div => {
                let reciprocal = self.splat_node(width, exact_reciprocal(right?, width)?);
                Some(self.node(Mul, width, &[a, reciprocal]))
            }
            Operation::FMA => self.negating_fma(width, [a, b, c]),
            IntAdd | IntSub | Or | Xor if right == Some(0) => Some(a),
            And | Or if a == b => Some(a),
            And | Or | Xor => self
                .logic_of_truths(operation, width, a, b)
                .or_else(|| self.ternary(operation, width, a, b)),
            IntMul => self.product(width, a, b),
            Shift(shift) if right.is_some_and(|count| count < width.bits() as u64) => {
                Some(self.node(ShiftBy(shift, right? as u8), width, &[a]))
            }
            ShiftBy(_, 0) => Some(a),
            Shift(instruction::Shift::Signed) | ShiftBy(instruction::Shift::Signed, _) => {
                self.signed_shift(operation, width, a, b)
            }
            Compare(Comparison::IntEq) if right == Some(0) => {
                let mask = self.mask_behind(a, width)?;
                Some(self.node(Not, width, &[mask]))
            }
            Not => match self.computed(a, width)? {
                (Not, [mask, ..]) => Some(mask),
                (Compare(test), [x, y, ..]) => self.optional(CompareNot(test), width, &[x, y]),
                (CompareNot(test), [x, y, ..]) => Some(self.node(Compare(test), width, &[x, y])),
                _ => None,
            },
            Both | Either if a == b => Some(a),
            Both | Either => {
                let neutral = Some(operation == Both);
                let is_neutral = |mask| self.known_mask(mask, width) == neutral;
                is_neutral(a).then_some(b).or(is_neutral(b).then_some(a))
            }
            Select => self.selection(width, a, b, c),
            Keep => {
                let holds = self.known_mask(a, width)?;
                Some(if holds { b } else { self.splat_node(width, 0) })
            }
            _ => None,
        }
    }

    fn negating_fma(&mut self, width: Width, operands: [Node; 3]) -> Option<Node> {
        let plain = operands.map(|operand| self.negated(operand, width));
        if plain == [None; 3] {
            return None;
        }
        let negates_product = plain[0].is_some() != plain[1].is_some();
        let operation = Fma { negates_product, negates_addend: plain[2].is_some() };
        let operands: [_; 3] = std::array::from_fn(|at| plain[at].unwrap_or(operands[at]));
        self.optional(operation, width, &operands)
    }

    /// Keeps logic on truths in masks, so that a truth that only selects never becomes a word.
    fn logic_of_truths(
        &mut self,
        logic: Operation,
        width: Width,
        a: Node,
        b: Node,
    ) -> Option<Node> {
        let first = self.mask_behind(a, width)?;
        let mask = match (logic, self.mask_behind(b, width)) {
            (And, Some(second)) => self.node(Both, width, &[first, second]),
            (Or, Some(second)) => self.node(Either, width, &[first, second]),
            (Xor, None) if self.known(b, width) == Some(1) => self.node(Not, width, &[first]),
            _ => return None,
        };
        let one = self.splat_node(width, 1);
        Some(self.node(Keep, width, &[mask, one]))
    }

    /// Two bitwise operations as one.
    fn ternary(&mut self, outer: Operation, width: Width, a: Node, b: Node) -> Option<Node> {
        // A negation is left for the arithmetic that uses it to absorb.
        if outer == Xor && self.known(b, width) == Some(sign_bit(width)) {
            return None;
        }
        // So is the mask of a low half, for a product.
        if outer == And && width == Width::W64 && self.known(b, width) == Some(LOW_HALF) {
            return None;
        }
        let depth = self.depth_for([a, b]);
        let (inner, [x, y, ..], other) =
            [(a, b), (b, a)].into_iter().find_map(|(inner, other)| {
                let (operation, operands) = self.computed(inner, width)?;
                let is_hoisted = (self.scopes[inner.index()].depth as usize) < depth;
                (matches!(operation, And | Or | Xor) && !is_hoisted)
                    .then_some((operation, operands, other))
            })?;
        let [first, second, third] = TERNARY_OPERANDS.map(u64::from);
        let table = folded(outer, folded(inner, first, second)?, third)?;
        self.optional(Ternary(table as u8), width, &[x, y, other])
    }

    /// If the high half of a 64-bit node is known to be 0, a node with the same low half.
    fn low_half(&self, node: Node) -> Option<Node> {
        if let Some(word) = self.known(node, Width::W64) {
            return (word <= LOW_HALF).then_some(node);
        }
        match self.computed(node, Width::W64)? {
            (And, [whole, mask, ..]) => match self.known(mask, Width::W64)? {
                LOW_HALF => Some(whole),
                mask => (mask < LOW_HALF).then_some(node),
            },
            (ShiftBy(instruction::Shift::Right, 32..), _) => Some(node),
            _ => None,
        }
    }

    fn product(&mut self, width: Width, a: Node, b: Node) -> Option<Node> {
        use instruction::Shift::{Left, Right};
        if let Some(power) = self.known(b, width).filter(|factor| factor.is_power_of_two()) {
            return Some(self.node(ShiftBy(Left, power.ilog2() as u8), width, &[a]));
        }
        if let (Width::W64, Some(a), Some(b)) = (width, self.low_half(a), self.low_half(b)) {
            return Some(self.node(MulLowHalves, width, &[a, b]));
        }
        if self.supports(IntMul, width) {
            return None;
        }
        let [first, second] = [(a, b), (b, a)].map(|(x, y)| {
            let high = self.node(ShiftBy(Right, 32), width, &[x]);
            self.node(MulLowHalves, width, &[high, y])
        });
        let cross = self.node(IntAdd, width, &[first, second]);
        let high = self.node(ShiftBy(Left, 32), width, &[cross]);
        let low = self.node(MulLowHalves, width, &[a, b]);
        Some(self.node(IntAdd, width, &[low, high]))
    }

    /// Without an instruction: an unsigned shift, after which the moved sign bit is extended.
    fn signed_shift(&mut self, shift: Operation, width: Width, a: Node, b: Node) -> Option<Node> {
        use instruction::Shift::Right;
        if self.supports(shift, width) {
            return None;
        }
        let (shifted, sign) = if let ShiftBy(_, count) = shift {
            let sign = self.splat_node(width, sign_bit(width) >> count);
            (self.node(ShiftBy(Right, count), width, &[a]), sign)
        } else {
            let sign = self.splat_node(width, sign_bit(width));
            (self.node(Shift(Right), width, &[a, b]), self.node(Shift(Right), width, &[sign, b]))
        };
        let flipped = self.node(Xor, width, &[shifted, sign]);
        Some(self.node(IntSub, width, &[flipped, sign]))
    }

    fn selection(&mut self, width: Width, mask: Node, a: Node, b: Node) -> Option<Node> {
        if let Some(holds) = self.known_mask(mask, width).or((a == b).then_some(true)) {
            return Some(if holds { a } else { b });
        }
        match (self.known(a, width), self.known(b, width)) {
            (Some(1), Some(0)) => return Some(self.node(Keep, width, &[mask, a])),
            (Some(0), Some(1)) => {
                let opposite = self.node(Not, width, &[mask]);
                return Some(self.node(Keep, width, &[opposite, b]));
            }
            _ => {}
        }
        let extreme = match self.computed(mask, width) {
            Some((Not, [opposite, ..])) => {
                return Some(self.node(Select, width, &[opposite, b, a]));
            }
            Some((Compare(Comparison::Lt), [x, y, ..])) if [x, y] == [a, b] => Some(Lesser),
            Some((Compare(Comparison::Lt), [x, y, ..])) if [x, y] == [b, a] => Some(Greater),
            Some((Compare(Comparison::IntLt), [x, y, ..])) if [x, y] == [a, b] => Some(IntMin),
            Some((Compare(Comparison::IntLt), [x, y, ..])) if [x, y] == [b, a] => Some(IntMax),
            _ => None,
        };
        if let Some(result) = extreme.and_then(|extreme| self.optional(extreme, width, &[a, b])) {
            return Some(result);
        }
        match (self.known(a, width), self.known(b, width)) {
            (_, Some(0)) => Some(self.node(Keep, width, &[mask, a])),
            (Some(0), _) => self.optional(Clear, width, &[mask, b]),
            _ => None,
        }
    }
}
