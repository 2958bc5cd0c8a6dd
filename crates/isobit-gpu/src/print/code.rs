//! A stage's code as the C function `evaluate`.

use isobit_ir::Fold;
use isobit_ir::plan::{Stage, StepKind, Work};
use isobit_math::op::{Class, Op, Sort};
use isobit_math::{Number, Width};

use super::{LaneMemory, StageParameters, Unit, Variant, literal, number_type, word_type};

/// What a stage's function does about rare inputs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RareInputs {
    /// It takes their branches.
    Handled,
    /// It only sets `*rare`.
    Noted,
}

/// Where a function gets a step's word.
#[derive(Clone)]
pub(super) enum Origin {
    /// It computes it.
    Computed,
    /// From this C expression.
    Given(String),
    /// It does not need it.
    Unused,
}

/// The text of `evaluate`, which takes one place's loads and gives its results.
pub fn evaluate(
    unit: &mut Unit,
    stage: &Stage,
    lanes: &LaneMemory,
    arguments: &mut StageParameters,
) -> String {
    let mut text = "INLINE Results evaluate(const Arguments *a, Loaded in) {\n".to_owned();
    if lanes.words() > 0 {
        text += &lanes.declarations(&arguments.own_memory());
    }
    text + &steps(unit, stage, lanes, arguments, RareInputs::Handled)
}

/// The text of `evaluate_usual`, which has no branch for rare inputs. Where one is needed it sets
/// `*rare`, and its results are wrong. The code must have no gather, whose offset could be wrong too.
pub fn evaluate_usual(
    unit: &mut Unit,
    stage: &Stage,
    lanes: &LaneMemory,
    arguments: &mut StageParameters,
) -> String {
    "INLINE Results evaluate_usual(const Arguments *a, Loaded in, bool *rare) {\n".to_owned()
        + &steps(unit, stage, lanes, arguments, RareInputs::Noted)
}

/// For each step, whether anything can tell which NaN it is.
fn shows_nan(stage: &Stage) -> Vec<bool> {
    let code = &stage.code;
    let mut shows = vec![false; code.steps.len()];
    // The last results of a reduction are its folds' operands, and an exact fold reads them as floats.
    let folds = if let Work::Reduce(folds) = &stage.work { &folds[..] } else { &[] };
    let hides = |fold: &Fold| vec![matches!(fold, Fold::Exact { .. }); fold.operands()];
    let hidden = folds.iter().rev().flat_map(hides).chain(std::iter::repeat(false));
    for (&result, is_hidden) in code.results.iter().rev().zip(hidden) {
        shows[result] |= !is_hidden;
    }
    for step in &code.steps {
        for (place, &operand) in step.kind.operands().iter().enumerate() {
            let is_read_as_float = match step.kind {
                StepKind::Op(op, _) => op.row().operands[place] == Sort::Float,
                _ => false,
            };
            shows[operand] |= !is_read_as_float;
        }
    }
    shows
}

/// The statements of either function, to its end.
fn steps(
    unit: &mut Unit,
    stage: &Stage,
    lanes: &LaneMemory,
    arguments: &mut StageParameters,
    rare_inputs: RareInputs,
) -> String {
    let text = statements(unit, stage, lanes, arguments, rare_inputs, &|_| Origin::Computed);
    text + &return_results(stage, &|_| true)
}

/// The end of a function that gives the results. Those that are not `wanted`, by their place, are 0.
pub(super) fn return_results(stage: &Stage, wanted: &dyn Fn(usize) -> bool) -> String {
    let word = |(place, step)| if wanted(place) { format!("v{step}") } else { "0".into() };
    let results: Vec<_> = stage.code.results.iter().enumerate().map(word).collect();
    let results = if results.is_empty() { "0".into() } else { results.join(", ") };
    format!("  const Results out = {{{{{results}}}}};\n  return out;\n}}\n")
}

/// The statements that define `v0`, `v1` and so on.
pub(super) fn statements(
    unit: &mut Unit,
    stage: &Stage,
    lanes: &LaneMemory,
    arguments: &mut StageParameters,
    rare_inputs: RareInputs,
    origin: &dyn Fn(usize) -> Origin,
) -> String {
    let mut text = String::new();
    let shows_nan = shows_nan(stage);
    for (index, step) in stage.code.steps.iter().enumerate() {
        let word = word_type(step.width);
        match origin(index) {
            Origin::Computed => {}
            Origin::Given(value) => {
                text += &format!("  const {word} v{index} = ({word}){value};\n");
                continue;
            }
            Origin::Unused => continue,
        }
        let value = match step.kind {
            StepKind::Constant(constant) => literal(constant, step.width),
            StepKind::Parameter(parameter) => arguments.host(stage.parameters[parameter]),
            StepKind::Load(load) => format!("in.e{load}"),
            StepKind::Gather(gather, offset) => {
                let (buffer, element) = stage.gathers[gather];
                format!("{}[(i64)v{offset}]", arguments.pointer(buffer, element, 0))
            }
            StepKind::Op(op, ref operands) => {
                // A compiler that sees a float behind these bits may use a float instruction, such as
                // `min` for a choice, which changes a NaN. It cannot see through an argument.
                let hidden = match op {
                    Op::Select => &operands[1..],
                    Op::Fabs | Op::Negative | Op::Copysign => operands,
                    _ => &[],
                };
                let is_constant =
                    |step: usize| matches!(stage.code.steps[step].kind, StepKind::Constant(_));
                let operand = |step: &usize| match hidden.contains(step) && !is_constant(*step) {
                    true => format!(", v{step} ^ ({word}){}", arguments.zero()),
                    false => format!(", v{step}"),
                };
                let operands: String = operands.iter().map(operand).collect();
                if rare_inputs == RareInputs::Noted && op.row().class == Class::Costly {
                    let function = unit.print(op, step.width, Variant::Speculating);
                    let call = format!("{function}(a->tables{operands}, rare)");
                    match op.row().makes_canonical() && shows_nan[index] {
                        true => format!(
                            "{}(a->tables, {call})",
                            unit.operation(Op::Canonical, step.width)
                        ),
                        false => call,
                    }
                } else {
                    format!("{}(a->tables{operands})", unit.operation(op, step.width))
                }
            }
            StepKind::Control(control, _) => {
                let target = |gather: usize| {
                    let (buffer, element) = stage.gathers[gather];
                    arguments.pointer(buffer, element, 0)
                };
                text += &lanes.statement(&stage.code, index, control, target);
                continue;
            }
            StepKind::Convert(from, to, operand) => {
                if from == Number::F64 || to == Number::F64 {
                    unit.require_f64();
                }
                convert(from, to, &format!("v{operand}"))
            }
        };
        text += &format!("  const {word} v{index} = ({word}){value};\n");
    }
    text
}

/// The C expression for the word that [`Number::convert`] gives.
fn convert(from: Number, to: Number, word: &str) -> String {
    let source = number_type(from);
    let target = number_type(to);
    let bits = 8 * to.size() as i32;
    let x =
        if from.is_float() { format!("as_{source}({word})") } else { format!("({source}){word}") };
    if to.is_float() {
        return format!("as_u{bits}(({target}){x})");
    } else if !from.is_float() {
        return format!("({target}){x}");
    }
    // Both limits are 0 or powers of two, so they are exact.
    let top = bits - i32::from(to.is_signed());
    let suffix = if from == Number::F32 { "f" } else { "" };
    let high = format!("0x1p{top}{suffix}");
    let greatest = u64::MAX >> (64 - top);
    let (low, least) =
        if to.is_signed() { (format!("-{high}"), !greatest) } else { ("0".into(), 0) };
    let [greatest, least] =
        [greatest, least].map(|word| literal(word, Width::holding(bits as usize / 8)));
    format!(
        "({x} >= {high} ? {greatest} : {x} > {low} ? (u{bits})({target}){x} : {x} <= {low} ? {least} : 0)"
    )
}
