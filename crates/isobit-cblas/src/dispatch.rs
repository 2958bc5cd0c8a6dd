//! The one function behind every export.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use isobit::{DType, Device, Kind};
use isobit_blas::Blas;
use isobit_blas::call::{Call, Class, Fault, Parameter, Routine};
use isobit_math::DefaultRounding;
use isobit_threads::LazyLock;

use crate::support::{give_up, report};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interface {
    /// Every argument is a pointer, and an option is a letter.
    Fortran,
    Cblas,
}

/// A function's result: of its type, of its real type, an f64, or an index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Returns {
    Nothing,
    Number,
    Real,
    Double,
    Index,
}

/// One exported function.
pub struct BlasExport {
    pub symbol: &'static str,
    pub interface: Interface,
    pub routine: Routine,
    pub dtype: DType,
    pub parameters: &'static [Parameter],
    pub returns: Returns,
}

/// The operands are in the host's memory, so `ISOBIT_DEVICE` only chooses among instruction sets.
static BLAS: LazyLock<Blas> = LazyLock::new(|| {
    let variable = |name| std::env::var(name).ok();
    let device = match variable("ISOBIT_DEVICE").filter(|name| name.starts_with("cpu")) {
        Some(name) => Device::open(&name).unwrap_or_else(|error| give_up("ISOBIT_DEVICE", &error)),
        None => Device::cpu(),
    };
    let threads =
        variable("OMP_NUM_THREADS").and_then(|list| list.split(',').next()?.trim().parse().ok());
    Blas::new(&device.with_threads(threads.unwrap_or(0)))
});

/// CBLAS's code for a Fortran option, or 0.
#[inline(always)]
fn code(parameter: Parameter, letter: u8) -> i64 {
    match (parameter, letter.to_ascii_uppercase()) {
        (Parameter::Trans | Parameter::TransB, b'N') => 111,
        (Parameter::Trans | Parameter::TransB, b'T') => 112,
        (Parameter::Trans | Parameter::TransB, b'C') => 113,
        (Parameter::Uplo, b'U') => 121,
        (Parameter::Uplo, b'L') => 122,
        (Parameter::Diag, b'N') => 131,
        (Parameter::Diag, b'U') => 132,
        (Parameter::Side, b'L') => 141,
        (Parameter::Side, b'R') => 142,
        _ => 0,
    }
}

/// Gives a call the arguments of one export, or says which is illegal.
pub type Decode<'a> = dyn Fn(&mut Call) -> Result<(), Parameter> + 'a;

impl BlasExport {
    /// Whether the argument is a pointer to its value.
    #[inline(always)]
    pub fn is_indirect(&self, parameter: Parameter) -> bool {
        match parameter.class() {
            _ if self.interface == Interface::Fortran => true,
            Class::Array => parameter != Parameter::Y1,
            Class::Number => self.dtype.kind() == Kind::Complex,
            _ => false,
        }
    }

    /// The one transpose that a complex rank-k update does not have.
    #[inline(always)]
    fn refuses(&self, trans: i64) -> bool {
        match self.routine {
            Routine::Herk | Routine::Her2k => trans == 112,
            Routine::Syrk | Routine::Syr2k => trans == 113 && self.dtype.kind() == Kind::Complex,
            _ => false,
        }
    }

    /// Gives `call` the argument that lies at `own`. Each export inlines this for each of its
    /// parameters, where it comes to a load, a comparison and a store.
    ///
    /// # Safety
    /// The argument has its parameter's type.
    #[inline(always)]
    pub unsafe fn give(
        &self,
        call: &mut Call,
        parameter: Parameter,
        own: *const u8,
    ) -> Result<(), Parameter> {
        // SAFETY: the caller's terms.
        let mut number = unsafe {
            let value =
                if self.is_indirect(parameter) { own.cast::<*const u8>().read() } else { own };
            match parameter.class() {
                Class::Number | Class::RealNumber => {
                    call.set_number(parameter, value);
                    return Ok(());
                }
                Class::Array => value.expose_provenance() as i64,
                Class::Code(..) if self.interface == Interface::Fortran => code(parameter, *value),
                _ => value.cast::<c_int>().read_unaligned().into(),
            }
        };
        if parameter == Parameter::Trans && self.refuses(number) {
            return Err(parameter);
        } else if parameter == Parameter::N && self.parameters[0] == parameter {
            // Level 1 reports nothing.
            number = number.max(0);
        }
        call.set(parameter, number).map_err(|_| parameter)
    }

    #[inline(always)]
    unsafe fn run(&self, decode: &Decode, result: &mut [u64; 2]) -> Result<(), Fault> {
        let rounding = DefaultRounding::enter();
        let mut call = Call::new(self.routine, self.dtype);
        call.set(Parameter::Result, result.as_mut_ptr().expose_provenance() as i64)?;
        decode(&mut call).map_err(Fault::Value)?;
        let needs_ascent = matches!(self.routine, Routine::Scal | Routine::Asum | Routine::Amax);
        if needs_ascent && call.get(Parameter::IncX) <= 0 {
            return Ok(());
        }
        // SAFETY: the caller keeps the BLAS's terms.
        unsafe { call.run_under(&rounding, &BLAS) }?;
        match (self.returns, self.routine) {
            (Returns::Index, _) if self.interface == Interface::Fortran => {
                result[0] += u64::from(call.get(Parameter::N) > 0);
            }
            (Returns::Number, Routine::Dsdot) => {
                let sum = (call.alpha.re + f64::from_bits(result[0])) as f32;
                result[0] = if sum.is_nan() { 0x7fc0_0000 } else { sum.to_bits().into() };
            }
            _ => {}
        }
        Ok(())
    }
}

/// Runs a routine on the arguments that `decode` gives. Its result goes to the start of `result`.
///
/// # Safety
/// The arguments are as the BLAS describes them.
#[inline(never)]
pub unsafe fn dispatch(entry: &BlasExport, decode: &Decode, result: &mut [u64; 2]) {
    // SAFETY: the caller's terms.
    let illegal = || match unsafe { entry.run(decode, result) } {
        Ok(()) => None,
        Err(Fault::Value(parameter) | Fault::Room(parameter)) => Some(parameter),
        Err(Fault::Failed(error)) => give_up(entry.symbol, &error),
    };
    match catch_unwind(AssertUnwindSafe(illegal)) {
        Ok(None) => {}
        Ok(Some(parameter)) => {
            let index = entry.parameters.iter().position(|&each| each == parameter);
            report(entry, index.map_or(0, |index| index as c_int + 1));
        }
        Err(_) => give_up(entry.symbol, &"an internal error"),
    }
}
