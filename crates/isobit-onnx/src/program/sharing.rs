//! One segment for all the runs of nodes that have one structure.

use foldhash::HashMap;

use super::segment::{Segment, Structure};
use super::{Operand, SegmentUse};
use crate::datum::{Array, Datum};
use crate::error::Result;
use crate::known::Known;
use crate::model::Slot;

/// The nodes in all the plans that a program keeps. A planned node takes about 3 KB.
const KEPT_NODES: usize = 1 << 14;
/// Bounds on the plans that each segment keeps for that.
const FEWEST_KEPT: usize = 8;
const MOST_KEPT: usize = 256;

/// The runs of nodes in a program.
#[derive(Default)]
pub struct Uses {
    numbers: HashMap<Structure, usize>,
    /// The number of each one's structure, and its inputs.
    all: Vec<(usize, Vec<Slot>)>,
}

impl Uses {
    /// Adds one, and gives its number.
    pub fn add(&mut self, structure: Structure, inputs: Vec<Slot>) -> usize {
        let next = self.numbers.len();
        self.all.push((*self.numbers.entry(structure).or_insert(next), inputs));
        self.all.len() - 1
    }

    /// The segments and their uses. A known constant that all uses agree on is part of the segment.
    pub fn share(
        self,
        mut operand: impl FnMut(Slot) -> Operand,
    ) -> Result<(Vec<Segment>, Vec<SegmentUse>)> {
        let mut agreed: Vec<Option<Vec<Option<Known>>>> = vec![None; self.numbers.len()];
        let mut uses = Vec::new();
        for (segment, slots) in self.all {
            let inputs: Vec<_> = slots.into_iter().map(&mut operand).collect();
            let first = || inputs.iter().map(|input| known(input).cloned()).collect();
            for (agreed, input) in agreed[segment].get_or_insert_with(first).iter_mut().zip(&inputs)
            {
                agreed.take_if(|agreed| Some(&*agreed) != known(input));
            }
            uses.push(SegmentUse { segment, inputs });
        }
        let agreed: Vec<_> = agreed.into_iter().flatten().collect();
        for SegmentUse { segment, inputs } in &mut uses {
            let all = std::mem::take(inputs).into_iter().zip(&agreed[*segment]);
            let own = all.filter(|(_, agreed)| agreed.is_none());
            *inputs = own.map(|(input, _)| particular(input)).collect::<Result<_>>()?;
        }
        let mut structures: Vec<_> = self.numbers.into_iter().collect();
        structures.sort_by_key(|&(_, number)| number);
        let nodes: usize = structures.iter().map(|(structure, _)| structure.nodes.len()).sum();
        let shapes = (KEPT_NODES / nodes.max(1)).clamp(FEWEST_KEPT, MOST_KEPT);
        let mut counts = vec![0; structures.len()];
        uses.iter().for_each(|used| counts[used.segment] += 1);
        // Each use may have shapes of its own, as the stages of a convolutional network do.
        let segment = |(structure, number): (_, usize)| {
            Segment::new(structure, &agreed[number], shapes + 2 * counts[number])
        };
        Ok((structures.into_iter().map(segment).collect(), uses))
    }
}

fn known(operand: &Operand) -> Option<&Known> {
    match operand {
        Operand::Constant(Datum::Known(known, _)) => Some(known),
        _ => None,
    }
}

/// An input that differs between uses. Scales, zero points and small weights become arrays, so that
/// the layers share a plan. Indices stay known, and so do floats that may be exponents.
fn particular(operand: Operand) -> Result<Operand> {
    let is_weight = |known: &Known| match known.floats()[..] {
        [] => false,
        [number] if known.dtype.is_float() => (2.0 * number).fract() != 0.0,
        _ => known.dtype.is_float() || known.dtype.is_integer() && known.dtype.size() == 1,
    };
    Ok(match known(&operand).filter(|known| is_weight(known)) {
        Some(known) => Operand::Constant(Datum::Array(Array::of_known(known)?.into_constant()?)),
        None => operand,
    })
}
