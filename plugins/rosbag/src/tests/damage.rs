//! Files that are cut, damaged, or of another format.

use fieldlake_sdk::{Confidence, Decoder};

use super::*;

#[test]
fn a_cut_file_gives_all_its_whole_chunks_and_says_so() {
    for (mcap, compression) in FORMATS {
        let (bytes, ends) = counter(mcap, compression, &[0, 1, 2]);
        for cut in (ends[0]..bytes.len()).step_by(23).chain(ends.clone()) {
            let output = decode(&bytes[..cut]);
            let whole = ends.iter().filter(|&&end| end <= cut).count();
            assert_eq!(
                cells::<i64>(&output, "/n", "data"),
                [0, 1, 2][..whole],
                "{compression:?} {cut}"
            );
            assert_eq!(warnings(&output), ["truncated-recording"]);
        }
    }
}

#[test]
fn an_unclosed_bag_keeps_its_open_chunk_unless_that_is_compressed() {
    for (compression, kept, said) in
        [(Compression::None, &[0, 1][..], "every message"), (Compression::Lz4, &[0], "55 bytes")]
    {
        let mut bag = Bag::new(compression);
        let topic = bag.topic("/n", "p/N", "uint32 data");
        bag.message(topic, 0, Payload::ros1().u32(0));
        bag.end_chunk();
        bag.message(topic, 1, Payload::ros1().u32(1));
        let output = decode(&bag.abandon());
        assert_eq!(cells::<i64>(&output, "/n", "data"), kept);
        assert!(output.warnings[0].message.contains(said), "{:?}", output.warnings);
    }
}

#[test]
fn a_damaged_chunk_is_told_and_spares_the_others() {
    // An uncompressed ROS 1 chunk has no checksum.
    for &(mcap, compression) in &FORMATS[1..] {
        let (mut bytes, ends) = counter(mcap, compression, &[0, 1, 2]);
        bytes[ends[1] - 2] ^= 0x55;
        let output = decode(&bytes);
        assert_eq!(cells::<i64>(&output, "/n", "data"), [0, 2], "{compression:?}");
        assert_eq!(warnings(&output), ["damaged-chunk"]);

        let (mut bytes, ends) = counter(mcap, compression, &[0]);
        bytes[ends[0] - 2] ^= 0x55;
        assert_eq!(try_decode(&bytes, "{}").unwrap_err().code, "damaged-chunk");
    }
}

#[test]
fn no_wrong_byte_in_a_chunk_with_a_checksum_passes_silently() {
    for (mcap, compression) in [(false, Compression::Lz4Linked), (true, Compression::None)] {
        let (bytes, ends) = counter(mcap, compression, &[0, 1, 2]);
        for (at, flip) in (ends[0]..ends[1]).flat_map(|at| [(at, 0x01), (at, 0x80)]) {
            let mut bytes = bytes.clone();
            bytes[at] ^= flip;
            if let Ok(output) = try_decode(&bytes, "{}")
                && output.warnings.is_empty()
            {
                assert_eq!(cells::<i64>(&output, "/n", "data"), [0, 1, 2], "{mcap} {at}");
            }
        }
    }
}

#[test]
fn messages_outside_chunks_are_checked_by_the_files_own_checksum() {
    let mut mcap = Mcap::new(None);
    let topic = mcap.topic("/s", "p/msg/S", "string data");
    mcap.message(topic, 1, Payload::cdr(false).string("needle"));
    let mut bytes = mcap.finish();
    let at = after(&bytes, b"needl");
    bytes[at] = b'y';
    assert_eq!(warnings(&decode(&bytes)), ["wrong-checksum"]);
}

#[test]
fn a_length_that_lies_is_refused() {
    for (mcap, compression) in FORMATS {
        let (bytes, _) = counter(mcap, compression, &[0, 1]);
        // The first chunk's unpacked size, and then its length in the file.
        let chunk = mcap.then(|| after(&bytes, b"rosbag-writer"));
        let size = chunk.map_or_else(|| after(&bytes, b"size="), |at| at + 25);
        for at in [size, chunk.map_or(size + 4, |at| at + 1)] {
            for lie in [3, 200_000_000, u32::MAX] {
                let mut bytes = bytes.clone();
                bytes[at..at + 4].copy_from_slice(&lie.to_le_bytes());
                let problem = try_decode(&bytes, "{}").unwrap_err();
                assert_eq!(problem.code, "malformed-record", "{compression:?} {at} {lie}");
            }
        }
    }
}

#[test]
fn other_formats_are_refused_by_name() {
    for (name, bytes, said) in [
        ("a.bag", &b"#ROSRECORD V1.2\n"[..], "version 1.2"),
        ("a.DB3", b"SQLite format 3\0", ".db3"),
        ("a.bag.active", b"", "empty"),
        ("a.mcap", b"version https://git-lfs", "Git LFS"),
        ("a.bag", b"#ROSBAG V2.0\n\x01", "header"),
    ] {
        assert!(!matches!(crate::Rosbag::probe(name, bytes), Confidence::No));
        assert!(try_decode(bytes, "{}").unwrap_err().message.contains(said), "{said}");
    }
    assert!(matches!(crate::Rosbag::probe("notes.active", b"text"), Confidence::No));
}
