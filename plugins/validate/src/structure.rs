//! Compares the names and order of a table's columns with the schema's.

use fieldlake_sdk::Batch;
use stages::Tally;

use crate::field::Field;
use crate::settings::Match;
use crate::stop;

/// Whether a file must have this column.
pub fn demands(matching: Match, field: &Field) -> bool {
    field.required || matches!(matching, Match::Exact | Match::Equal | Match::Subset)
}

/// From 0 to 1. A name that holds the other, as after a unit was added, is close to it.
fn likeness(one: &str, other: &str) -> f64 {
    let [one, other] = [one, other].map(|name| {
        name.chars().filter(|it| it.is_alphanumeric()).collect::<String>().to_lowercase()
    });
    let within = one.len().min(other.len()) >= 3 && (one.contains(&other) || other.contains(&one));
    let spelling = strsim::normalized_damerau_levenshtein(&one, &other);
    spelling.max(strsim::sorensen_dice(&one, &other)).max(if within { 0.6 } else { 0.0 })
}

pub fn compare(fields: &[Field], matching: Match, table: &Batch, tally: &mut Tally) {
    let names: Vec<&str> = table.columns.iter().map(|column| &*column.name).collect();
    let position = |field: &Field| {
        let found = table.find(&field.name)?;
        names.iter().position(|name| *name == found.name)
    };
    let positions: Vec<Option<usize>> = fields.iter().map(position).collect();
    let mut absent: Vec<usize> = (0..fields.len()).filter(|&it| positions[it].is_none()).collect();
    let mut extra: Vec<usize> =
        (0..names.len()).filter(|&it| !positions.contains(&Some(it))).collect();
    let closed = matches!(matching, Match::Exact | Match::Equal | Match::Superset);
    let mut fault = |code, reason, hint: &str| tally.breach_whole(stop(code, ""), reason, hint);

    // Two are in the same place if the same known column is before both, and the same after.
    let same_place = |field: usize, column: usize| {
        let before = field.checked_sub(1).map(|field| positions[field]);
        let after = positions.get(field + 1).copied();
        let next = Some(column + 1).filter(|&next| next < names.len());
        before == column.checked_sub(1).map(Some) && after == next.map(Some)
    };
    let mut pairs = Vec::new();
    for &field in absent.iter().filter(|&&field| closed || demands(matching, &fields[field])) {
        for &column in &extra {
            let place = if same_place(field, column) { LIKELY } else { 0.0 };
            pairs.push((likeness(&fields[field].name, names[column]) + place, field, column));
        }
    }
    pairs.sort_by(|one, other| other.0.total_cmp(&one.0));
    for (_, field, column) in pairs.into_iter().take_while(|pair| pair.0 >= LIKELY) {
        if absent.contains(&field) && extra.contains(&column) {
            absent.retain(|&other| other != field);
            extra.retain(|&other| other != column);
            let (new, old) = (names[column], &fields[field].name);
            let reason = format!("column {new:?} is unexpected, and is likely {old:?} renamed");
            let hint = "if so, correct the file, or change the `name` in `fields`; \
                        tidy's `from` can then restore the old name";
            fault("renamed-column", reason, hint);
        }
    }

    absent.retain(|&field| demands(matching, &fields[field]));
    if !absent.is_empty() {
        let reason = listed(absent.iter().map(|&field| &*fields[field].name), "missing");
        let hint = "a column may be absent if it is not `required` and `fieldsMatch` is `superset` \
                    or `partial`";
        fault("missing-column", reason, hint);
    }
    if closed && !extra.is_empty() {
        let reason = listed(extra.iter().map(|&column| names[column]), "unexpected");
        fault("unexpected-column", reason, "add to `fields`, or set `fieldsMatch: subset`");
    }
    if matching == Match::Partial && positions.iter().all(Option::is_none) {
        let hint = format!("the columns are {}", names.join(", "));
        fault("missing-column", "the table has none of the `fields`".into(), &hint);
    }
    let found: Vec<usize> = positions.into_iter().flatten().collect();
    if let (Match::Exact, Some(pair)) = (matching, found.windows(2).find(|it| it[0] > it[1])) {
        let reason = format!("expected column {:?} before {:?}", names[pair[0]], names[pair[1]]);
        fault("column-order", reason, "if the order does not matter, set `fieldsMatch: equal`");
    }
}

/// The least [`likeness`] of a renamed column. Standing in the same place is worth as much.
const LIKELY: f64 = 0.5;

fn listed<'a>(names: impl Iterator<Item = &'a str>, state: &str) -> String {
    match &names.map(|name| format!("{name:?}")).collect::<Vec<_>>()[..] {
        [only] => format!("column {only} is {state}"),
        names => format!("columns {} are {state}", names.join(", ")),
    }
}
