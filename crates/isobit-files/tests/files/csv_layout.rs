//! Lines that might be a title, a header, a row or none of these.

use super::csv_in::{read, read_with};
use super::*;

/// The column names and the number of rows, for a caller that knows no name.
fn shape(text: &str) -> (String, usize) {
    let folder = Folder::new();
    folder.write("t.csv", text);
    let mut table = folder.open("t.csv");
    let rows = table.next_batch().unwrap().map_or(0, |batch| batch.rows());
    (table.names().join("/"), rows)
}

#[test]
fn without_names_the_first_line_is_the_header_unless_it_cannot_be() {
    let cases = [
        ("tag\nred\nblue;green\nx;y\np;q\n", "tag", 4),
        ("name\nSmith, John\nDoe, Jane\nRoe, Jim\n", "name", 3),
        ("v\n1,5\n2,5\n", "v", 2),
        ("name,,city\nBob,a,Paris\nAl,b,Rome\n", "name//city", 2),
        ("name,\nBob,a\nAl,b\n", "name/", 2),
        ("id,v\na,1\n\nb,low\nc,3\nd,4\n", "id/v", 4),
        ("1,2\n3,4\n", "1/2", 1),
        ("#,name\n#1,a\n#2,b\n", "#/name", 2),
        ("#id,name\n#1,a\n#2,b\n", "#id/name", 2),
        ("#id,name\nb7,a\nb8,b\n", "#id/name", 2),
        ("a;b;c;v\np;q;r;1,5\ns;t;u;2,5\n", "a/b/c/v", 2),
        ("Report\nid,v\na,1\n", "id/v", 1),
        ("Report\n\nid,name\na,b\n", "id/name", 1),
        ("Report,,\nid,name,city\na,b,c\n", "id/name/city", 1),
        ("# a, \"b\n# c\nid,name\n\"a\",b\n", "id/name", 1),
    ];
    for (text, names, rows) in cases {
        assert_eq!(shape(text), (names.to_owned(), rows), "{text:?}");
    }
}

#[test]
fn a_name_settles_the_header_but_drops_no_row() {
    let forms = [
        "Report\nx\n1\n2\n",
        "Source,Survey\nYear,2024\n\nid,x\na,1\nb,2\n",
        "# x,y\n1,5\n2,6\n",
        "# made by: me\n# y,x\n5,1\n6,2\n",
        "# x, in metres\nx,y\n1,5\n2,6\n",
        "# the \"x\n# 5\" wide, \"\nid,x\n\"a\",1\nb,2\n",
        "\"Open title\nid,x\na,1\nb,2\n",
        "id,x\n# a note\na,1\n# one, two, three\nb,2\n#end\n",
        "a|b,x\nc|d,1\ne|f,2\n",
        "x\r\r\n1\r\r\n2\r\r\n",
    ];
    for text in forms {
        assert_eq!(read(text).unwrap(), [1.0, 2.0], "{text:?}");
    }
    assert_eq!(read(format!("{}x\n1\n", "# note\n".repeat(500))).unwrap(), [1.0]);
    for text in ["key,v\nx,1\ny,2\n", "a,b\n1,2\n3,4\nx,y\n5,6\n", "k\nrain\nx\nsun\n"] {
        assert_fails(read(text), &["no column `x`", "from line 1"]);
    }
    assert_fails(read("x,y\n1,2\n\nx,y\n3,4\n"), &["line 4", "not a number"]);
}

#[test]
fn row_names_as_r_writes_them_are_read_and_kept() {
    for text in ["\"x\",\"h\"\n\"1\",60,170\n\"2\",80,180\n", "x\th\nAl\t60\t170\nBo\t80\t180\n"] {
        assert_eq!(read(text).unwrap(), [60.0, 80.0], "{text:?}");
    }
    // An empty last column is no trailing separator, unless every number is quoted.
    assert_eq!(read("\"x\",\"h\"\n\"1\",60,\n\"2\",80,\n").unwrap(), [60.0, 80.0]);
    assert_eq!(read("\"x\",\"h\"\n\"1\",\"60\",\n\"2\",\"80\",\n").unwrap(), [1.0, 2.0]);
    let folder = Folder::new();
    folder.write("t.csv", "\"x\"\n\"a\",60\n");
    folder.extend("t.csv", "same.csv", &[("x", "y")]).unwrap();
    folder.extend("t.csv", "other.tsv", &[("x", "y")]).unwrap();
    assert_eq!(folder.text("same.csv"), "\"x\",y\n\"a\",60,60.0\n");
    assert_eq!(folder.text("other.tsv"), "\tx\ty\na\t60\t60.0\n");
}

#[test]
fn a_row_with_a_cell_too_many_or_cut_off_is_refused() {
    assert_fails(read("x,z,note\n1,234,2,\n5,3,\n"), &["line 2", "4 cells", "quotes"]);
    assert_fails(read("x,z,note\n1,234,2,\n2,345,1,\n5,3,\n"), &["line 2", "4 cells"]);
    assert_fails(read("x,z,note,\n5,3,,\n1,234,2,,\n"), &["line 3", "5 cells"]);
    assert_fails(read("x,z,note\n5,3,,\n1,234,2,,\n"), &["line 3", "5 cells"]);
    assert_fails(read(format!("x,z\n{}5,\n", "1,234,\n".repeat(300))), &["line 302", "earlier"]);
    assert_fails(read("x,z\n1,60,170\n2,80,180\n"), &["line 2", "3 cells"]);
    assert_fails(read("n,x,z\na,1,5\nb,2,6\nc,3"), &["line 4", "cut off"]);
    assert_fails(read(format!("n,x,z\n{}c,3", "a,1,5\n".repeat(99_999))), &["100001", "cut off"]);
    assert_eq!(read("n,x,z\na,1\nb,2,6\nc,3").unwrap(), [1.0, 2.0, 3.0]);
}

#[test]
fn a_blank_line_in_one_column_needs_an_option() {
    let with = |skips| ReadOptions { skips_blank: Some(skips), ..Default::default() };
    let text = "x\n1\n\n2\n";
    assert_fails(read(text), &["line 3", "--blank-lines"]);
    assert_eq!(read_with(text, with(true)).unwrap(), [1.0, 2.0]);
    assert_eq!(format!("{:?}", read_with(text, with(false)).unwrap()), "[1.0, NaN, 2.0]");
    assert_eq!(format!("{:?}", read_with("k,x\n,\n\na,2\n", with(false)).unwrap()), "[NaN, 2.0]");
    assert_eq!(read("x\n1\n2\n\n\n").unwrap(), [1.0, 2.0]);
}

#[test]
fn totals_are_found_by_their_label_in_any_row() {
    let with = |skips| ReadOptions { skips_total: Some(skips), ..Default::default() };
    let totals = [
        "Total,,7", ",TOTAL:,7", "2024,Total,7", "North,Total,7", "North Total,,7",
        "Total North,,7", "Total (EUR),,7", "Total for May,,7", "Total Shop,,7",
        "Subtotal South,all,7", "\" Grand Total \",,7", ",Average,7", "Sum,,7", "Summe,,7",
    ];
    for row in totals {
        let text = format!("region,shop,x\nNorth,a,1\n{row}\nSouth,b,2\n");
        assert_fails(read(&text), &["line 3 looks like a row of totals", "--total-row"]);
        assert_eq!(read_with(&text, with(true)).unwrap(), [1.0, 2.0], "{row}");
        assert_eq!(read_with(&text, with(false)).unwrap(), [1.0, 7.0, 2.0], "{row}");
    }
    assert_fails(read("x,k\n1,a\n1,Total\n"), &["line 3 looks like"]);
    assert_eq!(
        read_with("k,x\nMax,1\nAl,2\nMean,7\nMin,1\nMax,2\n", with(true)).unwrap(),
        [1.0, 2.0]
    );
    let data = [
        "Total Energies,,7", "TotalEnergies,,7", "Summit,,7", "Colgate Total,,7", "SUM,Sumter,7",
        "Max,,7", "4,average,7", "Count Basie,,7",
    ];
    for row in data {
        assert_eq!(
            read(format!("region,shop,x\nNorth,a,1\n{row}\n")).unwrap(),
            [1.0, 7.0],
            "{row}"
        );
    }
    assert_eq!(read("k,x,loss\ncar,1,total\n").unwrap(), [1.0]);
}

#[test]
fn a_table_written_over_itself_loses_no_line() {
    let folder = Folder::new();
    let titles = "\u{feff}sep=;\r\n# \"lab 7\r\nUnits: kg\r\n\r\n";
    folder.write("t.csv", format!("{titles}k;x\r\na;1,5\r\n"));
    folder.extend("t.csv", "./t.csv", &[("x", "y")]).unwrap();
    assert_eq!(folder.text("t.csv"), format!("{titles}k;x;y\r\na;1,5;1,5\r\n"));

    for (text, cause) in
        [("k,x\na,1\n# end\n", "would be lost"), ("k,x\n,\na,1\n", "--blank-lines")]
    {
        folder.write("t.csv", text);
        assert_fails(folder.extend("t.csv", "t.csv", &[("x", "y")]), &[cause]);
        assert_eq!(folder.text("t.csv"), text);
    }
}
