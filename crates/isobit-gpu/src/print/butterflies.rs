//! The passes of a Fourier transform as C functions, which `kernels/transform.h` calls.
//!
//! Unlike other stages, a transform has its length in its text: every index is then a few operations
//! on constants.

use isobit_ir::plan::StepKind;
use isobit_ir::transform::{Array, Nest, Operand, Schedule};

use super::{Unit, literal};

/// What every pass's function takes. `turn` counts the butterflies of one line.
const PARAMETERS: &str = "const TransformArguments *p, i64 line, u32 turn, Work from, Work to";

/// Whether a pass reads the transform's input, and whether it writes its output.
#[derive(Clone, Copy)]
struct Ends {
    is_first: bool,
    is_last: bool,
}

/// A function `passN` for each pass, and the macro `PASSES`, which has `PASS(N, butterflies)` for each.
pub fn passes(unit: &mut Unit, schedule: &Schedule) -> String {
    let mut text = String::new();
    let mut list = String::new();
    for (index, nests) in schedule.passes.iter().enumerate() {
        let ends = Ends { is_first: index == 0, is_last: index + 1 == schedule.passes.len() };
        text += &format!("INLINE void pass{index}({PARAMETERS}) {{\n");
        for nest in nests {
            let size = nest.size();
            let body = butterfly(unit, nest, ends);
            text += &format!("  if (turn < {size}u) {{\n{body}    return;\n  }}\n");
            text += &format!("  turn -= {size}u;\n");
        }
        text += "}\n";
        list += &format!(" PASS({index}, {}u)", nests.iter().map(Nest::size).sum::<u64>());
    }
    format!("{text}#define PASSES{list}\n")
}

/// The C for the position of each of an operand's elements, given the turns `t0`, `t1` and `t2`.
fn positions(operand: &Operand) -> impl Iterator<Item = String> {
    let strides = operand.strides.iter().enumerate().filter(|(_, stride)| **stride != 0);
    let turns: String = strides.map(|(axis, stride)| format!(" + t{axis} * {stride}")).collect();
    let first = move |place: usize| operand.offset + place as i64 * operand.spacing;
    (0..operand.count).map(move |place| format!("{}{turns}", first(place)))
}

/// The statements of one turn of a nest.
fn butterfly(unit: &mut Unit, nest: &Nest, ends: Ends) -> String {
    let mut reads = Vec::new();
    let mut writes = Vec::new();
    for operand in &nest.operands {
        let (calls, start) = match operand.array {
            Array::Source if ends.is_first => (&mut reads, "read_input(p, line, "),
            Array::Source => (&mut reads, "read_work(p, from, "),
            Array::Tables => (&mut reads, "read_table(p, "),
            Array::Target if ends.is_last => (&mut writes, "write_output(p, line, "),
            Array::Target => (&mut writes, "write_work(p, to, "),
        };
        calls.extend(positions(operand).map(|position| format!("{start}{position}")));
    }

    let [first, second, _] = nest.extents;
    let mut lines = vec![
        format!("const i32 t0 = turn % {first}u;"),
        format!("const i32 t1 = turn / {first}u % {second}u;"),
        format!("const i32 t2 = turn / {}u;", first * second),
    ];
    let code = nest.butterfly.code();
    for (index, step) in code.steps.iter().enumerate() {
        let value = match &step.kind {
            StepKind::Constant(word) => literal(*word, step.width),
            StepKind::Parameter(_) => "(Word)p->scale".into(),
            // A real part is loaded just before its imaginary one.
            StepKind::Load(load) if load % 2 == 0 => {
                lines.push(format!("const Complex z{} = {});", load / 2, reads[load / 2]));
                format!("z{}.re", load / 2)
            }
            StepKind::Load(load) => format!("z{}.im", load / 2),
            StepKind::Op(op, operands) => {
                let operands: String = operands.iter().map(|at| format!(", v{at}")).collect();
                format!("{}(p->stage.tables{operands})", unit.operation(*op, step.width))
            }
            other => unreachable!("a butterfly has no {other:?}"),
        };
        lines.push(format!("const Word v{index} = {value};"));
    }
    for (write, parts) in writes.iter().zip(code.results.chunks(2)) {
        lines.push(format!("{write}, v{}, v{});", parts[0], parts[1]));
    }
    lines.iter().map(|line| format!("    {line}\n")).collect()
}
