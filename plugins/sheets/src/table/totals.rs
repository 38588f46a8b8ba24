//! Rows that sum up other rows, and so are not data.

use super::survey::Survey;
use crate::sheet::{Grid, Row};
use crate::value::is_value;

/// With more rows than this that look like totals, they are a category of data.
const MAX_ROWS: usize = 100_000;

#[derive(Clone, Copy, PartialEq)]
enum Label {
    /// A summary wherever it stands.
    Subtotal,
    Total,
    /// A summary only in a column of numbers or dates: `Total: 25`, or `Average`, which is a grade too.
    Likely,
    /// A summary only next to another, since `Max` is a name too.
    Possible,
}

fn label(cell: &[u8]) -> Option<Label> {
    let cell = cell.strip_suffix(b":").unwrap_or(cell).trim_ascii_end();
    let mut lower = [0; 12];
    let lower = &mut lower[..cell.len().min(12)];
    lower.iter_mut().zip(cell).for_each(|(to, from)| *to = from.to_ascii_lowercase());
    Some(match &*lower {
        b"subtotal" | b"subtotals" | b"sub total" | b"sub-total" => Label::Subtotal,
        b"total" | b"totals" | b"grand total" | b"sum" | b"avg" | b"avg." | b"averages"
        | b"summe" | b"gesamt" | b"totaal" | b"totale" | b"somme" => Label::Total,
        b"mean" | b"average" | b"mittelwert" | b"moyenne" | b"gemiddelde" | b"promedio" => {
            Label::Likely
        }
        [b't', b'o', b't', b'a', b'l', b' ' | b':', ..] => Label::Likely,
        b"min" | b"max" | b"minimum" | b"maximum" | b"median" | b"count" | b"sd" | b"std"
        | b"stdev" | b"std dev" | b"percent" => Label::Possible,
        _ => return None,
    })
}

pub struct Total {
    pub line: u64,
    pub text: String,
    /// Its place among the table's rows.
    nth: u64,
    label: Label,
    /// Where the label stands.
    column: usize,
}

/// The rows that start with a label such as `Total`.
#[derive(Default)]
pub struct Totals {
    pub found: Vec<Total>,
    rows: u64,
}

impl Totals {
    pub fn look_at(&mut self, grid: &Grid, rows: &[Row]) {
        for (row, nth) in rows.iter().zip(self.rows..) {
            let first = grid.cells(row).enumerate().find(|(_, cell)| !cell.is_empty());
            if let Some((column, cell)) = first.filter(|(_, cell)| cell[0].is_ascii_alphabetic())
                && let Some(label) = label(cell)
                && (label != Label::Total || grid.filled(row).any(is_value))
                && self.found.len() <= MAX_ROWS
            {
                let text = format!("{:.200}", grid.show(row));
                self.found.push(Total { line: row.line, text, nth, label, column });
            }
        }
        self.rows += rows.len() as u64;
    }

    /// Keeps those that are summaries, given the surveys of all other rows.
    pub fn settle(&mut self, surveys: &[Survey]) {
        let found = std::mem::take(&mut self.found);
        if found.len() > MAX_ROWS || found.len() as u64 == self.rows {
            return;
        }
        let among_values = |total: &Total| {
            surveys.get(total.column).is_some_and(|survey| {
                survey.words.count == 0 && survey.numbers.count + survey.stamps.count > 0
            })
        };
        let first_total = found.iter().find(|it| it.label == Label::Total).map(|it| it.nth);
        let mut summaries = Vec::new();
        for run in found.chunk_by(|one, next| one.nth + 1 == next.nth) {
            let sure = run.iter().any(|it| it.label != Label::Possible);
            // Among words, a total counts only at the end, and if no earlier row is called so.
            let last = run[run.len() - 1].nth + 1 == self.rows;
            let footer = first_total.filter(|&nth| last && nth >= run[0].nth).unwrap_or(u64::MAX);
            summaries.extend(run.iter().map(|it| {
                it.label == Label::Subtotal || sure && among_values(it) || it.nth >= footer
            }));
        }
        self.found = found.into_iter().zip(summaries).filter(|it| it.1).map(|it| it.0).collect();
    }
}
