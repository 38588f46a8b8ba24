//! What was worked out about a sheet, and the side tables that record it.

use std::collections::BTreeMap;

use fieldlake_sdk::{Builder, Column, Heading, Output, Role, same_name};

use super::Table;
use super::choice::Choice;
use super::convert::Converter;
use super::identifiers::{Naming, naming};
use super::totals::Total;
use crate::sheet::Form;
use crate::value::{Order, Type};

const LAYOUT: &str = "layout";
const COLUMNS: &str = "columns";
/// How many rows of totals are recorded.
const MAX_TOTALS: usize = 10;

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
    columns: Vec<(String, Choice, i64)>,
    /// Each column's sheet, where there are several.
    sheets: Vec<String>,
}

fn texts<'a>(name: &str, values: impl IntoIterator<Item = Option<&'a str>>) -> Column {
    let mut column = Builder::<str>::new(name);
    values.into_iter().for_each(|value| column.push_option(value));
    column.take()
}

/// The one value that all have.
fn agreed<T: PartialEq>(mut all: impl Iterator<Item = T>) -> Option<T> {
    all.next().filter(|first| all.all(|other| other == *first))
}

impl Findings {
    pub(super) fn new(
        table: &Table,
        format: Vec<(&'static str, String)>,
        totals: &[Total],
        columns: &[Converter],
    ) -> Self {
        let described = columns.iter().map(|it| (it.field.name.clone(), it.choice, it.markers));
        let mut found = Self { columns: described.collect(), ..Self::default() };
        for (setting, value) in format {
            match setting {
                "encoding" if value.starts_with("utf-16") => found.note(setting, value),
                "separator" if table.header.fields.len() == 1 => {}
                // Programs often name a sheet after the day.
                "sheet" if table.form == Form::Workbook => {
                    found.note(setting, format!("{value:?}"))
                }
                _ => found.value(setting, &value),
            }
        }
        found.note_rows(table, totals);
        let choices = || columns.iter().map(|column| column.choice);
        if let Some(mark) = agreed(choices().filter_map(|it| it.mark))
            && table.form == Form::Delimited
        {
            found.value("decimal", &char::from(mark.byte()));
        }
        if let Some(order) = agreed(choices().filter_map(|it| it.order.filter(|_| it.only_order))) {
            found.value("date_order", &order.name());
        }
        let identifiers = columns.iter().filter(|Converter { choice, field, .. }| {
            choice.identifier && choice.kind == Some(Type::Text)
                || choice.kind == Some(Type::Int32) && naming(&field.name) != Naming::Other
        });
        let mut types: BTreeMap<_, _> = identifiers.map(|it| (&it.field.name, "text")).collect();
        types.retain(|name, _| !table.settings.types.keys().any(|it| same_name(it, name)));
        if !types.is_empty() {
            found.value("types", &types);
        }
        columns.iter().for_each(|column| found.note_markers(column));
        found
    }

    fn value(&mut self, setting: &'static str, value: &impl serde::Serialize) {
        self.layout.push(Finding { setting, value: serde_json::to_string(value).ok(), note: None });
    }

    fn note(&mut self, setting: &'static str, note: String) {
        self.layout.push(Finding { setting, value: None, note: Some(note) });
    }

    /// These are never values: declared, they would take data for names where a title is shorter.
    fn note_rows(&mut self, Table { header, .. }: &Table, totals: &[Total]) {
        if header.line > 0 {
            self.note("header_row", format!("the names are on line {}", header.line));
        }
        if !header.title.is_empty() {
            self.note("title", header.title.replace('\n', " / "));
        }
        if header.fields.iter().any(|field| field.grouped) {
            self.note("group_row", "the row above the names has names of groups".into());
        }
        if header.end > header.line {
            self.note("units_row", format!("line {} has units", header.end));
        }
        for total in totals.iter().take(MAX_TOTALS) {
            self.note("total_row", format!("left out line {}: {}", total.line, total.text));
        }
    }

    fn note_markers(&mut self, column: &Converter) {
        let name = &column.field.name;
        if let Some(marker) = &column.marker {
            self.note("nulls", format!("{marker} in column {name:?} was read as missing"));
        }
        let numbers = column.extremes.markers().map(|number| number.to_string());
        for marker in numbers.chain(column.lone.map(String::from)) {
            self.note(
                "nulls",
                format!("{marker:?} in column {name:?} was kept, and may mean missing"),
            );
        }
    }

    /// Adds those of one of several sheets. Settings hold for all sheets, so its values become notes.
    pub fn add_sheet(&mut self, name: &str, sheet: Self) {
        for row in sheet.layout.into_iter().filter(|row| row.setting != "sheet") {
            let found = row.note.or(row.value).unwrap_or_default();
            self.note(row.setting, format!("sheet {name:?}: {found}"));
        }
        self.columns.extend(sheet.columns);
        self.sheets.resize(self.columns.len(), name.into());
    }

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
                texts(
                    "sheet",
                    (0..self.columns.len()).map(|nth| self.sheets.get(nth).map(|it| &**it)),
                ),
                texts("name", self.columns.iter().map(|column| Some(&*column.0))),
                texts("type", choices().map(|choice| Some(choice.kind?.names()[0]))),
                texts("decimal_mark", marks),
                texts("date_order", choices().map(|choice| choice.order.map(Order::name))),
                Column::new("null_markers", self.columns.iter().map(|it| it.2).collect::<Vec<_>>()),
            ],
        );
    }
}
