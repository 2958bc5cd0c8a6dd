//! The rows that an output has, with results worked out by hand.

use isobit_stream::Job;

use crate::{Sample, job};

const SALES: &str = "shop,year,x\nb,2020,1\na,2020,2\nb,2021,5\n";

/// The same values as `x`, by way of the spool.
const SPOOLED: &str = "_x = where(x > 0, x, shift(x, -1));";

fn on_both_routes(text: &str, formula: &str, group_by: Option<&str>, wanted: &str) {
    let sample = Sample::new(text);
    for (start, route) in [("_x = x;", "streamed"), (SPOOLED, "spooled")] {
        let job = Job {
            group_by: Vec::from_iter(group_by),
            batch_rows: 2,
            ..job(&format!("{start} {formula}"))
        };
        assert!(sample.route(&job).contains(route), "{formula}");
        assert_eq!(sample.text(&job).unwrap(), wanted, "{formula}, {route}");
    }
}

#[test]
fn reductions_alone_make_one_row() {
    on_both_routes(SALES, "s = sum(_x); top = argmax(_x)", None, "s,top\n8.0,2\n");
    on_both_routes("x;y\n1,5;0\n2;0\n", "s = sum(_x); m = min(_x)", None, "s;m\n3,5;1,5\n");
}

#[test]
fn a_reduction_among_columns_is_repeated() {
    let wanted = "shop,year,x,s,d\nb,2020,1,8.0,2.0\na,2020,2,8.0,4.0\nb,2021,5,8.0,10.0\n";
    on_both_routes(SALES, "s = sum(_x); d = 2 * _x", None, wanted);
    assert_eq!(Sample::new("a\nu\nv\n").text(&job("one = 1")).unwrap(), "a,one\nu,1\nv,1\n");
}

#[test]
fn groups_have_a_row_each_in_order_of_appearance() {
    let formula = "s = sum(_x); n = group_count(shop); spread = max(abs(_x - mean(_x)))";
    on_both_routes(SALES, formula, Some("shop"), "shop,s,n,spread\nb,6.0,2,2.0\na,2.0,1,0.0\n");
    on_both_routes(
        SALES,
        "s = sum(_x * year)",
        Some("year"),
        "year,s\n2020,6060.0\n2021,10105.0\n",
    );
}

#[test]
fn a_column_among_group_results_keeps_the_rows() {
    let wanted = "shop,year,x,d\nb,2020,1,-2.0\na,2020,2,0.0\nb,2021,5,2.0\n";
    on_both_routes(SALES, "d = _x - mean(_x)", Some("shop"), wanted);
    on_both_routes(SALES, "d = _x - group_mean(_x, shop)", None, wanted);
}

#[test]
fn other_shapes_stand_alone() {
    let sample = Sample::new(SALES);
    assert_eq!(
        sample.text(&job("a = slice(x, 1); s = sum(x)")).unwrap(),
        "a,s\n2.0,8.0\n5.0,8.0\n"
    );
    assert_eq!(sample.text(&job("stack([x, -x])")).unwrap(), "1.0,2.0,5.0\n-1.0,-2.0,-5.0\n");
}

#[test]
fn positions_count_from_the_table_and_not_from_a_batch() {
    let sample = Sample::new("x\n1\n2\n5\n11\n10\n");
    for (formula, route, wanted) in [
        ("d = x[1:] - x[:-1]", "spooled", "d\n1.0\n3.0\n6.0\n-1.0\n"),
        ("d = diff(x, 2)", "spooled", "d\n2.0\n3.0\n-7.0\n"),
        ("d = x[-1] + len(x)", "spooled", "d\n15.0\n"),
        ("d = sum([7, 8][i64(x > 4)] + interp(x, [0, 4], [0, 8]))", "streamed", "d\n68.0\n"),
    ] {
        let job = Job { batch_rows: 2, ..job(formula) };
        assert!(sample.route(&job).contains(route), "{formula}");
        assert_eq!(sample.text(&job).unwrap(), wanted, "{formula}");
    }
}

#[test]
fn an_empty_table_has_results() {
    let empty = "shop,x\n";
    on_both_routes(empty, "y = cumsum(_x) / sum(_x)", None, "shop,x,y\n");
    on_both_routes(empty, "s = sum(_x); m = mean(_x)", None, "s,m\n0.0,NaN\n");
    on_both_routes(empty, "s = sum(_x)", Some("shop"), "shop,s\n");
    let error = Sample::new(empty).text(&job("max(x)")).unwrap_err().to_string();
    assert!(error.contains("an empty array has no greatest element"), "{error}");
}

#[test]
fn a_fault_in_the_data_stops_the_run_and_writes_nothing() {
    let sample = Sample::new("x,y\n1,NA\n2,NA\n-1,NA\n");
    for (formula, cause) in
        [("2 ** i64(x)", "negative"), ("x + nanargmax(y)", "every element is NaN")]
    {
        let error = sample.text(&Job { batch_rows: 1, ..job(formula) }).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert!(!sample.path("out.csv").exists());
    }
}

#[test]
fn counting_does_not_collect_the_values_counted() {
    let sample = Sample::new(SALES);
    let mut table = sample.open();
    job("group_count(x, shop)").run_on_table(&mut table, &sample.path("out.csv")).unwrap();
    assert_eq!([table.key_count(0), table.key_count(1)], [2, 0]);
}
