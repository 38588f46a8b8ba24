//! The `plugin` commands and their options.

mod author;
mod inspect;
mod settings;
mod share;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

pub use inspect::describe;

use super::args::{Common, LimitArgs};
use crate::author::{Language, kit};
use crate::digest::Digest;
use crate::registry::{Address, Reference};
use crate::sandbox::World;
use crate::signature::Signer;

#[derive(Subcommand)]
pub enum Command {
    /// List the built-in plugins, the added ones, and those that the lake has applied
    List,
    /// Describe a plugin, its settings and its tables
    #[command(after_help = "Example:\n  fieldlake plugin info tdms")]
    Info {
        /// NAME, NAME@VERSION, sha256:DIGEST, or the path of a .wasm file
        plugin: Reference,
        /// As a reference page
        #[arg(long, conflicts_with = "json")]
        markdown: bool,
    },
    /// Fetch a published plugin, for all your lakes
    #[command(
        after_help = "Example:\n  fieldlake plugin add logger@1.2 --from oci://registry.example.org/lab --trust lab.pub"
    )]
    Add(AddArgs),
    /// Forget an added plugin; lakes keep their own copies
    Remove {
        /// NAME or NAME@VERSION
        plugin: Reference,
    },
    /// Start a plugin of your own, in a new folder
    #[command(after_help = "Example:\n  fieldlake plugin new logger --lang python")]
    New {
        name: PathBuf,
        #[arg(long)]
        lang: Language,
        #[arg(long, default_value = "decoder")]
        kind: World,
    },
    /// Compile a plugin's folder to NAME.wasm
    Build {
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Hold a plugin to its samples, and to damaged copies of them
    #[command(after_help = "Example:\n  fieldlake plugin test --update")]
    Test(TestArgs),
    /// Test a plugin, sign it, and put it in a registry
    #[command(
        after_help = "Example:\n  fieldlake plugin publish --to oci://registry.example.org/lab --key ~/.ssh/id_ed25519"
    )]
    Publish(PublishArgs),
    /// Withdraw a published version; it stays for those who have its digest
    #[command(after_help = "Example:\n  fieldlake plugin yank logger@1.2.0 --from site/plugins")]
    Yank {
        /// NAME@VERSION
        plugin: Reference,
        /// The folder, or oci://HOST/PATH
        #[arg(long, value_name = "REGISTRY")]
        from: Address,
        /// Offer it again
        #[arg(long)]
        undo: bool,
    },
}

#[derive(clap::Args)]
pub struct AddArgs {
    /// NAME, NAME@VERSION, or a range such as NAME@^1.2
    plugin: Reference,
    /// A folder, https://HOST/PATH or oci://HOST/PATH [default: where it last came from]
    #[arg(long, value_name = "REGISTRY")]
    from: Option<Address>,
    /// The publisher's key, trusted from now on: a .pub file, or a fingerprint
    #[arg(long, value_name = "KEY")]
    trust: Option<Signer>,
    /// Take only the component with this digest, whoever signed it
    #[arg(long, value_name = "DIGEST")]
    sha256: Option<Digest>,
    /// Let it take the name of a built-in plugin
    #[arg(long)]
    shadow: bool,
}

#[derive(clap::Args)]
pub struct TestArgs {
    /// A plugin's folder, which is built if it has changed; a .wasm file; or a plugin's name
    #[arg(default_value = ".")]
    plugin: String,
    /// [default: samples, in the plugin's folder or beside its file]
    #[arg(long, value_name = "FOLDER")]
    samples: Option<PathBuf>,
    /// Record what each sample gives as its expected output
    #[arg(long)]
    update: bool,
    /// Cut and mutated copies of each sample
    #[arg(long, value_name = "N", default_value_t = kit::DAMAGED_COPIES)]
    mutations: usize,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(clap::Args)]
pub struct PublishArgs {
    /// A plugin's folder; or a .wasm file, which is not tested
    #[arg(default_value = ".")]
    plugin: String,
    /// A folder, or oci://HOST/PATH
    #[arg(long, value_name = "REGISTRY")]
    to: Address,
    /// Your SSH key: the private one, or the public one if your agent has the other
    #[arg(long, value_name = "FILE", required_unless_present = "unsigned")]
    key: Option<PathBuf>,
    /// Publish with no signature; users of a remote registry then need its digest
    #[arg(long, conflicts_with = "key")]
    unsigned: bool,
}

/// Says whether all was well.
pub fn run(common: &Common, command: Command, out: &mut dyn Write) -> Result<bool> {
    match command {
        Command::Test(args) => return author::test(common, &args, out),
        Command::Publish(args) => return share::publish(common, &args, out),
        Command::List => inspect::list(common, out),
        Command::Info { plugin, markdown } => inspect::info(common, &plugin, markdown, out),
        Command::Add(args) => share::add(common, args, out),
        Command::Remove { plugin } => share::remove(common, &plugin, out),
        Command::New { name, lang, kind } => author::new(common, &name, lang, kind, out),
        Command::Build { folder } => author::build(common, &folder, out),
        Command::Yank { plugin, from, undo } => share::yank(common, &plugin, &from, undo, out),
    }?;
    Ok(true)
}
