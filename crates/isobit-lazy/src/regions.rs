//! Elementwise work on rolled arrays, such as a periodic stencil, with no copy of them.
//!
//! The results are cut into regions within which no roll wraps round. There each roll is a slice.

use std::collections::{BTreeSet, HashMap};

use isobit::{Expr, Layout, Result};
use smallvec::smallvec;

use crate::Shape;
use crate::formula::Formula;
use crate::geometry::Geometry;
use crate::program::{Link, Program};
use crate::signature::Role;
use crate::value::Read;

/// A copy of this many elements takes as long as starting a kernel.
const ELEMENTS_A_REGION: u64 = 1024;
/// Two neighbours on each side along two axes, or one along three.
const MOST_REGIONS: usize = 27;
/// The most ways in which one step is rolled.
const MOST_SHIFTS: usize = 32;

/// A box within the results.
#[derive(Clone, Default)]
pub struct Region {
    starts: Shape,
    extents: Shape,
}

/// Where the elements come from that a step's roll, if it is one, takes to these places.
fn before_roll(program: &Program, index: usize, places: &[u64]) -> Shape {
    let step = &program.steps[index];
    let mut places = Shape::from_slice(places);
    if let Some(shifts) = &step.node().signature.rolled {
        let own = shifts.iter().zip(&step.value.geometry.shape).rev();
        for (place, (&shift, &extent)) in
            places.iter_mut().rev().zip(own).filter(|(_, (shift, _))| **shift > 0)
        {
            *place = (*place + extent - shift) % extent;
        }
    }
    places
}

/// Whether each of a step's elements comes from one element of each operand, rolled or not.
fn is_local(program: &Program, index: usize) -> bool {
    let node = program.steps[index].node();
    node.signature.role == Role::Elementwise || node.signature.rolled.is_some()
}

/// The regions of the stored steps, if the program has rolls and gains by being cut.
pub fn of(program: &Program, stored: &[usize]) -> Option<Vec<Region>> {
    let steps = &program.steps;
    let shape = &program.last().geometry.shape;
    if steps.iter().all(|step| step.node().signature.rolled.is_none())
        || steps.iter().any(|step| step.node().signature.needs_pass())
        || stored.iter().any(|&index| steps[index].value.geometry.shape != *shape)
    {
        return None;
    }
    // For each step, the places that the results' first element reads.
    let mut firsts = vec![BTreeSet::<Shape>::new(); steps.len()];
    stored.iter().for_each(|&index| _ = firsts[index].insert(smallvec![0; shape.len()]));
    let mut cuts: Vec<_> = shape.iter().map(|&extent| BTreeSet::from([0, extent])).collect();
    for index in (0..steps.len()).rev() {
        if firsts[index].len() > MOST_SHIFTS {
            return None;
        }
        let read: Vec<_> =
            firsts[index].iter().map(|first| before_roll(program, index, first)).collect();
        for first in &read {
            for ((cuts, place), extent) in cuts.iter_mut().zip(first).zip(shape) {
                cuts.insert(extent - place);
            }
        }
        // A roll behind any other view would be copied whole for each region.
        let mut is_hidden = false;
        program.each_read(index, |operand, link| match link {
            Link::Step(source) if operand.is_plain() && is_local(program, index) => {
                firsts[source].extend(read.iter().cloned());
            }
            Link::Step(source) => is_hidden |= has_roll(program, source),
            Link::Input(_) | Link::Number(_) => {}
        });
        if is_hidden {
            return None;
        }
    }
    let count = cuts.iter().map(|cuts| cuts.len() - 1).try_fold(1_usize, usize::checked_mul)?;
    if count > MOST_REGIONS || count as u64 * ELEMENTS_A_REGION > program.last().geometry.size() {
        return None;
    }
    let mut regions = vec![Region::default()];
    for cuts in &cuts {
        let intervals = || cuts.iter().zip(cuts.iter().skip(1));
        let divided = |region: &Region| {
            let parts = intervals().map(|(&start, &end)| {
                let mut part = region.clone();
                part.starts.push(start);
                part.extents.push(end - start);
                part
            });
            parts.collect::<Vec<_>>()
        };
        regions = regions.iter().flat_map(divided).collect();
    }
    Some(regions)
}

/// Whether a step is a roll or depends on one.
fn has_roll(program: &Program, step: usize) -> bool {
    let mut has = Vec::new();
    for index in 0..=step {
        let mut own = program.steps[index].node().signature.rolled.is_some();
        program
            .each_read(index, |_, link| own |= matches!(link, Link::Step(source) if has[source]));
        has.push(own);
    }
    has[step]
}

impl Region {
    /// The layout of its part of a view, and the bytes from the view's first element to its own.
    pub fn part_of(&self, view: &Geometry) -> Result<(Layout, i64)> {
        let part = Geometry { shape: self.extents.clone(), ..view.clone() };
        let elements: i64 = self
            .starts
            .iter()
            .zip(&view.strides)
            .map(|(&start, stride)| start as i64 * stride)
            .sum();
        Ok((part.layout()?, elements * view.dtype.size() as i64))
    }

    /// Its part of each of these steps.
    pub fn results(&self, formula: &Formula, steps: &[usize]) -> Vec<Expr> {
        let mut known = HashMap::new();
        steps.iter().map(|&index| self.step(formula, index, &self.starts, &mut known)).collect()
    }

    /// A box of its size, from `starts` on, of an array that broadcasts to the results.
    fn sliced(&self, whole: Expr, shape: &[u64], starts: &[u64]) -> Expr {
        let boxes = starts.iter().zip(&self.extents).skip(starts.len() - shape.len());
        whole.at(boxes.zip(shape).map(|((&start, &count), &extent)| match extent {
            1 => Expr::slice(None, None, 1),
            _ => Expr::slice(start as i64, (start + count) as i64, 1),
        }))
    }

    fn step(
        &self,
        formula: &Formula,
        index: usize,
        starts: &[u64],
        known: &mut HashMap<(usize, Shape), Expr>,
    ) -> Expr {
        let program = formula.program;
        let step = &program.steps[index];
        if !is_local(program, index) {
            return self.sliced(formula.steps[index].clone(), &step.value.geometry.shape, starts);
        } else if let Some(expression) = known.get(&(index, starts.into())) {
            return expression.clone();
        }
        let sources = before_roll(program, index, starts);
        let mut operand = |read: &Read, link| match link {
            Link::Step(source) if read.is_plain() => self.step(formula, source, &sources, known),
            _ => self.sliced(formula.operand(read, link), &read.geometry.shape, &sources),
        };
        let node = step.node();
        let expression = match node.reads().next().filter(|_| node.signature.rolled.is_some()) {
            Some(read) => operand(read, program.links[step.links.start]),
            None => formula.call(index, &mut operand),
        };
        known.insert((index, starts.into()), expression.clone());
        expression
    }
}
