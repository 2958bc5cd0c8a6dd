//! Recurrences from batch to batch, within groups whose rows may be interleaved.

use isobit_ir::graph::Recurrence;

use super::series::Series;
use crate::{Argument, DType, Device, Kernel, Layout, Result, View, ViewMut};

/// What a recurrence has carried so far in each group. Keys are numbered from 0.
pub struct RecurrenceStates {
    recurrence: Recurrence,
    /// The carried words of each group in turn.
    words: Vec<i64>,
    has_begun: Vec<bool>,
    /// The last batch's kernel, whose machine code the next one shares.
    kernel: Option<Kernel>,
}

impl RecurrenceStates {
    pub fn new(recurrence: Recurrence) -> Self {
        Self { recurrence, words: Vec::new(), has_begun: Vec::new(), kernel: None }
    }

    /// The results of the next rows, from the loop's operands and the keys. One run takes all the
    /// groups, laid end to end.
    pub fn advance(
        &mut self,
        operands: &[&Series],
        keys: &Series,
        host: &Device,
    ) -> Result<Series> {
        let carried = self.recurrence.carried();
        let rows = keys.len();
        let mut order: Vec<(usize, usize)> =
            keys.integers().map(|key| key as usize).zip(0..).collect();
        order.sort_by_key(|&(key, _)| key);
        let count = order.last().map_or(0, |last| last.0 + 1).max(self.has_begun.len());
        self.has_begun.resize(count, false);
        self.words.resize(count * carried, 0);

        let starts: Vec<_> =
            (0..rows).map(|place| place == 0 || order[place - 1].0 != order[place].0).collect();
        let gather = |(operand, series): (usize, &&Series)| {
            let words = series.words();
            let len = if self.recurrence.is_fixed(operand) { 1 } else { rows };
            Series::from_fn(series.width, len, |place| match order[place] {
                (key, _) if operand < carried && self.has_begun[key] => {
                    self.words[key * carried + operand]
                }
                (_, row) => words.integer(row),
            })
        };
        let gathered: Vec<_> = operands.iter().enumerate().map(gather).collect();
        let graph = self.recurrence.graph(rows as u64)?;
        let mut arguments = Vec::<Argument>::new();
        for (operand, series) in gathered.iter().enumerate() {
            let shape: &[u64] =
                if self.recurrence.is_fixed(operand) { &[] } else { &[rows as u64] };
            arguments.push(
                View::from_bytes(
                    series.bytes.get(),
                    DType::word(series.width),
                    Layout::row_major(shape)?,
                    0,
                )?
                .into(),
            );
        }
        arguments.push((&starts).into());
        let mut results: Vec<_> =
            operands[..carried].iter().map(|first| Series::zeros(first.width, rows)).collect();
        let mut outputs = Vec::new();
        for (series, output) in results.iter_mut().zip(graph.outputs()) {
            outputs.push(ViewMut::from_bytes(
                series.bytes.get_mut(),
                output.dtype,
                Layout::row_major(&output.shape)?,
                0,
            )?);
        }
        let kernel = Kernel::from_graph(graph, host);
        kernel.run(&arguments, &mut outputs)?;
        self.kernel.replace(kernel);
        drop(outputs);

        let words: Vec<_> = results.iter().map(Series::words).collect();
        let mut shown = Series::zeros(results[self.recurrence.result].width, rows);
        for (place, &(key, row)) in order.iter().enumerate() {
            shown.set(row, words[self.recurrence.result].integer(place));
            if starts.get(place + 1).is_none_or(|&is_next| is_next) {
                self.has_begun[key] = true;
                let state = self.words[key * carried..].iter_mut();
                state.zip(&words).for_each(|(word, all)| *word = all.integer(place));
            }
        }
        Ok(shown)
    }
}
