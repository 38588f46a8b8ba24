//! A table's columns, and how they evolve as inputs arrive.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use arrow::datatypes::{Field, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use super::newest::{Key, ROW, ROW_ORIGINAL};
use crate::table::{Column, Kind, Role, Scalar, names};

/// The first column of every table of a source, which joins to `_inputs`.
pub const INPUT: &str = "_input";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// The Delta table's identifier.
    pub id: String,
    /// Its source or step. Empty for a provenance table.
    pub source: String,
    /// Whether a step made it. It then has `_input` only if that is among its columns.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub derived: bool,
    /// Whether its source or step no longer makes it. It then has no rows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retired: bool,
    /// The chain's own name for the table.
    pub original: String,
    pub role: Role,
    /// All but `_input`.
    pub columns: Vec<TableColumn>,
    /// Whether it ever had times without a zone, which need a later Delta protocol for good.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub local_times: bool,
    /// If it has one, it keeps every delivery, and a view has the newest row for each key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Key>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableColumn {
    pub name: String,
    /// With the first spelling of its name, and a type that holds every input's values.
    #[serde(flatten)]
    pub column: Column,
    /// Whether some input of the table did not have it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sometimes: bool,
}

/// An input's column that cannot join the table's column of its name.
#[derive(Debug)]
pub struct Clash {
    pub table: Column,
    pub input: Column,
}

pub fn arrow_schema<'a>(columns: impl Iterator<Item = (&'a str, Kind)>) -> SchemaRef {
    let fields = columns.map(|(name, kind)| Field::new(name, kind.arrow(), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

impl Definition {
    pub fn new(source: &str, original: &str, role: Role) -> Self {
        let id = uuid::Uuid::new_v4().to_string();
        Self { id, source: source.into(), original: original.into(), role, ..Self::default() }
    }

    pub fn arrow_schema(&self) -> SchemaRef {
        arrow_schema(self.all_columns().map(|own| (&*own.name, own.column.kind)))
    }

    /// With `_input`, where it has that.
    pub fn all_columns(&self) -> impl Iterator<Item = &TableColumn> + Clone {
        static FIRST: LazyLock<TableColumn> = LazyLock::new(|| {
            let kind = Scalar::Int64.into();
            let column = Column { original: INPUT.into(), kind, unit: None, axis: false };
            TableColumn { name: INPUT.into(), column, sometimes: false }
        });
        (!self.derived).then_some(&*FIRST).into_iter().chain(&self.columns)
    }

    /// Which of the table's columns each of an input's is, if any: the one with the same
    /// original name, or else one that differs only in letter case and spacing.
    fn counterparts(&self, columns: &[Column]) -> Vec<Option<usize>> {
        let mut found = vec![None; columns.len()];
        let mut taken = vec![false; self.columns.len()];
        for key in [str::to_owned, names::loosely] {
            let key = |column: &Column| (key(&column.original), column.axis);
            if found.iter().all(Option::is_some) {
                break;
            }
            let free = self.columns.iter().enumerate().rev().filter(|(index, _)| !taken[*index]);
            let mut free: HashMap<_, _> =
                free.map(|(index, own)| (key(&own.column), index)).collect();
            for (found, column) in
                found.iter_mut().zip(columns).filter(|(found, _)| found.is_none())
            {
                *found = free.remove(&key(column)).inspect(|&index| taken[index] = true);
            }
        }
        found
    }

    /// Whether an input with these columns is of the same kind as the table's inputs. Axes do
    /// not count. With no clash, most columns of the narrower side must be shared; with one,
    /// most columns of both sides must agree in name and sort of value.
    pub fn resembles(&self, columns: &[Column]) -> bool {
        let own = self.columns.iter().filter(|own| !own.column.axis).count();
        let theirs = columns.iter().filter(|column| !column.axis).count();
        let (mut shared, mut alike, mut clash) = (0, 0, false);
        for (column, index) in columns.iter().zip(self.counterparts(columns)) {
            let Some(own) = index.map(|index| &self.columns[index].column) else { continue };
            let numbers = own.kind.scalar.is_number() && column.kind.scalar.is_number();
            clash |= merge(own, column).is_none();
            shared += usize::from(!column.axis);
            alike +=
                usize::from(!column.axis && (numbers || own.kind.widen(column.kind).is_some()));
        }
        if clash {
            2 * alike > own + theirs - shared
        } else {
            2 * shared > own.min(theirs) || own + theirs == 0
        }
    }

    /// The definition once it holds an input with these columns, and where each of them went.
    pub fn admit(&self, columns: &[Column]) -> Result<(Self, Vec<usize>), Box<Clash>> {
        let counterparts = self.counterparts(columns);
        let is_row = |column: &Column| self.key.is_some() && column.original == ROW_ORIGINAL;
        let new = columns
            .iter()
            .zip(&counterparts)
            .filter(|(column, found)| found.is_none() && !is_row(column));
        let mut taken: HashSet<String> = self.columns.iter().map(|own| own.name.clone()).collect();
        let mut new_names =
            names::assign(new.map(|(column, _)| &*column.original), &mut taken).into_iter();

        let mut next = Self { retired: false, ..self.clone() };
        let mut present = vec![false; self.columns.len()];
        let mut positions = Vec::with_capacity(columns.len());
        for (column, counterpart) in columns.iter().zip(counterparts) {
            next.local_times |= column.is_local_time();
            positions.push(counterpart.unwrap_or(next.columns.len()));
            if let Some(index) = counterpart {
                let own = &mut next.columns[index].column;
                *own = merge(own, column)
                    .ok_or_else(|| Clash { table: own.clone(), input: column.clone() })?;
                present[index] = true;
            } else {
                let name = is_row(column).then(|| ROW.into()).or_else(|| new_names.next());
                let name = name.expect("each new column has a name");
                next.columns.push(TableColumn {
                    name,
                    column: column.clone(),
                    sometimes: !self.columns.is_empty(),
                });
            }
        }
        next.columns.iter_mut().zip(present).for_each(|(own, present)| own.sometimes |= !present);
        Ok((next, positions))
    }
}

fn merge(own: &Column, other: &Column) -> Option<Column> {
    let unit = match (own.is_typed(), other.is_typed()) {
        (true, true) if own.unit != other.unit => return None,
        (true, _) => &own.unit,
        (false, _) => &other.unit,
    };
    Some(Column { kind: own.kind.widen(other.kind)?, unit: unit.clone(), ..own.clone() })
}
