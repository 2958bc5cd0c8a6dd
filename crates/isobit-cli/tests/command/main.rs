//! The built command, run as a user runs it.

mod arrays;
mod faults;
mod layouts;
mod others;
mod panels;
mod questions;
mod simulations;
mod support;
mod sweeps;
mod tables;
mod typed;
mod workbooks;
