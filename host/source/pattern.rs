//! A pattern of paths, such as `forceplate/{bird}/*.tdms`. Letter case does not count.

use regex::{Regex, RegexBuilder};

use crate::lake::provenance::Captures;
use crate::table::names;

const SPECIAL: [char; 4] = ['*', '?', '[', '{'];

#[derive(Clone, Debug)]
pub struct Pattern {
    pub text: String,
    /// The leading folders that have no wildcard, each with its slash.
    pub folder: String,
    /// How many levels it reaches below them, unless it has `**`.
    pub depth: Option<usize>,
    regex: Regex,
}

/// A pattern that matches only this text.
pub fn literally(text: &str) -> String {
    text.chars().map(|c| if SPECIAL.contains(&c) { format!("[{c}]") } else { c.into() }).collect()
}

fn escape(c: char) -> String {
    regex::escape(c.encode_utf8(&mut [0; 4]))
}

impl Pattern {
    /// The error says what is wrong with it.
    pub fn new(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches("./");
        let plain = &text[..text.find(SPECIAL).unwrap_or(text.len())];
        let (folder, mut rest) = text.split_at(plain.rfind('/').map_or(0, |slash| slash + 1));
        let depth = (!rest.contains("**")).then(|| rest.split('/').count());
        let mut regex = format!("^{}", regex::escape(folder));
        while let Some(c) = rest.chars().next() {
            let enclosed = |end: char| {
                let inner = rest[1..].split_once(end).map(|(inner, _)| inner);
                inner.filter(|inner| !inner.is_empty()).ok_or(format!(
                    "`{c}` needs something after it and then `{end}`; for the sign itself, write `[{c}]`"
                ))
            };
            let (part, length) = match c {
                '*' if rest.starts_with("**/") => ("(?:[^/]+/)*".into(), 3),
                '*' if rest.starts_with("**") => (".*".into(), 2),
                '*' => ("[^/]*".into(), 1),
                '?' => ("[^/]".into(), 1),
                '[' => enclosed(']').map(|inner| (class(inner), inner.len() + 2))?,
                '{' => {
                    enclosed('}').and_then(|inner| Ok((braces(inner, &regex)?, inner.len() + 2)))?
                }
                _ => (escape(c), c.len_utf8()),
            };
            regex += &part;
            rest = &rest[length..];
        }
        let mut builder = RegexBuilder::new(&(regex + "$"));
        let regex = builder.case_insensitive(true).dot_matches_new_line(true).build();
        let regex = regex.map_err(|_| "a range in square brackets runs backwards")?;
        Ok(Self { text: text.into(), folder: folder.into(), depth, regex })
    }

    /// `None` if the path does not match.
    pub fn captures(&self, path: &str) -> Option<Captures> {
        if self.regex.captures_len() == 1 {
            return self.regex.is_match(path).then(Captures::new);
        }
        let found = self.regex.captures(path)?;
        Some(
            self.regex
                .capture_names()
                .flatten()
                .map(|name| (name.into(), found[name].into()))
                .collect(),
        )
    }
}

fn class(inner: &str) -> String {
    let others = inner.strip_prefix('!').filter(|others| !others.is_empty());
    let members = others.unwrap_or(inner);
    let member = |(at, c)| {
        if c == '-' && (1..members.len() - 1).contains(&at) { "-".into() } else { escape(c) }
    };
    let members: String = members.char_indices().map(member).collect();
    if others.is_some() { format!("[^/{members}]") } else { format!("[{members}]") }
}

/// Alternatives, or a capture. Of two captures in one name, the first takes as little as it can.
fn braces(inner: &str, before: &str) -> Result<String, String> {
    if inner.contains(',') {
        if inner.contains(SPECIAL) || inner.contains('/') {
            return Err(format!(
                "the alternatives in `{{{inner}}}` must be plain text; `files` also takes a list"
            ));
        }
        return Ok(format!(
            "(?:{})",
            inner.split(',').map(regex::escape).collect::<Vec<_>>().join("|")
        ));
    }
    let (name, group) = (names::identifier(inner), format!("(?<{inner}>"));
    if name != inner {
        return Err(format!("`{{{inner}}}` cannot name a column; write `{{{name}}}`"));
    }
    if before.contains(&group) {
        return Err(format!("`{{{inner}}}` comes twice"));
    }
    Ok(group + "[^/]+?)")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_and_captures_match_as_in_a_shell() {
        for (pattern, path, expected) in [
            ("plate/{bird}/*.tdms", "plate/007/Voltage.TDMS", Some("bird=007")),
            ("plate/{bird}/*.tdms", "plate/007/Voltage.tdms_index", None),
            ("plate/{bird}/*.tdms", "plate/a/b/c.tdms", None),
            ("./{farm}_{day}.{csv,tsv}", "north_2024_03.tsv", Some("day=2024_03 farm=north")),
            ("**/*.mtb", "a.mtb", Some("")),
            ("**/{cow}.mtb", "a/b/c.d.mtb", Some("cow=c.d")),
            ("log[0-9][!x]?", "log1yz", Some("")),
            ("log[0-9][!x]?", "log1xz", None),
            ("a+(b).csv", "a+(b).csv", Some("")),
        ] {
            let pairs = |found: Captures| {
                found
                    .iter()
                    .map(|(name, text)| format!("{name}={text}"))
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            let found = Pattern::new(pattern).unwrap().captures(path).map(pairs);
            assert_eq!(found.as_deref(), expected, "{pattern} on {path}");
        }
    }

    #[test]
    fn any_text_is_a_pattern_or_an_error_and_can_be_matched_literally() {
        let mut rng = fastrand::Rng::with_seed(3);
        let signs: Vec<char> = r"ab1*?[]{}!-,/\^$é &~".chars().collect();
        for _ in 0..500 {
            let text: String = (0..rng.usize(1..8)).filter_map(|_| rng.choice(&signs)).collect();
            Pattern::new(&text).ok().and_then(|pattern| pattern.captures(&text));
            let exact = Pattern::new(&literally(&text)).unwrap();
            assert!(exact.captures(&text).is_some() && exact.captures(&(text + "a")).is_none());
        }
    }
}
