use fieldlake_sdk::{Instant, Role};
use tdms_writer::{Coded, Scaler, Stamp};

use super::*;

fn extended(negative: bool, exponent: u16, mantissa: u64) -> Coded<11> {
    let top = exponent | u16::from(negative) << 15;
    Coded(vec![[&mantissa.to_le_bytes()[..], &top.to_le_bytes()].concat()])
}

#[test]
fn every_type_reads_in_both_byte_orders_and_both_layouts() {
    for (big_endian, interleaved) in [(false, false), (false, true), (true, false), (true, true)] {
        let complex = |re: f32, im: f32| {
            Coded::<0x08_000C>(vec![re.to_le_bytes().into(), im.to_le_bytes().into()])
        };
        let with_unit = |value: f64| Coded::<0x1A>(vec![value.to_le_bytes().into()]);
        let output = decode([Segment::new()
            .big_endian(big_endian)
            .interleaved(interleaved)
            .channel("g", "i8", &[i8::MIN, 1])
            .channel("g", "u8", &[u8::MAX, 1])
            .channel("g", "u16", &[u16::MAX, 1])
            .channel("g", "u32", &[u32::MAX, 1])
            .channel("g", "i64", &[i64::MIN, 1])
            .channel("g", "u64", &[u64::MAX, 1])
            .channel("g", "f32", &[0.1f32, f32::INFINITY])
            .channel("g", "unit", &[with_unit(0.1), with_unit(-2.0)])
            .channel(
                "g",
                "f80",
                &[extended(true, 16384, 3 << 62), extended(false, 0x7FFF, 1 << 63)],
            )
            .channel("g", "flag", &[true, false])
            .channel("g", "z", &[complex(1.0, 2.0), complex(3.0, 4.0)])
            .channel("g", "when", &[Stamp(1_500_000_000_123_456_789), Stamp(-1)])]);
        assert_eq!(values::<i8>(&output, "i8"), [i8::MIN, 1]);
        assert_eq!(values::<i16>(&output, "u8"), [255, 1]);
        assert_eq!(values::<i32>(&output, "u16"), [65_535, 1]);
        assert_eq!(values::<i64>(&output, "u32"), [u32::MAX.into(), 1]);
        assert_eq!(values::<i64>(&output, "i64"), [i64::MIN, 1]);
        assert_eq!(values::<u64>(&output, "u64"), [u64::MAX, 1]);
        assert_eq!(values::<f32>(&output, "f32"), [0.1, f32::INFINITY]);
        assert_eq!(values::<f64>(&output, "unit"), [0.1, -2.0]);
        assert_eq!(values::<f64>(&output, "f80"), [-3.0, f64::INFINITY]);
        assert_eq!(values::<bool>(&output, "flag"), [true, false]);
        assert_eq!(
            [values::<f32>(&output, "z_re"), values::<f32>(&output, "z_im")],
            [[1.0, 3.0], [2.0, 4.0]]
        );
        assert_eq!(
            values::<Instant>(&output, "when"),
            [Instant(1_500_000_000_123_456), Instant(-1)]
        );
        assert_eq!(values::<i64>(&output, "when_ns"), [1_500_000_000_123_456_789, -1]);
    }
}

#[test]
fn a_lone_text_channel_ignores_the_interleaved_flag() {
    let output = decode([Segment::new().interleaved(true).channel("g", "t", &["ab", "", "c"])]);
    assert_eq!(values::<str>(&output, "t"), ["ab", "", "c"]);
}

#[test]
fn a_short_last_chunk_cuts_each_channel_in_proportion() {
    let whole = Segment::new().channel("g", "a", &[1, 2, 3, 4]).channel("g", "b", &[5i16, 6]);
    let short = Segment::new().without_metadata().unlisted(&[7, 8]).unlisted(&[9i16]);
    let output = decode([whole, short]);
    assert_eq!(values::<i32>(&output, "a"), [1, 2, 3, 4, 7, 8]);
    assert_eq!(values::<i16>(&output, "b"), [5, 6, 9]);
    assert_eq!(warnings(&output), [""; 0]);
}

#[test]
fn daqmx_buffers_may_differ_in_length_and_lines_count_in_bits() {
    let scaler = |code, buffer, offset| [Scaler { code, buffer, offset, id: 0 }];
    let output = decode([Segment::new()
        .daqmx(["g", "a"], false, 2, &scaler(3, 0, 1), &[3, 2])
        .daqmx(["g", "line9"], true, 3, &scaler(2, 1, 9), &[3, 2])
        .raw(&[0xEE, 1, 0, 0xEE, 0xFF, 0xFF])
        .raw(&[0, 0b10, 0xFF, 0b01, 0, 0b11])]);
    assert_eq!(output.column::<i16>("g", "a"), [Some(1), Some(-1), None]);
    assert_eq!(values::<i16>(&output, "line9"), [1, 0, 1]);
}

#[test]
fn names_may_hold_quotes_and_slashes_and_never_take_each_others_place() {
    let output = decode([Segment::new()
        .channel("it's a/b", "'/'", &[1])
        .channel("Channels", "x", &[2])
        .channel("g", "Time", &[3])
        .waveform(Stamp(0), 1.0)
        .channel("g", "sample", &[4])
        .waveform(Stamp(0), 1.0)]);
    assert_eq!(output.column::<i32>("it's a/b", "'/'"), [Some(1)]);
    assert_eq!(output.column::<i32>("Channels group", "x"), [Some(2)]);
    assert_eq!(
        output.columns("g"),
        ["wf_sample", "time_s", "wf_time", "time_ns", "Time", "sample"]
    );
}

#[test]
fn the_side_tables_list_every_channel_and_the_last_value_of_every_property() {
    let first = Segment::new().object(&[]).with("Title", "old").with("at", Stamp(1_000_000_001));
    let first = first
        .object(&["g"])
        .with("gain", 0.1f32)
        .channel("g", "a", &[1u16])
        .with("unit_string", "V");
    let output =
        decode([first, Segment::new().object(&[]).with("Title", "new").object(&["g", "empty"])]);
    let text = |table, column| output.column::<str>(table, column);
    assert_eq!(text("channels", "channel"), [Some("a"), Some("empty")]);
    assert_eq!(text("channels", "type"), [Some("uint16"), Some("void")]);
    assert_eq!(text("channels", "unit"), [Some("V"), None]);
    assert_eq!(text("properties", "group_name"), [None, None, Some("g"), Some("g")]);
    assert_eq!(text("properties", "channel"), [None, None, None, Some("a")]);
    assert_eq!(
        text("properties", "value"),
        ["new", "1970-01-01T00:00:01.000000001Z", "0.1", "V"].map(Some)
    );
    assert_eq!(output.first("g", "a").unit.as_deref(), Some("V"));
    assert!(output.headings.iter().all(|heading| heading.role == Role::Side));
}

#[test]
fn signal_express_groups_lose_their_date_and_previews_stay_apart() {
    for date in ["06/05/2018 11:24:15 AM", "2019-01-31 07:00:01"] {
        let group = |part: &str| format!("{date} - Plate - Left - {part}");
        let segment = Segment::new()
            .channel(&group("All Data"), "a", &[1.0, 9.0, 4.0])
            .channel(&group("Decimated Data_Level1"), "a", &[1.0, 9.0])
            .object(&[&group("Decimated Data_Level2"), "a"]);
        let bytes = segment.bytes();
        let output = try_decode(&bytes).unwrap();
        assert_eq!(output.tables(), ["channels", "properties", "Plate - Left", "previews"]);
        assert_eq!(output.column::<f64>("Plate - Left", "a"), [1.0, 9.0, 4.0].map(Some));
        assert_eq!(output.column::<f64>("previews", "value"), [1.0, 9.0].map(Some));
        assert_eq!(output.column::<i32>("channels", "preview_level"), [None, Some(1), Some(2)]);
        let without =
            fieldlake_sdk::testing::decode::<crate::Tdms>("", &bytes, r#"{"previews": false}"#);
        assert_eq!(without.unwrap().tables(), ["channels", "properties", "Plate - Left"]);
    }
}

#[test]
fn long_channels_come_in_several_batches_however_they_lie() {
    let count = |length: i32| (0..length).collect::<Vec<_>>();
    let texts: Vec<String> = (0..1000).map(|number| number.to_string()).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let output = decode([
        Segment::new().channel("g", "long", &count(150_000)),
        Segment::new().interleaved(true).channel("g", "a", &count(70_000)).channel(
            "h",
            "b",
            &count(70_000),
        ),
        Segment::new().channel("h", "text", &texts),
    ]);
    assert!(output.batches.iter().filter(|(table, _)| table == "g").count() > 1);
    assert_eq!(values::<i32>(&output, "long"), count(150_000));
    assert_eq!(values::<i32>(&output, "a"), count(70_000));
    assert_eq!(values::<i64>(&output, "sample"), (0..150_000).collect::<Vec<_>>());
    assert_eq!(output.column::<str>("h", "text").into_iter().flatten().collect::<Vec<_>>(), texts);
}

#[test]
fn an_empty_write_of_another_type_changes_nothing() {
    let empty = || Segment::new().channel::<f64>("g", "a", &[]);
    let output = decode([empty(), Segment::new().channel("g", "a", &[1]), empty()]);
    assert_eq!(values::<i32>(&output, "a"), [1]);
}
