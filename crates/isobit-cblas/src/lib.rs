//! `libisobit_blas.so`, which can stand in for `libblas.so.3`. In: a call through the Fortran or the
//! CBLAS interface. Out: the same call to `isobit-blas` on the processor, or a report to `xerbla`.
#![allow(unsafe_code)]

mod dispatch;
#[cfg(test)]
mod header;
mod support;
mod table;
#[cfg(test)]
mod tests;
