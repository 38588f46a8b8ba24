//! The top of a text export: its `//` lines of facts, and its line of column names.

use fieldlake_sdk::same_name;

use crate::lines;
use crate::quantity::{self, Quantity};

const SEPARATORS: [char; 3] = ['\t', ';', ','];
/// One of these facts tells an export from any other table with comments.
const FACTS: [&str; 7] = [
    "MT Manager version",
    "DeviceId",
    "Update Rate",
    "Sample rate",
    "Filter Profile",
    "Scenario",
    "Coordinate system",
];

pub struct Heading {
    facts: Vec<(String, String)>,
    pub separator: char,
    pub names: Vec<String>,
    /// How many lines it takes, with the names.
    pub lines: usize,
}

/// Without the padding and quotes that a spreadsheet adds.
pub fn bare(cell: &str) -> &str {
    cell.trim_matches(|c: char| c == '"' || c.is_whitespace())
}

impl Heading {
    /// `None` unless the bytes start an export.
    pub fn find(head: &[u8]) -> Option<Self> {
        let mut rest = head.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(head);
        let mut facts: Vec<(String, String)> = Vec::new();
        for line in (1..).map_while(|number| lines::take(&mut rest, number)) {
            let (lines, line) = (line.number, &*line.text);
            if let Some(comment) = bare(line).strip_prefix("//") {
                let (key, value) = comment.split_once(':').unwrap_or((comment, ""));
                facts.push((key.into(), bare(value.trim_end_matches(SEPARATORS)).into()));
            } else if facts.iter().any(|(key, _)| FACTS.iter().any(|fact| same_name(key, fact))) {
                let separator = SEPARATORS.into_iter().find(|&c| line.contains(c)).unwrap_or('\t');
                let names: Vec<String> =
                    line.split(separator).map(|name| bare(name).into()).collect();
                if names.iter().any(|name| is_telling(name, &names)) {
                    return Some(Self { facts, separator, names, lines });
                }
            }
        }
        None
    }

    pub fn fact(&self, key: &str) -> Option<&str> {
        let found =
            self.facts.iter().find(|(known, value)| same_name(known, key) && !value.is_empty());
        found.map(|(_, value)| value.as_str())
    }
}

/// Whether a name is the packet counter or a part of a sensor's vector, unlike `Year` or `Status`.
fn is_telling(name: &str, all: &[String]) -> bool {
    let is_vector =
        |(quantity, _): (&Quantity, _)| quantity.id.is_some() && quantity.names.len() > 2;
    same_name(name, "PacketCounter") || known(name, all).is_some_and(is_vector)
}

/// The quantity that a column is part of, and its slot. `all` are the export's names.
pub fn known(name: &str, all: &[String]) -> Option<(&'static Quantity, usize)> {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    let name: String = letters.flat_map(char::to_lowercase).collect();
    let ours = respelled(&name, all).unwrap_or(name);
    quantity::slotted().find_map(|(quantity, slot)| {
        Some((quantity, slot + quantity.names.iter().position(|known| same_name(known, &ours))?))
    })
}

/// Our name for a column whose name differs by more than case and punctuation.
fn respelled(name: &str, all: &[String]) -> Option<String> {
    match name {
        "packetcounter" => return Some("counter".into()),
        "statusword" => return Some("status".into()),
        _ => {}
    }
    if let Some((stem @ ("quat" | "oriinc"), part)) = name.rsplit_once('q') {
        return Some(format!("{stem}{}", ["w", "x", "y", "z"].get(part.parse::<usize>().ok()?)?));
    }
    let (stem, direction) =
        ["freeacc", "vel"].into_iter().find_map(|stem| Some((stem, name.strip_prefix(stem)?)))?;
    let has = |direction| all.iter().any(|name| same_name(name, &format!("{stem}{direction}")));
    let axes = match (has("d"), has("w")) {
        (true, _) => ["n", "e", "d"],
        (_, true) => ["n", "w", "u"],
        _ => ["e", "n", "u"],
    };
    Some(format!("{stem}{}", ["x", "y", "z"][axes.iter().position(|&axis| axis == direction)?]))
}
