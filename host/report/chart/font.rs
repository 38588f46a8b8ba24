//! The built-in typeface, which draws a PNG's text and measures all text for the layout.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, GlyphId, OutlineCurve};
use tiny_skia::{Path, PathBuilder, Transform};

use crate::report::words::clip;

/// An SVG viewer picks its own typeface, which may be this much wider.
const SLACK: f32 = 1.1;
const UNITS_PER_EM: f32 = 1000.0;

static FONT: LazyLock<FontRef> = LazyLock::new(|| {
    FontRef::try_from_slice(epaint_default_fonts::UBUNTU_LIGHT).expect("the font is valid")
});

/// A character that the typeface lacks is spelled in ASCII.
fn glyphs(text: &str) -> impl Iterator<Item = GlyphId> {
    text.chars().flat_map(|c| {
        let own = Some(c).filter(|&c| FONT.glyph_id(c).0 != 0);
        let ascii = own.map_or(deunicode::deunicode_char(c).unwrap_or("?"), |_| "");
        own.into_iter().chain(ascii.chars()).map(|c| FONT.glyph_id(c))
    })
}

/// The room to leave for it.
pub fn width(text: &str, size: f32) -> f32 {
    let units: f32 = glyphs(text).map(|glyph| FONT.h_advance_unscaled(glyph)).sum();
    units * size / UNITS_PER_EM * SLACK
}

/// As much of it as has room.
pub fn fit(text: &str, size: f32, room: f32) -> String {
    let most = text.chars().take(300).count();
    let clipped = (1..=most).rev().map(|limit| clip(text, limit));
    clipped.into_iter().find(|text| width(text, size) <= room).unwrap_or_default()
}

/// Its letters from the origin on, and their width.
pub fn outline(text: &str, size: f32) -> Option<(Path, f32)> {
    let (mut path, mut x) = (PathBuilder::new(), 0.0);
    for glyph in glyphs(text) {
        let mut pen = None;
        for curve in FONT.outline(glyph).into_iter().flat_map(|outline| outline.curves) {
            use OutlineCurve::*;
            let (Line(from, to) | Quad(from, _, to) | Cubic(from, _, _, to)) = curve;
            if pen.replace(to) != Some(from) {
                path.move_to(x + from.x, from.y);
            }
            match curve {
                Line(..) => path.line_to(x + to.x, to.y),
                Quad(_, a, _) => path.quad_to(x + a.x, a.y, x + to.x, to.y),
                Cubic(_, a, b, _) => path.cubic_to(x + a.x, a.y, x + b.x, b.y, x + to.x, to.y),
            }
        }
        x += FONT.h_advance_unscaled(glyph);
    }
    let scale = size / UNITS_PER_EM;
    Some((path.finish()?.transform(Transform::from_scale(scale, -scale))?, x * scale))
}
