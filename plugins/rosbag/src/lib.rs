//! ROS 1 bags, RealSense recordings and ROS 2 MCAP files: which of them a file is.
//!
//! `bag` and `mcap` walk a container and tell a `Sink` of its channels and messages. `topics` is
//! the sink that sends each message to a `table`, whose `plan` is compiled from a `definition`.

mod bag;
mod container;
mod cursor;
mod definition;
mod field;
mod frames;
mod mcap;
mod names;
mod plan;
mod realsense;
mod selection;
mod steps;
mod table;
#[cfg(test)]
mod tests;
mod topics;
mod unpack;

use fieldlake_sdk::{Confidence, Decoder, Input, Output, Problem, Result, by_extension};

use crate::container::Sink;
use crate::selection::{Beginning, Selection, Settings};
use crate::topics::Topics;

pub struct Rosbag;
fieldlake_sdk::export_decoder!(Rosbag);

const TABLES: &[(&str, &str)] = &[
    (
        "TOPIC",
        "One for each topic with messages, in the file's order: the times, and the message's \
         fields. A RealSense recording has one for each stream instead, and its calibration and \
         settings.",
    ),
    (
        "topics",
        "A row for each topic: `topic`, `type`, `encoding`, `messages`, `first_time_ns`, \
         `last_time_ns`, `destination`, `definition`, and `definition_bytes` if that is not text.",
    ),
    (
        "raw_messages",
        "A row for each message that did not fit its definition: `topic`, `time_ns`, `reason`, \
         `data`.",
    ),
    (
        "attachments",
        "A row for each MCAP attachment: `time_ns`, `create_time_ns`, `name`, `media_type`, \
         `data`.",
    ),
    ("file_metadata", "A row for each key in an MCAP metadata record: `name`, `key`, `value`."),
];

impl Decoder for Rosbag {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;
    const EXTENSIONS: &[&str] = &["bag", "active", "mcap", "db3"];

    fn probe(name: &str, head: &[u8]) -> Confidence {
        if head.starts_with(bag::MAGIC) || head.starts_with(mcap::MAGIC) {
            return Confidence::Certain;
        }
        let name = name.to_ascii_lowercase();
        by_extension(name.strip_suffix(".active").unwrap_or(&name), &["bag", "mcap", "db3"])
    }

    fn decode(settings: Settings, input: &mut Input, output: &mut Output) -> Result<()> {
        let mut selection = Selection::new(settings)?;
        let read = reader(input.bytes_at(0, 64))?;
        if selection.counts_from_beginning() {
            let mut beginning = Beginning::default();
            read(input, &mut beginning)?;
            selection.begin_at(beginning);
        }
        let mut topics = Topics::new(selection, output);
        read(input, &mut topics)?;
        topics.finish()
    }
}

type Reader = fn(&mut Input, &mut dyn Sink) -> Result<()>;

fn reader(head: &[u8]) -> Result<Reader> {
    let unsupported = |what: &str| Problem::new("unsupported-format", format!("this is {what}"));
    let other = |what: &str| Problem::new("not-a-bag", what);
    Err(match head {
        _ if head.starts_with(bag::MAGIC) => return Ok(bag::read),
        _ if head.starts_with(mcap::MAGIC) => return Ok(mcap::read),
        [] => other("the file is empty"),
        _ if bag::MAGIC.starts_with(head) || mcap::MAGIC.starts_with(head) => {
            other("the file ends within its first line")
        }
        _ if head.starts_with(b"#ROS") => {
            let line = String::from_utf8_lossy(head);
            let line = line.lines().next().unwrap_or_default();
            let version = line.split_once(" V").map_or(line, |(_, version)| version);
            unsupported(&format!("a ROS bag of version {version:.8}, and only 2.0 is read"))
                .hint("convert it with `rosbag fix OLD.bag NEW.bag`")
        }
        _ if head.starts_with(b"SQLite format 3\0") => {
            unsupported("an SQLite database, such as a ROS 2 .db3 recording, which is not read")
                .hint("convert a recording to MCAP with `ros2 bag convert` or `mcap convert`")
        }
        _ if head.starts_with(unpack::ZSTD_MAGIC) => {
            unsupported("a file compressed whole with zstd").hint("unpack it with `zstd -d`")
        }
        _ if head.starts_with(b"version https://git-lfs") => {
            other("this is a Git LFS pointer, not the recording").hint("run `git lfs pull`")
        }
        _ => other("the file starts like neither a ROS bag nor an MCAP file").at_byte(0),
    })
}
