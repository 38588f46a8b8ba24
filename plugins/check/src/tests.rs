use fieldlake_sdk::testing::{Recording, transform};
use fieldlake_sdk::{Batch, Column, Values};
use stages::testing::{column, run, shown, table, told};

use super::Plugin;

fn ruled(rows: &Batch, rules: &str) -> Recording {
    run::<Plugin>(rows, &format!(r#"{{"rules": [{rules}]}}"#)).unwrap()
}

fn fault(rows: &Batch, settings: &str) -> String {
    told(&run::<Plugin>(rows, settings).unwrap_err())
}

#[test]
fn a_rejected_row_is_set_aside_whole_with_its_reason() {
    let rows = table(&[
        ("cow", "a|\"b\"|c|d"),
        ("Milk:f", "30|-1|_|120"),
        ("day:date", "_|2024-01-31|_|_"),
    ]);
    let output = ruled(&rows, r#"{"column": "milk", "min": 0, "max": 120, "action": "reject"}"#);
    assert_eq!(shown(&output, "", "Milk"), "30|_|120");
    let reject = |name| shown(&output, "rejects", name);
    assert_eq!(
        ["stage", "row", "column", "value", "rule", "reason"].map(reject),
        ["check", "2", "Milk", "-1", "range", "expected 0 to 120, found -1"]
    );
    assert_eq!(reject("record"), r#"{"cow":"\"b\"","Milk":-1,"day":"2024-01-31"}"#);
}

#[test]
fn a_rule_warns_once_with_a_count_and_its_first_example() {
    let rows = table(&[("status", "Milk|Sold|Dry|_|dry")]);
    let output = ruled(&rows, r#"{"column": "status", "allowed": ["Milk", "Dry"]}"#);
    assert_eq!(
        output.warnings.iter().map(told).collect::<Vec<_>>(),
        [
            "row 2, column \"status\": expected one of Milk, Dry, found \"Sold\" (the first of 2 rows)"
        ]
    );
    assert_eq!(shown(&output, "counts", "warned"), "2");
    assert_eq!(shown(&output, "counts", "rows_out"), "5");
}

#[test]
fn later_rules_do_not_see_a_rejected_row() {
    let rows = table(&[("cow", "a|a|a|_|_"), ("milk:i", "999|30|31|1|2")]);
    let rules = r#"{"column": "milk", "max": 120, "action": "reject", "name": "too-much"},
        {"unique": "cow", "action": "reject"}"#;
    let output = ruled(&rows, rules);
    assert_eq!(shown(&output, "", "milk"), "30|1|2");
    assert_eq!(shown(&output, "rejects", "rule"), "too-much|unique");
    assert!(shown(&output, "rejects", "reason").ends_with("\"a\" is also in row 2"));
}

#[test]
fn shares_stop_an_input_only_above_their_limit() {
    let rows = table(&[("x:f", "1|_|NaN|4|5")]);
    let share = |limit| {
        format!(r#"{{"rules": [{{"column": "x", "max_missing": {limit}, "action": "stop"}}]}}"#)
    };
    assert!(run::<Plugin>(&rows, &share(0.4)).is_ok());
    assert!(fault(&rows, &share(0.3)).contains("missing: 2 of 5 (40%, over 30%)"));
    let many = r#"{"max_rejected": 0.1, "rules": [{"column": "x", "required": true, "action": "reject"}]}"#;
    assert!(fault(&rows, many).contains("rejected: 2 of 5"));
}

#[test]
fn dates_have_ranges_and_text_has_none() {
    let rows = table(&[("day:date", "2019-12-31|2020-01-01"), ("text", "1|2")]);
    let output = ruled(&rows, r#"{"column": "day", "min": "2020-01-01", "action": "reject"}"#);
    assert_eq!(shown(&output, "rejects", "value"), "2019-12-31");
    for column in ["day", "text"] {
        let settings = format!(r#"{{"rules": [{{"column": "{column}", "min": 0}}]}}"#);
        assert!(fault(&rows, &settings).contains("does not hold numbers"));
    }
    assert!(fault(&rows, r#"{"rules": [{"column": "y", "min": 0}]}"#).contains("no column \"y\""));
}

#[test]
fn outliers_are_judged_within_their_group() {
    let rows = table(&[
        ("pen", "a|a|a|a|a|a|b|b|b|b|b|c|c"),
        ("x:f", "10|11|9|10.5|50|9.5|50|51|49|52|48|1|1000"),
    ]);
    let output = ruled(&rows, r#"{"column": "x", "outliers": 4, "by": "pen", "action": "reject"}"#);
    assert_eq!(shown(&output, "rejects", "row"), "5");
    // The median is 10.25, and the median deviation 0.75.
    assert!(shown(&output, "rejects", "reason").starts_with("expected 5.80 to 14.70"));
    let flat = table(&[("x:i", "3|3|3|3|3|3|3|3|4|90")]);
    let output = ruled(&flat, r#"{"column": "x", "outliers": 4, "action": "reject"}"#);
    assert_eq!(shown(&output, "rejects", "value"), "90");
}

#[test]
fn gaps_are_filled_by_group_and_in_order_and_are_marked() {
    let rows = table(&[
        ("cow", "a|b|a|a|a|a|b|_"),
        ("day:i", "5|1|1|2|0|6|2|3"),
        ("kg:i", "50|_|10|_|_|90|7|_"),
    ]);
    for (method, values, marks) in [
        ("previous", "50|_|10|10|_|90|7|_", 1),
        ("linear", "50|_|10|20|_|90|7|_", 1),
        ("mean", "50|7|10|50|50|90|7|_", 3),
        ("median", "50|7|10|50|50|90|7|_", 3),
    ] {
        let fill = format!(
            r#"{{"fill": [{{"column": "kg", "method": "{method}", "by": "cow", "order": "day"}}]}}"#
        );
        let output = run::<Plugin>(&rows, &fill).unwrap();
        assert_eq!(shown(&output, "", "kg"), values);
        let marked = output.column::<bool>("", "kg_filled");
        assert_eq!(
            (marked.iter().filter(|it| **it == Some(true)).count(), marked[3]),
            (marks, Some(true))
        );
        assert_eq!(shown(&output, "counts", "filled"), marks.to_string());
    }
}

#[test]
fn filling_skips_long_gaps_and_rejected_values_and_keeps_one_type() {
    let settings = r#"{"rules": [{"column": "x", "max": 100, "action": "reject"}],
        "fill": [{"column": "x", "method": "linear", "max_gap": 1}]}"#;
    let output = run::<Plugin>(&table(&[("x:i", "1|_|_|4|999|_|7")]), settings).unwrap();
    assert_eq!(shown(&output, "", "x"), "1|_|_|4|6|7");
    let whole = run::<Plugin>(&table(&[("x:i", "1|2")]), settings).unwrap();
    assert!(matches!(whole.first("", "x").values, Values::Float64(_)));
}

#[test]
fn a_long_held_table_goes_on_in_order() {
    let part =
        |start: i32| Batch::new([Column::new("n", (start..start + 40_000).collect::<Vec<_>>())]);
    let settings = r#"{"rules": [{"column": "n", "outliers": 9}]}"#;
    let output = transform::<Plugin>("", vec![part(0), part(40_000)], settings).unwrap();
    assert!(output.column::<i32>("", "n").into_iter().eq((0..80_000).map(Some)));
}

#[test]
fn random_tables_lose_exactly_the_rows_that_break_a_rule() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..40 {
        let count = random.usize(1..60);
        let mut draw =
            |most| (0..count).map(|_| random.u8(..most).checked_sub(1)).collect::<Vec<_>>();
        let (keys, values) = (draw(30), draw(8));
        let text = |values: &[Option<u8>]| {
            values
                .iter()
                .map(|it| it.map_or("_".into(), |it| it.to_string()))
                .collect::<Vec<_>>()
                .join("|")
        };
        let mut rows = table(&[("key", &text(&keys)), ("x:i", &text(&values))]);
        rows.columns.push(column("list:i", &text(&values)).lists((1..=count as u32).collect()));
        let rules = r#"{"column": "x", "max": 4, "action": "reject"}, {"unique": "key", "action": "reject"},
            {"column": "x", "outliers": 1}"#;
        let mut kept = (Vec::new(), Vec::new());
        for (key, value) in keys.into_iter().zip(values) {
            if value <= Some(4) && (key.is_none() || !kept.0.contains(&key)) {
                kept.0.push(key);
                kept.1.push(value);
            }
        }
        for rules in [rules, rules.rsplit_once(",\n").unwrap().0] {
            let output = ruled(&rows, rules);
            assert_eq!(
                [shown(&output, "", "key"), shown(&output, "", "x")],
                [text(&kept.0), text(&kept.1)]
            );
        }
    }
}

#[test]
fn a_rule_that_makes_no_sense_is_refused_by_its_key() {
    for (rule, key) in [
        (r#""column": "x""#, "rules.0:"),
        (r#""min": 1"#, "rules.0:"),
        (r#""column": "x", "min": 1, "required": true"#, "rules.0:"),
        (r#""column": "x", "min": 2, "max": 1"#, "rules.0.max"),
        (r#""column": "x", "min": "low""#, "rules.0.min"),
        (r#""column": "x", "max_missing": 0.1, "action": "reject""#, "rules.0.action"),
        (r#""column": "x", "min": 1, "by": "y""#, "rules.0.by"),
    ] {
        assert!(
            fault(&table(&[("x:i", "1")]), &format!(r#"{{"rules": [{{{rule}}}]}}"#))
                .starts_with(key)
        );
    }
}
