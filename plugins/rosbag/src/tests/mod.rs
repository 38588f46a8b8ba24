//! The decoder on synthetic files, and the few steps that the tests share.

mod damage;
mod messages;
mod random;
mod realsense;
mod selection;

use fieldlake_sdk::testing::{self, Recording};
use fieldlake_sdk::{Result, Value};
use rosbag_writer::{Bag, Compression, Mcap, Payload};

const SECOND: u64 = 1_000_000_000;
/// 2024-03-02 09:15:00 UTC.
const START: u64 = 1_709_370_900 * SECOND;

fn try_decode(bytes: &[u8], settings: &str) -> Result<Recording> {
    testing::decode::<crate::Rosbag>("a.bag", bytes, settings)
}

#[track_caller]
fn decode(bytes: &[u8]) -> Recording {
    try_decode(bytes, "{}").unwrap()
}

/// A column with no missing values.
#[track_caller]
fn cells<'a, T: Value + ?Sized>(
    output: &'a Recording,
    table: &str,
    column: &str,
) -> Vec<T::Item<'a>> {
    output.column::<T>(table, column).into_iter().map(|cell| cell.expect(column)).collect()
}

fn warnings(output: &Recording) -> Vec<&str> {
    output.warnings.iter().map(|warning| &*warning.code).collect()
}

/// A bag whose topic `/t` has these messages.
fn bag_of(definition: &str, messages: &[&Payload]) -> Vec<u8> {
    let mut bag = Bag::new(Compression::None);
    let topic = bag.topic("/t", "pkg/T", definition);
    messages.iter().for_each(|message| bag.message(topic, START, message));
    bag.finish()
}

/// A file with a chunk for each of these numbers, which is both the value of `/n` and its time in
/// seconds from [`START`]; and where each chunk ends.
fn counter(mcap: bool, compression: Compression, numbers: &[u32]) -> (Vec<u8>, Vec<usize>) {
    let (mut ros1, mut ros2) = (Bag::new(compression), Mcap::new(Some(compression)));
    let connection = ros1.topic("/n", "std_msgs/UInt32", "uint32 data");
    let channel = ros2.topic("/n", "std_msgs/msg/UInt32", "uint32 data");
    let chunk = |&number: &u32| {
        let time = START + u64::from(number) * SECOND;
        ros1.message(connection, time, Payload::ros1().u32(number));
        ros2.message(channel, time, Payload::cdr(false).u32(number));
        if mcap { ros2.end_chunk() } else { ros1.end_chunk() }
    };
    let ends = numbers.iter().map(chunk).collect();
    (if mcap { ros2.finish() } else { ros1.finish() }, ends)
}

/// Each container with each compression that it allows.
const FORMATS: [(bool, Compression); 6] = [
    (false, Compression::None),
    (false, Compression::Lz4),
    (false, Compression::Bz2),
    (true, Compression::None),
    (true, Compression::Lz4Linked),
    (true, Compression::Zstd),
];

/// Where some bytes first end.
fn after(bytes: &[u8], mark: &[u8]) -> usize {
    bytes.windows(mark.len()).position(|window| window == mark).unwrap() + mark.len()
}
