//! A section on a derived table, a view or a model.

use maud::{Html, html};

use super::parts::{self, Mood, or_cause, within};
use super::{Page, columns, model, rejects};
use crate::lake::derivation::{Kind, State};
use crate::query;
use crate::report::words::clip;

const WARNINGS_ROOM: usize = 3_000;

pub fn section(page: &Page, name: &str) -> Html {
    let step = &page.at.steps[name];
    let (kind, chain) = (step.formula.kind, &step.formula.chain);
    let of_view = (kind == Kind::View).then(|| query::basis(page.at, &step.formula.sql).ok());
    let basis = of_view.flatten().unwrap_or_else(|| step.basis.clone());
    let reads = basis.reads.keys().filter(|table| !table.starts_with('_'));
    let reads: Vec<&str> = reads.map(|table| page.at.newest_of(table).unwrap_or(table)).collect();
    html! {
        section.panel id={ "of-" (name) } {
            h3 { (name) " " @if page.at.step_state(name) == State::Stale { (Mood::Warn.badge("stale")) } }
            p.quiet {
                "A " (kind)
                @if !reads.is_empty() { " from " (clip(&reads.join(", "), 400)) }
                @if !chain.is_empty() { ", by " (parts::chain(chain)) }
                @if kind != Kind::View { ", made in version " (step.version) }
                "."
            }
            (within(WARNINGS_ROOM, &step.warnings, "warning", |warning| parts::item(Mood::Warn, "warning", parts::problem(warning))))
            @match kind {
                Kind::Model => (model::results(page, name)),
                Kind::View => (or_cause(columns::view(page, name, &basis))),
                Kind::Table | Kind::Prediction => {
                    (rejects::accounts(page, name, chain))
                    (columns::tables(page, name, None))
                }
            }
        }
    }
}
