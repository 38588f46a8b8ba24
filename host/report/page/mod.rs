//! The report card: one HTML file about one version, with no script and no outside request.
//!
//! `maud` escapes all text, and other people's is clipped. Every list has a limit, and says what it
//! left out.

mod arrivals;
mod attention;
mod columns;
mod model;
mod parts;
mod rejects;
mod rows;
mod source;
mod step;

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{DateTime, Utc};
use maud::{DOCTYPE, Html, html};

use super::words::{clip, number};
use crate::digest::Digest;
use crate::lake::definition::Definition;
use crate::lake::derivation::{Kind, State};
use crate::lake::held::{Held, Silent};
use crate::lake::{Lake, Snapshot, Table, ledger};
use crate::query::Query;
use arrivals::Arrivals;
use parts::{when, within};

const STYLE: &str = include_str!("style.css");

/// Bytes of the page, past which no further source, derived table or model is begun.
const SOURCES_ROOM: usize = 2_000_000;
const STEPS_ROOM: usize = 600_000;
const OVERVIEW_ROOM: usize = 100_000;
const INDEX_ROOM: usize = 4_000;

/// What every part of the page draws on.
struct Page<'a> {
    lake: &'a Lake,
    at: &'a Snapshot,
    threads: usize,
    pool: rayon::ThreadPool,
    /// Silence is measured up to this time.
    now: DateTime<Utc>,
    held: Vec<Held>,
    silent: Vec<Silent>,
    arrivals: Arrivals,
    /// The tables in use, by source or step.
    tables: BTreeMap<&'a str, Vec<(&'a str, &'a Table)>>,
}

impl<'a> Page<'a> {
    fn new(lake: &'a Lake, at: &'a Snapshot, threads: usize) -> Result<Self> {
        let newest = lake.snapshot(None)?.version == at.version;
        let now = if newest { Utc::now() } else { lake.time_of(at.version)? };
        let mut tables = BTreeMap::<_, Vec<_>>::new();
        for (name, table) in at.tables.iter().filter(|(name, _)| at.view(name).is_none()) {
            let Definition { source, retired, .. } = &table.definition;
            if !source.is_empty() && !retired {
                tables.entry(&**source).or_default().push((&**name, table));
            }
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        let (held, silent) = (lake.held(at)?, lake.silent(at, now)?);
        let arrivals = Arrivals::read(lake, at)?;
        Ok(Self { lake, at, threads, pool, now, held, silent, arrivals, tables })
    }

    fn query(&self, sql: &str) -> Result<Query> {
        Query::start(self.lake, self.at, sql, self.threads)
    }

    fn tables_of(&self, owner: &str) -> &[(&'a str, &'a Table)] {
        self.tables.get(owner).map_or(&[], |tables| tables)
    }

    /// The pipeline's steps of these kinds.
    fn steps(&self, kinds: &[Kind]) -> Vec<&'a str> {
        let steps = self.at.steps.iter().filter(|(_, step)| {
            kinds.contains(&step.formula.kind)
                && step.source.is_none()
                && step.state != State::Retired
        });
        steps.map(|(name, _)| &**name).collect()
    }

    fn body(&self) -> Result<Html> {
        let sources = self.at.sources.iter().filter(|(_, source)| !source.retired);
        let sources: Vec<&str> = sources.map(|(name, _)| &**name).collect();
        let derived =
            [self.steps(&[Kind::Table, Kind::Prediction]), self.steps(&[Kind::View])].concat();
        let models = self.steps(&[Kind::Model]);
        let rejected = self.tables.keys().map(|owner| rejects::total(self, owner)).sum();
        let figures = [
            (sources.len() as u64, "Sources", ""),
            (self.arrivals.delivered(), "Inputs delivered", ""),
            (self.held.len() as u64, "Inputs held", "fail"),
            (rejected, "Rows rejected", "warn"),
        ];
        let groups = [("derived", "Derived tables", &derived), ("models", "Models", &models)];
        let groups = groups.into_iter().filter(|(_, _, names)| !names.is_empty());
        Ok(html! {
            header {
                p.brand { "fieldlake" }
                h1 { "Data report" }
                p.quiet { "Version " (self.at.version) ", committed " (when(self.lake.time_of(self.at.version)?)) }
                dl.figures {
                    @for (figure, name, mood) in figures {
                        div class=[(figure > 0 && !mood.is_empty()).then_some(mood)] {
                            dt { (name) } dd { (number(figure)) }
                        }
                    }
                }
                nav {
                    a href="#attention" { "Needs attention" }
                    a href="#sources" { "Sources" }
                    @for (id, title, _) in groups.clone() { a href={ "#" (id) } { (title) } }
                }
            }
            main {
                h2 #attention { "Needs attention" }
                (attention::list(self))
                h2 #sources { "Sources" }
                (source::overview(self, &sources))
                (within(SOURCES_ROOM, &sources, "source", |name| source::section(self, name)))
                @for (id, title, names) in groups {
                    h2 id=(id) { (title) }
                    @if names.len() > 1 { nav.index { (parts::fitting(INDEX_ROOM, names, |name| parts::link(name)).0) } }
                    (within(STEPS_ROOM, names, "step", |name| step::section(self, name)))
                }
            }
            footer {
                "Made by " (ledger::ENGINE) " on " (when(Utc::now())) ". ≈ marks an estimate. "
                @if let Some(digest) = self.at.digest {
                    "This version's digest is " code { (clip(&digest.to_string(), 64)) } "."
                }
            }
        })
    }
}

/// Allows the page's own style sheet, by its digest, and nothing else.
fn security_policy() -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let digest = hex::decode(Digest::sha256(STYLE).to_string()).expect("a digest is hexadecimal");
    let bit =
        |nth: usize| digest.get(nth / 8).map_or(0, |byte| usize::from(byte >> (7 - nth % 8) & 1));
    let digit =
        |first| char::from(DIGITS[(first..first + 6).fold(0, |all, nth| 2 * all + bit(nth))]);
    let base64: String = (0..256).step_by(6).map(digit).collect();
    format!("default-src 'none'; style-src 'sha256-{base64}='; base-uri 'none'; form-action 'none'")
}

/// The report on a version. A table that cannot be read is reported in its place.
pub fn html(lake: &Lake, at: &Snapshot, threads: usize) -> Result<String> {
    let body = Page::new(lake, at, threads)?.body()?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(security_policy());
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Data report, version " (at.version) }
                style { (Html::from_already_escaped_const(STYLE)) }
            }
            body { (body) }
        }
    };
    Ok(page.into_string())
}
