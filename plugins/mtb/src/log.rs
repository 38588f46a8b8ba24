//! Sends each message of a log to what reads it, and reports what nothing could read.

use std::collections::{BTreeMap, BTreeSet};

use fieldlake_sdk::{Input, Problem, Result};

use crate::awinda::Awinda;
use crate::catalog::Catalog;
use crate::configuration::Configuration;
use crate::mti;
use crate::snapshot::Snapshot;
use crate::stream::Stream;
use crate::xbus::{self, Message};

pub const OPENING: [u8; 3] = [0xFA, xbus::MASTER, CONFIGURATION];
const CONFIGURATION: u8 = 0x0D;
const LEGACY_DATA: u8 = 0x32;
pub const DATA: u8 = 0x36;
const ERROR: u8 = 0x42;
const STATION_SETTINGS: u8 = 0x8B;
/// The error of a device that had more to send than its link could carry.
const OVERFLOW: u8 = 0x29;

struct Log {
    configuration: Configuration,
    /// From the settings, for a device that states no time.
    given_rate: Option<f64>,
    station_rate: Option<f64>,
    awinda: Option<Awinda>,
    streams: BTreeMap<u64, Stream>,
    /// Whether anything was read but counters, clocks and status.
    measured: bool,
    /// The data ids that were skipped.
    unread: BTreeSet<u16>,
    legacy: u64,
    errors: BTreeMap<u8, u64>,
}

pub fn decode(input: &mut Input, given_rate: Option<f64>, catalog: &mut Catalog) -> Result<()> {
    let unopened = || {
        Problem::new("bad-configuration", "the message that opens the log is cut or damaged")
            .at_byte(0)
    };
    let mut log: Option<Log> = None;
    let warnings = xbus::scan(input, |message| match &mut log {
        Some(log) => log.read(&message, catalog),
        None => {
            let configuration =
                Configuration::parse(message.payload).filter(|_| message.offset == 0);
            log = Some(Log::new(configuration.ok_or_else(unopened)?, given_rate));
            Ok(())
        }
    })?;
    warnings.into_iter().for_each(|warning| catalog.output.warn(warning));
    log.ok_or_else(unopened)?.finish(catalog)
}

impl Log {
    fn new(configuration: Configuration, given_rate: Option<f64>) -> Self {
        Self {
            station_rate: configuration.rate_hz,
            configuration,
            given_rate,
            awinda: None,
            streams: BTreeMap::new(),
            measured: false,
            unread: BTreeSet::new(),
            legacy: 0,
            errors: BTreeMap::new(),
        }
    }

    fn read(&mut self, message: &Message, catalog: &mut Catalog) -> Result<()> {
        match (message.id, message.payload) {
            (DATA, _) if catalog.precision.is_of_plain_log => self.packet(message, catalog)?,
            (DATA, payload) => match Snapshot::find(payload) {
                Some(snapshot) => self
                    .snapshot(snapshot, catalog)
                    .map_err(|error| error.at_byte(message.offset))?,
                None => self.packet(message, catalog)?,
            },
            (LEGACY_DATA, _) => self.legacy += 1,
            (ERROR, [code, ..]) => *self.errors.entry(*code).or_default() += 1,
            (STATION_SETTINGS, payload) if payload.len() >= 32 => {
                let rate = u16::from_be_bytes(xbus::field(payload, 30));
                self.station_rate = (rate > 0).then_some(rate.into()).or(self.station_rate);
            }
            _ => {}
        }
        Ok(())
    }

    fn snapshot(&mut self, snapshot: Snapshot, catalog: &mut Catalog) -> Result<()> {
        let Some(rate) = self.station_rate.or(self.given_rate) else {
            return Err(Problem::new("no-rate", "the station states no rate")
                .hint("give the rate of the recording in the setting `rate_hz`"));
        };
        let awinda = self.awinda.get_or_insert_with(|| Awinda::new(rate));
        if rate != awinda.rate_hz {
            let message = format!("the rate changes from {} Hz to {rate} Hz", awinda.rate_hz);
            return Err(Problem::new("rate-changed", message)
                .hint("export the recordings as text from MT Manager"));
        }
        self.measured = true;
        awinda.push(snapshot, &self.configuration, catalog)
    }

    fn packet(&mut self, message: &Message, catalog: &mut Catalog) -> Result<()> {
        let ids = || xbus::items(message.payload).flatten().map(|(id, _)| id);
        // Between its samples, a wireless sensor may send packets that are not samples.
        let is_sample = message.bus == xbus::MASTER || ids().any(mti::is_measurement);
        let Some(id) = self.configuration.on_bus(message.bus).filter(|_| is_sample) else {
            // A station sends its own barometer's readings unasked.
            let unasked = |id: &u16| message.bus == xbus::MASTER && *id == mti::PRESSURE;
            self.unread.extend(ids().filter(|id| !unasked(id)));
            return Ok(());
        };
        let new = || Stream::new(self.configuration.sensor(id), self.given_rate);
        let stream = self.streams.entry(id).or_insert_with(new);
        let read = mti::read(message.payload, stream, &catalog.precision, &mut self.unread);
        self.measured |= read.map_err(|error| error.at_byte(message.offset))?;
        stream.end_row(catalog);
        Ok(())
    }

    fn finish(self, catalog: &mut Catalog) -> Result<()> {
        if !self.measured {
            self.refusal().map_or(Ok(()), Err)?;
        }
        let mut sensors = self.awinda.map_or(Vec::new(), |awinda| awinda.finish(catalog));
        sensors.extend(self.streams.into_values().map(|stream| stream.finish(catalog)));
        for listed in self.configuration.ids().map(|id| self.configuration.sensor(id)) {
            if !sensors.iter().any(|sensor| sensor.id == listed.id) {
                sensors.push(listed);
            }
        }
        catalog.sensors = sensors;
        for (code, count) in self.errors {
            let meaning =
                if code == OVERFLOW { " (more data than its link can carry)" } else { "" };
            let message =
                format!("the device reported error 0x{code:02X}{meaning} {count} time(s)");
            catalog.output.warn(Problem::new("device-error", message));
        }
        if self.legacy > 0 {
            let message = format!("skipped {} message(s) of legacy MTData", self.legacy);
            catalog.output.warn(Problem::new("unread", message));
        }
        if !self.unread.is_empty() {
            let ids: Vec<_> = self.unread.iter().take(20).map(|id| format!("0x{id:04X}")).collect();
            let message = format!("skipped the items with data id {}", ids.join(", "));
            catalog.output.warn(Problem::new("unread", message));
        }
        Ok(())
    }

    /// Names the format of a log whose measurements cannot be read.
    fn refusal(&self) -> Option<Problem> {
        let format = if self.legacy > 0 {
            "legacy MTData, as from an MTx, an Xbus Master or an early MTi or MTw"
        } else if self.unread.iter().any(|id| id & 0xFF00 == 0xA000) {
            "raw sensor readings, which need the vendor's factory calibration"
        } else if self.unread.iter().any(|id| id & 0xFFF0 == 0xC820) {
            "full snapshots, as from an MVN Link suit"
        } else {
            return None;
        };
        let problem = Problem::new("unsupported", format!("the log holds {format}"));
        Some(problem.hint("export it as text from MT Manager, and ingest the export"))
    }
}
