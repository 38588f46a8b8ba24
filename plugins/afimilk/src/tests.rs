//! Synthetic files of each kind.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::Cursor;

use fieldlake_sdk::testing::{Recording, decode};
use fieldlake_sdk::{Confidence, Date, Decoder, LocalTime, Problem};
use sheets::{Order, Stamp};

use crate::Afimilk;

const DAY_MILK: &str = "06/03/25\r\n000005 11.50 12.25 10.00 00.00 09.75 18.50 \r\n\
    07/03/25\r\n000005 11.60 10.75 10.00 00.00 00.00 00.00 \r\n";
const REPORT: &str = r#"{"apiVersion":"1.0","reportName":"AnimalsToBreed",
    "lastUpdate":"2025-03-07T06:10:00.5","items":[
    {"cow":"5","registrationNumber":"NL000000001","group":3,"dim":0,"dailyYield":31.5,
     "conductivityDeviationS1":0,"conductivityDeviationS2":null,"inHeatStarted":"1d 02h",
     "timeSinceCalvingDetection":"25:30","daysAfterHeat":21}]}"#;
const DAILY: &str = "datesql,Animal_ID,Group_ID,DIM,Yield(gr),ProdRate(gr/hr),Avg_Fat(%),\
    Blood(%),Milking_Time(seconds),RestTime(min),Weight(gr),Barn Note\n\
    2025-03-06,000005,4,0,31250,1302,3.9,0,310,600,640000,ok\n\
    2025-03-07,6.0,pack,12,0,0,0,0.1,0,0,0,\n";

fn attempt(name: &str, text: &str, settings: &str) -> Result<Recording, Problem> {
    decode::<Afimilk>(name, text.as_bytes(), settings)
}

fn read(text: &str) -> Recording {
    attempt("a", text, "{}").unwrap()
}

/// The hint of the problem that the file has without settings.
fn hint(text: &str) -> String {
    attempt("a", text, "{}").unwrap_err().hint.unwrap()
}

fn day(text: &str) -> Option<Date> {
    Stamp::parse(text.as_bytes()).unwrap().days[0].map(Date)
}

fn time(text: &str) -> Option<LocalTime> {
    Stamp::parse(text.as_bytes()).unwrap().micros(Order::Ymd).map(|it| LocalTime(it.0))
}

fn key(read: &Recording) -> String {
    let heading = &read.headings[0];
    format!(
        "{}: {} by {}",
        heading.name,
        heading.key.join(" "),
        heading.newest_by.as_ref().unwrap()
    )
}

/// A daily table of 25 cows whose last column has one value.
fn herd(header: &str, value: f64) -> String {
    (0..25).fold(format!("Date,Animal_ID,{header}\n"), |text, cow| {
        text + &format!("2025-03-06,{cow},{value}\n")
    })
}

#[test]
fn day_milk_has_a_row_for_each_session() {
    let read = read(DAY_MILK);
    assert_eq!(key(&read), "day_milk: cow date session by precedence");
    assert_eq!(read.column::<str>("day_milk", "cow"), [Some("5"); 6]);
    assert_eq!(read.column::<i32>("day_milk", "session"), [1, 2, 3, 1, 2, 3].map(Some));
    let yields = [Some(12.25), None, Some(18.5), Some(10.75), None, None];
    assert_eq!(read.column::<f64>("day_milk", "yield_kg"), yields);
    assert_eq!(read.column::<f64>("day_milk", "avg_yield_kg")[4..], [Some(10.0), None]);
    assert_eq!(
        read.column::<Date>("day_milk", "date")[2..4],
        ["2025-03-06", "2025-03-07"].map(day)
    );
    assert_eq!(read.column::<LocalTime>("day_milk", "as_of")[0], time("2025-03-07"));
}

#[test]
fn day_and_month_come_from_consecutive_days_or_a_setting() {
    let american = DAY_MILK.replace("06/03", "03/06").replace("07/03", "03/07");
    assert!(hint(&american).contains("`mass_unit`"));
    let read = attempt("a", &american, r#"{"mass_unit": "lb"}"#).unwrap();
    assert_eq!(read.column::<Date>("day_milk", "date")[0], day("2025-03-06"));
    assert_eq!(read.column::<f64>("day_milk", "yield_kg")[0], Some(12.25 * 0.453_592_37));

    let (one_day, _) = DAY_MILK.split_once("07/03").unwrap();
    assert!(hint(one_day).contains("`date_order`"));
    let read = attempt("a", one_day, r#"{"date_order": "dmy"}"#).unwrap();
    assert_eq!(read.column::<Date>("day_milk", "date")[0], day("2025-03-06"));
}

#[test]
fn a_table_of_days_that_may_be_months_asks_for_the_order() {
    let monthly = "datesql,Animal_ID,Weight(gr)\n01/02/2026,5,640000\n01/03/2026,5,650000\n";
    assert!(hint(monthly).contains("`date_order`"));
}

#[test]
fn a_cut_line_fails_day_milk() {
    let problem = attempt("a", &DAY_MILK[..DAY_MILK.len() - 14], "{}").unwrap_err();
    assert_eq!((&*problem.code, problem.place.as_deref()), ("bad-line", Some("line 4")));
}

#[test]
fn the_latest_real_yield_wins_in_any_order_of_loading() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..30 {
        let (mut files, mut expected) = (Vec::new(), BTreeMap::new());
        for last in 15..20 {
            let mut text = String::new();
            for date in last - 2..=last {
                write!(text, "{date}/03/25\n000001").unwrap();
                for session in 1..=3 {
                    let milk = f64::from(random.u8(5..20) * u8::from(random.bool()));
                    write!(text, " 10.00 {milk:05.2}").unwrap();
                    let slot = (day(&format!("2025-03-{date}")), Some(session));
                    let known = expected.entry(slot).or_insert(None);
                    *known = Some(milk).filter(|&milk| milk > 0.0).or(*known);
                }
                text.push('\n');
            }
            files.push(read(&text));
        }
        random.shuffle(&mut files);
        let mut rows = Vec::new();
        for file in &files {
            let [ranks, sessions] =
                ["precedence", "session"].map(|it| file.column::<i32>("day_milk", it));
            let slots = file.column::<Date>("day_milk", "date").into_iter().zip(sessions);
            rows.extend(
                ranks.into_iter().zip(slots.zip(file.column::<f64>("day_milk", "yield_kg"))),
            );
        }
        rows.sort_by_key(|(rank, _)| *rank);
        let mut found = BTreeMap::new();
        found.extend(rows.into_iter().map(|(_, row)| row));
        assert_eq!(found, expected);
    }
}

#[test]
fn a_report_is_dated_by_its_last_update() {
    let (read, table) = (read(REPORT), "animals_to_breed");
    assert_eq!(key(&read), "animals_to_breed: cow date by as_of");
    assert_eq!(read.column::<Date>(table, "date"), [day("2025-03-07")]);
    assert_eq!(read.column::<LocalTime>(table, "as_of"), [time("2025-03-07T06:10:00.5")]);
    for (column, expected) in [
        ("yield_kg", Some(31.5)),
        ("conductivity_deviation_s1_pct", Some(0.0)),
        ("conductivity_deviation_s2_pct", None),
        ("in_heat_started_s", Some(93_600.0)),
        ("time_since_calving_detection_s", Some(91_800.0)),
    ] {
        assert_eq!(read.column::<f64>(table, column), [expected], "{column}");
    }
    assert_eq!(read.column::<i32>(table, "days_after_heat"), [Some(21)]);
}

#[test]
fn a_report_that_may_be_in_pounds_needs_its_unit() {
    assert!(hint(&REPORT.replace("NL000000001", "HO840003000000017")).contains("`mass_unit`"));
    assert!(hint(&REPORT.replace("31.5", "81.5")).contains("`mass_unit`"));
}

#[test]
fn a_report_with_no_items_has_no_table() {
    let empty = format!("{}[]}}", REPORT.split_once('[').unwrap().0);
    assert_eq!(Afimilk::probe("a.json", empty.as_bytes()), Confidence::Certain);
    assert_eq!(read(&empty).tables(), ["layout"]);
}

#[test]
fn a_daily_table_is_in_kilograms_and_seconds_with_zeros_by_column() {
    let read = read(DAILY);
    assert_eq!(key(&read), "daily: cow date by as_of");
    assert_eq!(read.column::<str>("daily", "cow"), [Some("5"), Some("6")]);
    for (column, unit, expected) in [
        ("yield_kg", "kg", [Some(31.25), None]),
        ("production_rate_kg_h", "kg/h", [Some(1.302), None]),
        ("avg_fat_pct", "%", [Some(3.9), None]),
        ("blood_pct", "%", [Some(0.0), Some(0.1)]),
        ("milking_time_s", "s", [Some(310.0), None]),
        ("rest_time_s", "s", [Some(36_000.0), None]),
        ("weight_kg", "kg", [Some(640.0), None]),
    ] {
        assert_eq!(read.column::<f64>("daily", column), expected, "{column}");
        assert_eq!(read.first("daily", column).unit.as_deref(), Some(unit));
    }
    assert_eq!(read.column::<i32>("daily", "dim"), [Some(0), Some(12)]);
    assert_eq!(read.column::<str>("daily", "barn_note"), [Some("ok"), None]);
    assert_eq!(read.column::<LocalTime>("daily", "as_of"), [time("2025-03-07"); 2]);

    let kept = attempt("a", DAILY, r#"{"keep_zeros": ["yield_kg"]}"#).unwrap();
    assert_eq!(kept.column::<f64>("daily", "yield_kg")[1], Some(0.0));
}

#[test]
fn a_missing_unit_is_proven_or_asked_for() {
    for (header, value, column, expected) in [
        ("Yield", 31_000.0, "yield_kg", 31.0),
        ("Yield", 80.0, "yield_kg", 80.0 * 0.453_592_37),
        ("yield_lb", 40.0, "yield_kg", 40.0 * 0.453_592_37),
        ("Milking_Time", 4.5, "milking_time_s", 270.0),
        ("Milking_Time", 270.0, "milking_time_s", 270.0),
        ("RestTime", 10.5, "rest_time_s", 37_800.0),
    ] {
        let read = read(&herd(header, value));
        assert_eq!(read.column::<f64>("daily", column)[0], Some(expected), "{header} {value}");
    }
    assert!(hint(&herd("Yield", 40.0)).contains("`mass_unit`"));
    assert!(hint(&herd("Panting", 40.0)).contains("`units`"));
    let told = attempt("a", &herd("Panting", 40.0), r#"{"units": {"panting": "min"}}"#).unwrap();
    assert_eq!(told.column::<f64>("daily", "panting_time_s")[0], Some(2400.0));
    assert_eq!(read(&herd("Yield(l)", 40.5)).column::<f64>("daily", "yield_l")[0], Some(40.5));
}

#[test]
fn purdues_files_are_in_pounds_and_dated_by_name() {
    let text = "farm_animal_id,grp,yield_s_1,yield_s_2,run_date_time\n\
        2201.0,G1,20,30,2025-03-08 04:00:00\n2202,G1,0,0,\n";
    for name in ["milk_2025-03-07.csv", "pen12_20250307.csv", "20250307235900.csv"] {
        let read = attempt(name, text, "{}").unwrap();
        assert_eq!(read.column::<Date>("daily", "date"), [day("2025-03-07"); 2]);
        let total = 20.0 * 0.453_592_37 + 30.0 * 0.453_592_37;
        assert_eq!(read.column::<f64>("daily", "yield_kg"), [Some(total), None]);
        let as_of = ["2025-03-08 04:00:00", "2025-03-07"].map(time);
        assert_eq!(read.column::<LocalTime>("daily", "as_of"), as_of);
    }
    for name in ["milk.csv", "2025-03-01_2025-03-07.csv"] {
        assert_eq!(attempt(name, text, "{}").unwrap_err().code, "no-date");
    }
}

#[test]
fn sessions_count_from_one_whatever_the_file_does() {
    let table = |sessions: &[i32]| {
        let rows = sessions.iter().map(|session| format!("5,2025-03-06,{session},11000\n"));
        rows.fold("AnimalId,Date,Session,Yield(gr)\n".to_owned(), |text, row| text + &row)
    };
    for sessions in [[0, 1, 2], [1, 2, 3]] {
        let read = read(&table(&sessions));
        assert_eq!(key(&read), "sessions: cow date session by as_of");
        assert_eq!(read.column::<i32>("sessions", "session"), [1, 2, 3].map(Some));
    }
    assert!(hint(&table(&[1, 2])).contains("`first_session`"));
    let told = attempt("a", &table(&[1, 2]), r#"{"first_session": 0}"#).unwrap();
    assert_eq!(told.column::<i32>("sessions", "session"), [2, 3].map(Some));
}

#[test]
fn an_hour_without_rest_or_rumination_is_a_reading() {
    let rest = read("AnimalId,Date,Hour,RestTime(minutes),RestBout(#)\n5,2025-03-06,0,0,0\n");
    assert_eq!(key(&rest), "hourly_rest: cow date hour by as_of");
    assert_eq!(rest.column::<f64>("hourly_rest", "rest_time_s"), [Some(0.0)]);
    let cud = read("AnimalId,Date,Hour,RuminationTimeInSeconds\n5,2025-03-06,23,0\n");
    assert_eq!(cud.column::<f64>("hourly", "rumination_time_s"), [Some(0.0)]);
}

#[test]
fn dates_that_a_spreadsheet_swapped_are_put_back() {
    let expected = ["2025-03-11", "2025-03-12", "2025-03-13"].map(day);
    for [a, b] in [["2025-11-03", "2025-12-03"], ["2025-03-11", "2025-03-12"]] {
        let read = read(&format!("datesql,Animal_ID,DIM\n{a},5,1\n{b},5,2\n13/03/2025,5,3\n"));
        assert_eq!(read.column::<Date>("daily", "date"), expected);
    }
}

/// An xlsx file whose sheets have these names and these rows of text.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |path: &str, xml: String| {
        zip.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut zip, xml.as_bytes()).unwrap();
    };
    let (mut list, mut links) = (String::new(), String::new());
    for ((name, text), nth) in sheets.iter().zip(1..) {
        let path = format!("worksheets/{nth}.xml");
        list += &format!(r#"<sheet name="{name}" sheetId="{nth}" r:id="r{nth}"/>"#);
        links += &format!(
            r#"<Relationship Id="r{nth}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet" Target="{path}"/>"#
        );
        let cell = |cell: &str| format!(r#"<c t="inlineStr"><is><t>{cell}</t></is></c>"#);
        let row =
            |line: &str| format!("<row>{}</row>", line.split(',').map(cell).collect::<String>());
        let rows: String = text.lines().map(row).collect();
        add(&format!("xl/{path}"), format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"));
    }
    add("_rels/.rels", r#"<Relationships><Relationship Id="r" Target="xl/workbook.xml" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"/></Relationships>"#.into());
    add("xl/workbook.xml", format!("<workbook><sheets>{list}</sheets></workbook>"));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    zip.finish().unwrap().into_inner()
}

#[test]
fn each_sheet_of_a_workbook_goes_to_the_table_of_its_kind() {
    let book = workbook(&[
        ("Notes", "Exported for the March trial"),
        ("March", "Animal_Id,Date,Yield(gr)\n5,2025-03-31,30000"),
        ("April", "Animal_Id,Date,Yield(gr)\n5,2025-04-01,31000"),
        ("Scale", "Animal_Id,Date,Weight(gr)\n5,2025-04-01,600000"),
        ("Milkings", "AnimalId,Date,Session,AMT(seconds)\n5,2025-04-01,0,300"),
    ]);
    let read = decode::<Afimilk>("a.xlsx", &book, "{}").unwrap();
    assert_eq!(read.tables(), ["daily", "daily_scale", "sessions", "layout"]);
    assert_eq!(read.column::<f64>("daily", "yield_kg"), [Some(30.0), Some(31.0)]);
    assert_eq!(read.warnings.iter().map(|it| &*it.code).collect::<Vec<_>>(), ["other-sheet"]);
}

#[test]
fn a_table_too_large_to_hold_is_dated_by_its_last_row() {
    let header = (0..1000).fold("Date,Animal_ID".to_owned(), |text, nth| format!("{text},c{nth}"));
    let row = |date: &str| format!("{date},5{}\n", ",".repeat(1000));
    let read = read(&format!("{header}\n{}{}", row("2025-03-06").repeat(530), row("2025-03-09")));
    assert_eq!(read.column::<LocalTime>("daily", "as_of"), [time("2025-03-09"); 531]);
}

#[test]
fn only_afimilks_files_are_claimed() {
    for ours in [DAY_MILK, REPORT, DAILY, "Herd\n\nfarm_animal_id;daily_yield\n"] {
        assert_eq!(Afimilk::probe("a", ours.as_bytes()), Confidence::Certain, "{ours}");
    }
    for theirs in [
        "Animal ID,Date,Weight,Fat,Protein,Yield\n",
        "cow,date,yield_kg\n",
        r#"{"apiVersion":"1","reportName":"Sales","lastUpdate":"2025","items":[{"sku":1}]}"#,
        "06/03/25\n1 2.5 3.5\n",
        "PK\x03\x04",
    ] {
        assert_eq!(Afimilk::probe("a.xlsx", theirs.as_bytes()), Confidence::No, "{theirs}");
    }
    assert_eq!(Afimilk::probe("AfiFarm March.xlsx", b"PK\x03\x04"), Confidence::Certain);
}

#[test]
fn settings_are_checked_before_the_input() {
    for settings in [r#"{"keep_zeros": ["Yield"]}"#, r#"{"units": {"Yield": "min"}}"#] {
        assert_eq!(attempt("", "", settings).unwrap_err().code, "bad-settings");
    }
}

#[test]
fn damaged_files_never_panic_or_gain_rows() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..600 {
        let mut bytes = [DAY_MILK, REPORT, DAILY][random.usize(..3)].as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let place = random.usize(..bytes.len());
            bytes[place] = *random.choice(b",\"-0/9 (s\xff").unwrap();
        }
        Afimilk::probe("a", &bytes);
        if let Ok(read) = decode::<Afimilk>("a", &bytes, "{}") {
            assert!(read.batches[0].1.rows <= 8);
        }
    }
}

#[test]
fn a_date_in_the_name_is_read_as_people_write_it() {
    let text = "farm_animal_id,daily_yield\n5,80\n";
    for name in [
        "milk_2-14-2026.csv",
        "milk_2026_2_14.csv",
        "02142026.csv",
        "14022026.csv",
        "m20260214031500.csv",
        "milk_02-14-2026_03-15.csv",
        "pen_1_2_2026-02-14.csv",
    ] {
        let read = attempt(name, text, "{}").unwrap();
        assert_eq!(read.column::<Date>("daily", "date"), [day("2026-02-14")], "{name}");
    }
    assert_eq!(attempt("02042026.csv", text, "{}").unwrap_err().code, "ambiguous-date");
}

#[test]
fn a_run_on_the_morning_after_the_named_day_shows_the_order() {
    let text = "farm_animal_id,daily_yield,run_date_time\n5,80,2/5/2026 3:00 AM\n";
    let read = attempt("milk_2026-02-04.csv", text, "{}").unwrap();
    assert_eq!(read.column::<Date>("daily", "date"), [day("2026-02-04")]);
    assert_eq!(read.column::<LocalTime>("daily", "as_of"), [time("2026-02-05 03:00")]);
}
