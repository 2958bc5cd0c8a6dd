//! Every routine, once. A row becomes its exported functions, and its lines of the header.

use std::ffi::{c_int, c_void};

use isobit::{Complex, Element};
use isobit_blas::call::{Call, Parameter, Routine};

use crate::dispatch::{BlasExport, Interface, Returns, dispatch};

/// An element type, with its real type and the way in which CBLAS passes one.
trait Passing {
    type Real;
    type Passed;
}

macro_rules! passing {
    ($($real:ty),+) => {$(
        impl Passing for $real {
            type Real = Self;
            type Passed = Self;
        }
        impl Passing for Complex<$real> {
            type Real = $real;
            type Passed = *const Self;
        }
    )+};
}
passing!(f32, f64);

/// The element type that the start of a name stands for.
#[rustfmt::skip]
macro_rules! element {
    (s) => { f32 }; (is) => { f32 }; (ds) => { f32 }; (sds) => { f32 };
    (d) => { f64 }; (id) => { f64 };
    (c) => { Complex<f32> }; (ic) => { Complex<f32> }; (sc) => { Complex<f32> }; (cs) => { Complex<f32> };
    ($other:ident) => { Complex<f64> };
}

#[rustfmt::skip]
macro_rules! whole_or_pointer {
    (Layout) => { c_int }; (Trans) => { c_int }; (TransB) => { c_int }; (Uplo) => { c_int };
    (Diag) => { c_int }; (Side) => { c_int }; (M) => { c_int }; (N) => { c_int };
    (K) => { c_int }; (Kl) => { c_int }; (Ku) => { c_int }; (Lda) => { c_int };
    (Ldb) => { c_int }; (Ldc) => { c_int }; (IncX) => { c_int }; (IncY) => { c_int };
    ($operand:ident) => { *mut c_void };
}

/// An argument's type.
#[rustfmt::skip]
macro_rules! argument {
    (Fortran $t:ty, $any:ident) => { *mut c_void };
    (Cblas $t:ty, Alpha) => { <$t as Passing>::Passed };
    (Cblas $t:ty, Beta) => { <$t as Passing>::Passed };
    (Cblas $t:ty, RealAlpha) => { <$t as Passing>::Real };
    (Cblas $t:ty, RealBeta) => { <$t as Passing>::Real };
    (Cblas $t:ty, Cos) => { <$t as Passing>::Real };
    (Cblas $t:ty, Sin) => { <$t as Passing>::Real };
    (Cblas $t:ty, Y1) => { <$t as Passing>::Real };
    (Cblas $t:ty, $other:ident) => { whole_or_pointer!($other) };
}

#[rustfmt::skip]
macro_rules! returned {
    ($interface:ident $t:ty,) => { () };
    ($interface:ident $t:ty, Number) => { $t };
    ($interface:ident $t:ty, Real) => { <$t as Passing>::Real };
    ($interface:ident $t:ty, Double) => { f64 };
    (Fortran $t:ty, Index) => { c_int };
    (Cblas $t:ty, Index) => { usize };
}

/// Exports one function, and gives its [`BlasExport`].
macro_rules! export {
    (Fortran $prefix:ident, $routine:ident $name:literal (Layout $($rest:ident)*) $returns:tt) => {
        export!(Fortran $prefix, $routine $name ($($rest)*) $returns)
    };
    (Fortran $prefix:ident, $routine:ident $name:literal $($rest:tt)*) => {
        export!(concat!(stringify!($prefix), $name, "_"), Fortran element!($prefix), $routine $($rest)*)
    };
    (Cblas $prefix:ident, $routine:ident $name:literal $($rest:tt)*) => {
        export!(concat!("cblas_", stringify!($prefix), $name), Cblas element!($prefix), $routine $($rest)*)
    };
    ($symbol:expr, $interface:ident $t:ty, $routine:ident ($($p:ident)*) [$($returns:ident)?]) => {{
        const ENTRY: BlasExport = BlasExport {
            symbol: $symbol,
            interface: Interface::$interface,
            routine: Routine::$routine,
            dtype: <$t as Element>::DTYPE,
            parameters: &[$(Parameter::$p),*],
            returns: [$(Returns::$returns,)? Returns::Nothing][0],
        };
        #[unsafe(export_name = $symbol)]
        #[allow(non_snake_case, clippy::unused_unit)]
        unsafe extern "C-unwind" fn shim($($p: argument!($interface $t, $p)),*) -> returned!($interface $t, $($returns)?) {
            // SAFETY: the caller keeps the BLAS's terms, and the result is at the start of the words.
            unsafe {
                let decode = move |call: &mut Call| {
                    $(ENTRY.give(call, Parameter::$p, (&raw const $p).cast())?;)*
                    Ok(())
                };
                let mut result = [0; 2];
                dispatch(&ENTRY, &decode, &mut result);
                std::mem::transmute_copy(&result)
            }
        }
        &ENTRY
    }};
}

macro_rules! row {
    (Both [$($prefix:ident)+] $routine:ident $name:literal $parameters:tt $returns:tt) => {
        &[$(
            export!(Fortran $prefix, $routine $name $parameters $returns),
            export!(Cblas $prefix, $routine $name $parameters $returns)
        ),+]
    };
    ($interface:ident [$($prefix:ident)+] $routine:ident $name:literal $parameters:tt $returns:tt) => {
        &[$(export!($interface $prefix, $routine $name $parameters $returns)),+]
    };
}

macro_rules! table {
    ($($interface:ident $prefixes:tt $name:literal $routine:ident $parameters:tt $(-> $returns:ident)?;)+) => {
        /// The exported functions, row by row.
        #[cfg_attr(not(test), allow(dead_code))]
        pub static TABLE: &[&[&BlasExport]] =
            &[$(row!($interface $prefixes $routine $name $parameters [$($returns)?])),+];
    };
}

// Fortran has no `Layout`.
table! {
    Both [s d c z] "rotg" Rotg (Sa Sb Sc Ss);
    Both [s d] "rotmg" Rotmg (D1 D2 X1 Y1 Param);
    Both [s d cs zd] "rot" Rot (N X IncX Y IncY Cos Sin);
    Both [s d] "rotm" Rotm (N X IncX Y IncY Param);
    Both [s d c z] "swap" Swap (N X IncX Y IncY);
    Both [s d c z] "scal" Scal (N Alpha X IncX);
    Both [cs zd] "scal" Scal (N RealAlpha X IncX);
    Both [s d c z] "copy" Copy (N X IncX Y IncY);
    Both [s d c z] "axpy" Axpy (N Alpha X IncX Y IncY);
    Both [s d c z] "axpby" Axpy (N Alpha X IncX Beta Y IncY);
    Both [s d] "dot" Dot (N X IncX Y IncY) -> Number;
    Fortran [c z] "dotu" Dot (N X IncX Y IncY) -> Number;
    Fortran [c z] "dotc" Dotc (N X IncX Y IncY) -> Number;
    Cblas [c z] "dotu_sub" Dot (N X IncX Y IncY Result);
    Cblas [c z] "dotc_sub" Dotc (N X IncX Y IncY Result);
    Both [ds] "dot" Dsdot (N X IncX Y IncY) -> Double;
    Both [sds] "dot" Dsdot (N Alpha X IncX Y IncY) -> Number;
    Both [s d sc dz] "nrm2" Nrm2 (N X IncX) -> Real;
    Both [s d sc dz] "asum" Asum (N X IncX) -> Real;
    Both [is id ic iz] "amax" Amax (N X IncX) -> Index;

    Both [s d c z] "gemv" Gemv (Layout Trans M N Alpha A Lda X IncX Beta Y IncY);
    Both [s d c z] "gbmv" Gemv (Layout Trans M N Kl Ku Alpha A Lda X IncX Beta Y IncY);
    Both [s d] "symv" Symv (Layout Uplo N Alpha A Lda X IncX Beta Y IncY);
    Both [s d] "sbmv" Symv (Layout Uplo N K Alpha A Lda X IncX Beta Y IncY);
    Both [s d] "spmv" Symv (Layout Uplo N Alpha Ap X IncX Beta Y IncY);
    Both [c z] "hemv" Hemv (Layout Uplo N Alpha A Lda X IncX Beta Y IncY);
    Both [c z] "hbmv" Hemv (Layout Uplo N K Alpha A Lda X IncX Beta Y IncY);
    Both [c z] "hpmv" Hemv (Layout Uplo N Alpha Ap X IncX Beta Y IncY);
    Both [s d c z] "trmv" Trmv (Layout Uplo Trans Diag N A Lda X IncX);
    Both [s d c z] "tbmv" Trmv (Layout Uplo Trans Diag N K A Lda X IncX);
    Both [s d c z] "tpmv" Trmv (Layout Uplo Trans Diag N Ap X IncX);
    Both [s d c z] "trsv" Trsv (Layout Uplo Trans Diag N A Lda X IncX);
    Both [s d c z] "tbsv" Trsv (Layout Uplo Trans Diag N K A Lda X IncX);
    Both [s d c z] "tpsv" Trsv (Layout Uplo Trans Diag N Ap X IncX);
    Both [s d] "ger" Ger (Layout M N Alpha X IncX Y IncY A Lda);
    Both [c z] "geru" Ger (Layout M N Alpha X IncX Y IncY A Lda);
    Both [c z] "gerc" Gerc (Layout M N Alpha X IncX Y IncY A Lda);
    Both [s d] "syr" Syr (Layout Uplo N Alpha X IncX A Lda);
    Both [s d] "spr" Syr (Layout Uplo N Alpha X IncX Ap);
    Both [c z] "her" Her (Layout Uplo N RealAlpha X IncX A Lda);
    Both [c z] "hpr" Her (Layout Uplo N RealAlpha X IncX Ap);
    Both [s d] "syr2" Syr2 (Layout Uplo N Alpha X IncX Y IncY A Lda);
    Both [s d] "spr2" Syr2 (Layout Uplo N Alpha X IncX Y IncY Ap);
    Both [c z] "her2" Her2 (Layout Uplo N Alpha X IncX Y IncY A Lda);
    Both [c z] "hpr2" Her2 (Layout Uplo N Alpha X IncX Y IncY Ap);

    Both [s d c z] "gemm" Gemm (Layout Trans TransB M N K Alpha A Lda B Ldb Beta C Ldc);
    Both [s d c z] "gemmtr" Gemm (Layout Uplo Trans TransB N K Alpha A Lda B Ldb Beta C Ldc);
    Both [s d c z] "symm" Symm (Layout Side Uplo M N Alpha A Lda B Ldb Beta C Ldc);
    Both [c z] "hemm" Hemm (Layout Side Uplo M N Alpha A Lda B Ldb Beta C Ldc);
    Both [s d c z] "syrk" Syrk (Layout Uplo Trans N K Alpha A Lda Beta C Ldc);
    Both [c z] "herk" Herk (Layout Uplo Trans N K RealAlpha A Lda RealBeta C Ldc);
    Both [s d c z] "syr2k" Syr2k (Layout Uplo Trans N K Alpha A Lda B Ldb Beta C Ldc);
    Both [c z] "her2k" Her2k (Layout Uplo Trans N K Alpha A Lda B Ldb RealBeta C Ldc);
    Both [s d c z] "trmm" Trmm (Layout Side Uplo Trans Diag M N Alpha A Lda B Ldb);
    Both [s d c z] "trsm" Trsm (Layout Side Uplo Trans Diag M N Alpha A Lda B Ldb);
}
