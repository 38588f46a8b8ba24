//! From definitions and messages to tables and columns.

use fieldlake_sdk::{Instant, Role};
use rosbag_writer::definition;

use super::*;

#[test]
fn record_time_and_stamp_are_separate_and_exact() {
    let header = ("std_msgs/msg/Header", "uint32 seq\r\ntime stamp\r\nstring frame_id");
    let text = definition("Header header # a=b\nstring S=a # b\nint8 K\nduration wait", &[header]);
    let mut message = Payload::ros1();
    message.u32(7).time(START - 1).string("map").number(&[255]).u32(-2i32 as u32).u32(5);
    let output = decode(&bag_of(&text, &[&message]));
    assert_eq!(
        output.columns("/t").join(" "),
        "time_ns time header_seq header_stamp_ns header_stamp header_frame_id k wait_ns"
    );
    assert_eq!(cells::<i64>(&output, "/t", "time_ns"), [START as i64]);
    assert_eq!(cells::<i64>(&output, "/t", "header_stamp_ns"), [START as i64 - 1]);
    assert_eq!(cells::<Instant>(&output, "/t", "header_stamp"), [Instant(START as i64 / 1000 - 1)]);
    assert_eq!(cells::<i8>(&output, "/t", "k"), [-1]);
    assert_eq!(cells::<i64>(&output, "/t", "wait_ns"), [-1_999_999_995]);
}

#[test]
fn fields_that_flatten_alike_keep_distinct_names() {
    let text = definition("A a\nbool a_b\nbool time\nbool A_B", &[("pkg/A", "bool b")]);
    let output = decode(&bag_of(&text, &[Payload::ros1().u32(0)]));
    assert_eq!(output.columns("/t"), ["time_ns", "time", "a_b", "a_b_2", "message_time", "a_b_3"]);
}

#[test]
fn connections_share_a_table_only_if_they_share_a_definition() {
    let mut bag = Bag::new(Compression::None);
    for (topic, kind, text) in [
        ("/a", "p/A", "uint32 n"),
        ("/a", "p/A", "uint32 n"),
        ("/a", "p/B", "float32 x"),
        ("/topics", "p/A", "uint32 n"),
    ] {
        let connection = bag.topic(topic, kind, text);
        bag.message(connection, u64::from(9 - connection), [0; 4]);
    }
    bag.topic("/silent", "p/A", "uint32 n");
    let output = decode(&bag.finish());
    assert_eq!(output.tables(), ["/a", "/a p/B", "/topics topic", "topics"]);
    assert_eq!((&*output.headings[0].name, output.headings[0].role), ("topics", Role::Side));
    assert_eq!(cells::<str>(&output, "topics", "topic"), ["/a", "/a", "/silent", "/topics"]);
    assert_eq!(cells::<i64>(&output, "topics", "messages"), [2, 1, 0, 1]);
    assert_eq!(output.column::<i64>("topics", "first_time_ns"), [Some(8), Some(7), None, Some(6)]);
}

#[test]
fn a_broken_definition_keeps_its_bytes() {
    let chain = |line: &str, count| {
        let section = |n: usize| {
            format!("\n===\nMSG: pkg/N{n}\n{}", line.replace('$', &format!("N{}", n + 1)))
        };
        format!(
            "N0 a{}\n===\nMSG: pkg/N{count}\nbool b",
            (0..count).map(section).collect::<String>()
        )
    };
    for (text, why) in [
        ("Missing m".into(), "lacks the type pkg/Missing"),
        ("uint32".into(), "unreadable line"),
        ("uint32[x] a".into(), "unreadable line"),
        ("T[] children".into(), "contains itself"),
        ("float64[4000000000] a".into(), "fixed arrays"),
        (chain("$ a\n$ b", 40), "fields"),
        (chain("$ a", 100), "types nest"),
        (chain("$[] a", 9), "arrays nest"),
    ] {
        let output = decode(&bag_of(&text, &[Payload::ros1().u32(1)]));
        assert_eq!(cells::<[u8]>(&output, "/t", "raw"), [[1, 0, 0, 0]]);
        assert!(output.warnings[0].message.contains(why), "{:?}", output.warnings);
    }
}

#[test]
fn a_message_that_does_not_fit_is_kept_and_spares_its_neighbours() {
    let message = |names: &[&[u8]], count: u32| {
        let mut message = Payload::ros1();
        names
            .iter()
            .fold(message.string(names[0]).u32(count), |message, name| message.string(name));
        message
    };
    let all = [
        message(&[b"a"], 1),
        message(&[b"short", b"b"], u32::MAX),
        message(&[b"long", b"c"], 1),
        message(&[b"d\xff"], 1),
    ];
    let output = decode(&bag_of("string first\nstring[] names", &all.each_ref()));
    assert_eq!(cells::<str>(&output, "/t", "first"), ["a", "d\u{fffd}"]);
    assert_eq!(cells::<str>(&output, "/t", "names"), ["a", "d\u{fffd}"]);
    assert_eq!(
        cells::<[u8]>(&output, "raw_messages", "data"),
        all.each_ref().map(AsRef::as_ref)[1..]
    );
    assert_eq!(warnings(&output), ["undecoded-messages", "undecoded-messages", "not-utf8"]);
}

#[test]
fn an_array_of_empty_messages_is_its_length() {
    let text = definition("E[] marks\nE[4000000000] fixed", &[("pkg/E", "int8 ONLY=1")]);
    let output = decode(&bag_of(&text, &[Payload::ros1().u32(u32::MAX)]));
    assert_eq!(cells::<i64>(&output, "/t", "marks_count"), [i64::from(u32::MAX)]);
}

#[test]
fn ros_2_bounds_defaults_and_compressed_messages_are_read() {
    let text = "string<=8 s \"a=b\"\nbyte b 200\nstring<=2[<=3] names [\"x\"]\nint8 C = 1";
    let mut mcap = Mcap::new(None);
    let topic = mcap.topic("/t", "pkg/msg/T", text);
    let mut message = Payload::cdr(false);
    message.string("hi").number(&[200]).u32(0);
    mcap.message(topic, 10, &message);
    mcap.message(topic, 20, Compression::Zstd.pack(message.as_ref()));
    let output = decode(&mcap.finish());
    assert_eq!(cells::<str>(&output, "/t", "s"), ["hi"; 2]);
    assert_eq!(cells::<i16>(&output, "/t", "b"), [200; 2]);
    assert_eq!(cells::<i64>(&output, "/t", "publish_time_ns"), [9, 19]);
    assert_eq!(cells::<i64>(&output, "/t", "sequence"), [0, 1]);
    assert_eq!(warnings(&output), [""; 0]);
}

#[test]
fn other_encodings_attachments_and_metadata_are_kept() {
    let mut mcap = Mcap::new(Some(Compression::Zstd));
    let topic = mcap.channel("/p", "protobuf", "a.B", "protobuf", &[0xFF, 1]);
    mcap.message(topic, 1, [8, 1]);
    mcap.attachment("calibration.yaml", "text/yaml", 1, b"fx: 1");
    mcap.metadata("robot", &[["name", "husky"], ["site", "barn"]]);
    let output = decode(&mcap.finish());
    assert_eq!(cells::<[u8]>(&output, "/p", "raw"), [[8, 1]]);
    assert_eq!(cells::<[u8]>(&output, "topics", "definition_bytes"), [[0xFF, 1]]);
    assert_eq!(cells::<[u8]>(&output, "attachments", "data"), [b"fx: 1"]);
    assert_eq!(cells::<str>(&output, "file_metadata", "value"), ["husky", "barn"]);
    assert_eq!(warnings(&output), ["undecoded-topic"]);
}

#[test]
fn many_topics_share_one_budget_of_memory() {
    let mut bag = Bag::new(Compression::None);
    let topics: Vec<u32> =
        (0..100).map(|n| bag.topic(&format!("/{n}"), "p/B", "uint8[] data")).collect();
    for round in 0..2 {
        topics
            .iter()
            .for_each(|&topic| bag.message(topic, 1, Payload::ros1().bytes(&vec![round; 200_000])));
    }
    let output = decode(&bag.finish());
    // No topic fills a batch, so only the budget can have split this one.
    assert_eq!(output.batches.iter().filter(|(name, _)| name == "/99").count(), 2);
    assert_eq!(cells::<[u8]>(&output, "/99", "data"), [[0; 200_000], [1; 200_000]]);
}

#[test]
fn linked_lz4_blocks_refer_to_those_before() {
    let data: Vec<u8> = (0..200_000).map(|n| (n % 251) as u8).collect();
    let mut mcap = Mcap::new(Some(Compression::Lz4Linked));
    let topic = mcap.topic("/t", "p/msg/B", "byte[] data");
    mcap.message(topic, 1, Payload::cdr(false).bytes(&data));
    assert_eq!(cells::<[u8]>(&decode(&mcap.finish()), "/t", "data"), [data]);
}
