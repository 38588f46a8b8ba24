//! One name and type for each item, whatever a farm calls it.

use std::collections::BTreeSet;

use sheets::{Grid, Header, Stamp, Type};

use crate::export::Export;
use crate::settings::Settings;

/// The delivered name, and the items that have it.
const ITEMS: [(&str, &[&str], Type); 17] = [
    ("cow", &["ID"], Type::Text),
    ("eid", &["EID", "AIN", "USDA"], Type::Text),
    ("registration", &["REG"], Type::Text),
    ("pen", &["PEN"], Type::Text),
    ("breed", &["CBRD", "BREED"], Type::Text),
    ("lactation", &["LACT"], Type::Int32),
    ("dim", &["DIM"], Type::Int32),
    ("birth_date", &["BDAT", "BIRTH"], Type::Date),
    ("fresh_date", &["FDAT", "FRSH"], Type::Date),
    ("dry_date", &["DDAT", "DRYDT"], Type::Date),
    ("date", &["DATE"], Type::Date),
    ("today", &["TODAY"], Type::Date),
    ("event", &["EVENT"], Type::Text),
    ("remark", &["REMARK"], Type::Text),
    ("protocols", &["PROTOCOLS"], Type::Text),
    ("technician", &["TECHNICIAN"], Type::Text),
    ("ci_68", &["68_CI"], Type::Text),
];
/// Identifiers and codes, which one file may happen to fill with digits alone.
const TEXTS: [&str; 11] =
    ["SID", "DID", "MGSID", "SREG", "DREG", "LSIR", "GNDR", "RPRO", "R", "T", "B"];

/// For each field: the file's name, and the delivered one.
pub type Names = Vec<(String, String)>;

/// In capitals, with one underscore for each run of anything but letters and digits.
pub fn spelling(header: &str) -> String {
    let words = header.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_uppercase()
}

/// Also gives the header's fields their types and missing-value markers.
pub fn name(
    header: &mut Header,
    head: &Grid,
    spelled: &[String],
    export: Export,
    settings: &Settings,
) -> Names {
    // The item DIM comes before `Event`, and then the event's own is the second of that name.
    let own_dim = match export {
        Export::Events(event) => spelled
            .iter()
            .skip(event)
            .position(|it| it == "DIM" || it == "DIM_2")
            .map(|it| it + event),
        _ => None,
    };
    let first = head.rows.iter().find(|row| row.line > header.end);
    let has_days = |place| first.is_some_and(|row| Stamp::parse(head.cell(row, place)).is_some());
    let (mut names, mut taken) = (Vec::new(), BTreeSet::new());
    for (place, (field, item)) in header.fields.iter_mut().zip(spelled).enumerate() {
        let listed = ITEMS.iter().find(|(_, items, _)| items.contains(&item.as_str()));
        let own = if item.is_empty() { field.name.clone() } else { item.to_lowercase() };
        let (name, kind) = match (listed, item.as_str()) {
            _ if own_dim == Some(place) => ("dim", Some(Type::Int32)),
            (_, "DIM") if own_dim.is_some() => ("current_dim", Some(Type::Int32)),
            (_, "DATES") if has_days(place) => ("date", Some(Type::Date)),
            (_, "DATES") if export == Export::Summary => ("month", Some(Type::Text)),
            (Some(&(name, _, kind)), _) => (name, Some(kind)),
            (None, item) if TEXTS.contains(&item) || item.ends_with("NAME") => {
                (&*own, Some(Type::Text))
            }
            (None, item) if item.ends_with("DAT") => (&*own, Some(Type::Date)),
            (None, _) => (&*own, None),
        };
        let mut name = if taken.contains(name) { own.clone() } else { name.to_owned() };
        while !taken.insert(name.clone()) {
            name.push_str("_2");
        }
        field.kind = kind;
        // A remark is whatever someone typed.
        if settings.nulls.is_none() && name != "remark" {
            field.nulls = vec!["-".into(), "00000000".into()];
        }
        names.push((field.name.clone(), name));
    }
    names
}
