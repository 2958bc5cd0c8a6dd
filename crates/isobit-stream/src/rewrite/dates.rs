//! What a formula can do with dates.

use isobit_files::{Content, DAY, DateError, DatePart, Moment, Notation, TimeScale};
use isobit_ir::{Scalar, Term};

use super::{Origin, Result, Rewriter, Value};

/// The functions whose results are among the elements of their first argument.
const PICKING: &str = "min max nanmin nanmax cummin cummax rolling_min rolling_max shift ffill bfill sort \
                       flip roll slice take gather []";
/// Those whose results lie between them.
const AVERAGING: &str = "mean nanmean median nanmedian quantile nanquantile percentile nanpercentile \
                         rolling_mean rolling_median";
/// Those that pick among all their arguments.
const CHOOSING: &str = "minimum maximum fmin fmax clip";
/// Those that give numbers, and ask only for the order and the number of the elements.
const ORDERING: &str =
    "isnan isfinite argmin argmax nanargmin nanargmax argsort rank len size shape";

fn is_among(functions: &str, name: &str) -> bool {
    functions.split(' ').any(|function| function == name)
}

/// New terms that count microseconds since 1970 began.
#[derive(Clone, Copy)]
pub struct Dates {
    /// On the calendar and the clock of each date's own zone.
    pub local: usize,
    /// In UTC, if the dates have zones.
    pub utc: Option<usize>,
    pub notation: Notation,
}

impl Dates {
    /// The term on this scale, which dates without zones have too.
    fn on(self, scale: TimeScale) -> usize {
        self.utc.filter(|_| scale == TimeScale::Utc).unwrap_or(self.local)
    }

    /// Their notation, once they may fall at any time of day.
    fn with_times(self) -> Notation {
        if self.notation == Notation::Date { Notation::DateOrTimestamp } else { self.notation }
    }
}

impl<'a> Rewriter<'a, '_> {
    pub(super) fn has_dates(&self, old: usize) -> bool {
        matches!(self.values[old], Value::Dates(_) | Value::Column(_, Content::Dates(_)))
    }

    /// Dates whose term on each scale comes from `make`. They have no zones unless all that they
    /// come `from` have.
    fn derived(
        &mut self,
        from: &[Dates],
        notation: Notation,
        make: &dyn Fn(&mut Self, TimeScale) -> Result<usize>,
    ) -> Result<Dates> {
        let has_zones =
            notation == Notation::Instant && from.iter().all(|dates| dates.utc.is_some());
        let local = make(self, TimeScale::Local)?;
        let utc = has_zones.then(|| make(self, TimeScale::Utc)).transpose()?;
        let lost_zones = notation == Notation::Instant && !has_zones;
        Ok(Dates { local, utc, notation: if lost_zones { Notation::Timestamp } else { notation } })
    }

    /// An old term where dates are needed.
    pub(super) fn dates(&mut self, old: usize) -> Result<Dates> {
        match self.values[old] {
            Value::Dates(dates) => Ok(dates),
            Value::Column(name, content) => {
                let notation =
                    if let Content::Dates(own) = content { own } else { Notation::DateOrTimestamp };
                self.derived(
                    &[],
                    notation,
                    &|this, scale| Ok(this.input(Origin::Date(name, scale))),
                )
            }
            Value::Literal(text) => {
                let is_year = text.len() == 4 && text.bytes().all(|byte| byte.is_ascii_digit());
                let whole = if is_year { format!("{text}-01-01") } else { text.trim().into() };
                let moment =
                    Moment::parse(whole.as_bytes(), self.columns.order).or_else(|why| {
                        let is_word = why == DateError::NotADate
                            && !text.contains(|c: char| c.is_ascii_digit());
                        let advice =
                            if is_word { "; other texts have only `==` and `!=`" } else { "" };
                        self.fail(format!("{text:?} {why}{advice}"))
                    })?;
                self.derived(&[], moment.notation, &|this, scale| {
                    Ok(this.constant(moment.on(scale)))
                })
            }
            _ => self.fail("a date is needed here; one is written in quotes, as in \"2024-01-31\""),
        }
    }

    /// Two old terms as dates on one scale: UTC if both have zones.
    pub(super) fn comparable(&mut self, a: usize, b: usize) -> Result<[usize; 2]> {
        let pair = [self.dates(a)?, self.dates(b)?];
        let is_unknown =
            |old: usize| matches!(self.values[old], Value::Column(_, Content::Missing));
        let times = pair.iter().filter(|dates| dates.notation == Notation::Time).count();
        if times == 1 && !is_unknown(a) && !is_unknown(b) {
            return self
                .fail("a time of day is here with a date; `hour` and `minute` give a date's time");
        }
        let have_zones = pair.iter().all(|dates| dates.utc.is_some());
        Ok(pair.map(|dates| dates.on(if have_zones { TimeScale::Utc } else { TimeScale::Local })))
    }

    fn in_days(&mut self, microseconds: usize) -> Value<'a> {
        let day = self.constant(DAY as f64);
        Value::Plain(self.apply("/", &[microseconds, day]))
    }

    /// The column of durations in whose units the term in hand still is, if it has this value and
    /// calls `function`. A division changes the units, and a comparison has none.
    pub(super) fn duration(&self, value: Value<'a>, function: Option<&str>) -> Option<&'a str> {
        const NEW_UNITS: [&str; 10] = [
            "divide", "floor_divide", "less", "less_equal", "greater", "greater_equal", "equal",
            "not_equal", "isnan", "sign",
        ];
        match value {
            Value::Column(name, Content::Durations) => Some(name),
            Value::Plain(_) if !function.is_some_and(|name| NEW_UNITS.contains(&name)) => {
                self.old[self.at].parts().into_iter().find_map(|part| self.durations[part])
            }
            _ => None,
        }
    }

    /// The old term `date`, plus or minus a number of days or a time of day.
    fn moved(&mut self, operator: &str, date: usize, by: usize) -> Result<Value<'a>> {
        let dates = self.dates(date)?;
        let (step, notation) = if self.has_dates(by) {
            let time = self.dates(by)?;
            if time.notation != Notation::Time {
                return self
                    .fail("two dates cannot be added; add a number of days, or a time of day");
            }
            (time.local, dates.notation.joined(Notation::Timestamp))
        } else if let Some(name) = self.durations[by] {
            return self.fail(format!(
                "a date moves by days, but `{name}` is a duration in seconds or fractions of one; divide it into days first"
            ));
        } else {
            let days = self.number(by)?;
            let operands = [self.apply("f64", &[days]), self.constant(DAY as f64)];
            let step = self.apply("*", &operands);
            let is_whole = matches!(self.old[by], Term::Number(Scalar::Int(_)));
            (
                self.apply("rint", &[step]),
                if is_whole { dates.notation } else { dates.with_times() },
            )
        };
        let make = |this: &mut Self, scale| Ok(this.apply(operator, &[dates.on(scale), step]));
        self.derived(&[dates], notation, &make).map(Value::Dates)
    }

    /// The call in hand, which gives one of its operands from the `first` on.
    fn choice(&mut self, operands: &[usize], first: usize) -> Result<Value<'a>> {
        let mut given = vec![None; first];
        for &old in &operands[first..] {
            let is_nothing = matches!(self.old[old], Term::None)
                || matches!((self.old[old], self.values[old]), (Term::Name(name), Value::Plain(_)) if name == "nan");
            given.push((!is_nothing).then(|| self.dates(old)).transpose()?);
        }
        let all: Vec<_> = given.iter().flatten().copied().collect();
        let notation = all
            .iter()
            .map(|dates| dates.notation)
            .reduce(Notation::joined)
            .expect("some operand has dates");
        let make = |this: &mut Self, scale| {
            this.copy(
                &given.iter().map(|dates| dates.map(|dates| dates.on(scale))).collect::<Vec<_>>(),
            )
        };
        self.derived(&all, notation, &make).map(Value::Dates)
    }

    /// A call that takes dates, or keeps their parts whole, if this is one.
    pub(super) fn call_on_dates(
        &mut self,
        name: &str,
        operands: &[usize],
        is_positional: bool,
    ) -> Result<Option<Value<'a>>> {
        let is_literal = |old: usize| matches!(self.values[old], Value::Literal(_));
        let is_dated = |old: usize| self.has_dates(old) || is_literal(old);
        let is_unknown =
            |old: usize| matches!(self.values[old], Value::Column(_, Content::Missing));
        let is_time = |old: usize| match self.values[old] {
            Value::Dates(Dates { notation, .. }) | Value::Column(_, Content::Dates(notation)) => {
                notation == Notation::Time
            }
            _ => false,
        };
        let is_binary = is_positional && operands.iter().any(|&old| is_dated(old));
        Ok(Some(match (name, operands) {
            (_, &[x]) if DatePart::named(name).is_some() => {
                let dates = self.dates(x)?;
                Value::Whole(self.copy(&[Some(dates.local)])?)
            }
            ("less" | "less_equal" | "greater" | "greater_equal", &[a, b]) if is_binary => {
                Value::Plain(self.comparable(a, b).and_then(|pair| self.copy(&pair.map(Some)))?)
            }
            ("subtract", &[a, b]) if is_binary && (is_dated(b) || is_unknown(b)) => {
                let pair = self.comparable(a, b)?;
                let difference = self.copy(&pair.map(Some))?;
                self.in_days(difference)
            }
            ("subtract", &[a, b]) if is_binary => self.moved("-", a, b)?,
            ("add", &[a, b]) if is_binary && (!is_dated(a) || is_time(a) && is_dated(b)) => {
                self.moved("+", b, a)?
            }
            ("add", &[a, b]) if is_binary => self.moved("+", a, b)?,
            ("where", &[_, a, b]) if self.has_dates(a) || self.has_dates(b) => {
                self.choice(operands, 1)?
            }
            _ if is_among(CHOOSING, name) && operands.iter().any(|&old| self.has_dates(old)) => {
                self.choice(operands, 0)?
            }
            (_, &[x, ..]) if self.has_dates(x) => return self.call_on_first(name, x),
            (_, &[x, ..])
                if matches!(self.values[x], Value::Whole(_)) && is_among(PICKING, name) =>
            {
                Value::Whole(self.copy(&[])?)
            }
            _ => return Ok(None),
        }))
    }

    /// A call whose first argument, the old term `x`, is its only dates.
    fn call_on_first(&mut self, name: &str, x: usize) -> Result<Option<Value<'a>>> {
        let dates = self.dates(x)?;
        let make = |this: &mut Self, scale| this.copy(&[Some(dates.on(scale))]);
        Ok(Some(if name == "diff" {
            let steps = make(self, TimeScale::Utc)?;
            self.in_days(steps)
        } else if is_among(ORDERING, name) {
            Value::Plain(make(self, TimeScale::Utc)?)
        } else if is_among(PICKING, name) {
            Value::Dates(self.derived(&[dates], dates.notation, &make)?)
        } else if is_among(AVERAGING, name) {
            Value::Dates(self.derived(&[dates], dates.with_times(), &make)?)
        } else {
            return Ok(None);
        }))
    }
}
