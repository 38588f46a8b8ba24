//! A frame's pixels in a layout that PNG has, and their encoding.

use frames::{Channels, Depth, Pixels, is_reading};
use png::{BitDepth, ColorType};

/// From near to far, at even steps. Each is darker than the last, so the order survives in grey.
const STOPS: [[u8; 3]; 5] =
    [[255, 240, 110], [250, 150, 40], [215, 65, 80], [130, 40, 140], [45, 30, 110]];

/// Rows with no padding, red first and big-endian.
pub struct Picture {
    colour: ColorType,
    bits: BitDepth,
    samples: Vec<u8>,
}

/// Makes each row of a picture from that of the frame.
fn by_row<'a>(
    pixels: &Pixels<'a>,
    pixel_bytes: usize,
    convert: impl Fn(&'a [u8], &mut [u8]),
) -> Vec<u8> {
    let mut samples = vec![0; pixels.width * pixel_bytes * pixels.height];
    let rows = pixels.rows().zip(samples.chunks_exact_mut(pixels.width * pixel_bytes));
    rows.for_each(|(from, to)| convert(from, to));
    samples
}

fn swap_red_and_blue<const CHANNELS: usize, T>(samples: &mut [T]) {
    samples.as_chunks_mut::<CHANNELS>().0.iter_mut().for_each(|pixel| pixel.swap(0, 2));
}

fn store_counts(counts: impl Iterator<Item = u16>, row: &mut [u8]) {
    row.as_chunks_mut().0.iter_mut().zip(counts).for_each(|(to, count)| *to = count.to_be_bytes());
}

impl Picture {
    /// Every sample as recorded.
    pub fn samples(pixels: &Pixels, channels: Channels, bytes: usize) -> Self {
        let samples = by_row(pixels, channels.count() * bytes, |from, to| {
            match bytes {
                1 => to.copy_from_slice(from),
                _ => store_counts(pixels.counts(from), to),
            }
            match (channels, bytes) {
                (Channels::Bgr, 1) => swap_red_and_blue::<3, _>(to),
                (Channels::Bgra, 1) => swap_red_and_blue::<4, _>(to),
                (Channels::Bgr, _) => swap_red_and_blue::<3, _>(to.as_chunks_mut::<2>().0),
                (Channels::Bgra, _) => swap_red_and_blue::<4, _>(to.as_chunks_mut::<2>().0),
                _ => {}
            }
        });
        let colour = match channels {
            Channels::Grey => ColorType::Grayscale,
            Channels::Rgb | Channels::Bgr => ColorType::Rgb,
            Channels::Rgba | Channels::Bgra => ColorType::Rgba,
        };
        Self { colour, bits: if bytes == 1 { BitDepth::Eight } else { BitDepth::Sixteen }, samples }
    }

    /// By ITU-R BT.601, with luma from 16 to 235, in fixed point with 16 bits of fraction.
    pub fn yuv(pixels: &Pixels, is_luma_first: bool) -> Self {
        let pair = |&group: &[u8; 4]| {
            let [a, b, c, d] = group.map(i32::from);
            let [left, u, right, v] = if is_luma_first { [a, b, c, d] } else { [b, a, d, c] };
            let (u, v) = (u - 128, v - 128);
            let tints = [104_597 * v, -25_675 * u - 53_279 * v, 132_201 * u];
            [left, right].map(|luma| {
                tints.map(|tint| ((76_309 * (luma - 16) + tint + 32_768) >> 16).clamp(0, 255) as u8)
            })
        };
        let samples = by_row(pixels, 3, |from, to| {
            let groups = from.as_chunks().0;
            let (pairs, odd) = to.as_chunks_mut::<3>().0.as_chunks_mut::<2>();
            pairs.iter_mut().zip(groups).for_each(|(to, group)| *to = pair(group));
            if let ([odd], Some(group)) = (odd, groups.last()) {
                *odd = pair(group)[0];
            }
        });
        Self { colour: ColorType::Rgb, bits: BitDepth::Eight, samples }
    }

    /// Float metres as ROS's 16-bit depth: 0 where there is no reading, or one too far to hold.
    pub fn millimetres(pixels: &Pixels) -> Self {
        let count = |metres| u16::try_from((f64::from(metres) * 1000.0 + 0.5) as u32).unwrap_or(0);
        let samples =
            by_row(pixels, 2, |from, to| store_counts(pixels.floats(from).map(count), to));
        Self { colour: ColorType::Grayscale, bits: BitDepth::Sixteen, samples }
    }

    /// Indexes into the [`palette`].
    pub fn ramp(pixels: &Pixels, depth: Depth, near: f64, far: f64) -> Self {
        let per_metre = match depth {
            Depth::Counts { per_metre } => per_metre,
            Depth::Metres => 1.0,
        };
        let (start, gain) = ((near * per_metre) as f32, (254.0 / (far - near) / per_metre) as f32);
        let shade = |(to, value): (&mut u8, f32)| {
            *to = if is_reading(value) { (((value - start) * gain + 1.5) as u8).max(1) } else { 0 };
        };
        let samples = by_row(pixels, 1, |from, to| match depth {
            Depth::Metres => to.iter_mut().zip(pixels.floats(from)).for_each(shade),
            _ => to.iter_mut().zip(pixels.counts(from).map(f32::from)).for_each(shade),
        });
        Self { colour: ColorType::Indexed, bits: BitDepth::Eight, samples }
    }

    pub fn encode(&self, width: usize, height: usize) -> Result<Vec<u8>, png::EncodingError> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
        encoder.set_color(self.colour);
        encoder.set_depth(self.bits);
        encoder.set_compression(png::Compression::Fast);
        // On camera frames, a quarter faster than choosing a filter for each row, and a tenth larger.
        encoder.set_filter(png::Filter::Up);
        if self.colour == ColorType::Indexed {
            encoder.set_palette(palette());
        }
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.samples)?;
        writer.finish()?;
        Ok(file)
    }
}

/// Black for no reading, and then 255 colours from near to far.
fn palette() -> Vec<u8> {
    let colour = |shade: usize| {
        let along = shade * (STOPS.len() - 1);
        let (from, to, part) = (STOPS[along / 254], STOPS[along.div_ceil(254)], along % 254);
        let mix = |from: u8, to: u8| usize::from(from) * (254 - part) + usize::from(to) * part;
        [0, 1, 2].map(|channel| (mix(from[channel], to[channel]) / 254) as u8)
    };
    [0; 3].into_iter().chain((0..255).flat_map(colour)).collect()
}
