//! Real files of farm systems against the figures in their folder's `expected.json`.
//!
//! Those figures are by the file's own columns and units, so each delivered table is first turned
//! back into them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};

use crate::corpus::corpus;
use crate::site::Site;

/// The file's names for columns, where the delivered one is not the same in snake case.
const RENAMED: [(&str, &str); 39] = [
    ("registrationNumber", "registration"),
    ("group", "group_id"),
    ("lactationNumber", "lactation"),
    ("dailyYield", "yield_kg"),
    ("dailyAverageYield", "avg_yield_kg"),
    ("yieldLast24H", "yield_24h_kg"),
    ("yieldLast24HPercent", "yield_24h_deviation_pct"),
    ("timeSinceCalvingDetection", "time_since_calving_detection_s"),
    ("Timestamp", "date"),
    ("Animal_ID", "cow"),
    ("Lactation_Num", "lactation"),
    ("AnimalStatus", "status"),
    ("Gynecology_Status", "gyn_status"),
    ("Yield", "yield_kg"),
    ("ProdRate", "production_rate_kg_h"),
    ("Fat", "fat_pct"),
    ("Avg_Fat", "avg_fat_pct"),
    ("Protein", "protein_pct"),
    ("Avg_Protein", "avg_protein_pct"),
    ("Lactose", "lactose_pct"),
    ("Avg_Lactose", "avg_lactose_pct"),
    ("Activity", "activity_steps_h"),
    ("RestBout", "rest_bouts"),
    ("RestRatio", "rest_ratio_pct"),
    ("RestRestlessness", "restlessness"),
    ("Weight", "weight_kg"),
    ("ID", "cow"),
    ("CBRD", "breed"),
    ("BDAT", "birth_date"),
    ("FDAT", "fresh_date"),
    ("LACT", "lactation"),
    ("Dates", "month"),
    ("68% CI", "ci_68"),
    ("SNP Name", "snp"),
    ("Sample ID", "sample"),
    ("Milking_Time", "milking_time_s"),
    ("Avg_Milking_Time", "avg_milking_time_s"),
    ("RestPerBout", "rest_per_bout_s"),
    ("RestTime", "rest_time_s"),
];
/// In minutes in the file, and in seconds in the lake.
const MINUTES: [&str; 4] = ["Milking_Time", "Avg_Milking_Time", "RestPerBout", "RestTime"];

fn query(site: &Site, sql: &str) -> Vec<Value> {
    serde_json::from_value(site.run(&["sql", sql, "--json"]).exits(0).json()).unwrap()
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for (before, c) in " ".chars().chain(name.chars()).zip(name.chars()) {
        if c.is_uppercase() && before.is_lowercase() {
            snake.push('_');
        }
        snake.push(c.to_ascii_lowercase());
    }
    snake.replace(" - ", "_")
}

/// What one file delivered: each data table's rows, by its decoder's name for it.
struct Delivery(BTreeMap<String, Vec<Value>>);

impl Delivery {
    fn read(site: &Site, file: &str) -> Self {
        let sql = format!(
            "SELECT o._input, o.original, o.table_name FROM _outputs o JOIN _inputs i USING (_input) \
             WHERE ends_with(i.path, '/{file}') AND i.status = 'delivered'"
        );
        let table = |output: &Value| {
            let [original, name] = ["original", "table_name"].map(|key| output[key].as_str());
            let side = ["layout", "stations", "samples", "header"].contains(&original?);
            let sql = format!("SELECT * FROM {} WHERE _input = {}", name?, output["_input"]);
            (!side).then(|| (original.unwrap().to_owned(), query(site, &sql)))
        };
        Self(query(site, &sql).iter().filter_map(table).collect())
    }

    /// Of the table that has a row for each of the file's, or for each part of one.
    fn rows(&self) -> &[Value] {
        let mut tables = self.0.iter().filter(|(name, _)| *name != "readings");
        let (_, rows) = tables.next().expect("the file is delivered");
        assert!(tables.next().is_none(), "{:?}", self.0.keys());
        rows
    }

    /// One of the file's columns, with a value for each of its rows.
    fn column(&self, file: &Value, name: &str) -> Vec<Value> {
        let rows = self.rows().iter();
        match file["system"].as_str().unwrap() {
            "afimilk-day-milk" => {
                let (start, session) = name.split_once("_s").unwrap_or((name, "1"));
                let column = match start {
                    "avg" => "avg_yield_kg",
                    "yield" => "yield_kg",
                    other => other,
                };
                let session: i64 = session.parse().unwrap();
                rows.filter(|row| row["session"] == session)
                    .map(|row| row[column].clone())
                    .collect()
            }
            "synoptic-csv" | "synoptic-json" => match name.split_once("_set_") {
                None => rows.map(|row| row["time"].clone()).collect(),
                Some((variable, set)) => self.readings(&variable.to_lowercase(), set),
            },
            "illumina-finalreport" if file["columns"][0] == "" => {
                let genotype = |row: &Value| {
                    let allele =
                        |name: &str| row[name].as_str().or(row[format!("{name}_ab")].as_str());
                    json!(allele("allele1").zip(allele("allele2")).map(|(a, b)| format!("{a}{b}")))
                };
                rows.filter(|row| row["sample"] == name).map(genotype).collect()
            }
            _ => {
                let renamed = RENAMED.iter().find(|(original, _)| *original == name);
                let column = match renamed {
                    Some((_, column)) => (*column).to_owned(),
                    None if name.contains("Deviation") => snake_case(name) + "_pct",
                    None => snake_case(name),
                };
                let value = |row: &Value| match row.get(&column) {
                    Some(Value::Number(seconds)) if MINUTES.contains(&name) => {
                        json!(seconds.as_f64().unwrap() / 60.0)
                    }
                    Some(value) => value.clone(),
                    None => panic!("{} has no column {column}: {row}", file["file"]),
                };
                rows.map(value).collect()
            }
        }
    }

    /// `set` is a sensor's number, and then `d` if the value is derived.
    fn readings(&self, variable: &str, set: &str) -> Vec<Value> {
        let sensor: i64 = set.trim_end_matches('d').parse().unwrap();
        let readings = self.0["readings"].iter().filter(|row| {
            row["variable"] == variable
                && row["sensor"] == sensor
                && row["derived"] == set.ends_with('d')
        });
        let value =
            |row: &Value| row[if row["value"].is_null() { "text" } else { "value" }].clone();
        let mut values: Vec<Value> = readings.map(value).collect();
        // A missing reading has no row.
        values.resize(values.len().max(self.rows().len()), Value::Null);
        values
    }
}

/// One figure of a column, as `expected.json` would give it.
fn figure(values: &[Value], name: &str, expected: &Value) -> Value {
    let present = || values.iter().filter(|value| !value.is_null());
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    // Cows, groups and pens are text in the lake.
    let numbers = || present().map(|value| text(value).parse::<f64>().unwrap());
    match (name, expected.is_string()) {
        ("nulls", _) => json!(values.len() - present().count()),
        ("distinct", _) => json!(present().map(text).collect::<BTreeSet<_>>().len()),
        ("sum", _) => json!(numbers().sum::<f64>()),
        ("min", false) => json!(numbers().reduce(f64::min)),
        ("max", false) => json!(numbers().reduce(f64::max)),
        ("min", true) => json!(present().map(text).min()),
        ("max", true) => json!(present().map(text).max()),
        ("counts", _) => {
            let mut counts = BTreeMap::<String, u64>::new();
            present().for_each(|value| *counts.entry(text(value)).or_default() += 1);
            // Some files count their no-calls here too.
            if expected.get("-").is_some() {
                counts.insert("-".into(), (values.len() - present().count()) as u64);
            }
            json!(counts)
        }
        _ => panic!("there is no figure {name}"),
    }
}

/// How the lake differs from what is expected of a file.
fn differences(site: &Site, file: &Value) -> Vec<String> {
    let name = file["file"].as_str().unwrap();
    let (delivery, mut differences) = (Delivery::read(site, name), Vec::new());
    for (column, figures) in file["checks"].as_object().unwrap() {
        let values = delivery.column(file, column);
        assert_eq!(file["data_rows"], values.len(), "the rows of {name}, {column}");
        for (kind, expected) in figures.as_object().unwrap() {
            let found = figure(&values, kind, expected);
            let agrees = match (found.as_f64(), expected.as_f64()) {
                (Some(found), Some(expected)) => (found - expected).abs() < 1e-4,
                _ => found == *expected,
            };
            if !agrees {
                differences.push(format!("{name}, {column}: {kind} is {found}, not {expected}"));
            }
        }
    }
    differences
}

#[test]
#[ignore = "needs FIELDLAKE_CORPUS"]
fn every_dairy_file_gives_its_expected_figures_alone_and_among_the_others() {
    let folder = corpus("dairy");
    let expected: Value =
        serde_json::from_slice(&fs::read(format!("{folder}/expected.json")).unwrap()).unwrap();
    let files = expected["files"].as_array().unwrap();
    for entry in fs::read_dir(&folder).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let listed = files.iter().any(|file| file["file"] == name);
        assert!(
            listed || ["expected.json", "SOURCES.md"].contains(&&*name),
            "{name} is not listed"
        );
    }

    let (together, mut found) = (Site::new(), Vec::new());
    together.run(&["ingest", &folder]).exits(0);
    for file in files {
        let alone = Site::new();
        alone.run(&["ingest", &format!("{folder}/{}", file["file"].as_str().unwrap())]).exits(0);
        found.extend(differences(&alone, file));
        found.extend(differences(&together, file));
    }
    assert!(found.is_empty(), "{found:#?}");
}
