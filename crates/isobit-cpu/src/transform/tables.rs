//! Computing a transform's tables, and keeping the latest ones. GPUs get theirs from here too.

use std::convert::identity;
use std::sync::Arc;

use isobit_ir::graph::{Buffer, word};
use isobit_ir::plan::{Access, Code, Stage, Work};
use isobit_ir::transform::{Direction, Form, Schedule, Table, Transform, padded, unit_root};
use isobit_layout::Layout;
use isobit_math::{DefaultRounding, Float, Width};
use isobit_simd::{Isa, Kernel, LINE, Simd, Span};
use isobit_threads::Mutex;

use super::CpuTransform;
use crate::threads::zeros;
use crate::{Cpu, Memory, Region, Stopped, Team};

/// The tables that were used last, the latest at the end.
static KEPT: Mutex<Vec<Arc<TransformTables>>> = Mutex::new(Vec::new());
/// The most bytes and the most transforms that are kept besides the latest.
const KEPT_BYTES: usize = 256 << 20;
const KEPT_TRANSFORMS: usize = 64;
/// The roots that are computed at once.
const BATCH: usize = 256;

/// The tables of a [`Schedule`], end to end.
#[derive(Debug)]
pub struct TransformTables {
    tables: Vec<Table>,
    width: Width,
    words: Vec<u64>,
    /// The first word, which starts a cache line.
    start: usize,
}

impl TransformTables {
    /// Those of `schedule` in floats of this width, which are computed unless they were kept.
    pub fn of(
        schedule: &Schedule,
        width: Width,
        cpu: Cpu,
        team: Team,
    ) -> Result<Arc<Self>, Stopped> {
        {
            let mut kept = KEPT.lock();
            let is_it = |it: &Arc<Self>| it.width == width && it.tables == schedule.tables;
            if let Some(place) = kept.iter().rposition(is_it) {
                let found = kept[place].clone();
                kept[place..].rotate_left(1);
                return Ok(found);
            }
        }
        let new = Arc::new(Self::compute(schedule, width, cpu, team)?);
        // Declared first, these are freed outside the lock.
        let mut oldest = Vec::new();
        let mut kept = KEPT.lock();
        while kept.len() > KEPT_TRANSFORMS
            || kept.iter().map(|it| it.bytes().len()).sum::<usize>() > KEPT_BYTES
        {
            oldest.push(kept.remove(0));
        }
        kept.push(new.clone());
        Ok(new)
    }

    /// Their bytes.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words[self.start..])
    }

    fn compute(schedule: &Schedule, width: Width, cpu: Cpu, team: Team) -> Result<Self, Stopped> {
        let _rounding = DefaultRounding::enter();
        let size = 2 * width.size();
        let mut words: Vec<u64> = zeros((schedule.table_size() as usize * size + LINE) / 8)?;
        let start = words.as_ptr().align_offset(LINE);
        let mut rest = Span::new_mut(&mut words[start..]);
        for table in &schedule.tables {
            let row =
                |row: u64| Row { span: rest.skip((row * table.pitch()) as usize * size), width };
            match *table {
                Table::Roots { rows, columns, order } => {
                    for j in 0..rows {
                        row(j).fill(
                            cpu.isa,
                            &mut multiples(j + 1, order),
                            columns,
                            order,
                            identity,
                        );
                    }
                }
                Table::Weights(length) => {
                    let weight = |[re, im]: [f64; 2]| [(1.0 + im) / 2.0, -re / 2.0];
                    row(0).fill(cpu.isa, &mut multiples(1, length), length / 4 + 1, length, weight);
                }
                Table::Chirp(length) => row(0).fill_chirp(cpu.isa, length),
                Table::Spectrum { chirp, circle } => {
                    row(0).fill_spectrum(chirp, circle, cpu, team)?
                }
            }
            rest = rest.skip(table.size() as usize * size);
        }
        Ok(Self { tables: schedule.tables.clone(), width, words, start })
    }
}

/// `a + b` modulo `order`, for `a` below it and `b` at most it.
fn sum_modulo(a: u64, b: u64, order: u64) -> u64 {
    if a + b < order { a + b } else { a + b - order }
}

/// What fills a batch with the next powers.
type Powers<'a> = &'a mut dyn FnMut(&mut [f64]);

/// 0, `step`, `2 * step` and so on, modulo `order`.
fn multiples(step: u64, order: u64) -> impl FnMut(&mut [f64]) {
    let mut power = 0;
    move |batch| {
        for place in batch {
            *place = power as i64 as f64;
            power = sum_modulo(power, step, order);
        }
    }
}

/// Complex numbers that are being written.
struct Row<'a> {
    span: Span<'a>,
    width: Width,
}

impl Row<'_> {
    fn set(&self, index: usize, parts: [f64; 2]) {
        match self.width {
            Width::W64 => self.span.set(index, parts),
            Width::W32 => self.span.set(index, parts.map(|part| part as f32)),
        }
    }

    /// Writes the `entry` for each of `count` roots of this `order`.
    fn fill(
        &self,
        isa: Isa,
        powers: Powers,
        count: u64,
        order: u64,
        entry: impl Fn([f64; 2]) -> [f64; 2],
    ) {
        let mut re = [0.0; BATCH];
        let mut im = [0.0; BATCH];
        for start in (0..count as usize).step_by(BATCH) {
            let used = (count as usize - start).min(BATCH);
            powers(&mut re[..used]);
            isa.run(Roots { re: &mut re, im: &mut im, used, order: order as f64 });
            (0..used).for_each(|index| self.set(start + index, entry([re[index], im[index]])));
        }
    }

    fn fill_chirp(&self, isa: Isa, length: u64) {
        let mut square = 0;
        let mut odd = 1;
        let mut squares = |batch: &mut [f64]| {
            for place in batch {
                *place = square as i64 as f64;
                square = sum_modulo(square, odd, 2 * length);
                odd += 2;
            }
        };
        self.fill(isa, &mut squares, length, 2 * length, identity);
    }

    fn fill_spectrum(&self, chirp: u64, circle: u64, cpu: Cpu, team: Team) -> Result<(), Stopped> {
        let length = circle as usize;
        let mut numbers: Vec<[f64; 2]> = zeros(length)?;
        Row { span: Span::new_mut(&mut numbers), width: Width::W64 }.fill_chirp(cpu.isa, chirp);
        for index in 0..chirp as usize {
            numbers[index][1] = -numbers[index][1];
            numbers[(length - index) % length] = numbers[index];
        }
        let spectrum = forward(&numbers, cpu, team)?;
        // The spectrum is even, so the mean of its two halves has a smaller error than either.
        for (index, ours) in spectrum.iter().enumerate() {
            let theirs = spectrum[if index == 0 { 0 } else { length - index }];
            self.set(index, [0, 1].map(|part| (ours[part] + theirs[part]) / (2 * circle) as f64));
        }
        Ok(())
    }
}

/// The transform of some numbers.
fn forward(numbers: &[[f64; 2]], cpu: Cpu, team: Team) -> Result<Vec<[f64; 2]>, Stopped> {
    let length = numbers.len() as u64;
    let width = Width::W64;
    let transform = Transform {
        length,
        form: Form::Complex,
        direction: Direction::Forward,
        width,
        scale: width.encode(1.0),
    };
    let along = Layout::leaf(length, 2).expect("the numbers are in memory");
    let across = Layout::leaf(1, 0).expect("one line is a layout");
    let planes = |buffer| {
        let plane = |offset| Access {
            buffer,
            element: word(width),
            offset,
            along: along.clone(),
            across: across.clone(),
        };
        vec![plane(0), plane(1)]
    };
    let stage = Stage {
        work: Work::Transform(transform),
        code: Code::default(),
        parameters: Vec::new(),
        loads: planes(Buffer::Input(0)),
        gathers: vec![(Buffer::Output(1), word(width))],
        stores: planes(Buffer::Output(0)),
        lines: 1,
        length,
        shape: [length][..].into(),
    };
    let mut result: Vec<[f64; 2]> = zeros(numbers.len())?;
    let mut workspace: Vec<[f64; 2]> = zeros(2 * padded(length) as usize)?;
    let region = |span| Region { span, origin: 0 };
    let inputs = [region(Span::new(numbers))];
    let outputs = [region(Span::new_mut(&mut result)), region(Span::new_mut(&mut workspace))];
    CpuTransform::new(transform, &stage, cpu).run(&Memory::of_regions(&inputs, &outputs), team)?;
    Ok(result)
}

/// Replaces the first powers in `re` by the parts of their roots.
struct Roots<'a> {
    re: &'a mut [f64; BATCH],
    im: &'a mut [f64; BATCH],
    used: usize,
    order: f64,
}

impl Kernel for Roots<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        for start in (0..self.used).step_by(D::LANES) {
            let power = D::load_float(&self.re[start..]);
            let [re, im] = unit_root(power, Float::<D>::from(self.order));
            D::store(&mut self.re[start..], re.bits());
            D::store(&mut self.im[start..], im.bits());
        }
    }
}
