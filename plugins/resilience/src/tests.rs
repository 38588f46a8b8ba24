//! Synthetic series whose answers are known.

use fieldlake_sdk::testing::{Recording, transform};
use fieldlake_sdk::{Batch, Column, Date, Result, Values};

use crate::{Resilience, curve};

type Row = (i32, i32, f64);

fn batch(rows: &[Row]) -> Batch {
    Batch::new([
        Column::new("Cow", rows.iter().map(|row| row.0).collect::<Vec<_>>()),
        Column::new("DIM", rows.iter().map(|row| row.1).collect::<Vec<_>>()),
        Column::new("milk_kg", rows.iter().map(|row| row.2).collect::<Vec<_>>()).unit("kg"),
    ])
}

fn run(batches: Vec<Batch>, more: &str) -> Result<Recording> {
    transform::<Resilience>("", batches, &format!(r#"{{"by": ["cow"], "daily": true{more}}}"#))
}

fn wilmink(day: i32) -> f64 {
    45.0 - 0.08 * f64::from(day) - 20.0 * (-0.05 * f64::from(day)).exp()
}

fn noisy(cow: i32, days: impl Iterator<Item = i32>, random: &mut fastrand::Rng) -> Vec<Row> {
    days.map(|day| (cow, day, wilmink(day) + 4.0 * random.f64())).collect()
}

#[track_caller]
fn assert_near(output: &Recording, column: &str, expected: f64, within: f64) {
    let found = output.column::<f64>("", column)[0].unwrap();
    assert!((found - expected).abs() < within, "{column} is {found}, not {expected}");
}

/// Days 1 to 100 are on a curve, but for one dip of 10 on days 40 to 43.
#[test]
fn the_quantile_curve_ignores_a_dip_and_gives_its_exact_indicators() {
    let curve = |day: i32| 30.0 + 0.2 * f64::from(day) - 1e-7 * f64::from(day).powi(4);
    let dip = |day| if (40..44).contains(&day) { 10.0 } else { 0.0 };
    let rows: Vec<Row> = (1..=100).map(|day| (1, day, curve(day) - dip(day))).collect();
    let output = run(vec![batch(&rows)], r#", "curve": "quantile""#).unwrap();
    let squares = 4.0 * 9.6 * 9.6 + 96.0 * 0.4 * 0.4;
    let products = 3.0 * 9.6 * 9.6 - 2.0 * 9.6 * 0.4 + 94.0 * 0.4 * 0.4;
    assert_near(&output, "log_variance", f64::ln(squares / 99.0), 1e-9);
    assert_near(&output, "autocorrelation", products / squares, 1e-9);
    assert_near(&output, "skewness", -(1.0 - 2.0 * 0.04) / f64::sqrt(0.04 * 0.96), 1e-9);
    assert!((output.column::<f64>("daily", "expected")[40].unwrap() - curve(41)).abs() < 1e-9);
    assert_eq!(output.first("daily", "deviation").unit.as_deref(), Some("kg"));
}

#[test]
fn a_long_autoregression_gives_back_its_variance_and_correlation() {
    let (mut random, mut noise) = (fastrand::Rng::with_seed(1), 0.0);
    let next = |day| {
        noise = 0.6 * noise + random.f64() - 0.5;
        (1, day, wilmink(day) + noise)
    };
    let output = run(vec![batch(&(1..20_000).map(next).collect::<Vec<_>>())], "").unwrap();
    assert_near(&output, "log_variance", f64::ln(1.0 / 12.0 / (1.0 - 0.36)), 0.04);
    assert_near(&output, "autocorrelation", 0.6, 0.02);
    assert_near(&output, "skewness", 0.0, 0.05);
}

#[test]
fn days_on_either_side_of_a_gap_are_not_a_pair() {
    // Both days of a pair deviate alike, and the next pair the other way.
    let sign = |day: i32| f64::from(day / 3 % 2 * 2 - 1);
    let days = (0..900).filter(|day| day % 3 < 2);
    let rows: Vec<Row> = days.map(|day| (1, day, wilmink(day) + sign(day))).collect();
    let output = run(vec![batch(&rows)], "").unwrap();
    assert_eq!(output.column::<i64>("", "pairs"), [Some(300)]);
    assert_near(&output, "autocorrelation", 0.5, 0.001);
}

#[test]
fn no_curve_through_five_points_has_less_quantile_loss() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..60 {
        let days: Vec<i32> = (0..10).map(|nth| nth * 2 + random.i32(0..2)).collect();
        // So few levels make many ties.
        let yields: Vec<f64> = days.iter().map(|_| f64::from(random.i32(30..33))).collect();
        let quantile = [0.3, 0.5, 0.7][random.usize(0..3)];
        let loss = |gap: f64| gap * (quantile - f64::from(gap < 0.0));
        let through = |set: u32| {
            let points = || (0..10).filter(move |nth| set >> nth & 1 == 1);
            let lagrange = |at: usize, own: usize| {
                let share =
                    |it: usize| f64::from(days[at] - days[it]) / f64::from(days[own] - days[it]);
                yields[own] * points().filter(|&it| it != own).map(share).product::<f64>()
            };
            let gap = |at: usize| yields[at] - points().map(|own| lagrange(at, own)).sum::<f64>();
            (0..10).map(gap).map(loss).sum::<f64>()
        };
        let sets = (0..1024u32).filter(|set| set.count_ones() == 5);
        let least = sets.map(through).fold(f64::MAX, f64::min);
        let found: f64 =
            curve::quantile(&days, &yields, quantile).unwrap().into_iter().map(loss).sum();
        assert!((found - least).abs() < 1e-8, "{found} for {least}: {days:?} {yields:?}");
    }
}

#[test]
fn a_missing_indicator_has_its_reason() {
    let random = &mut fastrand::Rng::with_seed(3);
    let exact = (1..60).map(|day| (2, day, wilmink(day))).collect();
    let rows = [noisy(1, 1..20, random), exact, noisy(3, (1..90).step_by(3), random)].concat();
    let mut nameless = batch(&noisy(4, 1..60, random));
    nameless.columns.remove(0);
    let output = run(vec![batch(&rows), nameless], "").unwrap();
    let reasons = [
        "fewer than 20 days",
        "the yields lie on the curve",
        "too few consecutive days",
        "a `by` value is missing",
    ];
    assert_eq!(output.column::<str>("", "reason"), reasons.map(Some));
    assert_eq!(output.column::<f64>("", "autocorrelation"), [None; 4]);
    let given = output.column::<f64>("", "log_variance").into_iter().map(|it| it.is_some());
    assert!(given.eq([false, false, true, false]));
}

#[test]
fn constant_yields_lie_on_either_curve() {
    for (curve, level) in
        [("wilmink", 0.0), ("wilmink", 31.7), ("quantile", 0.0), ("quantile", 31.7)]
    {
        let rows: Vec<Row> = (1..306).map(|day| (1, day, level)).collect();
        let output = run(vec![batch(&rows)], &format!(r#", "curve": "{curve}""#)).unwrap();
        assert_eq!(output.column::<str>("", "reason"), [Some("the yields lie on the curve")]);
    }
}

#[test]
fn repeats_count_once_and_conflicts_and_blanks_not_at_all() {
    let clean = noisy(1, 1..40, &mut fastrand::Rng::with_seed(4));
    let faults = [clean[5], (1, 50, 30.0), (1, 50, 31.0), (1, 51, f64::NAN), (1, 7, f64::NAN)];
    let [clean, faulty] =
        [batch(&clean), batch(&[&faults, &*clean].concat())].map(|it| run(vec![it], "").unwrap());
    assert_eq!(faulty.column::<f64>("", "skewness"), clean.column::<f64>("", "skewness"));
    assert_eq!(faulty.column::<i64>("", "rows_left_out"), [Some(5)]);
    assert_eq!((clean.warnings.len(), &*faulty.warnings[0].code), (0, "conflicting-days"));
}

#[test]
fn results_do_not_depend_on_batches_or_the_order_of_days() {
    let random = &mut fastrand::Rng::with_seed(5);
    let mut rows: Vec<Row> = (1..6).flat_map(|cow| noisy(cow, 1..cow * 15, random)).collect();
    let whole = run(vec![batch(&rows)], "").unwrap();
    for size in [1, 14, 33, 100] {
        rows.chunk_by_mut(|one, other| one.0 == other.0).for_each(|group| random.shuffle(group));
        let cut =
            run(rows.chunks(size).flat_map(|it| [batch(it), batch(&[])]).collect(), "").unwrap();
        for (table, name) in [("", "log_variance"), ("daily", "deviation")] {
            assert_eq!(cut.column::<f64>(table, name), whole.column::<f64>(table, name));
            assert_eq!(cut.column::<i32>(table, "cow"), whole.column::<i32>(table, "cow"));
        }
    }
}

#[test]
fn dates_give_the_same_curve_as_days_in_milk() {
    let counted = batch(&noisy(1, 5..60, &mut fastrand::Rng::with_seed(6)));
    let mut dated = counted.clone();
    dated.columns[1].values = Values::Date((20_005..20_060).collect());
    let [counted, dated] = [counted, dated].map(|rows| run(vec![rows], "").unwrap());
    assert_eq!(
        dated.column::<f64>("daily", "expected"),
        counted.column::<f64>("daily", "expected")
    );
    assert_eq!(dated.column::<Date>("daily", "day")[0], Some(Date(20_005)));
}

#[test]
fn no_rows_give_empty_tables() {
    let output = run(vec![batch(&[])], "").unwrap();
    assert_eq!(output.tables(), ["", "daily"]);
    assert_eq!(output.first("", "cow").values, Values::Int32(Vec::new()));
}

#[test]
fn rows_and_settings_that_cannot_be_used_are_refused() {
    let code = |rows: &[Row], more| run(vec![batch(rows)], more).unwrap_err().code;
    assert_eq!(code(&[(1, 1, 30.0), (2, 1, 30.0), (1, 2, 30.0)], ""), "not-grouped");
    assert_eq!(code(&[(1, 1, 30.0)], r#", "yield": "milk""#), "no-such-column");
    assert_eq!(code(&[(1, 1, 30.5)], r#", "day": "milk_kg""#), "wrong-type");
    assert_eq!(code(&[], r#", "day": "cow""#), "bad-settings");
}
