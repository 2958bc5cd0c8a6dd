//! From a segment's nodes and a description of its inputs to a plan.

mod node;
mod recorder;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use isobit::Device;
use isobit_ir::compose::GraphBuilder;
use isobit_threads::Cache;
pub use node::{Node, Scan, axis_of};
use recorder::{Item, Pause, Recorder};
use smallvec::SmallVec;

use crate::datum::Datum;
use crate::error::{Result, fail};
use crate::known::{Known, MOST_FOLDED, Origin};
use crate::plan::{End, Fault, Plan};
use crate::program::{Folded, Local, LocalNode, Segment};
use crate::run;

/// The values of a segment, by their numbers.
type Items<'g> = [Option<Item<'g>>];

/// The plan for what follows the reads that gave `answers`.
pub fn lower(
    segment: &Segment,
    inputs: &[&Datum],
    answers: &[Known],
    device: &Device,
) -> std::result::Result<Plan, Fault> {
    let builder = GraphBuilder::new();
    let recorder = Recorder::new(&builder, device, answers);
    let mut items = vec![None; segment.last_uses.len()];
    for (&local, datum) in segment.inputs.iter().zip(inputs) {
        items[local] = Some(recorder.argument(datum));
    }
    for (local, known) in &segment.constants {
        items[*local] = Some(Item::Known(known.clone(), Origin::Model));
    }
    for (place, node) in segment.nodes.iter().enumerate() {
        let at_node = |error| Fault { node: Some(place), error };
        recorder.node.set(place);
        let outputs = loop {
            let outputs = outputs_of(&recorder, node, &segment.folds[place], &items);
            match recorder.pause.take() {
                None => break outputs.map_err(at_node)?,
                Some(Pause::ForRead(part)) => return Ok(recorder.plan(End::Read(part))),
                Some(Pause::ForInputs) => {
                    let live = items.iter_mut().zip(&segment.last_uses).filter(|it| *it.1 >= place);
                    recorder.settle(live.filter_map(|(item, _)| item.as_mut()))?;
                }
            }
        };
        builder.place_checks(place);
        let mut outputs = outputs.into_iter();
        for (index, local) in node.outputs.iter().enumerate() {
            match (local, outputs.next().flatten()) {
                (Some(local), Some(item)) => items[*local] = Some(item),
                (Some(_), None) => return missing_output(index).map_err(at_node),
                (None, _) => {}
            }
        }
    }
    Ok(recorder
        .finish(segment.outputs.iter().map(|&local| item(&items, local).clone()).collect())?)
}

fn missing_output<T>(index: usize) -> Result<T> {
    fail!(Unsupported, "the operator gives no output {index}")
}

fn item<'a, 'g>(items: &'a Items<'g>, local: Local) -> &'a Item<'g> {
    items[local].as_ref().expect("a value comes before its uses")
}

fn outputs_of<'g>(
    recorder: &'g Recorder<'g>,
    node: &'g LocalNode,
    last_fold: &Cache<Folded>,
    items: &Items<'g>,
) -> Result<Vec<Option<Item<'g>>>> {
    let inputs = || node.sources().map(|local| item(items, local));
    if let Some(known) = inputs().map(Item::known).collect::<Option<SmallVec<[_; 4]>>>() {
        let is_alike = |last: &Folded| last.inputs.iter().eq(known.iter().copied());
        let mut folded = last_fold.find(|last| is_alike(last).then(|| last.outputs.clone()));
        if folded.is_none()
            && let Some(outputs) = fold(node, items, &recorder.device().host())?
        {
            folded = Some(outputs.clone());
            last_fold.insert(Folded { inputs: known.into_iter().cloned().collect(), outputs });
        }
        if let Some(folded) = folded {
            let item = |known: Option<Known>| known.map(|known| Item::Known(known, Origin::Shapes));
            return Ok(folded.into_iter().map(item).collect());
        }
    }
    recorder.has_pending_inputs.set(inputs().any(Item::is_pending));
    let outputs = apply(recorder, node, |local| item(items, local).clone())?;
    Ok(outputs.into_iter().map(Some).collect())
}

/// Calls the node's operator.
fn apply<'g>(
    recorder: &'g Recorder<'g>,
    node: &'g LocalNode,
    item: impl Fn(Local) -> Item<'g>,
) -> Result<Vec<Item<'g>>> {
    let view = Node {
        recorder,
        attributes: &node.call.attributes,
        inputs: node.inputs.iter().map(|local| local.map(&item)).collect(),
        named_outputs: node.outputs.iter().map(Option::is_some).collect(),
        hidden: node.hidden.iter().copied().map(&item).collect(),
        outputs: RefCell::default(),
    };
    // A model is untrusted input, so a case that an operator overlooks must not end the program.
    match catch_unwind(AssertUnwindSafe(|| node.call.lower(&view))) {
        Ok(outcome) => outcome.map(|()| view.outputs.into_inner()),
        Err(_) => fail!(Model, "the operator cannot take these inputs and attributes"),
    }
}

/// The outputs of a node whose inputs are all known, if they are small tensors.
fn fold(node: &LocalNode, items: &Items, host: &Device) -> Result<Option<Vec<Option<Known>>>> {
    let builder = GraphBuilder::new();
    let recorder = Recorder::new(&builder, host, &[]);
    let outputs = apply(&recorder, node, |local| match item(items, local) {
        Item::Known(known, origin) => Item::Known(known.clone(), *origin),
        _ => unreachable!("the inputs are known"),
    });
    if recorder.pause.take().is_some() || !recorder.is_empty() {
        return Ok(None);
    }
    let mut folded = Vec::new();
    for (output, local) in outputs?.into_iter().zip(&node.outputs) {
        folded.push(match local.map(|_| output) {
            None => None,
            Some(Item::Known(known, _)) => Some(known),
            Some(Item::Tensor(value)) if value.size()? <= MOST_FOLDED => {
                Some(match recorder.evaluate(value)? {
                    Some(known) => known,
                    // A recorder makes one plan, and another output may need it too.
                    None if node.outputs.iter().flatten().count() > 1 => return Ok(None),
                    None => run::known_result(&recorder.finish(vec![Item::Tensor(value)])?, host)?,
                })
            }
            Some(_) => return Ok(None),
        });
    }
    Ok(Some(folded))
}
