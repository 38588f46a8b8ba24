//! Illumina FinalReport genotypes, long or matrix.
//!
//! This file reads down to the row of names, and hands the rows below it to `long` or `matrix`.

mod alleles;
mod extras;
mod long;
mod matrix;
mod samples;
#[cfg(test)]
mod tests;

use encoding_rs::UTF_8;
use fieldlake_sdk::{
    Builder, Confidence, Decoder, Heading, Input, Output, Problem, Result, Role, same_name,
};
use sheets::{Csv, Grid, Mark, Row, Sheet, number};

use alleles::Coding;
use samples::Samples;

/// A few megabytes.
const BATCH_ROWS: usize = 65_536;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// The allele coding of a matrix, which does not state it. Only `ab` can be told from the
    /// alleles. A long file names its own.
    coding: Option<Coding>,
}

struct Illumina;
fieldlake_sdk::export_decoder!(Illumina);

const TABLES: &[(&str, &str)] = &[
    (
        "",
        "A row for each sample and SNP: `sample`, `snp`, the alleles, `b_dosage`, and the file's \
         other columns.",
    ),
    (
        "samples",
        "A side table with a row for each sample: `sample`, `snps`, `called`, `call_rate` (from 0 \
         to 1).",
    ),
    ("header", "A side table with a row for each line of `[Header]`: `name`, `value`, both text."),
];

impl Decoder for Illumina {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;
    const EXTENSIONS: &[&str] = &["txt", "csv", "tsv"];

    /// Sample sheets, manifests and other reports have a `[Header]` too.
    fn probe(_: &str, head: &[u8]) -> Confidence {
        let head = UTF_8.decode(head).0.to_lowercase().replace([' ', '"', '_'], "");
        let lines = || head.split(['\r', '\n']).filter(|line| line.contains(char::is_alphanumeric));
        let is_long =
            |line: &str| ["snpname", "sample", "allele1-"].iter().all(|it| line.contains(it));
        let data = || lines().skip_while(|line| !line.starts_with("[data]"));
        let is_matrix =
            |line: &str| head.contains("numsnps") && line.starts_with(['\t', ',', ';', '|']);
        match data().chain(lines().take(1)).any(is_long) || data().any(is_matrix) {
            true => Confidence::Certain,
            false => Confidence::No,
        }
    }

    fn decode(settings: Settings, input: &mut Input, output: &mut Output) -> Result<()> {
        read(&settings, input, output).map_err(|problem| match &*problem.code {
            "bad-encoding" => problem.hint("unpack it if it is compressed, or save it in UTF-8"),
            _ => problem,
        })
    }
}

fn read(settings: &Settings, input: &mut Input, output: &mut Output) -> Result<()> {
    let mut sheet = Csv::open(input, &sheets::Settings::default())?;
    let head = sheet.head();
    let is = |row: &Row, name: &str| head.cell(row, 0).eq_ignore_ascii_case(name.as_bytes());
    let start = head.rows.iter().position(|row| is(row, "[Data]")).map_or(0, |data| data + 1);
    let is_long = |row: &&Row| head.cells(row).any(|cell| same_name(text(cell), "SNP Name"));
    let is_matrix = |row: &&Row| start > 0 && is(row, "");
    let below = || head.rows[start..].iter();
    let long = below().find(is_long);
    let row = long.or_else(|| below().find(is_matrix)).ok_or_else(|| {
        not_a_report("no row names the column \"SNP Name\", or a matrix's samples below [Data]")
    })?;
    let names = Names {
        line: row.line,
        cells: head.cells(row).take(head.extent(row)).map(|cell| text(cell).into()).collect(),
    };
    let facts = head.rows[..start.saturating_sub(1)].iter().filter(|row| !is(row, "[Header]"));
    let fact = |row: &Row| {
        let mut cells = head.filled(row).map(text);
        (cells.next().unwrap_or_default().to_owned(), cells.collect::<Vec<_>>().join(", "))
    };
    let facts: Vec<(String, String)> = facts.map(fact).collect();

    let samples = match long.is_some() {
        true => long::read(&mut sheet, &names, output)?,
        false => matrix::read(&mut sheet, &names, settings.coding, output)?,
    };
    samples.emit(output);
    emit_header(&facts, output);
    compare_counts(&facts, &samples, output);
    Ok(())
}

fn emit_header(facts: &[(String, String)], output: &mut Output) {
    let [mut names, mut values] = ["name", "value"].map(Builder::<str>::new);
    for (name, value) in facts {
        names.push(name);
        values.push_option(Some(&**value).filter(|value| !value.is_empty()));
    }
    output.declare(Heading::new("header", Role::Side));
    output.emit("header", [names.take(), values.take()]);
}

fn compare_counts(facts: &[(String, String)], samples: &Samples, output: &mut Output) {
    let stated = |key| {
        let (_, value) = facts.iter().find(|(name, _)| same_name(name, key))?;
        number::whole(value.as_bytes(), Mark::Point)
    };
    let mut differences = Vec::new();
    if let Some(stated) = stated("Num SNPs")
        && let Some(sample) = samples.all.iter().find(|sample| sample.snps != stated)
    {
        differences.push(format!("{stated} SNPs, but {:?} has {}", sample.id, sample.snps));
    }
    if let Some(stated) = stated("Num Samples").filter(|&it| it != samples.all.len() as i64) {
        differences.push(format!("{stated} samples, but there are {}", samples.all.len()));
    }
    if !differences.is_empty() {
        let message = format!("the header says {}", differences.join("; and "));
        let hint = "this is usual in a file that was subset; otherwise it may be cut short";
        output.warn(Problem::new("other-counts", message).hint(hint));
    }
}

fn text(cell: &[u8]) -> &str {
    str::from_utf8(cell).unwrap_or_default()
}

fn not_a_report(why: &str) -> Problem {
    Problem::new("not-a-final-report", format!("this is not a FinalReport of genotypes: {why}"))
        .hint("export a Final Report from GenomeStudio, in the standard or the matrix format")
}

/// The row of column names.
struct Names {
    line: u64,
    cells: Vec<String>,
}

impl Names {
    fn find(&self, name: &str) -> Option<usize> {
        self.cells.iter().position(|cell| same_name(cell, name))
    }

    /// The rows of a grid that are below the names.
    fn below<'a>(&self, grid: &'a Grid) -> &'a [Row] {
        &grid.rows[grid.rows.partition_point(|row| row.line <= self.line)..]
    }

    #[inline]
    fn check_width(&self, grid: &Grid, row: &Row) -> Result<()> {
        let (wanted, found) = (self.cells.len(), row.width as usize);
        if found == wanted || found > wanted && grid.extent(row) <= wanted {
            return Ok(());
        }
        Err(Problem::new("ragged-row", format!("expected {wanted} cells, found {found}"))
            .at(format!("line {}", row.line))
            .hint("the file may be cut short, or be several reports joined together"))
    }

    #[cold]
    fn wrong(&self, grid: &Grid, row: &Row, column: usize, expected: &str) -> Problem {
        let found = sheets::quote(grid.cell(row, column));
        Problem::new("bad-value", format!("expected {expected}, found {found}"))
            .at(format!("line {}, column {:?}", row.line, self.cells[column]))
    }
}
