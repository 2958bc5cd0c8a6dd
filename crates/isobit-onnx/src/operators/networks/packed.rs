//! Weights in GGUF's quantised blocks. Formats that need a codebook are refused.

use super::sliding::{self, shaped};
use crate::operators::prelude::*;

pub const OPERATORS: &[Operator] =
    &[Operator::new("DequantizePacked", 29, "format output_dtype shape", dequantize)
        .checked(|attributes| format(attributes).map(drop))
        .limited("The formats `q4_0` to `q8_1`, `q2_k` to `q8_k`, and `mxfp4`")];

/// From blocks to their elements, in C order.
type Decoder = for<'g> fn(Blocks<'g>) -> Value<'g>;

/// Each format, with the elements and the bytes of a block.
const FORMATS: &[(&str, (u64, u64, Decoder))] = &[
    ("gguf:q4_0", (32, 18, |b| b.half(0) * floats(b.planes(2, 16, 4, 16) - 8))),
    ("gguf:q4_1", (32, 20, |b| b.half(0) * floats(b.planes(4, 16, 4, 16)) + b.half(2))),
    ("gguf:q5_0", (32, 22, |b| b.half(0) * floats(b.five_bits(2) - 16))),
    ("gguf:q5_1", (32, 24, |b| b.half(0) * floats(b.five_bits(4)) + b.half(2))),
    ("gguf:q8_0", (32, 34, |b| b.half(0) * floats(b.signed(2, 32)))),
    ("gguf:q8_1", (32, 36, |b| b.half(0) * floats(b.signed(4, 32)))),
    (
        "gguf:q2_k",
        (256, 84, |b| {
            let scales = b.bytes(0, 16);
            let codes = b.planes(16, 64, 2, 32);
            b.in_runs(
                codes,
                16,
                b.half(80) * floats(scales & 15),
                Some(b.half(82) * floats(scales >> 4)),
            )
        }),
    ),
    (
        "gguf:q3_k",
        (256, 110, |b| {
            let scales = (b.planes(96, 8, 4, 8) | b.planes(104, 4, 2, 4) << 4) - 32;
            let codes = (b.planes(32, 64, 2, 32) | b.planes(0, 32, 1, 32) << 2) - 4;
            b.in_runs(codes, 16, b.half(108) * floats(scales), None)
        }),
    ),
    ("gguf:q4_k", (256, 144, |b| b.with_six_bit_scales(b.planes(16, 128, 4, 32)))),
    (
        "gguf:q5_k",
        (256, 176, |b| {
            b.with_six_bit_scales(b.planes(48, 128, 4, 32) | b.planes(16, 32, 1, 32) << 4)
        }),
    ),
    (
        "gguf:q6_k",
        (256, 210, |b| {
            let codes = (b.planes(0, 128, 4, 64) | b.planes(128, 64, 2, 32) << 4) - 32;
            b.in_runs(codes, 16, b.half(208) * floats(b.signed(192, 16)), None)
        }),
    ),
    (
        "gguf:q8_k",
        (256, 292, |b| {
            (b.word(0) | b.word(2) << 16).with("bitcast", DType::F32) * floats(b.signed(4, 256))
        }),
    ),
    (
        "gguf:mxfp4",
        (32, 17, |b| {
            // A code has a sign, two bits of exponent and one of fraction. These are twice its value.
            let codes = b.planes(1, 16, 4, 16);
            let exponent = codes >> 1 & 3;
            let twice = exponent.eq(0).select(codes & 1, ((codes & 1) + 2) << (exponent - 1));
            floats(codes.ge(8).select(-twice, twice)).with("ldexp", b.bytes(0, 1) - 128)
        }),
    ),
];

fn floats(integers: Value) -> Value {
    integers.cast(DType::F32)
}

/// A matrix of bytes, with a row for each block. What is read from it has such rows too.
#[derive(Clone, Copy)]
struct Blocks<'g> {
    all: Value<'g>,
    count: u64,
}

impl<'g> Blocks<'g> {
    /// So many bytes, as i32.
    fn bytes(self, start: u64, len: u64) -> Value<'g> {
        self.all.narrow(1, start, len, 1).cast(DType::I32)
    }

    fn signed(self, start: u64, len: u64) -> Value<'g> {
        self.bytes(start, len).cast(DType::I8)
    }

    /// Two bytes, the lower first.
    fn word(self, start: u64) -> Value<'g> {
        self.bytes(start, 1) | self.bytes(start + 1, 1) << 8
    }

    fn half(self, start: u64) -> Value<'g> {
        floats(self.word(start).cast(DType::U16).with("bitcast", DType::F16))
    }

    /// The fields of `bits` in some bytes. Each run of `run` bytes gives all its lowest fields first.
    fn planes(self, start: u64, len: u64, bits: u64, run: u64) -> Value<'g> {
        let runs = self.bytes(start, len).reshape([self.count, len / run, 1, run]);
        let shifts = call!(runs, "arange", 0, 8, bits, DType::I32).expand_dims(1);
        (runs >> shifts & ((1_i32 << bits) - 1)).reshape([self.count, len * 8 / bits])
    }

    /// 32 fifth bits, and then 32 fields of four bits.
    fn five_bits(self, start: u64) -> Value<'g> {
        self.planes(start + 4, 16, 4, 16) | self.planes(start, 4, 1, 1) << 4
    }

    /// Codes in runs of `len`, each with its own scale and any offset that is subtracted.
    fn in_runs(
        self,
        codes: Value<'g>,
        len: u64,
        scales: Value<'g>,
        offsets: Option<Value<'g>>,
    ) -> Value<'g> {
        let scaled = scales.expand_dims(2) * floats(codes).reshape([self.count, 256 / len, len]);
        offsets.map_or(scaled, |offsets| scaled - offsets.expand_dims(2))
    }

    /// Eight runs, whose scales and offsets are packed in 12 bytes.
    fn with_six_bit_scales(self, codes: Value<'g>) -> Value<'g> {
        let unpacked = |start: u64, shift: i32| {
            let first = self.bytes(start, 4);
            let later = self.bytes(12, 4) >> shift & 15 | first >> 6 << 4;
            floats(call!(first, "concatenate", [first & 63, later], 1))
        };
        self.in_runs(codes, 32, self.half(0) * unpacked(4, 0), Some(self.half(2) * unpacked(8, 4)))
    }
}

fn format(attributes: &Attributes) -> Result<(u64, u64, Decoder)> {
    required("format", attributes.optional_text("format")?)?;
    attributes.choice("format", FORMATS)
}

fn dequantize(node: &Node) -> Result<()> {
    let (elements, bytes, decode) = format(node)?;
    let given = required("shape", node.ints("shape")?)?;
    let shape = sliding::at_least("shape", given, given.len(), 0)?;
    if !shape.last().is_some_and(|last| last.is_multiple_of(elements)) {
        fail!(Node, "the last axis of `shape` must be a multiple of {elements}");
    } else if node.input_dtype(0)? != DType::U8 {
        fail!(Node, "input 0 must hold uint8");
    }
    let count = isobit::Layout::row_major(&shape)?.size() / elements;
    shaped(node, 0, &[count.saturating_mul(bytes)])?;
    let values = decode(Blocks { all: node.input(0).reshape([count, bytes]), count });
    node.give(values.reshape(shape).cast(node.dtype("output_dtype")?.unwrap_or(DType::F32)))
}
