//! `explain`, `devices`, `layout` and `tune`.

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
    let text = folder.output(&["explain", "sqrt(price)", "--table", "in.csv", "--assembly"]);
    assert!(text.contains("vsqrtpd") || text.contains("fsqrt"), "{text}");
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

#[test]
fn tune_saves_a_file_and_a_damaged_one_is_reported_and_ignored() {
    let folder = Folder::with(&[("tuning.tsv", "isobit tuning 1\nnonsense\n")]);
    let run = |args: &[&str]| {
        let output =
            folder.command(args).env("ISOBIT_CACHE_DIR", folder.path("")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
    };
    let large = ["eval", "sum(broadcast_to(1.0, (2048, 2048)) @ broadcast_to(1.0, (2048,)))"];
    let [sum, warning] = run(&large);
    assert!(sum.contains("4194304") && warning.contains("line 2") && warning.contains("ignored"));

    let [found, _] = run(&["tune", "--device", "cpu", "--seconds", "0.2"]);
    assert!(found.contains("gemm f32") && found.contains("gemm f64"));
    assert!(folder.read("tuning.tsv").starts_with("isobit tuning 1\n"));
    assert_eq!(run(&large), [sum, String::new()]);
    folder.refuses(&["tune", "--seconds", "0"], 2, &["positive"]);
}

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Folder::with(&[]).output(&["completions", shell]);
        assert!(script.contains("recalc") && script.contains("group-by"), "{shell}");
    }
}
