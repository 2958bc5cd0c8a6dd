//! Typing a loop, and adding it to the graph.

use std::sync::Arc;

use isobit_layout::{Layout, Shape};
use isobit_math::Width;

use super::body::{Body, Variation};
use super::{Kept, Loop, LoopAxis, Role, WalkOrder};
use crate::error::{Result, fail};
use crate::graph::{
    Builder, Control, Id, NodeKind, OpenAxes, Real, Source, Temporary, TermValue, broadcast,
    reachable,
};
use crate::{DType, Error, ErrorKind, Fold, Kind, show_shape};

/// The most real values that a loop carries. A complex one counts as two.
const MOST_CARRIED: usize = 256;
/// Fewer lanes than this leave most of a vector idle.
const FEW_LANES: u64 = 8;
/// A sequence of more nodes than this takes such a loop longer to compute than to load.
const CHEAP_SEQUENCE: usize = 16;

/// What decides a loop's turns.
pub(crate) enum Course<'g> {
    /// At most so many.
    Counted(u64),
    /// One for each position along an axis of some arrays, which have one shape.
    Along { sequences: Vec<TermValue<'g>>, axis: usize, order: WalkOrder, keeps_every: bool },
}

/// From the carried values, and then the sequences' elements, to the next carried values.
type Turn<'a, 'g> = &'a dyn Fn(&[TermValue<'g>]) -> Result<Vec<TermValue<'g>>>;
/// From the same to a bool.
type Test<'a, 'g> = &'a dyn Fn(&[TermValue<'g>]) -> Result<Real<'g>>;

/// A loop, as a function of the language asks for it. Its closures may be called several times.
pub(crate) struct LoopRequest<'a, 'g> {
    pub first: Vec<TermValue<'g>>,
    pub course: Course<'g>,
    pub body: Turn<'a, 'g>,
    /// A lane stops before a turn at which this holds.
    pub until: Option<Test<'a, 'g>>,
}

/// A loop in the graph, whose results can be taken.
pub(crate) struct Finished<'g> {
    graph: &'g Builder,
    program: Arc<Loop>,
    operands: Vec<Id>,
    types: CarriedTypes,
    /// If it goes down a column of unknown length, the keys of the groups that it stays within.
    keys: Option<Id>,
}

/// What the carried values are. It only widens, until the body gives nothing that it does not hold.
#[derive(Clone, PartialEq)]
struct CarriedTypes {
    /// Each one's type, and whether that is still weak.
    values: Vec<(DType, bool)>,
    lanes: Shape,
    open: OpenAxes,
}

/// A body that has been built once.
struct Trial<'g> {
    body: Body<'g>,
    carried: Vec<TermValue<'g>>,
    until: Option<Real<'g>>,
    next: Vec<TermValue<'g>>,
    /// The graph's checks that were made meanwhile, and how many of them are the test's.
    checks: Vec<(usize, Error)>,
    checks_of_test: usize,
}

fn not_elementwise() -> Error {
    let message = "a loop's body works on each element alone: it cannot reduce, scan, reshape, index \
                   or multiply as matrices what changes from turn to turn";
    Error::new(ErrorKind::Type, message)
}

fn part_count(dtype: DType) -> usize {
    if dtype.kind() == Kind::Complex { 2 } else { 1 }
}

/// The word that carries a value: a bool's has 32 bits, and a NaN's may have any.
fn carried_word(value: Real) -> Id {
    if value.dtype == DType::Bool { value.encoded() } else { value.raw }
}

impl CarriedTypes {
    /// Makes the lanes as many as `value` needs.
    fn admit(&mut self, graph: &Builder, value: &TermValue) -> Result<()> {
        let Some(lanes) = broadcast(&self.lanes, &value.shape()) else {
            let ours = show_shape(&self.lanes);
            let theirs = show_shape(&value.shape());
            fail!(Shape, "a loop's values must broadcast together, but are {ours} and {theirs}");
        };
        Layout::row_major(&lanes)?;
        self.lanes = lanes;
        self.open = self.open | value.open();
        let mut axes = self.open.flags(self.lanes.len()).zip(&self.lanes);
        if graph.lacks_lengths(self.open) && axes.any(|(is_open, &extent)| is_open && extent != 1) {
            fail!(Shape, "a loop pairs an axis of unknown length with a fixed one");
        }
        Ok(())
    }

    /// The types that hold what `trial` gave as well.
    fn widened(&self, graph: &Builder, trial: &Trial) -> Result<Self> {
        let mut wider = self.clone();
        for (index, (old, new)) in trial.carried.iter().zip(&trial.next).enumerate() {
            let is_weak = old.is_weak() && new.is_weak();
            wider.values[index] = (TermValue::common_type(&[old, new])?, is_weak);
            wider.admit(graph, new)?;
        }
        if let Some(until) = trial.until {
            wider.admit(graph, &until.into())?;
        }
        // A number that has met no array keeps its own type.
        if wider == *self {
            wider.values.iter_mut().for_each(|value| value.1 = false);
        }
        Ok(wider)
    }
}

impl Builder {
    /// Adds a loop. A carried value has the type and shape that hold both its first value and every next.
    pub(crate) fn run_loop<'g>(&'g self, request: LoopRequest<'_, 'g>) -> Result<Finished<'g>> {
        let values = request.first.iter().map(|first| Ok((first.dtype()?, first.is_weak())));
        let values = values.collect::<Result<Vec<_>>>()?;
        if !(1..=MOST_CARRIED).contains(&values.iter().map(|each| part_count(each.0)).sum()) {
            fail!(Value, "a loop carries from 1 to {MOST_CARRIED} real values");
        }
        let mut types = CarriedTypes { values, lanes: Shape::new(), open: OpenAxes::NONE };
        let mut sequences = Vec::new();
        let mut keys = None;
        let (turns, axis) = match request.course {
            Course::Counted(turns) => (turns, None),
            Course::Along { sequences: ref given, axis, order, keeps_every } => {
                types.lanes = given[0].shape();
                let rank = types.lanes.len();
                let along = LoopAxis { from_last: rank - 1 - axis, order };
                let turns = types.lanes.remove(axis);
                // As much memory is taken by the results anyway.
                let may_store = keeps_every && types.lanes.iter().product::<u64>() < FEW_LANES;
                let is_carried =
                    self.settings.carries_recurrences && rank == 1 && order == WalkOrder::Forward;
                if is_carried && self.lacks_lengths(given[0].open()) {
                    let key = self.group_key(&given[0].shape(), given[0].open())?;
                    keys = Some(key.map_or_else(|| self.constant(0, Width::W64), |key| key.exact));
                }
                for sequence in given {
                    types.open = types.open | sequence.open().without(&[axis], rank);
                    sequences.push(match keys {
                        Some(_) => sequence.clone(),
                        None => sequence.map_parts(self, |x| walkable(x, along, may_store))?,
                    });
                }
                (turns, Some(along))
            }
        };
        request.first.iter().try_for_each(|first| types.admit(self, first))?;

        // A type may pass through every carried value in turn. Only a body that reshapes never settles.
        for _ in 0..16 + 2 * request.first.len() {
            let trial = self.try_body(&request, &sequences, &types)?;
            let wider = types.widened(self, &trial)?;
            if wider == types {
                return trial.finish(self, types, turns, axis, keys);
            }
            types = wider;
        }
        Err(not_elementwise())
    }

    fn try_body<'g>(
        &'g self,
        request: &LoopRequest<'_, 'g>,
        sequences: &[TermValue<'g>],
        types: &CarriedTypes,
    ) -> Result<Trial<'g>> {
        let mut body = Body::new(self);
        let mut arguments = Vec::new();
        for (first, &(dtype, weak)) in request.first.iter().zip(&types.values) {
            // Only what has no axes stays weak, and an integer only while it is known.
            if weak && dtype.is_integer() && matches!(first, TermValue::Integer(..)) {
                arguments.push(first.clone());
                continue;
            }
            let (lanes, open) =
                if weak { (&[][..], OpenAxes::NONE) } else { (&types.lanes[..], types.open) };
            let stand_in = |part: Real<'g>| {
                let role = Role::Carried(part.dtype);
                let word = body.placeholder(carried_word(part), role, lanes, open);
                Real { weak, ..Real::new(self, part.dtype, word).canonical() }
            };
            let parts: Vec<_> = first.parts(self, dtype)?.into_iter().map(stand_in).collect();
            arguments.push(TermValue::from_parts(&parts));
        }
        for sequence in sequences {
            arguments.push(sequence.map_parts(self, |x| {
                let mut stand_in =
                    |id| body.placeholder(id, Role::Walked, &types.lanes, types.open);
                let raw = stand_in(x.raw);
                let exact = if x.exact == x.raw { raw } else { stand_in(x.exact) };
                Ok(Real { raw, ..Real::new(self, x.dtype, exact) })
            })?);
        }

        let earlier = self.checks.borrow().len();
        let until = request.until.map(|test| test(&arguments)).transpose()?;
        let checks_of_test = self.checks.borrow().len() - earlier;
        let next = (request.body)(&arguments)?;
        let checks = self.checks.borrow_mut().split_off(earlier);
        arguments.truncate(request.first.len());
        if next.len() != arguments.len() {
            let [carried, given] = [arguments.len(), next.len()];
            fail!(Type, "the loop carries {carried} values, but its body gives {given}");
        }
        Ok(Trial { body, carried: arguments, until, next, checks, checks_of_test })
    }
}

/// A sequence whose every load has one stride along the axis. If `may_store`, work that the loop's few
/// lanes would be slow at is done beforehand.
fn walkable(x: Real, along: LoopAxis, may_store: bool) -> Result<Real> {
    let shape = x.shape();
    x.need_closed_axis(along.among(shape.len()))?;
    let ids = reachable(&x.graph.nodes.borrow(), &[x.exact, x.raw], |node| node.host);
    let is_slow = ids.len() > CHEAP_SEQUENCE || x.graph.node(x.exact).costly;
    let mut is_even = true;
    for id in ids {
        if let NodeKind::Load(view) = x.graph.node(id).kind {
            is_even &= along.is_even(&view.layout.broadcast_to(&shape)?)?;
        }
    }
    if !is_even || may_store && is_slow { x.stored() } else { Ok(x) }
}

impl<'g> Trial<'g> {
    /// Makes the body code of its own.
    fn finish(
        mut self,
        graph: &'g Builder,
        types: CarriedTypes,
        turns: u64,
        axis: Option<LoopAxis>,
        keys: Option<Id>,
    ) -> Result<Finished<'g>> {
        let mut variables = Vec::new();
        let mut next = Vec::new();
        for (old, new) in self.carried.iter().zip(&self.next) {
            variables.extend(old.parts(graph, old.dtype()?)?.iter().map(|part| part.raw));
            next.extend(new.parts(graph, old.dtype()?)?.into_iter().map(carried_word));
        }

        // A check on what varies becomes a flag that the loop carries, and that is checked after it.
        let mut flagged = Vec::new();
        for (place, (index, error)) in self.checks.into_iter().enumerate() {
            let source = graph.temporaries.borrow()[index].source.clone();
            if self.body.variation(&source.operands()) == Variation::Fixed {
                graph.checks.borrow_mut().push((index, error));
                continue;
            }
            let Source::Fold { fold: Fold::Max, operands, .. } = source else {
                return Err(not_elementwise());
            };
            let fault = Real::new(graph, DType::I32, operands[0]).gt(0.0);
            let role = Role::Carried(DType::Bool);
            let clear = graph.constant(0, Width::W32);
            let flag = self.body.placeholder(clear, role, &types.lanes, types.open);
            flagged.push((variables.len(), error));
            variables.push(flag);
            next.push(carried_word(Real::new(graph, DType::Bool, flag) | fault));
            if place < self.checks_of_test {
                // A lane that left would not set the flag.
                self.until = self.until.map(|until| until & !fault);
            }
        }
        let until = self.until.map(|until| graph.truth(until.exact, Width::W64));

        let mut body = self.body;
        if body.variation(&[&next[..], until.as_slice()].concat()) == Variation::AcrossLanes {
            return Err(not_elementwise());
        }
        for variable in variables {
            body.step(variable);
        }
        if let Some(until) = until {
            let truth = body.step(until);
            body.code.push_control(Control::Leave, &[truth]);
        }
        body.code.results = next.into_iter().map(|id| body.step(id)).collect();
        let program = Arc::new(Loop { body: body.code, roles: body.roles, turns, axis });
        let finished = Finished { graph, program, operands: body.operands, types, keys };
        for (flag, error) in flagged {
            finished.word(Kept::Last(flag))?.forbid(error)?;
        }
        Ok(finished)
    }
}

impl<'g> Finished<'g> {
    /// A carried value after the last turn.
    pub fn last(&self, index: usize) -> Result<TermValue<'g>> {
        self.value(index, Kept::Last)
    }

    /// A carried value after each turn along the axis.
    pub fn every(&self, index: usize) -> Result<TermValue<'g>> {
        self.value(index, Kept::Every)
    }

    fn value(&self, index: usize, kept: fn(usize) -> Kept) -> Result<TermValue<'g>> {
        let counts = |end: usize| self.types.values[..end].iter().map(|each| part_count(each.0));
        let words = counts(index).sum::<usize>()..counts(index + 1).sum();
        let parts = words.map(|word| self.word(kept(word))).collect::<Result<Vec<_>>>()?;
        Ok(TermValue::from_parts(&parts))
    }

    fn word(&self, result: Kept) -> Result<Real<'g>> {
        let CarriedTypes { lanes, open, .. } = &self.types;
        let can_be_carried =
            matches!(result, Kept::Every(_)) && lanes.is_empty() && !self.program.gathers();
        if self.keys.is_some() && !can_be_carried {
            fail!(Shape, "this loop needs the length of its axis, which is unknown");
        }
        let (index, shape, open) = match (result, self.program.axis) {
            (Kept::Last(index), _) => (index, lanes.clone(), *open),
            (Kept::Every(index), Some(axis)) => {
                let mut flags: Vec<_> = open.flags(lanes.len()).collect();
                flags.insert(axis.among(lanes.len() + 1), self.keys.is_some());
                (index, axis.inserted(lanes, self.program.turns), OpenAxes::from_flags(flags))
            }
            (Kept::Every(_), None) => unreachable!("only a loop along an axis keeps every value"),
        };
        let Role::Carried(dtype) = self.program.roles[index] else {
            unreachable!("the carried operands come first")
        };
        let program = self.program.clone();
        let operands = self.operands.iter().copied().chain(self.keys).collect();
        let source = Source::Loop { program, operands, result };
        let temporary = Temporary { source, width: Width::holding(dtype.size()), shape };
        Ok(Real::new(self.graph, dtype, self.graph.open_temporary(temporary, open)?.1))
    }
}
