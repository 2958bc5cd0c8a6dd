//! The route for any formula in groups: each group's rows are gathered, and the formula runs on
//! them alone.
//!
//! Groups are laid end to end in order of their lengths, so one plan serves all of a length.

use std::ops::Range;
use std::path::Path;

use crate::memory;
use isobit::stream::Bytes;
use isobit::{Argument, DType, Kernel, Layout, Options, OutputInfo, View, ViewMut};
use isobit_files::Table;
use isobit_ir::plan::stream::ResultRows;
use isobit_ir::{ErrorKind, show_shape};

use crate::arrays::{self, Whole};
use crate::inputs::Inputs;
use crate::sink::{self, RowSink};
use crate::spooled::Spooled;
use crate::{Error, Result, batches};

/// A GPU takes longer to be handed a group than the host takes to compute a usual one, so past
/// this many the host has them all.
pub const MOST_ON_A_GPU: usize = 256;
/// A thread takes groups with about this many rows at a time.
const TASK_ROWS: usize = 1 << 14;
/// The length that shows the results' types where there is no group.
const USUAL_ROWS: usize = 1 << 10;

/// Where each group's rows lie once they are gathered.
struct Arrangement<'a> {
    /// Each row's group.
    ids: &'a [u64],
    /// The groups, from the shortest to the longest.
    order: Vec<usize>,
    /// For each group, its place in `order` and its rows.
    ranks: Vec<usize>,
    spans: Vec<Range<usize>>,
}

impl<'a> Arrangement<'a> {
    fn new(ids: &'a [u64], count: usize) -> Self {
        let mut lengths = vec![0; count];
        ids.iter().for_each(|&id| lengths[id as usize] += 1);
        let mut order: Vec<_> = (0..count).collect();
        order.sort_by_key(|&group| lengths[group]);
        let mut ranks = vec![0; count];
        let mut spans = vec![0..0; count];
        let mut end = 0;
        for (rank, &group) in order.iter().enumerate() {
            ranks[group] = rank;
            spans[group] = end..end + lengths[group];
            end += lengths[group];
        }
        Self { ids, order, ranks, spans }
    }

    /// Where each row lies, in the table's order.
    fn places(&self) -> impl Iterator<Item = usize> {
        let mut left = self.spans.clone();
        self.ids.iter().map_while(move |&id| left[id as usize].next())
    }

    /// A column, group by group.
    fn gather(&self, column: &[u8], dtype: DType) -> Result<Bytes> {
        let size = dtype.size();
        let mut gathered = memory::for_whole(column.len())?;
        let bytes = gathered.get_mut();
        for (element, place) in column.chunks_exact(size).zip(self.places()) {
            copy(&mut bytes[place * size..][..size], element);
        }
        Ok(gathered)
    }
}

/// Copies an element. The usual size has a move of its own, where any other takes a call.
#[inline]
fn copy(to: &mut [u8], from: &[u8]) {
    match (<&mut [u8; 8]>::try_from(&mut *to), <&[u8; 8]>::try_from(from)) {
        (Ok(to), Ok(from)) => *to = *from,
        _ => to.copy_from_slice(from),
    }
}

/// What a result has in each group.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Values {
    One,
    EachRow,
}

/// The formula, ready for any group.
pub struct Alone<'a> {
    inputs: &'a Inputs<'a>,
    arrangement: Arrangement<'a>,
    pub kernel: Kernel,
    options: Options,
    /// The arguments for the whole table, and the gathered elements of those that are columns.
    arguments: Vec<(Argument<'a>, Option<Bytes>)>,
}

/// An argument as the threads see it.
type Shared<'a> = (&'a Argument<'a>, Option<&'a [u8]>);

impl<'a> Alone<'a> {
    /// `key` is the place of the groups' ids among the spooled columns.
    pub fn new(
        inputs: &'a Inputs<'a>,
        spooled: &'a Spooled,
        key: usize,
        table: &Table,
    ) -> Result<Self> {
        let job = inputs.job;
        let ids = if spooled.rows == 0 { &[] } else { bytemuck::cast_slice(spooled.column(key)) };
        let arrangement = Arrangement::new(ids, table.key_count(key));
        let mut options = job.options.clone();
        if arrangement.order.len() > MOST_ON_A_GPU {
            options.device = options.device.host();
        }
        let mut arguments = Vec::new();
        for (index, argument) in spooled.arguments(inputs)?.into_iter().enumerate() {
            let gathered = match (&argument, inputs.selected(index)) {
                (Argument::Array(view), _) if *view.layout().shape() != [spooled.rows as u64] => {
                    None
                }
                (Argument::Array(_), _) if !inputs.reads(index) => Some(Bytes::for_batch(0)),
                (Argument::Array(view), Some(column)) => {
                    Some(arrangement.gather(spooled.column(column), view.dtype())?)
                }
                (Argument::Array(view), None) => {
                    let kernel = Kernel::unconfigured(&"x".parse()?, &["x"], &job.options);
                    let dense =
                        Whole { kernel, arguments: vec![argument.clone()], job, notations: &[] };
                    let dense = dense.compute(&dense.kernel.outputs(&dense.arguments)?)?;
                    Some(arrangement.gather(dense[0].get(), view.dtype())?)
                }
                _ => None,
            };
            arguments.push((argument, gathered));
        }
        Ok(Self { inputs, arrangement, kernel: inputs.kernel(&options), options, arguments })
    }

    fn shared(&self) -> Vec<Shared<'_>> {
        self.arguments
            .iter()
            .map(|(argument, gathered)| (argument, gathered.as_ref().map(Bytes::get)))
            .collect()
    }

    /// The length of the longest group.
    pub fn longest(&self) -> usize {
        self.arrangement
            .order
            .last()
            .map_or(USUAL_ROWS, |&group| self.arrangement.spans[group].len())
    }

    /// Calls `work` with arguments that are zeros, for a group of this length.
    pub fn with_zeros<R>(
        &self,
        rows: usize,
        work: impl FnOnce(&[Argument]) -> isobit::Result<R>,
    ) -> Result<R> {
        let mut shared = self.shared();
        shared.iter_mut().for_each(|(_, gathered)| *gathered = gathered.map(|_| &[][..]));
        Ok(work(&arguments_for(&shared, 0..rows)?)?)
    }

    /// The results of the longest group, and how many values each has. A length that is the group's
    /// by chance is told by trying a longer one.
    fn results(&self) -> Result<(Vec<OutputInfo>, Vec<Values>)> {
        let rows = self.longest();
        let outputs = |rows| self.with_zeros(rows, |arguments| self.kernel.outputs(arguments));
        let infos = outputs(rows)?;
        let longer = outputs(rows + 1).ok();
        let values = |(place, info): (usize, &OutputInfo)| {
            let (shape, rows) = longer
                .as_ref()
                .map_or((&info.shape, rows), |longer| (&longer[place].shape, rows + 1));
            match shape[..] {
                [] | [1] => Ok(Values::One),
                [length] if length == rows as u64 => Ok(Values::EachRow),
                _ => Err(misfit(info, self.longest())),
            }
        };
        let values = infos.iter().enumerate().map(values).collect::<Result<_>>()?;
        Ok((infos, values))
    }

    /// Each result's values, in the order that the groups are gathered in. An error comes with the
    /// group that it arose in, if any.
    fn compute(
        &self,
        results: &[(DType, Values)],
    ) -> std::result::Result<Vec<Bytes>, (Option<usize>, Error)> {
        let Arrangement { ids, order, spans, .. } = &self.arrangement;
        let size = |(dtype, values): (DType, Values), groups: usize, rows: usize| {
            dtype.size() * if values == Values::One { groups } else { rows }
        };
        let room =
            results.iter().map(|&result| memory::for_whole(size(result, order.len(), ids.len())));
        let mut computed: Vec<_> = room.collect::<Result<_>>().map_err(|error| (None, error))?;
        let mut rests: Vec<_> = computed.iter_mut().map(Bytes::get_mut).collect();
        let mut tasks = Vec::new();
        for groups in
            order.chunk_by(|&a, &b| spans[a].start / TASK_ROWS == spans[b].start / TASK_ROWS)
        {
            let rows = groups.iter().map(|&group| spans[group].len()).sum();
            let own = rests.iter_mut().zip(results).filter_map(|(rest, &result)| {
                rest.split_off_mut(..size(result, groups.len(), rows))
            });
            tasks.push((groups, own.collect::<Vec<_>>()));
        }
        let shared = self.shared();
        let kernel = &self.kernel;
        let device = &self.options.device;
        let run_group = |span: Range<usize>, is_new_length: bool, rests: &mut [&mut [u8]]| {
            let rows = span.len();
            let arguments = arguments_for(&shared, span)?;
            let length = |values| if values == Values::One { 1 } else { rows as u64 };
            if is_new_length {
                for (info, &(_, values)) in kernel.outputs(&arguments)?.iter().zip(results) {
                    if *info.shape != [length(values)]
                        && !(info.shape.is_empty() && values == Values::One)
                    {
                        return Err(misfit(info, rows));
                    }
                }
            }
            let mut outputs = Vec::new();
            for (rest, &(dtype, values)) in rests.iter_mut().zip(results) {
                let bytes = rest
                    .split_off_mut(..size((dtype, values), 1, rows))
                    .expect("a task has room for its groups");
                outputs.push(ViewMut::from_bytes(
                    bytes,
                    dtype,
                    Layout::row_major(&[length(values)])?,
                    0,
                )?);
            }
            match rows > TASK_ROWS {
                true => arrays::run_with_mapped_scratch(kernel, &arguments, &mut outputs, device),
                false => Ok(kernel.run(&arguments, &mut outputs)?),
            }
        };
        let run_task = |(groups, mut rests): (&[usize], Vec<&mut [u8]>)| {
            let mut length = 0;
            groups.iter().try_for_each(|&group| {
                let span = spans[group].clone();
                let is_new_length = std::mem::replace(&mut length, span.len()) != span.len();
                run_group(span, is_new_length, &mut rests).map_err(|error| (Some(group), error))
            })
        };
        let threads = if device.gpu().is_some() { 1 } else { device.threads() };
        let outcomes = isobit_threads::limit(threads, || isobit_threads::map(tasks, run_task));
        outcomes.into_iter().try_for_each(|outcome| outcome)?;
        Ok(computed)
    }

    pub fn run(&self, key: usize, table: &mut Table, path: &Path) -> Result<()> {
        let (infos, values) = self.results()?;
        let has_rows = values.contains(&Values::EachRow);
        sink::check_rows(path, if has_rows { ResultRows::Table } else { ResultRows::Groups })?;
        let results: Vec<_> = infos.iter().map(|info| info.dtype).zip(values).collect();
        let computed = self.compute(&results).map_err(|(group, error)| {
            match group.and_then(|id| table.key_text(key, id)) {
                Some(text) => Error::Within(
                    format!("in the group {:?}", String::from_utf8_lossy(&text)),
                    error.into(),
                ),
                None => error,
            }
        })?;
        let Arrangement { ids, ranks, .. } = &self.arrangement;
        // The results at some places among the gathered rows, which are in groups of these ranks.
        let pick = |places: &[usize], ranks: &[usize]| -> Vec<Vec<u8>> {
            let column = |(bytes, &(dtype, values)): (&Bytes, &(DType, Values))| {
                let bytes = bytes.get();
                let size = dtype.size();
                let sources = if values == Values::One { ranks } else { places };
                let mut picked = vec![0; sources.len() * size];
                for (to, source) in picked.chunks_exact_mut(size).zip(sources) {
                    copy(to, &bytes[source * size..][..size]);
                }
                picked
            };
            computed.iter().zip(&results).map(column).collect()
        };
        if !has_rows {
            let columns = pick(&[], ranks);
            let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
            return sink::write_groups(path, table, key, &infos, &columns, &self.inputs.notations);
        }
        let mut sink = RowSink::create(path, table, infos, self.inputs)?;
        let mut rows = self.arrangement.places().zip(ids.iter().map(|&id| ranks[id as usize]));
        let count = batches::for_each(table, self.inputs, |batch| {
            let (places, ranks): (Vec<_>, Vec<_>) = rows.by_ref().take(batch.rows()).unzip();
            if places.len() < batch.rows() {
                return Err(Error::Changed);
            }
            sink.write(batch, &pick(&places, &ranks).iter().map(Vec::as_slice).collect::<Vec<_>>())
        })?;
        if count == ids.len() { sink.commit() } else { Err(Error::Changed) }
    }
}

/// The arguments for some of the gathered rows. A column with no bytes is all zeros.
fn arguments_for<'a>(shared: &[Shared<'a>], rows: Range<usize>) -> Result<Vec<Argument<'a>>> {
    let argument = |&(argument, gathered): &Shared<'a>| match (argument, gathered) {
        (Argument::Array(whole), Some(bytes)) => {
            let view: View = crate::inputs::column(
                Some(bytes).filter(|bytes| !bytes.is_empty()),
                whole.dtype(),
                rows.clone(),
            )?;
            Ok(view.into())
        }
        _ => Ok(argument.clone()),
    };
    shared.iter().map(argument).collect()
}

fn misfit(info: &OutputInfo, rows: usize) -> Error {
    let message = format!(
        "with `--group-by`, a result has one value for a group or one for each of its rows, but `{}` \
         is {} for {rows} rows",
        info.name,
        show_shape(&info.shape)
    );
    isobit_ir::Error::new(ErrorKind::Shape, message).into()
}
