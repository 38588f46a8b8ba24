//! The MCAP container, with every checksum filled in.

use std::collections::BTreeMap;

use crate::{CHUNK_BYTES, Compression, sized};

const MAGIC: &[u8] = b"\x89MCAP0\r\n";

pub struct Mcap {
    /// `None` puts messages outside any chunk.
    compression: Option<Compression>,
    bytes: Vec<u8>,
    chunk: Vec<u8>,
    /// For each channel, the times and offsets of its messages in the open chunk.
    entries: BTreeMap<u16, Vec<[u64; 2]>>,
    /// What the summary repeats: the schemas, the channels and the chunks' indexes.
    summary: [Vec<u8>; 3],
    channels: u16,
    messages: u32,
}

fn record(op: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&[op][..], &longs(&[body.len() as u64]), &body].concat()
}

fn longs(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn crc(bytes: &[u8]) -> [u8; 4] {
    crc32fast::hash(bytes).to_le_bytes()
}

impl Mcap {
    pub fn new(compression: Option<Compression>) -> Self {
        let bytes = [MAGIC, &record(0x01, &[&sized("ros2"), &sized("rosbag-writer")])].concat();
        let (chunk, entries, summary) = Default::default();
        Self { compression, bytes, chunk, entries, summary, channels: 0, messages: 0 }
    }

    /// A channel of CDR messages.
    pub fn topic(&mut self, topic: &str, kind: &str, definition: &str) -> u16 {
        self.channel(topic, "cdr", kind, "ros2msg", definition.as_bytes())
    }

    pub fn channel(
        &mut self,
        topic: &str,
        encoding: &str,
        kind: &str,
        language: &str,
        definition: &[u8],
    ) -> u16 {
        self.channels += 1;
        let id = self.channels.to_le_bytes();
        let schema = record(0x03, &[&id, &sized(kind), &sized(language), &sized(definition)]);
        let channel = record(0x04, &[&id, &id, &sized(topic), &sized(encoding), &sized("")]);
        for (group, record) in [schema, channel].iter().enumerate() {
            self.open().extend_from_slice(record);
            self.summary[group].extend_from_slice(record);
        }
        self.channels
    }

    /// It is published a nanosecond before `at`, and numbered from 0 over all channels.
    pub fn message(&mut self, channel: u16, at: u64, data: impl AsRef<[u8]>) {
        let (sequence, times) = (self.messages.to_le_bytes(), longs(&[at, at.saturating_sub(1)]));
        self.messages += 1;
        self.entries.entry(channel).or_default().push([at, self.chunk.len() as u64]);
        self.open()
            .append(&mut record(0x05, &[&channel.to_le_bytes(), &sequence, &times, data.as_ref()]));
        if self.chunk.len() >= CHUNK_BYTES {
            self.end_chunk();
        }
    }

    pub fn attachment(&mut self, name: &str, media_type: &str, at: u64, data: &[u8]) {
        let length = longs(&[data.len() as u64]);
        let body = [&longs(&[at, at]), &sized(name), &sized(media_type), &length, data].concat();
        self.bytes.extend(record(0x09, &[&body, &crc(&body)]));
    }

    pub fn metadata(&mut self, name: &str, pairs: &[[&str; 2]]) {
        let pairs: Vec<u8> = pairs.iter().flatten().flat_map(sized).collect();
        self.bytes.extend(record(0x0C, &[&sized(name), &sized(pairs)]));
    }

    fn open(&mut self) -> &mut Vec<u8> {
        if self.compression.is_some() { &mut self.chunk } else { &mut self.bytes }
    }

    /// Closes the open chunk, and says where in the file its packed bytes end.
    pub fn end_chunk(&mut self) -> usize {
        let (chunk, entries) = (std::mem::take(&mut self.chunk), std::mem::take(&mut self.entries));
        let Some(compression) = self.compression.filter(|_| !chunk.is_empty()) else {
            return self.bytes.len();
        };
        let times = entries.values().flatten().map(|&[time, _]| time);
        let times = longs(&[times.clone().min().unwrap_or(0), times.max().unwrap_or(0)]);
        let name = sized(if compression == Compression::None { "" } else { compression.name() });
        let (packed, start) = (compression.pack(&chunk), self.bytes.len() as u64);
        let [size, length] = [&chunk, &packed].map(|bytes| longs(&[bytes.len() as u64]));
        self.bytes
            .append(&mut record(0x06, &[&times, &size, &crc(&chunk), &name, &length, &packed]));
        let (end, mut offsets) = (self.bytes.len() as u64, Vec::new());
        for (channel, entries) in entries {
            offsets
                .extend([&channel.to_le_bytes()[..], &longs(&[self.bytes.len() as u64])].concat());
            self.bytes.extend(record(
                0x07,
                &[&channel.to_le_bytes(), &sized(longs(entries.as_flattened()))],
            ));
        }
        let (place, indexes) =
            (longs(&[start, end - start]), longs(&[self.bytes.len() as u64 - end]));
        self.summary[2].extend(record(
            0x08,
            &[&times, &place, &sized(offsets), &indexes, &name, &length, &size],
        ));
        end as usize
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.end_chunk();
        self.bytes.extend(record(0x0F, &[&crc(&self.bytes)]));
        let start = self.bytes.len();
        self.bytes.extend(self.summary.concat());
        self.bytes.extend([&[0x02][..], &longs(&[20, start as u64, 0])].concat());
        self.bytes.extend(crc(&self.bytes[start..]));
        self.bytes.extend(MAGIC);
        self.bytes
    }
}
