//! The side table `layout`.

use super::*;

/// Each row as `setting=value` or `setting: note`.
fn layout(text: &str) -> Vec<String> {
    let found = read(text, "{}").unwrap();
    let [settings, values, notes] =
        ["setting", "value", "note"].map(|name| found.column::<str>("layout", name));
    let row = |nth: usize| match (settings[nth].unwrap(), values[nth]) {
        (setting, Some(value)) => format!("{setting}={value}"),
        (setting, None) => format!("{setting}: {}", notes[nth].unwrap()),
    };
    (0..settings.len()).map(row).collect()
}

#[test]
fn what_was_worked_out_can_be_declared_and_gives_the_same_rows() {
    let text = "Herd\ncow;lot;milk;day\n;;kg;\n5;007;1,5;13.01.2024\nSum;;1,5;\n";
    let rows = layout(text);
    let expected = [
        r#"encoding="utf-8""#,
        r#"separator=";""#,
        "header_row: the names are on line 2",
        "title: Herd",
        "units_row: line 3 has units",
        "total_row: left out line 5: Sum | 1,5",
        r#"decimal=",""#,
        r#"date_order="dmy""#,
        r#"types={"cow":"text","lot":"text"}"#,
    ];
    assert_eq!(rows, expected);
    let values = rows.iter().filter_map(|row| row.split_once('='));
    let settings: Vec<_> = values.map(|(name, value)| format!("{name:?}: {value}")).collect();
    let declared = table_with(text, &format!("{{{}}}", settings.join(", ")));
    assert_eq!(declared, table(text).replace("cow int32", "cow text"));
}

#[test]
fn an_order_that_the_file_does_not_prove_is_not_offered() {
    assert!(!layout("a,b\n01/01/2020,1\n").iter().any(|row| row.starts_with("date_order")));
}

#[test]
fn values_that_look_like_markers_are_pointed_out() {
    let mut rows = layout("a,b,c,d,e,f,g\n-999,9999,-1,.,-,999,-1\n3,4,5,6,x,998,-0.5\n");
    rows.retain(|row| row.starts_with("nulls"));
    let expected = [
        r#"nulls: "-999" in column "a" was kept, and may mean missing"#,
        r#"nulls: "9999" in column "b" was kept, and may mean missing"#,
        r#"nulls: "-1" in column "c" was kept, and may mean missing"#,
        r#"nulls: "." in column "d" was read as missing"#,
        r#"nulls: "-" in column "e" was kept, and may mean missing"#,
    ];
    assert_eq!(rows, expected);
}
