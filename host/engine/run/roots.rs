//! A source remembers its data folder, so that other data never joins its tables by accident.
//!
//! Its inputs' paths are relative to that folder, which can therefore move. Data that it accepts
//! from any other folder has absolute paths, so that no file replaces another of the same name.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::engine::commit::Head;
use crate::engine::recipe::Recipe;
use crate::lake::provenance::Input;
use crate::problem::refusal;
use crate::source::{File, Found, Steady, path_text};

enum Relation {
    /// The source's own folder, wherever it is now.
    Own,
    Accepted,
    Foreign,
}

/// Each recipe comes with this run's folder as its root, and leaves with what is to be recorded.
pub fn settle(sources: &mut [(Recipe, Found)], head: &Head, accept: bool) -> Result<()> {
    let relations: Vec<_> =
        sources.iter().map(|(recipe, found)| relation(recipe, &found.files, head)).collect();
    let recorded = |recipe: &Recipe| head.snapshot.sources.get(&*recipe.name)?.origin.as_ref();
    // A folder that is gone, and that some source has found again. That holds for the others too.
    let moved = sources.iter().zip(&relations).filter_map(|((recipe, found), relation)| {
        let root = &recorded(recipe)?.root;
        (matches!(relation, Relation::Own) && !found.files.is_empty() && !Path::new(root).exists())
            .then_some(root)
    });
    let moved: HashSet<&String> = moved.collect();

    for ((recipe, found), relation) in sources.iter_mut().zip(relations) {
        let (name, before) = (recipe.name.clone(), recorded(recipe));
        let origin = recipe.source.origin.as_mut().expect("it is a pipeline's");
        origin.other_roots = before.map(|before| before.other_roots.clone()).unwrap_or_default();
        let earlier = before.map_or("", |before| &before.root);
        match relation {
            Relation::Own => continue,
            Relation::Foreign if before.is_some_and(|before| moved.contains(&before.root)) => {
                continue;
            }
            Relation::Foreign if !accept && !found.files.is_empty() => {
                let from = if earlier.is_empty() { "`ingest`" } else { earlier };
                return Err(refusal(
                    format!(
                        "this lake's source `{name}` has data from {from}, and {} holds none of those files",
                        origin.root
                    ),
                    "give other data another --lake; --accept-data adds it to the same tables",
                ));
            }
            Relation::Accepted | Relation::Foreign => {}
        }
        let root = std::mem::replace(&mut origin.root, earlier.into());
        found
            .files
            .iter_mut()
            .for_each(|file| file.path = path_text(&Path::new(&root).join(&*file.path)));
        found.files.sort_by(|a, b| a.path.cmp(&b.path));
        if !found.files.is_empty() && !origin.other_roots.contains(&root) {
            origin.other_roots.push(root);
        }
    }
    Ok(())
}

fn relation(recipe: &Recipe, files: &[File], head: &Head) -> Relation {
    let root = &recipe.source.origin.as_ref().expect("it is a pipeline's").root;
    let recorded =
        head.snapshot.sources.get(&*recipe.name).and_then(|source| source.origin.as_ref());
    match recorded {
        Some(origin) if origin.root == *root => return Relation::Own,
        Some(origin) if origin.other_roots.contains(root) => return Relation::Accepted,
        _ => {}
    }
    let inputs: Vec<&Input> =
        head.known.all().filter(|input| input.source == recipe.name).collect();
    if inputs.is_empty() {
        return Relation::Own;
    }
    let sizes: HashSet<u64> =
        inputs.iter().map(|input| input.stamp.size).filter(|&size| size > 0).collect();
    let known = |file: &File| {
        let sha256 = Steady::new(Arc::new(file.open().ok()?)).ok()?.sha256(|_| Ok(())).ok()?;
        head.known.raw(sha256)?;
        inputs
            .iter()
            .filter(|input| input.sha256 == sha256)
            .map(|input| Path::new(&*input.path).is_relative())
            .max()
    };
    match files.iter().filter(|file| sizes.contains(&file.stamp.size)).find_map(known) {
        Some(true) => Relation::Own,
        Some(false) => Relation::Accepted,
        None => Relation::Foreign,
    }
}
