//! What can be told of a query from its text alone, before its tables exist.

use std::collections::{BTreeSet, VecDeque};
use std::ops::ControlFlow;
use std::sync::LazyLock;

use anyhow::Result;
use datafusion::logical_expr::Volatility;
use datafusion::sql::parser::{DFParser, Statement};
use datafusion::sql::resolve::resolve_table_references;
use datafusion::sql::sqlparser::ast::{self, Spanned};

use crate::lake::Snapshot;
use crate::lake::derivation::Basis;

/// The functions that do not give the same result each time, such as `now` and `random`.
static UNSTEADY: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let mut functions = datafusion::functions::all_default_functions();
    functions.retain(|function| function.signature().volatility != Volatility::Immutable);
    let names = functions.iter().flat_map(|function| {
        function.aliases().iter().map(String::as_str).chain([function.name()])
    });
    names.chain(["version", "localtime", "localtimestamp"]).map(Into::into).collect()
});

/// A line and a column of a query, each from 1.
pub type Position = (usize, usize);

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Flaw {
    pub message: String,
    pub position: Option<Position>,
}

pub struct Outline {
    /// The tables and views that it names, with where it first does.
    pub reads: Vec<(String, Option<Position>)>,
    /// Its calls of functions that would give another result in a replay.
    pub unsteady: Vec<(String, Position)>,
}

fn position(node: &impl Spanned) -> Position {
    let start = node.span().start;
    (start.line as usize, start.column as usize)
}

fn last_part(name: &ast::ObjectName) -> String {
    let part = name.0.last().and_then(ast::ObjectNamePart::as_ident);
    part.map(|part| part.value.to_lowercase()).unwrap_or_default()
}

fn parse(sql: &str) -> Result<Statement, Flaw> {
    let mut statements: VecDeque<Statement> = DFParser::parse_sql(sql).map_err(|error| {
        let text = super::message(&error);
        let text = text.trim_start_matches("sql parser error: ");
        let placed = text.rsplit_once(" at Line: ").and_then(|(message, place)| {
            let (line, column) = place.split_once(", Column: ")?;
            Some((message, (line.parse().ok()?, column.parse().ok()?)))
        });
        let message = format!("in SQL: {}", placed.map_or(text, |(message, _)| message));
        Flaw { message, position: placed.map(|(_, position)| position) }
    })?;
    let only = statements.pop_front().filter(|_| statements.is_empty());
    only.ok_or(Flaw { message: "expected one SQL statement".into(), position: None })
}

impl Outline {
    pub fn of(sql: &str) -> Result<Self, Flaw> {
        let statement = parse(sql)?;
        let flaw = |message| Flaw { message, position: None };
        let query = match &statement {
            Statement::Statement(query) if matches!(**query, ast::Statement::Query(_)) => &**query,
            _ => return Err(flaw("expected a query, such as SELECT …".into())),
        };
        let (tables, _) = resolve_table_references(&statement, true)
            .map_err(|error| flaw(super::message(&error)))?;
        let (mut relations, mut unsteady) = (Vec::new(), Vec::new());
        let _ = ast::visit_relations(query, |name| {
            relations.push((last_part(name), position(name)));
            ControlFlow::<()>::Continue(())
        });
        let _ = ast::visit_expressions(query, |expression| {
            if let ast::Expr::Function(call) = expression {
                let name = Some(last_part(&call.name)).filter(|name| UNSTEADY.contains(name));
                unsteady.extend(name.map(|name| (name, position(&call.name))));
            }
            ControlFlow::<()>::Continue(())
        });
        let read = |table: &datafusion::common::TableReference| {
            let place = relations.iter().find(|(name, _)| name == table.table());
            (table.table().to_owned(), place.map(|(_, position)| *position))
        };
        // These are functions that stand where a table would.
        let stored = |(name, _): &(String, _)| !["range", "generate_series"].contains(&&**name);
        Ok(Self { reads: tables.iter().map(read).filter(stored).collect(), unsteady })
    }
}

/// What a query reads in one version of a lake. Names that are not there are left out.
pub fn basis(at: &Snapshot, sql: &str) -> Result<Basis> {
    let (mut basis, mut left) = (Basis::default(), vec![sql]);
    while let Some(sql) = left.pop() {
        for (name, _) in Outline::of(sql)?.reads {
            if let Some(history) = at.history_of(&name) {
                // It reads `_inputs` too, but only for the order of its own table's inputs.
                basis.views.extend(at.view(&name).map(|sql| (name, sql.into())));
                basis.reads.insert(history.clone(), at.tables[&history].rows_version);
            } else if let Some(view) = at.view(&name) {
                left.extend(basis.views.insert(name, view.into()).is_none().then_some(view));
            } else if let Some(table) = at.tables.get(&name) {
                basis.reads.insert(name, table.rows_version);
            }
        }
    }
    Ok(basis)
}
