//! From the columns that a caller wants to what each file is asked for.

use std::io;

use isobit_ir::DType;

use crate::content::{Content, DateReading, Evidence, Question};
use crate::dates::{DateOrder, TimeScale};
use crate::error::{At, Result, invalid};
use crate::input::{Form, FormatReader, Request};
use crate::keys::KeyDictionary;
use crate::selection::{GroupIds, Key, KeyName, KeyValues, Selected, Selection, TextIds, Wanted};
use crate::table::{Positions, Table};

/// A selection being made.
struct Selector<'a> {
    table: &'a mut Table,
    selection: Selection,
    /// For each file.
    requests: Vec<Vec<Request>>,
}

impl Table {
    /// The places of some columns.
    fn find(&self, names: &[&str]) -> Result<Vec<usize>> {
        let positions = Positions::new(self.names());
        let find = |&name: &&str| {
            let respelled = || positions.find(self.spelling(name)?).ok()?;
            match positions.find(name)?.or_else(respelled) {
                Some(column) => Ok(column),
                None => invalid!("it has no column `{name}`; {}", self.describe_columns()),
            }
        };
        names.iter().map(find).collect::<io::Result<_>>().at(&self.first().name)
    }

    /// What each of these columns holds. Call it between passes.
    pub fn contents(&mut self, names: &[&str]) -> Result<Vec<Content>> {
        let columns = self.find(names)?;
        self.contents_at(&columns)
    }

    fn contents_at(&mut self, columns: &[usize]) -> Result<Vec<Content>> {
        let mut all = vec![Evidence::default(); columns.len()];
        for file in &mut self.files {
            let found = file.survey(columns, Question::Content)?;
            all.iter_mut().zip(found).for_each(|(all, found)| *all = all.merge(found));
        }
        Ok(all.iter().map(Evidence::content).collect())
    }

    /// The order of day and month that the options set.
    pub fn date_order(&self) -> Option<DateOrder> {
        self.dates
    }

    /// For each file, the order of a column's days and months: the one that is set, or else the
    /// one that its own dates show, or else the one that all other files' show.
    fn date_orders(&mut self, column: usize) -> Result<Vec<Option<DateOrder>>> {
        if self.dates.is_some() {
            return Ok(vec![self.dates; self.files.len()]);
        }
        let own = self
            .files
            .iter_mut()
            .map(|file| Ok(file.survey(&[column], Question::DateOrder)?[0].order));
        let own: Vec<_> = own.collect::<Result<_>>()?;
        let mut shown = own.iter().flatten().copied();
        let agreed = shown.next().filter(|&first| shown.all(|order| order == first));
        Ok(own.iter().map(|order| order.or(agreed)).collect())
    }

    /// Chooses the columns that batches carry, in this order, and returns their types.
    /// It starts a new pass and forgets all keys.
    pub fn select(&mut self, wanted: &[Wanted]) -> Result<Vec<DType>> {
        let mut names = Vec::new();
        for &wanted in wanted {
            match wanted {
                Wanted::Keys([]) => return invalid!("groups need a key").at(&self.first().name),
                Wanted::Keys(keys) => names.extend(keys.iter().map(|key| key.column)),
                Wanted::RowNumber => {}
                Wanted::Number(name)
                | Wanted::Key(name)
                | Wanted::Text(name)
                | Wanted::Date(name, _)
                | Wanted::Cells(name) => names.push(name),
            }
        }
        let mut columns = self.find(&names)?.into_iter();
        let requests = vec![Vec::new(); self.files.len()];
        let mut selector = Selector { table: self, selection: Selection::default(), requests };
        let mut firsts = Vec::new();
        for &wanted in wanted {
            firsts.push(selector.requests[0].len());
            selector.add(wanted, &mut || columns.next().expect("each name has its column"))?;
        }
        let dtypes = selector.ask()?;
        let dtype = |(selected, first): (&Selected, usize)| match selected {
            Selected::Elements => dtypes[first],
            _ => DType::I64,
        };
        self.selection = selector.selection;
        self.rewind()?;
        Ok(self.selection.columns.iter().zip(firsts).map(dtype).collect())
    }

    /// Gives each of these distinct texts its place here as its id, in the columns that are
    /// selected as [`Wanted::Text`]. Call it after [`select`](Self::select).
    pub fn number_texts(&mut self, known: &[impl AsRef<str>], ids: TextIds) {
        self.selection.known_texts =
            known.iter().map(|text| text.as_ref().as_bytes().into()).collect();
        self.selection.text_ids = ids;
        self.selection.texts = KeyDictionary::default();
    }
}

impl Selector<'_> {
    fn add(&mut self, wanted: Wanted, next_column: &mut dyn FnMut() -> usize) -> Result<()> {
        let selected = match wanted {
            Wanted::Number(_) | Wanted::Cells(_) => {
                let column = next_column();
                let form = if let Wanted::Cells(_) = wanted { Form::Cells } else { Form::Number };
                self.request(column, |_| form);
                self.selection.numeric.push(column);
                Selected::Elements
            }
            Wanted::Date(_, scale) => {
                self.request_dates(next_column(), scale)?;
                Selected::Elements
            }
            Wanted::Text(_) => {
                self.request(next_column(), |_| Form::Spelled);
                Selected::Text
            }
            Wanted::Key(column) => {
                return self.add(Wanted::Keys(&[KeyName { column, part: None }]), next_column);
            }
            Wanted::Keys(names) => {
                let keys = names.iter().map(|name| self.key(next_column(), name));
                Selected::Groups(GroupIds::new(keys.collect::<Result<_>>()?))
            }
            Wanted::RowNumber => Selected::RowNumber,
        };
        self.selection.columns.push(selected);
        Ok(())
    }

    /// Asks each file for a column, in the form that `form` gives for the file's number.
    fn request(&mut self, column: usize, form: impl Fn(usize) -> Form) {
        for (number, (requests, file)) in
            self.requests.iter_mut().zip(&self.table.files).enumerate()
        {
            requests.push(Request { column: file.places[column], form: form(number) });
        }
    }

    fn request_dates(&mut self, column: usize, scale: TimeScale) -> Result<()> {
        let orders = self.table.date_orders(column)?;
        self.request(column, |file| Form::Date(DateReading { order: orders[file], scale }));
        Ok(())
    }

    fn key(&mut self, column: usize, name: &KeyName) -> Result<Key> {
        let table = &mut *self.table;
        let kind = if let Some(part) = name.part {
            KeyValues::Part(part)
        } else if table.stored_type(column)?.is_some() {
            KeyValues::Stored
        } else if table.files.len() > 1
            && matches!(table.contents_at(&[column])?[0], Content::Dates(_))
        {
            KeyValues::Dates(table.date_orders(column)?, Default::default())
        } else {
            KeyValues::Spelled
        };
        match kind {
            KeyValues::Part(_) => self.request_dates(column, TimeScale::Local)?,
            KeyValues::Stored => self.request(column, |_| Form::Stored),
            KeyValues::Spelled | KeyValues::Dates(..) => self.request(column, |_| Form::Spelled),
        }
        Ok(Key { column, kind, values: KeyDictionary::default() })
    }

    /// Hands the requests to the files, and returns their types. Where files differ, that is f64.
    fn ask(&mut self) -> Result<Vec<DType>> {
        let asked =
            self.table.files.iter_mut().zip(&self.requests).map(|(file, own)| file.select(own));
        let found: Vec<_> = asked.collect::<Result<_>>()?;
        let differs = |place: &usize| found.iter().any(|own| own[*place] != found[0][*place]);
        let differing: Vec<_> = (0..found[0].len()).filter(differs).collect();
        let mut dtypes = found[0].clone();
        differing.iter().for_each(|&place| dtypes[place] = DType::F64);
        for (file, requests) in self.table.files.iter_mut().zip(&mut self.requests) {
            if !differing.is_empty() && matches!(file.reader, FormatReader::Parquet(_)) {
                differing.iter().for_each(|&place| requests[place].form = Form::Float);
                file.select(requests)?;
            }
        }
        Ok(dtypes)
    }
}
