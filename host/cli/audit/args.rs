//! The commands that look into a lake's past, prove it, and look after it.

use std::path::PathBuf;

use clap::Subcommand;

use crate::cli::args::LimitArgs;
use crate::digest::Prefix;
use crate::lake::At;
use crate::registry::Reference;

const INPUT: &str =
    "An INPUT is its _input, its SHA-256, or its path; a folder stands for all the inputs in it.";

#[derive(Subcommand)]
pub enum Command {
    /// Check every stored byte against the ledger
    #[command(after_help = "Example:\n  fieldlake verify --expect 9f2c4e0b7a11d3c8")]
    Verify {
        /// A published digest, which some version must have; at least its first 16 digits
        #[arg(long, value_name = "DIGEST")]
        expect: Option<Prefix>,
        /// List every finding
        #[arg(long, short)]
        verbose: bool,
    },
    /// Run the pinned plugins and steps again, and compare their rows with the lake's
    #[command(after_help = format!("{INPUT}\n\nExamples:\n  fieldlake replay paper-2027\n  fieldlake replay --with tdms@2.0.0"))]
    Replay(ReplayArgs),
    /// Tell what one version did
    #[command(after_help = "Example:\n  fieldlake show 3")]
    Show {
        /// A number, a tag or a digest
        #[arg(default_value_t)]
        version: At,
        /// List every input
        #[arg(long, short)]
        verbose: bool,
    },
    /// Trace a table back to its plugins and raw inputs
    #[command(after_help = format!("{INPUT}\n\nExample:\n  fieldlake lineage gait_features --input forceplate/101"))]
    Lineage {
        /// A table or a view [default: tell where the input's rows are]
        #[arg(required_unless_present = "input")]
        table: Option<String>,
        /// Only what leads to this input
        #[arg(long, value_name = "INPUT")]
        input: Option<String>,
        /// As of this version
        #[arg(long, value_name = "VERSION", default_value_t)]
        at: At,
        /// List every input
        #[arg(long, short)]
        verbose: bool,
    },
    /// Compare two versions: inputs, plugins, settings, columns and row counts
    #[command(after_help = "Example:\n  fieldlake diff paper-2027 12")]
    Diff {
        from: At,
        #[arg(default_value_t)]
        to: At,
        /// List every input
        #[arg(long, short)]
        verbose: bool,
    },
    /// Name a version for good, or list the names
    #[command(after_help = "Example:\n  fieldlake tag paper-2027")]
    Tag {
        name: Option<String>,
        #[arg(default_value_t)]
        version: At,
    },
    /// Get a raw input back, byte for byte
    #[command(after_help = format!("{INPUT}\n\nExample:\n  fieldlake raw 101/Voltage.tdms --output 101.tdms"))]
    Raw {
        input: String,
        /// As of this version
        #[arg(long, value_name = "VERSION", default_value_t)]
        at: At,
        /// Write to this file
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Write one version as a folder to deposit: a lake, an RO-Crate and a data package
    #[command(
        after_help = "Example:\n  fieldlake export deposit --at paper-2027 --license CC-BY-4.0"
    )]
    Export(ExportArgs),
    /// Retract inputs in a new version; later runs keep them out
    #[command(after_help = format!("{INPUT}\n\nExample:\n  fieldlake remove data/forceplate/101"))]
    Remove(RemoveArgs),
    /// Merge small Parquet files, in a version that changes no row
    Compact,
    /// Delete the files that no version refers to
    #[command(after_help = "Example:\n  fieldlake gc --superseded --dry-run")]
    Gc {
        /// Also drop the tables of all but the newest and the tagged versions; `replay --into` rebuilds them
        #[arg(long)]
        superseded: bool,
        /// Spare younger files, which may be a running writer's
        #[arg(long, value_name = "HOURS", default_value_t = 24)]
        min_age: u32,
        /// Tell what would go, and delete nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// A number, a tag or a digest
    #[arg(default_value_t)]
    pub version: At,
    /// Only what makes this table
    #[arg(long)]
    pub table: Option<String>,
    /// Only this input
    #[arg(long, value_name = "INPUT")]
    pub input: Vec<String>,
    /// Only so many inputs, drawn at random
    #[arg(long, value_name = "N")]
    pub sample: Option<std::num::NonZeroUsize>,
    /// Draw the same sample again
    #[arg(long, value_name = "N", requires = "sample")]
    pub seed: Option<u64>,
    /// Tell what this plugin would change, in place of the pinned one of its name
    #[arg(long, value_name = "PLUGIN")]
    pub with: Vec<Reference>,
    /// Rebuild the lake in this new folder, with none of the old Parquet files or Delta logs
    #[arg(long, value_name = "LAKE", conflicts_with_all = ["table", "input", "sample", "with"])]
    pub into: Option<PathBuf>,
    /// List every mismatch
    #[arg(long, short)]
    pub verbose: bool,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(clap::Args)]
pub struct ExportArgs {
    /// A new or empty folder
    pub dir: PathBuf,
    /// This version
    #[arg(long, value_name = "VERSION", default_value_t)]
    pub at: At,
    #[arg(long)]
    pub title: Option<String>,
    #[arg(long)]
    pub description: Option<String>,
    /// An SPDX identifier or a URL
    #[arg(long)]
    pub license: Option<String>,
    /// Once for each
    #[arg(long, value_name = "NAME")]
    pub author: Vec<String>,
    /// Also when an out-of-date table may hold removed rows, or could not be replayed
    #[arg(long)]
    pub with_stale: bool,
}

#[derive(clap::Args)]
pub struct RemoveArgs {
    #[arg(value_name = "INPUT", required_unless_present_any = ["source", "failed"])]
    pub inputs: Vec<String>,
    /// Only inputs of this source; with no INPUT, all of them
    #[arg(long)]
    pub source: Option<String>,
    /// Only inputs that failed; with no INPUT, all of them
    #[arg(long)]
    pub failed: bool,
    /// Let removed inputs back in, when a run next finds their files
    #[arg(long, conflicts_with = "failed")]
    pub undo: bool,
    /// Tell what would go, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}
