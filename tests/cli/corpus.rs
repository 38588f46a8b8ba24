//! Real files against values from an independent reader. `FIELDLAKE_CORPUS` names their folder.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::site::Site;

pub fn corpus(folder: &str) -> String {
    let root = std::env::var_os("FIELDLAKE_CORPUS").expect("FIELDLAKE_CORPUS is set");
    PathBuf::from(root).join(folder).canonicalize().unwrap().display().to_string()
}

fn query(site: &Site, sql: &str) -> Vec<Value> {
    serde_json::from_value(site.run(&["sql", sql, "--json"]).exits(0).json()).unwrap()
}

fn micros(value: &Value) -> Option<i64> {
    Some(chrono::DateTime::parse_from_rfc3339(value.as_str()?).ok()?.timestamp_micros())
}

fn agree(found: &Value, expected: &Value, kind: &str) -> bool {
    match (found, expected) {
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len()
                && found.iter().zip(expected).all(|(found, expected)| agree(found, expected, kind))
        }
        (Value::Number(a), Value::Number(b)) => match (a.as_f64().unwrap(), b.as_f64().unwrap()) {
            (a, b) if kind == "float32" || kind == "complex64" => a as f32 == b as f32,
            (a, b) => (a - b).abs() <= 1e-9 * b.abs() + 1e-12,
        },
        (Value::String(_), _) if kind == "timestamp" => {
            micros(found).zip(micros(expected)).is_some_and(|(a, b)| (a - b).abs() <= 1)
        }
        _ => found == expected,
    }
}

/// One file's data tables: each one's columns by original name, and its rows.
struct Tables(Vec<(String, HashMap<String, String>, Vec<Value>)>);

impl Tables {
    fn read(site: &Site, input: &Value) -> Self {
        let outputs = query(site, &format!("SELECT * FROM _outputs WHERE _input = {input}"));
        let table = |output: &Value| {
            let schema: Vec<Value> =
                serde_json::from_str(output["schema"].as_str().unwrap()).unwrap();
            let text = |value: &Value| value.as_str().unwrap().to_string();
            let names: HashMap<_, _> = schema
                .iter()
                .map(|column| (text(&column["original"]), text(&column["name"])))
                .collect();
            let sql =
                format!("SELECT * FROM {} WHERE _input = {input}", text(&output["table_name"]));
            (text(&output["original"]), names, query(site, &sql))
        };
        Self(
            outputs.iter().filter(|output| output["original"] != "properties").map(table).collect(),
        )
    }

    fn rows(&self, original: &str) -> &[Value] {
        self.0.iter().find(|(name, ..)| name == original).map_or(&[], |(.., rows)| rows)
    }

    /// A channel's values and the relative times beside them.
    fn channel(&self, listed: &Value, kind: &str) -> (Vec<Value>, Vec<Value>) {
        let (group, channel) =
            (listed["group_name"].as_str().unwrap(), listed["channel"].as_str().unwrap());
        if !listed["preview_level"].is_null() {
            let own = self
                .rows("previews")
                .iter()
                .filter(|row| row["channel"] == channel && row["level"] == listed["preview_level"]);
            return own.map(|row| (row["value"].clone(), row["time_s"].clone())).unzip();
        }
        let of_group =
            |name: &str| name == group || group.ends_with(&format!(" - {name} - All Data"));
        let (_, names, rows) = self.0.iter().find(|(name, ..)| of_group(name)).unwrap();
        let cell = |row: &Value, suffix: &str| row[&names[&format!("{channel}{suffix}")]].clone();
        let value = |row| {
            if kind.starts_with("complex") {
                json!([cell(row, "_re"), cell(row, "_im")])
            } else {
                cell(row, "")
            }
        };
        let time = names.get(&format!("{channel}_time_s")).or(names.get("time_s"));
        let pairs =
            rows.iter().map(|row| (value(row), time.map_or(Value::Null, |time| row[time].clone())));
        pairs.filter(|(value, _)| !value.is_null() && *value != json!([null, null])).unzip()
    }
}

fn check_channel(tables: &Tables, expected: &Value, place: &str) {
    let kind = expected["dtype"].as_str().unwrap();
    let same = |row: &&Value| {
        row["group_name"] == expected["group"] && row["channel"] == expected["channel"]
    };
    let listed = tables
        .rows("channels")
        .iter()
        .find(same)
        .unwrap_or_else(|| panic!("{place} is not listed"));
    let (values, times) = tables.channel(listed, kind);
    let check = |what: &str, found: Value, kind: &str| {
        assert!(
            agree(&found, &expected[what], kind),
            "{place}: {what} is {found}, not {}",
            expected[what]
        );
    };
    check("length", values.len().into(), "");
    check("length", listed["length"].clone(), "");
    check("first", values[..values.len().min(3)].into(), kind);
    check("last", values.last().cloned().into(), kind);
    let numbers: Vec<f64> = values
        .iter()
        .filter_map(Value::as_f64)
        .map(|n| if kind == "float32" { (n as f32).into() } else { n })
        .collect();
    check("min", numbers.iter().copied().reduce(f64::min).into(), kind);
    check("max", numbers.iter().copied().reduce(f64::max).into(), kind);
    check("sum", numbers.iter().copied().reduce(|sum, number| sum + number).into(), "");
    assert_eq!(
        listed["unit"].as_str().unwrap_or(""),
        expected["unit"].as_str().unwrap_or(""),
        "{place}"
    );
    check("wf_increment", listed["increment"].clone(), "");
    match expected["wf_start_time"].as_str() {
        Some(start) if !start.starts_with("1904") => {
            check("wf_start_time", listed["start_time"].clone(), "timestamp")
        }
        _ => assert_eq!(listed["start_time"], Value::Null, "{place}"),
    }
    if let [first, .., last] = &times[..] {
        let span = last.as_f64().zip(first.as_f64()).map(|(last, first)| last - first);
        let steps = expected["wf_increment"]
            .as_f64()
            .filter(|&step| step > 0.0)
            .map(|step| step * (times.len() - 1) as f64);
        assert!(
            agree(&span.into(), &steps.into(), ""),
            "{place}: its times span {span:?}, not {steps:?}"
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_tdms_file_agrees_with_its_expected_values() {
    let site = Site::new();
    let folder = corpus("tdms");
    let expected: Value =
        serde_json::from_slice(&std::fs::read(format!("{folder}/expected.json")).unwrap()).unwrap();
    let summary = site.run(&["ingest", &folder, "--json"]).exits(0).json();
    let warned =
        summary["warned"].as_array().unwrap().iter().map(|report| report["path"].as_str().unwrap());
    assert_eq!(
        warned.map(|path| &path[folder.len() + 1..]).collect::<Vec<_>>(),
        ["das_truncated.tdms", "no_metadata_truncated.tdms"]
    );

    let inputs = query(&site, "SELECT _input, sha256 FROM _inputs");
    let recordings = expected["files"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|file| file["file"].as_str().unwrap().ends_with(".tdms"));
    assert_eq!(recordings.clone().count(), inputs.len());
    for file in recordings {
        let input = inputs.iter().find(|input| input["sha256"] == file["sha256"]).unwrap();
        let tables = Tables::read(&site, &input["_input"]);
        let listed = json!(file["channels"].as_array().unwrap().len());
        assert_eq!(
            *file.get("channel_count").unwrap_or(&listed),
            tables.rows("channels").len(),
            "{}",
            file["file"]
        );
        for channel in file["channels"].as_array().unwrap() {
            check_channel(
                &tables,
                channel,
                &format!("{} {} {}", file["file"], channel["group"], channel["channel"]),
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_three_turkeys_make_one_table_with_the_published_peak_forces() {
    let site = Site::new();
    site.run(&["ingest", &corpus("turkey/forceplate")])
        .exits(0)
        .says("3 delivered")
        .says("6 files claimed by no decoder");
    assert_eq!(site.tables(), ["tdms_voltage"]);
    let peaks = "SELECT value, round(max(dev1_ai4 + dev1_ai5 + dev1_ai6 + dev1_ai7) * 5000 / 38.65, 4)
        FROM tdms_voltage JOIN tdms_properties USING (_input) WHERE name = 'Title' GROUP BY 1 ORDER BY 1";
    assert_eq!(site.sql(peaks), "18936,175.7051 | 19778,158.5753 | 19873,177.0378");
}
