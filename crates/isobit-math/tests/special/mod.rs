//! Checks shared by the tests of the error functions and the gamma functions.

/// One function in both widths.
pub struct Function {
    pub single: fn(f32) -> f32,
    pub double: fn(f64) -> f64,
}

/// The [`Function`] of this name.
macro_rules! function {
    ($name:ident) => {
        special::Function {
            single: |x| $name(isobit_math::Float::<isobit_math::Scalar32>(x)).0,
            double: |x| $name(isobit_math::Float::<isobit_math::Scalar64>(x)).0,
        }
    };
}
pub(crate) use function;

impl Function {
    /// The results in f32 and in f64.
    pub fn at(&self, x: f64) -> [f64; 2] {
        [(self.single)(x as f32).into(), (self.double)(x)]
    }

    /// Each input gives exactly its result in both widths, down to the sign of a zero.
    #[track_caller]
    pub fn gives(&self, cases: &[(f64, f64)]) {
        for &(x, wanted) in cases {
            for got in self.at(x) {
                let same = got.to_bits() == wanted.to_bits() || got.is_nan() && wanted.is_nan();
                assert!(same, "{x:e} gives {got:e}, not {wanted:e}");
            }
        }
    }

    /// Each case is an input and its true result (from mpmath) rounded down. The function gives
    /// that or the next float up, which is to say that its error is below 1 ULP.
    #[track_caller]
    pub fn brackets(&self, single: &[(f32, f32)], double: &[(f64, f64)]) {
        for &(x, below) in single {
            let got = (self.single)(x);
            assert!(got == below || got == below.next_up(), "{x:e} gives {got:e}, not {below:e}");
        }
        for &(x, below) in double {
            let got = (self.double)(x);
            assert!(got == below || got == below.next_up(), "{x:e} gives {got:e}, not {below:e}");
        }
    }
}
