//! What each column of a table is, from the header alone.

use std::collections::BTreeSet;

use fieldlake_sdk::{Batch, Column, Problem, Result};
use sheets::{Header, Type};

use crate::settings::Settings;
use crate::units::Unit;
use crate::vocabulary::{self, Kind, Meaning, Zero};

/// Names that the decoder gives to columns of its own.
const RESERVED: [&str; 4] = ["date", "time", "as_of", "yield_kg"];
/// What stands for no value in a column that is read as text.
const DASHES: [&str; 5] = ["-", "--", "–", "—", "."];

pub struct Plan {
    /// In the file's order, each with the file's name for it.
    pub known: Vec<(String, Meaning)>,
    /// The file's name, and the delivered one.
    pub others: Vec<(String, String)>,
    /// The unit of mass in all known files with such a header.
    pub custom: Option<(Unit, &'static str)>,
}

pub fn no_cows() -> Problem {
    Problem::new("no-such-column", "no column holds the cows' numbers")
        .hint("an Afimilk table has one named Animal_ID, cow or farm_animal_id")
}

impl Plan {
    /// Also gives the header's fields their types.
    pub fn new(header: &mut Header, settings: &Settings) -> Result<Self> {
        let mut plan = Self { known: Vec::new(), others: Vec::new(), custom: None };
        let mut unknown = Vec::new();
        let meanings =
            header.fields.iter().map(|it| vocabulary::meaning(&it.name, it.unit.as_deref()));
        let meanings: Vec<_> = meanings.collect();
        let has = |name: &str| meanings.iter().flatten().any(|meaning| meaning.name == name);
        let (dated, hourly) = (has("date"), has("hour"));
        for (field, mut meaning) in header.fields.iter_mut().zip(meanings) {
            if meaning.as_ref().is_some_and(|it| it.name == "timestamp") {
                meaning =
                    meaning.filter(|_| !dated).map(|it| Meaning { name: "date".into(), ..it });
            }
            let Some(mut meaning) = meaning.filter(|it| plan.find(&it.name).is_none()) else {
                unknown.push(field.name.clone());
                continue;
            };
            field.kind = Some(match meaning.kind {
                Kind::Cow | Kind::Clock | Kind::Label => Type::Text,
                Kind::Count => Type::Int32,
                _ => Type::Float64,
            });
            if field.kind == Some(Type::Text) && settings.nulls.is_none() {
                field.nulls = DASHES.map(String::from).into();
            }
            if settings.keeps_zeros(&meaning.name) || hourly && meaning.zero == Zero::MissingByDay {
                meaning.zero = Zero::Real;
            }
            if hourly && matches!(meaning.kind, Kind::Duration(least, _) if least > 0.0) {
                meaning.kind = Kind::Duration(120.0, 3600.0);
            }
            plan.known.push((field.name.clone(), meaning));
        }

        let mut taken: BTreeSet<String> = plan.names().into_iter().collect();
        taken.extend(RESERVED.map(String::from));
        for header in unknown {
            let mut name = vocabulary::snake_case(&header);
            while !taken.insert(name.clone()) {
                name.push_str("_2");
            }
            plan.others.push((header, name));
        }

        let spelled = |name: &str| plan.find(name).map(|(header, _)| vocabulary::letters(header));
        let cow = spelled("cow").ok_or_else(no_cows)?;
        let stripped = ["date", "production_rate_kg_h"].map(spelled);
        plan.custom = match (&*cow, stripped.each_ref().map(Option::as_deref)) {
            ("farmanimalid", _) => Some((Unit::Lb, "in Purdue's files, which have this header")),
            ("animalid", [Some("timestamp"), Some("prodrate")]) => {
                Some((Unit::Kg, "in copies of the metric data model with their units stripped"))
            }
            _ => None,
        };
        Ok(plan)
    }

    /// By its delivered name.
    pub fn find(&self, name: &str) -> Option<&(String, Meaning)> {
        self.known.iter().find(|(_, meaning)| meaning.name == name)
    }

    /// A column as it was read, by its delivered name.
    pub fn column<'a>(&self, batch: &'a Batch, name: &str) -> Option<&'a Column> {
        batch.column(&self.find(name)?.0)
    }

    /// The delivered names, sorted.
    pub fn names(&self) -> Vec<String> {
        let known = self.known.iter().map(|(_, meaning)| &meaning.name);
        let names: BTreeSet<_> = known.chain(self.others.iter().map(|(_, name)| name)).collect();
        names.into_iter().cloned().collect()
    }

    /// The column that parts a cow's day into rows.
    pub fn within_day(&self) -> Option<&'static str> {
        ["session", "hour"].into_iter().find(|name| self.find(name).is_some())
    }

    pub fn table(&self) -> &'static str {
        let has = |start| self.known.iter().any(|(_, meaning)| meaning.name.starts_with(start));
        match self.within_day() {
            None => "daily",
            Some("session") => "sessions",
            Some(_) if has("rest") && !has("rumination") && !has("eating") => "hourly_rest",
            Some(_) => "hourly",
        }
    }
}
