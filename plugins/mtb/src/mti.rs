//! Reads the items of an MTData2 packet into a row, in any of the four number formats.

use std::collections::BTreeSet;

use fieldlake_sdk::{Problem, Result};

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
pub fn read(payload: &[u8], stream: &mut Stream, unread: &mut BTreeSet<u16>) -> Result<bool> {
    let mut measured = false;
    for item in items(payload) {
        let (id, content) = item
            .ok_or_else(|| Problem::new("bad-item", "an item runs past the end of its packet"))?;
        let kind = id & 0xFFF0;
        if let (STATUS_BYTE, &[status]) = (kind, content) {
            let slot = &mut stream.row[const { quantity::STATUS.slot() }];
            *slot = if slot.is_nan() { status.into() } else { *slot };
            continue;
        }
        let Some((quantity, slot)) = quantity::slotted().find(|(known, _)| known.id == Some(kind))
        else {
            unread.insert(id);
            continue;
        };
        let values = &mut stream.row[slot..][..quantity.names.len()];
        let read = match kind {
            PRESSURE => whole(kind, content, values),
            _ if quantity.is_measured() => reals(id, content, values),
            _ => whole(kind, content, values),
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
    quantity::ALL.iter().any(|known| known.id == Some(id & 0xFFF0) && known.is_measured())
}

fn reals(id: u16, content: &[u8], values: &mut [f64]) -> Option<()> {
    fn fill<const N: usize>(
        content: &[u8],
        values: &mut [f64],
        number: impl Fn([u8; N]) -> f64,
    ) -> Option<()> {
        let pairs =
            (content.len() == N * values.len()).then(|| content.as_chunks().0.iter().zip(values));
        pairs?.for_each(|(bytes, value)| *value = number(*bytes));
        Some(())
    }
    match id & 3 {
        0 => fill(content, values, |bytes| f32::from_be_bytes(bytes).into()),
        1 => fill(content, values, |bytes| f64::from(i32::from_be_bytes(bytes)) / 1_048_576.0),
        // The fraction comes first, and then the whole part.
        2 => fill(content, values, |[a, b, c, d, high, low]| {
            let fraction = f64::from(u32::from_be_bytes([a, b, c, d])) / 4_294_967_296.0;
            f64::from(i16::from_be_bytes([high, low])) + fraction
        }),
        _ => fill(content, values, f64::from_be_bytes),
    }
}

fn whole(kind: u16, content: &[u8], values: &mut [f64]) -> Option<()> {
    match (kind, content.len()) {
        (UTC, 12) => {
            values[0] = u32::from_be_bytes(field(content, 0)).into();
            values[1] = u16::from_be_bytes(field(content, 4)).into();
            values[2..]
                .iter_mut()
                .zip(&content[6..])
                .for_each(|(value, &byte)| *value = byte.into());
        }
        (UTC, _) => return None,
        (SIGNAL_STRENGTH, 1) => values[0] = (content[0] as i8).into(),
        (_, 2) => values[0] = u16::from_be_bytes(field(content, 0)).into(),
        (_, 4) => values[0] = u32::from_be_bytes(field(content, 0)).into(),
        _ => return None,
    }
    Some(())
}
