//! Carrying over the key-value metadata of a file. Some entries describe its columns, and so have
//! to change with them.

use std::collections::HashMap;

use isobit_ir::DType;
use parquet::file::metadata::KeyValue;
use serde_json::{Value, json};

use super::arrow_schema;
use crate::meaning::Meaning;
use crate::writer::{OutputColumns, Slot};

/// What becomes of an entry.
pub(super) enum Revision {
    Keep,
    Replace(String),
    Drop,
}

/// How the output's columns differ from the input's.
pub(super) struct Changes<'a> {
    pub plan: &'a OutputColumns,
    /// The number of the input's columns.
    pub own: usize,
    replaced: HashMap<&'a str, Meaning>,
    added: Vec<(&'a str, Meaning)>,
}

impl<'a> Changes<'a> {
    pub(super) fn new(plan: &'a OutputColumns, own: usize) -> Self {
        let new = |position: usize| {
            let meaning = match plan.slots[position] {
                Slot::Own(_) => return None,
                Slot::New(column) => plan.meaning(column),
                Slot::Texts(_) => Meaning::Text,
            };
            Some((plan.names[position].as_str(), meaning))
        };
        let replaced = (0..own).filter_map(new).collect();
        let added = (own..plan.slots.len()).filter_map(new).collect();
        Self { plan, own, replaced, added }
    }

    /// The input's entries, made true of the output.
    pub(super) fn apply(&self, pairs: &[KeyValue]) -> Vec<KeyValue> {
        let revised = |pair: &KeyValue| {
            let value = pair.value.as_deref().unwrap_or_default();
            let revision = match pair.key.as_str() {
                "ARROW:schema" => Revision::Replace(arrow_schema::extend(value, self)?),
                key => self.revise(key, value),
            };
            match revision {
                Revision::Keep => Some(pair.clone()),
                Revision::Replace(value) => Some(KeyValue::new(pair.key.clone(), value)),
                Revision::Drop => None,
            }
        };
        pairs.iter().filter_map(revised).collect()
    }

    /// For an entry of the footer, or its copy in the Arrow schema.
    pub(super) fn revise(&self, key: &str, value: &str) -> Revision {
        let revised = match key {
            _ if self.replaced.is_empty() && self.added.is_empty() => return Revision::Keep,
            "pandas" => self.pandas(value),
            "org.apache.spark.sql.parquet.row.metadata" => self.spark(value),
            // Without these, Avro's readers take the columns from Parquet's own schema.
            "parquet.avro.schema" | "avro.schema" => None,
            _ => return Revision::Keep,
        };
        revised.map_or(Revision::Drop, Revision::Replace)
    }

    /// pandas lists the index and the columns' types, and allows columns that it does not list.
    fn pandas(&self, text: &str) -> Option<String> {
        let text = edit_list(text, "columns", |columns| {
            for column in columns {
                let name = column.get("field_name").or(column.get("name")).and_then(Value::as_str);
                let Some(&meaning) = name.and_then(|name| self.replaced.get(name)) else {
                    continue;
                };
                let [kind, numpy] = match meaning {
                    Meaning::Number(dtype) => [dtype.numpy_name(); 2],
                    Meaning::Date => ["date", "object"],
                    Meaning::Time { .. } => ["time", "object"],
                    Meaning::Timestamp { .. } => ["datetime", "datetime64[us]"],
                    _ => continue,
                };
                // Where a number's type stays, so does its flavour, such as `Int64` or `int64[pyarrow]`.
                if column["pandas_type"] != kind || kind != numpy {
                    column["pandas_type"] = kind.into();
                    column["numpy_type"] = numpy.into();
                    column["metadata"] = Value::Null;
                }
            }
            Some(())
        })?;
        // Labels that are numbers, dates or tuples are parsed from the names, which a new one defeats.
        let relabelled = edit_list(&text, "column_indexes", |levels| {
            let are_texts = matches!(&levels[..], [only] if only["pandas_type"] == "unicode");
            (!are_texts && !self.added.is_empty()).then(|| levels.clear())
        });
        Some(relabelled.unwrap_or(text))
    }

    /// Spark lists every column, with what Parquet's types cannot say, such as comments and vectors.
    fn spark(&self, text: &str) -> Option<String> {
        edit_list(text, "fields", |fields| {
            for field in fields.iter_mut() {
                if let Some(&meaning) = self.replaced.get(field["name"].as_str()?) {
                    field["type"] = spark_type(meaning)?.into();
                    field["nullable"] = true.into();
                    let notes = field["metadata"].as_object_mut()?;
                    notes.remove("__CHAR_VARCHAR_TYPE_STRING");
                }
            }
            for &(name, meaning) in &self.added {
                let kind = spark_type(meaning)?;
                fields.push(json!({"name": name, "type": kind, "nullable": true, "metadata": {}}));
            }
            Some(())
        })
    }
}

/// The type that Spark reads a column as, if it has one.
fn spark_type(meaning: Meaning) -> Option<&'static str> {
    let dtype = match meaning {
        Meaning::Number(dtype) => dtype,
        Meaning::Text => return Some("string"),
        Meaning::Date => return Some("date"),
        Meaning::Timestamp { utc, .. } => {
            return Some(if utc { "timestamp" } else { "timestamp_ntz" });
        }
        _ => return None,
    };
    Some(match dtype {
        DType::Bool => "boolean",
        DType::I8 => "byte",
        DType::I16 | DType::U8 => "short",
        DType::I32 | DType::U16 => "integer",
        DType::I64 | DType::U32 => "long",
        DType::U64 => "decimal(20,0)",
        DType::F32 => "float",
        DType::F64 => "double",
        _ => return None,
    })
}

/// JSON in which the first list under `key` is edited. The rest stays as it was written: Python
/// puts `NaN` and integers of any length in a data frame's attributes.
fn edit_list(
    text: &str,
    key: &str,
    edit: impl FnOnce(&mut Vec<Value>) -> Option<()>,
) -> Option<String> {
    let label = format!("\"{key}\":");
    let (before, rest) = text.split_at(text.find(&label)? + label.len());
    let mut values = serde_json::Deserializer::from_str(rest).into_iter();
    let mut list: Vec<Value> = values.next()?.ok()?;
    edit(&mut list)?;
    Some(format!("{before}{}{}", Value::Array(list), &rest[values.byte_offset()..]))
}
