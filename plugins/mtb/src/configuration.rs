//! The message that opens a log: who recorded, when, and with which sensors.

use chrono::NaiveDateTime;
use fieldlake_sdk::LocalTime;

use crate::catalog::Sensor;
use crate::xbus::{MASTER, field};

/// Ticks in a second of the clock that states an Awinda station's period.
const PERIOD_CLOCK: f64 = 115_200.0;
const DEVICES: usize = 98;
const DEVICE_BYTES: usize = 20;

pub struct Configuration {
    master: u64,
    /// Means nothing unless the master is an Awinda station.
    pub rate_hz: Option<f64>,
    start_time: Option<LocalTime>,
    product: Option<String>,
    /// Each one's id and firmware, in the order of their bus ids.
    devices: Vec<(u64, Option<[u8; 3]>)>,
}

/// An id whose bit 31 is set has a high half, which follows it.
fn id(bytes: &[u8]) -> u64 {
    let [low, high] = [0, 4].map(|offset| u64::from(u32::from_be_bytes(field(bytes, offset))));
    if is_long(low) { high << 32 | low } else { low }
}

fn is_long(id: u64) -> bool {
    id & 1 << 31 != 0
}

/// As the vendor prints it.
fn spell(id: u64) -> String {
    if is_long(id) { format!("{id:010X}") } else { format!("{id:08X}") }
}

impl Configuration {
    pub fn parse(payload: &[u8]) -> Option<Self> {
        let (head, entries) = payload.split_at_checked(DEVICES)?;
        let master = id(head);
        let count = u16::from_be_bytes(field(head, 96)).into();
        let entries = entries.as_chunks::<DEVICE_BYTES>().0.iter().take(count);
        let mut devices: Vec<_> =
            entries.map(|entry| (id(entry), Some(field(entry, 14)))).collect();
        if devices.is_empty() {
            devices.push((master, None));
        }
        let period = u16::from_be_bytes(field(head, 4));
        let clock = String::from_utf8_lossy(&head[16..30]);
        let start = NaiveDateTime::parse_from_str(&clock, "%Y%m%d%H%M%S").ok();
        let product = String::from_utf8_lossy(&head[32..52]);
        Some(Self {
            master,
            rate_hz: (period > 0).then(|| PERIOD_CLOCK / f64::from(period)),
            start_time: start.map(|start| LocalTime(start.and_utc().timestamp_micros())),
            product: is_long(master).then(|| product.trim_matches([' ', '\0']).into()),
            devices,
        })
    }

    pub fn ids(&self) -> impl Iterator<Item = u64> {
        self.devices.iter().map(|(id, _)| *id)
    }

    /// The sensor that sends on a bus id. A station is not one.
    pub fn on_bus(&self, bus: u8) -> Option<u64> {
        match bus {
            MASTER => self.ids().find(|&id| id == self.master),
            _ => self.ids().nth(usize::from(bus).checked_sub(1)?),
        }
    }

    pub fn sensor(&self, id: u64) -> Sensor {
        let firmware =
            self.devices.iter().find(|device| device.0 == id).and_then(|device| device.1);
        Sensor {
            id: Some(spell(id)),
            station: (id != self.master).then(|| spell(self.master)),
            product: self.product.clone().filter(|_| id == self.master),
            firmware: firmware.map(|[major, minor, patch]| format!("{major}.{minor}.{patch}")),
            start_time: self.start_time,
            ..Sensor::default()
        }
    }
}
