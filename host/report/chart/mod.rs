//! A chart as data. `layout` turns it into shapes, which `svg` and `png` draw alike.

mod font;
mod layout;
mod png;
mod shape;
mod svg;
mod ticks;

use anyhow::Result;
use maud::Html;

use super::values::Extent;

pub const DAY: f64 = 86_400.0;

/// x and y. A line has a gap where y is NaN.
pub type Point = [f64; 2];

/// In CSS pixels.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

pub struct Chart {
    pub title: String,
    /// Small print under it.
    pub note: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    /// Whether to draw a guide from corner to corner, as for chance in a ROC curve.
    pub diagonal: bool,
}

pub struct Axis {
    pub label: String,
    pub scale: Scale,
    /// Values that it shows, whatever the marks.
    pub includes: Vec<f64>,
}

impl Axis {
    pub fn new(label: impl Into<String>, scale: Scale) -> Self {
        Self { label: label.into(), scale, includes: Vec::new() }
    }
}

/// What positions along an axis mean. Dates and times are seconds since 1970.
#[derive(Clone, Debug, PartialEq)]
pub enum Scale {
    Number,
    /// Whole numbers, from 0.
    Count,
    Date,
    Time,
    TimeOfDay,
    /// Position 0 is the first of these.
    Names(Vec<String>),
}

impl Scale {
    pub fn is_time(&self) -> bool {
        matches!(self, Self::Date | Self::Time | Self::TimeOfDay)
    }
}

pub struct Series {
    pub name: String,
    pub marks: Marks,
}

pub enum Marks {
    /// In the order of x.
    Line(Vec<Point>),
    Dots(Vec<Point>),
    Bars(Vec<Bar>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bar {
    pub from: f64,
    pub to: f64,
    pub height: f64,
}

impl Marks {
    /// Along x, which is axis 0, or y.
    fn extent(&self, axis: usize) -> Extent {
        match self {
            Self::Line(points) | Self::Dots(points) => Extent::of(points.iter().map(|p| p[axis])),
            Self::Bars(bars) => Extent::of(
                bars.iter().flat_map(|bar| [[bar.from, bar.to], [0.0, bar.height]][axis]),
            ),
        }
    }
}

impl Chart {
    /// An `svg` element, which is also a whole SVG file. It has no style sheet and no script.
    pub fn svg(&self, size: Size) -> Html {
        let about = match &*self.title {
            "" => format!("{} by {}", self.y.label, self.x.label),
            title => title.into(),
        };
        svg::draw(&layout::shapes(self, size), size, &about)
    }

    /// With two pixels each way for one of `size`.
    pub fn png(&self, size: Size) -> Result<Vec<u8>> {
        png::draw(&layout::shapes(self, size), size)
    }
}

/// Bars with no axes, for a glance at a column.
pub fn sketch(bars: &[Bar], size: Size, about: &str) -> Html {
    svg::draw(&layout::sketch(bars, size), size, about)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_values_give_a_drawing_with_finite_places() {
        let values = [0.0, -1.0, 5e-324, 1e-300, 1.7e9, 1.7e9 + 1e-6, 1e18, f64::MAX, f64::MIN];
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..300 {
            let scales = [Scale::Number, Scale::Date, Scale::Time, Scale::TimeOfDay];
            let [x, y] = [(); 2].map(|()| Axis::new("", scales[random.usize(..4)].clone()));
            let mut point = |_| [(); 2].map(|()| values[random.usize(..values.len())]);
            let marks = Marks::Line((0..round % 4).map(&mut point).collect());
            let series = vec![Series { name: String::new(), marks }];
            let chart = Chart { title: "".into(), note: "".into(), x, y, series, diagonal: false };
            let svg = chart.svg(Size { width: 400, height: 300 }).into_string();
            assert!(!svg.contains("NaN") && !svg.contains("inf") && svg.len() < 9000, "{svg}");
        }
    }
}
