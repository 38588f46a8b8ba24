//! Workbooks, written here from the XML of their cells.

use std::io::{Cursor, Write};

use super::*;

pub fn text(text: &str) -> String {
    format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#)
}

pub fn number(number: impl std::fmt::Display) -> String {
    format!("<c><v>{number}</v></c>")
}

pub fn date(serial: f64) -> String {
    format!(r#"<c s="1"><v>{serial}</v></c>"#)
}

/// A worksheet's XML. An empty cell is `<c/>`.
pub fn rows(rows: &[Vec<String>]) -> String {
    let rows: String = rows.iter().map(|row| format!("<row>{}</row>", row.concat())).collect();
    format!("<sheetData>{rows}</sheetData>")
}

/// Each sheet has the attributes of its entry, and its XML.
pub fn workbook(properties: &str, sheets: &[(&str, String)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: String| {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    };
    let (mut entries, mut links) = (String::new(), String::new());
    for (nth, (attributes, xml)) in sheets.iter().enumerate() {
        entries += &format!(r#"<sheet {attributes} r:id="r{nth}"/>"#);
        links += &format!(
            r#"<Relationship Id="r{nth}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet" Target="worksheets/{nth}.xml"/>"#
        );
        add(&format!("xl/worksheets/{nth}.xml"), format!("<worksheet>{xml}</worksheet>"));
    }
    add("_rels/.rels", r#"<Relationships><Relationship Id="r" Target="xl/workbook.xml" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"/></Relationships>"#.into());
    add("xl/workbook.xml", format!("<workbook>{properties}<sheets>{entries}</sheets></workbook>"));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    let formats = r#"<xf numFmtId="0"/><xf numFmtId="22"/><xf numFmtId="46"/>"#;
    add("xl/styles.xml", format!("<styleSheet><cellXfs>{formats}</cellXfs></styleSheet>"));
    zip.finish().unwrap().into_inner()
}

pub fn one_sheet(xml: String) -> Vec<u8> {
    workbook("", &[(r#"name="Sheet1""#, xml)])
}

/// A sheet of one column, `x`.
fn cells(cells: &[String]) -> String {
    rows(&[text("x")].iter().chain(cells).map(|cell| vec![cell.clone()]).collect::<Vec<_>>())
}

#[test]
fn typed_cells_keep_their_values() {
    let formula = |result: &str| format!("<c><f>A1</f><v>{result}</v></c>");
    for (column, expected) in [
        (vec![number("9.82000123456789E+14"), number(5)], "text: 982000123456789|5"),
        (vec![number(18.936), formula("2.125")], "float64: 18.936|2.125"),
        (vec![number("1E-7"), r#"<c t="e"><v>#DIV/0!</v></c>"#.into()], "float64: 0.0000001|_"),
        (vec![date(45322.0), text("31.12.2024")], "date: 2024-01-31|2024-12-31"),
        (vec![date(45322.7256944444)], "localtime: 2024-01-31 17:25:00"),
        (vec![date(0.25), r#"<c s="2"><v>1.5</v></c>"#.into()], "text: 06:00:00|36:00:00"),
        (vec![r#"<c t="b"><v>1</v></c>"#.into()], "boolean: true"),
    ] {
        assert_eq!(table(one_sheet(cells(&column))), format!("x {expected}"));
    }
    let old_mac =
        workbook(r#"<workbookPr date1904="1"/>"#, &[(r#"name="a""#, cells(&[date(43860.0)]))]);
    assert_eq!(table(old_mac), "x date: 2024-01-31");
    let found = read(one_sheet(cells(&[number(1), formula("")])), "{}").unwrap();
    assert_eq!(found.warnings[0].place.as_deref(), Some("sheet \"Sheet1\", row 3"));
}

#[test]
fn dates_that_excel_may_have_turned_round_are_refused_until_declared() {
    // 12 March as Excel takes it in the United States, and then 13 March.
    let book = one_sheet(cells(&[date(45629.0), text("13/03/2024")]));
    refused(&book, "{}", "swapped-dates");
    assert_eq!(table_with(&book, r#"{"swapped_dates": true}"#), "x date: 2024-03-12|2024-03-13");
    assert_eq!(table_with(&book, r#"{"swapped_dates": false}"#), "x date: 2024-12-03|2024-03-13");
}

#[test]
fn a_group_reaches_as_far_as_its_merged_cell() {
    let blank = || "<c/>".to_owned();
    let xml = rows(&[
        vec![text("Day"), text("Time"), blank(), blank()],
        vec![blank(), text("LF"), text("RF"), text("Yield")],
        (1..=4).map(number).collect(),
    ]);
    let merges = r#"<mergeCells><mergeCell ref="A1:A2"/><mergeCell ref="B1:C1"/></mergeCells>"#;
    let expected = "Day int32: 1; Time LF int32: 2; Time RF int32: 3; Yield int32: 4";
    assert_eq!(table(one_sheet(xml + merges)), expected);
}

#[test]
fn each_visible_sheet_with_values_is_a_table() {
    let sheets = [
        (r#"name="Empty""#, rows(&[])),
        (r#"name="Daily""#, cells(&[number(1)])),
        (r#"name="Lists" state="hidden""#, cells(&[number(2)])),
        (r#"name="Layout""#, cells(&[number(3)])),
    ];
    assert_eq!(table(workbook("", &sheets[..3])), "x int32: 1");
    let book = workbook("", &sheets);
    let found = read(&book, "{}").unwrap();
    assert_eq!(found.tables(), ["Daily", "Layout sheet", "layout", "columns"]);
    assert_eq!(found.warnings[0].code, "hidden-sheet");
    assert_eq!(table_with(&book, r#"{"sheet": "lists"}"#), "x int32: 2");
    assert!(refused(&book, r#"{"sheet": "x"}"#, "no-such-sheet").hint.unwrap().contains("Daily"));
}

#[test]
fn a_damaged_or_inflated_workbook_is_refused() {
    let book = one_sheet(cells(&[number(1)]));
    refused(&book[..book.len() / 2], "{}", "bad-workbook");
    refused(b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", "{}", "unknown-format");
    refused(one_sheet(" ".repeat(3 << 20)), "{}", "workbook-too-large");
    let far = r#"<sheetData><row><c r="ZZZZ1"><v>1</v></c></row></sheetData>"#;
    refused(one_sheet(far.into()), "{}", "too-many-columns");
}
