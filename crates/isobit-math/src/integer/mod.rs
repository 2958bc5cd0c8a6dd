//! Integer operations as NumPy defines them, in the lane's width. All wrap, and none fails.

mod division;
mod order;
mod pow;
mod shift;

pub use division::{floor_divide, floor_modulo, modulo_unsigned, truncated_modulo};
pub use order::{abs, max_unsigned, min_unsigned, sign};
pub use pow::pow;
pub use shift::{shift_left, shift_right, shift_right_unsigned};
