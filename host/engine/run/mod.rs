//! `run`: checks a pipeline, takes in its sources' files, and then derives its tables and models.

mod check;
pub(super) mod compute;
mod derive;
mod fetch;
mod forecast;
mod order;
mod pins;
mod reasons;
mod roots;
mod tables;
mod tell;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};

pub use forecast::{Forecast, Part};

use super::commit::Head;
use super::intake::Intake;
use super::plan::Assignment;
use super::tally::Tally;
use super::{Options, Plugins, StepFate, Summary, TableSummary};
use crate::lake::Lake;
use crate::lake::derivation::Kind;
use crate::pipeline::Pipeline;
use crate::sandbox::Sandbox;
use crate::table::Role;
use check::Ready;
use fetch::Fetcher;
use pins::Pins;

#[derive(Default)]
pub struct Run {
    /// A pipeline file, or the folder of a `fieldlake.yaml`.
    pub pipeline: PathBuf,
    /// In place of the pipeline's own data folder.
    pub data: Option<PathBuf>,
    pub other_data: OtherData,
    /// Whether to refuse to run unless the lock pins every plugin.
    pub locked: bool,
    /// Whether to pin the newest plugins, and `.wasm` files as they are now.
    pub upgrade: bool,
    pub options: Options,
}

/// What to do with a data folder that a source does not know.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum OtherData {
    #[default]
    Refuse,
    /// Its files join the source's earlier ones.
    Accept,
    /// It is the source's own folder in a new place, so its files replace those at their paths.
    Moved,
}

fn assignments(ready: &Ready) -> Vec<Assignment<'_>> {
    ready
        .sources
        .iter()
        .map(|(recipe, found)| Assignment { recipe, files: found.files.iter().collect() })
        .collect()
}

/// Checks all that can be checked beforehand, and writes nothing.
fn prepare(
    pipeline: &Pipeline,
    request: &Run,
    folder: &Path,
    sandbox: &Arc<Sandbox>,
    (lake, head): (Option<&Lake>, &Head),
) -> Result<(Pins, Ready)> {
    let pins = pins::resolve(
        pipeline,
        request,
        &Plugins { sandbox, added: &request.options.added, lake, head: &head.snapshot },
    )?;
    let ready = check::check(pipeline, request, &pins, head, folder)?;
    Ok((pins, ready))
}

/// A note for each source that has rows of inputs which its patterns do not match.
fn left_out(ready: &Ready, head: &Head) -> impl Iterator<Item = String> {
    ready.sources.iter().filter_map(|(recipe, _)| {
        let own =
            head.known.all().filter(|input| input.source == recipe.name && input.status.has_rows());
        let count = own.filter(|input| recipe.captures(&input.path).is_none()).count();
        (count > 0).then(|| {
            format!(
                "source `{}` keeps the rows of inputs that its pattern no longer matches ({count})",
                recipe.name
            )
        })
    })
}

/// What [`run`] would do.
pub fn forecast(folder: &Path, request: &Run) -> Result<Forecast> {
    let pipeline = Pipeline::read(&request.pipeline)?;
    request.options.install(|sandbox| {
        let lake = request.options.find_lake(folder)?;
        let head = lake
            .as_ref()
            .map(|lake| Head::at(lake, lake.snapshot(None)?))
            .transpose()?
            .unwrap_or_default();
        let (Pins { mut notes, lock, .. }, ready) =
            prepare(&pipeline, request, folder, sandbox, (lake.as_ref(), &head))?;
        notes.extend(lock.map(|_| format!("{} would be written", pipeline.lock_path().display())));
        let retired = reasons::retiring(&head.snapshot, &pipeline, &ready.tasks);
        Ok(Forecast { parts: forecast::parts(&ready, &head)?, retired, notes })
    })
}

/// An input or a step that fails is no error here: the summary tells of it. A pipeline with
/// mistakes is an error that holds [`crate::pipeline::Mistakes`].
pub fn run(folder: &Path, request: &Run) -> Result<Summary> {
    let (pipeline, options) = (Pipeline::read(&request.pipeline)?, &request.options);
    options.install(|sandbox| {
        let lake = request.options.find_lake(folder)?;
        let head = lake.as_ref().map(Head::load).transpose()?.unwrap_or_default();
        let (pins, mut ready) =
            prepare(&pipeline, request, folder, sandbox, (lake.as_ref(), &head))?;
        pins.lock.iter().try_for_each(|lock| lock.write(&pipeline.lock_path()))?;

        let (mut tally, mut notes, replies) =
            (Tally::default(), pins.notes, std::cell::OnceCell::new());
        for (recipe, found) in &mut ready.sources {
            let Some(http) = &pipeline.declared.sources[&*recipe.name].http else { continue };
            let folder = replies
                .get_or_init(tempfile::tempdir)
                .as_ref()
                .map_err(|error| anyhow!("cannot make a temporary folder: {error}"))?;
            let fetcher =
                Fetcher { lake: lake.as_ref(), head: &head, options, folder: folder.path() };
            let fetched = fetcher.fetch(recipe, http)?;
            fetched
                .problem
                .into_iter()
                .for_each(|problem| tally.unfetched(recipe, &http.address(), problem));
            notes.extend(fetched.note);
            found.files.extend(fetched.files);
            found.files.sort_by(|a, b| a.path.cmp(&b.path));
        }
        ready.sources.iter_mut().for_each(|(_, found)| tally.found(found));
        let (assignments, mut intake) =
            (assignments(&ready), Intake::new("run", options, folder, lake, head, tally));
        while intake.round(&assignments)? {}
        let mut summary = intake.summary(&assignments);
        summary.notes.extend(notes.into_iter().chain(left_out(&ready, &intake.head)));
        derive_steps(&mut summary, &mut intake, &pipeline, &ready, options)?;
        let has_news = intake.lake.is_some() || !pipeline.declared.notify.is_empty();
        if has_news && !options.interrupted() {
            tell::tell(&mut summary, &pipeline, &intake.lake()?, &intake.head.snapshot, options)?;
        }
        Ok(summary)
    })
}

/// Brings the SQL and model steps up to date, and adds them to the summary.
fn derive_steps(
    summary: &mut Summary,
    intake: &mut Intake,
    pipeline: &Pipeline,
    ready: &Ready,
    options: &Options,
) -> Result<()> {
    let retired = reasons::retiring(&intake.head.snapshot, pipeline, &ready.tasks);
    if options.interrupted() || (ready.tasks.is_empty() && retired.is_empty()) {
        return Ok(());
    }

    let deriver = derive::Deriver { lake: &intake.lake()?, pipeline, ready, options };
    summary.steps = deriver.catch_up(&mut intake.head)?;
    summary.notes.extend(retired.iter().map(|name| {
        format!("`{name}` is no longer in the pipeline; its tables remain, marked retired")
    }));
    let head = &intake.head.snapshot;
    summary.committed |= head.version != summary.version;
    (summary.version, summary.digest, summary.interrupted) =
        (head.version, head.digest, options.interrupted());
    for name in summary.steps.iter().flat_map(|step| &step.tables) {
        let (role, rows) = (head.tables[name].definition.role, head.tables[name].rows());
        summary.tables.push(TableSummary { name: name.clone(), role, rows_delivered: rows, rows });
    }
    // A long list is cut short, so what was delivered comes before what a transform was given.
    summary.tables.sort_by_key(|table| (table.role != Role::Data, table.name.contains("_before_")));
    let ran =
        summary.steps.iter().filter(|step| step.fate == StepFate::Ran && !step.tables.is_empty());
    if let Some(last) = ran.max_by_key(|step| step.kind == Kind::Model) {
        let overview = last.tables.iter().find(|table| table.ends_with("_summary"));
        summary.suggested_query =
            Some(format!("SELECT * FROM {}", overview.unwrap_or(&last.tables[0])));
    }
    Ok(())
}
