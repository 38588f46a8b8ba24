//! Reads the next values of many streams at once, going through the file only forwards.

use fieldlake_sdk::{Input, Packed, Problem, Result};

use crate::extent::{Cursor, Run};
use crate::kind::{Kind, Timestamp, extended_from_le_bytes, little};

/// The most bytes that one piece spans, so that interleaved channels find them still in cache.
const PIECE_SPAN: u64 = 256 << 10;
/// The most bytes in one read.
const READ_SPAN: u64 = 1 << 20;
/// Pieces further apart than this are read separately.
const READ_GAP: u64 = 32 << 10;

/// Stored values, with unsigned ones in the next wider signed type, as the lake keeps them.
pub enum Stored {
    Boolean(Vec<bool>),
    I8(Vec<i8>),
    I16(Vec<i16>),
    I32(Vec<i32>),
    I64(Vec<i64>),
    U64(Vec<u64>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    Timestamp(Vec<Timestamp>),
    Complex32(Vec<[f32; 2]>),
    Complex64(Vec<[f64; 2]>),
    Text(Packed),
}

impl Stored {
    fn with_capacity(kind: Kind, count: usize) -> Self {
        match kind {
            Kind::Boolean => Self::Boolean(Vec::with_capacity(count)),
            Kind::I8 => Self::I8(Vec::with_capacity(count)),
            Kind::I16 | Kind::U8 | Kind::Line(_) => Self::I16(Vec::with_capacity(count)),
            Kind::I32 | Kind::U16 => Self::I32(Vec::with_capacity(count)),
            Kind::I64 | Kind::U32 => Self::I64(Vec::with_capacity(count)),
            Kind::U64 => Self::U64(Vec::with_capacity(count)),
            Kind::F32 => Self::F32(Vec::with_capacity(count)),
            Kind::F64 | Kind::Extended => Self::F64(Vec::with_capacity(count)),
            Kind::Timestamp => Self::Timestamp(Vec::with_capacity(count)),
            Kind::Complex32 => Self::Complex32(Vec::with_capacity(count)),
            Kind::Complex64 => Self::Complex64(Vec::with_capacity(count)),
            Kind::Text => Self::Text(Packed::default()),
        }
    }

    /// Real numbers as floats; nothing else has scales or previews.
    pub fn into_floats(self) -> Vec<f64> {
        match self {
            Self::I8(values) => values.into_iter().map(f64::from).collect(),
            Self::I16(values) => values.into_iter().map(f64::from).collect(),
            Self::I32(values) => values.into_iter().map(f64::from).collect(),
            Self::I64(values) => values.into_iter().map(|value| value as f64).collect(),
            Self::U64(values) => values.into_iter().map(|value| value as f64).collect(),
            Self::F32(values) => values.into_iter().map(f64::from).collect(),
            Self::F64(values) => values,
            _ => unreachable!("the kind was checked to be real"),
        }
    }

    /// Appends the values of a run that starts at the first of `bytes` and ends at the last.
    fn extend(&mut self, kind: Kind, bytes: &[u8], run: &Run) {
        let big = run.big_endian;
        macro_rules! numbers {
            ($into:expr, $convert:expr) => {
                if big {
                    append($into, bytes, run, |value| $convert(little(value, true)).into())
                } else {
                    append($into, bytes, run, |value| $convert(value).into())
                }
            };
        }
        match (self, kind) {
            (Self::Boolean(into), _) => append(into, bytes, run, |[byte]| byte != 0),
            (Self::I8(into), _) => numbers!(into, i8::from_le_bytes),
            (Self::I16(into), Kind::Line(bit)) => {
                append(into, bytes, run, |[byte]| (byte >> bit & 1).into());
            }
            (Self::I16(into), Kind::U8) => numbers!(into, u8::from_le_bytes),
            (Self::I16(into), _) => numbers!(into, i16::from_le_bytes),
            (Self::I32(into), Kind::U16) => numbers!(into, u16::from_le_bytes),
            (Self::I32(into), _) => numbers!(into, i32::from_le_bytes),
            (Self::I64(into), Kind::U32) => numbers!(into, u32::from_le_bytes),
            (Self::I64(into), _) => numbers!(into, i64::from_le_bytes),
            (Self::U64(into), _) => numbers!(into, u64::from_le_bytes),
            (Self::F32(into), _) => numbers!(into, f32::from_le_bytes),
            (Self::F64(into), Kind::Extended) => numbers!(into, extended_from_le_bytes),
            (Self::F64(into), _) => numbers!(into, f64::from_le_bytes),
            (Self::Timestamp(into), _) => numbers!(into, Timestamp::from_le_bytes),
            (Self::Complex32(into), _) => append(into, bytes, run, |pair: [u8; 8]| {
                [0, 1].map(|part| f32::from_le_bytes(little(pair.as_chunks().0[part], big)))
            }),
            (Self::Complex64(into), _) => append(into, bytes, run, |pair: [u8; 16]| {
                [0, 1].map(|part| f64::from_le_bytes(little(pair.as_chunks().0[part], big)))
            }),
            (Self::Text(_), _) => unreachable!("text is read apart"),
        }
    }
}

fn append<T, const N: usize>(
    into: &mut Vec<T>,
    bytes: &[u8],
    run: &Run,
    convert: impl Fn([u8; N]) -> T,
) {
    if run.count == 1 || run.stride == N as u64 {
        into.extend(bytes.as_chunks().0.iter().map(|&value| convert(value)));
    } else {
        let first = |row: &[u8]| convert(*row.first_chunk().expect("a row holds its value"));
        into.extend(bytes.chunks(run.stride as usize).map(first));
    }
}

struct Piece {
    run: Run,
    end: u64,
    kind: Kind,
    /// Which of the requests it serves.
    request: usize,
}

/// Collects requests for values, then serves them all.
#[derive(Default)]
pub struct Gather {
    pieces: Vec<Piece>,
    results: Vec<Stored>,
    /// Where the first text that is not UTF-8 lay.
    pub bad_text: Option<u64>,
}

impl Gather {
    /// Asks for the next `count` values of a stream, which has that many.
    pub fn request(&mut self, cursor: &mut Cursor, count: u64, input: &mut Input) -> Result<()> {
        let kind = cursor.kind;
        let mut stored = Stored::with_capacity(kind, count as usize);
        let mut left = count;
        while left > 0 {
            let (run, skip) = cursor.peek();
            let fitting = if run.stride > READ_GAP { 1 } else { PIECE_SPAN / run.stride.max(1) };
            let count = left.min(run.count - skip).min(fitting);
            if let Stored::Text(into) = &mut stored {
                self.read_text(into, &run, skip, count, input)?;
            } else {
                let offset = run.offset + skip * run.stride;
                let end = offset + (count - 1) * run.stride + kind.width();
                let run = Run { offset, count, ..run };
                self.pieces.push(Piece { run, end, kind, request: self.results.len() });
            }
            cursor.advance(count);
            left -= count;
        }
        self.results.push(stored);
        Ok(())
    }

    /// The values of each request so far, in order.
    pub fn serve(&mut self, input: &mut Input) -> std::vec::IntoIter<Stored> {
        // A stream's pieces ascend, so this keeps each stream in order.
        self.pieces.sort_by_key(|piece| piece.run.offset);
        let mut pieces = &self.pieces[..];
        while let Some(first) = pieces.first() {
            let (start, mut end) = (first.run.offset, first.end);
            let mut near = |piece: &Piece| {
                let near = piece.run.offset <= end + READ_GAP && piece.end <= start + READ_SPAN;
                end = if near { end.max(piece.end) } else { end };
                near
            };
            let together;
            (together, pieces) =
                pieces.split_at(pieces.iter().take_while(|piece| near(piece)).count());
            let bytes = input.bytes_at(start, (end - start) as usize);
            for Piece { run, end, kind, request } in together {
                let bytes = &bytes[(run.offset - start) as usize..(end - start) as usize];
                self.results[*request].extend(*kind, bytes, run);
            }
        }
        self.pieces.clear();
        std::mem::take(&mut self.results).into_iter()
    }

    fn read_text(
        &mut self,
        into: &mut Packed,
        run: &Run,
        skip: u64,
        count: u64,
        input: &mut Input,
    ) -> Result<()> {
        let (table, size) = run.text.expect("the run is of text");
        // A value starts where the one before it ends.
        let before = skip.min(1);
        let words = input.bytes_at(run.offset + 4 * (skip - before), 4 * (count + before) as usize);
        let mut ends = vec![0; 1 - before as usize];
        ends.extend(
            words
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(little(word, run.big_endian))),
        );
        let (first, last) = (ends[0], ends[count as usize]);
        if !ends.is_sorted() || u64::from(last) > size {
            let message =
                "the segment is damaged: the offsets of its text are out of order or range";
            return Err(Problem::new("damaged-segment", message).at_byte(run.offset));
        }
        let start = run.offset + table + u64::from(first);
        let text = input.bytes_at(start, (last - first) as usize);
        for pair in ends.windows(2) {
            let value = &text[(pair[0] - first) as usize..(pair[1] - first) as usize];
            if str::from_utf8(value).is_ok() {
                into.push(value);
            } else {
                self.bad_text.get_or_insert(start + u64::from(pair[0] - first));
                into.push(String::from_utf8_lossy(value).as_bytes());
            }
        }
        Ok(())
    }
}
