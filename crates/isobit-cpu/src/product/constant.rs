//! Memory that never changes, and the packed forms that products keep of it.
//!
//! A constant is known by its addresses. So every view of it finds its packed forms, whichever
//! slice, transpose or foreign array the view is, and whichever kernel reads it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::HashMap;
use isobit_ir::product::{Axis, Matrix};
use isobit_layout::Mode;
use isobit_simd::Span;
use isobit_threads::Mutex;

use super::grid::{Grid, Panels};
use super::kernels::{Kernels, Words};
use super::operand::MatrixView;
use super::pack::Part;
use super::pieces;
use crate::threads::zeros;
use crate::{Pages, Region};

/// A constant's packed forms take at most so many times its own bytes: enough for a matrix and its
/// transpose, or for 16-bit numbers as f32. Further forms are packed at each use.
const MOST_GROWTH: usize = 3;
/// A matrix with fewer elements is packed as quickly as its packed form is found.
const FEWEST_ELEMENTS: usize = 1024;
/// The lines that are packed at a time: whole panels.
const STRIP: usize = 256;

/// Bytes that do not change or move while it lives.
pub trait ConstantBytes: Send + Sync {
    /// The bytes.
    fn bytes(&self) -> &[u8];

    /// Says that some bytes have been packed and may never be read again, so that a memory map can
    /// give their pages back. They have to stay readable.
    fn release(&self, _bytes: Range<usize>) {}
}

/// The live constants, by their first address and then that of their entry.
static CONSTANTS: Mutex<BTreeMap<(usize, usize), Arc<Entry>>> = Mutex::new(BTreeMap::new());
/// Whether there has ever been one. It spares other programs the lock.
static IS_USED: AtomicBool = AtomicBool::new(false);

/// Lets products keep packed forms of some bytes, until it is dropped.
pub struct ConstantMemory {
    entry: Arc<Entry>,
}

pub(super) struct Entry {
    owner: Arc<dyn ConstantBytes>,
    addresses: Range<usize>,
    forms: Mutex<Forms>,
}

#[derive(Default)]
struct Forms {
    packed: HashMap<FormKey, Arc<Form>>,
    bytes: usize,
}

/// A matrix inside a constant, and the width of the panels that it is packed for.
#[derive(PartialEq, Eq, Hash)]
struct FormKey {
    /// The index of its first number.
    first: usize,
    matrix: Matrix,
    tile: usize,
}

struct Form {
    memory: Pages,
    /// The bytes of a panel's row, and its rows.
    width: usize,
    depth: usize,
    /// For quads, the sum of each column.
    sums: Vec<u32>,
}

/// The packed form of a right operand: the panels of a form, from one of them on.
pub(super) struct Packed {
    form: Arc<Form>,
    first: usize,
}

impl ConstantMemory {
    /// Declares the bytes of `owner` constant.
    pub fn new(owner: Arc<dyn ConstantBytes>) -> Self {
        let Range { start, end } = owner.bytes().as_ptr_range();
        let addresses = start.addr()..end.addr();
        let entry = Arc::new(Entry { owner, addresses, forms: Mutex::new(Forms::default()) });
        let memory = Self { entry };
        CONSTANTS.lock().insert(memory.key(), memory.entry.clone());
        IS_USED.store(true, Relaxed);
        memory
    }

    fn key(&self) -> (usize, usize) {
        (self.entry.addresses.start, Arc::as_ptr(&self.entry).addr())
    }

    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        self.entry.owner.bytes()
    }

    /// The bytes of the packed forms that are kept.
    pub fn packed_bytes(&self) -> usize {
        self.entry.forms.lock().bytes
    }
}

impl Drop for ConstantMemory {
    fn drop(&mut self) {
        CONSTANTS.lock().remove(&self.key());
    }
}

/// The constant that holds a right operand, if there is one and the operand is worth keeping packed.
#[inline]
pub(super) fn find(operand: &MatrixView, kernels: &Kernels) -> Option<Arc<Entry>> {
    let lines = operand.count();
    let elements = lines.saturating_mul(operand.steps.size() as usize);
    if !IS_USED.load(Relaxed) || elements < FEWEST_ELEMENTS || 2 * lines < kernels.vector {
        return None;
    }
    let start = operand.span.as_ptr().addr();
    let constants = CONSTANTS.lock();
    let (_, entry) = constants.range(..=(start, usize::MAX)).next_back()?;
    (start + operand.span.len() <= entry.addresses.end).then(|| entry.clone())
}

impl Entry {
    /// The packed form of one matrix that lies in the constant, unless there is no room to keep it.
    pub fn packed(&self, matrix: &MatrixView, kernels: &Kernels) -> Option<Packed> {
        let size = matrix.storage.size();
        let start = matrix.span.as_ptr().addr() - self.addresses.start;
        if !start.is_multiple_of(size) {
            return None;
        }
        let own = (start / size).checked_add_signed(matrix.line(0) as isize)?;
        let (before, lines) = self.widened(matrix, own, kernels.tile);
        let first = own - matrix.along(&lines, before) as usize;
        let key = FormKey { first, matrix: matrix.with_lines(lines), tile: kernels.tile };
        let known = self.forms.lock().packed.get(&key).cloned();
        let form = known.or_else(|| self.keep(key, kernels))?;
        Some(Packed { form, first: before / kernels.tile })
    }

    /// All the lines of the constant that run beside those of a matrix that starts at the number
    /// `first`, and how many come before its own. Slices of whole panels thus share one form.
    fn widened(&self, matrix: &MatrixView, first: usize, tile: usize) -> (usize, Axis) {
        let numbers = self.addresses.len() / matrix.storage.size();
        let count = matrix.count();
        let depth = matrix.steps.size() as usize;
        let whole = match (matrix.lines.stride(), matrix.steps.stride()) {
            _ if matrix.parts > 1 || matrix.is_stack() => None,
            (Some(1), Some(pitch @ 1..)) => {
                let pitch = pitch as usize;
                let before = first % pitch;
                let room = numbers - (first - before) - (depth - 1) * pitch;
                Some((before, pitch.min(room), 1))
            }
            (Some(stride @ 1..), Some(1)) => {
                let pitch = stride as usize;
                Some((first / pitch, (numbers - first % pitch - depth) / pitch + 1, stride))
            }
            _ => None,
        };
        match whole {
            Some((before, all, stride)) if before.is_multiple_of(tile) && before + count <= all => {
                (before, Axis::new([Mode { extent: all as u64, stride }]))
            }
            _ => (0, matrix.lines.clone()),
        }
    }

    /// Packs a form outside the lock. Of two threads that do so at once, the first one's is kept.
    #[cold]
    fn keep(&self, key: FormKey, kernels: &Kernels) -> Option<Arc<Form>> {
        let origin = key.first * key.matrix.storage.real().size();
        let region = Region { span: Span::new(self.owner.bytes()), origin };
        let matrix = &MatrixView::new(&key.matrix, region, true);
        let lines = matrix.count();
        let terms = matrix.steps.size() as usize;
        let room = (MOST_GROWTH * self.addresses.len()).saturating_sub(self.forms.lock().bytes);
        if lines.saturating_mul(terms) > room || kernels.right_bytes(lines, terms) > room {
            return None;
        }
        let form = Arc::new(Form::new(matrix, kernels)?);
        self.owner.release(matrix.reach());
        let mut forms = self.forms.lock();
        let Forms { packed, bytes } = &mut *forms;
        let kept = packed.entry(key).or_insert_with(|| {
            *bytes += form.memory.bytes().len() + size_of_val(&form.sums[..]);
            form.clone()
        });
        Some(kept.clone())
    }
}

impl Form {
    /// `None` if there is no memory for it.
    fn new(matrix: &MatrixView, kernels: &Kernels) -> Option<Self> {
        let lines = matrix.count();
        let terms = matrix.steps.size() as usize;
        let width = kernels.panel_width(lines);
        let depth = kernels.steps(terms);
        let mut memory = Pages::snug(kernels.right_bytes(lines, terms))?;
        let mut sums = zeros(if kernels.words == Words::Numbers { 0 } else { lines }).ok()?;
        let mut table = zeros(STRIP + terms).ok()?;
        for strip in pieces(0..lines, STRIP) {
            let to = &mut memory.bytes_mut()[strip.start / kernels.tile * width * depth..];
            let to = &mut to[..strip.len().div_ceil(kernels.tile) * width * depth];
            let part = Part { matrix, lines: strip.clone(), steps: 0..terms };
            let panels = kernels.pack_right(&part, width, &mut table, to);
            if let Some(sums) = sums.get_mut(strip.clone()) {
                kernels.sum_columns(panels, [strip.len(), depth], Span::new_mut(sums));
            }
        }
        Some(Self { memory, width, depth, sums })
    }
}

impl Packed {
    pub fn panels(&self) -> Panels<'_> {
        let Form { memory, width, depth, .. } = &*self.form;
        Panels::packed(Span::new(memory.bytes()), *depth, *width).at(0, self.first)
    }

    /// For quads, the sum of each column, the same in every row.
    pub fn sums(&self, kernels: &Kernels) -> Grid<'_> {
        Grid::of_rows(Span::new(&self.form.sums), 0, 4).at(0, self.first * kernels.tile)
    }
}
