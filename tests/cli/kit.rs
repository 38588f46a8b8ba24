//! The conformance kit, on the built-in plugins and on faulty ones; and the reference pages.

use std::fs;
use std::path::Path;

use fieldlake::registry::BUILTINS;
use serde_json::json;

use crate::site::{DOUBLER, PUPPET, Site};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn built_in_plugins_pass(options: &[&str]) {
    let site = Site::new();
    for name in BUILTINS.iter().map(|builtin| builtin.name) {
        let samples = format!("{ROOT}/plugins/{name}/samples");
        site.run(&[&["plugin", "test", name, "--samples", &samples], options].concat()).exits(0);
    }
}

#[test]
fn every_built_in_plugin_gives_what_its_samples_expect() {
    built_in_plugins_pass(&["--mutations", "8"]);
}

#[test]
#[ignore = "takes minutes"]
fn every_built_in_plugin_passes_the_whole_kit() {
    built_in_plugins_pass(&[]);
}

#[test]
fn each_reference_page_is_what_its_plugins_descriptor_gives() {
    let site = Site::new();
    for name in BUILTINS.iter().map(|builtin| builtin.name) {
        let page = site.plugin(&format!("info {name} --markdown")).exits(0).says("## Tables").out;
        let path = Path::new(ROOT).join(format!("docs/reference/{name}.md"));
        assert_eq!(fs::read_to_string(path).unwrap_or_default(), page, "its first line writes it");
    }
}

#[test]
fn a_sample_must_give_what_was_recorded() {
    let site = Site::new();
    let test = |more: &[&str]| {
        site.run(
            &[&["plugin", "test", DOUBLER, "--samples", "data", "--mutations", "9"], more].concat(),
        )
    };
    test(&[]).exits(1).says("none gives any rows");
    site.write("a.csv", "t,v\n1,0.5\n2,1.5\n");
    test(&[]).exits(1).says("there is no a.csv.expected");
    test(&["--update"]).exits(0).says("recorded");
    insta::assert_snapshot!(fs::read_to_string(site.path("data/a.csv.expected")).unwrap());
    test(&[]).exits(0).says("other batch sizes").says("MB/s").says("peak memory");
    site.write("a.csv.setup.json", r#"{"with": {"factor": 3}}"#);
    test(&[]).exits(1).says("found:    1 | 1.5").says("expected: 1 | 1.0");
    site.write("a.csv.setup.json", r#"{"with": {"factr": 3}}"#);
    test(&[]).exits(1).says("has no setting `factr`");
}

#[test]
fn a_panic_a_hang_and_a_fault_on_a_damaged_copy_each_fail_the_kit() {
    let site = Site::new();
    site.script("a", json!([{"panic": "out of cheese"}]));
    site.script("b", json!(["loop"]));
    // It is within the limit on output, until damage makes the count larger.
    site.script("c", json!([{"count": ["", 1]}]));
    let options = ["--samples", "data", "--update", "--time-limit", "0.3", "--output-limit", "1"];
    let ran = site.run(&[&["plugin", "test", PUPPET][..], &options].concat()).exits(1);
    let ran =
        ran.says("FAIL  a.puppet: the plugin crashed").says("out of cheese").says("in <puppet::");
    let ran = ran.says("FAIL  b.puppet: the plugin ran for more than");
    let ran = ran
        .says("ok    c.puppet: recorded")
        .says("FAIL  c.puppet: with ")
        .says("emitted more than");
    let kept = ran.out.lines().find_map(|line| line.trim().strip_prefix("that copy is ")).unwrap();
    let script: serde_json::Value = serde_json::from_slice(&fs::read(kept).unwrap()).unwrap();
    assert!(script[0]["count"][1].as_i64() > Some(1));
    fs::remove_dir_all(Path::new(kept).parent().unwrap()).unwrap();
    assert!(!site.path("data/a.puppet.expected").exists());
}

#[test]
fn an_unsound_descriptor_fails_the_kit_and_is_not_published() {
    let site = Site::new();
    let changes = [
        ("What to multiply by.", "                    "),
        ("MIT OR Apache-2.0", "                 "),
    ];
    site.altered(&fs::read(DOUBLER).unwrap(), "a.wasm", &changes);
    site.plugin("test a.wasm")
        .exits(1)
        .says("`factor` needs a description")
        .says("needs a `license`");
    site.plugin("publish a.wasm --to registry --unsigned").exits(2).says("not sound");
    assert!(!site.path("registry").exists());
}
