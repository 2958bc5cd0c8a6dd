//! The accuracy tables: one for each format, with other libraries beside isobit.

use super::Row;
use crate::{Format, Standard};

/// The distinct `items`, in their first order.
fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

fn table_line(cells: &[String]) -> String {
    let escape = |cell: &String| cell.replace('|', "\\|").replace('<', "&lt;").replace('\n', " ");
    format!("| {} |\n", cells.iter().map(escape).collect::<Vec<_>>().join(" | "))
}

fn error_cell(row: &Row) -> String {
    match row.passed() {
        true => row.worst_text(),
        false => format!("**{}** ({})", row.worst_text(), row.failures().join(", ")),
    }
}

/// The cells for isobit, from its `rows` on all devices.
fn isobit_cells(rows: &[&Row]) -> [String; 5] {
    let by_coverage = |a: &&&Row, b: &&&Row| {
        (!a.passed(), a.inputs).cmp(&(!b.passed(), b.inputs)).then(a.worst.total_cmp(&b.worst))
    };
    let Some(shown) = rows.iter().max_by(by_coverage) else { return Default::default() };
    let peers = || rows.iter().filter(|row| (row.inputs, row.seed) == (shown.inputs, shown.seed));
    let agree = peers().all(|row| row.hash == shown.hash);
    [
        shown.seed.map_or("all".into(), |_| shown.inputs.to_string()),
        error_cell(shown),
        shown.worst_input(),
        if agree { format!("`{}`", shown.hash) } else { "**differs**".into() },
        distinct(peers().map(|row| row.subject.as_str())).join(", "),
    ]
}

fn table(rows: &[&Row]) -> String {
    let is_ours = |row: &&Row| row.standard == Standard::Isobit;
    let others = distinct(rows.iter().filter(|row| !is_ours(row)).map(|row| &row.subject));
    let mut heading =
        ["Function", "Inputs", "isobit", "Worst at", "Hash", "Devices", "OpenCL limit"]
            .map(String::from)
            .to_vec();
    heading.extend(others.iter().copied().cloned());
    let mut text = table_line(&heading) + &table_line(&vec!["---".into(); heading.len()]);
    for title in distinct(rows.iter().map(|row| row.title())) {
        let group: Vec<_> = rows.iter().copied().filter(|row| row.title() == title).collect();
        let mut cells = vec![format!("`{title}`")];
        cells.extend(isobit_cells(&group.iter().copied().filter(is_ours).collect::<Vec<_>>()));
        cells.push(group[0].opencl_limit.clone());
        for &other in &others {
            let widest =
                group.iter().filter(|row| row.subject == *other).max_by_key(|row| row.inputs);
            cells.push(widest.map_or(String::new(), |row| {
                let fewer = row.seed.is_some() && group.iter().any(|row| row.seed.is_none());
                error_cell(row) + if fewer { " (sampled)" } else { "" }
            }));
        }
        text += &table_line(&cells);
    }
    text
}

/// Tables of worst errors in ULP. Of several runs of one function, the widest counts.
pub fn markdown(rows: &[Row]) -> String {
    let section = |format: Format| {
        let rows: Vec<_> = rows.iter().filter(|row| row.format == format).collect();
        (!rows.is_empty()).then(|| format!("## {}\n\n{}", format.name(), table(&rows)))
    };
    Format::ALL.into_iter().filter_map(section).collect::<Vec<_>>().join("\n")
}
