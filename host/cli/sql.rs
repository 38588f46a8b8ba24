//! `sql`: chooses the format and the destination, and draws tables.

use std::io::{BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, AsArray, StringArray};
use arrow::datatypes::DataType;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use clap::ValueEnum;

use super::args::{Common, Format, SqlArgs};
use super::text;
use crate::lake::Lake;
use crate::problem::refusal;
use crate::query::{Query, files, write};

/// A terminal is shown this many rows, and this many characters of a value.
const SCREEN_ROWS: usize = 100;
const SCREEN_CHARS: usize = 200;
const SHOWN_BYTES: usize = 64;
/// Elsewhere a table comes in pages, so that a long one needs little memory.
const PAGE_ROWS: usize = 10_000;

pub fn run(common: &Common, args: &SqlArgs, out: &mut dyn Write) -> Result<()> {
    let by_extension = || Format::from_str(args.output.as_ref()?.extension()?.to_str()?, true).ok();
    let by_extension = || by_extension().filter(|format| *format != Format::Files);
    let format = args
        .format
        .or(common.json.then_some(Format::Json))
        .or_else(by_extension)
        .unwrap_or(Format::Table);
    let screen = args.output.is_none() && std::io::stdout().is_terminal();
    if screen && format == Format::Parquet {
        return Err(refusal("Parquet is not for a terminal", "name a file with --output"));
    }
    let lake = Lake::open(&common.lake)?;
    let query = Query::start(&lake, &lake.with_rows_at(&args.at)?, &args.query, common.threads())?;
    if let (Format::Files, Some(folder)) = (format, &args.output) {
        return save_files(query, folder);
    }
    let write = |out: &mut dyn Write| match format {
        Format::Table => table(query, screen, out),
        Format::Csv if screen => write::csv(query, &mut Guarded(out)),
        Format::Csv => write::csv(query, out),
        Format::Json => write::json(query, out),
        Format::Parquet => write::parquet(query, out),
        Format::Files => unreachable!("files have a folder"),
    };
    match &args.output {
        Some(path) => save(path, write),
        None => write(out),
    }
}

/// A file is replaced only by a whole result.
pub fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let cannot = || format!("cannot write {}", path.display());
    let path = &path.canonicalize().unwrap_or_else(|_| path.into());
    // A device or a pipe is written to, not replaced.
    let special = path.metadata().is_ok_and(|metadata| !metadata.is_file());
    let create = |path: &Path| std::fs::File::create_new(path);
    let folder = path.parent().unwrap_or(Path::new("."));
    let draft = (!special)
        .then(|| tempfile::Builder::new().make_in(folder, create))
        .transpose()
        .with_context(cannot)?;
    let file = draft
        .as_ref()
        .map_or_else(|| std::fs::File::create(path), |draft| draft.as_file().try_clone());
    let mut out = BufWriter::new(file.with_context(cannot)?);
    write(&mut out)?;
    out.flush().with_context(cannot)?;
    draft.map(|draft| draft.persist(path)).transpose().with_context(cannot)?;
    Ok(())
}

/// The folder appears whole, and no file that was there is replaced.
fn save_files(query: Query, folder: &Path) -> Result<()> {
    let cannot = || format!("cannot write {}", folder.display());
    if folder.exists() && folder.read_dir().map_or(true, |mut entries| entries.next().is_some()) {
        return Err(refusal(format!("{} is in the way", folder.display()), "name a new folder"));
    }
    let target = folder.canonicalize().or_else(|_| std::path::absolute(folder))?;
    let parent = target.parent().with_context(cannot)?;
    std::fs::create_dir_all(parent).with_context(cannot)?;
    let draft = tempfile::tempdir_in(parent).with_context(cannot)?;
    let written = files::write(query, draft.path())?;
    std::fs::rename(draft.path(), &target).with_context(cannot)?;
    text::tell(&format!("Wrote {} in {}.", text::count(written.files, "file"), folder.display()));
    if written.missing > 0 {
        text::tell(&format!("{} had no bytes to write.", text::count(written.missing, "row")));
    }
    Ok(())
}

/// Keeps escapes out of whole lines of text.
struct Guarded<'a>(&'a mut dyn Write);

impl Write for Guarded<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        String::from_utf8_lossy(bytes)
            .lines()
            .try_for_each(|line| writeln!(self.0, "{}", text::safe(line)))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.flush()
    }
}

/// Long binary values as their sizes, and short ones in hexadecimal.
fn brief(column: &ArrayRef) -> Result<ArrayRef> {
    if !column.data_type().is_binary() {
        return Ok(column.clone());
    }
    let cell = |bytes: &[u8]| match bytes.len() {
        ..=SHOWN_BYTES => hex::encode(bytes),
        size => format!("<{}>", text::count(size as u64, "byte")),
    };
    let column = arrow::compute::cast(column, &DataType::BinaryView)?;
    Ok(Arc::new(
        column.as_binary_view().iter().map(|bytes| bytes.map(cell)).collect::<StringArray>(),
    ))
}

fn table(query: Query, screen: bool, out: &mut dyn Write) -> Result<()> {
    let schema = query.schema();
    let header: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let numeric: Vec<usize> =
        (0..header.len()).filter(|&index| schema.field(index).data_type().is_numeric()).collect();
    let options = FormatOptions::new().with_null("NULL");
    let clip = |cell: String| match screen && cell.chars().count() > SCREEN_CHARS {
        true => format!("{cell:.SCREEN_CHARS$}…"),
        false => cell,
    };
    let mut page: Vec<Vec<String>> = Vec::new();
    for rows in query {
        let rows = rows?;
        let columns = rows.columns().iter().map(brief).collect::<Result<Vec<_>>>()?;
        let columns = columns.iter().map(|column| ArrayFormatter::try_new(column, &options));
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        for row in 0..rows.num_rows() {
            if page.len() == if screen { SCREEN_ROWS } else { PAGE_ROWS } {
                writeln!(out, "{}\n", text::table(&header, &numeric, page.drain(..)))?;
                if screen {
                    out.flush()?;
                    text::tell(&format!(
                        "These are the first {SCREEN_ROWS} rows; a pipe or --output gets them all."
                    ));
                    return Ok(());
                }
            }
            page.push(columns.iter().map(|column| clip(column.value(row).to_string())).collect());
        }
    }
    Ok(writeln!(out, "{}", text::table(&header, &numeric, page))?)
}
