//! Conditions, several keys and files, counts, texts and dates, with results worked out by hand.

use crate::support::{Folder, everywhere};

const SALES: &str = "shop,kind,date,v\n\
                     a,x,2023-01-31,1.50\n\
                     c,x,2023-02-01,n.a.\n\
                     b,,2022-12-31,4\n\
                     a,y,2023-03-05,2\n\
                     \"a\",x,2023-12-31,3.5\n\
                     b,,2023-06-01,8\n";
const MORE: &str = "V;Date;Kind;Shop\n0,5;13.01.2023;x;a\n1,25;01.06.2023;y;d\n";

fn sales() -> Folder {
    Folder::with(&[("a.csv", SALES), ("b.csv", MORE)])
}

fn eval<'a>(formula: &'a str, options: &[&'a str]) -> Vec<&'a str> {
    [&["eval", formula, "--table", "a.csv"], options].concat()
}

/// The results of a formula for each cell of a column `d`.
fn for_cells(cells: &[&str], formula: &str, options: &[&str]) -> Vec<String> {
    let rows: String = cells.iter().map(|cell| format!("{cell}\t0\n")).collect();
    let text = Folder::with(&[("a.csv", &format!("d\tz\n{rows}"))]).output(&eval(formula, options));
    text.lines().skip(1).map(|line| line.rsplit('\t').next().unwrap().into()).collect()
}

#[test]
fn dropped_rows_are_never_seen_and_kept_ones_stay_as_typed() {
    let wanted = "shop,kind,date,v,c\na,x,2023-01-31,1.50,1.5\na,y,2023-03-05,2,3.5\n\
                  \"a\",x,2023-12-31,3.5,7.0\nb,,2023-06-01,8,15.0\n";
    let args = eval("c = cumsum(v)", &["--where", r#"(shop != "c") & (year(date) == 2023)"#]);
    let folder = sales();
    for [option, value] in everywhere() {
        assert_eq!(folder.output(&[&args[..], &[&option, &value]].concat()), wanted);
    }
    let piped = [&args[..3], &["-"], &args[4..]].concat();
    assert_eq!(folder.pipe(SALES, &piped).stdout, wanted);
    assert_eq!(folder.output(&eval("n = count()", &["--where", "shop == 'z'"])), "n\n0\n");
    folder.refuses(&eval("sum(v)", &["--where", "shop != 'a'"]), 1, &["line 3", "`n.a.`"]);
}

#[test]
fn a_condition_may_need_other_rows() {
    let folder = sales();
    let latest = eval("m = month(date)", &["--where", "date == max(date)", "--group-by", "kind"]);
    let wanted =
        "shop,kind,date,v,m\na,y,2023-03-05,2,3\n\"a\",x,2023-12-31,3.5,12\nb,,2023-06-01,8,6\n";
    assert_eq!(folder.output(&latest), wanted);
    assert_eq!(folder.output(&eval("n = count()", &["--where", "shop != shift(shop)"])), "n\n5\n");
    let large = eval("n = count()", &["--where", "count() > 1", "--group-by", "shop"]);
    assert_eq!(folder.output(&large), "shop,n\na,3\nb,2\n");
}

#[test]
fn several_keys_and_files_make_one_table() {
    let folder = sales();
    let options = ["--table", "b.csv", "--where", "~isin(shop, ['c', 'e'])", "--group-by"];
    let by = |keys| {
        folder.output(&eval(
            "n = len(shop); s = sum(v); last = max(date)",
            &[&options[..], &[keys]].concat(),
        ))
    };
    assert_eq!(
        by("shop, kind"),
        "shop,kind,n,s,last\na,x,3,5.5,2023-12-31\nb,,2,12.0,2023-06-01\na,y,1,2.0,2023-03-05\nd,y,1,1.25,2023-06-01\n"
    );
    assert_eq!(by("year(date)"), "year,n,s,last\n2023,6,16.75,2023-12-31\n2022,1,4.0,2022-12-31\n");
    assert!(by("date").contains("\n2023-06-01,2,9.25,2023-06-01\n"));
}

#[test]
fn a_later_file_is_written_as_the_first_is() {
    let folder = sales();
    let rows = folder
        .output(&eval("w = weekday(date)", &["--table", "b.csv", "--where", "month(date) == 6"]));
    assert_eq!(rows, "shop,kind,date,v,w\nb,,2023-06-01,8,3\nd,y,01.06.2023,1.25,3\n");
    folder.output(&eval("one = 1", &["--table", "b.csv", "-o", "b.csv"]));
    assert_eq!(folder.read("b.csv").lines().count(), 9);
    folder.refuses(
        &eval("1", &["--table", "b.csv"]),
        1,
        &["b.csv: it has a column `one`, which a.csv"],
    );
    folder.refuses(&eval("1", &["--where", "shop == 'a'", "-o", "a.csv"]), 1, &["would be lost"]);
    assert_eq!(folder.read("a.csv"), SALES);
}

#[test]
fn texts_are_compared_as_they_are_typed() {
    let folder = Folder::with(&[("a.csv", "p,q,zip\nOslo, Oslo ,007\nRome,rome,7\n,,8\n")]);
    let formula =
        "same = p == q; blank = q == ''; code = (zip == '007') + (zip == 7) * 2; n = count(p)";
    let wanted = "p,q,zip,same,blank,code,n\nOslo, Oslo ,007,true,false,3,2\nRome,rome,7,false,false,2,2\n,,8,true,true,0,2\n";
    assert_eq!(folder.output(&eval(formula, &[])), wanted);
}

#[test]
fn every_spelling_of_a_date_is_the_same_day() {
    let spellings = [
        "2024-02-29",
        "2024/2/29",
        "2024.02.29",
        "20240229",
        "29/2/2024",
        "29.02.24",
        "29 Feb 2024",
        "29-FEB-24",
        "February 29, 2024",
        "Thu, 29th of February 2024",
        "29FEB2024",
        "29. Februar 2024",
        "29 févr. 2024",
        "2024年2月29日",
        "2024-02-29 00:00:00",
        "20240229T000000",
        "2/29/2024 12:00 AM",
    ];
    for spelling in spellings {
        assert_eq!(
            for_cells(&[spelling, ""], "d - '2024-01-01'", &[]),
            ["59.0", "NaN"],
            "{spelling}"
        );
    }
    let times = ["2024-02-29T17:30:00.25", "2024-02-29 5:30:00,25 pm"];
    assert_eq!(for_cells(&times, "d + 1", &[]), ["2024-03-01T17:30:00.250000"; 2]);
    assert_eq!(
        for_cells(&["09:30", "18:00:00"], "where(d > '12:00', d - '06:00', hour(d))", &[]),
        ["9.0", "0.5"]
    );
}

#[test]
fn a_zone_counts_in_differences_and_not_in_the_calendar() {
    let cells = ["2024-01-01 00:00:00+09:00", "2024-01-01T00:00:00-03:00"];
    assert_eq!(for_cells(&cells, "year(d)", &[]), ["2024"; 2]);
    assert_eq!(for_cells(&cells, "d - shift(d)", &[]), ["NaN", "0.5"]);
    assert_eq!(for_cells(&cells, "d >= '2024-01-01'", &[]), ["true"; 2]);
    assert_eq!(for_cells(&cells, "d >= '2024-01-01T00:00Z'", &[]), ["false", "true"]);
    assert_eq!(for_cells(&cells, "min(d)", &[]), ["2023-12-31T15:00:00Z"]);
}

#[test]
fn the_order_of_day_and_month_is_shown_given_or_refused() {
    assert_eq!(for_cells(&["1/2/2024", "13/2/2024"], "month(d)", &[]), ["2", "2"]);
    assert_eq!(for_cells(&["1/2/2024", "2/13/2024"], "month(d)", &[]), ["1", "2"]);
    assert_eq!(for_cells(&["1/2/2024"], "month(d)", &["--dates", "mdy"]), ["1"]);
    let late = [vec!["1/1/2024"; 40_000], vec!["1/2/2024", "13/2/2024"]].concat();
    assert_eq!(for_cells(&late, "sum(month(d))", &[]), ["40004.0"]);
    for (cells, cause) in [
        ("1/2/2024\n3/4/2024", "line 2, column 1 (`d`): `1/2/2024` is ambiguous"),
        ("23-01-31\n23-01-30", "is ambiguous"),
        (
            "13/2/2024\n2/13/2024",
            "line 3, column 1 (`d`): `2/13/2024` is not a date with the day first",
        ),
        ("2023-02-28\n2023-02-29", "`2023-02-29` is not a date"),
    ] {
        Folder::with(&[("a.csv", &format!("d\n{cells}\n"))]).refuses(
            &eval("max(d)", &[]),
            1,
            &[cause],
        );
    }
}

#[test]
fn slips_are_named() {
    let folder = sales();
    for (condition, cause) in [
        ("shop = 'a'", "`==` compares"),
        ("shop != 'c' & v > 1", "comparisons need brackets"),
        ("shop < 'c'", "only `==` and `!=`"),
        ("date > 2023", "written in quotes"),
        ("date == '2023-13-01'", "is not a date"),
        ("date * 2 > 0", "dates are here in place of numbers"),
        ("isin(v, 2)", "takes a value and a list"),
        ("shp == 'a'", "did you mean `shop`"),
    ] {
        folder.refuses(&eval("count()", &["--where", condition]), 1, &["--where", cause]);
    }
    folder.refuses(&eval("count()", &["--group-by", "shop,knd"]), 1, &["did you mean `kind`"]);
    folder.refuses(&eval("shop[0]", &[]), 1, &["a result cannot be a text"]);
    folder.refuses(&eval("date[2]", &["--group-by", "shop"]), 1, &["in the group \"c\""]);
}
