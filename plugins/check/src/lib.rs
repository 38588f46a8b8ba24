//! Rules on values that warn, reject a row or stop the input, and then the filling of gaps.

mod fill;
mod robust;
mod rule;
mod settings;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use fieldlake_sdk::{Batch, Column, Problem, Result};
use stages::{Action, Slot, Stage, Tally, cells};

use rule::{Memory, Rule};
use settings::{Fill, Settings};

struct Check {
    rules: Vec<Rule>,
    max_rejected: f64,
    fills: Vec<Fill>,
}

stages::export_stage!(Check);

impl Stage for Check {
    const NAME: &str = "check";
    const EFFECT: &str = "Each table that it takes, less the rejected rows, with gaps filled.";
    type Settings = Settings;
    /// One for each rule.
    type Memory = Vec<Memory>;

    fn new(settings: Settings) -> Result<Self> {
        let mut rules = Vec::new();
        for (nth, rule) in settings.rules.iter().enumerate() {
            rules.extend(Rule::each(rule, nth)?);
        }
        fill::verify(&settings.fill)?;
        Ok(Self { rules, max_rejected: settings.max_rejected, fills: settings.fill })
    }

    fn holds(&self) -> bool {
        !self.fills.is_empty() || self.rules.iter().any(Rule::holds)
    }

    fn awaits(&self, columns: &Batch) -> bool {
        self.rules.iter().flat_map(|rule| &rule.columns).any(|name| columns.find(name).is_none())
    }

    fn process(
        &self,
        memory: &mut Vec<Memory>,
        rows: &Batch,
        tally: &mut Tally,
    ) -> Result<Option<Vec<Slot>>> {
        memory.resize_with(self.rules.len(), Memory::default);
        for (rule, memory) in self.rules.iter().zip(memory) {
            rule.apply(rows, memory, tally)?;
        }
        (!self.fills.is_empty()).then(|| fill::all(&self.fills, rows, tally)).transpose()
    }

    fn close(&self, memory: Vec<Memory>, _: &Batch, tally: &mut Tally) {
        self.rules.iter().zip(&memory).for_each(|(rule, memory)| rule.close(memory, tally));
        if let Some(excess) = excess(tally.rejected, tally.rows_in, self.max_rejected) {
            let (name, nth, action) = ("max_rejected", usize::MAX, Action::Stop);
            let reason = format!("too many rows are rejected: {excess}");
            let hint = "to deliver the others, and see these in `rejects`, raise `max_rejected`";
            tally.breach_whole(stages::Rule { name, nth, column: "", action }, reason, hint);
        }
    }
}

/// Words for a share, if it is above its limit.
fn excess(part: u64, whole: u64, limit: f64) -> Option<String> {
    let share = part as f64 / whole as f64;
    let percent = |share: f64| (share * 1e4).round() / 100.0;
    (share > limit)
        .then(|| format!("{part} of {whole} ({}%, over {}%)", percent(share), percent(limit)))
}

fn columns<'a>(rows: &'a Batch, names: &[String]) -> Result<Vec<&'a Column>> {
    names.iter().map(|name| cells::require(rows, name)).collect()
}

fn mistyped(column: &Column, wanted: &str) -> Problem {
    Problem::new("wrong-type", format!("column {:?} does not hold {wanted}", column.name))
        .hint("give it a `type` in a tidy step before this one")
}

/// With NaN where one is missing.
fn numbers(column: &Column, rows: usize) -> Result<Cow<'_, [f64]>> {
    let numbers = cells::magnitudes(column, rows).filter(|_| !cells::is_time(column));
    numbers.ok_or_else(|| mistyped(column, "numbers"))
}
