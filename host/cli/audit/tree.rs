//! Draws a lineage as a tree.

use super::Page;
use super::proof::some;
use crate::audit::Node;
use crate::cli::text::{self, count, number};
use crate::lake::derivation::{Kind, State};
use crate::lake::ledger::PinnedStep;
use crate::lake::provenance::Status;

/// Inputs shown under a chain, and characters of SQL or settings, without `--verbose`.
const INPUTS: usize = 3;
const CHARS: usize = 90;

fn clipped(text: &str, page: &Page) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if page.most == usize::MAX || text.chars().count() <= CHARS {
        text
    } else {
        format!("{text:.CHARS$}…")
    }
}

fn plugins(chain: &[PinnedStep], page: &Page) -> Vec<String> {
    let line = |PinnedStep { plugin, signature, settings, chosen, .. }: &PinnedStep| {
        let signed =
            signature.as_ref().map(|it| format!(", signed by {}", it.signer)).unwrap_or_default();
        let chosen: String = chosen
            .iter()
            .filter_map(|key| Some(format!(" {key}={}", settings.get(key)?)))
            .collect();
        format!(
            "{} {} ({:.12}{signed}) {}",
            plugin.name,
            plugin.version,
            plugin.sha256,
            clipped(&chosen, page)
        )
        .trim_end()
        .to_owned()
    };
    chain.iter().map(line).collect()
}

/// Its own line, and those that go under it.
fn describe(node: &Node, page: &Page, in_table: bool) -> (String, Vec<String>) {
    match node {
        Node::Table { name, rows, state, repeated, .. } => {
            let state = if *state == State::Current { String::new() } else { format!(", {state}") };
            (
                format!(
                    "{name}: {}{state}{}",
                    count(*rows, "row"),
                    if *repeated { " (see above)" } else { "" }
                ),
                Vec::new(),
            )
        }
        Node::Step { name, kind: Kind::View, sql, .. } => {
            (format!("view {name}"), vec![clipped(sql, page)])
        }
        Node::Step { name, kind, version, sql, engine, plugins: chain, model, .. } => {
            let mut notes = plugins(chain, page);
            notes.extend(model.map(|model| format!("fitted model {model:.12}")));
            if *kind == Kind::Table {
                notes.insert(0, clipped(sql, page));
                return (format!("SQL, run by {engine} in version {version}"), notes);
            }
            (format!("{kind} {name}, made in version {version}"), notes)
        }
        Node::Chain { source, plugins: chain, from } => (
            format!("source {source}: {}", count(from.len() as u64, "input")),
            plugins(chain, page),
        ),
        Node::Input { input, path, sha256, status, problems, tables, reaches, .. } => {
            let mut facts = vec![status.to_string(); usize::from(*status != Status::Delivered)];
            let mut notes: Vec<String> = problems.iter().map(ToString::to_string).collect();
            let rows = tables.iter().map(|(table, made)| (table, count(made.rows, "row")));
            if in_table {
                facts.extend(rows.map(|(_, rows)| rows));
            } else {
                notes.extend(rows.map(|(table, rows)| format!("{rows} in {table}")));
                notes.extend(
                    (!reaches.is_empty()).then(|| format!("and from there to {}", some(reaches))),
                );
            }
            facts.push(format!("sha256 {sha256:.16}, _input {input}"));
            (format!("{}: {}", text::path(path), facts.join(", ")), notes)
        }
    }
}

fn branch(page: &mut Page, node: &Node, [first, rest]: [&str; 2], in_table: bool) {
    let ((line, notes), from) = (describe(node, page, in_table), node.from());
    page.say(format!("{first}{line}"));
    page.lines.extend(
        notes
            .iter()
            .map(|note| format!("{rest}{} {note}", if from.is_empty() { ' ' } else { '│' })),
    );
    let clip =
        matches!(node, Node::Chain { .. }) && page.most != usize::MAX && from.len() > INPUTS + 1;
    let shown = if clip { INPUTS } else { from.len() };
    for (index, child) in from[..shown].iter().enumerate() {
        let [fork, stem] =
            if index + 1 == from.len() { ["└─ ", "   "] } else { ["├─ ", "│  "] };
        branch(page, child, [&format!("{rest}{fork}"), &format!("{rest}{stem}")], in_table);
    }
    page.lines.extend(clip.then(|| {
        format!("{rest}└─ … and {} more; --verbose lists them", number((from.len() - shown) as u64))
    }));
}

pub fn draw(page: &mut Page, trees: &[Node]) {
    trees.iter().for_each(|tree| branch(page, tree, ["", ""], !matches!(tree, Node::Chain { .. })));
}
