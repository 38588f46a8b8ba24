use fieldlake_sdk::testing::transform;
use fieldlake_sdk::{Batch, Column, Problem};
use stages::testing::{run, shown, table, told};

use super::Plugin;

fn fault(rows: &Batch, settings: &str) -> Problem {
    run::<Plugin>(rows, settings).expect_err("a fault")
}

/// The code of the fault, if these values have one under this field.
fn verdict(column: &str, values: &str, field: &str) -> Option<String> {
    let settings = format!(r#"{{"fields": [{{"name": "x", {field}}}]}}"#);
    run::<Plugin>(&table(&[(column, values)]), &settings).err().map(|problem| problem.code)
}

#[test]
fn a_pasted_schema_passes_a_valid_table_unchanged() {
    let rows = table(&[("Animal ID", "007|8"), ("Milk", "31,5|-"), ("Day:date", "2024-01-31|_")]);
    let schema = r#"{"$schema": "x", "title": "Milk", "primaryKey": "animal_id",
        "missingValues": [{"value": "-", "label": "not milked"}],
        "fields": [{"name": "animal_id", "type": "string", "description": "Tag", "example": "7"},
            {"name": "milk", "type": "number", "decimalChar": ",", "constraints": {"minimum": "0,5"}},
            {"name": "day", "type": "date", "format": "%d/%m/%Y"}]}"#;
    let output = run::<Plugin>(&rows, schema).unwrap();
    assert_eq!(output.batches.iter().find(|it| it.0.is_empty()).unwrap().1, rows);
    assert_eq!(shown(&output, "counts", "rows_out"), "2");
}

#[test]
fn a_bad_value_is_told_with_its_place_and_the_setting_that_allows_it() {
    let rows = table(&[("Yield(gr)", "12|n.a.|14|n.a.")]);
    assert_eq!(
        told(&fault(&rows, r#"{"fields": [{"name": "yield_gr", "type": "number"}]}"#)),
        "row 2, column \"Yield(gr)\": expected a number, found \"n.a.\" (the first of 2 rows): \
         if \"n.a.\" means missing, add it to `missingValues`"
    );
}

#[test]
fn all_faults_of_structure_come_at_once_with_likely_old_names() {
    let rows =
        table(&[("cow", "1"), ("Ertrag", "2"), ("dim:f", "3.5"), ("z", "4"), ("weight_lb", "5")]);
    let schema = r#"{"fieldsMatch": "equal", "minRows": 2, "fields": [{"name": "cow"},
        {"name": "milk"}, {"name": "dim", "type": "integer"}, {"name": "weight"}, {"name": "pen"}]}"#;
    assert_eq!(
        fault(&rows, schema).message,
        "6 faults: [1] expected at least 2 rows, found 1; \
         [2] column \"weight_lb\" is unexpected, and is likely \"weight\" renamed; \
         [3] column \"Ertrag\" is unexpected, and is likely \"milk\" renamed; \
         [4] column \"pen\" is missing; [5] column \"z\" is unexpected; \
         [6] row 1, column \"dim\": expected a whole number, found 3.5"
    );
}

#[test]
fn fields_match_is_as_table_schema_defines_it() {
    for (names, valid) in [
        (&["a", "b"][..], "exact equal subset superset partial"),
        (&["b", "a"], "equal subset superset partial"),
        (&["a", "b", "c"], "subset partial"),
        (&["a"], "superset partial"),
        (&["a", "c"], "partial"),
        (&["c"], ""),
    ] {
        let rows = table(&names.iter().map(|name| (*name, "1")).collect::<Vec<_>>());
        let passes = |how: &&str| {
            let schema = format!(
                r#"{{"fieldsMatch": "{how}", "fields": [{{"name": "a"}}, {{"name": "b"}}]}}"#
            );
            run::<Plugin>(&rows, &schema).is_ok()
        };
        let all = ["exact", "equal", "subset", "superset", "partial"];
        assert_eq!(all.into_iter().filter(passes).collect::<Vec<_>>().join(" "), valid);
    }
}

#[test]
fn each_type_and_constraint_tells_good_values_from_bad() {
    for (column, good, bad, field, code) in [
        ("x", "1|-2.5e3|INF||_", "1,5", r#""type": "number""#, "type"),
        (
            "x",
            "1,000|95%",
            "many",
            r#""type": "integer", "groupChar": ",", "bareNumber": false"#,
            "type",
        ),
        ("x:f", "1|_|-3", "1.5", r#""type": "integer""#, "type"),
        ("x", "true|0", "yes", r#""type": "boolean""#, "type"),
        ("x", "2024-02-29", "2023-02-29", r#""type": "date""#, "type"),
        ("x", "2024-02-29", "29-Feb-24", r#""type": "date""#, "type"),
        ("x", "31/01/2024", "31/01/24", r#""type": "date", "format": "%d/%m/%Y""#, "type"),
        ("x:i", "20240131", "20241331", r#""type": "date", "format": "%Y%m%d""#, "type"),
        ("x:local", "2024-01-31", "2024-01-31 01:00", r#""type": "date""#, "type"),
        ("x", "2024-01-26T15:00:00.300-05:00", "2024-01-26", r#""type": "datetime""#, "type"),
        ("x", "5 PM|17:00:00", "17 PM", r#""type": "time", "format": "%I %p""#, "type"),
        ("x", "2024-12", "2024-13", r#""type": "yearmonth""#, "type"),
        ("x", "P1DT2.5S", "1:30", r#""type": "duration""#, "type"),
        ("x", "[1]", "{}", r#""type": "array""#, "type"),
        ("x", "a@b.org", "a.b.org", r#""type": "string", "format": "email""#, "type"),
        ("x", "a|b", "", r#""constraints": {"required": true}"#, "required"),
        (
            "x:i",
            "1",
            "-99",
            r#""missingValues": ["-99"], "constraints": {"required": true}"#,
            "required",
        ),
        ("x:i", "12|345", "1234", r#""constraints": {"pattern": "\\d\\d|\\d{3}"}"#, "pattern"),
        ("x", "éé", "abc", r#""constraints": {"maxLength": 2}"#, "maxLength"),
        ("x", "ab", "é", r#""constraints": {"minLength": 2}"#, "minLength"),
        ("x", "1|2.0", "3", r#""type": "number", "constraints": {"enum": [1, 2]}"#, "enum"),
        ("x", "a", "b", r#""categories": [{"value": "a", "label": "A"}]"#, "categories"),
        ("x:i", "0|5", "-1", r#""type": "number", "constraints": {"minimum": 0}"#, "minimum"),
        (
            "x:i",
            "4",
            "5",
            r#""type": "number", "constraints": {"exclusiveMaximum": 5}"#,
            "exclusiveMaximum",
        ),
        (
            "x",
            "01.02.2024",
            "02.02.2024",
            r#""type": "date", "format": "%d.%m.%Y", "constraints": {"maximum": "01.02.2024"}"#,
            "maximum",
        ),
        ("x", "1|_|_|2", "01", r#""type": "integer", "constraints": {"unique": true}"#, "unique"),
    ] {
        assert_eq!(verdict(column, good, field), None, "{good} {field}");
        let found = verdict(column, &format!("{good}|{bad}"), field);
        assert_eq!(found.as_deref(), Some(code), "{bad} {field}");
    }
}

#[test]
fn a_repeated_key_names_the_earlier_row() {
    let rows = table(&[("cow", "a|b|a|c|b"), ("day:i", "1|1|2|1|1")]);
    let schema = r#"{"fields": [{"name": "cow"}, {"name": "day"}], "primaryKey": ["cow", "day"]}"#;
    assert!(
        told(&fault(&rows, schema))
            .starts_with("row 5, column \"cow, day\": \"b\", 1 is also in row 2")
    );
}

#[test]
fn an_input_with_no_table_or_no_rows_is_stopped() {
    use fieldlake_sdk::testing::decode;
    use fieldlake_sdk::{Decoder, Input, Output, Result, Transform};

    /// Ends an input in which no table began.
    struct Void;
    impl Decoder for Void {
        type Settings = super::Settings;
        const EXTENSIONS: &[&str] = &[];

        fn decode(settings: Self::Settings, _: &mut Input, output: &mut Output) -> Result<()> {
            Plugin::start(settings, None)?.finish(output)
        }
    }
    assert_eq!(decode::<Void>("", b"", "{}").unwrap_err().code, "row-count");
    assert_eq!(
        decode::<Void>("", b"", r#"{"minRows": 0}"#).unwrap().tables(),
        ["rejects", "counts"]
    );
    assert_eq!(transform::<Plugin>("", Vec::new(), "{}").unwrap_err().code, "row-count");
    let header = Batch::new([Column::new("x", Vec::<i32>::new())]);
    assert_eq!(fault(&header, "{}").message, "expected at least 1 row, found 0");
    assert_eq!(fault(&table(&[("x", "1|2")]), r#"{"maxRows": 1}"#).code, "row-count");
}

#[test]
fn a_column_may_first_come_in_a_later_batch() {
    let batches = vec![table(&[("a", "1")]), table(&[("a", "2"), ("b", "3")])];
    let schema = |required| {
        format!(
            r#"{{"fields": [{{"name": "a"}}, {{"name": "b", "constraints": {{"required": {required}}}}}]}}"#
        )
    };
    assert_eq!(
        shown(&transform::<Plugin>("", batches.clone(), &schema(false)).unwrap(), "", "b"),
        "_|3"
    );
    let problem = transform::<Plugin>("", batches, &schema(true)).unwrap_err();
    assert_eq!(problem.place.as_deref(), Some("row 1, column \"b\""));
}

#[test]
fn settings_that_cannot_be_checked_are_refused_by_their_key() {
    for (field, key) in [
        (r#""constraints": {"pattern": "a)(b"}"#, "fields.0.constraints.pattern"),
        (r#""constraints": {"minimum": 1}"#, "fields.0.constraints.minimum"),
        (r#""type": "date", "constraints": {"minimum": 1}"#, "fields.0.constraints.minimum"),
        (r#""type": "date", "format": "dd/mm/yyyy""#, "fields.0.format"),
    ] {
        let settings = format!(r#"{{"fields": [{{"name": "x", {field}}}]}}"#);
        assert_eq!(fault(&table(&[("x", "1")]), &settings).place.as_deref(), Some(key));
    }
}
