//! How tables are named, how their columns evolve, and how their rows are stored.

use serde_json::json;
use tdms_writer::Segment;

use crate::site::{Site, recording};

#[test]
fn a_table_is_named_after_its_source_and_keeps_the_original_names() {
    let site = Site::new();
    let columns = json!([
        ["Yield (gr)", "int32", [1], "g"],
        ["T+", "int32", [2]],
        ["T-", "int32", [3]],
        ["_input", "int32", [4]]
    ]);
    site.script(
        "a",
        json!([{"emit": ["", columns]}, {"emit": ["../Ünï Data", [["0", "int32", [5]]]]}]),
    );
    site.puppet(&[]).exits(0);
    assert_eq!(site.tables(), ["t", "t_uni_data"]);
    assert_eq!(site.schema("t"), "yield_gr:int32 t:int32 t_2:int32 input:int32");
    let described = &site.run(&["tables", "t", "--json"]).json()["columns"][1];
    assert_eq!((&described["original"], &described["unit"]), (&json!("Yield (gr)"), &json!("g")));
}

#[test]
fn a_column_keeps_its_identifier_whatever_its_place_or_letter_case() {
    let site = Site::new();
    site.columns(
        "a",
        json!([["T+", "int32", [1]], ["T-", "int32", [-1]], ["Air Temp", "int32", [10]]]),
    );
    site.columns(
        "b",
        json!([["air_temp", "int32", [20]], ["T-", "int32", [-2]], ["T+", "int32", [2]]]),
    );
    site.columns("c", json!([["T-", "int32", [-3]], ["AIR TEMP", "int32", [30]]]));
    site.puppet(&[]).exits(0);
    assert_eq!(
        site.sql("SELECT t, t_2, air_temp FROM t ORDER BY air_temp"),
        "1,-1,10 | 2,-2,20 | ,-3,30"
    );
}

#[test]
fn tables_of_one_input_never_merge() {
    let site = Site::new();
    let emit = |table: &str, value: i32| json!({"emit": [table, [["n", "int32", [value]]]]});
    site.script("a", json!([emit("Data", 1), emit("data", 2)]));
    site.script("b", json!([emit("data", 20), emit("Data", 10)]));
    site.puppet(&[]).exits(0);
    assert_eq!(
        site.sql("SELECT (SELECT sum(n) FROM t_data), (SELECT sum(n) FROM t_data_2)"),
        "11,22"
    );
}

#[test]
fn with_no_source_name_files_of_one_kind_share_a_table_and_unrelated_ones_do_not() {
    let site = Site::new();
    let file = |names: &[&str]| {
        names
            .iter()
            .fold(Segment::new(), |segment, name| segment.channel("Untitled", name, &[1]))
            .bytes()
    };
    site.write("a/one.tdms", file(&["force", "moment"]));
    site.write("a/two.tdms", file(&["pressure"]));
    site.write("b/three.tdms", file(&["force", "moment", "added"]));
    site.write("b/four.tdms", Segment::new().channel("Untitled", "pressure", &["high"]).bytes());
    site.run(&["ingest", "data/a"]).exits(0).says("unlike those of tdms_untitled");
    site.run(&["ingest", "data/b"]).exits(0);
    let schemas: Vec<String> = site.tables().iter().map(|table| site.schema(table)).collect();
    let expected = ["force:int32 moment:int32 added:int32", "pressure:int32", "pressure:text"];
    assert_eq!(schemas, expected.map(|columns| format!("sample:int64 {columns}")));
}

#[test]
fn new_columns_are_added_and_numbers_widen_without_loss() {
    let site = Site::new();
    site.columns(
        "a",
        json!([["n", "int16", [1]], ["x", "float32", [0.5]], ["later", "unknown", []]]),
    );
    site.puppet(&[]).exits(0);
    site.columns(
        "b",
        json!([
            ["n", "uint64", [u64::MAX]],
            ["x", "int32", [16_777_217]],
            ["later", "date", [1]],
            ["new", "text", ["z"]]
        ]),
    );
    site.columns(
        "c",
        json!([["n", "int8", [-1]], ["x", "float32", [0.25]], ["later", "unknown", []]]),
    );
    site.puppet(&[]).exits(0);
    assert_eq!(site.schema("t"), "n:uint64 x:float64 later:date new:text");
    let rows = site.sql("SELECT n, x, later, new FROM t ORDER BY n");
    assert_eq!(rows, "-1,0.25,, | 1,0.5,, | 18446744073709551615,16777217.0,1970-01-02,z");
    assert_eq!(site.sql_with("SELECT arrow_typeof(n), n FROM t", &["--at", "1"]), "Int16,1");
}

#[test]
fn a_clash_fails_the_later_input_in_path_order_and_names_both_sides() {
    for (later, words) in [
        (
            json!(["v", "int64", [7], "mV"]),
            r#"column "v": it is int64 in "mV" here, and int64 in "V" in table t"#,
        ),
        (json!(["v", "text", ["7"], "V"]), r#"it is text in "V" here"#),
        (json!(["v", "float64", [7], "V"]), r#"it is float64 in "V" here"#),
    ] {
        let site = Site::new();
        let side = json!({"emit": ["side", [["n", "int32", [1]]]]});
        // The first in path order takes far longer, so on several threads it finishes last.
        site.script(
            "a",
            json!([side, {"emit": ["", [["v", "int64", [1], "V"]]]}, {"count": ["n", 4]}]),
        );
        site.script("b", json!([side, {"emit": ["", [later]]}]));
        site.script("c", json!([side]));
        site.puppet(&["--jobs", "2"]).exits(1).says("b.puppet was not delivered").says(words);
        assert_eq!(site.sql("SELECT sum(v), (SELECT count(*) FROM t_side) FROM t"), "1,2");
        let files = site.files("lake");
        site.puppet(&[]).exits(1).says("Nothing to commit");
        assert_eq!(site.files("lake"), files);
    }
}

#[test]
fn a_unit_that_differs_is_a_clash_with_no_source_name_too() {
    let site = Site::new();
    site.write("a.tdms", recording(&[1.0]));
    site.write(
        "b.tdms",
        Segment::new().channel("g", "v", &[1.0]).with("unit_string", "mV").bytes(),
    );
    site.ingest(&[]).exits(1).says(r#"in "mV" here"#);

    site.write(
        "a.tdms",
        Segment::new().channel("g", "v", &[2.0]).with("unit_string", "mV").bytes(),
    );
    site.ingest(&[]).exits(0);
    assert_eq!(site.sql("SELECT sum(v) FROM tdms_g"), "3.0");
}

#[test]
fn an_input_that_lacks_a_column_which_all_others_had_gets_a_warning() {
    let site = Site::new();
    site.columns("a", json!([["x", "int32", [1]], ["y", "int32", [1]]]));
    site.columns("b", json!([["x", "int32", [2]], ["y", "int32", [2]], ["extra", "int32", [2]]]));
    site.puppet(&[]).exits(0);
    site.columns("c", json!([["x", "int32", [3]]]));
    site.puppet(&[]).exits(0).says("warning: data/c.puppet\n  it lacks \"y\", which");
    assert_eq!(
        site.sql("SELECT path FROM _inputs WHERE problems LIKE '%missing-column%'"),
        "c.puppet"
    );
}

#[test]
fn small_inputs_share_files_and_give_the_same_digests_on_any_number_of_threads() {
    let site = Site::new();
    let mut rng = fastrand::Rng::with_seed(6);
    for number in 0..40 {
        site.write(
            &format!("{number}.tdms"),
            recording(&(0..rng.usize(1..300)).map(|_| rng.f64()).collect::<Vec<_>>()),
        );
    }
    let digests = ["1", "4"].map(|jobs| {
        site.ingest(&["--jobs", jobs, "--lake", jobs]).exits(0);
        site.sql_with(
            "SELECT _input, table_name, row_count, digest FROM _outputs ORDER BY 1, 2",
            &["--lake", jobs],
        )
    });
    assert_eq!(digests[0], digests[1]);
    assert_eq!(
        site.sql_with(
            "SELECT count(DISTINCT digest) FROM _outputs WHERE table_name = 'tdms_g'",
            &["--lake", "1"]
        ),
        "40"
    );
    assert_eq!([site.files("1/tables/tdms_g").len(), site.files("1/raw").len()], [2, 1]);
}

#[test]
fn a_large_input_streams_into_files_of_its_own_and_its_rows_stay_in_order() {
    let site = Site::new();
    // Its first rows are written before its second column appears.
    site.script("large", json!([{"count": ["n", 50]}, {"emit": ["", [["late", "int8", [1]]]]}]));
    site.script("failing", json!([{"count": ["n", 50]}, {"emit": ["", [["late", "int8", [1]]]]}, {"fail": "at the end"}]));
    site.puppet(&[]).exits(1);
    assert_eq!(site.files("lake/tables/t").len(), 3);
    site.delete("failing.puppet");
    site.columns("small", json!([["n", "int64", [null]], ["late", "int32", [2]]]));
    site.puppet(&[]).exits(0);
    let sampled = site.sql("SELECT n, late FROM t WHERE n % 1000000 = 0 OR late > 0");
    assert_eq!(sampled, "0, | 1000000, | 2000000, | 3000000, | ,1 | ,2");
}

#[test]
fn a_large_file_is_kept_raw_under_its_digest_and_reprocessed_from_there() {
    let site = Site::new();
    let bytes = [recording(&[1, 2]), vec![0; 9 << 20]].concat();
    site.write("a.tdms", &bytes);
    site.ingest(&[]).exits(0);
    let raw = site.path(&format!("lake/raw/{}", site.sql("SELECT sha256 FROM _inputs")));
    assert!(std::fs::read(&raw).unwrap() == bytes);
    let same_size = [recording(&[0, 0]), vec![0; 9 << 20]].concat();
    site.write("b.tdms", &same_size);
    site.ingest(&[]).exits(0);
    let mut kept: Vec<_> =
        site.files("lake/raw").iter().map(|path| std::fs::read(path).unwrap()).collect();
    kept.sort();
    assert!(kept == [same_size, bytes]);
    site.delete("a.tdms");
    site.ingest(&["--set", "tdms.previews=false"]).exits(0).says("2 reprocessed");
    std::fs::write(&raw, [recording(&[6, 6]), vec![0; 9 << 20]].concat()).unwrap();
    site.ingest(&["--set", "tdms.previews=true"]).exits(1).says("is damaged");
    assert_eq!(site.sql("SELECT sum(v) FROM tdms_g"), "3");
}

#[test]
fn a_time_without_a_zone_stays_without_one_and_nanoseconds_are_kept() {
    let site = Site::new();
    site.columns("a", json!([["local", "local-time", [1]], ["instant", "instant", [1]]]));
    site.puppet(&[]).exits(0);
    assert_eq!(
        site.sql("SELECT local, instant FROM t"),
        "1970-01-01T00:00:00.000001,1970-01-01T00:00:00.000001Z"
    );
    site.write("b.tdms", recording(&[1]));
    site.ingest(&[]).exits(0);
    assert_eq!(
        site.sql("SELECT time, time_ns FROM tdms_g"),
        "2018-06-05T15:24:17Z,1528212257000000001"
    );
}

#[test]
fn statistics_never_hide_a_nan() {
    let site = Site::new();
    site.columns(
        "a",
        json!([
            ["x", "float64", [1, "NaN", 2]],
            ["same", "float32", [1, "NaN", 1]],
            ["y", "float64", [1, 2, 3]]
        ]),
    );
    site.puppet(&[]).exits(0);
    for filter in ["x > 100", "x = 'NaN'::double", "same != 1", "isnan(x)"] {
        assert_eq!(site.sql(&format!("SELECT y FROM t WHERE {filter}")), "2.0", "{filter}");
    }
    let log = std::fs::read_to_string(&site.files("lake/tables/t/_delta_log")[0])
        .unwrap()
        .replace('\\', "");
    assert!(log.contains(r#""y":3.0},"minValues""#) && !log.contains(r#""x":2.0"#), "{log}");
}

#[test]
fn a_query_reads_only_the_columns_and_row_groups_that_it_needs() {
    let site = Site::new();
    for value in [1.5, 2.5] {
        site.write(&format!("{value}.tdms"), recording(&[value]));
        site.ingest(&[]).exits(0);
    }
    let plan = site.sql("EXPLAIN ANALYZE SELECT sample FROM tdms_g WHERE v > 2");
    assert!(
        plan.contains("projection=[sample, v]")
            && plan.contains("row_groups_pruned_statistics=2 total → 1 matched"),
        "{plan}"
    );
}

#[test]
fn a_file_of_thousands_of_channels_is_one_wide_table() {
    let site = Site::new();
    let add = |segment: Segment, number: i16| {
        segment.channel("g", &number.to_string(), &[number, -number])
    };
    site.write("a.tdms", (0..3000).fold(Segment::new().interleaved(true), add).bytes());
    site.ingest(&[]).exits(0);
    assert_eq!(site.sql("SELECT n1, n2999 FROM tdms_g"), "1,2999 | -1,-2999");
}

#[test]
fn a_recording_too_large_to_read_at_once_gives_every_value() {
    let site = Site::new();
    let segment = |second: i64| {
        let values: Vec<i64> = (second * 999..(second + 1) * 999).collect();
        Segment::new()
            .interleaved(second % 3 == 0)
            .channel("g", "a", &values)
            .channel("g", "b", &values)
    };
    site.write("a.tdms", tdms_writer::file((0..150).map(segment)));
    site.ingest(&[]).exits(0);
    assert_eq!(site.sql("SELECT count(*) FROM tdms_g WHERE a = sample AND b = sample"), "149850");
}
