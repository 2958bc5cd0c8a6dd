//! The table for a terminal. Its columns are fixed, so each line can be printed when it is known.

use super::Row;

fn columns(
    [function, format, subject, inputs, worst, limit, result, hash, at]: [&str; 9],
) -> String {
    let start = format!("{function:18} {format:4} {subject:17} {inputs:>6} {worst:>9} {limit:>9}");
    format!("{start} {result:6} {hash:16} {at}").trim_end().into()
}

/// The names of the columns.
pub fn heading() -> String {
    columns([
        "function", "type", "subject", "inputs", "worst ULP", "limit", "result", "hash", "worst at",
    ])
}

/// A row's line, and a second one that explains a failure.
pub fn line(row: &Row) -> String {
    let mut text = columns([
        &row.title(),
        row.format.name(),
        &row.subject,
        &row.seed.map_or("all".into(), |_| row.inputs.to_string()),
        &row.worst_text(),
        &row.limit,
        if row.passed() { "ok" } else { "FAIL" },
        &row.hash,
        &row.worst_input(),
    ]);
    if !row.passed() {
        text += &format!("\n    {}", row.failures().join(", "));
    }
    if let Some(first) = &row.first_failure {
        let call = format!("{}({})", row.function, first.input.join(", "));
        text += &format!("; first: {call} gave {}, not {}", first.got, first.expected);
    }
    text
}
