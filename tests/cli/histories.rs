//! Random histories of a lake, against a model of the rows that it should hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::Duration;

use fastrand::Rng;
use fieldlake::audit::{Replay, replay};
use fieldlake::engine::{Ingest, Options, Remove, ingest, remove};
use fieldlake::lake::ledger::Change;
use fieldlake::lake::upkeep::Collect;
use fieldlake::lake::{At, Lake};
use fieldlake::registry::Reference;
use serde_json::json;

use crate::faults::witness::{Contents, at_once, contents_at, verified};
use crate::faults::{options, request};
use crate::site::{DOUBLER, PUPPET, Site};

#[derive(Clone, Copy, Debug)]
enum Step {
    Add,
    /// Enough files, each in a commit of its own, for commits to merge them.
    Flood,
    Change,
    /// Back to the bytes that the path had before.
    Revert,
    Touch,
    /// To another folder.
    Copy,
    Move,
    Rename,
    /// A rename, and a new file under the old name.
    Rotate,
    Remove,
    NewSetting,
    NewBuild,
    Compact,
    Tag,
    Gc,
    GcSuperseded,
}

const STEPS: &[Step] = {
    use Step::*;
    &[
        Add,
        Add,
        Change,
        Change,
        Revert,
        Touch,
        Copy,
        Copy,
        Move,
        Move,
        Rename,
        Rotate,
        Remove,
        Remove,
        NewSetting,
        NewBuild,
        Compact,
        Tag,
        Gc,
        GcSuperseded,
    ]
};

/// A file's name, and the number that stands for its bytes. Files that share both are one input.
type Input = (String, u32);

fn input(path: &str, number: u32) -> Input {
    (path.rsplit('/').next().unwrap().into(), number)
}

/// In no order that sorting would give.
fn values(number: u32) -> Vec<f64> {
    [2, 0, 3, 1][..=number as usize % 4].iter().map(|nth| f64::from(number * 10 + nth)).collect()
}

#[derive(Clone, Default)]
struct Model {
    files: BTreeMap<String, u32>,
    removed: BTreeSet<Input>,
    factor: u32,
}

impl Model {
    #[track_caller]
    fn assert_matches(&self, contents: &Contents) {
        let inputs = self.files.iter().map(|(path, &number)| input(path, number));
        let inputs: BTreeSet<Input> =
            inputs.filter(|input| !self.removed.contains(input)).collect();
        let scaled = |value| format!("{:?}", value * f64::from(self.factor));
        for table in ["t", "t_counts"] {
            let rows = |number| match table {
                "t" => values(number).into_iter().map(scaled).collect(),
                _ => vec![values(number).len().to_string()],
            };
            // Rows under a path that has no file get the number 0, which no file has.
            let held = |path: &String| input(path, self.files.get(path).copied().unwrap_or(0));
            let mut found: Vec<_> =
                contents[table].iter().map(|(path, rows)| (held(path), rows.clone())).collect();
            found.sort();
            let expected: Vec<_> =
                inputs.iter().map(|input| (input.clone(), rows(input.1))).collect();
            assert_eq!(found, expected, "in {table}");
        }
    }
}

struct History {
    site: Site,
    rng: Rng,
    model: Model,
    /// Numbers are used once, for bytes, names and folders.
    last: u32,
    /// What each path held before its last change.
    before: BTreeMap<String, u32>,
    other_build: bool,
    /// The model as of each version that a step ended with.
    versions: BTreeMap<u64, Model>,
    tags: BTreeMap<String, u64>,
    dropped: BTreeSet<u64>,
}

impl History {
    fn new(seed: u64) -> Self {
        let site = Site::new();
        // The same code with an empty custom section, named `x`, at its end.
        let other = [fs::read(DOUBLER).unwrap(), vec![0, 2, 1, b'x']].concat();
        fs::write(site.path("other.wasm"), other).unwrap();
        let mut history = Self {
            site,
            rng: Rng::with_seed(seed),
            model: Model { factor: 2, ..Model::default() },
            last: 0,
            before: BTreeMap::new(),
            other_build: false,
            versions: BTreeMap::new(),
            tags: BTreeMap::new(),
            dropped: BTreeSet::new(),
        };
        history.add(2);
        history.ingest(false);
        history
    }

    fn lake(&self) -> Lake {
        Lake::open(&self.site.path("lake")).unwrap()
    }

    fn fresh(&mut self) -> u32 {
        self.last += 1;
        self.last
    }

    /// In a new folder, which may sort before or after any other.
    fn place(&mut self, name: Option<&str>) -> String {
        let (letter, number) = (self.rng.lowercase(), self.fresh());
        format!("{letter}{number}/{}", name.map_or(format!("{number}.puppet"), Into::into))
    }

    fn write(&mut self, path: &str, number: u32) {
        // In two batches, where there are rows for two.
        let emit = |values: &[f64]| json!({"emit": ["", [["v", "float64", values]]]});
        self.site
            .write(path, json!(Vec::from_iter(values(number).chunks(2).map(emit))).to_string());
        let before = self.model.files.insert(path.into(), number);
        self.before.extend(before.filter(|&old| old != number).map(|old| (path.into(), old)));
    }

    fn renew(&mut self, path: &str) {
        let number = self.fresh();
        self.write(path, number);
    }

    fn add(&mut self, count: usize) {
        for _ in 0..count {
            let path = self.place(None);
            self.renew(&path);
        }
    }

    fn relocate(&mut self, from: &str, name: Option<&str>) {
        let (to, number) = (self.place(name), self.model.files.remove(from).unwrap());
        self.site.rename(from, &to);
        if self.model.removed.contains(&input(from, number)) {
            self.model.removed.insert(input(&to, number));
        }
        self.model.files.insert(to, number);
    }

    fn ingest(&mut self, one_by_one: bool) {
        let commit_every = Duration::from_secs(if one_by_one { 0 } else { 3600 });
        let options = Options { commit_every, threads: self.rng.usize(1..=2), ..options() };
        let doubler = if self.other_build { self.site.path("other.wasm") } else { DOUBLER.into() };
        let request = Ingest {
            chain: [PUPPET.into(), doubler].map(Reference::File).into(),
            set: vec![format!("doubler.factor={}", self.model.factor).parse().unwrap()],
            ..request(&self.site.path("data"), options)
        };
        let summary = ingest(&self.site.path("lake"), &request).unwrap();
        assert!(summary.succeeded(), "{}", json!(summary));
    }

    /// On the file at `path`, if the step needs one.
    fn take(&mut self, step: Step, path: &str) {
        println!("{step:?} {path}");
        let (lake, number) = (self.lake(), self.model.files[path]);
        let own = input(path, number);
        // Bytes that were removed under one name and kept under another could be either's under a third.
        let is_removed = |number| self.model.removed.iter().any(|input| input.1 == number);
        let is_kept = |(path, &held): (&String, &u32)| {
            held == number && !self.model.removed.contains(&input(path, held))
        };
        let ambiguous = is_removed(number) && self.model.files.iter().any(is_kept);
        match step {
            Step::Add => self.add(1 + number as usize % 3),
            Step::Flood => self.add(17),
            Step::Change => self.renew(path),
            Step::Revert => match self.before.get(path) {
                Some(&before) if !is_removed(before) => self.write(path, before),
                _ => self.renew(path),
            },
            Step::Touch => self.write(path, number),
            Step::Copy => {
                let to = self.place(Some(&own.0));
                self.write(&to, number);
            }
            Step::Rename if !ambiguous => self.relocate(path, None),
            Step::Rotate if !ambiguous => {
                self.relocate(path, None);
                self.renew(path);
            }
            Step::Move | Step::Rename | Step::Rotate => self.relocate(path, Some(&own.0)),
            Step::NewSetting => self.model.factor += 1,
            Step::NewBuild => self.other_build ^= true,
            Step::Remove => {
                remove(&lake, &Remove { inputs: vec![path.into()], ..Remove::default() }).unwrap();
                self.model.removed.insert(own);
                return self.check();
            }
            Step::Compact => {
                lake.compact().unwrap();
                return self.check();
            }
            Step::Tag => {
                let kept = self.versions.keys().filter(|version| !self.dropped.contains(version));
                let version = *self.rng.choice(Vec::from_iter(kept)).unwrap();
                let name = format!("tag-{}", self.fresh());
                lake.tag(&name, &At::Number(version)).unwrap();
                self.tags.insert(name, version);
                return self.check();
            }
            Step::Gc | Step::GcSuperseded => {
                let superseded = matches!(step, Step::GcSuperseded);
                let newest = lake.snapshot(None).unwrap().version;
                lake.gc(&Collect { superseded, ..at_once() }).unwrap();
                let untagged =
                    |version: &&u64| !self.tags.values().any(|tagged| tagged == *version);
                let earlier = self.versions.range(..newest).map(|(version, _)| version);
                self.dropped.extend(earlier.filter(untagged).filter(|_| superseded));
                self.check_earlier();
                return self.check();
            }
        }
        let one_by_one =
            matches!(step, Step::Flood) || (self.model.files.len() < 8 && self.rng.bool());
        self.ingest(one_by_one);
        self.check();
    }

    fn check(&mut self) {
        let lake = self.lake();
        let at = lake.snapshot(None).unwrap();
        self.model.assert_matches(&contents_at(&lake, &at));
        self.versions.entry(at.version).or_insert_with(|| self.model.clone());
    }

    /// A version that may have been dropped is either refused or right.
    fn check_earlier(&self) {
        let lake = self.lake();
        let numbered = self.versions.keys().map(|&version| (At::Number(version), version));
        let tagged = self.tags.iter().map(|(name, &version)| (At::Name(name.clone()), version));
        for (at, version) in numbered.chain(tagged) {
            match lake.with_rows_at(&at) {
                Ok(at) => self.versions[&version].assert_matches(&contents_at(&lake, &at)),
                Err(error) => assert!(
                    self.dropped.contains(&version)
                        && error.to_string().contains("no longer keeps"),
                    "{error:#}"
                ),
            }
        }
    }

    fn wander(&mut self, steps: usize) {
        for _ in 0..steps {
            let path = self.rng.choice(self.model.files.keys()).unwrap().clone();
            let step = *self.rng.choice(STEPS).unwrap();
            self.take(step, &path);
        }
    }

    /// Each on the newest file that has the bytes of the first.
    fn follow(&mut self, steps: &[Step]) {
        for &step in steps {
            let age = |path: &&String| path[1..].split('/').next().unwrap().parse::<u32>().unwrap();
            let same = self.model.files.iter().filter(|(_, number)| **number == 2);
            let path = same.map(|(path, _)| path).max_by_key(age).unwrap().clone();
            self.take(step, &path);
        }
    }

    fn end(mut self) {
        self.ingest(false);
        self.check_earlier();
        self.model.assert_matches(&verified(&self.site.path("lake")));
        let earlier = *self.rng.choice(self.versions.keys()).unwrap();
        let rebuilt = self.site.path("rebuilt");
        for (at, into) in [(At::Newest, None), (At::Number(earlier), Some(rebuilt.clone()))] {
            let request = Replay { at, into, options: options(), ..Replay::default() };
            let replayed = replay(&self.lake(), &request).unwrap();
            assert!(replayed.mismatches.is_empty(), "{replayed:#?}");
        }
        self.versions[&earlier].assert_matches(&verified(&rebuilt));
    }
}

fn short(seed: u64, steps: usize) {
    println!("seed {seed}");
    let mut history = History::new(seed);
    history.wander(steps);
    history.end();
}

fn long(seed: u64, steps: usize) {
    println!("seed {seed}");
    let mut history = History::new(seed);
    history.wander(steps);
    let path = history.model.files.keys().next().unwrap().clone();
    history.take(Step::Flood, &path);
    let merges = |change: &Change| {
        change.remove.len() >= 16 && change.remove.iter().any(|gone| gone.successor.is_some())
    };
    let lake = history.lake();
    let mut flood = lake.history().unwrap().take(17).map(|entry| entry.unwrap().0);
    assert!(flood.any(|record| merges(&record.tables["t"])));
    history.wander(steps);
    history.end();
}

#[test]
fn a_lake_holds_what_the_model_says_after_every_step() {
    (0..2).for_each(|seed| short(seed, 16));
}

#[test]
fn it_does_when_commits_merge_small_files() {
    long(2, 5);
}

#[test]
#[ignore = "takes minutes"]
fn it_does_in_many_short_histories() {
    (112..128).for_each(|seed| short(seed, 30));
}

#[test]
#[ignore = "takes minutes"]
fn it_does_in_long_histories() {
    (200..203).for_each(|seed| long(seed, 40));
}

#[test]
fn a_removed_input_stays_out_wherever_its_file_goes() {
    use Step::*;
    let mut history = History::new(0);
    history.follow(&[Remove, Touch, Move, NewSetting, Rename, Copy]);
    history.end();
}

#[test]
fn a_removed_input_stays_out_when_a_new_file_takes_its_name() {
    History::new(0).follow(&[Step::Remove, Step::Rotate]);
}

#[test]
fn an_input_with_the_bytes_of_a_removed_one_can_still_move() {
    let mut history = History::new(0);
    let first = history.model.files.iter().find(|(_, number)| **number == 2).unwrap().0.clone();
    history.follow(&[Step::Copy, Step::Rename]);
    history.take(Step::Remove, &first);
    history.take(Step::Change, &first);
    history.follow(&[Step::Move]);
}

#[test]
fn a_copy_keeps_its_rows_when_its_original_is_renamed_in_a_later_commit() {
    let mut history = History::new(0);
    history.write("a/same.puppet", 100);
    history.write("b/same.puppet", 100);
    history.ingest(false);
    history.site.rename("a/same.puppet", "c/other.puppet");
    history.model.files.remove("a/same.puppet");
    history.model.files.insert("c/other.puppet".into(), 100);
    history.ingest(true);
    history.check();
}
