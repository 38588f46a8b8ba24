//! Where a sheet's table starts, and what its columns are called.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use fieldlake_sdk::{Problem, Result, same_name};
use unicode_normalization::UnicodeNormalization;

use super::groups::Groups;
use super::identifiers::{Naming, naming};
use crate::settings::Settings;
use crate::sheet::{About, DELIMITED, Form, Grid, Row, Sheet, quote};
use crate::value::nulls::Nulls;
use crate::value::{Mark, Type, is_value, number};

/// Characters in a name or a unit. The lake takes 1,024 bytes.
const MAX_NAME: usize = 240;
/// Rows below a header that show what its columns hold.
const SAMPLE: usize = 20;
/// Units that no symbol or bracket gives away, in lower case.
const UNITS: &str = "s ms sec seconds min minutes h hours d days g kg mg lb lbs m cm mm km meters \
    metres millimeters in ft l ml liters litres v mv hz pa kpa hpa pascals deg degrees rad degc \
    celsius fahrenheit ppm eur usd";

#[derive(Clone)]
pub struct Header {
    /// 0 if the table has no names.
    pub line: u64,
    /// Data comes after this line.
    pub end: u64,
    /// The rows above, a line for each, with ` | ` between cells.
    pub title: String,
    /// One for each of the sheet's columns, in order.
    pub fields: Vec<Field>,
}

#[derive(Clone, Default)]
pub struct Field {
    pub name: String,
    /// Whether the file gives the name.
    pub named: bool,
    pub unit: Option<String>,
    /// Its type, in place of one worked out. A value that does not fit fails the input.
    pub kind: Option<Type>,
    /// Exact texts that mean missing in this column, beside those of the whole sheet.
    pub nulls: Vec<String>,
    /// Whether it is left unread.
    pub skip: bool,
    /// Whether its name comes from two rows.
    pub grouped: bool,
    /// Whether it is text if all its values are whole numbers.
    pub identifier: bool,
}

fn unclear(Head { grid, about, .. }: &Head, row: &Row, doubt: &str) -> Problem {
    let message = format!("{doubt}: {}", quote(grid.show(row).as_bytes()));
    Problem::new("unclear-header", message)
        .at(about.at(row.line))
        .hint("set `header_row` to the line of the column names, or to 0 if there are none")
}

impl Header {
    pub fn of(sheet: &dyn Sheet, settings: &Settings) -> Result<Self> {
        find(sheet.head(), sheet.about(), settings)
    }

    /// Finds it in any rows. Unlike [`Self::of`], this knows nothing of merged cells or of JSON.
    pub fn find(head: &Grid, settings: &Settings) -> Result<Self> {
        find(head, &DELIMITED, settings)
    }

    /// Makes text of whole numbers under names such as `ear_tag`, so that a file with only `5`
    /// does not clash with one that has `007`.
    pub fn mark_identifiers(&mut self) {
        for field in &mut self.fields {
            field.identifier = naming(&field.name) == Naming::Identifier;
        }
    }

    /// The first field of this name, whatever its letter case, spacing and punctuation.
    pub fn field(&mut self, name: &str) -> Option<&mut Field> {
        self.fields.iter_mut().find(|field| same_name(&field.name, name))
    }
}

fn find(grid: &Grid, about: &About, settings: &Settings) -> Result<Header> {
    let declared = settings.nulls.as_deref();
    let nulls = Nulls { declared: declared.unwrap_or_default(), usual: declared.is_none() };
    let head = Head { grid, about, nulls, valued: vec![OnceCell::new(); grid.rows.len()] };
    if grid.rows.is_empty() {
        return Err(Problem::new("empty", "the file has no rows"));
    }
    if about.form == Form::Records {
        let fields = fields(grid.cells(&grid.rows[0]).map(tidy).collect(), |_| None);
        return Ok(Header { line: 0, end: 0, title: about.title.clone(), fields });
    }
    let has_groups = |upper| settings.group_row != Some(false) && head.is_groups(upper);
    let mut nth = match settings.header_row {
        None => head.locate(&has_groups)?,
        Some(0) => {
            let width = grid.rows.iter().map(|row| row.width as usize).max().unwrap_or(0);
            let fields = fields(vec![String::new(); width], |_| None);
            return Ok(Header { line: 0, end: 0, title: String::new(), fields });
        }
        Some(line) => {
            grid.rows.iter().position(|row| row.line == u64::from(line)).ok_or_else(|| {
                Problem::new("no-header", "`header_row` names a line with nothing on it")
                    .at(about.at(line.into()))
            })?
        }
    };
    // Of two rows, either may have been taken for the header.
    let starts_table = nth == 0 && grid.rows.len() > 1;
    if has_groups(nth) || settings.group_row == Some(true) && starts_table {
        nth += 1;
    }
    let grouped = nth > 0 && settings.group_row.unwrap_or_else(|| has_groups(nth - 1));
    let row = &grid.rows[nth];
    let has_units = settings.units_row.unwrap_or_else(|| head.is_units(nth + 1));
    let units = grid.rows.get(nth + 1).filter(|_| has_units);
    let mut names: Vec<String> = if grouped {
        Groups::new(grid, &about.spans, &grid.rows[nth - 1], row)
            .names()
            .iter()
            .map(|it| tidy(it))
            .collect()
    } else {
        grid.cells(row).map(tidy).collect()
    };
    if names[0].starts_with("# ") {
        names[0].drain(..2);
    }
    let unit = |column| {
        let cell =
            units.map(|row| grid.cell(row, column)).filter(|&it| !head.nulls.among_values(it))?;
        Some(tidy(unbracketed(cell).unwrap_or(cell)))
    };
    let title = grid.rows[..nth - usize::from(grouped)].iter().map(|row| grid.show(row));
    let title: Vec<String> = title.collect();
    let end = units.unwrap_or(row).line;
    let mut fields = fields(names, unit);
    fields.iter_mut().for_each(|field| field.grouped = grouped);
    Ok(Header { line: row.line, end, title: title.join("\n"), fields })
}

fn unbracketed(cell: &[u8]) -> Option<&[u8]> {
    let ([b'(', inner @ .., b')'] | [b'[', inner @ .., b']']) = cell else { return None };
    Some(inner)
}

/// On one line, with single spaces.
fn tidy(cell: &[u8]) -> String {
    let words = String::from_utf8_lossy(cell).split_whitespace().collect::<Vec<_>>().join(" ");
    words.nfc().take(MAX_NAME).collect()
}

/// Gives each column a name of its own. A suffix never takes a name that the file has.
fn fields(names: Vec<String>, unit: impl Fn(usize) -> Option<String>) -> Vec<Field> {
    let loosely = |name: &str| name.to_lowercase().replace(' ', "_");
    let mut taken: HashSet<String> = HashSet::new();
    let free: Vec<bool> = names.iter().map(|name| taken.insert(loosely(name))).collect();
    let mut suffixes = HashMap::new();
    let field = |(column, mut name): (usize, String)| {
        let named = !name.is_empty();
        if !named {
            name = format!("column_{}", column + 1);
        }
        if !(if named { free[column] } else { taken.insert(name.clone()) }) {
            let mut suffixed =
                suffixes.entry(loosely(&name)).or_insert(2..).map(|nth| format!("{name}_{nth}"));
            name = suffixed.find(|it| taken.insert(loosely(it))).expect("numbers do not run out");
        }
        Field { name, named, unit: unit(column), ..Field::default() }
    };
    names.into_iter().enumerate().map(field).collect()
}

/// A sheet's first rows, by their place in it.
struct Head<'a> {
    grid: &'a Grid,
    about: &'a About,
    nulls: Nulls<'a>,
    /// For each row, its columns that have mostly numbers, dates or times below.
    valued: Vec<OnceCell<Vec<usize>>>,
}

impl Head<'_> {
    fn is_word(&self, cell: &[u8]) -> bool {
        !self.nulls.among_values(cell) && !is_value(cell)
    }

    fn has_values(&self, nth: usize) -> bool {
        self.grid.filled(&self.grid.rows[nth]).any(is_value)
    }

    fn valued(&self, nth: usize) -> &[usize] {
        let below = &self.grid.rows[nth + 1..];
        let holds_values = |&column: &usize| {
            let (mut values, mut words) = (0, 0);
            for cell in below.iter().take(SAMPLE).map(|row| self.grid.cell(row, column)) {
                if !self.nulls.among_values(cell) {
                    *if is_value(cell) { &mut values } else { &mut words } += 1;
                }
                if values * 2 >= SAMPLE || words * 2 > SAMPLE {
                    break;
                }
            }
            values > 0 && values >= words
        };
        let columns = 0..self.grid.rows[nth].width as usize;
        self.valued[nth].get_or_init(|| columns.filter(holds_values).collect())
    }

    /// This row's cells above columns of mostly numbers, dates or times.
    fn above_values(&self, nth: usize) -> Vec<&[u8]> {
        self.valued(nth)
            .iter()
            .map(|&column| self.grid.cell(&self.grid.rows[nth], column))
            .collect()
    }

    /// Whether it has names of groups, without which the names below it would not do.
    fn is_groups(&self, nth: usize) -> bool {
        let [upper, lower, ..] = &self.grid.rows[nth..] else { return false };
        if self.has_values(nth + 1) || self.has_values(nth) || self.grid.is_comment(upper) {
            return false;
        }
        let groups = Groups::new(self.grid, &self.about.spans, upper, lower);
        let names_values = |&column: &usize| {
            groups.is_grouped(column) && self.is_word(self.grid.cell(lower, column))
        };
        groups.are_needed()
            && self.valued(nth + 1).iter().any(names_values)
            && !self.is_units(nth + 1)
    }

    /// Whether it has no values itself, and words above at least half of the columns of values.
    fn is_labels(&self, nth: usize) -> bool {
        if nth >= self.grid.rows.len() || self.has_values(nth) {
            return false;
        }
        let cells = self.above_values(nth);
        !cells.is_empty()
            && cells.iter().filter(|cell| self.is_word(cell)).count() * 2 >= cells.len()
    }

    /// Whether its values are one year after another, which are names.
    fn is_years(&self, nth: usize) -> bool {
        let years: Vec<_> =
            self.above_values(nth).iter().map(|cell| number::whole(cell, Mark::Point)).collect();
        years.len() > 1
            && years.iter().all(|year| year.is_some_and(|year| (1900..2100).contains(&year)))
            && years.windows(2).all(|pair| pair[1] == pair[0].map(|year| year + 1))
    }

    fn is_units(&self, nth: usize) -> bool {
        let is_unit = |cell: &&[u8]| {
            let text = String::from_utf8_lossy(cell).to_lowercase();
            unbracketed(cell).is_some()
                || text.contains(['%', '°', 'µ', '²', '³', '/'])
                    && !text.starts_with(|c: char| c.is_ascii_digit())
                || UNITS.split(' ').any(|unit| unit == text)
        };
        if nth >= self.grid.rows.len() || self.has_values(nth) {
            return false;
        }
        if self.grid.filled(&self.grid.rows[nth]).all(|cell| cell == b"-") {
            return self.above_values(nth).contains(&b"-".as_slice());
        }
        let mut words = self.above_values(nth);
        words.retain(|cell| self.is_word(cell));
        !words.is_empty() && words.iter().copied().filter(is_unit).count() * 2 >= words.len()
    }

    /// The first row that is as wide as the table, unless the names are plainly further down.
    fn locate(&self, has_groups: &dyn Fn(usize) -> bool) -> Result<usize> {
        let Self { grid, .. } = self;
        let rows = &grid.rows;
        let mut extents: Vec<usize> = rows
            .iter()
            .rev()
            .filter(|row| !grid.is_comment(row))
            .map(|row| grid.extent(row))
            .collect();
        // Titles may outnumber the rows of a short table, and notes may follow it.
        let shortest = extents.iter().take(3).max().copied().unwrap_or(1);
        extents.truncate(extents.len().div_ceil(2));
        extents.sort_unstable();
        let usual = extents.get(extents.len() / 2).map_or(1, |&usual| usual.max(shortest.min(3)));
        // A sheet's table may start some columns in.
        let indent = |row| grid.cells(row).take_while(|cell| cell.is_empty()).count();
        let margin = rows.iter().map(indent).min().unwrap_or(0);
        let is_wide = |nth: &usize| {
            let row = &rows[*nth];
            let (extent, filled) = (grid.extent(row), grid.filled(row).count());
            let remark = grid.is_comment(row)
                && rows.get(nth + 1).is_some_and(|next| {
                    grid.is_comment(next) || self.is_labels(nth + 1) && !self.is_units(nth + 1)
                });
            // The last columns may have no name, and the first none if it is an index.
            let reaches = extent >= usual
                || row.width as usize >= usual && filled > 2 && !self.has_values(*nth);
            let full = filled * 2 + margin > usual || filled == 1 && usual == 2 && extent == 2;
            reaches && full && !remark && !grid.cell(row, 0).starts_with(b"sep=")
        };
        let wide = (0..rows.len()).find(is_wide);
        if let Some(upper) = (0..=wide.unwrap_or(0)).find(|&upper| has_groups(upper)) {
            return Ok(upper);
        }
        let mut nth =
            wide.ok_or_else(|| unclear(self, &rows[0], "no row has a name for most columns"))?;

        // Notes beside the table make its rows wider than its header.
        let is_short_header = |&it: &usize| {
            let row = &rows[it];
            row.width as usize >= usual && grid.filled(row).count() > 1 && self.is_labels(it)
        };
        if self.has_values(nth) && !self.is_years(nth) {
            nth = (0..nth).rfind(is_short_header).unwrap_or(nth);
        }
        // Details such as "Farm, North" are as wide as a narrow table, and end in an empty line.
        let after_gap =
            (nth + 1..rows.len().min(SAMPLE)).find(|&it| rows[it].line > rows[it - 1].line + 1);
        if let Some(next) = after_gap.filter(|next| usual <= 2 && is_wide(next))
            && self.is_labels(next)
            && !self.is_units(next)
        {
            if !self.has_values(nth) && (nth + 1..next).any(|it| self.has_values(it)) {
                return Err(unclear(self, &rows[next], "this may be the header, or a row of data"));
            }
            nth = next;
        }
        // Names of groups, repeated or with gaps, above the names of columns.
        let distinct = |nth: usize| grid.filled(&rows[nth]).collect::<HashSet<_>>().len();
        while self.is_labels(nth + 1)
            && !self.is_units(nth + 1)
            && distinct(nth + 1) >= usual
            && distinct(nth + 1) > distinct(nth)
            && self.above_values(nth + 1).len() > 1
        {
            nth += 1;
        }

        let cells = self.above_values(nth);
        let are_years = self.is_years(nth);
        let values = cells.iter().filter(|cell| is_value(cell)).count();
        let words = cells.iter().filter(|cell| self.is_word(cell)).count();
        if values > 0 && words == 0 && !are_years {
            return Err(unclear(self, &rows[nth], "the table starts with values, not with names"));
        }
        let above = nth.checked_sub(1).map(|above| &rows[above]).filter(|above| {
            above.line + 1 == rows[nth].line
                && !grid.is_comment(above)
                && grid.filled(above).count() > 1
        });
        match above {
            Some(above) if cells.is_empty() || self.has_values(nth) && !are_years => {
                Err(unclear(self, above, "this may be a title, or a header with too few names"))
            }
            _ => Ok(nth),
        }
    }
}
