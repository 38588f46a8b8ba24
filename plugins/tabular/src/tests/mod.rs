//! The decoder on synthetic files.

mod json;
mod layout;
mod saved;
mod xlsx;

use fieldlake_sdk::testing::{Recording, decode};
use fieldlake_sdk::{Column, Key, Problem, Values};

use super::*;

fn read(text: impl AsRef<[u8]>, json: &str) -> Result<Recording> {
    decode::<Tabular>("a.csv", text.as_ref(), json)
}

/// Each column as `name type[unit]: values`.
fn show(found: &Recording) -> String {
    let column = |name: &str| {
        let first = found.first("", name);
        let kind = format!("{:?}", first.values).replace("Values::", "").to_lowercase();
        let kind = kind.split('(').next().unwrap().to_owned();
        let cell = |column: &Column, row| match (column.key(row), &column.values) {
            (Key::Missing, _) => "_".into(),
            (Key::Integer(days), Values::Date(_)) => {
                chrono::NaiveDate::from_epoch_days(days as i32).unwrap().to_string()
            }
            (Key::Integer(micros), Values::Instant(_) | Values::LocalTime(_)) => {
                chrono::DateTime::from_timestamp_micros(micros as i64)
                    .unwrap()
                    .naive_utc()
                    .to_string()
            }
            (key, _) => key.to_string(),
        };
        let batches = found.batches.iter().filter(|(table, _)| table.is_empty());
        let cells = batches.flat_map(|(_, batch)| {
            (0..batch.rows as usize).map(move |row| cell(batch.column(name).unwrap(), row))
        });
        let unit = first.unit.as_ref().map_or(String::new(), |unit| format!("[{unit}]"));
        format!("{name} {kind}{unit}: {}", cells.collect::<Vec<_>>().join("|"))
    };
    found.columns("").into_iter().map(column).collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn table(text: impl AsRef<[u8]>) -> String {
    table_with(text, "{}")
}

#[track_caller]
fn table_with(text: impl AsRef<[u8]>, json: &str) -> String {
    show(&read(text, json).unwrap())
}

#[track_caller]
fn refused(text: impl AsRef<[u8]>, json: &str, code: &str) -> Problem {
    let problem = read(text, json).map(|found| show(&found)).unwrap_err();
    assert_eq!(problem.code, code, "{problem:?}");
    problem
}

/// A file of one column, `x`, beside a number.
fn column(cells: &[&str]) -> String {
    let rows: String = cells.iter().map(|cell| format!("1;{cell}\n")).collect();
    table(format!("n;x\n{rows}")).split_once("; x ").unwrap().1.into()
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let clean = "cow,milk,day\nBess,12.5,2024-01-31\nZoë,1200,2024-02-01\n";
    let expected = "cow text: Bess|Zoë; milk float64: 12.5|1200; day date: 2024-01-31|2024-02-01";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{FEFF}{clean}").encode_utf16().flat_map(bytes).collect()
    };
    assert_eq!(table(utf16(u16::to_le_bytes)), expected);
    assert_eq!(table(utf16(u16::to_be_bytes)), expected);
    for text in [
        clean.into(),
        clean.trim_end().into(),
        format!("\u{FEFF}{clean}\u{1A}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("{clean}AVG,606.25,\nSUM,1212.5,\nMax,1200,\n"),
        clean.replace("Zo", "Subtotal,12.5,\nZo"),
        clean.replace('\n', "\n\n , ,\n"),
        clean.replace('\n', ",\n"),
        clean.replace(',', "\t"),
        clean.replace(',', "|"),
        clean.replace(',', " ,\u{A0}"),
        clean.replace('ë', "e\u{308}"),
        clean.replace("Bess", " \"Bess\" ").replace("1200", "\"1,200\""),
        clean.replace(',', ";").replace('.', ",").replace("1200", "1.200"),
        clean.replace(',', ";").replace("1200", "1\u{202F}200"),
        clean.replace("2024-01-31", "31.01.2024").replace("2024-02-01", "01.02.2024"),
        clean.replace("2024-01-31", "1/31/24").replace("2024-02-01", "2/1/24"),
        clean.replace("2024-01-31", "31-Jan-24").replace("2024-02-01", "\"February 1, 2024\""),
        format!("sep=;\n{}", clean.replace(',', ";")),
        format!("Milk report\n\n{clean}"),
        format!("Milk report,,\nFarm:,North,\nMade,2024-02-02,\n{clean}"),
        format!("Milk, in kg\nNorth, and south\n{}", clean.replace(',', ";").replace('.', ",")),
        format!("# made, by, hand\n# a, b, c\n{clean}"),
        format!("# {clean}"),
        format!("Animal,Yield,Yield\n{clean}"),
        format!("{clean}Total,1212.5,\n"),
        clean.replace("day\n", "day\n,-,\n"),
        format!("{clean}=====,=====,\n"),
    ] {
        assert_eq!(table(&text), expected, "{text:?}");
    }
}

#[test]
fn narrow_tables_are_found_too() {
    assert_eq!(table("kg\n1,5\n2\n3,25\n"), "kg float64: 1.5|2|3.25");
    assert_eq!(table("name\nAnn\nLee, Bo\nCy\n"), "name text: Ann|Lee, Bo|Cy");
    assert_eq!(table("Weights\na,b\n1,2\n"), "a int32: 1; b int32: 2");
    assert_eq!(table("Farm,North\nBy,Ann\n\na,b\n1,2\n3,4\n"), "a int32: 1|3; b int32: 2|4");
    assert_eq!(table(",b\n0,x\n1,y\n"), "column_1 int32: 0|1; b text: x|y");
    assert_eq!(table("a,b\n"), "a unknown: ; b unknown: ");
    assert_eq!(table("farm,2019,2020\nx,1,2\n"), "farm text: x; 2019 int32: 1; 2020 int32: 2");
}

#[test]
fn a_sparse_or_odd_row_is_data() {
    assert_eq!(table("a,b,c\nx,,\ny,1,2\n"), "a text: x|y; b int32: _|1; c int32: _|2");
    assert_eq!(table("a,b\nTotal,1\nx,2\nTotal,3\n"), "a text: Total|x|Total; b int32: 1|2|3");
    assert_eq!(table("a,b\nx,n/a\ny,1\n"), "a text: x|y; b int32: _|1");
    assert_eq!(table("a,b\nx,sick\ny,1\nz,2\n"), "a text: x|y|z; b text: sick|1|2");
    assert_eq!(
        table("a,b,,,\nx,1,,,\ny,2,,,note\n"),
        "a text: x|y; b int32: 1|2; column_5 text: _|note"
    );
}

#[test]
fn a_table_without_names_is_not_robbed_of_its_first_row() {
    refused("x,1.5\ny,2.5\n", "{}", "unclear-header");
    refused("a,b\nx,y,z\nu,v,w\n", "{}", "unclear-header");
    let found = table_with("x,1.5\ny,2.5\n", r#"{"header_row": 0}"#);
    assert_eq!(found, "column_1 text: x|y; column_2 float64: 1.5|2.5");
    assert_eq!(
        table_with("a,b\n400,410\n1,2\n", r#"{"header_row": 2}"#),
        "400 int32: 1; 410 int32: 2"
    );
}

#[test]
fn a_row_of_units_gives_the_numbers_theirs() {
    let found = table("id,mass,speed\n,(kg),m/s\nx,1.5,2\n");
    assert_eq!(found, "id text: x; mass float64[kg]: 1.5; speed int32[m/s]: 2");
}

#[test]
fn two_rows_of_names_become_one() {
    let expected = "Device text: A; Milk Time LF int32: 1; Milk Time RF int32: 2; \
        Tries LF int32: 3; Tries RF int32: 4; Result text: ok";
    for header in [
        "Device,Milk Time,,Tries,,Result\n,LF,RF,LF,RF,",
        ",Milk Time,,Tries,,\nDevice,LF,RF,LF,RF,Result",
        "Device,Milk Time,Milk Time,Tries,Tries,Result\nDevice,LF,RF,LF,RF,Result",
        "Visits,,,,,\n\n,Milk Time,,Tries\nDevice,LF,RF,LF,RF,Result",
    ] {
        assert_eq!(table(format!("{header}\nA,1,2,3,4,ok\n")), expected, "{header}");
    }
    assert_eq!(table("Farm,North,\na,b,a\n1,2,3\n"), "a int32: 1; b int32: 2; a_2 int32: 3");
    let found = table_with(",Yield,\nday,1,2\nx,3,4\n", r#"{"header_row": 2, "group_row": true}"#);
    assert_eq!(found, "day text: x; Yield 1 int32: 3; Yield 2 int32: 4");
}

#[test]
fn summaries_are_left_out_and_names_that_look_like_them_are_not() {
    for text in ["a,b\nAVG,3\nSUM,6\n1,2\n5,4\n", "a,b\n1,2\nMean,2\n5,4\nTotal: 2,\n"] {
        let found = read(text, "{}").unwrap();
        assert_eq!(show(&found), "a int32: 1|5; b int32: 2|4");
        assert!(found.warnings[0].message.starts_with("left out 2 rows"));
    }
    assert_eq!(table("a,b\nRex,1\nMax,2\nTotal,3\n"), "a text: Rex|Max; b int32: 1|2");
    assert_eq!(table("a,b\nGood,1\nAverage,2\n"), "a text: Good|Average; b int32: 1|2");
    assert_eq!(table("a,b\n7,1\nMax,2\n"), "a text: 7|Max; b int32: 1|2");
    assert_eq!(table("a,b\nmin,1\nsum,2\n"), "a text: min|sum; b int32: 1|2");
    assert_eq!(
        table_with("a,b\nx,1\nSum,1\n", r#"{"total_row": false}"#),
        "a text: x|Sum; b int32: 1|1"
    );
}

#[test]
fn declared_totals_are_recorded_without_a_warning() {
    let found = read("a,b\n1,2\n5,4\nAVG,3\n", r#"{"total_row": true}"#).unwrap();
    assert_eq!(show(&found), "a int32: 1|5; b int32: 2|4");
    assert_eq!(found.warnings, []);
    assert!(found.column::<str>("layout", "note").contains(&Some("left out line 4: AVG | 3")));
}

#[test]
fn a_tag_is_text_even_where_it_has_no_leading_zero() {
    let found = table("EarTag,Animal_ID,id,tag weight\n5,6,7,8\n");
    assert_eq!(found, "EarTag text: 5; Animal_ID text: 6; id int32: 7; tag weight int32: 8");
}

#[test]
fn repeated_names_become_distinct_and_can_be_typed() {
    let found =
        table_with("Tag,tag_2,Tag\n1,2,3\n", r#"{"types": {"tag": "text", "tag_3": "int64"}}"#);
    assert_eq!(found, "Tag text: 1; tag_2 int32: 2; Tag_3 int64: 3");
}

#[test]
fn identifiers_stay_text_and_measurements_can_widen() {
    assert_eq!(column(&["12", "007"]), "text: 12|007");
    assert_eq!(column(&["12", "982000123456789"]), "text: 12|982000123456789");
    assert_eq!(column(&["1", "12E4567"]), "text: 1|12E4567");
    assert_eq!(column(&["0", "-2147483648", "+5"]), "int32: 0|-2147483648|5");
    assert_eq!(column(&["1", "2147483648"]), "float64: 1|2147483648");
    assert_eq!(column(&["05", "07.5", "−1e3", "-inf"]), "float64: 5|7.5|-1000|-inf");
    assert_eq!(column(&["TRUE", "false", "NA"]), "boolean: true|false|_");
}

#[test]
fn the_last_value_counts_as_much_as_the_first() {
    let rows = "1,1,01/02/2024\n".repeat(12_000);
    let found = read(format!("a,b,c\n{rows}0.5,x,13/02/2024\n"), "{}").unwrap();
    let types = found.column::<str>("columns", "type");
    assert_eq!(types, ["float64", "text", "date"].map(Some));
    assert_eq!(found.column::<str>("columns", "date_order")[2], Some("dmy"));
    assert_eq!(found.warnings[0].place.as_deref(), Some("line 12002, column \"b\""));
}

#[test]
fn an_ambiguous_number_is_settled_by_the_file_or_refused() {
    assert_eq!(table("a;b\n1,234;0,5\n"), "a float64: 1.234; b float64: 0.5");
    assert_eq!(table("a,b\n\"1,234\",\"1,000,000\"\n"), "a int32: 1234; b int32: 1000000");
    assert_eq!(table("a,b\n1.234,x\n"), "a float64: 1.234; b text: x");
    assert_eq!(table("a\tb\n1.234\t0.5\n"), "a float64: 1.234; b float64: 0.5");
    for text in [
        "a,b\n\"1,234\",x\n",
        "a;b\n1.234;x\n",
        "a;b;c\n1,234;0.5;0,5\n",
        // Other columns tell nothing of a character that they lack, or against the separator.
        "a\tb\n18.936\t1,000,000\n",
        "a;b\n18.936;0,5\n",
        "a;b\n18.936;0.5\n",
        "a,b\n\"1,234\",0.5\n",
        "a,b\n18.936,\"0,5\"\n",
        "a,b\n18.936,1.000.000\n",
    ] {
        assert!(refused(text, "{}", "ambiguous-number").hint.unwrap().contains("`decimal`"));
    }
    assert_eq!(table_with("a;b\n1.234;x\n", r#"{"decimal": ","}"#), "a int32: 1234; b text: x");
}

#[test]
fn an_ambiguous_date_is_settled_by_the_file_or_refused() {
    assert_eq!(table("a,b\n05.06.2018,23.01.2018\n"), "a date: 2018-06-05; b date: 2018-01-23");
    assert_eq!(table("a\n01/01/2020\n"), "a date: 2020-01-01");
    for text in ["a\n05/06/2018\n", "a\n23/01/18\n", "a,b\n05/06/2018,23.01.2018\n"] {
        assert!(refused(text, "{}", "ambiguous-date").hint.unwrap().contains("`date_order`"));
    }
    assert_eq!(table_with("a\n05/06/2018\n", r#"{"date_order": "mdy"}"#), "a date: 2018-05-06");
    assert_eq!(column(&["13/01/2020", "01/13/2020"]), "text: 13/01/2020|01/13/2020");
    assert_eq!(table_with("a\n20240131\n", r#"{"types": {"a": "date"}}"#), "a date: 2024-01-31");
}

#[test]
fn times_keep_their_zone_or_their_lack_of_one() {
    let zoned = column(&["2024-01-31T12:00:00.25+01:30", "31 Jan 2024 23:59 UTC"]);
    assert_eq!(zoned, "instant: 2024-01-31 10:30:00.250|2024-01-31 23:59:00");
    let local = column(&["1/31/2024 12:05 AM", "2024-02-01"]);
    assert_eq!(local, "localtime: 2024-01-31 00:05:00|2024-02-01 00:00:00");
    assert!(column(&["2024-01-31 12:00Z", "2024-01-31 12:00"]).starts_with("text"));
    assert_eq!(column(&["5:25:07 PM", "7:05:00", "5:25", "-"]), "text: 17:25:07|07:05:00|5:25|_");
    assert!(column(&["1970-01-01 00:00:01.0000007"]).ends_with("x_ns int64[ns]: 1000000700"));
}

#[test]
fn markers_are_missing_unless_they_may_be_words() {
    assert_eq!(column(&["1", "NA", "-", "#DIV/0!", "nan", ""]), "int32: 1|_|_|_|_|_");
    assert_eq!(column(&["cow", "NA", "n/a", "-", "Na"]), "text: cow|_|_|-|Na");
    assert_eq!(column(&["00000000", "1/31/2024", "00000000"]), "date: _|2024-01-31|_");
    assert_eq!(column(&["00000000", "12345678"]), "text: 00000000|12345678");
    assert_eq!(column(&["NL", "NA"]), "text: NL|NA");
    assert_eq!(column(&["NA", ""]), "unknown: _|_");
    let found = table_with("a,b\n1,NA\n-999,x\n", r#"{"nulls": ["-999"]}"#);
    assert_eq!(found, "a int32: 1|_; b text: NA|x");
}

#[test]
fn faults_are_told_with_their_place() {
    for (text, json, code, place) in [
        (&b"a,b\n1,2\n1,2\n1,2,3\n1,2\n1,2\n1,2\n"[..], "{}", "too-many-fields", "line 4"),
        (b"a,b\n\"x\ny\",2\n\"z,3\n", "{}", "unclosed-quote", "line 4"),
        (b"a,b\n\"x,2\ny,\"z\"\n", "{}", "unclosed-quote", "line 2"),
        (b"a,b\r\nZo\xEB,2\r\n", "{}", "bad-encoding", "line 2"),
        (b"a\n1\n1.5\n", r#"{"types": {"a": "int32"}}"#, "wrong-type", "line 3, column \"a\""),
        (b"a\n1\n", r#"{"types": {"b": "text"}}"#, "no-such-column", "setting `types.b`"),
        (b"", r#"{"separator": "ab"}"#, "bad-settings", "separator"),
        (b"", r#"{"encoding": "x"}"#, "bad-settings", "encoding"),
    ] {
        assert_eq!(refused(text, json, code).place.unwrap(), place);
    }
    refused("", "{}", "empty");
    refused(format!("\"a,b\n{}", "1,2\n".repeat(500)), "{}", "unclosed-quote");
    refused("a\0,\0b\0\n\0", "{}", "bad-encoding");
    assert_eq!(table_with(b"a\nZo\xEB\n", r#"{"encoding": "latin1"}"#), "a text: Zoë");
}

#[test]
fn random_cells_come_back_across_the_pieces_of_a_large_file() {
    let mut random = fastrand::Rng::with_seed(3);
    let (mut text, mut words, mut numbers) = (String::from("word,number\r\n"), vec![], vec![]);
    while text.len() < 1_200_000 {
        let parts = ["a", ",", "\"", "\n", "\r\n", "é", " ", "温", ";"];
        let inner: String = (0..random.usize(..6)).map(|_| parts[random.usize(..9)]).collect();
        let number = (random.f64() - 0.5) * 10f64.powi(random.i32(-3..9));
        let number = format!("{number:.*}", random.usize(..12));
        let word = format!("<{inner}{}>", "x".repeat(random.usize(..200)));
        text += &format!("\"{}\",{number}\r\n", word.replace('"', "\"\""));
        words.push(word);
        numbers.push(number.parse::<f64>().ok());
    }
    let found = read(text, "{}").unwrap();
    assert!(found.column::<str>("", "word").into_iter().eq(words.iter().map(|it| Some(&**it))));
    assert!(found.column::<f64>("", "number") == numbers);
}

#[test]
fn padding_is_dropped_wherever_it_falls() {
    let mut random = fastrand::Rng::with_seed(4);
    for separator in [",", "\t"] {
        let (mut clean, mut padded) = (String::new(), String::new());
        for cell in 0..6000 {
            let end = if cell % 20 == 19 { "\n" } else { separator };
            let word = "x".repeat(random.usize(usize::from(cell < 20)..6));
            let [before, after] =
                [(); 2].map(|()| [" ", "\u{A0}"].get(random.usize(..12)).unwrap_or(&""));
            clean += &format!("{word}{end}");
            padded += &format!("{before}{word}{after}{end}");
        }
        assert_eq!(table(padded), table(clean));
    }
}

#[test]
fn the_quick_readers_of_numbers_agree_with_the_general_one() {
    use sheets::{Mark, number};
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..20_000 {
        let mut cell: Vec<u8> = (0..random.usize(1..22)).map(|_| random.u8(b'0'..=b'9')).collect();
        for _ in 0..random.usize(..3) {
            let at = random.usize(..cell.len());
            cell[at] = b"..-:/x"[random.usize(..6)];
        }
        let expected = str::from_utf8(&cell).unwrap().parse::<f64>().ok();
        assert_eq!(number::float(&cell, Mark::Point).map(f64::to_bits), expected.map(f64::to_bits));
        assert_eq!(number::shape(&cell, Mark::Point).is_some(), expected.is_some());
        assert!(expected.is_some() || !number::is_long_decimal(&cell, Mark::Point));
    }
}

#[test]
fn short_numbers_in_a_file_read_as_they_do_alone() {
    let mut random = fastrand::Rng::with_seed(6);
    for decimals in [0, 2] {
        let cell = |_| {
            let size = 10f64.powi(random.i32(0..9));
            format!("{:.decimals$}", (random.f64() - 0.5) * size)
        };
        let cells: Vec<String> = (0..2000).map(cell).collect();
        let value = |cell: &String| match cell.parse::<f64>().unwrap() {
            _ if cell == "-1" => "_".into(),
            value if decimals == 0 => (value as i32).to_string(),
            value => Key::to_string(&Column::new("", vec![value]).key(0)),
        };
        let found = table_with(format!("x\n{}", cells.join("\n")), r#"{"nulls": ["-1"]}"#);
        let expected: Vec<String> = cells.iter().map(value).collect();
        assert_eq!(found.split_once(": ").unwrap().1, expected.join("|"));
    }
    assert_eq!(column(&["1", "2", "3", "-05"]), "text: 1|2|3|-05");
}

#[test]
fn no_text_panics_and_an_inferred_type_always_fits() {
    let parts = [
        "1", "0", "234", "2024", "12", ",", ",", ";", "\n", "\n", "\r", "\"", ".", "-", "/", ":",
        " ", "e", "999", "x", "NA", "Jan", "#", "é", "T", "Z", "Total", "\u{A0}", "+", "inf", "\t",
    ];
    for seed in 0..4000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = String::from(["", "a\n", "a;b\n"][random.usize(..3)]);
        text.extend((0..random.usize(..14)).map(|_| parts[random.usize(..parts.len())]));
        if let Err(problem) = read(&text, "{}") {
            assert_ne!(problem.code, "wrong-type", "{text:?}");
        }
    }
}

#[test]
fn a_name_is_text_even_in_a_file_where_all_are_numbers() {
    assert_eq!(
        table("BarnName,pen_name,DHIID,Milk\n1234,1,123456789,80\n"),
        "BarnName text: 1234; pen_name text: 1; DHIID text: 123456789; Milk int32: 80"
    );
}
