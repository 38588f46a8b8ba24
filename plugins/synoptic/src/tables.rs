//! The three tables, filled one observation at a time.

use fieldlake_sdk::{Builder, Column, Heading, Instant, Output, Problem, Result, Role};
use sheets::{Mark, number};

use crate::variables::{COMMON, Series};

/// Of either table, at a time.
const BATCH_ROWS: usize = 32_768;
pub const FOOT: f64 = 0.3048;

#[derive(Default)]
pub struct Station {
    pub id: String,
    pub name: Option<String>,
    pub state: Option<String>,
    pub latitude: Option<f64>,
    pub longitude: Option<f64>,
    pub elevation_m: Option<f64>,
    pub time_zone: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Missing,
    Number(f64),
    Text(&'a str),
}

impl<'a> Cell<'a> {
    pub fn read(text: &'a str, mark: Mark) -> Self {
        match number::float(text.as_bytes(), mark) {
            _ if text.is_empty() => Self::Missing,
            Some(value) if value.is_finite() => Self::Number(value),
            _ => Self::Text(text),
        }
    }

    pub fn number(self) -> Option<f64> {
        if let Self::Number(value) = self { Some(value) } else { None }
    }
}

/// The columns that both data tables start with.
struct Place {
    station: Builder<str>,
    time: Builder<Instant>,
}

impl Place {
    fn new() -> Self {
        Self { station: Builder::new("station"), time: Builder::new("time") }
    }

    fn add(&mut self, station: &str, time: Instant, rows: usize) {
        self.station.repeat(Some(station), rows);
        self.time.repeat(Some(time), rows);
    }

    fn take(&mut self) -> [Column; 2] {
        [self.station.take().axis(), self.time.take().axis()]
    }
}

pub struct Tables<'a> {
    pub output: &'a mut Output,
    pub stations: Vec<Station>,
    wide: Place,
    common: [Builder<f64>; COMMON.len()],
    long: Place,
    variable: Builder<str>,
    sensor: Builder<i32>,
    derived: Builder<bool>,
    value: Builder<f64>,
    text: Builder<str>,
    unit: Builder<str>,
}

impl<'a> Tables<'a> {
    pub fn new(output: &'a mut Output) -> Self {
        let key = ["station", "time", "variable", "sensor", "derived"].map(String::from);
        output.declare(Heading { key: key[..2].into(), ..Heading::new("", Role::Data) });
        output.declare(Heading { key: key.into(), ..Heading::new("readings", Role::Data) });
        output.declare(Heading::new("stations", Role::Side));
        Self {
            output,
            stations: Vec::new(),
            wide: Place::new(),
            common: COMMON.map(|(_, name, quantity)| Builder::new(name).unit(quantity.unit)),
            long: Place::new(),
            variable: Builder::new("variable"),
            sensor: Builder::new("sensor"),
            derived: Builder::new("derived"),
            value: Builder::new("value"),
            text: Builder::new("text"),
            unit: Builder::new("unit"),
        }
    }

    /// `station` is its place in `stations`.
    pub fn observe<'c>(
        &mut self,
        station: usize,
        time: &str,
        cells: impl Iterator<Item = (&'c Series, Cell<'c>)>,
    ) -> Result<()> {
        if self.value.len().max(self.wide.time.len()) >= BATCH_ROWS {
            self.flush();
        }
        let station = &self.stations[station];
        let time = crate::time::instant(time, station)?;
        let (mut common, mut count) = ([None; COMMON.len()], 0);
        for (series, cell) in cells {
            match (cell, &series.common) {
                (Cell::Missing, _) => continue,
                (_, Some(Err(problem))) => return Err(problem.clone()),
                (Cell::Number(value), Some(Ok(to))) => {
                    if !series.derived || common[to.column].is_none() {
                        common[to.column] = Some(to.metric(value));
                    }
                }
                (Cell::Text(_), Some(Ok(to))) => {
                    let message = format!("{} is not a number", COMMON[to.column].0);
                    return Err(Problem::new("not-a-number", message)
                        .hint("a missing value is an empty cell, or null in JSON"));
                }
                (_, None) => {}
            }
            count += 1;
            self.variable.push(&series.variable);
            self.sensor.push(series.sensor);
            self.derived.push(series.derived);
            self.value.push_option(cell.number());
            self.text.push_option(if let Cell::Text(text) = cell { Some(text) } else { None });
            self.unit.push_option(series.unit.as_deref());
        }
        self.long.add(&station.id, time, count);
        self.wide.add(&station.id, time, 1);
        self.common.iter_mut().zip(common).for_each(|(column, value)| column.push_option(value));
        Ok(())
    }

    fn flush(&mut self) {
        let common = self.common.iter_mut().map(Builder::take);
        self.output.emit("", self.wide.take().into_iter().chain(common));
        let rest = [
            self.variable.take(),
            self.sensor.take().axis(),
            self.derived.take(),
            self.value.take(),
            self.text.take(),
            self.unit.take(),
        ];
        self.output.emit("readings", self.long.take().into_iter().chain(rest));
    }

    pub fn finish(mut self) {
        self.flush();
        let text = |name: &str, of: fn(&Station) -> Option<&str>| {
            let mut column = Builder::<str>::new(name);
            self.stations.iter().for_each(|station| column.push_option(of(station)));
            column.take()
        };
        let number = |name: &str, unit: &str, of: fn(&Station) -> Option<f64>| {
            let mut column = Builder::<f64>::new(name).unit(unit);
            self.stations.iter().for_each(|station| column.push_option(of(station)));
            column.take()
        };
        let columns = [
            text("station", |it| Some(&it.id)).axis(),
            text("name", |it| it.name.as_deref()),
            text("state", |it| it.state.as_deref()),
            number("latitude_deg", "°", |it| it.latitude),
            number("longitude_deg", "°", |it| it.longitude),
            number("elevation_m", "m", |it| it.elevation_m),
            text("time_zone", |it| it.time_zone.as_deref()),
        ];
        self.output.emit("stations", columns);
    }
}
