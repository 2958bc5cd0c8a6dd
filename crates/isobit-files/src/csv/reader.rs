//! Reading a text table in batches: one thread cuts chunks while the others parse.

use std::io;

use super::block::{Parsed, TypedRows, parse};
use super::extract::{Extract, join};
use super::layout::CsvLayout;
use super::marks::Survey;
use super::number::Marks;
use super::remarks::{Remark, Remarks};
use super::rows::Policy;
use super::sample::IsName;
use super::scan::{CsvScanner, last_line, trim, unquote};
use super::source::{ChunkSource, SourceItem};
use super::writer::CsvStyle;
use crate::batch::OwnRows;
use crate::content::{Evidence, Question};
use crate::error::{invalid, problem};
use crate::format::OpenInput;
use crate::input::{FileRows, Form, Request};
use crate::table::ReadOptions;

/// The text in a batch. It is the same for any thread count, and so are the files written.
const BATCH_BYTES: usize = 1 << 22;

pub(crate) struct CsvReader {
    pub source: ChunkSource,
    pub layout: CsvLayout,
    /// The decimal mark of the table, and how to read each column.
    decimal: u8,
    pub marks: Vec<Marks>,
    extracts: Vec<Extract>,
    /// The columns that decide which rows are kept, if not all are.
    tested: Option<Vec<Extract>>,
    /// The next batch's text, once a pass has begun.
    ahead: Option<Vec<SourceItem>>,
    line: u64,
    /// The last line before the next batch.
    above: Vec<u8>,
    remarks: Remarks,
    last_row: Option<u64>,
    policy: Policy,
    /// Whether the rows are written over the file, which would lose any line that is skipped.
    pub is_overwritten: bool,
}

impl CsvReader {
    pub(crate) fn open(
        input: OpenInput,
        options: &ReadOptions,
        is_name: IsName,
    ) -> io::Result<Self> {
        let mut source = ChunkSource::open(input)?;
        let head = source.peek()?;
        let layout = CsvLayout::find(head, options, is_name)?;
        if layout.names.iter().any(|name| name.contains('\0')) {
            return invalid!("its header has NUL bytes, so it is not text; save it as UTF-8 CSV");
        }
        source.skip_preamble(layout.data_offset);
        let width = layout.names.len();
        let (decimal, marks) = match options.decimal {
            Some(mark @ (b'.' | b',')) => (mark, vec![Marks::certain(mark); width]),
            Some(mark) => {
                return invalid!("the decimal mark is '.' or ',', not {:?}", char::from(mark));
            }
            None => {
                let survey = survey(&mut source, &layout, options.usual_decimal)?;
                (survey.decimal(), (0..width).map(|column| survey.marks(column)).collect())
            }
        };
        let ReadOptions { skips_total, skips_blank, .. } = *options;
        Ok(Self {
            source,
            line: layout.data_line,
            layout,
            decimal,
            marks,
            extracts: Vec::new(),
            tested: None,
            ahead: None,
            above: Vec::new(),
            remarks: Remarks::default(),
            last_row: None,
            policy: Policy { skips_total, skips_blank, has_scenarios: false },
            is_overwritten: false,
        })
    }

    /// How the file is written.
    pub(crate) fn style(&self) -> CsvStyle {
        let CsvLayout { separator, line_end, .. } = self.layout;
        // One column shows no separator, so it gets the one that goes with its decimal mark.
        let lone_comma = self.layout.names.len() == 1 && self.decimal == b',';
        let separator = if lone_comma && separator == b',' { b';' } else { separator };
        CsvStyle { separator, decimal: self.decimal, bom: self.source.has_bom, line_end }
    }

    pub(crate) fn select(&mut self, requests: &[Request]) {
        let extract = |&request: &Request| Extract { request, marks: self.marks[request.column] };
        self.extracts = requests.iter().map(extract).collect();
        self.policy.has_scenarios = requests.iter().any(|request| request.form == Form::Cells);
    }

    pub(crate) fn test_selected(&mut self) {
        self.tested = Some(std::mem::take(&mut self.extracts));
    }

    /// What some columns show in the first rows and, in a file, as far on as the question takes.
    /// A pipe becomes a file if its first dates leave their order open.
    pub(crate) fn survey(
        &mut self,
        columns: &[usize],
        question: Question,
    ) -> io::Result<Vec<Evidence>> {
        let separator = self.layout.separator;
        let mut found = vec![Evidence::default(); columns.len()];
        let is_open = |found: &[Evidence]| found.iter().any(|evidence| evidence.is_open(question));
        self.rewind()?;
        // A first row that is too long is reported by the parser, which knows its line.
        match self.source.peek() {
            Ok(text) => add_evidence(text, separator, columns, question, &mut found),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => return Ok(found),
            Err(error) => return Err(error),
        }
        if question == Question::DateOrder && is_open(&found) {
            self.source.allow_rewind()?;
        }
        while self.source.can_rewind()
            && is_open(&found)
            && let Some(SourceItem::Records(text)) = self.source.next_chunk(separator)?
        {
            add_evidence(&text, separator, columns, question, &mut found);
        }
        self.rewind()?;
        Ok(found)
    }

    pub(crate) fn rewind(&mut self) -> io::Result<()> {
        (self.ahead, self.line) = (None, self.layout.data_line);
        self.above.clear();
        self.source.rewind()
    }

    /// The next rows, with the tested columns if there are such, or else the selected ones.
    pub(crate) fn next_rows(&mut self) -> io::Result<Option<FileRows>> {
        let extracts = self.tested.as_ref().unwrap_or(&self.extracts).clone();
        let Some(parsed) = self.parse_next(&extracts)? else { return Ok(None) };
        let (blocks, columns): (Vec<_>, _) =
            parsed.into_iter().map(|part| (part.block, part.columns)).unzip();
        let count = blocks.iter().map(TypedRows::len).sum();
        Ok(Some(FileRows { count, columns: join(&extracts, columns), own: OwnRows::Typed(blocks) }))
    }

    /// The next rows, only as they are typed.
    pub(crate) fn next_blocks(&mut self) -> io::Result<Option<Vec<TypedRows>>> {
        Ok(self.parse_next(&[])?.map(|parsed| parsed.into_iter().map(|part| part.block).collect()))
    }

    /// Some of these rows, with the selected columns.
    pub(crate) fn keep(&self, mut blocks: Vec<TypedRows>, kept: &[usize]) -> io::Result<FileRows> {
        let mut end = 0;
        let numbered = blocks.iter_mut().map(|block| {
            end += block.len();
            (end - block.len(), block)
        });
        let Self { layout, extracts, .. } = self;
        let columns = isobit_threads::map(numbered.collect::<Vec<_>>(), |(first, block)| {
            block.keep(first, kept);
            block
                .extract(layout, extracts)
                .map_err(|fault| problem!("line {}{}", fault.line, fault.message))
        });
        let columns = join(extracts, columns.into_iter().collect::<io::Result<_>>()?);
        Ok(FileRows { count: kept.len(), columns, own: OwnRows::Typed(blocks) })
    }

    /// The next chunks that hold any row.
    fn parse_next(&mut self, extracts: &[Extract]) -> io::Result<Option<Vec<Parsed>>> {
        loop {
            let layout = &self.layout;
            let source = &mut self.source;
            let chunks = self.ahead.take().map_or_else(|| cut(source, layout.separator), Ok)?;
            if chunks.is_empty() {
                source.free_buffers();
                return Ok(None);
            }
            let tasks = chunks.into_iter().map(|chunk| {
                let last = last_line(chunk.text()).to_vec();
                (chunk, std::mem::replace(&mut self.above, last))
            });
            let tasks: Vec<_> = tasks.collect();
            let policy = self.policy;
            let each =
                |(chunk, above): (_, Vec<u8>)| parse(chunk, &above, layout, extracts, policy);
            let (ahead, results) = isobit_threads::join(
                || cut(source, layout.separator),
                || isobit_threads::map(tasks, each),
            );
            let mut parsed = Vec::new();
            for result in results {
                let mut part = result.map_err(|fault| {
                    problem!("line {}{}", self.line + fault.line, fault.message)
                })?;
                self.remarks.extend(&part.remarks, self.line);
                self.last_row = self.last_row.max(part.last_row.map(|line| self.line + line));
                part.block.line = self.line;
                self.line += part.lines;
                parsed.push(part);
            }
            self.check_skipped_lines()?;
            self.ahead = Some(ahead?);
            if parsed.iter().any(|part| part.block.len() > 0) {
                return Ok(Some(parsed));
            }
        }
    }

    /// The first line of a kind. Blank lines after the last row do not count.
    fn first(&self, remark: Remark) -> Option<u64> {
        let counts = |&line: &u64| !matches!(remark, Remark::Gap) || Some(line) < self.last_row;
        self.remarks.first(remark).filter(counts)
    }

    /// Refuses to skip a line where that may change a result, or loses the line for good.
    fn check_skipped_lines(&self) -> io::Result<()> {
        let is_one_column = self.layout.names.len() == 1;
        if let Some(line) = self.first(Remark::Gap)
            && (is_one_column || self.is_overwritten)
            && !self.layout.is_double_spaced
        {
            return invalid!(
                "line {line} has no values, and may stand for a row of missing ones; \
                 give --blank-lines keep or --blank-lines skip"
            );
        }
        for (remark, what) in [(Remark::Totals, "row of totals"), (Remark::Comment, "comment")] {
            if let Some(line) = self.first(remark).filter(|_| self.is_overwritten) {
                return invalid!(
                    "line {line} is a {what}, which would be lost if the table were written over \
                     itself; write to another file"
                );
            }
        }
        Ok(())
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        let mut notes = self.layout.notes.clone();
        // An error has said more about the lines than their notes would.
        if self.check_skipped_lines().is_ok() {
            let note =
                |remark| Some(format!("line {} {}", self.first(remark)?, Remark::note(remark)));
            notes.extend(Remark::ALL.into_iter().filter_map(note));
        }
        notes
    }
}

/// Shows each column's evidence its cells in some whole records, while it wants them.
fn add_evidence(
    text: &[u8],
    separator: u8,
    columns: &[usize],
    question: Question,
    found: &mut [Evidence],
) {
    let mut scanner = CsvScanner::new(text, separator);
    let mut cells = Vec::new();
    while found.iter().any(|evidence| evidence.wants_more(question))
        && let Ok(true) = scanner.next_record(&mut cells)
    {
        for (evidence, &column) in found.iter_mut().zip(columns) {
            if let Some(cell) = cells.get(column).filter(|_| evidence.wants_more(question)) {
                evidence.add(trim(&unquote(&text[cell.clone()])));
            }
        }
    }
}

/// The chunks of one batch.
fn cut(source: &mut ChunkSource, separator: u8) -> io::Result<Vec<SourceItem>> {
    let mut chunks = Vec::new();
    let mut len = 0;
    while len < BATCH_BYTES
        && let Some(chunk) = source.next_chunk(separator)?
    {
        len += chunk.text().len();
        chunks.push(chunk);
    }
    Ok(chunks)
}

/// Looks for the decimal mark in the first rows and, in a file, as far on as it takes.
fn survey(source: &mut ChunkSource, layout: &CsvLayout, usual: Option<u8>) -> io::Result<Survey> {
    let mut survey = Survey::new(layout.names.len(), layout.separator, usual);
    // A first row that is too long is reported by the parser, which knows its line.
    match source.peek() {
        Ok(text) => survey.add(text),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {}
        Err(error) => return Err(error),
    }
    while source.can_rewind()
        && survey.is_open()
        && let Some(SourceItem::Records(text)) = source.next_chunk(layout.separator)?
    {
        if survey.could_learn_from(&text) {
            survey.add(&text);
        }
    }
    source.rewind()?;
    Ok(survey)
}
