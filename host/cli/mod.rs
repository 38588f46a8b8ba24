//! The command line: arguments in, text out, and no logic of its own. Results go to standard
//! output; progress and messages go to standard error.

mod args;
mod audit;
mod held;
mod init;
mod inspect;
mod plugin;
mod progress;
mod report;
mod run;
mod sql;
mod summary;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::pipeline::Mistakes;
use crate::problem::{Refusal, explain};
use args::{Args, Command};

/// It ran, and an input, a step or a check failed.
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
            tell_error(&error);
            ExitCode::from(REFUSED)
        }
    }
}

fn tell_error(error: &anyhow::Error) {
    let tell = |message: String, hint: Option<&String>| {
        text::tell(&format!("error: {message}"));
        hint.iter().for_each(|hint| text::tell(&format!("  hint: {hint}")));
    };
    match error.downcast_ref::<Mistakes>() {
        Some(mistakes) => {
            mistakes.all.iter().for_each(|one| tell(mistakes.line(one), one.hint.as_ref()))
        }
        None => tell(explain(error), error.downcast_ref::<Refusal>().map(|refusal| &refusal.hint)),
    }
}

fn run(Args { common, command }: Args, out: &mut dyn Write) -> Result<ExitCode> {
    let code = |succeeded| ExitCode::from(if succeeded { 0 } else { FAILED });
    match command {
        Command::Run(args) => return run::run(&common, args, out).map(code),
        Command::Ingest(args) => return run::ingest(&common, args, out).map(code),
        Command::Audit(command) => return audit::run(&common, command, out).map(code),
        Command::Plugin(command) => return plugin::run(&common, command, out).map(code),
        Command::Init { data: Some(data), .. } => init::run(&common, &data, out),
        Command::Init { data: None, .. } => init::schema(&common, out),
        Command::Sql(args) => sql::run(&common, &args, out),
        Command::Report(command) => report::run(&common, command, out),
        Command::Tables { name: None, at } => inspect::tables(&common, &at, out),
        Command::Tables { name: Some(name), at } => inspect::table(&common, &name, &at, out),
        Command::Held => held::run(&common, out),
        Command::Log { limit } => inspect::log(&common, limit, out),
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
