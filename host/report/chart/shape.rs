//! What a chart is drawn with. Places are pixels from the top left.

pub type Place = [f32; 2];

/// `0xRRGGBB`.
pub type Colour = u32;

pub const PAPER: Colour = 0xffffff;

/// The lengths of a dash and of the gap after it.
pub const DASHES: [f32; 2] = [5.0, 5.0];

#[derive(Clone, Copy)]
pub struct Pen {
    pub colour: Colour,
    pub width: f32,
    pub opacity: f32,
    /// Lines are then dashed, and dots square.
    pub variant: bool,
}

impl Pen {
    pub const fn new(colour: Colour, width: f32) -> Self {
        Self { colour, width, opacity: 1.0, variant: false }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

pub struct Text {
    pub text: String,
    /// On its baseline.
    pub at: Place,
    pub size: f32,
    pub colour: Colour,
    pub anchor: Anchor,
    pub bold: bool,
    /// Degrees clockwise.
    pub turn: f32,
}

pub enum Shape {
    Lines(Vec<Vec<Place>>, Pen),
    /// As wide as the pen.
    Dots(Vec<Place>, Pen),
    /// Filled. Each is its left, top, right and bottom.
    Boxes(Vec<[f32; 4]>, Pen),
    Text(Text),
}
