//! From a query's rows to a chart: which column is what, and which kind of chart suits them.

use std::collections::HashMap;

use anyhow::Result;
use arrow::array::{RecordBatch, StringViewArray};

use super::bins::{Bins, bars_for};
use super::chart::{Axis, Chart, Marks, Point, Scale, Series};
use super::thin::{self, Thinned};
use super::values::{self, Sort};
use super::words::{self, count};
use crate::problem::refusal;
use crate::query::Query;

const MAX_SERIES: usize = 500;
const MAX_NAMES: usize = 200;
const MAX_BARS: usize = 80;
/// Finer than the pixels of a chart of the usual size.
const LINE_COLUMNS: usize = 4096;
const CLOUD_CELLS: usize = 1024;
const MISSING: &str = "(missing)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Line,
    Scatter,
    Histogram,
}

pub struct Plot {
    pub chart: Chart,
    pub kind: Kind,
    pub rows: u64,
    /// Values that are not drawn, because they or their x are missing, NaN or infinite.
    pub missing: u64,
}

struct Column {
    index: usize,
    name: String,
    unit: Option<String>,
    sort: Sort,
    axis: bool,
}

impl Column {
    fn label(&self) -> String {
        self.unit.as_ref().map_or(self.name.clone(), |unit| format!("{} ({unit})", self.name))
    }

    /// That of text has no names yet.
    fn scale(&self) -> Scale {
        match &self.sort {
            Sort::Measure(scale) => scale.clone(),
            _ => Scale::Names(Vec::new()),
        }
    }
}

/// What each column is for.
struct Roles {
    /// A histogram has none.
    x: Option<Column>,
    values: Vec<Column>,
    splits: Vec<Column>,
}

impl Roles {
    fn of(query: &Query, kind: Option<Kind>) -> Result<Self> {
        let mut columns = Vec::new();
        for (index, (field, origin)) in
            query.schema().fields().iter().zip(&query.origins).enumerate()
        {
            let (name, sort) = (field.name().clone(), Sort::of(field.data_type()));
            if sort == Sort::Opaque {
                let message =
                    format!("column `{name}` cannot be drawn: it is {}", field.data_type());
                return Err(refusal(message, "select numbers, dates, times and text"));
            }
            let implied = values::implied_unit(field.data_type()).map(String::from);
            let unit = implied.or_else(|| origin.as_ref()?.unit.clone());
            let axis = origin.as_ref().is_some_and(|origin| origin.axis);
            columns.push(Column { index, name, unit, sort, axis });
        }
        let measured = |column: &Column| column.sort != Sort::Label;
        let paired = columns.iter().skip(1).any(measured);
        if columns.is_empty() || (!paired && kind.is_some_and(|kind| kind != Kind::Histogram)) {
            let hint =
                "select x and then the numbers to draw, as in SELECT day, yield_kg FROM milk";
            return Err(refusal("the query has no column of numbers after its first", hint));
        }
        let x = (paired && kind != Some(Kind::Histogram)).then(|| columns.remove(0));
        let (mut values, mut splits): (Vec<_>, Vec<_>) = columns.into_iter().partition(measured);
        if values.is_empty() {
            values.push(splits.remove(0));
        }
        if let Some(other) = values.iter().find(|other| other.sort != values[0].sort) {
            let names = format!("`{}` and `{}`", values[0].name, other.name);
            let hint = "leave one out, or CAST it to TEXT for a series for each of its values";
            return Err(refusal(format!("{names} differ in type, and cannot share an axis"), hint));
        }
        Ok(Self { x, values, splits })
    }

    /// With one column, its name; with several, the unit that they share.
    fn values_label(&self) -> String {
        let unit = &self.values[0].unit;
        match &self.values[..] {
            [one] => one.label(),
            all if all.iter().all(|one| one.unit == *unit) => unit.clone().unwrap_or_default(),
            _ => String::new(),
        }
    }

    /// It tells only what sets the series apart from the others.
    fn series_name(&self, value: &Column, group: &[String], groups: &[Vec<String>]) -> String {
        let varying = |&nth: &usize| groups.iter().any(|other| other[nth] != group[nth]);
        let mut parts = Vec::from_iter((0..group.len()).filter(varying).map(|nth| {
            let telling = |label: &String| {
                label.parse::<f64>().is_err() && label.parse::<bool>().is_err() && label.len() > 1
            };
            match groups.iter().all(|other| telling(&other[nth])) {
                true => group[nth].clone(),
                false => format!("{} {}", self.splits[nth].name, group[nth]),
            }
        }));
        if self.values.len() > 1 || parts.is_empty() {
            parts.insert(0, value.label());
        }
        parts.join(", ")
    }
}

/// Numbers the different combinations of some columns' labels, in the order that they appear.
#[derive(Default)]
struct Groups {
    numbers: HashMap<Vec<String>, usize>,
    labels: Vec<Vec<String>>,
}

impl Groups {
    /// `None` if there are more than `most`.
    fn of(&mut self, columns: &[StringViewArray], rows: usize, most: usize) -> Option<Vec<usize>> {
        let mut cells: Vec<_> = columns.iter().map(|column| column.iter()).collect();
        let (mut key, mut number) = (vec![String::new(); columns.len()], None);
        let mut numbers = Vec::with_capacity(rows);
        for _ in 0..rows {
            for (part, cells) in key.iter_mut().zip(&mut cells) {
                let label = cells.next().flatten().unwrap_or(MISSING);
                if part != label {
                    label.clone_into(part);
                    number = None;
                }
            }
            numbers.push(*number.get_or_insert_with(|| {
                self.numbers.get(&key).copied().unwrap_or_else(|| {
                    self.numbers.insert(key.clone(), self.labels.len());
                    self.labels.push(key.clone());
                    self.labels.len() - 1
                })
            }));
            if self.labels.len() > most {
                return None;
            }
        }
        Some(numbers)
    }
}

/// One series' points, thinned for each kind of chart that it may become.
struct Trace {
    line: Option<Thinned>,
    cloud: Option<Thinned>,
    last_x: Option<f64>,
    rose: bool,
    fell: bool,
}

impl Trace {
    fn new(kind: Option<Kind>) -> Self {
        let may_be = |own| kind.is_none_or(|kind| kind == own);
        let line = may_be(Kind::Line).then(|| Thinned::new(thin::line, LINE_COLUMNS));
        let cloud = may_be(Kind::Scatter).then(|| Thinned::new(thin::cloud, CLOUD_CELLS));
        Self { line, cloud, last_x: None, rose: false, fell: false }
    }

    fn push(&mut self, point: Point) {
        let last = self.last_x.replace(point[0]).unwrap_or(point[0]);
        (self.rose, self.fell) = (self.rose || point[0] > last, self.fell || point[0] < last);
        self.line.iter_mut().chain(&mut self.cloud).for_each(|points| points.push(point));
    }
}

/// The rows so far. Series are numbered by group, and within that by column.
struct Gathered {
    roles: Roles,
    kind: Option<Kind>,
    groups: Groups,
    /// The values of a column of text that runs along the x axis.
    names: Groups,
    traces: Vec<Trace>,
    bins: Vec<Bins>,
    rows: u64,
    missing: u64,
}

impl Gathered {
    fn positions(names: &mut Groups, column: &Column, rows: &RecordBatch) -> Result<Vec<f64>> {
        if column.sort != Sort::Label {
            return values::positions(rows.column(column.index));
        }
        let labels = [values::labels(rows.column(column.index))?];
        let numbers = names.of(&labels, rows.num_rows(), MAX_NAMES).ok_or_else(|| {
            let message = format!("`{}` is text, with over {MAX_NAMES} values", column.name);
            refusal(message, "select fewer of them, or CAST it to a number or a date")
        })?;
        Ok(numbers.into_iter().map(|number| number as f64).collect())
    }

    fn add(&mut self, rows: &RecordBatch) -> Result<()> {
        let Roles { x, values, splits } = &self.roles;
        let labels = splits.iter().map(|column| values::labels(rows.column(column.index)));
        let labels = labels.collect::<Result<Vec<_>>>()?;
        let groups = self.groups.of(&labels, rows.num_rows(), MAX_SERIES / values.len());
        let groups = groups.ok_or_else(|| {
            let hint = "there is one for each column of numbers and each value of a column of text";
            refusal(format!("the query gives over {MAX_SERIES} series"), hint)
        })?;
        let series = self.groups.labels.len() * values.len();
        let xs = x.as_ref().map(|x| Self::positions(&mut self.names, x, rows)).transpose()?;
        for (nth, column) in values.iter().enumerate() {
            let ys = Self::positions(&mut self.names, column, rows)?;
            if let Some(xs) = &xs {
                self.traces.resize_with(series, || Trace::new(self.kind));
                for ((&x, &y), group) in xs.iter().zip(&ys).zip(&groups) {
                    self.missing += u64::from(x.is_nan() || y.is_nan());
                    if !x.is_nan() {
                        self.traces[group * values.len() + nth].push([x, y]);
                    }
                }
            } else {
                self.bins.resize_with(series, || Bins::new(column.scale()));
                self.missing += ys.iter().filter(|y| y.is_nan()).count() as u64;
                let mut parts = vec![Vec::new(); self.groups.labels.len()];
                groups.iter().zip(ys).for_each(|(&group, y)| parts[group].push(y));
                let bins = self.bins.iter_mut().skip(nth).step_by(values.len());
                bins.zip(parts).for_each(|(bins, part)| bins.add(&part));
            }
        }
        self.rows += rows.num_rows() as u64;
        Ok(())
    }

    fn histograms(&mut self) -> Vec<Marks> {
        Bins::align(&mut self.bins);
        let most = match self.names.labels.len() {
            0 => bars_for(self.bins.iter().map(|bins| bins.total).max().unwrap_or(0), MAX_BARS),
            names => names,
        };
        self.bins.iter().map(|bins| Marks::Bars(bins.bars(most))).collect()
    }

    /// Unless told, it draws lines where y is a function of an x that has an order of its own.
    fn traces(&mut self) -> (Kind, Vec<Marks>) {
        let x = self.roles.x.as_ref().expect("only a histogram has no x");
        let in_order = self.traces.iter().all(|trace| !(trace.rose && trace.fell));
        let lines = Vec::from_iter(self.traces.iter_mut().filter_map(|trace| {
            let mut points = trace.line.take()?.finish();
            points.sort_by(|a, b| a[0].total_cmp(&b[0]));
            Some(points)
        }));
        let steps = lines.iter().flat_map(|points| points.windows(2));
        let repeats = steps.clone().filter(|pair| pair[0][0] == pair[1][0]).count();
        let ordered = x.sort != Sort::Label && (in_order || x.axis || x.scale().is_time());
        let fitting =
            if ordered && 10 * repeats < steps.count() { Kind::Line } else { Kind::Scatter };
        match self.kind.unwrap_or(fitting) {
            Kind::Line => (Kind::Line, lines.into_iter().map(Marks::Line).collect()),
            kind => {
                let clouds = self.traces.drain(..).filter_map(|trace| trace.cloud);
                (kind, clouds.map(|cloud| Marks::Dots(cloud.finish())).collect())
            }
        }
    }
}

/// Reads the query to its end, in memory that does not grow with its rows.
pub fn plot(query: Query, kind: Option<Kind>) -> Result<Plot> {
    let mut all = Gathered {
        roles: Roles::of(&query, kind)?,
        kind,
        groups: Groups::default(),
        names: Groups::default(),
        traces: Vec::new(),
        bins: Vec::new(),
        rows: 0,
        missing: 0,
    };
    query.into_iter().try_for_each(|rows| all.add(&rows?))?;
    let (kind, marks) =
        if all.roles.x.is_some() { all.traces() } else { (Kind::Histogram, all.histograms()) };
    let Gathered { roles, groups, names, rows, missing, .. } = all;

    let sources =
        groups.labels.iter().flat_map(|group| roles.values.iter().map(move |v| (group, v)));
    let mut series: Vec<_> = sources.zip(marks).collect();
    // Or a series' colour would depend on which thread's rows came first.
    series.sort_by_key(|((group, _), _)| {
        Vec::from_iter(group.iter().map(|label| (label.parse::<i64>().ok(), label)))
    });
    let series = Vec::from_iter(series.into_iter().map(|((group, value), marks)| Series {
        name: roles.series_name(value, group, &groups.labels),
        marks,
    }));

    let axis = |column: &Column, label: String| match column.scale() {
        Scale::Names(_) => Axis::new(label, Scale::Names(names.labels.concat())),
        scale => Axis::new(label, scale),
    };
    let values = axis(&roles.values[0], roles.values_label());
    let (x, y) = match &roles.x {
        Some(x) => (axis(x, x.label()), values),
        None => (values, Axis::new("rows", Scale::Count)),
    };
    let mut note = count(rows, "row");
    if missing > 0 {
        note += &format!("; {} missing or not finite", words::count(missing, "value"));
    }
    let chart = Chart { title: String::new(), note, x, y, series, diagonal: false };
    Ok(Plot { chart, kind, rows, missing })
}
