//! A source remembers its data folder, so that other data never joins its tables by accident.
//!
//! Its inputs' paths are relative to that folder, which can therefore move. Data that it accepts
//! from outside it has absolute paths, so that no file replaces another of the same name.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::OtherData;
use crate::engine::commit::Head;
use crate::engine::recipe::Recipe;
use crate::lake::ledger::Origin;
use crate::lake::provenance::Input;
use crate::problem::refusal;
use crate::source::{File, Found, Steady, path_text};

/// What this run's data folder is to a source.
enum Relation {
    /// Its own, wherever that is now.
    Own,
    /// One that it accepted before, or one around or within its own.
    Accepted,
    /// It holds so many of the source's files, which is too few to tell.
    Foreign(usize),
}

/// Each recipe comes with this run's folder as its root, and leaves with what is to be recorded.
pub fn settle(sources: &mut [(Recipe, Found)], head: &Head, other: OtherData) -> Result<()> {
    let recorded = |recipe: &Recipe| head.snapshot.sources.get(&*recipe.name)?.origin.as_ref();
    let relation = |(recipe, found): &(Recipe, Found)| {
        relation(recipe, recorded(recipe), &found.files, head, other)
    };
    let relations: Vec<_> = sources.iter().map(relation).collect();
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
            Relation::Foreign(_) if before.is_some_and(|before| moved.contains(&before.root)) => {
                continue;
            }
            Relation::Foreign(shared) if other == OtherData::Refuse && !found.files.is_empty() => {
                let from = if earlier.is_empty() { "`ingest`" } else { earlier };
                let shared = if shared == 0 { "none".into() } else { format!("only {shared}") };
                return Err(refusal(
                    format!(
                        "this lake's source `{name}` has data from {from}, and {} holds {shared} of those files",
                        origin.root
                    ),
                    "give other data another --lake, or add it to the same tables with --accept-data; if it is the same data in a new place, say --moved",
                ));
            }
            Relation::Accepted | Relation::Foreign(_) => {}
        }
        let root = std::mem::replace(&mut origin.root, earlier.into());
        found.files.iter_mut().for_each(|file| file.path = respelled(&root, &file.path, earlier));
        found.files.sort_by(|a, b| a.path.cmp(&b.path));
        if !found.files.is_empty() && !origin.other_roots.contains(&root) {
            origin.other_roots.push(root);
        }
    }
    Ok(())
}

/// A path from one folder, as a source with another records it.
fn respelled(root: &str, path: &str, own_root: &str) -> Arc<str> {
    let whole = Path::new(root).join(path);
    path_text(whole.strip_prefix(own_root).unwrap_or(&whole))
}

fn relation(
    recipe: &Recipe,
    recorded: Option<&Origin>,
    files: &[File],
    head: &Head,
    other: OtherData,
) -> Relation {
    let (name, root) =
        (&recipe.name, &recipe.source.origin.as_ref().expect("it is a pipeline's").root);
    let own_root = recorded.map_or("", |origin| &origin.root);
    let inputs: Vec<&Input> =
        head.known.all().filter(|input| input.source == *name && !input.is_fetched()).collect();
    let is_known = |path: &str| head.known.at(name, path).next().is_some();
    if own_root == root || inputs.is_empty() {
        return Relation::Own;
    }
    if files.iter().any(|file| is_known(&respelled(root, &file.path, own_root))) {
        return Relation::Accepted;
    }
    let gone = !Path::new(own_root).exists();
    match other {
        OtherData::Moved => return Relation::Own,
        OtherData::Accept if !gone => return Relation::Foreign(0),
        _ => {}
    }

    let mut by_bytes = HashMap::<_, Vec<&Input>>::new();
    inputs.iter().for_each(|input| by_bytes.entry(input.sha256).or_default().push(input));
    let sizes: HashSet<u64> =
        inputs.iter().map(|input| input.stamp.size).filter(|&size| size > 0).collect();
    // Whether it is an input at the same relative path, and whether one with an absolute path.
    let compare = |file: &File| {
        let sha256 = Steady::new(Arc::new(file.open().ok()?)).ok()?.sha256(|_| Ok(())).ok()?;
        let same = by_bytes.get(&sha256)?;
        Some([
            same.iter().any(|input| input.path == file.path),
            same.iter().any(|input| Path::new(&*input.path).is_absolute()),
        ])
    };
    let shared: Vec<_> = files
        .par_iter()
        .filter(|file| sizes.contains(&file.stamp.size))
        .filter_map(compare)
        .collect();
    let [in_place, accepted] = [0, 1].map(|way| shared.iter().filter(|same| same[way]).count());
    let differing =
        files.iter().filter(|file| is_known(&file.path)).count().saturating_sub(in_place);
    // One file in common, such as a calibration, does not make two studies one.
    let most = |count: usize| {
        2 * count > files.len().min(inputs.iter().filter(|input| input.status.has_rows()).count())
    };
    match () {
        () if in_place >= differing.max(1) && (gone || most(in_place)) => Relation::Own,
        () if most(accepted) => Relation::Accepted,
        () => Relation::Foreign(shared.len()),
    }
}
