//! What every value of a column can be read as. A type is chosen only after all are seen.

use fieldlake_sdk::same_bytes;

use crate::settings::Settings;
use crate::sheet::{Grid, Row, quote};
use crate::value::nulls::{Nulls, ZERO_DATES};
use crate::value::number::{self, Short};
use crate::value::time::{Clock, Stamp, swapped};
use crate::value::{Mark, Order, Type, boolean};

/// A column with so many words is plainly text, and is looked at no further.
const ENOUGH_WORDS: u64 = 100;
/// Whole numbers of so many digits are identifiers, such as ISO 11784 ear tags.
const IDENTIFIER_DIGITS: usize = 15;

/// A value to show the user.
#[derive(Clone)]
pub struct Example {
    pub line: u64,
    pub quoted: String,
}

fn note(example: &mut Option<Example>, line: u64, cell: &[u8]) {
    example.get_or_insert_with(|| Example { line, quoted: quote(cell) });
}

/// The values of one sort.
#[derive(Default)]
pub struct Count {
    pub count: u64,
    pub first: Option<Example>,
}

impl Count {
    #[inline]
    fn add(&mut self, line: u64, cell: &[u8]) {
        self.count += 1;
        note(&mut self.first, line, cell);
    }
}

/// A column's numbers as they read with one decimal mark.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    pub fraction: bool,
    pub identifier: bool,
    pub beyond_int32: bool,
}

#[derive(Default)]
pub struct Survey {
    pub declared: Option<Type>,
    pub numbers: Count,
    pub stamps: Count,
    pub clocks: Count,
    pub booleans: Count,
    /// Values of no other sort, or that cannot be read like those before them.
    pub words: Count,
    /// Whether some word is not a code of two capitals.
    pub prose: bool,
    /// Whether some cell is not empty.
    pub filled: bool,

    /// For each [`Mark`] that all numbers fit.
    pub readings: [Option<Reading>; 2],
    /// The first number that has a point or a comma.
    pub marked: Option<Example>,
    /// For each [`Mark`], whether some number has that character, in either role.
    pub characters: [bool; 2],

    /// For each [`Order`], whether all dates fit it.
    pub orders: [bool; 3],
    /// For each order, the first date that the other two read differently.
    pub disputes: [Option<Example>; 3],
    pub punctuation: Option<u8>,
    pub timed: bool,
    pub zoned: Option<bool>,
    pub nanoseconds: bool,
    /// The first ISO date that would be another with day and month exchanged.
    pub swappable: Option<Example>,
    /// Whether some date shows that Excel did not exchange them: an ISO one after the 12th, or
    /// another that it could have read in either order.
    pub unswapped: bool,
    /// Where eight zeros first stand: no date among dates, and otherwise a number.
    zeros: Option<u64>,
}

/// How many rows from the first have a short number that is `usual`, given its length.
#[inline(never)]
fn count_short(
    grid: &Grid,
    rows: &[Row],
    column: usize,
    mark: Mark,
    usual: impl Fn(Short, u32) -> bool,
) -> usize {
    let is_short = |row: &&Row| {
        grid.ending(row, column).is_some_and(|(bytes, length)| {
            let short = Short::ending(u64::from_le_bytes(bytes), length, mark);
            short.is_some_and(|short| usual(short, length))
        })
    };
    rows.iter().take_while(is_short).count()
}

impl Survey {
    pub fn new(declared: Option<Type>, settings: &Settings) -> Self {
        let allowed = |mark| settings.decimal.is_none_or(|declared| declared == mark);
        let readings = Mark::ALL.map(|mark| allowed(mark).then(Reading::default));
        let orders = Order::ALL.map(|order| settings.date_order.is_none_or(|it| it == order));
        Self { declared, readings, orders, ..Self::default() }
    }

    pub fn add(&mut self, grid: &Grid, rows: &[Row], column: usize, nulls: Nulls) {
        let mut rows = rows.iter();
        while !(self.prose
            && (self.words.count >= ENOUGH_WORDS || self.declared == Some(Type::Text)))
        {
            self.skim(grid, &mut rows, column, nulls);
            let Some(row) = rows.next() else { return };
            let (cell, counts) = (grid.cell(row, column), (self.stamps.count, self.words.count));
            self.add_cell(row.line, cell, nulls);
            // A daily file has one date in every row.
            if counts != (self.stamps.count, self.words.count) {
                let rest = rows.as_slice();
                let repeats =
                    rest.iter().take_while(|row| same_bytes(grid.cell(row, column), cell)).count();
                rows = rest[repeats..].iter();
                self.stamps.count += (self.stamps.count - counts.0) * repeats as u64;
                self.words.count += (self.words.count - counts.1) * repeats as u64;
            }
        }
    }

    /// After the last row.
    pub fn close(&mut self) {
        let cell = ZERO_DATES[0].as_bytes();
        if let Some(line) = self.zeros.filter(|_| self.stamps.count == 0 && self.numbers.count > 0)
        {
            self.add_number(line, cell);
        }
    }

    /// Passes over numbers that tell nothing new.
    fn skim(&mut self, grid: &Grid, rows: &mut std::slice::Iter<Row>, column: usize, nulls: Nulls) {
        let (mark, fractions) = match self.readings {
            _ if self.numbers.count == 0 => return,
            [Some(reading), None] => (Mark::Point, reading.fraction),
            [None, Some(reading)] => (Mark::Comma, reading.fraction),
            _ => (Mark::Point, false),
        };
        let identifier = self.readings.iter().flatten().all(|reading| reading.identifier);
        let grouped = self.characters[1 - mark as usize];
        let (mut count, all) = (0, rows.as_slice());
        let mut is_usual = |row: &Row| {
            let cell = grid.cell(row, column);
            if nulls.overrides(cell) {
                return true;
            }
            let usual = match Short::parse(cell, mark) {
                Some(_) if fractions => true,
                Some(short) => {
                    short.decimals == 0
                        && (identifier || !matches!(cell, [b'0', _, ..] | [b'-', b'0', _, ..]))
                }
                None if identifier && cell.iter().all(u8::is_ascii_digit) => true,
                None => {
                    fractions
                        && (number::is_long_decimal(cell, mark)
                            || number::shape(cell, mark).is_some_and(|it| grouped || !it.grouped))
                }
            };
            count += u64::from(usual);
            usual
        };
        let mut done = 0;
        loop {
            // After the first number, it makes no difference if some are declared missing.
            let rest = &all[done..];
            let quick = match (fractions, identifier) {
                (true, _) => count_short(grid, rest, column, mark, |_, _| true),
                (_, true) => count_short(grid, rest, column, mark, |it, _| it.decimals == 0),
                _ => count_short(grid, rest, column, mark, Short::is_plain_whole),
            };
            (done, self.numbers.count) = (done + quick, self.numbers.count + quick as u64);
            if !all.get(done).is_some_and(&mut is_usual) {
                break;
            }
            done += 1;
        }
        *rows = all[done..].iter();
        self.numbers.count += count;
    }

    fn add_cell(&mut self, line: u64, cell: &[u8], nulls: Nulls) {
        self.filled |= !cell.is_empty();
        if nulls.overrides(cell) {
            return;
        }
        if nulls.usual && cell == ZERO_DATES[0].as_bytes() {
            self.zeros.get_or_insert(line);
            return;
        }
        // Dates come first where they are expected, except that 20240131 is a number unless declared.
        let dated = self.declared.is_some_and(Type::is_dated);
        if (dated || self.stamps.count > 0 && cell.len() > 8) && self.add_stamp(line, cell) {
            self.stamps.add(line, cell);
        } else if self.add_number(line, cell) {
            self.numbers.add(line, cell);
        } else if self.add_stamp(line, cell) {
            self.stamps.add(line, cell);
        } else if Clock::parse(cell).is_some() {
            self.clocks.add(line, cell);
        } else if boolean(cell).is_some() {
            self.booleans.add(line, cell);
        } else if !nulls.among_values(cell) {
            self.words.add(line, cell);
            self.prose |= !matches!(cell, [b'A'..=b'Z', b'A'..=b'Z']);
        }
    }

    fn add_number(&mut self, line: u64, cell: &[u8]) -> bool {
        let readings = Mark::ALL.map(|mark| {
            let (before, shape) = (self.readings[mark as usize]?, number::shape(cell, mark)?);
            let long = shape.digits >= IDENTIFIER_DIGITS;
            let beyond = || number::whole(cell, mark).is_none_or(|it| i32::try_from(it).is_err());
            Some(Reading {
                fraction: before.fraction || shape.fraction,
                identifier: before.identifier || shape.padded || long,
                beyond_int32: before.beyond_int32 || !long && shape.digits > 9 && beyond(),
            })
        });
        if readings.iter().all(Option::is_none) {
            return false;
        }
        self.readings = readings;
        for mark in Mark::ALL.into_iter().filter(|mark| cell.contains(&mark.byte())) {
            self.characters[mark as usize] = true;
            note(&mut self.marked, line, cell);
        }
        true
    }

    fn add_stamp(&mut self, line: u64, cell: &[u8]) -> bool {
        let Some(Stamp { days, punctuation, clock, zone }) = Stamp::parse(cell) else {
            return false;
        };
        let orders = std::array::from_fn(|nth| self.orders[nth] && days[nth].is_some());
        if orders == [false; 3] || *self.zoned.get_or_insert(zone.is_some()) != zone.is_some() {
            return false;
        }
        self.orders = orders;
        self.timed |= clock.is_some();
        self.nanoseconds |= clock.is_some_and(|clock| clock.nanos % 1000 > 0);
        if punctuation.is_some() {
            self.punctuation = self.punctuation.or(punctuation);
            for nth in (0..3).filter(|nth| days[(nth + 1) % 3] != days[(nth + 2) % 3]) {
                note(&mut self.disputes[nth], line, cell);
            }
            self.unswapped |= days[0].is_some() && days[1].is_some();
        } else if !self.unswapped {
            match days[0].and_then(swapped) {
                None => self.unswapped = true,
                other if other != days[0] => note(&mut self.swappable, line, cell),
                _ => {}
            }
        }
        true
    }
}
