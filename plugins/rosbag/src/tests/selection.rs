//! Choosing topics and times.

use super::*;

#[test]
fn times_count_from_the_earliest_message_with_or_without_an_index() {
    for mcap in [false, true] {
        let (bytes, ends) = counter(mcap, Compression::Lz4, &[3, 1, 5, 2, 4]);
        for bytes in [&bytes[..], &bytes[..ends[4]]] {
            for settings in [
                r#"{"start": 1, "end": 3}"#,
                r#"{"start": "2024-03-02T10:15:02+01:00", "end": "2024-03-02 09:15:04"}"#,
                r#"{"start": 0.5, "end": "2024-03-02T09:15:03.000000001Z"}"#,
            ] {
                let output = try_decode(bytes, settings).unwrap();
                assert_eq!(cells::<i64>(&output, "/n", "data"), [3, 2], "{settings}");
            }
        }
    }
}

#[test]
fn chunks_that_the_index_rules_out_are_not_read() {
    for mcap in [false, true] {
        let (mut bytes, ends) = counter(mcap, Compression::Lz4, &[0, 1, 2]);
        bytes[ends[0] - 2] ^= 1;
        let warned = |settings| warnings(&try_decode(&bytes, settings).unwrap()).join(" ");
        assert_eq!(warned("{}"), "damaged-chunk");
        assert_eq!(warned(r#"{"start": 1}"#), "");
        assert_eq!(warned(r#"{"start": 9}"#), "empty-range");
        assert_eq!(warned(r#"{"topics": ["/other"]}"#), "no-such-topic");
    }
}

#[test]
fn topics_are_chosen_by_name_or_pattern() {
    let mut bag = Bag::new(Compression::None);
    for name in ["/cam/left/raw", "/cam/right/info", "/imu", "/imu/raw"] {
        let topic = bag.topic(name, "p/E", "");
        bag.message(topic, 1, []);
    }
    let bytes = bag.finish();
    for (topics, tables) in [
        (r#"["imu"]"#, "/imu"),
        (r#"["/cam/*"]"#, "/cam/left/raw /cam/right/info"),
        (r#"["*/raw"]"#, "/cam/left/raw /imu/raw"),
        (r#"["/c*r*o", "*/imu"]"#, "/cam/right/info /imu"),
    ] {
        let output = try_decode(&bytes, &format!(r#"{{"topics": {topics}}}"#)).unwrap();
        assert_eq!(output.tables().join(" "), format!("{tables} topics"));
        assert_eq!(
            output.column::<i64>("topics", "messages").iter().flatten().count(),
            output.tables().len() - 1
        );
    }
}

#[test]
fn bad_times_are_refused_before_any_input_is_read() {
    for (settings, key) in [
        (r#"{"start": "2/3/2024"}"#, "start"),
        (r#"{"end": 1709370900}"#, "end"),
        (r#"{"start": 2, "end": 2}"#, "end"),
    ] {
        let problem = try_decode(b"", settings).unwrap_err();
        assert_eq!((&*problem.code, problem.place.as_deref()), ("bad-settings", Some(key)));
    }
}
