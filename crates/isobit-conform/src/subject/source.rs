//! Kernel text that calls one of a device's own functions.

use isobit::gpu::Api;

use crate::{Case, Element, Format};

/// The name of each kernel.
pub const ENTRY: &str = "entry";

/// OpenCL text that has the kernel `yes` if the device computes in f16.
pub const HAS_HALF: &str =
    "#ifdef cl_khr_fp16\n__kernel void yes() {}\n#else\n__kernel void no() {}\n#endif\n";

/// What both languages write alike. `$` stands for CUDA's suffix on a function's name. Second
/// results go through the floats `t` and `u`, or the integer `k`.
fn common(name: &str) -> Option<&'static str> {
    Some(match name {
        "add" => "x + y",
        "subtract" => "x - y",
        "multiply" => "x * y",
        "divide" => "x / y",
        "recip" | "reciprocal" => "(T)1 / x",
        "assignment" => "x",
        "negation" => "-x",
        "not" => "!x",
        "modf.fraction" => "modf$(x, &t)",
        "modf.whole" => "(modf$(x, &t), t)",
        "frexp.fraction" => "frexp$(x, &k)",
        "frexp.exponent" => "(frexp$(x, &k), k)",
        "remquo.remainder" => "remquo$(x, y, &k)",
        "remquo.quotient" => "(remquo$(x, y, &k), k)",
        "isfinite" => "isfinite(x) != 0",
        "isinf" => "isinf(x) != 0",
        "isnan" => "isnan(x) != 0",
        "signbit" => "signbit(x) != 0",
        _ => return None,
    })
}

/// A call of `name` on the operands of `case`.
fn call(name: &str, case: &Case) -> String {
    format!("{name}$({})", ["x", "y", "z"][..case.function.arity()].join(", "))
}

fn opencl_expression(case: &Case) -> Option<String> {
    Some(match case.function.name {
        "erfinv" | "ndtr" | "ndtri" => return None,
        "sincos.sin" => "sincos(x, &t)".into(),
        "sincos.cos" => "(sincos(x, &t), t)".into(),
        "fract.fraction" => "fract(x, &t)".into(),
        "fract.floor" => "(fract(x, &t), t)".into(),
        "lgamma_r.value" => "lgamma_r(x, &k)".into(),
        "lgamma_r.sign" => "(lgamma_r(x, &k), k)".into(),
        name => common(name).map_or_else(|| call(name, case), String::from),
    })
}

fn cuda_expression(case: &Case) -> Option<String> {
    const LACKS: &str = "acospi asinpi atanpi atan2pi tanpi pown powr rootn mad maxmag minmag nan \
                         fract lgamma_r";
    let (name, family) = (case.function.name, case.function.family());
    Some(match name {
        _ if common(name).is_some() => common(name)?.into(),
        _ if LACKS.split(' ').any(|lacking| lacking == family) => return None,
        _ if case.result() == Element::Bool => return None,
        "sincos.sin" => "(sincos$(x, &t, &u), t)".into(),
        "sincos.cos" => "(sincos$(x, &t, &u), u)".into(),
        "ndtr" => call("normcdf", case),
        "ndtri" => call("normcdfinv", case),
        _ => call(name, case),
    })
}

fn type_name(element: Element) -> &'static str {
    match element {
        Element::Float(format) => ["half", "float", "double"][format as usize],
        Element::Code(format) => ["ushort", "uint", "ulong"][format as usize],
        Element::Int => "int",
        Element::Bool => "unsigned char",
    }
}

/// A kernel that runs `body` for each `i` below its last argument. `GLOBAL` marks its pointers.
fn over_elements(api: Api, parameters: &str, body: &str) -> String {
    let (start, space, word, index) = match api {
        Api::Cuda => (
            "extern \"C\" __global__",
            "",
            "unsigned long long",
            "blockIdx.x * blockDim.x + threadIdx.x",
        ),
        Api::OpenCl => ("__kernel", "__global", "ulong", "get_global_id(0)"),
    };
    format!(
        "#define GLOBAL {space}\ntypedef {word} Word;\n{start} void {ENTRY}({parameters}, Word count) {{\n\
         Word i = {index};\nif (i >= count) return;\n{body}\n}}\n"
    )
}

/// The kernel that fills a buffer with consecutive 32-bit words, given the first.
pub fn counter(api: Api) -> String {
    over_elements(
        api,
        "GLOBAL unsigned int* words, Word first",
        "words[i] = (unsigned int)(first + i);",
    )
}

/// The kernel from the operands of `case` to its result, if the language has that function.
pub fn kernel(case: &Case, api: Api) -> Option<String> {
    let expression = match api {
        Api::Cuda => {
            cuda_expression(case)?.replace('$', [None, Some("f"), Some("")][case.format as usize]?)
        }
        Api::OpenCl => opencl_expression(case)?.replace('$', ""),
    };
    let pragma = match (api, case.format) {
        (Api::OpenCl, Format::F16) => "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n",
        (Api::OpenCl, Format::F64) => "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
        _ => "",
    };
    let (mut parameters, mut body) = (String::new(), String::new());
    for (element, name) in case.operands().zip(["x", "y", "z"]) {
        parameters += &format!("GLOBAL const {}* {name}s, ", type_name(element));
        body += &format!("{} {name} = {name}s[i];\n", type_name(element));
    }
    parameters += &format!("GLOBAL {}* results", type_name(case.result()));
    body += &format!("T t, u;\nint k;\nresults[i] = {expression};");
    let float = type_name(Element::Float(case.format));
    Some(format!("{pragma}typedef {float} T;\n{}", over_elements(api, &parameters, &body)))
}
