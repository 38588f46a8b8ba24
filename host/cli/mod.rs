//! The command line: arguments in, text out, and no logic of its own. Results go to standard
//! output; progress and messages go to standard error.

mod args;
mod ingest;
mod inspect;
mod plugin;
mod sql;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::problem::Refusal;
use args::{Args, Command, PluginCommand};

/// It ran, and an input failed.
const FAILED: u8 = 1;
/// It could not run.
const REFUSED: u8 = 2;

pub fn main() -> ExitCode {
    let args = Args::parse();
    let mut out = io::BufWriter::new(io::stdout());
    match run(args, &mut out).and_then(|code| Ok(out.flush().map(|()| code)?)) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            text::tell(&format!("error: {}", text::explain(&error)));
            if let Some(refusal) = error.downcast_ref::<Refusal>() {
                text::tell(&format!("  hint: {}", refusal.hint));
            }
            ExitCode::from(REFUSED)
        }
    }
}

fn run(Args { common, command }: Args, out: &mut dyn Write) -> Result<ExitCode> {
    match command {
        Command::Ingest(args) => {
            return Ok(ExitCode::from(if ingest::run(&common, args, out)? { 0 } else { FAILED }));
        }
        Command::Sql(args) => sql::run(&common, &args, out),
        Command::Tables { name: None, at } => inspect::tables(&common, at, out),
        Command::Tables { name: Some(name), at } => inspect::table(&common, &name, at, out),
        Command::Log { limit } => inspect::log(&common, limit, out),
        Command::Plugin(PluginCommand::List) => plugin::list(&common, out),
        Command::Plugin(PluginCommand::Info { plugin }) => plugin::info(&common, &plugin, out),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// As when the output goes to `head`.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
