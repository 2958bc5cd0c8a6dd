//! Bad input to `eval`: each gets its exit code and a message that names the cause.

use crate::support::Folder;

fn folder() -> Folder {
    let folder = Folder::with(&[("in.csv", "name,latitude\na,1\n\nb,north\n"), ("old.csv", "old")]);
    folder.save("x.npy", &[3], &[1.0; 3]);
    folder.save("y.npy", &[2, 2], &[1.0; 4]);
    folder
}

#[test]
fn a_fault_in_the_formula_is_pointed_at() {
    let folder = folder();
    folder.refuses(&["eval", "1 + * 2"], 1, &["1 + * 2\n  |     ^"]);
    folder.refuses(&["eval", "2 * (x << 1)", "x=x.npy"], 1, &["f64", "^^^^^^"]);
    folder.refuses(&["eval", "sqr(x)", "x=x.npy"], 1, &["did you mean `sqrt`"]);
    folder.refuses(&["eval", "x + y", "x=x.npy", "y=y.npy"], 1, &["`x`", "(3,)", "`y`", "(2, 2)"]);
    folder.refuses(
        &["eval", "lattitude", "--table", "in.csv"],
        1,
        &["did you mean `latitude`", "the columns are `name`"],
    );
    folder.refuses(
        &["eval", "1", "--table", "in.csv", "--group-by", "nme"],
        1,
        &["did you mean `name`"],
    );
    folder.refuses(&["eval", "latitude << 1", "--table", "in.csv"], 1, &["^^^^"]);
}

#[test]
fn limits_are_stated() {
    let deep = format!("{}1{}", "(".repeat(5000), ")".repeat(5000));
    let folder = Folder::with(&[("long.txt", &"1+".repeat(600_000))]);
    folder.refuses(&["eval", &deep], 1, &["200"]);
    folder.refuses(&["eval", "-f", "long.txt"], 1, &["long.txt", "1048576"]);
}

#[test]
fn a_fault_in_a_file_names_it() {
    let folder = folder();
    folder.refuses(
        &["eval", "latitude", "--table", "in.csv"],
        1,
        &["in.csv", "line 4", "latitude", "north"],
    );
    folder.refuses(&["eval", "x", "--table", "absent.csv"], 1, &["absent.csv"]);
    folder.refuses(&["eval", "-f", "absent.txt"], 1, &["absent.txt"]);
    folder.refuses(&["eval", "x", "x=absent.npy"], 1, &["absent.npy"]);
    folder.refuses(&["eval", "x", "x=0,5"], 1, &["neither a number"]);
    folder.refuses(&["eval", "x", "x=1", "x=2"], 1, &["given twice"]);
    folder.refuses(&["eval", "1", "-o", "absent/out.npy"], 1, &["absent/out.npy"]);
    folder.refuses(&["eval", "1", "-o", "out.xlsx"], 1, &["out.xlsx", ".parquet"]);
    folder.refuses(&["eval", "a = 1; b = 2", "-o", "out.npy"], 1, &["one result", ".npz"]);
    folder.refuses(
        &["eval", "a = x; b = y", "x=x.npy", "y=y.npy"],
        1,
        &["`a` is (3,) and `b` is (2, 2)"],
    );
}

#[test]
fn wrong_usage_exits_with_2() {
    let folder = folder();
    folder.refuses(&[], 2, &["Usage"]);
    folder.refuses(&["eval"], 2, &["FORMULA"]);
    folder.refuses(&["eval", "--tabel", "in.csv", "x"], 2, &["--tabel"]);
    folder.refuses(&["eval", "x", "--tabel", "in.csv"], 2, &["--table"]);
    folder.refuses(&["eval", "x", "in.csv"], 2, &["--table"]);
    folder.refuses(&["eval", "x", "x.npy"], 2, &["x=FILE.npy"]);
    folder.refuses(&["eval", "x", "+", "1"], 2, &["quotes"]);
    folder.refuses(&["eval", "1", "--device", "gpu"], 2, &["`gpu` is not a device"]);
    folder.refuses(&["eval", "1", "--group-by", "name"], 2, &["--table"]);
    folder.refuses(&["eval", "1", "--table", "in.csv", "--separator", "ab"], 2, &["`tab`"]);
    folder.refuses(&["eval", "-f", "-", "--table", "-"], 2, &["standard input"]);
}

#[test]
fn a_failure_leaves_the_old_file_and_no_other() {
    let folder = folder();
    let before = folder.names();
    for output in ["old.csv", "in.csv", "new.parquet", "new.npy", "new.npz"] {
        folder.refuses(&["eval", "y = latitude", "--table", "in.csv", "-o", output], 1, &["north"]);
    }
    assert_eq!((folder.names(), folder.read("old.csv")), (before, "old".into()));
    assert!(folder.read("in.csv").ends_with("north\n"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_that_is_killed_leaves_the_old_file_and_no_other() {
    use std::io::Write;

    let folder = folder();
    let before = folder.names();
    let mut child =
        folder.command(&["eval", "y = -x", "--table", "-", "-o", "old.csv"]).spawn().unwrap();
    // Once the pipe has taken a few batches, the output is under way.
    let mut input = child.stdin.take().unwrap();
    let rows = format!("1,{}\n", "z".repeat(200)).repeat(70_000);
    input.write_all(format!("x,text\n{rows}").as_bytes()).unwrap();
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None);
    assert_eq!((folder.names(), folder.read("old.csv")), (before, "old".into()));
}
