//! Functions of order.

pub(super) mod search;
