//! The MCAP container: one forward pass, in which the summary only says what to skip.

use std::collections::BTreeMap;
use std::rc::Rc;

use fieldlake_sdk::{Column, Input, Problem, Result};

use crate::container::{Channel, Contents, Message, Schema, Sink, body, malformed, unfinished};
use crate::cursor::Cursor;
use crate::unpack::{Chunk, Unpacker};

pub const MAGIC: &[u8] = b"\x89MCAP0\r\n";
pub const ATTACHMENTS: &str = "attachments";
pub const FILE_METADATA: &str = "file_metadata";

/// An opcode and a length.
const PREFIX: u64 = 9;
/// The footer's record and the closing magic.
const TAIL: u64 = PREFIX + 20 + 8;

const FOOTER: u8 = 0x02;
const SCHEMA: u8 = 0x03;
const CHANNEL: u8 = 0x04;
const MESSAGE: u8 = 0x05;
const CHUNK: u8 = 0x06;
const CHUNK_INDEX: u8 = 0x08;
const ATTACHMENT: u8 = 0x09;
const METADATA: u8 = 0x0C;
const DATA_END: u8 = 0x0F;

pub fn read(input: &mut Input, sink: &mut dyn Sink) -> Result<()> {
    let mut records = Records { sink, schemas: BTreeMap::new(), chunks: BTreeMap::new() };
    let (size, footer) = (input.size(), footer(input));
    if let Some((start, crc)) = footer.filter(|&(start, _)| start != 0)
        && records.summary(input, start, crc).is_none()
    {
        records.chunks.clear();
    }
    let end = if footer.is_some() { size - TAIL } else { size };
    let (mut at, mut unpacker) = (MAGIC.len() as u64, Unpacker::default());
    // Whether messages were read that no checksum of their own vouches for.
    let (mut unchecked, mut skipped) = (false, false);
    while at < end {
        let mut prefix = Cursor(input.bytes_at(at, PREFIX as usize));
        let (Some(op @ 1..), Some(length)) = (prefix.u8(), prefix.u64()) else { break };
        let start = at + PREFIX;
        if length > end.saturating_sub(start) {
            if op == CHUNK && footer.is_none() {
                at = records
                    .cut_chunk(body(input, start, size - start)?)
                    .map_or(at, |left| size - left);
            }
            break;
        }
        let incomplete = || malformed("a record is shorter than its fields", at);
        match op {
            CHUNK
                if records.chunks.remove(&at).is_some_and(|chunk| !records.sink.wants(&chunk)) =>
            {
                skipped = true;
            }
            CHUNK => {
                let (mut chunk, length) =
                    chunk(body(input, start, length)?, at).ok_or_else(incomplete)?;
                chunk.packed = Cursor(chunk.packed).take(length).ok_or_else(incomplete)?;
                unchecked |= chunk.crc == 0;
                let unpacked = unpacker.chunk(chunk, records.sink)?;
                if records.walk(unpacked) != 0 {
                    return Err(malformed("a record in a chunk has a wrong length", at));
                }
            }
            SCHEMA | CHANNEL | MESSAGE | ATTACHMENT | METADATA => {
                unchecked |= op == MESSAGE;
                records.deliver(op, body(input, start, length)?).ok_or_else(incomplete)?;
            }
            DATA_END => {
                let crc = Cursor(input.bytes_at(start, 4)).u32().unwrap_or(0);
                if unchecked && !skipped && crc != 0 && crc != checksum(input, 0, at) {
                    records.sink.damage(wrong_checksum("the file's data"));
                }
                if footer.is_none() {
                    let message = "the file is cut short after its last message, so none is lost";
                    records.sink.damage(Problem::new("truncated-recording", message).at_byte(size));
                }
                return records.missed();
            }
            _ => {}
        }
        at = start + length;
    }
    match footer {
        Some(_) if at == end => {}
        Some(_) => return Err(malformed("a record has no opcode, or runs past the footer", at)),
        None => records.sink.damage(unfinished("is cut short or was never closed", at, size - at)),
    }
    records.missed()
}

/// Where the summary starts, and its checksum; each is 0 if there is none.
fn footer(input: &mut Input) -> Option<(u64, u32)> {
    let at = input.size().checked_sub(TAIL).filter(|&at| at >= MAGIC.len() as u64)?;
    let mut tail = Cursor(input.bytes_at(at, TAIL as usize));
    let (op, length, start, _, crc) =
        (tail.u8()?, tail.u64()?, tail.u64()?, tail.u64()?, tail.u32()?);
    (op == FOOTER && length == 20 && tail.0 == MAGIC).then_some((start, crc))
}

fn checksum(input: &mut Input, start: u64, end: u64) -> u32 {
    const STEP: usize = 1 << 20;
    let mut hasher = crc32fast::Hasher::new();
    for at in (start..end).step_by(STEP) {
        hasher.update(input.bytes_at(at, (end - at).min(STEP as u64) as usize));
    }
    hasher.finalize()
}

fn wrong_checksum(what: &str) -> Problem {
    Problem::new(
        "wrong-checksum",
        format!("{what} fails its checksum, so some values may be wrong"),
    )
    .hint("look for another copy of the file")
}

/// A chunk with all that follows its fields, and how much of that it claims.
fn chunk(record: &[u8], at: u64) -> Option<(Chunk<'_>, usize)> {
    let mut fields = Cursor(record.get(16..)?);
    let (size, crc, compression) = (fields.u64()?, fields.u32()?, fields.sized()?);
    let length = fields.u64()?.try_into().unwrap_or(usize::MAX);
    Some((Chunk { at, compression, packed: fields.0, size, crc }, length))
}

struct Records<'a> {
    sink: &'a mut dyn Sink,
    schemas: BTreeMap<u16, Rc<Schema>>,
    /// Those that the summary describes and the pass has yet to meet, by position.
    chunks: BTreeMap<u64, Contents>,
}

impl Records<'_> {
    /// A wrong length or opcode can lead the pass over a chunk.
    fn missed(&self) -> Result<()> {
        let missed = self.chunks.keys().next();
        missed.map_or(Ok(()), |&at| {
            Err(malformed("the records do not lead to a chunk that the summary lists", at))
        })
    }

    /// `None` if it is damaged, or leaves out channels or schemas that a skipped chunk may hold.
    fn summary(&mut self, input: &mut Input, start: u64, crc: u32) -> Option<()> {
        let end = input.size() - TAIL;
        let length = end.checked_sub(start)?;
        if crc != 0 && crc != checksum(input, start, end + PREFIX + 16) {
            return None;
        }
        let (mut rest, mut complete) = (Cursor(body(input, start, length).ok()?), false);
        while let Some(op) = rest.u8() {
            let mut record = Cursor(rest.long()?);
            match op {
                SCHEMA => self.deliver(op, record.0)?,
                CHANNEL => {
                    let schema = Cursor(record.0.get(2..)?).u16()?;
                    (schema == 0 || self.schemas.contains_key(&schema)).then_some(())?;
                    self.deliver(op, record.0)?;
                    complete = true;
                }
                CHUNK_INDEX => {
                    let times = record.u64()? as i64..=record.u64()? as i64;
                    let (at, _length) = (record.u64()?, record.u64()?);
                    let offsets = record.sized()?.as_chunks::<10>().0.iter();
                    let channels: Vec<u32> =
                        offsets.filter_map(|pair| Cursor(pair).u16().map(u32::from)).collect();
                    // A chunk with no messages has the times 0.
                    if *times.end() != 0 || !channels.is_empty() {
                        self.chunks.insert(at, Contents { times, channels });
                    }
                }
                _ => {}
            }
        }
        complete.then_some(())
    }

    /// Reads the whole records of an uncompressed chunk that is cut short, and gives the bytes left.
    fn cut_chunk(&mut self, record: &[u8]) -> Option<u64> {
        let (chunk, _) = chunk(record, 0).filter(|(chunk, _)| chunk.compression.is_empty())?;
        Some(self.walk(chunk.packed) as u64)
    }

    /// Delivers a chunk's records until one is not whole, and gives the bytes left.
    fn walk(&mut self, records: &[u8]) -> usize {
        let mut rest = Cursor(records);
        loop {
            let left = rest.0.len();
            if rest.u8().and_then(|op| self.deliver(op, rest.long()?)).is_none() {
                return left;
            }
        }
    }

    fn deliver(&mut self, op: u8, record: &[u8]) -> Option<()> {
        let mut fields = Cursor(record);
        match op {
            MESSAGE => {
                let (channel, sequence) = (fields.u16()?.into(), fields.u32()?);
                let (time, publish_time) = (fields.u64()? as i64, fields.u64()? as i64);
                self.sink.message(Message {
                    channel,
                    time,
                    publish_time,
                    sequence,
                    data: fields.0,
                });
            }
            SCHEMA => {
                let (id, name, language) = (fields.u16()?, fields.text()?, fields.text()?);
                let definition = fields.sized()?.into();
                self.schemas.insert(id, Rc::new(Schema { name, language, definition }));
            }
            CHANNEL => {
                let (id, schema) = (fields.u16()?.into(), fields.u16()?);
                let schema = self.schemas.get(&schema).cloned().unwrap_or_default();
                let (topic, encoding) = (fields.text()?, fields.text()?);
                self.sink.channel(id, Channel { topic, encoding, schema, published: true });
            }
            ATTACHMENT => {
                let (time, created) = (fields.u64()? as i64, fields.u64()? as i64);
                let (name, media_type, data) = (fields.text()?, fields.text()?, fields.long()?);
                let covered = &record[..record.len() - fields.0.len()];
                if fields.u32().is_some_and(|crc| crc != 0 && crc != crc32fast::hash(covered)) {
                    self.sink.damage(wrong_checksum(&format!("the attachment \"{name:.80}\"")));
                }
                let columns = vec![
                    Column::new("time_ns", vec![time]).unit("ns").axis(),
                    Column::new("create_time_ns", vec![created]).unit("ns"),
                    Column::constant::<str>("name", &name),
                    Column::constant::<str>("media_type", &media_type),
                    Column::constant::<[u8]>("data", data),
                ];
                self.sink.aside(ATTACHMENTS, columns);
            }
            METADATA => {
                let (name, mut pairs) = (fields.text()?, Cursor(fields.sized()?));
                let [mut keys, mut values] =
                    ["key", "value"].map(fieldlake_sdk::Builder::<str>::new);
                while !pairs.0.is_empty() {
                    keys.push(&pairs.text()?);
                    values.push(&pairs.text()?);
                }
                let name = Column::constant::<str>("name", &name);
                self.sink.aside(FILE_METADATA, vec![name, keys.take(), values.take()]);
            }
            _ => {}
        }
        Some(())
    }
}
