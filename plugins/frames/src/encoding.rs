//! The names that ROS and the RealSense SDK give to layouts of pixels.

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Unsigned samples of one or two bytes.
    Samples { channels: Channels, bytes: usize },
    /// One 32-bit float for each pixel.
    Float,
    /// YUV 4:2:2, in four bytes for two pixels.
    Yuv { is_luma_first: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Channels {
    Grey,
    Rgb,
    Bgr,
    Rgba,
    Bgra,
}

impl Channels {
    pub fn count(self) -> usize {
        match self {
            Self::Grey => 1,
            Self::Rgb | Self::Bgr => 3,
            Self::Rgba | Self::Bgra => 4,
        }
    }
}

impl Layout {
    pub(crate) fn named(encoding: &str) -> Option<Self> {
        use Channels::{Bgr, Bgra, Grey, Rgb, Rgba};
        let name = encoding.to_ascii_lowercase();
        // OpenCV's type names state no order of channels, and its own is blue first.
        let (channels, bytes) = match name.as_str() {
            "32fc1" | "32fc" => return Some(Self::Float),
            "yuv422" | "uyvy" => return Some(Self::Yuv { is_luma_first: false }),
            "yuv422_yuy2" | "yuyv" => return Some(Self::Yuv { is_luma_first: true }),
            "mono8" | "8uc1" | "8uc" => (Grey, 1),
            "mono16" | "16uc1" | "16uc" => (Grey, 2),
            "bayer_rggb8" | "bayer_bggr8" | "bayer_gbrg8" | "bayer_grbg8" => (Grey, 1),
            "bayer_rggb16" | "bayer_bggr16" | "bayer_gbrg16" | "bayer_grbg16" => (Grey, 2),
            "rgb8" => (Rgb, 1),
            "rgb16" => (Rgb, 2),
            "bgr8" | "8uc3" => (Bgr, 1),
            "bgr16" | "16uc3" => (Bgr, 2),
            "rgba8" => (Rgba, 1),
            "rgba16" => (Rgba, 2),
            "bgra8" | "8uc4" => (Bgra, 1),
            "bgra16" | "16uc4" => (Bgra, 2),
            _ => return None,
        };
        Some(Self::Samples { channels, bytes })
    }

    pub(crate) fn row_bytes(self, width: u32) -> u64 {
        let width = u64::from(width);
        match self {
            Self::Samples { channels, bytes } => width * (channels.count() * bytes) as u64,
            Self::Float => width * 4,
            Self::Yuv { .. } => width.div_ceil(2) * 4,
        }
    }
}
