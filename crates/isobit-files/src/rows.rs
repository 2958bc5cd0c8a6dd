//! Tables whose rows each start with any row of an input table, or with none.

use std::io;
use std::path::Path;

use isobit_output::output_name;

use crate::batch::Texts;
use crate::cells::ColumnCells;
use crate::csv::{CsvStyle, CsvWriter, InputPart};
use crate::error::{At, Result, invalid};
use crate::meaning::Meaning;
use crate::output::Output;
use crate::own::OwnColumns;
use crate::parquet::{ColumnType, ParquetWriter};
use crate::table::Table;
use crate::writer::{Field, FormatWriter, OutputColumns, check, style_for};

struct HeldColumn {
    name: String,
    meaning: Meaning,
    parquet_type: ColumnType,
    cells: ColumnCells,
}

impl HeldColumn {
    fn new(name: &str, meaning: Meaning) -> io::Result<Self> {
        let parquet_type = meaning.column_type(name)?;
        Ok(Self { name: name.into(), meaning, parquet_type, cells: ColumnCells::default() })
    }
}

/// A table's rows in memory, in the form that one output takes them in.
pub struct HeldRows {
    columns: Vec<HeldColumn>,
    /// The spelling of a text output, or `None` for Parquet.
    style: Option<CsvStyle>,
}

impl HeldRows {
    /// Rows with no columns, for an `output` whose text is spelled as that of any `table` is.
    pub fn without_columns(output: &Path, table: Option<&Table>) -> Result<Self> {
        let style = style_for(output, table).at(&output_name(output))?;
        Ok(Self { columns: Vec::new(), style })
    }

    /// Reads the whole table for an `output`, and rewinds it. Call it after [`Table::select`].
    pub fn read(output: &Path, table: &mut Table) -> Result<Self> {
        table.allow_rewind()?;
        table.rewind()?;
        let mut held = Self::without_columns(output, Some(table))?;
        let name = table.first().name.clone();
        if !table.is_one_whole_file() {
            return invalid!("only all the rows of one file can be held").at(&name);
        }
        let plan = OutputColumns::new(table.names(), &[]).at(&name)?;
        let own = OwnColumns::new(table, &plan, held.style)?;
        for (index, (column, &meaning)) in plan.names.iter().zip(own.meanings(0)).enumerate() {
            let mut column = HeldColumn::new(column, meaning).at(&name)?;
            column.parquet_type = own.types.get(index).cloned().unwrap_or(column.parquet_type);
            held.columns.push(column);
        }
        let append = |rows: &_| own.convert(0, rows).iter().for_each(|run| held.append(run));
        isobit_threads::limit(table.threads, || table.files[0].each_run(&plan, append))
            .at(&name)?;
        table.rewind()?;
        Ok(held)
    }

    fn append(&mut self, more: &[ColumnCells]) {
        for (column, more) in self.columns.iter_mut().zip(more) {
            more.iter().for_each(|cell| column.cells.push(cell));
        }
    }

    /// For each of `rows`, that row with its text in one more column.
    ///
    /// # Panics
    /// If there are columns, and a row is past their last.
    pub fn labelled(mut self, name: &str, rows: &[(usize, String)]) -> Result<Self> {
        let picked: Vec<_> = rows.iter().map(|row| row.0).collect();
        self.columns.retain(|column| column.name != name);
        self.columns.iter_mut().for_each(|column| column.cells = column.cells.picked(&picked));
        let mut labels = HeldColumn::new(name, Meaning::Text).at(name)?;
        rows.iter().for_each(|(_, label)| labels.cells.push(Some(label.as_bytes())));
        self.columns.push(labels);
        Ok(self)
    }
}

/// A table being written, whose rows start with [held](HeldRows) ones, in any order and any number
/// of times.
pub struct RowWriter<'a> {
    held: &'a HeldRows,
    sink: FormatWriter,
    plan: OutputColumns,
    threads: usize,
    place: String,
}

impl<'a> RowWriter<'a> {
    /// Starts the output that the rows were held for, with `fields` after their columns. Parquet
    /// gets a column `NAME text` for each f64 field if it `has_texts`.
    pub fn create(
        path: &Path,
        held: &'a HeldRows,
        fields: &[Field],
        has_texts: bool,
        threads: usize,
    ) -> Result<Self> {
        let place = output_name(path);
        let names: Vec<_> = held.columns.iter().map(|column| column.name.clone()).collect();
        let mut plan = OutputColumns::new(&names, fields).at(&place)?;
        if has_texts && held.style.is_none() {
            plan.add_texts(fields);
        }
        let output = Output::create(path)?;
        let sink = match held.style {
            Some(style) => FormatWriter::Csv(CsvWriter::new(output, style, &plan, None).into()),
            None => {
                let own: Vec<_> = held.columns.iter().map(|own| own.parquet_type.clone()).collect();
                let writer = ParquetWriter::new(output, &plan, &own, None).at(&place)?;
                FormatWriter::Parquet(writer.into())
            }
        };
        Ok(Self { held, sink, plan, threads, place })
    }

    /// Adds a row for each of the `held` rows that is listed, with the elements of `columns` and
    /// their `texts`, as [`TableWriter`](crate::TableWriter) takes those.
    ///
    /// # Panics
    /// If there are held columns, and a row is past their last.
    pub fn write(&mut self, held: &[usize], columns: &[&[u8]], texts: Vec<Texts>) -> Result<()> {
        check(&self.plan.dtypes, held.len(), columns).at(&self.place)?;
        let own: Vec<_> =
            self.held.columns.iter().map(|column| column.cells.picked(held)).collect();
        let meanings: Vec<_> = self.held.columns.iter().map(|column| column.meaning).collect();
        isobit_threads::limit(self.threads, || match &mut self.sink {
            FormatWriter::Csv(writer) => {
                writer.set_texts(texts);
                writer.write(InputPart::Columns(&own, &meanings), held.len(), columns)
            }
            FormatWriter::Parquet(writer) => {
                if !writer.takes_texts() && texts.iter().any(|texts| !texts.is_empty()) {
                    return invalid!("the table has no columns for texts");
                }
                writer.add_texts(held.len(), texts);
                writer.write_group(&[own], columns)
            }
        })
        .at(&self.place)
    }

    /// Finishes the table and puts it in place.
    pub fn commit(self) -> Result<()> {
        self.sink.commit(&self.place)
    }
}
