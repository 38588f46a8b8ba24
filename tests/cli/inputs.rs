//! What happens when files arrive, change, move, vanish and fail.

use std::fs;

use fieldlake::digest::Digest;
use serde_json::json;

use crate::site::{Site, recording};

const VALUES: &str = "SELECT path, v FROM tdms_g JOIN _inputs USING (_input) ORDER BY path, v";

#[test]
fn an_input_is_its_source_path_and_bytes() {
    let site = Site::new();
    site.write("a/x.tdms", recording(&[1]));
    site.write("b/x.tdms", recording(&[2]));
    for folder in ["data/a", "data/b"] {
        site.run(&["ingest", folder]).exits(0);
    }
    assert_eq!(site.sql(VALUES), "a/x.tdms,1 | b/x.tdms,2");

    let (path, sha256) = (site.path("data/a/x.tdms"), Digest::sha256(recording(&[1])));
    let whole =
        Digest::sha256([b"tdms\0", path.to_str().unwrap().as_bytes(), b"\0", &sha256.0].concat());
    let id = u64::from_be_bytes(whole.0[..8].try_into().unwrap()) >> 1;
    assert_eq!(
        site.sql(&format!("SELECT sha256 FROM _inputs WHERE _input = {id}")),
        sha256.to_string()
    );
}

#[test]
fn a_failed_input_gives_no_rows_is_kept_raw_and_stops_no_other() {
    let site = Site::new();
    let script = json!([{"emit": ["", [["n", "int32", [1]]]]}, {"fail": "no good"}]);
    site.script("a", script.clone());
    site.columns("b", json!([["n", "int32", [2]]]));
    site.puppet(&[])
        .exits(1)
        .says("data/a.puppet was not delivered\n  puppet 1.0.0: line 1: no good");
    assert_eq!(site.sql("SELECT n FROM t"), "2");
    assert_eq!(site.inputs(), "a.puppet,failed | b.puppet,delivered");

    let place =
        site.sql("SELECT raw_file, raw_offset FROM _inputs WHERE problems LIKE '%no good%'");
    let (file, offset) = place.split_once(',').unwrap();
    let pack = fs::read(site.path("lake").join(file)).unwrap();
    assert!(pack[offset.parse().unwrap()..].starts_with(script.to_string().as_bytes()));
    let mut archive = tar::Archive::new(&pack[..]);
    let mut names = archive
        .entries()
        .unwrap()
        .map(|entry| entry.unwrap().path().unwrap().display().to_string());
    assert!(names.any(|name| name == Digest::sha256(script.to_string()).to_string()));

    site.puppet(&[]).exits(1).says("no good").says("Nothing to commit");
    site.delete("a.puppet");
    site.puppet(&[]).exits(0);
}

#[test]
fn a_rerun_does_only_what_changed() {
    let site = Site::new();
    site.write("a.tdms", recording(&[1]));
    site.ingest(&[]).exits(0);
    let before = site.files("lake");
    site.ingest(&[]).exits(0).says("1 unchanged");
    site.write("a.tdms", recording(&[1]));
    site.ingest(&[]).exits(0).says("1 unchanged");
    assert_eq!(site.files("lake"), before);

    site.write("b.tdms", recording(&[2]));
    site.ingest(&[]).exits(0).says("1 delivered, 1 unchanged");
    assert_eq!(site.sql("SELECT path, version FROM _inputs ORDER BY path"), "a.tdms,1 | b.tdms,2");
}

#[test]
fn new_bytes_of_the_same_size_and_modification_time_are_noticed() {
    let site = Site::new();
    let path = site.path("data/a.tdms");
    site.write("a.tdms", recording(&[1]));
    let modified = path.metadata().unwrap().modified().unwrap();
    site.ingest(&[]).exits(0);
    site.write("a.tdms", recording(&[2]));
    fs::File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
    site.ingest(&[]).exits(0);
    assert_eq!(site.sql(VALUES), "a.tdms,2");
}

#[test]
fn a_file_that_changes_while_it_is_read_waits_for_the_next_run() {
    use fieldlake::engine::{Fate, Ingest, Options, Progress, ingest};

    /// Writes to the file whenever the run reports having read some of it.
    struct Meddler(std::path::PathBuf);
    impl Progress for Meddler {
        fn advance(&self, _: u64) {
            let mut file = fs::File::options().append(true).open(&self.0).unwrap();
            std::io::Write::write_all(&mut file, b" ").unwrap();
        }
    }

    let site = Site::new();
    site.write("a.tdms", [recording(&[1]), vec![0; 9 << 20]].concat());
    let progress = std::sync::Arc::new(Meddler(site.path("data/a.tdms")));
    let request = Ingest {
        paths: vec![site.path("data")],
        options: Options { progress, cache: Some(Site::cache()), ..Options::default() },
        ..Ingest::default()
    };
    let summary = ingest(&site.path("lake"), &request).unwrap();
    assert_eq!((summary.succeeded(), summary.version), (true, 0));
    assert_eq!(Vec::from_iter(summary.inputs), [(Fate::Waiting, 1)]);
    site.ingest(&[]).exits(0).says("1 delivered");
}

#[test]
fn new_bytes_replace_the_old_rows_and_the_summary_gives_both_counts() {
    let site = Site::new();
    site.write("a.tdms", recording(&[1, 2, 3]));
    site.write("b.tdms", recording(&[9]));
    site.ingest(&["--jobs", "1"]).exits(0);
    site.write("a.tdms", recording(&[4, 5]));
    site.ingest(&[]).exits(0).says("1 replaced (3 rows out, 2 in)");
    assert_eq!(site.sql(VALUES), "a.tdms,4 | a.tdms,5 | b.tdms,9");
    assert_eq!(site.sql("SELECT count(*) FROM tdms_channels"), "2");
    assert_eq!(site.sql("SELECT sum(row_count) FROM _outputs WHERE table_name = 'tdms_g'"), "3");
    assert_eq!(site.sql_with("SELECT sum(v) FROM tdms_g", &["--at", "1"]), "15");

    site.write("a.tdms", recording(&[1, 2, 3]));
    site.ingest(&[]).exits(0);
    assert_eq!(site.sql("SELECT sum(v), (SELECT count(*) FROM _inputs) i, (SELECT count(*) FROM _steps) FROM tdms_g"), "15,3,3");
}

#[test]
fn with_on_change_append_new_bytes_add_to_the_old_rows() {
    let site = Site::new();
    for (value, options) in [(1, &["--on-change", "append"][..]), (2, &[]), (1, &[])] {
        site.write("a.tdms", recording(&[value]));
        site.ingest(options).exits(0);
    }
    assert_eq!(site.sql(VALUES), "a.tdms,1 | a.tdms,2");
}

#[test]
fn only_success_replaces_and_runs_fail_until_the_file_is_mended() {
    let site = Site::new();
    for (mended, expected) in [(2, "a.tdms,2"), (1, "a.tdms,1")] {
        site.write("a.tdms", recording(&[1]));
        site.ingest(&[]).exits(0);
        site.write("a.tdms", "broken");
        for _ in 0..2 {
            site.ingest(&[]).exits(1).says("its earlier rows remain, marked stale");
        }
        assert_eq!(
            (&*site.sql(VALUES), &*site.inputs()),
            ("a.tdms,1", "a.tdms,stale | a.tdms,failed")
        );
        site.write("a.tdms", recording(&[mended]));
        site.ingest(&[]).exits(0);
        assert_eq!((&*site.sql(VALUES), &*site.inputs()), (expected, "a.tdms,delivered"));
    }
}

#[test]
fn a_vanished_file_keeps_its_rows_and_a_moved_one_is_not_doubled() {
    let site = Site::new();
    for (name, value) in [("gone.tdms", 1), ("old/moved.tdms", 2), ("renamed.tdms", 3)] {
        site.write(name, recording(&[value]));
    }
    site.ingest(&[]).exits(0);
    site.delete("gone.tdms");
    site.rename("old/moved.tdms", "new/moved.tdms");
    site.rename("renamed.tdms", "other.tdms");
    site.ingest(&[]).exits(0).says("2 moved");
    assert_eq!(site.sql(VALUES), "gone.tdms,1 | new/moved.tdms,2 | other.tdms,3");
    assert_eq!(site.sql("SELECT count(*), (SELECT count(*) FROM tdms_g) g FROM _inputs"), "3,3");

    site.write("old/moved.tdms", recording(&[2]));
    site.ingest(&[]).exits(0).says("1 skipped as a copy");
    assert_eq!(site.sql("SELECT count(DISTINCT _input) FROM _inputs"), "4");
}

#[test]
fn a_copy_is_skipped_for_as_long_as_its_original_stands() {
    let site = Site::new();
    for name in ["a/x.tdms", "b/x.tdms", "c/x.tdms", "c/y.tdms"] {
        site.write(name, recording(&[1]));
    }
    for _ in 0..2 {
        site.ingest(&[]).exits(0).says("2 skipped as copies");
        assert_eq!(site.sql(VALUES), "a/x.tdms,1 | c/y.tdms,1");
    }
    site.write("a/x.tdms", recording(&[2]));
    site.ingest(&[]).exits(0);
    assert_eq!(site.sql(VALUES), "a/x.tdms,2 | b/x.tdms,1 | c/y.tdms,1");
    site.delete("b/x.tdms");
    site.ingest(&[]).exits(0).says("1 moved");
    assert_eq!(site.sql(VALUES), "a/x.tdms,2 | c/x.tdms,1 | c/y.tdms,1");
}

/// After any changes and a run, each distinct file in the folder has its values in the table
/// exactly once, and no row is without its input.
#[test]
fn random_changes_to_a_folder_never_lose_or_double_a_file() {
    for seed in 0..4 {
        let (site, mut rng) = (Site::new(), fastrand::Rng::with_seed(seed));
        let mut folder = std::collections::BTreeMap::from([("first.tdms".to_string(), 9)]);
        site.write("first.tdms", recording(&[9]));
        for _ in 0..10 {
            for _ in 0..3 {
                let [from, to] = [(); 2].map(|()| format!("{}/{}.tdms", rng.u8(..3), rng.u8(..2)));
                match (rng.u8(..3), folder.get(&from).copied()) {
                    (0, Some(value)) if from != to => {
                        site.rename(&from, &to);
                        folder.remove(&from);
                        folder.insert(to, value);
                    }
                    (1, Some(_)) => drop((site.delete(&from), folder.remove(&from))),
                    _ => site.write(
                        &to,
                        recording(&[*folder.entry(to.clone()).insert_entry(rng.i32(..3)).get()]),
                    ),
                }
            }
            site.ingest(&[]).exits(0);
            let rows =
                site.sql("SELECT path, v, status FROM tdms_g LEFT JOIN _inputs USING (_input)");
            let rows: Vec<&str> = rows.split(" | ").collect();
            assert!(rows.iter().all(|row| row.ends_with(",delivered")), "seed {seed}: {rows:?}");
            for (path, value) in &folder {
                let alike = rows.iter().filter(|row| {
                    row.contains(&format!("{},{value},", path.rsplit('/').next().unwrap()))
                });
                let outdated = rows
                    .iter()
                    .filter(|row| row.starts_with(path) && !row.contains(&format!(",{value},")));
                assert_eq!(
                    (alike.count(), outdated.count()),
                    (1, 0),
                    "seed {seed}: {path} of {folder:?} in {rows:?}"
                );
            }
        }
    }
}

#[test]
fn a_file_that_no_decoder_claims_is_an_error_only_if_the_user_named_it() {
    let site = Site::new();
    site.write("a.TDMS", recording(&[1]));
    site.write("a.tdms_index", "TDSh");
    site.write("._a.tdms", "resource fork");
    site.write("no_extension", recording(&[2]));
    site.ingest(&[]).exits(0).says("2 files claimed by no decoder, 1 file hidden");
    site.ingest(&["--verbose"]).exits(0).says("Skipped data/a.tdms_index");
    site.run(&["ingest", "data/a.tdms_index"]).exits(1).says("no decoder recognises");
    site.run(&["ingest", "data/no_extension"]).exits(0).says("1 delivered");
}

#[cfg(unix)]
#[test]
fn a_link_cannot_bring_in_a_file_from_outside_the_folder() {
    let site = Site::new();
    site.write("a.tdms", recording(&[1]));
    fs::write(site.path("private.tdms"), recording(&[2])).unwrap();
    std::os::unix::fs::symlink("../private.tdms", site.path("data/link.tdms")).unwrap();
    site.ingest(&[]).exits(0).says("1 file linking");
    assert_eq!(site.sql(VALUES), "a.tdms,1");
    site.run(&["ingest", "data/link.tdms"]).exits(0);
    assert_eq!(site.sql(VALUES), "a.tdms,1 | link.tdms,2");
}
