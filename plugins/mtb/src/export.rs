//! Reads the lines of a text export from MT Manager into rows.

use std::ops::Range;

use fieldlake_sdk::{Builder, Input, Problem, Result, same_name};

use crate::catalog::{Catalog, Sensor};
use crate::decimal;
use crate::heading::{Heading, bare, known};
use crate::lines::{self, Line};
use crate::quantity::{self, Kind};
use crate::stream::Stream;

/// The columns that the decoder makes. An export's own of the same name gets a prefix.
const RESERVED: [&str; 3] = ["sensor", "time_s", "utc"];

/// Where a column of the export goes: a slot of the row, or one of the stream's texts.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    Real(usize),
    Whole(usize),
    Text(usize),
    /// It has no name, and must be empty.
    Nowhere,
}

pub fn decode(
    input: &mut Input,
    heading: &Heading,
    given_rate: Option<f64>,
    catalog: &mut Catalog,
) -> Result<()> {
    let mut stream = Stream::new(sensor(input.name(), heading)?, given_rate);
    let targets = targets(input, heading, &mut stream)?;
    let is_read = |slots: &Range<usize>| {
        let is_within = |target: &Target| matches!(target, Target::Real(slot) | Target::Whole(slot) if slots.contains(slot));
        targets.iter().any(is_within)
    };
    stream.never_zero = (quantity::slotted().filter(|(quantity, _)| quantity.never_zero))
        .map(|(quantity, slot)| slot..slot + quantity.names.len())
        .filter(is_read)
        .collect();

    rows(input, heading, |line| {
        if !line.is_ended && cells(line, heading).count() < targets.len() {
            let cut = Problem::new("truncated", "the last line is cut short, and is left out");
            catalog.output.warn(cut.at(format!("line {}", line.number)));
            return Ok(());
        }
        read(line, heading, &targets, &mut stream)?;
        stream.end_row(catalog);
        Ok(())
    })?;
    catalog.sensors = vec![stream.finish(catalog)];
    Ok(())
}

/// Visits the lines below the heading that are not blank.
fn rows(
    input: &mut Input,
    heading: &Heading,
    mut visit: impl FnMut(&Line) -> Result<()>,
) -> Result<()> {
    lines::scan(input, |line| {
        let is_blank =
            line.text.chars().all(|c| c == heading.separator || c == '"' || c.is_whitespace());
        if line.number <= heading.lines || is_blank { Ok(()) } else { visit(line) }
    })
}

fn cells<'a>(line: &'a Line, heading: &Heading) -> Cells<'a> {
    Cells { text: &line.text, start: 0, separator: heading.separator as u8 }
}

/// The cells of a line. A separator between quotes is part of its cell.
struct Cells<'a> {
    text: &'a str,
    /// Of the next cell. Beyond the text once the last is taken.
    start: usize,
    separator: u8,
}

impl Cells<'_> {
    /// Takes the next cell if it is just a plain decimal and `fits`. Reading it also finds its end.
    #[inline(always)]
    fn number(&mut self, fits: impl Fn(f64) -> bool) -> Option<f64> {
        let text = self.text.as_bytes();
        let is_point = |byte| byte == b'.' || byte == b',' && self.separator != b',';
        let (value, end) = decimal::read(text, self.start, is_point)?;
        (text.get(end).is_none_or(|&next| next == self.separator) && fits(value)).then(|| {
            self.start = end + 1;
            value
        })
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let (rest, mut quoted) = (self.text.get(self.start..)?, false);
        let end = rest.bytes().position(|byte| {
            quoted ^= byte == b'"';
            byte == self.separator && !quoted
        });
        let cell = &rest[..end.unwrap_or(rest.len())];
        self.start += cell.len() + 1;
        Some(cell)
    }
}

fn sensor(file_name: &str, heading: &Heading) -> Result<Sensor> {
    let fact = |key| heading.fact(key).map(String::from);
    let rate = |stated: &str| {
        let digits = stated.trim_end_matches(|c: char| c.is_alphabetic() || c == ' ');
        let is_hertz = matches!(stated[digits.len()..].trim().to_lowercase().as_str(), "hz" | "");
        match digits.replace(',', ".").parse::<f64>() {
            _ if digits.is_empty() => Ok(None),
            Ok(rate) if is_hertz && rate.is_finite() => Ok((rate > 0.0).then_some(rate)),
            _ => Err(Problem::new("bad-rate", format!("expected a rate in Hz, found {stated:?}"))),
        }
    };
    Ok(Sensor {
        id: fact("DeviceId").or_else(|| id_in(file_name)).map(|id| id.to_uppercase()),
        product: fact("ProductCode"),
        firmware: fact("Firmware Version"),
        coordinates: fact("Coordinate system"),
        rate_hz: heading
            .fact("Update Rate")
            .or(heading.fact("Sample rate"))
            .map_or(Ok(None), rate)?,
        ..Sensor::default()
    })
}

/// MT Manager ends a name with the device id. A date has eight digits too, so the name must be
/// MT Manager's own or the id that of a wireless sensor.
fn id_in(file_name: &str) -> Option<String> {
    let name = file_name.to_uppercase();
    let id = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem).rsplit(['_', '-']).next()?;
    let is_hex = id.len() == 8 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_id = is_hex && (&id[2..4] == "B4" || name.starts_with("MT_") && id.starts_with('0'));
    is_id.then(|| id.into())
}

fn targets(input: &mut Input, heading: &Heading, stream: &mut Stream) -> Result<Vec<Target>> {
    let named = heading.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    let names = &heading.names[..named];
    let is_reserved = |name: &str| RESERVED.iter().any(|reserved| same_name(reserved, name));
    let quantities: Vec<_> =
        names.iter().map(|name| known(name, names).filter(|_| !is_reserved(name))).collect();

    // A column that someone added holds numbers only if every one of its cells does.
    let mut is_text = vec![false; named];
    if quantities.iter().any(Option::is_none) {
        rows(input, heading, |line| {
            for ((cell, quantity), is_text) in
                cells(line, heading).zip(&quantities).zip(&mut is_text)
            {
                *is_text |= quantity.is_none() && value(cell).is_none();
            }
            Ok(())
        })?;
    }

    let mut targets = Vec::new();
    for ((name, quantity), is_text) in names.iter().zip(quantities).zip(is_text) {
        let own = if is_reserved(name) { format!("export_{name}") } else { name.clone() };
        let target = match quantity {
            Some((quantity, slot)) if quantity.kind == Kind::Real => Target::Real(slot),
            Some((_, slot)) => Target::Whole(slot),
            None if name.is_empty() => Target::Nowhere,
            None if is_text => {
                stream.texts.push(Builder::new(own));
                Target::Text(stream.texts.len() - 1)
            }
            None => Target::Real(stream.extra(own)),
        };
        let is_same = |(other, earlier): &(&String, &Target)| **earlier == target || *other == name;
        if let Some((other, _)) =
            names.iter().zip(&targets).find(is_same).filter(|_| !name.is_empty())
        {
            let message = format!("the columns {other:?} and {name:?} are the same quantity");
            return Err(Problem::new("repeated-column", message)
                .at(format!("line {}", heading.lines))
                .hint("an export holds one sensor; keep each in a file of its own"));
        }
        targets.push(target);
    }
    Ok(targets)
}

#[inline(never)]
fn read(line: &Line, heading: &Heading, targets: &[Target], stream: &mut Stream) -> Result<()> {
    let misfit = |code| {
        let found = cells(line, heading).count();
        let message = format!("expected {} values, found {found}", targets.len());
        Problem::new(code, message).at(format!("line {}", line.number))
    };
    let mut cells = cells(line, heading);
    for (target, name) in targets.iter().zip(&heading.names) {
        if let Target::Real(slot) | Target::Whole(slot) = *target
            && let Some(value) =
                cells.number(|value| matches!(target, Target::Real(_)) || is_count(value))
        {
            stream.set(slot, value);
            continue;
        }
        let cell = cells.next().ok_or_else(|| misfit("short-row"))?;
        let unlike = |expected| {
            Problem::new("not-a-number", format!("expected {expected}, found {:?}", bare(cell)))
                .at(format!("line {}, column {name:?}", line.number))
        };
        match *target {
            Target::Real(slot) => stream.set(slot, value(cell).ok_or_else(|| unlike("a number"))?),
            Target::Whole(slot) => {
                let count = value(cell).filter(|&value| is_count(value));
                stream.set(slot, count.ok_or_else(|| unlike("a whole number"))?);
            }
            Target::Text(index) => {
                let text = bare(cell).replace("\"\"", "\"");
                stream.texts[index].push_option(Some(&*text).filter(|text| !text.is_empty()));
            }
            Target::Nowhere if bare(cell).is_empty() => {}
            Target::Nowhere => return Err(unlike("nothing in a column without a name")),
        }
    }
    if cells.any(|cell| !bare(cell).is_empty()) { Err(misfit("long-row")) } else { Ok(()) }
}

/// Whether it is missing, or whole and within the 32 bits of the widest counter.
fn is_count(value: f64) -> bool {
    value.is_nan() || value.trunc() == value && value.abs() <= f64::from(u32::MAX)
}

/// NaN if the cell is empty. A comma within a cell is a decimal comma.
#[inline]
fn value(cell: &str) -> Option<f64> {
    cell.parse().ok().or_else(|| match bare(cell) {
        "" => Some(f64::NAN),
        cell => cell.parse().or_else(|_| cell.replace(',', ".").parse()).ok(),
    })
}
