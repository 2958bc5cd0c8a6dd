//! CuTe's tensor algorithms. Each writes through the output's layout and leaves its gaps untouched.
//! Operands are broadcast to the output.

use isobit_ir::Expr;

use crate::error::reject;
use crate::{Argument, DType, Device, Kernel, Options, Program, Result, Scalar, View, ViewMut};

/// Runs a program whose one output has the type of `to`.
pub(crate) fn apply(
    program: &Program,
    inputs: &[(&str, Argument)],
    to: ViewMut,
    device: &Device,
) -> Result<()> {
    let (names, arguments): (Vec<_>, Vec<_>) = inputs.iter().cloned().unzip();
    let options = Options { device: device.clone(), relaxed: false };
    Kernel::unconfigured(program, &names, &options).run(&arguments, &mut [to])
}

/// Sets `to` to the value of a formula, converted to its type. In the formula, `out` is what `to`
/// holds beforehand.
///
/// ```
/// let (x, mut y) = ([1.0, 4.0], [10.0, 20.0]);
/// isobit::transform(&mut (&mut y).into(), "out + sqrt(x)", &[("x", (&x).into())], &isobit::Device::cpu())?;
/// assert_eq!(y, [11.0, 22.0]);
/// # Ok::<(), isobit::Error>(())
/// ```
pub fn transform(
    to: &mut ViewMut,
    formula: &str,
    inputs: &[(&str, Argument)],
    device: &Device,
) -> Result<()> {
    let program = Program::parse(formula)?.with_output_types(&[to.dtype()]);
    let own = program.names().any(|name| name == "out").then_some(("out", Argument::Output(0)));
    apply(&program, &inputs.iter().cloned().chain(own).collect::<Vec<_>>(), to.view_mut(), device)
}

/// Sets every element to 0.
pub fn clear(to: &mut ViewMut, device: &Device) -> Result<()> {
    fill(to, 0, device)
}

/// Sets every element to `value`. An integer that the type cannot hold is an error.
pub fn fill(to: &mut ViewMut, value: impl Into<Scalar>, device: &Device) -> Result<()> {
    transform(to, "value", &[("value", Argument::Scalar(value.into()))], device)
}

/// Copies `from`, converting it if the types differ. Each may be on the host or on any GPU.
pub fn copy(to: &mut ViewMut, from: &View, device: &Device) -> Result<()> {
    if to.layout().overlaps_itself() {
        reject!("the output's layout {} overlaps itself", to.layout());
    }
    match from.dtype() {
        // Moving a bool's byte as it is could make an invalid `bool`.
        dtype if dtype == to.dtype() && dtype != DType::Bool => {
            crate::tensor::transfer(to, from, device)
        }
        _ => transform(to, "x", &[("x", from.view().into())], device),
    }
}

/// [`copy`] where `mask` holds. The other elements keep their values.
pub fn copy_if(to: &mut ViewMut, from: &View, mask: &View, device: &Device) -> Result<()> {
    let converted = Expr::input("x").apply(to.dtype().name());
    let program = Expr::call("where", [Expr::input("mask"), converted, Expr::input("out")]).into();
    let inputs =
        [("x", from.view().into()), ("mask", mask.view().into()), ("out", Argument::Output(0))];
    apply(&program, &inputs, to.view_mut(), device)
}

/// Sets `y` to `a*x + b*y` where `mask` holds, or everywhere. If `b` is 0, the old `y` plays no part,
/// even if it is NaN.
pub fn axpby(
    y: &mut ViewMut,
    (a, x): (impl Into<Scalar>, &View),
    b: impl Into<Scalar>,
    mask: Option<&View>,
    device: &Device,
) -> Result<()> {
    let b = b.into();
    let is_zero = matches!(
        b,
        Scalar::Bool(false) | Scalar::Int(0) | Scalar::Float(0.0) | Scalar::Complex(0.0, 0.0)
    );
    let sum = format!("{}({})", y.dtype(), if is_zero { "a*x" } else { "a*x + b*out" });
    let formula = if mask.is_some() { format!("where(mask, {sum}, out)") } else { sum };
    let mut inputs =
        vec![("a", Argument::Scalar(a.into())), ("x", x.view().into()), ("b", Argument::Scalar(b))];
    inputs.extend(mask.map(|mask| ("mask", mask.view().into())));
    transform(y, &formula, &inputs, device)
}
