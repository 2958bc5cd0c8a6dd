//! Arithmetic on complex numbers that is written down as a [`Code`].

use std::cell::RefCell;
use std::ops::{Add, Mul, Neg, Sub};

use foldhash::HashMap;
use isobit_math::Width;
use isobit_math::op::Op;

use crate::plan::{Code, Step, StepKind};

/// A code in the making, in which equal steps are shared.
pub struct Recorder {
    width: Width,
    steps: RefCell<Vec<Step>>,
    known: RefCell<HashMap<StepKind, usize>>,
}

/// A float. A negation waits, since the next sum or product can usually take it in at no cost.
#[derive(Clone, Copy)]
pub struct Value<'r> {
    recorder: &'r Recorder,
    step: usize,
    is_negated: bool,
}

#[derive(Clone, Copy)]
pub struct Complex<'r> {
    pub re: Value<'r>,
    pub im: Value<'r>,
}

impl Recorder {
    pub fn new(width: Width) -> Self {
        Self { width, steps: RefCell::default(), known: RefCell::default() }
    }

    pub fn value(&self, kind: StepKind) -> Value<'_> {
        let step = *self.known.borrow_mut().entry(kind).or_insert_with_key(|kind| {
            let mut steps = self.steps.borrow_mut();
            steps.push(Step { kind: kind.clone(), width: self.width });
            steps.len() - 1
        });
        Value { recorder: self, step, is_negated: false }
    }

    pub fn constant(&self, value: f64) -> Value<'_> {
        self.value(StepKind::Constant(self.width.encode(value)))
    }

    /// The complex number whose parts are the loads `2 * index` and the next.
    pub fn load(&self, index: usize) -> Complex<'_> {
        let [re, im] = [0, 1].map(|part| self.value(StepKind::Load(2 * index + part)));
        Complex { re, im }
    }

    pub fn finish(&self, results: impl Iterator<Item = usize>) -> Code {
        let results = results.collect();
        Code { steps: self.steps.take(), results }
    }
}

impl Value<'_> {
    /// The step that holds it.
    pub fn step(self) -> usize {
        if self.is_negated { self.apply(Op::Negative, &[self.step]).step } else { self.step }
    }

    fn apply(self, op: Op, operands: &[usize]) -> Self {
        self.recorder.value(StepKind::Op(op, operands.into()))
    }

    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: Self, addend: Self) -> Self {
        let signed = Self { is_negated: self.is_negated != factor.is_negated, ..self };
        self.apply(Op::Fma, &[signed.step(), factor.step, addend.step()])
    }

    pub fn canonical(self) -> Self {
        self.apply(Op::Canonical, &[self.step()])
    }
}

impl Neg for Value<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        Self { is_negated: !self.is_negated, ..self }
    }
}

impl Add for Value<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        match (self.is_negated, other.is_negated) {
            (false, false) => self.apply(Op::Add, &[self.step, other.step]),
            (true, false) => self.apply(Op::Subtract, &[other.step, self.step]),
            (_, true) => self.apply(Op::Subtract, &[self.step(), other.step]),
        }
    }
}

impl Sub for Value<'_> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.add(other.neg())
    }
}

impl Mul for Value<'_> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let magnitude = self.apply(Op::Multiply, &[self.step, other.step]);
        Self { is_negated: self.is_negated != other.is_negated, ..magnitude }
    }
}

impl<'r> Complex<'r> {
    pub fn conj(self) -> Self {
        Self { re: self.re, im: -self.im }
    }

    pub fn times_i(self) -> Self {
        Self { re: -self.im, im: self.re }
    }

    pub fn scaled(self, factor: Value<'r>) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    /// `self * factor + addend`, with each part rounded once.
    pub fn scaled_onto(self, factor: Value<'r>, addend: Self) -> Self {
        Self { re: factor.fma(self.re, addend.re), im: factor.fma(self.im, addend.im) }
    }

    /// The product, with each part rounded twice.
    pub fn times(self, factor: Self) -> Self {
        self.scaled_onto(factor.re, self.times_i().scaled(factor.im))
    }
}

impl Neg for Complex<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        Self { re: -self.re, im: -self.im }
    }
}

impl Add for Complex<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Sub for Complex<'_> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}
