//! Reading a table in batches, whatever its format.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use crate::batch::Batch;
use crate::dates::DateOrder;
use crate::error::{At, Error, Result, excerpt, invalid};
use crate::input::{FileRows, FormatReader, TableFile};
use crate::meaning::Meaning;
use crate::parquet::ColumnType;
use crate::selection::{GroupIds, KeyValues, Selected, Selection};

/// How to read a table. What is `None` is found from the file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The byte between cells. Messages call it `--separator`.
    pub separator: Option<u8>,
    /// The decimal mark, `b'.'` or `b','`. Messages call it `--decimal`.
    pub decimal: Option<u8>,
    /// The decimal mark where the cells leave it open, as `1.234` does: that of a locale.
    pub usual_decimal: Option<u8>,
    /// The line that names the columns, from 1. Messages call it `--header-line`.
    pub header_line: Option<u64>,
    /// Whether to skip the rows that are labelled `Total`, `Average` or the like. With `None`, such
    /// a row is an error. Messages call it `--total-row`.
    pub skips_total: Option<bool>,
    /// Whether to skip the lines that may be rows of missing values: those of only separators, and
    /// blank ones in a table of one column. With `None`, the former are skipped and the latter are
    /// an error. Messages call it `--blank-lines`.
    pub skips_blank: Option<bool>,
    /// The order of day and month in dates such as `1/2/2024`. Messages call it `--dates`.
    pub dates: Option<DateOrder>,
    /// The threads that parse and print, or 0 for one a core.
    pub threads: usize,
}

/// An open table: one or more CSV, TSV or Parquet files, one after the other.
pub struct Table {
    /// At least one. The first gives the columns their names and order.
    pub(crate) files: Vec<TableFile>,
    /// The number of the file that is being read.
    current: usize,
    pub(crate) selection: Selection,
    /// The columns that decide which rows are kept, if not all are.
    tested: Option<Selection>,
    pub(crate) dates: Option<DateOrder>,
    pub(crate) threads: usize,
}

impl Table {
    /// Opens a table and reads its column names. It is text unless its extension says Parquet.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        Self::open_with_names(path, options, &|_| false)
    }

    /// [`open`](Self::open) for a caller that knows names which columns may have. They settle a text
    /// table's separator and header where those are in doubt.
    pub fn open_with_names(
        path: &Path,
        options: &ReadOptions,
        is_name: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        Ok(Self {
            files: vec![TableFile::open(path, options, is_name)?],
            current: 0,
            selection: Selection::default(),
            tested: None,
            dates: options.dates,
            threads: options.threads,
        })
    }

    /// Adds a file's rows after the others. It has the same columns, in any order and letter case,
    /// and may have another format. Call it before [`select`](Self::select).
    pub fn append(&mut self, path: &Path, options: &ReadOptions) -> Result<()> {
        let names: HashSet<_> = self.names().iter().map(|name| name.to_lowercase()).collect();
        let is_name = |name: &str| !name.is_empty() && names.contains(&name.to_lowercase());
        let mut file = TableFile::open(path, options, &is_name)?;
        file.match_columns(self.first()).at(&file.name)?;
        self.files.push(file);
        Ok(())
    }

    pub(crate) fn first(&self) -> &TableFile {
        &self.files[0]
    }

    /// Whether writing to `output` would replace one of this table's files.
    pub fn is_at(&self, output: &Path) -> bool {
        self.files.iter().any(|file| crate::overwrites(output, &file.path))
    }

    /// The column names, without the spaces around them in a text table.
    pub fn names(&self) -> &[String] {
        self.first().names()
    }

    /// A column's meaning and type, if every file is Parquet and stores it alike.
    pub(crate) fn stored_type(&self, column: usize) -> Result<Option<(Meaning, ColumnType)>> {
        let mut found = None::<(Meaning, ColumnType)>;
        for file in &self.files {
            let FormatReader::Parquet(reader) = &file.reader else { return Ok(None) };
            let place = file.places[column];
            let own = (reader.meaning(place).at(&file.name)?, reader.column_type(place));
            match &found {
                Some(first)
                    if first.0 != own.0 || !crate::parquet::are_stored_alike(&first.1, &own.1) =>
                {
                    return Ok(None);
                }
                Some(first) if first.1.is_optional() || !own.1.is_optional() => {}
                _ => found = Some(own),
            }
        }
        Ok(found)
    }

    /// The name of the only column that `name` stands for if letter case is ignored.
    pub fn spelling(&self, name: &str) -> Option<&str> {
        fn lower(text: &str) -> impl Iterator<Item = char> {
            text.chars().flat_map(char::to_lowercase)
        }
        let mut alike = self.names().iter().filter(|own| lower(own).eq(lower(name)));
        Some(alike.next().filter(|_| alike.next().is_none())?)
    }

    /// The first column names and where they were read, to follow a message on an unknown name.
    pub fn describe_columns(&self) -> String {
        const SHOWN: usize = 12;
        let names = self.names().iter().take(SHOWN).map(|name| excerpt(name.as_bytes()));
        let more = (self.names().len() > SHOWN).then(|| "...".to_owned());
        let names = names.chain(more).collect::<Vec<_>>().join(", ");
        match &self.first().reader {
            FormatReader::Csv(reader) => format!(
                "the columns are {names}, from line {} (--header-line and --separator change that)",
                reader.layout.header_line
            ),
            FormatReader::Parquet(_) => format!("the columns are {names}"),
        }
    }

    /// Sets the selected columns aside for the test of [`next_kept`](Self::next_kept), and selects
    /// none. Columns that are selected from here on are read only in the rows that pass it.
    pub fn test_selected(&mut self) {
        self.tested = Some(std::mem::take(&mut self.selection));
        self.files.iter_mut().for_each(TableFile::test_selected);
    }

    /// Whether its batches are all the rows of one file.
    pub(crate) fn is_one_whole_file(&self) -> bool {
        self.files.len() == 1 && self.tested.is_none()
    }

    /// Lets a pipe be [rewound](Self::rewind), by copying it to a temporary file. Call it before
    /// the first batch. It costs nothing for a regular file.
    pub fn allow_rewind(&mut self) -> Result<()> {
        self.files.iter_mut().try_for_each(|file| match &mut file.reader {
            FormatReader::Csv(reader) => reader.source.allow_rewind().at(&file.name),
            FormatReader::Parquet(_) => Ok(()),
        })
    }

    /// Starts a new pass. It has the same batches and key ids as the last.
    pub fn rewind(&mut self) -> Result<()> {
        self.current = 0;
        self.tested
            .iter_mut()
            .chain([&mut self.selection])
            .for_each(|selection| selection.rows = 0);
        self.files.iter_mut().try_for_each(TableFile::rewind)
    }

    /// The next rows, or `None` after the last. Batches do not depend on the thread count.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        self.next_kept(|batch| Ok(vec![true; batch.rows()]))
    }

    /// [`next_batch`](Self::next_batch), without the rows that fail a test. That is given batches of
    /// the [tested columns](Self::test_selected), if there are such, and judges each row.
    pub fn next_kept<E: From<Error>>(
        &mut self,
        test: impl Fn(&Batch) -> std::result::Result<Vec<bool>, E>,
    ) -> std::result::Result<Option<Batch>, E> {
        isobit_threads::limit(self.threads, || {
            while let Some(file) = self.files.get_mut(self.current) {
                let Some(mut rows) = file.next_rows()? else {
                    self.current += 1;
                    continue;
                };
                if let Some(tested) = &mut self.tested {
                    let batch = batch(tested, rows, self.current);
                    let passed = (0..batch.rows).zip(test(&batch)?).filter(|&(_, passes)| passes);
                    rows = file.keep(batch.own, &passed.map(|(row, _)| row).collect::<Vec<_>>())?;
                }
                if rows.count > 0 {
                    return Ok(Some(batch(&mut self.selection, rows, self.current)));
                }
            }
            Ok(None)
        })
    }

    pub(crate) fn groups(&self, index: usize) -> Option<&GroupIds> {
        match self.selection.columns.get(index)? {
            Selected::Groups(groups) => Some(groups),
            _ => None,
        }
    }

    /// How many distinct values the key that was selected at `index` has shown so far.
    pub fn key_count(&self, index: usize) -> usize {
        self.groups(index).map_or(0, GroupIds::len)
    }

    /// The original value of an id of the key selected at `index`, as text. A null is empty, and
    /// several keys have commas between them.
    pub fn key_text(&self, index: usize, id: usize) -> Option<Vec<u8>> {
        let groups = self.groups(index).filter(|groups| id < groups.len())?;
        let mut text = Vec::new();
        for (place, key) in groups.keys.iter().enumerate() {
            text.extend((place > 0).then_some(b','));
            let meaning = match key.kind {
                KeyValues::Stored => self.stored_type(key.column).ok()??.0,
                _ => Meaning::Text,
            };
            groups.value(id, place).into_iter().for_each(|value| meaning.print(value, &mut text));
        }
        Some(text)
    }

    /// What the user should know about how the files were read so far, such as skipped title lines.
    /// Each note is one line for standard error.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for file in &self.files {
            if let FormatReader::Csv(reader) = &file.reader {
                notes.extend(reader.notes().iter().map(|note| format!("{}: {note}", file.name)));
            }
        }
        let groups = (0..self.selection.columns.len()).filter_map(|index| self.groups(index));
        for key in groups
            .flat_map(|groups| &groups.keys)
            .filter(|key| matches!(key.kind, KeyValues::Spelled))
        {
            if let Some([first, second]) = key.values.look_alikes().map(|pair| pair.map(excerpt)) {
                let file = &self.first().name;
                let name = &self.names()[key.column];
                notes.push(format!(
                    "{file}: {first} and {second} in column `{name}` are different keys"
                ));
            }
        }
        notes
    }
}

fn batch(selection: &mut Selection, rows: FileRows, file: usize) -> Batch {
    let FileRows { count, columns, own } = rows;
    Batch { rows: count, columns: selection.assemble(count, columns, file), file, own }
}

/// Finds columns by name, in time that does not grow with their number.
pub(crate) struct Positions<'a>(HashMap<&'a str, (usize, Option<usize>)>);

impl<'a> Positions<'a> {
    pub(crate) fn new(names: &'a [String]) -> Self {
        let mut positions = HashMap::<_, (usize, Option<usize>)>::new();
        for (column, name) in names.iter().enumerate() {
            positions
                .entry(name.as_str())
                .and_modify(|(_, second)| *second = second.or(Some(column)))
                .or_insert((column, None));
        }
        Self(positions)
    }

    /// The column with this name. It is an error if there are several.
    pub(crate) fn find(&self, name: &str) -> io::Result<Option<usize>> {
        match self.0.get(name) {
            Some((first, Some(second))) => invalid!(
                "columns {} and {} are both named `{name}`; rename one of them",
                first + 1,
                second + 1
            ),
            found => Ok(found.map(|&(column, _)| column)),
        }
    }
}
