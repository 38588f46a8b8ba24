//! RealSense recordings.

use fieldlake_sdk::Instant;
use rosbag_writer::{Frame, RealSense, Stream};

use super::*;

const DEPTH: Stream =
    Stream { sensor: 0, name: "Depth_0", encoding: "mono16", width: 2, height: 1, fps: 30 };
const COLOR: Stream = Stream { sensor: 1, name: "Color_0", encoding: "rgb8", ..DEPTH };
const INFRARED: Stream = Stream { name: "Infrared_1", encoding: "16UC1", ..DEPTH };

pub fn recording() -> RealSense {
    let mut camera = RealSense::new(Compression::None);
    camera.info("Name", "Synthetic");
    camera.option(0, "Depth_Units", 0.001, "Metres for each count");
    camera.describe(DEPTH, [600.0, 601.0, 320.0, 240.0], [0.015, 0.0, 0.0]);
    camera.bag.end_chunk();
    for (number, unit, domain) in [(1, None, "Hardware Clock"), (2, Some(0.0001), "Global Time")] {
        let time = u64::from(number) * SECOND;
        let frame = Frame { time, number, stamp: START + time, pixels: &[1, 2, 3, 4], unit };
        camera.frame(DEPTH, frame);
        let host = ("system_time", "1709370900000.250000");
        camera.metadata(
            DEPTH,
            time,
            &[host, ("timestamp_domain", domain), ("Gain Level", "16"), ("New", "x")],
        );
        camera.frame(COLOR, Frame { pixels: &[0; 6], unit: unit.map(|_| 0.0), ..frame });
        camera.frame(INFRARED, Frame { unit: None, ..frame });
        camera.motion("Gyro_0", time, number, [0.5, 0.0, 0.0]);
    }
    let topic = "/device_0/sensor_2/Gyro_0/imu_intrinsic";
    let intrinsic = camera.bag.topic(topic, "realsense_msgs/ImuIntrinsic", "float32[12] data");
    camera.bag.message(intrinsic, 1, [0; 48]);
    let other = camera.bag.topic("/device_0/sensor_0/notification/x", "p/N", "uint32 n");
    camera.bag.message(other, 5, [0; 4]);
    camera
}

#[test]
fn a_recording_is_a_table_for_each_stream_and_a_few_beside_them() {
    for bytes in [recording().bag.finish(), recording().bag.abandon()] {
        let output = decode(&bytes);
        let mut tables = output.tables();
        tables.sort_unstable();
        assert_eq!(
            tables.join(" "),
            "/device_0/sensor_0/notification/x color depth device_info extrinsics gyro \
             imu_intrinsics infrared_1 intrinsics settings streams topics"
        );
        assert_eq!(cells::<[u8]>(&output, "depth", "data"), [[1, 2, 3, 4]; 2]);
        assert_eq!(cells::<i64>(&output, "depth", "frame_number"), [1, 2]);
        assert_eq!(cells::<f64>(&output, "depth", "depth_unit"), [0.001, 0.0001]);
        assert_eq!(output.column::<f64>("color", "depth_unit"), [None; 2]);
        assert_eq!(output.column::<f64>("infrared_1", "depth_unit"), [None; 2]);
        assert_eq!(output.columns("depth"), output.columns("color"));
        let walls = [250, 2_000_000].map(|micros| Instant(START as i64 / 1000 + micros));
        assert_eq!(cells::<Instant>(&output, "depth", "wall_time"), walls);
        assert_eq!(cells::<i64>(&output, "depth", "gain_level"), [16; 2]);
        assert_eq!(output.first("depth", "metadata_values").get::<str>(3), Some("x"));
        assert_eq!(cells::<f64>(&output, "gyro", "angular_velocity_x"), [0.5; 2]);
        assert_eq!(cells::<str>(&output, "imu_intrinsics", "stream"), ["gyro"]);
        assert_eq!(cells::<f64>(&output, "intrinsics", "ppy"), [240.0]);
        assert_eq!(cells::<f64>(&output, "extrinsics", "translation_x"), [0.015]);
        assert_eq!(cells::<str>(&output, "settings", "name"), ["Depth Units"]);
        assert_eq!(cells::<f64>(&output, "settings", "value"), [0.001]);
        assert_eq!(cells::<str>(&output, "device_info", "value"), ["4", "Synthetic"]);
        assert!(tables.iter().all(|table| !output.columns(table).contains(&"time")));
    }
}

#[test]
fn each_frame_gets_its_own_metadata_in_any_order_and_with_one_false_time() {
    let pixels = vec![0; 600_000];
    for order in ["fmfmfmfmfm", "mfmfmfmfmf", "fffffmmmmm", "mmmmmfffff", "fffmmmmffm"] {
        for snapshot in [false, true] {
            let (mut camera, mut counts) = (RealSense::new(Compression::None), [0u64; 2]);
            for step in order.chars() {
                let count = &mut counts[usize::from(step == 'm')];
                *count += 1;
                let time = if snapshot { 1_266_874_889 * SECOND } else { *count };
                let pairs = [("system_time", "0"), ("FRAME_COUNTER", &count.to_string())];
                match step {
                    'f' => camera.frame(
                        DEPTH,
                        Frame { time, pixels: &pixels, unit: Some(0.001), ..Frame::default() },
                    ),
                    _ => camera.metadata(DEPTH, time, &pairs),
                }
                camera.bag.end_chunk();
            }
            let output = decode(&camera.bag.finish());
            assert_eq!(cells::<i64>(&output, "depth", "frame_counter"), [1, 2, 3, 4, 5], "{order}");
            assert_eq!(output.column::<Instant>("depth", "wall_time"), [None; 5]);
        }
    }
}

#[test]
fn a_frame_without_metadata_and_metadata_without_a_frame_are_both_kept() {
    let mut camera = RealSense::new(Compression::None);
    camera.frame(DEPTH, Frame { time: 1, pixels: &[0; 4], ..Frame::default() });
    camera.metadata(DEPTH, 2, &[("Frame Counter", "2")]);
    let output = decode(&camera.bag.finish());
    assert_eq!(output.column::<i64>("depth", "frame_counter"), [None]);
    assert_eq!(output.column::<f64>("depth", "depth_unit"), [None]);
    assert_eq!(cells::<str>(&output, "stray_metadata", "metadata_values"), ["2"]);
}

#[test]
fn a_chosen_stream_keeps_its_metadata_and_the_cameras_description() {
    let bytes = recording().bag.finish();
    for name in ["depth", "/device_0/sensor_0/Depth_0/image/data"] {
        let output =
            try_decode(&bytes, &format!(r#"{{"topics": ["{name}"], "start": 0.5, "end": 1.5}}"#))
                .unwrap();
        assert_eq!(cells::<i64>(&output, "depth", "gain_level"), [16]);
        assert_eq!(cells::<f64>(&output, "depth", "depth_unit"), [0.001]);
        assert!(!output.tables().contains(&"color") && output.warnings.is_empty());
    }
    assert_eq!(
        try_decode(&bytes, r#"{"start": "2024-03-02 09:15:00"}"#).unwrap_err().code,
        "no-dates"
    );
}
