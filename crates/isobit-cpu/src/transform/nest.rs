//! Running the butterflies of one nest: as generated code, or else as a map in the interpreter.
#![allow(unsafe_code)]

use std::sync::{Arc, OnceLock};

use isobit_ir::graph::{Buffer, word};
use isobit_ir::plan::{Access, Stage, Work};
use isobit_ir::transform::{self, Array, Butterfly, Nest};
use isobit_jit::{Builder, Compile, Function, Tiered};
use isobit_layout::Layout;
use isobit_simd::Span;
use isobit_threads::NoFork;
use smallvec::SmallVec;

use super::generated::{self, ARGUMENTS_OF_AN_OPERAND, FIRST_OPERAND, Key, OperandShape};
use crate::{Cpu, CpuStage, Memory, Region, Team};

/// The schedule's loops, and one over the lines of a block.
const LOOPS: usize = transform::LOOPS + 1;
/// The pieces of the innermost loop are multiples of this, and so of any number of lanes.
const WIDEST: u64 = 16;
/// The greatest distance between lanes' results, which covers a first pass of any radix.
const FURTHEST: i64 = 1 << 10;

/// What a pass reads and writes.
pub struct Arrays<'a> {
    pub source: Span<'a>,
    pub tables: Span<'a>,
    pub target: Span<'a>,
    /// The encoding of the float that the last pass multiplies by.
    pub scale: u64,
}

/// An operand within a block. Its numbers count complex elements.
#[derive(Clone, Copy, Debug)]
struct Operand {
    array: Array,
    count: usize,
    offset: i64,
    spacing: i64,
    strides: [i64; LOOPS],
}

/// A nest with its loops in order, the innermost first.
#[derive(Debug)]
pub struct CpuNest {
    butterfly: Butterfly,
    cpu: Cpu,
    extents: [u64; LOOPS],
    operands: Vec<Operand>,
    /// The bytes that it reaches of the source, the tables and the target.
    reaches: [usize; 3],
    /// The loop that is cut into pieces.
    cut: usize,
    tiered: Option<Arc<Tiered<Key>>>,
    interpreted: OnceLock<Box<CpuStage>>,
}

impl Operand {
    /// Whether generated code can have neighbouring turns of a loop in its lanes.
    fn suits_lanes(&self, axis: usize) -> bool {
        let stride = self.strides[axis].abs();
        if self.array == Array::Target { (1..=FURTHEST).contains(&stride) } else { stride <= 1 }
    }

    /// The elements up to the last that it reaches.
    fn reach(&self, extents: &[u64; LOOPS]) -> usize {
        let moves = extents.iter().zip(self.strides).map(|(&extent, by)| (extent as i64 - 1) * by);
        let back: i64 = moves.clone().filter(|&distance| distance < 0).sum();
        let ahead: i64 = moves.filter(|&distance| distance > 0).sum();
        assert!(self.offset + back >= 0 && self.spacing >= 0, "a nest starts before its array");
        (self.offset + ahead + self.count as i64 * self.spacing - self.spacing + 1) as usize
    }
}

impl CpuNest {
    /// `nest` for a block of so many lines.
    pub fn new(nest: &Nest, block: u64, cpu: Cpu) -> Self {
        let butterfly = nest.butterfly;
        let in_block = |operand: &transform::Operand| {
            let is_shared = operand.array == Array::Tables;
            let pitch = if is_shared { 1 } else { block as i64 };
            let [first, second, third] = operand.strides.map(|stride| stride * pitch);
            Operand {
                array: operand.array,
                count: operand.count,
                offset: operand.offset * pitch,
                spacing: operand.spacing * pitch,
                strides: [first, second, third, i64::from(!is_shared)],
            }
        };
        let mut operands: Vec<_> = nest.operands.iter().map(in_block).collect();
        let extents = [nest.extents[0], nest.extents[1], nest.extents[2], block];

        let widest = cpu.target().map_or(WIDEST, |target| target.lanes(butterfly.width) as u64);
        let lanes_along = |axis: usize| match operands.iter().all(|it| it.suits_lanes(axis)) {
            true => 1 << extents[axis].min(widest).ilog2(),
            false => 0,
        };
        // The lines always suit. On a tie the later loop wins, whose results are the closer together.
        let inner = (0..LOOPS).max_by_key(|&axis| lanes_along(axis)).unwrap_or(LOOPS - 1);
        let lanes: usize = lanes_along(inner);
        let mut order: [usize; LOOPS] = std::array::from_fn(|axis| axis);
        order.sort_by_key(|&axis| (axis != inner, extents[axis] == 1));
        let extents = order.map(|axis| extents[axis]);
        operands.iter_mut().for_each(|it| it.strides = order.map(|axis| it.strides[axis]));

        let mut reaches = [0; 3];
        for operand in &operands {
            let reach = &mut reaches[operand.array as usize];
            *reach = (*reach).max(operand.reach(&extents) * 2 * butterfly.width.size());
        }
        let shape = |operand: &Operand| OperandShape {
            is_written: operand.array == Array::Target,
            count: operand.count,
            stride: operand.strides[0] as i32,
        };
        let key = |target| Key {
            target,
            butterfly,
            lanes,
            operands: operands.iter().map(shape).collect(),
        };
        // It is compiled at once, so its price is of no account.
        let tiered = cpu.target().map(|target| Tiered::shared(key(target), |_| 0));
        let cut = (0..LOOPS).max_by_key(|&axis| pieces_of(axis, extents[axis])).unwrap_or(0);
        let interpreted = OnceLock::new();
        Self { butterfly, cpu, extents, operands, reaches, cut, tiered, interpreted }
    }

    pub fn builder(&self) -> Option<Builder> {
        self.tiered.as_ref().map(|tiered| generated::build(tiered.key()))
    }

    /// Making the interpreter's map takes about as long as compiling, so that never waits to pay.
    fn function(&self) -> Option<&Function> {
        self.tiered.as_ref()?.get(Compile::Always, 0, generated::build)
    }

    /// Does once, before threads run it, what each of them would otherwise do.
    pub fn compile(&self) {
        if self.function().is_none() {
            self.interpreted();
        }
    }

    /// The most pieces that [`CpuNest::run`] can cut it into.
    pub fn most_pieces(&self) -> u64 {
        pieces_of(self.cut, self.extents[self.cut])
    }

    /// Runs one of so many `pieces`, which write different elements.
    pub fn run(&self, arrays: &Arrays, piece: u64, pieces: u64) {
        assert!(piece < pieces && pieces <= self.most_pieces());
        match self.function() {
            Some(function) => self.call(function, arrays, piece, pieces),
            None => self.interpret(arrays, piece, pieces),
        }
    }

    fn call(&self, function: &Function, arrays: &Arrays, piece: u64, pieces: u64) {
        let spans = [arrays.source, arrays.tables, arrays.target];
        let are_whole = spans.iter().zip(self.reaches).all(|(span, reach)| reach <= span.len());
        assert!(are_whole && arrays.target.is_writable(), "a span was left");

        let mut extents = self.extents;
        let mut first = 0;
        if pieces > 1 {
            let unit = if self.cut == 0 { WIDEST } else { 1 };
            let start = |piece: u64| self.most_pieces() * piece / pieces * unit;
            first = start(piece);
            let end = if piece + 1 == pieces { extents[self.cut] } else { start(piece + 1) };
            extents[self.cut] = end - first;
        }
        let size = 2 * self.butterfly.width.size() as i64;
        let mut arguments = SmallVec::<[u64; 24]>::new();
        arguments.extend_from_slice(&[extents[0], extents[1], arrays.scale]);
        for operand in &self.operands {
            let distances = [0, operand.spacing, operand.strides[1]];
            arguments.extend_from_slice(&distances.map(|distance| (distance * size) as u64));
        }
        for fourth in 0..extents[3] as i64 {
            for third in 0..extents[2] as i64 {
                let starts = arguments[FIRST_OPERAND..].iter_mut().step_by(ARGUMENTS_OF_AN_OPERAND);
                for (start, Operand { array, offset, strides, .. }) in starts.zip(&self.operands) {
                    let turns =
                        first as i64 * strides[self.cut] + third * strides[2] + fourth * strides[3];
                    let bytes = (offset + turns) * size;
                    *start = spans[*array as usize].as_ptr() as u64 + bytes as u64;
                }
                // SAFETY: the turns are within the nest's, whose reaches are checked above, and the
                // innermost loop has at least as many as there are lanes.
                unsafe { function.call(&arguments) };
            }
        }
    }

    fn interpreted(&self) -> &CpuStage {
        self.interpreted.get().unwrap_or_else(|| {
            let cpu = Cpu { compile: Compile::Never, stressed: false, ..self.cpu };
            let stage = Box::new(CpuStage::new(self.as_map(), cpu));
            // A forked child must not find it half set.
            let _no_fork = NoFork::enter();
            self.interpreted.get_or_init(|| stage)
        })
    }

    /// The map with a place for each butterfly. Its inputs are the source and the tables.
    fn as_map(&self) -> Stage {
        let mut loads = Vec::new();
        let mut stores = Vec::new();
        for operand in &self.operands {
            let (accesses, buffer) = match operand.array {
                Array::Target => (&mut stores, Buffer::Output(0)),
                read => (&mut loads, Buffer::Input(read as usize)),
            };
            let strides = operand.strides.map(|stride| 2 * stride);
            let along = Layout::strided(&self.extents, &strides).expect("a nest fits its arrays");
            let along = along.coalesce();
            let access = |part: i64| Access {
                buffer,
                element: word(self.butterfly.width),
                offset: 2 * (operand.offset + part / 2 * operand.spacing) + part % 2,
                along: along.clone(),
                across: Layout::scalar(),
            };
            accesses.extend((0..2 * operand.count as i64).map(access));
        }
        Stage {
            work: Work::Map,
            code: self.butterfly.code(),
            parameters: vec![0],
            loads,
            gathers: Vec::new(),
            stores,
            lines: 1,
            length: self.extents.iter().product(),
            shape: self.extents[..].into(),
        }
    }

    fn interpret(&self, arrays: &Arrays, piece: u64, pieces: u64) {
        let stage = self.interpreted();
        let inputs = [arrays.source, arrays.tables].map(|span| Region { span, origin: 0 });
        let outputs = [Region { span: arrays.target, origin: 0 }];
        let memory = Memory { host: &[arrays.scale], ..Memory::of_regions(&inputs, &outputs) };
        let start = |piece: u64| stage.stage.length * piece / pieces;
        let outcome = stage.run(&memory, start(piece)..start(piece + 1), Team::ALONE);
        outcome.expect("there is room for a few tiles");
    }
}

/// The most pieces that a loop can be cut into.
fn pieces_of(axis: usize, extent: u64) -> u64 {
    if axis == 0 { (extent / WIDEST).max(1) } else { extent }
}
