//! The functions and operators of the language.
//!
//! Every public row of the operation table is a function of floats. The families here add the
//! rules for other types, and the functions that are composed in the graph.

mod accurate;
mod activations;
mod arithmetic;
mod call;
mod casts;
mod complex;
mod convolution;
mod convolve;
mod creation;
mod dates;
mod decimals;
mod dependence;
mod diagonals;
mod divisors;
mod einsum;
mod floats;
mod fourier;
mod indexing;
mod integer_products;
mod integers;
mod interp;
mod linalg;
mod lists;
mod logic;
mod loops;
mod normalisation;
mod order;
mod overlapping;
mod pooling;
mod products;
mod quantisation;
mod random;
mod rearranging;
mod recurrences;
mod reductions;
mod sampling;
mod scatter;
mod shapes;
mod sliding;
mod subscripts;
mod windows;

use std::collections::BTreeMap;

pub(crate) use call::CallArgument;
use call::FunctionCall;
pub use call::SEQUENCES;
pub(crate) use dependence::Dependence;
use dependence::Exemption;
use integers::IntegerOp;
use isobit_math::op::Op;
use isobit_threads::LazyLock;
pub(crate) use lists::as_array;
pub(crate) use windows::KeyArguments;

use crate::error::{Result, fail};
use crate::graph::{Builder, TermValue};
use crate::{DType, Kind, nearest};

type Build = for<'a, 'g> fn(&FunctionCall<'a, 'g>) -> Result<TermValue<'g>>;

/// A function's names, separated by spaces; its parameters as Python writes them; and its body.
/// A parameter after `*` needs its keyword, and `*name` is a tuple of all further arguments.
type Definition = (&'static str, &'static str, Build);

/// The type of a function's result when all its arguments are weak numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Typing {
    /// It is a weak number too.
    Weak,
    /// It has the type that the function gives it.
    Own,
}

const FAMILIES: &[(&[Definition], Dependence, Typing)] = &[
    (activations::FUNCTIONS, Dependence::Elementwise, Typing::Weak),
    (arithmetic::FUNCTIONS, Dependence::Elementwise, Typing::Weak),
    (casts::FUNCTIONS, Dependence::Elementwise, Typing::Own),
    (complex::FUNCTIONS, Dependence::Elementwise, Typing::Weak),
    (convolution::FUNCTIONS, Dependence::Positional, Typing::Weak),
    (convolve::FUNCTIONS, Dependence::Positional, Typing::Own),
    (creation::FUNCTIONS, Dependence::Positional, Typing::Own),
    (diagonals::FUNCTIONS, Dependence::Positional, Typing::Own),
    (divisors::FUNCTIONS, Dependence::Elementwise, Typing::Own),
    (einsum::FUNCTIONS, Dependence::Positional, Typing::Own),
    (dates::FUNCTIONS, Dependence::Elementwise, Typing::Own),
    (floats::FUNCTIONS, Dependence::Elementwise, Typing::Weak),
    (fourier::FUNCTIONS, Dependence::Positional, Typing::Weak),
    (indexing::FUNCTIONS, Dependence::Positional, Typing::Weak),
    (interp::FUNCTIONS, Dependence::Positional, Typing::Own),
    (linalg::FUNCTIONS, Dependence::Positional, Typing::Own),
    (logic::FUNCTIONS, Dependence::Elementwise, Typing::Weak),
    (loops::ELEMENTWISE, Dependence::Elementwise, Typing::Own),
    (loops::LINES, Dependence::Line, Typing::Own),
    (loops::REDUCTIONS, Dependence::Reduction, Typing::Own),
    (normalisation::FUNCTIONS, Dependence::Line, Typing::Weak),
    (normalisation::REDUCTIONS, Dependence::Reduction, Typing::Weak),
    (order::LINES, Dependence::Line, Typing::Own),
    (order::POSITIONAL, Dependence::Positional, Typing::Own),
    (order::REDUCTIONS, Dependence::Reduction, Typing::Own),
    (overlapping::FUNCTIONS, Dependence::Positional, Typing::Own),
    (pooling::FUNCTIONS, Dependence::Positional, Typing::Weak),
    (products::FUNCTIONS, Dependence::Positional, Typing::Weak),
    (products::REDUCTIONS, Dependence::Reduction, Typing::Weak),
    (quantisation::FUNCTIONS, Dependence::Elementwise, Typing::Own),
    (rearranging::FUNCTIONS, Dependence::Positional, Typing::Weak),
    (random::FUNCTIONS, Dependence::Elementwise, Typing::Own),
    (recurrences::FUNCTIONS, Dependence::Line, Typing::Own),
    (reductions::FUNCTIONS, Dependence::Reduction, Typing::Weak),
    (sampling::FUNCTIONS, Dependence::Positional, Typing::Own),
    (scatter::FUNCTIONS, Dependence::Positional, Typing::Own),
    (shapes::FUNCTIONS, Dependence::Positional, Typing::Weak),
    (subscripts::FUNCTIONS, Dependence::Positional, Typing::Weak),
    (windows::FUNCTIONS, Dependence::Line, Typing::Weak),
];

#[derive(Clone, Copy)]
struct Builtin {
    /// The first of its names.
    name: &'static str,
    parameters: &'static str,
    build: Build,
    /// What takes the place of `build` if an argument is complex.
    build_complex: Build,
    dependence: Dependence,
    exemption: Option<Exemption>,
    typing: Typing,
    on_integers: Option<IntegerOp>,
}

/// The entry for a function's first name in a table of exceptions.
fn entry<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

impl Builtin {
    fn new((names, parameters, build): Definition, dependence: Dependence, typing: Typing) -> Self {
        let name = names.split_once(' ').map_or(names, |(first, _)| first);
        Self {
            name,
            parameters,
            build,
            build_complex: entry(complex::OVERLOADS, name).unwrap_or(build),
            dependence,
            exemption: entry(dependence::EXEMPTIONS, name),
            typing,
            on_integers: entry(integers::OPERATIONS, name),
        }
    }
}

static FUNCTIONS: LazyLock<BTreeMap<&str, Builtin>> = LazyLock::new(|| {
    let mut functions = BTreeMap::new();
    for row in Op::ALL.iter().map(|op| op.row()).filter(|row| row.public) {
        let parameters = ["x", "x, y", "x, y, z"][row.operands.len() - 1];
        let definition: Definition = (row.name, parameters, floats::from_table);
        functions.insert(row.name, Builtin::new(definition, Dependence::Elementwise, Typing::Weak));
    }
    for dtype in DType::ALL {
        let cast =
            Builtin::new((dtype.name(), "x", casts::cast), Dependence::Elementwise, Typing::Own);
        functions.extend([(dtype.name(), cast), (dtype.numpy_name(), cast)]);
    }
    for &(definitions, dependence, typing) in FAMILIES {
        for &definition in definitions {
            let function = Builtin::new(definition, dependence, typing);
            functions.extend(definition.0.split(' ').map(|alias| (alias, function)));
        }
    }
    functions
});

/// Every name of a function or operator, with the function's first name and its parameters.
pub fn signatures() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    FUNCTIONS.iter().map(|(&alias, function)| (alias, function.name, function.parameters))
}

/// Whether `name` is a function or operator whose results each depend on the operands at their own place.
pub fn is_elementwise(name: &str) -> bool {
    FUNCTIONS.get(name).is_some_and(|function| function.dependence == Dependence::Elementwise)
}

/// That of the function or operator `name`, which has been called.
pub(crate) fn dependence(name: &str) -> Dependence {
    FUNCTIONS[name].dependence
}

/// The place of the function's parameter `dtype`, if it has one.
pub(crate) fn place_of_dtype(name: &str) -> Option<usize> {
    FUNCTIONS.get(name)?.parameters.split(", ").position(|each| each.starts_with("dtype"))
}

/// Those of the function `name`, if it has any.
pub(crate) fn key_arguments(name: &str) -> Option<KeyArguments> {
    entry(windows::KEYED, name)
}

/// Applies the function or operator `name`.
pub(crate) fn call<'a, 'g>(
    graph: &'g Builder,
    name: &'a str,
    arguments: Vec<(Option<&str>, CallArgument<'a, 'g>)>,
) -> Result<TermValue<'g>> {
    let Some(function) = FUNCTIONS.get(name) else {
        let words = FUNCTIONS.keys().copied().filter(|each| each.starts_with(char::is_alphabetic));
        fail!(Name, "unknown function `{name}`{}", nearest(name, words))
    };
    let call = FunctionCall::new(graph, name, function, arguments)?;
    if let Some(result) = function.on_integers.and_then(|op| integers::evaluate(op, &call)) {
        return result;
    }
    let is_complex =
        |value: &TermValue| value.dtype().is_ok_and(|dtype| dtype.kind() == Kind::Complex);
    let build = if call.values().any(is_complex) { function.build_complex } else { function.build };
    let open = call.open();
    let result = match (!open.is_empty()).then_some(function.dependence) {
        Some(Dependence::Elementwise) => build(&call)?.opened(open),
        Some(Dependence::Positional) => {
            call.check_positions(function.exemption).and_then(|()| build(&call))?
        }
        Some(Dependence::Line | Dependence::Reduction) | None => build(&call)?,
    };
    let weak = call.values().all(TermValue::is_weak) && result.shape().is_empty();
    Ok(result.with_weakness(weak && function.typing == Typing::Weak))
}
