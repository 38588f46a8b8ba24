//! Shapes as SVG. Only attributes style it, so it needs nothing of a page's security policy.

use std::fmt::Write;

use maud::{Html, html};

use super::Size;
use super::shape::{Anchor, Colour, DASHES, PAPER, Shape};
use crate::report::words::clip;

const TYPEFACES: &str = "Helvetica, Arial, sans-serif";

fn hex(colour: Colour) -> String {
    format!("#{colour:06x}")
}

fn short(pixels: f32) -> f32 {
    (pixels * 10.0).round() / 10.0
}

fn path(shape: &Shape) -> Result<String, std::fmt::Error> {
    let mut path = String::new();
    match shape {
        Shape::Lines(lines, _) => {
            for (nth, &[x, y]) in lines.iter().flat_map(|line| line.iter().enumerate()) {
                write!(path, "{}{} {}", if nth == 0 { 'M' } else { 'L' }, short(x), short(y))?;
            }
        }
        Shape::Dots(dots, _) => {
            dots.iter().try_for_each(|&[x, y]| write!(path, "M{} {}h.01", short(x), short(y)))?;
        }
        Shape::Boxes(boxes, _) => {
            for [left, top, right, bottom] in boxes.iter().map(|sides| sides.map(short)) {
                write!(path, "M{left} {top}H{right}V{bottom}H{left}z")?;
            }
        }
        Shape::Text(_) => {}
    }
    Ok(path)
}

fn element(shape: &Shape) -> Html {
    let d = path(shape).expect("a string takes any text");
    match shape {
        Shape::Lines(_, pen) | Shape::Dots(_, pen) => {
            let dots = matches!(shape, Shape::Dots(..));
            let dashes = (pen.variant && !dots).then(|| format!("{} {}", DASHES[0], DASHES[1]));
            html! {
                path d=(d) fill="none" stroke=(hex(pen.colour)) stroke-width=(pen.width)
                    stroke-opacity=[(pen.opacity < 1.0).then_some(pen.opacity)]
                    stroke-linecap=(if dots && pen.variant { "square" } else { "round" })
                    stroke-linejoin="round" stroke-dasharray=[dashes] {}
            }
        }
        Shape::Boxes(_, pen) => html! {
            path d=(d) fill=(hex(pen.colour))
                fill-opacity=[(pen.opacity < 1.0).then_some(pen.opacity)] {}
        },
        Shape::Text(text) => {
            let [x, y] = text.at.map(short);
            let anchor = match text.anchor {
                Anchor::Start => None,
                Anchor::Middle => Some("middle"),
                Anchor::End => Some("end"),
            };
            let turn = (text.turn != 0.0).then(|| format!("rotate({} {x} {y})", text.turn));
            html! {
                text x=(x) y=(y) font-size=(text.size) fill=(hex(text.colour)) text-anchor=[anchor]
                    font-weight=[text.bold.then_some("bold")] transform=[turn] { (text.text) }
            }
        }
    }
}

pub fn draw(shapes: &[Shape], Size { width, height }: Size, about: &str) -> Html {
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
            viewBox={ "0 0 " (width) " " (height) } font-family=(TYPEFACES) role="img" {
            title { (clip(about, 200)) }
            rect width=(width) height=(height) fill=(hex(PAPER)) {}
            @for shape in shapes { (element(shape)) }
        }
    }
}
