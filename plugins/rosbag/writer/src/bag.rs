//! The ROS 1 container, version 2.0.

use std::collections::BTreeMap;

use crate::{CHUNK_BYTES, Compression, sized};

const MAGIC: &[u8] = b"#ROSBAG V2.0\n";
const FIRST_CHUNK: usize = 4117;

pub struct Bag {
    compression: Compression,
    bytes: Vec<u8>,
    /// Each one's record, and whether a chunk has it yet.
    connections: Vec<(Vec<u8>, bool)>,
    chunk: Vec<u8>,
    /// For each connection, the times and offsets of its messages in the open chunk.
    entries: BTreeMap<u32, Vec<(u64, u32)>>,
    chunk_infos: Vec<Vec<u8>>,
}

fn fields(fields: &[(&str, &[u8])]) -> Vec<u8> {
    fields.iter().flat_map(|(name, value)| sized([name.as_bytes(), b"=", value].concat())).collect()
}

fn record(op: u8, header: &[(&str, &[u8])], data: &[u8]) -> Vec<u8> {
    [sized([fields(&[("op", &[op])]), fields(header)].concat()), sized(data)].concat()
}

fn time(time: u64) -> Vec<u8> {
    [time / 1_000_000_000, time % 1_000_000_000].map(|part| (part as u32).to_le_bytes()).concat()
}

fn count(count: usize) -> [u8; 4] {
    (count as u32).to_le_bytes()
}

impl Bag {
    pub fn new(compression: Compression) -> Self {
        Self {
            compression,
            bytes: vec![0; FIRST_CHUNK],
            connections: Vec::new(),
            chunk: Vec::new(),
            entries: BTreeMap::new(),
            chunk_infos: Vec::new(),
        }
    }

    /// A new connection. Its `md5sum` is `*`, which ROS takes to match any type.
    pub fn topic(&mut self, topic: &str, kind: &str, definition: &str) -> u32 {
        let (id, topic) = (self.connections.len() as u32, ("topic", topic.as_bytes()));
        let definition = ("message_definition", definition.as_bytes());
        let data = fields(&[topic, ("type", kind.as_bytes()), ("md5sum", b"*"), definition]);
        self.connections.push((record(7, &[("conn", &id.to_le_bytes()), topic], &data), false));
        id
    }

    pub fn message(&mut self, connection: u32, at: u64, data: impl AsRef<[u8]>) {
        let (announcement, announced) = &mut self.connections[connection as usize];
        if !std::mem::replace(announced, true) {
            self.chunk.extend_from_slice(announcement);
        }
        self.entries.entry(connection).or_default().push((at, self.chunk.len() as u32));
        let header = [("conn", &connection.to_le_bytes()[..]), ("time", &time(at))];
        self.chunk.append(&mut record(2, &header, data.as_ref()));
        if self.chunk.len() >= CHUNK_BYTES {
            self.end_chunk();
        }
    }

    /// Closes the open chunk, and says where in the file its packed bytes end.
    pub fn end_chunk(&mut self) -> usize {
        let entries = std::mem::take(&mut self.entries);
        let times = entries.values().flatten().map(|&(time, _)| time);
        let (Some(start), Some(end)) = (times.clone().min(), times.max()) else {
            return self.bytes.len();
        };
        let (position, version) = (self.bytes.len() as u64, ("ver", &count(1)[..]));
        let header = [
            ("compression", self.compression.name().as_bytes()),
            ("size", &count(self.chunk.len())),
        ];
        self.bytes.append(&mut record(5, &header, &self.compression.pack(&self.chunk)));
        self.chunk.clear();
        let (packed_end, mut counts) = (self.bytes.len(), Vec::new());
        for (id, entries) in &entries {
            let entry =
                |&(at, offset): &(u64, u32)| [time(at), offset.to_le_bytes().into()].concat();
            let header = [version, ("conn", &id.to_le_bytes()), ("count", &count(entries.len()))];
            self.bytes.extend(record(
                4,
                &header,
                &entries.iter().flat_map(entry).collect::<Vec<_>>(),
            ));
            counts.extend([id.to_le_bytes(), count(entries.len())].concat());
        }
        let header = [
            version,
            ("chunk_pos", &position.to_le_bytes()),
            ("start_time", &time(start)),
            ("end_time", &time(end)),
            ("count", &count(entries.len())),
        ];
        self.chunk_infos.push(record(6, &header, &counts));
        packed_end
    }

    /// The closed file, with its index.
    pub fn finish(mut self) -> Vec<u8> {
        self.end_chunk();
        self.write_header(self.bytes.len(), self.connections.len(), self.chunk_infos.len());
        self.bytes.extend(self.connections.into_iter().flat_map(|(record, _)| record));
        self.bytes.extend(self.chunk_infos.concat());
        self.bytes
    }

    /// The file as a crash leaves it: no index, and a last chunk whose sizes are still 0.
    pub fn abandon(mut self) -> Vec<u8> {
        self.write_header(0, 0, 0);
        if !self.chunk.is_empty() {
            let header = [("compression", self.compression.name().as_bytes()), ("size", &count(0))];
            self.bytes.extend(record(5, &header, &[]));
            let packed = self.compression.pack(&self.chunk);
            let written = if self.compression == Compression::None { packed.len() } else { 7 };
            self.bytes.extend_from_slice(&packed[..written]);
        }
        self.bytes
    }

    fn write_header(&mut self, index: usize, connections: usize, chunks: usize) {
        let header = [
            ("index_pos", &(index as u64).to_le_bytes()[..]),
            ("conn_count", &count(connections)),
            ("chunk_count", &count(chunks)),
        ];
        let padding = vec![b' '; FIRST_CHUNK - MAGIC.len() - record(3, &header, &[]).len()];
        self.bytes[..FIRST_CHUNK].copy_from_slice(&[MAGIC, &record(3, &header, &padding)].concat());
    }
}
