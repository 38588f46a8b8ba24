//! ROS bags and MCAP files through the binary: synthetic ones, and real ones against the values of
//! an independent reader.

use rosbag_writer::{Bag, Compression, Frame, Mcap, Payload, RealSense, Stream};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::corpus::corpus;
use crate::site::Site;

#[test]
fn a_realsense_recording_and_an_mcap_file_need_no_settings() {
    let site = Site::new();
    let depth =
        Stream { sensor: 0, name: "Depth_0", encoding: "mono16", width: 2, height: 1, fps: 30 };
    let mut camera = RealSense::new(Compression::Lz4);
    camera.option(0, "Depth Units", 0.001, "Metres for each count");
    camera.frame(depth, Frame { time: 5, number: 7, pixels: &[1, 2, 3, 4], ..Frame::default() });
    camera.metadata(depth, 5, &[("system_time", "1709370900000.0"), ("Gain Level", "16")]);
    site.write("bird.bag", camera.bag.finish());
    let mut mcap = Mcap::new(Some(Compression::Zstd));
    let topic = mcap.topic("/topics", "std_msgs/msg/String", "string data");
    mcap.message(topic, 9, Payload::cdr(false).string("hello"));
    site.write("robot.mcap", mcap.finish());

    site.ingest(&[]).exits(0);
    let frame = "SELECT frame_number, encode(data, 'hex'), depth_unit, gain_level,
        date_part('year', wall_time) FROM rosbag_depth";
    assert_eq!(site.sql(frame), "7,01020304,0.001,16,2024");
    assert_eq!(site.sql("SELECT time_ns, data FROM rosbag_topics_topic"), "9,hello");
    assert_eq!(site.sql("SELECT sum(messages) FROM rosbag_topics"), "7");
}

#[test]
fn lying_lengths_and_endless_chunks_are_refused_in_little_memory() {
    let site = Site::new();
    let one_chunk = |compression| {
        let mut bag = Bag::new(compression);
        let topic = bag.topic("/n", "std_msgs/UInt32", "uint32 data");
        bag.message(topic, 1, [0; 4]);
        let bytes = bag.finish();
        let size = bytes.windows(5).position(|window| window == b"size=").unwrap() + 5;
        (bytes, size)
    };
    for (name, offset, lie) in
        [("size", 0, 200_000_000), ("huge", 0, u32::MAX), ("length", 4, u32::MAX)]
    {
        let (mut bytes, size) = one_chunk(Compression::Lz4);
        bytes[size + offset..][..4].copy_from_slice(&lie.to_le_bytes());
        site.write(&format!("{name}.bag"), bytes);
    }
    // Streams laid end to end are one chunk, here of 256 MiB.
    for compression in [Compression::Lz4, Compression::Bz2] {
        let (mut bytes, size) = one_chunk(compression);
        let packed = compression.pack(&vec![0; 1 << 18]).repeat(1 << 10);
        bytes.truncate(size + 4);
        bytes.extend((packed.len() as u32).to_le_bytes());
        bytes.extend(packed);
        site.write(&format!("{compression:?}.bag"), bytes);
    }
    site.ingest(&["--memory-limit", "32"])
        .exits(1)
        .says("5 failed")
        .says("claims 200000000 bytes and holds")
        .says("claims 4294967295 bytes")
        .says("does not end by byte");
    let endless = "SELECT count(*) FROM _inputs WHERE problems LIKE '%unpacks to more than%'";
    assert_eq!(site.sql(endless), "2");
}

fn query(site: &Site, sql: &str) -> Vec<Value> {
    serde_json::from_value(site.run(&["sql", sql, "--json"]).exits(0).json()).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The rows that one topic gave, as the end of a query.
fn rows_of(topic: &str, destination: &str, table: &str, input: &Value) -> String {
    let parts: Vec<&str> = topic.split('/').collect();
    let sensor = || parts[2].trim_start_matches("sensor_");
    let filter = match destination {
        "settings" => format!("sensor = {} AND name = '{}'", sensor(), parts[4].replace('_', " ")),
        "streams" | "intrinsics" | "extrinsics" => {
            format!("stream = '{}'", parts[3].trim_end_matches("_0").to_lowercase())
        }
        "device_info" if topic == "/file_version" => "key = 'File Version'".into(),
        "device_info" if parts.len() == 3 => "sensor IS NULL AND key != 'File Version'".into(),
        "device_info" => format!("sensor = {}", sensor()),
        _ if destination != topic && topic.ends_with("/metadata") => {
            "cardinality(metadata_keys) > 0".into()
        }
        _ => "true".into(),
    };
    format!("FROM {table} WHERE _input = {input} AND {filter}")
}

fn check_topic(site: &Site, listed: &Value, outputs: &[Value], expected: &Value, place: &str) {
    for key in ["type", "messages", "first_time_ns", "last_time_ns"] {
        assert_eq!(listed[key], expected[key], "{place}: {key}");
    }
    let Some(destination) = listed["destination"].as_str() else {
        return assert_eq!(expected["messages"], 0, "{place} has no table");
    };
    let (topic, input) = (text(&expected["topic"]), &listed["_input"]);
    let output =
        outputs.iter().find(|row| row["_input"] == *input && row["original"] == destination);
    let rows = rows_of(topic, destination, text(&output.unwrap()["table_name"]), input);
    let folded = destination != topic;
    let count = match folded && topic.ends_with("/metadata") {
        true => "sum(cardinality(metadata_keys))",
        false => "count(*)",
    };
    let mut cells = vec![format!("{count} AS messages")];
    if destination != "device_info" {
        cells.push("min(time_ns) AS first_time_ns, max(time_ns) AS last_time_ns".into());
    }
    let sums = expected["sums"].as_object().unwrap();
    cells.extend(sums.keys().map(|field| {
        let column = match &**field {
            "header.seq" if folded && topic.ends_with("/data") => "frame_number".into(),
            "data" if folded => "CAST(value AS REAL)".into(),
            _ => field.replace('.', "_"),
        };
        format!("sum(CAST({column} AS DOUBLE)) AS \"sum {field}\"")
    }));
    let found = query(site, &format!("SELECT {} {rows}", cells.join(", "))).remove(0);
    for (key, value) in found.as_object().unwrap() {
        match key.strip_prefix("sum ") {
            Some(field) => {
                let [found, sum] = [value, &sums[field]].map(|number| number.as_f64().unwrap());
                assert!(
                    (found - sum).abs() <= 1e-9 * sum.abs() + 1e-12,
                    "{place}: {key} is {found}"
                );
            }
            None => assert_eq!(*value, expected[key], "{place}: {key}"),
        }
    }
    if !expected["image"].is_null() {
        let sql = format!(
            "SELECT encoding, width, height, encode(data, 'hex') AS pixels {rows} ORDER BY time_ns LIMIT 1"
        );
        let frame = query(site, &sql).remove(0);
        let digest = hex::encode(Sha256::digest(hex::decode(text(&frame["pixels"])).unwrap()));
        let [encoding, width, height] = ["encoding", "width", "height"].map(|key| &frame[key]);
        let found = json!({"encoding": encoding, "width": width, "height": height, "first_frame_sha256": digest});
        assert_eq!(found, expected["image"], "{place}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_bag_agrees_with_its_expected_values() {
    let (site, folder) = (Site::new(), corpus("rosbag"));
    let expected: Value =
        serde_json::from_slice(&std::fs::read(format!("{folder}/expected.json")).unwrap()).unwrap();
    site.run(&["ingest", &folder]).exits(1).says(" 1 failed").says("ROS bag of version 1.2");
    let inputs = query(&site, "SELECT _input, sha256, status, problems FROM _inputs");
    let outputs = query(&site, "SELECT _input, original, table_name FROM _outputs");
    let topics = query(&site, "SELECT * FROM rosbag_topics");
    let files = expected["files"].as_array().unwrap();
    assert_eq!(files.len(), inputs.len());
    for file in files {
        let name = text(&file["file"]);
        let input = inputs.iter().find(|input| input["sha256"] == file["sha256"]).unwrap();
        assert_eq!(input["status"] == "delivered", name != "old_v1_2.bag", "{name}");
        let problems = input["problems"].to_string();
        let unfinished =
            ["truncated", "unindexed", "unclosed"].iter().any(|word| name.contains(word));
        assert_eq!(problems.contains("truncated-recording"), unfinished, "{name}: {problems}");
        assert!(!problems.contains("undecoded"), "{name}: {problems}");

        let listed: Vec<&Value> =
            topics.iter().filter(|row| row["_input"] == input["_input"]).collect();
        let described = file["topics"].as_array().unwrap();
        assert_eq!(
            *file.get("topic_count").unwrap_or(&json!(described.len())),
            listed.len(),
            "{name}"
        );
        for topic in described {
            let place = format!("{name} {}", topic["topic"]);
            let row = listed.iter().find(|row| row["topic"] == topic["topic"]).expect(&place);
            check_topic(&site, row, &outputs, topic, &place);
        }
    }
}
