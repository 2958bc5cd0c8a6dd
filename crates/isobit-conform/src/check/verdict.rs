//! Judging one result.

use std::cell::OnceCell;

use crate::catalogue::{Allowance, Sort};
use crate::reference::{Args, Big};
use crate::{Case, Format, Function, Standard};

/// A wrong result that no error in ULP describes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// NaN for a number, or the reverse.
    Nan,
    /// An infinity for a number, or the reverse.
    Infinity,
    ZeroSign,
    /// A subnormal operand or result was taken as zero.
    Flushed,
    /// Not the exact value that is prescribed for a zero, infinite or NaN operand.
    Prescribed,
}

/// What is to be said of one result. Errors are in ULP.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Within(f64),
    Over(f64),
    Wrong(Fault),
}

/// The right answer at one input, shared by all subjects.
pub struct Truth {
    function: &'static Function,
    pub args: Args,
    fast: f64,
    /// `fast` as the result's type holds it.
    pub rounded: f64,
    precise: OnceCell<Big>,
}

impl Truth {
    pub fn new(function: &'static Function, args: Args) -> Self {
        let fast = (function.fast)(&args);
        let rounded = if function.result == Sort::Float { args.format.round(fast) } else { fast };
        Self { function, args, fast, rounded, precise: OnceCell::new() }
    }

    /// The error of `got` in ULP, where neither it nor the answer is NaN. A function with one right
    /// result has none if it returns that.
    fn error(&self, got: f64) -> f64 {
        let format = self.args.format;
        let Some(precise) = self.function.precise else {
            return match self.function.result {
                _ if got == self.rounded => 0.0,
                // Even a tie that is broken the wrong way is over half an ULP.
                Sort::Float => self.fast_error(got).max(0.501),
                _ => (got - self.fast).abs(),
            };
        };
        // Beyond the range, the precise value only matters for a result at its very end.
        let in_range = self.fast != 0.0 && self.fast.is_finite();
        let at_end = format.encode(got).abs_diff(format.encode(self.fast)) == 1;
        if format != Format::F64 || self.args.is_special() || !(in_range || at_end) {
            return self.fast_error(got);
        }
        let top = |sign: f64| Big::from(1_f64.copysign(sign)).scale(1024);
        let exact = self.precise.get_or_init(|| precise(&self.args));
        let exact = if exact.exponent() >= 1024 { top(self.fast) } else { exact.clone() };
        let unit = format.spacing_at(exact.exponent());
        let got = if got.is_infinite() { top(got) } else { got.into() };
        let error = ((got - exact) / unit).to_f64().abs();
        if error.is_nan() { f64::INFINITY } else { error }
    }

    fn fast_error(&self, got: f64) -> f64 {
        let format = self.args.format;
        if got == self.fast || got.is_infinite() && got == self.rounded {
            return 0.0;
        }
        let [got, exact] = [got, self.fast].map(|x| x.clamp(-format.top(), format.top()));
        (got - exact).abs() / format.spacing(exact)
    }

    /// Whether `got` is what a device that flushes subnormal numbers would give.
    fn is_flushed(&self, got: f64) -> bool {
        let Args { x, y, z, format } = self.args;
        let flush = |x: f64| if format.is_subnormal(x) { 0_f64.copysign(x) } else { x };
        let flushed = Self::new(self.function, Args::new(format, [x, y, z].map(flush))).rounded;
        got == 0.0 && format.is_subnormal(self.rounded)
            || [x, y, z].iter().any(|&x| format.is_subnormal(x))
                && (got == flushed || got.is_nan() && flushed.is_nan())
    }

    /// Whether `got` is a result that C or OpenCL allow besides isobit's.
    fn is_other_choice(&self, got: f64) -> bool {
        let Args { x, y, z, format } = self.args;
        match self.function.name {
            // C promises three bits of it.
            "remquo.quotient" => (got - self.fast) % 8.0 == 0.0,
            "mad" => format.encode(got) == format.encode(format.round(x * y) + z),
            _ => false,
        }
    }

    /// Judges `got`. An error that is sure to be below `known`, the worst so far, may be given as 0.
    pub fn judge(&self, case: &Case, standard: Standard, got: f64, known: f64) -> Verdict {
        let allowance = case.limit(standard).at(&self.args);
        if allowance == Allowance::Outside || case.is_open(standard, &self.args, self.rounded) {
            return Verdict::Within(0.0);
        }
        let foreign = standard == Standard::OpenCl;
        if foreign && self.is_other_choice(got) {
            return Verdict::Within(0.0);
        }
        let lax = foreign && case.relaxed;
        let verdict = if got.is_nan() && self.fast.is_nan() {
            Verdict::Within(0.0)
        } else if got.is_nan() || self.fast.is_nan() {
            Verdict::Wrong(Fault::Nan)
        } else if got == 0.0
            && self.rounded == 0.0
            && got.to_bits() != self.rounded.to_bits()
            && !lax
        {
            Verdict::Wrong(Fault::ZeroSign)
        } else if got == self.rounded && self.function.fast_is_rounded && known > 0.501 {
            Verdict::Within(0.0)
        } else {
            self.measure(got, allowance, lax)
        };
        match verdict {
            Verdict::Within(_) | Verdict::Wrong(Fault::ZeroSign) => verdict,
            _ if self.is_flushed(got) => Verdict::Wrong(Fault::Flushed),
            _ => verdict,
        }
    }

    fn measure(&self, got: f64, allowance: Allowance, lax: bool) -> Verdict {
        let error = self.error(got);
        let within = match allowance {
            Allowance::Absolute(limit) => (got - self.fast).abs() <= limit,
            Allowance::Ulps(limit) => error <= limit,
            Allowance::Outside => true,
        };
        let special = self.args.is_special() && self.function.precise.is_some() && !lax;
        // Of the values at special operands, only multiples of pi are not small fractions.
        let prescribed = special && (self.fast.is_infinite() || self.fast * 4.0 % 1.0 == 0.0);
        let infinite = got.is_infinite() || self.rounded.is_infinite();
        // With no limit, an early overflow passes, but a pole must still be infinite.
        let pole = self.fast.is_infinite() && error > 0.0 && self.args.format != Format::F64;
        if got == self.rounded || within && !prescribed && !pole {
            if within { Verdict::Within(error) } else { Verdict::Over(error) }
        } else if infinite {
            Verdict::Wrong(Fault::Infinity)
        } else if prescribed {
            Verdict::Wrong(Fault::Prescribed)
        } else {
            Verdict::Over(error)
        }
    }
}

/// How far `got` is from the value of `function` at `operands`, in ULP of `format`.
///
/// It is infinite if just one of the two is NaN, or if a zero has the wrong sign.
pub fn ulp_error(function: &'static Function, format: Format, operands: &[f64], got: f64) -> f64 {
    let truth = Truth::new(function, Args::new(format, operands.iter().copied()));
    let case = Case { function, format, relaxed: false };
    match truth.judge(&case, Standard::Isobit, got, 0.0) {
        Verdict::Within(error) | Verdict::Over(error) => error,
        Verdict::Wrong(_) => f64::INFINITY,
    }
}
