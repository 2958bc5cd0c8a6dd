//! The bits of every function in every format are pinned, by hashes of its outputs on a sample.

use isobit_conform::{Case, Format, Isobit, Subject, catalogue, sample};

const PINNED: &str = include_str!("pinned.txt");
const INPUTS: usize = 4096;
/// How many functions share a formula. Few kernels compile sooner, but each has limited arguments.
const TOGETHER: usize = 20;

/// A line for each function of `mode`: its name, and its hashes in f16, f32 and f64.
fn hashes(device: &Isobit, relaxed: bool) -> Vec<String> {
    let functions: Vec<_> =
        catalogue::functions().filter(|f| !relaxed || f.has_relaxed_form).collect();
    let suffix = if relaxed { "_relaxed" } else { "" };
    let mut lines: Vec<_> = functions.iter().map(|f| format!("{}{suffix}", f.name)).collect();
    for format in Format::ALL {
        for (group, lines) in functions.chunks(TOGETHER).zip(lines.chunks_mut(TOGETHER)) {
            let cases: Vec<_> =
                group.iter().map(|&function| Case { function, format, relaxed }).collect();
            let inputs: Vec<_> = group.iter().flat_map(|f| sample(f, format, INPUTS, 0)).collect();
            for (line, output) in lines.iter_mut().zip(device.evaluate(&cases, &inputs).unwrap()) {
                *line += &format!(" {:016x}", output.hash(0));
            }
        }
    }
    lines
}

#[test]
fn every_device_gives_the_pinned_bits() {
    let mut wrong = Vec::new();
    for device in crate::devices() {
        let lines = [hashes(&device, false), hashes(&device, true)].concat();
        if lines.iter().eq(PINNED.lines()) {
            continue;
        }
        let saved =
            std::env::temp_dir().join(format!("pinned-{}.txt", device.name().replace(':', "-")));
        std::fs::write(&saved, lines.join("\n") + "\n").unwrap();
        let moved: Vec<_> =
            lines.iter().filter(|line| !PINNED.lines().any(|pin| pin == *line)).collect();
        wrong.push(format!(
            "{} (all its hashes are in {}): {moved:#?}",
            device.name(),
            saved.display()
        ));
    }
    assert!(wrong.is_empty(), "hashes differ from pinned.txt on {}", wrong.join("\nand on "));
}
