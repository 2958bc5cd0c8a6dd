//! The options of every command that reads a table. Its argument for the file has the id `table`.

use isobit_files::ReadOptions;

#[derive(clap::Args)]
pub struct TableReadArgs {
    /// The character between cells, or `tab` [default: found from the file]
    #[arg(long, value_name = "CHAR", requires = "table", value_parser = separator)]
    separator: Option<u8>,

    /// The decimal mark, `.` or `,` [default: found from the file]
    #[arg(long, value_name = "CHAR", requires = "table", value_parser = decimal)]
    decimal: Option<u8>,

    /// The line that names the columns, from 1 [default: found from the file]
    #[arg(long, value_name = "N", requires = "table", value_parser = clap::value_parser!(u64).range(1..))]
    header_line: Option<u64>,

    /// What to do with rows that are labelled `Total`, `Average` or the like [default: stop and ask]
    #[arg(long, value_name = "ACTION", requires = "table")]
    total_row: Option<RowAction>,

    /// What to do with lines that may be rows of missing values [default: skip, or stop and ask]
    #[arg(long, value_name = "ACTION", requires = "table")]
    blank_lines: Option<RowAction>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum RowAction {
    Skip,
    Keep,
}

impl TableReadArgs {
    pub fn options(&self, threads: usize) -> ReadOptions {
        let Self { separator, decimal, header_line, total_row, blank_lines } = *self;
        let skips_total = total_row.map(|action| action == RowAction::Skip);
        let skips_blank = blank_lines.map(|action| action == RowAction::Skip);
        ReadOptions {
            separator,
            decimal,
            usual_decimal: None,
            header_line,
            skips_total,
            skips_blank,
            dates: None,
            threads,
        }
    }
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("give one punctuation character, a space, or `tab`"),
    }
}

fn decimal(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        &[mark @ (b'.' | b',')] => Ok(mark),
        _ => Err("the decimal mark is `.` or `,`"),
    }
}
