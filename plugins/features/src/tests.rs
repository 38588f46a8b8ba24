//! The transform on synthetic rows.

use fieldlake_sdk::testing::{Recording, transform};
use fieldlake_sdk::{Builder, Instant};

use super::*;

const NAN: f64 = f64::NAN;

fn signal(times: &[f64], values: &[f64]) -> Batch {
    let times = Column::new("time_s", times.to_vec()).unit("s").axis();
    Batch::new([times, Column::new("Fz", values.to_vec()).unit("N")])
}

fn regular(values: &[f64]) -> Batch {
    signal(&(0..values.len()).map(|row| row as f64 / 4.0).collect::<Vec<_>>(), values)
}

fn run(batches: Vec<Batch>, json: &str) -> Result<Recording> {
    transform::<Features>("t", batches, json)
}

/// The column that one summary makes.
fn column(rows: Batch, summary: &str) -> Column {
    let found = run(vec![rows], &format!(r#"{{"summaries": {{"x": {{{summary}}}}}}}"#));
    found.unwrap().first(TABLE, "x").clone()
}

fn value(rows: Batch, summary: &str) -> Option<f64> {
    Some(column(rows, summary).numbers(1).unwrap()[0]).filter(|value| !value.is_nan())
}

#[test]
fn statistics_leave_out_missing_values_and_carry_units() {
    let rows = regular(&[NAN, 3.0, -1.0, NAN, 5.0, 1.0, NAN]);
    for (summary, expected, unit) in [
        (r#""count": "fz""#, 4.0, None),
        (r#""missing": "fz""#, 3.0, None),
        (r#""min": "fz""#, -1.0, Some("N")),
        (r#""max": "fz""#, 5.0, Some("N")),
        (r#""first": "fz""#, 3.0, Some("N")),
        (r#""last": "fz""#, 1.0, Some("N")),
        (r#""sum": "fz""#, 8.0, Some("N")),
        (r#""mean": "fz""#, 2.0, Some("N")),
        (r#""rms": "fz""#, 3.0, Some("N")),
        (r#""sd": "fz""#, (20.0f64 / 3.0).sqrt(), Some("N")),
        (r#""median": "fz""#, 2.0, Some("N")),
        (r#""quantile": "fz", "q": 0.75"#, 3.5, Some("N")),
        (r#""quantile": "fz", "q": 1"#, 5.0, Some("N")),
        (r#""span_above": "fz", "threshold": 1"#, 0.75, Some("s")),
        (r#""time_above": "fz", "threshold": 1"#, 0.5, Some("s")),
        (r#""integral": "fz""#, 2.0, Some("N·s")),
        (r#""sign_changes": "fz""#, 2.0, None),
    ] {
        assert!((value(rows.clone(), summary).unwrap() - expected).abs() < 1e-14, "{summary}");
        assert_eq!(column(rows.clone(), summary).unit.as_deref(), unit, "{summary}");
        let counts = summary.contains("count") || summary.contains("missing");
        assert_eq!(value(regular(&[NAN, NAN]), summary).is_some(), counts, "{summary}");
    }
}

#[test]
fn a_threshold_never_exceeded_gives_no_time_and_no_span() {
    let rows = regular(&[1.0, 2.0]);
    assert_eq!(value(rows.clone(), r#""time_above": "fz", "threshold": 2"#), Some(0.0));
    assert_eq!(value(rows, r#""span_above": "fz", "threshold": 2"#), None);
}

#[test]
fn a_gap_counts_in_the_span_and_not_in_the_total() {
    let rows = signal(&[0.0, 1.0, 2.0, 4.0, 100.0, 101.0], &[9.0; 6]);
    assert_eq!(value(rows.clone(), r#""span_above": "fz", "threshold": 0"#), Some(101.0));
    assert_eq!(value(rows.clone(), r#""time_above": "fz", "threshold": 0"#), Some(7.0));
    for (max_gap, expected) in [(1, 6.0), (96, 102.0)] {
        let summaries = r#""summaries": {"x": {"time_above": "fz", "threshold": 0}}"#;
        let found = run(vec![rows.clone()], &format!(r#"{{"max_gap": {max_gap}, {summaries}}}"#));
        assert_eq!(found.unwrap().column::<f64>(TABLE, "x"), [Some(expected)]);
    }
}

#[test]
fn time_that_runs_backwards_is_refused() {
    let json = r#"{"summaries": {"x": {"integral": "fz"}}}"#;
    let problem = run(vec![signal(&[0.0, 1.0, 0.0], &[1.0; 3])], json).unwrap_err();
    assert_eq!(problem.code, "time-runs-backwards");
}

#[test]
fn zeros_have_no_sign_and_wraps_can_be_left_out() {
    let rows = regular(&[0.0, 1.0, 0.0, 2.0, 0.0, -1.0, -179.0, 179.0, NAN, -170.0, 5.0]);
    assert_eq!(value(rows.clone(), r#""sign_changes": "fz", "wraps": true"#), Some(4.0));
    assert_eq!(value(rows, r#""sign_changes": "fz", "wraps": false"#), Some(2.0));
    let radians = Batch::new([Column::new("roll", vec![3.1, -3.1, -0.1, 0.1]).unit("rad")]);
    assert_eq!(value(radians, r#""sign_changes": "roll", "wraps": false"#), Some(1.0));
}

#[test]
fn picked_values_keep_their_type_and_timestamps_give_seconds() {
    let start = 1_528_210_866_733_271;
    let time = Column::new("time", Values::Instant(vec![start, start + 10_000]));
    let rows = Batch::new([time, Column::new("ns", vec![i64::MAX - 1, i64::MAX - 2])]);
    let json = r#"{"time": "time", "summaries": {"started": {"first": "time"},
        "least": {"min": "ns"}, "span": {"span_above": "ns", "threshold": 0}}}"#;
    let found = run(vec![rows], json).unwrap();
    assert_eq!(found.column::<Instant>(TABLE, "started"), [Some(Instant(start))]);
    assert_eq!(found.column::<i64>(TABLE, "least"), [Some(i64::MAX - 2)]);
    assert_eq!(found.column::<f64>(TABLE, "span"), [Some(0.01)]);
    assert_eq!(found.first(TABLE, "span").unit.as_deref(), Some("s"));
}

#[test]
fn a_large_offset_costs_the_spread_no_digits() {
    let values: Vec<f64> =
        (0..1001).map(|row| 1e12 + f64::from(row % 2 * 2 - 1) * f64::from(row > 0)).collect();
    assert!((value(regular(&values), r#""sd": "fz""#).unwrap() - 1.0).abs() < 1e-12);
}

#[test]
fn groups_match_their_rows_alone_however_batches_are_cut() {
    let summaries = r#""summaries": {"a": {"sd": "fz"}, "b": {"median": "fz"}, "c": {"max": "fz"},
        "d": {"time_above": "fz", "threshold": 0}, "e": {"sign_changes": "fz"}, "f": {"last": "fz"},
        "g": {"missing": "fz"}, "h": {"sum": "fz"}, "i": {"span_above": "fz", "threshold": 0.4}}"#;
    let take = |all: &Batch, rows: &[usize]| Batch::new(all.columns.iter().map(|it| it.take(rows)));
    for seed in 0..10 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut draw = |_| if random.u8(..9) == 0 { NAN } else { random.f64() - 0.5 };
        let mut all = regular(&(0..1500).map(&mut draw).collect::<Vec<_>>());
        let keys = [None, Some("left"), Some("right")];
        let sensors: Vec<_> = (0..1500).map(|_| keys[random.usize(..3)]).collect();
        let mut sensor = Builder::<str>::new("sensor");
        sensors.iter().for_each(|&key| sensor.push_option(key));
        all.columns.push(sensor.take());
        let rows: Vec<usize> = (0..1500).collect();
        let batches = rows.chunks(random.usize(1..700)).map(|rows| take(&all, rows)).collect();
        let grouped = run(batches, &format!(r#"{{"by": ["sensor"], {summaries}}}"#)).unwrap();
        assert_eq!(grouped.column::<str>(TABLE, "sensor"), keys);
        for (group, key) in keys.into_iter().enumerate() {
            let own: Vec<usize> = (0..1500).filter(|&row| sensors[row] == key).collect();
            let alone = run(vec![take(&all, &own)], &format!("{{{summaries}}}")).unwrap();
            for name in alone.columns(TABLE) {
                assert_eq!(grouped.first(TABLE, name).key(group), alone.first(TABLE, name).key(0));
            }
        }
    }
}

#[test]
fn an_empty_table_still_gives_its_row() {
    let json = r#"{"by": ["time_s"], "summaries": {"n": {"count": "fz"}, "peak": {"max": "fz"}}}"#;
    for batches in [vec![], vec![regular(&[])]] {
        let found = run(batches, json).unwrap();
        assert_eq!(found.column::<i64>(TABLE, "n"), [Some(0)]);
        assert_eq!(found.column::<f64>(TABLE, "peak"), [None]);
    }
}

#[test]
fn a_column_left_out_of_a_batch_is_missing_and_one_never_seen_is_an_error() {
    let without = || Batch::new([Column::new("other", vec![1, 2])]);
    let json = r#"{"summaries": {"gaps": {"missing": "fz"}}}"#;
    let found = run(vec![without(), regular(&[1.0]), without()], json).unwrap();
    assert_eq!(found.column::<i64>(TABLE, "gaps"), [Some(4)]);
    assert_eq!(run(vec![without()], json).unwrap_err().code, "no-such-column");
    let json = r#"{"summaries": {"x": {"integral": "other"}}}"#;
    assert_eq!(run(vec![without()], json).unwrap_err().place.unwrap(), "setting `time`");
}

#[test]
fn with_no_summaries_each_measured_number_is_described() {
    let found = run(vec![regular(&[1.0, 3.0])], "{}").unwrap();
    assert_eq!(found.columns(TABLE), ["rows", "Fz_mean", "Fz_sd", "Fz_min", "Fz_max"]);
    assert_eq!(found.column::<f64>(TABLE, "Fz_mean"), [Some(2.0)]);
}

#[test]
fn a_malformed_summary_is_refused_at_its_place() {
    for (summary, place) in [
        ("{}", "summaries.x"),
        (r#"{"min": "a", "max": "a"}"#, "summaries.x"),
        (r#"{"span_above": "a"}"#, "summaries.x"),
        (r#"{"max": "a", "threshold": 1}"#, "summaries.x.threshold"),
    ] {
        let problem = run(vec![], &format!(r#"{{"summaries": {{"x": {summary}}}}}"#)).unwrap_err();
        assert_eq!((&*problem.code, problem.place.as_deref()), ("bad-settings", Some(place)));
    }
}
