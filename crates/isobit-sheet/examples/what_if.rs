//! Sets one cell of a workbook to each of some numbers, and times the recalculation.
//!
//! `what_if BOOK INPUT OUTPUT NUMBER...` prints a line for each: the seconds, the formulas that were
//! calculated, and the output cell.

use std::time::Instant;

use isobit_sheet::{Device, Options, Workbook};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [book, input, output, numbers @ ..] = &args[..] else {
        return Err("usage: what_if BOOK INPUT OUTPUT NUMBER...".into());
    };
    let options = Options { device: Device::from_environment()?, ..Options::default() };
    let mut workbook = Workbook::open(book, options)?;
    workbook.recalculate()?;
    for number in numbers {
        let start = Instant::now();
        workbook.set(input, number.parse::<f64>()?)?;
        let formulas = workbook.recalculate()?.formulas();
        println!("{:.6} {formulas} {}", start.elapsed().as_secs_f64(), workbook.get(output)?);
    }
    Ok(())
}
