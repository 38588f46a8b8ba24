//! The side tables that record what was worked out about a sheet.

use fieldlake_sdk::{Builder, Column, Heading, Output, Role};

use super::convert::Converter;
use super::header::Header;
use crate::value::Order;

const LAYOUT: &str = "layout";
const COLUMNS: &str = "columns";

fn texts<'a>(name: &str, values: impl IntoIterator<Item = Option<&'a str>>) -> Column {
    let mut column = Builder::<str>::new(name);
    values.into_iter().for_each(|value| column.push_option(value));
    column.take()
}

pub fn layout(
    format: &[(&str, String)],
    header: &Header,
    total: Option<&str>,
    output: &mut Output,
) {
    let format = format.iter().map(|(name, value)| texts(name, [Some(value.as_str())]));
    let table = [
        Column::new("header_row", vec![header.line as i64]),
        Column::new("units_row", vec![header.end > header.line]),
        texts("title", [Some(&*header.title).filter(|title| !title.is_empty())]),
        texts("total", [total]),
    ];
    output.declare(Heading::new(LAYOUT, Role::Side));
    output.emit(LAYOUT, format.chain(table));
}

pub fn columns(columns: &[Converter], output: &mut Output) {
    let choices = || columns.iter().map(|column| column.choice);
    output.declare(Heading::new(COLUMNS, Role::Side));
    output.emit(
        COLUMNS,
        [
            texts("name", columns.iter().map(|column| Some(&*column.field.name))),
            texts("type", choices().map(|choice| Some(choice.kind?.names()[0]))),
            texts("decimal_mark", choices().map(|choice| Some([".", ","][choice.mark? as usize]))),
            texts("date_order", choices().map(|choice| choice.order.map(Order::name))),
            Column::new("null_markers", columns.iter().map(|it| it.markers).collect::<Vec<_>>()),
        ],
    );
}
