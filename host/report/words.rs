//! Numbers and other people's text, as a page or a chart shows them.

/// At most `limit` characters, on one line. Those that XML forbids, or that reverse the direction
/// of the text around them, become `�`.
pub fn clip(text: &str, limit: usize) -> String {
    let shown = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}' => '\u{FFFD}',
        c if c.is_control() => '\u{FFFD}',
        c => c,
    };
    let mut chars = text.chars().map(shown);
    let start: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() { start + "…" } else { start }
}

pub fn number(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// Such as `1 row` or `2,000 rows`.
pub fn count(count: u64, thing: &str) -> String {
    format!("{} {thing}{}", number(count), if count == 1 { "" } else { "s" })
}

/// With four significant digits, and every digit before the point.
pub fn figure(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return (value + 0.0).to_string();
    }
    let power = value.abs().log10().floor() as i32;
    if !(-4..15).contains(&power) {
        let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
        return format!("{rounded:e}");
    }
    let text = format!("{value:.*}", (3 - power).max(0) as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

/// It reads 0% or 100% only if it is.
pub fn percent(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole.max(1) as f64 {
        _ if part == 0 => "0%".into(),
        _ if part == whole => "100%".into(),
        ..0.1 => "<0.1%".into(),
        99.9.. => ">99.9%".into(),
        share => format!("{share:.1}%"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_keeps_four_digits_and_a_whole_ear_tag() {
        let values = [31.256, -0.0, 1200.0, 0.000_123_44, 1.5e-9, 982_000_123_456_789.0, 2e300];
        let expected = ["31.26", "0", "1200", "0.0001234", "1.5e-9", "982000123456789", "2e300"];
        assert_eq!(values.map(figure), expected);
    }
}
