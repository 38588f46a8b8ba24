//! What reached a source and when, and how each input fared at each stage.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use chrono::{DateTime, Days, Utc};
use indicatif::DecimalBytes;
use maud::{Html, html};

use super::Page;
use super::parts::{self, Mood, left_out, when};
use crate::lake::files::InputId;
use crate::lake::ledger::PinnedStep;
use crate::lake::provenance::{Input, Status};
use crate::lake::{Lake, Snapshot};
use crate::problem::{Problem, Severity};
use crate::report::words::{count, number};
use crate::table::Role;

const RECENT: usize = 7;
const TROUBLED: usize = 5;
const PROBLEMS: usize = 3;
const CALENDAR_DAYS: u64 = 28;

pub struct Arrivals {
    /// By source, the newest first.
    inputs: HashMap<Arc<str>, Vec<Input>>,
    /// Of the listed inputs alone, as is the next.
    chains: HashMap<InputId, Arc<[PinnedStep]>>,
    rows: HashMap<InputId, u64>,
}

/// A table that `keep` stored, under a name that says so.
pub fn is_kept(original: &str) -> bool {
    original.starts_with("before ") || original.contains(" before ")
}

/// The newest inputs, and the newest of the others that are held or have warnings.
fn listed(inputs: &[Input]) -> impl Iterator<Item = &Input> {
    let troubled = |input: &&Input| {
        !input.problems.is_empty() && (input.status == Status::Delivered || is_held(input))
    };
    inputs.iter().take(RECENT).chain(inputs.iter().skip(RECENT).filter(troubled).take(TROUBLED))
}

impl Arrivals {
    pub fn read(lake: &Lake, at: &Snapshot) -> Result<Self> {
        let mut inputs = HashMap::<_, Vec<_>>::new();
        for input in lake.inputs(at)? {
            inputs.entry(input.source.clone()).or_default().push(input);
        }
        for own in inputs.values_mut() {
            own.sort_by(|a, b| (b.first_version, &b.path).cmp(&(a.first_version, &a.path)));
        }
        let recent = || inputs.values().flat_map(|own| listed(own)).map(|one| one.id);
        let (mut chains, outputs) = (lake.chains(at)?, lake.outputs(at)?);
        let rows = recent().filter_map(|id| {
            let delivered = outputs.get(&id)?.iter().filter(|output| {
                let table = at.tables.get(&*output.table);
                table.is_some_and(|table| table.definition.role == Role::Data)
                    && !is_kept(&output.original)
            });
            Some((id, delivered.map(|output| output.rows).sum()))
        });
        let (rows, chains) =
            (rows.collect(), recent().filter_map(|id| chains.remove_entry(&id)).collect());
        Ok(Self { inputs, chains, rows })
    }

    pub fn of(&self, source: &str) -> &[Input] {
        self.inputs.get(source).map_or(&[], |inputs| inputs)
    }

    pub fn delivered(&self) -> u64 {
        self.inputs.values().flatten().filter(|input| input.status == Status::Delivered).count()
            as u64
    }
}

/// Each plugin of the chain and then `deliver`. A problem names only its plugin, so a plugin that
/// comes twice is one stage.
fn stages<'a>(input: &Input, chain: &'a [PinnedStep]) -> Vec<(&'a str, Mood)> {
    let mut names: Vec<&str> = Vec::new();
    for step in chain {
        if !names.contains(&&*step.plugin.name) {
            names.push(&step.plugin.name);
        }
    }
    let stage = |problem: &Problem| {
        let plugin = problem.step.as_ref().and_then(|step| step.split(' ').next());
        let named = names.iter().position(|name| Some(*name) == plugin);
        named.unwrap_or(if problem.code == "unreadable" { 0 } else { names.len() })
    };
    let failed = input.error().map(stage);
    let mood = |nth: usize| match failed {
        Some(failed) if nth == failed => Mood::Fail,
        Some(failed) if nth > failed => Mood::Idle,
        _ if input.problems.iter().any(|problem| stage(problem) == nth) => Mood::Warn,
        _ => Mood::Pass,
    };
    names.iter().copied().chain(["deliver"]).zip((0..).map(mood)).collect()
}

fn outcome(page: &Page, input: &Input) -> Html {
    let settled = match input.status {
        Status::Copy => "a copy of another input",
        Status::Replaced => "replaced by newer bytes",
        Status::Removed => "removed",
        Status::Delivered | Status::Stale | Status::Failed => "",
    };
    if !settled.is_empty() {
        return Mood::Idle.badge(settled);
    }
    let chain = page.arrivals.chains.get(&input.id).filter(|_| input.status != Status::Stale);
    // A stale input's recorded chain is the one that made its rows, not the one that failed.
    let chain = chain.map_or(&page.at.sources[&*input.source].chain[..], |chain| chain);
    let mut problems: Vec<&Problem> = input.problems.iter().collect();
    problems.sort_by_key(|problem| problem.severity != Severity::Error);
    html! {
        div.stages { @for (name, mood) in stages(input, chain) { (mood.badge(name)) " " } }
        @for problem in problems.iter().take(PROBLEMS) { (parts::problem(problem)) }
        (left_out(problems.len().saturating_sub(PROBLEMS) as u64, "warning"))
    }
}

/// A square for each of the last days, unless all inputs came on one day.
fn calendar(page: &Page, inputs: &[Input]) -> Result<Html> {
    let today = page.now.date_naive();
    let (mut days, mut earlier) = ([[0u64; 2]; CALENDAR_DAYS as usize], false);
    for together in inputs.chunk_by(|a, b| a.first_version == b.first_version) {
        let age = (today - page.lake.time_of(together[0].first_version)?.date_naive()).num_days();
        let Some([all, held]) = days.get_mut(age.max(0) as usize) else {
            earlier = true;
            break;
        };
        *all += together.len() as u64;
        *held += together.iter().filter(|input| is_held(input)).count() as u64;
    }
    if !earlier && days.iter().filter(|[all, _]| *all > 0).count() < 2 {
        return Ok(Html::default());
    }
    Ok(html! {
        ol.calendar {
            @for (age, &[all, held]) in days.iter().enumerate().rev() {
                @let day = today - Days::new(age as u64);
                @let mood = if held > 0 { Mood::Fail } else if all > 0 { Mood::Pass } else { Mood::Idle };
                li title={ (day) ": " (count(all, "input")) ", " (number(held)) " held" } {
                    b class=(mood.class()) {
                        @if held > 0 { "✕" } @else if all > 99 { "99+" } @else if all > 0 { (all) }
                    }
                    @if age % 7 == 6 { (day.format("%-d %b")) }
                }
            }
        }
        p.left-out { "Inputs on each of the last " (CALENDAR_DAYS) " days. ✕ marks a day with one that is held." }
    })
}

pub fn is_held(input: &Input) -> bool {
    matches!(input.status, Status::Failed | Status::Stale)
}

pub fn last(page: &Page, source: &str) -> Result<Option<DateTime<Utc>>> {
    let newest = page.arrivals.of(source).first();
    newest.map(|input| page.lake.time_of(input.first_version)).transpose()
}

pub fn recent(page: &Page, source: &str) -> Result<Html> {
    let inputs = page.arrivals.of(source);
    if inputs.is_empty() {
        return Ok(html! { p.quiet { "Nothing has arrived yet." } });
    }
    Ok(html! {
        (calendar(page, inputs)?)
        table.stack.inputs {
            thead { tr { th { "Input" } th { "Arrived" } th.number { "Size" } th.number { "Rows" } th { "Stages" } } }
            tbody {
                @for (nth, input) in listed(inputs).enumerate() {
                    @if nth == RECENT { tr { th colspan="5" { "Earlier, with problems" } } }
                    tr {
                        td.name { (parts::path(&input.path)) }
                        td.time { (when(page.lake.time_of(input.first_version)?)) }
                        td.number { (DecimalBytes(input.stamp.size)) }
                        @match page.arrivals.rows.get(&input.id) {
                            Some(&rows) => td.number data-label="Rows" { (number(rows)) },
                            None => td {},
                        }
                        td.wide { (outcome(page, input)) }
                    }
                }
            }
        }
        (left_out((inputs.len() - listed(inputs).count()) as u64, "input"))
    })
}
