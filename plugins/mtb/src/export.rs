//! Reads the lines of a text export from MT Manager into rows.

use std::io::BufRead;
use std::ops::Range;

use fieldlake_sdk::{Input, Problem, Result, same_name};

use crate::catalog::{Catalog, Sensor};
use crate::heading::{Heading, bare, known};
use crate::quantity::{self, Kind};
use crate::stream::Stream;

/// The columns that the decoder makes. An export's own of the same name gets a prefix.
const RESERVED: [&str; 5] = ["sensor", "time_s", "frame", "clipped", "utc"];

/// Where a column of the export goes.
struct Target {
    slot: usize,
    is_whole: bool,
}

pub fn decode(
    input: &mut Input,
    heading: &Heading,
    given_rate: Option<f64>,
    catalog: &mut Catalog,
) -> Result<()> {
    let mut stream = Stream::new(sensor(input.name(), heading)?, given_rate);
    let targets = targets(heading, &mut stream)?;
    let is_read =
        |slots: &Range<usize>| targets.iter().flatten().any(|to| slots.contains(&to.slot));
    let never_zero: Vec<_> = (quantity::slotted().filter(|(quantity, _)| quantity.never_zero))
        .map(|(quantity, slot)| slot..slot + quantity.names.len())
        .filter(is_read)
        .collect();

    let mut bytes = Vec::new();
    for number in 1.. {
        bytes.clear();
        if input.read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        let line =
            str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Into::into);
        let is_blank =
            line.chars().all(|c| c == heading.separator || c == '"' || c.is_whitespace());
        if number <= heading.lines || is_blank {
            continue;
        }
        match read(&line, number, heading, &targets, &mut stream.row) {
            Ok(()) => {}
            Err(problem) if problem.code == "short-row" && !line.ends_with('\n') => {
                let cut = Problem::new("truncated", "the last line is cut short, and is left out");
                catalog.output.warn(cut.at(format!("line {number}")));
                break;
            }
            Err(problem) => return Err(problem),
        }
        for slots in &never_zero {
            let values = &mut stream.row[slots.clone()];
            if values.iter().all(|value| *value == 0.0 || value.is_nan()) {
                values.fill(f64::NAN);
            }
        }
        stream.end_row(catalog);
    }
    catalog.sensors = vec![stream.finish(catalog)];
    Ok(())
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

/// For each column, where it goes. One without a name goes nowhere.
fn targets(heading: &Heading, stream: &mut Stream) -> Result<Vec<Option<Target>>> {
    let mut targets: Vec<Option<Target>> = Vec::new();
    for (index, name) in heading.names.iter().enumerate() {
        let target = match known(name, &heading.names) {
            _ if name.is_empty() => None,
            _ if RESERVED.iter().any(|reserved| same_name(reserved, name)) => {
                Some(Target { slot: stream.extra(format!("export_{name}")), is_whole: false })
            }
            Some((quantity, slot)) => Some(Target { slot, is_whole: quantity.kind == Kind::Whole }),
            None => Some(Target { slot: stream.extra(name.clone()), is_whole: false }),
        };
        let same = |(other, earlier): &(&String, &Option<Target>)| match (earlier, &target) {
            (Some(earlier), Some(target)) => earlier.slot == target.slot || *other == name,
            _ => false,
        };
        if let Some((other, _)) = heading.names[..index].iter().zip(&targets).find(same) {
            let message = format!("the columns {other:?} and {name:?} are the same quantity");
            return Err(Problem::new("repeated-column", message)
                .at(format!("line {}", heading.lines))
                .hint("an export holds one sensor; keep each in a file of its own"));
        }
        targets.push(target);
    }
    while targets.last().is_some_and(Option::is_none) {
        targets.pop();
    }
    Ok(targets)
}

fn read(
    line: &str,
    number: usize,
    heading: &Heading,
    targets: &[Option<Target>],
    row: &mut [f64],
) -> Result<()> {
    let misfit = |code| {
        let found = line.split(heading.separator).count();
        let message = format!("expected {} values, found {found}", targets.len());
        Problem::new(code, message).at(format!("line {number}"))
    };
    let mut cells = line.split([heading.separator]);
    let mut unreadable = None;
    for (target, name) in targets.iter().zip(&heading.names) {
        let cell = cells.next().ok_or_else(|| misfit("short-row"))?;
        match (target, value(cell)) {
            (None, _) if bare(cell).is_empty() => {}
            (None, _) => unreadable = unreadable.or(Some((name, cell, "nothing under no name"))),
            (Some(to), Some(value)) if !to.is_whole || is_count(value) => row[to.slot] = value,
            (Some(to), _) => {
                let expected = if to.is_whole { "a whole number" } else { "a number" };
                unreadable = unreadable.or(Some((name, cell, expected)));
            }
        }
    }
    if cells.any(|cell| !bare(cell).is_empty()) {
        return Err(misfit("long-row"));
    }
    unreadable.map_or(Ok(()), |(name, cell, expected)| {
        let message = format!("expected {expected}, found {:?}", bare(cell));
        Err(Problem::new("not-a-number", message).at(format!("line {number}, column {name:?}")))
    })
}

/// Whether it is missing, or whole and within the 32 bits of the widest counter.
fn is_count(value: f64) -> bool {
    value.is_nan() || value.trunc() == value && value.abs() <= f64::from(u32::MAX)
}

/// NaN if the cell is empty. A comma that does not part the cells is a decimal comma.
#[inline]
fn value(cell: &str) -> Option<f64> {
    cell.parse().ok().or_else(|| match bare(cell) {
        "" => Some(f64::NAN),
        cell => cell.parse().or_else(|_| cell.replace(',', ".").parse()).ok(),
    })
}
