//! The control steps of a lane program. Every block has a mask, which says which lanes are in it,
//! and is left when none is. Spare lanes are copies of the first throughout.

use isobit_ir::graph::Control;
use isobit_ir::plan::StepKind;
use isobit_math::exact_sum::{Moments, Precision, Statistic};
use isobit_math::op::Op;
use isobit_math::{Number, Width};
use isobit_simd::{Routine, Span};

use super::Interpreter;
use super::program::Home;
use crate::Stopped;
use crate::threads::Watch;

/// The exact accumulators of some lanes. Only those that have been used exist.
#[derive(Default)]
pub struct Accumulators(Vec<Moments>);

impl Accumulators {
    fn get(&mut self, number: usize) -> &mut Moments {
        if self.0.len() <= number {
            self.0.resize_with(number + 1, Moments::default);
        }
        &mut self.0[number]
    }

    /// [`Control::Push`] in one lane.
    pub fn push(&mut self, number: usize, statistic: Statistic, [clear, x, y]: [u64; 3]) {
        let moments = self.get(number);
        if clear != 0 {
            moments.clear();
        }
        moments.push(statistic, f64::from_bits(x), f64::from_bits(y));
    }

    /// [`Control::Round`] in one lane.
    pub fn round(&mut self, number: usize, statistic: Statistic, count: u64) -> u64 {
        let moments = self.get(number);
        moments.count = count;
        moments.round(statistic, Precision::Double, false).to_bits()
    }
}

/// A lane's word of a tile or of a group, which repeats.
#[inline]
fn at(words: Span, lane: usize) -> u64 {
    words.get(if 8 * lane < words.len() { lane } else { 0 })
}

impl<'a> Interpreter<'a> {
    /// Runs the control step `index`, and gives the step that comes next.
    pub(super) fn control(
        &mut self,
        index: usize,
        control: Control,
        operands: &[usize],
        watch: Option<&Watch>,
    ) -> Result<usize, Stopped> {
        let head = self.stage.program.instructions[index].block;
        let outer = head.map(|head| self.mask(head));
        match (control, head) {
            (Control::Variable, _) => self.assign(None, operands[0], index),
            (Control::Assign, _) => self.assign(outer, operands[1], operands[0]),
            (Control::If, _) => {
                let truth = self.value(operands[0]);
                self.apply(Op::And, &[truth, outer.unwrap_or(truth)], self.mask(index));
                return Ok(self.inside_or_after(index, index));
            }
            (Control::Loop, _) => {
                self.spread(index, 0);
                match outer {
                    Some(outer) => self.apply(Op::Or, &[outer; 2], self.mask(index)),
                    None => self.apply(Op::IntEqual, &[self.home(index); 2], self.mask(index)),
                }
                return Ok(self.begin_turn(index));
            }
            (Control::Leave, Some(head)) => {
                // Of zeros and ones, `truth < mask` is `mask` and not `truth`.
                let mask = self.mask(head);
                self.apply(Op::LessUnsigned, &[self.value(operands[0]), mask], mask);
                return Ok(self.inside_or_after(head, index));
            }
            (Control::End, Some(head)) if self.is_loop(head) => {
                watch.map_or(Ok(()), |watch| watch.count(1))?;
                self.spread(head, at(self.home(head), 0) + 1);
                return Ok(self.begin_turn(head));
            }
            (Control::Read | Control::Write | Control::Store(_), _) => {
                self.access(index, control, operands, outer);
            }
            (Control::Push | Control::Round, _) => self.accumulate(index, operands, outer),
            _ => {}
        }
        Ok(index + 1)
    }

    fn is_loop(&self, head: usize) -> bool {
        matches!(self.stage.stage.code.steps[head].kind, StepKind::Control(Control::Loop, _))
    }

    fn mask(&self, head: usize) -> Span<'a> {
        self.tile(self.stage.program.instructions[head].mask)
    }

    fn apply(&self, op: Op, operands: &[Span], out: Span) {
        self.apply_at(Width::W64, op, operands, out);
    }

    fn apply_at(&self, width: Width, op: Op, operands: &[Span], out: Span) {
        Routine::operation(self.stage.cpu.isa, op, width).run(|i| operands[i], out, self.padded);
    }

    /// Copies a step's words to a variable, in the lanes of `mask` or in all.
    fn assign(&self, mask: Option<Span<'a>>, value: usize, variable: usize) {
        let width = self.width(variable);
        let from = self.value(value);
        let to = self.home(variable);
        let Some(mut mask) = mask else { return self.apply_at(width, Op::Or, &[from, from], to) };
        if width == Width::W32 {
            let narrowing = Routine::conversion(self.stage.cpu.isa, Number::U64, Number::U32);
            self.convert(narrowing, mask, self.spare(0));
            mask = self.spare(0);
        }
        self.apply_at(width, Op::Select, &[mask, from, to], to);
    }

    /// The step after `index` if some lane is in the block, else the step after the block.
    fn inside_or_after(&self, head: usize, index: usize) -> usize {
        match self.active(Some(self.mask(head)), self.count).next() {
            Some(_) => index + 1,
            None => self.stage.program.instructions[head].end + 1,
        }
    }

    /// Takes the lanes that have made all their turns out of a loop.
    fn begin_turn(&self, head: usize) -> usize {
        let count = self.stage.stage.code.steps[head].kind.operands()[0];
        self.apply(Op::IntLess, &[self.home(head), self.value(count)], self.spare(0));
        self.apply(Op::And, &[self.mask(head), self.spare(0)], self.mask(head));
        self.inside_or_after(head, head)
    }

    /// Those of the first `lanes` that are in `mask`.
    fn active(
        &self,
        mask: Option<Span<'a>>,
        lanes: usize,
    ) -> impl Iterator<Item = usize> + use<'a> {
        (0..lanes).filter(move |&lane| mask.is_none_or(|mask| at(mask, lane) != 0))
    }

    /// Where a lane has its word or accumulator `offset` of an array or accumulator.
    fn lane_place(&self, object: usize, offset: u64, lane: usize) -> usize {
        let Home::Lane(first) = self.stage.program.instructions[object].home else {
            unreachable!("a graph indexes only arrays and accumulators")
        };
        (first + offset as usize) * self.stage.program.tile + lane
    }

    fn access(&self, index: usize, control: Control, operands: &[usize], mask: Option<Span<'a>>) {
        let second = self.value(operands[1]);
        let place = |lane| self.lane_place(operands[0], at(second, lane), lane);
        match control {
            Control::Read => {
                let out = self.home(index);
                (0..self.padded)
                    .for_each(|lane| out.set(lane, self.arrays.get::<u64>(place(lane))));
            }
            Control::Store(gather) => {
                let (buffer, element) = self.stage.stage.gathers[gather];
                let (span, origin) = self.memory.locate(buffer, element.size());
                let offsets = self.value(operands[0]);
                let words = self.whole(operands[1]);
                for lane in self.active(mask, self.count) {
                    let word: [u64; 1] = match self.width(operands[1]) {
                        Width::W32 => [words.get::<u32>(lane).into()],
                        Width::W64 => [words.get(lane)],
                    };
                    let to = origin + at(offsets, lane) as i64;
                    span.copy_strided((to, 1), Span::new(&word), (0, 1), 1, element.size());
                }
            }
            _ => {
                let value = self.value(operands[2]);
                for lane in self.active(mask, self.padded) {
                    self.arrays.set(place(lane), at(value, lane));
                }
            }
        }
    }

    /// A `Push` or a `Round`.
    fn accumulate(&mut self, index: usize, operands: &[usize], mask: Option<Span<'a>>) {
        let StepKind::Control(Control::Accumulator(statistic), _) =
            self.stage.stage.code.steps[operands[0]].kind
        else {
            unreachable!("a graph pushes only to accumulators")
        };
        for lane in self.active(mask, self.padded) {
            let number = self.lane_place(operands[0], 0, lane);
            if let [_, count] = *operands {
                let count = at(self.value(count), lane);
                self.home(index).set(lane, self.accumulators.round(number, statistic, count));
            } else {
                let terms = [1, 2, 3].map(|operand| at(self.value(operands[operand]), lane));
                self.accumulators.push(number, statistic, terms);
            }
        }
    }
}
