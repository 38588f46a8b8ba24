//! Decides which source each file belongs to, by asking the decoders.

use anyhow::Result;
use rayon::prelude::*;

use super::known::Known;
use super::menu::Menu;
use super::recipe::Recipe;
use crate::problem::{Problem, refusal};
use crate::sandbox::{Confidence, Prober};
use crate::source::File;

/// How much of a file a decoder sees when it is probed.
pub const HEAD_BYTES: usize = 4096;
/// Files probed by one instance of each decoder.
const SHARE: usize = 256;

pub enum Claim {
    /// An index into the menu's recipes.
    Source(usize),
    Unclaimed,
    Failed(Box<Problem>),
}

pub fn claims(files: &[File], menu: &Menu, known: &Known) -> Result<Vec<Claim>> {
    let share = |files: &[File]| {
        let mut probers: Vec<Prober> =
            menu.recipes.iter().map(|recipe| recipe.decoder().prober()).collect();
        let questions: Vec<_> = files.iter().map(|file| whom_to_ask(file, menu, known)).collect();
        for (file, question) in files.iter().zip(&questions) {
            if matches!(question, Ask::Decoders(asked) if !asked.is_empty()) {
                file.prefetch(HEAD_BYTES);
            }
        }
        let answer = |(file, question)| match question {
            Ask::Nobody(source) => Claim::Source(source),
            Ask::Decoders(asked) => probe(file, asked, menu, &mut probers),
        };
        files.iter().zip(questions).map(answer).collect::<Vec<_>>()
    };
    let claims: Vec<Claim> = files.par_chunks(SHARE).flat_map_iter(share).collect();

    let mut used = claims.iter().filter_map(|claim| match claim {
        Claim::Source(index) => Some(&menu.recipes[*index]),
        _ => None,
    });
    if let Some(first) = used.next()
        && let Some(other) =
            used.find(|other| other.name == first.name && other.digest != first.digest)
    {
        let [one, other] = [first, other].map(|recipe| &recipe.decoder().descriptor.name);
        let message = format!(
            "source `{}` has one decoder, and these files need both {one} and {other}",
            first.name
        );
        return Err(refusal(message, "choose one with --chain, or leave out --as"));
    }
    Ok(claims)
}

enum Ask {
    /// The file's source is already known.
    Nobody(usize),
    Decoders(Vec<usize>),
}

fn whom_to_ask(file: &File, menu: &Menu, known: &Known) -> Ask {
    let has = |recipe: &Recipe| known.at(&recipe.name, &file.path).next().is_some();
    if let Some(index) =
        menu.recipes.iter().position(has).or((menu.chosen && file.named).then_some(0))
    {
        return Ask::Nobody(index);
    }
    let worth = |&index: &usize| {
        let decoder = &menu.recipes[index].decoder().descriptor;
        menu.chosen
            || file.named
            || decoder.lists_extension(file.name())
            || decoder.extensions.is_empty()
    };
    Ask::Decoders((0..menu.recipes.len()).filter(worth).collect())
}

fn probe(file: &File, asked: Vec<usize>, menu: &Menu, probers: &mut [Prober]) -> Claim {
    let descriptor = |index: usize| &menu.recipes[index].decoder().descriptor;
    let listed = |index: usize| descriptor(index).lists_extension(file.name());
    let head = match asked.first().map(|_| file.head(HEAD_BYTES)) {
        None => Vec::new(),
        Some(Ok(head)) => head,
        Some(Err(error)) => return Claim::Failed(Problem::unreadable(&error).into()),
    };
    let rank = |index: usize| ((probers[index].probe(file.name(), &head), listed(index)), index);
    let mut ranked: Vec<_> =
        asked.into_iter().map(rank).filter(|((answer, _), _)| *answer != Confidence::No).collect();
    ranked.sort();
    let problem = match ranked[..] {
        [.., (second, other), (best, index)] if second == best => {
            let message = format!("both {} and {} claim it", descriptor(other), descriptor(index));
            Problem::error("ambiguous", message).hint("choose one with --chain")
        }
        [.., (_, index)] => return Claim::Source(index),
        [] if file.named => {
            Problem::error("unclaimed", "no decoder recognises its name or its first bytes").hint(
                "`fieldlake plugin list` shows the decoders, and --chain picks one regardless",
            )
        }
        [] => return Claim::Unclaimed,
    };
    Claim::Failed(problem.into())
}
