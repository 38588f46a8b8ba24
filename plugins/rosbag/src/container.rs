//! What bags and MCAP files have in common: channels, messages, an index, and ways to be damaged.

use std::ops::RangeInclusive;
use std::rc::Rc;

use fieldlake_sdk::{Column, Input, Problem, Result};

/// The most bytes in a record, packed or unpacked. A message must fit in one of the host's batches.
pub const MAX_RECORD: usize = 240 << 20;

/// A ROS 1 connection or an MCAP channel.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Channel {
    pub topic: String,
    /// Of its messages, such as `ros1`, `cdr` or `json`.
    pub encoding: String,
    pub schema: Rc<Schema>,
    /// Whether its messages have a publish time and a sequence number, as in MCAP.
    pub published: bool,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Schema {
    pub name: String,
    /// Such as `ros1msg`, `ros2msg` or `protobuf`.
    pub language: String,
    pub definition: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub channel: u32,
    /// Nanoseconds, as are all times here.
    pub time: i64,
    pub publish_time: i64,
    pub sequence: u32,
    pub data: &'a [u8],
}

/// What an index says of a chunk.
pub struct Contents {
    pub times: RangeInclusive<i64>,
    /// Empty if it does not say.
    pub channels: Vec<u32>,
}

pub trait Sink {
    /// Whether a chunk is worth reading.
    fn wants(&mut self, chunk: &Contents) -> bool;
    fn message(&mut self, message: Message);
    /// A channel may be announced more than once.
    fn channel(&mut self, _id: u32, _channel: Channel) {}
    /// Rows for a side table, from records that are not messages.
    fn aside(&mut self, _table: &'static str, _columns: Vec<Column>) {}
    /// Some of the file could not be read.
    fn damage(&mut self, _problem: Problem) {}
}

/// A record's data. The same read fetches the headers that follow, which saves a read of its own.
pub fn body(input: &mut Input, start: u64, length: u64) -> Result<&[u8]> {
    if length > MAX_RECORD as u64 {
        return Err(too_large(length, start));
    }
    let bytes = input.bytes_at(start, length as usize + (8 << 10));
    Ok(&bytes[..bytes.len().min(length as usize)])
}

pub fn too_large(length: u64, at: u64) -> Problem {
    let limit = MAX_RECORD >> 20;
    malformed(&format!("a record claims {length} bytes, and the most is {limit} MiB"), at)
}

pub fn malformed(what: &str, at: u64) -> Problem {
    Problem::new("malformed-record", what)
        .at_byte(at)
        .hint("the file is damaged; look for another copy")
}

/// The recording stops short; `lost` bytes from `at` on make no whole message or chunk.
pub fn unfinished(how: &str, at: u64, lost: u64) -> Problem {
    let loss = match lost {
        0 => "every message in the file was read, and any that came later are lost".into(),
        _ => format!("its last {lost} bytes are incomplete and are lost; all before them was read"),
    };
    Problem::new("truncated-recording", format!("the recording {how}: {loss}")).at_byte(at)
}
