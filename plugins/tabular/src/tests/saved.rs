//! Random tables give the same rows in every way that they can be saved.

use fastrand::Rng;

use super::*;

#[derive(Clone)]
enum Cell {
    Missing,
    Text(String),
    /// In hundredths.
    Number(i32),
    /// In days since 1970.
    Date(i32),
}

fn day(days: i32) -> chrono::NaiveDate {
    chrono::NaiveDate::from_epoch_days(days).unwrap()
}

struct Table {
    names: Vec<String>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    /// Its first row leaves no doubt of any type, and its last column has no gaps.
    fn random(random: &mut Rng) -> Self {
        let mut kinds: Vec<u8> = (0..random.usize(2..6)).map(|_| random.u8(..5)).collect();
        kinds.push(3);
        let mut cell = |row: usize, column: usize| match kinds[column] {
            _ if row > 0 && column + 1 < kinds.len() && random.u8(..6) == 0 => Cell::Missing,
            0 => Cell::Text(["Zoë", "a, b", "c; d", "say \"hi\"", "温"][random.usize(..5)].into()),
            1 => Cell::Text(format!("{:04}", random.u32(1..999))),
            2 => Cell::Text(random.u64(982_000_000_000_000..983_000_000_000_000).to_string()),
            3 => Cell::Number(random.i32(-9999..99_999) * 10 + 1),
            _ => Cell::Date(if row == 0 { 19_753 } else { random.i32(15_000..22_000) }),
        };
        let rows = (0..8).map(|row| (0..kinds.len()).map(|column| cell(row, column)).collect());
        let rows = rows.collect();
        Self { names: (0..kinds.len()).map(|nth| format!("Field {nth}")).collect(), rows }
    }

    fn expected(&self) -> String {
        let column = |(nth, name): (usize, &String)| {
            let kind = match self.rows[0][nth] {
                Cell::Number(_) => "float64",
                Cell::Date(_) => "date",
                _ => "text",
            };
            let cells = self.rows.iter().map(|row| row[nth].plain().unwrap_or("_".into()));
            format!("{name} {kind}: {}", cells.collect::<Vec<_>>().join("|"))
        };
        self.names.iter().enumerate().map(column).collect::<Vec<_>>().join("; ")
    }

    fn delimited(&self, random: &mut Rng) -> String {
        let separator = [",", ";", "\t", "|"][random.usize(..4)];
        let mark = if separator != "," && random.bool() { "," } else { "." };
        let dates = ["%F", "%d.%m.%Y", "%m/%d/%Y", "%d-%b-%Y"][random.usize(..4)];
        let (pad, end) = ([" ", ""][random.usize(..2)], ["\n", "\r\n", "\n\n"][random.usize(..3)]);
        let trailing = if random.bool() { separator } else { "" };
        let line = |cells: Vec<String>| cells.join(&format!("{pad}{separator}")) + trailing + end;
        let spell = |cell: &Cell| match cell {
            Cell::Missing => String::new(),
            Cell::Text(text) => format!("\"{}\"", text.replace('"', "\"\"")),
            Cell::Number(_) => cell.plain().unwrap().replace('.', mark),
            Cell::Date(days) => day(*days).format(dates).to_string(),
        };
        let title = if random.bool() { format!("Herd report{end}") } else { String::new() };
        let mut text = title + &line(self.names.clone());
        text.extend(self.rows.iter().map(|row| line(row.iter().map(spell).collect())));
        if random.bool() {
            text += &line(vec!["Total".into(), "12".into()]);
        }
        text
    }

    fn records(&self, random: &mut Rng) -> Vec<String> {
        let mut record = |row: &Vec<Cell>| {
            let mut entries: Vec<_> = self.names.iter().zip(row).collect();
            entries.retain(|(_, cell)| !matches!(cell, Cell::Missing) || random.bool());
            let entries = entries.iter().map(|(name, cell)| format!("{name:?}: {}", cell.json()));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        };
        self.rows.iter().map(&mut record).collect()
    }

    fn lists(&self) -> String {
        let list = |(nth, name): (usize, &String)| {
            let cells: Vec<_> = self.rows.iter().map(|row: &Vec<Cell>| row[nth].json()).collect();
            format!("{name:?}: [{}]", cells.join(","))
        };
        format!("{{{}}}", self.names.iter().enumerate().map(list).collect::<Vec<_>>().join(",\n"))
    }

    fn workbook(&self, random: &mut Rng) -> Vec<u8> {
        let cell = |cell: &Cell| match cell {
            Cell::Missing => "<c/>".into(),
            Cell::Text(tag) if tag.len() == 15 => {
                xlsx::number(format!("{:E}", tag.parse::<f64>().unwrap()))
            }
            Cell::Text(text) => xlsx::text(text),
            Cell::Number(_) => xlsx::number(cell.json()),
            Cell::Date(days) => xlsx::date(f64::from(days + 25_569)),
        };
        let mut rows = vec![self.names.iter().map(|name| xlsx::text(name)).collect::<Vec<_>>()];
        rows.extend(self.rows.iter().map(|row| row.iter().map(cell).collect()));
        if random.bool() {
            rows.splice(..0, [vec![xlsx::text("Herd report")], vec![]]);
            rows.push(vec![xlsx::text("AVG"), xlsx::number(3)]);
        }
        let margin = "<c/>".repeat(random.usize(..5));
        rows.iter_mut().for_each(|row| row.insert(0, margin.clone()));
        xlsx::one_sheet(xlsx::rows(&rows))
    }
}

impl Cell {
    fn plain(&self) -> Option<String> {
        match self {
            Self::Missing => None,
            Self::Text(text) => Some(text.clone()),
            Self::Number(hundredths) => Some((f64::from(*hundredths) / 100.0).to_string()),
            Self::Date(days) => Some(day(*days).to_string()),
        }
    }

    fn json(&self) -> String {
        match (self, self.plain()) {
            (_, None) => "null".into(),
            (Self::Number(_), Some(number)) => number,
            (_, Some(text)) => format!("{text:?}"),
        }
    }
}

fn encode(text: &str, random: &mut Rng) -> Vec<u8> {
    let marked = format!("\u{FEFF}{text}");
    match random.u8(..4) {
        0 => text.into(),
        1 => marked.into(),
        2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    }
}

#[test]
fn a_random_table_reads_the_same_in_every_format() {
    for seed in 0..100 {
        let random = &mut Rng::with_seed(seed);
        let saved = Table::random(random);
        let (expected, records) = (saved.expected(), saved.records(random));
        for text in [
            saved.delimited(random),
            saved.delimited(random),
            records.join("\r\n"),
            format!("[{}]", records.join(",")),
            format!("{{\"made\": 1, \"data\": {{\"items\": [\n{}]}}}}", records.join(",\n")),
            saved.lists(),
        ] {
            assert_eq!(table(encode(&text, random)), expected, "{text}");
        }
        assert_eq!(table(saved.workbook(random)), expected, "seed {seed}");
    }
}
