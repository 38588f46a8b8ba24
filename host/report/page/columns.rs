//! A card for each column of a table, from one pass over its rows.

use anyhow::Result;
use arrow::datatypes::DataType;
use maud::{Html, html};
use rayon::prelude::*;

use super::Page;
use super::parts::{self, Mood, left_out, or_cause};
use super::rows::{self, Rows, SHOWN_COLUMNS, quoted, select};
use super::{arrivals, rejects};
use crate::lake::Table;
use crate::lake::definition::INPUT;
use crate::lake::derivation::Basis;
use crate::lake::metadata::{ColumnNote, Metadata, plain};
use crate::lake::newest::ROW;
use crate::report::bins::bars_for;
use crate::report::chart::{self, Size};
use crate::report::profile::{Estimate, Labels, Measures, Profile, Values};
use crate::report::values::implied_unit;
use crate::report::words::{clip, count, number, percent};
use crate::table::{Role, names};

const MAX_COLUMNS: usize = 120;
/// Bytes, past which no further table of one source or step is begun.
const ROOM: usize = 250_000;
/// A view may sort or join in memory, so it is computed only over tables with so many values.
const VIEW_VALUES: u64 = 100_000_000;
/// A derived table with no more rows is shown as it is.
const SHORT: u64 = 20;
const SKETCH: Size = Size { width: 240, height: 56 };

struct Card {
    name: String,
    /// As its file spells it, if that is more than a matter of case and spacing.
    original: Option<String>,
    kind: String,
    unit: Option<String>,
    profile: Option<Profile>,
}

impl Card {
    fn new(name: &str, kind: String, arrow: &DataType, unit: Option<&str>) -> Self {
        let unit = implied_unit(arrow).or(unit).map(String::from);
        Self { name: name.into(), original: None, kind, unit, profile: Profile::new(arrow) }
    }
}

fn about(estimate: &Estimate<impl Sized>) -> &'static str {
    if estimate.exact { "" } else { "≈ " }
}

fn measures(name: &str, measures: &Measures) -> Html {
    let (Measures { scale, bins, .. }, Some(median)) = (measures, measures.median()) else {
        return html! { p.none { "No values" } };
    };
    let bars = bins.bars(bars_for(bins.total, 40));
    html! {
        (chart::sketch(&bars, SKETCH, &format!("Histogram of {name}")))
        dl.spread.times[scale.is_time()] {
            div { dt { "min" } dd { (scale.spell(bins.extent.min)) } }
            div { dt { "median" } dd { (about(&median)) (scale.spell(median.value)) } }
            div { dt { "max" } dd { (scale.spell(bins.extent.max)) } }
        }
    }
}

fn labels(labels: &Labels, present: u64) -> Html {
    let commonest = labels.commonest(5);
    if present > 5 && commonest.exact && commonest.value[0].0 == 1 {
        return html! {
            p.quiet { "All differ, such as" }
            @for (_, label) in &commonest.value[..3] { p.sample { (label) } }
        };
    }
    html! {
        @if commonest.value.is_empty() { p.none { @if present == 0 { "No values" } @else { "No value is common" } } }
        ul.commonest {
            @for (rows, label) in &commonest.value {
                li {
                    span { (label) }
                    progress max=(present) value=(rows) {}
                    span.number { @if !commonest.exact { "≥ " } (number(*rows)) }
                }
            }
        }
    }
}

fn card(Card { name, original, kind, unit, profile }: &Card, note: Option<&ColumnNote>) -> Html {
    let ColumnNote { description, unit: noted_unit, example } = note.cloned().unwrap_or_default();
    html! {
        div.card {
            h5 { (clip(name, 100)) }
            @if let Some(original) = original { p.quiet { "“" (clip(original, 100)) "”" } }
            p.kind { (clip(kind, 40)) @if let Some(unit) = unit.clone().or(noted_unit) { " · " b { (clip(&unit, 40)) } } }
            @if description.is_some() || example.is_some() {
                p.about {
                    (clip(&description.unwrap_or_default(), 240))
                    @if let Some(example) = example { " " span.quiet { "(e.g. " (clip(&plain(&example), 60)) ")" } }
                }
            }
            @if let Some(profile) = profile {
                div.values {
                    @match &profile.values {
                        Values::Measures(own) => (measures(name, own)),
                        Values::Labels(own) => (labels(own, profile.rows - profile.missing)),
                    }
                }
                @let distinct = profile.distinct();
                p.tally {
                    span.gaps[profile.missing > 0] {
                        (number(profile.missing)) " missing"
                        @if profile.missing > 0 { " (" (percent(profile.missing, profile.rows)) ")" }
                    }
                    @if profile.not_finite > 0 { " " span.gaps { (number(profile.not_finite)) " not finite" } }
                    " " span { (about(&distinct)) (number(distinct.value)) " distinct" }
                }
            } @else {
                p.none { "Contents not read" }
            }
        }
    }
}

/// `rows` is known for a table, and counted for a view. Only a source has `metadata`.
fn cards(
    page: &Page,
    from: &str,
    mut cards: Vec<Card>,
    rows: Option<u64>,
    metadata: Option<&Metadata>,
) -> Result<(Option<u64>, Html)> {
    let all = cards.len();
    cards.truncate(MAX_COLUMNS);
    let sql =
        select(cards.iter().filter(|card| card.profile.is_some()).map(|card| &*card.name), from);
    let mut profiles: Vec<_> = cards.iter_mut().filter_map(|card| card.profile.as_mut()).collect();
    let mut short =
        (metadata.is_none() && profiles.len() == all && all <= SHOWN_COLUMNS).then(Vec::new);
    if !profiles.is_empty() && rows != Some(0) {
        for batch in page.query(&sql)? {
            let batch = batch?;
            let columns = profiles.par_iter_mut().zip(batch.columns());
            page.pool.install(|| columns.try_for_each(|(profile, column)| profile.add(column)))?;
            short = short.filter(|_| profiles[0].rows <= SHORT);
            short
                .iter_mut()
                .filter(|_| batch.num_rows() > 0)
                .for_each(|all| all.push(batch.clone()));
        }
    }
    let rows = profiles.first().map(|profile| profile.rows).or(rows);
    if let Some(batches) = short.filter(|batches| !batches.is_empty()) {
        return Ok((
            rows,
            Rows::gather(&batches[0].schema(), batches.into_iter().map(Ok))?.table(),
        ));
    }
    let markup = html! {
        @if rows != Some(0) {
            div.cards { @for one in &cards { (card(one, metadata.and_then(|all| all.column(&one.name)))) } }
            (left_out((all - cards.len()) as u64, "column"))
        }
    };
    Ok((rows, markup))
}

fn values(table: &Table) -> u64 {
    table.rows() * table.definition.columns.len() as u64
}

fn heading(name: &str, rows: Option<u64>, columns: usize) -> Html {
    html! {
        code { (name) } " "
        span.quiet { @if let Some(rows) = rows { (count(rows, "row")) ", " } (count(columns as u64, "column")) }
    }
}

/// For a table with a key, its view.
fn table(page: &Page, name: &str, table: &Table, metadata: Option<&Metadata>) -> Result<Html> {
    let definition = &table.definition;
    let columns = definition.columns.iter().filter(|own| ![INPUT, ROW].contains(&&*own.name));
    let columns = Vec::from_iter(columns.map(|own| {
        let kind = own.column.kind;
        let card =
            Card::new(&own.name, kind.to_string(), &kind.arrow(), own.column.unit.as_deref());
        let spelled = own.column.original.trim_matches(['{', '}']);
        let differs = names::loosely(spelled) != names::loosely(&own.name);
        Card { original: differs.then(|| spelled.into()), ..card }
    }));
    let newest = page.at.newest_of(name);
    let view = newest.filter(|_| values(table) <= VIEW_VALUES);
    let (shown, width) = (view.unwrap_or(name), columns.len());
    let known = Some(table.rows()).filter(|&rows| view.is_none() || rows == 0);
    let (rows, cards) = cards(page, shown, columns, known, metadata)?;
    let heading = heading(shown, rows, width);
    if arrivals::is_kept(&definition.original) {
        return Ok(html! { details { summary { (heading) } (cards) } });
    }
    Ok(html! {
        h4.table { (heading) }
        @if let (Some(key), Some(_)) = (&definition.key, view) {
            p.left-out {
                "The newest row for each " (clip(&key.columns.join(", "), 200)) ", out of "
                (count(table.rows(), "row")) " delivered."
            }
        } @else if let Some(newest) = newest {
            p.left-out { "This is every delivery. " code { (newest) } ", with the newest rows alone, is too large to compute here." }
        }
        (cards)
    })
}

/// One that a pipeline declares.
pub fn view(page: &Page, name: &str, basis: &Basis) -> Result<Html> {
    let read = basis.reads.keys().filter_map(|table| page.at.tables.get(table));
    if read.map(values).sum::<u64>() > VIEW_VALUES {
        return Ok(html! { p.left-out { "It reads too much to be computed here." } });
    }
    let empty = page.query(&format!("SELECT * FROM {} LIMIT 0", quoted(name)))?;
    let schema = empty.schema();
    let columns =
        schema.fields().iter().zip(&empty.origins).filter(|(field, _)| field.name() != INPUT);
    let columns = Vec::from_iter(columns.map(|(field, origin)| {
        let kind = match field.data_type() {
            DataType::Utf8 | DataType::Utf8View | DataType::LargeUtf8 => "text".into(),
            DataType::Date32 => "date".into(),
            DataType::Timestamp(_, zone) => {
                if zone.is_some() { "instant" } else { "local-time" }.into()
            }
            other => other.to_string().to_lowercase(),
        };
        let unit = origin.as_ref().and_then(|origin| origin.unit.as_deref());
        Card::new(field.name(), kind, field.data_type(), unit)
    }));
    let width = columns.len();
    let (rows, cards) = cards(page, name, columns, None, None)?;
    Ok(html! { h4.table { (heading(name, rows, width)) } (cards) })
}

/// The tables of a source or a step: alerts, then what it delivers, then what it kept on the way.
pub fn tables(page: &Page, owner: &str, metadata: Option<&Metadata>) -> Html {
    let (mut data, mut others): (Vec<_>, Vec<_>) = page
        .tables_of(owner)
        .iter()
        .copied()
        .partition(|(_, own)| own.definition.role != Role::Side);
    data.sort_by_key(|(_, own)| {
        (own.definition.role != Role::Alert, arrivals::is_kept(&own.definition.original))
    });
    let (shown, unshown) = parts::fitting(ROOM, &data, |&(name, own)| match own.definition.role {
        Role::Alert => html! {
            h4.table { code { (name) } " " (Mood::Warn.badge(&count(own.rows(), "alert"))) }
            (or_cause(rows::first(page, name, own, SHORT)))
        },
        _ => or_cause(
            table(page, name, own, metadata)
                .map_err(|error| error.context(format!("table {name}"))),
        ),
    });
    others
        .retain(|(_, own)| own.rows() > 0 && !rejects::is_counts(own) && !rejects::is_rejects(own));
    let others = data[data.len() - unshown as usize..].iter().chain(&others);
    html! { (shown) (parts::others(others.map(|(name, own)| (*name, own.rows())))) }
}
