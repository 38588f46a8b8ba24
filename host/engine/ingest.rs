//! `ingest`: finds a source for each of some files, and takes them in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result};

use super::assign::{self, Claim};
use super::commit::Head;
use super::intake::Intake;
use super::menu::{Menu, menu};
use super::plan::Assignment;
use super::tally::Tally;
use super::{Options, Plugins, Summary};

use crate::lake::ledger::{OnChange, Pin, PinnedStep};
use crate::problem::refusal;
use crate::registry::{Added, Reference};
use crate::source::{self, File};

#[derive(Default)]
pub struct Ingest {
    /// Files and folders.
    pub paths: Vec<PathBuf>,
    /// A decoder and its transforms. If empty, the source's recorded chain, or decoders probe.
    pub chain: Vec<Reference>,
    pub set: Vec<Setting>,
    /// By default, a source is named after its chain.
    pub source: Option<String>,
    pub on_change: Option<OnChange>,
    pub options: Options,
}

/// `PLUGIN.KEY=VALUE`. An empty value returns the setting to its default.
#[derive(Clone, Debug)]
pub struct Setting {
    pub plugin: String,
    pub key: String,
    pub value: String,
}

impl FromStr for Setting {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts =
            text.split_once('=').and_then(|(name, value)| Some((name.split_once('.')?, value)));
        let ((plugin, key), value) =
            parts.context("expected PLUGIN.KEY=VALUE, such as tdms.previews=false")?;
        Ok(Self { plugin: plugin.into(), key: key.into(), value: value.into() })
    }
}

/// An input that fails is no error here: the summary tells of it.
pub fn ingest(folder: &Path, request: &Ingest) -> Result<Summary> {
    request.options.install(|sandbox| {
        let lake = request.options.find_lake(folder)?;
        let (found, head) = rayon::join(
            || source::find(&request.paths, folder),
            || lake.as_ref().map(Head::load).transpose(),
        );
        let (mut found, head, mut tally) = (found?, head?.unwrap_or_default(), Tally::default());
        tally.found(&mut found);
        let mut intake = Intake::new("ingest", &request.options, folder, lake, head, tally);
        loop {
            let menu = menu(
                request,
                &Plugins {
                    sandbox,
                    added: &request.options.added,
                    lake: intake.lake.as_ref(),
                    head: &intake.head.snapshot,
                },
            )?;
            let assignments = assign(&mut intake, &found.files, &menu)?;
            if !intake.round(&assignments)? {
                let mut summary = intake.summary(&assignments);
                summary
                    .notes
                    .extend(assignments.iter().flat_map(|it| upgrades(it, &request.options.added)));
                return Ok(summary);
            }
        }
    })
}

/// Mentions the plugins that are newer than the ones that a source keeps.
fn upgrades(Assignment { recipe, .. }: &Assignment, added: &Added) -> impl Iterator<Item = String> {
    recipe.source.chain.iter().filter_map(|PinnedStep { plugin, .. }| {
        let Pin { name, version, .. } = plugin;
        let newest = added.newer(name, version)?;
        Some(format!(
            "source `{}` keeps {name} {version}; to upgrade it, name {name}@{newest} in --chain",
            recipe.name
        ))
    })
}

/// The sources that this run is about: those with files here, and those that the user changed.
fn assign<'a>(
    Intake { head, tally, .. }: &mut Intake,
    files: &'a [File],
    menu: &'a Menu,
) -> Result<Vec<Assignment<'a>>> {
    let mut claimed = BTreeMap::<usize, Vec<&File>>::new();
    for (file, claim) in files.iter().zip(assign::claims(files, menu, &head.known)?) {
        match claim {
            Claim::Source(index) => claimed.entry(index).or_default().push(file),
            Claim::Unclaimed => tally.unclaimed(&file.path),
            Claim::Failed(problem) => tally.unrecorded(&file.path, *problem),
        }
    }
    for (index, recipe) in menu.recipes.iter().enumerate() {
        let Some(recorded) = head.snapshot.sources.get(&*recipe.name) else { continue };
        if recorded.origin.is_some() && (menu.chosen || claimed.contains_key(&index)) {
            let message = format!("source `{}` takes its files from a pipeline", recipe.name);
            return Err(refusal(message, "use `fieldlake run`, or name another source with --as"));
        }
        if recorded.origin.is_none() && (menu.chosen || recorded.chain != recipe.source.chain) {
            claimed.entry(index).or_default();
        }
    }
    Ok(claimed
        .into_iter()
        .map(|(index, files)| Assignment { recipe: &menu.recipes[index], files })
        .collect())
}
