//! Finding the columns that a job names.

use std::collections::HashSet;

use isobit_files::{DatePart, KeyName, Table};
use isobit_ir::{self as ir, ErrorKind, Program};

use crate::{Error, Job, Result};

fn unknown(table: &Table, message: String) -> Error {
    Error::Column(ir::Error::new(ErrorKind::Name, message), table.describe_columns())
}

/// The names of a job's formula that are columns. Any that is nothing at all is an error.
pub fn columns<'a>(job: &'a Job, table: &Table) -> Result<Vec<&'a str>> {
    let given: HashSet<_> = job.inputs.iter().map(|input| input.0).collect();
    let in_order: Vec<_> = table.names().iter().map(String::as_str).collect();
    let mut known: HashSet<_> = in_order.iter().copied().collect();
    // In a formula, `t` and `T` are two things, and so are two spellings that it uses together.
    let used: HashSet<_> = job.program.names().collect();
    let is_respelled = |name: &&str| {
        let is_free = !known.contains(name) && Program::constant(name).is_none();
        let is_word = is_free && name.chars().count() > 1;
        is_word && table.spelling(name).is_some_and(|own| !used.contains(own))
    };
    let respelled: Vec<_> = job.program.names().filter(is_respelled).collect();
    known.extend(&respelled);
    let available = job.inputs.iter().map(|input| input.0).chain(in_order.iter().copied());
    job.program
        .check_names(&available.chain(respelled).collect::<Vec<_>>())
        .map_err(|error| Error::Column(error, table.describe_columns()))?;

    let is_unbound = |name: &&str| !known.contains(name) && !given.contains(name);
    for name in job.program.names().filter(is_unbound) {
        // A formula that uses both spellings tells them apart.
        let is_alike = |own: &&&str| own.eq_ignore_ascii_case(name) && !used.contains(**own);
        if let Some(value) = Program::constant(name)
            && let Some(own) = in_order.iter().find(is_alike)
        {
            let message = format!(
                "`{name}` is a constant, and the table has a column `{own}`; write `{own}` for \
                 the column, or give the input {name}={value} for the constant"
            );
            return Err(unknown(table, message));
        }
    }
    Ok(job.program.names().filter(|name| known.contains(name) && !given.contains(name)).collect())
}

/// The keys in a list such as ``shop,`a, b`,year(date)``, where `is_column` knows the columns' names.
pub fn split_keys<'a>(list: &'a str, is_column: &dyn Fn(&str) -> bool) -> Vec<KeyName<'a>> {
    let whole = |column| KeyName { column, part: None };
    if is_column(list) {
        return vec![whole(list)];
    }
    let mut is_quoted = false;
    let is_break = |c| {
        is_quoted ^= c == '`';
        c == ',' && !is_quoted
    };
    let bare = |name: &'a str| name.trim().trim_matches('`');
    let key = |item: &'a str| {
        let call = item.trim().strip_suffix(')').and_then(|call| call.split_once('('));
        let part =
            call.and_then(|(function, column)| Some((DatePart::named(function.trim())?, column)));
        match part.filter(|_| !is_column(bare(item))) {
            Some((part, column)) => KeyName { column: bare(column), part: Some(part) },
            None => whole(bare(item)),
        }
    };
    list.split(is_break).map(key).collect()
}

/// What a job's rows are grouped by, each key once.
pub fn keys<'a>(job: &Job<'a>, table: &Table) -> Result<Vec<KeyName<'a>>> {
    let is_column =
        |name: &str| table.names().iter().any(|own| own == name) || table.spelling(name).is_some();
    let mut keys = Vec::new();
    for key in job.group_by.iter().flat_map(|list| split_keys(list, &is_column)) {
        let name = key.column;
        if !is_column(name) {
            let advice = ir::nearest(name, table.names().iter().map(String::as_str));
            return Err(unknown(table, format!("there is no column `{name}` to group by{advice}")));
        }
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    Ok(keys)
}
