//! Every quantity that a file can hold: its data id in a log, and its columns in the lake.

use fieldlake_sdk::{Column, Values};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Real,
    Whole,
    /// A whole number that needs all of its 32 bits, and no sign.
    Wide,

    /// Microseconds since 1970.
    Instant,
}

#[derive(Clone, Copy)]
pub struct Quantity {
    /// Its MTData2 type: a data id without the bits for number format and coordinates.
    pub id: Option<u16>,
    pub names: &'static [&'static str],
    unit: &'static str,
    pub kind: Kind,
    axis: bool,
    /// Whether no sensor measures zero in all its columns, so that an export means "not known".
    pub never_zero: bool,
}

const fn derived(names: &'static [&'static str], unit: &'static str, kind: Kind) -> Quantity {
    Quantity { id: None, names, unit, kind, axis: false, never_zero: false }
}

const fn real(id: u16, names: &'static [&'static str], unit: &'static str) -> Quantity {
    Quantity { id: Some(id), ..derived(names, unit, Kind::Real) }
}

const fn whole(id: u16, names: &'static [&'static str], unit: &'static str) -> Quantity {
    Quantity { id: Some(id), ..derived(names, unit, Kind::Whole) }
}

const ACCELERATION: &str = "m/s^2";

pub const TIME: Quantity = derived(&["time_s"], "s", Kind::Real).axis();
pub const COUNTER: Quantity = whole(0x1020, &["counter"], "").axis();

pub const ACC: Quantity = real(0x4020, &["acc_x", "acc_y", "acc_z"], ACCELERATION).never_zero();
pub const GYR: Quantity = real(0x8020, &["gyr_x", "gyr_y", "gyr_z"], "rad/s");
pub const MAG: Quantity = real(0xC020, &["mag_x", "mag_y", "mag_z"], "").never_zero();
pub const PRESSURE: Quantity = real(0x3010, &["pressure"], "Pa").never_zero();
pub const STATUS: Quantity = whole(0xE020, &["status"], "");

pub const RSSI: Quantity = whole(0xE040, &["rssi"], "dBm").never_zero();
pub const TICKS: Quantity = whole(0x1060, &["sample_time_fine"], "").wide().axis();
pub const UTC: Quantity = derived(&["utc"], "", Kind::Instant).axis();
/// Only `utc_valid` reaches the lake as it is. The others make up [`UTC`].
pub const UTC_PARTS: Quantity = whole(0x1010, UTC_NAMES, "").never_zero();
pub const EULER: Quantity = real(0x2030, &["roll", "pitch", "yaw"], "deg");
pub const QUAT: Quantity = real(0x2010, &["quat_w", "quat_x", "quat_y", "quat_z"], "").never_zero();
pub const MATRIX: Quantity = real(0x2020, MATRIX_NAMES, "").never_zero();

const UTC_NAMES: &[&str] = &[
    "utc_nano",
    "utc_year",
    "utc_month",
    "utc_day",
    "utc_hour",
    "utc_minute",
    "utc_second",
    "utc_valid",
];
/// Named by row and column, and stored column by column.
const MATRIX_NAMES: &[&str] =
    &["mat_11", "mat_21", "mat_31", "mat_12", "mat_22", "mat_32", "mat_13", "mat_23", "mat_33"];

/// Every input has the columns of the first so many, so that all kinds of file share one table.
pub const COMMON: usize = 8;

pub const ALL: &[Quantity] = &[
    TIME,
    COUNTER,
    ACC,
    GYR,
    MAG,
    PRESSURE,
    STATUS,
    RSSI,
    TICKS,
    whole(0x1070, &["sample_time_coarse"], "s").wide().axis(),
    UTC,
    UTC_PARTS,
    derived(&["year", "month", "day", "second"], "", Kind::Real).axis().never_zero(),
    EULER,
    QUAT,
    MATRIX,
    real(0x4030, &["free_acc_x", "free_acc_y", "free_acc_z"], ACCELERATION),
    real(0x4010, &["vel_inc_x", "vel_inc_y", "vel_inc_z"], "m/s").never_zero(),
    real(0x8030, &["ori_inc_w", "ori_inc_x", "ori_inc_y", "ori_inc_z"], "").never_zero(),
    real(0x4040, &["acc_hr_x", "acc_hr_y", "acc_hr_z"], ACCELERATION).never_zero(),
    real(0x8040, &["gyr_hr_x", "gyr_hr_y", "gyr_hr_z"], "rad/s"),
    real(0x0810, &["temperature"], "degC"),
    real(0x5040, &["latitude", "longitude"], "deg").never_zero(),
    real(0x5020, &["altitude"], "m").never_zero(),
    real(0x5010, &["altitude_msl"], "m").never_zero(),
    real(0x5030, &["ecef_x", "ecef_y", "ecef_z"], "m").never_zero(),
    real(0xD010, &["vel_x", "vel_y", "vel_z"], "m/s").never_zero(),
];

/// How many columns there are. A row has a slot for each, in the order of [`ALL`].
pub const SLOTS: usize = {
    let (mut index, mut slots) = (0, 0);
    while index < ALL.len() {
        slots += ALL[index].names.len();
        index += 1;
    }
    slots
};

/// Each quantity with its first slot.
pub fn slotted() -> impl Iterator<Item = (&'static Quantity, usize)> {
    ALL.iter().scan(0, |next, quantity| {
        Some((quantity, std::mem::replace(next, *next + quantity.names.len())))
    })
}

/// The quantity of an item with this data id, and its first slot.
#[inline]
pub fn by_id(id: u16) -> Option<(&'static Quantity, usize)> {
    /// For each type, its index in [`ALL`] and its slot.
    static PLACES: [(u8, u8); 1 << 12] = {
        let (mut places, mut index) = ([(u8::MAX, 0); 1 << 12], 0);
        while index < ALL.len() {
            if let Some(id) = ALL[index].id {
                places[id as usize >> 4] = (index as u8, ALL[index].slot() as u8);
            }
            index += 1;
        }
        places
    };
    let (index, slot) = PLACES[usize::from(id >> 4)];
    Some((ALL.get(usize::from(index))?, slot.into()))
}

impl Quantity {
    const fn axis(self) -> Self {
        Self { axis: true, ..self }
    }

    const fn wide(self) -> Self {
        Self { kind: Kind::Wide, ..self }
    }

    const fn never_zero(self) -> Self {
        Self { never_zero: true, ..self }
    }

    /// Its first slot. Meant for constant expressions.
    pub const fn slot(&self) -> usize {
        let (mut index, mut slot) = (0, 0);
        while !ALL[index].names[0].eq_ignore_ascii_case(self.names[0]) {
            slot += ALL[index].names.len();
            index += 1;
        }
        slot
    }

    /// Whether it tells of the world, rather than of the packet or the device's state.
    pub fn is_measured(&self) -> bool {
        self.kind == Kind::Real
    }

    pub fn column(&self, part: usize, values: impl Into<Values>) -> Column {
        let column = Column::new(self.names[part], values);
        let column = if self.unit.is_empty() { column } else { column.unit(self.unit) };
        if self.axis { column.axis() } else { column }
    }

    /// A column of this quantity's type.
    pub fn typed(&self, part: usize, values: Vec<f64>) -> Column {
        let whole = || values.iter().map(|&value| value as i64).collect();
        let values = match self.kind {
            Kind::Real => Values::Float64(values),
            Kind::Whole => Values::Int32(values.iter().map(|&value| value as i64 as i32).collect()),
            Kind::Wide => Values::Int64(whole()),
            Kind::Instant => Values::Instant(whole()),
        };
        self.column(part, values)
    }

    /// Like [`Quantity::typed`], from values in which NaN is missing. `None` if all are.
    pub fn sparse(&self, part: usize, values: Vec<f64>) -> Option<Column> {
        sparse(values, |values| self.typed(part, values))
    }
}

/// A column of values in which NaN is missing. `None` if all are.
pub fn sparse<T: Copy + Default + PartialOrd>(
    mut values: Vec<T>,
    column: impl FnOnce(Vec<T>) -> Column,
) -> Option<Column> {
    let is_nan = |value: &T| value.partial_cmp(value).is_none();
    // A block has no branch within it, so its values are compared several at a time.
    let has_nan = |block: &[T]| block.iter().fold(false, |any, value| any | is_nan(value));
    let (blocks, rest) = values.as_chunks::<16>();
    if !values.is_empty() && !has_nan(rest) && !blocks.iter().any(|block| has_nan(block)) {
        return Some(column(values));
    }
    let present = present(&values, |value| !is_nan(value))?;
    values.iter_mut().filter(|value| is_nan(value)).for_each(|value| *value = T::default());
    Some(Column { present, ..column(values) })
}

/// A column's bits of presence, which it needs only if a row lacks a value. `None` if all do.
pub fn present<T>(rows: &[T], has_value: impl Fn(&T) -> bool) -> Option<Option<Vec<u8>>> {
    let count = rows.iter().filter(|row| has_value(row)).count();
    let byte =
        |rows: &[T]| rows.iter().rev().fold(0, |bits, row| bits << 1 | u8::from(has_value(row)));
    (count > 0).then(|| (count < rows.len()).then(|| rows.chunks(8).map(byte).collect()))
}
