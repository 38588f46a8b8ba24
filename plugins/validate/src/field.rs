//! Holds one column's values to its field's type and constraints.

use std::borrow::Cow;
use std::cmp::Ordering;

use fieldlake_sdk::{Column, Problem, Result, Shape};
use regex_lite::Regex;
use stages::{Listed, Literal, Tally, Why, cells};

use crate::settings::{self, Labelled, Type};
use crate::stop;
use crate::types::{self, Kind};

struct Bound {
    setting: &'static str,
    words: &'static str,
    limit: Literal,
    /// The side of the limit on which a value breaks it.
    beyond: Ordering,
    exclusive: bool,
}

pub struct Field {
    pub name: String,
    pub required: bool,
    kind: Kind,
    expected: String,
    takes_lists: bool,
    missing: Listed,
    pattern: Option<(Regex, String)>,
    allowed: Option<(&'static str, Listed)>,
    lengths: [Option<usize>; 2],
    bounds: Vec<Bound>,
}

impl Field {
    pub fn new(field: settings::Field, nth: usize, missing: Option<&[Labelled]>) -> Result<Self> {
        let key = format!("fields.{nth}");
        let (kind, expected) = Kind::new(&field, &key)?;
        let settings::Field { name, constraints, .. } = field;
        let wrong = |setting: &str, message: String| {
            Problem::setting(format!("{key}.constraints.{setting}"), message)
        };
        let constant = |setting: &str, literal: &Literal| {
            let unfit = || wrong(setting, format!("expected {expected}, found `{literal}`"));
            kind.constant(literal).ok_or_else(unfit)
        };
        let values = |listed: &[Labelled]| listed.iter().map(Labelled::value).collect::<Vec<_>>();
        let missing = field.missing_values.as_deref().or(missing).map(values);
        let categories = field.categories.map(|listed| ("categories", values(&listed)));
        let allowed = match constraints.allowed.map(|listed| ("enum", listed)).or(categories) {
            None => None,
            Some((setting, listed)) => {
                let listed = listed.iter().map(|literal| constant(setting, literal));
                Some((setting, Listed(listed.collect::<Result<_>>()?)))
            }
        };
        let pattern = constraints.pattern.map(|pattern| match types::whole_match(&pattern) {
            Ok(regex) => Ok((regex, pattern)),
            Err(error) => Err(wrong("pattern", format!("not a regular expression: {error}"))),
        });
        let mut bounds = Vec::new();
        for (setting, limit, words, beyond, exclusive) in [
            ("minimum", constraints.minimum, "at least", Ordering::Less, false),
            ("maximum", constraints.maximum, "at most", Ordering::Greater, false),
            ("exclusiveMinimum", constraints.exclusive_minimum, "above", Ordering::Less, true),
            ("exclusiveMaximum", constraints.exclusive_maximum, "below", Ordering::Greater, true),
        ] {
            let Some(limit) = limit else { continue };
            if !matches!(kind, Kind::Number(_) | Kind::Date(_) | Kind::Datetime(_)) {
                return Err(wrong(setting, "only numbers and dates are held to limits".into())
                    .hint("give the field the type number, integer, year, date or datetime"));
            }
            let limit = constant(setting, &limit)?;
            bounds.push(Bound { setting, words, limit, beyond, exclusive });
        }
        let lengths = [constraints.min_length, constraints.max_length];
        let bare = pattern.is_none() && allowed.is_none() && lengths == [None; 2];
        Ok(Self {
            name,
            required: constraints.required,
            takes_lists: matches!(field.kind, Type::Any | Type::Array)
                && bare
                && !constraints.required
                && !constraints.unique,
            missing: Listed(missing.unwrap_or_else(|| vec![Literal::Text(String::new())])),
            pattern: pattern.transpose()?,
            kind,
            expected,
            allowed,
            lengths,
            bounds,
        })
    }

    /// Gives what the values stand for, unless they are lists.
    pub fn check<'a>(
        &self,
        given: &'a Column,
        rows: usize,
        tally: &mut Tally,
    ) -> Result<Option<Cow<'a, Column>>> {
        if self.takes_lists && matches!(given.shape, Shape::Lists(_)) {
            return Ok(None);
        }
        let written = self.missing.blank(Cow::Borrowed(cells::single(given)?), rows);
        let mut fault = |code: &str, broken: &[usize], expected: &dyn Fn() -> String| {
            let explain = |row| {
                let hint = match code {
                    "type" => self.hint(given, row),
                    _ => format!("if that is in order, change `{code}` for {:?}", self.name),
                };
                Why::expected(expected(), given, row).hint(hint)
            };
            tally.breach(stop(code, &given.name), broken, &explain);
        };
        if self.required {
            fault("required", &cells::gaps(&written, rows), &|| "a value".into());
        }
        let failing = |fits: &dyn Fn(&[u8]) -> bool| {
            let mut broken = Vec::new();
            cells::each_text(&written, rows, |row, it| broken.extend((!fits(it)).then_some(row)));
            broken
        };
        if let Some((regex, pattern)) = &self.pattern {
            let broken = failing(&|text| types::matches(regex, text));
            fault("pattern", &broken, &|| format!("a match of {pattern}"));
        }
        if let Some(least) = self.lengths[0] {
            let broken = failing(&|text| self.kind.length(text).is_none_or(|it| it >= least));
            fault("minLength", &broken, &|| format!("a length of at least {least}"));
        }
        if let Some(most) = self.lengths[1] {
            let broken = failing(&|text| self.kind.length(text).is_none_or(|it| it <= most));
            fault("maxLength", &broken, &|| format!("a length of at most {most}"));
        }
        let (values, invalid) = self.kind.read(written, rows);
        fault("type", &invalid, &|| self.expected.clone());
        if let Some((setting, allowed)) = &self.allowed {
            fault(setting, &allowed.rows(&values, rows, false), &|| format!("one of {allowed}"));
        }
        for Bound { setting, words, limit, beyond, exclusive } in &self.bounds {
            let Some(edge) = limit.magnitude(&values) else {
                continue;
            };
            let below = *beyond == Ordering::Less;
            let broken = cells::rows_where(&values, rows, |it| {
                (below & (it < edge)) | (!below & (it > edge)) | (exclusive & (it == edge))
            });
            let limit = || limit.to_string().replace("T00:00:00", "");
            fault(setting, &broken, &|| format!("{words} {}", limit()));
        }
        Ok(Some(values))
    }

    fn hint(&self, given: &Column, row: usize) -> String {
        let value = cells::quoted(given, row);
        let digits = value.bytes().any(|byte| byte.is_ascii_digit());
        let setting = match self.kind {
            Kind::Number(_) if digits && cells::is_text(given) => {
                "`decimalChar`, `groupChar` or `bareNumber`"
            }
            Kind::Date(_) | Kind::Datetime(_) | Kind::Time(_) if digits => "`format`",
            _ if digits => "`type`",
            _ => return format!("if {value} means missing, add it to `missingValues`"),
        };
        format!(
            "if {value} is in order, set {setting} for {:?}, or add it to `missingValues`",
            self.name
        )
    }
}
