//! `isobit sweep --tornado`: each input moved down and up, as a table and a drawing.

use std::io::Write;

use anyhow::{Context, Result};
use isobit::DType;
use isobit_files::{Field, HeldRows, Output, RowWriter};
use isobit_sheet::{Tornado, Workbook};

use crate::outcome::tell;
use crate::sweep_run::{Report, texts};

/// `10%` or `0.1`. A bare number of 1 or more is refused, since it is most likely a percentage.
pub fn share(text: &str) -> Result<f64, &'static str> {
    let (digits, most) = match text.trim().strip_suffix('%') {
        Some(percent) => (format!("{}e-2", percent.trim()), f64::INFINITY),
        None => (text.trim().into(), 1.0),
    };
    let share = digits.parse().ok().filter(|&share| share > 0.0 && share < most);
    share.ok_or("write how far each input moves, as 10% or 0.1")
}

pub fn run(
    workbook: &mut Workbook,
    share: f64,
    [inputs, results]: [&[String]; 2],
    report: &Report,
) -> Result<()> {
    let picture = report.svg.map(|path| Output::create(path)).transpose()?;
    let tornado = workbook.tornado(share, inputs, results)?;
    for input in tornado.inputs.iter().filter(|input| input.moved == [0.0; 2]) {
        tell(format_args!("note: `{}` is 0, so a share of it moves nothing", input.name));
    }
    write_table(&tornado, report)?;
    if let Some(mut picture) = picture {
        picture.write_all(tornado.svg().as_bytes()).context("--svg")?;
        picture.commit()?;
    }
    Ok(())
}

fn write_table(tornado: &Tornado, report: &Report) -> Result<()> {
    let path = report.output;
    let labels: Vec<_> = tornado.inputs.iter().map(|input| (0, input.name.clone())).collect();
    let held = HeldRows::without_columns(path, None)?.labelled("input", &labels)?;
    let columns = tornado.columns();
    let mut fields = Vec::new();
    let mut numbers: Vec<Vec<f64>> = Vec::new();
    let mut others = Vec::new();
    for (name, cells) in &columns {
        fields.push(Field::new(name, DType::F64));
        numbers.push(cells.iter().map(|cell| cell.number().unwrap_or(f64::NAN)).collect());
        let rest = cells.iter().cloned().enumerate().filter(|(_, cell)| cell.number().is_none());
        others.push(texts(rest.collect(), path));
    }
    let has_texts = others.iter().any(|texts| !texts.is_empty());
    let bytes: Vec<_> = numbers.iter().map(|numbers| bytemuck::cast_slice(numbers)).collect();
    let mut writer = RowWriter::create(path, &held, &fields, has_texts, report.threads)?;
    writer.write(&Vec::from_iter(0..labels.len()), &bytes, others)?;
    Ok(writer.commit()?)
}
