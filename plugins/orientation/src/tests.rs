//! The transform on synthetic motion whose true orientation is known.

use fieldlake_sdk::testing::{Recording, transform};
use fieldlake_sdk::{Batch, Builder, Column};

use crate::Orientation;
use crate::algebra::{Rotation, each};

const RATE: f64 = 50.0;

/// A sensor that sways about all its axes, with a biased gyroscope and a noisy accelerometer.
fn swaying(rows: usize) -> (Batch, Vec<Rotation>) {
    let mut random = fastrand::Rng::with_seed(5);
    let mut attitude = Rotation::by([2.0, -0.5, 1.0]);
    let (mut values, mut truth) = (vec![Vec::new(); 10], Vec::new());
    for time in (0..rows).map(|row| row as f64 / RATE) {
        let gyr = each(|i| (time * (1.0 + i as f64 * 0.7)).sin() * 1.5);
        attitude = attitude * Rotation::by(gyr.map(|rate| rate / RATE));
        let acc =
            attitude.reversed().rotate([0.0, 0.0, 9.81]).map(|part| part + random.f64() - 0.5);
        let mag = attitude.reversed().rotate([0.0, 0.4, -0.9]);
        let row = [time].into_iter().chain(acc).chain(gyr.map(|rate| rate + 0.002)).chain(mag);
        values.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        truth.push(attitude);
    }
    let names = "time_s acc_x acc_y acc_z gyr_x gyr_y gyr_z mag_x mag_y mag_z".split(' ');
    (Batch::new(names.zip(values).map(|(name, values)| Column::new(name, values))), truth)
}

fn take(batch: &Batch, rows: &[usize]) -> Batch {
    Batch::new(batch.columns.iter().map(|column| column.take(rows)))
}

fn without(mut batch: Batch, prefix: &str) -> Batch {
    batch.columns.retain(|column| !column.name.starts_with(prefix));
    batch
}

/// The batch with each value of some columns changed, by row. NaN is as good as missing.
fn changed(mut batch: Batch, prefix: &str, change: impl Fn(usize, f64) -> f64) -> Batch {
    for column in batch.columns.iter_mut().filter(|column| column.name.starts_with(prefix)) {
        let values = column.numbers(batch.rows as usize).unwrap();
        let values: Vec<_> =
            values.iter().enumerate().map(|(row, value)| change(row, *value)).collect();
        column.values = values.into();
    }
    batch
}

fn run(batch: Batch, settings: &str) -> Recording {
    transform::<Orientation>("", vec![batch], settings).unwrap()
}

fn estimates(output: &Recording) -> Vec<Option<Rotation>> {
    let [w, x, y, z] = ["quat_w", "quat_x", "quat_y", "quat_z"]
        .map(|name| output.column::<f64>("orientation", name));
    (0..w.len()).map(|row| Some(Rotation { w: w[row]?, v: [x[row]?, y[row]?, z[row]?] })).collect()
}

fn degrees_between(one: Rotation, other: Rotation) -> f64 {
    2.0 * (one * other.reversed()).w.abs().min(1.0).acos().to_degrees()
}

fn rms_error(output: &Recording, truth: &[Rotation]) -> f64 {
    let estimates = estimates(output);
    assert_eq!(estimates.len(), truth.len());
    let square =
        |(found, true_): (&Option<_>, &_)| Some(degrees_between((*found)?, *true_).powi(2));
    let squares: Vec<f64> = estimates.iter().zip(truth).filter_map(square).collect();
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
}

fn warnings(output: &Recording) -> Vec<&str> {
    output.warnings.iter().map(|warning| &*warning.code).collect()
}

#[test]
fn both_variants_follow_the_true_orientation_and_offline_does_better() {
    let (batch, truth) = swaying(1500);
    let [offline, online] = ["{}", r#"{"variant": "online"}"#].map(|json| run(batch.clone(), json));
    assert_eq!(warnings(&offline), [""; 0]);
    assert_eq!(offline.columns("orientation").len(), 17);
    let [offline, online] = [offline, online].map(|output| rms_error(&output, &truth));
    assert!(offline < 0.5 && offline < online && online < 2.0, "{offline} {online}");
}

#[test]
fn angles_are_roll_pitch_and_yaw_from_east() {
    for [roll, pitch, yaw] in [[30.0, -50.0, 120.0], [180.0, 0.0, 0.0], [0.0, 0.0, 90.0f64]] {
        let about = |axis, angle: f64| {
            Rotation::by(each(|i| if i == axis { angle.to_radians() } else { 0.0 }))
        };
        let to_sensor = (about(2, yaw) * about(1, pitch) * about(0, roll)).reversed();
        let (mut batch, _) = swaying(5);
        for (prefix, world) in
            [("acc", [0.0, 0.0, 9.81]), ("mag", [0.0, 0.4, -0.9]), ("gyr", [0.0; 3])]
        {
            for (axis, value) in ["x", "y", "z"].into_iter().zip(to_sensor.rotate(world)) {
                batch = changed(batch, &format!("{prefix}_{axis}"), |_, _| value);
            }
        }
        let output = run(batch, "{}");
        for (name, expected) in [("roll", roll), ("pitch", pitch), ("yaw", yaw)] {
            let found = output.column::<f64>("orientation", name)[0].unwrap();
            assert!(
                ((found - expected + 180.0).rem_euclid(360.0) - 180.0).abs() < 0.01,
                "{name} {found}"
            );
        }
    }
}

#[test]
fn sensors_are_kept_apart_however_the_rows_are_cut() {
    let (alone, _) = swaying(10_300);
    let twice: Vec<usize> = (0..20_600).map(|row| row / 2).collect();
    let mut both = changed(take(&alone, &twice), "gyr", |row, rate| [rate, 0.0][row % 2]);
    let mut sensors = Builder::<str>::new("Sensor");
    (0..20_600).for_each(|row| sensors.push(["b", "a"][row % 2]));
    both.columns.push(sensors.take());
    let online = r#"{"variant": "online"}"#;
    let whole = run(both.clone(), online);
    let rows: Vec<usize> = (0..20_600).collect();
    let cut = rows.chunks(777).map(|rows| take(&both, rows)).collect();
    let cut = transform::<Orientation>("", cut, online).unwrap();
    let yaw = |output: &Recording| output.column::<f64>("orientation", "yaw");
    assert!(yaw(&whole) == yaw(&cut));
    let named = whole.column::<str>("orientation", "Sensor").into_iter().zip(yaw(&whole));
    let own = named.filter(|(sensor, _)| *sensor == Some("b")).map(|(_, yaw)| yaw);
    assert!(own.eq(yaw(&run(alone, online))));
}

#[test]
fn a_long_recording_has_no_jump_between_windows_even_without_north() {
    let (batch, truth) = swaying(10_300);
    for (batch, expected) in [(batch.clone(), &[][..]), (without(batch, "mag"), &["no-north"])] {
        let output = run(batch, "{}");
        assert_eq!(warnings(&output), expected);
        let errors: Vec<_> = estimates(&output)
            .iter()
            .zip(&truth)
            .map(|(found, true_)| found.unwrap() * true_.reversed())
            .collect();
        let jump =
            errors.windows(2).map(|pair| degrees_between(pair[0], pair[1])).fold(0.0, f64::max);
        assert!(jump < 0.1, "{jump}");
    }
}

#[test]
fn a_short_gap_is_bridged_and_a_long_one_starts_afresh() {
    let (batch, truth) = swaying(2000);
    for (lost, expected) in [(3, &[][..]), (100, &["restarted"])] {
        let rows: Vec<usize> = (0..900).chain(900 + lost..2000).collect();
        let output = run(take(&batch, &rows), "{}");
        let error = rms_error(&output, &rows.iter().map(|&row| truth[row]).collect::<Vec<_>>());
        assert!(error < 0.6, "{error}");
        assert_eq!(warnings(&output), expected);
    }
}

#[test]
fn missing_values_cost_only_their_own_rows() {
    let (batch, truth) = swaying(1500);
    let batch = changed(batch, "gyr_y", |row, rate| if row == 700 { f64::INFINITY } else { rate });
    let batch = changed(batch, "acc", |row, value| if row % 50 == 9 { f64::NAN } else { value });
    let batch = changed(batch, "mag", |row, value| if row % 4 == 3 { value } else { 0.0 });
    let output = run(batch, "{}");
    let estimates = estimates(&output);
    assert_eq!((0..1500).filter(|&row| estimates[row].is_none()).collect::<Vec<_>>(), [700]);
    assert!(rms_error(&output, &truth) < 0.6);
    assert_eq!(warnings(&output), ["no-estimate"]);
}

#[test]
fn a_passing_magnet_does_not_turn_the_heading() {
    let (batch, truth) = swaying(2500);
    let batch =
        changed(
            batch,
            "mag_x",
            |row, value| if (1200..1500).contains(&row) { value + 3.0 } else { value },
        );
    assert!(rms_error(&run(batch, "{}"), &truth) < 1.0);
}

#[test]
fn degrees_are_converted_and_a_rate_stands_in_for_times() {
    let (batch, truth) = swaying(1500);
    let batch = changed(without(batch, "time"), "gyr", |_, rate| rate.to_degrees());
    assert!(
        rms_error(&run(batch.clone(), r#"{"rate_hz": 50, "gyr_unit": "deg/s"}"#), &truth) < 0.5
    );
    assert_eq!(warnings(&run(batch.clone(), r#"{"rate_hz": 50}"#)), ["too-fast"]);
    let unit =
        |column: Column| if column.name.starts_with("gyr") { column.unit("deg/s") } else { column };
    let stated = Batch::new(batch.columns.into_iter().map(unit));
    assert!(rms_error(&run(stated, r#"{"rate_hz": 50}"#), &truth) < 0.5);
}

#[test]
fn the_devices_own_orientation_is_kept() {
    let (mut batch, _) = swaying(3);
    batch.columns.push(Column::new("Roll", vec![7.0; 3]));
    let output = run(batch.clone(), "{}");
    assert_eq!(output.column::<f64>("orientation", "device_roll"), [Some(7.0); 3]);
    assert_eq!(warnings(&output), ["device-orientation"]);
    let output = run(without(batch, "gyr"), "{}");
    assert_eq!(output.column::<f64>("orientation", "roll"), [None; 3]);
    assert_eq!(warnings(&output), ["no-estimate", "device-orientation"]);
}

#[test]
fn an_input_that_allows_no_estimate_is_refused_with_the_cause() {
    let (batch, _) = swaying(9);
    let refusal =
        |batch, json| transform::<Orientation>("", vec![batch], json).unwrap_err().message;
    assert!(refusal(without(batch.clone(), "gyr_z"), "{}").contains("gyr_z"));
    assert!(refusal(without(batch.clone(), "time"), "{}").contains("time_s"));
    assert!(
        refusal(changed(batch.clone(), "time", |_, time| time * 1e3), "{}").contains("within 1 s")
    );
    assert!(refusal(batch.clone(), r#"{"sensor": "leg"}"#).contains("leg"));
    assert_eq!(run(take(&batch, &[]), "{}").column::<f64>("orientation", "roll"), []);
}

#[test]
fn wild_values_never_give_a_panic_or_a_nan() {
    let mut random = fastrand::Rng::with_seed(9);
    for round in 0..100 {
        let wild = [0.0, -9.81, 1e-200, 1e11, -1e300, f64::NAN, f64::INFINITY];
        let (mut batch, _) = swaying(40);
        for name in batch.columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>() {
            let picks: Vec<_> = (0..40).map(|_| wild.get(random.usize(..60)).copied()).collect();
            batch = changed(batch, &name, |row, value| picks[row].unwrap_or(value));
        }
        let output = run(batch, ["{}", r#"{"variant": "online"}"#][round % 2]);
        assert!(
            output.column::<f64>("orientation", "yaw").iter().flatten().all(|yaw| yaw.is_finite())
        );
    }
}
