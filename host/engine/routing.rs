//! Decides which of the lake's tables takes each table that a chain emits.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::lake::Snapshot;
use crate::lake::definition::{Clash, Definition};
use crate::lake::newest::{HISTORY, Key};
use crate::table::{Column, Role, names};

/// A table as one input emitted it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Shape {
    pub source: Arc<str>,
    /// Whether the user named the source. If not, unlike tables of one name are kept apart.
    pub named: bool,
    pub original: Arc<str>,
    /// Whether the input has another table whose name differs only in letter case or spacing.
    pub has_namesake: bool,
    pub role: Role,
    /// Whether it is what a transform was given.
    pub kept: bool,
    /// As the decoder or the user spelled its columns.
    pub key: Option<Key>,
    pub columns: Vec<Column>,
}

impl Shape {
    fn join(&self, table: &Definition) -> Result<(Definition, Vec<usize>), Box<Clash>> {
        let (mut table, positions) =
            Definition { key: self.key.clone(), ..table.clone() }.admit(&self.columns)?;
        let name = |column: usize| table.columns[positions[column]].name.clone();
        // Only while its input is still being read can a key's column be missing.
        table.key =
            self.key.as_ref().map(|key| key.resolve(&self.columns, name).unwrap_or_default());
        Ok((table, positions))
    }
}

/// Where a shape goes.
pub struct Route {
    pub table: String,
    /// That table with the shape admitted, and the position in it of each of the shape's columns.
    pub fit: Result<(Definition, Vec<usize>), Box<Clash>>,
    /// For a new table, the one of the same name that the shape did not resemble.
    pub unlike: Option<String>,
}

/// The tables of a version, and how a commit is changing them.
pub struct Router {
    before: BTreeMap<String, Definition>,
    pub changed: BTreeMap<String, Definition>,
    by_name: HashMap<(String, String), Vec<String>>,
    /// Names that no new table can take.
    views: HashSet<String>,
}

impl Router {
    pub fn new(head: &Snapshot) -> Self {
        let before = head
            .tables
            .iter()
            .map(|(name, table)| (name.clone(), table.definition.clone()))
            .collect();
        let views = head
            .steps
            .keys()
            .filter(|name| head.view(name).is_some() && head.history_of(name).is_none());
        let views = views.cloned().collect();
        let mut router = Self { before, changed: BTreeMap::new(), by_name: HashMap::new(), views };
        let of_sources = head.tables.iter().filter(|(_, table)| !table.definition.derived);
        of_sources.for_each(|(name, table)| router.index(name, &table.definition));
        router
    }

    fn index(&mut self, name: &str, definition: &Definition) {
        let tables = self
            .by_name
            .entry((definition.source.clone(), names::loosely(&definition.original)))
            .or_default();
        if !tables.iter().any(|known| known == name) {
            tables.push(name.into());
        }
    }

    pub fn get(&self, name: &str) -> Option<&Definition> {
        self.changed.get(name).or_else(|| self.before.get(name))
    }

    /// Changes a table or, with `None`, takes the change back. Gives the change that stood before.
    pub fn set(&mut self, name: &str, definition: Option<Definition>) -> Option<Definition> {
        let Some(definition) = definition else { return self.changed.remove(name) };
        self.index(name, &definition);
        self.changed.insert(name.into(), definition)
    }

    pub fn route(&self, shape: &Shape) -> Route {
        let listed = self.by_name.get(&(shape.source.to_string(), names::loosely(&shape.original)));
        let mut candidates: Vec<_> =
            listed.into_iter().flatten().filter_map(|name| Some((name, self.get(name)?))).collect();
        candidates.retain(|(_, table)| !shape.has_namesake || *table.original == *shape.original);
        // A table with a key and one without are never the same, but they share the name NAME.
        let (mut candidates, counterparts): (Vec<_>, Vec<_>) = candidates
            .into_iter()
            .partition(|(_, table)| table.key.is_some() == shape.key.is_some());
        candidates.sort_by_key(|(_, table)| *table.original != *shape.original);

        let alike = |table: &Definition| shape.named || table.resembles(&shape.columns);
        // A table whose rows are all leaving has no columns. It goes first to the kind that it held.
        let vacant = || candidates.iter().filter(|(_, table)| table.columns.is_empty());
        let found = (candidates.iter().find(|(_, table)| alike(table)))
            .or_else(|| vacant().find(|(name, _)| self.before.get(*name).is_some_and(alike)))
            .or_else(|| vacant().next());
        if let Some(&(name, table)) = found {
            return Route { table: name.clone(), fit: shape.join(table), unlike: None };
        }
        let name = match (&*shape.original, names::words(&shape.original)) {
            ("", _) => shape.source.to_string(),
            (_, words) if words.is_empty() => format!("{}_unnamed", shape.source),
            (_, words) => format!("{}_{words}", shape.source),
        };
        let is_counterpart = |name: &str| counterparts.iter().any(|(other, _)| **other == name);
        let taken = |name: &str| {
            let history = format!("{name}{HISTORY}");
            let (plain, keyed) = (self.get(name).is_some(), self.get(&history));
            self.views.contains(name)
                || match shape.key {
                    None => {
                        plain
                            || (keyed.is_some_and(|own| own.key.is_some())
                                && !is_counterpart(&history))
                    }
                    Some(_) => {
                        keyed.is_some()
                            || self.views.contains(&history)
                            || (plain && !is_counterpart(name))
                    }
                }
        };
        Route {
            table: names::distinct(name, taken) + if shape.key.is_some() { HISTORY } else { "" },
            fit: shape.join(&Definition::new(&shape.source, &shape.original, shape.role)),
            unlike: candidates.first().map(|(name, _)| (*name).clone()),
        }
    }
}

impl Route {
    /// The table and columns to write a shape's files with. After a clash they are the shape's
    /// own, since the rows in the way may be about to leave.
    pub fn guess(self, shape: &Shape) -> (String, Definition, Vec<usize>) {
        let fit = self.fit.or_else(|_| shape.join(&Definition::default()));
        let (definition, positions) = fit.expect("nothing clashes with no columns");
        (self.table, definition, positions)
    }
}
