//! The binary under a real `kill -9` and a real Ctrl-C.

use std::process::Command;
use std::time::Duration;

use fieldlake::lake::Lake;
use serde_json::json;

use super::witness::{collect, verified};
use super::{Running, assert_holds, large, script};
use crate::site::{Ran, Site};

fn signal(running: Running, name: &str) -> Ran {
    let line = format!("kill -{name} {}", running.0.as_ref().unwrap().id());
    assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    running.end()
}

fn gc(site: &Site) -> Vec<String> {
    collect(site, || drop(site.run(&["gc", "--min-age", "0"]).exits(0)))
}

/// Version 1 has half of the files. Each later one replaces or adds the next file.
fn kill_again_and_again(seed: u64, files: u64) {
    let (site, mut rng) = (Site::new(), fastrand::Rng::with_seed(seed));
    let (folder, path) = (site.path("lake"), |nth| format!("{nth:03}.puppet"));
    (0..files / 2).for_each(|nth| site.write(&path(nth), script(nth as i64 + 1)));
    site.puppet(&[]).exits(0);
    (0..files).for_each(|nth| site.write(&path(nth), script(nth as i64 + 1000)));
    // No run gets past this one, so every kill finds it alive.
    site.write("last.puppet", large(r#"["loop"]"#));

    let lake = Lake::open(&folder).unwrap();
    let check = || {
        let done = lake.snapshot(None).unwrap().version - 1;
        let script = |nth| (path(nth), nth as i64 + if nth < done { 1000 } else { 1 });
        assert_holds(&verified(&folder), (0..done.max(files / 2)).map(script));
        done
    };
    let mut done = 0;
    while done < files {
        let mut running = Running::ingest(&site, &["data"]);
        let record = folder.join(format!("ledger/{:020}.json", done + 2));
        running.reach(|| record.exists());
        // From just after one commit point to some way into later commits.
        std::thread::sleep(Duration::from_micros(rng.u64(..400).pow(2)));
        signal(running, "KILL").exits(-1);
        done = check();
    }
    let earlier = site.files("lake/raw");
    let mut running = Running::ingest(&site, &["data"]);
    running.reach(|| site.files("lake/raw") != earlier);
    signal(running, "KILL").exits(-1);

    assert!(gc(&site).iter().any(|path| path.contains(".incoming#")));
    site.delete("last.puppet");
    site.puppet(&[]).exits(0).says("Nothing to commit");
    assert_eq!(check(), files);
    site.run(&["replay"]).exits(0);
}

#[test]
fn a_killed_run_leaves_a_whole_version_and_gc_takes_the_rest() {
    kill_again_and_again(0, 10);
}

#[test]
#[ignore = "takes minutes"]
fn so_do_many_killed_runs() {
    (1..4).for_each(|seed| kill_again_and_again(seed, 40));
}

#[test]
fn ctrl_c_during_a_step_commits_the_steps_before_it() {
    let site = Site::new();
    site.pipeline(
        "
sources:
  t: {files: '*.puppet', chain: [{use: puppet.wasm}]}
tables:
  quick: {sql: SELECT count(*) AS n FROM t}
  slow: {sql: 'SELECT max(a.n + b.n + c.n + q.n) AS n FROM t a, t b, t c, quick q'}
  then: {sql: SELECT n + 1 AS n FROM slow}
",
    );
    site.script("a", json!([{"emit": ["", [["n", "int64", Vec::from_iter(0..5000)]]]}]));
    let mut running = Running::start(&site, &["run"]);
    let is_whole = |file: &std::path::PathBuf| file.extension().is_some_and(|end| end == "parquet");
    running.reach(|| site.files("lake/tables/quick").iter().any(is_whole));
    signal(running, "INT").exits(1);

    let contents = verified(&site.path("lake"));
    assert_eq!(contents["quick"][""], ["5000"]);
    assert_eq!(Vec::from_iter(contents["_derivations"].keys()), ["quick"]);
    assert!(!contents.contains_key("slow"));
    gc(&site);

    site.columns("a", json!([["n", "int64", [1, 2]]]));
    assert_eq!(site.steps(0), "quick:ran slow:ran then:ran");
    let contents = verified(&site.path("lake"));
    assert_eq!(contents["t"]["a.puppet"], ["1", "2"]);
    assert_eq!(contents["then"][""], ["9"]);
}
