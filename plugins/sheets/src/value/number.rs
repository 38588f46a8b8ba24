//! Numbers as people write them: either decimal mark, grouped thousands, exponents.

use super::Mark;

const BYTES: u64 = 0x0101_0101_0101_0101;
const POWERS: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];

/// A number of at most eight digits and marks, which one machine word can read.
#[derive(Clone, Copy)]
pub struct Short {
    negative: bool,
    /// One digit in each byte, the last in the highest.
    digits: u64,
    /// Digits after the mark: 0 if and only if there is no mark.
    pub decimals: u32,
}

/// The high bit of each byte that is not from 0 to 9.
#[inline(always)]
fn not_digits(word: u64) -> u64 {
    (word.wrapping_add(0x76 * BYTES) | word) & (0x80 * BYTES)
}

impl Short {
    /// `None` says nothing of whether the cell is a number.
    #[inline(always)]
    pub fn parse(cell: &[u8], mark: Mark) -> Option<Self> {
        let negative = *cell.first()? == b'-';
        let cell = &cell[usize::from(negative)..];
        let length = cell.len();
        // Reads that overlap, in place of a loop whose length no processor could predict.
        let word = match (cell.first_chunk(), cell.last_chunk()) {
            _ if length == 0 || length > 8 => return None,
            (Some(&first), Some(&last)) => {
                let [first, last] = [first, last].map(|half| u64::from(u32::from_le_bytes(half)));
                first | last << (8 * (length - 4))
            }
            _ => {
                let byte = |at: usize| u64::from(cell[at]) << (8 * at);
                byte(0) | byte(length / 2) | byte(length - 1)
            }
        };
        Self::from_word(negative, (word ^ (0x30 * BYTES)) << (8 * (8 - length)), mark)
    }

    /// Like [`Self::parse`], for the cell in the last `length` bytes of a word, from 1 to 8.
    #[inline(always)]
    pub(crate) fn ending(word: u64, length: u32, mark: Mark) -> Option<Self> {
        let before = 64 - 8 * length;
        let negative = ((word >> before) as u8 == b'-') & (length > 1);
        let kept = u64::MAX << (before + 8 * u32::from(negative));
        Self::from_word(negative, (word ^ (0x30 * BYTES)) & kept, mark)
    }

    #[inline(always)]
    fn from_word(negative: bool, word: u64, mark: Mark) -> Option<Self> {
        let odd = not_digits(word);
        if odd == 0 {
            return Some(Self { negative, digits: word, decimals: 0 });
        }
        let place = odd.trailing_zeros() - 7;
        if odd & (odd - 1) != 0 || (word >> place) as u8 != mark.byte() ^ 0x30 || place == 56 {
            return None;
        }
        let before = (1 << place) - 1;
        let digits = (word & before) << 8 | word & !before << 8;
        Some(Self { negative, digits, decimals: 7 - place / 8 })
    }

    /// The nearest float: both parts are exact, so their quotient is rounded once.
    #[inline(always)]
    pub(crate) fn float(self) -> f64 {
        let value = f64::from(self.magnitude()) / POWERS[self.decimals as usize % 8];
        f64::from_bits(value.to_bits() | u64::from(self.negative) << 63)
    }

    #[inline(always)]
    pub(crate) fn whole(self) -> Option<i32> {
        let magnitude = self.magnitude();
        (self.decimals == 0).then_some(if self.negative { -magnitude } else { magnitude })
    }

    /// Whether it is whole, and has so many characters with no needless zero among them.
    #[inline(always)]
    pub(crate) fn is_plain_whole(self, length: u32) -> bool {
        let digits = length - u32::from(self.negative);
        (self.decimals == 0) & ((self.digits >> (64 - 8 * digits)) as u8 != 0 || digits == 1)
    }

    #[inline(always)]
    fn magnitude(self) -> i32 {
        let pairs = (self.digits * 10 + (self.digits >> 8)) & 0x00FF_00FF_00FF_00FF;
        let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
        (fours * 10_000 + (fours >> 32)) as i32
    }
}

/// Whether a cell is digits with a decimal mark among the first eight. It is for long numbers:
/// `false` says nothing of whether the cell is one.
#[inline(always)]
pub fn is_long_decimal(cell: &[u8], mark: Mark) -> bool {
    let cell = &cell[usize::from(cell.first() == Some(&b'-'))..];
    let (([first, middle @ ..], rest), Some(last)) = (cell.as_chunks(), cell.last_chunk()) else {
        return false;
    };
    let odd = |word: &[u8; 8]| not_digits(u64::from_le_bytes(*word) ^ (0x30 * BYTES));
    let later =
        middle.iter().fold(odd(last) & !(u64::MAX >> (8 * rest.len())), |all, it| all | odd(it));
    later == 0
        && odd(first).is_power_of_two()
        && first[odd(first).trailing_zeros() as usize / 8] == mark.byte()
}

/// How a number is written.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    /// It has a decimal mark or an exponent, or is infinite.
    pub fraction: bool,
    pub grouped: bool,
    /// It starts with a needless zero.
    pub padded: bool,
    /// Before any decimal mark.
    pub digits: usize,
}

/// Whether it is negative, and the rest.
#[inline]
fn sign(cell: &[u8]) -> (bool, &[u8]) {
    match cell {
        // U+2212, the typographer's minus.
        [b'-', rest @ ..] | [0xE2, 0x88, 0x92, rest @ ..] => (true, rest),
        [b'+', rest @ ..] | rest => (false, rest),
    }
}

/// Takes the digits from the start, and counts them.
#[inline(always)]
fn digits(rest: &mut &[u8]) -> usize {
    let length = rest.len();
    while let Some(&word) = rest.first_chunk() {
        let count = not_digits(u64::from_le_bytes(word) ^ (0x30 * BYTES)).trailing_zeros() / 8;
        *rest = &rest[count as usize..];
        if count < 8 {
            return length - rest.len();
        }
    }
    while let [b'0'..=b'9', after @ ..] = rest {
        *rest = after;
    }
    length - rest.len()
}

/// `None` if the cell is not a number with this decimal mark.
#[inline]
pub fn shape(cell: &[u8], mark: Mark) -> Option<Shape> {
    let (_, mut rest) = sign(cell);
    let zero = rest.first() == Some(&b'0');
    let mut shape = Shape { digits: digits(&mut rest), ..Shape::default() };
    shape.padded = zero && shape.digits > 1;
    if (1..=3).contains(&shape.digits) && !zero {
        let group = match rest {
            [b'.' | b',' | b' ' | b'\'', ..] if rest[0] != mark.byte() => &rest[..1],
            // A no-break space; then a narrow one, a thin space and a curly apostrophe.
            [0xC2, 0xA0, ..] => &rest[..2],
            [0xE2, 0x80, 0xAF | 0x89 | 0x99, ..] => &rest[..3],
            _ => &[],
        };
        shape.grouped = !group.is_empty();
        while shape.grouped
            && let Some(after) = rest.strip_prefix(group)
        {
            rest = after;
            shape.digits += Some(digits(&mut rest)).filter(|&count| count == 3)?;
        }
    }
    let mut decimals = 0;
    if rest.first() == Some(&mark.byte()) {
        rest = &rest[1..];
        (decimals, shape.fraction) = (digits(&mut rest), true);
    }
    if shape.digits + decimals == 0 {
        let infinite =
            ["inf", "infinity"].iter().any(|it| it.as_bytes().eq_ignore_ascii_case(rest));
        return (infinite && !shape.fraction).then_some(Shape { fraction: true, ..shape });
    }
    if let [b'e' | b'E', b'+' | b'-', after @ ..] | [b'e' | b'E', after @ ..] = rest {
        rest = after;
        // Codes such as 12E4567 are beyond any float.
        let fits = (1..=3).contains(&digits(&mut rest))
            && (after.len() < 3 || after < b"290".as_slice() || is_held(cell, mark));
        shape.fraction = fits.then_some(true)?;
    }
    rest.is_empty().then_some(shape)
}

/// Whether a number with an exponent is neither too large for a float nor too small.
fn is_held(cell: &[u8], mark: Mark) -> bool {
    let is_zero =
        || !cell.iter().take_while(|it| !b"eE".contains(it)).any(|it| matches!(it, b'1'..=b'9'));
    let value = fast_float2::parse::<f64, _>(plain(cell, mark));
    value.is_ok_and(|value| value.is_finite() && (value != 0.0 || is_zero()))
}

/// A number as a program writes it.
fn plain(cell: &[u8], mark: Mark) -> Vec<u8> {
    let (negative, rest) = sign(cell);
    let kept = rest.iter().filter_map(|&byte| match byte {
        _ if byte == mark.byte() => Some(b'.'),
        _ => (byte.is_ascii_alphanumeric() || byte == b'-').then_some(byte),
    });
    let mut plain = Vec::with_capacity(cell.len());
    plain.extend(negative.then_some(b'-').into_iter().chain(kept));
    plain
}

/// The nearest float.
#[inline(always)]
pub fn float(cell: &[u8], mark: Mark) -> Option<f64> {
    Short::parse(cell, mark).map(Short::float).or_else(|| long_float(cell, mark))
}

fn long_float(cell: &[u8], mark: Mark) -> Option<f64> {
    if mark == Mark::Point
        && let Ok(value) = fast_float2::parse::<f64, _>(cell)
        && value.is_normal()
    {
        return Some(value);
    }
    shape(cell, mark)?;
    fast_float2::parse(plain(cell, mark)).ok()
}

/// `12.0` and `1.2e1` are whole too.
#[inline(always)]
pub fn whole(cell: &[u8], mark: Mark) -> Option<i64> {
    let short = Short::parse(cell, mark).and_then(Short::whole);
    short.map(i64::from).or_else(|| long_whole(cell, mark))
}

fn long_whole(cell: &[u8], mark: Mark) -> Option<i64> {
    if !shape(cell, mark)?.fraction {
        return str::from_utf8(&plain(cell, mark)).ok()?.parse().ok();
    }
    let value = float(cell, mark)?;
    (value.fract() == 0.0 && value.abs() < 2f64.powi(53)).then_some(value as i64)
}
