//! Synthetic replies, laid out as the service documents them.

use fieldlake_sdk::testing::{self, Recording};
use fieldlake_sdk::{Confidence, Decoder, Instant, Result};

use crate::Synoptic;

/// 2026-02-01T08:00:00Z.
const EIGHT: Option<Instant> = Some(Instant(1_769_932_800_000_000));

const CSV: &str = "# STATION: FARM1
# STATION NAME: Barn, North
# LATITUDE: 40.5
# LONGITUDE: -87.0
# ELEVATION [ft]: 1000
# STATE: IN
Station_ID,Date_Time,air_temp_set_1,air_temp_set_2,dew_point_temperature_set_1,dew_point_temperature_set_1d,weather_summary_set_1d,wind_speed_set_1
,,Fahrenheit,Fahrenheit,Fahrenheit,Fahrenheit,code,Miles/hour
FARM1,02/01/2026 08:00 UTC,50.0,51.5,41.0,40.0,\"clear\",10.0
FARM1,02/01/2026 09:00 UTC,,52.5,,32.0,\"\",0.0
";

const JSON: &str = r#"{"UNITS": {"air_temp": "Fahrenheit", "dew_point_temperature": "Fahrenheit",
    "weather_summary": "code", "wind_speed": "Miles/hour"},
  "STATION": [{"STID": "FARM1", "NAME": "Barn, North", "STATE": "IN", "LATITUDE": "40.5",
    "LONGITUDE": "-87.0", "ELEVATION": "1000", "OBSERVATIONS": {
      "date_time": ["2026-02-01T03:00:00-0500", "2026-02-01T09:00:00Z"],
      "air_temp_set_1": [50, null], "air_temp_set_2": [51.5, "52.5"],
      "dew_point_temperature_set_1": [41, null], "dew_point_temperature_set_1d": [40, 32],
      "weather_summary_set_1d": ["clear", null], "wind_speed_set_1": [10, 0]}}],
  "SUMMARY": {"RESPONSE_CODE": 1, "RESPONSE_MESSAGE": "OK"}}"#;

fn decode(reply: &str) -> Result<Recording> {
    testing::decode::<Synoptic>("reply", reply.as_bytes(), "{}")
}

/// A summary in JSON and in CSV.
fn summaries(code: i32, message: &str) -> [String; 2] {
    [
        format!(r#"{{"SUMMARY": {{"RESPONSE_CODE": {code}, "RESPONSE_MESSAGE": "{message}"}}}}"#),
        format!("# NUMBER_OF_OBJECTS: 0\n# RESPONSE_CODE: {code}\n# RESPONSE_MESSAGE: {message}\n"),
    ]
}

#[test]
fn csv_and_json_give_the_same_tables() {
    assert_eq!(decode(CSV).unwrap().batches, decode(JSON).unwrap().batches);
}

#[test]
fn common_variables_are_metric_and_measured_before_derived() {
    let output = decode(CSV).unwrap();
    assert_eq!(output.column::<Instant>("", "time")[0], EIGHT);
    assert_eq!(output.column::<f64>("", "air_temp_c"), [Some(10.0), None]);
    assert_eq!(output.column::<f64>("", "dew_point_c"), [Some(5.0), Some(0.0)]);
    assert!((output.column::<f64>("", "wind_speed_m_s")[0].unwrap() - 4.4704).abs() < 1e-12);
    assert_eq!(output.column::<f64>("", "pressure_pa"), [None, None]);
    assert_eq!(output.column::<str>("stations", "name"), [Some("Barn, North")]);
    assert_eq!(output.column::<f64>("stations", "elevation_m"), [Some(304.8)]);

    let swapped = CSV.replace("1,dew_point_temperature_set_1d", "1d,dew_point_temperature_set_1");
    let dew = decode(&swapped.replace("40.0", "50.0")).unwrap().column::<f64>("", "dew_point_c");
    assert_eq!(dew, [Some(10.0), Some(0.0)]);
}

#[test]
fn readings_keep_every_value_as_it_came() {
    let output = decode(&JSON.replace(r#""clear", null"#, r#""clear", {"sky": 1}"#)).unwrap();
    let values = output.column::<f64>("readings", "value");
    assert!(values.into_iter().flatten().eq([50.0, 51.5, 41.0, 40.0, 10.0, 52.5, 32.0, 0.0]));
    let texts = output.column::<str>("readings", "text");
    assert!(texts.into_iter().flatten().eq(["clear", r#"{"sky":1}"#]));
    assert_eq!(output.column::<i32>("readings", "sensor")[..3], [1, 2, 1].map(Some));
    assert_eq!(output.column::<bool>("readings", "derived")[2..4], [false, true].map(Some));
    assert_eq!(output.column::<str>("readings", "unit")[0], Some("Fahrenheit"));
}

#[test]
fn a_variable_with_no_values_needs_no_unit() {
    let idle =
        JSON.replace(r#""air_temp_set_1""#, r#""altimeter_set_1": [null, null], "air_temp_set_1""#);
    assert_eq!(decode(&idle).unwrap().batches, decode(JSON).unwrap().batches);
}

#[test]
fn stations_in_one_csv_have_their_own_columns() {
    let second = "# STATION: B2\nStation_ID,Date_Time,altimeter_set_1\n,,Millibars\nB2,2026-02-01T08:00:00Z,1000\n";
    let output = decode(&format!("{CSV}{second}")).unwrap();
    assert_eq!(output.column::<f64>("", "altimeter_pa"), [None, None, Some(100_000.0)]);
    assert_eq!(output.column::<str>("stations", "station"), [Some("FARM1"), Some("B2")]);
}

#[test]
fn a_reply_saved_by_a_spreadsheet_gives_the_same_tables() {
    let saved =
        format!("\u{FEFF}{}", CSV.replace(',', ";").replace('.', ",").replace('\n', "\r\n"));
    assert_eq!(decode(&saved).unwrap().batches, decode(CSV).unwrap().batches);
}

#[test]
fn a_zone_is_read_or_refused_and_never_guessed() {
    let time = |time, north, east| {
        let reply = CSV.replace("02/01/2026 08:00 UTC", time);
        let output = decode(&reply.replace("40.5", north).replace("-87.0", east));
        output.map(|it| it.column::<Instant>("", "time")[0]).map_err(|problem| problem.code)
    };
    for (written, north, east) in [
        ("02/01/2026 00:00 PST", "33", "-116"),
        ("02/01/2026 16:00 PST", "14", "121"),
        ("02/01/2026 02:00 CST", "41", "-88"),
        ("02/01/2026 03:00 CST", "23", "-82"),
        ("02/01/2026 16:00 CST", "40", "116"),
        ("02/01/2026 03:00 EST", "", ""),
        ("01/31/2026 22:00 HST", "", ""),
        ("2026-02-01T13:30:00+05:30", "", ""),
    ] {
        assert_eq!(time(written, north, east), Ok(EIGHT), "{written}");
    }
    for written in ["02/01/2026 00:00 PST", "02/01/2026 08:00 IST", "02/01/2026 08:00"] {
        assert_eq!(time(written, "", ""), Err("unknown-zone".into()), "{written}");
    }
    for written in ["31/01/2026 08:00 UTC", "01.02.2026 08:00 UTC", "2026-02-01", ""] {
        assert_eq!(time(written, "", ""), Err("bad-time".into()), "{written}");
    }
}

#[test]
fn an_empty_reply_has_the_keyed_tables_and_warns_if_access_may_be_lacking() {
    let full = decode(CSV).unwrap();
    let [json, csv] = summaries(2, "No stations found for this request.");
    let header = CSV[..CSV.find("FARM1,").unwrap()].to_owned();
    let quiet =
        r#"{"STATION": [{"STID": "A", "OBSERVATIONS": {}}], "SUMMARY": {"RESPONSE_CODE": 1}}"#;
    let bare = "# NUMBER_OF_OBJECTS: 0\n".into();
    for (reply, warnings) in [(json, 1), (csv, 1), (bare, 1), (header, 0), (quiet.into(), 0)] {
        let output = decode(&reply).unwrap();
        assert_eq!(
            (&output.headings, output.warnings.len()),
            (&full.headings, warnings),
            "{reply}"
        );
        for table in ["", "readings"] {
            assert_eq!(output.columns(table), full.columns(table));
            assert_eq!(output.column::<str>(table, "station"), []);
        }
    }
    assert_eq!(full.headings[0].key, ["station", "time"]);
}

#[test]
fn a_refusal_is_an_error_under_any_code_and_repeats_nothing() {
    for (code, message, expected) in [
        (2, "Invalid token. s3cret", "not-authorised"),
        (1, "Invalid token s3cret", "not-authorised"),
        (403, "No stations found s3cret", "not-authorised"),
        (200, "s3cret", "not-authorised"),
        (-1, "Querying too many station hours, s3cret", "too-many-station-hours"),
        (2, "Querying too many station hours", "too-many-station-hours"),
        (-1, "START must be before END: s3cret", "bad-request"),
        (2, "s3cret", "request-failed"),
        (500, "", "request-failed"),
    ] {
        for reply in summaries(code, message) {
            assert_eq!(Synoptic::probe("reply", reply.as_bytes()), Confidence::Certain);
            let problem = decode(&reply).unwrap_err();
            assert_eq!(problem.code, expected, "{reply}");
            assert!(problem.hint.is_some() && !format!("{problem:?}").contains("s3cret"));
        }
    }
}

#[test]
fn damage_is_an_error_that_repeats_nothing() {
    for (reply, expected) in [
        (JSON[..300].into(), "truncated"),
        (CSV[..CSV.len() - 12].into(), "ragged-row"),
        (CSV.replace("Miles/hour", "s3cret"), "unknown-unit"),
        (CSV.replace("50.0", "s3cret"), "not-a-number"),
        (CSV.replace("air_temp_set_2", "air_temp_set_1"), "not-a-time-series"),
        (JSON.replace("[10, 0]", "[10]"), "not-a-time-series"),
        (r#"{"SUMMARY": "s3cret"}"#.into(), "not-a-time-series"),
        ("<html>token=s3cret</html>".into(), "not-a-time-series"),
        ("{}".into(), "not-a-time-series"),
        (String::new(), "not-a-time-series"),
    ] {
        let problem = decode(&reply).unwrap_err();
        assert_eq!(problem.code, expected, "{reply}");
        assert!(!format!("{problem:?}").contains("s3cret"));
    }
}

#[test]
fn only_replies_are_claimed() {
    let probe = |text: &str| Synoptic::probe("a.csv", text.as_bytes());
    for reply in [CSV, JSON, &CSV[CSV.find("Station_ID").unwrap()..]] {
        assert_eq!(probe(reply), Confidence::Certain);
    }
    let reshaped = "Station_ID,Date_Time,air_temp_set_1\nA,2026-02-01,3\n";
    for other in [reshaped, "# STATION: 4\na,b\n", r#"{"STATION": 1, "SUMMARY": 2}"#, ""] {
        assert_eq!(probe(other), Confidence::No);
    }
}

#[test]
fn garbled_replies_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for reply in [CSV, JSON].repeat(200) {
        let mut bytes = reply.as_bytes().to_vec();
        for _ in 0..3 {
            let at = random.usize(..bytes.len());
            bytes[at] = random.choice(*b",\n\"#:9 d\xFF").unwrap();
        }
        if let Ok(output) = testing::decode::<Synoptic>("reply", &bytes, "{}") {
            assert!(output.column::<Instant>("", "time").iter().all(Option::is_some));
        }
    }
}
