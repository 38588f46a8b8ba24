use fieldlake_sdk::testing::Recording;
use fieldlake_sdk::{Batch, Column, Heading, Role, Values};
use stages::Stage;
use stages::testing::{column, run, shown, table, told};

use super::{Plugin, Tidy};

const CHICAGO: &str = r#""time_zone": "America/Chicago""#;

fn tidy(rows: &Batch, settings: &str) -> Recording {
    run::<Plugin>(rows, &format!("{{{settings}}}")).unwrap()
}

fn fault(rows: &Batch, settings: &str) -> String {
    told(&run::<Plugin>(rows, &format!("{{{settings}}}")).unwrap_err())
}

fn cast(name: &str, values: &str, keys: &str) -> String {
    let settings = format!(r#"{CHICAGO}, "invalid": "missing", "columns": {{"x": {{{keys}}}}}"#);
    shown(&tidy(&table(&[(name, values)]), &settings), "", "x")
}

/// The hours and minutes, in UTC, of these times on the night when Chicago's clocks go back.
fn autumn(clocks: &str, settings: &str) -> (String, Recording) {
    let times: Vec<String> =
        clocks.split('|').map(|it| format!("2024-11-03 {}", &it[1..])).collect();
    let cows: Vec<&str> = clocks.split('|').map(|it| &it[..1]).collect();
    let rows = table(&[("t:local", &times.join("|")), ("cow", &cows.join("|"))]);
    let output =
        tidy(&rows, &format!(r#"{CHICAGO}, "columns": {{"t": {{"type": "instant"}}}}{settings}"#));
    (shown(&output, "", "t").replace("2024-11-03T", "").replace(":00Z", ""), output)
}

#[test]
fn columns_are_renamed_in_place_dropped_and_added() {
    let rows = table(&[("Animal ID", "1|2"), ("Tech", "x|y"), ("Milk:i", "3|4"), ("pen", "a|b")]);
    let settings = r#""drop": ["tech", "absent"], "columns": {"cow": {"from": ["AnimalNo", "animal_id"]},
        "farm": {"value": "north"}, "fat": {"type": "number", "optional": true},
        "kg": {"from": "milk"}, "milk": {}}"#;
    let output = tidy(&rows, settings);
    assert_eq!(output.columns(""), ["cow", "kg", "milk", "pen", "farm", "fat"]);
    let values = ["kg", "milk", "farm", "fat"].map(|name| shown(&output, "", name));
    assert_eq!(values, ["3|4", "3|4", "north|north", "_|_"]);
    assert!(matches!(output.first("", "fat").values, Values::Float64(_)));
    assert_eq!(tidy(&rows, r#""others": "drop", "columns": {"pen": {}}"#).columns(""), ["pen"]);
    assert!(fault(&rows, r#""columns": {"pen": {"from": "tech"}}"#).contains("add it to `drop`"));
    assert!(fault(&rows, r#""columns": {"fat": {}}"#).contains("`optional: true`"));
}

#[test]
fn values_are_cast_from_whatever_type_they_came_in() {
    for (name, values, keys, expected) in [
        (
            "x",
            "000005| 5 |2201.0|0|0A7|5.5|8.40003E+14|",
            r#""type": "id""#,
            "5|5|2201|0|0A7|5.5|_|_",
        ),
        ("x:f", "2201|840003293928967|8.40003e14", r#""type": "id""#, "2201|840003293928967|_"),
        ("x:i", "_|5|_", r#""type": "id""#, "_|5|_"),
        ("x", " a |007| |02-11", r#""type": "text""#, "a|007|_|02-11"),
        ("x", "1.5|1,234|1e3|x", r#""type": "number""#, "1.5|_|1000|_"),
        ("x:f", "12|12.5", r#""type": "integer""#, "12|_"),
        ("x", "Yes|n|2", r#""type": "boolean""#, "true|false|_"),
        ("x", "31-Jan-24|25/06/2018|02-11", r#""type": "date""#, "2024-01-31|_|_"),
        (
            "x",
            "04/02/26|45322|2024-01-31",
            r#""type": "date", "format": ["mdy", "excel"]"#,
            "2026-04-02|2024-01-31|2024-01-31",
        ),
        ("x:i", "20240131", r#""type": "date""#, "2024-01-31"),
        (
            "x",
            "31.01.2024 07h",
            r#""type": "local-time", "format": "%d.%m.%Y %Hh""#,
            "2024-01-31T07:00:00",
        ),
        ("x:instant", "2024-07-01 03:00", r#""type": "date""#, "2024-06-30"),
        (
            "x",
            "2024-07-01 03:00|2024-07-01T03:00:00+01:00",
            r#""type": "instant""#,
            "2024-07-01T08:00:00Z|2024-07-01T02:00:00Z",
        ),
        (
            "x",
            "13:34|1:02:03|2d 08h|1:75|5",
            r#""type": "duration", "format": "h:mm""#,
            "48840|3723|201600|_|_",
        ),
        ("x", "13:34|0:07.5", r#""type": "duration", "format": "mm:ss""#, "814|7.5"),
        ("x", "13:34|1:30:00", r#""type": "duration", "to": "min""#, "_|90"),
    ] {
        assert_eq!(cast(name, values, keys), expected, "{values}");
    }
    let settings =
        r#""decimal": ",", "columns": {"x": {"type": "number"}, "y": {"type": "number"}}"#;
    let output = tidy(&table(&[("x", "1.234,5"), ("y:f", "1.234")]), settings);
    assert_eq!([shown(&output, "", "x"), shown(&output, "", "y")], ["1234.5", "1.234"]);
}

#[test]
fn a_column_has_one_type_whether_or_not_a_file_has_markers() {
    let settings =
        r#""missing": ["-", ".", "N/A", "–"], "columns": {"x": {"type": "number", "missing": 0}}"#;
    for (given, expected) in [
        (column("x", "3|-|.|N/A|–| |0|00.00"), "3|_|_|_|_|_|_|_"),
        (column("x:i", "3|0"), "3|_"),
        (column("x:f", "3.5|0"), "3.5|_"),
        (Column::new("x", Values::Unknown), "_|_"),
    ] {
        let rows = expected.split('|').count() as u32;
        let output = tidy(&Batch { rows, columns: vec![given] }, settings);
        assert_eq!(shown(&output, "", "x"), expected);
        assert!(matches!(output.first("", "x").values, Values::Float64(_)));
    }
    assert!(
        fault(&table(&[("x", "1")]), r#""columns": {"x": {"missing": "-"}}"#)
            .starts_with("columns.x.missing")
    );
}

#[test]
fn an_invalid_value_stops_the_input_or_is_set_aside_as_it_came() {
    let rows = table(&[("Milk", "1|n.a.|3")]);
    let columns = r#""columns": {"kg": {"from": "milk", "type": "number"}}"#;
    assert_eq!(
        fault(&rows, columns),
        "row 2, column \"Milk\": expected a number, found \"n.a.\": \
         if \"n.a.\" means missing, add it to `missing`; `invalid: reject` sets such rows aside"
    );
    let output = tidy(&rows, &format!(r#"{columns}, "invalid": "reject""#));
    assert_eq!(shown(&output, "", "kg"), "1|3");
    assert_eq!(shown(&output, "rejects", "record"), r#"{"Milk":"n.a."}"#);
}

#[test]
fn units_are_converted_and_recorded() {
    for (value, unit, to, expected) in [
        (100.0, "lb", "kg", 45.359237),
        (31234.0, "g", "kg", 31.234),
        (16.0, "oz", "lb", 1.0),
        (1.0, "US ton", "kg", 907.18474),
        (2500.0, "mL", "L", 2.5),
        (1.0, "gal", "L", 3.785411784),
        (-40.0, "°F", "°C", -40.0),
        (212.0, "degF", "K", 373.15),
        (12.0, "in", "ft", 1.0),
        (10.0, "ft", "m", 3.048),
        (10.0, "mph", "m/s", 4.4704),
        (90.0, "minutes", "h", 1.5),
        (600.0, "mL/min", "L/h", 36.0),
        (2.0, "steps/h", "steps/d", 48.0),
    ] {
        let settings = format!(r#""columns": {{"x": {{"unit": "{unit}", "to": "{to}"}}}}"#);
        let output = tidy(&Batch::new([Column::new("x", vec![value])]), &settings);
        let found = output.column::<f64>("", "x")[0].unwrap();
        assert!((found / expected - 1.0f64).abs() < 1e-14, "{unit}: {found}");
        assert_eq!(output.first("", "x").unit.as_deref(), Some(to));
    }
}

#[test]
fn a_unit_that_the_file_states_counts_and_is_never_overruled() {
    let grams = Batch::new([Column::new("x", vec![1500]).unit("gr")]);
    assert_eq!(shown(&tidy(&grams, r#""columns": {"x": {"to": "kg"}}"#), "", "x"), "1.5");
    assert!(
        fault(&grams, r#""columns": {"x": {"unit": "lb", "to": "kg"}}"#).contains("gives it in gr")
    );
    assert!(
        fault(&table(&[("x:i", "1")]), r#""columns": {"x": {"to": "kg"}}"#).contains("no unit")
    );
    assert!(fault(&grams, r#""columns": {"x": {"unit": "ton", "to": "kg"}}"#).contains("`US ton`"));
    assert!(
        fault(&grams, r#""columns": {"x": {"unit": "lb", "to": "L"}}"#).starts_with("columns.x.to")
    );
}

#[test]
fn a_date_and_a_clock_are_joined() {
    let rows = table(&[
        ("Date:date", "2024-01-31|2024-01-31|_"),
        ("Time", "5:25 PM|-|1:00"),
        ("Hour:i", "0|23|1"),
    ]);
    let settings = r#""missing": ["-", 0], "columns": {"time": {"from": "date", "clock": "time", "type": "local-time"},
        "start": {"from": "date", "clock": "hour", "type": "local-time"}}"#;
    let output = tidy(&rows, settings);
    assert_eq!(output.columns(""), ["start", "time", "Date", "Hour"]);
    assert_eq!(shown(&output, "", "time"), "2024-01-31T17:25:00|_|_");
    assert_eq!(shown(&output, "", "start"), "2024-01-31T00:00:00|2024-01-31T23:00:00|_");
    assert!(fault(&rows, r#""columns": {"date": {"type": "instant"}}"#).contains("`time_zone`"));
}

#[test]
fn a_skipped_time_keeps_its_row_and_is_told() {
    let rows = table(&[("t:local", "2024-03-10 01:59|2024-03-10 02:30|2024-03-10 03:30")]);
    let settings = format!(r#"{CHICAGO}, "columns": {{"t": {{"type": "instant"}}}}"#);
    let output = tidy(&rows, &format!(r#"{settings}, "drop_duplicates": {{"by": "t"}}"#));
    assert_eq!(
        shown(&output, "", "t"),
        "2024-03-10T07:59:00Z|2024-03-10T08:30:00Z|2024-03-10T08:30:00Z"
    );
    assert!(
        told(&output.warnings[0])
            .starts_with("row 2, column \"t\": 2024-03-10T02:30:00 is skipped")
    );
    assert_eq!(
        shown(&tidy(&rows, &format!(r#"{settings}, "skipped": "reject""#)), "rejects", "row"),
        "2"
    );
    assert!(
        shown(&tidy(&rows, &format!(r#"{settings}, "skipped": "missing""#)), "", "t")
            .contains("|_|")
    );
    assert!(fault(&rows, &format!(r#"{settings}, "skipped": "stop""#)).contains("is skipped"));
}

#[test]
fn the_order_of_rows_settles_the_repeated_hour_where_it_can() {
    for (clocks, settings, expected, settled) in [
        ("a00:00|a01:00|a01:00|a02:00", "", "05:00|06:00|07:00|08:00", true),
        ("a00:30|a01:40|a01:10|a01:50", "", "05:30|06:40|07:10|07:50", true),
        ("a02:00|a01:10|a01:40|a00:30", "", "08:00|07:10|06:40|05:30", true),
        ("a00:30|a01:10|a02:30", "", "05:30|06:10|08:30", false),
        (
            "a00:30|a01:40|a01:10|b00:00|b01:00|b01:00",
            "",
            "05:30|06:40|06:10|05:00|06:00|06:00",
            false,
        ),
        (
            "a00:30|a01:40|a01:10|b00:00|b01:00|b01:00",
            r#", "series": "cow""#,
            "05:30|06:40|07:10|05:00|06:00|07:00",
            true,
        ),
    ] {
        let (times, output) = autumn(clocks, settings);
        assert_eq!(times, expected);
        let [warning] = &output.warnings[..] else { panic!("{:?}", output.warnings) };
        assert_eq!(warning.message.contains("tells which"), settled, "{clocks}");
    }
    for (choice, expected) in
        [("earlier", "06:30"), ("later", "07:30"), ("missing", "_"), ("reject", "")]
    {
        assert_eq!(autumn("a01:30", &format!(r#", "repeated": "{choice}""#)).0, expected);
    }
}

#[test]
fn a_time_that_is_said_to_be_settled_is_the_true_one() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut settled = 0;
    for _ in 0..60 {
        let mut minutes: Vec<u32> =
            (300..540).filter(|_| random.u8(..25) == 0).chain([545]).collect();
        if random.bool() {
            minutes.reverse();
        }
        let clock = |minute: u32| format!("{:02}:{:02}", minute / 60, minute % 60);
        let wall = |&utc: &u32| format!("a{}", clock(utc - if utc < 420 { 300 } else { 360 }));
        let (times, output) = autumn(&minutes.iter().map(wall).collect::<Vec<_>>().join("|"), "");
        if output.warnings.iter().all(|warning| warning.message.contains("tells which")) {
            settled += 1;
            assert_eq!(times, minutes.into_iter().map(clock).collect::<Vec<_>>().join("|"));
        }
    }
    assert!(settled > 30, "{settled}");
}

#[test]
fn duplicates_are_counted_and_rows_that_only_share_a_key_are_set_aside() {
    let rows = table(&[("cow", "05|5|5|6|_|_"), ("kg:f", "_|_|2|2|3|3")]);
    let with = |how| {
        tidy(&rows, &format!(r#""columns": {{"cow": {{"type": "id"}}}}, "drop_duplicates": {how}"#))
    };
    for (how, kept, duplicates, rejected) in [
        ("false", "_|_|2|2|3|3", "0", ""),
        ("true", "_|2|2|3", "2", ""),
        (r#"{"by": "cow"}"#, "_|2|3|3", "1", "3"),
        (r#"{"by": ["cow"], "keep": "last"}"#, "2|2|3|3", "0", "1|2"),
    ] {
        let output = with(how);
        let found = [("", "kg"), ("counts", "duplicates"), ("rejects", "row")];
        assert_eq!(
            found.map(|(table, name)| shown(&output, table, name)),
            [kept, duplicates, rejected]
        );
    }
}

#[test]
fn a_key_follows_its_columns() {
    let follow = |settings: &str| {
        let settings = serde_json::from_str(settings).unwrap();
        let key = ["Cow", "date", "hour"].map(String::from).into();
        let heading =
            Heading { key, newest_by: Some("as_of".into()), ..Heading::new("", Role::Data) };
        let heading = Tidy::new(settings)?.heading(heading)?;
        fieldlake_sdk::Result::Ok(format!(
            "{} {}",
            heading.key.join(" "),
            heading.newest_by.unwrap()
        ))
    };
    let renamed = r#"{"columns": {"id": {"from": "cow"}, "sent": {"from": "as_of"}}}"#;
    assert_eq!(follow(renamed).unwrap(), "id date hour sent");
    let joined = r#"{"drop": ["date", "hour"], "columns": {"t": {"from": "date", "clock": "hour", "type": "local-time"}}}"#;
    assert_eq!(follow(joined).unwrap(), "Cow t as_of");
    assert_eq!(follow(r#"{"drop": "hour"}"#).unwrap_err().code, "key-dropped");
}

#[test]
fn any_text_is_read_or_refused_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(6);
    let pieces =
        ["1", "0", "24", "9999999999", ":", ".", "-", "/", "E+", " ", "é", "d", "T", "Z", ","];
    let mut text =
        || (0..random.usize(..7)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
    let values = (0..150).map(|_| text()).collect::<Vec<_>>().join("|");
    for kind in [
        "id",
        "number",
        "integer",
        "duration",
        r#"instant", "format": ["dmy", "excel", "%s"], "clock": "x"#,
    ] {
        assert_eq!(cast("x", &values, &format!(r#""type": "{kind}""#)).split('|').count(), 150);
    }
}
