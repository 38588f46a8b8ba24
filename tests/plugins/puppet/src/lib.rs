//! A test decoder whose input is a script: a JSON list of things to do, good and bad.

mod wasi;

use std::hint::black_box;

use fieldlake_sdk::*;
use serde::Deserialize;
use serde_json::Value as Json;

#[derive(Deserialize, schemars::JsonSchema)]
struct Options {
    /// Replaces the unit of every column.
    #[serde(default)]
    unit: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Act {
    /// A table's name and a batch of it.
    Emit(String, Vec<Spec>),
    /// So many batches of 65,536 rows that count upwards, in a column of this name.
    Count(String, i64),
    /// Declares the unnamed table with this key, and the column that says which row is newer.
    Key(Vec<String>, Option<String>),
    Warn(String),
    Fail(String),
    Panic(String),
    Loop,
    Allocate,
    Recurse,
    FloodRows,
    FloodEmpty,
    FloodTables,
    FloodColumns,
    FloodWarnings,
    Malformed(String),
    /// Emits everything that it can learn from WASI.
    Snoop,
}

/// A column's name, type, values and unit.
#[derive(Deserialize)]
struct Spec(String, String, Vec<Json>, #[serde(default)] Option<String>);

fn build<'a, T: Value + ?Sized>(
    name: &str,
    values: impl IntoIterator<Item = &'a Json>,
    read: impl Fn(&'a Json) -> Option<T::Item<'a>>,
) -> Column {
    let mut builder = Builder::<T>::new(name);
    values.into_iter().for_each(|value| builder.push_option(read(value)));
    builder.take()
}

fn column(Spec(name, kind, values, unit): &Spec) -> Column {
    let float = |value: &Json| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let column = match kind.as_str() {
        "boolean" => build::<bool>(name, values, Json::as_bool),
        "int8" => build::<i8>(name, values, |value| Some(value.as_i64()? as i8)),
        "int16" => build::<i16>(name, values, |value| Some(value.as_i64()? as i16)),
        "int32" => build::<i32>(name, values, |value| Some(value.as_i64()? as i32)),
        "int64" => build::<i64>(name, values, Json::as_i64),
        "uint64" => build::<u64>(name, values, Json::as_u64),
        "float32" => build::<f32>(name, values, |value| Some(float(value)? as f32)),
        "float64" => build::<f64>(name, values, float),
        "text" => build::<str>(name, values, Json::as_str),
        "binary" => build::<[u8]>(name, values, |value| Some(value.as_str()?.as_bytes())),
        "date" => build::<Date>(name, values, |value| Some(Date(value.as_i64()? as i32))),
        "instant" => build::<Instant>(name, values, |value| value.as_i64().map(Instant)),
        "local-time" => build::<LocalTime>(name, values, |value| value.as_i64().map(LocalTime)),
        "constant" => Column::constant::<str>(name, values[0].as_str().unwrap()),
        "lists" => {
            let lists = values.iter().map(|list| list.as_array().unwrap());
            let ends = lists.clone().scan(0, |end, list| {
                *end += list.len() as u32;
                Some(*end)
            });
            build::<f64>(name, lists.flatten(), float).lists(ends.collect())
        }
        _ => Column::new(name, Values::Unknown),
    };
    Column { unit: unit.clone(), ..column }
}

fn malformed(how: &str) -> Vec<Batch> {
    let text = |bytes: &[u8], ends: &[u32]| {
        Column::new("c", Values::Text(Packed { bytes: bytes.into(), ends: ends.into() }))
    };
    let two = || Column::new("c", vec![1, 2]);
    let (rows, columns) = match how {
        "short" => (3, vec![two()]),
        "twice" => (2, vec![two(), two()]),
        "offsets" => (2, vec![text(b"abc", &[9, 3])]),
        "utf8" => (1, vec![text(b"\xFF", &[1])]),
        "presence" => (2, vec![Column { present: Some(Vec::new()), ..two() }]),
        "lists" => (1, vec![two().lists(vec![5])]),
        "name" => (2, vec![Column { name: "n".repeat(5000), ..two() }]),
        "constant" => (u32::MAX, vec![Column::constant::<str>("c", "text")]),
        _ => return vec![Batch::new([two()]), Batch::new([text(b"a", &[1])])],
    };
    vec![Batch { rows, columns }]
}

fn recurse(depth: u64) -> u64 {
    if black_box(true) { black_box(recurse(black_box(depth + 1))) + 1 } else { 0 }
}

struct Puppet;
export_decoder!(Puppet);

impl Decoder for Puppet {
    type Settings = Options;
    const EXTENSIONS: &[&str] = &["puppet"];

    fn decode(options: Options, input: &mut Input, output: &mut Output) -> Result<()> {
        let script: Vec<Act> = serde_json::from_reader(input)
            .map_err(|error| Problem::new("script", error.to_string()))?;
        let unit = |column: Column| Column { unit: options.unit.clone().or(column.unit), ..column };
        for act in script {
            match act {
                Act::Emit(table, columns) => {
                    output.emit(&table, columns.iter().map(column).map(unit))
                }
                Act::Count(name, batches) => (0..batches).for_each(|batch| {
                    output.emit(
                        "",
                        [Column::new(&name, (batch << 16..(batch + 1) << 16).collect::<Vec<_>>())],
                    );
                }),
                Act::Key(key, newest_by) => {
                    output.declare(Heading { key, newest_by, ..Heading::new("", Role::Data) })
                }
                Act::Warn(message) => output.warn(Problem::new("asked", message)),
                Act::Fail(message) => return Err(Problem::new("asked", message).at("line 1")),
                Act::Panic(message) => panic!("{message}"),
                Act::Loop => while black_box(true) {},
                Act::Allocate => loop {
                    black_box(Vec::<u8>::with_capacity(16 << 20).leak());
                },
                Act::Recurse => drop(black_box(Box::new(recurse(0)))),
                Act::FloodRows => loop {
                    output.emit("", [Column::new("n", vec![0.0; 1 << 16])]);
                },
                Act::FloodEmpty => loop {
                    output.emit("", []);
                },
                Act::FloodTables => {
                    (0..u32::MAX).for_each(|number| output.emit(&number.to_string(), []))
                }
                Act::FloodColumns => {
                    output.emit(
                        "",
                        (0..70_000)
                            .map(|number: u32| Column::new(number.to_string(), Values::Unknown)),
                    );
                }
                Act::FloodWarnings => loop {
                    output.warn(Problem::new("again", "and again"));
                },
                Act::Malformed(how) => {
                    malformed(&how).into_iter().for_each(|batch| output.emit_batch("", batch))
                }
                Act::Snoop => output
                    .emit("", [build::<str>("seen", [&Json::from(wasi::snoop())], Json::as_str)]),
            }
        }
        Ok(())
    }
}
