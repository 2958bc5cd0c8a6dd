//! The size of an instruction set's vectors.

use isobit_simd::{Isa, Kernel, Simd};

/// The bytes of a vector of f32.
#[inline]
pub fn vector_bytes(isa: Isa) -> usize {
    struct VectorBytes;
    impl Kernel for VectorBytes {
        type Output = usize;
        #[inline(always)]
        fn run<S: Simd, D: Simd>(self) -> usize {
            size_of::<S::I>()
        }
    }
    isa.run(VectorBytes)
}
