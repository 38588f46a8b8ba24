//! Kistler force-plate voltages to forces, moments and centre of pressure.
//!
//! This file follows one input's tables through the transform; `plate` has the mechanics.

mod channels;
mod plate;
mod settings;
#[cfg(test)]
mod tests;

use fieldlake_sdk::{Batch, Column, Heading, Output, Problem, Result, Transform, same_name};

use plate::{CHANNELS, Plate};
use settings::Settings;

const TABLE: &str = "forces";

struct ForcePlate {
    settings: Settings,
    plate: Plate,
    assumed: Vec<String>,
    /// Tables whose columns are not known yet.
    begun: Vec<Heading>,
    /// Why the first table that was passed on is not the plate's.
    misfit: Option<Problem>,
    recording: Option<Recording>,
}
fieldlake_sdk::export_transform!(ForcePlate);

/// The table that has the channels.
struct Recording {
    table: String,
    channels: [String; CHANNELS],
    /// Each channel's volts with nothing on the plate. Rows wait until it is known.
    zero: Option<[f64; CHANNELS]>,
    waiting: Vec<Batch>,
    rows: usize,
    clipped: [usize; CHANNELS],
}

const TABLES: &[(&str, &str)] = &[(
    "forces",
    "A row for each sample: the columns that are not channels; `fx`, `fy`, `fz` in N; `mx`, \
         `my`, `mz` in N·mm; `cop_x`, `cop_y` in mm.",
)];

impl Transform for ForcePlate {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;

    fn start(settings: Settings, _: Option<Vec<u8>>) -> Result<Self> {
        let (plate, assumed) = settings.plate()?;
        Ok(Self { settings, plate, assumed, begun: Vec::new(), misfit: None, recording: None })
    }

    fn begin(&mut self, _: &str, table: Heading, _: &mut Output) -> Result<()> {
        self.begun.push(table);
        Ok(())
    }

    fn push(&mut self, table: &str, rows: Batch, output: &mut Output) -> Result<()> {
        if let Some(place) = self.begun.iter().position(|heading| heading.name == table) {
            if rows.rows == 0 && rows.columns.is_empty() {
                return Ok(());
            }
            let heading = self.begun.swap_remove(place);
            self.examine(heading, &rows, output)?;
        }
        let Some(recording) = self.recording.as_mut().filter(|found| found.table == table) else {
            output.emit_batch(table, rows);
            return Ok(());
        };
        recording.rows += rows.rows as usize;
        recording.waiting.push(rows);
        if recording.rows >= self.settings.tare {
            recording.convert(&self.plate, &self.settings, output)?;
        }
        Ok(())
    }

    fn finish(&mut self, output: &mut Output) -> Result<()> {
        let Some(recording) = &self.recording else {
            return self.misfit.take().map_or(Ok(()), Err);
        };
        if recording.zero.is_none() {
            let (rows, tare) = (recording.rows, self.settings.tare);
            let message = format!("the recording has {rows} samples, and `tare` takes {tare}");
            return Err(Problem::new("too-short-to-tare", message).hint("lower `tare`"));
        }
        if !self.assumed.is_empty() {
            let assumed = self.assumed.join(", ");
            let message = format!("assumed the plate of Schokker et al. (2020): {assumed}");
            output.warn(Problem::new("assumed-plate", message).hint(
                "results are wrong for any other plate; give these settings from your plate's \
                 certificate and amplifier",
            ));
        }
        let clipped = recording.channels.iter().zip(recording.clipped);
        for (name, count) in clipped.filter(|&(_, count)| count > 0) {
            let (rows, volts) = (recording.rows, self.settings.full_scale);
            let message = format!("{count} of {rows} samples reach ±{volts} V, and may be clipped");
            let problem = Problem::new("clipped", message).at(format!("column {name:?}"));
            output.warn(problem.hint("record with a larger range, or correct `full_scale`"));
        }
        Ok(())
    }
}

impl ForcePlate {
    /// Decides from its first rows whether a table is the plate's.
    fn examine(&mut self, heading: Heading, rows: &Batch, output: &mut Output) -> Result<()> {
        match (channels::find(rows, self.settings.channels.as_deref()), &self.recording) {
            (Ok(_), Some(Recording { table, .. })) => {
                let message = format!("tables {table:?} and {:?} both fit a plate", heading.name);
                return Err(Problem::new("two-plates", message)
                    .hint("choose one with `channels`, or with the step's `on`"));
            }
            (Ok(channels), None) => {
                let (zero, waiting, clipped) = Default::default();
                let table = heading.name;
                self.recording =
                    Some(Recording { table, channels, zero, waiting, rows: 0, clipped });
            }
            (Err(problem), _) => {
                self.misfit.get_or_insert(problem);
                output.declare(heading);
            }
        }
        Ok(())
    }
}

impl Recording {
    /// Each channel's mean over the first so many waiting rows.
    fn tare(&self, samples: usize) -> Result<[f64; CHANNELS]> {
        let mut zero = [0.0; CHANNELS];
        for (zero, name) in zero.iter_mut().zip(&self.channels).filter(|_| samples > 0) {
            let batches = self.waiting.iter().map(|rows| channels::volts(rows, name));
            let mut volts = batches.collect::<Result<Vec<_>>>()?.concat();
            volts.truncate(samples);
            volts.retain(|volts| !volts.is_nan());
            if volts.is_empty() {
                let message = format!("the first {samples} samples have no value to tare by");
                return Err(Problem::new("nothing-to-tare", message).at(format!("column {name:?}")));
            }
            *zero = volts.iter().sum::<f64>() / volts.len() as f64;
        }
        Ok(zero)
    }

    /// Emits the waiting rows.
    fn convert(&mut self, plate: &Plate, settings: &Settings, output: &mut Output) -> Result<()> {
        let zero = self.zero.map_or_else(|| self.tare(settings.tare), Ok)?;
        self.zero = Some(zero);
        // A converter's highest code lies one step short of its range.
        let limit = settings.full_scale * 0.999;
        for rows in self.waiting.drain(..) {
            let volts = self.channels.iter().map(|name| channels::volts(&rows, name));
            let volts = volts.collect::<Result<Vec<_>>>()?;
            for (clipped, volts) in self.clipped.iter_mut().zip(&volts) {
                *clipped += volts.iter().filter(|volts| volts.abs() >= limit).count();
            }
            let made = plate.columns(std::array::from_fn(|channel| &*volts[channel]), zero);
            let mut columns: Vec<Column> = rows.columns;
            columns.retain(|column| !self.channels.contains(&column.name));
            for column in &mut columns {
                if made.iter().any(|made| same_name(&made.name, &column.name)) {
                    column.name.insert_str(0, "input_");
                }
            }
            columns.extend(made);
            output.emit_batch(TABLE, Batch { rows: rows.rows, columns });
        }
        Ok(())
    }
}
