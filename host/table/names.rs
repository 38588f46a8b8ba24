//! From the names that plugins and users choose to identifiers that SQL and folders accept.
//!
//! Lakes depend on this mapping, so it never changes.

use std::collections::HashSet;

/// Short enough that a source, a table and a suffix still make a folder's name.
const MAX_LENGTH: usize = 96;

/// Lower-case ASCII letters and digits, with one underscore for each run of anything else.
/// It may be empty or start with a digit.
pub fn words(name: &str) -> String {
    let ascii = deunicode::deunicode(name).to_ascii_lowercase();
    let words: Vec<&str> =
        ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut joined = words.join("_");
    joined.truncate(MAX_LENGTH);
    joined.trim_end_matches('_').into()
}

/// [`words`], starting with a letter. A leading underscore is for the lake's own names alone.
pub fn identifier(name: &str) -> String {
    let words = words(name);
    match words.bytes().next() {
        None => "unnamed".into(),
        Some(b'0'..=b'9') => format!("n{words}"),
        Some(_) => words,
    }
}

/// `name`, or else the first of `name_2`, `name_3`, … that is free.
pub fn distinct(name: String, taken: impl Fn(&str) -> bool) -> String {
    if !taken(&name) {
        return name;
    }
    (2..)
        .map(|number| format!("{name}_{number}"))
        .find(|name| !taken(name))
        .expect("numbers do not run out")
}

/// Distinct identifiers for new names. Those that need no suffix are served first, so that a
/// suffix never takes another name's own identifier.
pub fn assign<'a>(
    originals: impl Iterator<Item = &'a str>,
    taken: &mut HashSet<String>,
) -> Vec<String> {
    let plain: Vec<(String, bool)> =
        originals.map(identifier).map(|name| (name.clone(), taken.insert(name))).collect();
    // Where the search for a free suffix resumes, so that many equal names take linear time.
    let mut next = std::collections::HashMap::new();
    let suffixed = |(name, free): (String, bool)| {
        if free {
            return name;
        }
        let numbers = next.entry(name.clone()).or_insert(2..);
        numbers
            .map(|number| format!("{name}_{number}"))
            .find(|name| taken.insert(name.clone()))
            .expect("numbers do not run out")
    };
    plain.into_iter().map(suffixed).collect()
}

/// Equal for names that differ only in letter case, spaces and underscores, which in different
/// inputs mean the same column or table. `T+` and `T-` do not.
pub fn loosely(name: &str) -> String {
    let parts = name.split(|c: char| c.is_whitespace() || c == '_').filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join(" ").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mapping_is_fixed() {
        for (original, expected) in [
            ("Dev1_ai4", "dev1_ai4"),
            ("cDAQ1Mod1/ai0", "cdaq1mod1_ai0"),
            ("  Yield (gr) ", "yield_gr"),
            ("_input", "input"),
            ("../../etc", "etc"),
            ("0", "n0"),
            ("Température °C", "temperature_degc"),
            ("µε", "ue"),
            ("Сила", "sila"),
            ("温度", "wen_du"),
            ("\u{1b}[31m", "n31m"),
            ("", "unnamed"),
        ] {
            assert_eq!(identifier(original), expected);
        }
    }

    #[test]
    fn equal_identifiers_get_suffixes_that_rob_no_other_name() {
        let names = assign(["T+", "T-", "t_2", "t"].into_iter(), &mut HashSet::new());
        assert_eq!(names, ["t", "t_3", "t_2", "t_4"]);
    }
}
