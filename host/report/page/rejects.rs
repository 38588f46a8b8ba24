//! The side tables in which transforms account for rows: `counts` and `rejects`.

use anyhow::Result;
use maud::{Html, html};
use serde_json::Value;

use super::Page;
use super::parts::{self, left_out, or_cause};
use super::rows::{Rows, has_columns, quoted};
use crate::lake::Table;
use crate::lake::ledger::PinnedStep;
use crate::lake::metadata::plain;
use crate::report::words::{clip, number};
use crate::table::Role;

const SHOWN: u64 = 20;
const COUNTS: [&str; 8] =
    ["stage", "table", "rows_in", "rows_out", "rejected", "duplicates", "warned", "filled"];
const REJECTS: [&str; 7] = ["stage", "row", "column", "value", "rule", "reason", "record"];

fn is_side(table: &Table, name: &str, columns: &[&str]) -> bool {
    let definition = &table.definition;
    definition.role == Role::Side && definition.original == name && has_columns(table, columns)
}

pub fn is_counts(table: &Table) -> bool {
    is_side(table, "counts", &COUNTS)
}

pub fn is_rejects(table: &Table) -> bool {
    is_side(table, "rejects", &REJECTS)
}

/// The rows that a source or a step has rejected.
pub fn total(page: &Page, owner: &str) -> u64 {
    let tables = page.tables_of(owner).iter().filter(|(_, table)| is_rejects(table));
    tables.map(|(_, table)| table.rows()).sum()
}

/// At most [`SHOWN`] groups, from a query whose last column is how many there are.
fn groups(page: &Page, sql: &str) -> Result<(Rows, u64)> {
    let mut rows = Rows::of(page, &format!("{sql} LIMIT {SHOWN}"))?;
    rows.columns.pop();
    let all = rows.cells.iter_mut().filter_map(|row| row.pop()?.parse().ok()).max().unwrap_or(0u64);
    for row in &mut rows.cells {
        for (cell, _) in row.iter_mut().zip(&rows.columns).filter(|(_, (_, number))| *number) {
            *cell = cell.parse().map_or(cell.clone(), number);
        }
    }
    Ok((rows, all.saturating_sub(SHOWN)))
}

fn counts(page: &Page, name: &str, chain: &[PinnedStep]) -> Result<Html> {
    let sql = format!(
        r#"SELECT stage AS "Stage", "table" AS "Table", sum(rows_in) AS "Rows in", sum(rows_out) AS "Rows out",
             sum(rejected) AS "Rejected", sum(duplicates) AS "Duplicates", sum(warned) AS "Warned",
             sum(filled) AS "Filled", count(*) OVER () AS groups
           FROM {} GROUP BY 1, 2 ORDER BY 2, 1"#,
        quoted(name)
    );
    let (mut rows, others) = groups(page, &sql)?;
    let position = |stage: &str| chain.iter().position(|step| step.plugin.name == stage);
    rows.cells.sort_by_key(|row| (row[1].clone(), position(&row[0])));
    if rows.cells.iter().all(|row| row[1].is_empty()) {
        rows.columns.remove(1);
        rows.cells.iter_mut().for_each(|row| drop(row.remove(1)));
    }
    Ok(html! { (rows.table()) (left_out(others, "row")) })
}

/// A row's JSON as people read it, unless it was clipped.
fn record(json: &str) -> String {
    let Ok(Value::Object(cells)) = serde_json::from_str(json) else { return json.into() };
    let cells = cells.iter().filter(|(_, value)| !value.is_null());
    let cells: Vec<_> = cells.map(|(name, value)| format!("{name} {}", plain(value))).collect();
    clip(&cells.join(" · "), json.len())
}

fn rejects(page: &Page, name: &str, table: &Table) -> Result<Html> {
    let from = quoted(name);
    let by_rule = format!(
        r#"SELECT stage AS "Stage", "column" AS "Column", rule AS "Rule", count(*) AS "Rows", count(*) OVER () AS groups
           FROM {from} GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3"#
    );
    let (by_rule, other_rules) = groups(page, &by_rule)?;
    let cells = r#"r."row", r."column", r."value", r.reason, r.record"#;
    let newest = match table.definition.derived {
        true => format!("SELECT '' AS path, {cells} FROM {from} r"),
        false => format!(
            r#"SELECT i.path, {cells} FROM {from} r JOIN _inputs i ON i._input = r._input
               ORDER BY i.first_version DESC, i.path DESC, r.stage, r."row" ASC"#
        ),
    };
    let newest = Rows::of(page, &format!("{newest} LIMIT {SHOWN}"))?;
    Ok(html! {
        (by_rule.table())
        (left_out(other_rules, "rule"))
        table.stack.rejects {
            thead { tr { th { "Input" } th.number { "Row" } th { "Column" } th { "Value" } th { "Reason, and the whole row" } } }
            tbody {
                @for row in &newest.cells {
                    tr {
                        td.name { (parts::path(&row[0])) }
                        td.number data-label="Row" { (row[1]) }
                        td data-label="Column" { (row[2]) }
                        td.value data-label="Value" { (row[3]) }
                        td.wide { (row[4]) p.hint { (record(&row[5])) } }
                    }
                }
            }
        }
        @if table.rows() > SHOWN {
            p.left-out { "These are " (SHOWN) " of the " (number(table.rows())) " rows in " code { (name) } "." }
        }
    })
}

/// Those of a source or a step.
pub fn accounts(page: &Page, owner: &str, chain: &[PinnedStep]) -> Html {
    html! {
        @for (name, table) in page.tables_of(owner).iter().filter(|(_, table)| table.rows() > 0) {
            @if is_counts(table) { h4 { "Rows at each stage" } (or_cause(counts(page, name, chain))) }
            @if is_rejects(table) { h4 { "Rejected rows" } (or_cause(rejects(page, name, table))) }
        }
    }
}
