//! A pipeline's sources: captures, `on` and `keep`, data folders, the lock, `--dry-run` and `init`.

use std::fs;

use serde_json::json;

use crate::site::{Site, recording};

const ROWS: &str = "SELECT bird, v FROM plate_g ORDER BY 1, 2";

fn flock() -> Site {
    let site = Site::new();
    site.write("007/v.tdms", recording(&[1.0]));
    site.write("008/v.TDMS", recording(&[1.0]));
    site.pipeline("sources:\n  plate:\n    files: '{bird}/*.tdms'\n    chain: [{use: tdms}]");
    site.run(&["run"]).exits(0).says("2 delivered");
    site
}

#[test]
fn captures_are_text_columns_and_follow_moves_and_the_pattern() {
    let site = flock();
    assert_eq!(site.sql(ROWS), "007,1.0 | 008,1.0");
    site.write("009/v.tdms", recording(&[1.0]));
    site.rename("007/v.tdms", "010/v.tdms");
    site.run(&["run"]).exits(0).says("1 delivered, 1 moved, 1 unchanged");
    assert_eq!(site.sql(ROWS), "008,1.0 | 009,1.0 | 010,1.0");

    site.delete("010/v.tdms");
    site.edit("{bird}", "0{number}");
    site.run(&["run"]).exits(0).says("3 reprocessed");
    assert_eq!(site.sql("SELECT number FROM plate_channels ORDER BY 1"), "08 | 09 | 10");
    assert!(!site.schema("plate_g").contains("bird"));

    site.edit("0{number}", "00{number}");
    site.run(&["run"]).exits(0).says("no longer matches (1)");
    assert_eq!(site.sql("SELECT number FROM plate_g ORDER BY 1"), "10 | 8 | 9");
}

#[test]
fn a_capture_and_a_column_of_its_name_are_both_kept() {
    let site = Site::new();
    site.columns("x", json!([["n", "int32", [1]]]));
    site.pipeline("sources:\n  t: {files: '{n}.puppet', chain: [{use: puppet.wasm}]}");
    site.run(&["run"]).exits(0);
    assert_eq!(site.sql("SELECT n, n_2 FROM t"), "x,1");
}

#[test]
fn two_sources_can_take_one_file() {
    let site = Site::new();
    site.write("a.tdms", recording(&[1.0]));
    site.pipeline(
        "sources:
  a: {files: a.tdms, chain: [{use: tdms}]}
  b: {files: ['*.tdms', '**'], chain: [{use: tdms}, {use: doubler.wasm}]}",
    );
    site.run(&["run"]).exits(0).says("2 delivered");
    assert_eq!(site.sql("SELECT v FROM a_g UNION ALL SELECT v FROM b_g"), "1.0 | 2.0");
    site.run(&["ingest", "data", "--as", "a"]).exits(2).says("takes its files from a pipeline");
}

#[test]
fn on_chooses_tables_and_keep_stores_them_apart_from_what_is_made_of_them() {
    let site = Site::new();
    let emit = |table: &str| json!({"emit": [table, [["v", "float64", [1.0]]]]});
    site.script("a", json!([emit("Left Foot"), emit("right")]));
    site.pipeline(
        "sources:
  t:
    files: a.puppet
    chain:
      - use: puppet.wasm
      - {use: doubler.wasm, on: left_foot, keep: true}
      - {use: doubler.wasm, with: {factor: 10}, keep: true}",
    );
    site.run(&["run"]).exits(0);
    let all = "SELECT a.v, b.v, c.v, d.v FROM t_left_foot a, t_right b, t_left_foot_before_doubler c, t_left_foot_before_doubler_2 d";
    assert_eq!(site.sql(all), "20.0,10.0,1.0,2.0");
    site.edit("left_foot", "left_fot");
    site.run(&["run"]).exits(0).says("1 reprocessed").says("did you mean `left_foot`?");
}

#[test]
fn other_data_is_refused_until_it_is_accepted_and_then_replaces_nothing() {
    let site = flock();
    fs::create_dir_all(site.path("real/007")).unwrap();
    fs::write(site.path("real/007/v.tdms"), recording(&[5.0])).unwrap();
    site.run(&["run", "--data", "real"]).exits(2).says("another --lake").says("--accept-data");
    assert_eq!(site.version(), 1);
    site.run(&["run", "--data", "real", "--lake", "other"]).exits(0);

    site.run(&["run", "--data", "real", "--accept-data"]).exits(0).says("1 delivered");
    for options in [&["run"][..], &["run", "--data", "real"]] {
        site.run(options).exits(0).says("Nothing to commit");
    }
    assert_eq!(site.sql(ROWS), "007,1.0 | 007,5.0 | 008,1.0");
}

#[test]
fn a_data_folder_can_be_copied_or_moved_and_doubles_no_row() {
    let site = flock();
    site.copy("data", "copy");
    fs::write(site.path("copy/007/v.tdms"), recording(&[2.0])).unwrap();
    site.run(&["run", "--data", "copy"]).exits(2).says("holds only 1 of those files");
    site.run(&["run", "--data", "copy", "--moved"]).exits(0).says("1 replaced").says("1 unchanged");
    assert_eq!(site.sql(ROWS), "007,2.0 | 008,1.0");
    fs::rename(site.path("copy"), site.path("moved")).unwrap();
    site.run(&["run", "--data", "moved"]).exits(0).says("2 unchanged");
    assert_eq!(site.inputs(), "007/v.tdms,delivered | 008/v.TDMS,delivered");
}

#[test]
fn a_file_in_common_does_not_let_other_data_replace_rows() {
    let site = flock();
    site.copy("data", "other");
    fs::write(site.path("other/007/v.tdms"), recording(&[2.0])).unwrap();
    site.run(&["run", "--data", "other", "--accept-data"])
        .exits(0)
        .says("1 delivered, 1 skipped as a copy");
    assert_eq!(site.sql(ROWS), "007,1.0 | 007,2.0 | 008,1.0");
}

#[test]
fn a_file_keeps_its_path_when_the_data_folder_is_named_from_another_level() {
    let site = flock();
    site.edit("data: data", "data: .");
    site.edit("{bird}/", "data/{bird}/");
    site.write("007/v.tdms", recording(&[2.0]));
    site.run(&["run"]).exits(0).says("1 replaced").says("1 unchanged");
    assert_eq!(site.sql(ROWS), "007,2.0 | 008,1.0");
}

#[test]
fn the_lock_pins_plugins_until_an_upgrade() {
    let site = flock();
    site.edit("{use: tdms}", "{use: tdms}, {use: doubler.wasm}");
    site.run(&["run", "--locked"]).exits(2).says("does not pin `doubler.wasm`");
    site.run(&["run"]).exits(0).says("2 reprocessed");
    let lock = || fs::read_to_string(site.path("fieldlake.lock")).unwrap();
    let pinned = lock();
    assert!(pinned.contains(&site.sql("SELECT DISTINCT sha256 FROM _steps WHERE step = 2")));

    // An empty custom section makes other bytes of the same plugin.
    let rebuilt = [fs::read(site.path("doubler.wasm")).unwrap(), b"\0\x02\x01x".into()].concat();
    fs::write(site.path("doubler.wasm"), rebuilt).unwrap();
    site.run(&["run"]).exits(0).says("2 unchanged").says("the lake's copy was used");
    site.run(&["run", "--locked"]).exits(2).says("is not the component");
    site.run(&["run", "--lake", "fresh"]).exits(2).says("--upgrade");
    site.run(&["run", "--upgrade", "--dry-run"]).exits(0).says("doubler is another build");
    assert_eq!(lock(), pinned);
    site.run(&["run", "--upgrade"]).exits(0).says("2 reprocessed");
    assert_ne!(lock(), pinned);

    fs::remove_file(site.path("doubler.wasm")).unwrap();
    site.run(&["run", "--locked"]).exits(0).says("2 unchanged");
}

#[test]
fn without_a_lock_a_name_means_what_the_lake_has_used() {
    let site = flock();
    crate::sources::older_tdms(&site);
    site.edit("use: tdms", "use: old.wasm");
    site.run(&["run"]).exits(0).says("2 reprocessed");
    site.edit("use: old.wasm", "use: tdms");
    fs::remove_file(site.path("fieldlake.lock")).unwrap();
    site.run(&["run"]).exits(0).says("2 unchanged").says("--upgrade takes");
    site.run(&["run", "--lake", "fresh"]).exits(2).says("not built in, added, or in the lake");
    site.run(&["run", "--upgrade"]).exits(0).says("2 reprocessed");
}

#[test]
fn a_dry_run_tells_what_would_run_and_why_and_writes_nothing() {
    let site = flock();
    site.edit(
        "sources:",
        "tables:\n  total: {sql: SELECT sum(v) FROM plate_g}\n  one: {sql: SELECT 1}\nsources:",
    );
    fs::remove_file(site.path("fieldlake.lock")).unwrap();
    let before = site.files("");
    let fresh = site.run(&["run", "--dry-run", "--lake", "fresh"]).exits(0).out;
    assert_eq!(site.files(""), before);
    site.run(&["run"]).exits(0);
    site.run(&["run", "--dry-run"]).exits(0).says("Nothing would run");

    site.write("009/v.tdms", recording(&[3.0]));
    site.edit("use: tdms", "use: tdms, with: {previews: false}");
    insta::assert_snapshot!(
        "dry_run",
        fresh + "\n" + &site.run(&["run", "--dry-run"]).exits(0).out
    );
}

#[test]
fn init_drafts_a_pipeline_that_runs_and_keeps_unlike_files_apart() {
    let site = Site::new();
    site.write("plate [a]/101/v.tdms", recording(&[1.0]));
    site.write("plate [a]/102/v.tdms", recording(&[2.0]));
    site.write("plate [a]/102/notes.doc", "");
    site.write("milk_2024.csv", "cow,yield\n7,30.5\n");
    site.write("milk_2025.csv", "cow,yield\n7,31.5\n");
    site.write("rain: \"x\"\n.csv", "day,\"mm\nsql: x\"\n1,0.5\n");
    site.run(&["init", "data"]).exits(0).says("Left out 1 file");
    insta::assert_snapshot!("starter", fs::read_to_string(site.path("fieldlake.yaml")).unwrap());
    site.edit("# tables:\n#   rows_by_file:\n#  ", "tables:\n  rows_by_file:\n ");
    site.run(&["run"]).exits(0).says("5 delivered");
    assert_eq!(site.sql("SELECT folder, v FROM plate_a_g ORDER BY 1"), "101,1.0 | 102,2.0");
    assert_eq!(site.sql("SELECT count(*) FROM rows_by_file"), "2");
    site.run(&["init", "data"]).exits(2).says("already here");
}

#[test]
fn the_published_schema_is_current_and_knows_the_plugins_settings() {
    let schema = Site::new().run(&["init", "--schema"]).exits(0);
    assert!(
        schema.out == include_str!("../../docs/fieldlake.schema.json"),
        "run `fieldlake init --schema`"
    );
    let fits = |with| {
        let pipeline =
            json!({"sources": {"a": {"files": "*", "chain": [{"use": "tdms", "with": with}]}}});
        fieldlake::schema::faults(&schema.json(), &pipeline).unwrap().is_empty()
    };
    assert!(fits(json!({"previews": false})) && !fits(json!({"previews": 3})));
}
