//! Fourier transforms and their windows. A last axis holds a real number, or a complex one's parts.

use super::arguments::{Types, extent, positions, required_int, scalar, typed, widened};
use super::prelude::*;

const WINDOW: &str = "output_datatype periodic";

pub const OPERATORS: &[Operator] = &[
    Operator::new("DFT", 17, "axis inverse onesided", |node| transform(node, node.int("axis", 1)?)),
    Operator::new("DFT", 20, "inverse onesided", |node| {
        transform(node, node.known_int(2)?.unwrap_or(-2))
    }),
    Operator::new("STFT", 17, "onesided", short_time),
    Operator::new("HannWindow", 17, WINDOW, |node| window(node, [0.5, 0.5, 0.0]))
        .checked(check_type),
    Operator::new("BlackmanWindow", 17, WINDOW, |node| window(node, [0.42, 0.5, 0.08]))
        .checked(check_type),
    Operator::new("HammingWindow", 17, WINDOW, |node| {
        window(node, [25.0 / 46.0, 21.0 / 46.0, 0.0])
    })
    .checked(check_type),
    Operator::new("HammingWindow", 29, "alpha beta output_datatype periodic", |node| {
        window(node, [node.float("alpha", 0.54)?.into(), node.float("beta", 0.46)?.into(), 0.0])
    })
    .checked(check_type),
    Operator::new("MelWeightMatrix", 17, "output_datatype", mel_weights).checked(check_type),
];

fn output_type(attributes: &Attributes) -> Result<DType> {
    Ok(attributes.dtype("output_datatype")?.unwrap_or(DType::F32))
}

fn check_type(attributes: &Attributes) -> Result<()> {
    output_type(attributes).map(drop)
}

/// The first input without its last axis: real or complex.
fn signal<'g>(node: &Node<'g>) -> Result<Value<'g>> {
    let x = widened(typed(node, 0, Types::Floats)?)?;
    let shape = x.shape()?;
    Ok(match shape[..] {
        [_, .., 1] => formula!(node, "x[..., 0]", x),
        [_, .., 2] => formula!(node, "complex(x[..., 0], x[..., 1])", x),
        _ => fail!(Node, "a signal's last axis has 1 or 2 parts, but it is {}", show_shape(&shape)),
    })
}

fn give_signal<'g>(node: &Node<'g>, z: Value<'g>) -> Result<()> {
    let parts = match z.dtype()?.kind() {
        Kind::Complex => formula!(node, "stack((z.real, z.imag), -1)", z),
        _ => z.expand_dims(-1),
    };
    node.give(parts.cast(node.input_dtype(0)?))
}

fn transform(node: &Node, axis: i64) -> Result<()> {
    let x = signal(node)?;
    let axis = axis_of(axis, x.rank()? + 1)?;
    let function = match (node.flag("inverse", false)?, node.flag("onesided", false)?) {
        (false, false) => "fft",
        (false, true) => "rfft",
        (true, false) => "ifft",
        (true, true) => "irfft",
    };
    give_signal(node, call!(node, function, x, node.known_int(1)?, axis))
}

fn short_time(node: &Node) -> Result<()> {
    // PyTorch's exporters leave out the last axis of a real signal.
    let x = match node.input_shape(0)?.len() {
        2 => widened(typed(node, 0, Types::Floats)?)?,
        _ => signal(node)?,
    };
    let [_, len] = x.shape()?[..] else {
        fail!(Node, "the signal must be (batch, length, 1 or 2)")
    };
    let step = extent("frame_step", required_int(node, 1)?)?;
    let window = node.optional(2).map(widened).transpose()?;
    let frame = match (node.known_int(3)?, window) {
        (Some(given), _) => extent("frame_length", given)?,
        (None, Some(window)) => window.size()?,
        (None, None) => len,
    };
    if step == 0 || frame > len {
        fail!(Node, "frames of {frame} in steps of {step} do not fit a signal of {len}");
    }
    let places = positions(node, (len - frame) / step + 1, 1) * step + positions(node, frame, 0);
    // In f32, the faint bins of a steady frame can cancel to exactly 0. Vocoders take a bin's phase
    // as `atan(im / re)`, and one NaN there spreads over all their output.
    let frames = call!(node, "take", x, places, 1).cast(x.dtype()?.promote(DType::F64));
    let frames = window.map_or(frames, |window| frames * window.reshape([frame]));
    give_signal(node, frames.apply(if node.flag("onesided", true)? { "rfft" } else { "fft" }))
}

/// `a - b cos(t) + c cos(2t)`, where `t` goes once round the circle.
fn window(node: &Node, [a, b, c]: [f64; 3]) -> Result<()> {
    let size = extent("size", required_int(node, 0)?)?;
    let period = if node.flag("periodic", true)? { size } else { size.saturating_sub(1) };
    let window = formula!(
        node,
        "t = 2 * arange(size) / period; a - b * cospi(t) + c * cospi(2 * t)",
        size,
        period,
        a,
        b,
        c
    );
    node.give(window.cast(output_type(node)?))
}

/// Triangles between bins that lie evenly on the mel scale, which is linear in `log1p(f / 700)`.
fn mel_weights(node: &Node) -> Result<()> {
    let [Some(lowest), Some(highest)] = [scalar(node, 3)?, scalar(node, 4)?] else {
        fail!(Model, "it needs five inputs")
    };
    let weights = formula!(
        node,
        "first = log1p(f64(lowest) / 700)
         step = (log1p(f64(highest) / 700) - first) / (bands + 2)
         corners = (length + 1) * (700 * expm1(arange(bands + 2) * step + first)) // rate
         left = corners[:-2]; peak = corners[1:-1]; right = corners[2:]
         bins = arange(length // 2 + 1)[:, None]
         slope = where(bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak))
         where(bins == peak, 1, where((left < bins) & (bins < right), slope, 0))",
        bands = extent("num_mel_bins", required_int(node, 0)?)?,
        length = extent("dft_length", required_int(node, 1)?)?,
        rate = required_int(node, 2)?,
        lowest,
        highest
    );
    node.give(weights.cast(output_type(node)?))
}
