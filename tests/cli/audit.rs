//! `verify` and `replay`: a yes, or a precise no.

use std::fs;
use std::path::{Path, PathBuf};

use fieldlake::audit::{Verify, verify};
use fieldlake::digest::Digest;
use fieldlake::lake::Lake;
use serde_json::{Value, json};

use crate::site::{DOUBLER, Site, recording};

/// Two inputs through two plugins, a table and a model, in versions 1 and 2.
pub fn study() -> Site {
    let site = Site::new();
    site.write("a.tdms", recording(&[1.0, 3.0]));
    site.write("b.tdms", recording(&[5.0]));
    site.pipeline(
        "
sources:
  plate: {files: '{bird}.tdms', chain: [{use: tdms}, {use: doubler.wasm, keep: true}]}
tables:
  peaks: {sql: 'SELECT bird, max(v) AS y FROM plate_g GROUP BY bird'}
models:
  mean: {use: averager.wasm, train: peaks, predict: peaks}
",
    );
    site.run(&["run", "--jobs", "1"]).exits(0);
    site
}

pub fn digest(site: &Site, version: &str) -> String {
    site.run(&["show", version, "--json"]).exits(0).json()["digest"].as_str().unwrap().into()
}

fn file(site: &Site, folder: &str, end: &str) -> PathBuf {
    site.files(folder).into_iter().find(|file| file.to_str().unwrap().ends_with(end)).unwrap()
}

fn flip(path: &Path, position: usize) {
    let mut bytes = fs::read(path).unwrap();
    bytes[position] ^= 1;
    fs::write(path, bytes).unwrap();
}

/// Changes a record, and gives it a good seal.
fn forge(site: &Site, version: u64, old: &str, new: &str) {
    let path = site.path(&format!("lake/ledger/{version:020}.json"));
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.contains(old), "no {old:?} in {text}");
    let open = text.rsplit_once(",\"seal\"").unwrap().0.replace(old, new);
    fs::write(path, format!("{open},\"seal\":\"{}\"}}\n", Digest::sha256(&open))).unwrap();
}

fn mismatches(site: &Site, options: &[&str]) -> Value {
    site.run(&[&["replay", "--json"], options].concat()).exits(1).json()["mismatches"].clone()
}

#[test]
fn one_changed_byte_in_any_stored_file_is_caught_and_named() {
    let site = study();
    // Enough versions for a saved sum and a checkpoint, and an input with a raw file of its own.
    (0..33)
        .for_each(|number| site.columns(&format!("p/{number}"), json!([["n", "int32", [number]]])));
    site.write("p/large.puppet", format!("[]{}", " ".repeat(9 << 20)));
    site.run(&["ingest", "data/p", "--chain", "puppet.wasm", "--commit-every", "0"]).exits(0);
    site.run(&["export", "deposit"]).exits(0);

    let (mut rng, mut kinds) = (fastrand::Rng::with_seed(4), std::collections::BTreeMap::new());
    let described = site
        .files("deposit")
        .into_iter()
        .filter(|file| file.parent() == Some(&site.path("deposit")));
    for path in site.files("lake").into_iter().chain(described) {
        let within = path.strip_prefix(&site.root).unwrap().to_str().unwrap();
        // Files of a kind differ only in digits and in their table.
        let parts =
            within.split('/').filter(|part| !part.starts_with(['_', 'p', 'm']) || part.len() < 9);
        let kind: String =
            parts.flat_map(|part| part.chars().filter(|c| !c.is_ascii_hexdigit())).collect();
        kinds.entry(kind).or_insert_with(Vec::new).push(within.to_owned());
    }
    let all = format!("{kinds:?}");
    for kind in [
        ".tar",
        "plugins/",
        "models/",
        "sums/",
        "newest.json",
        "provenance/",
        "checkpoint.parquet",
        "_last_checkpoint",
        "datapackage",
    ] {
        assert!(all.contains(kind), "no {kind}");
    }
    for files in kinds.values() {
        // The last record is the newest.
        for within in [&files[rng.usize(..files.len())], files.last().unwrap()] {
            let ((folder, name), path) = (within.split_once('/').unwrap(), site.path(within));
            let position = rng.usize(..path.metadata().unwrap().len() as usize);
            flip(&path, position);
            let findings = verify(&Lake::open(&site.path(folder)).unwrap(), &Verify::default())
                .unwrap()
                .findings;
            assert!(
                findings.len() == 1 && findings[0].path == name,
                "{within} at {position}: {findings:?}"
            );
            flip(&path, position);
        }
    }
    site.run(&["verify"]).exits(0);
}

#[test]
fn every_byte_of_a_tar_file_and_of_the_newest_record_counts() {
    let site = Site::new();
    site.write("a.csv", "n\n1\n");
    site.ingest(&[]).exits(0);
    // The plugin is large, and is hashed on each turn.
    fs::remove_dir_all(site.path("lake/plugins")).unwrap();
    let findings =
        || verify(&Lake::open(&site.path("lake")).unwrap(), &Verify::default()).unwrap().findings;
    for path in [file(&site, "lake/raw", ".tar"), file(&site, "lake/ledger", "1.json")] {
        let size = path.metadata().unwrap().len() as usize;
        for position in (0..size).step_by(size / 40).chain([size - 2, size - 1, 513]) {
            flip(&path, position);
            assert!(
                findings().iter().any(|finding| path.ends_with(&finding.path)),
                "{path:?} at {position}"
            );
            flip(&path, position);
        }
    }
}

#[test]
fn a_finding_names_the_versions_tables_and_inputs_that_it_touches() {
    let site = study();
    let (old_rows, old_tar) =
        (file(&site, "lake/tables/plate_g", ".parquet"), file(&site, "lake/raw", ".tar"));
    site.write("a.tdms", recording(&[2.0]));
    site.run(&["run"]).exits(0);
    fs::remove_file(old_rows).unwrap();
    flip(&old_tar, 600);
    let findings = site.run(&["verify", "--json"]).exits(1).json()["findings"].clone();
    assert_eq!(
        (&findings[0]["inputs"], &findings[0]["versions"]),
        (&json!(["a.tdms"]), &json!([1, 2]))
    );
    assert!(findings[0]["tables"].as_array().unwrap().contains(&json!("plate_g")));
    assert_eq!(
        (&findings[1]["tables"], &findings[1]["versions"]),
        (&json!(["plate_g"]), &json!([1, 2]))
    );
    site.run(&["verify"]).exits(1).says("is missing\n  versions: 1 to 2\n  tables: plate_g");
    site.run(&["replay"]).exits(0);
    site.run(&["replay", "2"])
        .exits(1)
        .says("input a.tdms: it cannot be replayed")
        .says("table plate_g");
}

#[test]
fn a_published_digest_exposes_a_lake_that_was_forged_or_cut_short() {
    let site = study();
    let [first, second] = ["1", "2"].map(|version| digest(&site, version));
    site.run(&["verify", "--expect", &format!("sha256:{}", second.to_uppercase())])
        .exits(0)
        .says("That is the expected");
    site.run(&["verify", "--expect", &first[..16]]).exits(0).says("Version 1 has the expected");
    site.run(&["verify", "--expect", &first[..8]]).exits(2);

    forge(&site, 2, "max(v)", "min(v)");
    site.run(&["verify"]).exits(1).says("has another digest");
    fs::remove_file(site.path("lake/ledger/newest.json")).unwrap();
    site.run(&["verify"]).exits(0);
    site.run(&["verify", "--expect", &second]).exits(1).says("has no version with the digest");
    forge(&site, 1, "\"factor\":2.0", "\"factor\":3.0");
    site.run(&["verify"]).exits(1).says("00001.json is not the record that");

    let site = study();
    fs::remove_file(site.path(&format!("lake/ledger/{:020}.json", 2))).unwrap();
    site.run(&["verify"]).exits(1).says("names version 2, whose record is missing");
}

#[test]
fn later_records_cannot_take_away_what_a_published_digest_stands_for() {
    let site = study();
    let published = digest(&site, "2");
    site.run(&["remove", "--source", "plate"]).exits(0);
    site.run(&["run"]).exits(0);
    site.run(&["gc", "--superseded"]).exits(0);
    site.run(&["verify"]).exits(0);
    site.run(&["verify", "--expect", &published]).exits(1).says("dropped its tables");
    site.run(&["tag", "old", "2"]).exits(2).says("no longer keeps");

    ["paper", "other"].iter().for_each(|name| drop(site.run(&["tag", name]).exits(0)));
    forge(&site, site.version(), "other", "paper");
    site.run(&["verify"]).exits(1).says("moves the tag paper");
}

#[test]
fn another_programs_commit_is_noticed_by_verify_and_by_the_next_run() {
    let site = study();
    fs::write(
        site.path(&format!("lake/tables/peaks/_delta_log/{:020}.json", 1)),
        "{\"commitInfo\":{}}\n",
    )
    .unwrap();
    site.run(&["verify"]).exits(1).says("was written by another program").says("tables: peaks");
    site.run(&["run"]).exits(2).says("another program has written to table `peaks`");
    fs::remove_dir_all(site.path("lake/tables/peaks/_delta_log")).unwrap();
    site.run(&["run"]).exits(0);
    site.run(&["verify"]).exits(0);
}

#[test]
#[ignore = "needs Python"]
fn rows_that_deltalake_appends_are_noticed() {
    let site = study();
    let script = "import deltalake as d; p = 'lake/tables/peaks'; d.write_deltalake(p, d.DeltaTable(p).to_pyarrow_table(), mode='append')";
    let mut python = std::process::Command::new(std::env::var_os("FIELDLAKE_PYTHON").unwrap());
    python.args(["-c", script]).current_dir(&site.root).status().unwrap();
    site.run(&["verify"]).exits(1).says("was written by another program");
    site.run(&["run"]).exits(2);
    assert_eq!(site.sql("SELECT count(*) FROM peaks"), "2");
}

#[test]
fn a_replay_needs_only_the_lake_and_writes_nothing() {
    let site = study();
    fs::rename(site.path("lake"), site.path("elsewhere")).unwrap();
    fs::remove_dir_all(site.path("data")).unwrap();
    ["doubler.wasm", "averager.wasm", "fieldlake.yaml"]
        .iter()
        .for_each(|name| fs::remove_file(site.path(name)).unwrap());
    let state = || {
        site.files("")
            .into_iter()
            .map(|file| (file.metadata().unwrap().modified().unwrap(), file))
            .collect::<Vec<_>>()
    };
    let before = state();
    let replay =
        |options: &[&str]| site.run(&[&["replay", "--lake", "elsewhere"], options].concat());
    replay(&[]).exits(0).says("2 inputs and 3 steps");
    replay(&["1"]).exits(0).says("2 inputs and 0 steps");
    replay(&["--table", "peaks"]).exits(0).says("0 inputs and 1 step ");
    replay(&["--input", "b.tdms"]).exits(0).says("1 input and 0 steps");
    replay(&["--sample", "1", "--seed", "7"]).exits(0).says("1 input (a sample; --seed 7");
    replay(&["--table", "peeks"]).exits(2).says("did you mean `peaks`?");
    site.run(&["verify", "--lake", "elsewhere"]).exits(0);
    assert_eq!(state(), before);
}

#[test]
fn a_lake_replays_after_an_upgrade_a_widened_column_stale_rows_and_compacting() {
    let site = Site::new();
    crate::sources::older_tdms(&site);
    // A signalling NaN, whose bits change when it is widened.
    site.write("a.tdms", recording(&[0.1f32, f32::from_bits(0x7FA0_0001)]));
    site.ingest(&["--chain", &format!("old.wasm,{DOUBLER}"), "--as", "s"]).exits(0);
    site.write("b.tdms", recording(&[0.1, 9.0]));
    site.ingest(&["--as", "s"]).exits(0);
    assert!(site.schema("s_g").ends_with("v:float64"));
    site.ingest(&["--as", "s", "--chain", "tdms@1.0.3,doubler", "--set", "doubler.ceiling=5"])
        .exits(1);
    assert_eq!(site.inputs(), "a.tdms,delivered | b.tdms,stale");
    site.run(&["compact"]).exits(0).says("Committed version 4");
    fs::remove_file(site.path("old.wasm")).unwrap();
    for version in ["1", "2", "3", "4"] {
        site.run(&["replay", version]).exits(0);
    }
}

#[test]
fn wasi_and_nan_payloads_give_a_plugin_nothing_that_a_replay_would_lack() {
    let site = Site::new();
    site.script("a", json!(["snoop"]));
    site.puppet(&[]).exits(0);
    assert!(site.sql("SELECT seen FROM t").contains("NaN 7ff8000000000000"));
    let mut replay = site.command(&["replay", "--jobs", "3"]);
    replay.env("TZ", "Asia/Tokyo").env("FIELDLAKE_CACHE", site.path("fresh-cache"));
    assert!(replay.output().unwrap().status.success());
}

#[test]
fn altered_rows_are_told_by_input_row_and_column() {
    let site = study();
    site.edit("keep: true", "keep: true, with: {factor: 4}");
    site.run(&["run", "--jobs", "1", "--lake", "other"]).exits(0);
    fs::copy(
        file(&site, "other/tables/plate_g", ".parquet"),
        file(&site, "lake/tables/plate_g", ".parquet"),
    )
    .unwrap();
    let first = &mismatches(&site, &["--input", "a.tdms"])[0];
    assert_eq!((&first["cause"], &first["table"]), (&json!("stored-rows"), &json!("plate_g")));
    insta::assert_snapshot!(
        "altered",
        site.run(&["replay"]).exits(1).out.split("Its digest").next().unwrap()
    );
    site.run(&["compact"]).exits(0);
    site.run(&["remove", "a.tdms"]).exits(2).says("is damaged");
}

#[test]
fn a_step_that_differs_under_another_engine_is_told_apart_from_damage() {
    let site = study();
    forge(&site, 2, "max(v)", "min(v)");
    let found = mismatches(&site, &[]);
    assert_eq!(
        (&found[0]["cause"], &found[0]["step"], found[1].is_null()),
        (&json!("replay"), &json!("table peaks"), true)
    );
    assert_eq!(
        found[0]["difference"]["first"],
        json!({"row": 1, "column": "y", "stored": "6.0", "replayed": "2.0"})
    );
    forge(&site, 2, "DataFusion ", "DataFusion 0");
    site.run(&["replay"])
        .exits(1)
        .says("the stored rows are intact, and this SQL engine gives others");
}

/// The doubler, with 4 for the constant 2 that is its default factor, and another name for a table.
fn newer_doubler(site: &Site) {
    let mut bytes = fs::read(DOUBLER).unwrap();
    let [two, four] =
        [0x80, 0x88].map(|byte| [0x42, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, byte, 0xC0, 0]);
    for (old, new) in [(&two[..], &four[..]), (b"counts", b"totals")] {
        let places: Vec<usize> =
            (0..bytes.len()).filter(|&at| bytes[at..].starts_with(old)).collect();
        places.into_iter().for_each(|at| bytes[at..at + new.len()].copy_from_slice(new));
    }
    fs::write(site.path("newer.wasm"), bytes).unwrap();
}

#[test]
fn with_tells_what_an_upgrade_would_change_by_table_column_and_input() {
    let site = study();
    newer_doubler(&site);
    insta::assert_snapshot!("upgrade", site.run(&["replay", "--with", "newer.wasm"]).exits(0).out);
    crate::sources::older_tdms(&site);
    site.run(&["replay", "--with", "old.wasm"]).exits(0).says("Nothing would change");
    site.run(&["replay", "--with", "mtb"]).exits(2).says("uses no plugin named `mtb`");

    // A setting that the user chose carries over.
    site.edit("keep: true", "keep: true, with: {factor: 3}");
    site.run(&["run"]).exits(0);
    let changed = site.run(&["replay", "--with", "newer.wasm", "--json"]).exits(0).json();
    assert!(changed["mismatches"].as_array().unwrap().iter().all(|one| one["table"] != "plate_g"));
}

#[test]
fn into_rebuilds_a_lake_that_has_lost_all_its_tables() {
    let site = study();
    site.write("c.tdms", recording(&[7.0f32]));
    site.write("d.tdms", "not a recording");
    site.run(&["run"]).exits(1);
    site.delete("d.tdms");
    let (all, published) =
        ("SELECT * FROM plate_g JOIN peaks USING (bird) ORDER BY bird, sample", digest(&site, "4"));
    let rows = site.sql(all);
    fs::remove_dir_all(site.path("lake/tables")).unwrap();
    fs::remove_dir_all(site.path("lake/models")).unwrap();
    site.run(&["replay", "--into", "data"]).exits(2).says("not an empty folder");
    site.run(&["replay", "--into", "rebuilt"]).exits(0);

    let there = |args: &[&str]| site.run(&[args, &["--lake", "rebuilt"]].concat());
    assert_eq!(site.sql_with(all, &["--lake", "rebuilt"]), rows);
    there(&["verify", "--expect", &published]).exits(0);
    there(&["replay", &published]).exits(0);
    there(&["export", "deposit", "--at", &published]).exits(0);
    site.run(&["verify", "--lake", "deposit", "--expect", &published]).exits(0);
    site.run(&["replay", "--lake", "deposit", &published]).exits(0);
    there(&["replay"]).exits(0);
    there(&["run"]).exits(0).says("Nothing to commit");
    there(&["raw", "d.tdms"]).exits(0).says("not a recording");
    there(&["replay", "2", "--into", "earlier"]).exits(0);
    site.run(&["verify", "--lake", "earlier"]).exits(0);

    flip(&file(&site, "earlier/raw", ".tar"), 600);
    site.run(&["replay", "--lake", "earlier", "--into", "never"])
        .exits(1)
        .says("Nothing was written");
    assert!(
        !site.path("never").exists()
            && !site.files("").iter().any(|file| file.to_str().unwrap().contains(".fieldlake-"))
    );
}
