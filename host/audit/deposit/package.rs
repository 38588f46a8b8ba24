//! An export as a Frictionless Data Package, version 2.

use serde_json::{Value, json};

use super::readme::markdown;
use super::{Deposit, PARQUET, pruned, time};
use crate::lake::definition::TableColumn;
use crate::lake::metadata::{ColumnNote, plain};
use crate::table::Scalar;

pub fn describe(deposit: &Deposit) -> Value {
    let mut resources = Vec::new();
    for (name, table) in &deposit.lake.tables {
        let source = deposit
            .lake
            .sources
            .get(&table.definition.source)
            .filter(|_| !table.definition.derived);
        let metadata = source.map(|source| &source.metadata).filter(|own| !own.is_empty());
        let field = |own: &TableColumn| field(own, metadata.and_then(|all| all.column(&own.name)));
        let fields: Vec<Value> = table.definition.all_columns().map(field).collect();
        let overlap = deposit.lake.newest_of(name).map(|view| {
            format!(" It has every delivery, so a key may come more than once; the lake's view {view} has the newest rows.")
        });
        // A file has only the columns that its own inputs had, in their order. Empty text is a value.
        let schema = json!({"fields": fields, "fieldsMatch": "superset", "missingValues": []});
        // Several paths in one resource would mean one file cut in pieces.
        for (file, part) in table.files.iter().zip(1..) {
            let (own_name, share) = match table.files.len() {
                1 => (name.clone(), "All".into()),
                parts => (format!("{name}-{part}"), format!("Part {part} of {parts}")),
            };
            let origin = deposit.origin(name, table);
            resources.push(pruned(json!({
                "name": own_name,
                "type": "table",
                "description": markdown(&format!("{share} of table {name}, from {origin}.{}", overlap.as_deref().unwrap_or_default())),
                "path": file.path(name),
                "format": "parquet",
                "mediatype": PARQUET,
                "hash": format!("sha256:{}", file.sha256),
                "rows": file.rows,
                // The `frictionless` program does not measure a Parquet file, and so fails any `bytes`.
                "fieldlake:bytes": file.size,
                "fieldlake:table": name,
                "fieldlake:key": table.definition.key,
                "fieldlake:metadata": metadata,
                "title": metadata.and_then(|own| own.identification.get("title")).map(plain),
                "schema": schema,
            })));
        }
    }
    // A licence needs an identifier or an address, so one in free text goes in the description.
    let (license, mut description) = (deposit.about.license(), markdown(deposit.description()));
    if let Some(license) = license.as_ref().filter(|license| license.url.is_none()) {
        description += &format!("\n\nLicence: {}", markdown(license.text));
    }
    let license = license.and_then(|license| {
        Some([pruned(
            json!({"name": license.is_spdx.then_some(license.text), "path": license.url?}),
        )])
    });
    let authors = deposit.about.authors().map(|name| json!({"title": name, "roles": ["creator"]}));
    pruned(json!({
        "$schema": "https://datapackage.org/profiles/2.0/datapackage.json",
        "name": format!("lake-{:.16}", deposit.digest),
        "title": deposit.title(),
        "description": description,
        "created": time(deposit.exported),
        "licenses": license,
        "contributors": authors.collect::<Vec<_>>(),
        "fieldlake:version": deposit.version,
        "fieldlake:digest": deposit.digest,
        "resources": resources,
    }))
}

fn field(TableColumn { name, column, .. }: &TableColumn, note: Option<&ColumnNote>) -> Value {
    use Scalar::*;
    let kind = match column.kind.scalar {
        // Table Schema's own array is JSON, and its binary is base64 text.
        _ if column.kind.lists > 0 => "any",
        Binary | Unknown => "any",
        Boolean => "boolean",
        Int8 | Int16 | Int32 | Int64 | Uint64 => "integer",
        Float32 | Float64 => "number",
        Text => "string",
        Date => "date",
        Instant | LocalTime => "datetime",
    };
    // How `frictionless`, which reads Parquet through pandas, sees a null. No real value is spelled so.
    let missing = match kind {
        "integer" => Some(["nan"]),
        "datetime" => Some(["NaT"]),
        _ => None,
    };
    pruned(json!({
        "name": name,
        "title": column.original,
        "type": kind,
        "description": note.and_then(|note| note.description.as_deref()).map(markdown),
        "unit": column.unit.as_ref().or(note.and_then(|note| note.unit.as_ref())),
        // `frictionless` refuses a package whose `example` it cannot read as the field's type.
        "fieldlake:example": note.and_then(|note| note.example.as_ref()),
        "missingValues": missing,
        "fieldlake:type": column.kind,
    }))
}
