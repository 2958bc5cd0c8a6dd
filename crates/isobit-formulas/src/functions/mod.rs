//! The functions, a file for each family. Each starts with its rows of the table.

mod aggregates;
mod elementary;
mod logic;
mod rounding;
mod sample;

pub use aggregates::settled_sum;

use crate::Definition;

pub const FAMILIES: &[(&str, &[Definition])] = &[
    ("Math", elementary::FUNCTIONS),
    ("Math", rounding::FUNCTIONS),
    ("Aggregates", aggregates::FUNCTIONS),
    ("Logic and information", logic::FUNCTIONS),
];
