//! Damaged copies of a sample: the same ones in every run.

use bytes::Bytes;

/// Headers lie at either end, and half of the harm is done within so many bytes of one.
const END: usize = 512;
/// What a count or a length is overwritten with.
const EXTREMES: [&[u8]; 6] =
    [&[0xFF; 8], &[0xFF; 4], &[0xFF, 0xFF, 0xFF, 0x7F], &[0; 4], b"99999999999", b"-1"];

/// Each with words for what was done to it. It has no end.
pub fn copies(sample: &Bytes) -> impl Iterator<Item = (String, Bytes)> {
    let mut rng = fastrand::Rng::with_seed(sample.len() as u64);
    (0..).map(move |nth: usize| {
        let size = sample.len();
        if nth < 2 || size == 0 {
            let length = nth.min(size);
            return (format!("cut at byte {length}"), sample.slice(..length));
        }
        let at = match rng.u8(..8) {
            0..3 => rng.usize(..size.min(END)),
            3 => size - 1 - rng.usize(..size.min(END)),
            _ => rng.usize(..size),
        };
        let (mut copy, end) = (sample.to_vec(), size.min(at + rng.usize(1..=16)));
        let harm = match nth % 6 {
            0 => return (format!("cut at byte {at}"), sample.slice(..at)),
            1 => {
                copy[at] ^= 1 << rng.u8(..8);
                "a bit flipped"
            }
            2 => {
                copy[at] = sample[rng.usize(..size)];
                "a byte replaced"
            }
            3 => {
                let extreme = EXTREMES[rng.usize(..EXTREMES.len())];
                copy[at..].iter_mut().zip(extreme).for_each(|(byte, new)| *byte = *new);
                "an extreme number"
            }
            4 => {
                copy.drain(at..end);
                "bytes removed"
            }
            _ => {
                copy.splice(at..at, sample[at..end].iter().copied());
                "bytes repeated"
            }
        };
        (format!("with {harm} at byte {at}"), copy.into())
    })
}
