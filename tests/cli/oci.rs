//! OCI registries on loopback: Debian's `docker-registry`, and a mock of one that gives out tokens.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use fieldlake::digest::Digest;
use serde_json::{Value, json};

use crate::servers::Server;
use crate::site::{DOUBLER, Ran, Site};

struct Registry {
    process: Child,
    server: String,
}

impl Registry {
    fn start(site: &Site, password: Option<&str>) -> Self {
        let server = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": site.path("store")}},
            "http": {"addr": server},
        });
        if let Some(password) = password {
            site.tool("htpasswd", &["-Bbc", "passwords", "lab", password]).exits(0);
            config["auth"] = json!({"htpasswd": {"realm": "test", "path": site.path("passwords")}});
        }
        fs::write(site.path("registry.yml"), config.to_string()).unwrap();
        let mut command = Command::new("docker-registry");
        command
            .arg("serve")
            .arg(site.path("registry.yml"))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let registry = Self { process: command.spawn().unwrap(), server };
        let is_up = |_| {
            std::thread::sleep(Duration::from_millis(50));
            TcpStream::connect(&registry.server).is_ok()
        };
        assert!((0..600).any(is_up), "the registry did not start");
        registry
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

impl Site {
    pub fn tool(&self, program: &str, arguments: &[&str]) -> Ran {
        Command::new(program).args(arguments).current_dir(&self.root).output().unwrap().into()
    }

    pub fn make_key(&self, name: &str, kind: &str) {
        self.tool("ssh-keygen", &["-q", "-t", kind, "-N", "", "-f", name]).exits(0);
    }
}

#[test]
#[ignore = "needs docker-registry and ssh-keygen"]
fn a_real_registry_keeps_signed_versions_and_tampering_is_refused() {
    let site = Site::new();
    let registry = Registry::start(&site, None);
    let address = format!("oci://{}/lab", registry.server);
    site.make_key("lab", "ed25519");
    site.make_key("other", "ed25519");
    let publish = |version, key| {
        site.doubler(version);
        site.plugin(&format!("publish {version}.wasm --to {address} --key {key}"))
    };
    let add = |what: &str| site.plugin(&format!("add doubler{what} --from {address}"));
    add("").exits(2).says("has no doubler");
    publish("1.0.0", "lab").exits(0);
    publish("1.2.0", "lab").exits(0);
    site.altered(&fs::read(DOUBLER).unwrap(), "again.wasm", &[("above the", "ABOVE the")]);
    site.plugin(&format!("publish again.wasm --to {address} --key lab"))
        .exits(2)
        .says("published already");

    let blob = |digest: &str| {
        site.path(&format!("store/docker/registry/v2/blobs/sha256/{}/{digest}/data", &digest[..2]))
    };
    let stored = |digest: &str| -> Value {
        serde_json::from_slice(&fs::read(blob(&digest[7..])).unwrap()).unwrap()
    };
    let tag =
        "store/docker/registry/v2/repositories/lab/doubler/_manifests/tags/1.0.0/current/link";
    let manifest = stored(&fs::read_to_string(site.path(tag)).unwrap());
    let digest = Digest::sha256(fs::read(DOUBLER).unwrap()).to_string();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["digest"], format!("sha256:{digest}"));
    let config = stored(manifest["config"]["digest"].as_str().unwrap());
    assert_eq!([&config["architecture"], &config["os"]], ["wasm", "wasip2"]);

    add("").exits(2).says("do not trust");
    add(" --trust other.pub").exits(2).says("and you named");
    site.plugin(&format!("yank doubler@1.2.0 --from {address}")).exits(0);
    fs::copy(site.path("again.wasm"), blob(&digest)).unwrap();
    add(" --trust lab.pub").exits(2).says("not the ones that the registry lists");
    fs::copy(DOUBLER, blob(&digest)).unwrap();
    add(" --trust lab.pub").exits(0).says("Added doubler 1.0.0");
    publish("2.0.0", "other").exits(0);
    add("").exits(2).says("its key has changed");

    drop(registry);
    add("@1.0.0").exits(0);
    site.plugin("info doubler").exits(0).says("signed by   SHA256:");
    add("").exits(2).says("gave no reply");
}

#[test]
#[ignore = "needs docker-registry, htpasswd and ssh-keygen"]
fn a_registry_with_a_password_takes_the_one_that_docker_stored() {
    let site = Site::new();
    let registry = Registry::start(&site, Some("open sesame"));
    site.make_key("lab", "ed25519");
    site.doubler("1.0.0");
    let publish = format!("publish 1.0.0.wasm --to oci://{} --key lab", registry.server);
    let add = format!("add doubler --from oci://{} --trust lab.pub", registry.server);
    site.plugin(&publish).exits(2).says(&format!("docker login {}", registry.server));
    site.log_in(&registry.server, "lab:open sesame");
    site.plugin(&publish).exits(0);
    site.log_in(&registry.server, "lab:wrong");
    site.plugin(&add).exits(2).says("denies access");
    site.log_in(&registry.server, "lab:open sesame");
    site.plugin(&add).exits(0);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn stock_ssh_keygen_verifies_what_each_kind_of_key_signed() {
    for kind in ["ed25519", "ecdsa", "rsa"] {
        let site = Site::new();
        site.make_key("lab", kind);
        site.doubler("1.0.0");
        site.plugin("publish 1.0.0.wasm --to registry --key lab").exits(0);
        let listed = site.tool("ssh-keygen", &["-lf", "lab.pub"]).exits(0).out;
        site.plugin("add doubler --from registry --trust lab.pub")
            .exits(0)
            .says(listed.split(' ').nth(1).unwrap());
        let check = "echo \"lab $(cat lab.pub)\" > signers && cd registry && ssh-keygen -Y verify -f ../signers \
                     -I lab -n fieldlake-plugin -s doubler-1.0.0.wasm.sig < doubler-1.0.0.wasm";
        site.tool("sh", &["-c", check]).exits(0).says("Good \"fieldlake-plugin\" signature");
    }
}

#[test]
fn a_token_is_fetched_with_the_password_and_follows_no_redirect() {
    let (site, component) = (Site::new(), fs::read(DOUBLER).unwrap());
    let digest = Digest::sha256(&component);
    let reply =
        |status, body: Value| (status, "Server: test".to_owned(), body.to_string().into_bytes());
    let storage = Server::with_headers(move |_, authorization| match authorization {
        "" => (200, "Server: test".into(), component.clone()),
        _ => reply(400, json!({})),
    });
    let tokens = Server::with_headers(move |_, authorization| match authorization {
        "Basic bGFiOnNlY3JldA==" => reply(200, json!({"token": "t0"})),
        _ => reply(401, json!({})),
    });
    let challenge = format!(
        "WWW-Authenticate: Bearer realm=\"http://{}/token\",service=\"s\",scope=\"repository:doubler:pull,push\"",
        tokens.address
    );
    let elsewhere = format!("Location: http://{}/blob?ticket=1", storage.address);
    let registry = Server::with_headers(move |target, authorization| match &target[12..] {
        _ if authorization != "Bearer t0" => (401, challenge.clone(), Vec::new()),
        "tags/list" => {
            let next = "Link: </v2/doubler/tags/list?last=latest>; rel=\"next\"";
            (200, next.into(), br#"{"tags": ["0.9.0", "latest"]}"#.into())
        }
        "tags/list?last=latest" => reply(200, json!({"tags": ["1.0.0"]})),
        "manifests/1.0.0" => reply(
            200,
            json!({"layers": [{"mediaType": "application/wasm", "digest": format!("sha256:{digest}")}]}),
        ),
        _ => (307, elsewhere.clone(), Vec::new()),
    });
    let add = format!("add doubler --from oci://{} --sha256 {digest}", registry.address);
    site.plugin(&add).exits(2).says("denies access");
    site.log_in(&registry.address, "lab:secret");
    site.plugin(&add).exits(0).says("Added doubler 1.0.0");
    assert_eq!(tokens.take(), ["/token?service=s&scope=repository%3Adoubler%3Apull%2Cpush"; 2]);
    assert_eq!(storage.take(), ["/blob?ticket=1"]);
}
