//! A pipeline's SQL and model steps: what runs again, what stops, and what is recorded.

use std::fs;

use serde_json::json;

use crate::site::{Site, recording};

/// Its steps are written against the order that they must run in.
fn study() -> Site {
    let site = Site::new();
    site.write("a.tdms", recording(&[1.0, 3.0]));
    site.write("b.tdms", recording(&[5.0]));
    site.pipeline(
        "
sources:
  plate: {files: '{bird}.tdms', chain: [{use: tdms}]}
tables:
  a_count: {sql: SELECT count(*) AS n FROM peaks}
  peaks: {sql: 'SELECT bird, max(v) AS y FROM plate_g GROUP BY bird'}
  birds: {sql: SELECT DISTINCT bird FROM plate_g}
views:
  heavy: SELECT * FROM peaks WHERE y > 0
models:
  mean: {use: averager.wasm, train: heavy, predict: birds}
",
    );
    assert_eq!(
        site.steps(0),
        "birds:ran peaks:ran a_count:ran heavy:ran mean:ran mean_predictions:ran"
    );
    site
}

#[test]
fn only_what_changed_runs_again() {
    let site = study();
    assert_eq!(
        site.sql("SELECT y, (SELECT rows FROM mean_fit) FROM mean_predictions"),
        "4.0,2 | 4.0,2"
    );
    assert_eq!((site.steps(0), site.version()), (String::new(), 2));

    // The same peaks again leave all that follows them alone.
    site.write("a.tdms", recording(&[2.0, 3.0]));
    assert_eq!(site.steps(0), "birds:ran peaks:ran");
    site.write("a.tdms", recording(&[7.0]));
    assert_eq!(site.steps(0), "birds:ran peaks:ran a_count:ran mean:ran mean_predictions:ran");
    site.edit("y > 0", "y > 6");
    assert_eq!(site.steps(0), "heavy:ran mean:ran mean_predictions:ran");
    site.edit("DISTINCT bird FROM plate_g", "1 AS bird");
    assert_eq!(site.steps(0), "birds:ran mean_predictions:ran");
    assert_eq!(site.sql("SELECT y FROM mean_predictions"), "7.0");
    assert_eq!(site.sql_with("SELECT bird FROM heavy ORDER BY 1", &["--at", "2"]), "a | b");
}

#[test]
fn a_model_is_stored_with_what_it_was_trained_on() {
    let site = study();
    let model = site.sql("SELECT model FROM _derivations WHERE name = 'mean'");
    assert_eq!(fs::read(site.path(&format!("lake/models/{model}"))).unwrap(), 4f64.to_le_bytes());
    let steps = site.run(&["log", "--json"]).exits(0).json()[0]["steps"].clone();
    let [mean, predictions] = ["mean", "mean_predictions"].map(|name| &steps[name]);
    assert_eq!((&mean["reads"], &predictions["model"]), (&json!({"peaks": 0}), &json!(model)));
    assert_eq!(mean["views"]["heavy"], "SELECT * FROM peaks WHERE y > 0");
    assert!(mean["engine"].as_str().unwrap().starts_with("DataFusion "));
    let plugin = mean["chain"][0]["sha256"].as_str().unwrap();
    assert!(site.path(&format!("lake/plugins/{plugin}.wasm")).exists());
}

#[test]
fn a_failed_step_stops_only_what_reads_it_and_its_old_rows_stay_stale() {
    let site = study();
    site.edit("max(v)", "max(w)");
    site.write("c.tdms", recording(&[9.0]));
    let stopped =
        "peaks:failed a_count:blocked heavy:blocked mean:blocked mean_predictions:blocked";
    assert_eq!(site.steps(1), format!("birds:ran {stopped}"));
    assert_eq!(site.sql("SELECT count(*) AS n, (SELECT count(*) FROM birds) FROM peaks"), "2,3");
    assert_eq!(
        ["peaks", "mean_fit", "birds"].map(|table| site.state(table)),
        ["stale", "stale", "current"]
    );
    let version = site.version();
    site.run(&["run"])
        .exits(1)
        .says("table peaks (fieldlake.yaml, line 6")
        .says("No field named w");
    assert_eq!(site.version(), version);

    site.edit("max(w)", "max(v)");
    site.steps(0);
    assert_eq!(
        (site.sql("SELECT n FROM a_count"), site.state("heavy")),
        ("3".into(), json!("current"))
    );
}

#[test]
fn a_failed_input_stops_no_step_and_an_empty_optional_source_is_no_failure() {
    let site = study();
    site.write("c.tdms", recording(&[9.0]));
    site.write("d.tdms", "not a recording");
    site.edit(
        "tables:",
        "  camera: {files: 'camera/*', optional: true, chain: [{use: tdms}]}\ntables:\n  frames: {sql: SELECT * FROM camera_g}",
    );
    assert!(site.steps(1).contains("frames:skipped"));
    assert_eq!(site.sql("SELECT n FROM a_count"), "3");
    site.delete("d.tdms");
    assert_eq!(site.steps(0), "frames:skipped");
    site.write("camera/x", "not a recording");
    assert_eq!(site.steps(1), "frames:blocked");
}

#[test]
fn what_leaves_the_pipeline_keeps_its_tables_and_cannot_be_read_by_a_step() {
    let site = study();
    let whole = fs::read(site.path("fieldlake.yaml")).unwrap();
    site.pipeline("tables:\n  birds: {sql: SELECT DISTINCT bird FROM plate_g}");
    site.run(&["run"]).exits(2).says("`plate_g` is retired");
    site.pipeline("views:\n  peaks: SELECT 1 AS one");
    site.run(&["run"]).exits(0).says("`plate` is no longer in the pipeline");
    assert_eq!(
        ["plate_g", "mean_fit", "peaks"].map(|table| site.state(table)),
        ["retired", "retired", "current"]
    );
    assert_eq!(site.sql("SELECT count(*), max(one) FROM plate_g, peaks"), "3,1");

    fs::write(site.path("fieldlake.yaml"), whole).unwrap();
    site.steps(0);
    assert_eq!(["plate_g", "mean_fit"].map(|table| site.state(table)), ["current"; 2]);
    assert_eq!(site.sql("SELECT y FROM peaks ORDER BY 1"), "3.0 | 5.0");
}

#[test]
fn a_result_keeps_its_values_and_units_or_is_refused() {
    let site = study();
    site.edit(
        "tables:",
        "tables:
  kinds:
    sql: |
      SELECT _input, time, v AS \"Peak (V)\", v * 2, row_number() OVER () AS n, NULL AS none, [v] AS list,
             CAST(1.5 AS DECIMAL(4, 2)) AS price, to_timestamp(1) AS clock
      FROM plate_g
  empty: {sql: SELECT v FROM plate_g WHERE false, chain: [{use: doubler.wasm, keep: true}]}
  doubled: {sql: 'SELECT time_s, v FROM plate_g', chain: [{use: doubler.wasm}]}
  fine: {sql: SELECT to_timestamp_nanos(1)}
  span: {sql: SELECT time - time AS wait FROM plate_g}",
    );
    site.run(&["run"]).exits(1).says("it has nanoseconds").says("column \"wait\"");
    assert_eq!(
        site.schema("kinds"),
        "_input:int64 time:instant peak_v:float64 plate_g_v_int64_2:float64 n:int64 none:unknown \
         list:list<float64> price:float64 clock:local-time"
    );
    let unit = |table, index: usize| {
        site.run(&["tables", table, "--json"]).json()["columns"][index]["unit"].clone()
    };
    assert_eq!(
        [unit("kinds", 2), unit("kinds", 3), unit("peaks", 1)],
        [json!("V"), json!(null), json!("V")]
    );
    assert_eq!(
        site.sql("SELECT path, peak_v FROM kinds JOIN _inputs USING (_input) WHERE n = 3"),
        "b.tdms,5.0"
    );
    assert_eq!(site.sql("SELECT time_s, v FROM doubled"), "0.0,2.0 | 0.5,6.0 | 0.0,10.0");
    assert_eq!([site.schema("empty"), site.schema("empty_before_doubler")], ["v:float64"; 2]);
}

#[test]
fn a_step_never_overwrites_anothers_table() {
    let site = study();
    site.edit("tables:", "tables:\n  plate_g: {sql: SELECT 1}");
    site.run(&["run"]).exits(2).says("belongs to source `plate`");
    site.run(&["run", "--lake", "fresh"]).exits(1).says("would take the place of");
    assert_eq!(site.sql_with("SELECT count(*) FROM plate_g", &["--lake", "fresh"]), "3");
}

#[test]
fn steps_give_the_same_bits_however_the_lake_came_to_be() {
    let (site, mut rng) = (Site::new(), fastrand::Rng::with_seed(16));
    site.pipeline(
        "
sources:
  s: {files: '{name}.tdms', chain: [{use: tdms}]}
tables:
  sums: {sql: 'SELECT sum(v), avg(v) FROM (SELECT v FROM s_g UNION ALL SELECT v / 3 FROM s_g WHERE v > 0)'}
  same: {sql: 'SELECT name, v FROM s_g'}
",
    );
    for _ in 0..4 {
        for _ in 0..4 {
            let values: Vec<f64> = (0..rng.usize(1..6000))
                .map(|_| (rng.f64() - 0.5) * 10f64.powi(rng.i32(..1) % 9))
                .collect();
            site.write(&format!("{}.tdms", rng.u8(..10)), recording(&values));
        }
        site.run(&["run", "--jobs", "3"]).exits(0);
    }
    site.run(&["run", "--jobs", "1", "--lake", "fresh"]).exits(0);
    let digests = "SELECT outputs FROM _derivations";
    assert_eq!(site.sql(digests), site.sql_with(digests, &["--lake", "fresh"]));
    assert!(
        site.sql("SELECT * FROM same") == site.sql("SELECT name, v FROM s_g ORDER BY name, sample")
    );
}

#[test]
fn racing_runs_make_each_table_once() {
    let site = study();
    site.write("c.tdms", recording(&[9.0]));
    let spawn = |_| site.command(&["run"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    assert!([0; 3].map(spawn).iter_mut().all(|run| run.wait().unwrap().success()));
    assert_eq!((site.sql("SELECT count(*) FROM peaks"), site.version()), ("3".into(), 4));
}

#[test]
fn a_step_cannot_read_a_column_or_a_table_that_nothing_makes_any_more() {
    let site = Site::new();
    site.write("a.csv", "k,v\n1,10\n");
    site.pipeline(
        "
sources:
  s: {files: a.csv, chain: [{use: tabular}, {use: features, keep: true}]}
tables:
  t: {sql: SELECT avg(v) FROM s}",
    );
    site.steps(0);
    site.write("a.csv", "k,w\n1,10\n");
    site.run(&["run"]).exits(1).says("No field named v");
    site.edit("avg(v)", "avg(w)");
    site.edit(", keep: true", "");
    site.run(&["run"]).exits(1).says("`s` no longer makes it");
    site.edit("features", "features, keep: true");
    assert_eq!((site.steps(0), site.state("s")), ("t:ran".into(), json!("current")));
}

#[test]
fn all_that_follows_a_changed_table_is_stale_until_the_next_run() {
    let site = Site::new();
    site.write("a.tdms", recording(&[1.0]));
    site.ingest(&[]).exits(0);
    site.pipeline("tables: {a: {sql: SELECT v FROM tdms_g}, b: {sql: SELECT * FROM a}}\nviews: {c: SELECT * FROM b}");
    site.steps(0);
    site.write("b.tdms", recording(&[2.0]));
    site.ingest(&[]).exits(0);
    assert_eq!(site.sql("SELECT state FROM _derivations"), "stale | stale | stale");
    site.steps(0);
    assert_eq!(site.state("c"), "current");
}

#[test]
fn a_view_tells_its_columns_apart_and_hides_no_table() {
    let site = study();
    site.edit("views:", "views:\n  both: SELECT * FROM peaks a JOIN peaks b ON a.y < b.y");
    site.steps(0);
    assert_eq!(site.sql("SELECT bird, bird_2, y_2 FROM both"), "a,b,5.0");
    site.edit("both:", "plate_channels:");
    site.run(&["run", "--lake", "fresh"]).exits(1).says("would take the place of");
}

#[test]
fn integers_do_not_wrap_round() {
    let site = Site::new();
    site.write("a.tdms", recording(&[50_000]));
    site.ingest(&[]).exits(0);
    assert_eq!(
        site.sql("SELECT v * v, sum(v * v - 1) + 1 FROM tdms_g GROUP BY v * v LIMIT 1 + 1"),
        "2500000000,2500000000"
    );
    site.run(&["sql", "SELECT v * v * v * v * v FROM tdms_g"]).exits(2).says("verflow");
}
