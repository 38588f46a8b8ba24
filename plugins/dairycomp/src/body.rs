//! The rows between an export's header and its footer, and the order of their dates.

use fieldlake_sdk::{Problem, Result};
use sheets::{Finding, Grid, Header, Mark, Order, Row, Sheet, Stamp, number};

use crate::items::Names;

/// What a footer's rows start with, in lower case.
const FOOTERS: [&str; 5] = ["total", "totals", "percent", "average", "avg"];

/// A sheet without its footer.
pub struct Body<'a> {
    sheet: &'a mut dyn Sheet,
    /// Each row's line and text.
    footer: Vec<(u64, String)>,
    /// For `dmy` and `mdy`: the dates that fit it, then the rows whose `DIM` it explains.
    support: [(u64, u64); 2],
    /// Whether birth dates have years of two digits.
    pub short_years: bool,
}

impl<'a> Body<'a> {
    pub fn survey(sheet: &'a mut dyn Sheet, header: &Header, names: &Names) -> Result<Self> {
        let place = |wanted: &str| names.iter().position(|(_, name)| name == wanted);
        let [birth, fresh, dim] = ["birth_date", "fresh_date", "dim"].map(place);
        let label = place("cow").or(place("month")).or(place("date"));
        let day = place("date").or(place("today"));
        let (mut footer, mut support, mut short_years) = (Vec::new(), [(0u64, 0); 2], false);
        let remark = place("remark");
        sheet.scan(&mut |grid| {
            for row in grid.rows.iter().filter(|row| row.line > header.end) {
                let cell = |place: Option<usize>| place.map_or(&[][..], |it| grid.cell(row, it));
                if is_footer(grid, row, cell(label)) {
                    footer.push((row.line, grid.show(row)));
                    continue;
                }
                footer.clear();
                if remark.is_some() {
                    check_remark(row, cell(remark), header)?;
                }
                let stamp = |cell| Stamp::parse(cell).filter(|it| it.punctuation.is_some());
                short_years = short_years || cell(birth).len() <= 8 && stamp(cell(birth)).is_some();
                // So many dates in one order alone leave no doubt.
                if support[0].0.abs_diff(support[1].0) > 100 {
                    continue;
                }
                let days = |place| stamp(cell(place)).map(|it| it.days).unwrap_or_default();
                for days in (0..header.fields.len()).map(|place| days(Some(place))) {
                    (0..2).for_each(|order| support[order].0 += u64::from(days[order].is_some()));
                }
                if let Some(dim) = number::whole(cell(dim), Mark::Point) {
                    let (day, fresh) = (days(day), days(fresh));
                    for order in 0..2 {
                        let between = day[order].zip(fresh[order]).map(|(to, from)| to - from);
                        support[order].1 += u64::from(between.map(i64::from) == Some(dim));
                    }
                }
            }
            Ok(())
        })?;
        Ok(Self { sheet, footer, support, short_years })
    }

    /// The order to read dates in, and its row for `layout` if it was worked out.
    pub fn date_order(&self, declared: Option<Order>) -> (Option<Order>, Option<Finding>) {
        let [dmy, mdy] = self.support;
        if declared.is_some() || (dmy.0, mdy.0) == (0, 0) {
            return (declared, None);
        }
        let order = if dmy > mdy { Order::Dmy } else { Order::Mdy };
        let value = (dmy != mdy).then(|| format!("{:?}", order.name()));
        let note =
            (dmy == mdy).then(|| "the dates fit dmy too; read as DairyComp's usual mdy".into());
        (Some(order), Some(Finding { setting: "date_order", value, note }))
    }

    pub fn footer(&self) -> Option<Finding> {
        let (line, _) = self.footer.first()?;
        let rows: Vec<&str> = self.footer.iter().map(|(_, text)| &**text).collect();
        let note = format!("left out from line {line}: {}", rows.join("; "));
        Some(Finding { setting: "footer", value: None, note: Some(note) })
    }
}

/// DairyComp writes a remark as it was typed, unquoted. A comma in it moves the later values along,
/// into the room that the line's last comma leaves, and a quote runs on into the next rows.
fn check_remark(row: &Row, remark: &[u8], header: &Header) -> Result<()> {
    let ends_in_comma = header.fields.last().is_some_and(|field| !field.named);
    let message = if ends_in_comma && row.width as usize > header.fields.len() {
        "the row has more fields than the header, as when a remark has a comma"
    } else if ends_in_comma && remark.iter().any(|byte| matches!(byte, b'\n' | b'\r')) {
        "a quote at the start of a remark runs on into the next line"
    } else {
        return Ok(());
    };
    Err(Problem::new("broken-remark", message)
        .at(format!("line {}", row.line))
        .hint("take that character out of the remark, in DairyComp or in the file"))
}

/// `label` is the cell that says what the row is of: a cow, or a month.
fn is_footer(grid: &Grid, row: &Row, label: &[u8]) -> bool {
    let label = if label.is_empty() { grid.filled(row).next().unwrap_or_default() } else { label };
    let word = label.split(|byte| !byte.is_ascii_alphabetic()).next().unwrap_or_default();
    label.starts_with(b"==") || FOOTERS.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(word))
}

impl Sheet for Body<'_> {
    fn head(&self) -> &Grid {
        self.sheet.head()
    }

    fn scan(&mut self, visit: &mut dyn FnMut(&Grid) -> Result<()>) -> Result<()> {
        let end = self.footer.first().map_or(u64::MAX, |(line, _)| *line);
        self.sheet.scan(&mut |grid| match grid.rows.partition_point(|row| row.line < end) {
            all if all == grid.rows.len() => visit(grid),
            some => {
                let (text, cells) = (grid.text.clone(), grid.cells.clone());
                visit(&Grid { text, cells, rows: grid.rows[..some].to_vec() })
            }
        })
    }

    fn findings(&self) -> Vec<(&'static str, String)> {
        self.sheet.findings()
    }
}
