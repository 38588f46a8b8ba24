//! The robot's files: a workbook of visits for each cow, and weekly Qwes reports.

use std::io::{Cursor, Write};

use anyhow::Result;
use fastrand::Rng;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::herd::{Animal, MOVED, MOVER, ROBOT_PEN};
use super::{CLOCKS_GO_BACK, DAYS, Files, SUNDAYS, noise, spelled};

const DAY: i64 = 24 * 60;
/// Cow and minute: a visit at 23:58 on 2025-10-20, and one at the first 01:30 of 2025-11-02.
const FIXED_VISITS: [(u32, i64); 2] = [(101, 8 * DAY - 2), (102, CLOCKS_GO_BACK - 30)];
/// In a spreadsheet's count of days, the first day of the example.
const FIRST_DAY: i64 = 45_943;
const QUARTERS: [&str; 4] = ["LF", "RF", "LR", "RR"];

enum Cell {
    Empty,
    Text(String),
    Number(f64),
    /// In minutes, by the barn's clock.
    Time(i64),
}

fn text(text: &str) -> Cell {
    if text.is_empty() { Cell::Empty } else { Cell::Text(text.into()) }
}

/// For hours and minutes, and for minutes and seconds.
fn sixties(count: i64) -> Cell {
    Cell::Text(format!("{}:{:02}", count / 60, count % 60))
}

fn visits(cow: &Animal, rng: &mut Rng) -> Vec<Vec<Cell>> {
    let singles = ["Date Time", "Device Name", "Visit Result", "Interval", "Milk Yield"];
    let groups = ["Milk Time", "Conductivity"];
    let above = singles.into_iter().chain(groups.into_iter().flat_map(|name| [name, "", "", ""]));
    let below = singles.map(|_| "").into_iter().chain(groups.into_iter().flat_map(|_| QUARTERS));
    let mut rows = vec![above.map(text).collect(), below.map(text).collect()];

    let fixed = FIXED_VISITS.iter().find(|visit| visit.0 == cow.number).map(|visit| visit.1);
    let mut last = if cow.number == MOVER { MOVED * DAY + 300 } else { -rng.i64(0..400) };
    loop {
        let mut minute = last + rng.i64(420..660);
        minute = fixed.filter(|at| (last + 1..minute + 240).contains(at)).unwrap_or(minute);
        // No other visit falls in the hour that comes twice.
        if Some(minute) != fixed && (CLOCKS_GO_BACK - 60..CLOCKS_GO_BACK + 60).contains(&minute) {
            minute += 120;
        }
        let clock = if minute < CLOCKS_GO_BACK { minute } else { minute - 60 };
        if clock >= DAYS * DAY {
            return rows;
        }
        let kg = cow.milk_kg(clock / DAY) * (minute - last) as f64 / DAY as f64;
        // The weigh jar sticks once.
        let kg = if (cow.number, rows.len()) == (105, 30) { 99.9 } else { kg };
        let mut row = vec![Cell::Time(clock), text("Synthetic robot"), text("Milked")];
        row.extend([sixties(minute - last), Cell::Number((10.0 * kg).round() / 10.0)]);
        row.extend(QUARTERS.map(|_| sixties(rng.i64(150..330))));
        row.extend(QUARTERS.map(|quarter| match (cow.number, quarter, clock / DAY) {
            (108, "RF", 10..=13) => Cell::Number(f64::from(rng.u32(88..100))),
            // She has three working quarters.
            (111, "LR", _) => text("-"),
            _ => Cell::Number(f64::from(rng.u32(64..74))),
        }));
        rows.push(row);
        last = minute;
    }
}

/// The least that makes an xlsx file of one sheet.
fn workbook(rows: &[Vec<Cell>]) -> Result<Vec<u8>> {
    let mut sheet = String::new();
    for (line, row) in (1..).zip(rows) {
        sheet += &format!(r#"<row r="{line}">"#);
        for (column, cell) in ('A'..).zip(row) {
            let rest = match cell {
                Cell::Empty => continue,
                Cell::Text(text) => format!(r#" t="inlineStr"><is><t>{text}</t></is>"#),
                Cell::Number(number) => format!("><v>{number}</v>"),
                Cell::Time(minute) => {
                    format!(r#" s="1"><v>{}</v>"#, FIRST_DAY as f64 + *minute as f64 / DAY as f64)
                }
            };
            sheet += &format!(r#"<c r="{column}{line}"{rest}</c>"#);
        }
        sheet += "</row>";
    }
    let schemas = "http://schemas.openxmlformats.org";
    let main = format!(r#"xmlns="{schemas}/spreadsheetml/2006/main""#);
    let relation = format!("{schemas}/officeDocument/2006/relationships");
    let relations = |targets: &[(&str, &str)]| {
        let each = targets.iter().map(|(kind, target)| {
            format!(r#"<Relationship Id="{kind}" Type="{relation}/{kind}" Target="{target}"/>"#)
        });
        let each: String = each.collect();
        format!(
            r#"<Relationships xmlns="{schemas}/package/2006/relationships">{each}</Relationships>"#
        )
    };
    let types = [("workbook", "sheet.main"), ("worksheets/sheet1", "worksheet"), ("styles", "styles")].map(|(part, kind)| {
        format!(r#"<Override PartName="/xl/{part}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"/>"#)
    });
    let parts = [
        (
            "[Content_Types].xml",
            format!(
                r#"<Types xmlns="{schemas}/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{}</Types>"#,
                types.concat()
            ),
        ),
        ("_rels/.rels", relations(&[("officeDocument", "xl/workbook.xml")])),
        (
            "xl/_rels/workbook.xml.rels",
            relations(&[("worksheet", "worksheets/sheet1.xml"), ("styles", "styles.xml")]),
        ),
        (
            "xl/workbook.xml",
            format!(
                r#"<workbook {main} xmlns:r="{relation}"><sheets><sheet name="Visits" sheetId="1" r:id="worksheet"/></sheets></workbook>"#
            ),
        ),
        (
            // Format 22 is a date with hours and minutes.
            "xl/styles.xml",
            format!(
                r#"<styleSheet {main}><fonts><font/></fonts><fills><fill><patternFill/></fill></fills><borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf numFmtId="0"/><xf numFmtId="22" applyNumberFormat="1"/></cellXfs><cellStyles><cellStyle name="Normal" xfId="0"/></cellStyles></styleSheet>"#
            ),
        ),
        (
            "xl/worksheets/sheet1.xml",
            format!(
                r#"<worksheet {main}><sheetData>{sheet}</sheetData><mergeCells><mergeCell ref="F1:I1"/><mergeCell ref="J1:M1"/></mergeCells></worksheet>"#
            ),
        ),
    ];
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in parts {
        zip.start_file(name, SimpleFileOptions::default().last_modified_time(Default::default()))?;
        zip.write_all(xml.as_bytes())?;
    }
    Ok(zip.finish()?.into_inner())
}

fn qwes(herd: &[Animal], sunday: i64, rng: &mut Rng) -> String {
    let line = |cow: &str, day: &str, [activity, minutes]: [f64; 2]| {
        format!("{cow};{day};{activity:.1};{minutes:.0}\r\n").replace('.', ",")
    };
    let mut text =
        "Qwes activity and rumination (synthetic)\r\n\r\nCow Number;Date;Activity;Rumination Minutes\r\n"
            .to_owned();
    let mut all = Vec::new();
    for cow in herd {
        for day in (sunday - 6..=sunday).filter(|&day| cow.pen(day) == Some(ROBOT_PEN)) {
            let values = [38.0 + 4.0 * noise(rng), 510.0 + 30.0 * noise(rng)];
            let values = match (cow.number, day) {
                (108, 10..=13) => [values[0] * 0.7, values[1] * 0.6],
                // A collar that was not read.
                (103, 9) => [0.0, 0.0],
                _ => values,
            };
            text += &line(&cow.number.to_string(), &spelled(day, "%d-%m-%Y"), values);
            all.push(values);
        }
    }
    let sums = [0, 1].map(|column| all.iter().map(|values| values[column]).sum::<f64>());
    text + &line("AVG", "", sums.map(|sum| sum / all.len() as f64)) + &line("SUM", "", sums)
}

pub fn write(herd: &[Animal], rng: &mut Rng, files: &mut Files) -> Result<()> {
    for cow in herd.iter().filter(|cow| cow.pen(DAYS - 1) == Some(ROBOT_PEN)) {
        files.add(format!("lely/visits_{}.xlsx", cow.number), workbook(&visits(cow, rng))?);
    }
    for day in SUNDAYS {
        files.add(format!("lely/qwes_{}.csv", spelled(day, "%d_%m_%Y")), qwes(herd, day, rng));
    }
    Ok(())
}
