//! A model's results: its curves, its summary, and its other short tables.

use anyhow::Result;
use maud::{Html, html};

use super::Page;
use super::parts::{self, or_cause};
use super::rows::{self, has_columns, quoted};
use crate::lake::Table;
use crate::report::chart::{Axis, Chart, Marks, Point, Scale, Size};
use crate::report::plot::{self, Kind};
use crate::report::thin;
use crate::table::Scalar;

const FALSE_POSITIVES: &str = "false_positive_rate";
const RECALL: &str = "true_positive_rate";
const PRECISION: &str = "precision";
const SIZE: Size = Size { width: 440, height: 400 };
/// A table with no more rows is shown.
const SHORT: u64 = 12;
const SUMMARY_ROWS: u64 = 40;
const ROOM: usize = 100_000;
/// Shared among a chart's curves.
const COLUMNS: usize = 4096;

fn is_curves(table: &Table) -> bool {
    has_columns(table, &[FALSE_POSITIVES, RECALL, PRECISION])
}

/// A curve for each combination of the columns of text, booleans and whole numbers.
fn chart(page: &Page, name: &str, table: &Table, [x, y]: [&str; 2]) -> Result<Chart> {
    use Scalar::*;
    let keys = table.definition.columns.iter().filter(|own| {
        let kind = own.column.kind;
        kind.lists == 0
            && matches!(kind.scalar, Text | Boolean | Int8 | Int16 | Int32 | Int64 | Uint64)
            && ![FALSE_POSITIVES, RECALL, PRECISION, "threshold"].contains(&&*own.name)
    });
    let keys = keys.map(|own| format!(", CAST({0} AS TEXT) AS {0}", quoted(&own.name)));
    let (keys, [x, y, from]) = (keys.collect::<String>(), [x, y, name].map(quoted));
    let sql = format!(
        "SELECT {x}, {y}{keys} FROM {from} WHERE {y} IS NOT NULL ORDER BY {RECALL}, {FALSE_POSITIVES}"
    );
    let chart = plot::plot(page.query(&sql)?, Some(Kind::Line))?.chart;
    Ok(Chart { note: String::new(), ..chart })
}

/// Each precision holds from the recall before, so that the area is the average precision.
fn stairs(points: &[Point]) -> Vec<Point> {
    let before = [0.0].into_iter().chain(points.iter().map(|point| point[0]));
    let gains = before.zip(points).filter(|(before, point)| point[0] > *before);
    gains.flat_map(|(before, &[x, y])| [[before, y], [x, y]]).collect()
}

fn curves(page: &Page, name: &str, table: &Table) -> Result<Html> {
    let rate = |label| Axis { includes: vec![0.0, 1.0], ..Axis::new(label, Scale::Number) };
    let roc = Chart {
        title: "ROC curve".into(),
        x: rate("False positive rate"),
        y: rate("True positive rate"),
        diagonal: true,
        ..chart(page, name, table, [FALSE_POSITIVES, RECALL])?
    };
    let precision = Chart {
        title: "Precision-recall curve".into(),
        x: rate("Recall"),
        y: rate("Precision"),
        ..chart(page, name, table, [RECALL, PRECISION])?
    };
    let mut charts = [roc, precision];
    for Chart { series, diagonal, .. } in &mut charts {
        let columns = (COLUMNS / series.len().max(1)).clamp(8, 512);
        for own in series {
            if let Marks::Line(points) = &mut own.marks {
                thin::line(points, columns);
                if !*diagonal {
                    *points = stairs(points);
                }
            }
        }
    }
    Ok(html! { div.curves { @for chart in charts { (chart.svg(SIZE)) } } })
}

pub fn results(page: &Page, model: &str) -> Html {
    let is_summary = |table: &Table| table.definition.original == "summary";
    let (mut shown, others): (Vec<_>, Vec<_>) =
        page.tables_of(model).iter().copied().partition(|(_, table)| {
            table.rows() > 0 && (is_summary(table) || is_curves(table) || table.rows() <= SHORT)
        });
    shown.sort_by_key(|(_, table)| (!is_summary(table), !is_curves(table)));
    let (results, unshown) = parts::fitting(ROOM, &shown, |&(name, table)| {
        let result = match is_curves(table) {
            true => curves(page, name, table),
            false => rows::first(page, name, table, SUMMARY_ROWS),
        };
        html! { h4.table { code { (name) } } (or_cause(result)) }
    });
    let others = shown[shown.len() - unshown as usize..].iter().chain(&others);
    html! { (results) (parts::others(others.map(|(name, table)| (*name, table.rows())))) }
}
