//! The steps of a plan, which take a message apart and hold its parts until they become columns.
//!
//! Neighbouring fields of fixed size are one run: checked once, copied once, and split into columns
//! only when a batch is taken. Every step consumes at least a byte, so a message bounds the work.

use std::mem::{replace, take};

use fieldlake_sdk::{Column, Packed, Values};

use crate::field::Field;

pub enum Step {
    Run(Run),
    Text {
        name: String,
        items: Packed,
    },
    Bytes {
        name: String,
        items: Packed,
    },
    List {
        count: Option<usize>,
        ends: Vec<u32>,
        body: Vec<Step>,
    },
    /// An array of messages with no fields, `size` bytes each. Its length is all that it says.
    Tally {
        name: String,
        size: usize,
        counts: Vec<i64>,
    },
}

pub struct Run {
    /// A power of two, and no less than that of any of its fields.
    pub align: usize,
    pub size: usize,
    pub fields: Vec<Field>,
    /// Little-endian.
    pub held: Vec<u8>,
}

/// A place in one message.
pub struct Reader<'a> {
    pub data: &'a [u8],
    pub at: usize,
    pub cdr: bool,
    pub big_endian: bool,
    /// Set once a string turns out not to be UTF-8.
    pub repaired: bool,
}

impl<'a> Reader<'a> {
    #[inline]
    fn take(&mut self, align: usize, length: usize) -> Option<&'a [u8]> {
        let start = (self.at + align - 1) & !(align - 1);
        let bytes = self.data.get(start..)?.get(..length)?;
        self.at = start + length;
        Some(bytes)
    }

    #[inline]
    fn count(&mut self) -> Option<usize> {
        let count =
            u32::from_le_bytes(self.take(if self.cdr { 4 } else { 1 }, 4)?.try_into().ok()?);
        Some(if self.big_endian { count.swap_bytes() } else { count } as usize)
    }

    #[inline]
    fn sized(&mut self) -> Option<&'a [u8]> {
        let length = self.count()?;
        self.take(1, length)
    }
}

impl Run {
    #[inline]
    fn read(&mut self, reader: &mut Reader, count: usize) -> Option<()> {
        let start = self.held.len();
        self.held.extend_from_slice(reader.take(self.align, self.size.checked_mul(count)?)?);
        if reader.big_endian {
            for run in self.held[start..].chunks_exact_mut(self.size) {
                self.fields.iter().for_each(|field| field.swap_byte_order(run));
            }
        }
        Some(())
    }
}

/// Adds one item. If the message ends too soon, [`truncate`] must undo the part that was read.
pub fn read(steps: &mut [Step], reader: &mut Reader) -> Option<()> {
    for step in steps {
        match step {
            Step::Run(run) => run.read(reader, 1)?,
            Step::Text { items, .. } => {
                let text = match reader.sized()? {
                    [text @ .., 0] if reader.cdr => text,
                    text => text,
                };
                if text.is_ascii() || str::from_utf8(text).is_ok() {
                    items.push(text);
                } else {
                    items.push(String::from_utf8_lossy(text).as_bytes());
                    reader.repaired = true;
                }
            }
            Step::Bytes { items, .. } => items.push(reader.sized()?),
            Step::List { count, ends, body } => {
                let count = count.or_else(|| reader.count())?;
                match &mut body[..] {
                    // An empty array is not followed by padding.
                    _ if count == 0 => {}
                    [Step::Run(run)] if run.size & (run.align - 1) == 0 => {
                        run.read(reader, count)?
                    }
                    _ if count > reader.data.len() - reader.at => return None,
                    _ => (0..count).try_for_each(|_| read(body, reader))?,
                }
                ends.push(last(ends) as u32 + count as u32);
            }
            Step::Tally { size, counts, .. } => {
                let count = reader.count()?;
                reader.take(1, count.checked_mul(*size)?)?;
                counts.push(count as i64);
            }
        }
    }
    Some(())
}

fn last(ends: &[u32]) -> usize {
    ends.last().map_or(0, |&end| end as usize)
}

/// Keeps only the first `count` items.
pub fn truncate(steps: &mut [Step], count: usize) {
    for step in steps {
        match step {
            Step::Run(run) => run.held.truncate(count * run.size),
            Step::Text { items, .. } | Step::Bytes { items, .. } => {
                items.ends.truncate(count);
                items.bytes.truncate(last(&items.ends));
            }
            Step::List { ends, body, .. } => {
                ends.truncate(count);
                truncate(body, last(ends));
            }
            Step::Tally { counts, .. } => counts.truncate(count),
        }
    }
}

/// Moves what is held into columns. With `again`, room for as much again is set aside.
pub fn drain(steps: &mut [Step], again: bool, columns: &mut Vec<Column>) {
    let renew = |items: &mut Packed| {
        let room = Vec::with_capacity(if again { items.bytes.len() } else { 0 });
        Packed { bytes: replace(&mut items.bytes, room), ends: take(&mut items.ends) }
    };
    for step in steps {
        match step {
            Step::Run(Run { size, fields, held, .. }) => {
                fields.iter().for_each(|field| field.columns(held, *size, columns));
                if again { held.clear() } else { *held = Vec::new() }
            }
            Step::Text { name, items } => {
                columns.push(Column::new(&*name, Values::Text(renew(items))))
            }
            Step::Bytes { name, items } => {
                columns.push(Column::new(&*name, Values::Binary(renew(items))));
            }
            Step::List { ends, body, .. } => {
                let (ends, mut inner) = (take(ends), Vec::new());
                drain(body, again, &mut inner);
                columns.extend(inner.into_iter().map(|column| column.lists(ends.clone())));
            }
            Step::Tally { name, counts, .. } => columns.push(Column::new(&*name, take(counts))),
        }
    }
}
