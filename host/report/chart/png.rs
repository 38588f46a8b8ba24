//! Shapes as a PNG.

use anyhow::{Context, Result};
use tiny_skia::{
    Color, FillRule, LineCap, LineJoin, Paint, Path, PathBuilder, Pixmap, Rect, Stroke, StrokeDash,
    Transform,
};

use super::shape::{Anchor, Colour, DASHES, PAPER, Pen, Place, Shape, Text};
use super::{Size, font};

/// Pixels for each of the layout's, so that it is sharp on paper and on dense screens.
const DENSITY: u32 = 2;
const ZOOM: f32 = DENSITY as f32;
/// Filling a path takes time that grows faster than its edges, so a long line is drawn in pieces.
const PIECE: usize = 64;

fn colour(colour: Colour, opacity: f32) -> Color {
    let [_, red, green, blue] = colour.to_be_bytes();
    Color::from_rgba8(red, green, blue, (opacity * 255.0) as u8)
}

fn paint(pen: &Pen) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color(colour(pen.colour, pen.opacity));
    paint
}

fn zoom() -> Transform {
    Transform::from_scale(ZOOM, ZOOM)
}

fn fill(image: &mut Pixmap, path: Option<Path>, pen: &Pen) {
    if let Some(path) = path {
        image.fill_path(&path, &paint(pen), FillRule::Winding, zoom(), None);
    }
}

fn rectangle([left, top, right, bottom]: [f32; 4]) -> Option<Path> {
    Rect::from_ltrb(left, top, right, bottom).map(PathBuilder::from_rect)
}

fn line(image: &mut Pixmap, places: &[Place], pen: &Pen) {
    let mut drawn = 0.0;
    for start in (0..places.len().saturating_sub(1)).step_by(PIECE) {
        let mut path = PathBuilder::new();
        path.move_to(places[start][0], places[start][1]);
        let dash = StrokeDash::new(DASHES.into(), drawn).filter(|_| pen.variant);
        for pair in places[start..].windows(2).take(PIECE) {
            path.line_to(pair[1][0], pair[1][1]);
            drawn += (pair[1][0] - pair[0][0]).hypot(pair[1][1] - pair[0][1]);
        }
        let (line_cap, line_join) = (LineCap::Round, LineJoin::Round);
        let stroke = Stroke { width: pen.width, line_cap, line_join, dash, ..Stroke::default() };
        if let Some(path) = path.finish() {
            image.stroke_path(&path, &paint(pen), &stroke, zoom(), None);
        }
    }
}

fn text(image: &mut Pixmap, text: &Text) {
    let Some((path, width)) = font::outline(&text.text, text.size) else { return };
    let before = match text.anchor {
        Anchor::Start => 0.0,
        Anchor::Middle => width / 2.0,
        Anchor::End => width,
    };
    let place = zoom().pre_translate(text.at[0], text.at[1]).pre_rotate(text.turn);
    let (place, paint) = (place.pre_translate(-before, 0.0), paint(&Pen::new(text.colour, 0.0)));
    image.fill_path(&path, &paint, FillRule::Winding, place, None);
    // The typeface is a light one, and an outline gives it weight.
    let width = text.size * if text.bold { 0.045 } else { 0.015 };
    let stroke = Stroke { width, line_join: LineJoin::Round, ..Stroke::default() };
    image.stroke_path(&path, &paint, &stroke, place, None);
}

pub fn draw(shapes: &[Shape], size: Size) -> Result<Vec<u8>> {
    let image = Pixmap::new(size.width * DENSITY, size.height * DENSITY);
    let mut image = image.context("the picture has no area")?;
    image.fill(colour(PAPER, 1.0));
    for shape in shapes {
        match shape {
            Shape::Lines(lines, pen) => lines.iter().for_each(|one| line(&mut image, one, pen)),
            Shape::Dots(dots, pen) => {
                let r = pen.width / 2.0;
                for &[x, y] in dots {
                    let dot = match pen.variant {
                        true => rectangle([x - r, y - r, x + r, y + r]),
                        false => PathBuilder::from_circle(x, y, r),
                    };
                    fill(&mut image, dot, pen);
                }
            }
            Shape::Boxes(boxes, pen) => {
                boxes.iter().for_each(|&sides| fill(&mut image, rectangle(sides), pen));
            }
            Shape::Text(one) => text(&mut image, one),
        }
    }
    Ok(image.encode_png()?)
}
