//! Where a channel's values lie in the file. A regular pattern of segments takes one entry.

use crate::kind::Kind;

/// Values at even distances.
#[derive(Clone, Copy, PartialEq)]
pub struct Run {
    pub offset: u64,
    pub count: u64,
    pub stride: u64,
    pub big_endian: bool,
    /// For text, whose run is of end offsets: how far after `offset` the text starts, and its size.
    pub text: Option<(u64, u64)>,
}

/// A run, repeated at even distances.
struct Extent {
    run: Run,
    repeats: u64,
    period: u64,
}

impl Extent {
    /// The same values, as one run if they are evenly spaced throughout.
    fn flattened(&self) -> Self {
        let Self { run, repeats, period } = *self;
        let stride = if run.count == 1 { period } else { run.stride };
        if repeats > 1 && run.text.is_none() && run.count.checked_mul(stride) == Some(period) {
            return Self {
                run: Run { count: run.count * repeats, stride, ..run },
                repeats: 1,
                period,
            };
        }
        Self { run, repeats, period }
    }
}

/// The stored values of a plain channel, or of one scaler of a DAQmx channel.
pub struct Stream {
    pub kind: Kind,
    pub scaler: Option<u32>,
    pub length: u64,
    /// The bytes of all its text.
    pub text_size: u64,
    extents: Vec<Extent>,
}

impl Stream {
    pub fn new(kind: Kind, scaler: Option<u32>) -> Self {
        Self { kind, scaler, length: 0, text_size: 0, extents: Vec::new() }
    }

    pub fn add(&mut self, run: Run, repeats: u64, period: u64) {
        if run.count == 0 || repeats == 0 {
            return;
        }
        self.length += run.count * repeats;
        self.text_size += run.text.map_or(0, |(_, size)| size * repeats);
        let new = Extent { run, repeats, period }.flattened();
        if let Some(last) = self.extents.last_mut()
            && new.repeats == 1
            && last.run == (Run { offset: last.run.offset, ..new.run })
            && let Some(distance) = new.run.offset.checked_sub(last.run.offset)
            && (last.repeats == 1 || distance == last.repeats * last.period)
        {
            last.period = distance / last.repeats;
            last.repeats += 1;
        } else {
            self.extents.push(new);
        }
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { kind: self.kind, extents: &self.extents, done: 0 }
    }
}

/// Walks through a stream's values.
pub struct Cursor<'a> {
    pub kind: Kind,
    extents: &'a [Extent],
    /// Values already taken from the first extent.
    done: u64,
}

impl Cursor<'_> {
    /// The run that holds the next value, and that value's index in it.
    pub fn peek(&self) -> (Run, u64) {
        let Extent { run, period, .. } = self.extents[0].flattened();
        (Run { offset: run.offset + self.done / run.count * period, ..run }, self.done % run.count)
    }

    /// Moves on by at most the rest of the run.
    pub fn advance(&mut self, count: u64) {
        self.done += count;
        let extent = &self.extents[0];
        if self.done == extent.run.count * extent.repeats {
            (self.extents, self.done) = (&self.extents[1..], 0);
        }
    }
}
