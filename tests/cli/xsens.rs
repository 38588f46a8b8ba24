//! Real Xsens files against independent values and the vendor's exports.

use std::collections::HashMap;
use std::fs;

use serde_json::Value;

use crate::corpus::corpus;
use crate::site::Site;

/// Columns by name, without their missing values.
type Columns = HashMap<String, Vec<f64>>;

/// The corpus, ingested as source `t`.
struct Lake {
    site: Site,
    folder: String,
    files: Vec<Value>,
}

impl Lake {
    fn new(options: &[&str]) -> Self {
        let (site, folder) = (Site::new(), corpus("mtb"));
        site.run(&[&["ingest", &folder, "--as", "t"], options].concat()).exits(0);
        let expected = fs::read(format!("{folder}/expected.json")).unwrap();
        let expected: Value = serde_json::from_slice(&expected).unwrap();
        Self { site, folder, files: expected["files"].as_array().unwrap().clone() }
    }

    /// Each sensor of each file, as expected.
    fn devices(&self) -> impl Iterator<Item = (&Value, &Value)> {
        self.files.iter().flat_map(|file| {
            file["devices"].as_array().unwrap().iter().map(move |device| (file, device))
        })
    }

    /// One sensor's rows of a file. The corpus gives only the low half of a long id.
    fn query(table: &str, file: &Value, device: &Value) -> String {
        let (path, id) = (file.as_str().unwrap(), device["device_id"].as_str().unwrap_or(""));
        format!(
            "SELECT t.* FROM {table} t JOIN _inputs i USING (_input)
            WHERE i.path LIKE '%/{path}' AND coalesce(t.sensor, '') LIKE '%{id}'"
        )
    }

    fn columns(&self, table: &str, file: &Value, device: &Value) -> Columns {
        let query = Self::query(table, file, device);
        let rows = self.site.run(&["sql", &query, "--format", "csv"]).exits(0).out;
        columns(&rows, ',')
    }

    /// A vendor's export, read here and not by the decoder, under the vendor's names.
    fn export(&self, device: &Value) -> Option<Columns> {
        let path = format!("{}/{}", self.folder, device["export"].as_str()?);
        Some(columns(&fs::read_to_string(path).unwrap(), '\t'))
    }
}

fn columns(text: &str, separator: char) -> Columns {
    let mut lines = text.lines().filter(|line| !line.starts_with("//"));
    let names: Vec<_> = lines.next().unwrap().split(separator).collect();
    let mut columns = vec![Vec::new(); names.len()];
    for line in lines {
        for (column, cell) in columns.iter_mut().zip(line.split(separator)) {
            column.extend(cell.parse::<f64>());
        }
    }
    names.into_iter().map(String::from).zip(columns).collect()
}

fn largest_difference(one: &[f64], other: &[f64]) -> f64 {
    assert_eq!(one.len(), other.len());
    one.iter().zip(other).map(|(one, other)| (one - other).abs()).fold(0.0, f64::max)
}

fn check_listing(lake: &Lake, file: &Value, device: &Value, place: &str) -> Value {
    let query = Lake::query("t_sensors", &file["file"], device);
    let listed = lake.site.run(&["sql", &query, "--json"]).exits(0).json();
    let [listed] = &listed.as_array().unwrap()[..] else { panic!("{place}: {listed}") };
    assert_eq!(listed["samples"], device["samples"], "{place}");
    assert_eq!(listed["start_time"], file["header_local_time"], "{place}");
    if device.get("gaps").is_some() {
        assert_eq!(listed["gaps"], device["gaps"], "{place}");
    }
    // Where the corpus gives no rate, one may still follow from a column of UTC.
    if !device["rate_hz"].is_null() {
        assert_eq!(listed["rate_hz"].as_f64(), device["rate_hz"].as_f64(), "{place}");
    }
    listed.clone()
}

#[test]
#[ignore = "needs the corpus"]
fn every_xsens_file_agrees_with_its_expected_values() {
    let lake = Lake::new(&[]);
    assert_eq!(lake.site.tables(), ["t"]);
    let exports = lake.devices().filter(|(_, device)| device.get("export").is_some()).count();
    assert_eq!(
        lake.site.sql("SELECT count(*) FROM _inputs"),
        (lake.files.len() + exports).to_string()
    );

    for (file, device) in lake.devices() {
        let place = format!("{} {}", file["file"], device["device_id"]);
        let listed = check_listing(&lake, file, device, &place);
        let found = lake.columns("t", &file["file"], device);
        assert_eq!(found["counter"].len(), device["samples"], "{place}");
        assert_eq!(found["counter"].first().copied(), device["first_counter"].as_f64(), "{place}");
        assert_eq!(found["counter"].last().copied(), device["last_counter"].as_f64(), "{place}");
        if let Some(frame) = device["first_frame"].as_f64() {
            let [zero, rate] = ["zero_frame", "rate_hz"].map(|name| listed[name].as_f64().unwrap());
            assert_eq!(zero + (found["time_s"][0] * rate).round(), frame, "{place}");
        }

        // The vendor's angles are not in an Awinda log. The test of inclination has them.
        let exported = device.get("export").map(|export| lake.columns("t", export, device));
        for (name, expected) in device["columns"].as_object().unwrap() {
            let is_angle = ["roll", "pitch", "yaw"].contains(&name.as_str());
            let values = &exported.as_ref().filter(|_| is_angle).unwrap_or(&found)[name];
            assert_eq!(
                values.len(),
                *expected.get("count").unwrap_or(&device["samples"]),
                "{place} {name}"
            );
            let first: Vec<f64> = serde_json::from_value(expected["first"].clone()).unwrap();
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let error = largest_difference(&values[..first.len()], &first)
                .max((mean - expected["mean"].as_f64().unwrap()).abs());
            assert!(error <= 1e-6, "{place} {name} is off by {error:e}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn awinda_logs_agree_with_the_vendors_exports_to_their_rounding() {
    let lake = Lake::new(&[]);
    let (mut values, mut worst) = (0, 0.0f64);
    for (file, device) in lake.devices() {
        let Some(export) = lake.export(device) else { continue };
        let found = lake.columns("t", &file["file"], device);
        assert_eq!(found["counter"].len(), export["PacketCounter"].len());
        for (name, expected) in &export {
            if ["Acc_", "Gyr_", "Mag_"].iter().any(|prefix| name.starts_with(prefix)) {
                worst = worst.max(largest_difference(&found[&name.to_lowercase()], expected));
                values += expected.len();
            }
        }
    }
    println!("{values} values, off by at most {worst:.4e}");
    // Half of the last of six decimals, and a little for the vendor's own arithmetic.
    assert!(values > 100_000 && worst <= 5.001e-7);
}

/// The vertical in the sensor's axes, for each quaternion.
fn verticals(columns: &Columns, names: [&str; 4]) -> Vec<[f64; 3]> {
    let vertical = |row: usize| {
        let [w, x, y, z] = names.map(|name| columns[name][row]);
        [2.0 * (x * z - w * y), 2.0 * (y * z + w * x), w * w - x * x - y * y + z * z]
    };
    (0..columns[names[0]].len()).map(vertical).collect()
}

#[test]
#[ignore = "needs the corpus"]
fn estimated_inclination_is_close_to_the_vendors() {
    let lake = Lake::new(&["--chain", "mtb,orientation"]);
    let mut errors = Vec::new();
    for (file, device) in lake.devices() {
        let Some(export) = lake.export(device) else { continue };
        let found = lake.columns("t_orientation", &file["file"], device);
        let ours = verticals(&found, ["quat_w", "quat_x", "quat_y", "quat_z"]);
        let theirs = if export.contains_key("Quat_q0") {
            verticals(&export, ["Quat_q0", "Quat_q1", "Quat_q2", "Quat_q3"])
        } else {
            let row = |row| ["Mat[3][1]", "Mat[3][2]", "Mat[3][3]"].map(|name| export[name][row]);
            (0..export["PacketCounter"].len()).map(row).collect()
        };
        assert_eq!(ours.len(), theirs.len());
        let square = |(ours, theirs): (&[f64; 3], &[f64; 3])| {
            let chord = (0..3).map(|i| (ours[i] - theirs[i]).powi(2)).sum::<f64>().sqrt();
            (2.0 * (chord / 2.0).asin()).to_degrees().powi(2)
        };
        errors.push((ours.iter().zip(&theirs).map(square).sum::<f64>() / ours.len() as f64).sqrt());
    }
    errors.sort_by(f64::total_cmp);
    let count = errors.len();
    let (median, worst) = ((errors[(count - 1) / 2] + errors[count / 2]) / 2.0, errors[count - 1]);
    println!("RMS error over {count} tracks: median {median:.3}°, worst {worst:.3}°");
    assert!(median <= 0.3 && worst <= 1.1);
}
