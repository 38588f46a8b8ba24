//! Shows from the binary's system calls that what a commit needs is on the disk before it counts.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fieldlake::lake::{Lake, ledger};

use super::witness::referred_to;
use super::{large, script};
use crate::site::{Ran, Site};

const TRACED: &str = "trace=/^(mkdir|rename|link|f(data)?sync|p?write|ftruncate)";

/// A system call that succeeded. Times are lines of the trace.
#[derive(Clone)]
struct Call {
    began: usize,
    ended: usize,
    act: Act,
}

#[derive(Clone, PartialEq)]
enum Act {
    Write(PathBuf),
    Sync(PathBuf),
    /// A new entry in a folder, and the name that its file had before.
    Name(PathBuf, Option<PathBuf>),
    /// A write to standard output.
    Tell,
}

fn act(call: &str) -> Option<Act> {
    let (name, arguments) = call.split_once('(')?;
    let open_file = || Some(PathBuf::from(arguments.split(['<', '>']).nth(1)?));
    let mut quoted = arguments.split('"').skip(1).step_by(2).map(PathBuf::from);
    Some(match name {
        "fsync" | "fdatasync" => Act::Sync(open_file()?),
        "mkdir" | "mkdirat" => Act::Name(quoted.next()?, None),
        _ if name.starts_with("rename") || name.starts_with("link") => {
            let from = quoted.next();
            Act::Name(quoted.next()?, from)
        }
        _ if arguments.starts_with("1<") => Act::Tell,
        _ => Act::Write(open_file()?),
    })
}

fn parse(trace: &str) -> Vec<Call> {
    let (mut calls, mut unfinished) = (Vec::new(), HashMap::new());
    for (ended, line) in trace.lines().enumerate() {
        let (thread, text) = line.split_once(' ').unwrap();
        let text = text.trim_start();
        if text.ends_with("<unfinished ...>") {
            unfinished.insert(thread, (ended, text));
            continue;
        }
        let (began, call) = unfinished.remove(thread).unwrap_or((ended, text));
        if text.rsplit_once("= ").is_some_and(|(_, result)| result.parse::<u64>().is_ok()) {
            calls.extend(act(call).map(|act| Call { began, ended, act }));
        }
    }
    calls
}

struct Trace<'a> {
    calls: Vec<Call>,
    /// It was there before the trace began.
    root: &'a Path,
}

impl Trace<'_> {
    fn is_synced(&self, path: &Path, after: usize, before: usize) -> bool {
        let sync = Act::Sync(path.into());
        self.calls.iter().any(|call| call.began > after && call.ended < before && call.act == sync)
    }

    /// The last call before some time that gave something this name, and its earlier name.
    fn naming(&self, path: &Path, before: usize) -> Option<(&Call, Option<&PathBuf>)> {
        self.calls.iter().rev().filter(|call| call.began < before).find_map(|call| {
            match &call.act {
                Act::Name(to, from) if to == path => Some((call, from.as_ref())),
                _ => None,
            }
        })
    }

    /// Whether the file was synced after its last write, and before it got its name.
    fn has_bytes(&self, path: &Path, before: usize) -> bool {
        if let Some((call, Some(from))) = self.naming(path, before) {
            return self.has_bytes(from, call.began);
        }
        let write = Act::Write(path.into());
        let last = self.calls.iter().rfind(|call| call.began < before && call.act == write);
        last.is_some_and(|write| self.is_synced(path, write.ended, before))
    }

    /// Whether a power cut at that time would leave the file, and every folder on the way to it.
    fn is_safe(&self, path: &Path, time: usize) -> bool {
        let has_entry = |entry: &Path| {
            self.naming(entry, time)
                .is_some_and(|(call, _)| self.is_synced(entry.parent().unwrap(), call.ended, time))
        };
        self.has_bytes(path, time)
            && path.ancestors().take_while(|&entry| entry != self.root).all(has_entry)
    }

    /// The files that were not safe when they had to be.
    fn at_risk(&self, folder: &Path, needs: &[Vec<PathBuf>]) -> Vec<PathBuf> {
        let mut at_risk = Vec::new();
        for (version, files) in (1..).zip(needs) {
            let record = folder.join(ledger::path(version));
            let (link, _) = self.naming(&record, usize::MAX).unwrap();
            let told =
                self.calls.iter().find(|call| call.act == Act::Tell && call.began > link.began);
            at_risk.extend(files.iter().filter(|file| !self.is_safe(file, link.began)).cloned());
            at_risk.extend((!self.is_safe(&record, told.unwrap().began)).then_some(record));
        }
        at_risk
    }
}

#[test]
#[ignore = "needs strace"]
fn files_are_synced_before_their_record_and_the_record_before_success_is_told() {
    let site = Site::new();
    let (folder, log) = (site.path("new/lake"), site.path("trace"));
    let traced = |args: &[&str]| {
        let mut strace = Command::new("strace");
        strace.args(["-f", "-y", "-qq", "-s", "0", "-e", TRACED, "-e", "signal=none", "-A", "-o"]);
        strace.arg(&log).arg(env!("CARGO_BIN_EXE_fieldlake")).arg("--lake").arg(&folder).args(args);
        strace.current_dir(&site.root).env("FIELDLAKE_CACHE", Site::cache());
        Ran::from(strace.output().expect("strace is installed")).exits(0);
    };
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
    site.write("a.puppet", script(1));
    site.write("b.puppet", large(&script(2)));
    traced(&["run"]);
    site.write("a.puppet", script(3));
    // Together these make a tar file that is written in parts.
    (4..7).for_each(|n| site.write(&format!("{n}.puppet"), script(n) + &" ".repeat(3 << 20)));
    traced(&["run", "--jobs", "1"]);
    traced(&["compact"]);
    traced(&["remove", "b.puppet"]);
    traced(&["tag", "kept"]);
    traced(&["gc", "--superseded"]);

    let lake = Lake::open(&folder).unwrap();
    let needs = |version| {
        let files = referred_to(&lake, &lake.snapshot(Some(version)).unwrap());
        files.iter().map(|file| folder.join(file)).collect()
    };
    assert_eq!(lake.snapshot(None).unwrap().version, 8);
    let needs: Vec<Vec<PathBuf>> = (1..=8).map(needs).collect();
    let trace = Trace { calls: parse(&fs::read_to_string(log).unwrap()), root: &site.root };
    assert_eq!(trace.at_risk(&folder, &needs), [] as [PathBuf; 0]);

    // The check notices when any one kind of sync is taken out of the trace.
    for end in
        ["/new", "/lake", "/ledger", "/raw", "/tables", "/t", ".incoming#", ".parquet#", ".json#"]
    {
        let is_taken = |path: &Path| {
            path.to_string_lossy().trim_end_matches(|c: char| c.is_ascii_digit()).ends_with(end)
        };
        let mut calls = trace.calls.clone();
        calls.retain(|call| !matches!(&call.act, Act::Sync(path) if is_taken(path)));
        assert!(!Trace { calls, ..trace }.at_risk(&folder, &needs).is_empty(), "{end}");
    }
}
