//! The finished graph, which only this crate can make or change.

use super::{Input, Node, Output, Sliding, Temporary};
use crate::error::{Result, fail};
use crate::{Error, Scalar, show_shape};

/// A program applied to described inputs.
///
/// Every graph is valid: its gathers and stores stay inside their arrays, and its bools are 0 or 1.
/// Back ends rely on that. So it comes only from [`Graph::new`], [`lane::build`](crate::lane::build)
/// or a streaming plan, and can then only be read.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    pub(crate) inputs: Vec<Input>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) temporaries: Vec<Temporary>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) checks: Vec<(usize, Error)>,
    /// The products that are convolutions.
    pub(crate) convolutions: Vec<Sliding>,
    /// Whether a float scalar's value shaped the graph, as an integer's always may.
    pub(crate) pins_floats: bool,
}

impl Graph {
    /// The inputs, in the caller's order.
    #[inline]
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// The nodes, each after its operands.
    #[inline]
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The temporaries, each after those that it needs.
    #[inline]
    pub fn temporaries(&self) -> &[Temporary] {
        &self.temporaries
    }

    /// The outputs, in the program's order.
    #[inline]
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// Faults that depend on the data: each temporary is one 32-bit word, and the run fails with
    /// the error if that word is positive.
    pub fn checks(&self) -> &[(usize, Error)] {
        &self.checks
    }

    /// Whether the graph holds for `now` in the place of the scalar input with this index.
    pub fn accepts_scalar(&self, index: usize, now: Scalar) -> bool {
        let Some(&Input::Scalar(then)) = self.inputs.get(index) else { return false };
        let free = !self.pins_floats && !matches!(now, Scalar::Int(_));
        std::mem::discriminant(&then) == std::mem::discriminant(&now)
            && (free || then.parts() == now.parts())
    }

    /// Fails unless the graph holds for `given` in the place of the input with this index.
    pub fn check_input(&self, index: usize, given: &Input) -> Result<()> {
        let Some(own) = self.inputs.get(index) else {
            fail!(Value, "the graph has {} inputs, and none at {index}", self.inputs.len())
        };
        let fits = match given {
            Input::Scalar(number) => self.accepts_scalar(index, *number),
            Input::Array(..) => own == given,
        };
        if !fits {
            fail!(
                Value,
                "input {index} is {}, but the graph was built for {}",
                show(given),
                show(own)
            );
        }
        Ok(())
    }
}

fn show(input: &Input) -> String {
    match input {
        Input::Array(dtype, layout) => {
            format!("{dtype} {} with the layout {layout}", show_shape(&layout.shape()))
        }
        Input::Scalar(number) => format!("the number {number:?}"),
    }
}
