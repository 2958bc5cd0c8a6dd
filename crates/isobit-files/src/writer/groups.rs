//! Writing a row for each group.

use std::path::Path;

use isobit_output::output_name;

use super::{Field, OutputColumns, TableWriter};
use crate::cells::ColumnCells;
use crate::csv::{self, Marks};
use crate::error::{At, Result, invalid};
use crate::selection::{Key, KeyValues};
use crate::table::Table;

impl TableWriter {
    /// Writes and commits a table with a row for each id of the key that was selected at `key`.
    /// Its first columns are the original keys, and `columns` follow, with an element for each id.
    pub fn write_groups(
        path: &Path,
        table: &Table,
        key: usize,
        fields: &[Field],
        columns: &[&[u8]],
    ) -> Result<()> {
        let Some(groups) = table.groups(key) else {
            return invalid!("no key is selected at {key}").at(&table.first().name);
        };
        let place = output_name(path);
        let names = key_names(table, &groups.keys);
        if let Some(Field { name, .. }) =
            fields.iter().find(|field| names.iter().any(|name| name == field.name))
        {
            return invalid!("the result `{name}` has the key's name; rename it").at(&place);
        }
        let plan = OutputColumns::new(&names, fields).at(&place)?;
        let typed = groups.keys.iter().zip(&names).map(|(key, name)| {
            let stored =
                matches!(key.kind, KeyValues::Stored).then(|| table.stored_type(key.column));
            stored.transpose()?.flatten().map_or_else(
                || {
                    let meaning = csv::key_meaning(&key.values);
                    Ok((meaning, meaning.column_type(name).at(&place)?))
                },
                Ok,
            )
        });
        let (meanings, own): (Vec<_>, Vec<_>) = typed.collect::<Result<_>>()?;
        let key_cells = |ids: std::ops::Range<usize>| {
            let mut plain = Vec::new();
            let column = |(index, key): (usize, &Key)| {
                let mut cells = ColumnCells::default();
                for value in ids.clone().map(|id| groups.value(id, index)) {
                    match value.filter(|_| !matches!(key.kind, KeyValues::Stored)) {
                        Some(text) => csv::push_converted(
                            &mut cells,
                            text,
                            meanings[index],
                            Marks::certain(b'.'),
                            &mut plain,
                        ),
                        None => cells.push(value),
                    }
                }
                cells
            };
            groups.keys.iter().enumerate().map(column).collect()
        };
        let mut writer = Self::alone(path, Some(table), plan, &own, table.threads)?;
        writer.write_in_steps(groups.len(), columns, &meanings, key_cells).at(&place)?;
        writer.commit()
    }
}

/// The headings of keys. A part of a date has its function's name, unless another key has that too.
fn key_names(table: &Table, keys: &[Key]) -> Vec<String> {
    let short = |key: &Key| match key.kind {
        KeyValues::Part(part) => part.name(),
        _ => table.names()[key.column].as_str(),
    };
    let name = |key: &Key| match key.kind {
        KeyValues::Part(part)
            if keys.iter().filter(|other| short(other) == part.name()).count() > 1 =>
        {
            format!("{}({})", part.name(), table.names()[key.column])
        }
        _ => short(key).to_owned(),
    };
    keys.iter().map(name).collect()
}
