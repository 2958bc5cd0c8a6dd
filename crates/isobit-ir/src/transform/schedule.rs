//! The passes of a transform: Stockham's algorithm, inside Bluestein's where a prime is large.

use super::{Butterfly, ButterflyKind, Direction, Form, Table, Transform, Twiddles, lengths};

/// The loops of a [`Nest`].
pub const LOOPS: usize = 3;

/// The largest prime whose butterfly gives all its results at once. Its code grows as its square.
const LARGEST_WHOLE_PRIME: u64 = 31;
/// The least length for which threads can share the passes of one line.
const LEAST_SHARED: u64 = 1 << 14;

/// One of the three arrays of complex numbers that a pass uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Array {
    /// What the pass before it wrote, or the transform's input.
    Source,
    /// All the tables, end to end.
    Tables,
    /// What it writes.
    Target,
}

/// Evenly spaced elements that each butterfly of a nest reads or writes.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// Where they are.
    pub array: Array,
    /// How many there are.
    pub count: usize,
    /// The first one of the first butterfly.
    pub offset: i64,
    /// The distance between them.
    pub spacing: i64,
    /// How far they move at a turn of each loop.
    pub strides: [i64; LOOPS],
}

/// One butterfly in nested loops, whose turns may come in any order.
#[derive(Clone, Debug)]
pub struct Nest {
    /// The butterfly.
    pub butterfly: Butterfly,
    /// The turns of each loop, none of them 0.
    pub extents: [u64; LOOPS],
    /// What the butterfly reads and then what it writes, in its own order. If it writes one element
    /// twice, the second value stays.
    pub operands: Vec<Operand>,
}

/// All the arithmetic of a transform.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// The passes, at least one. The nests of a pass write different elements.
    pub passes: Vec<Vec<Nest>>,
    /// The tables, in the order in which they lie.
    pub tables: Vec<Table>,
    /// The elements of the first pass's source. Packed real numbers are two to an element.
    pub inputs: u64,
    /// The elements of the last pass's target.
    pub outputs: u64,
    /// The most elements of any source or target.
    pub longest: u64,
}

/// The room for a work array of so many elements. The next one starts on a cache line, and not a
/// whole number of pages later, where loads would wait for unrelated stores.
pub fn padded(elements: u64) -> u64 {
    elements.next_multiple_of(8) + 72
}

impl Nest {
    /// The number of butterflies.
    pub fn size(&self) -> u64 {
        self.extents.iter().product()
    }
}

impl Operand {
    /// One element, which moves along the first loop.
    fn one(array: Array, offset: u64, stride: i64) -> Self {
        Self { array, count: 1, offset: offset as i64, spacing: 0, strides: [stride, 0, 0] }
    }

    fn spaced(array: Array, count: u64, offset: u64, spacing: u64, strides: [u64; LOOPS]) -> Self {
        Self {
            array,
            count: count as usize,
            offset: offset as i64,
            spacing: spacing as i64,
            strides: strides.map(|stride| stride as i64),
        }
    }
}

impl Schedule {
    /// That of a transform.
    pub fn new(transform: &Transform) -> Self {
        let length = transform.length;
        let half = length / 2;
        let is_packed = transform.is_packed();
        let (inputs, outputs) = match transform.form {
            Form::RealToHalf | Form::RealToWhole if is_packed => (half, transform.outputs()),
            Form::HalfToReal if is_packed => (transform.inputs(), half),
            _ => (transform.inputs(), transform.outputs()),
        };
        let longest = inputs.max(outputs).max(if is_packed { half + 1 } else { length });
        let schedule = Self { passes: Vec::new(), tables: Vec::new(), inputs, outputs, longest };
        let mut writer = PassWriter { transform, schedule };
        if is_packed {
            writer.packed()
        } else {
            writer.unpacked()
        }
        let mut schedule = writer.schedule;
        schedule.passes.last_mut().into_iter().flatten().for_each(|it| it.butterfly.is_last = true);
        schedule
    }

    /// The elements of all the tables.
    pub fn table_size(&self) -> u64 {
        self.tables.iter().map(Table::size).sum()
    }

    /// Whether the plan keeps two work arrays, each [`padded`], for the passes of one long line.
    pub fn has_workspace(&self) -> bool {
        self.longest >= LEAST_SHARED
    }
}

struct PassWriter<'a> {
    transform: &'a Transform,
    schedule: Schedule,
}

impl PassWriter<'_> {
    /// Where a table starts. It is added if it is new.
    fn table(&mut self, table: Table) -> u64 {
        let tables = &mut self.schedule.tables;
        if !tables.contains(&table) {
            tables.push(table);
        }
        tables.iter().take_while(|&&other| other != table).map(Table::size).sum()
    }

    fn nest(&self, kind: ButterflyKind, extents: [u64; LOOPS], operands: Vec<Operand>) -> Nest {
        let Transform { direction, width, .. } = *self.transform;
        Nest { butterfly: Butterfly { kind, direction, width, is_last: false }, extents, operands }
    }

    /// A nest of one loop.
    fn row(&self, kind: ButterflyKind, count: u64, operands: &[Operand]) -> Nest {
        self.nest(kind, [count, 1, 1], operands.to_vec())
    }

    fn pass(&mut self, nests: impl IntoIterator<Item = Nest>) {
        self.schedule.passes.push(nests.into_iter().filter(|nest| nest.size() > 0).collect());
    }

    /// A real transform, as a complex one of half the length.
    fn packed(&mut self) {
        use {Array::*, ButterflyKind::*};
        let length = self.transform.length;
        let half = length / 2;
        let weights = self.table(Table::Weights(length));
        let pairs = [
            Operand::one(Source, 1, 1),
            Operand::one(Source, half - 1, -1),
            Operand::one(Tables, weights + 1, 1),
            Operand::one(Target, 1, 1),
            Operand::one(Target, half - 1, -1),
        ];
        let ends = |array, count| Operand::spaced(array, count, 0, half, [0; LOOPS]);
        if self.transform.form == Form::HalfToReal {
            let ends = self.row(PackEnds, 1, &[ends(Source, 2), ends(Target, 1)]);
            self.pass([ends, self.row(Pack, half / 2, &pairs)]);
            return self.complex(half);
        }
        self.complex(half);
        let ends = self.row(UnpackEnds, 1, &[ends(Source, 1), ends(Target, 2)]);
        self.pass([ends, self.row(Unpack, half / 2, &pairs)]);
        if self.transform.form == Form::RealToWhole {
            self.symmetric(Mirror);
        }
    }

    /// A transform of any form, as a complex one of its whole length.
    fn unpacked(&mut self) {
        let Transform { length, form, .. } = *self.transform;
        let copy = ButterflyKind::Radix(1, Twiddles::None);
        if form == Form::HalfToReal {
            self.symmetric(ButterflyKind::Mirror);
        }
        self.complex(length);
        match form {
            Form::RealToHalf => self.symmetric(copy),
            Form::RealToWhole => self.symmetric(ButterflyKind::Mirror),
            Form::Complex if length == 1 => self.single(copy),
            Form::Complex | Form::HalfToReal => {}
        }
    }

    /// The one pass of a transform of one element, which only scales it.
    fn single(&mut self, copy: ButterflyKind) {
        let operands = [Array::Source, Array::Target].map(|array| Operand::one(array, 0, 0));
        self.pass([self.row(copy, 1, &operands)]);
    }

    /// A pass over the first half of a real sequence's transform. The elements that are their own
    /// conjugates become real, and the others go through a butterfly that copies or mirrors them.
    fn symmetric(&mut self, kind: ButterflyKind) {
        use Array::{Source, Target};
        let length = self.transform.length;
        let ends = [Source, Target].map(|array| Operand::one(array, 0, (length / 2) as i64));
        let mut others = vec![Operand::one(Source, 1, 1), Operand::one(Target, 1, 1)];
        if kind == ButterflyKind::Mirror {
            others.push(Operand::one(Target, length - 1, -1));
        }
        let ends = self.row(ButterflyKind::RealPart, 2 - length % 2, &ends);
        self.pass([ends, self.row(kind, (length - 1) / 2, &others)]);
    }

    fn complex(&mut self, length: u64) {
        match lengths::radices(length) {
            Some(radices) => self.stockham(&radices, self.transform.direction),
            None => self.bluestein(length),
        }
    }

    /// A transform as a cyclic convolution with a chirp.
    fn bluestein(&mut self, length: u64) {
        use Array::{Source, Tables, Target};
        let circle = lengths::convolution(length);
        let radices = lengths::radices(circle).expect("a convolution's length has small factors");
        self.schedule.longest = circle;
        let chirp = self.table(Table::Chirp(length));
        let spectrum = self.table(Table::Spectrum { chirp: length, circle });
        let multiply = |writer: &Self, table: u64, count: u64| {
            let starts = [(Source, 0), (Tables, table), (Target, 0)];
            let operands = starts.map(|(array, offset)| Operand::one(array, offset, 1));
            writer.row(ButterflyKind::Multiply, count, &operands)
        };
        let zeros =
            self.row(ButterflyKind::Zero, circle - length, &[Operand::one(Target, length, 1)]);
        self.pass([multiply(self, chirp, length), zeros]);
        self.stockham(&radices, Direction::Forward);
        self.pass([multiply(self, spectrum, circle)]);
        self.stockham(&radices, Direction::Inverse);
        self.pass([multiply(self, chirp, length)]);
    }

    /// A pass for each radix, by decimation in time.
    fn stockham(&mut self, radices: &[u64], direction: Direction) {
        let length: u64 = radices.iter().product();
        let mut done = 1;
        for &radix in radices {
            let mut nests = self.radix_nests(radix, done, length / (done * radix));
            nests.iter_mut().for_each(|nest| nest.butterfly.direction = direction);
            self.pass(nests);
            done *= radix;
        }
    }

    /// What makes `left` transforms, end to end, each from `radix` transforms of length `done`. The
    /// loops are over the elements of those, over the new transforms, and over a large prime's pairs.
    fn radix_nests(&mut self, radix: u64, done: u64, left: u64) -> Vec<Nest> {
        use Array::{Source, Tables, Target};
        let mut reads = vec![Operand::spaced(Source, radix, 0, done * left, [1, done, 0])];
        let twiddles = if done == 1 { Twiddles::None } else { Twiddles::FromTable };
        if twiddles == Twiddles::FromTable {
            let table = Table::Roots { rows: radix - 1, columns: done, order: done * radix };
            let start = self.table(table);
            reads.push(Operand::spaced(Tables, radix - 1, start, table.pitch(), [1, 0, 0]));
        }
        let with = |more: &[Operand]| [&reads[..], more].concat();
        let outputs = |count, first: u64, stride: i64| Operand {
            strides: [1, (done * radix) as i64, stride * done as i64],
            ..Operand::spaced(Target, count, first * done, done, [0; LOOPS])
        };
        let size = radix as usize;
        if radix <= LARGEST_WHOLE_PRIME {
            let kind = ButterflyKind::Radix(size, twiddles);
            return vec![self.nest(kind, [done, left, 1], with(&[outputs(radix, 0, 0)]))];
        }
        let half = radix / 2;
        let table = Table::Roots { rows: half, columns: half + 1, order: radix };
        let roots = Operand::spaced(Tables, half, self.table(table) + 1, table.pitch(), [0, 0, 1]);
        let pairs = with(&[roots, outputs(1, 1, 1), outputs(1, radix - 1, -1)]);
        let totals = with(&[outputs(1, 0, 0)]);
        vec![
            self.nest(ButterflyKind::Total(size, twiddles), [done, left, 1], totals),
            self.nest(ButterflyKind::Pair(size, twiddles), [done, left, half], pairs),
        ]
    }
}
