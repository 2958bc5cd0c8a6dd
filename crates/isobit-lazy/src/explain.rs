//! What is fused, in words.

use std::fmt::Write;

use isobit::Scalar;
use isobit_ir::show_shape;

use crate::geometry::Geometry;
use crate::memory::Side;
use crate::plan::Fused;
use crate::program::{Link, Program};
use crate::signature::Form;
use crate::{Array, Engine};

fn show_type(view: &Geometry) -> String {
    format!("{} {}", view.dtype.numpy_name(), show_shape(&view.shape))
}

fn show_number(number: Scalar) -> String {
    match number {
        Scalar::Bool(truth) => if truth { "True" } else { "False" }.into(),
        Scalar::Int(value) => value.to_string(),
        Scalar::Float(value) => format!("{value:?}"),
        Scalar::Complex(re, im) => format!("({re:?}{im:+?}j)"),
    }
}

fn show_form(form: &Form, next: &mut dyn FnMut() -> String) -> String {
    match form {
        Form::Operand => next(),
        Form::Cast(dtype) => format!("{}({})", dtype.numpy_name(), next()),
        Form::Literal(number) => show_number(*number),
        Form::Text(text) => format!("{text:?}"),
        Form::None => "None".into(),
        Form::Ellipsis => "...".into(),
        Form::Slice(parts) => {
            parts.map(|part| part.map_or(String::new(), |at| at.to_string())).join(":")
        }
        Form::Tuple(items) => {
            let items: Vec<_> = items.iter().map(|item| show_form(item, next)).collect();
            format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
        }
    }
}

/// A line for each array that the program reads and for each call. The `stored` ones say so.
fn listing(program: &Program, stored: &[usize]) -> String {
    let mut inputs = Vec::new();
    let mut calls = Vec::new();
    for (index, step) in program.steps.iter().enumerate() {
        let node = step.node();
        let mut operands = node.operands.iter().zip(&program.links[step.links.clone()]);
        let mut next = || {
            let (operand, link) = operands.next().expect("each form has an operand");
            match (*link, operand.read()) {
                (Link::Number(index), _) => show_number(program.numbers[index]),
                (Link::Step(index), Some(read)) if !read.is_plain() => format!("view(t{index})"),
                (Link::Step(index), _) => format!("t{index}"),
                (Link::Input(index), read) => {
                    let new = read.filter(|_| index == inputs.len());
                    inputs
                        .extend(new.map(|read| format!("x{index}: {}", show_type(&read.geometry))));
                    format!("x{index}")
                }
            }
        };
        let template = node.signature.template();
        let arguments = template.arguments.iter().map(|(keyword, form)| match keyword {
            Some(keyword) => format!("{keyword}={}", show_form(form, &mut next)),
            None => show_form(form, &mut next),
        });
        let arguments = arguments.collect::<Vec<_>>().join(", ");
        let mut line = format!("t{index} = {}({arguments})", template.function.name());
        if let Some(part) = node.signature.part() {
            _ = write!(line, "[{part}]");
        }
        if stored.contains(&index) {
            _ = write!(line, "  # stored: {}", show_type(&step.value.geometry));
        }
        calls.push(line);
    }
    inputs.iter().chain(&calls).flat_map(|line| ["\n  ", line]).collect()
}

fn show_calls(program: &Program) -> String {
    match program.steps.len() {
        1 => "1 call".into(),
        count => format!("{count} calls"),
    }
}

impl Engine {
    /// The calls that an array is waiting for.
    pub fn explain(&self, array: &Array) -> String {
        let device = self.device_at(array.device()).name();
        if !array.is_pending() {
            return format!("computed on {device}: {}", show_type(&array.geometry));
        }
        let program = self.program(&[array.value().clone()]);
        let stored = [program.steps.len() - 1];
        let text =
            format!("{} pending on {device}:{}", show_calls(&program), listing(&program, &stored));
        self.recycle(program);
        text
    }

    /// Starts to keep a text for each fused program that runs.
    pub fn start_log(&self) {
        self.log.replace(Some(Vec::new()));
    }

    /// Stops that, and gives the texts.
    pub fn take_log(&self) -> Vec<String> {
        self.log.take().into_iter().flatten().collect()
    }

    #[inline]
    pub(crate) fn note_run(&self, program: &Program, fused: &Fused, side: Side) {
        self.runs.update(|count| count + 1);
        if let Some(log) = &mut *self.log.borrow_mut() {
            let device = self.device_at(program.last().device);
            let is_on_host = side == Side::Host && device.gpu().is_some();
            let device = if is_on_host { device.host().name() } else { device.name() };
            log.push(format!(
                "{} fused on {device}:{}",
                show_calls(program),
                listing(program, &fused.stored)
            ));
        }
    }
}
