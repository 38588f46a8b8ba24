//! The texts that stand for a missing value.

use fieldlake_sdk::same_bytes;

/// Missing in any column, in any letter case. Only `NA` itself is among text, since `Na` is sodium.
const ANYWHERE: [&str; 6] = ["N/A", "#N/A", "n.a.", "NULL", "\\N", "<NA>"];
const ANYWHERE_STARTS: [u8; 5] = *b"Nn#\\<";
/// Missing among numbers, dates and booleans. Among text, they may mean something.
const AMONG_VALUES: [&str; 17] = [
    "NA", "NaN", "-NaN", "NaT", "-", "--", "–", "—", ".", "?", "#DIV/0!", "#VALUE!", "#REF!",
    "#NUM!", "#NAME?", "#NULL!", "n.a",
];

/// What herd software and databases write for no date.
pub const ZERO_DATES: [&str; 4] = ["00000000", "0000-00-00", "00/00/0000", "00.00.0000"];

#[derive(Clone, Copy)]
pub struct Nulls<'a> {
    /// Texts that are missing whatever they look like.
    pub declared: &'a [String],
    /// Whether the usual markers are missing too.
    pub usual: bool,
}

fn among(markers: &[&str], cell: &[u8]) -> bool {
    markers.iter().any(|marker| marker.as_bytes().eq_ignore_ascii_case(cell))
}

impl Nulls<'_> {
    /// Empty or declared missing, even if it reads as a value, as -999 does.
    #[inline(always)]
    pub fn overrides(self, cell: &[u8]) -> bool {
        cell.is_empty() || self.declared.iter().any(|it| same_bytes(it.as_bytes(), cell))
    }

    pub fn among_values(self, cell: &[u8]) -> bool {
        self.overrides(cell)
            || self.usual
                && matches!(
                    cell,
                    [b'N' | b'n' | b'#' | b'\\' | b'<' | b'-' | b'.' | b'?' | 0xE2, ..]
                        | [b'0', b'0', ..]
                )
                && [&ANYWHERE[..], &AMONG_VALUES, &ZERO_DATES].iter().any(|all| among(all, cell))
    }

    /// For each byte, whether text that starts with it is never missing.
    pub fn starts_no_marker(self) -> [bool; 256] {
        let mut plain = [true; 256];
        let declared = self.declared.iter().filter_map(|it| it.bytes().next());
        declared.chain(ANYWHERE_STARTS).for_each(|first| plain[first as usize] = false);
        plain
    }

    /// Among `codes` of two capitals, `NA` is one of them: Namibia, or North America.
    #[inline]
    pub fn among_text(self, cell: &[u8], codes: bool) -> bool {
        self.overrides(cell)
            || self.usual
                && ANYWHERE_STARTS.iter().any(|&first| first == cell[0])
                && (among(&ANYWHERE, cell) || cell == b"NA" && !codes)
    }
}
