//! How the channels of a segment share its raw data.

use fieldlake_sdk::{Input, Problem, Result};

use crate::extent::{Run, Stream};
use crate::file::Channel;
use crate::kind::{Kind, little};
use crate::metadata::Index;

/// One stream's part of a chunk.
struct Slot {
    channel: usize,
    stream: usize,
    /// With its offset counted from the start of the chunk.
    run: Run,
    /// Where the row of its first value starts: a cut keeps whole rows only.
    row_start: u64,
}

/// The plan of a chunk, which a segment repeats.
#[derive(Default)]
pub struct Layout {
    slots: Vec<Slot>,
    size: u64,
    /// Whether each channel's values come in turn, and all are of a fixed width.
    contiguous_numbers: bool,
}

/// A segment's raw data.
pub struct Raw {
    pub offset: u64,
    pub size: u64,
    pub big_endian: bool,
    /// Whether the file ends before the segment does.
    pub cut: bool,
}

fn damaged(what: impl std::fmt::Display) -> Problem {
    Problem::new("damaged-segment", format!("the segment is damaged: {what}"))
}

fn too_large() -> Problem {
    damaged("its chunk is larger than any file")
}

/// The channel's stream for plain data or for a scaler, made on first use.
fn stream(channel: &mut Channel, kind: Kind, scaler: Option<u32>) -> Result<usize> {
    let same = |stream: &Stream| stream.scaler == scaler && stream.kind == kind;
    if let Some(found) = channel.streams.iter().position(same) {
        return Ok(found);
    }
    let rival = |stream: &Stream| {
        stream.scaler == scaler || stream.scaler.is_none() || scaler.is_none() || stream.length > 0
    };
    if let Some(rival) = channel.streams.iter().position(rival) {
        let Stream { kind: before, length, .. } = channel.streams[rival];
        if length > 0 {
            let (name, before, now) = (&channel.name, before.name(), kind.name());
            return Err(damaged(format_args!(
                "channel {name:?} held {before} and now holds {now}"
            )));
        }
        channel.streams[rival] = Stream::new(kind, scaler);
        return Ok(rival);
    }
    channel.streams.push(Stream::new(kind, scaler));
    Ok(channel.streams.len() - 1)
}

impl Layout {
    /// `listed` has the channels with data in the segment, in their order.
    pub fn new(
        listed: &[(usize, &Index)],
        interleaved: bool,
        channels: &mut [Channel],
    ) -> Result<Self> {
        let mut layout = Self::default();
        let buffers = layout.buffers(listed)?;
        let mut plain = Vec::new();
        for &(channel, index) in listed {
            // An empty write says nothing about the type of values that came before.
            if matches!(index, Index::Plain { count: 0, .. }) && channels[channel].length() > 0 {
                continue;
            }
            let mut slot = |kind, scaler, count| -> Result<Slot> {
                let stream = stream(&mut channels[channel], kind, scaler)?;
                let stride = Kind::width(kind);
                let run = Run { offset: 0, count, stride, big_endian: false, text: None };
                Ok(Slot { channel, stream, run, row_start: 0 })
            };
            match *index {
                Index::Plain { kind, count, bytes } => {
                    let mut slot = slot(kind, None, count)?;
                    slot.run.text = (kind == Kind::Text).then(|| (4 * count, bytes - 4 * count));
                    plain.extend((count > 0).then_some((slot, bytes)));
                }
                Index::Daqmx { count, ref scalers, ref widths } => {
                    for scaler in scalers {
                        let mut slot = slot(scaler.kind, Some(scaler.id), count)?;
                        slot.row_start = buffers[scaler.buffer];
                        slot.run.offset = slot.row_start + u64::from(scaler.offset);
                        slot.run.stride = widths[scaler.buffer].into();
                        layout.slots.push(slot);
                    }
                }
            }
        }
        if layout.size > 0 && !plain.is_empty() {
            return Err(damaged("it mixes DAQmx raw data with plain data"));
        }
        // A lone channel reads the same either way, and writers set the flag even on text.
        if interleaved && plain.len() > 1 {
            layout.interleave(plain)?;
        } else if !plain.is_empty() {
            layout.lay_in_turn(plain)?;
        }
        Ok(layout)
    }

    /// Lays the DAQmx buffers end to end, and gives where each starts.
    fn buffers(&mut self, listed: &[(usize, &Index)]) -> Result<Vec<u64>> {
        let mut shared: Option<(&[u32], Vec<u64>)> = None;
        for (_, index) in listed {
            let Index::Daqmx { count, scalers, widths } = index else { continue };
            let (first, rows) = shared.get_or_insert_with(|| (widths, vec![0; widths.len()]));
            if first != widths {
                return Err(damaged("its DAQmx channels disagree on the widths of the buffers"));
            }
            scalers.iter().for_each(|scaler| rows[scaler.buffer] = rows[scaler.buffer].max(*count));
        }
        let (widths, rows) = shared.unwrap_or_default();
        let start = |(&width, rows): (&u32, u64)| {
            self.reserve(rows.checked_mul(width.into()).ok_or_else(too_large)?)
        };
        widths.iter().zip(rows).map(start).collect()
    }

    /// Lengthens the chunk, and gives where the new bytes start.
    fn reserve(&mut self, bytes: u64) -> Result<u64> {
        let start = self.size;
        self.size =
            start.checked_add(bytes).filter(|&size| size < 1 << 62).ok_or_else(too_large)?;
        Ok(start)
    }

    fn lay_in_turn(&mut self, plain: Vec<(Slot, u64)>) -> Result<()> {
        self.contiguous_numbers = plain.iter().all(|(slot, _)| slot.run.text.is_none());
        for (mut slot, bytes) in plain {
            slot.row_start = self.reserve(bytes)?;
            slot.run.offset = slot.row_start;
            self.slots.push(slot);
        }
        Ok(())
    }

    fn interleave(&mut self, plain: Vec<(Slot, u64)>) -> Result<()> {
        let count = plain[0].0.run.count;
        let row: u64 = plain.iter().map(|(slot, _)| slot.run.stride).sum();
        let mut offset = 0;
        for (mut slot, bytes) in plain {
            if slot.run.text.is_some() || slot.run.count != count {
                return Err(damaged("it interleaves text, or channels of different lengths"));
            }
            self.reserve(bytes)?;
            let width = slot.run.stride;
            slot.run = Run { offset, stride: row, ..slot.run };
            offset += width;
            self.slots.push(slot);
        }
        Ok(())
    }

    /// Adds a segment's whole values to their channels, and gives how many bytes belong to none.
    pub fn place(&self, raw: &Raw, channels: &mut [Channel], input: &mut Input) -> u64 {
        if self.size == 0 {
            return raw.size;
        }
        let (chunks, rest) = (raw.size / self.size, raw.size % self.size);
        let last_chunk = raw.offset + chunks * self.size;
        // Where the whole values of an incomplete last chunk end.
        let mut used = 0;
        for slot in &self.slots {
            let stream = &mut channels[slot.channel].streams[slot.stream];
            let run = Run { big_endian: raw.big_endian, ..slot.run };
            stream.add(Run { offset: raw.offset + run.offset, ..run }, chunks, self.size);
            if rest == 0 {
                continue;
            }
            let (part, end) = if run.text.is_some() {
                whole_texts(run, last_chunk, rest, input)
            } else if self.contiguous_numbers && !raw.cut {
                // A writer that ends on a short chunk shortens each channel in proportion.
                let count =
                    (u128::from(run.count) * u128::from(rest) / u128::from(self.size)) as u64;
                (Run { offset: used, count, ..run }, used + count * run.stride)
            } else {
                let count = run.count.min(rest.saturating_sub(slot.row_start) / run.stride);
                (Run { count, ..run }, slot.row_start + count * run.stride)
            };
            if part.count > 0 {
                stream.add(Run { offset: last_chunk + part.offset, ..part }, 1, 0);
                used = used.max(end);
            }
        }
        rest - used
    }

    /// How many values a whole number of chunks of so many bytes would hold.
    pub fn values_in(&self, bytes: u64) -> u64 {
        let each: u64 = self.slots.iter().map(|slot| slot.run.count).fold(0, u64::saturating_add);
        (u128::from(bytes) * u128::from(each)).checked_div(self.size.into()).unwrap_or(0) as u64
    }
}

/// The part of a run of text that lies whole within a chunk's first `size` bytes, and its end.
fn whole_texts(run: Run, chunk: u64, size: u64, input: &mut Input) -> (Run, u64) {
    let (table, text) = run.text.expect("the run is of text");
    let (mut count, mut end) = (0, 0);
    if let Some(present) = size.checked_sub(run.offset + table) {
        while count < run.count {
            let word = input.bytes_at(chunk + run.offset + 4 * count, 4);
            let word = little(word.try_into().expect("the table is whole"), run.big_endian);
            let next = u64::from(u32::from_le_bytes(word));
            if next > present.min(text) {
                break;
            }
            (count, end) = (count + 1, next);
        }
    }
    (Run { count, text: Some((table, end)), ..run }, run.offset + table + end)
}
