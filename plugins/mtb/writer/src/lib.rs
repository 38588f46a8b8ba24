//! Writes synthetic Xsens logs, for tests and examples. A log is messages laid end to end.
//!
//! [`Awinda::bytes`] gives a whole log. The other functions give its parts, for logs of an MTi and
//! for logs with late, lost or damaged messages.

/// Ticks in a second of the clock that states an Awinda station's period.
const PERIOD_CLOCK: u32 = 115_200;
/// The bus id of the station, or of an MTi on its own.
pub const MASTER: u8 = 0xFF;

/// What a sensor measured over one frame, in its own axes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    /// Angular velocity in rad/s.
    pub gyr: [f64; 3],
    /// Acceleration in m/s², gravity included.
    pub acc: [f64; 3],
    /// Magnetic field, where the earth's is about 1. Stored in steps of 1/4096, within ±8.
    pub mag: [f64; 3],
}

/// One wireless sensor and its consecutive samples.
#[derive(Clone, Debug)]
pub struct Sensor {
    /// The device id, such as `0x00B4_0001`.
    pub id: u32,
    pub samples: Vec<Sample>,
}

/// A recording of an Awinda station.
#[derive(Clone, Debug)]
pub struct Awinda<'a> {
    /// The local date and time in the header, as `2018-06-05 11:01:09`.
    pub start: &'a str,
    pub rate_hz: u16,
    pub sensors: Vec<Sensor>,
}

impl Awinda<'_> {
    pub const STATION: u32 = 0x0120_0001;
    /// The frame number of each sensor's first sample.
    pub const FIRST_FRAME: u32 = 1000;

    /// The whole log, at 58 bytes a sample. It decodes to one row for each sample.
    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = self.header();
        let packets: Vec<_> = (0..self.sensors.len()).map(|sensor| self.packets(sensor)).collect();
        for frame in 0..packets.iter().map(Vec::len).max().unwrap_or(0) {
            bytes.extend(packets.iter().filter_map(|packets| packets.get(frame)).flatten());
        }
        bytes
    }

    /// The configuration message, and the station's settings.
    pub fn header(&self) -> Vec<u8> {
        let ids: Vec<_> = self.sensors.iter().map(|sensor| u64::from(sensor.id)).collect();
        let period = (PERIOD_CLOCK / u32::from(self.rate_hz)) as u16;
        let mut settings = [0; 147];
        settings[..4].copy_from_slice(&Self::STATION.to_be_bytes());
        settings[4..24].copy_from_slice(b"SYNTHETIC           ");
        settings[30..32].copy_from_slice(&self.rate_hz.to_be_bytes());
        let configuration = configuration(Self::STATION.into(), period, self.start, &ids);
        [configuration, message(MASTER, 0x8B, &settings)].concat()
    }

    /// The messages of one sensor, by its index. A sample is the difference between two snapshots
    /// of running integrals, so there is one more message than there are samples.
    pub fn packets(&self, sensor: usize) -> Vec<Vec<u8>> {
        let Sensor { id, samples } = &self.sensors[sensor];
        let mut state = Integrals { rotation: [1.0, 0.0, 0.0, 0.0], velocity: [0.0; 3] };
        let mag = samples.first().map_or([0.0; 3], |sample| sample.mag);
        let mut snapshots = vec![state.snapshot(*id, Self::FIRST_FRAME - 1, mag)];
        for (sample, frame) in samples.iter().zip(Self::FIRST_FRAME..) {
            state.advance(sample, 1.0 / f64::from(self.rate_hz));
            snapshots.push(state.snapshot(*id, frame, sample.mag));
        }
        let strength = item(0xE040, &(-50i8).to_be_bytes());
        let packet = |snapshot| data(sensor as u8 + 1, &[snapshot, strength.clone()]);
        snapshots.into_iter().map(packet).collect()
    }
}

struct Integrals {
    rotation: [f64; 4],
    velocity: [f64; 3],
}

impl Integrals {
    /// Integrates exactly, taking the sample as constant in the sensor's turning axes.
    fn advance(&mut self, sample: &Sample, seconds: f64) {
        let turn = sample.gyr.map(|rate| rate * seconds);
        let angle = turn.iter().map(|part| part * part).sum::<f64>().sqrt().max(1e-30);
        let axis = turn.map(|part| part / angle);
        let once = cross(axis, sample.acc);
        let twice = cross(axis, once);
        let (a, b) = ((1.0 - angle.cos()) / angle, 1.0 - angle.sin() / angle);
        let gain = |i: usize| (sample.acc[i] + a * once[i] + b * twice[i]) * seconds;
        let [w, x, y, z] = self.rotation;
        let turned = product(self.rotation, [0.0, gain(0), gain(1), gain(2)]);
        let turned = product(turned, [w, -x, -y, -z]);
        self.velocity = std::array::from_fn(|i| self.velocity[i] + turned[i + 1]);
        let (sin, cos) = (angle / 2.0).sin_cos();
        self.rotation = product(self.rotation, [cos, axis[0] * sin, axis[1] * sin, axis[2] * sin]);
    }

    fn snapshot(&self, id: u32, frame: u32, mag: [f64; 3]) -> Vec<u8> {
        let size = |i: &usize| self.rotation[*i].abs();
        let largest = (0..4).max_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or(0);
        let scale = self.rotation[largest].signum() * 2f64.powi(31);
        let mut bytes = [id.to_be_bytes(), frame.to_be_bytes()].concat();
        for step in 1..4 {
            let part = self.rotation[(largest + step) % 4];
            bytes.extend(((part * scale).round() as i32).to_be_bytes());
        }
        for part in self.velocity {
            // The velocity wraps at 28 bits.
            bytes.extend((((part * 65536.0).round() as i64 as i32) << 4 >> 4).to_be_bytes());
        }
        bytes.extend(mag.iter().flat_map(|part| ((part * 4096.0).round() as i16).to_be_bytes()));
        bytes.extend(101_325i32.to_be_bytes());
        let (new_mag, new_pressure) = (1 << 9, 1 << 10);
        bytes.extend((new_mag | new_pressure | (largest as u16) << 11).to_be_bytes());
        bytes.extend([0, 0]);
        item(0xC810, &bytes)
    }
}

fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn product([a, b, c, d]: [f64; 4], [w, x, y, z]: [f64; 4]) -> [f64; 4] {
    [
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    ]
}

/// One Xbus message, with its checksum.
pub fn message(bus: u8, id: u8, payload: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0xFA, bus, id];
    match u8::try_from(payload.len()) {
        Ok(length) if length < 0xFF => bytes.push(length),
        _ => bytes.extend([0xFF, (payload.len() >> 8) as u8, payload.len() as u8]),
    }
    bytes.extend(payload);
    bytes.push(bytes[1..].iter().fold(0, |sum: u8, byte| sum.wrapping_sub(*byte)));
    bytes
}

/// The message that opens a log. `start` is a local date and time, as `2018-06-05 11:01:09`.
pub fn configuration(master: u64, period: u16, start: &str, devices: &[u64]) -> Vec<u8> {
    let digits: Vec<_> = start.bytes().filter(u8::is_ascii_digit).collect();
    assert_eq!(digits.len(), 14, "expected a time such as 2018-06-05 11:01:09, found {start}");
    let id = |id: u64| [(id as u32).to_be_bytes(), ((id >> 32) as u32).to_be_bytes()].concat();
    let mut payload = id(master);
    if master & 1 << 31 == 0 {
        payload[4..6].copy_from_slice(&period.to_be_bytes());
    }
    payload.resize(16, 0);
    payload.extend(digits);
    payload.extend(b"00");
    payload.resize(96, 0);
    payload.extend((devices.len() as u16).to_be_bytes());
    for device in devices {
        payload.extend(id(*device));
        payload.extend([0, 0, 0, 0, 0, 0, 4, 3, 4, 0, 0, 0]);
    }
    message(MASTER, 0x0D, &payload)
}

/// An MTData2 message of items made by [`item`] and [`reals`].
pub fn data(bus: u8, items: &[Vec<u8>]) -> Vec<u8> {
    message(bus, 0x36, &items.concat())
}

/// One item of an MTData2 message, shorter than 255 bytes.
pub fn item(id: u16, content: &[u8]) -> Vec<u8> {
    [&id.to_be_bytes()[..], &[content.len() as u8], content].concat()
}

/// An item of real numbers, in the number format that the low two bits of `id` name.
pub fn reals(id: u16, values: &[f64]) -> Vec<u8> {
    let number = |value: &f64| match id & 3 {
        0 => (*value as f32).to_be_bytes().to_vec(),
        1 => ((value * 2f64.powi(20)).round() as i32).to_be_bytes().to_vec(),
        2 => {
            let fixed = ((value * 2f64.powi(32)).round() as i64).to_be_bytes();
            [&fixed[4..], &fixed[2..4]].concat()
        }
        _ => value.to_be_bytes().to_vec(),
    };
    item(id, &values.iter().flat_map(number).collect::<Vec<_>>())
}
