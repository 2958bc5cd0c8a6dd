//! `explain`, `devices` and `layout`.

use crate::support::Folder;

#[test]
fn explain_shows_the_route_the_device_and_the_source_and_writes_nothing() {
    let folder = Folder::with(&[("in.csv", "price\n1\n")]);
    let text = folder.output(&[
        "explain",
        "exp(price - mean(price))",
        "--table",
        "in.csv",
        "-o",
        "out.csv",
    ]);
    for part in
        ["streamed in 2 passes", "the mean of", "chosen by `auto`", "`price`", "OpenCL and CUDA"]
    {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
    assert!(
        folder
            .output(&["explain", "x", "x=1", "--device", "cpu:scalar"])
            .starts_with("device: cpu:scalar")
    );
    assert_eq!(folder.names(), ["in.csv"]);
}

#[test]
fn devices_lists_names_that_can_be_asked_for() {
    let folder = Folder::with(&[]);
    let list = folder.output(&["devices"]);
    let names: Vec<_> = list.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert!(names.contains(&"cpu:scalar"), "{list}");
    names.iter().for_each(|name| assert!(isobit::Device::open(name).is_ok(), "{name}"));
    folder.refuses(&["eval", "1", "--device", "cuda:99"], 1, &["`cuda:99` cannot be used"]);

    let output =
        folder.command(&["explain", "1"]).env("ISOBIT_DEVICE", "cpu:scalar").output().unwrap();
    assert!(output.stdout.starts_with(b"device: cpu:scalar"));
}

#[test]
fn layout_prints_a_grid_and_draws() {
    let folder = Folder::with(&[]);
    let text = folder.output(&["layout", "compose((6,2):(8,2), (4,3):(3,1))"]);
    assert_eq!(text, "((2,2),3):((24,2),8)\n 0  8 16\n24 32 40\n 2 10 18\n26 34 42\n");
    for colour in ["tile", "thread"] {
        folder.output(&[
            "layout",
            "zipped_divide((8,12), [4,3])",
            "--svg",
            colour,
            "--colour",
            colour,
        ]);
    }
    assert!(folder.read("tile").contains("<svg") && folder.read("tile") != folder.read("thread"));
    folder.refuses(&["layout", "compos(4:1, 2:1)"], 1, &["^^^^^^"]);
}
