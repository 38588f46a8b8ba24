//! The transform on synthetic voltages.

use fieldlake_sdk::testing::{Recording, transform};

use super::*;

/// A plate on which a volt is 100 N along x, 50 N along y and 250 N along z.
const PLATE: &str = r#""sensitivity_x": 1, "sensitivity_y": 2, "sensitivity_z": [2, 2, 2, 2],
    "range_xy": 1000, "range_z": 5000, "sensor_x": 100, "sensor_y": 250, "depth": 40"#;

fn batch(samples: &[[f64; 8]]) -> Batch {
    let time = Column::new("time_s", vec![0.5; samples.len()]).unit("s").axis();
    let channel = |nth: usize| {
        let volts: Vec<f64> = samples.iter().map(|sample| sample[nth]).collect();
        Column::new(format!("Dev1/ai{nth}"), volts).unit("V")
    };
    Batch::new([time].into_iter().chain((0..8).map(channel)))
}

fn run(batches: Vec<Batch>, more: &str) -> Result<Recording> {
    transform::<ForcePlate>("voltage", batches, &format!("{{{PLATE}{more}}}"))
}

fn values(recording: &Recording, name: &str) -> Vec<Option<f64>> {
    recording.column::<f64>(TABLE, name)
}

#[test]
fn a_force_at_a_point_on_the_surface_is_recovered() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut between = |low: f64, high: f64| low + random.f64() * (high - low);
    for _ in 0..200 {
        let [fx, fy, fz] = [between(-50., 50.), between(-50., 50.), between(30., 900.)];
        let [x, y, z] = [between(-100., 100.), between(-250., 250.), -40.0];
        let [mx, my, mz] = [y * fz - z * fy, z * fx - x * fz, x * fy - y * fx];
        // Sensors 1 to 4 stand at (a, b), (-a, b), (-a, -b) and (a, -b).
        let down = |x: f64, y: f64| (fz + y * mx / 250.0 - x * my / 100.0) / 4.0 / 250.0;
        let [x12, x34] = [-1.0, 1.0].map(|side| (fx + side * mz / 2.0 / 250.0) / 2.0 / 100.0);
        let [y14, y23] = [1.0, -1.0].map(|side| (fy + side * mz / 2.0 / 100.0) / 2.0 / 50.0);
        let volts =
            [x12, x34, y14, y23, down(1., 1.), down(-1., 1.), down(-1., -1.), down(1., -1.)];
        let found = run(vec![batch(&[volts])], "").unwrap();
        let names = found.columns(TABLE);
        assert_eq!(names, ["time_s", "fx", "fy", "fz", "mx", "my", "mz", "cop_x", "cop_y"]);
        for (name, expected) in names[1..].iter().zip([fx, fy, fz, mx, my, mz, x, y]) {
            assert!((values(&found, name)[0].unwrap() - expected).abs() < 1e-8, "{name}");
        }
        assert!(found.first(TABLE, "time_s").is_axis() && found.warnings.is_empty());
    }
}

#[test]
fn the_defaults_are_the_studys_plate_and_say_so() {
    let found =
        transform::<ForcePlate>("", vec![batch(&[[1.0; 8]])], r#"{"range_z": 5000}"#).unwrap();
    for (name, expected) in [("fx", 1e4 / 76.33), ("fy", 1e4 / 75.92), ("fz", 2e4 / 38.65)] {
        assert!((values(&found, name)[0].unwrap() - expected).abs() < 1e-10);
    }
    let message = &found.warnings[0].message;
    assert!(message.contains("sensitivity_z 3.865") && !message.contains("range_z"), "{message}");
}

#[test]
fn an_empty_plate_has_no_centre_of_pressure() {
    let samples = [0.0, -0.1, 0.02, 0.03].map(|volts| [0., 0., 0., 0., volts, volts, volts, volts]);
    let found = run(vec![batch(&samples)], "").unwrap();
    assert_eq!(values(&found, "cop_x"), [None, None, None, Some(0.0)]);
    assert_eq!(values(&found, "fz")[1], Some(-100.0));
}

#[test]
fn a_missing_voltage_spoils_only_what_depends_on_it() {
    let mut without = batch(&[[1.0; 8]]);
    without.columns.remove(1);
    let found = run(vec![batch(&[[1., 1., 1., 1., 1., 1., 1., f64::NAN]]), without], "").unwrap();
    assert_eq!(values(&found, "fx"), [Some(200.0), None]);
    assert_eq!(values(&found, "fz"), [None, Some(1000.0)]);
    assert_eq!(values(&found, "cop_y"), [None, Some(-4.0)]);
}

#[test]
fn taring_does_not_depend_on_batches() {
    let samples = [1.0, 2.0, 3.0, 4.0].map(|volts| [volts; 8]);
    for size in 1..=4 {
        let found = run(samples.chunks(size).map(batch).collect(), r#", "tare": 3"#).unwrap();
        assert_eq!(values(&found, "fz"), [-1000.0, 0.0, 1000.0, 2000.0].map(Some));
    }
    assert_eq!(run(vec![batch(&samples)], r#", "tare": 5"#).unwrap_err().code, "too-short-to-tare");
}

#[test]
fn channels_are_named_where_there_are_not_just_eight() {
    let mut rows = batch(&[[1., 2., 3., 4., 0., 0., 0., 0.]]);
    rows.columns.push(Column::new("Fz", vec![5]));
    assert_eq!(run(vec![rows.clone()], "").unwrap_err().code, "not-eight-channels");
    let names = [4, 5, 6, 7, 0, 1, 2, 3].map(|nth| format!("dev1_ai{nth}"));
    let found = run(vec![rows], &format!(r#", "channels": {names:?}"#)).unwrap();
    assert_eq!(values(&found, "fz"), [Some(2500.0)]);
    assert_eq!(found.column::<i32>(TABLE, "input_Fz"), [Some(5)]);
}

#[test]
fn millivolts_are_converted_and_newtons_refused() {
    let with_unit = |unit: &str| {
        let mut rows = batch(&[[500.0; 8]]);
        rows.columns[1..].iter_mut().for_each(|column| column.unit = Some(unit.into()));
        run(vec![rows], "")
    };
    assert_eq!(values(&with_unit("mV").unwrap(), "fz"), [Some(500.0)]);
    assert_eq!(with_unit("N").unwrap_err().code, "not-a-voltage");
}

#[test]
fn a_saturated_channel_is_reported() {
    let found = run(vec![batch(&[[0., 0., 0., 0., 0., 0., 9.9, -9.9997]])], "").unwrap();
    let places: Vec<_> = found.warnings.iter().map(|warning| warning.place.as_deref()).collect();
    assert_eq!(places, [Some("column \"Dev1/ai7\"")]);
}

#[test]
fn unusable_settings_are_refused_with_no_input() {
    for (json, key) in [
        (r#"{"sensitivity_z": -3.8}"#, "sensitivity_z"),
        (r#"{"sensitivity_x": [1, 2, 3]}"#, "sensitivity_x"),
        (r#"{"channels": ["a", "b", "c", "d", "e", "f", "g", "a"]}"#, "channels"),
    ] {
        assert_eq!(transform::<ForcePlate>("", vec![], json).unwrap_err().place.unwrap(), key);
    }
}
