//! Text exports.

use fieldlake_sdk::{Confidence, Decoder};

use super::*;

const EXPORT: &str = "// General information: \n//  DeviceId: 00B400A0\n// Coordinate system: ENU
PacketCounter\tSampleTimeFine\tAcc_X\tAcc_Y\tAcc_Z\tVel_E\tVel_N\tVel_U\tQuat_q0\tLoad
65535\t0\t1.5\t0\t9.75\t0\t0\t0\t1\t4.5
00000\t0\t\tNaN\t9.5\t0\t2\t3\t1\t
00002\t0\t2.5\t0\t9.25\t0\t0\t0\t1\t5.5
";

#[test]
fn an_export_without_a_rate_gets_no_times_until_one_is_given() {
    let output = decode(EXPORT);
    assert_eq!(output.column::<f64>("", "time_s"), [None; 3]);
    assert_eq!(output.column::<f64>("sensors", "rate_hz"), [None]);
    assert_eq!(warnings(&output), ["no-rate", "gaps"]);
    let given = |text: &str| {
        let output = testing::decode::<Mtb>("file", text.as_bytes(), r#"{"rate_hz": 50}"#);
        full::<f64>(&output.unwrap(), "", "time_s")
    };
    assert_eq!(given(EXPORT), [0.0, 0.02, 0.06]);
    assert_eq!(given(&format!("// Update Rate: 100.0Hz\n{EXPORT}")), [0.0, 0.01, 0.03]);
}

#[test]
fn columns_get_the_names_of_a_log_and_placeholders_are_missing() {
    let output = decode(EXPORT);
    assert_eq!(full::<i32>(&output, "", "counter"), [65535, 0, 2]);
    assert_eq!(output.column::<f64>("", "acc_y"), [Some(0.0), None, Some(0.0)]);
    assert_eq!(output.column::<f64>("", "vel_y"), [None, Some(2.0), None]);
    assert_eq!(output.column::<f64>("", "Load"), [Some(4.5), None, Some(5.5)]);
    assert_eq!(full::<f64>(&output, "", "quat_w"), [1.0; 3]);
    assert!(!output.columns("").contains(&"sample_time_fine"));
    let north_first = decode(EXPORT.replace("Vel_E\tVel_N\tVel_U", "Vel_N\tVel_E\tVel_D"));
    assert_eq!(north_first.column::<f64>("", "vel_y"), [None, Some(2.0), None]);
}

#[test]
fn a_copy_saved_another_way_gives_the_same_rows() {
    let quoted = |line: &str| format!("\"{}\"\n", line.replace('\t', "\",\""));
    for copy in [
        EXPORT.replace('\t', ","),
        EXPORT.replace('\t', ";").replace('.', ",").replace('\n', ";;\r\n"),
        EXPORT.replace("Acc_", "ACC ").replace('\n', "\n\t\t\n"),
        EXPORT.lines().map(quoted).collect(),
        EXPORT.replace('\n', "\r"),
        format!("\u{FEFF}Trial 4\n{}", EXPORT.trim_end()),
    ] {
        assert_eq!(Mtb::probe("a.csv", copy.as_bytes()), Confidence::Certain);
        assert_eq!(decode(&copy).batches, decode(EXPORT).batches, "{copy}");
    }
}

#[test]
fn a_number_may_be_spelled_in_any_way() {
    for cell in ["9.500000000000", "0000000009.5", "95e-1", "0.95E1", "+9.5", " 9.5 ", "9,5"] {
        assert_eq!(decode(EXPORT.replace("9.5", cell)).batches, decode(EXPORT).batches, "{cell}");
    }
    for cell in ["9.5.1", "9.5x", "-", "--9", "9 5"] {
        assert_eq!(refusal(EXPORT.replace("9.5", cell)).code, "not-a-number", "{cell}");
    }
    assert_eq!(refusal(EXPORT.replace("00002", "2.5")).code, "not-a-number");
}

#[test]
fn an_added_column_of_notes_is_kept_as_text() {
    let output = decode(EXPORT.replace("5.5", "\"left\tleg\""));
    assert_eq!(output.column::<str>("", "Load"), [Some("4.5"), None, Some("left\tleg")]);
}

#[test]
fn lines_are_read_and_counted_across_chunks() {
    let lines: String = (0..9000).map(|row| format!("{row}\t{row:50}.5\r\n")).collect();
    let text = format!("// Sample rate: 50Hz\r\nCounter\tAcc_X\r\n{lines}");
    assert!(
        full::<f64>(&decode(&text), "", "acc_x")
            .into_iter()
            .eq((0..9000).map(|row| f64::from(row) + 0.5))
    );
    assert_eq!(refusal(text + "1\r\n").place.unwrap(), "line 9003");
}

#[test]
fn other_text_is_not_claimed() {
    for text in [
        "PacketCounter,SampleTimeFine,Acc_X\n1,2,3\n",
        "// Sample rate: 50Hz\nYear,Status,Temperature\n2024,1,3\n",
        "// notes\nAcc_X\n",
        "",
    ] {
        assert_eq!(Mtb::probe("a.txt", text.as_bytes()), Confidence::No);
    }
    assert_eq!(Mtb::probe("a.MTB", b""), Confidence::Possible);
}

#[test]
fn the_sensor_is_taken_from_the_name_only_if_that_holds_a_device_id() {
    let text = b"// Sample rate: 50.0Hz\nCounter\tAcc_X\n 1\t2.5\t\n";
    for (name, id) in [("walk-000_00b421e6.txt", Some("00B421E6")), ("walk_01022024.txt", None)] {
        let output = testing::decode::<Mtb>(name, text, "{}").unwrap();
        assert_eq!(output.column::<str>("", "sensor"), [id]);
    }
}

#[test]
fn a_bad_line_is_named_and_a_cut_one_is_left_out() {
    let problem = refusal(EXPORT.replace("9.5", "n.a."));
    assert_eq!(problem.place.unwrap(), "line 6, column \"Acc_Z\"");
    assert_eq!(refusal(EXPORT.replace("\t9.5", "")).code, "short-row");
    assert_eq!(refusal(EXPORT.replace("4.5", "4\t5")).code, "long-row");
    assert_eq!(refusal(EXPORT.replace("Load", "Quat_w")).code, "repeated-column");
    let output = decode(&EXPORT[..EXPORT.len() - 14]);
    assert_eq!(full::<i32>(&output, "", "counter"), [65535, 0]);
    assert_eq!(warnings(&output), ["truncated", "no-rate"]);
    survives_damage(EXPORT.as_bytes());
}
