//! Where everything in a chart goes, and in which colour.

use std::collections::HashSet;

use super::font::{fit, width};
use super::shape::{Anchor, Colour, Pen, Place, Shape, Text};
use super::ticks::Tick;
use super::{Axis, Bar, Chart, DAY, Marks, Point, Scale, Size};
use crate::report::thin;
use crate::report::values::Extent;

/// Okabe and Ito's colours, which colour-blind readers can tell apart, with grey for their yellow.
const PALETTE: [Colour; 8] =
    [0x0072b2, 0xe69f00, 0x009e73, 0xd55e00, 0xcc79a7, 0x56b4e9, 0x000000, 0x999999];
const INK: Colour = 0x1c2430;
const MUTED: Colour = 0x566170;
const GRID: Pen = Pen::new(0xe7eaee, 1.0);
const RULE: Pen = Pen::new(0x8a94a1, 1.0);
const MARGIN: f32 = 16.0;
const SMALL: f32 = 12.0;
const LABEL: f32 = 13.0;
const TITLE: f32 = 17.0;
const LINE: f32 = 18.0;
const SWATCH: f32 = 18.0;
/// The most that the label of a tick takes.
const NAME_ROOM: f32 = 130.0;

fn text(text: String, at: Place, size: f32, anchor: Anchor) -> Text {
    let colour = if size > SMALL { INK } else { MUTED };
    Text { text, at, size, colour, anchor, bold: size == TITLE, turn: 0.0 }
}

fn pen(nth: usize, width: f32) -> Pen {
    let variant = (PALETTE.len()..2 * PALETTE.len()).contains(&nth);
    Pen { variant, ..Pen::new(PALETTE[nth % PALETTE.len()], width) }
}

/// Takes the values of an axis to pixels.
#[derive(Clone, Copy)]
struct Ruler {
    range: Extent,
    from: f32,
    to: f32,
}

impl Ruler {
    fn place(&self, value: f64) -> f32 {
        let share = (value / 2.0 - self.range.min / 2.0) / self.range.half();
        self.from + (self.to - self.from) * share as f32
    }
}

/// The values that an axis shows: those of the marks, and a little more.
fn range(chart: &Chart, nth: usize) -> Extent {
    let Axis { scale, includes, .. } = [&chart.x, &chart.y][nth];
    let extents = chart.series.iter().map(|series| series.marks.extent(nth));
    let extent = extents.fold(Extent::of(includes.iter().copied()), Extent::join);
    let Extent { min, max } =
        if extent.is_empty() { Extent { min: 0.0, max: 1.0 } } else { extent };
    let size = min.abs().max(max.abs());
    let room = match scale {
        Scale::Names(names) => return Extent { min: -0.6, max: names.len() as f64 - 0.4 },
        Scale::Count => return Extent { min: 0.0, max: max.max(1.0) * 1.05 },
        _ if max - min > (size * 1e-14).max(1e-290) => {
            Extent { min, max }.half() * if nth == 0 { 0.04 } else { 0.08 }
        }
        Scale::Date => DAY.max(size * 1e-9),
        Scale::Number if size > 1e-280 => size * 0.1,
        _ => (size * 1e-9).max(1.0),
    };
    Extent { min: (min - room).max(f64::MIN), max: (max + room).min(f64::MAX) }
}

/// In rows from `top` down. Gives where it ends, or `None` if it would crowd out the chart or
/// have two series that look alike.
fn legend(chart: &Chart, top: f32, size: Size, shapes: &mut Vec<Shape>) -> Option<f32> {
    let (right, mut own) = (size.width as f32 - MARGIN, Vec::new());
    let (mut x, mut y) = (MARGIN, top + LINE / 2.0);
    for (nth, series) in chart.series.iter().enumerate() {
        let name = fit(&series.name, SMALL, (right - MARGIN - SWATCH - 6.0).min(320.0));
        let room = SWATCH + 6.0 + width(&name, SMALL);
        if x > MARGIN && x + room > right {
            (x, y) = (MARGIN, y + LINE);
        }
        if nth == 2 * PALETTE.len() || y > size.height as f32 * 0.4 {
            return None;
        }
        own.push(match series.marks {
            Marks::Dots(_) => Shape::Dots(vec![[x + SWATCH - 5.0, y]], pen(nth, 8.0)),
            _ => Shape::Lines(vec![vec![[x + 1.0, y], [x + SWATCH - 1.0, y]]], pen(nth, 2.5)),
        });
        let name = text(name, [x + SWATCH + 6.0, y + 4.0], SMALL, Anchor::Start);
        own.push(Shape::Text(Text { colour: INK, ..name }));
        x += room + 12.0;
    }
    shapes.append(&mut own);
    Some(y + LINE / 2.0 + 8.0)
}

fn tick_width(tick: &Tick) -> f32 {
    width(&tick.label, SMALL).max(width(&tick.context, SMALL)).min(NAME_ROOM)
}

/// As many as have room side by side. Names that have none are slanted, which it also tells.
fn x_ticks(scale: &Scale, x: Ruler) -> (Vec<Tick>, bool) {
    let apart = |ticks: &Vec<Tick>| {
        ticks.windows(2).all(|pair| {
            let needed = (tick_width(&pair[0]) + tick_width(&pair[1])) / 2.0 + 10.0;
            x.place(pair[1].at) - x.place(pair[0].at) >= needed
        })
    };
    if let Scale::Names(_) = scale {
        let ticks = scale.ticks(x.range, ((x.to - x.from) / LINE).max(1.0) as usize);
        let slanted = !apart(&ticks);
        return (ticks, slanted);
    }
    let most = ((x.to - x.from) / 55.0).clamp(3.0, 12.0) as usize;
    let mut choices = (2..=most).rev().map(|parts| scale.ticks(x.range, parts));
    (choices.find(apart).unwrap_or_else(|| scale.ticks(x.range, 2)), false)
}

/// A bar that is not empty is never too low to see.
fn boxes(bars: &[Bar], x: Ruler, y: Ruler) -> Vec<[f32; 4]> {
    let sides = |bar: &Bar| {
        let (left, right, floor) = (x.place(bar.from), x.place(bar.to), y.place(0.0));
        let gap = ((right - left) * 0.06).min(8.0);
        [left + gap, y.place(bar.height).min(floor - 1.5), right - gap, floor]
    };
    bars.iter().filter(|bar| bar.height > 0.0).map(sides).collect()
}

fn marks(chart: &Chart, x: Ruler, y: Ruler, shapes: &mut Vec<Shape>) {
    let place = |point: &Point| [x.place(point[0]), y.place(point[1])];
    let points = chart.series.iter().map(|series| match &series.marks {
        Marks::Line(points) | Marks::Dots(points) => points.len(),
        Marks::Bars(_) => 0,
    });
    let crowd = points.sum::<usize>();
    for (nth, series) in chart.series.iter().enumerate() {
        match &series.marks {
            Marks::Line(points) => {
                let mut points = points.clone();
                thin::line(&mut points, 4 * (x.to - x.from).max(1.0) as usize);
                let pieces = points.split(|point| point[1].is_nan());
                let pieces = pieces.map(|piece| piece.iter().map(place).collect::<Vec<_>>());
                let (lines, lone): (Vec<_>, _) = pieces.partition(|piece| piece.len() > 1);
                shapes.push(Shape::Lines(lines, pen(nth, if crowd > 1500 { 1.0 } else { 1.8 })));
                shapes.extend(
                    Some(lone.concat()).filter(|lone| !lone.is_empty()).map(|lone| {
                        Shape::Dots(lone, pen(nth, if crowd > 1500 { 2.0 } else { 4.5 }))
                    }),
                );
            }
            Marks::Dots(points) => {
                let (width, cell) = match crowd {
                    ..300 => (7.0, 0.5),
                    300..5000 => (4.5, 1.0),
                    _ => (3.0, 1.5),
                };
                let mut taken = HashSet::new();
                let free = |place: &Place| taken.insert(place.map(|side| (side / cell) as i32));
                let dots = points.iter().map(place).filter(free).collect();
                shapes.push(Shape::Dots(dots, Pen { opacity: 0.75, ..pen(nth, width) }));
            }
            Marks::Bars(bars) if chart.series.len() == 1 => {
                shapes.push(Shape::Boxes(boxes(bars, x, y), pen(nth, 0.0)));
            }
            Marks::Bars(bars) => {
                let tops =
                    bars.iter().flat_map(|bar| [[bar.from, bar.height], [bar.to, bar.height]]);
                let [start, end] =
                    [bars.first().map(|bar| bar.from), bars.last().map(|bar| bar.to)];
                let floor = |x: Option<f64>| x.map(|x| [x, 0.0]);
                let outline = floor(start).into_iter().chain(tops).chain(floor(end));
                shapes.push(Shape::Boxes(boxes(bars, x, y), Pen { opacity: 0.2, ..pen(nth, 0.0) }));
                shapes
                    .push(Shape::Lines(vec![outline.map(|p| place(&p)).collect()], pen(nth, 1.8)));
            }
        }
    }
}

pub fn shapes(chart: &Chart, size: Size) -> Vec<Shape> {
    let (right, mut bottom) = (size.width as f32 - MARGIN, size.height as f32 - MARGIN + 4.0);
    let (mut shapes, mut texts, mut top) = (Vec::new(), Vec::new(), MARGIN);
    if !chart.title.is_empty() {
        let title = fit(&chart.title, TITLE, right - MARGIN);
        texts.push(text(title, [MARGIN, top + 13.0], TITLE, Anchor::Start));
        top += 28.0;
    }
    let mut note = chart.note.clone();
    if chart.series.len() > 1 {
        top = legend(chart, top, size, &mut shapes).unwrap_or_else(|| {
            note = format!("{} series, too many for a legend. {note}", chart.series.len());
            top
        });
    }
    if !note.is_empty() {
        texts.push(text(fit(&note, 11.0, right - MARGIN), [MARGIN, bottom], 11.0, Anchor::Start));
        bottom -= LINE;
    }

    let y_range = range(chart, 1);
    let y_ticks = chart.y.scale.ticks(y_range, ((bottom - top) / 42.0).clamp(3.0, 10.0) as usize);
    let label_room = if chart.y.label.is_empty() { 0.0 } else { LINE + 2.0 };
    let left = MARGIN + label_room + y_ticks.iter().map(tick_width).fold(0.0, f32::max) + 8.0;
    let x = Ruler { range: range(chart, 0), from: left.round(), to: right - 8.0 };
    let (x_ticks, slanted) = x_ticks(&chart.x.scale, x);
    if !chart.x.label.is_empty() {
        let label = fit(&chart.x.label, LABEL, x.to - x.from);
        texts.push(text(label, [x.from.midpoint(x.to), bottom], LABEL, Anchor::Middle));
        bottom -= LINE + 2.0;
    }
    let name_room = if slanted { NAME_ROOM.min((bottom - top) / 3.0) } else { NAME_ROOM };
    bottom -= match x_ticks.iter().any(|tick| !tick.context.is_empty()) {
        _ if slanted => {
            x_ticks.iter().map(tick_width).fold(0.0, f32::max).min(name_room) * 0.7 + LINE
        }
        true => LINE + 15.0,
        false => LINE,
    };
    let y = Ruler { range: y_range, from: bottom.round(), to: top };
    let label = fit(&chart.y.label, LABEL, y.from - y.to);
    let label = text(label, [MARGIN + 9.0, y.from.midpoint(y.to)], LABEL, Anchor::Middle);
    texts.push(Text { turn: -90.0, ..label });

    let (mut grid, mut rules) = (Vec::new(), vec![vec![[x.from, y.from], [x.to, y.from]]]);
    let mut label = |tick: Tick, [x, y]: Place, anchor, turn, room| {
        for (line, below) in [(tick.label, 0.0), (tick.context, 15.0)] {
            let line = fit(&line, SMALL, room);
            let x = match anchor {
                Anchor::Middle => x.min(size.width as f32 - width(&line, SMALL) / 2.0 - 2.0),
                _ => x,
            };
            texts.push(Text { turn, ..text(line, [x, y + below], SMALL, anchor) });
        }
    };
    for tick in y_ticks {
        let at = y.place(tick.at);
        grid.push(vec![[x.from, at], [x.to, at]]);
        label(tick, [x.from - 8.0, at + 4.0], Anchor::End, 0.0, NAME_ROOM);
    }
    for tick in x_ticks {
        let at = x.place(tick.at);
        grid.extend((chart.y.scale != Scale::Count).then(|| vec![[at, y.from], [at, y.to]]));
        rules.push(vec![[at, y.from], [at, y.from + 4.0]]);
        match slanted {
            true => label(tick, [at + 3.0, y.from + 14.0], Anchor::End, -45.0, name_room),
            false => label(tick, [at, y.from + LINE], Anchor::Middle, 0.0, name_room),
        }
    }
    shapes.extend([Shape::Lines(grid, GRID), Shape::Lines(rules, RULE)]);
    if chart.diagonal {
        let guide = [0.0, 1.0].map(|end| [x.place(end), y.place(end)]);
        shapes.push(Shape::Lines(vec![guide.into()], Pen { variant: true, ..RULE }));
    }
    marks(chart, x, y, &mut shapes);
    shapes.extend(texts.into_iter().filter(|text| !text.text.is_empty()).map(Shape::Text));
    shapes
}

/// A few bars stay narrow, in the middle.
pub fn sketch(bars: &[Bar], size: Size) -> Vec<Shape> {
    let (width, floor) = (size.width as f32, size.height as f32 - 1.0);
    let margin = (width - bars.len() as f32 * width / 6.0).max(0.0) / 2.0;
    let [across, up] = [0, 1].map(|axis| Marks::Bars(bars.into()).extent(axis));
    let across = if across.half() > 0.0 { across } else { Extent { min: f64::MIN, max: f64::MAX } };
    let x = Ruler { range: across, from: margin, to: width - margin };
    let y = Ruler { range: up, from: floor, to: 0.0 };
    let base = [0.0, floor, width, floor + 1.0];
    vec![Shape::Boxes(boxes(bars, x, y), pen(0, 0.0)), Shape::Boxes(vec![base], GRID)]
}
