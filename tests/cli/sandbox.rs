//! A plugin that misbehaves fails its own input and harms nothing else.

use serde_json::{Value, json};

use crate::site::{DOUBLER, PUPPET, Site};

fn assert_contained(options: &[&str], cases: &[(Value, &str)]) {
    let site = Site::new();
    let good = json!({"emit": ["good", [["n", "int32", [1]]]]});
    for (number, (act, _)) in cases.iter().enumerate() {
        site.script(&format!("{number}"), json!([good, act]));
    }
    site.script("well", json!([good]));
    let summary = site.puppet(&[options, &["--json"]].concat()).exits(1).json();
    for (number, (act, words)) in cases.iter().enumerate() {
        let problem = summary["failed"][number]["problems"].as_array().unwrap().last().unwrap();
        assert!(problem["message"].as_str().unwrap().contains(words), "{act}: {problem}");
        assert_eq!(problem["step"], "puppet 1.0.0");
    }
    assert_eq!(
        (site.tables(), &*site.sql("SELECT count(*) FROM t_good")),
        (vec!["t_good".to_string()], "1")
    );
}

#[test]
fn an_endless_loop_is_stopped() {
    assert_contained(
        &["--time-limit", "0.3"],
        &[(json!("loop"), "more than 0.3 s of processor time")],
    );
}

#[test]
fn a_crash_is_told_with_its_cause() {
    assert_contained(
        &[],
        &[
            (json!("allocate"), "more than 1024 MiB of memory"),
            (json!("recurse"), "overflowed its stack"),
            (json!({"panic": "index out of range"}), "index out of range"),
        ],
    );
}

#[test]
fn a_flood_of_output_is_cut_off() {
    assert_contained(
        &["--output-limit", "8"],
        &[
            (json!("flood-rows"), "emitted more than 8 MiB"),
            (json!("flood-empty"), "emitted more than 8 MiB"),
            (json!("flood-tables"), "more than 4096 tables"),
            (json!("flood-columns"), "more than 65536 columns"),
            (json!("flood-warnings"), "more than 1000 warnings"),
        ],
    );
}

#[test]
fn malformed_columns_are_refused() {
    let cases = [
        ("short", "should have 3 values and has 2"),
        ("twice", "appears twice"),
        ("offsets", "ends that do not rise to 3"),
        ("utf8", "not UTF-8"),
        ("presence", "presence bits for 0"),
        ("lists", "ends that do not rise to 2"),
        ("name", "longer than 1024 bytes"),
        ("constant", "larger than 256 MiB"),
        ("retyped", "was int32 with no unit and is now text"),
    ];
    assert_contained(&[], &cases.map(|(how, words)| (json!({"malformed": how}), words)));
}

#[test]
fn an_input_that_hit_a_limit_is_delivered_once_the_limit_is_raised() {
    let site = Site::new();
    site.script("a", json!([{"count": ["n", 4]}]));
    site.puppet(&["--output-limit", "1"]).exits(1).says("raise --output-limit");
    site.puppet(&[]).exits(0).says("1 delivered");
}

#[test]
fn wasi_is_empty_and_the_same_in_every_run() {
    let site = Site::new();
    site.script("a", json!(["snoop"]));
    let seen = ["one", "two"].map(|lake| {
        site.puppet(&["--lake", lake]).exits(0);
        site.sql_with("SELECT seen FROM t", &["--lake", lake])
    });
    assert_eq!(seen[0], seen[1]);
    assert!(seen[0].contains("variables 0, arguments 0, folders 0, clocks 0 0"), "{}", seen[0]);
    assert!(seen[0].contains("NaN 7ff8000000000000"), "{}", seen[0]);
}

#[test]
fn every_type_and_shape_survives_a_transform_and_the_lake() {
    let site = Site::new();
    let columns = json!([
        ["flag", "boolean", [true, null]],
        ["small", "int8", [null, -128]],
        ["big", "uint64", [u64::MAX, null]],
        ["bytes", "binary", ["hi", null]],
        ["day", "date", [-1, null]],
        ["same", "constant", ["é"]],
        ["series", "lists", [[1, null], []]],
    ]);
    site.script("a", json!([{"emit": ["", columns]}, {"emit": ["", [["small", "int8", [7]]]]}]));
    site.ingest(&["--as", "t", "--chain", &format!("{PUPPET},{DOUBLER}")]).exits(0);
    let rows = site.sql("SELECT * EXCLUDE (_input) FROM t");
    assert_eq!(
        rows,
        r#"true,,18446744073709551615,6869,1969-12-31,é,"[2.0, null]" | ,-128,,,,é,[] | ,7,,,,,"#
    );
}

#[test]
fn a_plugins_text_never_reaches_the_terminal_as_an_escape() {
    let site = Site::new();
    let escape = "\u{1b}[2J";
    site.script(
        "a",
        json!([{"warn": escape}, {"emit": [escape, [[escape, "text", [escape], escape]]]}]),
    );
    site.script(escape, json!([{"fail": escape}]));
    for ran in
        [site.puppet(&[]), site.run(&["tables", "t_2j"]), site.run(&["sql", "SELECT * FROM t_2j"])]
    {
        let ran = ran.says(r"\u{1b}[2J");
        assert!(!ran.out.contains('\u{1b}') && !ran.err.contains('\u{1b}'), "{ran:?}");
    }
}

#[test]
fn a_damaged_compile_cache_costs_only_time() {
    let site = Site::new();
    let info = || {
        site.command(&["plugin", "info", DOUBLER])
            .env("FIELDLAKE_CACHE", site.path("cache"))
            .output()
            .unwrap()
    };
    let first = info();
    let path = site.files("cache").pop().unwrap();
    let compiled = std::fs::read(&path).unwrap();
    let mut damaged = compiled.clone();
    damaged[compiled.len() / 4..compiled.len() / 2].fill(0xCC);
    std::fs::write(&path, damaged).unwrap();
    assert_eq!((first.status.success(), info()), (true, first));
    assert!(std::fs::read(&path).unwrap() == compiled);
}

#[test]
fn a_model_describes_itself_and_has_no_place_in_a_chain() {
    let site = Site::new();
    let model = DOUBLER.replace("doubler", "averager");
    site.run(&["plugin", "info", &model]).exits(0).says("averager 1.0.0, a model");
    site.write("a.tdms", "");
    site.ingest(&["--chain", &format!("tdms,{model}")]).exits(2).says("`averager` is a model");
}

#[cfg(target_os = "linux")]
#[test]
fn plugins_run_under_a_cap_on_address_space_as_on_a_cluster() {
    let site = Site::new();
    site.script("a", json!([{"count": ["n", 1]}]));
    let script = r#"ulimit -v 4000000 && exec "$0" ingest data --chain "$1" --jobs 2"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_fieldlake"), PUPPET]).current_dir(&site.root);
    shell.env("FIELDLAKE_CACHE", Site::cache()).env_remove("FIELDLAKE_LAKE");
    crate::site::Ran::from(shell.output().unwrap()).exits(0).says("1 delivered");
}
