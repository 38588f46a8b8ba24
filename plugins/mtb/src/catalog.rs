//! The three tables: samples, the gaps among them, and the sensors that they came from.

use fieldlake_sdk::{Batch, Builder, Column, Heading, LocalTime, Output, Problem, Role, Value};

use crate::precision::Precision;
use crate::quantity;

pub const BATCH_ROWS: usize = if cfg!(test) { 1 << 9 } else { 1 << 14 };

#[derive(Default)]
pub struct Sensor {
    pub id: Option<String>,
    pub station: Option<String>,
    pub product: Option<String>,
    pub firmware: Option<String>,
    pub coordinates: Option<String>,
    pub rate_hz: Option<f64>,
    pub start_time: Option<LocalTime>,
    /// The station's frame number at `time_s` 0.
    pub zero_frame: Option<i64>,
    pub samples: i64,
    pub gaps: i64,
    pub lost: i64,
}

pub struct Gap {
    /// Of the last packet before it. NaN if that has no time.
    pub time_s: f64,
    pub counter: i32,
    pub lost: i64,
}

pub struct Catalog<'a> {
    pub output: &'a mut Output,
    pub precision: Precision,
    pub sensors: Vec<Sensor>,
    gaps: Vec<(Option<String>, Gap)>,
}

fn listed<'a, R, T: Value + ?Sized>(
    name: &str,
    rows: &'a [R],
    value: impl Fn(&'a R) -> Option<T::Item<'a>>,
) -> Column {
    let mut builder = Builder::<T>::new(name);
    rows.iter().for_each(|row| builder.push_option(value(row)));
    builder.take()
}

impl<'a> Catalog<'a> {
    pub fn new(output: &'a mut Output, precision: Precision) -> Self {
        let common = quantity::slotted().take(quantity::COMMON).flat_map(|(quantity, slot)| {
            let single = precision.is_single(slot);
            (0..quantity.names.len()).map(move |part| match single {
                true => quantity.column(part, Vec::<f32>::new()),
                false => quantity.typed(part, Vec::new()),
            })
        });
        output.emit("", [Builder::<str>::new("sensor").take()].into_iter().chain(common));
        output.declare(Heading::new("sensors", Role::Side));
        output.declare(Heading::new("gaps", Role::Side));
        Self { output, precision, sensors: Vec::new(), gaps: Vec::new() }
    }

    pub fn samples(&mut self, sensor: &mut Sensor, rows: usize, mut columns: Vec<Column>) {
        sensor.samples += rows as i64;
        columns.extend(sensor.id.as_deref().map(|id| Column::constant::<str>("sensor", id)));
        self.output.emit_batch("", Batch { rows: rows as u32, columns });
    }

    pub fn gap(&mut self, sensor: &mut Sensor, gap: Gap) {
        sensor.gaps += 1;
        sensor.lost += gap.lost;
        self.gaps.push((sensor.id.clone(), gap));
        if self.gaps.len() == BATCH_ROWS {
            self.emit_gaps();
        }
    }

    fn emit_gaps(&mut self) {
        let gaps = &std::mem::take(&mut self.gaps);
        let time = |(_, gap): &(_, Gap)| Some(gap.time_s).filter(|time| !time.is_nan());
        let columns = [
            listed::<_, str>("sensor", gaps, |(sensor, _)| sensor.as_deref()),
            listed::<_, f64>("time_s", gaps, time).unit("s").axis(),
            listed::<_, i32>("counter", gaps, |(_, gap)| Some(gap.counter)).axis(),
            listed::<_, i64>("lost", gaps, |(_, gap)| Some(gap.lost)),
        ];
        self.output.emit("gaps", columns);
    }

    pub fn finish(mut self) {
        self.emit_gaps();
        let sensors = &self.sensors;
        let columns = [
            listed::<_, str>("sensor", sensors, |sensor| sensor.id.as_deref()),
            listed::<_, LocalTime>("start_time", sensors, |sensor| sensor.start_time),
            listed::<_, f64>("rate_hz", sensors, |sensor| sensor.rate_hz).unit("Hz"),
            listed::<_, i64>("samples", sensors, |sensor| Some(sensor.samples)),
            listed::<_, i64>("gaps", sensors, |sensor| Some(sensor.gaps)),
            listed::<_, i64>("lost", sensors, |sensor| Some(sensor.lost)),
            listed::<_, i64>("zero_frame", sensors, |sensor| sensor.zero_frame),
            listed::<_, str>("station", sensors, |sensor| sensor.station.as_deref()),
            listed::<_, str>("product", sensors, |sensor| sensor.product.as_deref()),
            listed::<_, str>("firmware", sensors, |sensor| sensor.firmware.as_deref()),
            listed::<_, str>("coordinates", sensors, |sensor| sensor.coordinates.as_deref()),
        ];
        self.output.emit("sensors", columns);

        let name = |sensor: &Sensor| match &sensor.id {
            Some(id) => format!("sensor {id}"),
            None => "the sensor".into(),
        };
        for sensor in sensors.iter().filter(|sensor| sensor.gaps > 0) {
            let message = format!(
                "{} lost {} packet(s) in {} gap(s)",
                name(sensor),
                sensor.lost,
                sensor.gaps
            );
            self.output.warn(Problem::new("gaps", message).hint("the `gaps` table lists them"));
        }
        let silent: Vec<_> =
            sensors.iter().filter(|sensor| sensor.samples == 0).map(name).collect();
        if !silent.is_empty() {
            let message = format!("there are no samples from {}", silent.join(", "));
            self.output.warn(Problem::new("no-samples", message));
        }
    }
}
