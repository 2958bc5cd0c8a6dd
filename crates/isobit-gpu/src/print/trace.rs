//! [`Lanes`] that write C instead of computing.
//!
//! A float that is only a view of a word is never printed as one, so 64-bit integer operations
//! need no f64.

use std::cell::RefCell;

use isobit_math::lanes::Rounding;
use isobit_math::op::{Function, MAX_OPERANDS, Op, Visitor};
use isobit_math::{Float, Int, Lanes, Mask, Table};

use super::{Unit, literal, word_type};

/// A branch for rare inputs with more statements than this is left out of the function's inlined
/// form, which calls the whole one instead.
const SHORT_BRANCH: usize = 24;

/// The tables of one kernel, end to end.
#[derive(Default)]
pub struct Tables {
    pub bytes: Vec<u8>,
    starts: Vec<(&'static [u8], usize)>,
}

impl Tables {
    fn start(&mut self, table: &'static [u8]) -> usize {
        if let Some(&(_, start)) = self.starts.iter().find(|known| known.0 == table) {
            return start;
        }
        // A short table then lies within one cache line.
        let start = self.bytes.len().next_multiple_of(table.len().min(128));
        self.bytes.resize(start, 0);
        self.bytes.extend(table);
        self.starts.push((table, start));
        start
    }
}

/// A value of the function that is being traced.
#[derive(Clone, Copy)]
pub struct Value(usize);

#[derive(Default)]
struct Tracer {
    /// Each value's C expression; and for a float that is a view of a word, that word.
    values: Vec<(String, Option<Value>)>,
    lines: Vec<String>,
    tables: Tables,
    exact_division: bool,
    /// The call that stands for a long rare branch, and whether it was needed.
    escape: Option<(String, bool)>,
    /// Whether a rare branch is left out, and only noted in `*rare`.
    speculates: bool,
}

thread_local! {
    static TRACER: RefCell<Tracer> = RefCell::default();
}

fn with<R>(work: impl FnOnce(&mut Tracer) -> R) -> R {
    TRACER.with_borrow_mut(work)
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&with(|tracer| tracer.values[self.0].0.clone()))
    }
}

fn value(text: String, word: Option<Value>) -> Value {
    with(|tracer| {
        tracer.values.push((text, word));
        Value(tracer.values.len() - 1)
    })
}

/// Adds a statement.
pub fn statement(text: String) {
    with(|tracer| tracer.lines.push(text));
}

/// A new variable of this C type.
#[inline(never)]
fn variable(kind: &str, expression: std::fmt::Arguments) -> Value {
    let name = format!("t{}", with(|tracer| tracer.values.len()));
    statement(format!("{kind} {name} = {expression};"));
    value(name, None)
}

/// Indents the statements from `first` on, and ends their block.
fn close_block(first: usize) {
    with(|tracer| tracer.lines[first..].iter_mut().for_each(|line| line.insert_str(0, "  ")));
    statement("}".into());
}

fn line_count() -> usize {
    with(|tracer| tracer.lines.len())
}

/// The word that a C expression gives now.
pub fn word<const DOUBLE: bool>(expression: &str) -> Int<Trace<DOUBLE>> {
    Int(variable(word_type(DOUBLE), format_args!("{expression}")))
}

/// The statements that `trace` makes, as a function's body.
pub fn body(unit: &mut Unit, trace: impl FnOnce()) -> String {
    let (tables, exact_division) = (std::mem::take(&mut unit.tables), unit.target.exact_division);
    TRACER.set(Tracer { tables, exact_division, ..Tracer::default() });
    trace();
    let tracer = TRACER.take();
    unit.tables = tracer.tables;
    tracer.lines.iter().fold("{\n".to_owned(), |text, line| text + "  " + line + "\n") + "}\n"
}

/// How an operation is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// To be copied into each use, apart from long rare branches.
    Inline,
    /// To be called.
    Outline,
    /// With no rare branch: it sets `*rare` instead, and its result is then wrong. A NaN is loose.
    Usual,
}

/// The C function `name` for an operation, after any that it calls.
pub fn operation(unit: &mut Unit, op: Op, double: bool, name: &str, form: Form) -> String {
    fn apply<F: Function, const DOUBLE: bool>(loosely: bool) -> Value {
        let operands: [_; MAX_OPERANDS] = std::array::from_fn(|i| value(format!("x{i}"), None));
        let word = F::apply_loosely::<Trace<DOUBLE>>(operands.map(Int));
        if F::ROW.makes_canonical() && !loosely { word.as_float().canonical().0 } else { word.0 }
    }
    struct Apply(bool);
    impl Visitor for Apply {
        type Output = ();
        #[inline(never)]
        fn visit<F: Function>(self) {
            let loosely = with(|tracer| tracer.speculates);
            let result =
                if self.0 { apply::<F, true>(loosely) } else { apply::<F, false>(loosely) };
            statement(format!("return {result};"));
        }
    }
    let (word, operands) = (word_type(double), 0..op.row().operands.len());
    let parameters: String = operands.clone().map(|i| format!(", {word} x{i}")).collect();
    let head = |kind: &str, suffix: &str| {
        format!("{kind} {word} {name}{suffix}(GLOBAL const u8 *tables{parameters}) ")
    };
    if form == Form::Usual {
        let usual = body(unit, || {
            with(|tracer| tracer.speculates = true);
            op.visit(Apply(double));
        });
        return format!(
            "INLINE {word} {name}(GLOBAL const u8 *tables{parameters}, bool *rare) {usual}"
        );
    }
    let whole = body(unit, || op.visit(Apply(double)));
    if form == Form::Outline {
        return head("OUTLINE", "") + &whole;
    }
    let (call, mut escapes) = (operands.map(|i| format!(", x{i}")).collect::<String>(), false);
    let usual = body(unit, || {
        with(|tracer| tracer.escape = Some((format!("{name}_whole(tables{call})"), false)));
        op.visit(Apply(double));
        escapes = with(|tracer| tracer.escape.take()).is_some_and(|escape| escape.1);
    });
    let before = if escapes { head("OUTLINE", "_whole") + &whole } else { String::new() };
    before + &head("INLINE", "") + &usual
}

/// One lane of a GPU thread, 64 bits wide if `DOUBLE`.
#[derive(Clone, Copy)]
pub struct Trace<const DOUBLE: bool>;

impl<const DOUBLE: bool> Trace<DOUBLE> {
    const BITS: u32 = if DOUBLE { 64 } else { 32 };
    const FLOAT: &'static str = if DOUBLE { "f64" } else { "f32" };
    const SIGNED: &'static str = if DOUBLE { "i64" } else { "i32" };
    const WORD: &'static str = if DOUBLE { "u64" } else { "u32" };

    /// The type in which division and the square root are correctly rounded, if it is a wider one.
    fn widens() -> bool {
        !DOUBLE && !with(|tracer| tracer.exact_division)
    }

    /// Variables that a block can assign to.
    fn variables<const N: usize>(values: [Float<Self>; N]) -> [Value; N] {
        values.map(|x| variable(Self::WORD, format_args!("{}", Self::to_bits(x.0))))
    }

    fn assign<const N: usize>(variables: [Value; N], values: [Float<Self>; N]) {
        // Through copies, since a new value may be another variable's old one.
        for (to, from) in variables.into_iter().zip(Self::variables(values)) {
            statement(format!("{to} = {from};"));
        }
    }
}

macro_rules! traced {
    ($($name:ident($($arg:ident),+) -> $kind:expr => $format:literal $(, $extra:expr)*;)+) => {$(
        #[inline(never)]
        fn $name($($arg: Value),+) -> Value {
            variable($kind, format_args!($format, $($extra,)* $($arg = $arg),+))
        }
    )+};
}

impl<const DOUBLE: bool> Lanes for Trace<DOUBLE> {
    const DOUBLE: bool = DOUBLE;
    type F = Value;
    type I = Value;
    type M = Value;

    traced! {
        add(a, b) -> Self::FLOAT => "{a} + {b}";
        sub(a, b) -> Self::FLOAT => "{a} - {b}";
        mul(a, b) -> Self::FLOAT => "{a} * {b}";
        fma(a, b, c) -> Self::FLOAT => "fma({a}, {b}, {c})";
        neg(a) -> Self::FLOAT => "-{a}";
        abs(a) -> Self::FLOAT => "fabs({a})";
        lt(a, b) -> "bool" => "{a} < {b}";
        le(a, b) -> "bool" => "{a} <= {b}";
        eq(a, b) -> "bool" => "{a} == {b}";
        to_float(a) -> Self::FLOAT => "({})(i32){a}", Self::FLOAT;
        to_int(a) -> Self::WORD => "({})whole_{}({a})", Self::WORD, Self::BITS;
        int_add(a, b) -> Self::WORD => "{a} + {b}";
        int_sub(a, b) -> Self::WORD => "{a} - {b}";
        int_mul(a, b) -> Self::WORD => "{a} * {b}";
        int_div(a, b) -> Self::WORD => "{b} ? {a} / {b} : 0";
        and(a, b) -> Self::WORD => "{a} & {b}";
        or(a, b) -> Self::WORD => "{a} | {b}";
        xor(a, b) -> Self::WORD => "{a} ^ {b}";
        shl(a, b) -> Self::WORD => "{a} << ({b} & {})", Self::BITS - 1;
        shr(a, b) -> Self::WORD => "{a} >> ({b} & {})", Self::BITS - 1;
        sar(a, b) -> Self::WORD => "({})(({}){a} >> ({b} & {}))", Self::WORD, Self::SIGNED, Self::BITS - 1;
        int_lt(a, b) -> "bool" => "({0}){a} < ({0}){b}", Self::SIGNED;
        int_eq(a, b) -> "bool" => "{a} == {b}";
        int_select(mask, a, b) -> Self::WORD => "{mask} ? {a} : {b}";
        both(a, b) -> "bool" => "{a} & {b}";
        either(a, b) -> "bool" => "{a} | {b}";
        not(a) -> "bool" => "!{a}";
    }

    #[inline(never)]
    fn float(x: f64) -> Value {
        Self::from_bits(Self::int(if DOUBLE {
            x.to_bits() as i64
        } else {
            (x as f32).to_bits().into()
        }))
    }

    #[inline(never)]
    fn int(word: i64) -> Value {
        value(literal(word as u64, DOUBLE), None)
    }

    #[inline(never)]
    fn div(a: Value, b: Value) -> Value {
        match Self::widens() {
            true => variable("f32", format_args!("(f32)((f64){a} / (f64){b})")),
            false => variable(Self::FLOAT, format_args!("{a} / {b}")),
        }
    }

    #[inline(never)]
    fn sqrt(a: Value) -> Value {
        match Self::widens() {
            true => variable("f32", format_args!("(f32)sqrt((f64){a})")),
            false => variable(Self::FLOAT, format_args!("sqrt({a})")),
        }
    }

    #[inline(never)]
    fn round(a: Value, mode: Rounding) -> Value {
        let function = ["floor", "ceil", "trunc", "rint"][mode as usize];
        variable(Self::FLOAT, format_args!("{function}({a})"))
    }

    #[inline(never)]
    fn select(mask: Value, a: Value, b: Value) -> Value {
        match with(|tracer| (tracer.values[a.0].1, tracer.values[b.0].1)) {
            (Some(a), Some(b)) => Self::from_bits(Self::int_select(mask, a, b)),
            _ => variable(Self::FLOAT, format_args!("{mask} ? {a} : {b}")),
        }
    }

    #[inline(never)]
    fn to_bits(a: Value) -> Value {
        with(|tracer| tracer.values[a.0].1)
            .unwrap_or_else(|| value(format!("as_{}({a})", Self::WORD), None))
    }

    #[inline(never)]
    fn from_bits(a: Value) -> Value {
        value(format!("as_{}({a})", Self::FLOAT), Some(a))
    }

    #[inline(never)]
    fn lookup(table: &'static Table, index: Value) -> Value {
        let (bytes, last): (&[u8], _) = match DOUBLE {
            true => (bytemuck::cast_slice(table.double()), table.double().len() - 1),
            false => (bytemuck::cast_slice(table.single()), table.single().len() - 1),
        };
        let (start, float) = (with(|tracer| tracer.tables.start(bytes)), Self::FLOAT);
        variable(
            float,
            format_args!("((GLOBAL const {float} *)(tables + {start}))[(u32){index} & {last}]"),
        )
    }

    fn rare<const N: usize>(
        mask: Value,
        usual: [Float<Self>; N],
        slow: impl FnOnce() -> [Float<Self>; N],
    ) -> [Float<Self>; N] {
        if with(|tracer| tracer.speculates) {
            statement(format!("*rare |= {mask};"));
            return usual;
        }
        let (before, variables) = (line_count(), Self::variables(usual));
        statement(format!("if ({mask}) {{"));
        let first = line_count();
        let escape = with(|tracer| tracer.escape.take());
        Self::assign(variables, slow());
        with(|tracer| tracer.escape.clone_from(&escape));
        if let Some((call, _)) = escape.filter(|_| line_count() - first > SHORT_BRANCH) {
            with(|tracer| tracer.lines.truncate(before));
            statement(format!("if ({mask}) return {call};"));
            with(|tracer| tracer.escape = Some((call, true)));
            return usual;
        }
        close_block(first);
        variables.map(|word| Float(Self::from_bits(word)))
    }

    fn repeat<const N: usize>(
        limit: u32,
        state: [Float<Self>; N],
        active: impl Fn([Float<Self>; N]) -> Mask<Self>,
        step: impl Fn([Float<Self>; N]) -> [Float<Self>; N],
    ) -> [Float<Self>; N] {
        let variables = Self::variables(state);
        let state = variables.map(|word| Float(Self::from_bits(word)));
        statement("_Pragma(\"unroll 1\")".into());
        statement(format!("for (u32 turn = 0; turn < {limit}; turn++) {{"));
        let first = line_count();
        statement(format!("if (!{}) break;", active(state).0));
        Self::assign(variables, step(state));
        close_block(first);
        state
    }
}
