//! `libisobit_clblast.so`, which can stand in for `libclblast.so.1`. In: a call through CLBlast's C
//! API. Out: kernels of `isobit-blas` on the caller's queue and buffers, an event, and a status.
#![allow(unsafe_code)]

#[cfg(test)]
mod cpp_header;
mod dispatch;
#[cfg(test)]
mod header;
mod opencl;
mod status;
mod table;
#[cfg(test)]
mod tests;
