//! Opens a workbook, gives every computed cell a result, and saves it, with the time of each step.
//!
//! `resave IN OUT` hands back the stored results. `resave IN OUT made-up` writes a different
//! 17-digit number to each cell, which is the most that saving can cost.

use std::time::Instant;

use isobit_book::{Area, Book, Value};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [input, output, rest @ ..] = &args[..] else {
        return Err("usage: resave IN OUT [made-up]".into());
    };
    let start = Instant::now();
    let mut book = Book::open(input).map_err(|error| error.to_string())?;
    let opened = start.elapsed();
    let mut random = fastrand::Rng::with_seed(1);
    for index in 0..book.sheets().len() {
        let sheet = book.sheet_mut(index);
        let mut areas: Vec<Area> = sheet.arrays().map(|(_, array)| array.area).collect();
        areas.extend(sheet.groups().iter().map(|(area, _)| area));
        for pos in areas.into_iter().flat_map(Area::cells) {
            let made_up = rest.first().map(|_| Value::Number(100.0 * random.f64()));
            sheet.set_result(pos, made_up.or(sheet.stored(pos)));
        }
    }
    let start = Instant::now();
    book.save(output)?;
    println!("{} formulas; open {opened:.2?}, save {:.2?}", book.formula_count(), start.elapsed());
    Ok(())
}
