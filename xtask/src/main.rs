//! The project's own automation, run as `cargo xtask`.

mod dairy;
mod examples;
#[path = "../../host/author/flags.rs"]
mod flags;
mod plugins;
mod sdk;
mod toolchain;

use std::path::Path;

use anyhow::{Result, bail};

const USAGE: &str = "\
usage: cargo xtask plugins           rebuild the plugins into registry/ and tests/plugins/
       cargo xtask plugins --check   rebuild them, and fail if any differs from what is there
       cargo xtask build NAME        build one plugin into the target folder, to try it out
       cargo xtask toolchain         print the folder of the Rust that builds the plugins
       cargo xtask examples          write the synthetic files in examples/";

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace");
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["plugins"] => plugins::run(root, false),
        ["plugins", "--check"] => plugins::run(root, true),
        ["build", name] => plugins::build(root, name),
        ["toolchain"] => toolchain::sysroot().map(|folder| println!("{}", folder.display())),
        ["examples"] => examples::run(root).and_then(|()| dairy::run(root)),
        _ => bail!("{USAGE}"),
    }
}
