//! The operators. Each is a row in its family's table, and only composes functions of the language.

mod activations;
mod arguments;
mod arithmetic;
mod borders;
mod casts;
mod creation;
mod gathers;
mod joins;
mod known;
mod logic;
mod losses;
mod networks;
mod packing;
mod products;
mod random;
mod reductions;
mod scatters;
mod selections;
mod shapes;
mod signals;

use foldhash::HashMap;
use isobit_threads::LazyLock;

use crate::attributes::Attributes;
use crate::error::Result;
use crate::lowering::Node;

/// What operators are written with.
mod prelude {
    pub use isobit::{DType, Kind};
    pub use isobit_ir::compose::{NoValue, Value};
    pub use isobit_ir::{call, formula, show_shape};

    pub use super::{Derivation, Operator};
    pub use crate::attributes::{Attributes, required};
    pub use crate::error::Result;
    pub(crate) use crate::error::fail;
    pub use crate::known::Known;
    pub use crate::lowering::{Node, Scan, axis_of};
}

const FAMILIES: &[&[Operator]] = &[
    activations::OPERATORS,
    arithmetic::OPERATORS,
    borders::OPERATORS,
    casts::OPERATORS,
    creation::OPERATORS,
    gathers::OPERATORS,
    joins::OPERATORS,
    known::OPERATORS,
    logic::OPERATORS,
    losses::OPERATORS,
    networks::attention::OPERATORS,
    networks::convolutions::OPERATORS,
    networks::detection::OPERATORS,
    networks::fused::OPERATORS,
    networks::normalisations::OPERATORS,
    networks::packed::OPERATORS,
    networks::pooling::OPERATORS,
    networks::quantised::OPERATORS,
    networks::recurrent::OPERATORS,
    networks::requantised::OPERATORS,
    networks::resizing::OPERATORS,
    packing::OPERATORS,
    products::OPERATORS,
    random::OPERATORS,
    reductions::OPERATORS,
    scatters::OPERATORS,
    selections::OPERATORS,
    shapes::OPERATORS,
    signals::OPERATORS,
];

/// The operators that are no rows, each with the first opset that is served.
pub const CONTROL: &[(&str, u32)] = &[("Constant", 1), ("If", 1), ("Loop", 1), ("Scan", 9)];

/// The domain of ONNX Runtime's own operators.
pub const CONTRIBUTED: &str = "com.microsoft";

/// The latest version of the default operator set.
pub const LATEST_OPSET: u32 = 29;

/// One meaning of an operator. It holds from an opset until the next row of the same name.
#[derive(Clone, Copy)]
pub struct Operator {
    pub name: &'static str,
    /// Empty for the default domain.
    pub domain: &'static str,
    pub since: u32,
    /// The attributes that it understands, separated by spaces. A node with another is refused.
    pub attributes: &'static str,
    /// What the manual's table says of its limits, and of its choices where ONNX leaves one.
    pub limits: &'static str,
    pub lower: fn(&Node) -> Result<()>,
    /// Refuses attributes when the model is opened.
    pub check: fn(&Attributes) -> Result<()>,
    pub is_random: bool,
    pub derivation: Option<&'static Derivation>,
}

/// The part of an operator's work that needs only some inputs. It is a node of its own, which runs
/// once if those are constant.
pub struct Derivation {
    /// The inputs that it sees, each at its own place.
    pub inputs: &'static [usize],
    /// How many outputs it gives, for [`Node::derived`].
    pub count: usize,
    pub lower: fn(&Node) -> Result<()>,
}

impl Operator {
    pub const fn new(
        name: &'static str,
        since: u32,
        attributes: &'static str,
        lower: fn(&Node) -> Result<()>,
    ) -> Self {
        let check = |_: &Attributes| Ok(());
        Self {
            name,
            domain: "",
            since,
            attributes,
            limits: "",
            lower,
            check,
            is_random: false,
            derivation: None,
        }
    }

    /// One of ONNX Runtime's own.
    pub const fn contributed(
        name: &'static str,
        attributes: &'static str,
        lower: fn(&Node) -> Result<()>,
    ) -> Self {
        Self { domain: CONTRIBUTED, ..Self::new(name, 1, attributes, lower) }
    }

    pub const fn deriving(self, derivation: &'static Derivation) -> Self {
        Self { derivation: Some(derivation), ..self }
    }

    pub const fn checked(self, check: fn(&Attributes) -> Result<()>) -> Self {
        Self { check, ..self }
    }

    pub const fn limited(self, limits: &'static str) -> Self {
        Self { limits, ..self }
    }

    /// The same for an operator that uses [`Node::seed`].
    pub const fn random(self) -> Self {
        Self { is_random: true, ..self }
    }
}

/// Every row.
pub fn all() -> impl Iterator<Item = &'static Operator> {
    FAMILIES.iter().copied().flatten()
}

/// An operator that models may use, as it is from one opset on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OperatorInfo {
    /// Its name.
    pub name: &'static str,
    /// Empty for the default domain.
    pub domain: &'static str,
    /// The first opset.
    pub since: u32,
    /// The attributes that it understands, separated by spaces.
    pub attributes: &'static str,
    /// Its limits, and its choices where ONNX leaves one.
    pub limits: &'static str,
}

/// The operators that models may use. One whose meaning changes with the opset may come several times.
pub fn supported_operators() -> impl Iterator<Item = OperatorInfo> {
    let rows = all().map(|&Operator { name, domain, since, attributes, limits, .. }| {
        OperatorInfo { name, domain, since, attributes, limits }
    });
    let control = CONTROL.iter().map(|&(name, since)| OperatorInfo {
        name,
        domain: "",
        since,
        attributes: "",
        limits: "",
    });
    rows.chain(control)
}

/// The rows with this name, the latest first.
pub fn rows<'a>(domain: &'a str, name: &str) -> impl Iterator<Item = &'static Operator> + 'a {
    static BY_NAME: LazyLock<HashMap<&str, Vec<&Operator>>> = LazyLock::new(|| {
        let mut by_name = HashMap::<_, Vec<&Operator>>::default();
        all().for_each(|row| by_name.entry(row.name).or_default().push(row));
        by_name.values_mut().for_each(|rows| rows.sort_by_key(|row| std::cmp::Reverse(row.since)));
        by_name
    });
    BY_NAME.get(name).into_iter().flatten().copied().filter(move |row| row.domain == domain)
}
