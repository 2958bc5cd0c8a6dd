//! The error function, the normal distribution and their inverses.
