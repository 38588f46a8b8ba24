//! Identifiers: which columns of whole numbers hold them, and their plain spelling.

/// Last words of names whose values nobody adds up or sorts by size.
const TAGS: [&str; 11] = [
    "tag",
    "eartag",
    "eid",
    "rfid",
    "transponder",
    "transmitter",
    "barcode",
    "lifenumber",
    "dhiid",
    "name",
    "barnname",
];
/// What is identified, as in `animal_id` and `CowNo`.
const SUBJECTS: [&str; 9] =
    ["animal", "cow", "calf", "bird", "sample", "subject", "official", "tag", "transponder"];
const NUMBERS: [&str; 5] = ["id", "no", "nr", "number", "code"];

#[derive(PartialEq)]
pub enum Naming {
    Identifier,
    /// As `id`, which may as well count the rows.
    Perhaps,
    Other,
}

pub fn naming(name: &str) -> Naming {
    let mut spaced = String::new();
    for (letter, before) in name.chars().zip(" ".chars().chain(name.chars())) {
        spaced.extend((letter.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    let mut words = spaced.split_whitespace().rev();
    let (last, before) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let joined = SUBJECTS.iter().any(|it| last.strip_prefix(it).is_some_and(|it| it == "id"));
    if TAGS.contains(&last) || joined || SUBJECTS.contains(&before) && NUMBERS.contains(&last) {
        Naming::Identifier
    } else if ["id", "code"].contains(&last)
        || before.is_empty() && ["animal", "cow", "calf", "bird"].contains(&last)
    {
        Naming::Perhaps
    } else {
        Naming::Other
    }
}

/// A number without leading zeros or a fraction of zeros. Any other name stays as it is.
#[inline]
pub fn unpadded(cell: &[u8]) -> &[u8] {
    let digits = cell.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let whole = match &cell[digits..] {
        [] => true,
        // Three zeros would be thousands.
        fraction => matches!(fraction, [b'.' | b',', b'0'] | [b'.' | b',', b'0', b'0']),
    };
    if digits == 0 || !whole {
        return cell;
    }
    &cell[cell[..digits - 1].iter().take_while(|&&byte| byte == b'0').count()..digits]
}
