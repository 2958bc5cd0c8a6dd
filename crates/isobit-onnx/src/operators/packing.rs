//! Small codes packed into words. Groups of codes are the digits of numbers, whose bits lie end to end.

use super::arguments::{Types, extent, own_axis, positions, required_int, typed};
use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new("Pack", 29, "axis bits group_size output_type radix", pack).checked(check),
    Operator::new("Unpack", 29, "axis bits group_size radix", unpack).checked(check),
];

/// `count` digits of a base.
#[derive(Clone, Copy)]
struct Digits {
    base: u64,
    count: u64,
}

impl Digits {
    /// The codes of a group.
    fn of_groups(attributes: &Attributes) -> Result<Self> {
        let [bits, radix, count] =
            ["bits", "radix", "group_size"].map(|name| attributes.optional_int(name));
        match (bits?, radix?, count?) {
            (Some(bits @ 1..=8), None, None) => Ok(Self { base: 1 << bits, count: 1 }),
            (None, Some(radix @ 2..=256), Some(count @ 1..64))
                if radix.checked_pow(count as u32).is_some() =>
            {
                Ok(Self { base: radix as u64, count: count as u64 })
            }
            _ => fail!(
                Model,
                "it needs `bits` from 1 to 8, or a `radix` and a `group_size` that fit 63 bits"
            ),
        }
    }

    fn of_words(dtype: DType) -> Result<Self> {
        if !matches!(dtype, DType::U8 | DType::U32) {
            fail!(Node, "packed words are uint8 or uint32, and not {}", dtype.numpy_name());
        }
        Ok(Self { base: 2, count: 8 * dtype.size() as u64 })
    }

    /// The bits that hold any such number.
    fn in_bits(self) -> Self {
        Self { base: 2, count: u64::from((self.base.pow(self.count as u32) - 1).ilog2() + 1) }
    }

    fn place_values<'g>(self, node: &Node<'g>) -> Value<'g> {
        call!(node, "pow", self.base, positions(node, self.count, 0).cast(DType::U64))
    }

    /// The numbers whose digits lie along the last axis, the lowest first. Zeros complete the last.
    fn joined<'g>(self, node: &Node<'g>, digits: Value<'g>) -> Result<Value<'g>> {
        let mut shape = digits.shape()?.to_vec();
        let last = shape.len() - 1;
        let numbers = shape[last].div_ceil(self.count);
        let mut widths = vec![[0; 2]; shape.len()];
        widths[last][1] = numbers * self.count - shape[last];
        shape.splice(last.., [numbers, self.count]);
        let grouped = digits.with("pad", widths).reshape(shape).cast(DType::U64);
        Ok(call!(node, "sum", grouped * self.place_values(node), -1))
    }

    /// The first `len` digits of the numbers along the last axis.
    fn split<'g>(self, node: &Node<'g>, numbers: Value<'g>, len: u64) -> Result<Value<'g>> {
        let mut shape = numbers.shape()?;
        let last = shape.len() - 1;
        shape[last] = shape[last].saturating_mul(self.count);
        let numbers = numbers.cast(DType::U64).expand_dims(-1);
        let digits = numbers.with("//", self.place_values(node)) % self.base;
        Ok(digits.cast(DType::U8).reshape(shape).narrow(last, 0, len, 1))
    }
}

fn check(attributes: &Attributes) -> Result<()> {
    Digits::of_groups(attributes).map(drop)
}

/// Gives a function of the first input's lines, which it takes along the last axis.
fn along_axis<'g>(
    node: &Node<'g>,
    function: impl Fn(Value<'g>, u64) -> Result<Value<'g>>,
) -> Result<()> {
    let axis = own_axis(node, -1)?;
    let lines = call!(node, "moveaxis", typed(node, 0, Types::Integers)?, axis, -1);
    node.give(call!(node, "moveaxis", function(lines, node.input_shape(0)?[axis])?, -1, axis))
}

fn pack(node: &Node) -> Result<()> {
    let group = Digits::of_groups(node)?;
    let dtype = node.dtype("output_type")?.unwrap_or(DType::U8);
    along_axis(node, |codes, len| {
        let bit_count = len.div_ceil(group.count).saturating_mul(group.in_bits().count);
        let bits = group.in_bits().split(node, group.joined(node, codes)?, bit_count)?;
        Ok(Digits::of_words(dtype)?.joined(node, bits)?.cast(dtype))
    })
}

fn unpack(node: &Node) -> Result<()> {
    let group = Digits::of_groups(node)?;
    let word = Digits::of_words(node.input_dtype(0)?)?;
    let count = extent("count", required_int(node, 1)?)?;
    let bit_count = count.div_ceil(group.count).saturating_mul(group.in_bits().count);
    along_axis(node, |words, len| {
        let needed = bit_count.div_ceil(word.count);
        if needed != len {
            fail!(Node, "{count} codes take {needed} words, but there are {len}");
        }
        group.split(node, group.in_bits().joined(node, word.split(node, words, bit_count)?)?, count)
    })
}
