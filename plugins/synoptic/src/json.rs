//! The JSON form: stations, each with parallel arrays of observations.

use std::collections::BTreeMap;

use fieldlake_sdk::{Problem, Result};
use serde::Deserialize;
use serde_json::Value;
use sheets::Mark;

use crate::not_a_time_series;
use crate::summary::Summary;
use crate::tables::{Cell, FOOT, Station, Tables};
use crate::variables::Series;

#[derive(Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
struct Reply {
    summary: Option<BTreeMap<String, Value>>,
    units: Option<BTreeMap<String, Value>>,
    station: Option<Vec<Site>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
struct Site {
    stid: Option<String>,
    name: Option<String>,
    state: Option<String>,
    timezone: Option<String>,
    latitude: Value,
    longitude: Value,
    elevation: Value,
    units: Value,
    observations: Option<BTreeMap<String, Vec<Value>>>,
}

pub fn is_reply(head: &str) -> bool {
    let has = |key: &str| head.contains(&format!("\"{key}\""));
    has("SUMMARY") && has("RESPONSE_CODE") && (has("RESPONSE_MESSAGE") || has("NUMBER_OF_OBJECTS"))
        || has("STATION") && (has("STID") || has("MNET_ID"))
        || has("UNITS") && has("QC_SUMMARY")
}

/// The service writes some numbers as strings.
fn cell(value: &Value) -> Cell<'_> {
    match value {
        Value::String(text) => Cell::read(text.trim(), Mark::Point),
        _ => value.as_f64().map_or(Cell::Missing, Cell::Number),
    }
}

/// Without serde's own message, which quotes what it found.
fn unreadable(error: serde_json::Error) -> Problem {
    let problem = match error.is_eof() {
        true => Problem::new("truncated", "the reply is cut short").hint("fetch it again"),
        false if error.is_syntax() => not_a_time_series("it is not valid JSON"),
        false => not_a_time_series("a value has another type than it should"),
    };
    problem.at(format!("line {}, character {}", error.line(), error.column()))
}

pub fn read(text: &str, tables: &mut Tables) -> Result<()> {
    let Reply { summary, units, station } = serde_json::from_str(text).map_err(unreadable)?;
    if summary.is_none() && station.is_none() {
        return Err(not_a_time_series("it has neither SUMMARY nor STATION"));
    }
    let (said, sites) = (summary.unwrap_or_default(), station.unwrap_or_default());
    let summary = Summary {
        code: said.get("RESPONSE_CODE").and_then(|it| cell(it).number()).map(|code| code as i64),
        message: said.get("RESPONSE_MESSAGE").and_then(Value::as_str).unwrap_or_default().into(),
    };
    if let Some(warning) = summary.judge(!sites.is_empty())? {
        tables.output.warn(warning);
    }
    if units.is_none() && !sites.is_empty() && sites.iter().all(|it| it.observations.is_none()) {
        return Err(not_a_time_series("its stations have no OBSERVATIONS"));
    }
    let units = units.unwrap_or_default();
    sites.into_iter().zip(1..).try_for_each(|(site, nth)| {
        read_station(site, &units, tables).map_err(|problem| {
            let within = problem.place.as_ref().map(|it| format!(", {it}")).unwrap_or_default();
            problem.at(format!("station {nth}{within}"))
        })
    })
}

fn read_station(site: Site, units: &BTreeMap<String, Value>, tables: &mut Tables) -> Result<()> {
    let unit = |variable: &str| {
        let (_, unit) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(variable))?;
        unit.as_str().map(String::from)
    };
    let height = site.units["elevation"].as_str().map(String::from).or_else(|| unit("elevation"));
    let size = if matches!(height.as_deref(), Some("m" | "Meters")) { 1.0 } else { FOOT };
    let station = tables.stations.len();
    tables.stations.push(Station {
        id: site.stid.ok_or_else(|| not_a_time_series("a station has no STID"))?,
        name: site.name,
        state: site.state,
        latitude: cell(&site.latitude).number(),
        longitude: cell(&site.longitude).number(),
        elevation_m: cell(&site.elevation).number().map(|height| height * size),
        time_zone: site.timezone,
    });

    let mut observations = site.observations.unwrap_or_default();
    let times = observations.remove("date_time").unwrap_or_default();
    observations.retain(|_, values| !values.is_empty());
    let mut columns = Vec::new();
    for (name, mut values) in observations {
        if values.len() != times.len() {
            let why = format!("{} times have an array of {} values", times.len(), values.len());
            return Err(not_a_time_series(&why));
        }
        for value in
            values.iter_mut().filter(|it| it.is_object() || it.is_array() || it.is_boolean())
        {
            *value = value.to_string().into();
        }
        columns.push((Series::new(&name, unit), values));
    }
    columns.sort_by(|one, other| one.0.key().cmp(&other.0.key()));
    times.iter().enumerate().try_for_each(|(row, time)| {
        let cells = columns.iter().map(|(series, values)| (series, cell(&values[row])));
        let observed = tables.observe(station, time.as_str().unwrap_or_default(), cells);
        observed.map_err(|problem| problem.at(format!("observation {}", row + 1)))
    })
}
