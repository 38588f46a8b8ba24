//! Turns a column of any type, and perhaps a clock beside it, into dates, local times or instants.

use std::borrow::Cow;

use fieldlake_sdk::{Column, Date, Instant, LocalTime, Problem, Result, Values};
use sheets::Clock;
use stages::cells::{self, Read, build};
use stages::{DAY, Moment, Why};

use crate::Work;
use crate::recipe::Recipe;
use crate::settings::Type;

/// `column` is `source` without its markers.
pub fn make<'a>(
    recipe: &Recipe,
    source: &Column,
    column: Cow<'a, Column>,
    work: &mut Work,
) -> Result<Cow<'a, Column>> {
    let (rows, zone) = (work.rows, work.tidy.zone.as_ref());
    let kind = recipe.kind.expect("a time has a type");
    if let (Type::Instant, Some(zone)) = (kind, zone) {
        zone.series.iter().try_for_each(|name| work.column(name).map(drop))?;
    }
    if let (Type::Date, Values::Date(_), None)
    | (Type::LocalTime, Values::LocalTime(_), None)
    | (Type::Instant, Values::Instant(_), None) = (kind, &column.values, &recipe.clock)
    {
        return Ok(column);
    }
    let parse = |text: &[u8]| recipe.formats.iter().find_map(|format| format.parse(text));
    let Read { mut values, invalid } = stages::moments(&column, rows, parse);
    recipe.refuse(kind, source, &invalid, work.tally);

    let zone_for = |row: usize, lack: &str| {
        zone.ok_or_else(|| {
            Problem::new("no-time-zone", format!("{} {lack}", cells::quoted(source, row)))
                .at(format!(
                    "row {}, column {:?}",
                    work.tally.rows_in + row as u64 + 1,
                    source.name
                ))
                .hint("give `time_zone`, such as America/Chicago or UTC")
        })
    };
    if kind != Type::Instant || recipe.clock.is_some() {
        for (row, moment) in values.iter_mut().enumerate() {
            if let Some(moment @ Moment { offset: Some(_), .. }) = moment {
                let zone =
                    zone_for(row, "is an instant, and its day and hour depend on the place")?;
                *moment = Moment { micros: zone.local(moment.micros), offset: None };
            }
        }
    }
    let local = values.iter().position(|moment| moment.is_some_and(|it| it.offset.is_none()));
    let zone = local.filter(|_| kind == Type::Instant).map(|row| zone_for(row, "has no time zone"));
    let zone = zone.transpose()?;
    if let Some(clock) = &recipe.clock {
        add_clock(recipe, clock, &mut values, work)?;
    }
    if let Some(zone) = zone {
        zone.place(&recipe.name, &mut values, work)?;
    }
    let micros = values.into_iter().map(|moment| Some(moment?.micros));
    Ok(Cow::Owned(match kind {
        Type::Date => build::<Date>(micros.map(|it| Some(Date(it?.div_euclid(DAY) as i32)))),
        Type::LocalTime => build::<LocalTime>(micros.map(|it| it.map(LocalTime))),
        _ => build::<Instant>(micros.map(|it| it.map(Instant))),
    }))
}

fn add_clock(
    recipe: &Recipe,
    name: &String,
    days: &mut [Option<Moment>],
    work: &mut Work,
) -> Result<()> {
    let source = recipe.input(std::slice::from_ref(name), work.given)?;
    let mut column = Cow::Borrowed(cells::single(&source)?);
    // Hour 0 is midnight, whatever 0 means in other columns.
    let mut marked = recipe.missing.rows(&column, work.rows, true);
    marked.retain(|&row| {
        cells::show(&column, row).is_none_or(|it| time_of_day(it.as_bytes()).is_none())
    });
    cells::blank(&mut column, &marked);
    let Read { values, invalid } = cells::read(&column, work.rows, time_of_day);
    let explain = |row| {
        let hint = format!("if {} means missing, add it to `missing`", cells::quoted(&source, row));
        Why::expected("a time of day, or an hour from 0 to 23", &source, row).hint(hint)
    };
    recipe.refuse_as(&source.name, &invalid, &explain, work.tally);
    for (day, clock) in days.iter_mut().zip(values) {
        *day = day.zip(clock).map(|(day, clock)| Moment {
            micros: (day.micros.div_euclid(DAY).saturating_mul(DAY)).saturating_add(clock),
            offset: None,
        });
    }
    Ok(())
}

/// In microseconds. A spreadsheet gives a time of day as a time on some long-gone date.
fn time_of_day(text: &[u8]) -> Option<i64> {
    let clock = |it: Clock| i64::from(it.seconds) * 1_000_000 + i64::from(it.nanos / 1000);
    let hour = || str::from_utf8(text).ok().filter(|it| it.len() <= 2)?.parse::<u8>().ok();
    let stamp = || Moment::plain(text).filter(|it| it.offset.is_none() && text.contains(&b':'));
    (hour().filter(|hour| *hour < 24).map(|hour| i64::from(hour) * (DAY / 24)))
        .or_else(|| Clock::parse(text).map(clock))
        .or_else(|| Some(stamp()?.micros.rem_euclid(DAY)))
}
