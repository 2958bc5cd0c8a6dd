//! From a program and its inputs to a graph.

use std::collections::HashMap;

use isobit_layout::{Layout, Shape};
use isobit_math::{DefaultRounding, Width};

use super::groups::PerGroup;
use super::terms::Values;
use super::{
    Buffer, Builder, Complex, Graph, Input, NodeKind, OpenAxes, Output, Real, Settings, TermValue,
    View,
};
use crate::error::{Result, fail};
use crate::functions;
use crate::syntax::Term;
use crate::{DType, Kind, Program, Scalar};

impl Graph {
    /// Types `program` for these inputs. Inputs that it does not use are allowed.
    pub fn new(program: &Program, inputs: &[(&str, Input)], settings: Settings) -> Result<Self> {
        Self::build(program, inputs, settings, None)
    }

    /// [`Graph::new`], with [`Builder::unknown_axes`].
    pub(super) fn build(
        program: &Program,
        inputs: &[(&str, Input)],
        settings: Settings,
        unknown_axes: Option<Vec<OpenAxes>>,
    ) -> Result<Self> {
        let _rounding = DefaultRounding::enter();
        let mut places = HashMap::new();
        for (index, (name, _)) in inputs.iter().enumerate() {
            if places.insert(*name, index).is_some() {
                fail!(Name, "the input `{name}` is given twice");
            }
        }
        program.check_names(&inputs.iter().map(|input| input.0).collect::<Vec<_>>())?;
        let mut graph =
            Builder::new(inputs.iter().map(|input| input.1.clone()).collect(), settings);
        graph.unknown_axes = unknown_axes;
        let tree = &*program.0;
        let input = |name: &str| match (places.get(name), Program::constant(name)) {
            (Some(&index), _) => graph.input(index),
            (None, Some(value)) => Ok(graph.number(Scalar::Float(value), None)),
            (None, None) => unreachable!("`check_names` knows every name"),
        };
        let mut values = Values::new(&graph, tree);
        let mut per_group = Vec::new();
        for (id, (term, span)) in tree.terms.iter().enumerate() {
            values.push_next(input)?;
            if settings.group_by.is_some() {
                let count = PerGroup::of(term, &values.all[id], &values.all, &per_group);
                per_group.push(count.map_err(|error| error.at(&tree.text, span.clone()))?);
            }
        }
        let output = |(name, id): &(String, usize)| {
            let (term, span) = &tree.terms[*id];
            let value = match term {
                Term::Tuple(_) => functions::as_array(&graph, &values.all[*id]),
                _ => Ok(values.all[*id].clone()),
            };
            let output = value.and_then(|value| output(&graph, name, &value));
            output.map_err(|error| error.at(&tree.text, span.clone()))
        };
        let outputs = tree.outputs.iter().map(output).collect::<Result<_>>()?;
        Ok(graph.finish(outputs))
    }
}

pub(super) fn output<'g>(graph: &'g Builder, name: &str, value: &TermValue<'g>) -> Result<Output> {
    let dtype = value.dtype()?;
    let shape = value.shape();
    Layout::row_major(&shape)?;
    let parts = value.parts(graph, dtype)?.into_iter().map(Real::encoded).collect();
    Ok(Output { name: name.into(), dtype, shape, parts })
}

impl Builder {
    /// The graph with these outputs.
    pub(crate) fn finish(&self, outputs: Vec<Output>) -> Graph {
        Graph {
            inputs: self.inputs.clone(),
            nodes: self.nodes.take(),
            temporaries: self.temporaries.take(),
            outputs,
            checks: self.checks.take(),
            convolutions: self.convolutions.take(),
            pins_floats: self.pins_floats.get(),
        }
    }

    /// A weak number: a literal, or the value of the input with this index.
    pub(crate) fn number(&self, number: Scalar, input: Option<usize>) -> TermValue<'_> {
        let part = |part: usize, dtype: DType| {
            let kind = input.map_or(NodeKind::Constant(number.parts()[part]), |input| {
                NodeKind::Scalar(input, part)
            });
            Real {
                weak: true,
                ..Real::new(self, dtype, self.add(kind, Width::holding(dtype.size()), Shape::new()))
            }
        };
        match number {
            Scalar::Int(value) => TermValue::Integer(value, input.is_some()),
            Scalar::Bool(_) => part(0, DType::Bool).into(),
            Scalar::Float(_) => part(0, DType::F64).into(),
            Scalar::Complex(..) => {
                Complex { re: part(0, DType::F64), im: part(1, DType::F64) }.into()
            }
        }
    }

    /// The input with this index.
    pub(crate) fn input(&self, index: usize) -> Result<TermValue<'_>> {
        let (dtype, layout) = match self.inputs.get(index) {
            Some(Input::Scalar(number)) => return Ok(self.number(*number, Some(index))),
            Some(Input::Array(dtype, layout)) => (*dtype, layout),
            None => fail!(Name, "there is no input number {index}"),
        };
        let parts = View::parts(Buffer::Input(index), dtype, layout)?.into_iter();
        let open = match &self.unknown_axes {
            Some(axes) => axes[index],
            None if self.is_grouped(&layout.shape(), OpenAxes::NONE) => OpenAxes::LAST,
            None => OpenAxes::NONE,
        };
        let part = |view| Real::decoded(self, dtype.real(), self.load_open(view, open));
        let parts: Vec<_> = parts.map(part).collect();
        Ok(TermValue::from_parts(&parts))
    }
}

impl View {
    /// An array's elements, or its real and imaginary parts.
    pub(crate) fn parts(buffer: Buffer, dtype: DType, layout: &Layout) -> Result<Vec<Self>> {
        let count = if dtype.kind() == Kind::Complex { 2 } else { 1 };
        let element = dtype.in_memory();
        let layout = layout.scaled(count)?;
        Ok((0..count)
            .map(|offset| Self { buffer, element, offset, layout: layout.clone() })
            .collect())
    }
}
