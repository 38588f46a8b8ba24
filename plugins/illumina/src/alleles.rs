//! The letters of each coding, and the columns that pairs of them make.

use fieldlake_sdk::{Column, Packed, Values};

#[derive(Clone, Copy, PartialEq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Coding {
    Ab,
    Top,
    Forward,
    Design,
    Plus,
}

impl Coding {
    pub const ALL: [Self; 5] = [Self::Ab, Self::Top, Self::Forward, Self::Design, Self::Plus];

    pub fn name(self) -> &'static str {
        ["ab", "top", "forward", "design", "plus"][self as usize]
    }
}

pub const NO_CALL: u8 = 0;
/// A byte that is no allele of a coding.
pub const FOREIGN: u8 = 0xFF;

/// What each byte stands for: its letter in upper case, [`NO_CALL`] or [`FOREIGN`].
const fn alphabet(letters: &[u8]) -> [u8; 256] {
    let (mut table, mut nth) = ([FOREIGN; 256], 0);
    while nth < letters.len() {
        table[letters[nth] as usize] = letters[nth];
        table[letters[nth].to_ascii_lowercase() as usize] = letters[nth];
        nth += 1;
    }
    table[b'-' as usize] = NO_CALL;
    table
}

static AB: [u8; 256] = alphabet(b"AB");
/// I and D are an insertion and a deletion.
static BASES: [u8; 256] = alphabet(b"ACGTID");

/// Both alleles in one coding, as a byte for each row until a batch is made.
pub struct Alleles {
    coding: Option<Coding>,
    alphabet: &'static [u8; 256],
    pub letters: [Vec<u8>; 2],
}

impl Alleles {
    /// With no coding, the letters are bases.
    pub fn new(coding: Option<Coding>) -> Self {
        let alphabet = if coding == Some(Coding::Ab) { &AB } else { &BASES };
        Self { coding, alphabet, letters: Default::default() }
    }

    #[inline]
    pub fn letter(&self, byte: u8) -> u8 {
        self.alphabet[usize::from(byte)]
    }

    /// The letters, for a message.
    pub fn expected(&self) -> &'static str {
        if self.coding == Some(Coding::Ab) { "A, B or -" } else { "A, C, G, T, I, D or -" }
    }

    /// The rows so far.
    pub fn take(&mut self) -> Vec<Column> {
        let suffix = self.coding.map(|it| format!("_{}", it.name())).unwrap_or_default();
        let [one, other] = &self.letters;
        let present = [bits(one), bits(other)];
        let mut columns = Vec::new();
        for (nth, letters) in self.letters.iter().enumerate() {
            let column = Column::new(format!("allele{}{suffix}", nth + 1), packed(letters));
            columns.push(Column { present: Some(present[nth].clone()), ..column });
        }
        if self.coding == Some(Coding::Ab) {
            let count = |(&one, &other)| i8::from(one == b'B') + i8::from(other == b'B');
            let dosages: Vec<i8> = one.iter().zip(other).map(count).collect();
            let both = present[0].iter().zip(&present[1]).map(|(one, other)| one & other).collect();
            columns.push(Column { present: Some(both), ..Column::new("b_dosage", dosages) });
        }
        self.letters.iter_mut().for_each(Vec::clear);
        columns
    }
}

/// A bit for each call.
fn bits(letters: &[u8]) -> Vec<u8> {
    let byte =
        |eight: &[u8]| eight.iter().rev().fold(0, |bits, &it| bits << 1 | u8::from(it != NO_CALL));
    let (whole, rest) = letters.as_chunks::<8>();
    whole.iter().map(|it| byte(it)).chain((!rest.is_empty()).then(|| byte(rest))).collect()
}

/// A missing value's text is never read, so each row can take one byte.
fn packed(letters: &[u8]) -> Values {
    Values::Text(Packed { bytes: letters.into(), ends: (1..letters.len() as u32 + 1).collect() })
}
