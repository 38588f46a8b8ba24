//! The sources at a glance, and a section on each.

use maud::{Html, html};

use super::parts::{self, Mood, left_out, or_cause, when};
use super::{OVERVIEW_ROOM, Page, arrivals, columns, rejects};
use crate::lake::metadata::{Metadata, plain};
use crate::lake::provenance::Status;
use crate::report::words::{clip, number};

const FACTS: usize = 16;
const FACT_CHARS: usize = 600;

fn title(metadata: &Metadata) -> Option<String> {
    metadata.identification.get("title").map(|title| clip(&plain(title), 120))
}

fn state(page: &Page, name: &str) -> Html {
    let inputs = page.arrivals.of(name);
    let held = inputs.iter().filter(|input| arrivals::is_held(input)).count() as u64;
    let silent = page.silent.iter().any(|silent| silent.source == name);
    html! {
        @if held > 0 { (Mood::Fail.badge(&format!("{} held", number(held)))) " " }
        @if silent { (Mood::Fail.badge("silent")) }
        @if held == 0 && !silent {
            (if inputs.is_empty() { Mood::Idle.badge("no inputs") } else { Mood::Pass.badge("delivered") })
        }
    }
}

pub fn overview(page: &Page, names: &[&str]) -> Html {
    let (rows, others) = parts::fitting(OVERVIEW_ROOM, names, |name| {
        let inputs = page.arrivals.of(name).iter();
        let delivered = inputs.filter(|input| input.status == Status::Delivered).count() as u64;
        let last =
            arrivals::last(page, name).map(|last| html! { (last.map_or("never".into(), when)) });
        html! {
            tr {
                td.wide {
                    (parts::link(name))
                    @if let Some(title) = title(&page.at.sources[*name].metadata) { " " span.quiet { (title) } }
                }
                td.time { (state(page, name)) }
                td.time data-label="Last arrival" { (or_cause(last)) }
                td.number data-label="Inputs delivered" { (number(delivered)) }
                td.number data-label="Rows rejected" { (number(rejects::total(page, name))) }
            }
        }
    });
    html! {
        div.panel {
            table.stack {
                thead { tr {
                    th { "Source" } th { "State" } th { "Last arrival" }
                    th.number { "Inputs delivered" } th.number { "Rows rejected" }
                } }
                tbody { (rows) }
            }
            (left_out(others, "source"))
        }
    }
}

/// `structure` is on the columns' cards.
fn facts(metadata: &Metadata) -> Html {
    let groups = metadata.groups().map(|(group, facts)| {
        let headline =
            |key: &str| group == "identification" && ["title", "description"].contains(&key);
        (group, Vec::from_iter(facts.iter().filter(|(key, _)| !headline(key))))
    });
    html! {
        @if let Some(description) = metadata.identification.get("description") {
            p.description { (clip(&plain(description), 2 * FACT_CHARS)) }
        }
        div.facts {
            @for (group, facts) in groups.iter().filter(|(_, facts)| !facts.is_empty()) {
                div {
                    h5 { (group) }
                    dl {
                        @for (key, fact) in facts.iter().take(FACTS) {
                            div { dt { (clip(&key.replace('_', " "), 40)) } " " dd { (clip(&plain(fact), FACT_CHARS)) } }
                        }
                    }
                    (left_out(facts.len().saturating_sub(FACTS) as u64, "fact"))
                }
            }
        }
    }
}

pub fn section(page: &Page, name: &str) -> Html {
    let source = &page.at.sources[name];
    html! {
        section.panel id={ "of-" (name) } {
            h3 {
                (name) " "
                @if let Some(title) = title(&source.metadata) { span.quiet { (title) } " " }
                (state(page, name))
            }
            p.quiet {
                (parts::chain(&source.chain))
                @if let Some(span) = source.expect_every { " · an input is expected every " (span) }
            }
            (facts(&source.metadata))
            h4 { "Recent inputs" }
            (or_cause(arrivals::recent(page, name)))
            (rejects::accounts(page, name, &source.chain))
            (columns::tables(page, name, Some(&source.metadata)))
        }
    }
}
