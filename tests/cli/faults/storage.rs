//! Each command that writes, under each fault of its storage.
//!
//! The quick tests try a few of the faults, and the ignored ones all.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use anyhow::Result;
use fieldlake::engine::{Ingest, Options, Remove, Run, ingest, remove, run};
use fieldlake::lake::upkeep::Collect;
use fieldlake::lake::{Interposer, Lake};

use super::seam::{Counts, Fault, Seam};
use super::witness::{Contents, at_once, collect, contents_at, verified};
use super::{assert_holds, large, options, request, script};
use crate::site::Site;

/// Tells whether it told of success.
type Command = fn(&Site, Option<Interposer>) -> Result<bool>;

struct Case {
    site: Site,
    command: Command,
    /// The scripts whose rows the lake is to end with.
    ends_with: &'static [(&'static str, i64)],
}

fn faults(clean: &Counts) -> Vec<Fault> {
    let on_any = (1..=clean.operations).flat_map(|nth| [Fault::Before(nth), Fault::Crash(nth)]);
    let on_writes = (1..=clean.writes)
        .flat_map(|nth| [Fault::After(nth), Fault::Unsynced(nth), Fault::PowerCut(nth)]);
    // Room for half of each write in turn. Sizes vary a little from run to run.
    let total: u64 = clean.bytes.iter().sum();
    let rooms = (0..clean.bytes.len())
        .map(|nth| clean.bytes[..nth].iter().sum::<u64>() + clean.bytes[nth] / 2);
    let rooms = rooms.map(|room| Fault::Full(room.min(total - 256)));
    on_any.chain(on_writes).chain(rooms).collect()
}

/// With links, as no file of a lake is ever written twice.
fn copy(site: &Site, from: &str, to: &str) {
    fs::remove_dir_all(site.path(to)).ok();
    for file in site.files(from).into_iter().filter(|file| file.exists()) {
        let target = site.path(to).join(file.strip_prefix(site.path(from)).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::hard_link(file, target).unwrap();
    }
}

impl Case {
    /// From the lake as it was at the start.
    fn attempt(&self, fault: Option<Fault>) -> (Result<bool>, Counts) {
        copy(&self.site, "start", "lake");
        let seam = Seam::new(self.site.path("lake"), fault);
        ((self.command)(&self.site, Some(seam.interposer())), seam.close())
    }

    /// Tries so many faults, drawn from all. Gives what the command does without one.
    fn sweep(&self, most: usize) -> Counts {
        let folder = self.site.path("lake");
        copy(&self.site, "lake", "start");
        let start =
            Lake::find(&folder).unwrap().map_or(0, |lake| lake.snapshot(None).unwrap().version);
        let (told, clean) = self.attempt(None);
        assert!(told.unwrap());
        let lake = Lake::open(&folder).unwrap();
        let newest = lake.snapshot(None).unwrap().version;
        assert!(newest > start);
        let at = |version| match version {
            0 => Contents::new(),
            _ => contents_at(&lake, &lake.snapshot(Some(version)).unwrap()),
        };
        let versions: Vec<Contents> = (start..=newest).map(at).collect();
        let end = versions.last().unwrap();
        assert_holds(end, self.ends_with.iter().map(|&(name, n)| (format!("{name}.puppet"), n)));

        let version =
            || Lake::find(&folder).unwrap().map_or(0, |lake| lake.snapshot(None).unwrap().version);
        let mut broken = Vec::new();
        for fault in fastrand::Rng::with_seed(1).choose_multiple(faults(&clean), most) {
            let (told, Counts { hit, .. }) = self.attempt(Some(fault));
            let check = || {
                assert!(hit.is_some(), "the fault hit nothing");
                let found = verified(&folder);
                assert_eq!(Some(&found), versions.get((version() - start) as usize));
                assert!(!matches!(told, Ok(true)) || version() == newest, "success was told");
                assert!((self.command)(&self.site, None).unwrap());
                collect(&self.site, || drop(lake.gc(&at_once()).unwrap()));
                assert_eq!(&verified(&folder), end);
                assert_eq!(version(), newest);
            };
            if catch_unwind(AssertUnwindSafe(check)).is_err() {
                let told = told.map_err(|error| format!("{error:#}"));
                broken.push(format!("{fault:?} at {hit:?}, which gave {told:?}"));
            }
        }
        assert!(broken.is_empty(), "{broken:#?}");
        clean
    }
}

fn write(site: &Site, scripts: &[(&str, i64)]) {
    scripts
        .iter()
        .for_each(|(name, number)| site.write(&format!("{name}.puppet"), script(*number)));
}

fn take_in(site: &Site, storage: Option<Interposer>) -> Result<bool> {
    let request = request(&site.path("data"), Options { storage, ..options() });
    Ok(ingest(&site.path("lake"), &request)?.succeeded())
}

fn open(site: &Site, storage: Option<Interposer>) -> Result<Lake> {
    Ok(storage.iter().fold(Lake::open(&site.path("lake"))?, Lake::through))
}

/// A version of `a` and `b`, which share their files, and then one of `c`.
fn filled() -> Site {
    let site = Site::new();
    for scripts in [&[("a", 1), ("b", 2)][..], &[("c", 3)]] {
        write(&site, scripts);
        assert!(take_in(&site, None).unwrap());
    }
    site
}

const FILLED: &[(&str, i64)] = &[("a", 1), ("b", 2), ("c", 3)];

fn first_ingest(most: usize) {
    let site = Site::new();
    write(&site, FILLED);
    Case { site, command: take_in, ends_with: FILLED }.sweep(most);
}

fn ingest_that_adds_and_replaces(most: usize) {
    let site = filled();
    write(&site, &[("a", 4), ("d", 5)]);
    Case { site, command: take_in, ends_with: &[("a", 4), ("b", 2), ("c", 3), ("d", 5)] }
        .sweep(most);
}

fn ingest_of_a_large_input(most: usize) {
    let site = filled();
    site.write("c.puppet", large(&script(4)));
    let case = Case { site, command: take_in, ends_with: &[("a", 1), ("b", 2), ("c", 4)] };
    assert_eq!(case.sweep(most).parts, 3);
}

fn ingest_with_another_setting(most: usize) {
    let command: Command = |site, storage| {
        let request = request(&site.path("data"), Options { storage, ..options() });
        let request = Ingest { set: vec!["puppet.unit=m".parse()?], ..request };
        Ok(ingest(&site.path("lake"), &request)?.succeeded())
    };
    Case { site: filled(), command, ends_with: FILLED }.sweep(most);
}

fn pipeline_run(most: usize) {
    let command: Command = |site, storage| {
        let options = Options { storage, commit_every: Duration::from_secs(3600), ..options() };
        let request = Run { pipeline: site.root.clone(), options, ..Run::default() };
        Ok(run(&site.path("lake"), &request)?.succeeded())
    };
    let site = Site::new();
    site.pipeline(
        "
sources:
  t: {files: '*.puppet', chain: [{use: puppet.wasm}]}
tables:
  total: {sql: SELECT CAST(sum(n) AS DOUBLE) AS y FROM t_twin}
models:
  mean: {use: averager.wasm, train: total}
",
    );
    write(&site, &[("a", 1), ("b", 2)]);
    assert!(command(&site, None).unwrap());
    write(&site, &[("a", 4), ("c", 3)]);
    let case = Case { site, command, ends_with: &[("a", 4), ("b", 2), ("c", 3)] };
    case.sweep(most);
    assert_eq!(verified(&case.site.path("lake"))["total"][""], ["9.0"]);
}

fn removal(most: usize) {
    let command: Command = |site, storage| {
        let request = Remove { inputs: vec!["a.puppet".into()], ..Remove::default() };
        remove(&open(site, storage)?, &request).map(|_| true)
    };
    Case { site: filled(), command, ends_with: &[("b", 2), ("c", 3)] }.sweep(most);
}

fn compaction(most: usize) {
    let command: Command = |site, storage| open(site, storage)?.compact().map(|_| true);
    Case { site: filled(), command, ends_with: FILLED }.sweep(most);
}

fn collection(most: usize) {
    let command: Command = |site, storage| {
        open(site, storage)?.gc(&Collect { superseded: true, ..at_once() }).map(|_| true)
    };
    let site = filled();
    open(&site, None).unwrap().compact().unwrap();
    fs::write(site.path(&format!("lake/raw/{}.tar", uuid::Uuid::nil())), "left behind").unwrap();
    Case { site, command, ends_with: FILLED }.sweep(most);
}

macro_rules! sweeps {
    ($($case:ident: $quick:literal,)*) => {$(
        mod $case {
            #[test]
            fn survives_some_faults() {
                super::$case($quick);
            }

            #[test]
            #[ignore = "takes minutes"]
            fn survives_every_fault() {
                super::$case(usize::from(u16::MAX));
            }
        }
    )*};
}

sweeps! {
    first_ingest: 8,
    ingest_that_adds_and_replaces: 16,
    ingest_of_a_large_input: 4,
    ingest_with_another_setting: 8,
    pipeline_run: 8,
    removal: 12,
    compaction: 12,
    collection: 12,
}
