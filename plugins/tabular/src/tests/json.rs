//! JSON and JSON Lines.

use super::*;

#[test]
fn objects_are_flattened_and_keys_may_come_and_go() {
    let found = table(
        r#"[{"z": 1, "at": null}, {"at": {"x": 1.234}, "z": 2, "l": [1, {"b": 2, "a": "é"}]}]"#,
    );
    assert_eq!(found, r#"z int32: 1|2; at.x float64: _|1.234; l text: _|[1,{"b":2,"a":"é"}]"#);
    assert_eq!(table(r#"{"a": 1, "b": "x"}"#), "a int32: 1; b text: x");
    assert_eq!(
        table(r#"[{"a": "x", "n": 1}, {"a": "Total", "n": 1}]"#),
        "a text: x|Total; n int32: 1|1"
    );
}

#[test]
fn the_nan_and_infinity_that_python_writes_are_read() {
    let records = [r#"{"a": NaN, "b": "\" NaN"}"#, r#"{"a": -Infinity, "b": "Infinity"}"#];
    for text in [records.join("\n"), format!("[{}]", records.join(","))] {
        assert_eq!(table(text), "a float64: _|-inf; b text: \" NaN|Infinity");
    }
}

#[test]
fn a_typed_number_keeps_its_value_whatever_the_texts_have() {
    let text = r#"[{"a": 1.234}, {"a": "0,5"}]"#;
    refused(text, "{}", "ambiguous-number");
    assert_eq!(table_with(text, r#"{"decimal": ","}"#), "a float64: 1.234|0.5");
}

#[test]
fn several_lists_are_several_tables_unless_one_is_picked() {
    let text =
        r#"{"farm": "N", "cows": [{"a": 1}], "day": {"t": [1, 2], "v": [3, null]}, "no": []}"#;
    let found = read(text, "{}").unwrap();
    assert_eq!(found.tables(), ["cows", "day", "layout", "columns"]);
    assert_eq!(found.column::<i32>("day", "v"), [Some(3), None]);
    assert!(found.column::<str>("layout", "note").contains(&Some("sheet \"day\": farm | N")));
    assert_eq!(table_with(text, r#"{"sheet": "cows"}"#), "a int32: 1");
    assert_eq!(table_with(text, r#"{"sheet": "no", "types": {"a": "text"}}"#), "");
    assert_eq!(table("[]"), "");
    refused(text, r#"{"sheet": "pigs"}"#, "no-such-sheet");
    refused(text, r#"{"types": {"b": "text"}}"#, "no-such-column");
}

#[test]
fn faults_are_told_with_their_line_or_record() {
    let typed = r#"{"types": {"a": "int32"}}"#;
    for (text, code, place) in [
        ("{\"a\":1}\n\n{\"a\":", "bad-json", "line 3, character 5"),
        ("[{\"a\":1},\n{\"a\" 2}]", "bad-json", "line 2, character 6"),
        ("{\"a\":1}\n7\n", "not-a-record", "line 2"),
        ("[{\"a\":1},{\"a\":1,\"a\":2}]", "repeated-key", "record 2"),
        ("{\"k\":[{\"a\":1},{\"a\":\"x\"}]}", "wrong-type", "\"k\", record 2, column \"a\""),
    ] {
        assert_eq!(refused(text, typed, code).place.unwrap(), place);
    }
    refused("{\"a\":".repeat(10_000), "{}", "bad-json");
    let commented = decode::<Tabular>("a.jsonl", b"// a\n{\"a\":1}\n", "{}");
    assert_eq!(commented.unwrap_err().code, "bad-json");
    let unlike: String = (0..6000).map(|nth| format!("{{\"k{nth}\":1}}\n")).collect();
    refused(unlike, "{}", "too-many-columns");
}

#[test]
fn a_json_file_is_claimed_only_if_it_looks_like_records() {
    let claims = |name: &str, head: &str| Tabular::probe(name, head.as_bytes());
    for head in [
        "\u{FEFF}[{\"a\": \"x\"}]",
        r#"[{"a": "x, \"y", "b": "cut sh"#,
        "{\"a\": 1}\n{\"a\": 2",
        r#"{"v": "1", "data": {"items": [{"cow": "5", "b": 1}, {"cow": "6", "#,
        r#"{"t": [1, 2, 3, 4, 5, 6, 7, 8, 9, 1"#,
    ] {
        assert_eq!(claims("a.json", head), Confidence::Possible, "{head}");
    }
    for head in [
        "",
        r#"{"name": "x", "port": 80, "paths": ["a", "b"]}"#,
        r#"{"tasks": [{"label": "build"}, {"label": "test"}]}"#,
        r#"{"mean": [0.5, 0.5, 0.5], "std": [1, 1, 1]}"#,
        "[1, 2]",
    ] {
        assert_eq!(claims("a.json", head), Confidence::No, "{head}");
    }
    assert_eq!(claims("a.NDJSON", ""), Confidence::Possible);
    assert_eq!(claims("~$a.xlsx", ""), Confidence::No);
}
