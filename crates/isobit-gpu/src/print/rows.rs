//! A program for rows as the C functions that `kernels/row_pass.h` and `row_kernel.h` call.

use isobit_ir::plan::StepKind;

use super::code::{Origin, RareInputs, return_results, statements};
use super::{LaneMemory, StageParameters, Unit, word_type};
use crate::stage::RowProgram;

/// The printed functions.
pub struct RowFunctions {
    pub text: String,
    /// For each pass, whether it has an `element_usual`.
    pub speculating: Vec<bool>,
}

struct RowPrinter<'a> {
    unit: &'a mut Unit,
    program: &'a RowProgram,
    parameters: &'a mut StageParameters,
    /// See [`RowProgram::lifetimes`]. If rows are not held, no step has one.
    lifetimes: Vec<Option<[usize; 2]>>,
}

/// Prints the structs `Row` and `Kept`, `whole_element`, and for each pass `begin_pass` and `element`.
/// If the kernel `holds` its rows, a pass takes from `Kept` what earlier ones have computed. If it
/// `speculates`, passes with costly steps have an `element_usual` too, like `evaluate_usual`.
pub fn row_functions(
    unit: &mut Unit,
    program: &RowProgram,
    parameters: &mut StageParameters,
    holds: bool,
    speculates: bool,
) -> RowFunctions {
    let steps = &program.stage.code.steps;
    let lifetimes = if holds { program.lifetimes() } else { vec![None; steps.len()] };
    let mut printer = RowPrinter { unit, program, parameters, lifetimes };
    let mut text = printer.structs() + &printer.whole_element();
    let mut speculating = Vec::new();
    for pass in 0..=program.last_pass() {
        text += &printer.begin_pass(pass);
        text += &printer.element(pass, RareInputs::Handled);
        let computed = printer.computed_in(pass);
        let is_costly = steps.iter().zip(computed).any(|(step, is)| is && step.kind.is_costly());
        if speculates && is_costly {
            text += &printer.element(pass, RareInputs::Noted);
        }
        speculating.push(speculates && is_costly);
    }
    RowFunctions { text, speculating }
}

impl RowPrinter<'_> {
    fn kind(&self, step: usize) -> &StepKind {
        &self.program.stage.code.steps[step].kind
    }

    /// The number of the fold whose result a step stands for.
    fn fold_of(&self, step: usize) -> Option<usize> {
        self.program.folds.iter().position(|fold| fold.result == step)
    }

    /// Whether a step is a field of `Row`. Constants and parameters are at hand anywhere.
    fn is_in_row(&self, step: usize) -> bool {
        let is_at_hand = matches!(self.kind(step), StepKind::Constant(_) | StepKind::Parameter(_));
        self.program.is_per_row[step] && (!is_at_hand || self.fold_of(step).is_some())
    }

    /// Whether a step is a field of `Kept`. The tile has the loads already.
    fn is_kept(&self, step: usize) -> bool {
        let outlives = self.lifetimes[step].is_some_and(|[first, last]| first < last);
        outlives && !matches!(self.kind(step), StepKind::Load(_))
    }

    fn is_kept_before(&self, step: usize, pass: usize) -> bool {
        self.is_kept(step) && self.lifetimes[step].is_some_and(|[first, _]| first < pass)
    }

    fn steps(&self) -> std::ops::Range<usize> {
        0..self.program.stage.code.steps.len()
    }

    fn statements(&mut self, rare_inputs: RareInputs, origins: Vec<Origin>) -> String {
        let stage = &self.program.stage;
        let lanes = LaneMemory::new(&stage.code);
        let origin = |step: usize| origins[step].clone();
        statements(self.unit, stage, &lanes, self.parameters, rare_inputs, &origin)
    }

    fn structs(&self) -> String {
        let fields = |has: &dyn Fn(usize) -> bool| -> String {
            let word = |step: usize| word_type(self.program.stage.code.steps[step].width);
            self.steps()
                .filter(|&step| has(step))
                .map(|step| format!(" {} v{step};", word(step)))
                .collect()
        };
        let folds = self.program.folds.len();
        let row = fields(&|step| self.is_in_row(step));
        let kept = fields(&|step| self.is_kept(step));
        let kept = if kept.is_empty() { " u8 nothing;" } else { &kept };
        format!(
            "typedef struct {{ u64 folded[{folds}];{row} }} Row;\ntypedef struct {{{kept} }} Kept;\n"
        )
    }

    /// All results of one element, from its loads and the folds' results alone.
    fn whole_element(&mut self) -> String {
        let origin = |step| match self.fold_of(step) {
            Some(fold) => Origin::Given(format!("folded[{fold}]")),
            None => Origin::Computed,
        };
        let origins = self.steps().map(origin).collect();
        "INLINE Results whole_element(const Arguments *a, Loaded in, const u64 *folded) {\n"
            .to_owned()
            + &self.statements(RareInputs::Handled, origins)
            + &return_results(&self.program.stage, &|_| true)
    }

    /// Computes the words of the row that the pass is the first to have. From the loads of the row's
    /// first element, it also gives the references of the pass's variances, or the row's own stores.
    fn begin_pass(&mut self, pass: usize) -> String {
        let program = self.program;
        let results: Vec<_> = if pass == program.last_pass() {
            (program.element_stores()..program.stage.stores.len()).collect()
        } else {
            let folds = program.folds[program.folds_of(pass)].iter();
            let by_operands = folds.flat_map(|fold| vec![fold.is_variance(); fold.operands.len()]);
            program
                .results_of(pass)
                .zip(by_operands)
                .filter_map(|(place, is)| is.then_some(place))
                .collect()
        };
        let needed = program.needed(&results, |_| false);
        let is_new = |step: usize| self.is_in_row(step) && program.earliest[step] == pass;
        let origin = |step: usize| match self.fold_of(step) {
            _ if program.earliest[step] > pass => Origin::Unused,
            _ if self.is_in_row(step) && !is_new(step) => Origin::Given(format!("row->v{step}")),
            Some(fold) => Origin::Given(format!("row->folded[{fold}]")),
            None if program.is_per_row[step] || needed[step] => Origin::Computed,
            None => Origin::Unused,
        };
        let origins = self.steps().map(origin).collect();
        let saves: String = self
            .steps()
            .filter(|&step| is_new(step))
            .map(|step| format!("  row->v{step} = v{step};\n"))
            .collect();
        format!("INLINE Results begin_pass{pass}(const Arguments *a, Loaded in, Row *row) {{\n")
            + &self.statements(RareInputs::Handled, origins)
            + &saves
            + &return_results(&program.stage, &|place| results.contains(&place))
    }

    fn needed_in(&self, pass: usize) -> Vec<bool> {
        let results: Vec<_> = self.program.results_of(pass).collect();
        self.program.needed(&results, |step| self.is_kept_before(step, pass))
    }

    /// For each step, whether a pass computes it for each element.
    fn computed_in(&self, pass: usize) -> Vec<bool> {
        let is_given = |step| self.is_in_row(step) || self.is_kept_before(step, pass);
        self.needed_in(pass)
            .into_iter()
            .enumerate()
            .map(|(step, is)| is && !is_given(step))
            .collect()
    }

    /// The results that a pass needs of one element. `own` has the loads that differ from row to row,
    /// and `in` the others.
    fn element(&mut self, pass: usize, rare_inputs: RareInputs) -> String {
        let program = self.program;
        let needed = self.needed_in(pass);
        let origin = |step: usize| match *self.kind(step) {
            _ if !needed[step] => Origin::Unused,
            _ if self.is_in_row(step) => Origin::Given(format!("row->v{step}")),
            _ if self.is_kept_before(step, pass) => Origin::Given(format!("kept->v{step}")),
            StepKind::Load(load) if program.is_own(load) => Origin::Given(format!("own.e{load}")),
            _ => Origin::Computed,
        };
        let origins = self.steps().map(origin).collect();
        let computed = self.computed_in(pass);
        let saved = self.steps().filter(|&step| computed[step] && self.is_kept(step));
        let saves: String = saved.map(|step| format!("  kept->v{step} = v{step};\n")).collect();
        let (name, rare) = match rare_inputs {
            RareInputs::Handled => ("element", ""),
            RareInputs::Noted => ("element_usual", ", bool *rare"),
        };
        let parameters = "const Arguments *a, Loaded own, Loaded in, const Row *row, Kept *kept";
        format!("INLINE Results {name}{pass}({parameters}{rare}) {{\n")
            + &self.statements(rare_inputs, origins)
            + &saves
            + &return_results(&program.stage, &|place| program.results_of(pass).contains(&place))
    }
}
