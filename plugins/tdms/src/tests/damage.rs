use super::*;

fn two_channels() -> Segment {
    Segment::new().channel("g", "a", &[1, 2, 3]).channel("g", "b", &[4, 5, 6])
}

fn without_last(bytes: usize, segments: impl IntoIterator<Item = Segment>) -> Recording {
    let whole = file(segments);
    try_decode(&whole[..whole.len() - bytes]).unwrap()
}

#[test]
fn a_truncated_file_keeps_its_whole_values_and_tells_the_loss() {
    let output = without_last(6, [two_channels()]);
    assert_eq!(
        [values::<i32>(&output, "a"), values::<i32>(&output, "b")],
        [vec![1, 2, 3], vec![4]]
    );
    assert!(output.warnings[0].message.contains("lacks 6 of"), "{:?}", output.warnings);
    assert!(output.warnings[0].message.contains("2 values are lost"), "{:?}", output.warnings);

    let rows = without_last(2, [two_channels().interleaved(true)]);
    assert_eq!([values::<i32>(&rows, "a"), values::<i32>(&rows, "b")], [[1, 2], [4, 5]]);
    let text = without_last(1, [Segment::new().channel("g", "t", &["ab", "cd", "ef"])]);
    assert_eq!(values::<str>(&text, "t"), ["ab", "cd"]);
}

#[test]
fn a_segment_that_was_never_closed_is_read_to_the_end_of_the_file() {
    let mut bytes = two_channels().bytes();
    bytes[12..20].fill(0xFF);
    bytes.extend(7i32.to_le_bytes());
    let output = try_decode(&bytes).unwrap();
    assert_eq!(
        [values::<i32>(&output, "a"), values::<i32>(&output, "b")],
        [vec![1, 2, 3, 7], vec![4, 5, 6]]
    );
    assert_eq!(warnings(&output), ["truncated"]);
}

#[test]
fn what_precedes_a_cut_in_metadata_or_a_missing_tag_is_kept() {
    let cut = without_last(30, [two_channels(), two_channels()]);
    let zeros = try_decode(&[two_channels().bytes(), vec![0; 100]].concat()).unwrap();
    for (output, code) in [(cut, "truncated"), (zeros, "missing-segment")] {
        assert_eq!(values::<i32>(&output, "b"), [4, 5, 6]);
        assert_eq!(warnings(&output), [code]);
        assert_eq!(
            output.warnings[0].place,
            Some(format!("byte {}", two_channels().bytes().len()))
        );
    }
}

#[test]
fn text_that_is_not_utf8_is_kept_with_a_warning() {
    let mut bytes = Segment::new().channel("g", "t", &["~C"]).with("unit_string", "~F").bytes();
    bytes.iter_mut().skip(28).filter(|byte| **byte == b'~').for_each(|byte| *byte = 0xB0);
    let output = try_decode(&bytes).unwrap();
    assert_eq!(values::<str>(&output, "t"), ["\u{FFFD}C"]);
    assert_eq!(output.first("g", "t").unit.as_deref(), Some("\u{FFFD}F"));
    assert_eq!(warnings(&output), ["not-utf8"; 2]);
}

#[test]
fn other_files_are_refused_by_name() {
    let retyped = file([two_channels(), Segment::new().channel("g", "a", &[1.0])]);
    let unindexed = Segment::new().same("g", "a", &[1]).bytes();
    for (bytes, words) in [
        (&b""[..], "empty"),
        (b"TDSh\x0e\0\0\0", "index"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"<?xml version=\"1.0\"?>", ".tdm files"),
        (b"\x89PNG", "found \"\\x89PNG\""),
        (b"TDSm\x0e\0", "cut short"),
        (&retyped, "held int32 and now holds float64"),
        (&unindexed, "never had"),
    ] {
        let problem = try_decode(bytes).unwrap_err();
        assert!(problem.message.contains(words) && problem.place.is_some(), "{problem:?}");
    }
}
