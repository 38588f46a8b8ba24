//! Where a JSON document has tables.

use super::node::Node;
use crate::value::is_value;

/// Parallel lists must be this long for a file to be claimed. Settings have shorter ones.
const SERIES: usize = 8;

pub enum Rows<'a> {
    /// An object for each row.
    Records(&'a [Node<'a>]),
    /// A list for each column, all of one length.
    Columns(Vec<(&'a str, &'a [Node<'a>])>),
}

#[derive(Default)]
pub struct Tables<'a> {
    /// Each under the keys that lead to it, joined by points.
    pub found: Vec<(String, Rows<'a>)>,
    /// Where there are lists with nothing in them.
    pub empty: Vec<String>,
    /// The values outside any table, under their keys.
    pub details: Vec<(String, &'a Node<'a>)>,
}

fn join(path: &str, key: &str) -> String {
    if path.is_empty() { key.into() } else { format!("{path}.{key}") }
}

fn are_records(items: &[Node]) -> bool {
    matches!(items.iter().find(|item| !matches!(item, Node::Null)), Some(Node::Object(_)))
}

impl<'a> Tables<'a> {
    pub fn of(document: &'a Node<'a>) -> Self {
        let mut tables = Self::default();
        tables.search(String::new(), document);
        tables
    }

    fn search(&mut self, path: String, node: &'a Node<'a>) {
        let entries = match node {
            Node::Object(entries) => entries,
            Node::List(items) if items.is_empty() => return self.empty.push(path),
            Node::List(items) if are_records(items) => {
                return self.found.push((path, Rows::Records(items)));
            }
            _ => return self.details.push((path, node)),
        };
        let column = |node: &'a Node<'a>| match node {
            Node::List(items) if !items.is_empty() && !are_records(items) => Some(&items[..]),
            _ => None,
        };
        let parallel = entries.iter().filter_map(|(_, node)| column(node)).nth(1).is_some();
        let mut by_length = std::collections::BTreeMap::<usize, Vec<_>>::new();
        for (key, node) in entries {
            match column(node).filter(|_| parallel) {
                Some(items) => by_length.entry(items.len()).or_default().push((&**key, items)),
                None => self.search(join(&path, key), node),
            }
        }
        let several = by_length.len() > 1;
        for columns in by_length.into_values().rev() {
            let name = if several { join(&path, columns[0].0) } else { path.clone() };
            self.found.push((name, Rows::Columns(columns)));
        }
    }
}

/// The start of a document made whole: cut at its last comma, with what is open there closed.
fn closed(head: &[u8]) -> Vec<u8> {
    let (mut open, mut cut, mut quoted, mut escaped) = (Vec::new(), (0, Vec::new()), false, false);
    for (at, &byte) in head.iter().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b'{' => open.push(b'}'),
            b'[' => open.push(b']'),
            b'}' | b']' if open.len() == 1 => return head[..=at].into(),
            b'}' | b']' => drop(open.pop()),
            b',' => cut = (at, open.clone()),
            _ => {}
        }
    }
    head[..cut.0].iter().chain(cut.1.iter().rev()).copied().collect()
}

fn is_measured(node: &Node) -> bool {
    match node {
        Node::Signed(_) | Node::Unsigned(_) | Node::Float(_) => true,
        Node::Text(text) => is_value(text.as_bytes()),
        Node::Object(entries) => entries.iter().any(|(_, node)| is_measured(node)),
        _ => false,
    }
}

/// Whether a file that starts so looks like JSON records, as against settings or a schema.
///
/// That is a list of objects, or an object on each line. Under a key, it takes two objects that
/// start alike and hold a number or a date, or a long list of those.
pub fn looks_like_records(head: &[u8]) -> bool {
    let (head, ..) = encoding_rs::UTF_8.decode(head);
    let whole = closed(head.as_bytes());
    let mut valid = whole.clone();
    super::quote_non_finite(&mut valid);
    let Ok(document) = serde_json::from_slice::<Node>(&valid) else { return false };
    let rest = head.get(whole.len()..).unwrap_or_default();
    let tables = Tables::of(&document);
    let is_series = |items: &[Node]| items.len() >= SERIES && items.iter().any(is_measured);
    let is_table = |(path, rows): &(String, Rows)| match rows {
        Rows::Records(_) if path.is_empty() => true,
        Rows::Records([first @ Node::Object(one), Node::Object(other), ..]) => {
            one.first().map(|it| &it.0) == other.first().map(|it| &it.0) && is_measured(first)
        }
        Rows::Records(_) => false,
        Rows::Columns(columns) => columns.iter().any(|(_, items)| is_series(items)),
    };
    // The first of several long lists may fill the head.
    let is_cut_series = |(_, node): &(String, &Node)| {
        !head.as_bytes().starts_with(&whole) && matches!(node, Node::List(it) if is_series(it))
    };
    head.as_bytes().starts_with(&whole) && rest.trim_start().starts_with('{')
        || tables.found.iter().any(is_table)
        || tables.details.last().is_some_and(is_cut_series)
}
