//! Logs of wired sensors.

use fieldlake_sdk::{Instant, Values};
use mtb_writer::{MASTER, configuration, data, item, message, reals};

use super::*;
use crate::catalog::BATCH_ROWS;

fn log(packets: impl IntoIterator<Item = Vec<Vec<u8>>>) -> Vec<u8> {
    let packets = packets.into_iter().flat_map(|items| data(MASTER, &items));
    configuration(0x8000_40D2, 0, START, &[0x8000_40D2]).into_iter().chain(packets).collect()
}

fn timed(counter: u16, ticks: u32) -> Vec<Vec<u8>> {
    let acc = reals(0x4020, &[0.0, 0.0, 9.75]);
    vec![item(0x1020, &counter.to_be_bytes()), item(0x1060, &ticks.to_be_bytes()), acc]
}

#[test]
fn all_four_number_formats_are_read() {
    let output =
        decode(log((0..4).map(|format| vec![reals(0x4020 | format, &[-1.25, 0.5, 300.0])])));
    assert_eq!(full::<f64>(&output, "", "acc_x"), [-1.25; 4]);
    assert_eq!(full::<f64>(&output, "", "acc_z"), [300.0; 4]);
    assert_eq!(full::<str>(&output, "sensors", "sensor"), ["00800040D2"]);
    let by_hand = decode(log([vec![item(0x0812, &[0xC0, 0, 0, 0, 0xFF, 0xFE])]]));
    assert_eq!(full::<f64>(&by_hand, "", "temperature"), [-1.25]);
}

#[test]
fn floats_stay_float32_unless_their_quantity_ever_comes_in_another_format() {
    let packet = |acc| vec![reals(acc, &[0.1; 3]), reals(0x8020, &[0.1; 3])];
    let rows = 2 * BATCH_ROWS;
    let output = decode(log(std::iter::repeat_n(0x4020, rows).chain([0x4023]).map(packet)));
    let acc = full::<f64>(&output, "", "acc_x");
    assert_eq!((&acc[..rows], acc[rows]), (&vec![f64::from(0.1f32); rows][..], 0.1));
    assert_eq!(full::<f32>(&output, "", "gyr_x"), vec![0.1; rows + 1]);
    assert_eq!(output.first("", "acc_x").values, Values::Float64(Vec::new()));
    assert_eq!(output.first("", "gyr_x").values, Values::Float32(Vec::new()));
}

#[test]
fn float32_items_keep_their_rows_however_they_come_and_go() {
    let mut random = fastrand::Rng::with_seed(1);
    for (id, parts, name) in [
        (0x0810, 1, "temperature"),
        (0x4020, 3, "acc_z"),
        (0x2010, 4, "quat_z"),
        (0x2020, 9, "mat_33"),
    ] {
        let mut value = || if random.usize(..9) == 0 { f32::NAN } else { random.f32() };
        let rows: Vec<Vec<f32>> = (0..BATCH_ROWS + 77)
            .map(|row| (0..row * row / 7 % 3).map(|_| value()).collect())
            .collect();
        let item = |last: &f32| reals(id, &[vec![0.5; parts - 1], vec![f64::from(*last)]].concat());
        let output = decode(log(rows.iter().map(|row| row.iter().map(item).collect())));
        let expected = rows.iter().map(|row| row.last().copied().filter(|last| !last.is_nan()));
        assert_eq!(output.column::<f32>("", name), expected.collect::<Vec<_>>(), "{name}");
    }
}

#[test]
fn pressure_and_angles_that_are_worked_out_keep_their_digits() {
    let stored = || vec![reals(0x2030, &[0.1; 3]), item(0x3010, &16_777_217u32.to_be_bytes())];
    assert_eq!(full::<f32>(&decode(log([stored()])), "", "yaw"), [0.1]);
    let output = decode(log([stored(), vec![reals(0x2010, &[0.25, 0.0, 0.0, 0.75])]]));
    let yaw = full::<f64>(&output, "", "yaw");
    assert_eq!(yaw[0], f64::from(0.1f32));
    assert!((yaw[1] - 3f64.atan2(-1.0).to_degrees()).abs() < 1e-12);
    assert_eq!(output.column::<f64>("", "pressure"), [Some(16_777_217.0), None]);
}

#[test]
fn time_runs_on_through_wraps_and_gaps() {
    let packets = [(65534, u32::MAX - 149), (65535, u32::MAX - 49), (0, 50), (4, 450)];
    let output = decode(log(packets.map(|(counter, ticks)| timed(counter, ticks))));
    assert_eq!(full::<f64>(&output, "", "time_s"), [0.0, 0.01, 0.02, 0.06]);
    assert_eq!(full::<f64>(&output, "sensors", "rate_hz"), [100.0]);
    assert_eq!(full::<f64>(&output, "gaps", "time_s"), [0.02]);
    assert_eq!(full::<i64>(&output, "gaps", "lost"), [3]);
    assert_eq!(warnings(&output), ["gaps"]);
}

#[test]
fn a_rate_need_not_be_a_whole_number_of_ticks() {
    let output = decode(log((0..1200).map(|n| timed(n, u32::from(n) * 10_000 / 120))));
    assert_eq!(full::<f64>(&output, "sensors", "rate_hz"), [120.0]);
    assert_eq!(full::<f64>(&output, "", "time_s")[1080], 9.0);
    assert_eq!(warnings(&output), [""; 0]);
}

#[test]
fn items_may_come_and_go() {
    let (sine, cosine) = 15f64.to_radians().sin_cos();
    let mut packets = [timed(0, 0), timed(1, 100), timed(2, 200)];
    packets[1].push(reals(0x2017, &[cosine, sine, 0.0, 0.0]));
    packets[1].push(item(0x7010, &[0; 94]));
    packets[1].push(item(0x1010, &[0, 0, 0x07, 0xD0, 0x07, 0xE8, 3, 2, 11, 1, 9, 7]));
    packets[2].push(item(0x1010, &[0, 0, 0, 0, 0x07, 0xB2, 1, 1, 0, 0, 9, 0]));
    let output = decode(log(packets));
    let roll: Vec<_> =
        output.column::<f64>("", "roll").iter().map(|roll| roll.map(f64::round)).collect();
    assert_eq!(roll, [None, Some(30.0), None]);
    assert_eq!(
        output.column::<Instant>("", "utc"),
        [None, Some(Instant(1_709_377_269_000_002)), None]
    );
    assert_eq!(full::<str>(&output, "sensors", "coordinates"), ["NED"]);
    assert_eq!(output.warnings[0].message, "skipped the items with data id 0x7010");
}

#[test]
fn formats_that_cannot_be_read_are_refused_by_name() {
    let legacy = [log([]), message(MASTER, 0x32, &[0; 36])].concat();
    assert!(refusal(legacy).message.contains("legacy MTData"));
    let only = |id| log([vec![item(0x1020, &[0, 1]), item(id, &[0; 20])]]);
    assert!(refusal(only(0xA010)).message.contains("raw sensor readings"));
    assert!(refusal(only(0xC820)).message.contains("full snapshots"));
    assert_eq!(refusal(only(0x4020)).message, "item 0x4020 (acc_x) cannot have 20 bytes");
    assert_eq!(refusal("").code, "empty");
    assert_eq!(refusal("a,b\n1,2\n").code, "not-xsens");
}

#[test]
fn damage_never_causes_a_panic() {
    survives_damage(&log((0..20).map(|n| timed(n, u32::from(n) * 100))));
}
