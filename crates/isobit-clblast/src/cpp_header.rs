//! `include/clblast.h`, CLBlast's C++ interface over the C functions, from the table.
//! `ISOBIT_WRITE_HEADERS=1 cargo test -p isobit-clblast` writes it.

use isobit::DType;
use isobit_blas::call::Parameter;

use crate::dispatch::{ClblastExport, ClblastParameter};
use crate::header::{assert_fresh, listed, parameters};
use crate::status;
use crate::table::TABLE;

/// The order in which `detail::Place` numbers the types.
const TYPES: [DType; 5] = [DType::F32, DType::F64, DType::C64, DType::C128, DType::F16];

/// The name of a row's template, or `None` if another row's serves for it.
fn template_name(row: &[&ClblastExport]) -> Option<String> {
    let name = row[0].symbol.trim_start_matches("CLBlast").trim_start_matches('i');
    match &name[1..] {
        "gemm" => None,
        "gemmWithTempBuffer" => Some("Gemm".into()),
        name => Some(name[..1].to_uppercase() + &name[1..]),
    }
}

fn template(row: &&[&ClblastExport]) -> Option<String> {
    let name = template_name(row)?;
    let has = |wanted: Parameter| {
        let mut all = row[0].arguments.iter().map(|named| named.argument());
        all.any(|argument| matches!(argument, ClblastParameter::Usual(own) if own == wanted))
    };
    // A routine whose factors are all real is named by that type, though its elements are complex.
    let (types, number, real) = match (has(Parameter::RealAlpha), has(Parameter::RealBeta)) {
        (true, _) => ("typename T", "std::complex<T>", "T"),
        (false, true) => ("typename T, typename U", "T", "U"),
        (false, false) => ("typename T", "T", "T"),
    };
    let mut parameters = parameters(row[0], number, real);
    let mut arguments = Vec::new();
    for (kind, name) in &mut parameters {
        *kind = kind.replace("CLBlast", "");
        arguments.push(name.clone());
        match name.as_str() {
            "event" | "temp" => *name += " = nullptr",
            "size" => {
                *kind = "size_t &".into();
                arguments.last_mut()?.insert(0, '&');
            }
            _ => {}
        }
    }
    let symbol = |dtype| row.iter().find(|entry| entry.dtype == dtype).map(|entry| entry.symbol);
    let functions = TYPES.map(|dtype| symbol(dtype).unwrap_or("nullptr")).join(", ");
    Some(format!(
        "template <{types}>\nStatusCode {name}({}) {{\n  return detail::call(detail::pick<{number}>({functions}),\n    {});\n}}\n\n",
        listed(&parameters).replace("& ", "&"),
        arguments.join(", ")
    ))
}

#[test]
fn the_header_is_fresh() {
    let codes: String =
        status::ALL.iter().map(|&code| format!("  k{code:?} = {},\n", code as i32)).collect();
    let templates: String = TABLE.iter().filter_map(template).collect();
    let frame = include_str!("clblast.h.in");
    assert_fresh(
        "clblast.h",
        &frame.replace("@CODES@\n", &codes).replace("@ROUTINES@\n", &templates),
    );
}
