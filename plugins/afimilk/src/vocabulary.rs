//! One name for one thing: what each of Afimilk's headers means.

use crate::units::Unit;
use Kind::{Clock, Count, Duration, Label, Mass, Plain, Rate};
use Zero::{Missing, MissingByDay, Real};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Cow,
    /// A date, perhaps with a time.
    Clock,
    Label,
    Count,
    /// A number that is delivered as it is, with the end of its name and its unit.
    Plain(&'static str, &'static str),
    /// With a number that no median reaches in kilograms or pounds.
    Mass(f64),
    /// A mass in an hour, likewise.
    Rate(f64),
    /// With the seconds between which a median lies, outside an hourly table.
    Duration(f64, f64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Zero {
    Real,
    Missing,
    /// A cow may do none of it for an hour, but not for a day.
    MissingByDay,
}

pub const YIELD: Kind = Mass(300.0);
const PERCENT: Kind = Plain("_pct", "%");
const BARE: Kind = Plain("", "");
const HOURS_A_DAY: Kind = Duration(1800.0, 86_400.0);
const ANY_TIME: Kind = Duration(0.0, f64::INFINITY);

/// The start of a delivered name, and its spellings in files as [`letters`] gives them.
const WORDS: [(&str, &str, Kind, Zero); 41] = [
    ("cow", "animalid farmanimalid cow cowid", Kind::Cow, Real),
    ("date", "date datesql", Clock, Real),
    ("timestamp", "timestamp", Clock, Real),
    ("as_of", "rundatetime", Clock, Real),
    ("session", "session", Count, Real),
    ("hour", "hour", Count, Real),
    ("group_id", "groupid grp group", Label, Real),
    ("milking_group", "herdmanagermilkinggroup", Label, Real),
    ("registration", "registrationnumber", Label, Real),
    ("status", "animalstatus status", Label, Real),
    ("gyn_status", "gynecologystatus gynstatus", Label, Real),
    ("lactation", "lactationnum lactationnumber", Count, Real),
    ("dim", "dim daysinmilk", Count, Real),
    ("age_days", "agedays", Count, Real),
    ("yield", "yield dailyyield", YIELD, Missing),
    ("avg_yield", "dailyaverageyield", YIELD, Missing),
    ("yield_24h", "yieldlast24h", YIELD, Missing),
    ("yield_24h_deviation", "yieldlast24hpercent", PERCENT, Real),
    ("production_rate", "prodrate productionrate", Rate(50.0), Missing),
    ("fat", "fat", PERCENT, Missing),
    ("protein", "protein", PERCENT, Missing),
    ("lactose", "lactose", PERCENT, Missing),
    ("blood", "blood", PERCENT, Real),
    ("fat_protein_ratio", "fatproteinratio", BARE, Missing),
    ("conductivity", "conductivity", BARE, Missing),
    ("scc", "scc", Plain("_1000_ml", "1000/ml"), Missing),
    ("milking_time", "milkingtime amt", Duration(45.0, 2400.0), Missing),
    ("weight", "weight", Mass(4000.0), Missing),
    ("activity", "activity", Plain("_steps_h", "steps/h"), MissingByDay),
    ("heat_indicator", "heatindicator", BARE, Real),
    ("rest_time", "resttime", HOURS_A_DAY, MissingByDay),
    ("rest_bouts", "restbout", BARE, MissingByDay),
    ("rest_per_bout", "restperbout", Duration(300.0, 14_400.0), MissingByDay),
    ("rest_ratio", "restratio", PERCENT, MissingByDay),
    ("restlessness", "restrestlessness", BARE, MissingByDay),
    ("rumination_time", "ruminationtime", HOURS_A_DAY, MissingByDay),
    ("eating_time", "eatingtime", HOURS_A_DAY, MissingByDay),
    ("panting_time", "panting", ANY_TIME, Real),
    ("time_since_calving_detection", "timesincecalvingdetection", ANY_TIME, Real),
    ("in_heat_started", "inheatstarted", ANY_TIME, Real),
    ("in_heat_ended", "inheatended", ANY_TIME, Real),
];

impl Kind {
    /// The end of a delivered name, and the unit. `None` for what is not a measure.
    pub fn measure(self) -> Option<(&'static str, &'static str)> {
        match self {
            Plain(ending, unit) => Some((ending, unit)),
            Mass(_) => Some(("_kg", "kg")),
            Rate(_) => Some(("_kg_h", "kg/h")),
            Duration(..) => Some(("_s", "s")),
            Kind::Cow | Clock | Label | Count => None,
        }
    }

    pub fn takes(self, unit: Unit) -> bool {
        match self {
            Mass(_) | Rate(_) => !unit.is_time(),
            Duration(..) => unit.is_time(),
            _ => false,
        }
    }
}

#[derive(Clone)]
pub struct Meaning {
    pub name: String,
    pub kind: Kind,
    pub zero: Zero,
    /// The header's own.
    pub unit: Option<Unit>,
}

/// Letters and digits alone, in lower case.
pub fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// `daysAfterHeat` and `Days after heat` as `days_after_heat`. A name with no letters stays.
pub fn snake_case(name: &str) -> String {
    let (mut snake, mut before) = (String::new(), ' ');
    for c in name.replace('%', " pct ").chars() {
        if c.is_alphanumeric() {
            let starts = !before.is_alphanumeric() || c.is_uppercase() && before.is_lowercase();
            if starts && !snake.is_empty() {
                snake.push('_');
            }
            snake.extend(c.to_lowercase());
        }
        before = c;
    }
    if snake.is_empty() { name.into() } else { snake }
}

/// Whether a delivered column has this name and is a measure.
pub fn is_measure(name: &str) -> bool {
    WORDS.iter().any(|(start, _, kind, _)| {
        let middle = kind.measure().and_then(|(ending, _)| {
            name.trim_start_matches("avg_").strip_prefix(start)?.strip_suffix(ending)
        });
        matches!(middle.map(str::as_bytes), Some([] | [b'_', b's', b'1'..=b'5']))
    })
}

/// `None` for a header that is not known, or is in a unit that is not, as a yield in litres.
pub fn meaning(header: &str, units_row: Option<&str>) -> Option<Meaning> {
    let (stem, unit) = match header.split_once(['(', '[']) {
        Some((stem, unit)) => (letters(stem), Some(unit)),
        None => (letters(header), units_row),
    };
    if let Some(meaning) = word(&stem) {
        return match unit {
            Some(unit) => meaning.in_unit(&letters(unit)),
            None => Some(meaning),
        };
    }
    // The unit may end the name, as in `EatingTimeInSeconds` and `yield_lb`.
    (3..stem.len()).rev().find_map(|middle| {
        let (stem, unit) = stem.split_at_checked(middle)?;
        let meaning = word(stem).filter(|it| it.kind.measure().is_some())?;
        meaning.in_unit(unit.strip_prefix("in").filter(|it| !it.is_empty()).unwrap_or(unit))
    })
}

/// A listed word, or its average, its deviation, or its value in one session.
fn word(stem: &str) -> Option<Meaning> {
    let spelled = |entry: &&(_, &str, _, _)| {
        entry.1.contains(stem) && entry.1.split(' ').any(|it| it == stem)
    };
    if let Some(&(start, _, kind, zero)) = WORDS.iter().find(spelled) {
        let name = [start, kind.measure().unwrap_or_default().0].concat();
        return Some(Meaning { name, kind, zero, unit: None });
    }
    let measure = |stem: &str| {
        let meaning = word(stem)?;
        let ending = meaning.kind.measure()?.0;
        Some((meaning.name.strip_suffix(ending)?.to_owned(), ending, meaning))
    };
    // Each step below shortens the stem, and no true name is longer than this.
    if stem.len() > 48 {
        None
    } else if let [.., b's', session @ b'1'..=b'5'] = stem.as_bytes() {
        let (start, ending, meaning) = measure(&stem[..stem.len() - 2])?;
        Some(Meaning { name: format!("{start}_s{}{ending}", char::from(*session)), ..meaning })
    } else if let Some(stem) = stem.strip_suffix("deviation") {
        let name = format!("{}_deviation_pct", measure(stem)?.0);
        Some(Meaning { name, kind: PERCENT, zero: Real, unit: None })
    } else {
        let (.., meaning) = measure(stem.strip_prefix("avg")?)?;
        Some(Meaning { name: format!("avg_{}", meaning.name), ..meaning })
    }
}

impl Meaning {
    /// `unit` is as [`letters`] gives it, so `%` and `#` are empty.
    fn in_unit(self, unit: &str) -> Option<Self> {
        let spelled = match self.kind {
            Mass(_) | Duration(..) => unit,
            Rate(_) => ["hour", "hr", "h"].iter().find_map(|it| unit.strip_suffix(it))?,
            Plain(_, own) => {
                let spellings = match own {
                    "%" => " pct percent",
                    "steps/h" => "stepsh stepshr stepshour",
                    "1000/ml" => "1000ml x1000ml",
                    _ => " mmho mscm",
                };
                return spellings.split(' ').any(|it| it == unit).then_some(self);
            }
            Kind::Cow | Clock | Label | Count => return Some(self),
        };
        let unit = Unit::spelled(spelled).filter(|&unit| self.kind.takes(unit))?;
        Some(Self { unit: Some(unit), ..self })
    }
}
