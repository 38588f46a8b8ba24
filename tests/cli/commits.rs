//! Versions: when they are made, what they hold, and what survives a crash or a race.

use std::fs;
use std::process::{Child, Stdio};

use fieldlake::digest::Digest;
use serde_json::{Value, json};

use crate::site::{PUPPET, Ran, Site, recording};

fn record_path(site: &Site, version: u64) -> std::path::PathBuf {
    site.path(&format!("lake/ledger/{version:020}.json"))
}

fn spawn(site: &Site, args: &[&str]) -> Child {
    site.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn with_files(count: i32) -> Site {
    let site = Site::new();
    (0..count).for_each(|number| site.write(&format!("{number:03}.tdms"), recording(&[number])));
    site
}

#[test]
fn a_long_run_commits_as_it_goes_and_every_version_stays_whole() {
    let site = with_files(35);
    site.ingest(&["--commit-every", "0"]).exits(0).says("35 delivered").says("version 35");
    let counts = "SELECT count(*), (SELECT count(*) FROM tdms_channels) c, (SELECT count(*) FROM _inputs) i FROM tdms_g";
    let check = || {
        for version in ["1", "32", "35"] {
            assert_eq!(site.sql_with(counts, &["--at", version]), [version; 3].join(","));
        }
    };
    check();
    // The hint and the saved sum only save time.
    for derived in
        site.files("lake/ledger/sums").into_iter().chain([site.path("lake/ledger/newest.json")])
    {
        fs::write(derived, "damaged").unwrap();
    }
    check();
}

#[cfg(unix)]
#[test]
fn ctrl_c_commits_the_finished_inputs() {
    let site = Site::new();
    site.columns("a", json!([["n", "int32", [1]]]));
    // Once its raw copy is begun, the run is past the first input and stuck in this one.
    site.write("b.puppet", format!("[\"loop\"]{}", " ".repeat(9 << 20)));
    let child = spawn(
        &site,
        &["ingest", "data", "--chain", PUPPET, "--as", "t", "--jobs", "1", "--time-limit", "1000"],
    );
    while !site.files("lake/raw").iter().any(|file| file.to_string_lossy().contains(".incoming")) {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    Ran::from(child.wait_with_output().unwrap())
        .exits(1)
        .says("1 delivered, 1 left for the next run");
    assert_eq!((&*site.sql("SELECT n FROM t"), &*site.inputs()), ("1", "a.puppet,delivered"));
}

#[test]
fn racing_writers_deliver_each_input_once() {
    let site = with_files(12);
    for factor in [1, 10] {
        (0..12).for_each(|number| {
            site.write(&format!("{number:03}.tdms"), recording(&[number * factor]))
        });
        let writers = ["0", "0", "100"]
            .map(|every| spawn(&site, &["ingest", "data", "--commit-every", every]));
        writers
            .into_iter()
            .for_each(|writer| drop(Ran::from(writer.wait_with_output().unwrap()).exits(0)));
        assert_eq!(
            site.sql("SELECT count(*), sum(v), (SELECT count(*) FROM tdms_channels) c FROM tdms_g"),
            format!("12,{},12", 66 * factor)
        );
    }
}

#[test]
fn a_writer_that_lost_a_race_redoes_what_changed_under_it() {
    use fieldlake::engine::{Ingest, Options, Progress, ingest};

    /// Once the run has read the old bytes, changes the file and has another writer commit it.
    struct Rival(Site, std::sync::Once);
    impl Progress for Rival {
        fn input_done(&self) {
            self.1.call_once(|| {
                self.0.write("000.tdms", recording(&[100]));
                self.0.run(&["ingest", "data/000.tdms"]).exits(0);
            });
        }
    }

    let rival = std::sync::Arc::new(Rival(with_files(2), std::sync::Once::new()));
    let site = &rival.0;
    let (paths, cache) = (vec![site.path("data")], Some(Site::cache()));
    let options = Options { cache, threads: 1, progress: rival.clone(), ..Options::default() };
    let request = Ingest { paths, options, ..Ingest::default() };
    assert!(ingest(&site.path("lake"), &request).unwrap().succeeded());
    assert_eq!(site.sql("SELECT v FROM tdms_g ORDER BY v"), "1 | 100");
    assert_eq!(site.inputs(), "000.tdms,delivered | 001.tdms,delivered");
}

#[test]
fn a_record_holds_the_digest_of_the_one_before_and_nothing_about_single_inputs() {
    let site = with_files(1);
    site.ingest(&["--jobs", "1"]).exits(0);
    (1..100).for_each(|number| site.write(&format!("{number:03}.tdms"), recording(&[number])));
    site.ingest(&["--jobs", "1"]).exits(0);
    let [first, second] = [1, 2].map(|version| fs::read(record_path(&site, version)).unwrap());
    assert!(second.len() < first.len());
    assert_eq!(
        serde_json::from_slice::<Value>(&second).unwrap()["previous"],
        Digest::sha256(&first).to_string()
    );

    fs::write(record_path(&site, 1), [&first[..], b" "].concat()).unwrap();
    site.run(&["tables"]).exits(2).says("00001.json is damaged");
}

#[test]
fn delta_logs_that_a_crash_left_out_or_that_were_lost_are_written_again() {
    let site = with_files(3);
    site.ingest(&["--commit-every", "0"]).exits(0);
    let contents = || {
        site.files("lake/tables")
            .into_iter()
            .map(|path| (fs::read(&path).unwrap(), path))
            .collect::<Vec<_>>()
    };
    let before = contents();
    fs::remove_dir_all(site.path("lake/tables/_inputs/_delta_log")).unwrap();
    fs::remove_file(site.files("lake/tables/tdms_g/_delta_log").pop().unwrap()).unwrap();
    let damaged = site.files("lake");
    assert_eq!(site.sql("SELECT count(*) FROM tdms_g JOIN _inputs USING (_input)"), "3");
    assert_eq!(site.files("lake"), damaged, "a reader writes nothing");
    site.ingest(&[]).exits(0).says("Nothing to commit");
    assert!(contents() == before);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let site = with_files(1);
    site.ingest(&[]).exits(0);
    fs::write(record_path(&site, 2), json!({"format": 2, "engine": "fieldlake 9.0.0"}).to_string())
        .unwrap();
    for command in [&["tables"][..], &["log"], &["ingest", "data"]] {
        site.run(command).exits(2).says("is in format 2").says("fieldlake 9.0.0");
    }
}
