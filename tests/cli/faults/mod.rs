//! What a lake holds after failing storage, a killed writer, or several writers at once.

mod rivals;
mod seam;
#[cfg(unix)]
mod signals;
mod storage;
#[cfg(target_os = "linux")]
mod syncs;
pub mod witness;

use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use fieldlake::engine::{Ingest, Options};
use fieldlake::registry::Reference;
use serde_json::json;

use crate::site::{PUPPET, Ran, Site};
use witness::Contents;

pub fn options() -> Options {
    Options { threads: 1, cache: Some(Site::cache()), ..Options::default() }
}

/// The scripts in a folder, as source `t`.
pub fn request(folder: &Path, options: Options) -> Ingest {
    let (paths, chain) = (vec![folder.into()], vec![Reference::File(PUPPET.into())]);
    Ingest { paths, chain, source: Some("t".into()), options, ..Ingest::default() }
}

/// Gives table `t` the rows `number` and `-number`, and table `t_twin` the row `number`.
fn script(number: i64) -> String {
    let emit = |table, rows| json!({"emit": [table, [["n", "int64", rows]]]});
    json!([emit("", vec![number, -number]), emit("twin", vec![number])]).to_string()
}

/// Enough for a raw file of its own, in three parts.
fn large(script: &str) -> String {
    script.to_owned() + &" ".repeat(11 << 20)
}

/// The tables hold the rows of these scripts, each given by its path and number, and no others.
#[track_caller]
fn assert_holds(contents: &Contents, scripts: impl IntoIterator<Item = (String, i64)>) {
    let mut expected = Contents::new();
    for (path, number) in scripts {
        for (table, rows) in [("t", vec![number, -number]), ("t_twin", vec![number])] {
            let rows = rows.iter().map(i64::to_string).collect();
            expected.entry(table.into()).or_default().insert(path.clone(), rows);
        }
    }
    for (table, rows) in &expected {
        assert_eq!(&contents[table], rows, "in {table}");
        assert!(contents["_outputs"].keys().eq(rows.keys()), "{:?}", contents["_outputs"]);
    }
}

/// The binary at work. It does not outlive its test.
struct Running(Option<Child>);

impl Running {
    fn start(site: &Site, args: &[&str]) -> Self {
        let child = site.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        Self(Some(child.unwrap()))
    }

    /// Commits each input by itself.
    fn ingest(site: &Site, paths: &[&str]) -> Self {
        let how = ["--chain", PUPPET, "--as", "t", "--commit-every", "0", "--time-limit", "1000"];
        Self::start(site, &[&["ingest"], paths, &how].concat())
    }

    fn has_ended(&mut self) -> bool {
        self.0.as_mut().unwrap().try_wait().unwrap().is_some()
    }

    /// Waits until it has got so far, or has ended.
    #[track_caller]
    fn reach(&mut self, there: impl Fn() -> bool) {
        let started = Instant::now();
        while !there() && !self.has_ended() {
            assert!(started.elapsed() < Duration::from_secs(600), "it hangs");
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    #[track_caller]
    fn end(mut self) -> Ran {
        self.reach(|| false);
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}
