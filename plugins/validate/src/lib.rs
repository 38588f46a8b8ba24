//! Holds a table to a Frictionless Table Schema. It changes no row, and any fault stops the input.

mod field;
mod settings;
mod structure;
#[cfg(test)]
mod tests;
mod types;

use fieldlake_sdk::{Batch, Column, Problem, Result, same_name};
use stages::{Action, Rule, Seen, Slot, Stage, Tally, cells, plural};

use field::Field;
use settings::{Match, Settings};

struct Validate {
    fields: Vec<Field>,
    matching: Match,
    /// Positions among the fields.
    keys: Vec<Vec<usize>>,
    min_rows: u64,
    max_rows: u64,
}

stages::export_stage!(Validate);

fn stop<'a>(name: &'a str, column: &'a str) -> Rule<'a> {
    Rule { name, nth: 0, column, action: Action::Stop }
}

impl Stage for Validate {
    const NAME: &str = "validate";
    const EFFECT: &str = "Each table that it takes, unchanged.";
    type Settings = Settings;
    /// One for each key.
    type Memory = Vec<Seen>;

    fn new(settings: Settings) -> Result<Self> {
        let Settings { min_rows, missing_values, .. } = settings;
        let max_rows = settings.max_rows.unwrap_or(u64::MAX);
        if max_rows < min_rows {
            return Err(Problem::setting("maxRows", format!("it is below `minRows`, {min_rows}")));
        }
        let (mut fields, mut keys) = (Vec::<Field>::new(), Vec::new());
        for (nth, field) in settings.fields.into_iter().enumerate() {
            if fields.iter().any(|earlier| earlier.name == field.name) {
                let message = format!("{:?} is listed twice", field.name);
                return Err(Problem::setting(format!("fields.{nth}.name"), message));
            }
            keys.extend(field.constraints.unique.then(|| vec![nth]));
            fields.push(Field::new(field, nth, missing_values.as_deref())?);
        }
        let positions = |setting: &str, names: &[String]| -> Result<Vec<usize>> {
            let position = |name: &String| {
                let exact = fields.iter().position(|field| field.name == *name);
                let found =
                    exact.or_else(|| fields.iter().position(|it| same_name(&it.name, name)));
                found.ok_or_else(|| {
                    Problem::setting(setting, format!("{name:?} is not in `fields`"))
                })
            };
            names.iter().map(position).collect()
        };
        for names in &settings.unique_keys {
            keys.push(positions("uniqueKeys", names)?);
        }
        let primary = positions("primaryKey", &settings.primary_key)?;
        primary.iter().for_each(|&nth| fields[nth].required = true);
        keys.push(primary);
        keys.retain(|key| !key.is_empty());
        Ok(Self { fields, matching: settings.fields_match, keys, min_rows, max_rows })
    }

    fn awaits(&self, columns: &Batch) -> bool {
        let absent = |field: &Field| columns.find(&field.name).is_none();
        self.fields.iter().any(|field| structure::demands(self.matching, field) && absent(field))
    }

    fn process(
        &self,
        seen: &mut Vec<Seen>,
        batch: &Batch,
        tally: &mut Tally,
    ) -> Result<Option<Vec<Slot>>> {
        let rows = batch.rows as usize;
        let mut keyed = Vec::new();
        for (nth, field) in self.fields.iter().enumerate() {
            let in_key = self.keys.iter().any(|key| key.contains(&nth));
            let values = match batch.find(&field.name) {
                Some(column) => field.check(column, rows, tally)?,
                None => None,
            };
            keyed.push(values.filter(|_| in_key));
        }
        seen.resize_with(self.keys.len(), Seen::default);
        for (nth, (key, seen)) in self.keys.iter().zip(seen).enumerate() {
            let columns: Option<Vec<&Column>> =
                key.iter().map(|&it| keyed[it].as_deref()).collect();
            let Some(columns) = columns else { continue };
            let names: Vec<&str> = key.iter().map(|&nth| &*self.fields[nth].name).collect();
            let given: Vec<&Column> =
                names.iter().map(|name| cells::require(batch, name)).collect::<Result<_>>()?;
            let repeats = seen.repeats(&columns, rows, tally);
            let hint = "to drop such rows instead, use tidy's `drop_duplicates`";
            let column = names.join(", ");
            tally.repeated(Rule { nth, ..stop("unique", &column) }, &given, &repeats, Some(hint));
        }
        Ok(None)
    }

    fn close(&self, _: Vec<Seen>, columns: &Batch, tally: &mut Tally) {
        let (rows, least, most) = (tally.rows_in, self.min_rows, self.max_rows);
        let miscount = |limit: &str, count: u64, setting: &str| {
            let reason = format!("expected {limit} {}, found {rows}", plural(count, "row"));
            (reason, format!("if the file is whole, change `{setting}`"))
        };
        let fault = (rows < least).then(|| miscount("at least", least, "minRows"));
        let fault = fault.or_else(|| (rows > most).then(|| miscount("at most", most, "maxRows")));
        if let Some((reason, hint)) = fault {
            tally.breach_whole(stop("row-count", ""), reason, hint);
        }
        let is_void = rows == 0 && columns.columns.is_empty();
        if !self.fields.is_empty() && !is_void {
            structure::compare(&self.fields, self.matching, columns, tally);
        }
    }

    fn nothing(&self) -> Result<()> {
        if self.min_rows == 0 {
            return Ok(());
        }
        let message = format!("expected at least {}, found no table", plural(self.min_rows, "row"));
        Err(Problem::new("row-count", message).hint("if that is in order, set `minRows: 0`"))
    }
}
