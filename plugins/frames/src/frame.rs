//! One row of a frame table: whether it is depth, and its pixels once their size is checked.

use std::borrow::Cow;

use fieldlake_sdk::{Batch, Column, Key, Problem, Shape, Values};

use crate::{Fault, Layout};

pub(crate) fn is_realsense(batch: &Batch) -> bool {
    batch.find("depth_unit").or_else(|| batch.find("frame_number")).is_some()
}

pub(crate) struct FrameColumns<'a> {
    pub data: &'a Column,
    encoding: &'a Column,
    width: Cow<'a, [f64]>,
    height: Cow<'a, [f64]>,
    step: Option<Cow<'a, [f64]>>,
    depth_unit: Option<Cow<'a, [f64]>>,
    is_bigendian: Option<&'a Column>,
    is_realsense: bool,
}

impl<'a> FrameColumns<'a> {
    /// `None` unless these are rows of a frame table.
    pub fn of(batch: &'a Batch, is_realsense: bool) -> Option<Self> {
        let plain = |name| batch.find(name).filter(|found| !matches!(found.shape, Shape::Lists(_)));
        let numbers = |name| plain(name)?.numbers(batch.rows as usize);
        Some(Self {
            data: plain("data").filter(|data| matches!(data.values, Values::Binary(_)))?,
            encoding: plain("encoding")?,
            width: numbers("width")?,
            height: numbers("height")?,
            step: numbers("step"),
            depth_unit: numbers("depth_unit"),
            is_bigendian: plain("is_bigendian"),
            is_realsense,
        })
    }

    /// `None` if the row has no `data`.
    pub fn frame(&self, row: usize) -> Option<Frame<'a>> {
        let positive = |of: &Option<Cow<[f64]>>| Some(of.as_ref()?[row]).filter(|&it| it > 0.0);
        let order = self.is_bigendian.map_or(Key::Missing, |column| column.key(row));
        Some(Frame {
            data: self.data.get::<[u8]>(row)?,
            encoding: self.encoding.get::<str>(row).unwrap_or_default(),
            width: self.width[row],
            height: self.height[row],
            step: positive(&self.step),
            depth_unit: positive(&self.depth_unit).filter(|unit| unit.is_normal()),
            is_bigendian: !matches!(
                order,
                Key::Missing | Key::Boolean(false) | Key::Integer(0) | Key::Float(0)
            ),
            is_realsense: self.is_realsense,
        })
    }
}

/// A frame as its row describes it, which may be untrue.
pub struct Frame<'a> {
    pub(crate) data: &'a [u8],
    encoding: &'a str,
    width: f64,
    height: f64,
    step: Option<f64>,
    depth_unit: Option<f64>,
    is_bigendian: bool,
    is_realsense: bool,
}

/// How a depth frame states distances.
#[derive(Clone, Copy)]
pub enum Depth {
    /// 16-bit counts, with 0 for no reading. Dividing makes 700 mm the same number as `0.7`, which
    /// multiplying by 0.001 does not.
    Counts { per_metre: f64 },
    /// 32-bit floats; see [`is_reading`].
    Metres,
}

/// Whether a float is a distance. ROS marks the lack of one as NaN or infinity, and a
/// conversion from counts leaves 0.
#[inline]
pub fn is_reading(metres: f32) -> bool {
    metres > 0.0 && metres < f32::INFINITY
}

impl<'a> Frame<'a> {
    /// `None` if this is not depth. `unit` is the user's, for frames that record none.
    pub fn depth(&self, unit: Option<f64>) -> Result<Option<Depth>, Fault> {
        let unit = match (self.encoding.to_ascii_lowercase().as_str(), self.is_realsense) {
            ("32fc1" | "32fc", _) => return Ok(Some(Depth::Metres)),
            ("mono16", true) => self.depth_unit.map(as_written).or(unit).ok_or_else(no_unit)?,
            ("mono16", false) if let Some(unit) = unit => unit,
            // Millimetres, by REP 118. In a RealSense recording this encoding is infrared.
            ("16uc1" | "16uc", false) => unit.unwrap_or(0.001),
            _ => return Ok(None),
        };
        Ok(Some(Depth::Counts { per_metre: unit.recip() }))
    }

    pub fn pixels(&self) -> Result<Pixels<'a>, Fault> {
        let Self { data, encoding, width, height, is_bigendian, .. } = *self;
        let layout = Layout::named(encoding).ok_or_else(|| {
            let message = format!("the encoding {:?} is not known", format!("{encoding:.40}"));
            Fault::Skip(Problem::new("unknown-encoding", message))
        })?;
        let whole = |value: f64| Some(value as u32).filter(|&it| it > 0 && f64::from(it) == value);
        let checked = || {
            let (width, height) = (whole(width)?, whole(height)?);
            let row = layout.row_bytes(width);
            // No step can be shorter than a row, so one that is stands for no padding.
            let step = self.step.map_or(Some(0), whole).map(u64::from)?.max(row);
            let full = step.checked_mul(height.into())?;
            // The last row may lack its padding.
            (full - (step - row)..=full).contains(&(data.len() as u64)).then_some(Pixels {
                layout,
                width: width as usize,
                height: height as usize,
                is_bigendian,
                data,
                step: step as usize,
                row_bytes: row as usize,
            })
        };
        checked().ok_or_else(|| {
            let step = self.step.map_or(String::new(), |step| format!(" with a step of {step}"));
            let size = format!("{width} x {height} pixels of {encoding}{step}");
            let message = format!("{} bytes are not {size}", data.len());
            Fault::Skip(Problem::new("bad-frame", message))
        })
    }
}

fn no_unit() -> Fault {
    Fault::Fail(
        Problem::new("no-depth-unit", "a depth frame has no `depth_unit`")
            .hint("give the metres for each count in the setting `unit`, such as 0.001"),
    )
}

/// Cameras record their unit as a 32-bit float, in which 0.001 is 0.0010000000475.
fn as_written(unit: f64) -> f64 {
    match f64::from(unit as f32) == unit {
        true => (unit as f32).to_string().parse().unwrap_or(unit),
        false => unit,
    }
}

/// A frame of at least one pixel, whose bytes agree with its size.
pub struct Pixels<'a> {
    pub layout: Layout,
    pub width: usize,
    pub height: usize,
    pub is_bigendian: bool,
    data: &'a [u8],
    step: usize,
    row_bytes: usize,
}

impl<'a> Pixels<'a> {
    /// From the top, without padding.
    pub fn rows(&self) -> impl Iterator<Item = &'a [u8]> {
        self.data.chunks(self.step).map(|row| &row[..self.row_bytes])
    }

    /// The 16-bit samples in a row, or in part of one.
    #[inline]
    pub fn counts(&self, row: &'a [u8]) -> impl Iterator<Item = u16> + use<'a> {
        let read = |bytes, is_big| match is_big {
            true => u16::from_be_bytes(bytes),
            false => u16::from_le_bytes(bytes),
        };
        let is_big = self.is_bigendian;
        row.as_chunks().0.iter().map(move |&bytes| read(bytes, is_big))
    }

    /// The floats in a row, or in part of one.
    #[inline]
    pub fn floats(&self, row: &'a [u8]) -> impl Iterator<Item = f32> + use<'a> {
        let read = |bytes, is_big| match is_big {
            true => f32::from_be_bytes(bytes),
            false => f32::from_le_bytes(bytes),
        };
        let is_big = self.is_bigendian;
        row.as_chunks().0.iter().map(move |&bytes| read(bytes, is_big))
    }
}
