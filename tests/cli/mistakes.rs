//! Mistakes in a pipeline are all told before any work starts, each at its place.

use crate::site::{Site, recording};

fn told(yaml: &str) -> String {
    let site = Site::new();
    site.write("plate/101/Voltage.tdms", recording(&[1.0]));
    site.pipeline(yaml);
    let before = site.files("");
    let ran = site.run(&["run"]).exits(2);
    assert_eq!(site.files(""), before);
    ran.err.replace(&site.root.display().to_string(), "SITE")
}

#[test]
fn text_that_is_not_yaml() {
    let texts = [
        "sources:\n  a:\n    files: *.csv",
        "sources:\n\ta: 1",
        "views: {a: x, a: y}",
        "sources:\n  a:\n    files: {bird}/a",
    ];
    insta::assert_snapshot!("yaml", texts.map(told).concat());
}

#[test]
fn keys_and_values_of_the_wrong_form() {
    insta::assert_snapshot!(
        "form",
        told(
            "
sources:
  plate:
    files: 7
    chian: [{use: tdms}]
    on_change: apend
  other:
    files: a
    chain: [tdms, {use: tdms, keep: yes}]
tabels: {}
models:
  m: {use: rf-classifier}
"
        )
    );
}

#[test]
fn plugins_settings_patterns_and_sql() {
    insta::assert_snapshot!(
        "meaning",
        told(
            "
sources:
  plate:
    files: plate/{bird}/*.tdsm
    chain:
      - use: doubler.wasm
        with: {factr: 2, ceiling: high}
      - use: tdms
        with: {max_skew: -1}
      - use: averager.wasm
  Second Plate:
    files: plates/*
    chain: [{use: tmds}]
  third:
    files: '{Bird}/*'
    chain:
      - {use: tdms, keep: true}
      - use: features
        with:
          summaries:
            peak: {span_above: fz}
tables:
  peaks:
    sql: |
      SELECT max(v),
             now()
      FROM plat_g
  broken: {sql: SELECT 1 FROM third WHERE a = = 2}
  drop: {sql: DROP TABLE third}
  a: {sql: SELECT * FROM b}
  b: {sql: SELECT * FROM a}
  lucky: {sql: SELECT * FROM dice}
views:
  dice: SELECT random()
  third: SELECT 1
models:
  m: {use: tdms, train: peeks}
"
        )
    );
}
