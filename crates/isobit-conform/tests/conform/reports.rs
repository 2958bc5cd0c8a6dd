//! Other libraries as subjects, and the forms of a report.

use isobit_conform::{Case, Checker, Format, Libm, Row, report};

use crate::{cpu, function};

fn rows(name: &str) -> Vec<Row> {
    let checker = Checker { samples: Some(4000), ..Checker::default() };
    checker.check(function(name), Format::F32, &[false], &[&cpu(), &Libm::open().unwrap()]).unwrap()
}

#[test]
fn libm_is_called_rightly_with_each_kind_of_signature() {
    let names =
        ["exp", "pow", "fma", "ldexp", "ilogb", "modf.whole", "frexp.exponent", "remquo.quotient"];
    for name in names {
        let rows = rows(name);
        assert!(rows.len() == 2 && rows.iter().all(Row::passed), "{rows:?}");
    }
    assert_eq!(rows("ndtri").len(), 1);
}

#[test]
fn saved_json_gives_the_table_with_a_column_for_each_library() {
    let rows = [rows("exp"), rows("ndtri")].concat();
    let saved: Vec<_> = rows.iter().map(Row::to_json).collect();
    let read = report::parse(&saved.join("\r\n")).unwrap();
    assert_eq!(read, rows);
    let table = report::markdown(&read);
    let lines: Vec<_> = table.lines().collect();
    assert!(lines[2].ends_with("| OpenCL limit | libm |"), "{table}");
    assert!(
        lines[4].starts_with("| `exp` | 4000 | 0.") && lines[4].contains(&rows[0].hash),
        "{table}"
    );
    assert!(lines[5].ends_with("| none |  |"), "{table}");
}

#[test]
fn a_saved_line_of_another_version_is_refused_by_its_number() {
    let good = rows("exp")[0].to_json();
    let text = format!("{good}\n{}\n", good.replace("\"version\":1", "\"version\":2"));
    let message = report::parse(&text).unwrap_err().to_string();
    assert!(message.contains("line 2") && message.contains("version is 2"), "{message}");
}

#[test]
fn a_plot_has_points_for_each_subject() {
    let case = Case { function: function("sin"), format: Format::F32, relaxed: false };
    let svg = report::plot(&[case], &[&cpu(), &Libm::open().unwrap()], 0).unwrap();
    assert!(svg.starts_with("<svg") && svg.contains(">libm<") && !svg.contains("NaN"));
    assert!(svg.matches("h0").count() > 2 * 4000);
}
