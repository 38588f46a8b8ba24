//! What the commands print.

use std::fs;
use std::process::Stdio;

use insta::assert_snapshot;
use serde_json::json;

use crate::site::{Ran, Site, recording};

/// Both streams, without the parts that differ from run to run.
fn transcript(ran: &Ran) -> String {
    let steady = |line: &str| match (line.split_once(" in "), line.split_once(" s: ")) {
        (Some((count, _)), Some((_, rest))) => format!("{count} in … s: {rest}"),
        _ if line.starts_with("version ") => line[..line.find("  ").unwrap()].into(),
        _ => line.to_string(),
    };
    ran.err.lines().chain(ran.out.lines()).map(steady).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_example_gives_a_row_for_each_bird_by_the_suggested_query() {
    let site = Site::new();
    let ran = site
        .run(&["ingest", concat!(env!("CARGO_MANIFEST_DIR"), "/examples/turkeys/data/forceplate")])
        .exits(0);
    assert_snapshot!("ingest", transcript(&ran));
    assert_eq!(
        site.sql(ran.out.split('"').nth(1).unwrap()).matches("Voltage.tdms,450,").count(),
        60
    );
    assert_snapshot!("log", transcript(&site.run(&["log"]).exits(0)));
    assert_snapshot!(
        "columns",
        site.run(&["tables", "tdms_voltage"]).exits(0).out.split_once("\n\n").unwrap().1
    );
}

#[test]
fn bad_files_are_told_with_place_and_cause_and_the_rest_are_delivered() {
    let site = Site::new();
    let whole = recording(&[1.0, 2.0, 3.0]);
    site.write("cut.tdms", &whole[..whole.len() - 4]);
    site.ingest(&[]).exits(0);
    assert_eq!(site.sql("SELECT v, problems LIKE '%truncated%' FROM tdms_g JOIN _inputs USING (_input) ORDER BY v"), "1.0,true | 2.0,true");

    site.write("cut.tdms", &whole[..whole.len() - 12]);
    site.write("damaged.tdms", [&whole[..32], &[0xFF; 4], &whole[36..]].concat());
    site.write("empty.tdms", "");
    site.write("foreign.tdms", "version https://git-lfs.github.com/spec/v1");
    site.write("good.tdms", &whole);
    assert_snapshot!("bad_files", transcript(&site.ingest(&[]).exits(1)));
}

fn with_rows() -> Site {
    let site = Site::new();
    site.columns(
        "a",
        json!([["x", "float64", [1.5, "NaN", null]], ["note", "text", ["=1+1", "-5", "a,\"b\""]]]),
    );
    site.puppet(&[]).exits(0);
    site
}

#[test]
fn sql_writes_four_formats() {
    let site = with_rows();
    let sql = |options: &[&str]| {
        site.run(&[&["sql", "SELECT x, note FROM t"], options].concat()).exits(0)
    };
    assert_eq!(sql(&[]).out, "   x  note\n 1.5  =1+1\n NaN  -5\nNULL  a,\"b\"\n");
    assert_eq!(sql(&["--format", "csv"]).out, "x,note\n1.5,'=1+1\nNaN,-5\n,\"a,\"\"b\"\"\"\n");
    let objects = json!([{"x": 1.5, "note": "=1+1"}, {"x": "NaN", "note": "-5"}, {"x": null, "note": "a,\"b\""}]);
    assert_eq!(sql(&["--format", "json"]).json(), objects);

    sql(&["--output", "rows.parquet"]);
    let file = fs::File::open(site.path("rows.parquet")).unwrap();
    let rows = parquet::arrow::arrow_reader::ParquetRecordBatchReader::try_new(file, 10)
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(arrow::array::AsArray::as_string::<i32>(rows.column(1)).value(0), "=1+1");
}

#[test]
fn an_empty_result_and_columns_of_one_name_are_still_well_formed() {
    let site = with_rows();
    assert_eq!(site.run(&["sql", "SELECT x FROM t WHERE false", "--format", "csv"]).out, "x\n");
    assert_eq!(site.run(&["sql", "SELECT x FROM t WHERE false", "--json"]).json(), json!([]));
    let joined = site.run(&[
        "sql",
        "SELECT a.x, b.x FROM t a JOIN t b USING (note) WHERE a.note = '=1+1'",
        "--json",
    ]);
    assert_eq!(joined.json(), json!([{"x": 1.5, "x_2": 1.5}]));
}

#[test]
fn sql_reaches_nothing_but_the_lake_and_its_mistakes_are_explained() {
    let site = with_rows();
    fs::write(site.path("kept.csv"), "a\n1\n").unwrap();
    for (query, words) in [
        ("COPY (SELECT 1) TO 'out.csv'", "only reads the lake"),
        ("CREATE EXTERNAL TABLE e STORED AS CSV LOCATION 'kept.csv'", "only reads the lake"),
        ("DELETE FROM t", "only reads the lake"),
        ("SELECT * FROM 'kept.csv'", "no table"),
        ("SELECT * FROM _input", "did you mean `_inputs`?"),
        ("SELECT nope FROM t", "No field named nope"),
        ("SELEC 1", "Line: 1, Column: 1"),
        ("SELECT CAST(note AS int) FROM t", "Cannot cast string '=1+1'"),
    ] {
        site.run(&["sql", query, "--output", "kept.csv"]).exits(2).says(words);
    }
    assert_eq!(fs::read_to_string(site.path("kept.csv")).unwrap(), "a\n1\n");
    site.run(&["sql", "SELECT 1", "--at", "2"]).exits(2).says("its versions are 1 to 1");
    site.run(&["sql", "SELECT 1", "--lake", "elsewhere"])
        .exits(2)
        .says("there is no lake at elsewhere");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let site = with_rows();
    for format in ["table", "csv", "json", "parquet"] {
        let mut command = site.command(&["sql", "SELECT * FROM range(50000)", "--format", format]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        assert_eq!(Ran::from(child.wait_with_output().unwrap()).exits(0).err, "");
    }
}

#[test]
fn plugins_describe_themselves() {
    let site = Site::new();
    assert_snapshot!("plugins", site.run(&["plugin", "list"]).exits(0).out);
    site.run(&["plugin", "info", "tdms"]).exits(0).says("tdms.max_skew: number, default 0.002");
    let index: serde_json::Value =
        serde_json::from_str(include_str!("../../registry/index.json")).unwrap();
    for plugin in site.run(&["plugin", "list", "--json"]).json().as_array().unwrap() {
        let listed = |build: &serde_json::Value| {
            ["name", "version", "sha256"].iter().all(|key| build[key] == plugin[key])
        };
        assert!(index.as_array().unwrap().iter().any(listed), "{plugin}");
    }
}

#[test]
fn a_binary_column_becomes_files_that_stay_in_their_folder_and_replace_nothing() {
    let site = Site::new();
    site.write("a.tdms", recording(&[1.0]));
    site.ingest(&[]).exits(0);
    let files = |query: &str| site.run(&["sql", query, "--format", "files", "--output", "out"]);
    files("SELECT 1").exits(2).says("one binary column");
    let rows = "SELECT * FROM (VALUES ('../../up', X'01'), ('A', X'02'), ('a', X'03'), ('', X'04'), \
        ('gone', NULL)) AS t (name, jpg)";
    files(rows).exits(0).says("Wrote 4 files").says("1 row had no bytes");
    for (name, byte) in [("up.jpg", 1), ("A.jpg", 2), ("a~2.jpg", 3), ("4.jpg", 4)] {
        assert_eq!(std::fs::read(site.path("out").join(name)).unwrap(), [byte]);
    }
    files("SELECT 'A', X'09' AS jpg").exits(2).says("out is in the way");
}
