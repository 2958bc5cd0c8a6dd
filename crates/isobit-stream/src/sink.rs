//! Results into the format that the output's extension names.

use std::path::Path;

use isobit::{OutputInfo, Program};
use isobit_files::{
    Batch, Field, Format, Notation, NpyAppender, NpyWriter, NpzWriter, Spool, Table, TableWriter,
};
use isobit_ir::graph::Output;
use isobit_ir::plan::stream::ResultRows;
use isobit_ir::show_shape;

use crate::inputs::Inputs;
use crate::{Error, Job, Result};

fn refuse<T>(path: &Path, cause: impl std::fmt::Display) -> Result<T> {
    let place = if path == "-" { "standard output".into() } else { path.display().to_string() };
    Err(Error::Format(format!("{place}: {cause}")))
}

/// Refuses, before any work, an output that cannot hold a program's results.
pub fn check(path: &Path, program: &Program) -> Result<()> {
    let is_text = path.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("txt"));
    match (Format::of(path), program.outputs().len()) {
        (None, _) if !is_text => refuse(path, "an output is .npy, .npz, .csv, .tsv or .parquet"),
        (Some(Format::Npy), count @ 2..) => refuse(
            path,
            format_args!(
                "an .npy file holds one result, and the formula has {count}; write an .npz or a \
                 table, or start the other names with `_`"
            ),
        ),
        _ => Ok(()),
    }
}

/// Whether an output has only the results, and none of a table's own columns.
pub fn holds_arrays(path: &Path) -> bool {
    matches!(Format::of(path), Some(Format::Npy | Format::Npz))
}

/// Refuses an output that would lose the groups' keys.
pub fn check_rows(path: &Path, rows: ResultRows) -> Result<()> {
    if rows == ResultRows::Groups && holds_arrays(path) {
        return refuse(path, "groups have keys, so they need a .csv, .tsv or .parquet file");
    }
    Ok(())
}

pub fn infos(outputs: &[Output]) -> Vec<OutputInfo> {
    let info = |Output { name, dtype, shape, .. }: &Output| OutputInfo {
        name: name.clone(),
        dtype: *dtype,
        shape: shape.clone(),
    };
    outputs.iter().map(info).collect()
}

pub fn extents(info: &OutputInfo) -> Vec<usize> {
    info.shape.iter().map(|&extent| extent as usize).collect()
}

fn fields<'a>(infos: &'a [OutputInfo], notations: &[Notation]) -> Vec<Field<'a>> {
    let notations = notations.iter().copied().chain(std::iter::repeat(Notation::Number));
    let field = |(info, notation): (&'a OutputInfo, _)| Field {
        name: &info.name,
        dtype: info.dtype,
        notation,
    };
    infos.iter().zip(notations).map(field).collect()
}

/// Whether the one result is printed as numbers alone, with no header.
fn is_bare(path: &Path, like: Option<&Table>, infos: &[OutputInfo]) -> bool {
    match (Format::of(path), infos) {
        (None | Some(Format::Csv), [only]) if only.shape.len() > 1 => true,
        (None, [_]) => like.is_none(),
        _ => false,
    }
}

/// Gives the results one length, if they are to be the columns of a table.
pub fn fit(path: &Path, like: Option<&Table>, infos: &mut [OutputInfo]) -> Result<()> {
    if holds_arrays(path) || is_bare(path, like, infos) {
        return Ok(());
    }
    let quote = |info: &OutputInfo| format!("`{}` is {}", info.name, show_shape(&info.shape));
    let mut long = infos.iter().filter(|info| !matches!(info.shape[..], [] | [1]));
    let Some(first) = long.next().cloned() else { return Ok(()) };
    let misfit = match long.find(|info| info.shape != first.shape) {
        Some(other) => format!("{} and {}", quote(&first), quote(other)),
        None if first.shape.len() > 1 => quote(&first),
        None => {
            infos.iter_mut().for_each(|info| info.shape = first.shape.clone());
            return Ok(());
        }
    };
    refuse(
        path,
        format_args!("a table's columns are vectors of one length, but {misfit}; write an .npz"),
    )
}

/// Refuses to put results that are not a table's rows in its place.
fn spare(path: &Path, table: Option<&Table>) -> Result<()> {
    if table.is_some_and(|table| table.is_at(path)) {
        let cause = "it is the input table, whose rows would be lost since the results have other \
                     rows; write to another file";
        return refuse(path, cause);
    }
    Ok(())
}

/// Refuses to put some of a table's rows in the place of all.
pub fn check_condition(path: &Path, table: &Table, job: &Job) -> Result<()> {
    if job.condition.is_some() && table.is_at(path) {
        return refuse(
            path,
            "it is an input, whose rows that --where drops would be lost; write to another file",
        );
    }
    Ok(())
}

fn start_archive(path: &Path, job: &Job) -> Result<NpzWriter> {
    let is_input = job.archives.iter().any(|archive| isobit_files::overwrites(path, archive));
    Ok(if is_input { NpzWriter::update(path) } else { NpzWriter::create(path) }?)
}

/// Writes whole results, which [`fit`] the output. Text is spelled as the table `like` is.
pub fn write_whole(
    path: &Path,
    like: Option<&Table>,
    infos: &[OutputInfo],
    columns: &[&[u8]],
    job: &Job,
    notations: &[Notation],
) -> Result<()> {
    spare(path, like)?;
    let first = &infos[0];
    match Format::of(path) {
        Some(Format::Npy) => {
            let mut writer = NpyWriter::create(path, first.dtype, &extents(first))?;
            writer.bytes_mut().copy_from_slice(columns[0]);
            writer.commit()?;
        }
        Some(Format::Npz) => {
            let mut writer = start_archive(path, job)?;
            for (info, bytes) in infos.iter().zip(columns) {
                writer.add(&info.name, info.dtype, &extents(info), bytes)?;
            }
            writer.commit()?;
        }
        _ if is_bare(path, like, infos) => {
            isobit_files::write_array_as_text(path, first.dtype, &extents(first), columns[0])?
        }
        _ => {
            let mut writer = match like {
                Some(table) => TableWriter::create_like(path, table, &fields(infos, notations))?,
                None => TableWriter::create(
                    path,
                    &fields(infos, notations),
                    job.options.device.threads(),
                )?,
            };
            writer.write(columns)?;
            writer.commit()?;
        }
    }
    Ok(())
}

/// Writes a row for each value of the key that was selected at `key`.
pub fn write_groups(
    path: &Path,
    table: &Table,
    key: usize,
    infos: &[OutputInfo],
    columns: &[&[u8]],
    notations: &[Notation],
) -> Result<()> {
    spare(path, Some(table))?;
    Ok(TableWriter::write_groups(path, table, key, &fields(infos, notations), columns)?)
}

/// Takes results for each of a table's rows, batch by batch.
pub enum RowSink {
    /// The table's own columns, and the results.
    Table(Box<TableWriter>),
    Npy(NpyAppender),
    /// An archive is written member by member, so the results wait.
    Npz(Box<NpzWriter>, Vec<(OutputInfo, Spool)>),
}

impl RowSink {
    /// Call it just before the pass whose batches are written.
    pub fn create(
        path: &Path,
        table: &mut Table,
        infos: Vec<OutputInfo>,
        inputs: &Inputs,
    ) -> Result<Self> {
        table.rewind()?;
        Ok(match Format::of(path) {
            Some(Format::Npy) => Self::Npy(NpyAppender::create(path, infos[0].dtype)?),
            Some(Format::Npz) => {
                let spools = infos.into_iter().map(|info| Ok((info, Spool::new()?)));
                Self::Npz(start_archive(path, inputs.job)?.into(), spools.collect::<Result<_>>()?)
            }
            _ => Self::Table(
                TableWriter::extend(path, table, &fields(&infos, &inputs.notations))?.into(),
            ),
        })
    }

    pub fn write(&mut self, batch: &Batch, columns: &[&[u8]]) -> Result<()> {
        Ok(match self {
            Self::Table(writer) => writer.write_batch(batch, columns),
            Self::Npy(appender) => appender.append(columns[0]),
            Self::Npz(_, spools) => spools
                .iter_mut()
                .zip(columns)
                .try_for_each(|((_, spool), bytes)| spool.append(bytes)),
        }?)
    }

    pub fn commit(self) -> Result<()> {
        Ok(match self {
            Self::Table(writer) => writer.commit(),
            Self::Npy(appender) => appender.commit(),
            Self::Npz(mut writer, spools) => {
                for (OutputInfo { name, dtype, .. }, spool) in spools {
                    let column = spool.finish()?;
                    writer.add(
                        &name,
                        dtype,
                        &[column.bytes().len() / dtype.size()],
                        column.bytes(),
                    )?;
                }
                writer.commit()
            }
        }?)
    }
}
