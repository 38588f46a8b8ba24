//! An author with no checkout, from `plugin new` to a user's replay, in both languages.
//!
//! `FIELDLAKE_RUST` is the folder of a Rust that has the WebAssembly target, and componentize-py
//! lies beside `FIELDLAKE_PYTHON`.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use crate::servers::Server;
use crate::site::{Ran, Site};

impl Site {
    /// A `plugin` command, with the tools of both languages.
    fn author(&self, arguments: &str) -> Ran {
        let [rust, python] = ["FIELDLAKE_RUST", "FIELDLAKE_PYTHON"]
            .map(|name| PathBuf::from(env::var_os(name).expect(name)));
        let path = env::var_os("PATH").unwrap();
        let folders = [rust.join("bin"), python.with_file_name("")]
            .into_iter()
            .chain(env::split_paths(&path));
        let mut command = self.command(&["plugin"]);
        command.args(arguments.split(' ')).env("PATH", env::join_paths(folders).unwrap());
        // Or each project would compile the same libraries.
        command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("authors"));
        command.output().unwrap().into()
    }

    #[track_caller]
    fn change(&self, path: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.path(path)).unwrap();
        assert!(text.contains(old), "no {old:?} in\n{text}");
        fs::write(self.path(path), text.replacen(old, new, 1)).unwrap();
    }

    /// Publishes it, adds it as a user would, and ingests its sample with no chain named.
    fn deliver(&self, name: &str) {
        self.make_key("key", "ed25519");
        self.author(&format!("publish {name} --to registry --key key"))
            .exits(0)
            .says("--trust SHA256:");
        self.plugin(&format!("add {name}@0.1 --from registry --trust key.pub")).exits(0);
        self.write("a.volts", fs::read(self.path(&format!("{name}/samples/first.volts"))).unwrap());
        fs::remove_dir_all(self.path(name)).unwrap();
        self.ingest(&[]).exits(0);
        for folder in ["registry", "home", "data"] {
            fs::remove_dir_all(self.path(folder)).unwrap();
        }
        self.run(&["verify"]).exits(0);
        self.run(&["replay"]).exits(0);
    }
}

fn from_new_to_replay(language: &str) {
    let site = Site::new();
    site.plugin(&format!("new logger --lang {language}")).exits(0);
    site.author("build logger").exits(0).says("Built logger 0.1.0, a decoder");
    site.author("test logger").exits(0).says("as expected: 4 rows");
    let component = fs::read(site.path("logger/logger.wasm")).unwrap();
    let folder = site.root.to_str().unwrap();
    assert!(!String::from_utf8_lossy(&component).contains(folder), "it tells where it was built");
    for registry in ["logger/one", "logger/another"] {
        site.author(&format!("publish logger --to {registry} --unsigned")).exits(0);
        assert!(fs::read(site.path(registry).join("logger-0.1.0.wasm")).unwrap() == component);
    }
    site.deliver("logger");
    assert_eq!(site.sql("SELECT time, voltage FROM logger LIMIT 2"), "0.0,0.512 | 0.25,0.53");
    assert_eq!(site.sql("SELECT plugin, left(signer, 7) FROM _plugins"), "logger,SHA256:");
}

#[test]
#[ignore = "needs Rust for WebAssembly and ssh-keygen"]
fn a_rust_decoder_goes_from_new_to_replay() {
    from_new_to_replay("rust");
}

#[test]
#[ignore = "needs componentize-py and ssh-keygen"]
fn a_python_decoder_goes_from_new_to_replay() {
    from_new_to_replay("python");
}

#[test]
#[ignore = "needs Rust for WebAssembly and componentize-py"]
fn transforms_and_models_work_as_they_come_and_both_languages_expect_the_same() {
    let site = Site::new();
    for (language, kind) in
        [("rust", "transform"), ("rust", "model"), ("python", "transform"), ("python", "model")]
    {
        site.plugin(&format!("new {language}-{kind} --lang {language} --kind {kind}")).exits(0);
        site.author(&format!("test {language}-{kind} --mutations 60")).exits(0);
    }
}

#[test]
#[ignore = "needs Rust for WebAssembly"]
fn rows_that_depend_on_batches_and_a_panic_keep_a_plugin_from_being_published() {
    let site = Site::new();
    site.plugin("new faulty --lang rust --kind transform").exits(0);
    site.change(
        "faulty/src/lib.rs",
        "reading * gain",
        "reading * gain + f64::from(5 - batch.rows.min(5))",
    );
    site.author("publish faulty --to registry --unsigned")
        .exits(1)
        .says("a run in batches of 1 gives other rows");
    site.change(
        "faulty/src/lib.rs",
        "for reading in",
        "assert!(*gain < 1.0, \"too much gain\");\nfor reading in",
    );
    site.author("test faulty")
        .exits(1)
        .says("panicked at src/lib.rs:")
        .says("too much gain")
        .says("in push");
    site.change("faulty/src/lib.rs", "assert!", "assent!");
    site.author("build faulty").exits(2).says("cannot find macro `assent`").says("did not compile");
    assert!(!site.path("registry").exists());
}

#[test]
#[ignore = "needs componentize-py and ssh-keygen"]
fn python_has_no_clock_chance_files_or_sockets_and_so_replays() {
    let (site, server) = (Site::new(), Server::web(|_| (200, String::new())));
    site.plugin("new prying --lang python").exits(0);
    fs::write(site.path("secret"), "secret").unwrap();
    let source = include_str!("../plugins/prying.py")
        .replace("SECRET_FILE", site.path("secret").to_str().unwrap());
    fs::write(site.path("prying/plugin.py"), source.replace("SERVER_ADDRESS", &server.address))
        .unwrap();
    fs::write(site.path("prying/samples/fault.volts"), "fault").unwrap();
    let ran = site.author("test prying --update --mutations 0").exits(1);
    ran.says("in decode").says("{}[\"key\"]").says("KeyError: 'key'");
    fs::remove_file(site.path("prying/samples/fault.volts")).unwrap();
    site.deliver("prying");
    assert_eq!(server.take().len(), 0);
    let reached =
        "SELECT what, got FROM prying WHERE what NOT IN ('random', 'urandom', 'hash') ORDER BY 1";
    insta::assert_snapshot!(site.sql(reached).replace(" | ", "\n"));
    assert_eq!(site.sql("SELECT count(*) FROM prying WHERE got LIKE '%Error'"), "4");
    insta::assert_snapshot!(
        "python_types",
        format!(
            "{}\n{}",
            site.schema("prying_types"),
            site.sql("SELECT * EXCLUDE (_input) FROM prying_types")
        )
    );
}

#[test]
fn a_missing_tool_gets_the_command_that_installs_it() {
    let site = Site::new();
    for (language, command) in
        [("rust", "sh.rustup.rs | sh"), ("python", "pip install 'componentize-py~=0.26.0'")]
    {
        site.plugin(&format!("new {language}-one --lang {language}")).exits(0);
        let mut build = site.command(&["plugin", "build", &format!("{language}-one")]);
        Ran::from(build.env("PATH", "").env_remove("RUSTC").output().unwrap())
            .exits(2)
            .says(command);
    }
    let mut build = site.command(&["plugin", "build", "rust-one"]);
    Ran::from(build.env("RUSTC", "echo").output().unwrap())
        .exits(2)
        .says("rustup target add wasm32-unknown-unknown");
    site.plugin("new rust-one --lang rust").exits(2).says("is not empty");
    site.plugin("new My_Logger --lang rust").exits(2).says("lower-case");
    site.plugin("new tdms --lang rust").exits(2).says("built-in");
    site.plugin("build").exits(2).says("plugin new");
}
