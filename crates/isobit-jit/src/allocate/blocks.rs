//! The allocator at the edges of loops and branches.

use super::Allocator;
use super::registers::Held;
use crate::instruction::{Instruction, Operation, Test};
use crate::machine::{Label, Location, Step};

pub struct OpenLoop {
    head: u32,
    pub end: u32,
    top: Label,
    /// The registers at the start of a turn.
    turn: Vec<Held>,
    exit: Label,
    /// The registers after the loop, once something has left it.
    after: Option<Vec<Held>>,
}

pub struct OpenBranch {
    join: Label,
    /// The registers of the path that skips it.
    skipped: Vec<Held>,
    is_out_of_line: bool,
}

impl Allocator {
    fn new_label(&mut self) -> Label {
        self.labels += 1;
        self.labels - 1
    }

    /// A state for a label at position `at` that other paths reach too. They may have assigned to any
    /// variable.
    fn joined(&self, mut state: Vec<Held>, at: u32) -> Vec<Held> {
        state.retain(|held| self.ranges.ends[held.node.index()] > at);
        state.iter_mut().for_each(|held| held.is_dirty |= self.file.is_variable(held.node));
        state
    }

    /// Notes the innermost loop's registers at the start of a turn, or forgets them.
    fn mark_turn(&mut self, is_current: bool) {
        self.turn_set = 0;
        for held in self.loops.last().map_or(&[][..], |inner| &inner.turn) {
            self.turn_registers[held.node.index()] = is_current.then_some(held.register);
            self.turn_set |= held.register.bit();
        }
    }

    pub(super) fn begin_loop(&mut self) {
        let head = self.position;
        let mut residents = self.residents.remove(&head).expect("every loop has been planned");
        let mut others = self.file.snapshot();
        others.retain(|held| !residents.nodes.contains(&held.node));
        others.sort_by_key(|held| self.next_uses[held.node.index()]);
        for held in others {
            match &mut residents.spare[held.register.class() as usize] {
                0 => self.file.evict(held),
                spare => *spare -= 1,
            }
        }
        for node in residents.nodes {
            if self.file.register_of(node).is_none() {
                let register = self.acquire_for(node, 0);
                self.file.load(register, node);
            }
        }
        // What never changes is saved once here, and not in each turn that evicts it.
        for held in self.file.snapshot() {
            if !self.file.is_variable(held.node) {
                self.file.save(held);
            }
        }
        let turn = self.joined(self.file.snapshot(), head);
        self.file.adopt(&turn);
        let top = self.new_label();
        let exit = self.new_label();
        self.file.steps.push(Step::LoopLabel(top));
        self.mark_turn(false);
        let end = self.structure.ends[head as usize];
        self.loops.push(OpenLoop { head, end, top, turn, exit, after: None });
        self.mark_turn(true);
    }

    pub(super) fn end_loop(&mut self) {
        self.mark_turn(false);
        let inner = self.loops.pop().expect("a loop is open");
        self.mark_turn(true);
        self.file.emit_moves_to(&inner.turn, |node| self.ranges.starts[node.index()] < inner.head);
        self.file.steps.extend([Step::Jump(inner.top), Step::Label(inner.exit)]);
        // A loop that nothing leaves is followed by code that never runs.
        self.file.adopt(inner.after.as_deref().unwrap_or(&[]));
    }

    pub(super) fn branch(
        &mut self,
        instruction: &Instruction,
        test: Test,
        operands: [Location; 2],
    ) {
        let jump = |test, to| Step::Branch { test, width: instruction.width, operands, to };
        if let Operation::Leave(_) = instruction.operation {
            let to = self.way_out();
            return self.file.steps.push(jump(test, to));
        }
        let join = self.new_label();
        let is_out_of_line = matches!(instruction.operation, Operation::Rarely(_))
            && self.structure.rare_heads[self.position as usize] == 0;
        if is_out_of_line {
            let body = self.new_label();
            self.file.steps.push(jump(test, body));
            std::mem::swap(&mut self.file.steps, &mut self.set_aside);
            self.file.steps.push(Step::Label(body));
        } else {
            self.file.steps.push(jump(test.opposite(), join));
        }
        self.branches.push(OpenBranch { join, skipped: self.file.snapshot(), is_out_of_line });
    }

    /// The label to jump to, to leave the innermost loop from here.
    fn way_out(&mut self) -> Label {
        let mut inner = self.loops.pop().expect("a loop is open");
        let after = inner.after.get_or_insert_with(|| self.joined(self.file.snapshot(), inner.end));
        let start = self.file.steps.len();
        self.file.emit_moves_to(after, |node| self.ranges.ends[node.index()] > inner.end);
        let exit = inner.exit;
        self.loops.push(inner);
        if self.file.steps.len() == start {
            return exit;
        }
        let label = self.new_label();
        self.exits.push(Step::Label(label));
        self.exits.extend(self.file.steps.drain(start..));
        self.exits.push(Step::Jump(exit));
        label
    }

    pub(super) fn end_branch(&mut self) {
        let branch = self.branches.pop().expect("a branch is open");
        let state = self.joined(branch.skipped, self.position);
        self.file.emit_moves_to(&state, |node| self.ranges.ends[node.index()] > self.position);
        if branch.is_out_of_line {
            self.file.steps.push(Step::Jump(branch.join));
            std::mem::swap(&mut self.file.steps, &mut self.set_aside);
        }
        self.file.steps.push(Step::Label(branch.join));
        self.file.adopt(&state);
    }
}
