//! What the allocator learns of a program beforehand: which instructions are needed, how long each
//! node lives, and when it is next used. A position is the index of an instruction.

use crate::instruction::{Instruction, Node, Operation, Origin, Program};

/// A position after every other.
pub const NEVER: u32 = u32::MAX;

/// The blocks of a program.
pub struct Structure {
    /// For each position, that of the head of the innermost block around it.
    pub heads: Vec<u32>,
    /// For each head, the position of its end.
    pub ends: Vec<u32>,
    /// For each position, that of the outermost rare block around it, or 0.
    pub rare_heads: Vec<u32>,
}

impl Structure {
    pub fn new(instructions: &[Instruction]) -> Self {
        let count = instructions.len();
        let mut structure = Self {
            heads: Vec::with_capacity(count),
            ends: vec![0; count],
            rare_heads: Vec::with_capacity(count),
        };
        let mut head = 0;
        let mut rare_head = 0;
        for (position, instruction) in (0..).zip(instructions) {
            structure.heads.push(head);
            structure.rare_heads.push(rare_head);
            match instruction.operation {
                Operation::Rarely(_) if rare_head == 0 => {
                    head = position;
                    rare_head = position;
                }
                Operation::Loop | Operation::If(_) | Operation::Rarely(_) => head = position,
                Operation::EndLoop | Operation::EndIf => {
                    structure.ends[head as usize] = position;
                    if rare_head == head {
                        rare_head = 0;
                    }
                    head = structure.heads[head as usize];
                }
                _ => {}
            }
        }
        structure
    }
}

/// For each node, the positions between which it holds a value.
pub struct Ranges {
    /// Its first definition; 0 for a constant or an argument.
    pub starts: Vec<u32>,
    /// Its last use, or the end of the outermost loop that carries it to that use.
    pub ends: Vec<u32>,
}

impl Ranges {
    pub fn new(program: &Program, structure: &Structure) -> Self {
        let mut starts = vec![0; program.nodes.len()];
        let mut ends = vec![0; program.nodes.len()];
        let mut loops = Vec::new();
        for (position, instruction) in (0..).zip(&program.instructions) {
            let result = Some(instruction.result).filter(|result| result.is_allocated());
            if let Some(result) = result.filter(|result| starts[result.index()] == 0) {
                starts[result.index()] = position;
            }
            for node in instruction.uses().map(|(_, node)| node).chain(result) {
                let start = starts[node.index()];
                let carrier = loops.get(loops.partition_point(|&head| head < start));
                let end = carrier.map_or(position, |&head| structure.ends[head as usize]);
                ends[node.index()] = end.max(ends[node.index()]);
            }
            match instruction.operation {
                Operation::Loop => loops.push(position),
                Operation::EndLoop => _ = loops.pop(),
                _ => {}
            }
        }
        Self { starts, ends }
    }
}

impl Program {
    pub fn is_variable(&self, node: Node) -> bool {
        self.nodes[node.index()].origin == Origin::Variable
    }

    /// Drops the instructions whose results nothing uses.
    pub fn remove_dead(&mut self) {
        let mut is_used = vec![false; self.nodes.len()];
        let mut kept = Vec::with_capacity(self.instructions.len());
        for instruction in self.instructions.iter().rev() {
            let result = instruction.result;
            let has_effect = result == Node::NONE || instruction.operation == Operation::Call;
            if has_effect || is_used[result.index()] || self.is_variable(result) {
                instruction.uses().for_each(|(_, node)| is_used[node.index()] = true);
                kept.push(*instruction);
            }
        }
        kept.reverse();
        self.instructions = kept;
    }

    /// Uses a variable in the place of a copy of it, where it is not assigned while the copy lives.
    pub fn read_variables_in_place(&mut self) {
        let ranges = Ranges::new(self, &Structure::new(&self.instructions));
        let mut names: Vec<_> = (0..self.nodes.len() as u32).map(Node).collect();
        let mut next_assignments = vec![NEVER; self.nodes.len()];
        for (position, instruction) in self.instructions.iter().enumerate().rev() {
            let Instruction { operation, result, operands: [source, ..], .. } = *instruction;
            if self.is_variable(result) {
                next_assignments[result.index()] = position as u32;
            } else if operation == Operation::Copy
                && ranges.ends[result.index()] <= next_assignments[source.index()]
            {
                names[result.index()] = source;
            }
        }
        self.instructions.retain_mut(|instruction| {
            instruction.operands = instruction.operands.map(|operand| names[operand.index()]);
            instruction.operation != Operation::Copy
                || names[instruction.result.index()] != instruction.operands[0]
        });
    }
}

/// What becomes of an instruction's nodes after it.
#[derive(Clone, Copy)]
pub struct Afterwards {
    /// For each operand, its next use.
    pub next_uses: [u32; 4],
    pub result_use: u32,
    /// A bit for each operand whose value is not read again.
    pub dying: u8,
}

/// When the nodes are used. A use in a rare block counts only for a node that is defined there.
pub struct Uses {
    /// For each position.
    pub afterwards: Vec<Afterwards>,
    /// For each node, its first use.
    pub first: Vec<u32>,
    /// For each node, a variable that it is assigned to, or `NONE`.
    pub destinations: Vec<Node>,
}

impl Uses {
    pub fn new(program: &Program, structure: &Structure, ranges: &Ranges) -> Self {
        let mut next = vec![NEVER; program.nodes.len()];
        let mut destinations = vec![Node::NONE; program.nodes.len()];
        // For each variable, the assignment that comes before any further use.
        let mut overwrites = vec![NEVER; program.nodes.len()];
        let mut next_leave = NEVER;
        let mut afterwards = Vec::with_capacity(program.instructions.len());
        for (index, instruction) in program.instructions.iter().enumerate().rev() {
            let position = index as u32;
            let result = instruction.result;
            if matches!(instruction.operation, Operation::Leave(_)) {
                next_leave = position;
            }
            if program.is_variable(result) {
                overwrites[result.index()] = position;
                destinations[instruction.operands[0].index()] = result;
            }
            let next_uses = instruction.operands.map(|operand| next[operand.index()]);
            let mut dying = 0;
            for (at, node) in instruction.uses() {
                let overwrite = overwrites[node.index()];
                let is_overwritten = overwrite < next_leave
                    && structure.heads[overwrite as usize] == structure.heads[index];
                dying |= u8::from(is_overwritten || ranges.ends[node.index()] == position) << at;
            }
            afterwards.push(Afterwards { next_uses, result_use: next[result.index()], dying });
            for (_, node) in instruction.uses() {
                overwrites[node.index()] = NEVER;
                if ranges.starts[node.index()] >= structure.rare_heads[index] {
                    next[node.index()] = position;
                }
            }
        }
        afterwards.reverse();
        Self { afterwards, first: next, destinations }
    }
}
