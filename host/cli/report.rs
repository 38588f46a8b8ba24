//! `report` and `plot`: their options, and where the result goes.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::args::Common;
use super::sql::save;
use super::text::{self, count};
use crate::lake::{At, Lake};
use crate::problem::refusal;
use crate::query::Query;
use crate::report::chart::Size;
use crate::report::{self, plot};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write one HTML page on what arrived, what failed, and what is in each table
    #[command(after_help = "Example:\n  fieldlake report --output tonight.html")]
    Report(ReportArgs),
    /// Draw a query as a line chart, a scatter plot or a histogram
    #[command(
        after_help = "The first column is x. Each further column of numbers is a series, and a column of text \
        splits them.\n\nExample:\n  fieldlake plot \"SELECT day, avg(yield_kg), pen FROM milk GROUP BY day, pen\" -o yield.png"
    )]
    Plot(PlotArgs),
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// Write to this file
    #[arg(long, short, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// As of this version: a number, a tag or a digest
    #[arg(long, value_name = "VERSION", default_value_t)]
    at: At,
}

#[derive(clap::Args)]
pub struct PlotArgs {
    query: String,
    /// [default: histogram for one column; line if x is in order or a time, and does not repeat; else scatter]
    #[arg(long)]
    kind: Option<plot::Kind>,
    /// Write to this .svg or .png file
    #[arg(long, short, value_name = "FILE", default_value = "plot.svg")]
    output: PathBuf,
    /// As of this version: a number, a tag or a digest
    #[arg(long, value_name = "VERSION", default_value_t)]
    at: At,
    /// A heading above the chart
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// [default: the column's name and unit]
    #[arg(long, value_name = "TEXT")]
    x_label: Option<String>,
    /// [default: the column's name and unit]
    #[arg(long, value_name = "TEXT")]
    y_label: Option<String>,
    /// A PNG has twice as many
    #[arg(long, value_name = "PIXELS", default_value_t = 800, value_parser = clap::value_parser!(u32).range(320..=2000))]
    width: u32,
    /// A PNG has twice as many
    #[arg(long, value_name = "PIXELS", default_value_t = 480, value_parser = clap::value_parser!(u32).range(240..=2000))]
    height: u32,
}

pub fn run(common: &Common, command: Command, out: &mut dyn Write) -> Result<()> {
    match command {
        Command::Report(args) => report(common, &args, out),
        Command::Plot(args) => plot(common, args, out),
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    save(path, |out| Ok(out.write_all(bytes)?))
}

fn report(common: &Common, args: &ReportArgs, out: &mut dyn Write) -> Result<()> {
    let lake = Lake::open(&common.lake)?;
    let at = lake.with_rows_at(&args.at)?;
    write(&args.output, report::html(&lake, &at, common.threads())?.as_bytes())?;
    let file = args.output.display().to_string();
    if common.json {
        return text::json(&json!({"file": file, "version": at.version}), out);
    }
    text::tell(&format!("Wrote {file}, on version {}.", at.version));
    Ok(())
}

fn plot(common: &Common, args: PlotArgs, out: &mut dyn Write) -> Result<()> {
    let file = args.output.display().to_string();
    let png = match args.output.extension() {
        Some(png) if png.eq_ignore_ascii_case("png") => true,
        Some(other) if !other.eq_ignore_ascii_case("svg") => {
            return Err(refusal(format!("cannot draw {file}"), "name a .svg or a .png file"));
        }
        _ => false,
    };
    let lake = Lake::open(&common.lake)?;
    let query = Query::start(&lake, &lake.with_rows_at(&args.at)?, &args.query, common.threads())?;
    let plot::Plot { mut chart, kind, rows, missing } = plot::plot(query, args.kind)?;
    chart.title = args.title.unwrap_or_default();
    chart.x.label = args.x_label.unwrap_or(chart.x.label);
    chart.y.label = args.y_label.unwrap_or(chart.y.label);
    let size = Size { width: args.width, height: args.height };
    write(
        &args.output,
        &if png { chart.png(size)? } else { chart.svg(size).into_string().into_bytes() },
    )?;
    if common.json {
        let series: Vec<&str> = chart.series.iter().map(|series| &*series.name).collect();
        let drawn =
            json!({"file": file, "kind": kind, "rows": rows, "missing": missing, "series": series});
        return text::json(&drawn, out);
    }
    text::tell(&format!("Wrote {file}, from {}.", count(rows, "row")));
    if missing > 0 {
        text::tell(&format!("Not drawn: {}, missing or not finite.", count(missing, "value")));
    }
    Ok(())
}
