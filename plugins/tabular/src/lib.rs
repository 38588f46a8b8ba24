//! The decoder of plain tables: which files it claims, and what its tables are called. The library
//! `sheets` reads them.

#[cfg(test)]
mod tests;

use fieldlake_sdk::{Confidence, Decoder, Input, Output, Problem, Result, by_extension, same_name};
use sheets::{Findings, Header, Settings, Sheet};

struct Tabular;
fieldlake_sdk::export_decoder!(Tabular);

const TABLES: &[(&str, &str)] = &[
    ("", "The file's rows and columns. Several sheets give a table each, named after the sheet."),
    (
        "layout",
        "A row for each thing worked out: `setting`; `value`, as JSON, where it is safe to \
         declare for other files of the kind; or else a `note`.",
    ),
    (
        "columns",
        "A row for each column: `sheet` if there are several, `name`, `type`, `decimal_mark`, \
         `date_order`, and `null_markers`: how many cells with text were taken as missing.",
    ),
];

impl Decoder for Tabular {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;
    const EXTENSIONS: &[&str] = &["csv", "tsv", "xlsx", "json", "jsonl", "ndjson"];

    /// Never certain, so that a decoder that knows the file's maker wins.
    fn probe(name: &str, head: &[u8]) -> Confidence {
        let is_json = by_extension(name, &["json"]) != Confidence::No;
        // Excel keeps such a file beside each open workbook.
        if name.starts_with("~$") || is_json && !sheets::looks_like_records(head) {
            return Confidence::No;
        }
        by_extension(name, Self::EXTENSIONS)
    }

    fn decode(settings: Settings, input: &mut Input, output: &mut Output) -> Result<()> {
        let mut book = Book::default();
        sheets::each_sheet(input, &settings, &mut |sheet| {
            if sheet.is_one_of_several() {
                return book.add(sheet, &settings, output);
            }
            let header = Header::of(sheet, &settings)?;
            book.findings = emit("", sheet, header, &settings, output)?;
            Ok(())
        })?;
        let mut declared = settings.types.keys().filter(|_| !book.tables.is_empty());
        if let Some(name) = declared.find(|name| !has(&book.columns, name)) {
            return Err(Problem::new("no-such-column", format!("no sheet has a column {name:?}"))
                .at(format!("setting `types.{name}`")));
        }
        book.findings.emit_layout(output);
        book.findings.emit_columns(output);
        Ok(())
    }
}

fn emit(
    table: &str,
    sheet: &mut dyn Sheet,
    mut header: Header,
    settings: &Settings,
    output: &mut Output,
) -> Result<Findings> {
    header.mark_identifiers();
    sheets::read(sheet, &header, settings, output, &mut |rows, _, output| {
        if !rows.columns.is_empty() {
            output.emit_batch(table, rows);
        }
        Ok(())
    })
}

fn has(names: &[String], name: &str) -> bool {
    names.iter().any(|other| same_name(other, name))
}

/// What the sheets of an input have given so far.
#[derive(Default)]
struct Book {
    findings: Findings,
    tables: Vec<String>,
    columns: Vec<String>,
}

impl Book {
    /// Emits one of several sheets, under its own name.
    fn add(
        &mut self,
        sheet: &mut dyn Sheet,
        settings: &Settings,
        output: &mut Output,
    ) -> Result<()> {
        let name = sheet.name().to_owned();
        let header = Header::of(sheet, settings).map_err(|problem| {
            problem.hint("name the sheet to read in `sheet`, or its line of names in `header_row`")
        })?;
        let columns: Vec<String> = header.fields.iter().map(|field| field.name.clone()).collect();
        let mut settings = settings.clone();
        settings.types.retain(|name, _| has(&columns, name));
        self.columns.extend(columns);

        let mut table = name.clone();
        let is_reserved = |table: &str| ["layout", "columns"].iter().any(|it| same_name(it, table));
        while is_reserved(&table) || has(&self.tables, &table) {
            table.push_str(" sheet");
        }
        self.findings.add_sheet(&name, emit(&table, sheet, header, &settings, output)?);
        self.tables.push(table);
        Ok(())
    }
}
