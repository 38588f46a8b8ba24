//! A folder to work in, and ways to run the binary there.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;

use serde_json::{Value, json};
use tdms_writer::{Sample, Segment, Stamp};

pub const PUPPET: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/plugins/puppet.wasm");
pub const DOUBLER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/plugins/doubler.wasm");

pub const AVERAGER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/plugins/averager.wasm");

/// Inputs go in `data/`, and the lake is `lake/`.
pub struct Site {
    pub root: PathBuf,
    _folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.out.contains(words) || self.err.contains(words),
            "no {words:?} in\n{}\n{}",
            self.out,
            self.err
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let [out, err] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code().unwrap_or(-1), out, err }
    }
}

impl Site {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let site = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        // Or each of the first tests would compile the plugins for itself.
        static COMPILED: Once = Once::new();
        COMPILED.call_once(|| {
            site.run(&["plugin", "list"]).exits(0);
            for plugin in [PUPPET, DOUBLER, AVERAGER] {
                site.run(&["plugin", "info", plugin]).exits(0);
            }
        });
        site
    }

    pub fn cache() -> PathBuf {
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path("data").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        self.write(to, "");
        fs::rename(self.path("data").join(from), self.path("data").join(to)).unwrap();
    }

    /// A folder, with all in it.
    pub fn copy(&self, from: &str, to: &str) {
        for file in self.files(from) {
            let target = self.path(to).join(file.strip_prefix(self.path(from)).unwrap());
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            fs::copy(file, target).unwrap();
        }
    }

    pub fn delete(&self, path: &str) {
        fs::remove_file(self.path("data").join(path)).unwrap();
    }

    /// A file for the puppet, which emits these columns in one batch of its unnamed table.
    pub fn columns(&self, name: &str, columns: Value) {
        self.script(name, json!([{"emit": ["", columns]}]));
    }

    pub fn script(&self, name: &str, script: Value) {
        self.write(&format!("{name}.puppet"), script.to_string());
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fieldlake"));
        command.args(args).current_dir(&self.root).env_remove("FIELDLAKE_LAKE");
        command.env("FIELDLAKE_CACHE", Self::cache());
        command.env("FIELDLAKE_HOME", self.path("home")).env("DOCKER_CONFIG", self.path("docker"));
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    /// The arguments are parted by spaces.
    pub fn plugin(&self, arguments: &str) -> Ran {
        self.run(&Vec::from_iter(["plugin"].into_iter().chain(arguments.split(' '))))
    }

    /// Writes a component with some text changed to another of its length. In the interface's
    /// names it is changed only if it starts with `@`.
    pub fn altered(&self, component: &[u8], path: &str, changes: &[(&str, &str)]) {
        let mut bytes = component.to_vec();
        for (old, new) in changes {
            let is_there =
                |&at: &usize| bytes[at..].starts_with(old.as_bytes()) && bytes[at - 1] != b'@';
            for at in Vec::from_iter((1..bytes.len()).filter(is_there)) {
                bytes[at..at + old.len()].copy_from_slice(new.as_bytes());
            }
        }
        fs::write(self.path(path), bytes).unwrap();
    }

    /// The doubler as `VERSION.wasm`, under a version of five characters.
    pub fn doubler(&self, version: &str) {
        self.altered(
            &fs::read(DOUBLER).unwrap(),
            &format!("{version}.wasm"),
            &[("1.0.0", version)],
        );
    }

    /// As `docker login` stores it.
    pub fn log_in(&self, server: &str, user_and_password: &str) {
        let auth = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, user_and_password);
        fs::create_dir_all(self.path("docker")).unwrap();
        let stored = json!({"auths": {server: {"auth": auth}}});
        fs::write(self.path("docker/config.json"), stored.to_string()).unwrap();
    }

    pub fn ingest(&self, options: &[&str]) -> Ran {
        self.run(&[&["ingest", "data"], options].concat())
    }

    /// Writes `fieldlake.yaml`, for the files in `data/`, beside copies of the test plugins.
    pub fn pipeline(&self, yaml: &str) {
        fs::write(
            self.path("fieldlake.yaml"),
            format!("data: data\n{}", yaml.trim_start_matches('\n')),
        )
        .unwrap();
        for plugin in [PUPPET, DOUBLER, AVERAGER].map(Path::new) {
            fs::copy(plugin, self.root.join(plugin.file_name().unwrap())).unwrap();
        }
    }

    /// Replaces the first occurrence of some text in `fieldlake.yaml`.
    #[track_caller]
    pub fn edit(&self, old: &str, new: &str) {
        let text = fs::read_to_string(self.path("fieldlake.yaml")).unwrap();
        assert!(text.contains(old), "no {old:?} in\n{text}");
        fs::write(self.path("fieldlake.yaml"), text.replacen(old, new, 1)).unwrap();
    }

    /// Runs the pipeline, and gives each step that was not left unchanged, as `name:fate`.
    #[track_caller]
    pub fn steps(&self, code: i32) -> String {
        let summary = self.run(&["run", "--json"]).exits(code).json();
        let steps =
            summary["steps"].as_array().unwrap().iter().filter(|step| step["fate"] != "unchanged");
        steps
            .map(|step| format!("{}:{}", step["name"], step["fate"]).replace('"', ""))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Of a table or a view.
    pub fn state(&self, table: &str) -> Value {
        self.run(&["tables", table, "--json"]).exits(0).json()["state"].clone()
    }

    /// Ingests the scripts as source `t`.
    pub fn puppet(&self, options: &[&str]) -> Ran {
        self.ingest(&[&["--chain", PUPPET, "--as", "t"], options].concat())
    }

    /// A query's rows as CSV with no header, parted by ` | `, and with `data/` left out of paths.
    #[track_caller]
    pub fn sql(&self, query: &str) -> String {
        self.sql_with(query, &[])
    }

    #[track_caller]
    pub fn sql_with(&self, query: &str, options: &[&str]) -> String {
        let out = self.run(&[&["sql", query, "--format", "csv"], options].concat()).exits(0).out;
        let rows = out.lines().skip(1).collect::<Vec<_>>().join(" | ");
        rows.replace(&format!("{}/data/", self.root.display()), "")
    }

    /// Each input that is not replaced, with its status.
    #[track_caller]
    pub fn inputs(&self) -> String {
        self.sql("SELECT path, status FROM _inputs WHERE status != 'replaced' ORDER BY path, first_version")
    }

    pub fn version(&self) -> u64 {
        self.run(&["log", "--json", "-n", "1"]).exits(0).json()[0]["version"].as_u64().unwrap()
    }

    /// The names of the tables that are not provenance, nor the TDMS decoder's lists.
    pub fn tables(&self) -> Vec<String> {
        let tables = self.run(&["tables", "--json"]).exits(0).json();
        let data = tables.as_array().unwrap().iter().filter(|table| table["role"] == "data");
        data.map(|table| table["name"].as_str().unwrap().into()).collect()
    }

    /// A table's columns as `name:type`, without the `_input` of a source's.
    pub fn schema(&self, table: &str) -> String {
        let table = self.run(&["tables", table, "--json"]).exits(0).json();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let columns = table["columns"]
            .as_array()
            .unwrap()
            .iter()
            .skip(usize::from(table["derived"] == false));
        columns
            .map(|column| format!("{}:{}", text(&column["name"]), text(&column["type"])))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The files below a folder, sorted.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        let (mut files, mut left) = (Vec::new(), vec![self.path(folder)]);
        while let Some(path) = left.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => left.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => files.push(path),
            }
        }
        files.sort();
        files
    }
}

/// A TDMS file whose group `g` has one waveform, `v`, in volts. It lands in table `tdms_g`.
pub fn recording<T: Sample>(values: &[T]) -> Vec<u8> {
    let segment = Segment::new().channel("g", "v", values).with("unit_string", "V");
    segment.waveform(Stamp(1_528_212_257_000_000_001), 0.5).bytes()
}
