//! Writers that meet other writers, a reader, or `gc`.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Once, mpsc};
use std::time::Duration;

use fieldlake::engine::{Options, Progress, ingest};
use fieldlake::lake::Lake;

use super::seam::Seam;
use super::witness::{at_once, collect, verified};
use super::{Running, assert_holds, options, request, script};
use crate::site::Site;

/// A row for each input, with what each of three tables has of it.
const SEEN: &str = "
    SELECT count(*) FILTER (WHERE k = 'i') AS i, count(*) FILTER (WHERE k = 't') AS t,
        count(*) FILTER (WHERE k = 'w') AS w, min(path) AS path
    FROM (SELECT _input, 'i' AS k, path FROM _inputs WHERE status = 'delivered'
        UNION ALL SELECT _input, 't', NULL FROM t UNION ALL SELECT _input, 'w', NULL FROM t_twin)
    GROUP BY _input ORDER BY path";

/// Each writer has three of four folders. They make the lake, and then replace all that it holds.
fn four_writers_and_a_reader(each: i64) {
    let site = Site::new();
    let folders = ["data/0", "data/1", "data/2", "data/3", "data/0", "data/1"];
    let mut seen = Vec::<String>::new();
    for first in [1, 1000] {
        let scripts =
            || (0..4 * each).map(|nth| (format!("{}/{nth}.puppet", nth % 4), first + nth));
        scripts().for_each(|(path, number)| site.write(&path, script(number)));
        let mut writers: Vec<_> =
            folders.windows(3).map(|own| Running::ingest(&site, own)).collect();
        writers[0].reach(|| site.path(&format!("lake/ledger/{:020}.json", 1)).exists());
        let mut ended = false;
        while !ended {
            ended = writers.iter_mut().all(Running::has_ended);
            let now: Vec<String> = site.sql(SEEN).split(" | ").map(Into::into).collect();
            assert!(now.iter().all(|row| row.starts_with("1,2,1,")), "half seen: {now:?}");
            assert!(now.windows(2).all(|pair| pair[0] != pair[1]), "doubled: {now:?}");
            assert!(seen.iter().all(|row| now.contains(row)), "lost: {seen:?}, then {now:?}");
            seen = now;
        }
        writers.into_iter().for_each(|writer| drop(writer.end().exits(0)));
        assert_holds(&verified(&site.path("lake")), scripts());
    }
    collect(&site, || drop(site.run(&["gc", "--min-age", "0"]).exits(0)));
    site.run(&["replay"]).exits(0);
}

#[test]
fn four_writers_lose_and_double_nothing_and_a_reader_sees_whole_versions() {
    four_writers_and_a_reader(2);
}

#[test]
#[ignore = "takes minutes"]
fn so_it_is_with_many_files() {
    four_writers_and_a_reader(20);
}

#[test]
fn a_writer_that_is_always_overtaken_still_gets_to_its_own_files() {
    /// Commits each shared file just before the run does.
    struct Rival(Site, AtomicU64);
    impl Progress for Rival {
        fn input_done(&self) {
            let nth = self.1.fetch_add(1, SeqCst);
            if nth < SHARED {
                let file = self.0.path(&format!("data/{nth:02}.puppet"));
                ingest(&self.0.path("lake"), &request(&file, options())).unwrap();
            }
        }
    }
    const SHARED: u64 = 18;

    let rival = Arc::new(Rival(Site::new(), AtomicU64::new(0)));
    let (site, scripts) =
        (&rival.0, (0..=SHARED as i64).map(|nth| (format!("{nth:02}.puppet"), nth + 1)));
    scripts.clone().for_each(|(path, number)| site.write(&path, script(number)));
    let options = Options { progress: rival.clone(), commit_every: Duration::ZERO, ..options() };
    let summary = ingest(&site.path("lake"), &request(&site.path("data"), options)).unwrap();
    assert_holds(&verified(&site.path("lake")), scripts);
    assert!(summary.succeeded());
}

/// A lake of one input, and a second input that it lacks.
fn half_filled() -> (Site, Lake) {
    let site = Site::new();
    site.write("a.puppet", script(1));
    assert!(take_in(&site, None).unwrap());
    site.write("b.puppet", script(2));
    let lake = Lake::open(&site.path("lake")).unwrap();
    (site, lake)
}

fn take_in(site: &Site, seam: Option<Arc<Seam>>) -> anyhow::Result<bool> {
    let options = Options { storage: seam.map(|seam| seam.interposer()), ..options() };
    Ok(ingest(&site.path("lake"), &request(&site.path("data"), options))?.succeeded())
}

/// The writer of the second input committed all or nothing, as it told, and the next one ends well.
#[track_caller]
fn assert_all_or_nothing(site: &Site, told: &anyhow::Result<bool>) {
    let scripts = [("a.puppet".into(), 1), ("b.puppet".into(), 2)];
    let count = if matches!(told, Ok(true)) { 2 } else { 1 };
    assert_holds(&verified(&site.path("lake")), scripts[..count].to_vec());
    assert!(take_in(site, None).unwrap());
    assert_holds(&verified(&site.path("lake")), scripts);
}

fn gc_before(wanted: impl Fn(&str) -> bool + Send + Sync + 'static) -> anyhow::Result<bool> {
    let (site, lake) = half_filled();
    let once = Once::new();
    let seam = Seam::watched(site.path("lake"), move |operation| {
        if wanted(operation) {
            once.call_once(|| {
                drop(std::thread::scope(|on| on.spawn(|| lake.gc(&at_once())).join()))
            });
        }
    });
    let told = take_in(&site, Some(seam.clone()));
    seam.close();
    assert_all_or_nothing(&site, &told);
    told
}

#[test]
fn a_writer_whose_files_gc_took_commits_nothing() {
    let told = gc_before(|operation| operation.starts_with("put tables/_inputs/"));
    assert!(format!("{:#}", told.unwrap_err()).contains("is gone, so nothing was committed"));
}

#[test]
fn gc_spares_the_files_of_a_writer_at_its_commit_point() {
    assert!(gc_before(|operation| operation.starts_with("put ledger/0")).unwrap());
}

#[test]
#[ignore = "takes minutes"]
fn gc_at_any_moment_of_a_run_does_no_damage() {
    for nth in 0.. {
        let count = Arc::new(AtomicU64::new(0));
        let counted = count.clone();
        gc_before(move |_| counted.fetch_add(1, SeqCst) == nth).ok();
        if count.load(SeqCst) <= nth {
            return assert!(nth > 20);
        }
    }
}

#[test]
fn a_writer_does_not_commit_files_that_gc_is_about_to_take() {
    let (site, lake) = half_filled();
    let ((paused, is_paused), (resume, resumed)) = (mpsc::channel(), mpsc::channel::<()>());
    let (ended, has_ended) = mpsc::channel::<()>();
    let (resumed, has_ended, once) = (Mutex::new(resumed), Mutex::new(has_ended), Once::new());
    let writer = Seam::watched(site.path("lake"), move |operation| {
        if operation.starts_with("put tables/_inputs/") {
            once.call_once(|| {
                paused.send(()).unwrap();
                resumed.lock().unwrap().recv().ok();
            });
        }
    });
    let once = Once::new();
    let collector = Seam::watched(site.path("lake"), move |operation| {
        if operation.starts_with("delete") {
            // A writer that rightly waits for `gc` does not end, however long this is.
            let wait = || has_ended.lock().unwrap().recv_timeout(Duration::from_secs(1));
            once.call_once(|| {
                resume.send(()).unwrap();
                wait().ok();
            });
        }
    });
    let told = std::thread::scope(|on| {
        let writer = on.spawn(|| (take_in(&site, Some(writer)), drop(ended)).0);
        is_paused.recv().unwrap();
        lake.through(&{ collector }.interposer()).gc(&at_once()).unwrap();
        writer.join().unwrap()
    });
    assert_all_or_nothing(&site, &told);
}
