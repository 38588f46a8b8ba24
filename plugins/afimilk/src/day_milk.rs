//! `DAY_MILK.DAT`: a date line, then a line for each cow with an average and a yield for each session.

use fieldlake_sdk::{Builder, Column, Date, Input, LocalTime, Output, Problem, Result};
use sheets::{Csv, Grid, Mark, Order, Row, Sheet, Stamp, number, quote};

use crate::calendar::{DAY, Dates};
use crate::units::{self, Evidence, Sample, Unit};
use crate::{Job, rows, vocabulary};

const TABLE: &str = "day_milk";
/// Added to the precedence of a session that has a yield. It is more than any day's number.
const HAS_YIELD: i32 = 10_000_000;

enum Line<'a> {
    Date(&'a [u8]),
    /// Its values are in [`Reader::values`].
    Cow(&'a [u8]),
    Blank,
}

#[derive(Default)]
struct Reader {
    dated: bool,
    values: Vec<f64>,
}

impl Reader {
    fn line<'a>(&mut self, grid: &'a Grid, row: &Row) -> Result<Line<'a>> {
        let text = grid.cell(row, 0);
        let bad = |expected: &str| {
            let found = quote(grid.show(row).as_bytes());
            Problem::new("bad-line", format!("expected {expected}, found {found}"))
                .at(format!("line {}", row.line))
                .hint("if the file was copied while it was being written, copy it again")
        };
        // DOS ends a text file with 0x1A.
        let mut words = text.split(|&byte| byte <= b' ').filter(|word| !word.is_empty()).peekable();
        let Some(first) = words.next() else { return Ok(Line::Blank) };
        if words.peek().is_none() && Stamp::parse(first).is_some() {
            self.dated = true;
            return Ok(Line::Date(first));
        }
        if !self.dated {
            return Err(bad("a date such as 04/02/26"));
        }
        let before = self.values.len();
        self.values.clear();
        for word in words {
            let mark = if word.contains(&b',') { Mark::Comma } else { Mark::Point };
            let value = number::float(word, mark).filter(|value| value.is_finite());
            self.values.push(value.ok_or_else(|| bad("a cow's number and her yields"))?);
        }
        match self.values.len() {
            count if before > 0 && count != before => {
                Err(bad(&format!("a cow and {before} values")))
            }
            count if count == 0 || count % 2 == 1 || row.width > 1 => {
                Err(bad("a cow, and an average and a yield for each session"))
            }
            _ => Ok(Line::Cow(sheets::unpadded(first))),
        }
    }
}

pub fn decode(input: &mut Input, job: &mut Job, output: &mut Output) -> Result<()> {
    // No line has a bar, so each is one cell.
    let settings = sheets::Settings { separator: Some("|".into()), ..job.settings.for_sheets() };
    let mut sheet = Csv::open(input, &settings)?;

    let (mut reader, mut dates, mut days) =
        (Reader::default(), Dates::default(), Sample::default());
    sheet.scan(&mut |grid| {
        for row in &grid.rows {
            match reader.line(grid, row)? {
                Line::Date(date) => dates.add(date, || format!("line {}", row.line))?,
                Line::Cow(_) => days.add(&[reader.values.iter().skip(1).step_by(2).sum()]),
                Line::Blank => {}
            }
        }
        Ok(())
    })?;
    let calendar = dates.settle(true, job)?;
    let Some(&as_of) = calendar.times.values().max() else {
        return Err(Problem::new("empty", "the file has no days"));
    };
    let custom = (calendar.order != Some(Order::Mdy))
        .then_some((Unit::Kg, "in DAY_MILK.DAT from farms that write the day first"));
    let evidence = Evidence { days: Some(&days), picked: false, custom };
    let unit = units::settle("yield", vocabulary::YIELD, &days, evidence, job)?;

    rows::declare(TABLE, Some("session"), "precedence", output);
    let (mut reader, mut today) = (Reader::default(), Date(0));
    sheet.scan(&mut |grid| {
        let (mut cows, mut dates) = (Builder::<str>::new("cow"), Builder::<Date>::new("date"));
        let (mut sessions, mut averages, mut yields) = (Vec::<i32>::new(), Vec::new(), Vec::new());
        for row in &grid.rows {
            match reader.line(grid, row)? {
                Line::Date(date) => today = Date(calendar.times[date].div_euclid(DAY) as i32),
                Line::Cow(cow) => {
                    let cow = String::from_utf8_lossy(cow);
                    for (pair, session) in reader.values.chunks(2).zip(1..) {
                        cows.push(&cow);
                        dates.push(today);
                        sessions.push(session);
                        averages.push(pair[0]);
                        yields.push(pair[1]);
                    }
                }
                Line::Blank => {}
            }
        }
        let rank = |&it: &f64| as_of.div_euclid(DAY) as i32 + HAS_YIELD * i32::from(it != 0.0);
        let precedence: Vec<i32> = yields.iter().map(rank).collect();
        let mass = |name: &str, mut values: Vec<f64>| {
            unit.inspect(|unit| unit.convert(&mut values));
            let mut column = Column::new(name, values).unit("kg");
            if !job.settings.keeps_zeros(name) {
                rows::drop_zeros(&mut column);
            }
            column
        };
        let columns = [
            cows.take(),
            dates.take().axis(),
            Column::new("session", sessions).axis(),
            mass("yield_kg", yields),
            mass("avg_yield_kg", averages),
            Column::constant::<LocalTime>("as_of", LocalTime(as_of)).axis(),
            Column::new("precedence", precedence).axis(),
        ];
        output.emit(TABLE, columns);
        Ok(())
    })
}
