//! What needs someone's attention: inputs that were stopped, and sources that have gone silent.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use chrono::{DateTime, Utc};
use serde::Serialize;

use super::files::InputId;
use super::ledger::{self, Version};
use super::provenance::{Input, Status};
use super::{Lake, Snapshot};
use crate::problem::Problem;
use crate::span::Span;
use crate::table::Role;

#[derive(Debug, Serialize)]
pub struct Held {
    pub input: InputId,
    pub source: Arc<str>,
    pub path: Arc<str>,
    /// When the lake first saw it.
    pub since: DateTime<Utc>,
    /// Whether the rows that an earlier chain made of it remain.
    pub stale: bool,
    pub problem: Problem,
}

#[derive(Debug, Serialize)]
pub struct Silent {
    pub source: String,
    pub expect_every: Span,
    /// When its newest input was first seen.
    pub last: Option<DateTime<Utc>>,
}

impl fmt::Display for Silent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { source, expect_every, last } = self;
        write!(f, "source {source} expects an input every {expect_every}, and has had none ")?;
        match last {
            Some(last) => write!(f, "since {}", last.format("%Y-%m-%d %H:%M UTC")),
            None => write!(f, "yet"),
        }
    }
}

impl Lake {
    /// When a version was committed.
    pub fn time_of(&self, version: Version) -> Result<DateTime<Utc>> {
        Ok(ledger::read(&self.store, version)?.0.time)
    }

    /// By source and path.
    pub fn held(&self, at: &Snapshot) -> Result<Vec<Held>> {
        self.stopped(at, |input| matches!(input.status, Status::Stale | Status::Failed))
    }

    /// The files that were held, and then overwritten by a correction or by the next night's.
    /// Only under a key are they kept in play.
    pub fn overwritten(&self, at: &Snapshot) -> Result<Vec<Held>> {
        self.stopped(at, |input| {
            input.status == Status::Replaced && !input.is_fetched() && at.is_keyed(&input.source)
        })
    }

    fn stopped(&self, at: &Snapshot, wanted: impl Fn(&Input) -> bool) -> Result<Vec<Held>> {
        let (mut held, mut times) = (Vec::new(), HashMap::new());
        for input in self.inputs(at)? {
            let stale = input.status == Status::Stale;
            let Some(problem) = input.error().filter(|_| wanted(&input)) else {
                continue;
            };
            let (problem, Input { id, source, path, first_version, .. }) = (problem.clone(), input);
            let since = times.get(&first_version).copied();
            let since = since.map_or_else(|| self.time_of(first_version), Ok)?;
            times.insert(first_version, since);
            held.push(Held { input: id, source, path, since, stale, problem });
        }
        held.sort_by(|a, b| (&a.source, &a.path, a.since).cmp(&(&b.source, &b.path, b.since)));
        Ok(held)
    }

    /// Those of the fetched inputs that were delivered, and gave no row of data. A server answers
    /// whether or not it has anything to say.
    pub fn empty_replies<'a>(
        &self,
        at: &Snapshot,
        inputs: impl Iterator<Item = &'a Input>,
    ) -> Result<HashSet<InputId>> {
        let replies = inputs.filter(|input| input.is_fetched() && input.status.has_rows());
        let mut replies: HashSet<InputId> = replies.map(|input| input.id).collect();
        if !replies.is_empty() {
            for output in self.outputs(at)?.values().flatten().filter(|output| output.rows > 0) {
                if at.tables[&*output.table].definition.role == Role::Data {
                    replies.remove(&output.input);
                }
            }
        }
        Ok(replies)
    }

    /// The sources that have gone longer with no new input than they expect to.
    pub fn silent(&self, at: &Snapshot, now: DateTime<Utc>) -> Result<Vec<Silent>> {
        let in_use = at.sources.iter().filter(|(_, source)| !source.retired);
        let expecting: Vec<_> =
            in_use.filter_map(|(name, source)| Some((name, source.expect_every?))).collect();
        let inputs = if expecting.is_empty() { Vec::new() } else { self.inputs(at)? };
        let (empty, mut silent) = (self.empty_replies(at, inputs.iter())?, Vec::new());
        for (source, expect_every) in expecting {
            let own = inputs.iter().filter(|input| {
                *input.source == **source
                    && input.status != Status::Copy
                    && !empty.contains(&input.id)
            });
            let last = own.map(|input| input.first_version).max();
            let last = last.map(|version| self.time_of(version)).transpose()?;
            if last.is_none_or(|last| now - last > expect_every.0) {
                silent.push(Silent { source: source.clone(), expect_every, last });
            }
        }
        Ok(silent)
    }
}
