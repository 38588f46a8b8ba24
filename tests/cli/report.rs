//! `plot` and `report`. `FIELDLAKE_PYTHON` names an interpreter for the check in a browser.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::site::{Ran, Site};

/// What a reader sees: the text between tags, each piece followed by `|`.
fn text(markup: &str) -> String {
    let body = markup.split_once("</style>").map_or(markup, |(_, body)| body);
    let pieces = body.split('<').filter_map(|piece| Some(piece.split_once('>')?.1.trim()));
    pieces.filter(|piece| !piece.is_empty()).map(|piece| format!("{piece}|")).collect()
}

#[track_caller]
fn shows(markup: &str, parts: &[&str]) {
    let text = text(markup);
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in\n{text}"));
}

#[track_caller]
fn report(site: &Site, options: &[&str]) -> String {
    site.run(&[&["report"], options].concat()).exits(0);
    fs::read_to_string(site.path("report.html")).unwrap()
}

#[track_caller]
fn plot(site: &Site, query: &str) -> (Value, String) {
    let drawn = site.run(&["plot", query, "--json"]).exits(0).json();
    (drawn, fs::read_to_string(site.path("plot.svg")).unwrap())
}

/// Synthetic yields of two pens, from 1 January 2026.
fn pens() -> Site {
    let site = Site::new();
    let days = [0, 1, 2, 3, 4, 0, 1].map(|day| 20_454 + day);
    site.columns(
        "a",
        json!([
            ["day", "date", days],
            ["milk", "float64", [30, 31, null, 33, 36, "NaN", 20], "kg"],
            ["pen", "text", ["north", "north", "north", "north", "north", "<i>\u{1}", "<i>\u{1}"]],
            ["frame", "binary", ["a", "b", "c", "d", "e", "f", "g"]],
        ]),
    );
    site.puppet(&[]).exits(0);
    site
}

#[test]
fn a_plot_has_a_fitting_kind_with_units_a_legend_and_counted_gaps() {
    let site = pens();
    let (drawn, svg) = plot(&site, "SELECT day, milk, pen FROM t");
    assert_eq!([&drawn["kind"], &drawn["missing"]], [&json!("line"), &json!(2)]);
    shows(&svg, &["&lt;i&gt;�|north|", "milk (kg)|", "1 Jan|2026|2 Jan|", "2 values missing"]);
    let north = svg.split("<path ").filter(|path| path.contains("#e69f00")).last().unwrap();
    assert_eq!([north.matches('M').count(), north.matches('L').count()], [2, 2]);

    assert_eq!(plot(&site, "SELECT day, milk FROM t").0["kind"], "scatter");
    assert_eq!(plot(&site, "SELECT milk FROM t").0["kind"], "histogram");
    shows(&plot(&site, "SELECT pen FROM t").1, &["rows|0|1|2|3|4|5|north|"]);
    shows(&plot(&site, "SELECT day, milk FROM t WHERE false").1, &["0 rows"]);
}

#[test]
fn a_png_of_many_rows_keeps_a_lone_peak() {
    let site = Site::new();
    site.script("a", json!([{"count": ["n", 3]}]));
    site.puppet(&[]).exits(0);
    let query = "SELECT n, CASE WHEN n = 98301 THEN 1000 ELSE n % 2 END FROM t";
    site.run(&["plot", query, "-o", "a.png"]).exits(0).says("196,608 rows");
    let image = tiny_skia::Pixmap::load_png(site.path("a.png")).unwrap();
    assert_eq!([image.width(), image.height()], [1600, 960]);
    let is_blue = |x: &u32| image.pixel(*x, 100).is_some_and(|p| p.red() < 90 && p.blue() > 150);
    let blue: Vec<u32> = (0..1600).filter(is_blue).collect();
    assert!(!blue.is_empty() && blue.iter().all(|x| (800..900).contains(x)), "{blue:?}");
}

#[test]
fn what_cannot_be_drawn_is_refused_and_writes_nothing() {
    let site = pens();
    let refused = |args: &[&str]| site.run(&[&["plot"], args].concat()).exits(2);
    refused(&["SELECT day, frame FROM t"]).says("`frame` cannot be drawn");
    refused(&["SELECT milk FROM t", "--kind", "line"]).says("no column of numbers after");
    refused(&["SELECT pen, day, milk FROM t"]).says("`day` and `milk` differ in type");
    refused(&["SELECT milk FROM t", "-o", "a.pdf"]).says("name a .svg or a .png");
    assert!(!site.path("plot.svg").exists() && !site.path("a.pdf").exists());
}

#[test]
fn a_report_profiles_each_column_as_of_a_version() {
    let site = pens();
    site.script("b", json!([{"fail": "the meter is <b>off"}]));
    site.puppet(&[]).exits(1);
    let columns = [
        "t|7 rows, 4 columns|",
        "min|2026-01-01|median|2026-01-02|max|2026-01-05|0 missing|5 distinct|",
        "kg|Histogram of milk|min|20|median|31|max|36|1 missing (14.3%)|1 not finite|5 distinct|",
        "pen|text|north|5|&lt;i&gt;�|2|",
        "frame|binary|Contents not read|",
    ];
    let page = report(&site, &[]);
    shows(&page, &columns);
    shows(&page, &["Inputs held|1|", "the meter is &lt;b&gt;off"]);
    shows(&page, &["|✕ puppet|– deliver|", "|7|✓ puppet|✓ deliver|"]);
    shows(&report(&site, &["--at", "1"]), &["Version 1,", "Inputs held|0|", "all well"]);

    let is_parquet = |file: &PathBuf| file.extension().is_some_and(|own| own == "parquet");
    fs::remove_file(site.files("lake/tables/t").into_iter().find(is_parquet).unwrap()).unwrap();
    shows(&report(&site, &[]), &["This could not be read: table t", "the meter is"]);
}

#[test]
fn a_keyed_table_is_profiled_by_its_newest_rows() {
    let site = Site::new();
    for (name, milk) in [("a", [1, 2]), ("b", [30, 40])] {
        let columns = json!([["cow", "int32", [1, 2]], ["milk", "int32", milk]]);
        site.script(name, json!([{"key": [["cow"], null]}, {"emit": ["", columns]}]));
    }
    site.puppet(&[]).exits(0);
    let page = report(&site, &[]);
    shows(&page, &["t|2 rows, 2 columns|", "each cow, out of 4 rows", "min|30|median|35|max|40|"]);
    assert!(!page.contains("t_history") && !page.contains("Derived tables"));
}

#[test]
fn a_report_says_what_it_leaves_out() {
    let site = Site::new();
    let wide = (0..150).map(|nth| json!([format!("c{nth}"), "int8", [1]]));
    site.columns("wide", wide.collect());
    (0..14).for_each(|nth| site.script(&format!("x{nth}"), json!([{"fail": "no signal"}])));
    site.puppet(&[]).exits(1);
    let notes =
        ["30 more columns are left out", "3 more inputs are left out", "13 more inputs with"];
    shows(&report(&site, &[]), &notes);
}

const IN_CELL: &str = "<script>alert(1)</script>";
const IN_NAME: &str = "\"><img src=x onerror=alert(2)>";
const IN_HEADER: &str = "</text><img src=x onerror=alert(3)>";
const IN_METADATA: &str = "</style></dd><script>alert(4)</script>";

/// Synthetic cows, with markup wherever a file or a pipeline can put text.
fn farm() -> Site {
    let site = Site::new();
    let cow = |cow: usize| {
        let (state, milk) = [("well", 30), (IN_CELL, 25), ("ill", 20)][cow % 3];
        format!("{cow},{},{state},1\n", if cow == 31 { 900 } else { milk + cow % 7 })
    };
    let rows: String = (1..=31).map(cow).collect();
    site.write("a.csv", format!("cow,milk,state,{IN_HEADER}\n{rows}"));
    site.write(
        &format!("{IN_NAME}.csv"),
        format!("cow,milk,state,{IN_HEADER}\n,30,well,1\n1,30,well,1\n"),
    );
    site.pipeline(&format!(
        "
sources:
  milk:
    files: '*.csv'
    chain:
      - use: tabular
      - use: check
        with:
          rules:
            - {{column: milk, max: 100, action: reject}}
            - {{column: cow, required: true, action: stop}}
    metadata:
      identification: {{title: '{IN_METADATA}'}}
      provider: {{'{IN_METADATA}': [Parlour, '{IN_METADATA}']}}
      structure: {{milk: {{description: Daily yield, unit: kg}}}}
  scale: {{files: '*.txt', optional: true, expect_every: 1d, chain: [{{use: tabular}}]}}
views:
  states: SELECT state, count(*) AS cows FROM milk GROUP BY state ORDER BY state DESC
models:
  health: {{use: rf-classifier, train: milk, with: {{label: state, features: milk, trees: 3, folds: 2}}}}
"
    ));
    site.run(&["run"]).exits(1);
    site
}

#[test]
fn a_report_follows_a_pipeline_from_its_stages_to_its_model() {
    let page = report(&farm(), &[]);
    shows(
        &page,
        &[
            "Inputs delivered|1|Inputs held|1|Rows rejected|1|",
            "✕ silent|scale|",
            "set aside:|milk|1|",
            "provider|&lt;/style&gt;",
            "✓ tabular|✕ check|– deliver|",
            "check|31|30|1|0|0|0|",
            "a.csv|31|milk|900|",
            "kg|Daily yield|",
            "states|3 rows, 2 columns|state|cows|",
            "health_summary|trees|",
            "ROC curve|",
            "Precision-recall curve|",
        ],
    );
    assert!(!page.contains("<script") && !page.contains("<img"));
}

#[test]
#[ignore = "needs Python and Chromium"]
fn a_browser_draws_the_report_and_takes_no_text_for_markup() {
    let site = farm();
    site.run(&["report"]).exits(0);
    site.run(&["plot", "SELECT cow, milk, state FROM milk", "--title", IN_HEADER]).exits(0);
    let mut python =
        Command::new(std::env::var_os("FIELDLAKE_PYTHON").expect("FIELDLAKE_PYTHON is set"));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/check_report.py"));
    python.args(["report.html", "plot.svg"].map(|name| site.path(name)));
    python.args([IN_CELL, IN_NAME, IN_HEADER, IN_METADATA]);
    Ran::from(python.output().unwrap()).exits(0).says("2 curves are drawn");
}
