//! Synthetic exports, written as DairyComp writes them.

use fieldlake_sdk::testing::{Recording, decode};
use fieldlake_sdk::{Confidence, Date, Decoder};
use sheets::Stamp;

use crate::DairyComp;

const EVENTS: &str = r#""ID","PEN","CBRD","BDAT","FDAT","LACT","Event","DIM","Date","Remark","Protocols","Technician",
        17 ,     4 ,H    ,03/14/17,01/05/21,   2 ,DRY        , 300 ,11/01/21,TUBES           ,Dry cow         ,,
        17 ,     4 ,H    ,03/14/17,01/05/21,   2 ,DRY        , 300 ,11/01/21,TUBES           ,Dry cow         ,,
       240 ,    11 ,-    ,06/02/65,00000000 ,  41 ,SOLD       ,20190,09/11/20,-               ,                ,,
"#;
const SUMMARY: &str = r#""Dates","Milking","Total","68% CI","MAST",
   Dec21 ,    410 ,   21 ,    4-6 ,      21,
   Jan22 ,    415 ,   48 ,  10-12 ,      48,
======== ,======= ,===== ,======= ,========,
   Total ,    412 ,   69 ,    7-9 ,      69,
 Percent ,        ,      ,        ,    ***%,
"#;

fn read(text: &str) -> Recording {
    decode::<DairyComp>("a.csv", text.as_bytes(), "{}").unwrap()
}

fn day(text: &str) -> Option<Date> {
    Stamp::parse(text.as_bytes()).unwrap().days[0].map(Date)
}

fn claims(text: &str) -> bool {
    DairyComp::probe("a.csv", text.as_bytes()) == Confidence::Certain
}

#[test]
fn events_keep_identical_rows_and_rubbish_and_have_no_key() {
    let read = read(EVENTS);
    assert_eq!(
        read.columns("events").join(" "),
        "cow pen breed birth_date fresh_date lactation event dim date remark protocols technician"
    );
    assert_eq!(read.column::<str>("events", "cow"), [Some("17"), Some("17"), Some("240")]);
    assert_eq!(read.column::<i32>("events", "lactation"), [Some(2), Some(2), Some(41)]);
    assert_eq!(read.column::<Date>("events", "date")[0], day("2021-11-01"));
    assert!(read.headings.iter().all(|heading| heading.key.is_empty()));
    assert_eq!(read.warnings, []);
}

#[test]
fn dashes_and_zero_dates_are_missing_except_in_a_remark() {
    let read = read(EVENTS);
    assert_eq!(read.column::<str>("events", "breed")[2], None);
    assert_eq!(read.column::<str>("events", "remark")[2], Some("-"));
    assert_eq!(read.column::<Date>("events", "fresh_date")[1..], [day("2021-01-05"), None]);
}

#[test]
fn a_birth_is_not_decades_after_its_event() {
    assert_eq!(read(EVENTS).column::<Date>("events", "birth_date")[2], day("1965-06-02"));
    // A reused number's new owner is born a little after the old one's events.
    let reused = read(&EVENTS.replace("06/02/65", "06/02/23"));
    assert_eq!(reused.column::<Date>("events", "birth_date")[2], day("2023-06-02"));
}

#[test]
fn the_item_dim_and_the_events_own_stay_apart() {
    let read = read("ID,DIM,Event,DIM,Date,Remark\n5,200,BRED,70,03/15/24,x\n");
    assert_eq!(read.column::<i32>("events", "current_dim"), [Some(200)]);
    assert_eq!(read.column::<i32>("events", "dim"), [Some(70)]);
}

#[test]
fn a_cow_list_maps_renamed_items_and_leaves_out_its_total() {
    let text = "\"ID\",\"USDA\",\"BORN\",\"FRSH\",\"BREED\",\"DID\",\"MILK\",\n\
        0007 ,840003000000017,3/4/2020,5/16/2023,J, 12 , 71,\n\
        8 ,-,11/5/2021,-,H,-, 0,\nTotal: 2\n";
    let read = decode::<DairyComp>("a", text.as_bytes(), r#"{"items": {"born": "BDAT"}}"#).unwrap();
    assert_eq!(read.columns("cows").join(" "), "cow eid birth_date fresh_date breed did milk");
    assert_eq!(read.column::<str>("cows", "cow"), [Some("7"), Some("8")]);
    assert_eq!(read.column::<str>("cows", "eid"), [Some("840003000000017"), None]);
    assert_eq!(read.column::<str>("cows", "did"), [Some("12"), None]);
    assert_eq!(read.column::<i32>("cows", "milk"), [Some(71), Some(0)]);
    assert_eq!(read.column::<Date>("cows", "birth_date")[0], day("2020-03-04"));
    assert_eq!(read.warnings, []);
}

#[test]
fn a_summary_has_months_and_its_footer_is_recorded() {
    let read = read(SUMMARY);
    assert_eq!(read.column::<Date>("summary", "month"), [day("2021-12-01"), day("2022-01-01")]);
    assert_eq!(read.column::<str>("summary", "ci_68"), [Some("4-6"), Some("10-12")]);
    assert_eq!(read.column::<i32>("summary", "mast"), [Some(21), Some(48)]);
    let mut notes = read.column::<str>("layout", "note").into_iter().flatten();
    assert!(notes.any(|note| note.contains("line 5: Total | 412") && note.contains("***%")));
}

#[test]
fn a_footer_is_found_wherever_the_months_stand() {
    let read = read("Note,Total,Dates\na,21,Dec21\nb,=====,=====\nc,21,Total\n");
    assert_eq!(read.column::<i32>("summary", "total"), [Some(21)]);
}

#[test]
fn a_summary_by_weeks_has_dates() {
    let read = read(&SUMMARY.replace("Dec21", "12/27/21").replace("Jan22", "01/03/22"));
    assert_eq!(read.column::<Date>("summary", "date"), [day("2021-12-27"), day("2022-01-03")]);
}

#[test]
fn the_month_comes_first_unless_the_dates_or_the_days_in_milk_say_otherwise() {
    for (fresh, dim, date, expected) in [
        ("01/02/24", 59, "01/04/24", "2024-01-04"),
        ("01/02/24", 2, "01/04/24", "2024-01-04"),
        ("01/02/24", 60, "01/04/24", "2024-04-01"),
        ("21/02/24", 1, "01/04/24", "2024-04-01"),
    ] {
        let read = read(&format!("ID,FDAT,Event,DIM,Date\n5,{fresh},BRED,{dim},{date}\n"));
        assert_eq!(read.column::<Date>("events", "date"), [day(expected)], "{fresh} {dim}");
    }
}

#[test]
fn an_impossible_date_is_named_with_its_place() {
    let text = EVENTS.replace("09/11/20", "19/41/20");
    let problem = decode::<DairyComp>("a.csv", text.as_bytes(), "{}").unwrap_err();
    assert_eq!(problem.place.as_deref(), Some("line 4, column \"Date\""));
}

#[test]
fn only_dairycomps_headers_are_claimed() {
    for ours in [EVENTS, SUMMARY, "id;bdat;lact\n", "Herd list\n\"ID\",\"PEN\",\"MILK\",\n"] {
        assert!(claims(ours), "{ours}");
    }
    for theirs in ["id,event,date\n", "ID,PEN,DIM,LACT\n", "Dates,Total\n", "id,birth,breed\n", ""]
    {
        assert!(!claims(theirs), "{theirs}");
    }
}

#[test]
fn damaged_exports_never_panic_or_gain_rows() {
    let mut random = fastrand::Rng::with_seed(305);
    for _ in 0..400 {
        let mut bytes = [EVENTS, SUMMARY][random.usize(..2)].as_bytes().to_vec();
        for _ in 0..random.usize(1..6) {
            let place = random.usize(..bytes.len());
            bytes[place] = *random.choice(b",\"-0/9 T\xff").unwrap();
        }
        bytes.truncate(random.usize(bytes.len() / 2..=bytes.len()));
        DairyComp::probe("a.csv", &bytes);
        if let Ok(read) = decode::<DairyComp>("a.csv", &bytes, "{}") {
            let lines = bytes.split(|&byte| byte == b'\n').count();
            assert!((read.batches[0].1.rows as usize) < lines);
        }
    }
}

#[test]
fn a_remark_neither_shifts_values_nor_swallows_a_row() {
    let quoted = EVENTS.replacen("TUBES", "\"LF", 1).replacen("TUBES", "CUT 2\"", 1);
    for text in [EVENTS.replacen("TUBES", "LF,RF", 1), quoted] {
        let problem = decode::<DairyComp>("a.csv", text.as_bytes(), "{}").unwrap_err();
        assert_eq!((&*problem.code, problem.place.as_deref()), ("broken-remark", Some("line 2")));
    }
    let saved = read(&EVENTS.replace("TUBES           ", "\"LF,RF\""));
    assert_eq!(saved.column::<str>("events", "remark")[0], Some("LF,RF"));
}

#[test]
fn a_barn_name_of_digits_is_text() {
    assert_eq!(read("ID,LACT,BNAME\n5,1,5\n").column::<str>("cows", "bname"), [Some("5")]);
}
