//! Cuts a log into Xbus messages, and finds the next message after damage.

use fieldlake_sdk::{Input, Problem};

const PREAMBLE: u8 = 0xFA;
/// The bus id of the station, or of a device on its own. Sensors count from 1.
pub const MASTER: u8 = 0xFF;
/// More sensors than any station serves.
const LAST_BUS: u8 = 64;
/// The longest message, and the first byte of the next.
const LONGEST: usize = 6 + u16::MAX as usize + 2;
const CHUNK: usize = 1 << 20;

pub struct Message<'a> {
    pub offset: u64,
    pub bus: u8,
    pub id: u8,
    pub payload: &'a [u8],
}

/// The message that `bytes` start with, and its whole length.
#[inline]
fn message(bytes: &[u8], offset: u64, after_damage: bool) -> Option<(Message<'_>, usize)> {
    let (bus, id, start, size) = match *bytes {
        [PREAMBLE, bus, id, 0xFF, high, low, ..] => (bus, id, 6, u16::from_be_bytes([high, low])),
        [PREAMBLE, bus, id, size, ..] => (bus, id, 4, size.into()),
        _ => return None,
    };
    let length = start + usize::from(size) + 1;
    let whole = bytes.get(..length)?;
    // Among stray bytes, one checksum in 256 is right by chance.
    let likely = || {
        (bus == MASTER || bus <= LAST_BUS) && bytes.get(length).is_none_or(|&next| next == PREAMBLE)
    };
    let sound = (!after_damage || likely()) && sum(whole) == PREAMBLE;
    sound.then(|| (Message { offset, bus, id, payload: &whole[start..length - 1] }, length))
}

#[inline]
fn sum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum.wrapping_add(*byte))
}

/// Visits every sound message in order. Gives warnings about the bytes that were part of none.
pub fn scan<E>(
    input: &mut Input,
    mut visit: impl FnMut(Message) -> Result<(), E>,
) -> Result<Vec<Problem>, E> {
    let size = input.size();
    let (mut position, mut sound_until) = (0, 0);
    let (mut first_damage, mut places, mut skipped) = (None, 0, 0);
    while position < size {
        let chunk = input.bytes_at(position, CHUNK);
        let is_last = position + chunk.len() as u64 == size;
        let stop = if is_last { chunk.len() } else { chunk.len() - LONGEST };
        let mut at = 0;
        while at < stop {
            let offset = position + at as u64;
            let Some((message, length)) = message(&chunk[at..], offset, offset > sound_until)
            else {
                at += 1;
                continue;
            };
            if offset > sound_until {
                first_damage.get_or_insert(sound_until);
                places += 1;
                skipped += offset - sound_until;
            }
            visit(message)?;
            at += length;
            sound_until = offset + length as u64;
        }
        position += at as u64;
    }
    let damaged = first_damage.map(|offset| {
        let message = format!("skipped {skipped} damaged bytes, in {places} place(s)");
        Problem::new("damaged", message).at_byte(offset)
    });
    let cut = (sound_until < size).then(|| {
        let message = format!("the last {} bytes are not a whole message", size - sound_until);
        Problem::new("truncated", message).at_byte(sound_until)
    });
    Ok(damaged.into_iter().chain(cut).collect())
}

/// The items of an MTData2 payload: each one's data id and content. `None` is one that is cut.
pub fn items(mut payload: &[u8]) -> impl Iterator<Item = Option<(u16, &[u8])>> {
    std::iter::from_fn(move || {
        let item = match std::mem::take(&mut payload) {
            [] => return None,
            [high, low, size, rest @ ..] => {
                rest.split_at_checked((*size).into()).map(|(content, rest)| {
                    payload = rest;
                    (u16::from_be_bytes([*high, *low]), content)
                })
            }
            _ => None,
        };
        Some(item)
    })
}

/// `N` bytes of a payload whose length was checked.
#[inline]
pub fn field<const N: usize>(payload: &[u8], offset: usize) -> [u8; N] {
    *payload[offset..].first_chunk().expect("the length was checked")
}
