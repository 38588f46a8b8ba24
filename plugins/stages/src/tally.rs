//! What becomes of each row of a table: the warnings, the faults, `rejects` and `counts`.

use std::ops::Range;

use fieldlake_sdk::{Batch, Builder, Column, Output, Problem, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::cells;

pub const REJECTS: &str = "rejects";
pub const COUNTS: &str = "counts";

pub const SIDE_TABLES: [(&str, &str); 2] = [
    (
        REJECTS,
        "A side table with a row for each row set aside: `stage`, `table`, `row`, `column`, \
         `value`, `rule`, `reason`, and `record`: the row as the step was given it, in JSON.",
    ),
    (
        COUNTS,
        "A side table with a row for each step and table: `stage`, `table`, `rows_in`, \
         `rows_out`, `rejected`, `duplicates`, `warned`, `filled`.",
    ),
];
const REJECTS_IN_A_BATCH: usize = 8192;
/// The host cuts a message at 1,000 characters.
const MESSAGE_BYTES: usize = 940;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Action {
    #[default]
    Warn,
    Reject,
    Stop,
}

/// One rule on one column. All that breaks it is told as one warning or fault.
#[derive(Clone, Copy)]
pub struct Rule<'a> {
    /// The code of the problem, and `rejects.rule`.
    pub name: &'a str,
    /// Tells apart rules of one name on one column.
    pub nth: usize,
    pub column: &'a str,
    pub action: Action,
}

/// How a row breaks a rule.
pub struct Why {
    pub value: Option<String>,
    pub reason: String,
    pub hint: Option<String>,
}

impl Why {
    /// `expected a number, found "n.a."`
    pub fn expected(what: impl std::fmt::Display, column: &Column, row: usize) -> Self {
        let reason = format!("expected {what}, found {}", cells::quoted(column, row));
        Self { value: cells::show(column, row), reason, hint: None }
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

/// `1 row`, `2 rows`.
pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept,
    Warned,
    Rejected,
    Duplicate,
}

impl Fate {
    fn keeps(self) -> bool {
        matches!(self, Self::Kept | Self::Warned)
    }
}

/// The first row that broke a rule, or what is wrong with the table as a whole.
struct Note {
    row: Option<u64>,
    nth: usize,
    column: String,
    name: String,
    action: Action,
    why: Why,
    count: u64,
}

struct Rejection {
    row: usize,
    column: String,
    rule: String,
    why: Why,
}

pub struct Tally {
    stage: &'static str,
    pub table: String,
    /// Of the batch in hand, as are the rejections.
    fates: Vec<Fate>,
    rejections: Vec<Rejection>,
    notes: Vec<Note>,
    /// Whether no batch follows the one in hand.
    pub last: bool,
    /// Before the batch in hand.
    pub rows_in: u64,
    pub rejected: u64,
    duplicates: u64,
    warned: u64,
    pub filled: u64,
}

impl Tally {
    pub(crate) fn new(stage: &'static str, table: String) -> Self {
        Self {
            stage,
            table,
            fates: Vec::new(),
            rejections: Vec::new(),
            notes: Vec::new(),
            last: false,
            rows_in: 0,
            rejected: 0,
            duplicates: 0,
            warned: 0,
            filled: 0,
        }
    }

    pub(crate) fn open(&mut self, rows: usize, last: bool) {
        (self.fates, self.last) = (vec![Fate::Kept; rows], last);
    }

    /// Whether no rule has taken the row out so far.
    #[inline]
    pub fn keeps(&self, row: usize) -> bool {
        self.fates[row].keeps()
    }

    /// How many rows of the batch are kept so far.
    pub fn kept(&self) -> u64 {
        self.fates.iter().filter(|&&fate| fate.keeps()).count() as u64
    }

    pub fn drop_duplicate(&mut self, row: usize) {
        self.fates[row] = Fate::Duplicate;
    }

    /// These rows, in rising order, break a rule. Those that are already out do not count.
    pub fn breach(&mut self, rule: Rule, rows: &[usize], explain: &dyn Fn(usize) -> Why) {
        let Rule { name, nth, column, action } = rule;
        let rows: Vec<usize> = rows.iter().copied().filter(|&row| self.keeps(row)).collect();
        let Some(&first) = rows.first() else { return };
        let same = |note: &&mut Note| (note.nth, &*note.name, &*note.column) == (nth, name, column);
        match self.notes.iter_mut().find(same) {
            Some(note) => note.count += rows.len() as u64,
            None => self.notes.push(Note {
                row: Some(self.rows_in + first as u64 + 1),
                nth,
                column: column.into(),
                name: name.into(),
                action,
                why: explain(first),
                count: rows.len() as u64,
            }),
        }
        for row in rows {
            self.fates[row] = if action == Action::Reject { Fate::Rejected } else { Fate::Warned };
            if action == Action::Reject {
                let (column, rule) = (column.into(), name.into());
                self.rejections.push(Rejection { row, column, rule, why: explain(row) });
            }
        }
    }

    /// These rows, as [`crate::Seen::repeats`] gives them, break a rule of uniqueness.
    pub fn repeated(
        &mut self,
        rule: Rule,
        columns: &[&Column],
        repeats: &[(usize, u64)],
        hint: Option<&str>,
    ) {
        let explain = |row| {
            let other = repeats[repeats.partition_point(|repeat| repeat.0 < row)].1;
            let all = |write: &dyn Fn(&Column) -> String| {
                columns.iter().map(|column| write(column)).collect::<Vec<_>>().join(", ")
            };
            Why {
                value: Some(all(&|column| cells::show(column, row).unwrap_or_default())),
                reason: format!("{} is also in row {other}", all(&|it| cells::quoted(it, row))),
                hint: hint.map(String::from),
            }
        };
        self.breach(rule, &repeats.iter().map(|repeat| repeat.0).collect::<Vec<_>>(), &explain);
    }

    /// The table or a whole column breaks a rule. The column's name may be empty.
    pub fn breach_whole(&mut self, rule: Rule, reason: String, hint: impl Into<String>) {
        self.notes.push(Note {
            row: None,
            nth: rule.nth,
            column: rule.column.into(),
            name: rule.name.into(),
            action: rule.action,
            why: Why { value: None, reason, hint: Some(hint.into()) },
            count: 1,
        });
    }

    pub(crate) fn has_faults(&self) -> bool {
        self.notes.iter().any(|note| note.action == Action::Stop)
    }

    /// Emits the batch's rejected rows and counts all. Gives the runs of rows that go on.
    pub(crate) fn settle(&mut self, given: &Batch, output: &mut Output) -> Vec<Range<usize>> {
        let mut rejections = std::mem::take(&mut self.rejections);
        rejections.sort_unstable_by_key(|rejection| rejection.row);
        for rejections in rejections.chunks(REJECTS_IN_A_BATCH) {
            output.emit(REJECTS, self.rejects(rejections, given));
        }
        let (mut runs, mut start) = (Vec::new(), 0);
        for (row, fate) in self.fates.iter().enumerate() {
            match fate {
                Fate::Kept => {}
                Fate::Warned => self.warned += 1,
                Fate::Rejected | Fate::Duplicate => {
                    self.duplicates += u64::from(*fate == Fate::Duplicate);
                    runs.push(start..row);
                    start = row + 1;
                }
            }
        }
        runs.push(start..self.fates.len());
        runs.retain(|run| !run.is_empty());
        self.rejected += rejections.len() as u64;
        self.rows_in += self.fates.len() as u64;
        runs
    }

    fn rejects(&self, rejections: &[Rejection], given: &Batch) -> [Column; 8] {
        let records: Vec<String> =
            rejections.iter().map(|it| cells::record(given, it.row)).collect();
        let rows = rejections.iter().map(|it| (self.rows_in + it.row as u64 + 1) as i64);
        [
            texts("stage", &mut rejections.iter().map(|_| Some(self.stage))),
            texts("table", &mut rejections.iter().map(|_| Some(&*self.table))),
            Column::new("row", rows.collect::<Vec<_>>()),
            texts("column", &mut rejections.iter().map(|it| Some(&*it.column))),
            texts("value", &mut rejections.iter().map(|it| it.why.value.as_deref())),
            texts("rule", &mut rejections.iter().map(|it| Some(&*it.rule))),
            texts("reason", &mut rejections.iter().map(|it| Some(&*it.why.reason))),
            texts("record", &mut records.iter().map(|record| Some(&**record))),
        ]
    }

    /// Those about the whole table come first, and then by row.
    fn problems(&self) -> impl Iterator<Item = (Action, Problem)> {
        let mut notes: Vec<&Note> = self.notes.iter().collect();
        notes
            .sort_by_key(|note| (note.row, note.nth, note.row.map(|_| (&note.column, &note.name))));
        notes.into_iter().map(|note| {
            let place = [
                Some(&self.table).filter(|it| !it.is_empty()).map(|it| format!("table {it:?}")),
                note.row.map(|row| format!("row {row}")),
                Some(&note.column).filter(|it| !it.is_empty()).map(|it| format!("column {it:?}")),
            ];
            let place = place.into_iter().flatten().collect::<Vec<_>>().join(", ");
            let extent = match (note.action, note.count) {
                (Action::Reject, count) => format!(" ({} rejected)", plural(count, "row")),
                (_, 1) => String::new(),
                (_, count) => format!(" (the first of {count} rows)"),
            };
            let problem = Problem {
                code: note.name.clone(),
                message: format!("{}{extent}", note.why.reason),
                place: Some(place).filter(|place| !place.is_empty()),
                hint: note.why.hint.clone(),
            };
            (note.action, problem)
        })
    }
}

fn texts(name: &str, values: &mut dyn Iterator<Item = Option<&str>>) -> Column {
    let mut column = Builder::<str>::new(name);
    values.for_each(|value| column.push_option(value));
    column.take()
}

/// Fails with all the input's faults, or else tells its warnings and emits its counts.
pub fn conclude(tallies: &[&Tally], output: &mut Output) -> Result<()> {
    let problems = tallies.iter().flat_map(|tally| tally.problems());
    let (faults, warnings): (Vec<_>, Vec<_>) = problems.partition(|it| it.0 == Action::Stop);
    if !faults.is_empty() {
        return Err(together(faults.into_iter().map(|(_, fault)| fault).collect(), output));
    }
    warnings.into_iter().for_each(|(_, warning)| output.warn(warning));
    if tallies.iter().all(|tally| tally.rejected == 0) {
        output.emit(REJECTS, Tally::new("", String::new()).rejects(&[], &Batch::new([])));
    }
    let count = |name, count: fn(&Tally) -> u64| {
        Column::new(name, tallies.iter().map(|tally| count(tally) as i64).collect::<Vec<_>>())
    };
    let counts = [
        texts("stage", &mut tallies.iter().map(|tally| Some(tally.stage))),
        texts("table", &mut tallies.iter().map(|tally| Some(&*tally.table))),
        count("rows_in", |tally| tally.rows_in),
        count("rows_out", |tally| tally.rows_in - tally.rejected - tally.duplicates),
        count("rejected", |tally| tally.rejected),
        count("duplicates", |tally| tally.duplicates),
        count("warned", |tally| tally.warned),
        count("filled", |tally| tally.filled),
    ];
    output.emit(COUNTS, counts);
    Ok(())
}

/// An input fails with one problem, so several are numbered, and their hints likewise. Those
/// that do not fit in it become warnings.
fn together(mut faults: Vec<Problem>, output: &mut Output) -> Problem {
    if faults.len() == 1 {
        return faults.remove(0);
    }
    let (mut messages, mut hints, mut length) = (Vec::new(), Vec::new(), 0);
    for (fault, number) in faults.iter().zip(1..) {
        let place = fault.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
        let message = format!("[{number}] {place}{}", fault.message);
        length += message.len() + 2;
        if length > MESSAGE_BYTES && number > 1 {
            messages.push("the rest are among the warnings".into());
            faults[number - 1..].iter().for_each(|fault| output.warn(fault.clone()));
            break;
        }
        messages.push(message);
        if let Some(hint) = &fault.hint
            && faults[..number - 1].iter().all(|earlier| earlier.hint != fault.hint)
        {
            hints.push(format!("[{number}] {hint}"));
        }
    }
    let message = format!("{} faults: {}", faults.len(), messages.join("; "));
    let hint = Some(hints.join("; ")).filter(|hint| !hint.is_empty());
    Problem { hint, ..Problem::new(&faults[0].code, message) }
}
