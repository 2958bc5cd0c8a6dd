//! A stage as text, for `explain`.

use std::fmt::{self, Write};

use super::{Access, Stage, StepKind, Work};
use crate::graph::Buffer;
use crate::{Fold, show_shape};

impl fmt::Display for Fold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact { statistic, skip_nan, .. } => {
                write!(f, "exact {statistic}{}", if *skip_nan { " without NaN" } else { "" })
            }
            Self::Product => f.write_str("ordered product"),
            Self::IntSum => f.write_str("integer sum"),
            Self::IntProduct => f.write_str("integer product"),
            Self::Max => f.write_str("greatest key"),
            Self::ArgMax => f.write_str("index of the greatest key"),
        }
    }
}

impl Stage {
    /// What the stage does, then a line for each step. `name` names the inputs and outputs.
    pub fn describe(&self, name: impl Fn(Buffer) -> String) -> Result<String, fmt::Error> {
        let shape = show_shape(&self.shape);
        let lines = format!("{} lines of {} in {shape}", self.lines, self.length);
        let mut text = match &self.work {
            Work::Map => format!("elementwise over {shape}"),
            Work::Reduce(folds) => {
                let folds: Vec<_> = folds.iter().map(Fold::to_string).collect();
                format!("{} of {lines}", folds.join(", "))
            }
            Work::Scan(fold, None) => format!("running {fold} along {lines}"),
            Work::Scan(fold, Some(window)) => {
                format!("{fold} of windows of {window} along {lines}")
            }
            Work::Group(fold) => format!("{fold} by key over {shape}"),
            Work::Product(product) => {
                let ([batch, m, n, k], order) = (product.shape(), format!("{:?}", product.order));
                let names: Vec<_> = self.loads.iter().map(|load| name(load.buffer)).collect();
                return Ok(format!(
                    "{} of ({m}, {k}) by ({k}, {n}) in {}, for a batch of {batch}\n  {} -> {}",
                    order.to_lowercase(),
                    product.dtype,
                    names.join(", "),
                    name(self.stores[0].buffer)
                ));
            }
        };
        let place = |access: &Access| format!("{} {}", name(access.buffer), access.by_lines());
        let list = |steps: &[usize]| {
            steps.iter().map(|step| format!("v{step}")).collect::<Vec<_>>().join(", ")
        };
        for (index, step) in self.code.steps.iter().enumerate() {
            write!(text, "\n  v{index}:{} = ", if step.double { 64 } else { 32 })?;
            match &step.kind {
                StepKind::Constant(word) => write!(text, "{word:#x}"),
                StepKind::Parameter(index) => write!(text, "argument {index}"),
                StepKind::Load(index) => write!(text, "load {}", place(&self.loads[*index])),
                StepKind::Gather(index, at) => {
                    write!(text, "{}[v{at}]", name(self.gathers[*index].0))
                }
                StepKind::Op(op, operands) => write!(text, "{}({})", op.row().name, list(operands)),
                StepKind::Control(control, operands) => {
                    write!(text, "{control:?}({})", list(operands))
                }
                StepKind::Convert(from, to, step) => {
                    write!(text, "v{step} from {from:?} to {to:?}")
                }
            }?;
        }
        let stores: Vec<_> = self.stores.iter().map(place).collect();
        write!(text, "\n  {} -> {}", list(&self.code.results), stores.join(", "))?;
        Ok(text)
    }
}
