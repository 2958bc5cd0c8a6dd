//! `isobit recalc`.

use isobit_sheet::Book;

use crate::support::{Folder, everywhere};

fn with_book(entries: &[(&str, &str)]) -> Folder {
    let mut book = Book::new(&["Loan", "a=b"]).unwrap();
    book.define_name("rate", None, "'a=b'!$A$1").unwrap();
    for (cells, input) in entries {
        book.enter(cells, input).unwrap();
    }
    let folder = Folder::with(&[]);
    book.save(folder.path("in.xlsx")).unwrap();
    folder
}

#[test]
fn cells_are_set_printed_saved_and_checked() {
    let folder =
        with_book(&[("A1", "1000"), ("A2:A3", "=A1*(1+rate)"), ("B1", "=C1&\",\"&TODAY()")]);
    let run =
        |more: &[&str]| [&["recalc", "in.xlsx", "--now", "2024-01-01"], more].concat().join("\n");
    let output = |more: &[&str]| folder.output(&run(more).lines().collect::<Vec<_>>());
    let sets = ["--set", "'a=b'!A1=0.5", "--set", "C1==1", "--get", "A:B", "--get", "rate"];
    assert_eq!(output(&sets), "1000,\"'=1,45292\"\n1500,\n2250,\n0.5\n");

    let unchecked = folder.pipe("", &["recalc", "in.xlsx", "--check"]);
    assert_eq!(unchecked.code, Some(1));
    let root =
        "Loan!A2 =A1*(1+rate)\n  Loan!A2: stored nothing, calculated 1000\n  1 other difference";
    assert!(unchecked.stdout.contains(root), "{}", unchecked.stdout);
    assert!(unchecked.stderr.starts_with("3 formulas calculated\n"), "{}", unchecked.stderr);
    output(&["--set", "rate=1", "-o", "in.xlsx"]);
    assert_eq!(output(&["--check", "--get", "A3"]), "4000\n");
}

#[test]
fn sums_follow_excel_unless_they_are_exact() {
    let folder = with_book(&[("A1:A10", "0.1"), ("B1", "=SUM(A1:A10)")]);
    let sum =
        |more: &[&str]| folder.output(&[&["recalc", "in.xlsx", "--get", "B1"], more].concat());
    assert_eq!(sum(&[]), "0.9999999999999999\n");
    assert_eq!(sum(&["--sums", "exact"]), "1\n");
}

#[test]
fn the_file_is_the_same_on_every_device_and_without_groups() {
    let folder = with_book(&[("A1:A300", "=LN(ROW()-2)*RAND()")]);
    let saved = |options: &[&str]| {
        folder.output(&[&["recalc", "in.xlsx", "-o", "out.xlsx"], options].concat());
        std::fs::read(folder.path("out.xlsx")).unwrap()
    };
    let wanted = saved(&["--no-grouping"]);
    everywhere()
        .iter()
        .for_each(|[name, value]| assert!(saved(&[name, value]) == wanted, "{value}"));
    assert!(saved(&["--seed", "1"]) != wanted);
}

#[test]
fn nothing_is_written_past_a_problem_unless_asked() {
    let folder = with_book(&[("A1", "=WEBSERVICE(1)"), ("A2", "=A1"), ("A3", "=3"), ("A4", "=A4")]);
    let args = ["recalc", "in.xlsx", "-o", "out.xlsx", "--get", "A1:A3"];
    folder.refuses(&args, 1, &["Loan!A1: the function WEBSERVICE", "Loan!A4: it is in a cycle"]);
    assert_eq!(folder.names(), ["in.xlsx"]);
    let ended = folder.pipe("", &[&args[..], &["--keep-going"]].concat());
    assert_eq!((ended.code, &*ended.stdout), (Some(1), "\n\n3\n"));
    let saved = Book::open(folder.path("out.xlsx")).unwrap();
    let spans = saved.sheet(0).groups().into_iter();
    let stored: Vec<_> =
        spans.map(|(area, _)| saved.sheet(0).stored(area.first).is_some()).collect();
    assert_eq!(stored, [false, false, true, false]);
}

#[test]
fn a_check_passes_volatile_cells_and_takes_tolerances() {
    let folder = with_book(&[("A1", "100"), ("A2", "=A1*2"), ("B1", "=RAND()"), ("B2", "=B1")]);
    folder.output(&["recalc", "in.xlsx", "-o", "in.xlsx"]);
    let check = ["recalc", "in.xlsx", "--check", "--seed", "1"];
    assert!(folder.output(&check).starts_with("Volatile cells"));
    let code =
        |more: &[&str]| folder.pipe("", &[&check, &["--set", "A1=101"][..], more].concat()).code;
    let codes = [&[][..], &["--rtol", "0.01"], &["--atol", "2"], &["--atol", "1"], &["--rtol=-1"]];
    assert_eq!(codes.map(code), [1, 0, 0, 1, 2].map(Some));
}

#[test]
fn a_get_alone_calculates_only_what_it_needs() {
    let folder = with_book(&[("A1", "=A1"), ("A2", "=2"), ("A3", "=A2+1"), ("A4", "=4")]);
    let ended = folder.pipe("", &["recalc", "in.xlsx", "--get", "A3"]);
    assert_eq!((ended.code, &*ended.stdout), (Some(0), "3\n"));
    assert!(ended.stderr.starts_with("2 formulas calculated"), "{}", ended.stderr);
    folder.refuses(&["recalc", "in.xlsx", "--get", "A1:A3"], 1, &["Loan!A1: it is in a cycle"]);
    assert_eq!(folder.output(&["recalc", "in.xlsx", "--get", "A1:A2", "--iterate"]), "0\n2\n");
}

#[test]
fn a_trace_goes_three_levels_either_way() {
    let folder = with_book(&[("A2:A9", "=A1+1")]);
    let tree = folder.output(&["trace", "in.xlsx", "Loan!A9", "--set", "A1=10"]);
    assert!(tree.starts_with("Loan!A9  =A8+1  -> 18\n") && tree.lines().count() == 4, "{tree}");
    let tree = folder.output(&["trace", "in.xlsx", "A8", "--dependents", "--depth", "1"]);
    assert_eq!(tree, "Loan!A8  =A7+1  -> 7\n└─ Loan!A9  =A8+1  -> 8\n");
    folder.refuses(&["trace", "in.xlsx", "Nowhere!A1"], 1, &["no sheet"]);
    folder.refuses(&["trace", "in.xlsx", "A1", "--depth", "101"], 2, &["--depth"]);
}

#[test]
fn mistakes_in_the_command_are_named() {
    let folder = with_book(&[]);
    folder.refuses(&["recalc", "in.xlsx"], 2, &["--output"]);
    folder.refuses(&["recalc", "in.xlsx", "--check", "--set", "A1"], 2, &["Inputs!B1=0.05"]);
    folder.refuses(&["recalc", "in.xlsx", "--check", "--now", "soon"], 2, &["`soon`"]);
    folder.refuses(&["recalc", "in.xlsx", "-o", "out.ods"], 2, &["must end in .xlsx"]);
    folder.refuses(&["recalc", "in.xlsx", "--get", "Nowhere!A1"], 1, &["--get", "no sheet"]);
    folder.refuses(&["recalc", "gone.xlsx", "--check"], 1, &["gone.xlsx"]);
}

#[test]
fn a_link_must_be_one_of_the_book() {
    let folder = with_book(&[("A1", "1")]);
    let args = |link| ["recalc", "in.xlsx", "--get", "A1", "--link", link];
    folder.refuses(&args("1=in.xlsx"), 1, &["--link", "the workbook has no links"]);
    folder.refuses(&args("in.xlsx"), 2, &["such as 1=other.xlsx"]);
}

/// Excel lets others read a workbook that it has open, and nothing more.
#[cfg(windows)]
#[test]
fn a_workbook_that_excel_has_open_is_read_but_not_replaced() {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_SHARE_READ: u32 = 1;
    let folder = Folder::with(&[]);
    let loan = include_bytes!("../../../../examples/loan.xlsx");
    std::fs::write(folder.path("loan.xlsx"), loan).unwrap();
    let mut options = std::fs::OpenOptions::new();
    options.read(true).write(true).share_mode(FILE_SHARE_READ);
    let _excel = options.open(folder.path("loan.xlsx")).unwrap();
    assert_eq!(
        folder.output(&["recalc", "loan.xlsx", "--set", "rate=0.5", "--get", "rate"]),
        "0.5\n"
    );
    let saving = ["recalc", "loan.xlsx", "--set", "rate=0.04", "-o", "loan.xlsx"];
    folder.refuses(&saving, 1, &["loan.xlsx", "open in Excel"]);
    assert_eq!(std::fs::read(folder.path("loan.xlsx")).unwrap(), loan);
}
