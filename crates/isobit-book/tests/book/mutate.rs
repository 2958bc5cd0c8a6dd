//! Random damage to files and formulas. The fuzzer runs the same rounds for longer.

use fastrand::Rng;
use isobit_book::formula::Style;
use isobit_book::{Area, Book, Notation, Place, Pos, Value};

use crate::files::{RICH_SHEET, RICH_TABLES, ods, plain_sheet, unzip, xlsx, zip};

const FORMULAS: [&str; 5] = [
    "-2^2+SUM(A1:$B$2,S!A:A,'T t'!1:$3,S:U!C4)%&\"a\"\"b\"<>#N/A",
    "IF(A1 B1:C2,,(A1,B2))+{1,-2;\"x\",TRUE}*@A1#-[1]S!A1",
    "LET(x,1,f,LAMBDA(y,[z],x+y),f(2))+_xlfn.LAMBDA(_xlpm.a,_xlpm.a)(1)",
    "T[[#Headers],[a]:[b']]]&T[@a]&[@[b c]]&S!rate&#REF!A1",
    "R[-1]C2:R3C[1]",
];

const PIECES: &str = "< > / \" ' = : ! [ ] ( ) { } , ; # $ @ % & . - 0 9 1e999 4294967295 1048576 \
    XFD é 😀 &amp; &#0; <!-- ]]> _x000D_ _xlpm. r= </x:row> <x:c/> <x:row/> <x:sheetData/> \
    <table:table-row/> <table:table-cell/> </table:table> <table:table-rows> <text:s/>";

fn mutate(random: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let end = (start + random.usize(..3) * random.usize(..20)).min(bytes.len());
        let from = random.usize(..=bytes.len());
        let new = match random.u8(..8) {
            0 => vec![random.u8(..)],
            1 | 2 => Vec::new(),
            3 | 4 => bytes[from..].iter().copied().take(random.usize(..80)).collect(),
            _ => random.choice(PIECES.split(' ').collect::<Vec<_>>()).unwrap().into(),
        };
        let end = if random.bool() { end } else { (start + new.len()).min(bytes.len()) };
        bytes.splice(start..end, new);
    }
}

/// A formula that parses must print to one with the same tree. Returns whether it parsed.
pub fn formula_round(seed: u64) -> bool {
    let mut random = Rng::with_seed(seed);
    let mut bytes = random.choice(FORMULAS).unwrap().as_bytes().to_vec();
    mutate(&mut random, &mut bytes);
    let text = String::from_utf8_lossy(&bytes);
    let mut book = Book::new(&["S", "T t", "U"]).unwrap();
    let at = Place::new(0, Pos::new(4, 4));
    let _ = book.locate(&text, Notation::R1C1, at);
    let Ok(id) = book.set_formula(at, &text) else { return false };
    let expr = book.formula(id).expr().unwrap().clone();
    book.print(&expr, at.pos, Style::Odf);
    let printed = book.print(&expr, at.pos, Style::Xlsx);
    if let Ok(again) = book.set_formula(at, &printed) {
        let reprinted = book.print(book.formula(again).expr().unwrap(), at.pos, Style::Xlsx);
        assert_eq!(printed, reprinted, "seed {seed}: {text}");
    } else {
        panic!("seed {seed}: `{text}` printed as `{printed}`");
    }
    true
}

/// A file that opens must save to one that opens and holds an edit. Returns whether it opened.
pub fn file_round(seed: u64) -> bool {
    let mut random = Rng::with_seed(seed);
    let (mut parts, main) = match random.u8(..3) {
        0 => (xlsx(RICH_SHEET), 4),
        1 => (xlsx(&plain_sheet()), 4),
        _ => (ods(RICH_TABLES), 1),
    };
    let part = if random.bool() { main } else { random.usize(..parts.len()) };
    let in_container = random.u8(..8) == 0;
    if !in_container {
        mutate(&mut random, &mut parts[part].1);
    }
    let mut file = zip(&parts);
    if in_container {
        mutate(&mut random, &mut file);
    }
    let Ok(mut book) = Book::from_bytes(&file) else { return false };
    let place = Place::new(0, Pos::new(random.u32(..8), random.u32(..10)));
    let is_set = book.set(place, Value::Number(42.0)).is_ok();
    let sheet = book.sheet_mut(0);
    for (id, _) in sheet.arrays().collect::<Vec<_>>() {
        sheet.set_spill(id, random.u32(..4), random.u32(..4));
    }
    for pos in Area::parse("A1:J8").unwrap().cells() {
        book.sheet_mut(0).set_result(pos, random.bool().then_some(Value::Bool(true)));
        book.formula_text(Place::new(0, pos));
    }
    let Ok(saved) = book.to_bytes() else { return false };
    let again = Book::from_bytes(&saved).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    assert!(!is_set || again.value(place) == Some(Value::Number(42.0)), "seed {seed}");
    assert!(in_container || unzip(&saved).len() + 1 >= parts.len(), "seed {seed}");
    true
}
