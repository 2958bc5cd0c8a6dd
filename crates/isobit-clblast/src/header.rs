//! `include/isobit_clblast.h`, from the table. `ISOBIT_WRITE_HEADERS=1 cargo test -p isobit-clblast`
//! writes it.

use isobit::DType;
use isobit_blas::call::{Class, Parameter};

use crate::dispatch::{ClblastExport, ClblastParameter, Extra, Purpose};
use crate::status;
use crate::table::TABLE;

const START: &str = r#"/* isobit's implementation of CLBlast's C API. Generated from src/table.rs.
 * In the routines for images, `a` is the image, `b` the columns or the kernels, and `c` the result. */
#ifndef ISOBIT_CLBLAST_H
#define ISOBIT_CLBLAST_H

#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { CLBlastLayoutRowMajor = 101, CLBlastLayoutColMajor = 102 } CLBlastLayout;
typedef enum { CLBlastTransposeNo = 111, CLBlastTransposeYes = 112, CLBlastTransposeConjugate = 113 } CLBlastTranspose;
typedef enum { CLBlastTriangleUpper = 121, CLBlastTriangleLower = 122 } CLBlastTriangle;
typedef enum { CLBlastDiagonalNonUnit = 131, CLBlastDiagonalUnit = 132 } CLBlastDiagonal;
typedef enum { CLBlastSideLeft = 141, CLBlastSideRight = 142 } CLBlastSide;
typedef enum { CLBlastKernelModeCrossCorrelation = 151, CLBlastKernelModeConvolution = 152 } CLBlastKernelMode;
typedef enum {
  CLBlastPrecisionHalf = 16, CLBlastPrecisionSingle = 32, CLBlastPrecisionDouble = 64,
  CLBlastPrecisionComplexSingle = 3232, CLBlastPrecisionComplexDouble = 6464
} CLBlastPrecision;
"#;

const END: &str = "
CLBlastStatusCode CLBlastClearCache(void);
CLBlastStatusCode CLBlastFillCache(cl_device_id device);
CLBlastStatusCode CLBlastOverrideParameters(cl_device_id device, const char *kernel, CLBlastPrecision precision, size_t count, const char **names, const size_t *values);

#ifdef __cplusplus
}
#endif

#endif
";

fn c_type(dtype: DType) -> &'static str {
    match dtype {
        DType::F16 => "cl_half",
        DType::F32 => "float",
        DType::F64 => "double",
        DType::C64 => "cl_float2",
        _ => "cl_double2",
    }
}

/// Each parameter's type and name, where elements and their real parts have these types.
pub fn parameters(entry: &ClblastExport, number: &str, real: &str) -> Vec<(String, String)> {
    let mut operand = String::new();
    let mut unnamed = "abc".chars();
    let parameters = entry.arguments.iter().map(|named| {
        let mut name = format!("{named:?}").to_lowercase().replace("real", "");
        let kind = match named.argument() {
            ClblastParameter::Usual(Parameter::Layout) => "CLBlastLayout",
            ClblastParameter::Usual(Parameter::Uplo) => "CLBlastTriangle",
            ClblastParameter::Usual(Parameter::Diag) => "CLBlastDiagonal",
            ClblastParameter::Usual(Parameter::Side) => "CLBlastSide",
            ClblastParameter::Usual(parameter) => match parameter.class() {
                Class::Code(..) => "CLBlastTranspose",
                Class::Size | Class::Step => "size_t",
                Class::Number => number,
                Class::RealNumber => real,
                Class::Array => {
                    operand = name.clone();
                    "cl_mem"
                }
            },
            ClblastParameter::Extra(Extra::Offset | Extra::Stride) => {
                if entry.task == Purpose::TempSize {
                    operand = unnamed.next().unwrap().into();
                }
                name = format!("{operand}_{name}");
                "size_t"
            }
            ClblastParameter::Extra(Extra::Offsets) => {
                return ("const size_t *".into(), format!("{operand}_{name}"));
            }
            ClblastParameter::Extra(Extra::Alphas | Extra::Betas) => {
                return (format!("const {number} *"), name);
            }
            ClblastParameter::Extra(Extra::Mode) => "CLBlastKernelMode",
            ClblastParameter::Extra(Extra::Temp) => "cl_mem",
            ClblastParameter::Extra(Extra::Size) => "size_t *",
            ClblastParameter::Extra(Extra::Queue) => "cl_command_queue *",
            ClblastParameter::Extra(Extra::Event) => "cl_event *",
            ClblastParameter::Extra(_) => "size_t",
        };
        (kind.into(), name)
    });
    parameters.collect()
}

/// Parameters as a declaration lists them.
pub fn listed(parameters: &[(String, String)]) -> String {
    let each = parameters.iter().map(|(kind, name)| format!("{kind} {name}").replace("* ", "*"));
    each.collect::<Vec<_>>().join(", ")
}

fn declaration(entry: &&ClblastExport) -> String {
    let parameters = parameters(entry, c_type(entry.dtype), c_type(entry.dtype.real()));
    format!("CLBlastStatusCode {}({});\n", entry.symbol, listed(&parameters))
}

/// Checks that a file of `include/` has this text.
pub fn assert_fresh(name: &str, text: &str) {
    let path = format!("{}/include/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("ISOBIT_WRITE_HEADERS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == text, "set ISOBIT_WRITE_HEADERS to write it");
}

#[test]
fn the_header_is_fresh() {
    let codes: String =
        status::ALL.iter().map(|&code| format!("  CLBlast{code:?} = {},\n", code as i32)).collect();
    let functions: String = TABLE.iter().copied().flatten().map(declaration).collect();
    assert_eq!(functions.lines().count() + 3, 235);
    let text = format!("{START}typedef enum {{\n{codes}}} CLBlastStatusCode;\n\n{functions}{END}");
    assert_fresh("isobit_clblast.h", &text);
}
