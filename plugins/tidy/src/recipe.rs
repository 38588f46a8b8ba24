//! One entry of `columns`: its settings checked, and the column that they make.

use std::borrow::Cow;

use fieldlake_sdk::{Batch, Column, Problem, Result, Values};
use sheets::Order;
use stages::{Action, Format, Listed, Literal, Rule, Slot, Tally, Why, cells};

use crate::settings::{self, Invalid, Settings, Type};
use crate::units::{Conversion, Unit};
use crate::{Work, cast, times};

pub struct Recipe {
    pub name: String,
    /// Two columns may be made from one, and each tells its own faults.
    nth: usize,
    /// Empty for a constant.
    pub from: Vec<String>,
    pub kind: Option<Type>,
    pub clock: Option<String>,
    /// Of dates.
    pub formats: Vec<Format>,
    /// Of durations: the seconds in the 1 of `0:01`.
    pub step: Option<f64>,
    written_formats: String,
    pub missing: Listed,
    unit: Option<String>,
    to: Option<String>,
    value: Option<Literal>,
    optional: bool,
    invalid: Invalid,
}

impl Recipe {
    pub fn new(nth: usize, name: String, column: settings::Column, all: &Settings) -> Result<Self> {
        let wrong =
            |key: &str, message: &str| Problem::setting(format!("columns.{name}.{key}"), message);
        let settings::Column { from, format, missing, unit, to, clock, value, .. } = column;
        let measured = unit.is_some() || to.is_some();
        let natural = value.as_ref().map(|value| match value {
            Literal::Text(_) => Type::Text,
            Literal::Number(_) => Type::Number,
            Literal::Boolean(_) => Type::Boolean,
        });
        let kind = column.kind.or(measured.then_some(Type::Number)).or(natural);
        let (mut formats, mut step) = (Vec::new(), None);
        for format in format.iter() {
            match (kind, &**format) {
                (Some(Type::Date | Type::LocalTime | Type::Instant), _) => {
                    formats.push(date_format(format).ok_or_else(|| {
                        wrong("format", &format!("{format:?} is not a format of dates"))
                            .hint("write dmy, mdy, ymd, excel, or a pattern such as %d.%m.%Y")
                    })?);
                }
                (Some(Type::Duration), "h:mm" | "hh:mm") if step.is_none() => step = Some(60.0),
                (Some(Type::Duration), "m:ss" | "mm:ss") if step.is_none() => step = Some(1.0),
                (Some(Type::Duration), "h:mm:ss" | "hh:mm:ss") => {}
                (Some(Type::Duration), _) => return Err(wrong("format", "expected h:mm or mm:ss")),
                _ => {
                    return Err(wrong(
                        "format",
                        "it needs the `type` of a date, a time or a duration",
                    ));
                }
            }
        }
        formats.push(Format::Plain);
        match (kind, &unit, &to) {
            (Some(Type::Number), Some(unit), Some(to)) => {
                Unit::parse(unit).map_err(|why| wrong("unit", &why))?;
                Conversion::new(unit, to).map_err(|why| wrong("to", &why))?;
            }
            (Some(Type::Number), None, Some(to)) => {
                _ = Unit::parse(to).map_err(|it| wrong("to", &it))?
            }
            (Some(Type::Duration), None, Some(to)) => {
                Conversion::new("s", to).map_err(|why| wrong("to", &why))?;
            }
            (Some(Type::Number | Type::Integer), _, None) | (_, None, None) => {}
            _ => return Err(wrong("type", "a column with `unit` or `to` is a number")),
        }
        if kind.is_none() && missing.iter().any(|marker| marker.number().is_none()) {
            return Err(wrong(
                "missing",
                "a marker that is not a number needs the column's `type`",
            )
            .hint("it would be text in a file with the marker, and numbers in one without"));
        }
        if clock.is_some() && !matches!(kind, Some(Type::LocalTime | Type::Instant)) {
            return Err(wrong("clock", "it needs the `type` local-time or instant"));
        }
        if value.is_some() && (!from.is_empty() || clock.is_some()) {
            return Err(wrong("value", "a constant comes from no column"));
        }
        let shared = all.missing.iter().filter(|_| kind.is_some() && value.is_none());
        Ok(Self {
            from: if from.is_empty() && value.is_none() {
                vec![name.clone()]
            } else {
                from.to_vec()
            },
            missing: Listed(shared.chain(&*missing).cloned().collect()),
            written_formats: format.join(" or "),
            optional: column.optional,
            invalid: column.invalid.unwrap_or(all.invalid),
            name,
            nth,
            kind,
            clock,
            formats,
            step,
            unit,
            to,
            value,
        })
    }

    pub fn source<'a>(&self, given: &'a Batch) -> Option<&'a Column> {
        self.from.iter().find_map(|name| given.find(name))
    }

    pub fn awaits(&self, columns: &Batch) -> bool {
        let lacks_clock = self.clock.as_ref().is_some_and(|clock| columns.find(clock).is_none());
        // A later choice among the names counts only once the first has failed to come.
        let lacks_first = self.from.first().is_some_and(|name| columns.find(name).is_none());
        lacks_first || lacks_clock
    }

    /// A column that this one is made from: empty, if it is optional and the file lacks it.
    pub fn input<'a>(&self, names: &[String], given: &'a Batch) -> Result<Cow<'a, Column>> {
        match names.iter().find_map(|name| given.find(name)) {
            Some(column) => Ok(Cow::Borrowed(column)),
            None if self.optional => Ok(Cow::Owned(Column::new("", Values::Unknown))),
            None => given.require(&names[0]).map(Cow::Borrowed).map_err(|problem| {
                let fix = format!("name it in `from` for {:?}, or set `optional: true`", self.name);
                let hint = format!("{fix}; {}", problem.hint.as_deref().unwrap_or_default());
                problem.hint(hint)
            }),
        }
    }

    pub fn make(&self, work: &mut Work) -> Result<Slot> {
        let (given, rows) = (work.given, work.rows);
        let source = match &self.value {
            None => self.input(&self.from, given)?,
            Some(value) => {
                let mut text = fieldlake_sdk::Builder::<str>::new(&*self.name);
                text.repeat(Some(&value.to_string()), rows);
                Cow::Owned(text.take())
            }
        };
        let mut made = Cow::Borrowed(&*source);
        if self.kind.is_some() || !self.missing.0.is_empty() {
            made = self.missing.blank(Cow::Borrowed(cells::single(&source)?), rows);
        }
        if let Some(kind) = self.kind {
            made = match kind {
                Type::Date | Type::LocalTime | Type::Instant => {
                    times::make(self, &source, made, work)?
                }
                _ => {
                    let decimal = work.tidy.decimal.filter(|_| self.value.is_none());
                    let (made, invalid) = cast::to(kind, made, rows, decimal, self.step);
                    self.refuse(kind, &source, &invalid, work.tally);
                    made
                }
            };
            // A marker may be spelled otherwise in the file, as 0 is in `00.00`.
            if cells::is_text(&source) && kind != Type::Text {
                made = self.missing.blank(made, rows);
            }
        }
        let unit = self.convert(&source, &mut made)?;
        let position = given.columns.iter().position(|it| std::ptr::eq(it, &*made));
        if let Some(position) = position.filter(|_| unit == source.unit) {
            return Ok(Slot::Given(position, self.name.clone()));
        }
        let (name, properties) = (self.name.clone(), source.properties.clone());
        let made = Column { name, unit, properties, ..made.into_owned() };
        let timed = cells::is_time(&made) && self.clock.is_some() && !made.is_axis();
        Ok(Slot::Made(if timed { made.axis() } else { made }))
    }

    /// Converts the values, and gives their unit.
    fn convert(&self, source: &Column, made: &mut Cow<Column>) -> Result<Option<String>> {
        let fault =
            |message: String| Problem::new("unit", message).at(format!("column {:?}", source.name));
        let stated = match self.kind {
            Some(Type::Duration) => Some("s"),
            None | Some(Type::Number | Type::Integer) => source.unit.as_deref(),
            _ => None,
        };
        if let (Some(stated), Some(declared)) = (stated, &self.unit)
            && Conversion::new(stated, declared).map_or_else(
                |_| Unit::parse(stated).is_ok() && Unit::parse(declared).is_ok(),
                |conversion| !conversion.is_none(),
            )
        {
            return Err(fault(format!(
                "the file gives it in {stated}, and `unit` says {declared}"
            ))
            .hint("leave out `unit`, so that each file's own unit counts"));
        }
        let unit = self.unit.as_deref().or(stated);
        let Some(to) = &self.to else { return Ok(unit.map(String::from)) };
        let hint = format!("give `unit` for {:?}", self.name);
        match unit {
            Some(unit) => {
                let conversion = Conversion::new(unit, to).map_err(|why| fault(why).hint(hint))?;
                if !conversion.is_none()
                    && let Values::Float64(values) = &mut made.to_mut().values
                {
                    conversion.apply(values);
                }
            }
            // A column with no values comes with no unit.
            None if source.values == Values::Unknown => {}
            None => return Err(fault(format!("it has no unit to convert to {to}")).hint(hint)),
        }
        Ok(Some(to.clone()))
    }

    /// Deals with rows whose values do not fit the type. They are missing already.
    pub fn refuse(&self, kind: Type, source: &Column, rows: &[usize], tally: &mut Tally) {
        let explain = |row| {
            let value = cells::quoted(source, row);
            let (expected, mut hint) = cast::expectation(kind, &value);
            if !value.bytes().any(|byte| byte.is_ascii_digit()) || hint.is_empty() {
                hint = format!("if {value} means missing, add it to `missing`");
            }
            let like = if self.written_formats.is_empty() { "" } else { " as " };
            Why::expected(format!("{expected}{like}{}", self.written_formats), source, row)
                .hint(hint)
        };
        self.refuse_as(&source.name, rows, &explain, tally);
    }

    pub fn refuse_as(
        &self,
        column: &str,
        rows: &[usize],
        explain: &dyn Fn(usize) -> Why,
        tally: &mut Tally,
    ) {
        let action = match self.invalid {
            Invalid::Stop => Action::Stop,
            Invalid::Reject => Action::Reject,
            Invalid::Missing => Action::Warn,
        };
        let explain = |row| {
            let mut why = explain(row);
            match (action, &mut why.hint) {
                (Action::Warn, _) => why.reason += "; it is now missing",
                (Action::Stop, Some(hint)) => *hint += "; `invalid: reject` sets such rows aside",
                _ => {}
            }
            why
        };
        tally.breach(Rule { name: "type", nth: self.nth, column, action }, rows, &explain);
    }
}

fn date_format(format: &str) -> Option<Format> {
    Some(match format {
        "dmy" => Format::Ordered(Order::Dmy),
        "mdy" => Format::Ordered(Order::Mdy),
        "ymd" => Format::Ordered(Order::Ymd),
        "excel" => Format::Excel,
        pattern => Format::pattern(pattern, true)?,
    })
}
