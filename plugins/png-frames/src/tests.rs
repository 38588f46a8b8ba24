//! The transform on synthetic frames, whose files are decoded again.

use fieldlake_sdk::testing::{Recording, transform};

use super::*;

fn run(encoding: &str, size: [usize; 2], data: &[u8], is_big: bool, settings: &str) -> Recording {
    let batch = Batch::new([
        Column::new("width", vec![size[0] as i64]),
        Column::new("height", vec![size[1] as i64]),
        Column::new("step", vec![(data.len() / size[1]) as i64]),
        Column::new("is_bigendian", vec![is_big]),
        Column::constant::<str>("encoding", encoding),
        Column::constant::<[u8]>("data", data),
    ]);
    transform::<PngFrames>("t", vec![batch], settings).unwrap()
}

/// The size, the channels and the samples of the one file, with any palette applied.
fn decoded(output: &Recording) -> ([usize; 2], usize, Vec<u16>) {
    let file = output.column::<[u8]>("t", "png")[0].unwrap();
    let mut decoder = png::Decoder::new(std::io::Cursor::new(file));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let info = reader.next_frame(&mut bytes).unwrap();
    let samples = bytes.chunks(info.bit_depth as usize / 8);
    let samples = samples.map(|bytes| bytes.iter().fold(0, |sum, &it| sum << 8 | u16::from(it)));
    ([info.width as usize, info.height as usize], info.color_type.samples(), samples.collect())
}

#[test]
fn every_sample_survives_whatever_the_order_and_padding() {
    let mut random = fastrand::Rng::with_seed(5);
    let orders: [(&str, &[usize]); 6] = [
        ("mono", &[0]),
        ("bayer_grbg", &[0]),
        ("rgb", &[0, 1, 2]),
        ("bgr", &[2, 1, 0]),
        ("rgba", &[0, 1, 2, 3]),
        ("bgra", &[2, 1, 0, 3]),
    ];
    for _ in 0..200 {
        let (name, order) = random.choice(orders).unwrap();
        let (bytes, is_big, padding) = (random.usize(1..=2), random.bool(), random.usize(..4));
        let size = [random.usize(1..20), random.usize(1..6)];
        let samples =
            (0..size[0] * size[1] * order.len()).map(|_| random.u16(..) >> (16 - 8 * bytes));
        let samples: Vec<u16> = samples.collect();
        let mut data = Vec::new();
        for row in samples.chunks(size[0] * order.len()) {
            for sample in row.chunks(order.len()).flat_map(|it| order.iter().map(|&nth| it[nth])) {
                match is_big {
                    true => data.extend(&sample.to_be_bytes()[2 - bytes..]),
                    false => data.extend(&sample.to_le_bytes()[..bytes]),
                }
            }
            data.extend(vec![7; padding]);
        }
        let output = run(&format!("{name}{}", 8 * bytes), size, &data, is_big, "{}");
        assert_eq!(decoded(&output), (size, order.len(), samples));
        assert!(output.warnings.is_empty() && !output.columns("t").contains(&"data"));
    }
}

#[test]
fn yuv_becomes_black_white_and_red_in_either_order_and_at_an_odd_width() {
    let uyvy = [128, 16, 128, 235, 90, 81, 240, 0];
    let yuyv = [16, 128, 235, 128, 81, 90, 0, 240];
    for (encoding, data) in [("yuv422", uyvy), ("YUYV", yuyv), ("yuv422_yuy2", yuyv)] {
        let output = run(encoding, [3, 1], &data, false, "{}");
        assert_eq!(decoded(&output).2, [0, 0, 0, 255, 255, 255, 254, 0, 0]);
    }
}

#[test]
fn float_depth_becomes_millimetres_and_keeps_its_data() {
    let metres = [0.7, 1.2346, 65.535, 66.0, -1.0, f32::NAN, f32::INFINITY];
    let data = metres.map(f32::to_be_bytes).concat();
    let output = run("32FC1", [7, 1], &data, true, "{}");
    assert_eq!(decoded(&output).2, [700, 1235, 65535, 0, 0, 0, 0]);
    assert_eq!(output.column::<[u8]>("t", "data"), [Some(&data[..])]);
}

#[test]
fn colour_runs_from_near_to_far_and_leaves_grey_images_alone() {
    let settings = r#"{"colour": {"near": 1, "far": 2}}"#;
    let millimetres = [0, 500, 1000, 1500, 2000, 9000];
    let counts = millimetres.map(u16::to_le_bytes).concat();
    let floats = millimetres.map(|count| (f32::from(count) / 1000.0).to_le_bytes()).concat();
    let (near, far) = ([255, 240, 110], [45, 30, 110]);
    let expected = [[0; 3], near, near, [215, 65, 80], far, far].concat();
    assert_eq!(decoded(&run("16UC1", [6, 1], &counts, false, settings)).2, expected);
    assert_eq!(decoded(&run("32FC1", [6, 1], &floats, false, settings)).2, expected);
    assert_eq!(decoded(&run("mono16", [6, 1], &counts, false, settings)).2, millimetres);
}

#[test]
fn a_frame_that_cannot_be_encoded_keeps_its_data() {
    for (encoding, code) in [("nv21", "unknown-encoding"), ("rgb8", "bad-frame")] {
        let output = run(encoding, [2, 2], &[1; 6], false, "{}");
        assert_eq!(output.column::<[u8]>("t", "data"), [Some(&[1; 6][..])]);
        assert_eq!(output.warnings[0].code, code);
    }
}

#[test]
fn a_ramp_that_runs_backwards_is_refused() {
    let problem = transform::<PngFrames>("t", vec![], r#"{"colour": {"near": 5}}"#).unwrap_err();
    assert_eq!(problem.place.as_deref(), Some("colour.far"));
}
