//! Files that overlap: the history keeps every delivery, and the view the newest row for each key.

use std::collections::BTreeMap;

use serde_json::json;

use crate::site::Site;

const NEWEST: &str = "SELECT cow, kg FROM milk ORDER BY 1, 2";

fn site(keys: &str) -> Site {
    let site = Site::new();
    site.pipeline(&format!(
        "sources:\n  milk:\n    files: '*.puppet'\n    chain: [{{use: puppet.wasm}}]\n{keys}"
    ));
    site
}

fn night(site: &Site, name: &str, rows: &[(Option<i32>, i32)]) {
    let (cows, kg): (Vec<_>, Vec<_>) = rows.iter().copied().unzip();
    site.columns(name, json!([["Cow", "int32", cows], ["kg", "int32", kg]]));
}

#[test]
fn a_file_overwritten_each_night_loses_no_day_and_its_newest_rows_count() {
    let site = site("    key: [cow]\ntables:\n  total: {sql: SELECT sum(kg) FROM milk}\n");
    night(&site, "day", &[(Some(1), 10), (Some(2), 20), (Some(2), 21), (None, 5), (None, 5)]);
    site.run(&["run"]).exits(0);
    assert_eq!(site.sql(NEWEST), "1,10 | 2,21 | ,5 | ,5");
    night(&site, "day", &[(Some(2), 22), (Some(3), 30)]);
    site.run(&["run"]).exits(0);
    // The same bytes with new times.
    night(&site, "day", &[(Some(2), 22), (Some(3), 30)]);
    site.run(&["run"]).exits(0).says("Nothing to commit");
    assert_eq!(site.sql(NEWEST), "1,10 | 2,22 | 3,30 | ,5 | ,5");
    assert_eq!(site.sql("SELECT count(*), (SELECT * FROM total) FROM milk_history"), "7,72");
    assert_eq!(site.schema("milk_history"), "cow:int32 kg:int32 _row:int64");

    site.edit("puppet.wasm}", "puppet.wasm, with: {unit: g}}");
    site.run(&["run"]).exits(0).says("reprocessed");
    assert_eq!(site.sql(NEWEST), "1,10 | 2,22 | 3,30 | ,5 | ,5");
    site.run(&["replay"]).exits(0);
    site.run(&["export", "out"]).exits(0);
    site.run(&["replay", "--lake", "out"]).exits(0);
}

#[test]
fn a_step_that_reads_the_newest_rows_does_not_run_for_another_sources_files() {
    let site = site(
        "    key: [cow]\n  other: {files: 'other/*', chain: [{use: puppet.wasm}]}\ntables:\n  all_milk: {sql: SELECT * FROM milk}\n",
    );
    night(&site, "b", &[(Some(3), 30), (Some(1), 10)]);
    night(&site, "a", &[(Some(1), 9), (Some(2), 20)]);
    night(&site, "other/0", &[(None, 0)]);
    assert_eq!(site.steps(0), "all_milk:ran");
    (1..40).for_each(|number| night(&site, &format!("other/{number}"), &[(None, number)]));
    assert_eq!((site.steps(0), site.state("all_milk")), (String::new(), json!("current")));
    site.run(&["replay"]).exits(0);
    site.run(&["replay", "--into", "rebuilt"]).exits(0);
}

#[test]
fn a_key_can_be_given_and_taken_away_later() {
    let site = site("");
    night(&site, "a", &[(Some(1), 10)]);
    night(&site, "b", &[(Some(1), 11)]);
    for (before, key, rows) in [
        ("chain:", "", "1,10 | 1,11"),
        ("chain:", "key: [cow]\n    ", "1,11"),
        ("key: [cow]\n    chain:", "", "1,10 | 1,11"),
        ("chain:", "key: [cow]\n    ", "1,11"),
    ] {
        site.edit(before, &format!("{key}chain:"));
        site.run(&["run"]).exits(0);
        assert_eq!((site.sql(NEWEST), site.state("milk")), (rows.into(), json!("current")));
    }
    site.edit("[cow]", "[cows]");
    site.run(&["run"]).exits(1).says("lacks the column `cows`").says("did you mean `cow`?");
}

#[test]
fn a_file_that_lacks_a_column_is_held_and_a_late_release_is_not_newer() {
    let site = site("    key: [cow]\n");
    night(&site, "a", &[(Some(1), 10)]);
    site.columns("b", json!([["cow", "int32", [1]]]));
    site.run(&["run"]).exits(1).says("it lacks \"kg\"");
    site.delete("b.puppet");

    let grams = json!([["cow", "int32", [1, 2]], ["kg", "int32", [11, 20], "g"]]);
    site.columns("day", grams);
    site.run(&["run"]).exits(1);
    site.run(&["held"]).exits(0).says("day.puppet").says("2 inputs held");
    night(&site, "day", &[(Some(1), 12)]);
    site.run(&["run"]).exits(0);
    assert_eq!(site.sql(NEWEST), "1,12");
    site.run(&["held"]).exits(0).says("held and then overwritten");
    // With one unit for all, the night that was overwritten fits too.
    site.run(&["remove", "--failed"]).exits(0);
    site.edit("puppet.wasm}", "puppet.wasm, with: {unit: kg}}");
    site.run(&["run"]).exits(0);
    assert_eq!(site.sql(NEWEST), "1,12 | 2,20");
    site.run(&["held"]).exits(0).says("No input is held");
    site.run(&["replay"]).exits(0);
}

#[test]
fn a_decoders_key_holds_for_ingest_and_captures_must_be_placed() {
    let site = Site::new();
    let file = |name: &str, made: i32, kg: i32| {
        let columns =
            json!([["cow", "int32", [1]], ["made", "int32", [made]], ["kg", "int32", [kg]]]);
        site.script(name, json!([{"key": [["cow"], "made"]}, {"emit": ["", columns]}]));
    };
    file("north/day", 2, 12);
    site.puppet(&["--lake", "ingested"]).exits(0).says("FROM t t");
    file("south/day", 1, 11);
    site.puppet(&["--lake", "ingested"]).exits(0);
    assert_eq!(site.sql_with("SELECT kg FROM t", &["--lake", "ingested"]), "12");

    site.pipeline(
        "sources:\n  milk:\n    files: '{farm}/*.puppet'\n    chain: [{use: puppet.wasm}]\n",
    );
    site.run(&["run"]).exits(1).says("write `key: [farm]`");
    site.edit("chain:", "key: [farm]\n    chain:");
    site.run(&["run"]).exits(0);
    assert_eq!(site.sql("SELECT farm, kg FROM milk ORDER BY 1"), "north,12 | south,11");
}

#[test]
fn random_nights_give_the_rows_of_a_simple_model() {
    let (site, mut rng) = (site("    key: [cow]\n"), fastrand::Rng::with_seed(9));
    let (mut model, mut kg) = (BTreeMap::new(), 0..);
    for _ in 0..5 {
        for name in ["a", "b", "c"]
            .into_iter()
            .filter(|name| *name == "b" || rng.bool())
            .collect::<Vec<_>>()
        {
            let rows: Vec<_> =
                (0..rng.usize(1..6)).map(|_| (Some(rng.i32(0..8)), kg.next().unwrap())).collect();
            night(&site, name, &rows);
            model.extend(rows);
        }
        site.run(&["run"]).exits(0);
        let rows: Vec<String> =
            model.iter().map(|(cow, kg)| format!("{},{kg}", cow.unwrap())).collect();
        assert_eq!(site.sql(NEWEST), rows.join(" | "));
    }
}

#[test]
fn a_query_of_the_view_gives_the_rows_that_its_sql_gives() {
    let site = site(
        "    key: [cow, pen]\n    newest_by: seen\ntables:\n  stored: {sql: SELECT * FROM milk}\n",
    );
    let (mut rng, mut kg) = (fastrand::Rng::with_seed(4), 0..);
    for name in ["c", "a", "d", "b"] {
        let mut column = |below| {
            Vec::from_iter((0..150).map(|_| rng.i32(-1..below)).map(|it| (it >= 0).then_some(it)))
        };
        let pens =
            Vec::from_iter(column(3).into_iter().map(|pen| pen.map(|pen| format!("p{pen}"))));
        let kg = Vec::from_iter(kg.by_ref().take(150));
        let columns = json!([
            ["cow", "int32", column(40)],
            ["pen", "text", pens],
            ["seen", "int32", column(3)],
            ["kg", "int32", kg]
        ]);
        site.columns(name, columns);
        site.run(&["run"]).exits(0);
    }
    for filter in
        ["true", "cow = 7", "seen = 1", "pen = 'p1' AND kg > 300", "pen IS NULL", "cow > seen"]
    {
        let rows = |table| {
            site.sql(&format!("SELECT kg, cow, pen, seen FROM {table} WHERE {filter} ORDER BY 1"))
        };
        assert!(rows("stored").contains('|'), "{filter}");
        assert_eq!(rows("milk"), rows("stored"), "{filter}");
    }
    assert_eq!(site.sql("SELECT count(*) FROM milk"), site.sql("SELECT count(*) FROM stored"));
}

#[test]
fn metadata_is_shown_and_exported_and_reprocesses_nothing() {
    let site = site("    key: [cow]\n");
    night(&site, "a", &[(Some(1), 10)]);
    site.run(&["run"]).exits(0);
    site.edit("key:", "metadata:\n      provider: {system: Parlour}\n      structure: {KG: {description: Milk, unit: kg, example: 9}}\n    key:");
    site.run(&["run"]).exits(0).says("1 unchanged").says("Committed");
    site.run(&["tables", "milk"]).exits(0).says("Key: cow").says("system: Parlour").says("Milk");
    site.run(&["export", "out"]).exits(0);
    let package: serde_json::Value =
        serde_json::from_slice(&std::fs::read(site.path("out/datapackage.json")).unwrap()).unwrap();
    let milk = package["resources"]
        .as_array()
        .unwrap()
        .iter()
        .find(|own| own["name"] == "milk_history")
        .unwrap();
    assert_eq!(milk["fieldlake:metadata"]["provider"]["system"], "Parlour");
    assert_eq!(
        [&milk["schema"]["fields"][2]["description"], &milk["schema"]["fields"][2]["unit"]],
        ["Milk", "kg"]
    );
}

#[test]
fn a_renamed_or_rotated_file_is_no_newer_and_bytes_that_come_back_are() {
    let site =
        site("    key: [cow]\ntables:\n  stored: {sql: SELECT kg FROM milk WHERE cow = 1}\n");
    let counts = |kg: &str| {
        site.run(&["run"]).exits(0);
        assert_eq!(
            [site.sql("SELECT kg FROM milk WHERE cow = 1"), site.sql("SELECT * FROM stored")],
            [kg; 2]
        );
    };
    night(&site, "first", &[(Some(1), 1)]);
    counts("1");
    night(&site, "day", &[(Some(1), 2), (Some(2), 2)]);
    counts("2");
    site.rename("first.puppet", "renamed.puppet");
    counts("2");
    site.rename("day.puppet", "yesterday.puppet");
    for kg in [3, 4, 3] {
        night(&site, "day", &[(Some(1), kg), (Some(kg), kg)]);
        counts(&kg.to_string());
    }
    let before = site.sql(NEWEST);
    site.run(&["remove", "data/day.puppet"]).exits(0);
    counts("2");
    site.run(&["remove", "--undo", "data/day.puppet"]).exits(0);
    counts("3");
    assert_eq!(site.sql(NEWEST), before);
    site.run(&["replay", "--table", "milk"]).exits(0);
    site.run(&["verify"]).exits(0);
}

#[test]
fn an_earlier_nights_warning_is_not_told_again() {
    let site = site("    key: [cow]\n");
    for cow in [1, 2] {
        let rows = json!({"emit": ["", [["cow", "int32", [cow]]]]});
        site.script("day", json!([{"warn": format!("night {cow}")}, rows]));
        let told = site.run(&["run"]).exits(0).says(&format!("night {cow}")).err;
        assert_eq!(told.matches("night").count(), 1);
    }
}
