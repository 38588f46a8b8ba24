//! The ROS 1 container, version 2.0: one forward pass, in which the index only says what to skip.

use std::collections::BTreeMap;
use std::rc::Rc;

use fieldlake_sdk::{Input, Problem, Result};

use crate::container::{Channel, Contents, Message, Schema, Sink, body, malformed, unfinished};
use crate::cursor::{Cursor, text};
use crate::unpack::{Chunk, Unpacker};

pub const MAGIC: &[u8] = b"#ROSBAG V2.0\n";
/// The most bytes in a record's header, which holds little more than a topic's name.
const MAX_HEADER: u32 = 1 << 20;

const MESSAGE: u8 = 2;
const BAG_HEADER: u8 = 3;
const INDEX: u8 = 4;
const CHUNK: u8 = 5;
const CHUNK_INFO: u8 = 6;
const CONNECTION: u8 = 7;

/// A run of `name=value` fields.
#[derive(Clone, Copy)]
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    /// `name` ends with its `=`.
    #[inline]
    fn get<const N: usize>(self, name: &[u8; N]) -> Option<Cursor<'a>> {
        let mut rest = Cursor(self.0);
        loop {
            if let Some((start, value)) = rest.sized()?.split_first_chunk::<N>()
                && start == name
            {
                return Some(Cursor(value));
            }
        }
    }

    #[inline]
    fn op(self) -> Option<u8> {
        self.get(b"op=")?.u8()
    }
}

fn time(mut value: Cursor) -> Option<i64> {
    Some(i64::from(value.u32()?) * 1_000_000_000 + i64::from(value.u32()?))
}

/// A record outside any chunk. Its data may run past the end of the file.
struct Record {
    header: Vec<u8>,
    start: u64,
    length: u64,
}

impl Record {
    fn at(input: &mut Input, at: u64) -> Option<Self> {
        let size = Cursor(input.bytes_at(at, 4)).u32().filter(|&size| size <= MAX_HEADER)?;
        let mut bytes = Cursor(input.bytes_at(at, size as usize + 8));
        let (header, length) = (bytes.sized()?.to_vec(), bytes.u32()?.into());
        Some(Self { header, start: at + 8 + u64::from(size), length })
    }

    fn fields(&self) -> Fields<'_> {
        Fields(&self.header)
    }

    fn end(&self) -> u64 {
        self.start + self.length
    }
}

pub fn read(input: &mut Input, sink: &mut dyn Sink) -> Result<()> {
    let (start, size) = (MAGIC.len() as u64, input.size());
    let first = Record::at(input, start).filter(|first| first.fields().op() == Some(BAG_HEADER));
    let first =
        first.ok_or_else(|| malformed("the bag's header is cut short or missing", start))?;
    if first.fields().get(b"encryptor=").is_some_and(|name| !name.0.ends_with(b"NoEncryptor")) {
        return Err(Problem::new("unsupported-format", "this is an encrypted bag")
            .hint("decrypt it with `rosbag decrypt`"));
    }
    let index_at = first.fields().get(b"index_pos=").and_then(|mut at| at.u64()).unwrap_or(0);
    let index = index(input, first.fields(), index_at, sink);
    let closed = index.is_some();
    let mut pass = Pass { sink, unpacker: Unpacker::default(), announced: closed };
    let Some(chunks) = index else {
        let stop = pass.until(input, first.end(), size)?.min(size);
        let how = match index_at {
            0 => "was never closed",
            _ if index_at >= size => "is cut short",
            _ => "has a damaged or incomplete index",
        };
        pass.sink.damage(unfinished(how, stop, size - stop));
        return Ok(());
    };

    // Each stretch runs from one chunk to the next, so no length can lead the pass astray.
    let starts = chunks.iter().map(|(&at, contents)| (at, Some(contents)));
    let mut stretches = [(first.end(), None)].into_iter().chain(starts).peekable();
    while let Some((start, contents)) = stretches.next() {
        let end = stretches.peek().map_or(index_at, |&(next, _)| next);
        if contents.is_some_and(|chunk| !chunk.channels.is_empty() && !pass.sink.wants(chunk)) {
            continue;
        }
        let stop = pass.until(input, start, end)?;
        let padding = (stop > start || contents.is_none())
            && stop <= end
            && body(input, stop, end - stop)?.iter().all(|&byte| byte == 0);
        if stop != end && !padding {
            let what = format!("a record does not end by byte {end}, as the index says it must");
            return Err(malformed(&what, stop.min(end)));
        }
    }
    Ok(())
}

/// Announces the connections and gives the chunks by position, if the index is whole.
fn index(
    input: &mut Input,
    header: Fields,
    start: u64,
    sink: &mut dyn Sink,
) -> Option<BTreeMap<u64, Contents>> {
    if start == 0 || start > input.size() {
        return None;
    }
    let (mut at, mut chunks) = (start, BTreeMap::new());
    let counts = [header.get(b"conn_count=")?.u32()?, header.get(b"chunk_count=")?.u32()?];
    for _ in 0..counts.map(u64::from).iter().sum() {
        let record = Record::at(input, at).filter(|record| record.end() <= input.size())?;
        let (fields, data) = (record.fields(), body(input, record.start, record.length).ok()?);
        match fields.op()? {
            CONNECTION => connection(fields, data, sink)?,
            CHUNK_INFO => {
                let times = time(fields.get(b"start_time=")?)?..=time(fields.get(b"end_time=")?)?;
                let channels =
                    data.as_chunks::<8>().0.iter().filter_map(|pair| Cursor(pair).u32()).collect();
                let position = fields.get(b"chunk_pos=")?.u64().filter(|&at| at < start)?;
                chunks.insert(position, Contents { times, channels });
            }
            _ => return None,
        }
        at = record.end();
    }
    Some(chunks)
}

fn connection(header: Fields, data: &[u8], sink: &mut dyn Sink) -> Option<()> {
    let data = Fields(data);
    let schema = Schema {
        name: text(data.get(b"type=")?.0),
        language: "ros1msg".into(),
        definition: data.get(b"message_definition=").map_or(Vec::new(), |text| text.0.into()),
    };
    let topic = text(header.get(b"topic=").or(data.get(b"topic="))?.0);
    let channel =
        Channel { topic, encoding: "ros1".into(), schema: Rc::new(schema), published: false };
    sink.channel(header.get(b"conn=")?.u32()?, channel);
    Some(())
}

/// Passes on a message or a connection.
#[inline]
fn deliver(header: Fields, data: &[u8], sink: &mut dyn Sink) -> Option<()> {
    match header.op()? {
        MESSAGE => {
            let (channel, time) = (header.get(b"conn=")?.u32()?, time(header.get(b"time=")?)?);
            sink.message(Message { channel, time, publish_time: time, sequence: 0, data });
            Some(())
        }
        CONNECTION => connection(header, data, sink),
        _ => None,
    }
}

/// Visits a chunk's records until one is not whole or is refused, and gives the bytes left.
fn walk(records: &[u8], mut visit: impl FnMut(Fields, &[u8]) -> Option<()>) -> usize {
    let mut rest = Cursor(records);
    loop {
        let left = rest.0.len();
        let record = rest.sized().and_then(|header| Some((Fields(header), rest.sized()?)));
        if record.and_then(|(header, data)| visit(header, data)).is_none() {
            return left;
        }
    }
}

struct Pass<'a> {
    sink: &'a mut dyn Sink,
    unpacker: Unpacker,
    /// Whether the sink has heard of the first connections, which tell it what kind of bag this is.
    announced: bool,
}

impl Pass<'_> {
    /// Reads records up to `end`, and says where the whole ones stop.
    fn until(&mut self, input: &mut Input, mut at: u64, end: u64) -> Result<u64> {
        while at < end {
            let Some(record) = Record::at(input, at) else { break };
            let (fields, whole) = (record.fields(), record.end() <= end);
            let incomplete = || malformed("a record lacks one of its fields", at);
            match fields.op() {
                Some(CHUNK) => {
                    let compression = fields.get(b"compression=").ok_or_else(incomplete)?.0;
                    let size = fields.get(b"size=").and_then(|mut size| size.u32());
                    let size = size.ok_or_else(incomplete)?.into();
                    if !whole && compression == b"none" && end == input.size() {
                        let records = body(input, record.start, end - record.start)?;
                        let left = walk(records, |header, data| deliver(header, data, self.sink));
                        return Ok(end - left as u64);
                    }
                    // A chunk's sizes are 0 until it is closed. If it is not compressed, its
                    // records follow as if they were outside it.
                    if !whole || (record.length == 0 && compression != b"none") {
                        break;
                    }
                    let packed = body(input, record.start, record.length)?;
                    self.chunk(Chunk { at, compression, packed, size, crc: 0 })?;
                }
                Some(MESSAGE | CONNECTION) if whole => {
                    let data = body(input, record.start, record.length)?;
                    deliver(fields, data, self.sink).ok_or_else(incomplete)?;
                }
                // The field tells them from a chunk whose `op` is damaged.
                Some(INDEX | CHUNK_INFO) if whole && fields.get(b"count=").is_some() => {}
                _ => break,
            }
            at = record.end();
        }
        Ok(at)
    }

    fn chunk(&mut self, chunk: Chunk) -> Result<()> {
        let at = chunk.at;
        let records = self.unpacker.chunk(chunk, self.sink)?;
        if !std::mem::replace(&mut self.announced, true) {
            walk(records, |header, data| match header.op()? {
                CONNECTION => connection(header, data, self.sink),
                _ => Some(()),
            });
        }
        match walk(records, |header, data| deliver(header, data, self.sink)) {
            0 => Ok(()),
            left => {
                let offset = records.len() - left;
                let what =
                    format!("the record {offset} bytes into a chunk has a wrong length or field");
                Err(malformed(&what, at))
            }
        }
    }
}
