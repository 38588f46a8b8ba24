//! Finds a pattern that matches some files and no others, and a name for it.

use std::collections::{BTreeMap, HashSet};

use crate::source::file_name;
use crate::source::pattern::{Pattern, literally};
use crate::table::names;

/// `own` are all at one depth.
pub fn covering(own: &[&str], all: &[String]) -> Vec<String> {
    let wanted: HashSet<&str> = own.iter().copied().collect();
    let exact = |pattern: &String| {
        let Ok(pattern) = Pattern::new(pattern) else { return false };
        all.iter().all(|path| pattern.captures(path).is_some() == wanted.contains(&**path))
    };
    let names: Vec<&str> = own.iter().map(|path| file_name(path)).collect();
    let extension = names[0].rfind('.').map_or("", |dot| &names[0][dot..]);
    let start = shared(names.iter().map(|name| name.chars()));
    let end: String = shared(names.iter().map(|name| name.chars().rev())).chars().rev().collect();
    // Digits that these files share, such as a year, will differ in later ones.
    let start = &start[..start.find(|c: char| c.is_ascii_digit()).unwrap_or(start.len())];
    let end = end.rsplit(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
    let around = |start, end| format!("{}*{}", literally(start), literally(end));
    let mut guesses =
        vec![around("", extension), around(start, extension), around("", end), around(start, end)];
    if names.iter().all(|name| *name == names[0]) {
        // A lone file in the data folder is one of a kind. One in a subfolder is the first of many.
        let at = if own[0].contains('/') { 1 } else { 0 };
        guesses.insert(at, literally(names[0]));
    }
    let folders = folders(own);
    if let Some(found) = guesses.iter().map(|name| format!("{folders}{name}")).find(exact) {
        return vec![found];
    }
    let mut by_folder = BTreeMap::<&str, Vec<&str>>::new();
    own.iter().for_each(|path| {
        by_folder.entry(&path[..path.len() - file_name(path).len()]).or_default().push(path)
    });
    match by_folder.len() {
        1 => own.iter().map(|path| literally(path)).collect(),
        _ => by_folder.values().flat_map(|own| covering(own, all)).collect(),
    }
}

fn shared(mut texts: impl Iterator<Item = impl Iterator<Item = char>>) -> String {
    let first = texts.next().into_iter().flatten().collect();
    texts.fold(first, |shared: String, text| {
        shared.chars().zip(text).take_while(|(a, b)| a == b).map(|(c, _)| c).collect()
    })
}

/// The folders that paths share, and a capture for each level at which they differ.
fn folders(paths: &[&str]) -> String {
    let mut captures = HashSet::new();
    let level = |(depth, first): (usize, &str)| {
        if paths.iter().all(|path| path.split('/').nth(depth) == Some(first)) {
            return literally(first) + "/";
        }
        format!("{{{}}}/", names::assign(["folder"].into_iter(), &mut captures)[0])
    };
    paths[0].split('/').enumerate().take(paths[0].matches('/').count()).map(level).collect()
}

/// From a pattern's last plain folder, or else from the start of its file name.
pub fn name(pattern: &str) -> Option<String> {
    let (folders, file) = pattern.rsplit_once('/').unwrap_or(("", pattern));
    let plain = folders.rsplit('/').filter(|folder| !folder.contains('{'));
    let mut words = plain.chain(file.split(['*', '.']).next()).map(names::words);
    words.find(|words| words.starts_with(|c: char| c.is_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_cover_exactly_their_files() {
        let mut rng = fastrand::Rng::with_seed(6);
        let (folders, names) =
            (["a/", "b [1]/", "{c}/"], ["x_1.csv", "x_2.csv", "y*.csv", "y.txt", "z"]);
        let all: Vec<String> =
            folders.iter().flat_map(|folder| names.map(|name| format!("{folder}{name}"))).collect();
        for _ in 0..25 {
            let count = rng.usize(1..6);
            let own = rng.choose_multiple(all.iter().map(String::as_str), count);
            let patterns: Vec<_> =
                covering(&own, &all).iter().map(|text| Pattern::new(text).unwrap()).collect();
            for path in &all {
                assert_eq!(
                    patterns.iter().any(|pattern| pattern.captures(path).is_some()),
                    own.contains(&&**path)
                );
            }
        }
        assert_eq!(covering(&["a/x_1.csv", "a/x_2.csv"], &all), ["a/x_*.csv"]);
    }
}
