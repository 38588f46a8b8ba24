//! What someone should look at, most pressing first.

use std::cmp::Reverse;

use maud::{Html, html};

use super::parts::{self, Mood, when, within};
use super::{Page, rejects};
use crate::lake::derivation::{Kind, State};
use crate::lake::held::Held;
use crate::lake::provenance::Status;
use crate::report::words::{count, number};
use crate::table::Role;

/// Bytes for each kind of item.
const ROOM: usize = 12_000;

fn item(mood: Mood, badge: &str, owner: &str, rest: Html) -> Html {
    parts::item(mood, badge, html! { (parts::link(owner)) ": " (rest) })
}

/// One item for all the sources and steps that have any.
fn tally<'a>(badge: &str, what: &str, counts: impl Iterator<Item = (&'a str, u64)>) -> Html {
    let counts: Vec<_> = counts.filter(|(_, count)| *count > 0).collect();
    let owners = within(ROOM, &counts, "source", |(owner, count)| {
        html! { " " span.count { (parts::link(owner)) " " (number(*count)) } }
    });
    html! { @if !counts.is_empty() { (parts::item(Mood::Warn, badge, html! { (what) (owners) })) } }
}

/// Inputs of one source that failed in the same words are one item.
fn held(page: &Page) -> Html {
    let mut held: Vec<&Held> = page.held.iter().collect();
    let cause = |one: &Held| (one.source.clone(), one.problem.to_string(), one.stale);
    held.sort_by_cached_key(|one| (cause(one), Reverse((one.since, one.path.clone()))));
    let mut alike: Vec<&[&Held]> = held.chunk_by(|a, b| cause(a) == cause(b)).collect();
    alike.sort_by_key(|all| Reverse(all[0].since));
    let (shown, others) = parts::fitting(ROOM, &alike, |all| {
        let Held { source, path, since, stale, problem, .. } = all[0];
        let rest = html! {
            (parts::path(path)) span.quiet { ", which arrived " (when(*since)) }
            @if all.len() > 1 { ", and " (count(all.len() as u64 - 1, "more input")) " with the same cause" }
            (parts::problem(problem))
            @if *stale { p.hint { "The rows that it gave earlier remain." } }
        };
        item(Mood::Fail, "held", source, rest)
    });
    let others = alike.iter().rev().take(others as usize).map(|all| all.len() as u64).sum();
    html! { (shown) (parts::left_out(others, "held input")) }
}

pub fn list(page: &Page) -> Html {
    let silent = within(ROOM, &page.silent, "silent source", |silent| {
        let rest = html! {
            "an input is expected every " (silent.expect_every) ", and none has come "
            @match silent.last { Some(last) => { "since " (when(last)) }, None => "yet" } "."
        };
        item(Mood::Fail, "silent", &silent.source, rest)
    });

    let mut stale = page.steps(&[Kind::Table, Kind::Model, Kind::Prediction]);
    stale.retain(|name| page.at.step_state(name) == State::Stale);
    let stale = within(ROOM, &stale, "stale step", |name| {
        let rest = html! {
            "its rows are out of date, because it or an earlier step failed, or what it reads has changed."
            p.hint { "Hint: " code { "fieldlake run" } " makes it again, or says why it cannot." }
        };
        item(Mood::Warn, "stale", name, rest)
    });

    let mut alerts: Vec<_> = page.tables.values().flatten().collect();
    alerts.retain(|(_, table)| table.definition.role == Role::Alert && table.rows() > 0);
    let alerts = within(ROOM, &alerts, "table", |(name, table)| {
        let rest = html! { (count(table.rows(), "row")) " in " code { (name) } "." };
        item(Mood::Warn, "alerts", &table.definition.source, rest)
    });

    let totals = page.tables.keys().map(|owner| (*owner, rejects::total(page, owner)));
    let rejected = tally("rejected", "Rows that were set aside:", totals);

    let warned = page.at.sources.keys().map(|name| {
        let inputs = page.arrivals.of(name);
        let latest = inputs.iter().take_while(|one| one.first_version == inputs[0].first_version);
        let warned =
            latest.filter(|one| one.status == Status::Delivered && !one.problems.is_empty());
        (&**name, warned.count() as u64)
    });
    let warned = tally("warnings", "Latest arrivals that were delivered with a warning:", warned);

    let all = html! { (held(page)) (silent) (stale) (alerts) (rejected) (warned) };
    let well = "No input is held, no source is silent, no table is stale and no row was rejected.";
    if all.clone().into_string().is_empty() {
        parts::item(Mood::Pass, "all well", html! { (well) })
    } else {
        all
    }
}
