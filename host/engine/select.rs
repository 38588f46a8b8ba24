//! Finds the inputs that a user means: by `_input`, by SHA-256, or by the path of a file or folder.

use std::path::Path;

use anyhow::Result;

use crate::digest::Prefix;
use crate::lake::Snapshot;
use crate::lake::provenance::Input;
use crate::problem::{choices, refusal};

/// Whether some text is an input's number or digest.
pub fn identifies(text: &str, input: &Input) -> bool {
    text.parse() == Ok(input.id)
        || text.parse::<Prefix>().is_ok_and(|digest| digest.starts(input.sha256))
}

/// In path order, oldest first. A path is as `_inputs` has it or as it lies on this machine; failing
/// those, it is the end of the one path that ends so.
pub fn select<'a>(at: &Snapshot, inputs: &'a [Input], text: &str) -> Result<Vec<&'a Input>> {
    let given = Path::new(text);
    let absolute = std::path::absolute(given).unwrap_or_default();
    // The file itself may be gone.
    let real = absolute.ancestors().find_map(|known| {
        Some(known.canonicalize().ok()?.join(absolute.strip_prefix(known).ok()?))
    });
    let on_disk = |input: &Input| {
        let origin = at.sources.get(&*input.source).and_then(|source| source.origin.as_ref());
        let whole = Path::new(origin.map_or("", |origin| &origin.root)).join(&*input.path);
        real.iter().chain([&absolute]).any(|real| whole.starts_with(real))
    };
    let ways: [&dyn Fn(&Input) -> bool; 4] = [
        &|input| identifies(text, input),
        &on_disk,
        &|input| Path::new(&*input.path).starts_with(given),
        &|input| Path::new(&*input.path).ends_with(given),
    ];
    // What lies here under that name means itself, and no other input whose path looks like it.
    let tried = ways[..if given.exists() { 2 } else { ways.len() }].iter().map(|way| {
        inputs.iter().filter(|input| !text.is_empty() && way(input)).collect::<Vec<_>>()
    });
    let Some((way, mut found)) = tried.enumerate().find(|(_, found)| !found.is_empty()) else {
        let near = choices(text, inputs.iter().take(10_000).map(|input| &*input.path));
        let listed = "`fieldlake sql \"SELECT _input, path FROM _inputs\"` lists them".into();
        let message = format!("version {} of the lake has no input `{text}`", at.version);
        return Err(refusal(message, if near.starts_with("did you") { near } else { listed }));
    };
    found.sort_by_key(|input| (&input.path, &input.source, input.first_version));
    if way == ways.len() - 1 && found.iter().any(|input| input.path != found[0].path) {
        return Err(several(text, &found));
    }
    Ok(found)
}

/// The one input that is meant. Of those that a path has had, that is the one that stands.
pub fn select_one<'a>(at: &Snapshot, inputs: &'a [Input], text: &str) -> Result<&'a Input> {
    let mut found = select(at, inputs, text)?;
    if found.iter().any(|input| input.status.has_rows()) {
        found.retain(|input| input.status.has_rows());
    }
    let same_bytes = found.iter().all(|input| input.sha256 == found[0].sha256);
    if same_bytes { Ok(found[0]) } else { Err(several(text, &found)) }
}

fn several(text: &str, found: &[&Input]) -> anyhow::Error {
    let some = found
        .iter()
        .take(4)
        .map(|input| format!("{} ({}, {})", input.id, input.path, input.status));
    let hint = format!(
        "name one by its number or its whole path, such as {}",
        some.collect::<Vec<_>>().join(" or ")
    );
    refusal(format!("`{text}` could be any of {} inputs", found.len()), hint)
}
