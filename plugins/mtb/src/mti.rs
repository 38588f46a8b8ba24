//! Reads the items of an MTData2 packet into a row, in any of the four number formats.

use std::collections::BTreeSet;
use std::ops::Range;

use fieldlake_sdk::{Problem, Result};

use crate::precision::Precision;
use crate::quantity;
use crate::stream::Stream;
use crate::xbus::{field, items};

pub const PRESSURE: u16 = 0x3010;
const UTC: u16 = 0x1010;
const SIGNAL_STRENGTH: u16 = 0xE040;
/// The low byte of the status word, on its own.
const STATUS_BYTE: u16 = 0xE010;
/// Orientation, free acceleration and velocity are given in axes of the world.
const IN_WORLD_AXES: [u16; 5] = [0x2010, 0x2020, 0x2030, 0x4030, 0xD010];

/// Fills the stream's open row, and notes the ids that it skips. Says whether it read a measurement.
#[inline(never)]
pub fn read(
    payload: &[u8],
    stream: &mut Stream,
    precision: &Precision,
    unread: &mut BTreeSet<u16>,
) -> Result<bool> {
    let mut measured = false;
    for item in items(payload) {
        let (id, content) = item
            .ok_or_else(|| Problem::new("bad-item", "an item runs past the end of its packet"))?;
        let kind = id & 0xFFF0;
        if let (STATUS_BYTE, &[status]) = (kind, content) {
            const STATUS: usize = quantity::STATUS.slot();
            if !stream.has(STATUS) {
                stream.set(STATUS, status.into());
            }
            continue;
        }
        let Some((quantity, slot)) = quantity::by_id(id) else {
            unread.insert(id);
            continue;
        };
        let read = if precision.is_single(slot) {
            (content.len() == 4 * quantity.names.len()).then(|| stream.set_singles(slot, content))
        } else if quantity.is_measured() && kind != PRESSURE {
            reals(id, content, stream, slot..slot + quantity.names.len())
        } else {
            whole(kind, content, stream, slot)
        };
        read.ok_or_else(|| {
            let (name, size) = (quantity.names[0], content.len());
            Problem::new("bad-item", format!("item 0x{id:04X} ({name}) cannot have {size} bytes"))
        })?;
        measured |= quantity.is_measured();
        if stream.sensor.coordinates.is_none() && IN_WORLD_AXES.contains(&kind) {
            let axes = ["ENU", "NED", "NWU"].get(usize::from(id >> 2 & 3));
            stream.sensor.coordinates = axes.map(|&axes| axes.into());
        }
    }
    Ok(measured)
}

pub fn is_measurement(id: u16) -> bool {
    quantity::by_id(id).is_some_and(|(quantity, _)| quantity.is_measured())
}

#[inline(never)]
fn reals(id: u16, content: &[u8], stream: &mut Stream, slots: Range<usize>) -> Option<()> {
    fn fill<const N: usize>(
        content: &[u8],
        stream: &mut Stream,
        slots: Range<usize>,
        number: impl Fn([u8; N]) -> f64,
    ) -> Option<()> {
        let values = content.as_chunks().0.iter().map(|bytes| number(*bytes));
        (content.len() == N * slots.len()).then(|| stream.set_all(slots.start, values))
    }
    match id & 3 {
        0 => fill(content, stream, slots, |bytes| f32::from_be_bytes(bytes).into()),
        1 => {
            fill(content, stream, slots, |bytes| f64::from(i32::from_be_bytes(bytes)) / 1_048_576.0)
        }
        // The fraction comes first, and then the whole part.
        2 => fill(content, stream, slots, |[a, b, c, d, high, low]| {
            let fraction = f64::from(u32::from_be_bytes([a, b, c, d])) / 4_294_967_296.0;
            f64::from(i16::from_be_bytes([high, low])) + fraction
        }),
        _ => fill(content, stream, slots, f64::from_be_bytes),
    }
}

fn whole(kind: u16, content: &[u8], stream: &mut Stream, slot: usize) -> Option<()> {
    let first = match (kind, content.len()) {
        (UTC, 12) => {
            stream.set(slot + 1, u16::from_be_bytes(field(content, 4)).into());
            stream.set_all(slot + 2, content[6..].iter().map(|&byte| byte.into()));
            u32::from_be_bytes(field(content, 0)).into()
        }
        (UTC, _) => return None,
        (SIGNAL_STRENGTH, 1) => (content[0] as i8).into(),
        (_, 2) => u16::from_be_bytes(field(content, 0)).into(),
        (_, 4) => u32::from_be_bytes(field(content, 0)).into(),
        _ => return None,
    };
    stream.set(slot, first);
    Some(())
}
