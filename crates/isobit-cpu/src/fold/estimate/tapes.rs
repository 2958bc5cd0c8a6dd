//! The arithmetic of a tally as tapes, for generated code.

use isobit_ir::primitive::{Tape, TapeLanes, ValueId, record_input};
use isobit_math::exact_sum::Statistic;
use isobit_math::{Float, Int, Lanes, Pair, Width};

use super::tally::{Form, LEAST, MAGNITUDE, SQUARES, SUM, SpareAdder, Tally, measure};
use super::{FIELDS, Terms};

type Double = TapeLanes<true>;
type Single = TapeLanes<false>;

/// Each tape gives the fields of a tally. What it gives for one that is not used is unspecified.
pub struct TallyTapes {
    form: Form,
    /// Takes the fields in their [widths](TallyTapes::width), both operands as f64, and the first as it is.
    pub add: Tape,
    /// Takes the fields of two tallies as f64.
    pub merge: Tape,
}

fn input<L: Lanes<I = ValueId>>() -> Float<L> {
    Int(record_input(L::WIDTH)).as_float()
}

fn tally_of([a, b, c, d, magnitude, least]: [Float<Double>; FIELDS]) -> Tally<Double> {
    Tally { sum: Pair::new(a, b), squares: Pair::new(c, d), magnitude, least }
}

fn fields_of(Tally { sum, squares, magnitude, least }: Tally<Double>) -> Vec<ValueId> {
    [sum.hi, sum.lo, squares.hi, squares.lo, magnitude, least].map(|field| field.bits().0).into()
}

fn add(form: Form) -> Vec<ValueId> {
    let mut fields = [0.0.into(); FIELDS];
    let in_single = form.measures_in_single();
    fields[..if in_single { MAGNITUDE } else { FIELDS }].fill_with(input);
    let measures = in_single.then(|| (input::<Single>(), input::<Single>()));
    let mut tally = tally_of(fields);
    tally.add(form, input(), input(), SpareAdder::new(cfg!(target_arch = "x86_64")));
    let x = record_input(if form.is_wide { Width::W64 } else { Width::W32 });
    let mut fields = fields_of(tally);
    if let Some((mut magnitude, mut least)) = measures {
        measure(Int(x).as_float(), &mut magnitude, &mut least);
        fields[MAGNITUDE] = magnitude.bits().0;
        fields[LEAST] = least.bits().0;
    }
    fields
}

impl TallyTapes {
    pub fn new(statistic: Statistic, width: Width) -> Self {
        let form = Form::new(statistic, width);
        let tally = || tally_of(std::array::from_fn(|_| input()));
        let merge = Tape::record(|| fields_of(tally().merged(form, tally())));
        Self { form, add: Tape::record(|| add(form)), merge }
    }

    /// The width in which a loop keeps a field, if it is used.
    pub fn width(&self, field: usize) -> Option<Width> {
        let Form { terms, is_wide } = self.form;
        let is_used = match field {
            SUM | MAGNITUDE => true,
            LEAST => terms != Terms::Products,
            SQUARES => terms == Terms::WithSquares,
            low => is_wide && self.width(low - 1).is_some(),
        };
        let in_single = field >= MAGNITUDE && self.form.measures_in_single();
        is_used.then_some(if in_single { Width::W32 } else { Width::W64 })
    }

    /// A field before any term.
    pub fn empty(field: usize) -> f64 {
        if field == LEAST { f64::INFINITY } else { 0.0 }
    }
}
