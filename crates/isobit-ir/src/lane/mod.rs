//! Programs for one lane, written in Rust: with loops, branches, arrays and exact sums.
//!
//! A [`Num`], [`Int`] or [`Truth`] is either *known*, or a node of the graph that [`build`] is
//! making on this thread. Operations on known values compute at once, with the bits that every
//! device gives. So one function evaluates a single case, and is also a kernel.
//!
//! ```
//! use isobit_ir::lane::{self, Accumulator, Num, Statistic};
//!
//! /// The interest paid on a loan over 360 months.
//! fn interest(principal: Num, rate: Num) -> Num {
//!     let payment = principal * rate / (1.0 - (1.0 + rate).pown(-360));
//!     let paid = Accumulator::new(Statistic::Sum);
//!     lane::repeat(360, principal, |_month, balance| {
//!         paid.add(balance * rate);
//!         balance + balance * rate - payment
//!     });
//!     paid.result()
//! }
//!
//! assert_eq!(interest(1000.0.into(), 0.005.into()).round_away().known(), Some(1158.0));
//!
//! let (graph, ()) = lane::build(1_000_000, |tracer| {
//!     let rates = tracer.numbers(1_000_000);
//!     tracer.output("interest", interest(1000.0.into(), rates.by_lane(0)));
//! })?;
//! assert_eq!(graph.outputs()[0].shape[..], [1_000_000]);
//! # Ok::<(), isobit_ir::Error>(())
//! ```
//!
//! # Rules
//! - The closure of a loop or branch describes work, and may be called more or less often than the
//!   work is done. What it makes leaves it only as its result, or through an [`Array`], an
//!   [`Accumulator`] or [`Rows`]. [`build`] returns an error for a node that got out another way,
//!   or that belongs to another graph.
//! - A `Num` has one NaN, the canonical one. Bits that must be kept travel in an `Int`.
//! - Known values are computed under the thread's control word. [`build`] sets it; elsewhere, hold
//!   a [`DefaultRounding`].

mod array;
mod column;
mod exact;
mod flow;
mod int;
mod lower;
mod num;
mod random;
mod state;
mod trace;
mod tracer;
mod truth;
mod word;

pub use array::{Array, MAX_ARRAY};
pub use column::{Column, Rows};
pub use exact::{Accumulator, QuickSum, exact};
pub use flow::{branch, folded, repeat, repeat_until, repeat_while, when};
pub use int::Int;
pub use isobit_math::DefaultRounding;
pub use isobit_math::exact_sum::Statistic;
pub use num::Num;
pub use random::{random, random_bits};
pub use state::{LaneValue, State};
pub use tracer::{Tracer, build};
pub use truth::Truth;
pub use word::Word;
