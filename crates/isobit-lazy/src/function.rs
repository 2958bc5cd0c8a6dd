//! The functions of the formula language, by number.

use foldhash::HashMap;
use isobit::{DType, Result};
use isobit_threads::LazyLock;

use crate::fail;

/// The functions that convert these and all later arguments to one common type, by the place of the
/// first such argument.
const PROMOTING: &[(&str, usize)] = &[
    ("add subtract multiply divide floor_divide remainder fmod", 0),
    ("minimum maximum fmin fmax clip", 0),
    ("less less_equal greater greater_equal equal not_equal", 0),
    ("bitwise_and bitwise_or bitwise_xor left_shift right_shift", 0),
    ("where", 1),
];

/// A function or operator of the formula language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function(u16);

struct Row {
    name: &'static str,
    is_elementwise: bool,
    first_promoted: Option<usize>,
}

#[derive(Default)]
struct Table {
    rows: Vec<Row>,
    by_name: HashMap<&'static str, Function>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    for (alias, name, _) in isobit_ir::signatures() {
        let function = *table.by_name.entry(name).or_insert_with(|| {
            let promoting = PROMOTING.iter().find(|row| row.0.split(' ').any(|each| each == name));
            table.rows.push(Row {
                name,
                is_elementwise: isobit_ir::is_elementwise(name),
                first_promoted: promoting.map(|row| row.1),
            });
            Function(table.rows.len() as u16 - 1)
        });
        table.by_name.insert(alias, function);
    }
    table
});

impl Function {
    /// The one that has this among its names.
    pub fn named(name: &str) -> Result<Self> {
        match TABLE.by_name.get(name) {
            Some(&function) => Ok(function),
            None => {
                let advice = isobit_ir::nearest(name, isobit_ir::signatures().map(|row| row.0));
                fail!(Name, "unknown function `{name}`{advice}")
            }
        }
    }

    /// The cast to a type.
    pub fn cast(dtype: DType) -> Self {
        TABLE.by_name[dtype.name()]
    }

    #[inline]
    fn row(self) -> &'static Row {
        &TABLE.rows[self.index()]
    }

    /// Its number. Numbers are dense, from 0.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// The first of its names.
    #[inline]
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Whether each result depends on the operands at its own place.
    #[inline]
    pub fn is_elementwise(self) -> bool {
        self.row().is_elementwise
    }

    /// The place of the first argument that is converted to the common type of it and all later ones.
    pub(crate) fn first_promoted(self) -> Option<usize> {
        self.row().first_promoted
    }
}
