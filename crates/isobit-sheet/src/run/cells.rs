//! Evaluating one formula, and storing its result.

use isobit_book::{Book, FormulaId, Place, Range, Source, Value};
use isobit_ir::lane::DefaultRounding;

use super::pass::{ARRAY, Pass, Reason};
use crate::Options;
use crate::eval::{self, Eval, SHALLOW, Stop};
use crate::store::{Memo, Store};

/// How deep the walk goes on a thread of its own, and that thread's stack.
const DEEP: usize = 1 << 13;
const DEEP_STACK: usize = 1 << 28;

impl Pass<'_> {
    /// Gives a pending cell or array its result, or else says why it stopped.
    #[inline]
    pub fn compute(&mut self, place: Place, reason: Reason) -> crate::Result<Option<Stop>> {
        let (outcome, reason) = match self.engine.book.sheet(place.sheet).source(place.pos) {
            Some(Source::Formula(id)) => (self.formula(place, id).map(drop), reason),
            Some(Source::Array(id)) => (self.array(place.sheet, id)?, ARRAY),
            None => return Ok(None),
        };
        if outcome.is_ok() {
            self.count(reason);
        }
        Ok(outcome.err())
    }

    /// Evaluates an ordinary formula, and stores and gives its result.
    #[inline]
    pub fn formula(&mut self, place: Place, id: FormulaId) -> eval::Result<Value> {
        let value =
            self.evaluate(place.into(), &|eval| eval.formula(id)?.known().ok_or(Stop::Varies))?;
        self.engine.book.sheet_mut(place.sheet).set_result(place.pos, Some(value));
        Ok(value)
    }

    #[inline]
    pub fn evaluate<T: Send>(
        &mut self,
        home: Range,
        work: &(dyn Fn(&Eval) -> eval::Result<T> + Sync),
    ) -> eval::Result<T> {
        let (book, options) = (&mut self.engine.book, &self.engine.options);
        let (mut result, mut watched) = attempt(book, &mut self.memo, options, home, SHALLOW, work);
        if matches!(result, Err(Stop::Deep)) {
            let deeply = || {
                let _rounding = DefaultRounding::enter();
                attempt(book, &mut Memo::default(), options, home, DEEP, work)
            };
            let outcome = std::thread::scope(|scope| {
                let thread = std::thread::Builder::new().stack_size(DEEP_STACK);
                thread.spawn_scoped(scope, deeply).ok()?.join().ok()
            });
            (result, watched) = outcome.unwrap_or((result, watched));
        }
        self.watch(home.first(), watched);
        result
    }
}

#[inline]
fn attempt<T>(
    book: &mut Book,
    memo: &mut Memo,
    options: &Options,
    home: Range,
    room: usize,
    work: &dyn Fn(&Eval) -> eval::Result<T>,
) -> (eval::Result<T>, Vec<Range>) {
    let outcome = {
        let eval = Eval::new(Store { book, memo }, options, home, room);
        (work(&eval), eval.take_watched())
    };
    memo.hand_over_texts(book);
    outcome
}
