//! Publishing to a folder, and adding from one or from a site: versions, trust and provenance.

use std::fs;

use serde_json::{Value, json};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey};

use crate::servers::Server;
use crate::site::{DOUBLER, Site, recording};

fn key(seed: u8) -> PrivateKey {
    Ed25519Keypair::from_seed(&[seed; 32]).into()
}

fn fingerprint(seed: u8) -> String {
    key(seed).fingerprint(HashAlg::Sha256).to_string()
}

fn edit_index(site: &Site, version: &str, field: &str, value: Value) {
    let path = site.path("registry/index.json");
    let mut index: Vec<Value> = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    index.iter_mut().find(|entry| entry["version"] == version).unwrap()[field] = value;
    fs::write(path, json!(index).to_string()).unwrap();
}

/// Here and not through `ssh-keygen`, which these tests do without.
fn sign(site: &Site, version: &str, seed: u8, namespace: &str) {
    let file = format!("registry/doubler-{version}.wasm");
    let bytes = fs::read(site.path(&file)).unwrap();
    let signature = key(seed).sign(namespace, HashAlg::Sha512, &bytes).unwrap();
    fs::write(site.path(&(file + ".sig")), signature.to_pem(LineEnding::LF).unwrap()).unwrap();
    edit_index(site, version, "signed", true.into());
}

/// Gives its digest.
fn publish(site: &Site, version: &str, seed: Option<u8>) -> String {
    site.doubler(version);
    let told = site.plugin(&format!("publish {version}.wasm --to registry --unsigned --json"));
    seed.into_iter().for_each(|seed| sign(site, version, seed, "fieldlake-plugin"));
    told.exits(0).json()["sha256"].as_str().unwrap().into()
}

/// Gives it with its address.
fn serve(site: &Site) -> (Server, String) {
    let folder = site.path("registry");
    let server = Server::with_headers(move |target, _| match fs::read(folder.join(&target[5..])) {
        Ok(bytes) => (200, "Server: test".into(), bytes),
        Err(_) => (404, "Server: test".into(), Vec::new()),
    });
    let address = format!("http://{}/lab", server.address);
    (server, address)
}

#[test]
fn versions_resolve_by_semver_and_a_yanked_one_only_by_its_digest() {
    let site = Site::new();
    let digests = ["1.0.0", "1.2.0", "2.0.0"].map(|version| publish(&site, version, None));
    site.plugin("publish 1.2.0.wasm --to registry --unsigned").exits(2).says("published already");
    let added =
        |what: &str| site.plugin(&format!("add {what} --json")).exits(0).json()["version"].clone();
    site.plugin("add doubler").exits(2).says("add --from");
    site.plugin("add doubler@3 --from registry").exits(2).says("it has 2.0.0, 1.2.0, 1.0.0");
    site.plugin("yank doubler@1.2.0 --from registry").exits(0);
    assert_eq!(added("doubler@1 --from registry"), "1.0.0");
    site.plugin("add doubler@1.2.0").exits(2).says("was yanked");
    assert_eq!(added(&format!("doubler --sha256 {}", digests[1])), "1.2.0");
    site.plugin(&format!("add doubler@2.0.0 --sha256 {}", digests[0]))
        .exits(2)
        .says("has the digest");
    site.plugin("yank doubler@1.2.0 --from registry --undo").exits(0);
    assert_eq!([added("doubler@^1.0"), added("doubler")], ["1.2.0", "2.0.0"]);

    let meant =
        |what| site.plugin(&format!("info {what} --json")).exits(0).json()["version"].clone();
    assert_eq!(["doubler", "doubler@1", "doubler@1.0.0"].map(meant), ["2.0.0", "1.2.0", "1.0.0"]);
    site.plugin("remove doubler@2").exits(0).says("Removed doubler 2.0.0");
    assert_eq!(meant("doubler"), "1.2.0");
    site.plugin("add ../doubler --from registry").exits(2);
}

#[test]
fn a_remote_plugin_needs_a_trusted_key_or_a_digest_and_its_key_may_not_change() {
    let site = Site::new();
    let (_server, address) = serve(&site);
    let add = |what: &str| site.plugin(&format!("add doubler@{what} --from {address}"));
    publish(&site, "1.0.0", Some(1));
    add("1").exits(2).says(&format!("signed by {}, a key that you do not trust", fingerprint(1)));
    add(&format!("1 --trust {}", fingerprint(2))).exits(2).says("and you named");
    site.plugin("info doubler").exits(2);
    fs::write(site.path("lab.pub"), key(1).public_key().to_openssh().unwrap()).unwrap();
    add("1 --trust lab.pub").exits(0).says(&fingerprint(1));

    publish(&site, "1.2.0", Some(2));
    add("1").exits(2).says("its key has changed");
    sign(&site, "1.2.0", 1, "git");
    add("1").exits(2).says("signature is not one of these bytes");
    sign(&site, "1.2.0", 1, "fieldlake-plugin");
    add("1").exits(0).says("Added doubler 1.2.0");

    let digest = publish(&site, "2.0.0", None);
    add("2").exits(2).says("its key has changed: it is not signed");
    add(&format!("2 --sha256 {digest}")).exits(0);
    site.plugin("remove doubler").exits(0);
    add("2").exits(2).says("it is not signed").says("--sha256");
    site.plugin("add doubler --from http://registry.invalid/lab").exits(2).says("needs https");
}

#[test]
fn changed_bytes_are_refused_wherever_they_changed() {
    let site = Site::new();
    publish(&site, "1.0.0", Some(1));
    site.plugin("add doubler --from registry").exits(0);
    let (file, original) = ("registry/doubler-1.0.0.wasm", fs::read(DOUBLER).unwrap());
    site.altered(&original, file, &[("above the ceiling", "ABOVE the ceiling")]);
    site.plugin("add doubler").exits(2).says("not the ones that the registry lists");
    let digest = fieldlake::digest::Digest::sha256(fs::read(site.path(file)).unwrap());
    edit_index(&site, "1.0.0", "sha256", json!(digest));
    site.plugin("add doubler").exits(2).says("not the ones that were added");
    fs::copy(site.path(file), site.path("home/doubler-1.0.0.wasm")).unwrap();
    site.plugin("info doubler").exits(2).says("is damaged or missing");
    site.plugin("remove doubler").exits(0);
    site.plugin("add doubler --from registry").exits(2).says("signature is not one of these bytes");

    // An old release, rightly signed, in the place of a new one.
    let old = fieldlake::digest::Digest::sha256(&original);
    publish(&site, "2.0.0", None);
    fs::write(site.path("registry/doubler-2.0.0.wasm"), original).unwrap();
    sign(&site, "2.0.0", 1, "fieldlake-plugin");
    edit_index(&site, "2.0.0", "sha256", json!(old));
    site.plugin("add doubler@2 --from registry").exits(2).says("it calls itself doubler 1.0.0");
}

#[test]
fn no_registry_shadows_a_built_in_name_unasked() {
    let site = Site::new();
    site.altered(&fs::read(DOUBLER).unwrap(), "other.wasm", &[("doubler", "tabular")]);
    site.plugin("publish other.wasm --to registry --unsigned").exits(0);
    site.plugin("add tabular --from registry").exits(2).says("--shadow");
    site.plugin("info tabular").exits(0).says("a decoder");
    site.plugin("add tabular --from registry --shadow").exits(0);
    site.plugin("info tabular").exits(0).says("a transform");
    site.plugin("remove tabular").exits(0);
    site.plugin("info tabular").exits(0).says("a decoder");
}

#[test]
fn an_added_plugin_is_pinned_works_offline_and_its_signer_stays_in_the_lake() {
    let site = Site::new();
    let (server, address) = serve(&site);
    let digest = publish(&site, "1.0.0", Some(1));
    site.plugin(&format!("add doubler --from {address} --trust {}", fingerprint(1))).exits(0);
    site.pipeline(
        "sources:\n  s:\n    files: '*.tdms'\n    chain: [{use: tdms}, {use: doubler@1}]\n",
    );
    site.write("a.tdms", recording(&[1.5]));
    server.take();
    site.plugin("add doubler@1.0.0").exits(0).says("You have doubler 1.0.0");
    site.run(&["run"]).exits(0);
    assert_eq!((server.take().len(), site.sql("SELECT v FROM s_g")), (0, "3.0".into()));
    assert!(fs::read_to_string(site.path("fieldlake.lock")).unwrap().contains(&digest));

    publish(&site, "1.2.0", Some(1));
    site.plugin("add doubler").exits(0);
    site.run(&["run"]).exits(0).says("Nothing to commit");
    fs::remove_dir_all(site.path("home")).unwrap();
    site.run(&["run"]).exits(0).says("Nothing to commit");
    let signers =
        "SELECT s.plugin, signer FROM _steps s JOIN _plugins USING (sha256) ORDER BY step";
    assert_eq!(site.sql(signers), format!("tdms, | doubler,{}", fingerprint(1)));
    site.run(&["lineage", "s_g"]).exits(0).says(&format!("signed by {}", fingerprint(1)));
    site.run(&["export", "out"]).exits(0);
    for command in ["verify", "replay"] {
        site.run(&[command, "--lake", "out"]).exits(0);
    }
    assert_eq!(site.sql_with(signers, &["--lake", "out"]), site.sql(signers));
    site.run(&["run", "--lake", "new"])
        .exits(2)
        .says(&format!("plugin add doubler@1.0.0 --sha256 {digest}"));
}

#[test]
fn verify_notices_a_signer_who_did_not_sign() {
    let site = Site::new();
    publish(&site, "1.0.0", Some(1));
    site.plugin("add doubler --from registry").exits(0);
    let added = fs::read_to_string(site.path("home/added.json")).unwrap();
    fs::write(site.path("home/added.json"), added.replace(&fingerprint(1), &fingerprint(2)))
        .unwrap();
    site.write("a.tdms", recording(&[1.5]));
    site.ingest(&["--chain", "tdms,doubler"]).exits(0);
    site.run(&["verify"]).exits(1).says(&format!("was not signed by {}", fingerprint(2)));
}

#[test]
fn a_component_that_cannot_run_here_is_told_why() {
    let (site, doubler) = (Site::new(), fs::read(DOUBLER).unwrap());
    let told = |changes: &[(&str, &str)]| {
        site.altered(&doubler, "a.wasm", changes);
        site.plugin("info a.wasm").exits(2).err
    };
    let messages = [
        told(&[("@1.0.0", "@2.0.0")]),
        told(&[("@1.0.0", "@0.9.0")]),
        told(&[("fieldlake:plugin/output", "somewhere:socket/output")]),
        told(&[("finish", "finito")]),
    ];
    let whole = |bytes: &[u8]| {
        fs::write(site.path("a.wasm"), bytes).unwrap();
        site.plugin("info a.wasm").exits(2).err
    };
    let others = [
        whole(b"\0asm\x01\0\0\0"),
        whole(b"\0asm\x0d\0\x01\0"),
        whole(&doubler[..20]),
        whole(b"<html>"),
    ];
    insta::assert_snapshot!([messages, others].concat().concat());
}
