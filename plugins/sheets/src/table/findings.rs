//! What was worked out about a sheet, and the side tables that record it.

use fieldlake_sdk::{Builder, Column, Heading, Output, Role};

use super::choice::Choice;
use crate::value::Order;

const LAYOUT: &str = "layout";
const COLUMNS: &str = "columns";

/// A row of the side table `layout`.
#[derive(Clone, PartialEq)]
pub struct Finding {
    pub setting: &'static str,
    /// As JSON, where declaring it is safe for other files of the same kind.
    pub value: Option<String>,
    pub note: Option<String>,
}

#[derive(Default)]
pub struct Findings {
    pub layout: Vec<Finding>,
    /// Each column's name, how it was read, and how many cells with text were taken as missing.
    pub(super) columns: Vec<(String, Choice, i64)>,
}

fn texts<'a>(name: &str, values: impl IntoIterator<Item = Option<&'a str>>) -> Column {
    let mut column = Builder::<str>::new(name);
    values.into_iter().for_each(|value| column.push_option(value));
    column.take()
}

impl Findings {
    /// Emits the side table `layout`. Leave in [`Self::layout`] only settings that the decoder has.
    pub fn emit_layout(&self, output: &mut Output) {
        let rows = || self.layout.iter();
        output.declare(Heading::new(LAYOUT, Role::Side));
        output.emit(
            LAYOUT,
            [
                texts("setting", rows().map(|row| Some(row.setting))),
                texts("value", rows().map(|row| row.value.as_deref())),
                texts("note", rows().map(|row| row.note.as_deref())),
            ],
        );
    }

    /// Emits the side table `columns`.
    pub fn emit_columns(&self, output: &mut Output) {
        let choices = || self.columns.iter().map(|column| column.1);
        let marks = choices().map(|choice| Some([".", ","][choice.mark? as usize]));
        output.declare(Heading::new(COLUMNS, Role::Side));
        output.emit(
            COLUMNS,
            [
                texts("name", self.columns.iter().map(|column| Some(&*column.0))),
                texts("type", choices().map(|choice| Some(choice.kind?.names()[0]))),
                texts("decimal_mark", marks),
                texts("date_order", choices().map(|choice| choice.order.map(Order::name))),
                Column::new("null_markers", self.columns.iter().map(|it| it.2).collect::<Vec<_>>()),
            ],
        );
    }
}
