//! Looking into a lake's past, taking things out of it, and looking after it.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::audit::{digest, study};
use crate::site::{Site, recording};

const BIRDS: &str = "SELECT DISTINCT bird FROM plate_g ORDER BY 1";

/// Without what differs from build to build or from run to run.
fn steady(site: &Site, args: &[&str]) -> String {
    let out = site.run(args).exits(0).out.replace(&site.root.display().to_string(), "SITE");
    let varying =
        regex::Regex::new(r"[0-9a-f]{12,}|[0-9-]{10} [0-9:]{8}|DataFusion [0-9.]+").unwrap();
    varying.replace_all(&out, "…").into_owned()
}

#[test]
fn show_diff_and_lineage_tell_a_lakes_story() {
    let site = study();
    site.run(&["tag", "paper-2027"]).exits(0).says(&digest(&site, "2"));
    site.write("a.tdms", recording(&[2.0]));
    site.rename("b.tdms", "c.tdms");
    site.write("d.tdms", "not a recording");
    site.edit("keep: true", "keep: true, with: {factor: 3}");
    site.edit("AS y", "AS y, count(*) AS n");
    site.run(&["run"]).exits(1);
    insta::assert_snapshot!("show", steady(&site, &["show", "paper-2027"]));
    insta::assert_snapshot!("diff", steady(&site, &["diff", "paper-2027"]));
    let traces = [
        &["mean_predictions"][..],
        &["peaks", "--input", "c.tdms"],
        &["--input", "data/a.tdms"],
        &["--input", "d.tdms"],
    ];
    insta::assert_snapshot!(
        "lineage",
        traces.map(|args| steady(&site, &[&["lineage"], args].concat())).join("\n")
    );

    let input = site.sql("SELECT _input FROM plate_g WHERE bird = 'c'");
    let tree = site.run(&["lineage", "plate_g", "--input", &input, "--json"]).exits(0).json();
    assert_eq!(tree[0]["from"][0]["plugins"][1]["settings"]["factor"], 3);
    assert_eq!(
        tree[0]["from"][0]["from"][0]["sha256"],
        json!(site.sql("SELECT sha256 FROM _inputs WHERE path = 'c.tdms'"))
    );
    site.run(&["diff", "2", "3"]).exits(0).says("have the same inputs");
}

#[test]
fn a_version_is_named_by_its_tag_or_its_digest_and_a_tag_never_moves() {
    let site = study();
    site.run(&["tag", "paper-2027"]).exits(0);
    site.run(&["remove", "a.tdms"]).exits(0);
    for name in ["paper-2027", &digest(&site, "2"), &digest(&site, "2")[..16]] {
        assert_eq!(site.sql_with(BIRDS, &["--at", name]), "a | b");
    }
    site.run(&["tag", "paper-2027"]).exits(2).says("already names version 2");
    site.run(&["tag", "7"]).exits(2).says("cannot be a tag");
    site.run(&["tables", "--at", "paper-2028"]).exits(2).says("did you mean `paper-2027`?");
}

#[test]
fn any_raw_input_comes_back_byte_for_byte() {
    let site = study();
    let (old, large) = (recording(&[1.0, 3.0]), recording(&vec![0.5; 1 << 21]));
    site.write("a.tdms", &large);
    site.edit(", {use: doubler.wasm, keep: true}", "");
    site.write("sub/a.tdms", "");
    site.run(&["run"]).exits(0);
    let sha256 = site.sql("SELECT sha256 FROM _inputs WHERE status = 'replaced'");
    for (input, bytes) in
        [(&["a.tdms"][..], &large), (&["data/a.tdms", "--at", "1"], &old), (&[&sha256], &old)]
    {
        assert!(site.command(&[&["raw"], input].concat()).output().unwrap().stdout == *bytes);
    }
    site.run(&["raw", "data", "--output", "x"]).exits(2).says("could be any of 2 inputs");
    site.run(&["raw", "c.tdms", "--output", "x"]).exits(2).says("has no input");
    assert!(!site.path("x").exists());
}

#[test]
fn what_was_removed_stays_out_until_it_is_let_back_in() {
    let site = study();
    site.run(&["remove", "data/a.tdms", "--dry-run"]).exits(0).says("2 rows of plate_g");
    assert_eq!(site.version(), 2);
    site.run(&["remove", "data/a.tdms"]).exits(0).says("runs them: mean, mean_predictions, peaks");
    assert_eq!((site.sql(BIRDS), site.state("peaks")), ("b".into(), json!("stale")));
    site.run(&["replay"]).exits(0).says("1 input and 3 steps");
    site.run(&["run"]).exits(0).says("1 kept out as removed");
    assert_eq!(site.sql("SELECT bird FROM peaks"), "b");

    site.rename("a.tdms", "z.tdms");
    site.edit("keep: true", "keep: false");
    site.run(&["run"]).exits(0).says("1 kept out as removed");
    site.write("a.tdms", recording(&[8.0]));
    site.run(&["run"]).exits(0);
    assert_eq!(site.sql(BIRDS), "a | b");
    site.run(&["remove", "--undo", "z.tdms"]).exits(0);
    site.run(&["run"]).exits(0).says("1 delivered");
    assert_eq!(site.sql(BIRDS), "a | b | z");
}

#[test]
fn removing_bytes_that_failed_makes_the_rows_before_them_current_again() {
    let site = study();
    site.write("a.tdms", "not a recording");
    site.run(&["run"]).exits(1);
    site.run(&["remove", "--failed"]).exits(0).says("Removed 1 input");
    site.run(&["run"]).exits(0);
    assert_eq!(site.inputs(), "a.tdms,delivered | a.tdms,removed | b.tdms,delivered");
}

#[test]
fn compacting_changes_no_row_and_makes_no_step_run() {
    let site = study();
    site.write("c.tdms", recording(&[9.0, 7.0, 8.0]));
    site.run(&["run"]).exits(0);
    let rows = site.sql("SELECT * FROM plate_g");
    site.run(&["compact"]).exits(0).says("plate_g: 2 files -> 1");
    assert_eq!((site.sql("SELECT * FROM plate_g"), site.state("peaks")), (rows, json!("current")));
    assert_eq!(site.steps(0), "");
    site.run(&["compact"]).exits(0).says("no small files");
}

#[test]
fn gc_deletes_only_old_files_of_no_version_unless_asked_for_more() {
    let site = study();
    site.run(&["tag", "first"]).exits(0);
    for value in [2.0, 4.0] {
        site.write("a.tdms", recording(&[value]));
        site.run(&["run"]).exits(0);
    }
    let name = "0c9f1a52-6f5e-4d0e-9d53-3a1f0f6b7c11";
    let strays = [
        format!("raw/{name}.tar"),
        format!("raw/{name}.tar#7"),
        format!("tables/peaks/{name}.parquet"),
        "raw/notes.txt".into(),
    ];
    strays.iter().for_each(|stray| fs::write(site.path("lake").join(stray), "x").unwrap());
    site.run(&["gc"]).exits(0).says("Deleted 0 files").says("Spared 3 files");
    let before = site.files("lake");
    for file in &before {
        fs::File::open(file)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(25 * 3600))
            .unwrap();
    }
    site.run(&["gc", "--superseded", "--dry-run"]).exits(0);
    assert_eq!(site.files("lake"), before);
    site.run(&["gc"]).exits(0).says("Deleted 3 files");
    let middle = site.sql_with("SELECT * FROM peaks", &["--at", "5"]);

    site.run(&["gc", "--superseded"]).exits(0);
    assert!(
        site.path("lake/raw/notes.txt").exists() && site.files("lake").len() < before.len() - 3
    );
    for args in
        [&["verify"][..], &["replay"], &["replay", "first"], &["replay", "5", "--into", "again"]]
    {
        site.run(args).exits(0);
    }
    site.run(&["sql", "SELECT * FROM peaks", "--at", "5"])
        .exits(2)
        .says("no longer keeps the tables of version 5");
    assert_eq!(site.sql_with("SELECT * FROM peaks", &["--lake", "again"]), middle);
}

#[test]
fn an_export_is_a_lake_of_the_same_digest_with_nothing_that_was_retracted() {
    let site = study();
    site.run(&["remove", "a.tdms"]).exits(0);
    site.run(&["run"]).exits(0);
    site.run(&["tag", "paper"]).exits(0);
    let published = digest(&site, "paper");
    site.write("c.tdms", recording(&[9.0]));
    site.run(&["run"]).exits(0);
    site.run(&["export", "deposit", "--at", "paper"]).exits(0).says(&published);
    fs::remove_dir_all(site.path("lake")).unwrap();
    fs::rename(site.path("deposit"), site.path("lake")).unwrap();

    site.run(&["verify", "--expect", &published]).exits(0);
    site.run(&["replay", "paper"]).exits(0).says("1 input and 3 steps");
    assert_eq!(site.sql(BIRDS), "b");
    site.run(&["raw", "a.tdms", "--at", "1"]).exits(2).says("left out of this copy");
    let holds = |bytes: Vec<u8>| {
        site.files("lake")
            .iter()
            .any(|file| fs::read(file).unwrap().windows(bytes.len()).any(|part| part == bytes))
    };
    assert!(
        holds(recording(&[5.0])) && !holds(recording(&[1.0, 3.0])) && !holds(recording(&[9.0]))
    );
    assert_eq!(site.files("lake/models").len(), 1);
    site.run(&["export", "again"]).exits(0);
    site.run(&["verify", "--lake", "again", "--expect", &published]).exits(0);
}

#[test]
fn an_out_of_date_table_is_exported_with_what_it_read_unless_that_was_removed() {
    let site = study();
    site.pipeline("sources:\n  plate: {files: '{bird}.tdms', chain: [{use: tdms}]}");
    site.run(&["run"]).exits(0).says("marked retired");
    site.run(&["gc", "--superseded"]).exits(0);
    site.run(&["replay"]).exits(0).says("3 steps");
    site.run(&["export", "whole"]).exits(0);
    site.run(&["verify", "--lake", "whole"]).exits(0);
    site.run(&["replay", "--lake", "whole"]).exits(0).says("3 steps");

    site.run(&["remove", "a.tdms"]).exits(0).says("peaks");
    site.run(&["export", "leaky"]).exits(2).says("may hold rows of inputs that were removed");
    site.run(&["export", "leaky", "--with-stale"]).exits(0);
    site.run(&["replay", "--lake", "leaky"]).exits(1).says("table peaks: it cannot be replayed");
}

#[test]
fn remove_takes_only_what_was_named() {
    let site = study();
    fs::write(site.path("b.tdms"), "another file of that name").unwrap();
    site.run(&["remove", "b.tdms"]).exits(2).says("has no input");

    site.write("a.tdms", recording(&[2.0]));
    site.run(&["run"]).exits(0);
    site.run(&["remove", &site.sql("SELECT sha256 FROM _inputs WHERE status = 'replaced'")])
        .exits(0)
        .says("Removed 1 input");
    site.write("a.tdms", recording(&[1.0, 3.0]));
    site.run(&["run"]).exits(0).says("1 kept out as removed");
}

/// `tests/format-1` was written by the first release, and is never written again.
#[test]
fn a_lake_of_format_1_opens_verifies_replays_and_goes_on() {
    let site = Site::new();
    let kept = std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1"));
    site.copy(kept.to_str().unwrap(), "lake");
    site.run(&[
        "verify",
        "--expect",
        "88cf7dee0c7c97b88162b030cb23a808fb13f198994f8eed41309e58e0c01e3b",
    ])
    .exits(0);
    for version in ["first", "newest"] {
        site.run(&["replay", version]).exits(0).says("3 steps");
    }
    assert_eq!(site.sql("SELECT * FROM heavy"), "north,7.0 | south,6.15");
    assert_eq!(site.sql_with("SELECT count(*) FROM t", &["--at", "first"]), "2");
    site.write("x.tdms", recording(&[1.0]));
    site.ingest(&[]).exits(0);
    site.run(&["replay", "--into", "rebuilt"]).exits(0);
    site.run(&["verify", "--lake", "rebuilt"]).exits(0);
}
