//! Chains and settings, and how a source keeps them.

use std::fs;

use serde_json::json;

use crate::site::{DOUBLER, PUPPET, Site, recording};

fn doubled() -> Site {
    let site = Site::new();
    site.write("a.tdms", recording(&[1.0]));
    site.write("b.tdms", recording(&[10.0]));
    site.ingest(&["--chain", &format!("tdms,{DOUBLER}"), "--as", "s"]).exits(0);
    site
}

const VALUES: &str = "SELECT v FROM s_g ORDER BY v";

#[test]
fn data_goes_through_a_transform_and_side_tables_pass_it_by() {
    let site = doubled();
    assert_eq!(site.sql(VALUES), "2.0 | 20.0");
    assert_eq!(
        site.sql("SELECT sum(seen), (SELECT max(increment) FROM s_channels) FROM s_counts"),
        "2,0.5"
    );
    let steps = site.sql("SELECT DISTINCT step, plugin, version, replace(settings, '\"', '') FROM _steps ORDER BY step");
    assert_eq!(
        steps,
        r#"1,tdms,1.0.3,"{max_skew:0.002,previews:true}" | 2,doubler,1.0.0,"{ceiling:null,factor:2.0}""#
    );
    let digest = site.sql("SELECT DISTINCT sha256 FROM _steps WHERE step = 2");
    assert_eq!(
        fs::read(site.path(&format!("lake/plugins/{digest}.wasm"))).unwrap(),
        fs::read(DOUBLER).unwrap()
    );
}

#[test]
fn a_changed_setting_reprocesses_every_input_from_raw_and_is_kept() {
    let site = doubled();
    site.delete("a.tdms");
    site.ingest(&["--as", "s", "--set", "doubler.factor=3"]).exits(0).says("2 reprocessed");
    assert_eq!(site.sql(VALUES), "3.0 | 30.0");
    site.write("c.tdms", recording(&[100.0]));
    site.ingest(&["--as", "s", "--chain", "tdms,doubler"])
        .exits(0)
        .says("1 delivered, 1 unchanged");
    assert_eq!(site.sql(VALUES), "3.0 | 30.0 | 300.0");
    site.ingest(&["--as", "s", "--set", "doubler.factor="]).exits(0);
    assert_eq!(site.sql(VALUES), "2.0 | 20.0 | 200.0");
    assert_eq!(site.sql("SELECT count(*), count(DISTINCT settings) FROM _steps"), "6,2");
}

#[test]
fn rows_that_a_new_chain_fails_on_stay_stale_until_it_is_mended() {
    let site = doubled();
    site.ingest(&["--as", "s", "--set", "doubler.factor=3", "--set", "doubler.ceiling=5"]).exits(1);
    site.write("c.tdms", recording(&[100.0]));
    site.ingest(&["--as", "s"]).exits(1).says("doubler 1.0.0: v: a value is above the ceiling");
    assert_eq!(site.inputs(), "a.tdms,delivered | b.tdms,stale | c.tdms,failed");
    assert_eq!(site.sql(VALUES), "3.0 | 20.0");
    let made_by = "SELECT settings LIKE '%2.0%' FROM _steps JOIN _inputs USING (_input) WHERE status = 'stale' AND step = 2";
    assert_eq!(site.sql(made_by), "true");

    site.ingest(&["--as", "s", "--set", "doubler.ceiling="]).exits(0);
    assert_eq!(site.sql(VALUES), "3.0 | 30.0 | 300.0");
}

/// The built-in decoder, with another version in its descriptor.
pub fn older_tdms(site: &Site) {
    let mut bytes = fieldlake::registry::BUILTINS
        .iter()
        .find(|builtin| builtin.name == "tdms")
        .unwrap()
        .bytes
        .to_vec();
    let version = fieldlake::registry::BUILTINS
        .iter()
        .find(|builtin| builtin.name == "tdms")
        .unwrap()
        .version
        .as_bytes();
    let places =
        (0..bytes.len()).filter(|&at| bytes[at..].starts_with(version) && bytes[at - 1] != b'@');
    places.collect::<Vec<_>>().into_iter().for_each(|at| bytes[at] = b'0');
    fs::write(site.path("old.wasm"), bytes).unwrap();
}

#[test]
fn a_source_keeps_its_plugin_from_the_lake_and_an_upgrade_is_only_mentioned() {
    let site = Site::new();
    older_tdms(&site);
    site.write("a.tdms", recording(&[1]));
    site.ingest(&["--chain", "old.wasm"]).exits(0);
    fs::remove_file(site.path("old.wasm")).unwrap();
    for (value, options) in [(2, &[][..]), (3, &["--chain", "tdms"])] {
        site.write(&format!("{value}.tdms"), recording(&[value]));
        site.ingest(options).exits(0).says("keeps tdms 0.0.3; to upgrade it, name tdms@1.0.3");
    }
    assert_eq!(site.sql("SELECT DISTINCT version FROM _steps"), "0.0.3");
    site.ingest(&["--chain", "tdms@1.0.3"]).exits(0).says("3 reprocessed");
    assert_eq!(site.sql("SELECT DISTINCT version FROM _steps"), "1.0.3");
    site.run(&["plugin", "list"]).exits(0).says("0.0.3");
}

#[test]
fn a_new_chain_may_change_a_unit_even_across_several_commits() {
    let site = Site::new();
    for number in 0..3 {
        site.columns(&number.to_string(), json!([["v", "int32", [number], "V"]]));
    }
    site.puppet(&[]).exits(0);
    site.puppet(&["--set", "puppet.unit=mV", "--commit-every", "0"]).exits(0).says("3 reprocessed");
    site.run(&["tables", "t"]).exits(0).says("mV");
    assert_eq!(site.sql("SELECT v FROM t ORDER BY v"), "0 | 1 | 2");
}

#[test]
fn a_decoder_that_the_lake_has_used_is_probed_beside_the_built_in_ones() {
    let site = Site::new();
    site.columns("a", json!([["n", "int32", [1]]]));
    site.ingest(&["--chain", PUPPET]).exits(0);
    site.columns("b", json!([["n", "int32", [2]]]));
    site.write("c.tdms", recording(&[3]));
    site.ingest(&["--as", "both"]).exits(2).says("need both puppet and tdms");
    site.ingest(&[]).exits(0).says("2 delivered");
    assert_eq!(site.tables(), ["puppet", "tdms_g"]);
}

#[test]
fn mistakes_in_a_chain_or_a_setting_are_found_before_any_work() {
    let site = Site::new();
    site.write("a.tdms", recording(&[1]));
    for (options, words) in [
        (["--chain", "tmds"], "did you mean `tdms`?"),
        (["--chain", DOUBLER], "`doubler` is a transform, and cannot be step 1"),
        (["--chain", "tdms,tdms"], "cannot be step 2"),
        (["--chain", "data/a.tdms"], "it is not WebAssembly"),
        (["--set", "tdms.preview=false"], "did you mean `previews`?"),
        (["--set", "tdms.max_skew=-1"], "tdms.max_skew: -1 is less than the minimum of 0"),
        (["--set", "tdms.previews=no"], "expected true or false"),
        (["--set", "other.key=1"], "in no chain of this run"),
        (["--set", "tdms"], "expected PLUGIN.KEY=VALUE"),
    ] {
        site.ingest(&options).exits(2).says(words);
    }
    assert!(!site.path("lake").exists());
}
