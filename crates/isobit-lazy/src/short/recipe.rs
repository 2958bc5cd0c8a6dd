//! An elementwise function on operands of given types, as a list of steps that holds no shape.
//!
//! The steps are the nodes of the function's own graph, so they give the bits that a plan gives.

use std::sync::OnceLock;

use isobit::{DType, Input, Kind, Layout, Program, Scalar};
use isobit_ir::graph::{Buffer, Id, NodeKind, Source, reachable, word};
use isobit_ir::{Fold, Graph, Settings};
use isobit_math::op::{MAX_OPERANDS, Op};
use isobit_math::{Number, Width};
use isobit_simd::Routine;
use smallvec::SmallVec;

use super::host;
use crate::Function;

/// The most operands of a function that has a recipe.
pub const MOST_OPERANDS: usize = 3;
/// The most words and registers of a recipe. A complex power has about 700 words.
pub const MOST_WORDS: usize = 1024;
pub const MOST_REGISTERS: usize = 96;

const TYPES: usize = DType::ALL.len();
const FORMS: usize = 2 * TYPES + 4;

/// What a recipe knows of an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Array(DType),
    Element(DType),
    Bool,
    Integer,
    Float,
    Complex,
}

impl Form {
    #[inline]
    pub fn of_number(number: Scalar) -> Self {
        match number {
            Scalar::Bool(_) => Self::Bool,
            Scalar::Int(_) => Self::Integer,
            Scalar::Float(_) => Self::Float,
            Scalar::Complex(..) => Self::Complex,
        }
    }

    #[inline]
    fn index(self) -> usize {
        match self {
            Self::Bool => 0,
            Self::Integer => 1,
            Self::Float => 2,
            Self::Complex => 3,
            Self::Element(dtype) => 4 + dtype as usize,
            Self::Array(dtype) => 4 + TYPES + dtype as usize,
        }
    }

    /// An input of this form. One element long, nothing is broadcast and so nothing is hoisted.
    fn input(self) -> Option<Input> {
        Some(match self {
            Self::Array(dtype) | Self::Element(dtype) => {
                Input::Array(dtype, Layout::row_major(&[1]).ok()?)
            }
            Self::Bool => Input::Scalar(Scalar::Bool(true)),
            Self::Integer => Input::Scalar(Scalar::Int(3)),
            Self::Float => Input::Scalar(Scalar::Float(3.0)),
            Self::Complex => Input::Scalar(Scalar::Complex(3.0, 3.0)),
        })
    }
}

/// A step that is the same at every place. It gives the word with its own index.
pub enum WordStep {
    Constant(u64),
    /// The bits of an operand from `shift` on, under `mask`.
    Part {
        operand: u8,
        shift: u8,
        mask: u64,
    },
    Op(Op, Width, [u16; MAX_OPERANDS]),
    Convert(Number, Number, u16),
}

/// A step that fills a register with a value for each place of a tile.
pub enum TileStep {
    /// `size` bytes from `offset` in each element of an operand.
    Load { operand: usize, offset: usize, size: usize, to: usize },
    /// A word, in one group of places or in the whole tile.
    Repeat { word: usize, size: usize, fills_tile: bool, to: usize },
    /// A routine on registers whose values have `size` bytes. `repeats` marks those of one group.
    Run { routine: Routine, operands: [u8; MAX_OPERANDS], repeats: u8, size: usize, to: usize },
}

pub struct Recipe {
    pub dtype: DType,
    /// The type that a weak integer is given in. With f64 it stays weak.
    pub integers: DType,
    pub words: Vec<WordStep>,
    pub tiles: Vec<TileStep>,
    pub registers: usize,
    /// The parts of the result: registers if an operand is an array, and else words.
    pub results: SmallVec<[usize; 2]>,
    /// Likewise, a 32-bit value that is not 0 where the function fails.
    pub fault: Option<usize>,
}

/// The recipe for the forms that lead here, and the branches for one more operand.
#[derive(Default)]
struct Known {
    recipe: OnceLock<Option<Box<Recipe>>>,
    next: OnceLock<Box<[Known; FORMS]>>,
}

impl Recipe {
    /// That of a function with one result and no loop, if these operands are legal.
    #[inline]
    pub fn of(function: Function, forms: &[Form]) -> Option<&'static Self> {
        static FUNCTIONS: OnceLock<Vec<Known>> = OnceLock::new();
        let all = || {
            std::iter::repeat_with(Known::default).take(isobit_ir::signatures().count()).collect()
        };
        let mut known = &FUNCTIONS.get_or_init(all)[function.index()];
        for form in forms {
            let branches = || Box::new(std::array::from_fn(|_| Known::default()));
            known = &known.next.get_or_init(branches)[form.index()];
        }
        known.recipe.get_or_init(|| Self::new(function, forms).map(Box::new)).as_deref()
    }

    #[cold]
    fn new(function: Function, forms: &[Form]) -> Option<Self> {
        if !function.is_elementwise() {
            return None;
        }
        let as_given = graph_of(function, forms)?;
        let [output] = as_given.outputs() else { return None };
        // A graph is built for an integer's value, so the recipe takes it in the type that it meets.
        let met = if function.name() == "where" { forms.get(1..)? } else { forms };
        let integers = type_of_integers(met);
        let stand_in = if integers == DType::F64 { Form::Float } else { Form::Element(integers) };
        let replaced = |&form: &Form| if form == Form::Integer { stand_in } else { form };
        let forms: Vec<_> = forms.iter().map(replaced).collect();
        let graph = graph_of(function, &forms)?;
        let is_free = |(index, form): (usize, &Form)| match form {
            Form::Bool => graph.accepts_scalar(index, Scalar::Bool(false)),
            Form::Float => graph.accepts_scalar(index, Scalar::Float(0.0)),
            Form::Complex => graph.accepts_scalar(index, Scalar::Complex(0.0, 0.0)),
            _ => true,
        };
        let own = graph.outputs().first()?;
        let is_same = own.dtype == output.dtype && own.shape.iter().all(|&extent| extent == 1);
        if !is_same || !forms.iter().enumerate().all(is_free) {
            return None;
        }
        Lowering::new(&graph, &forms, integers).finish()
    }
}

fn graph_of(function: Function, forms: &[Form]) -> Option<Graph> {
    let names = ["a", "b", "c"].get(..forms.len())?;
    let program = Program::parse(&format!("{}({})", function.name(), names.join(", "))).ok()?;
    let inputs = names.iter().zip(forms).map(|(&name, form)| Some((name, form.input()?)));
    Graph::new(&program, &inputs.collect::<Option<Vec<_>>>()?, Settings::default()).ok()
}

/// The common type of some operands if that is an integer's, and else f64.
fn type_of_integers(forms: &[Form]) -> DType {
    let dtype = |form: &Form| match *form {
        Form::Array(dtype) | Form::Element(dtype) => dtype,
        Form::Bool | Form::Integer => DType::Bool,
        Form::Float | Form::Complex => DType::F64,
    };
    match forms.iter().map(dtype).fold(DType::Bool, DType::promote) {
        DType::Bool => DType::I64,
        common if common.kind() >= Kind::Float => DType::F64,
        common => common,
    }
}

/// Where a value is: a word, or the result of the tile step with this index.
#[derive(Clone, Copy)]
enum Place {
    Word(usize),
    Tile(usize),
}

struct Lowering<'a> {
    graph: &'a Graph,
    forms: &'a [Form],
    recipe: Recipe,
    /// For each tile step, the steps that it reads.
    reads: Vec<SmallVec<[usize; MAX_OPERANDS]>>,
}

impl<'a> Lowering<'a> {
    fn new(graph: &'a Graph, forms: &'a [Form], integers: DType) -> Self {
        let recipe = Recipe {
            dtype: graph.outputs()[0].dtype,
            integers,
            words: Vec::new(),
            tiles: Vec::new(),
            registers: 0,
            results: SmallVec::new(),
            fault: None,
        };
        Self { graph, forms, recipe, reads: Vec::new() }
    }

    /// The node that tells of a fault, if that is all that the graph's temporaries are for.
    fn fault(&self) -> Option<Option<Id>> {
        match (self.graph.temporaries(), self.graph.checks()) {
            ([], []) => Some(None),
            ([only], [_]) => match &only.source {
                Source::Fold { fold: Fold::Max, operands, .. } => Some(Some(operands[0])),
                _ => None,
            },
            _ => None,
        }
    }

    fn finish(mut self) -> Option<Recipe> {
        let nodes = self.graph.nodes();
        let parts = &self.graph.outputs()[0].parts;
        let fault = self.fault()?;
        let roots: Vec<_> = parts.iter().copied().chain(fault).collect();
        let used = reachable(nodes, &roots, |_| false);
        let mut uses = vec![0; nodes.len()];
        let operands = used.iter().flat_map(|&id| nodes[id].kind.operands());
        operands.chain(&roots).for_each(|&id| uses[id] += 1);
        let mut places = vec![None; nodes.len()];
        for id in used {
            let operands = nodes[id].kind.operands();
            let found: Option<Vec<_>> = operands.iter().map(|&id| places[id]).collect();
            let is_sole_use = operands.first().is_some_and(|&first| {
                uses[first] == 1 && matches!(nodes[first].kind, NodeKind::Op(..))
            });
            places[id] = Some(self.node(id, &found?, is_sole_use)?);
        }
        let stored = self.recipe.dtype.in_memory();
        for &id in parts {
            let width = nodes[id].width;
            let place = self.result(places[id]?, width);
            let (Place::Word(index) | Place::Tile(index)) =
                self.convert(word(width), stored, place)?;
            self.recipe.results.push(index);
        }
        if let Some(id) = fault {
            let (Place::Word(index) | Place::Tile(index)) = self.result(places[id]?, Width::W32);
            self.recipe.fault = Some(index);
        }
        self.assign_registers();
        let fits = self.recipe.words.len() <= MOST_WORDS && self.recipe.registers <= MOST_REGISTERS;
        fits.then_some(self.recipe)
    }

    fn has_arrays(&self) -> bool {
        self.forms.iter().any(|form| matches!(form, Form::Array(_)))
    }

    /// A value where results are kept.
    fn result(&mut self, place: Place, width: Width) -> Place {
        match place {
            Place::Word(word) if self.has_arrays() => self
                .tile(TileStep::Repeat { word, size: width.size(), fills_tile: true, to: 0 }, &[]),
            _ => place,
        }
    }

    fn word(&mut self, step: WordStep) -> Place {
        self.recipe.words.push(step);
        Place::Word(self.recipe.words.len() - 1)
    }

    fn tile(&mut self, step: TileStep, reads: &[usize]) -> Place {
        self.recipe.tiles.push(step);
        self.reads.push(reads.into());
        Place::Tile(self.reads.len() - 1)
    }

    fn part(&mut self, operand: usize, offset: usize, size: usize) -> Place {
        if let Form::Array(_) = self.forms[operand] {
            return self.tile(TileStep::Load { operand, offset, size, to: 0 }, &[]);
        }
        let mask = u64::MAX >> (64 - 8 * size);
        self.word(WordStep::Part { operand: operand as u8, shift: 8 * offset as u8, mask })
    }

    /// Lowers a node. With `is_sole_use`, its first operand is an operation that nothing else reads.
    fn node(&mut self, id: Id, operands: &[Place], is_sole_use: bool) -> Option<Place> {
        let node = &self.graph.nodes()[id];
        Some(match node.kind {
            NodeKind::Constant(value) | NodeKind::Pinned(value, _) => {
                self.word(WordStep::Constant(value))
            }
            NodeKind::Scalar(operand, part) => self.part(operand, 8 * part, 8),
            NodeKind::Load(ref view) => {
                let Buffer::Input(operand) = view.buffer else { return None };
                let size = view.element.size();
                let loaded = self.part(operand, view.offset as usize * size, size);
                self.convert(view.element, word(node.width), loaded)?
            }
            NodeKind::Broadcast(_) => operands[0],
            NodeKind::Convert(from, to, _) => self.convert(from, to, operands[0])?,
            NodeKind::Op(op, _) => {
                if let (Op::Canonical, [Place::Tile(step)], true) = (op, operands, is_sole_use)
                    && let TileStep::Run { routine, .. } = &mut self.recipe.tiles[*step]
                    && let NodeKind::Op(inner, _) = self.graph.nodes()[node.kind.operands()[0]].kind
                    && inner.row().result == isobit_math::op::Sort::Float
                {
                    *routine = routine.canonical();
                    return Some(operands[0]);
                }
                self.operation(op, node.width, operands)
            }
            NodeKind::Gather(..) | NodeKind::Control(..) => return None,
        })
    }

    fn operation(&mut self, op: Op, width: Width, operands: &[Place]) -> Place {
        let mut words = [0; MAX_OPERANDS];
        let mut repeats = 0_u8;
        for (index, place) in operands.iter().enumerate() {
            if let Place::Word(word) = *place {
                words[index] = word as u16;
                repeats |= 1 << index;
            }
        }
        if repeats.count_ones() as usize == operands.len() {
            return self.word(WordStep::Op(op, width, words));
        }
        let size = width.size();
        let mut reads = Vec::new();
        for &place in operands {
            if let Place::Word(word) = place {
                self.tile(TileStep::Repeat { word, size, fills_tile: false, to: 0 }, &[]);
            }
            reads.push(if let Place::Tile(step) = place { step } else { self.reads.len() - 1 });
        }
        let routine = Routine::operation(host().isa, op, width);
        self.tile(TileStep::Run { routine, operands: [0; _], repeats, size, to: 0 }, &reads)
    }

    fn convert(&mut self, from: Number, to: Number, place: Place) -> Option<Place> {
        Some(match place {
            _ if from.size() == to.size() && from.is_float() == to.is_float() => place,
            Place::Word(word) => self.word(WordStep::Convert(from, to, word as u16)),
            Place::Tile(step) => {
                let routine = Routine::conversion(host().isa, from, to)?;
                let size = from.size();
                self.tile(
                    TileStep::Run { routine, operands: [0; _], repeats: 0, size, to: 0 },
                    &[step],
                )
            }
        })
    }

    /// Gives each tile step a register that none of its operands has.
    fn assign_registers(&mut self) {
        if !self.has_arrays() {
            return;
        }
        let recipe = &mut self.recipe;
        let mut last_use: Vec<_> = (0..self.reads.len()).collect();
        for (index, reads) in self.reads.iter().enumerate() {
            reads.iter().for_each(|&step| last_use[step] = index);
        }
        recipe.results.iter().chain(&recipe.fault).for_each(|&step| last_use[step] = usize::MAX);
        let mut registers = Vec::<usize>::new();
        let mut free = Vec::new();
        for (index, (step, reads)) in recipe.tiles.iter_mut().zip(&self.reads).enumerate() {
            let register = free.pop().unwrap_or(recipe.registers);
            recipe.registers = recipe.registers.max(register + 1);
            let (TileStep::Load { to, .. }
            | TileStep::Repeat { to, .. }
            | TileStep::Run { to, .. }) = step;
            *to = register;
            if let TileStep::Run { operands, .. } = step {
                operands
                    .iter_mut()
                    .zip(reads)
                    .for_each(|(own, &read)| *own = registers[read] as u8);
            }
            registers.push(register);
            for &read in reads {
                if last_use[read] == index && !free.contains(&registers[read]) {
                    free.push(registers[read]);
                }
            }
        }
        recipe
            .results
            .iter_mut()
            .chain(&mut recipe.fault)
            .for_each(|step| *step = registers[*step]);
    }
}
