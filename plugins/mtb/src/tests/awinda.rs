//! Logs of wireless sensors.

use fieldlake_sdk::LocalTime;
use mtb_writer::{Awinda, MASTER, Sample, Sensor, data, item, message};

use super::*;

fn recording(sensors: u32, samples: usize) -> Awinda<'static> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut vector =
        |middle: f64, range: f64| [(); 3].map(|()| middle + range * (random.f64() - 0.5));
    let mut sample =
        |_| Sample { gyr: vector(3.0, 60.0), acc: vector(100.0, 99.0), mag: vector(0.0, 4.0) };
    let sensor =
        |id| Sensor { id: 0x00B4_00A0 + id, samples: (0..samples).map(&mut sample).collect() };
    Awinda { start: START, rate_hz: 100, sensors: (0..sensors).map(sensor).collect() }
}

fn log(recording: &Awinda, packets: &[Vec<u8>]) -> Vec<u8> {
    [recording.header(), packets.concat()].concat()
}

/// The packet with one byte of its payload changed.
fn changed(packet: &[u8], offset: usize, change: fn(u8) -> u8) -> Vec<u8> {
    let mut payload = packet[4..packet.len() - 1].to_vec();
    payload[offset] = change(payload[offset]);
    message(packet[1], packet[2], &payload)
}

fn assert_decodes(output: &Recording, recording: &Awinda) {
    let ids = full::<str>(output, "", "sensor");
    for (axis, letter) in ["x", "y", "z"].into_iter().enumerate() {
        let [acc, gyr, mag] =
            ["acc", "gyr", "mag"].map(|name| full::<f64>(output, "", &format!("{name}_{letter}")));
        for sensor in &recording.sensors {
            let id = format!("{:08X}", sensor.id);
            let rows: Vec<_> = (0..ids.len()).filter(|&row| ids[row] == id).collect();
            assert_eq!(rows.len(), sensor.samples.len());
            for (row, sample) in rows.into_iter().zip(&sensor.samples) {
                // Each is the format's resolution at 100 Hz.
                assert!((acc[row] - sample.acc[axis]).abs() < 3e-3, "row {row}");
                assert!((gyr[row] - sample.gyr[axis]).abs() < 1e-6, "row {row}");
                assert!((mag[row] - sample.mag[axis]).abs() < 1.3e-4, "row {row}");
            }
        }
    }
}

#[test]
fn motion_is_recovered_through_every_attitude() {
    let recording = recording(3, 700);
    let output = decode(recording.bytes());
    assert_decodes(&output, &recording);
    assert_eq!(warnings(&output), [""; 0]);
    assert_eq!(full::<f64>(&output, "", "time_s")[..3], [0.0, 0.01, 0.02]);
    assert_eq!(full::<i64>(&output, "sensors", "samples"), [700; 3]);
    assert_eq!(full::<f64>(&output, "sensors", "rate_hz"), [100.0; 3]);
    let start = LocalTime(1_709_377_269_000_000);
    assert_eq!(full::<LocalTime>(&output, "sensors", "start_time"), [start; 3]);
}

#[test]
fn the_velocity_may_wrap() {
    let mut recording = recording(1, 0);
    // 4,500 m/s in all, and the integral's range is 4,096.
    recording.sensors[0].samples =
        vec![Sample { acc: [150.0, -150.0, 0.0], ..Sample::default() }; 3000];
    assert_decodes(&decode(recording.bytes()), &recording);
}

#[test]
fn late_and_repeated_packets_change_nothing_in_a_log_too_long_to_hold() {
    let recording = recording(1, 9000);
    let mut random = fastrand::Rng::with_seed(3);
    let mut timed = Vec::new();
    for (frame, packet) in recording.packets(0).into_iter().enumerate() {
        if frame % 9 == 0 {
            timed.push((frame + random.usize(..900), changed(&packet, 1, |id| id | 1)));
        }
        if frame % 9 != 0 || frame % 2 == 1 {
            timed.push((frame, packet));
        }
    }
    timed.sort_by_key(|(time, _)| *time);
    let packets: Vec<_> = timed.into_iter().map(|(_, packet)| packet).collect();
    let output = decode(log(&recording, &packets));
    assert_decodes(&output, &recording);
    assert_eq!(warnings(&output), [""; 0]);
    assert_eq!(full::<f64>(&output, "", "time_s")[0], 0.0);
    assert_eq!(full::<i32>(&output, "", "status")[16..19], [0, 1 << 18, 0]);
}

#[test]
fn a_packet_that_cannot_be_placed_is_reported() {
    let recording = recording(1, 5000);
    let mut packets = recording.packets(0);
    packets[5..].rotate_left(1);
    assert_eq!(warnings(&decode(log(&recording, &packets))), ["out-of-order", "gaps"]);
}

#[test]
fn a_gap_is_listed_and_never_bridged() {
    let recording = recording(1, 9);
    let mut packets = recording.packets(0);
    packets.drain(3..6);
    let output = decode(log(&recording, &packets));
    assert_eq!(full::<i32>(&output, "", "counter"), [1000, 1001, 1006, 1007, 1008]);
    assert_eq!(full::<f64>(&output, "", "time_s"), [0.0, 0.01, 0.06, 0.07, 0.08]);
    assert_eq!(full::<i32>(&output, "gaps", "counter"), [1001]);
    assert_eq!(full::<i64>(&output, "gaps", "lost"), [3]);
    assert_eq!(warnings(&output), ["gaps"]);
}

#[test]
fn clipping_is_flagged() {
    let recording = recording(1, 2);
    let mut packets = recording.packets(0);
    packets[2] = changed(&packets[2], 3 + 43, |flags| flags | 2);
    let output = decode(log(&recording, &packets));

    assert_eq!(full::<i32>(&output, "", "status"), [0, 1 << 9 | 1 << 19]);
}

#[test]
fn the_stations_own_messages_make_no_rows_and_a_silent_sensor_is_named() {
    let recording = recording(2, 3);
    let mut packets = recording.packets(0);
    packets.insert(2, data(MASTER, &[item(0x3010, &[0, 1, 0x8B, 0xCD])]));
    packets.insert(2, message(1, 0x98, &[0xFA; 15410]));
    let output = decode(log(&recording, &packets));
    assert_eq!(full::<i64>(&output, "sensors", "samples"), [3, 0]);
    assert_eq!(warnings(&output), ["no-samples"]);
    assert!(output.warnings[0].message.contains("00B400A1"));
}

#[test]
fn a_trigger_is_reported_and_is_not_a_sample() {
    let recording = recording(1, 3);
    let output = decode([recording.bytes(), data(1, &[item(0x4810, &[0; 8])])].concat());
    assert_eq!(full::<i64>(&output, "sensors", "samples"), [3]);
    assert_eq!(warnings(&output), ["unread"]);
}

#[test]
fn a_change_of_rate_is_refused() {
    let recording = recording(1, 3);
    let mut packets = recording.packets(0);
    packets.insert(2, Awinda { rate_hz: 60, ..recording.clone() }.header());
    assert_eq!(refusal(log(&recording, &packets)).code, "rate-changed");
}

#[test]
fn damage_costs_only_the_packets_that_it_touches() {
    let recording = recording(1, 9);
    let mut packets = recording.packets(0);
    packets[4][3] = 0xFF;
    packets[9].truncate(20);
    let output = decode(log(&recording, &packets));
    assert_eq!(full::<i32>(&output, "", "counter"), [1000, 1001, 1002, 1005, 1006, 1007]);
    assert_eq!(warnings(&output), ["damaged", "truncated", "gaps"]);
    assert_eq!(refusal(&recording.bytes()[..60]).code, "bad-configuration");
    survives_damage(&recording.bytes());
}

#[test]
fn messages_are_read_across_chunks() {
    let recording = recording(1, 40);
    let padded = |packet| [packet, message(1, 0x98, &[7; 60_000])].concat();
    let packets: Vec<_> = recording.packets(0).into_iter().map(padded).collect();
    assert_decodes(&decode(log(&recording, &packets)), &recording);
}
