//! A stage's code as calls of routines on registers, each of which holds one tile.

use isobit_ir::graph::word;
use isobit_ir::plan::{Stage, StepKind, Work};
use isobit_math::Number;
use isobit_math::op::{MAX_OPERANDS, Op};
use isobit_simd::{GROUP, Isa, Routine};

use crate::TILE;
use crate::lanes::LaneProgram;
use crate::pairing::paired;

/// Where a register's elements are.
#[derive(Clone, Copy, Debug)]
pub enum Register {
    /// One group of `Program::constants`, with this index and element size.
    Constant(usize, usize),
    /// These bytes of the thread's workspace: a tile, or one group of equal elements.
    Workspace(usize, usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Run(Routine),
    /// The stage's gather with this index.
    Gather(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub action: Action,
    pub operands: [usize; MAX_OPERANDS],
    pub out: usize,
}

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Group(pub [u64; GROUP]);

#[derive(Debug, Default)]
pub struct Program {
    pub registers: Vec<Register>,
    pub constants: Vec<Group>,
    /// The bytes of workspace that the registers take.
    pub workspace: usize,
    /// Each parameter's register and index.
    pub parameters: Vec<(usize, usize)>,
    /// The register and index of each load that is the same at every place.
    pub uniform_loads: Vec<(usize, usize)>,
    /// What is the same at every place, and so runs once.
    pub prologue: Vec<Instruction>,
    /// The register and index of each other load.
    pub loads: Vec<(usize, usize)>,
    pub body: Vec<Instruction>,
    /// The registers of the results; for a map, in the form in which they are stored.
    pub results: Vec<usize>,
    /// What stands in the place of all the rest, if the code has control steps.
    pub lanes: Option<LaneProgram>,
}

struct Assembler {
    isa: Isa,
    program: Program,
    /// Tile registers whose values are dead. The last is the likeliest to be in the cache.
    free: Vec<usize>,
}

impl Program {
    pub fn new(stage: &Stage, isa: Isa) -> Self {
        let code = &stage.code;
        if code.has_control() {
            return Self { lanes: Some(LaneProgram::new(stage, isa)), ..Self::default() };
        }
        let mut uniform = Vec::with_capacity(code.steps.len());
        for step in &code.steps {
            uniform.push(match &step.kind {
                StepKind::Load(index) => stage.loads[*index].is_uniform() && stage.size() > 0,
                other => other.operands().iter().all(|&operand| uniform[operand]),
            });
        }
        let steps = paired(code, &uniform);
        let mut last_use = vec![0; steps.len()];
        for (index, step) in steps.iter().enumerate() {
            step.iter().flat_map(StepKind::operands).for_each(|&operand| last_use[operand] = index);
        }
        code.results.iter().for_each(|&result| last_use[result] = usize::MAX);

        let mut assembler = Assembler { isa, program: Self::default(), free: Vec::new() };
        let (mut registers, mut reusable) = (vec![0; steps.len()], vec![false; steps.len()]);
        for (index, kind) in steps.iter().enumerate() {
            let Some(kind) = kind else { continue };
            let operands: Vec<_> = kind.operands().iter().map(|&step| registers[step]).collect();
            registers[index] =
                assembler.step(stage, kind, &operands, code.steps[index].double, uniform[index]);
            reusable[index] = !uniform[index] && !matches!(kind, StepKind::Load(_));
            for &operand in kind.operands() {
                if last_use[operand] == index && std::mem::take(&mut reusable[operand]) {
                    assembler.free.push(registers[operand]);
                }
            }
        }
        for (index, &result) in code.results.iter().enumerate() {
            let (double, mut register) = (code.steps[result].double, registers[result]);
            if uniform[result] {
                let copy = Action::Run(Routine::operation(isa, Op::Or, double));
                register = assembler.emit(copy, &[register; 2], word(double).size(), false);
            }
            if stage.work == Work::Map {
                register =
                    assembler.convert(word(double), stage.stores[index].element, register, false);
            }
            assembler.program.results.push(register);
        }
        assembler.program
    }
}

impl Assembler {
    fn step(
        &mut self,
        stage: &Stage,
        kind: &StepKind,
        operands: &[usize],
        double: bool,
        uniform: bool,
    ) -> usize {
        let size = word(double).size();
        match *kind {
            StepKind::Constant(word) => {
                self.program
                    .constants
                    .push(Group([if double { word } else { word << 32 | word }; GROUP]));
                self.register(Register::Constant(self.program.constants.len() - 1, size))
            }
            StepKind::Parameter(index) => {
                let register = self.fresh(size, true);
                self.program.parameters.push((register, index));
                register
            }
            StepKind::Load(index) => {
                let element = stage.loads[index].element;
                let register = self.fresh(element.size(), uniform);
                let loads =
                    if uniform { &mut self.program.uniform_loads } else { &mut self.program.loads };
                loads.push((register, index));
                self.convert(element, word(double), register, uniform)
            }
            StepKind::Gather(index, _) => {
                let element = stage.gathers[index].1;
                let register = self.emit(Action::Gather(index), operands, element.size(), uniform);
                self.convert(element, word(double), register, uniform)
            }
            StepKind::Op(op, _) => self.emit(
                Action::Run(Routine::operation(self.isa, op, double)),
                operands,
                size,
                uniform,
            ),
            StepKind::Convert(from, to, _) => self.convert(from, to, operands[0], uniform),
            StepKind::Control(..) => unreachable!("code with control steps is a lane program"),
        }
    }

    fn register(&mut self, register: Register) -> usize {
        self.program.registers.push(register);
        self.program.registers.len() - 1
    }

    fn fresh(&mut self, size: usize, uniform: bool) -> usize {
        let (start, len) = (self.program.workspace, if uniform { GROUP * size } else { TILE * 8 });
        // The gap keeps tiles from lying a whole page apart, where loads would wait for stores.
        self.program.workspace = (start + len + if uniform { 0 } else { 192 }).next_multiple_of(64);
        self.register(Register::Workspace(start, len))
    }

    fn emit(&mut self, action: Action, operands: &[usize], size: usize, uniform: bool) -> usize {
        let reused = if uniform { None } else { self.free.pop() };
        let out = reused.unwrap_or_else(|| self.fresh(size, uniform));
        let operands = std::array::from_fn(|i| operands[i.min(operands.len() - 1)]);
        let list = if uniform { &mut self.program.prologue } else { &mut self.program.body };
        list.push(Instruction { action, operands, out });
        out
    }

    fn convert(&mut self, from: Number, to: Number, register: usize, uniform: bool) -> usize {
        if from.size() == to.size() && from.is_float() == to.is_float() {
            return register;
        }
        let routine = Routine::conversion(self.isa, from, to)
            .expect("a graph converts floats only to and from words");
        self.emit(Action::Run(routine), &[register], to.size(), uniform)
    }
}
