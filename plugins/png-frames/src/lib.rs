//! The transform that encodes camera frames as PNG.
//!
//! This file owns the settings and chooses a picture for each frame. `picture` makes and encodes it.

mod picture;
#[cfg(test)]
mod tests;

use fieldlake_sdk::{Batch, Builder, Column, Heading, Output, Problem, Result, Transform};
use frames::{Converter, Fate, Fault, Frame, Layout, Tables};

use crate::picture::Picture;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// Draws depth for the eye: yellow at `near`, violet at `far`, and black for no reading. `{}`
    /// stands for `{"near": 0, "far": 4}`, in metres. Distances cannot be read back from it.
    colour: Option<Ramp>,
    /// For `colour`: metres for each count, for 16-bit frames that record no unit. It also makes
    /// `mono16` from a ROS driver count as depth.
    #[schemars(extend("exclusiveMinimum" = 0))]
    unit: Option<f64>,
}

#[derive(Clone, Copy, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
struct Ramp {
    /// Metres at which the colours start.
    #[schemars(range(min = 0))]
    near: f64,
    /// Metres at which the colours end.
    #[schemars(range(min = 0))]
    far: f64,
}

impl Default for Ramp {
    fn default() -> Self {
        Self { near: 0.0, far: 4.0 }
    }
}

struct PngFrames {
    tables: Tables,
    encoder: Encoder,
}

struct Encoder {
    settings: Settings,
    files: Builder<[u8]>,
}

fieldlake_sdk::export_transform!(PngFrames);

const TABLES: &[(&str, &str)] = &[(
    "TABLE",
    "Each table of frames, with the binary column `png`. A row keeps `data` if it was not \
         taken, or is of floats.",
)];

impl Transform for PngFrames {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;

    fn start(settings: Settings, _: Option<Vec<u8>>) -> Result<Self> {
        frames::check_unit(settings.unit)?;
        if settings.colour.is_some_and(|ramp| ramp.far <= ramp.near) {
            return Err(Problem::setting("colour.far", "must be greater than `near`"));
        }
        let encoder = Encoder { settings, files: Builder::new("png") };
        Ok(Self { tables: Tables::default(), encoder })
    }

    fn begin(&mut self, _: &str, table: Heading, output: &mut Output) -> Result<()> {
        output.declare(table);
        Ok(())
    }

    fn push(&mut self, table: &str, rows: Batch, output: &mut Output) -> Result<()> {
        self.tables.push(&mut self.encoder, table, rows, output)
    }

    fn finish(&mut self, output: &mut Output) -> Result<()> {
        self.tables.finish(&mut self.encoder, output)
    }
}

impl Converter for Encoder {
    fn convert(&mut self, frame: &Frame) -> std::result::Result<Fate, Fault> {
        let pixels = frame.pixels()?;
        let (picture, fate) = if let Some(ramp) = self.settings.colour
            && let Some(depth) = frame.depth(self.settings.unit)?
        {
            (Picture::ramp(&pixels, depth, ramp.near, ramp.far), Fate::Replaced)
        } else {
            match pixels.layout {
                Layout::Samples { channels, bytes } => {
                    (Picture::samples(&pixels, channels, bytes), Fate::Replaced)
                }
                Layout::Yuv { is_luma_first } => {
                    (Picture::yuv(&pixels, is_luma_first), Fate::Replaced)
                }
                // PNG has no floats, so the exact distances stay beside it.
                Layout::Float => (Picture::millimetres(&pixels), Fate::Joined),
            }
        };
        let file = picture.encode(pixels.width, pixels.height).map_err(|error| {
            Fault::Skip(Problem::new("bad-frame", format!("PNG cannot hold the frame: {error}")))
        })?;
        self.files.push(&file);
        Ok(fate)
    }

    fn take(&mut self) -> Vec<Column> {
        vec![self.files.take()]
    }

    fn nothing_taken(&self) -> Problem {
        Problem::new("no-frames", "no frame was encoded, and all rows go on unchanged")
            .hint("frames need the columns data, width, height and encoding")
    }
}
