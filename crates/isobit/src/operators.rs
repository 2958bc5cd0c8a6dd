//! Tensor operators as Rust functions. Each builds an [`Expr`], so operators fuse with each other
//! and with any arithmetic around them, and the result is validated, configured and run like any
//! program. Faults in the parameters are reported by [`validate`](crate::validate).
//!
//! Axes are in NumPy's order, and a negative one counts from the end. docs/formulas.md gives each
//! operator's types and error bound.
//!
//! ```
//! use isobit::operators::{relu, softmax};
//! use isobit::{DType, Expr, Input, Kernel, Layout, Options, Program, View, ViewMut};
//!
//! let program = Program::from(softmax(&relu(&Expr::input("x")), -1));
//! let inputs = [("x", Input::Array(DType::F32, Layout::row_major(&[2, 2])?))];
//! assert_eq!(isobit::validate(&program, &inputs)?[0].shape[..], [2, 2]);
//!
//! let kernel = Kernel::configure(&program, &inputs, &Options::default())?;
//! let (x, mut y) = ([-1.0_f32, -7.0, 500.0, 0.0], [0.0_f32; 4]);
//! kernel.run(&[View::new(&x, &[2, 2])?.into()], &mut [ViewMut::new(&mut y, &[2, 2])?])?;
//! assert_eq!(y, [0.5, 0.5, 1.0, 0.0]);
//! # Ok::<(), isobit::Error>(())
//! ```

use std::ops::Range;

use crate::Expr;

/// Functions of one array, and of parameters that are numbers or arrays that broadcast with it.
macro_rules! elementwise {
    ($($(#[$doc:meta])+ $name:ident(x $(, $parameter:ident)*);)+) => {$(
        $(#[$doc])+
        pub fn $name(x: &Expr $(, $parameter: impl Into<Expr>)*) -> Expr {
            Expr::call(stringify!($name), [x.clone() $(, $parameter.into())*])
        }
    )+};
}

elementwise! {
    /// `max(x, 0)`.
    relu(x);
    /// `min(max(x, lower), upper)`.
    bounded_relu(x, upper, lower);
    /// `x`, or `alpha * x` where it is negative.
    leaky_relu(x, alpha);
    /// [`leaky_relu`] by its name for a learned array of slopes.
    prelu(x, alpha);
    /// `x` where it is positive, else `alpha * (e^x - 1)`.
    elu(x, alpha);
    /// `log(1 + e^x)`.
    softplus(x);
    /// The logistic function, `1 / (1 + e^-x)`.
    sigmoid(x);
    /// `log(sigmoid(x))`.
    log_sigmoid(x);
    /// `x * sigmoid(beta * x)`. With a `beta` of 1 it is SiLU.
    swish(x, beta);
    /// `min(max(x + 3, 0), 6) / 6`.
    hard_sigmoid(x);
    /// `x * hard_sigmoid(x)`.
    hard_swish(x);
    /// `x` times the probability that a standard normal variable is below it.
    gelu(x);
    /// The approximation of [`gelu`] by `tanh`.
    gelu_tanh(x);
    /// The hyperbolic tangent.
    tanh(x);
    /// `a * tanh(b * x)`.
    scaled_tanh(x, a, b);
    /// `a * x + b`, rounded once.
    linear(x, a, b);
    /// The magnitude, which for a complex number is real.
    abs(x);
    /// `x * x`.
    square(x);
    /// The square root.
    sqrt(x);
    /// The complex number with the real part `x` and the imaginary part `im`.
    complex(x, im);
    /// The real part.
    real(x);
    /// The imaginary part.
    imag(x);
    /// The complex conjugate.
    conj(x);
    /// The angle from the positive real axis, from -pi to pi.
    angle(x);
}

fn tuple<T: Copy + Into<Expr>>(numbers: &[T]) -> Expr {
    Expr::tuple(numbers.iter().copied())
}

/// `e^x` over its sum along `axis`.
pub fn softmax(x: &Expr, axis: i64) -> Expr {
    x.apply("softmax").with("axis", axis)
}

/// The logarithm of [`softmax`].
pub fn log_softmax(x: &Expr, axis: i64) -> Expr {
    x.apply("log_softmax").with("axis", axis)
}

/// `log(sum(e^x))` over `axes`, which stay with extent 1 if `keep_axes`.
pub fn logsumexp(x: &Expr, axes: &[i64], keep_axes: bool) -> Expr {
    x.apply("logsumexp").with("axis", tuple(axes)).with("keepdims", keep_axes)
}

/// What follows the division in a normalisation, and what is added to its variance.
#[derive(Clone)]
pub struct Normalization {
    /// Multiplies the result.
    pub weight: Option<Expr>,
    /// Is added last.
    pub bias: Option<Expr>,
    /// Is added to the variance. It is 1e-5 by default.
    pub epsilon: f64,
}

impl Default for Normalization {
    fn default() -> Self {
        Self { weight: None, bias: None, epsilon: 1e-5 }
    }
}

impl Normalization {
    fn of(&self, mut call: Expr) -> Expr {
        for (keyword, given) in [("weight", &self.weight), ("bias", &self.bias)] {
            if let Some(array) = given {
                call = call.with(keyword, array);
            }
        }
        call.with("eps", self.epsilon)
    }
}

/// `(x - mean) / sqrt(var + epsilon)` with the mean and variance over `axes`. The weight and bias
/// broadcast with `x`. Over an image's two last axes, this is instance normalisation.
pub fn layer_norm(x: &Expr, axes: &[i64], normalization: &Normalization) -> Expr {
    normalization.of(x.apply("layer_norm").with("axis", tuple(axes)))
}

/// `(x - mean) / sqrt(var + epsilon)` for each channel along `channel_axis`. `statistics` is a vector
/// of means and one of variances; without it they are the batch's own. The weight and bias are
/// such vectors too.
pub fn batch_norm(
    x: &Expr,
    channel_axis: i64,
    statistics: Option<(&Expr, &Expr)>,
    normalization: &Normalization,
) -> Expr {
    let call = x.apply("batch_norm").with("axis", channel_axis);
    normalization.of(match statistics {
        Some((mean, variance)) => call.with("mean", mean).with("var", variance),
        None => call,
    })
}

/// `x / max(norm, epsilon)` with the Euclidean norm over `axes`.
pub fn l2_normalize(x: &Expr, axes: &[i64], epsilon: f64) -> Expr {
    x.apply("l2_normalize").with("axis", tuple(axes)).with("eps", epsilon)
}

/// Windows over the last `N` axes, where `N` is 1, 2 or 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pool<const N: usize> {
    /// A window's extents.
    pub size: [u64; N],
    /// The distance from a window to the next.
    pub stride: [u64; N],
    /// The positions added at both ends of each axis: fewer than `size`.
    pub padding: [u64; N],
}

impl<const N: usize> Pool<N> {
    /// Windows that touch, with no padding.
    pub fn new(size: [u64; N]) -> Self {
        Self { size, stride: size, padding: [0; N] }
    }

    fn of(self, kind: &str, x: &Expr) -> Expr {
        const { assert!(N >= 1 && N <= 3, "pooling has one to three axes") };
        let [size, stride, padding] = [self.size, self.stride, self.padding].map(Expr::tuple);
        Expr::call(&format!("{kind}_pool{N}d"), [x.clone(), size, stride, padding])
    }
}

/// The greatest element of each window. Padding is never the greatest.
pub fn max_pool<const N: usize>(x: &Expr, pool: Pool<N>) -> Expr {
    pool.of("max", x)
}

/// The correctly rounded mean of each window. Padding counts as zeros if `count_padding`, and
/// otherwise is left out.
pub fn avg_pool<const N: usize>(x: &Expr, pool: Pool<N>, count_padding: bool) -> Expr {
    pool.of("avg", x).with("count_include_pad", count_padding)
}

/// NumPy's `a @ b`.
pub fn matmul(a: &Expr, b: &Expr) -> Expr {
    Expr::call("matmul", [a.clone(), b.clone()])
}

/// How [`conv2d`] moves over an image. Each pair is for the height and the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Convolution {
    /// The distance between windows.
    pub stride: [u64; 2],
    /// The zeros on each side.
    pub padding: [u64; 2],
    /// The distance between a window's elements.
    pub dilation: [u64; 2],
    /// The groups of channels, each with filters of its own.
    pub groups: u64,
}

impl Default for Convolution {
    fn default() -> Self {
        Self { stride: [1; 2], padding: [0; 2], dilation: [1; 2], groups: 1 }
    }
}

/// Images `(N, C, H, W)` correlated with weights `(O, C / groups, KH, KW)`, plus a bias `(O,)`.
pub fn conv2d(x: &Expr, weight: &Expr, bias: Option<&Expr>, how: Convolution) -> Expr {
    Expr::call("conv2d", [x, weight].into_iter().chain(bias).cloned())
        .with("stride", Expr::tuple(how.stride))
        .with("padding", Expr::tuple(how.padding))
        .with("dilation", Expr::tuple(how.dilation))
        .with("groups", how.groups)
}

/// What [`pad`] adds.
#[derive(Clone)]
pub enum Border {
    /// This number.
    Constant(Expr),
    /// The nearest element: `a a | a b c | c c`.
    Edge,
    /// The mirror image about the nearest element: `c b | a b c | b a`.
    Reflect,
}

/// `x` with a border. `widths` holds the positions to add before and after each axis.
pub fn pad(x: &Expr, widths: &[[u64; 2]], border: Border) -> Expr {
    let arguments = [x.clone(), Expr::tuple(widths.iter().copied().map(Expr::tuple))];
    match border {
        Border::Constant(value) => Expr::call("pad", arguments).with("value", value),
        Border::Edge => Expr::call("pad_edge", arguments),
        Border::Reflect => Expr::call("pad_reflect", arguments),
    }
}

/// `arrays` end to end along `axis`. Their other extents are equal.
pub fn concatenate(arrays: &[Expr], axis: i64) -> Expr {
    Expr::tuple(arrays).apply("concatenate").with("axis", axis)
}

/// `arrays`, which have one shape, side by side along a new `axis`.
pub fn stack(arrays: &[Expr], axis: i64) -> Expr {
    Expr::tuple(arrays).apply("stack").with("axis", axis)
}

/// The positions `indices` of `axis`, as in NumPy's `take`. A negative index counts from the end,
/// and one that is out of range fails the run.
pub fn gather(x: &Expr, indices: &Expr, axis: i64) -> Expr {
    Expr::call("gather", [x.clone(), indices.clone(), axis.into()])
}

/// [`gather`] with indices of its own for each line along `axis`. `indices` has the rank of `x`.
pub fn take_along_axis(x: &Expr, indices: &Expr, axis: i64) -> Expr {
    Expr::call("take_along_axis", [x.clone(), indices.clone(), axis.into()])
}

/// Python's `x[start:end:step]` along `axis`. Bounds beyond the axis are clamped to it.
pub fn slice(x: &Expr, axis: i64, range: Range<i64>, step: i64) -> Expr {
    let arguments = [x.clone(), range.start.into(), range.end.into(), step.into()];
    Expr::call("slice", arguments).with("axis", axis)
}

/// The array whose axis `i` is axis `order[i]` of `x`.
pub fn transpose(x: &Expr, order: &[i64]) -> Expr {
    Expr::call("transpose", [x.clone(), tuple(order)])
}

/// The same elements in C order with this shape. One extent may be -1, for whatever fits.
pub fn reshape(x: &Expr, shape: &[i64]) -> Expr {
    Expr::call("reshape", [x.clone(), tuple(shape)])
}

/// `x` reversed along `axes`.
pub fn flip(x: &Expr, axes: &[i64]) -> Expr {
    Expr::call("flip", [x.clone(), tuple(axes)])
}

/// An 8-bit format, in which `q` stands for `(q - zero_point) * scale`. For a format for each
/// channel, give arrays that broadcast with the data.
#[derive(Clone)]
pub struct Quantization {
    /// The value of one step.
    pub scale: Expr,
    /// The integer that stands for 0.
    pub zero_point: Expr,
    /// Whether the integers are i8 rather than u8.
    pub signed: bool,
}

/// `x / scale` rounded to the nearest integer, ties to even, plus the zero point, saturated.
pub fn quantize(x: &Expr, to: &Quantization) -> Expr {
    Expr::call("quantize", [x, &to.scale, &to.zero_point].map(Expr::from)).with("signed", to.signed)
}

/// The floats that `q` stands for: in the type of an array of scales, or else in f32.
pub fn dequantize(q: &Expr, from: &Quantization) -> Expr {
    Expr::call("dequantize", [q, &from.scale, &from.zero_point].map(Expr::from))
}

/// [`dequantize`] and then [`quantize`].
pub fn requantize(q: &Expr, from: &Quantization, to: &Quantization) -> Expr {
    let arguments = [q, &from.scale, &from.zero_point, &to.scale, &to.zero_point];
    Expr::call("requantize", arguments.map(Expr::from)).with("signed", to.signed)
}
