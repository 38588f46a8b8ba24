//! `init`: looks at a data folder, and drafts a pipeline with a source for each kind of file.

mod findings;
mod patterns;
mod text;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::assign::{self, Claim};
use super::known::Known;
use super::menu::menu;
use super::recipe::Recipe;
use super::routing::Shape;
use super::sample::{Sample, sample};
use super::{Ingest, Options, Plugins};
use crate::lake::Snapshot;
use crate::lake::definition::Definition;
use crate::problem::refusal;
use crate::sandbox::Stop;
use crate::source::{self, File, path_text};
use crate::table::Role;
use findings::Tried;

/// Beside the smallest of a set of like files, so many more are tried if they are no larger than this.
const SAMPLES: usize = 8;
const SAMPLE_BYTES: u64 = 4 << 20;

pub struct Starter {
    /// The pipeline file.
    pub text: String,
    pub sources: Vec<Draft>,
    /// How many files no decoder claims.
    pub unclaimed: usize,
}

#[derive(serde::Serialize)]
pub struct Draft {
    pub name: String,
    pub decoder: String,
    pub patterns: Vec<String>,
    pub files: usize,
}

/// Files that one source can take.
struct Kin<'a> {
    recipe: &'a Recipe,
    /// From the data folder.
    paths: Vec<&'a str>,
    /// What its decoder made of one of them.
    sampled: (&'a str, Result<Sample, Stop>),
    /// What it worked out about each of those that it was tried on.
    layouts: Vec<Tried>,
}

impl Kin<'_> {
    fn outline(&self) -> (&str, usize, String) {
        let path = self.sampled.0;
        let extension = Path::new(path).extension().unwrap_or_default().to_string_lossy();
        (&self.recipe.name, path.matches('/').count(), extension.to_lowercase())
    }

    /// A file that failed goes with any of its outline in a like folder, so that it is not overlooked.
    fn resembles(&self, other: &Self) -> bool {
        let (Ok(own), Ok(theirs)) = (&self.sampled.1, &other.sampled.1) else {
            let folder =
                |kin: &Self| Path::new(&undigited(kin.sampled.0)).parent().map(Path::to_owned);
            return self.outline() == other.outline() && folder(self) == folder(other);
        };
        let alike = |shape: &Shape| {
            let table = Definition::default()
                .admit(&shape.columns)
                .expect("nothing clashes with no columns")
                .0;
            theirs
                .tables
                .iter()
                .any(|their| their.original == shape.original && table.resembles(&their.columns))
        };
        self.outline() == other.outline()
            && own.tables.iter().filter(|shape| shape.role == Role::Data).all(alike)
    }
}

fn undigited(path: &str) -> String {
    path.replace(|c: char| c.is_ascii_digit(), "")
}

/// `data` is written into the file as it is given. `schema` names the JSON Schema beside the file.
pub fn starter(data: &Path, lake: &Path, schema: &str, options: &Options) -> Result<Starter> {
    let root = data.canonicalize().and_then(|root| root.read_dir().map(|_| root));
    let root = root.with_context(|| format!("cannot read the folder {}", data.display()))?;
    options.install(|sandbox| {
        let files = source::find(std::slice::from_ref(&root), lake)?.files;
        let menu = menu(
            &Ingest::default(),
            &Plugins { sandbox, added: &options.added, lake: None, head: &Snapshot::default() },
        )?;
        let skip = path_text(&root).trim_end_matches('/').len() + 1;
        let paths: Vec<String> = files
            .iter()
            .map(|file| file.path[skip..].replace(std::path::MAIN_SEPARATOR, "/"))
            .collect();

        // Paths that differ only in their digits are taken to be of one kind.
        let mut families = BTreeMap::<(usize, String), Vec<(&File, &str)>>::new();
        let mut unclaimed = Vec::new();
        for ((file, path), claim) in
            files.iter().zip(&paths).zip(assign::claims(&files, &menu, &Known::default())?)
        {
            match claim {
                Claim::Source(index) => {
                    families.entry((index, undigited(path))).or_default().push((file, path));
                }
                Claim::Unclaimed | Claim::Failed(_) => unclaimed.push(&**path),
            }
        }
        let sampled = families.into_par_iter().map(|((index, _), members)| {
            let (recipe, paths) =
                (&menu.recipes[index], members.iter().map(|(_, path)| *path).collect());
            let mut members = members.clone();
            members.sort_by_key(|(file, _)| (file.stamp.size == 0, file.stamp.size));
            let (file, path) = members[0];
            let sampled = sample(recipe, file);
            let others = members[1..].iter().step_by(members.len().div_ceil(SAMPLES));
            let others = others.filter(|(file, _)| file.stamp.size <= SAMPLE_BYTES);
            let others =
                others.filter_map(|(file, _)| Some(Tried::of(&sample(recipe, file).ok()?)));
            let layouts = sampled.iter().map(Tried::of).chain(others).collect();
            Kin { recipe, paths, sampled: (path, sampled), layouts }
        });
        let mut sampled: Vec<Kin> = sampled.collect();
        sampled.sort_by_key(|kin| (kin.sampled.1.is_err(), kin.sampled.0));
        let mut kinds = Vec::<Kin>::new();
        for kin in sampled {
            match kinds.iter_mut().find(|known| known.resembles(&kin)) {
                Some(known) => {
                    known.paths.extend(kin.paths);
                    known.layouts.extend(kin.layouts);
                }
                None => kinds.push(kin),
            }
        }
        if kinds.is_empty() {
            let message =
                format!("no decoder claims any of the {} files in {}", files.len(), data.display());
            return Err(refusal(message, "`fieldlake plugin list` shows the decoders"));
        }

        let mut sources = Vec::<Draft>::new();
        for kin in &kinds {
            let patterns = patterns::covering(&kin.paths, &paths);
            let name = patterns::name(&patterns[0]).unwrap_or(kin.recipe.name.to_string());
            let name = crate::table::names::distinct(name, |name| {
                sources.iter().any(|known| known.name == name)
            });
            let decoder = kin.recipe.decoder().descriptor.name.clone();
            sources.push(Draft { name, decoder, patterns, files: kin.paths.len() });
        }
        let text = text::write(data, schema, sources.iter().zip(&kinds), &unclaimed);
        Ok(Starter { text, sources, unclaimed: unclaimed.len() })
    })
}
