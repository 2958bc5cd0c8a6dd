//! Reporting faults, and the other small things that a `libblas.so.3` exports.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::Write;

use crate::dispatch::{BlasExport, Interface};

// A handler may throw, as Octave's does. So these, and every export that leads to them, can unwind.
type Xerbla = unsafe extern "C-unwind" fn(*const u8, *const c_int, usize);
type CblasXerbla = unsafe extern "C-unwind" fn(c_int, *const c_char, *const c_char, ...);

/// While this is not 0, the handler of Netlib's CBLAS swaps some positions. Ours are the true ones.
#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
static mut RowMajorStrg: c_int = 0;

/// The program's own definition of a symbol, if it has one. A direct use would be bound to ours.
#[cfg(windows)]
fn find(name: &CStr) -> Option<*mut c_void> {
    let program = libloading::os::windows::Library::this().ok()?;
    // SAFETY: only the symbol's address is taken.
    unsafe { program.get::<*mut c_void>(name) }.ok().map(|symbol| *symbol)
}

#[cfg(not(windows))]
fn find(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: `name` ends with a 0.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }).filter(|found| !found.is_null())
}

fn complain(name: &str, position: c_int) {
    _ = writeln!(std::io::stderr(), "isobit: argument {position} of {name} has an illegal value");
}

/// Ends the process. The BLAS has no way to say that it failed, and returning would pass off whatever
/// the output holds as a result.
pub fn give_up(place: &str, why: &dyn std::fmt::Display) -> ! {
    _ = writeln!(std::io::stderr(), "isobit: {place}: {why}");
    std::process::abort()
}

fn call_xerbla(name: &[u8], position: c_int) {
    // SAFETY: that symbol has this signature.
    unsafe {
        let handler = find(c"xerbla_")
            .map_or(xerbla_ as Xerbla, |found| std::mem::transmute::<*mut c_void, Xerbla>(found));
        handler(name.as_ptr(), &position, name.len());
    }
}

/// Tells the program's handler which argument is illegal.
#[cold]
pub fn report(entry: &BlasExport, position: c_int) {
    if entry.interface == Interface::Fortran {
        let name = entry.symbol.trim_end_matches('_').to_ascii_uppercase();
        return call_xerbla(format!("{name:6}").as_bytes(), position);
    }
    let Some(handler) = find(c"cblas_xerbla") else { return complain(entry.symbol, position) };
    let name = CString::new(entry.symbol).expect("a symbol is an identifier");
    // SAFETY: those symbols have these types.
    unsafe {
        if let Some(flag) = find(c"RowMajorStrg") {
            flag.cast::<c_int>().write(0);
        }
        std::mem::transmute::<*mut c_void, CblasXerbla>(handler)(
            position,
            name.as_ptr(),
            c"".as_ptr(),
        );
    }
}

/// The handler for programs that have none. It prints a line and returns.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn xerbla_(name: *const u8, position: *const c_int, len: usize) {
    // SAFETY: the caller gives a name and a number. Callers in C often leave the length out.
    let (name, position) = unsafe {
        let len = libc::strnlen(name.cast(), len.min(32));
        (std::slice::from_raw_parts(name, len), *position)
    };
    complain(String::from_utf8_lossy(name).trim_end(), position);
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn xerbla_array_(
    name: *const u8,
    len: *const c_int,
    position: *const c_int,
) {
    // SAFETY: the caller gives so many letters, and two numbers.
    unsafe { call_xerbla(std::slice::from_raw_parts(name, (*len).max(0) as usize), *position) }
}

/// The same for CBLAS. The format and the arguments after it are not used.
#[unsafe(no_mangle)]
unsafe extern "C" fn cblas_xerbla(position: c_int, name: *const c_char) {
    // SAFETY: the caller gives a name that ends with a 0.
    complain(&unsafe { CStr::from_ptr(name) }.to_string_lossy(), position);
}

/// Whether two letters are the same apart from their case.
#[unsafe(no_mangle)]
extern "C" fn lsame_(a: &u8, b: &u8) -> c_int {
    a.eq_ignore_ascii_case(b).into()
}

macro_rules! magnitudes {
    ($($name:ident: $real:ty),+) => {$(
        /// `|re| + |im|`.
        #[unsafe(no_mangle)]
        extern "C" fn $name([re, im]: &[$real; 2]) -> $real {
            let _rounding = isobit_math::DefaultRounding::enter();
            re.abs() + im.abs()
        }
    )+};
}
magnitudes!(scabs1_: f32, dcabs1_: f64, cblas_scabs1: f32, cblas_dcabs1: f64);
