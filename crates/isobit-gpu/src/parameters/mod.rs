//! A kernel's parameters, described once.
//!
//! [`parameters!`](crate::parameters!) declares a Rust struct. [`Signatures`] prints the same struct
//! and the kernel's parameter list in C, and [`Gpu::launch`] takes a value of it. A kernel begins:
//!
//! ```c
//! KERNEL SIGNATURE(fill) {
//!   const FillArguments p = ARGUMENTS(fill);
//! ```
//!
//! So neither language counts positions. A field that the C does not know, or a launch with another
//! kernel's struct, does not compile:
//!
//! ```compile_fail,E0308
//! use isobit_gpu::parameters::Signatures;
//! isobit_gpu::parameters! { struct FillArguments { count: u64 } }
//! isobit_gpu::parameters! { struct ShiftArguments { distance: u64 } }
//! fn launch(gpu: &isobit_gpu::Gpu, module: &isobit_gpu::Module) {
//!     let fill = Signatures::default().declare::<FillArguments>("fill");
//!     unsafe { gpu.launch(module, &fill, 1, 1, &ShiftArguments { distance: 1 }) };
//! }
//! ```

mod list;
mod signatures;

use isobit_math::Width;
pub(crate) use list::{ListArguments, ParameterList};
pub use signatures::{Signature, Signatures};
use smallvec::SmallVec;

use crate::{Buffer, Gpu, Result};

/// A parameter's type in C.
pub enum CType {
    /// `GLOBAL u8 *`.
    Pointer,
    /// `GLOBAL const i64 *`: a table of words.
    Words,
    /// A table of pointers. Only CUDA has them.
    Pointers,
    /// `i64`.
    Word,
    /// An `i64` that is one of some constants, each called `Enum_Variant`.
    Enum(&'static [(&'static str, u64)]),
    /// A struct, with its name and fields.
    Struct(&'static str, Vec<(&'static str, CType)>),
    /// The struct `Arguments`, whose fields are known only once the source's code is printed.
    List,
}

/// What a kernel can take. Implement it with [`parameters!`](crate::parameters!) or
/// [`enum_parameter!`](crate::enum_parameter!), which keep the two functions in step.
pub trait Parameter {
    /// Its type in C.
    fn c_type() -> CType;
    /// Adds a word for each pointer and number in that type.
    fn bind(&self, words: &mut ArgumentWords) -> Result<()>;
}

/// The arguments of one launch, as a driver takes them.
pub struct ArgumentWords<'a> {
    gpu: &'a Gpu,
    pub(crate) words: SmallVec<[u64; 64]>,
}

impl<'a> ArgumentWords<'a> {
    pub(crate) fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, words: SmallVec::new() }
    }
}

impl Parameter for &Buffer {
    fn c_type() -> CType {
        CType::Pointer
    }

    fn bind(&self, words: &mut ArgumentWords) -> Result<()> {
        let (handle, _) = self.checked(words.gpu, 0, 0)?;
        (handle as u64).bind(words)
    }
}

macro_rules! word_parameters {
    ($($number:ty),+) => {$(
        impl Parameter for $number {
            fn c_type() -> CType {
                CType::Word
            }

            #[inline]
            fn bind(&self, words: &mut ArgumentWords) -> Result<()> {
                words.words.push(*self as u64);
                Ok(())
            }
        }
    )+};
}
word_parameters!(u64, i64, bool);

/// Declares a struct that is a [`Parameter`]. In C it has the same name and fields.
#[macro_export]
macro_rules! parameters {
    (
        $(#[$meta:meta])* $visibility:vis struct $name:ident $(<$lifetime:lifetime>)? {
            $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty),+ $(,)?
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy)]
        $visibility struct $name $(<$lifetime>)? {
            $($(#[$field_meta])* $field_visibility $field: $type),+
        }

        impl $(<$lifetime>)? $crate::parameters::Parameter for $name $(<$lifetime>)? {
            fn c_type() -> $crate::parameters::CType {
                let fields = vec![
                    $((stringify!($field), <$type as $crate::parameters::Parameter>::c_type())),+
                ];
                $crate::parameters::CType::Struct(stringify!($name), fields)
            }

            fn bind(&self, words: &mut $crate::parameters::ArgumentWords) -> $crate::Result<()> {
                $($crate::parameters::Parameter::bind(&self.$field, words)?;)+
                Ok(())
            }
        }
    };
}

/// Makes an enum a [`Parameter`], given all its variants. C calls each `Enum_Variant`.
#[macro_export]
macro_rules! enum_parameter {
    ($name:ident: $($variant:ident),+ $(,)?) => {
        impl $crate::parameters::Parameter for $name {
            fn c_type() -> $crate::parameters::CType {
                $crate::parameters::CType::Enum(&[
                    $((concat!(stringify!($name), "_", stringify!($variant)), Self::$variant as u64)),+
                ])
            }

            fn bind(&self, words: &mut $crate::parameters::ArgumentWords) -> $crate::Result<()> {
                // The match does not compile if a variant is left out.
                let number = match self {
                    $(Self::$variant => Self::$variant as u64),+
                };
                $crate::parameters::Parameter::bind(&number, words)
            }
        }
    };
}

parameters! {
    /// An array in a device buffer.
    #[derive(Debug)]
    pub struct Region<'a> {
        /// The buffer.
        pub buffer: &'a Buffer,
        /// The byte at offset 0 of the array's layout. It is aligned to the element.
        pub origin: u64,
    }
}

parameters! {
    /// A BLAS scalar, such as `alpha`, as the encodings of its parts.
    pub struct ScalarBits {
        re: u64,
        im: u64,
    }
}

impl ScalarBits {
    /// A real and an imaginary part, rounded to this `width`.
    pub fn new(parts: [f64; 2], width: Width) -> Self {
        let [re, im] = parts.map(|x| width.encode(x));
        Self { re, im }
    }
}
