//! A JSON report: its flat items laid out as a sheet, dated by `lastUpdate`.

use std::fmt;

use fieldlake_sdk::{Input, Output, Problem, Result};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use sheets::{About, Field, Form, Grid, Header, Mark, Order, Row, Sheet, Stamp, number, quote};

use crate::Job;
use crate::table::{self, Origin};
use crate::units::Unit;
use crate::vocabulary::{self, Kind};

/// Keys in all of a report's items. Real ones have about 25.
const MAX_KEYS: usize = 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    report_name: String,
    last_update: String,
    items: Vec<Item>,
}

/// Its members in the file's order, which a `serde_json::Map` forgets.
struct Item(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Item(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Item {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object for each cow")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// A row for each item.
struct Items(Grid, About);

impl Sheet for Items {
    fn head(&self) -> &Grid {
        &self.0
    }

    fn scan(&mut self, visit: &mut dyn FnMut(&Grid) -> Result<()>) -> Result<()> {
        visit(&self.0)
    }

    fn about(&self) -> &About {
        &self.1
    }

    fn findings(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }
}

pub fn decode(input: &mut Input, job: &mut Job, output: &mut Output) -> Result<()> {
    let size = input.size() as usize;
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(input.bytes_at(0, size));
    if malformed {
        let problem = Problem::new("bad-encoding", format!("this is not {} text", encoding.name()));
        return Err(problem.hint("a report is UTF-8: export it again"));
    }
    let report: Report = serde_json::from_str(&text).map_err(|error| {
        Problem::new("bad-report", format!("this is not a whole Afimilk report: {error}"))
    })?;
    let stamp = Stamp::parse(report.last_update.as_bytes()).filter(|it| it.punctuation.is_none());
    let Some((as_of, _)) = stamp.and_then(|it| Stamp { zone: None, ..it }.micros(Order::Ymd))
    else {
        let found = quote(report.last_update.as_bytes());
        let message = format!("expected a time such as 2026-03-05T13:47:46, found {found}");
        return Err(Problem::new("wrong-type", message).at("lastUpdate"));
    };
    // With no items there are no keys, and a keyed table must not lose its columns.
    if report.items.is_empty() {
        return Ok(());
    }

    let (mut items, header) = lay_out(&report.items)?;
    let members = report.items.iter().flat_map(|item| &item.0);
    let mut registrations = members.filter(|(key, _)| key == "registrationNumber");
    let american = registrations.any(|(_, value)| value.as_str().is_some_and(is_american));
    let origin = Origin::Report {
        name: vocabulary::snake_case(&report.report_name),
        as_of,
        custom: (!american).then_some((Unit::Kg, "in reports from outside the United States")),
    };
    let settings = sheets::Settings { decimal: Some(Mark::Point), ..job.settings.for_sheets() };
    table::emit(&mut items, header, origin, &settings, job, output)
}

/// A registration number has its country first, or after two letters for the breed.
fn is_american(number: &str) -> bool {
    let starts = |it: &str| it.starts_with("US") || it.starts_with("840") && it.len() == 15;
    starts(number) || number.get(2..).is_some_and(starts)
}

fn lay_out(items: &[Item]) -> Result<(Items, Header)> {
    let mut fields: Vec<Field> = Vec::new();
    for (key, _) in items.iter().flat_map(|item| &item.0) {
        if fields.iter().all(|field| field.name != *key) {
            if fields.len() == MAX_KEYS {
                let message = format!("the items have more than {MAX_KEYS} different keys");
                return Err(Problem::new("bad-report", message));
            }
            fields.push(Field { name: key.clone(), named: true, ..Field::default() });
        }
    }
    let is_duration = |field: &Field| {
        vocabulary::meaning(&field.name, None)
            .is_some_and(|it| matches!(it.kind, Kind::Duration(..)))
    };
    let durations: Vec<bool> = fields.iter().map(is_duration).collect();

    let mut grid = Grid::default();
    for (item, line) in items.iter().zip(1..) {
        grid.rows.push(Row { line, first: grid.cells.len() as u32, width: fields.len() as u32 });
        for (field, &duration) in fields.iter_mut().zip(&durations) {
            let value = item.0.iter().find(|(key, _)| *key == field.name);
            let cell = match value.map(|(_, value)| value) {
                None | Some(Value::Null) => String::new(),
                Some(Value::String(text)) => match seconds(text).filter(|_| duration) {
                    Some(seconds) => {
                        field.unit = Some("s".into());
                        seconds.to_string()
                    }
                    None => text.trim().into(),
                },
                Some(other) => other.to_string(),
            };
            let start = grid.text.len() as u32;
            grid.text.extend_from_slice(cell.as_bytes());
            grid.cells.push([start, grid.text.len() as u32]);
        }
    }
    let about = About { form: Form::Records, place: Some("item".into()), ..About::default() };
    Ok((Items(grid, about), Header { line: 0, end: 0, title: String::new(), fields }))
}

/// Of `13:34`, which is hours and minutes, or of `0d 08h`.
fn seconds(text: &str) -> Option<i64> {
    let times = |count: &str, each: i64| {
        number::whole(count.trim().as_bytes(), Mark::Point).filter(|it| *it >= 0)?.checked_mul(each)
    };
    let (larger, smaller) = match text.split_once(':') {
        Some((hours, minutes)) => (times(hours, 3600)?, times(minutes, 60)?),
        None => {
            let (days, hours) = text.trim().strip_suffix('h')?.split_once('d')?;
            (times(days, 86_400)?, times(hours, 3600)?)
        }
    };
    larger.checked_add(smaller)
}
