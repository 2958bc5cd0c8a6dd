//! Loops in which each lane walks a line of adjacent elements, as a recurrence along the last axis does.
//!
//! A gather or scatter at each turn would take several cycles for each lane. Instead, a register's worth
//! of every line moves at once, through a transposition and a buffer that has a row for each turn.

use isobit_ir::graph::{Control, word};
use isobit_ir::plan::StepKind;
use isobit_jit::{Address, Builder, Condition, Scalar, ScalarOperation, Vector};
use isobit_math::op::Op;
use isobit_math::{Number, Width};

use super::columns::{Columns, adjacent_lanes};
use super::generate::Generator;

/// The bytes by which prefetches lead in each line. The processor follows fewer streams than there are.
const BYTES_AHEAD: i32 = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Transfer {
    Read,
    Write,
}

/// A gather or store whose offsets are the loop's turn, plus a first one for each lane.
#[derive(Clone, Copy)]
pub(super) struct Line {
    step: usize,
    transfer: Transfer,
    gather: usize,
    /// The steps of the loop, and of its count.
    head: usize,
    count: usize,
    element: Number,
    /// The turns of one block: a register's lanes.
    side: usize,
    /// The lanes of a row, which repeat if a register has more than the program.
    lanes: usize,
    /// Where each lane's first offset is.
    firsts: Address,
    /// Where the block's words are, turn after turn.
    rows: Address,
}

impl Line {
    fn word(&self) -> Number {
        word(Width::holding(self.element.size()))
    }

    /// The address of the row for a turn of the block.
    fn row(&self, builder: &mut Builder, phase: Scalar) -> Address {
        self.rows.at(builder.shift_left(phase, self.lanes.ilog2()), self.word().size())
    }

    /// Moves a block between the rows and the lines, from the turn `start` on. It has `side` turns, or
    /// the `few` that are left.
    fn move_block(
        &self,
        builder: &mut Builder,
        origin: Address,
        start: Scalar,
        few: Option<Scalar>,
    ) {
        let Self { element, side, .. } = *self;
        let word = self.word();
        let block = Address::from(builder.address_of(origin.at(start, element.size())));
        let lanes = builder.integer(self.lanes as i64);
        builder.count_to(lanes, side as i64, |builder, lane| {
            let pitch = self.lanes * word.size();
            let row = |turn: usize| self.rows.at(lane, word.size()).plus((turn * pitch) as i32);
            let line = |builder: &mut Builder, place: usize| {
                let first = self.firsts.at(lane, 8).plus(8 * place as i32);
                let address = block.at(builder.load_scalar(first, Number::I64), element.size());
                builder.prefetch(address.plus(BYTES_AHEAD));
                address
            };
            let load = |place| match (self.transfer, few) {
                (Transfer::Write, _) => builder.load(row(place), word, side),
                (Transfer::Read, None) => {
                    let address = line(builder, place);
                    builder.load(address, element, side)
                }
                (Transfer::Read, Some(count)) => {
                    let address = line(builder, place);
                    builder.load_first(address, element, side, count)
                }
            };
            let mut square: Vec<_> = (0..side).map(load).collect();
            builder.transpose(&mut square);
            for (place, words) in square.into_iter().enumerate() {
                if self.transfer == Transfer::Read {
                    builder.store(row(place), word, words);
                    continue;
                }
                let address = line(builder, place);
                match few {
                    None => builder.store(address, element, words),
                    Some(count) => builder.store_first(address, element, words, count),
                }
            }
        });
    }
}

impl Generator<'_> {
    /// Finds the lines and [`Columns`] of a loop that is in no block. Reading ahead and writing late is sound only if
    /// every lane takes every turn.
    pub(super) fn find_lines(&mut self, head: usize, count: usize) {
        let steps = &self.key.code.steps;
        let blocks = &self.flow.blocks;
        let own: Vec<_> =
            (head..steps.len()).filter(|&step| blocks.around(step).next() == Some(head)).collect();
        let is = |step: usize, wanted| matches!(steps[step].kind, StepKind::Control(own, _) if own == wanted);
        if self.flow.diverges[head] || own.iter().any(|&step| is(step, Control::Leave)) {
            return;
        }
        let is_only_store =
            |gather| (0..steps.len()).filter(|&at| is(at, Control::Store(gather))).count() == 1;
        for step in own {
            let (transfer, gather, offsets) = match steps[step].kind {
                StepKind::Gather(gather, offsets) => (Transfer::Read, gather, offsets),
                StepKind::Control(Control::Store(gather), ref operands)
                    if is_only_store(gather) =>
                {
                    (Transfer::Write, gather, operands[0])
                }
                _ => continue,
            };
            let StepKind::Op(Op::IntAdd, terms) = &steps[offsets].kind else { continue };
            let first = terms[0];
            let is_fixed = first < head && !is(first, Control::Variable);
            if !is_fixed || !self.flow.varies[first] {
                continue;
            }
            if let StepKind::Op(Op::IntMultiply, factors) = &steps[terms[1]].kind
                && let [turn, stride] = factors[..]
                && turn == head
                && matches!(steps[stride].kind, StepKind::Parameter(_))
            {
                let firsts = self.vector(first);
                let adjacent = adjacent_lanes(&mut self.builder, firsts);
                let first = self.builder.first_lane(firsts);
                self.columns.push(Columns { step, gather, head, stride, first, adjacent });
            }
            if terms[1] != head {
                continue;
            }
            let element = self.key.gathers[gather];
            let width = Width::holding(element.size());
            let side = self.key.target.lanes(width);
            let lanes = self.key.lanes.max(side);
            let firsts = self.builder.buffer(8 * lanes);
            let rows = self.builder.buffer(side * lanes * width.size());
            let first = self.vector(first);
            let first = self.builder.repeated(first, lanes);
            self.builder.store(firsts, Number::U64, first);
            let line =
                Line { step, transfer, gather, head, count, element, side, lanes, firsts, rows };
            self.lines.push(line);
        }
    }

    /// The line that a step reads or writes, if it has one.
    pub(super) fn line(&self, step: usize) -> Option<Line> {
        self.lines.iter().find(|line| line.step == step).copied()
    }

    /// The lanes' elements at this turn.
    pub(super) fn read_line(&mut self, line: Line) -> Vector {
        let turn = self.scalar(line.head);
        let phase = self.builder.scalar_with(ScalarOperation::And, turn, line.side as i64 - 1);
        let [zero, side] = [0, line.side as i64].map(|value| self.builder.integer(value));
        self.builder.begin_if(Condition::Equal(phase, zero));
        let (origin, _) = self.buffer_of(line.gather);
        let count = self.scalar(line.count);
        let builder = &mut self.builder;
        let left = builder.scalar(ScalarOperation::Sub, count, turn);
        builder.begin_if(Condition::AtLeast(left, side));
        line.move_block(builder, origin, turn, None);
        builder.end();
        builder.begin_if(Condition::Less(left, side));
        line.move_block(builder, origin, turn, Some(left));
        builder.end();
        builder.end();
        let row = line.row(builder, phase);
        builder.load(row, line.word(), self.key.lanes)
    }

    /// Gives the lanes' elements at this turn the value of a step.
    pub(super) fn write_line(&mut self, line: Line, value: usize) {
        let turn = self.scalar(line.head);
        let value = self.vector(value);
        let value = self.builder.repeated(value, line.lanes);
        let last = self.builder.integer(line.side as i64 - 1);
        let phase = self.builder.scalar(ScalarOperation::And, turn, last);
        let row = line.row(&mut self.builder, phase);
        self.builder.store(row, line.word(), value);
        self.builder.begin_if(Condition::Equal(phase, last));
        let (origin, _) = self.buffer_of(line.gather);
        let start = self.builder.scalar(ScalarOperation::Sub, turn, last);
        line.move_block(&mut self.builder, origin, start, None);
        self.builder.end();
    }

    /// After the loop, writes the turns of its last block if that was not whole.
    pub(super) fn finish_lines(&mut self) {
        let lines = std::mem::take(&mut self.lines);
        for line in lines.into_iter().filter(|line| line.transfer == Transfer::Write) {
            let (origin, _) = self.buffer_of(line.gather);
            let count = self.scalar(line.count);
            let builder = &mut self.builder;
            let zero = builder.integer(0);
            let count = builder.scalar(ScalarOperation::Max, count, zero);
            let left = builder.scalar_with(ScalarOperation::And, count, line.side as i64 - 1);
            let start = builder.scalar(ScalarOperation::Sub, count, left);
            builder.begin_if(Condition::NotEqual(left, zero));
            line.move_block(builder, origin, start, Some(left));
            builder.end();
        }
    }
}
