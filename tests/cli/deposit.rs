//! What an export says of itself, and that a stranger can check a lake without fieldlake.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::site::{Ran, Site};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/turkeys");

/// Gives the exported version's digest.
fn export(site: &Site, folder: &str, options: &[&str]) -> String {
    let exported = site.run(&[&["export", folder, "--json"], options].concat()).exits(0).json();
    exported["digest"].as_str().unwrap().into()
}

fn text(site: &Site, path: &str) -> String {
    fs::read_to_string(site.path(path)).unwrap()
}

fn document(site: &Site, path: &str) -> Value {
    serde_json::from_str(&text(site, path)).unwrap()
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The ids that a property links to.
fn links(property: &Value) -> Vec<&str> {
    let items = property.as_array().map_or(std::slice::from_ref(property), Vec::as_slice);
    items.iter().filter_map(|item| item["@id"].as_str()).collect()
}

/// A crate's entities by id, once its links, files and digests are known to be sound.
fn entities(site: &Site, folder: &str) -> BTreeMap<String, Value> {
    let metadata = document(site, &format!("{folder}/ro-crate-metadata.json"));
    let graph = metadata["@graph"].as_array().unwrap();
    let by_id = graph.iter().map(|entity| (entity["@id"].as_str().unwrap().into(), entity.clone()));
    let entities: BTreeMap<String, Value> = by_id.collect();
    assert_eq!(entities.len(), graph.len());
    for (id, entity) in entities.iter().filter(|(id, _)| *id != "ro-crate-metadata.json") {
        for target in entity.as_object().unwrap().values().flat_map(links) {
            assert!(entities.contains_key(target), "{id} links to {target}");
        }
        let path = site.path(folder).join(id);
        if !id.starts_with('#') && !id.starts_with("https://") {
            assert!(path.exists(), "{id}");
            if let Some(digest) = entity["sha256"].as_str() {
                assert_eq!(sha256(&fs::read(path).unwrap()), digest);
            }
        }
    }
    entities
}

/// Table `t` has two files with different columns, and one input failed.
fn small_lake() -> Site {
    let site = Site::new();
    site.pipeline(
        "
sources:
  t:
    files: '*.puppet'
    chain:
      - use: ./puppet.wasm
views:
  positive: SELECT * FROM t WHERE n > 0
tables:
  total:
    sql: SELECT sum(n) AS n FROM positive
",
    );
    site.columns("a", json!([["n", "int8", [1, 2]]]));
    site.run(&["run"]).exits(0);
    site.columns("b", json!([["Air Temp", "float32", [0.5], "°C"], ["n", "int32", [4]]]));
    site.write("broken.puppet", "not a script");
    site.run(&["run"]).exits(1);
    site
}

/// Its columns were widened, and some of its files lack most of them.
fn lake_of_every_type() -> Site {
    let site = small_lake();
    let columns = json!([
        ["n", "uint64", [u64::MAX, 0]],
        ["Air Temp", "float64", ["NaN", -0.0], "°C"],
        ["later", "unknown", []],
        ["flag", "boolean", [true, null]],
        ["Text", "text", ["é", ""]],
        ["bytes", "binary", ["hi", null]],
        ["day", "date", [-1, 20000]],
        ["instant", "instant", [1_500_000_000_000_001i64, null]],
        ["local", "local-time", [1, null]],
        ["series", "lists", [[1, null, "NaN"], []]],
    ]);
    site.columns("c", columns);
    site.delete("broken.puppet");
    site.run(&["remove", "--failed"]).exits(0);
    site.run(&["run"]).exits(0);
    site
}

#[test]
fn an_export_describes_its_inputs_steps_files_and_columns() {
    let site = small_lake();
    let digest = export(&site, "out", &[]);
    let graph = entities(&site, "out");
    let (root, source, step) = (&graph["./"], &graph["#source-t-1"], &graph["#step-total"]);
    assert_eq!(links(&root["conformsTo"]), ["https://w3id.org/ro/wfrun/process/0.5"]);
    assert_eq!(links(&root["mentions"]), ["#source-t-1", "#step-total", "#export"]);
    assert_eq!(graph["#digest"]["value"], digest);
    assert_eq!(root["version"], site.version().to_string());

    let of = |property: &Value, key: &str| -> Vec<Value> {
        links(property).iter().map(|&id| graph[id][key].clone()).filter(|v| !v.is_null()).collect()
    };
    let digest_of = |path: &str| sha256(&fs::read(site.path(path)).unwrap());
    assert_eq!(of(&source["instrument"], "sha256"), [digest_of("puppet.wasm")]);
    assert_eq!(of(&source["object"], "sha256"), ["data/a.puppet", "data/b.puppet"].map(digest_of));
    assert_eq!(links(&source["result"]), ["tables/t/"]);
    assert_eq!(
        of(&step["object"], "value"),
        ["SELECT sum(n) AS n FROM positive", "SELECT * FROM t WHERE n > 0"]
    );
    assert!(links(&step["object"]).contains(&"tables/t/"));
    assert_eq!(links(&step["result"]), ["tables/total/"]);
    assert!(graph.values().any(|entity| entity["name"] == "broken.puppet"));

    let package = document(&site, "out/datapackage.json");
    let resources = package["resources"].as_array().unwrap();
    for resource in resources {
        let bytes = fs::read(site.path("out").join(resource["path"].as_str().unwrap())).unwrap();
        assert_eq!(resource["fieldlake:bytes"], bytes.len());
        assert_eq!(resource["hash"], format!("sha256:{}", sha256(&bytes)));
    }
    let parts: Vec<_> = resources.iter().filter(|part| part["fieldlake:table"] == "t").collect();
    assert_eq!(Vec::from_iter(parts.iter().map(|part| &part["name"])), ["t-1", "t-2"]);
    assert_eq!(
        parts[0]["schema"]["fields"][2],
        json!({"name": "air_temp", "title": "Air Temp", "type": "number", "unit": "°C", "fieldlake:type": "float32"})
    );

    assert!(root["license"].as_str().unwrap().starts_with("No licence was stated"));
    for absent in [&root["author"], &package["licenses"], &package["contributors"]] {
        assert!(absent.is_null());
    }
}

#[test]
fn the_commands_in_an_exports_readme_work() {
    let site = small_lake();
    let digest = export(&site, "out", &[]);
    let readme = text(&site, "out/README.md");
    assert!(readme.contains("| `t` | 3 | 3 | source t |") && readme.contains(&digest), "{readme}");
    let commands: Vec<_> =
        readme.lines().filter_map(|line| line.strip_prefix("fieldlake ")).collect();
    assert_eq!(commands.len(), 5);
    for command in commands {
        let command = command.split('#').next().unwrap().replace("INPUT", "a.puppet");
        let mut parts = command.split('"');
        let args: Vec<_> = parts.next().unwrap().split_whitespace().chain(parts.next()).collect();
        Ran::from(site.command(&args).current_dir(site.path("out")).output().unwrap()).exits(0);
    }
}

#[test]
fn the_depositors_words_stay_text() {
    let (site, title) = (small_lake(), "A \"gait\"\n# <b>study</b>");
    let about = [
        "--title",
        title,
        "--description",
        "See [this](x).",
        "--author",
        "./",
        "--author",
        "Zoë *",
    ];
    export(&site, "out", &about);
    let (graph, package) = (entities(&site, "out"), document(&site, "out/datapackage.json"));
    assert_eq!([&graph["./"]["name"], &package["title"]], [title; 2]);
    assert_eq!(graph["./"]["description"], "See [this](x).");
    assert_eq!(
        [&graph["#author-1"]["name"], &package["contributors"][1]["title"]],
        ["./", "Zoë *"]
    );
    let start =
        "# A \"gait\" \\# \\<b\\>study\\</b\\>\n\nSee \\[this\\](x).\n\n- Authors: ./; Zoë \\*\n";
    assert_eq!(text(&site, "out/README.md")[..start.len()], *start);

    let (spdx, url) = ("https://spdx.org/licenses/CC-BY-4.0", "https://example.org/terms");
    for (folder, license, in_crate, in_package) in [
        ("spdx", "CC-BY-4.0", json!({"@id": spdx}), json!([{"name": "CC-BY-4.0", "path": spdx}])),
        ("url", url, json!({"@id": url}), json!([{"path": url}])),
        ("words", "Ask us first", json!("Ask us first"), Value::Null),
    ] {
        export(&site, folder, &["--license", license]);
        assert_eq!(entities(&site, folder)["./"]["license"], in_crate);
        let path = format!("{folder}/datapackage.json");
        assert_eq!(document(&site, &path)["licenses"], in_package);
        assert!(text(&site, &path).contains(license));
    }
}

#[test]
fn the_crate_of_many_inputs_counts_them_and_stays_small() {
    let site = Site::new();
    (0..1001).for_each(|n| site.columns(&n.to_string(), json!([["n", "int32", [n]]])));
    site.puppet(&[]).exits(0);
    export(&site, "out", &[]);
    let graph = entities(&site, "out");
    assert!(graph.len() < 100, "{}", graph.len());
    assert!(links(&graph["#source-t-1"]["object"]).contains(&"raw/"));
    assert!(graph["raw/"]["description"].as_str().unwrap().contains("1001 in all"));
}

fn python(site: &Site, script: &str, args: &[&str]) -> Ran {
    let mut python =
        Command::new(std::env::var_os("FIELDLAKE_PYTHON").expect("FIELDLAKE_PYTHON is set"));
    python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(script));
    python.args(args).current_dir(&site.root).output().unwrap().into()
}

#[test]
#[ignore = "needs Python"]
fn rocrate_its_validator_and_frictionless_accept_an_export() {
    let site = Site::new();
    site.run(&["run", EXAMPLE, "--locked"]).exits(0);
    export(&site, "out", &["--title", "Gait", "--license", "CC0-1.0", "--author", "A. Tester"]);
    entities(&site, "out");
    python(&site, "check_deposit.py", &["out"])
        .exits(0)
        .says("Source plate: tdms")
        .says("then rf-classifier");

    let site = lake_of_every_type();
    export(&site, "out", &[]);
    python(&site, "check_deposit.py", &["out"]).exits(0);
    for (name, old, new, complaint) in [
        ("datapackage.json", "\"superset\"", "\"equal\"", "missing-label"),
        ("ro-crate-metadata.json", "\"datePublished\"", "\"dateModified\"", "datePublished"),
    ] {
        let path = format!("out/{name}");
        fs::write(site.path(&path), text(&site, &path).replace(old, new)).unwrap();
        python(&site, "check_deposit.py", &["out"]).exits(1).says(complaint);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_script_checks_a_lake_and_its_export_without_fieldlake() {
    let site = Site::new();
    let check = |args: &[&str]| python(&site, "check_lake.py", args);
    site.run(&["run", EXAMPLE, "--locked", "--commit-every", "0"]).exits(0);
    site.run(&["remove", &format!("{EXAMPLE}/data/forceplate/101")]).exits(0);
    site.run(&["run", EXAMPLE, "--locked"]).exits(0);
    site.run(&["compact"]).exits(0);
    let (version, digest) = (site.version(), export(&site, "out", &[]));
    for lake in ["lake", "out"] {
        check(&[lake, &digest]).exits(0).says(&format!("that of version {version}."));
        python(&site, "check_rows.py", &[lake]).exits(0);
        check(&[lake, &sha256(b"")]).exits(1).says("no version has the digest");
    }
    site.run(&["gc", "--superseded"]).exits(0);
    check(&["lake", &digest]).exits(0);

    let first = |folder: &str| {
        let mut files = site.files(&format!("out/{folder}")).into_iter();
        files.find(|file| !file.to_string_lossy().contains("_delta_log")).unwrap()
    };
    let places =
        ["ledger", "tables/plate_forces", "tables/_steps", "raw", "plugins", "models", "README.md"];
    for path in places.map(first) {
        let intact = fs::read(&path).unwrap();
        // In a tar file, this is the first byte of the first input.
        let (mut bytes, at) = (intact.clone(), 512.min(intact.len() - 1));
        bytes[at] ^= 1;
        fs::write(&path, bytes).unwrap();
        check(&["out"]).exits(1).says(&path.file_name().unwrap().to_string_lossy());
        fs::write(&path, intact).unwrap();
    }
}

#[test]
#[ignore = "needs Python"]
fn the_script_follows_every_type_and_sees_through_a_forged_seal() {
    let site = lake_of_every_type();
    python(&site, "check_rows.py", &["lake"]).exits(0).says("with 4 row digests");

    let reseal = |version: u64, old: &str, new: &str| {
        let path = format!("lake/ledger/{version:020}.json");
        let record = text(&site, &path);
        let open = record[..record.len() - 76].replace(old, new);
        let seal = sha256(open.as_bytes());
        fs::write(site.path(&path), format!("{open},\"seal\":\"{seal}\"}}\n")).unwrap();
    };
    let newest = site.version();
    let record = document(&site, &format!("lake/ledger/{newest:020}.json"));
    reseal(
        newest,
        record["steps"]["total"]["outputs"]["total"]["digest"].as_str().unwrap(),
        &sha256(b""),
    );
    python(&site, "check_rows.py", &["lake"]).exits(1).says("total has other rows");
    reseal(1, "\"command\":\"run\"", "\"command\":\"tag\"");
    python(&site, "check_lake.py", &["lake"]).exits(1).says("02.json does not follow");
}
