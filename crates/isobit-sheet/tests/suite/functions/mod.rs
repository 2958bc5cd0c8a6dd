//! The functions that are not numeric.

mod cases;
mod filled;
mod manual;
