//! Other programs read the tables as fieldlake does. `FIELDLAKE_PYTHON` names an interpreter that
//! has `tests/requirements.txt` installed.

use std::process::Command;

use serde_json::json;

use crate::corpus::corpus;
use crate::site::{Ran, Site};

fn compare(site: &Site, versions: &[u64]) -> Ran {
    let mut python =
        Command::new(std::env::var_os("FIELDLAKE_PYTHON").expect("FIELDLAKE_PYTHON is set"));
    python
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compare_readers.py"))
        .arg(env!("CARGO_BIN_EXE_fieldlake"));
    python.arg(site.path("lake")).args(versions.iter().map(u64::to_string));
    Ran::from(python.output().unwrap()).exits(0)
}

#[test]
#[ignore = "needs Python and the corpus"]
fn deltalake_and_polars_read_real_recordings() {
    let site = Site::new();
    site.run(&["ingest", &corpus("turkey/forceplate/18936")]).exits(0);
    site.run(&["ingest", &corpus("tdms")]).exits(0);
    compare(&site, &[1, 2])
        .says("version 1: tdms_voltage has 6300 rows")
        .says("version 2: tdms_voltage has 16500 rows");
}

#[test]
#[ignore = "needs Python"]
fn deltalake_and_polars_follow_every_type_through_widening_replacing_and_checkpoints() {
    let site = Site::new();
    site.columns(
        "a",
        json!([["n", "int8", [1, null]], ["x", "float32", [0.1, "NaN"]], ["later", "unknown", []]]),
    );
    site.puppet(&[]).exits(0);
    let every_type = json!([
        ["n", "int64", [i64::MIN, i64::MAX]],
        ["x", "float64", [-0.0, "inf"]],
        ["later", "int16", [3, null]],
        ["flag", "boolean", [true, null]],
        ["big", "uint64", [u64::MAX, 0]],
        ["Text", "text", ["é", null], "°C"],
        ["bytes", "binary", ["hi", null]],
        ["day", "date", [-1, 20000]],
        ["instant", "instant", [1_500_000_000_000_001i64, 1_500_000_000_000_999i64]],
        ["local", "local-time", [1, null]],
        ["series", "lists", [[1, null, "NaN"], []]],
    ]);
    site.columns("b", every_type);
    site.puppet(&[]).exits(0);
    site.columns(
        "a",
        json!([["n", "int8", [5]], ["x", "float32", ["NaN"]], ["later", "int8", [null]]]),
    );
    (0..33)
        .for_each(|number| site.columns(&format!("c{number}"), json!([["n", "int32", [number]]])));
    site.puppet(&["--commit-every", "0"]).exits(0);
    assert!(site.path("lake/tables/t/_delta_log/_last_checkpoint").exists());
    compare(&site, &[1, 2, 3, site.version()]).says("version 36: t has 36 rows");
}
