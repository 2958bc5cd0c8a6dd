//! Storing a costly value that several stages would each compute, where storing it is cheap.

use foldhash::HashMap;
use isobit_layout::Layout;

use super::{Access, Stage, StepKind, Work};
use crate::graph::{Buffer, word};

/// `stages`, with a new one that stores a costly value, place after place in `buffer`, which others
/// then load; and that one's index. They have no control steps.
pub fn computed_once(stages: &[Stage], buffer: Buffer) -> Option<(Vec<Stage>, usize)> {
    let values = numbered(stages);
    let largest = stages.iter().map(Stage::size).max()?;
    let mut last_stages = HashMap::default();
    for (index, values) in values.iter().enumerate() {
        last_stages.extend(values.iter().map(|&value| (value, index)));
    }
    let (first, step) = (0..stages.len()).find_map(|first| {
        let steps = &stages[first].code.steps;
        let is_repeated = |step: usize| last_stages[&values[first][step]] > first;
        let last =
            (0..steps.len()).rfind(|&step| steps[step].kind.is_costly() && is_repeated(step));
        Some((first, last.filter(|_| stages[first].size() == largest)?))
    })?;
    let element = word(stages[first].code.steps[step].width);
    let access = |Stage { lines, length, .. }: &Stage| {
        let [along, across] = [Layout::leaf(*length, 1), Layout::leaf(*lines, *length as i64)];
        let along = along.ok()?.coalesce();
        let across = across.ok()?.coalesce();
        Some(Access { buffer, element, offset: 0, along, across })
    };

    let mut producer =
        Stage { work: Work::Map, lines: 1, length: largest, ..stages[first].clone() };
    for load in &mut producer.loads {
        (load.along, load.across) = (load.by_lines(), Layout::scalar());
    }
    (producer.code.results, producer.stores) = (vec![step], vec![access(&producer)?]);
    let value = values[first][step];
    let mut stages = stages.to_vec();
    for (stage, values) in stages.iter_mut().zip(&values) {
        if let Some(step) = values.iter().position(|&each| each == value) {
            stage.code.steps[step].kind = StepKind::Load(stage.loads.len());
            stage.loads.push(access(stage)?);
            prune(stage);
        }
    }
    prune(&mut producer);
    stages.insert(first, producer);
    Some((stages, first))
}

/// A number for each step of each stage. Steps with one number have the same word at every place.
fn numbered(stages: &[Stage]) -> Vec<Vec<usize>> {
    let mut numbers = HashMap::default();
    let mut loads = HashMap::default();
    let mut gathers = HashMap::default();
    let of_stage = |stage: &Stage| {
        let mut own = Vec::new();
        for mut step in stage.code.steps.iter().cloned() {
            step.kind.operands_mut().iter_mut().for_each(|operand| *operand = own[*operand]);
            match &mut step.kind {
                StepKind::Parameter(index) => *index = stage.parameters[*index],
                StepKind::Load(index) => {
                    let load = &stage.loads[*index];
                    let load = (load.buffer, load.element, load.offset, load.by_lines());
                    let next = loads.len();
                    *index = *loads.entry(load).or_insert(next);
                }
                StepKind::Gather(index, _) => {
                    let next = gathers.len();
                    *index = *gathers.entry(stage.gathers[*index]).or_insert(next);
                }
                _ => {}
            }
            let next = numbers.len();
            own.push(*numbers.entry((step, stage.size())).or_insert(next));
        }
        own
    };
    stages.iter().map(of_stage).collect()
}

/// Drops the steps and loads that no result needs.
fn prune(stage: &mut Stage) {
    let steps = std::mem::take(&mut stage.code.steps);
    let loads = std::mem::take(&mut stage.loads);
    let mut needed = vec![false; steps.len()];
    stage.code.results.iter().for_each(|&result| needed[result] = true);
    for (index, step) in steps.iter().enumerate().rev() {
        if needed[index] {
            step.kind.operands().iter().for_each(|&operand| needed[operand] = true);
        }
    }
    let mut places = vec![0; steps.len()];
    for (index, mut step) in steps.into_iter().enumerate().filter(|(index, _)| needed[*index]) {
        step.kind.operands_mut().iter_mut().for_each(|operand| *operand = places[*operand]);
        if let StepKind::Load(load) = &mut step.kind {
            stage.loads.push(loads[*load].clone());
            *load = stage.loads.len() - 1;
        }
        places[index] = stage.code.steps.len();
        stage.code.steps.push(step);
    }
    stage.code.results.iter_mut().for_each(|result| *result = places[*result]);
}
