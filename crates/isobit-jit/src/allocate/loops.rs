//! Choosing what each loop keeps in registers from one turn to the next.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::liveness::{Ranges, Structure};
use crate::Target;
use crate::instruction::{Class, Node, Operation, Origin, Program};

/// How much more a use counts for each loop further in.
const TURNS: u64 = 8;
/// How much more a variable's use counts: in memory it is also stored, and lengthens a chain.
const VARIABLE: u64 = 4;

/// A number for each [`Class`].
type ByClass = [usize; 3];

/// The registers at the start of a loop's turn.
pub struct Residents {
    /// The nodes from outside the loop that are best kept in registers.
    pub nodes: Vec<Node>,
    /// How many more registers the loop's own values leave free.
    pub spare: ByClass,
}

struct OpenLoop {
    head: u32,
    /// The values that live through it, and the most that live at any point of it.
    outer: ByClass,
    peak: ByClass,
    /// For each node from outside, what keeping it in a register is worth.
    worth: HashMap<Node, u64>,
}

/// The residents of each loop, by the position of its head.
pub fn residents(
    program: &Program,
    structure: &Structure,
    ranges: &Ranges,
    target: Target,
) -> HashMap<u32, Residents> {
    let class_of = |node: Node| program.nodes[node.index()].class as usize;
    let mut deaths = vec![[0_u32; 3]; program.instructions.len()];
    for (node, (&start, &end)) in (0..).map(Node).zip(ranges.starts.iter().zip(&ranges.ends)) {
        deaths[end as usize][class_of(node)] += u32::from(start > 0);
    }
    let mut live = ByClass::default();
    let mut open = Vec::<OpenLoop>::new();
    let mut all = HashMap::default();
    for (position, instruction) in (0..).zip(&program.instructions) {
        let result = instruction.result;
        live[class_of(result)] +=
            usize::from(position > 0 && ranges.starts[result.index()] == position);
        for (live, &dead) in live.iter_mut().zip(&deaths[position as usize]) {
            *live -= dead as usize;
        }
        let rare_head = structure.rare_heads[position as usize];
        if let Some(inner) = open.last_mut().filter(|inner| inner.head >= rare_head) {
            inner.peak = std::array::from_fn(|class| inner.peak[class].max(live[class]));
            let form = target.backend.form(instruction.operation);
            for (at, node) in instruction.uses() {
                let worth = match program.nodes[node.index()].origin {
                    _ if ranges.starts[node.index()] > inner.head => continue,
                    Origin::Integer(_) if form.immediate >> at & 1 == 1 => continue,
                    _ if instruction.operation == Operation::Call => continue,
                    Origin::Variable => VARIABLE,
                    _ if form.memory >> at & 1 == 1 => 1,
                    _ => 2,
                };
                *inner.worth.entry(node).or_default() += worth;
            }
        }
        if instruction.operation == Operation::Loop {
            open.push(OpenLoop {
                head: position,
                outer: live,
                peak: live,
                worth: HashMap::default(),
            });
        }
        if let Some(closed) = open.pop_if(|_| instruction.operation == Operation::EndLoop) {
            let residents = closed.choose(program, target);
            if let Some(outer) = open.last_mut().filter(|outer| outer.head >= rare_head) {
                outer.peak = std::array::from_fn(|class| outer.peak[class].max(closed.peak[class]));
                for node in &residents.nodes {
                    if ranges.starts[node.index()] < outer.head {
                        let worth = outer.worth.entry(*node).or_default();
                        *worth = (*worth + TURNS * closed.worth[node]).min(u32::MAX.into());
                    }
                }
            }
            all.insert(closed.head, residents);
        }
    }
    all
}

impl OpenLoop {
    fn choose(&self, program: &Program, target: Target) -> Residents {
        let mut candidates: Vec<_> = self.worth.keys().copied().collect();
        candidates.sort_unstable_by_key(|node| (Reverse(self.worth[node]), *node));
        let mut spare = Class::ALL.map(|class| {
            let own = self.peak[class as usize] - self.outer[class as usize];
            // One more is left for loading what is not resident.
            target.registers(class).len().saturating_sub(own + 1)
        });
        candidates.retain(|node| {
            let spare = &mut spare[program.nodes[node.index()].class as usize];
            std::mem::replace(spare, spare.saturating_sub(1)) > 0
        });
        Residents { nodes: candidates, spare }
    }
}
