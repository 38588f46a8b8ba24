//! Random definitions and values come back as they were written.

use std::collections::BTreeMap;

use fastrand::Rng;
use fieldlake_sdk::{Column, Shape, Values};

use super::*;

const PRIMITIVES: [&str; 13] = [
    "bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32",
    "float64", "string", "time",
];

enum Kind {
    Primitive(&'static str),
    Message(Vec<Member>),
}

struct Member {
    kind: Kind,
    /// `Some(None)` for an array of any length.
    array: Option<Option<usize>>,
}

fn members(rng: &mut Rng, depth: usize) -> Vec<Member> {
    let count = rng.usize(1..6);
    let member = |_| Member {
        kind: match rng.u8(..4) {
            0 if depth > 0 => Kind::Message(members(rng, depth - 1)),
            _ => Kind::Primitive(PRIMITIVES[rng.usize(..PRIMITIVES.len())]),
        },
        array: [None, None, Some(None), Some(Some(rng.usize(1..4)))][rng.usize(..4)],
    };
    (0..count).map(member).collect()
}

/// A type's lines; those of the types that it uses are added to `others`.
fn lines(members: &[Member], cdr: bool, others: &mut Vec<String>) -> String {
    let line = |(index, member): (usize, &Member)| {
        let kind = match &member.kind {
            Kind::Primitive("time") if cdr => "builtin_interfaces/Time".into(),
            Kind::Primitive(name) => name.to_string(),
            Kind::Message(inner) => {
                let text = lines(inner, cdr, others);
                others.push(format!("====\nMSG: pkg/M{}\n{text}", others.len()));
                format!("M{}", others.len() - 1)
            }
        };
        let size = member.array.map(|size| size.map_or("[]".into(), |size| format!("[{size}]")));
        format!("{kind}{} f{index}\n", size.unwrap_or_default())
    };
    members.iter().enumerate().map(line).collect()
}

/// Writes a message, and gives each column's value as text.
fn write(
    members: &[Member],
    path: &str,
    rng: &mut Rng,
    out: &mut Payload,
) -> BTreeMap<String, String> {
    let mut cells = BTreeMap::new();
    for (index, member) in members.iter().enumerate() {
        let path = format!("{path}f{index}");
        let Some(size) = member.array else {
            cells.extend(item(&member.kind, &path, rng, out));
            continue;
        };
        let count = size.unwrap_or_else(|| rng.usize(..4));
        if size.is_none() {
            out.u32(count as u32);
        }
        let items: Vec<_> = (0..count).map(|_| item(&member.kind, &path, rng, out)).collect();
        for name in item(&member.kind, &path, rng, &mut Payload::ros1()).into_keys() {
            let list: Vec<&str> = items.iter().map(|item| &*item[&name]).collect();
            cells.insert(name, format!("[{}]", list.join(", ")));
        }
    }
    cells
}

fn item(kind: &Kind, path: &str, rng: &mut Rng, out: &mut Payload) -> BTreeMap<String, String> {
    let name = match kind {
        Kind::Message(members) => return write(members, &format!("{path}_"), rng, out),
        Kind::Primitive(name) => *name,
    };
    let bits = rng.u64(..);
    macro_rules! number {
        ($value:expr) => {{
            out.number(&$value.to_le_bytes());
            $value.to_string()
        }};
    }
    let text = match name {
        "bool" => (number!(bits as u8 & 1) == "1").to_string(),
        "int8" => number!(bits as i8),
        "uint8" => number!(bits as u8),
        "int16" => number!(bits as i16),
        "uint16" => number!(bits as u16),
        "int32" => number!(bits as i32),
        "uint32" => number!(bits as u32),
        "int64" => number!(bits as i64),
        "uint64" => number!(bits),
        "float32" => number!(f32::from_bits(bits as u32)),
        "float64" => number!(f64::from_bits(bits)),
        "string" => {
            let text: String = "aé\0c".chars().take(rng.usize(..5)).collect();
            out.string(&text);
            text
        }
        _ => {
            out.time(bits % START);
            return [(format!("{path}_ns"), (bits % START).to_string())].into();
        }
    };
    [(path.into(), text)].into()
}

fn show(column: &Column, level: usize, index: usize) -> String {
    if let Shape::Lists(levels) = &column.shape
        && let Some(fieldlake_sdk::Level { ends, .. }) = levels.get(level)
    {
        let items = index.checked_sub(1).map_or(0, |before| ends[before])..ends[index];
        let items: Vec<String> = items.map(|item| show(column, level + 1, item as usize)).collect();
        return format!("[{}]", items.join(", "));
    }
    match &column.values {
        Values::Boolean(values) => values[index].to_string(),
        Values::Int8(values) => values[index].to_string(),
        Values::Int16(values) => values[index].to_string(),
        Values::Int32(values) => values[index].to_string(),
        Values::Int64(values) => values[index].to_string(),
        Values::Uint64(values) => values[index].to_string(),
        Values::Float32(values) => values[index].to_string(),
        Values::Float64(values) => values[index].to_string(),
        Values::Text(text) => str::from_utf8(text.get(index)).unwrap().into(),
        Values::Binary(bytes) => format!("{:?}", bytes.get(index)),
        other => panic!("{other:?}"),
    }
}

/// A file of one random type, in which a cut message follows each whole one; and its rows.
fn file(seed: u64, compression: Compression) -> (Vec<u8>, Vec<BTreeMap<String, String>>) {
    let (mut rng, cdr) = (Rng::with_seed(seed), !seed.is_multiple_of(3));
    let (members, mut others) = (members(&mut rng, 2), Vec::new());
    let text = lines(&members, cdr, &mut others) + &others.concat();
    let (mut bag, mut mcap) = (Bag::new(compression), Mcap::new(Some(compression)));
    let (connection, channel) =
        (bag.topic("/t", "pkg/T", &text), mcap.topic("/t", "pkg/msg/T", &text));
    let row = |time| {
        let mut message = if cdr { Payload::cdr(rng.bool()) } else { Payload::ros1() };
        let cells = write(&members, "", &mut rng, &mut message);
        let whole = message.as_ref();
        for bytes in [whole, &whole[..rng.usize(..whole.len())]] {
            bag.message(connection, time, bytes);
            mcap.message(channel, time, bytes);
        }
        cells
    };
    let rows = (0..4).map(row).collect();
    (if cdr { mcap.finish() } else { bag.finish() }, rows)
}

#[test]
fn any_message_comes_back_as_written_in_ros_1_and_both_orders_of_cdr() {
    for seed in 0..300 {
        let (bytes, rows) = file(seed, Compression::None);
        let output = decode(&bytes);
        let (_, batch) = output.batches.iter().find(|(name, _)| name == "/t").unwrap();
        let fields = batch.columns.iter().filter(|column| column.name.starts_with('f'));
        let row = |row| {
            fields.clone().map(|column| (column.name.clone(), show(column, 0, row))).collect()
        };
        assert_eq!(
            (0..batch.rows as usize).map(row).collect::<Vec<BTreeMap<_, _>>>(),
            rows,
            "{seed}"
        );
        assert_eq!(cells::<[u8]>(&output, "raw_messages", "data").len(), rows.len(), "{seed}");
    }
}

#[test]
fn cut_and_mutated_files_never_panic() {
    let mut rng = Rng::with_seed(5);
    let mut files: Vec<_> =
        (0..12).map(|seed| file(seed, FORMATS[seed as usize / 2].1).0).collect();
    files.push(super::realsense::recording().bag.finish());
    let mut refused = 0;
    for round in 0..650 {
        let mut bytes = files[round % files.len()].clone();
        for _ in 0..rng.usize(1..4) {
            // Most of a bag's first 4 KiB are padding.
            let first = if bytes[0] == b'#' && rng.u8(..8) > 0 { 4117 } else { 1 };
            let at = rng.usize(first..bytes.len());
            bytes[at] = [0, 0xFF, rng.u8(..)][rng.usize(..3)];
        }
        if rng.bool() {
            bytes.truncate(rng.usize(bytes.len() / 2..bytes.len()));
        }
        refused += usize::from(try_decode(&bytes, ["{}", r#"{"start": 0}"#][round % 2]).is_err());
    }
    assert!((25..500).contains(&refused), "{refused}");
}
