//! What one run gave, and the text that stands for it in a sample's `.expected` file.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::digest::Digest;
use crate::problem::Problem;
use crate::sandbox::{Sink, Stop};
use crate::table::{Batch, Column, Role, RowDigest};

/// The text shows so many rows, and so many characters of a value. The digest covers all.
const SHOWN_ROWS: usize = 10;
const SHOWN_CHARS: usize = 60;

pub struct Table {
    name: String,
    pub role: Role,
    columns: Vec<Column>,
    digest: RowDigest,
    /// The first rows, or all.
    pub batches: Vec<Batch>,
}

/// A crash, a hang, or output that breaks the interface's rules.
pub struct Fault {
    pub message: String,
    pub details: Vec<String>,
}

#[derive(Default)]
pub struct Outcome {
    pub tables: Vec<Table>,
    keys: BTreeMap<String, String>,
    warnings: Vec<Problem>,
    pub error: Option<Problem>,
    pub fault: Option<Fault>,
    pub seconds: f64,
    pub memory: u64,
    keeps_all: bool,
}

impl Sink for Outcome {
    fn rows(&mut self, name: &str, role: Role, batch: Batch) -> Result<(), Stop> {
        let known = self.tables.iter().position(|table| table.name == name);
        let table = match known {
            Some(position) => &mut self.tables[position],
            None => {
                let (columns, digest, batches) = Default::default();
                self.tables.push_mut(Table { name: name.into(), role, columns, digest, batches })
            }
        };
        match SHOWN_ROWS.saturating_sub(table.digest.rows() as usize) {
            _ if self.keeps_all => table.batches.push(batch.clone()),
            0 => {}
            wanted => table.batches.extend(batch.parts(wanted).next()),
        }
        let rows = batch.rows;
        table.digest.update(rows, &batch.align(name, &mut table.columns).map_err(Stop::Failed)?);
        Ok(())
    }

    fn kept(&mut self, _: &str, _: &str, _: Batch) -> Result<(), Stop> {
        Ok(())
    }

    fn warn(&mut self, problem: Problem) {
        self.warnings.push(problem);
    }

    fn key(&mut self, table: &str, columns: &[String], newest_by: Option<&str>) {
        let newest = newest_by.map(|column| format!(", newest by {column}")).unwrap_or_default();
        self.keys.insert(table.into(), format!(", key ({}){newest}", columns.join(", ")));
    }
}

impl Outcome {
    pub fn keeping_all() -> Self {
        Self { keeps_all: true, ..Self::default() }
    }

    /// As in a lake, a run that fails gives no rows.
    pub fn ended(self, result: Result<(), Stop>) -> Result<Self> {
        match result {
            Ok(()) => Ok(self),
            Err(Stop::Failed(problem)) => {
                Ok(Self { tables: Vec::new(), error: Some(*problem), ..self })
            }
            Err(other) => Err(other.into()),
        }
    }

    /// Without the side tables and warnings that come from the steps before.
    pub fn without_those_of(mut self, before: &Self) -> Self {
        let earlier = |table: &Table| {
            let same =
                |it: &Table| it.name == table.name && it.digest.rows() == table.digest.rows();
            table.role != Role::Data && before.tables.iter().any(same)
        };
        self.tables.retain(|table| !earlier(table));
        self.warnings.retain(|warning| !before.warnings.contains(warning));
        self
    }

    pub fn has_rows(&self) -> bool {
        self.tables.iter().any(|table| table.digest.rows() > 0)
    }

    fn digests(&self) -> BTreeMap<&str, Digest> {
        let filled = self.tables.iter().filter(|table| table.digest.rows() > 0);
        filled.map(|table| (&*table.name, table.digest())).collect()
    }

    /// Words for how another run differs from this one.
    pub fn difference(&self, other: &Self) -> Option<String> {
        match (&self.error, &other.error) {
            (None, Some(problem)) => Some(format!("fails: {problem}")),
            (Some(_), None) => Some("does not fail".into()),
            _ => {
                let (ours, theirs) = (self.digests(), other.digests());
                let differs = |name: &&&str| ours.get(*name) != theirs.get(*name);
                let table = ours.keys().chain(theirs.keys()).find(differs)?;
                Some(format!("gives other rows in table {table:?}"))
            }
        }
    }

    pub fn summary(&self) -> String {
        let rows: u64 = self.tables.iter().map(|table| table.digest.rows()).sum();
        match (&self.error, self.tables.len()) {
            (Some(problem), _) => format!("it is refused, since {}", problem.message),
            (None, 1) => format!("{rows} row{}", if rows == 1 { "" } else { "s" }),
            (None, tables) => format!("{rows} rows in {tables} tables"),
        }
    }

    /// It names no version of the plugin, so that a release changes it only if the rows change.
    pub fn text(&self) -> Result<String> {
        let mut text = String::new();
        let warnings = self.warnings.iter().map(|problem| ("warning", problem));
        for (what, problem) in warnings.chain(self.error.iter().map(|problem| ("error", problem))) {
            let told = Problem { step: None, ..problem.clone() }.to_string();
            writeln!(text, "{what} {}: {}\n", one_line(&problem.code), one_line(&told))?;
        }
        for table in &self.tables {
            let key = self.keys.get(&table.name).map(|key| one_line(key)).unwrap_or_default();
            let role = format!("{:?}", table.role).to_lowercase();
            writeln!(text, "{role} table {:?}{key}", table.name)?;
            table.write(&mut text)?;
        }
        Ok(text.trim_end().to_owned() + "\n")
    }
}

/// Takes little more of a value than is shown, since one may be a whole frame.
#[derive(Default)]
struct Start(String);

impl Write for Start {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.extend(text.chars().take(SHOWN_CHARS + 1));
        if self.0.len() > 4 * SHOWN_CHARS { Err(std::fmt::Error) } else { Ok(()) }
    }
}

fn one_line(text: &str) -> String {
    let plain = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(plain).collect()
}

impl Table {
    fn digest(&self) -> Digest {
        self.digest.clone().finish(&self.columns)
    }

    fn write(&self, text: &mut String) -> Result<()> {
        let heading = |Column { original, kind, unit, axis }: &Column| {
            let unit = unit.as_ref().map(|unit| format!(" in {unit}")).unwrap_or_default();
            one_line(&format!("{original}: {kind}{unit}{}", if *axis { ", axis" } else { "" }))
        };
        writeln!(text, "{}", Vec::from_iter(self.columns.iter().map(heading)).join(" | "))?;
        let options = FormatOptions::new().with_null("null");
        for (batch, row) in
            self.batches.iter().flat_map(|it| (0..it.rows).map(move |row| (it, row)))
        {
            let cell = |column: &Column| {
                let own = batch.columns.iter().find(|it| it.column.original == column.original);
                let Some(values) = own.and_then(|it| it.values.as_ref()) else {
                    return Ok("null".into());
                };
                let mut start = Start::default();
                // An error only says that it has enough.
                ArrayFormatter::try_new(values, &options)?.value(row).write(&mut start).ok();
                let value = one_line(&start.0);
                let cut = if value.chars().nth(SHOWN_CHARS).is_some() { "…" } else { "" };
                Ok(format!("{value:.SHOWN_CHARS$}{cut}"))
            };
            let cells = self.columns.iter().map(cell).collect::<Result<Vec<String>>>()?;
            writeln!(text, "{}", cells.join(" | "))?;
        }
        Ok(writeln!(text, "rows: {}, digest: {}\n", self.digest.rows(), self.digest())?)
    }
}
