//! The commands and their options.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand, ValueEnum};

use crate::engine::{Options, Setting};
use crate::lake::At;
use crate::lake::ledger::OnChange;
use crate::registry::Reference;
use crate::sandbox::Limits;

/// Routes raw sensor files through sandboxed plugins into a versioned Parquet lake.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 all well, warnings included; 1 an input, a step or a check failed; 2 it could not run."
)]
pub struct Args {
    #[command(flatten)]
    pub common: Common,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// The lake's folder
    #[arg(
        long,
        global = true,
        env = "FIELDLAKE_LAKE",
        default_value = "lake",
        value_name = "PATH"
    )]
    pub lake: PathBuf,
    /// Threads to work with [default: one for each core]
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Common {
    pub fn threads(&self) -> usize {
        self.jobs.map_or_else(|| Options::default().threads, usize::from)
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a pipeline file; only what changed is done again
    #[command(after_help = "Example:\n  fieldlake run examples/turkeys --dry-run")]
    Run(RunArgs),
    /// Write a starter fieldlake.yaml here, for the files in a folder
    #[command(after_help = "Example:\n  fieldlake init recordings/")]
    Init {
        /// The folder to look at
        #[arg(required_unless_present = "schema")]
        data: Option<PathBuf>,
        /// Only print the pipeline file's JSON Schema
        #[arg(long, conflicts_with = "data")]
        schema: bool,
    },
    /// Decode files and folders into the lake; only what changed is done again
    #[command(
        after_help = "Example:\n  fieldlake ingest recordings/ --as plate --set tdms.previews=false"
    )]
    Ingest(IngestArgs),
    /// Query the lake
    #[command(
        after_help = "Example:\n  fieldlake sql \"SELECT path, status FROM _inputs\" --at 3 --output inputs.csv"
    )]
    Sql(SqlArgs),
    /// List the tables, or one table's columns
    #[command(after_help = "Example:\n  fieldlake tables tdms_voltage")]
    Tables {
        name: Option<String>,
        /// As of this version: a number, a tag or a digest
        #[arg(long, value_name = "VERSION", default_value_t)]
        at: At,
    },
    /// List the inputs that were stopped and why, and the sources that are silent
    #[command(after_help = "Example:\n  fieldlake held --json")]
    Held,
    /// List the lake's versions, newest first
    #[command(after_help = "Example:\n  fieldlake log -n 5")]
    Log {
        /// At most this many
        #[arg(long, short = 'n', value_name = "N")]
        limit: Option<usize>,
    },
    #[command(flatten)]
    Audit(super::audit::Command),
    #[command(flatten)]
    Report(super::report::Command),
    /// Look at, add, write and publish plugins
    #[command(subcommand)]
    Plugin(super::plugin::Command),
}

#[derive(clap::Args)]
pub struct IngestArgs {
    /// Files, and folders to search
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// A decoder and any transforms [default: the source's own, or decoders probe each file]
    #[arg(long, value_delimiter = ',', value_name = "PLUGIN,...")]
    pub chain: Vec<Reference>,
    /// Change a setting, for this run and later ones; an empty value restores its default
    #[arg(long, value_name = "PLUGIN.KEY=VALUE")]
    pub set: Vec<Setting>,
    /// The source, which its tables are named after [default: the names of its plugins]
    #[arg(long = "as", value_name = "SOURCE")]
    pub source: Option<String>,
    /// What new bytes at a known path do to the old rows [default: as before, at first replace]
    #[arg(long, value_name = "HOW")]
    pub on_change: Option<OnChange>,
    #[command(flatten)]
    pub work: WorkArgs,
}

#[derive(clap::Args)]
pub struct RunArgs {
    /// A pipeline file, or the folder of a fieldlake.yaml
    #[arg(default_value = ".")]
    pub pipeline: PathBuf,
    /// Take the files from this folder, not the pipeline's own
    #[arg(long, value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// Add a data folder to a lake that so far holds other data
    #[arg(long)]
    pub accept_data: bool,
    /// Take the data folder for the earlier one in a new place, though its files have changed
    #[arg(long, conflicts_with = "accept_data")]
    pub moved: bool,
    /// Refuse to run unless fieldlake.lock pins every plugin, and leave it as it is
    #[arg(long)]
    pub locked: bool,
    /// Pin the newest plugins, and .wasm files as they are now
    #[arg(long, conflicts_with = "locked")]
    pub upgrade: bool,
    /// Tell what would run, why, and into which tables; write nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub work: WorkArgs,
}

#[derive(clap::Args)]
pub struct WorkArgs {
    /// List every skipped file, warning and failure
    #[arg(long, short)]
    pub verbose: bool,
    /// Seconds of work between commits
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    #[arg(default_value_t = Options::default().commit_every.as_secs_f64())]
    pub commit_every: f64,
    #[command(flatten)]
    pub limits: LimitArgs,
}

impl WorkArgs {
    pub fn options(&self, common: &Common) -> Options {
        let commit_every = Duration::from_secs_f64(self.commit_every);
        Options {
            threads: common.threads(),
            limits: self.limits.into(),
            commit_every,
            ..Options::default()
        }
    }
}

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Limits, for one plugin on one input")]
pub struct LimitArgs {
    /// Memory
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().memory)]
    memory_limit: u64,
    /// Processor time, and as much again for each 10 MiB of input
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    #[arg(default_value_t = Limits::default().time.as_secs_f64())]
    time_limit: f64,
    /// Rows emitted, and as much again for each 2 MiB of input
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().output)]
    output_limit: u64,
    /// Tables
    #[arg(long, value_name = "N", default_value_t = Limits::default().tables)]
    table_limit: usize,
    /// Columns, over all tables
    #[arg(long, value_name = "N", default_value_t = Limits::default().columns)]
    column_limit: usize,
    /// Warnings
    #[arg(long, value_name = "N", default_value_t = Limits::default().warnings)]
    warning_limit: usize,
}

impl From<LimitArgs> for Limits {
    fn from(args: LimitArgs) -> Self {
        Self {
            memory: args.memory_limit,
            time: Duration::from_secs_f64(args.time_limit),
            output: args.output_limit,
            tables: args.table_limit,
            columns: args.column_limit,
            warnings: args.warning_limit,
        }
    }
}

fn seconds(text: &str) -> Result<f64, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=1e9).contains(seconds));
    seconds.ok_or("expected a number of seconds, such as 30 or 0.5".into())
}

#[derive(clap::Args)]
pub struct SqlArgs {
    pub query: String,
    /// As of this version: a number, a tag or a digest
    #[arg(long, value_name = "VERSION", default_value_t)]
    pub at: At,
    /// [default: by the extension of --output, else table]
    #[arg(long)]
    pub format: Option<Format>,
    /// Write to this file or, with --format files, to this new folder
    #[arg(long, short, value_name = "FILE", required_if_eq("format", "files"))]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    /// An array of objects
    Json,
    Parquet,
    /// A binary column as a folder of files, named by the other columns
    Files,
}
