//! JSON documents and JSON Lines as sheets, with a column for each key.

mod node;
mod tables;

use std::collections::BTreeMap;

use encoding_rs::Encoding;
use fieldlake_sdk::{Confidence, Input, Problem, Result, by_extension};

use crate::format::{Visit, pick};
use crate::placed::{Cells, Facts, Placed};
use crate::settings::Settings;
use crate::sheet::Form;
use crate::text::{self, MAX_ROW, Text};
use node::Node;
pub use tables::looks_like_records;
use tables::{Rows, Tables};

/// A document is held in memory, at several times its size. JSON Lines has no such limit.
const MAX_DOCUMENT: usize = 64 << 20;
/// How many values outside the tables are kept as the title.
const MAX_DETAILS: usize = 100;

fn is_named(name: &str, extensions: &[&str]) -> bool {
    by_extension(name, extensions) != Confidence::No
}

/// Delimited text may start with a bracket too, as in `[Header]`.
pub fn is_json(name: &str, start: &[u8]) -> bool {
    // Without byte-order marks and the zeros of UTF-16.
    let mut marks = start.iter().filter(|byte| byte.is_ascii_graphic());
    match (marks.next(), marks.next()) {
        (Some(b'{'), Some(b'"')) | (Some(b'['), Some(b'{')) => true,
        (Some(b'['), Some(b']')) if marks.next().is_none() => true,
        // A file that is named so and has a stray first line is bad JSON, and no table of text.
        (first, _) => {
            is_named(name, &["json", "jsonl", "ndjson"])
                && (matches!(first, Some(b'{' | b'[')) || start.contains(&b'{'))
        }
    }
}

/// Python writes `NaN` and `Infinity`, which JSON lacks. They become texts of the same length.
fn quote_non_finite(text: &mut [u8]) {
    const WORDS: [(&str, &str); 3] =
        [("NaN", "\"\" "), ("Infinity", "\"inf\"   "), ("-Infinity", "\"-inf\"   ")];
    let (mut at, mut quoted) = (0, false);
    while let Some(&byte) = text.get(at) {
        match byte {
            b'\\' => at += 1,
            b'"' => quoted = !quoted,
            b'N' | b'I' | b'-' if !quoted => {
                let found = WORDS.iter().find(|(word, _)| text[at..].starts_with(word.as_bytes()));
                if let Some((word, instead)) = found {
                    text[at..at + word.len()].copy_from_slice(instead.as_bytes());
                    at += word.len() - 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
}

/// `text` starts at `line`.
fn parse(text: &[u8], line: u64) -> Result<Node<'_>> {
    let text = str::from_utf8(text).expect("it was decoded, and is cut at line ends");
    serde_json::from_str(text).map_err(|error| {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        let line = line + error.line().saturating_sub(1) as u64;
        let problem = Problem::new("bad-json", format!("this is not JSON: {cause}"));
        let problem = problem.at(format!("line {line}, character {}", error.column()));
        if error.is_eof() { problem.hint("the file may be cut short") } else { problem }
    })
}

/// The columns so far, in the order first seen.
#[derive(Default)]
struct Keys {
    /// Each name, and the last line that had it.
    names: Vec<(String, u64)>,
    places: BTreeMap<String, usize>,
    /// Most records have their keys in one order.
    next: usize,
    path: String,
}

impl Keys {
    fn record(&mut self, record: &Node, line: u64, cells: &mut Cells) -> Result<()> {
        match record {
            Node::Null => Ok(()),
            Node::Object(entries) => {
                self.row(entries.iter().map(|it| (&*it.0, &it.1)), line, cells)
            }
            other => {
                let message = format!("expected an object, found {:.60}", other.to_json());
                Err(Problem::new("not-a-record", message).at(cells.at(line)))
            }
        }
    }

    fn row<'a>(
        &mut self,
        mut entries: impl Iterator<Item = (&'a str, &'a Node<'a>)>,
        line: u64,
        cells: &mut Cells,
    ) -> Result<()> {
        self.next = 0;
        entries.try_for_each(|(key, node)| self.put(key, node, line, cells))?;
        cells.end_row(line)
    }

    fn put(&mut self, key: &str, node: &Node, line: u64, cells: &mut Cells) -> Result<()> {
        let parent = self.path.len();
        self.path.push_str(key);
        if let Node::Object(entries) = node {
            self.path.push('.');
            entries.iter().try_for_each(|(key, node)| self.put(key, node, line, cells))?;
        } else {
            let column = self.column(line, cells)?;
            match node {
                Node::Null => cells.text(line, column, ""),
                Node::Boolean(value) => cells.number(line, column, value),
                Node::Signed(value) => cells.number(line, column, value),
                Node::Unsigned(value) => cells.number(line, column, value),
                Node::Float(value) => cells.number(line, column, value),
                Node::Text(text) => cells.text(line, column, text),
                list => cells.text(line, column, &list.to_json()),
            }?;
        }
        self.path.truncate(parent);
        Ok(())
    }

    fn column(&mut self, line: u64, cells: &Cells) -> Result<usize> {
        let expected = self.names.get(self.next).is_some_and(|(name, _)| *name == self.path);
        let known = if expected { Some(self.next) } else { self.places.get(&self.path).copied() };
        let column = known.unwrap_or_else(|| {
            self.places.insert(self.path.clone(), self.names.len());
            self.names.push((self.path.clone(), 0));
            self.names.len() - 1
        });
        if std::mem::replace(&mut self.names[column].1, line) == line {
            let message = format!("the key {:?} comes twice in one record", self.path);
            return Err(Problem::new("repeated-key", message).at(cells.at(line)));
        }
        self.next = column + 1;
        Ok(column)
    }

    /// A key that is null where other records have an object gets no name, and so no column.
    fn header(&self) -> impl Iterator<Item = &[u8]> {
        self.names.iter().map(|(name, _)| {
            let inner = format!("{name}.");
            let next = self.places.range(inner.clone()..).next();
            if next.is_some_and(|(key, _)| key.starts_with(&inner)) { "" } else { name }.as_bytes()
        })
    }
}

/// Visits the sheet of the records that `records` gives, once `describe` has added to its facts.
fn visit_records(
    place: String,
    settings: &Settings,
    records: &mut dyn FnMut(&mut Keys, &mut Cells) -> Result<()>,
    describe: &dyn Fn(&mut Facts),
    visit: &mut Visit,
) -> Result<()> {
    let mut keys = Keys::default();
    let mut facts =
        Facts::gather(Form::Records, place, settings, &mut |cells| records(&mut keys, cells))?;
    let rows = std::mem::take(&mut facts.head);
    facts.head.push_row(0, keys.header());
    rows.rows.iter().for_each(|row| facts.head.push_row(row.line, rows.cells(row)));
    describe(&mut facts);
    visit(&mut Placed { facts, fill: &mut |cells| records(&mut Keys::default(), cells) })
}

fn each_line(
    input: &mut Input,
    encoding: &'static Encoding,
    keys: &mut Keys,
    cells: &mut Cells,
) -> Result<()> {
    let (mut reading, mut text, mut line) = (Text::new(encoding), Vec::new(), 1);
    while !reading.ended {
        if text.len() > MAX_ROW {
            return Err(text::too_long(cells.at(line)));
        }
        reading.read(input, &mut text, line)?;
        let used = text.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        for record in text[..used].split_inclusive_mut(|&byte| byte == b'\n') {
            if !record.trim_ascii().is_empty() {
                if let Ok(node) = parse(record, line) {
                    keys.record(&node, line, cells)?;
                } else {
                    quote_non_finite(record);
                    keys.record(&parse(record.trim_ascii_end(), line)?, line, cells)?;
                }
            }
            line += 1;
        }
        text.drain(..used);
    }
    Ok(())
}

/// Whether the first line is a whole object, and more follows. One line alone is told by its name.
fn is_lines(text: &[u8], name: &str) -> bool {
    let mut lines = text.trim_ascii().splitn(2, |&byte| byte == b'\n');
    let mut first = lines.next().unwrap_or_default().to_vec();
    quote_non_finite(&mut first);
    (lines.next().is_some() || is_named(name, &["jsonl", "ndjson"]))
        && first.starts_with(b"{")
        && parse(&first, 1).is_ok()
}

pub fn each_sheet(input: &mut Input, settings: &Settings, visit: &mut Visit) -> Result<()> {
    let (mut reading, mut text) = (Text::new(text::encoding(settings)?), Vec::new());
    while !reading.ended && text.len() < MAX_DOCUMENT && !text.trim_ascii().contains(&b'\n') {
        reading.read(input, &mut text, 1)?;
    }
    let encoding = reading.encoding();
    let found_encoding = ("encoding", encoding.name().to_lowercase());
    if is_lines(&text, input.name()) {
        drop(text);
        return visit_records(
            "line".into(),
            settings,
            &mut |keys, cells| each_line(input, encoding, keys, cells),
            &|facts| facts.findings.push(found_encoding.clone()),
            visit,
        );
    }
    if input.size() > MAX_DOCUMENT as u64 {
        let message = format!("a JSON document can have at most {} MiB", MAX_DOCUMENT >> 20);
        return Err(Problem::new("document-too-large", message)
            .hint("save it as JSON Lines, with a record on each line"));
    }
    while !reading.ended {
        reading.read(input, &mut text, 1)?;
    }
    quote_non_finite(&mut text);
    let document = parse(text.trim_ascii_end(), 1)?;
    let (tables, title) = chosen(&document, settings)?;
    for (name, rows) in &tables {
        let place = if name.is_empty() { "record".into() } else { format!("{name:?}, record") };
        let mut records = |keys: &mut Keys, cells: &mut Cells| match rows {
            Rows::Records(records) => {
                records.iter().zip(1..).try_for_each(|(it, line)| keys.record(it, line, cells))
            }
            Rows::Columns(columns) => (0..columns[0].1.len()).try_for_each(|row| {
                let entries = columns.iter().map(|&(key, items)| (key, &items[row]));
                keys.row(entries, row as u64 + 1, cells)
            }),
        };
        let describe = |facts: &mut Facts| {
            (facts.name, facts.several) = (name.clone(), tables.len() > 1);
            facts.about.title.clone_from(&title);
            facts.findings.push(found_encoding.clone());
            facts.findings.extend((!name.is_empty()).then(|| ("sheet", name.clone())));
        };
        visit_records(place, settings, &mut records, &describe, visit)?;
    }
    Ok(())
}

/// The tables to read, and the values outside all tables as a title.
fn chosen<'a>(
    document: &'a Node<'a>,
    settings: &Settings,
) -> Result<(Vec<(String, Rows<'a>)>, String)> {
    let Tables { mut found, empty, details } = Tables::of(document);
    let empty = empty.into_iter().map(|name| (name, Rows::Records(&[])));
    if let Some(wanted) = &settings.sheet {
        found.extend(empty);
        let names: Vec<&str> = found.iter().map(|(name, _)| &**name).collect();
        found = vec![found.swap_remove(pick(&names, wanted)?)];
    } else if found.is_empty() {
        found.extend(empty.take(1));
    }
    if found.is_empty() {
        if !matches!(document, Node::Object(_)) {
            return Err(Problem::new("no-records", "the document is a list, but not of objects")
                .hint("a table in JSON has an object for each row, or a list for each column"));
        }
        let one = Rows::Records(std::slice::from_ref(document));
        return Ok((vec![(String::new(), one)], String::new()));
    }
    let detail = |(key, node): &(String, &Node)| match node {
        Node::Text(text) => format!("{key} | {text:.200}"),
        _ => format!("{key} | {:.200}", node.to_json()),
    };
    Ok((found, details.iter().take(MAX_DETAILS).map(detail).collect::<Vec<_>>().join("\n")))
}
