//! Turning a column's cells into values of its chosen type.

use fieldlake_sdk::{Column, Packed, Problem, Result, Values, same_bytes};
use unicode_normalization::UnicodeNormalization;

use super::choice::Choice;
use super::header::Field;
use super::markers::Extremes;
use crate::sheet::{Grid, Row, quote};
use crate::value::nulls::Nulls;
use crate::value::number::Short;
use crate::value::time::{Clock, Stamp, swapped};
use crate::value::{Mark, Order, Type, boolean, number};

pub struct Converter<'a> {
    pub field: &'a Field,
    pub choice: Choice,
    /// The column's place in the sheet.
    place: usize,
    nulls: Nulls<'a>,
    values: Values,
    /// Beyond each timestamp's microseconds.
    nanoseconds: Vec<u32>,
    /// The batch's missing rows.
    gaps: Vec<u32>,
    /// Cells that were not empty and were taken as missing.
    pub markers: i64,
    /// The first of those.
    pub marker: Option<String>,
    /// A lone `.` or `-` that was kept as text.
    pub lone: Option<char>,
    pub extremes: Extremes,
    /// What messages put before a row's number.
    noun: &'a str,
}

fn no_values(kind: Option<Type>) -> Values {
    match kind {
        None => Values::Unknown,
        Some(Type::Text | Type::Clock) => Values::Text(Packed::default()),
        Some(Type::Boolean) => Values::Boolean(Vec::new()),
        Some(Type::Int32) => Values::Int32(Vec::new()),
        Some(Type::Int64) => Values::Int64(Vec::new()),
        Some(Type::Float64) => Values::Float64(Vec::new()),
        Some(Type::Date) => Values::Date(Vec::new()),
        Some(Type::LocalTime) => Values::LocalTime(Vec::new()),
        Some(Type::Instant) => Values::Instant(Vec::new()),
    }
}

/// Fills slots for as long as the rows have short numbers that convert, and says how many.
#[inline(never)]
fn fill_short<T>(
    grid: &Grid,
    rows: &[Row],
    column: usize,
    mark: Mark,
    slots: &mut [T],
    convert: impl Fn(Short) -> Option<T>,
) -> usize {
    let value = |row| {
        let (bytes, length) = grid.ending(row, column)?;
        convert(Short::ending(u64::from_le_bytes(bytes), length, mark)?)
    };
    slots.iter_mut().zip(rows).map_while(|(slot, row)| value(row).map(|it| *slot = it)).count()
}

/// Appends cells for as long as they are ASCII, at most 16 bytes long, and start with a `plain`
/// byte, and says how many. A copy of a fixed size needs no call, which costs more than the copy.
#[inline(never)]
fn copy_short(
    grid: &Grid,
    rows: &[Row],
    column: usize,
    plain: &[bool; 256],
    texts: &mut Packed,
) -> usize {
    /// Any 16 bytes of it are the high bits of a cell's bytes, for some length.
    const HIGH_BITS: [[u8; 16]; 2] = [[0x80; 16], [0; 16]];
    let push = |row: &Row| {
        let (bytes, length) = grid.starting::<16>(row, column)?;
        let high = HIGH_BITS.as_flattened()[16 - length..].first_chunk()?;
        if !plain[bytes[0] as usize] || u128::from_le_bytes(bytes) & u128::from_le_bytes(*high) != 0
        {
            return None;
        }
        let end = texts.bytes.len() + length;
        texts.bytes.extend_from_slice(&bytes);
        texts.bytes.truncate(end);
        texts.ends.push(end as u32);
        Some(())
    };
    rows.iter().map_while(push).count()
}

impl<'a> Converter<'a> {
    pub fn new(
        field: &'a Field,
        choice: Choice,
        place: usize,
        nulls: Nulls<'a>,
        noun: &'a str,
    ) -> Self {
        let (values, nanoseconds, gaps) = (no_values(choice.kind), Vec::new(), Vec::new());
        Self {
            field,
            choice,
            place,
            nulls,
            values,
            nanoseconds,
            gaps,
            markers: 0,
            marker: None,
            lone: None,
            extremes: Extremes::default(),
            noun,
        }
    }

    pub fn add(&mut self, grid: &Grid, rows: &[Row]) -> Result<()> {
        let mark = self.choice.mark.unwrap_or(Mark::Point);
        let order = self.choice.order.unwrap_or(Order::Ymd);
        let mut values = std::mem::replace(&mut self.values, Values::Unknown);
        let zoned = matches!(values, Values::Instant(_));
        let swap = self.choice.swapped;
        let stamp = |cell: &[u8]| {
            let mut stamp = Stamp::parse(cell).filter(|it| it.zone.is_some() == zoned)?;
            if swap && stamp.punctuation.is_none() {
                stamp.days = stamp.days.map(|days| swapped(days?));
            }
            stamp.micros(order)
        };
        match &mut values {
            Values::Boolean(values) => self.parse(grid, rows, values, boolean)?,
            Values::Int32(values) => {
                let long = |cell: &[u8]| number::whole(cell, mark)?.try_into().ok();
                self.numbers(grid, rows, values, Short::whole, long)?;
            }
            Values::Int64(values) => {
                self.parse(grid, rows, values, |it| number::whole(it, mark))?
            }
            Values::Float64(values) => self.numbers(
                grid,
                rows,
                values,
                |it| Some(it.float()),
                |it| number::float(it, mark),
            )?,
            Values::Date(values) => {
                let mut last: (&[u8], _) = (&[], None);
                self.parse(grid, rows, values, |cell| {
                    const DAY: i64 = 86_400_000_000;
                    if !same_bytes(cell, last.0) {
                        let midnight = stamp(cell).filter(|it| it.0 % DAY == 0 && it.1 == 0);
                        last = (cell, midnight.map(|(micros, _)| (micros / DAY) as i32));
                    }
                    last.1
                })?;
            }
            Values::LocalTime(values) | Values::Instant(values) => {
                self.parse(grid, rows, values, |cell| Some(stamp(cell)?.0))?;
                if self.choice.nanoseconds {
                    let nanos = |row| stamp(grid.cell(row, self.place)).unwrap_or_default().1;
                    self.nanoseconds.extend(rows.iter().map(nanos));
                }
            }
            Values::Text(texts) => self.copy(grid, rows, texts)?,
            _ => {
                self.markers +=
                    rows.iter().filter(|row| !grid.cell(row, self.place).is_empty()).count() as i64
            }
        }
        self.values = values;
        Ok(())
    }

    #[inline(never)]
    fn parse<'g, T: Default + Clone>(
        &mut self,
        grid: &'g Grid,
        rows: &[Row],
        values: &mut Vec<T>,
        mut parse: impl FnMut(&'g [u8]) -> Option<T>,
    ) -> Result<()> {
        let (had, place) = (values.len(), self.place);
        values.resize(had + rows.len(), T::default());
        for (nth, (row, slot)) in rows.iter().zip(&mut values[had..]).enumerate() {
            *slot = self.value(row, had + nth, grid.cell(row, place), &mut parse)?;
        }
        Ok(())
    }

    /// The default, where the cell is missing. It is the batch's `nth`.
    #[inline(always)]
    fn value<'g, T: Default>(
        &mut self,
        row: &Row,
        nth: usize,
        cell: &'g [u8],
        parse: impl FnOnce(&'g [u8]) -> Option<T>,
    ) -> Result<T> {
        match if self.nulls.overrides(cell) { None } else { parse(cell) } {
            Some(value) => Ok(value),
            None if cell.is_empty() || self.nulls.among_values(cell) => {
                self.skip(nth, cell);
                Ok(T::default())
            }
            None => Err(self.misfit(row, cell)),
        }
    }

    /// Like [`Self::parse`], with runs of short numbers read in a loop of their own.
    fn numbers<T: Default + Clone + PartialEq>(
        &mut self,
        grid: &Grid,
        rows: &[Row],
        values: &mut Vec<T>,
        short: impl Fn(Short) -> Option<T>,
        long: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<()> {
        let (had, mark) = (values.len(), self.choice.mark.unwrap_or(Mark::Point));
        let markers: Vec<T> =
            self.nulls.declared.iter().filter_map(|it| long(it.as_bytes())).collect();
        let unmarked = |number| short(number).filter(|value| !markers.iter().any(|it| it == value));
        values.resize(had + rows.len(), T::default());
        let mut nth = 0;
        loop {
            let (rest, slots) = (&rows[nth..], &mut values[had + nth..]);
            nth += match markers[..] {
                [] => fill_short(grid, rest, self.place, mark, slots, &short),
                _ => fill_short(grid, rest, self.place, mark, slots, unmarked),
            };
            let Some(row) = rows.get(nth) else { return Ok(()) };
            values[had + nth] = self.value(row, had + nth, grid.cell(row, self.place), &long)?;
            nth += 1;
        }
    }

    #[inline(never)]
    fn copy(&mut self, grid: &Grid, rows: &[Row], texts: &mut Packed) -> Result<()> {
        texts.ends.reserve(rows.len());
        let clocks = self.choice.kind == Some(Type::Clock);
        let mut plain = self.nulls.starts_no_marker();
        (plain[b'.' as usize], plain[b'-' as usize]) = (false, false);
        let mut rows = rows;
        loop {
            if !clocks {
                rows = &rows[copy_short(grid, rows, self.place, &plain, texts)..];
            }
            let Some(row) = rows.split_off_first() else { return Ok(()) };
            let cell = grid.cell(row, self.place);
            if self.nulls.among_text(cell, self.choice.codes)
                || clocks && self.nulls.among_values(cell)
            {
                self.skip(texts.ends.len(), cell);
                texts.ends.push(texts.bytes.len() as u32);
            } else if clocks {
                let clock = Clock::parse(cell).ok_or_else(|| self.misfit(row, cell))?;
                match cell {
                    [_, _, b':', _, _, b':', _, _] => texts.push(cell),
                    _ if clock.certain => texts.push(clock.to_string().as_bytes()),
                    _ => texts.push(cell),
                }
            } else if cell.is_ascii() {
                if let [lone @ (b'.' | b'-')] = *cell {
                    self.lone = Some(lone.into());
                }
                texts.push(cell);
            } else {
                texts.push(String::from_utf8_lossy(cell).nfc().collect::<String>().as_bytes());
            }
        }
    }

    #[inline]
    fn skip(&mut self, row: usize, cell: &[u8]) {
        self.gaps.push(row as u32);
        if !cell.is_empty() {
            self.markers += 1;
            self.marker.get_or_insert_with(|| quote(cell));
        }
    }

    #[cold]
    fn misfit(&self, row: &Row, cell: &[u8]) -> Problem {
        let [_, expected] = self.choice.kind.unwrap_or(Type::Text).names();
        Problem::new("wrong-type", format!("expected {expected}, found {}", quote(cell)))
            .at(format!("{} {}, column {:?}", self.noun, row.line, self.field.name))
            .hint("if it means missing, list it in `nulls`; or else change the column in `types`")
    }

    /// The rows so far, and their nanoseconds since 1970 if microseconds do not hold them.
    pub fn take(&mut self, rows: usize) -> (Column, Option<Column>) {
        let values = std::mem::replace(&mut self.values, no_values(self.choice.kind));
        self.extremes.add(&values);
        let bits = |gaps: &[u32]| {
            let mut bits = vec![0xFF; rows.div_ceil(8)];
            gaps.iter().for_each(|&row| bits[row as usize / 8] &= !(1 << (row % 8)));
            (!gaps.is_empty()).then_some(bits)
        };
        let unit =
            self.field.unit.clone().filter(|_| self.choice.kind.is_some_and(Type::is_number));
        let column =
            Column { unit, present: bits(&self.gaps), ..Column::new(&*self.field.name, values) };
        let mut exact = None;
        if let Values::LocalTime(micros) | Values::Instant(micros) = &column.values
            && self.choice.nanoseconds
        {
            let mut values = Vec::with_capacity(rows);
            for (row, (micros, nanos)) in micros.iter().zip(self.nanoseconds.drain(..)).enumerate()
            {
                let value = micros.checked_mul(1000).and_then(|it| it.checked_add(nanos.into()));
                self.gaps.extend(value.is_none().then_some(row as u32));
                values.push(value.unwrap_or_default());
            }
            let column = Column::new(format!("{}_ns", self.field.name), values).unit("ns");
            exact = Some(Column { present: bits(&self.gaps), ..column });
        }
        self.gaps.clear();
        (column, exact)
    }
}
