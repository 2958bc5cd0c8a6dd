//! The C functions on the state that a thread keeps in registers for a stage's folds.

use isobit_ir::Fold;
use isobit_ir::primitive::{Tape, TapeLanes, record_input};
use isobit_math::exact_sum::Statistic;
use isobit_math::exact_sum::running::{FIELDS, Running};
use isobit_math::{Float, Int, Width};

use super::folds::{Folder, Folds, Member};
use super::{Unit, tape};

/// A word of the state.
type Field = Int<TapeLanes<true>>;

/// The C expressions that are the inputs of the tape that is being recorded.
#[derive(Default)]
struct Reads(Vec<String>);

impl Reads {
    fn word(&mut self, expression: String) -> Field {
        self.0.push(expression);
        Int(record_input(Width::W64))
    }
}

/// A C block that computes the words of `trace`, and ends with what `finish` makes of their
/// expressions. It reads all its inputs first, so `finish` may overwrite them.
fn block(
    unit: &mut Unit,
    trace: impl FnOnce(&mut Reads) -> Vec<Field>,
    finish: impl FnOnce(&[String]) -> String,
) -> String {
    let mut reads = Reads::default();
    let recorded = Tape::record(|| trace(&mut reads).iter().map(|word| word.0).collect());
    let printed = tape::print(unit, &recorded, None);
    let input = |(index, read)| format!("  const u64 x{index} = {read};\n");
    let inputs: String = reads.0.iter().enumerate().map(input).collect();
    let body = inputs + &printed.statements + &finish(&printed.results);
    body.lines().fold("  {\n".to_owned(), |text, line| text + "  " + line + "\n") + "  }\n"
}

impl Member {
    /// Its fields in a C array. Those that are not kept are 0.
    fn read(&self, reads: &mut Reads, array: &str) -> [Field; FIELDS] {
        let mut words = [Field::from(0); FIELDS];
        for &(field, place) in &self.fields {
            words[field] = reads.word(format!("{array}[{place}]"));
        }
        words
    }

    /// A C block that writes the fields that `trace` gives to `state`.
    fn assign(&self, unit: &mut Unit, trace: impl FnOnce(&mut Reads) -> [Field; FIELDS]) -> String {
        let kept = |reads: &mut Reads| {
            let words = trace(reads);
            self.fields.iter().map(|&(field, _)| words[field]).collect()
        };
        let writes = |words: &[String]| {
            let pairs = self.fields.iter().zip(words);
            pairs.map(|((_, place), word)| format!("  state[{place}] = {word};\n")).collect()
        };
        block(unit, kept, writes)
    }

    fn running(&self, reads: &mut Reads, array: &str) -> Running<TapeLanes<true>> {
        Running::from_fields(self.read(reads, array).map(Int::as_float))
    }

    /// Its first and last operand, as f64 or as signed words.
    fn operands(&self, reads: &mut Reads) -> [Field; 2] {
        [self.operand, self.operand + self.fold.operands() - 1].map(|index| {
            reads.word(match (self.width == Width::W64, self.fold) {
                (true, _) => format!("results.word[{index}]"),
                (false, Fold::Exact { .. }) => {
                    format!("as_u64((f64)as_f32((u32)results.word[{index}]))")
                }
                (false, _) => format!("(u64)(i64)(i32)results.word[{index}]"),
            })
        })
    }

    fn start(&self) -> [Field; FIELDS] {
        let mut words = [Field::from(0); FIELDS];
        match self.fold {
            Fold::IntProduct => words[0] = 1.into(),
            Fold::Max | Fold::ArgMax => {
                words[0] = i64::MIN.into();
                words[1] = i64::MAX.into();
            }
            _ => {}
        }
        words
    }

    /// The state of a fold of integers, combined with a word and its index.
    fn combine(&self, reads: &mut Reads, word: Field, index: Field) -> [Field; FIELDS] {
        let mut words = self.read(reads, "state");
        let [ours, our_index, ..] = words;
        words[1] =
            (word.gt(ours) | word.eq(ours) & index.lt(our_index)).select_int(index, our_index);
        words[0] = match self.fold {
            Fold::IntSum => ours + word,
            Fold::IntProduct => ours * word,
            _ => ours.max(word),
        };
        words
    }

    fn push(&self, reads: &mut Reads, is_reduction: bool) -> [Field; FIELDS] {
        let [x, y] = self.operands(reads);
        let Fold::Exact { statistic, skip_nan, .. } = self.fold else {
            let place = reads.word("(u64)place".into());
            return self.combine(reads, x, place);
        };
        let mut running = self.running(reads, "state");
        if is_reduction {
            running.push_for_merge(
                statistic,
                [x.as_float(), y.as_float()],
                self.width == Width::W32,
                skip_nan,
            );
        } else {
            running.push(statistic, x.as_float(), y.as_float());
        }
        running.fields().map(Float::bits)
    }

    fn pop(&self, reads: &mut Reads) -> [Field; FIELDS] {
        let Fold::Exact { statistic, .. } = self.fold else {
            unreachable!("only the exact folds of a scan have a state in registers");
        };
        let mut running = self.running(reads, "state");
        running.pop(statistic, self.operands(reads)[0].as_float());
        running.fields().map(Float::bits)
    }

    fn merge(&self, reads: &mut Reads) -> [Field; FIELDS] {
        let Fold::Exact { .. } = self.fold else {
            let [word, index, ..] = self.read(reads, "other");
            return self.combine(reads, word, index);
        };
        let mut running = self.running(reads, "state");
        running.merge(self.running(reads, "other"));
        running.fields().map(Float::bits)
    }

    /// The result's word, which is all ones if it is not settled. An exact fold's is an f64.
    fn result(&self, reads: &mut Reads) -> Field {
        let Fold::Exact { statistic, precision, skip_nan } = self.fold else {
            let [word, index, ..] = self.read(reads, "state");
            // With no element, a narrow maximum is the least narrow word.
            let word = if self.width == Width::W64 { word } else { word.max(i64::from(i32::MIN)) };
            return if self.fold == Fold::ArgMax { index } else { word };
        };
        let count = reads.word("as_u64((f64)count)".into()).as_float();
        self.running(reads, "state").settle(statistic, precision, skip_nan, count)
    }

    /// A C block that hands the result, at its own width, to the statement that `statement` makes.
    fn deliver(&self, unit: &mut Unit, statement: impl FnOnce(&str) -> String) -> String {
        let finish = |words: &[String]| {
            let word = &words[0];
            let narrowed = match self.fold {
                Fold::Exact { .. } if self.width == Width::W32 => &format!(
                    "{word} == ~(u64)0 ? 0xffffffffu : {word} == (u64)0x7ff8 << 48 ? 0x7fc00000u : as_u32((f32)as_f64({word}))"
                ),
                _ => word,
            };
            format!("  {}\n", statement(narrowed))
        };
        block(unit, |reads| vec![self.result(reads)], finish)
    }
}

impl Folds {
    /// Prints the functions on the state in registers.
    pub fn print_state(&self, unit: &mut Unit) {
        let is_reduction = self.folder == Folder::Reduction;
        self.function(
            unit,
            "void state_push(u64 *state, Results results, i64 place)",
            |unit, _, member| member.assign(unit, |reads| member.push(reads, is_reduction)),
        );
        if is_reduction {
            self.function(unit, "void state_start(u64 *state)", |unit, _, member| {
                member.assign(unit, |_| member.start())
            });
            self.function(
                unit,
                "void state_merge(u64 *state, const u64 *other)",
                |unit, _, member| member.assign(unit, |reads| member.merge(reads)),
            );
            self.function(
                unit,
                "void state_finish(const Arguments *a, const u64 *state, i64 line, i64 count)",
                |unit, index, member| {
                    member.deliver(unit, |word| format!("store_word(a, {index}, line, 0, {word});"))
                },
            );
        } else {
            self.function(
                unit,
                "void state_pop(u64 *state, Results results)",
                |unit, _, member| member.assign(unit, |reads| member.pop(reads)),
            );
            self.function(
                unit,
                "u64 state_result(const u64 *state, i64 count)",
                |unit, _, member| member.deliver(unit, |word| format!("return {word};")),
            );
        }
        unit.define("STATE", self.state);
    }

    /// Prints `settle`, which rounds fold `k` from all the fields of a [`Running`]. It serves the folds
    /// of f64 that divide or take a root.
    pub(super) fn print_settle(&self, unit: &mut Unit) {
        let mut body = String::new();
        for (index, member) in self.members.iter().enumerate() {
            let Fold::Exact { statistic, .. } = member.fold else { continue };
            if member.width == Width::W64 && !matches!(statistic, Statistic::Sum | Statistic::Dot) {
                let whole = Member { fields: (0..FIELDS).zip(0..).collect(), ..*member };
                body += &format!("  if (k == {index})");
                body += &whole.deliver(unit, |word| format!("return {word};"));
            }
        }
        let head = "INLINE u64 settle(int k, const u64 *state, i64 count)";
        unit.push(&format!("{head} {{\n{body}  return all_ones(true);\n}}\n"));
    }

    /// Prints a function that has a block for each fold with a state, from its index and itself.
    fn function(
        &self,
        unit: &mut Unit,
        head: &str,
        block: impl Fn(&mut Unit, usize, &Member) -> String,
    ) {
        let kept = self.members.iter().enumerate().filter(|(_, member)| !member.fields.is_empty());
        let body: String = kept.map(|(index, member)| block(unit, index, member)).collect();
        unit.push(&format!("INLINE {head} {{\n{body}}}\n"));
    }
}
