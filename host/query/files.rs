//! A query's binary column as files: one for each row, named by the row's other columns.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::util::display::{ArrayFormatter, FormatOptions};

use super::Query;
use crate::problem::refusal;
use crate::table::names;

/// With a suffix and an extension, this still fits any file system.
const STEM_BYTES: usize = 120;

#[derive(Default)]
pub struct Written {
    pub files: u64,
    /// Rows with no value in the binary column.
    pub missing: u64,
}

/// Text from the lake, made unable to leave its folder, hide there or pass for an option.
fn stem(text: &str) -> String {
    let plain = |c: char| if c.is_alphanumeric() || "-._".contains(c) { c } else { '-' };
    let stem: String = text.chars().map(plain).collect();
    let stem = stem.trim_start_matches(['.', '-']);
    stem[..stem.floor_char_boundary(STEM_BYTES)].into()
}

/// Fills an empty folder. The binary column's name is the files' extension.
pub fn write(query: Query, folder: &Path) -> Result<Written> {
    let schema = query.schema();
    let (binary, naming): (Vec<usize>, Vec<usize>) =
        (0..schema.fields().len()).partition(|&index| schema.field(index).data_type().is_binary());
    let [binary] = binary[..] else {
        return Err(refusal(
            format!("files come from one binary column, and the query has {}", binary.len()),
            "select what should name the files, and their bytes: SELECT frame_number, png FROM …",
        ));
    };
    let extension = names::identifier(schema.field(binary).name());
    let (mut written, mut taken) = (Written::default(), HashMap::new());
    let options = FormatOptions::new().with_null("NULL");
    for rows in query {
        let rows = rows?;
        let parts = naming.iter().map(|&part| ArrayFormatter::try_new(rows.column(part), &options));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        let contents = cast(rows.column(binary), &DataType::BinaryView)?;
        for (row, bytes) in contents.as_binary_view().iter().enumerate() {
            let Some(bytes) = bytes else {
                written.missing += 1;
                continue;
            };
            written.files += 1;
            let parts: Vec<String> = parts.iter().map(|part| part.value(row).to_string()).collect();
            let mut name = stem(&parts.join("_"));
            if name.is_empty() {
                name = written.files.to_string();
            }
            // No stem has a `~`, and some file systems ignore letter case.
            let count =
                taken.entry(name.to_lowercase()).and_modify(|count| *count += 1).or_insert(1);
            let suffix = if *count > 1 { format!("~{count}") } else { String::new() };
            let name = format!("{name}{suffix}.{extension}");
            fs::write(folder.join(&name), bytes).with_context(|| format!("cannot write {name}"))?;
        }
    }
    Ok(written)
}
