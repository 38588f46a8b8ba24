//! Decides what each group becomes: its table, the names of its columns, its scales and clocks.

use fieldlake_sdk::{Output, Problem};
use rustc_hash::FxHashSet;

use crate::clock::Clock;
use crate::file::{Channel, File, Group};
use crate::kind::Kind;
use crate::scale::Scale;
use crate::{catalog, previews};

/// The channels of one group.
pub struct Set<'a> {
    pub group: &'a Group,
    pub table: String,
    /// The level of a SignalExpress preview.
    pub preview: Option<i32>,
    pub signals: Vec<Signal<'a>>,
    /// The name of the column that numbers the samples.
    pub sample: String,
    /// The clock of every channel that has values, if one is right for them all.
    pub timeline: Option<Timeline>,
}

pub struct Signal<'a> {
    pub channel: &'a Channel,
    /// `None` where the stored values cannot be scaled, and are given as they are.
    pub scale: Option<Scale>,
    /// The names of its columns of values.
    pub columns: Vec<String>,
    pub clock: Option<Clock>,
    /// Its own time columns, where the set shares none.
    pub timeline: Option<Timeline>,
}

/// A clock, and the names of its columns: position, instant and nanoseconds.
pub struct Timeline {
    pub clock: Clock,
    pub columns: [String; 3],
}

impl Set<'_> {
    pub fn rows(&self) -> u64 {
        self.signals.iter().map(|signal| signal.channel.length()).max().unwrap_or(0)
    }
}

impl Signal<'_> {
    pub fn stated_unit(&self) -> Option<&str> {
        self.channel.properties.text("unit_string").filter(|unit| !unit.is_empty())
    }

    /// The unit of its columns.
    pub fn unit(&self) -> Option<&str> {
        self.stated_unit().filter(|_| self.scale.is_some())
    }
}

/// Hands out names that differ by more than letter case.
#[derive(Default)]
struct Names(FxHashSet<String>);

impl Names {
    fn take(&mut self, mut name: String, vary: impl Fn(&str) -> String) -> String {
        while !self.0.insert(name.to_lowercase()) {
            name = vary(&name);
        }
        name
    }

    /// A name for a column that the decoder adds. It gives way to the file's own channels.
    fn added(&mut self, name: String) -> String {
        self.take(name, |name| format!("wf_{name}"))
    }

    fn timeline(&mut self, clock: &Clock, prefix: &str) -> Timeline {
        let position = if clock.axis == crate::clock::Axis::Seconds { "time_s" } else { "x" };
        let columns =
            [position, "time", "time_ns"].map(|name| self.added(format!("{prefix}{name}")));
        Timeline { clock: clock.clone(), columns }
    }
}

pub fn sets<'a>(file: &'a File, max_skew: f64, output: &mut Output) -> Vec<Set<'a>> {
    let mut tables = Names::default();
    tables.0.extend([catalog::CHANNELS, catalog::PROPERTIES, previews::TABLE].map(String::from));
    let mut troubles = Troubles::default();
    let sets = file.groups.iter().map(|group| {
        let mut set = set(file, group, max_skew, &mut troubles);
        if set.preview.is_none() {
            set.table = tables.take(set.table, |name| format!("{name} group"));
        }
        set
    });
    let sets = sets.collect();
    troubles.report(output);
    sets
}

fn set<'a>(file: &'a File, group: &'a Group, max_skew: f64, troubles: &mut Troubles) -> Set<'a> {
    let channels = || group.channels.iter().map(|&channel| &file.channels[channel]);
    let mut names = Names(channels().map(|channel| channel.name.to_lowercase()).collect());
    let mut used = FxHashSet::default();
    let mut signals: Vec<Signal> = Vec::with_capacity(group.channels.len());
    for channel in channels() {
        let owners = [&channel.properties, &group.properties, &file.properties];
        let scale = (channel.length() > 0).then(|| Scale::of(channel, owners));
        let scale = scale.unwrap_or(Ok(Scale::Stream(0)));
        let scale = scale.map_err(|why| troubles.unscaled.push((channel.name.clone(), why))).ok();
        let clock = Clock::of(channel).unwrap_or_else(|_| {
            troubles.untimed.push(channel.name.clone());
            None
        });
        let mut name = |suffix: String| match suffix.is_empty() && used.insert(&channel.name) {
            true => channel.name.clone(),
            false => names.added(format!("{}{suffix}", channel.name)),
        };
        let columns = suffixes(channel, scale.as_ref()).into_iter().map(&mut name).collect();
        signals.push(Signal { channel, scale, columns, clock, timeline: None });
    }

    let filled = |signal: &Signal| signal.channel.length() > 0;
    let clocks = signals.iter().filter(|signal| filled(signal)).map(|signal| signal.clock.as_ref());
    let timeline = Clock::shared(clocks, max_skew).map(|clock| names.timeline(&clock, ""));
    for signal in signals.iter_mut().filter(|signal| timeline.is_none() && filled(signal)) {
        let prefix = format!("{}_", signal.channel.name);
        signal.timeline = signal.clock.as_ref().map(|clock| names.timeline(clock, &prefix));
    }

    let (table, level) = previews::recognise(file, group);
    let plain = |signal: &Signal| {
        signal.scale.is_some() && signal.channel.streams.iter().all(|stream| stream.kind.is_real())
    };
    // The table of previews holds real numbers; any other preview keeps a table to itself.
    let preview = level.filter(|_| signals.iter().all(plain));
    let table = match level {
        Some(level) if preview.is_none() => format!("{table} preview {level}"),
        _ => table,
    };
    Set { group, table, preview, signals, sample: names.added("sample".into()), timeline }
}

/// What each of a channel's columns adds to its name.
fn suffixes(channel: &Channel, scale: Option<&Scale>) -> Vec<String> {
    let parts = |stream: usize| match channel.streams[stream].kind {
        Kind::Complex32 | Kind::Complex64 => &["_re", "_im"][..],
        Kind::Timestamp => &["", "_ns"],
        _ => &[""],
    };
    let of = |stream: usize, middle: String| {
        parts(stream).iter().map(move |part| format!("{middle}{part}"))
    };
    match (scale, &channel.streams[..]) {
        (Some(&Scale::Stream(stream)), [_, ..]) => of(stream, String::new()).collect(),
        (Some(_), _) => vec![String::new()],
        (None, [_]) => of(0, "_raw".into()).collect(),
        (None, streams) => {
            let numbered =
                |stream: usize| of(stream, format!("_raw_{}", streams[stream].scaler.unwrap_or(0)));
            (0..streams.len()).flat_map(numbered).collect()
        }
    }
}

/// The channels that lack something. Each kind makes one warning, however many there are.
#[derive(Default)]
struct Troubles {
    unscaled: Vec<(String, String)>,
    untimed: Vec<String>,
}

impl Troubles {
    fn report(self, output: &mut Output) {
        let place = |name: &str, count: usize| match count {
            1 => format!("channel {name:?}"),
            _ => format!("channel {name:?} and {} more", count - 1),
        };
        if let Some((name, why)) = self.unscaled.first() {
            let message =
                format!("{why}, so the stored values are in a column named …_raw, with no unit");
            output.warn(Problem::new("unscaled", message).at(place(name, self.unscaled.len())));
        }
        if let Some(name) = self.untimed.first() {
            let message = "its start or rate changes midway in a way that contradicts its earlier \
                           samples, so it has no time columns";
            output
                .warn(Problem::new("timing-changed", message).at(place(name, self.untimed.len())));
        }
    }
}
