//! The pieces of markup that the page's sections share.

use anyhow::Result;
use chrono::{DateTime, Utc};
use maud::{Html, html};

use crate::lake::ledger::PinnedStep;
use crate::problem::{Problem, explain};
use crate::report::words::{clip, count, number};

const MESSAGE_CHARS: usize = 600;
const PATH_CHARS: usize = 100;

/// It is told by a sign as well as by a colour.
#[derive(Clone, Copy, PartialEq)]
pub enum Mood {
    Pass,
    Warn,
    Fail,
    Idle,
}

impl Mood {
    pub fn class(self) -> &'static str {
        ["pass", "warn", "fail", "idle"][self as usize]
    }

    pub fn badge(self, text: &str) -> Html {
        let sign = ["✓", "!", "✕", "–"][self as usize];
        html! { span class={ "badge " (self.class()) } { (sign) " " (clip(text, 60)) } }
    }
}

/// Something to look at, with a coloured edge.
pub fn item(mood: Mood, badge: &str, content: Html) -> Html {
    html! { div class={ "item " (mood.class()) "-edge" } { div { (mood.badge(badge)) } div { (content) } } }
}

/// To the section on a source or a step.
pub fn link(name: &str) -> Html {
    html! { a href={ "#of-" (name) } { (name) } }
}

pub fn when(time: DateTime<Utc>) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}

/// A long one keeps its end.
pub fn path(path: &str) -> Html {
    let start = path.char_indices().rev().nth(PATH_CHARS - 1).map_or(0, |(start, _)| start);
    html! { code { @if start > 0 { "…" } (clip(&path[start..], PATH_CHARS)) } }
}

pub fn problem(problem: &Problem) -> Html {
    html! {
        p.cause { (clip(&problem.to_string(), MESSAGE_CHARS)) }
        @if let Some(hint) = &problem.hint { p.hint { "Hint: " (clip(hint, MESSAGE_CHARS)) } }
    }
}

pub fn chain(steps: &[PinnedStep]) -> String {
    let steps = steps.iter().map(|step| format!("{} {}", step.plugin.name, step.plugin.version));
    clip(&steps.collect::<Vec<_>>().join(" → "), MESSAGE_CHARS)
}

/// Such as `3 more rows are left out.`
pub fn left_out(things: u64, thing: &str) -> Html {
    html! {
        @if things > 0 {
            p.left-out { (count(things, &format!("more {thing}"))) (if things == 1 { " is" } else { " are" }) " left out." }
        }
    }
}

/// The first items, until they have taken so many bytes, and how many others there are.
pub fn fitting<T>(room: usize, items: &[T], mut show: impl FnMut(&T) -> Html) -> (Html, u64) {
    let (mut all, mut items) = (String::new(), items.iter());
    while all.len() < room
        && let Some(item) = items.next()
    {
        all += &show(item).into_string();
    }
    (Html::from_already_escaped(all), items.len() as u64)
}

/// The same, followed by a note of the others.
pub fn within<T>(room: usize, items: &[T], thing: &str, show: impl FnMut(&T) -> Html) -> Html {
    let (shown, others) = fitting(room, items, show);
    html! { (shown) (left_out(others, thing)) }
}

/// One damaged file or broken view must not cost the reader the rest of the report.
pub fn or_cause(part: Result<Html>) -> Html {
    part.unwrap_or_else(|error| {
        html! { p.unread { "This could not be read: " (clip(&explain(&error), MESSAGE_CHARS)) } }
    })
}

/// Tables that are only named, with their rows.
pub fn others<'a>(tables: impl Iterator<Item = (&'a str, u64)>) -> Html {
    let tables: Vec<_> = tables.collect();
    let (named, unnamed) = fitting(4_000, &tables, |(name, rows)| {
        html! { " " span { code { (name) } " (" (count(*rows, "row")) ")" } }
    });
    html! {
        @if !tables.is_empty() {
            p.others { "Not shown here:" (named) @if unnamed > 0 { " and " (number(unnamed)) " more" } }
        }
    }
}
