use fieldlake_sdk::Instant;
use tdms_writer::Stamp;

use super::*;

const START: i64 = 1_528_212_257_000_000_000;
const SECOND: i64 = 1_000_000_000;

fn wave(segment: Segment, name: &str, length: usize, start: i64, increment: f64) -> Segment {
    segment.channel("g", name, &vec![0.0; length]).waveform(Stamp(start), increment)
}

fn pair(start: i64, increment: f64) -> Recording {
    decode([wave(wave(Segment::new(), "a", 3, START, 1.0), "b", 2, start, increment)])
}

#[test]
fn multiplexed_channels_share_the_time_of_the_first_and_their_skew_is_kept() {
    let output = pair(START - 20_000, 1.0);
    assert_eq!(output.columns("g"), ["sample", "time_s", "time", "time_ns", "a", "b"]);
    assert_eq!(
        values::<i64>(&output, "time_ns"),
        [0, 1, 2].map(|second| START - 20_000 + second * SECOND)
    );
    assert_eq!(output.column::<i64>("channels", "skew_ns"), [Some(20_000), Some(0)]);
}

#[test]
fn channels_that_differ_in_start_or_rate_each_get_their_own_times() {
    for (start, increment) in [(START + SECOND / 10, 1.0), (START, 0.5)] {
        let output = pair(start, increment);
        assert!(!output.columns("g").contains(&"time"));
        assert_eq!(values::<f64>(&output, "a_time_s"), [0.0, 1.0, 2.0]);
        let second = start + (increment * 1e9) as i64;
        assert_eq!(output.column::<i64>("g", "b_time_ns"), [Some(start), Some(second), None]);
    }
}

#[test]
fn a_channel_with_no_timing_is_given_none() {
    let output = decode([wave(Segment::new(), "a", 2, START, 1.0).channel("g", "note", &["x"])]);
    assert_eq!(output.columns("g"), ["sample", "a_time_s", "a_time", "a_time_ns", "a", "note"]);
}

#[test]
fn there_is_no_wall_clock_without_a_real_start_and_no_time_without_an_increment() {
    let columns = |segment: Segment| decode([segment]).columns("g").join(" ");
    assert_eq!(
        columns(wave(Segment::new(), "a", 1, -2_082_844_800 * SECOND, 1.0)),
        "sample time_s a"
    );
    assert_eq!(
        columns(Segment::new().channel("g", "a", &[1]).with("wf_increment", 0.5)),
        "sample time_s a"
    );
    assert_eq!(columns(wave(Segment::new(), "a", 1, START, 0.0)), "sample a");
}

#[test]
fn a_spectrum_runs_along_frequency_and_not_time() {
    let output = decode([wave(Segment::new(), "a", 2, START, 0.5).with("wf_xunit_string", "Hz")]);
    assert_eq!(output.columns("g"), ["sample", "x", "a"]);
    assert_eq!(
        (values::<f64>(&output, "x"), output.first("g", "x").unit.as_deref()),
        (vec![0.0, 0.5], Some("Hz"))
    );
}

#[test]
fn times_include_the_offset_and_do_not_drift() {
    let output = decode([
        wave(Segment::new(), "a", 51_201, START, 1.0 / 5120.0).with("wf_start_offset", -1.0)
    ]);
    assert_eq!(values::<i64>(&output, "time_ns")[51_200], START + 9 * SECOND);
    assert_eq!(values::<Instant>(&output, "time")[1], Instant(START / 1000 - 1_000_000 + 195));
}

#[test]
fn a_start_restated_among_the_values_begins_a_new_block() {
    let block = |start| wave(Segment::new(), "a", 2, start, 1.0);
    let output = decode([block(START), block(START), block(START + 60 * SECOND)]);
    assert_eq!(values::<f64>(&output, "time_s"), [0.0, 1.0, 2.0, 3.0, 60.0, 61.0]);

    let backwards = decode([block(START), block(START - SECOND)]);
    assert_eq!(
        (backwards.columns("g"), warnings(&backwards)),
        (vec!["sample", "a"], vec!["timing-changed"])
    );

    let corrected =
        decode([block(START), Segment::new().object(&["g", "a"]).with("wf_increment", 2.0)]);
    assert_eq!(values::<f64>(&corrected, "time_s"), [0.0, 2.0]);
}
