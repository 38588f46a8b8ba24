//! Gives columns their names, types, zones and units, and drops duplicate rows.
//!
//! This file decides which columns the result has. A [`Recipe`] makes each one.

mod cast;
mod duplicates;
mod recipe;
mod settings;
#[cfg(test)]
mod tests;
mod times;
mod units;
mod zone;

use fieldlake_sdk::{Batch, Column, Heading, Problem, Result, same_name};
use sheets::Mark;
use stages::{Slot, Stage, Tally, cells};

use recipe::Recipe;
use settings::{Duplicates, Others, Repeated, Settings, Type};
use zone::Zone;

struct Tidy {
    /// Instants come last, since their `series` may be made by the others.
    recipes: Vec<Recipe>,
    drop: Vec<String>,
    others: Others,
    decimal: Option<Mark>,
    zone: Option<Zone>,
    duplicates: Option<Duplicates>,
}

stages::export_stage!(Tidy);

/// The rows in hand, and what is made of them so far.
struct Work<'a> {
    tidy: &'a Tidy,
    given: &'a Batch,
    rows: usize,
    made: Vec<Slot>,
    /// Rows whose time was assumed at a change of the clocks.
    assumed: Vec<usize>,
    tally: &'a mut Tally,
}

impl Work<'_> {
    /// By its new name, or else by its old one.
    fn column(&self, name: &str) -> Result<&Column> {
        let exact = self.made.iter().find(|slot| slot.name() == name);
        match exact.or_else(|| self.made.iter().find(|slot| same_name(slot.name(), name))) {
            Some(slot) => cells::single(slot.column(self.given)),
            None => cells::require(self.given, name),
        }
    }
}

impl Tidy {
    /// What a given column is called in the result, if it is there.
    fn successor(&self, name: &str) -> Option<String> {
        let heirs =
            || self.recipes.iter().filter(|it| it.from.iter().any(|it| same_name(it, name)));
        let stays = !self.drop.iter().any(|it| same_name(it, name)) && self.others == Others::Keep;
        // A date says less than the time that it was made from.
        let heir = heirs().find(|recipe| same_name(&recipe.name, name)).or_else(|| {
            heirs().filter(|it| it.clock.is_none()).min_by_key(|it| it.kind == Some(Type::Date))
        });
        let joined = |it: &&Recipe| {
            it.clock
                .as_ref()
                .is_some_and(|clock| it.from.iter().chain([clock]).any(|it| same_name(it, name)))
        };
        match heir {
            Some(recipe) => Some(recipe.name.clone()),
            None if stays => Some(name.into()),
            None => self.recipes.iter().find(joined).map(|recipe| recipe.name.clone()),
        }
    }

    /// Each made column stands where its source stood, and those with none come last.
    fn arrange(&self, given: &Batch, made: Vec<Slot>) -> Result<Vec<Slot>> {
        let position = |column: &Column| given.columns.iter().position(|it| it.name == column.name);
        let (mut slots, mut gone) =
            (Vec::new(), vec![self.others == Others::Drop; given.columns.len()]);
        for (recipe, slot) in self.recipes.iter().zip(made) {
            let source = recipe.source(given).and_then(position);
            // A date and a clock stay beside their sum, unless it takes the name of one.
            let clock = recipe.clock.as_ref().and_then(|name| given.find(name)).and_then(position);
            for used in source.into_iter().chain(clock) {
                let replaced = same_name(&given.columns[used].name, &recipe.name);
                gone[used] |= recipe.clock.is_none() || replaced;
            }
            // Values can be moved only once.
            let moved =
                |it: &(usize, Slot)| matches!(it.1, Slot::Given(other, _) if Some(other) == source);
            let slot = match slot {
                Slot::Given(source, name) if slots.iter().any(moved) => {
                    Slot::Made(Column { name, ..given.columns[source].clone() })
                }
                slot => slot,
            };
            slots.push((source.unwrap_or(usize::MAX), slot));
        }
        for dropped in self.drop.iter().filter_map(|name| given.find(name)).filter_map(position) {
            gone[dropped] = true;
        }
        for Recipe { name: new, .. } in &self.recipes {
            if let Some(other) = given.find(new).and_then(position).filter(|&other| !gone[other]) {
                let name = &given.columns[other].name;
                let message = format!("column {new:?} cannot be made, since the file has {name:?}");
                return Err(Problem::new("name-taken", message)
                    .hint(format!("rename {name:?} too, or add it to `drop`")));
            }
        }
        for (position, Column { name, .. }) in
            given.columns.iter().enumerate().filter(|it| !gone[it.0])
        {
            slots.push((position, Slot::Given(position, name.clone())));
        }
        slots.sort_by_key(|slot| slot.0);
        Ok(slots.into_iter().map(|slot| slot.1).collect())
    }
}

impl Stage for Tidy {
    const NAME: &str = "tidy";
    const EFFECT: &str = "Each table that it takes, with the columns as declared.";
    type Settings = Settings;
    type Memory = ();

    fn new(mut settings: Settings) -> Result<Self> {
        let mut recipes: Vec<Recipe> = Vec::new();
        for (name, column) in std::mem::take(&mut settings.columns) {
            recipes.push(Recipe::new(recipes.len(), name, column, &settings)?);
        }
        if !settings.missing.is_empty() && recipes.iter().all(|recipe| recipe.kind.is_none()) {
            return Err(Problem::setting(
                "missing",
                "it applies to columns with a `type`, and none has one",
            )
            .hint("list them under `columns`, as in `milk: {type: number}`"));
        }
        if matches!(&settings.drop_duplicates, Some(Duplicates::By { by, .. }) if by.is_empty()) {
            return Err(Problem::setting("drop_duplicates.by", "it names no column"));
        }
        recipes.sort_by_key(|recipe| recipe.kind == Some(Type::Instant));
        Ok(Self {
            recipes,
            zone: Zone::new(&settings)?,
            drop: settings.drop.to_vec(),
            others: settings.others,
            decimal: settings.decimal,
            duplicates: settings
                .drop_duplicates
                .filter(|it| !matches!(it, Duplicates::Whole(false))),
        })
    }

    fn heading(&self, heading: Heading) -> Result<Heading> {
        let follow = |name: &String| {
            self.successor(name).ok_or_else(|| {
                let message = format!("column {name:?} is dropped, and the table's key needs it");
                Problem::new("key-dropped", message)
                    .hint(format!("keep it, by listing `{name}: {{}}` under `columns`"))
            })
        };
        let mut key = Vec::new();
        for name in &heading.key {
            key.extend(Some(follow(name)?).filter(|name| !key.contains(name)));
        }
        let newest_by = heading.newest_by.as_ref().map(follow).transpose()?;
        Ok(Heading { key, newest_by, ..heading })
    }

    fn holds(&self) -> bool {
        let ordered = self.zone.as_ref().is_some_and(|zone| zone.repeated == Repeated::Order);
        self.duplicates.is_some()
            || ordered && self.recipes.iter().any(|recipe| recipe.kind == Some(Type::Instant))
    }

    fn awaits(&self, columns: &Batch) -> bool {
        self.recipes.iter().any(|recipe| recipe.awaits(columns))
    }

    fn process(&self, _: &mut (), given: &Batch, tally: &mut Tally) -> Result<Option<Vec<Slot>>> {
        let (rows, made, assumed) = (given.rows as usize, Vec::new(), Vec::new());
        let mut work = Work { tidy: self, given, rows, made, assumed, tally };
        for recipe in &self.recipes {
            let slot = recipe.make(&mut work)?;
            work.made.push(slot);
        }
        work.made = self.arrange(given, work.made)?;
        if let Some(duplicates) = &self.duplicates {
            duplicates::drop(duplicates, &mut work)?;
        }
        Ok(Some(work.made))
    }
}
