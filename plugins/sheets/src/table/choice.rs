//! Each column's type, decimal mark and date order, from the surveys of all columns.

use fieldlake_sdk::{Output, Problem, Result};

use super::Table;
use super::header::Field;
use super::survey::{Count, Example, Survey};
use crate::sheet::Form;
use crate::value::{Mark, Order, Type};

#[derive(Clone, Copy, Default)]
pub struct Choice {
    /// `None` if all values are missing.
    pub kind: Option<Type>,
    /// Where it matters.
    pub mark: Option<Mark>,
    pub order: Option<Order>,
    /// Whether no other order fits.
    pub only_order: bool,
    /// Whether its ISO dates have day and month exchanged.
    pub swapped: bool,
    /// Whether it is text for holding identifiers that are whole numbers.
    pub identifier: bool,
    /// Whether its words are all codes of two capitals.
    pub codes: bool,
    pub nanoseconds: bool,
}

/// What the columns that leave no doubt say about the file.
pub struct Customs<'a> {
    table: &'a Table<'a>,
    /// For each [`Mark`], whether some column has it.
    marks: [bool; 2],
    /// For each [`Mark`], whether such a column has that character, in either role.
    characters: [bool; 2],
    /// The mark that goes with the format: a point with commas between fields and with typed
    /// numbers, a comma with semicolons.
    usual: Option<Mark>,
    /// For each of [`PUNCTUATION`], the orders that all columns of such dates fit.
    orders: [[bool; 3]; 3],
}

const PUNCTUATION: [u8; 3] = *b"-/.";

fn sorts(survey: &Survey) -> [(&Count, &'static str); 5] {
    [
        (&survey.numbers, "numbers"),
        (&survey.stamps, "dates"),
        (&survey.clocks, "times of day"),
        (&survey.booleans, "booleans"),
        (&survey.words, "words"),
    ]
}

fn is_pure(survey: &Survey) -> bool {
    sorts(survey).iter().filter(|(sort, _)| sort.count > 0).count() <= 1
}

impl<'a> Customs<'a> {
    fn at(&self, example: &Example, field: &Field) -> String {
        format!("{}, column {:?}", self.table.at(example.line), field.name)
    }

    pub(super) fn new(surveys: &[Survey], table: &'a Table, separator: Option<&str>) -> Self {
        let usual = match separator {
            None | Some(",") => Some(Mark::Point),
            Some(";") => Some(Mark::Comma),
            Some(_) => None,
        };
        let mut characters = [false; 2];
        let (mut marks, mut orders) = ([false; 2], [[true; 3]; 3]);
        for survey in surveys.iter().filter(|it| is_pure(it) && it.declared != Some(Type::Text)) {
            if let [Some(_), None] | [None, Some(_)] = survey.readings
                && survey.marked.is_some()
            {
                marks[usize::from(survey.readings[1].is_some())] = true;
                characters = [0, 1].map(|nth| characters[nth] || survey.characters[nth]);
            }
            if let Some(nth) = PUNCTUATION.iter().position(|&it| Some(it) == survey.punctuation) {
                orders[nth] =
                    std::array::from_fn(|order| orders[nth][order] && survey.orders[order]);
            }
        }
        Self { table, marks, characters, usual, orders }
    }

    pub fn choose(&self, survey: &Survey, field: &Field, output: &mut Output) -> Result<Choice> {
        let codes = survey.words.count > 0 && !survey.prose;
        let mut choice = Choice { kind: survey.declared, codes, ..Choice::default() };
        let found = |sort: &Count| survey.declared.is_none() && sort.count > 0;
        if survey.declared.is_none() && !is_pure(survey) {
            self.warn_of_mixture(survey, field, output);
            choice.kind = Some(Type::Text);
        } else if found(&survey.numbers) || survey.declared.is_some_and(Type::is_number) {
            choice.mark = self.mark(survey, field)?;
            let reading = survey.readings.iter().flatten().next().copied();
            let reading = choice.mark.map_or(reading, |mark| survey.readings[mark as usize]);
            let reading = reading.unwrap_or_default();
            let listing = self.table.form == Form::Delimited
                && self.usual == Some(Mark::Point)
                && self.marks[0]
                && choice.mark == Some(Mark::Comma);
            let identifier = reading.identifier || field.identifier;
            choice.identifier = identifier && !reading.fraction;
            choice.kind = survey.declared.or(Some(match () {
                // Beside decimal points, "1,2" is as likely a list as a number.
                () if listing => Type::Text,
                () if reading.fraction => Type::Float64,
                () if identifier => Type::Text,
                // An int64 would clash with the next file's fractions, and 14 digits are exact.
                () if reading.beyond_int32 => Type::Float64,
                () => Type::Int32,
            }));
            choice.mark = choice.mark.filter(|_| choice.kind != Some(Type::Text));
        } else if found(&survey.stamps) || survey.declared.is_some_and(Type::is_dated) {
            (choice.order, choice.only_order) = self.order(survey, field)?;
            choice.swapped = self.swapped(survey, field)?;
            choice.kind = survey.declared.or(Some(match (survey.timed, survey.zoned) {
                (false, _) => Type::Date,
                (true, Some(true)) => Type::Instant,
                (true, _) => Type::LocalTime,
            }));
            choice.nanoseconds = survey.nanoseconds;
        } else if found(&survey.clocks) {
            choice.kind = Some(Type::Clock);
        } else if found(&survey.booleans) {
            choice.kind = Some(Type::Boolean);
        } else if found(&survey.words) {
            choice.kind = Some(Type::Text);
        }
        Ok(choice)
    }

    fn mark(&self, survey: &Survey, field: &Field) -> Result<Option<Mark>> {
        // A typed number's point is a decimal mark, whatever the texts around it have.
        let maybe_typed = self.table.form != Form::Delimited
            && self.table.settings.decimal.is_none()
            && survey.characters[0];
        let (example, doubt) = match (&survey.marked, survey.readings) {
            (_, [Some(_), None]) => return Ok(Some(Mark::Point)),
            (Some(example), [None, Some(_)]) if maybe_typed => {
                (example, "is among numbers with points and decimal commas")
            }
            (_, [None, Some(_)]) => return Ok(Some(Mark::Comma)),
            (None, _) => return Ok(None),
            (Some(example), _) => match self.settle(survey) {
                None => (example, "may have three decimals or be in the thousands"),
                mark => return Ok(mark),
            },
        };
        let message =
            format!("{} {doubt}, and the file does not tell which mark is meant", example.quoted);
        Err(Problem::new("ambiguous-number", message)
            .at(self.at(example, field))
            .hint("set `decimal` to the file's decimal mark: \".\" or \",\""))
    }

    /// The mark of a column whose numbers all read in two ways, as `18.936` does.
    ///
    /// That other columns have commas tells nothing of this one's points, since a file may mix
    /// conventions. So they must have the same character, and neither they nor the format may
    /// speak for the other mark.
    fn settle(&self, survey: &Survey) -> Option<Mark> {
        let shown = [0, 1].iter().all(|&nth| self.characters[nth] || !survey.characters[nth]);
        let only_points = survey.characters == [true, false];
        match (self.marks, self.usual) {
            // Programs write so, and those who group thousands with points use semicolons.
            ([_, false], Some(Mark::Point)) if only_points => Some(Mark::Point),
            ([true, false], Some(Mark::Point) | None) if shown => Some(Mark::Point),
            ([false, true], Some(Mark::Comma) | None) if shown => Some(Mark::Comma),
            _ => None,
        }
    }

    /// Excel makes dates of the texts that fit its own order, rightly or not, and leaves the rest.
    fn swapped(&self, survey: &Survey, field: &Field) -> Result<bool> {
        let mixed = self.table.form == Form::Workbook && survey.punctuation.is_some();
        let Some(example) = survey.swappable.as_ref().filter(|_| mixed && !survey.unswapped) else {
            return Ok(false);
        };
        self.table.settings.swapped_dates.ok_or_else(|| {
            let message = format!(
                "Excel may have exchanged day and month in {}: the column has date cells up to \
                 the 12th, and text for later days",
                example.quoted
            );
            Problem::new("swapped-dates", message).at(self.at(example, field)).hint(
                "set `swapped_dates` to true to change them back, or to false if they are right",
            )
        })
    }

    fn order(&self, survey: &Survey, field: &Field) -> Result<(Option<Order>, bool)> {
        let Some(nth) = PUNCTUATION.iter().position(|&it| Some(it) == survey.punctuation) else {
            return Ok((None, false));
        };
        let shared: [bool; 3] = std::array::from_fn(|it| survey.orders[it] && self.orders[nth][it]);
        let fits = if shared == [false; 3] { survey.orders } else { shared };
        let mut orders = Order::ALL.into_iter().filter(|&order| fits[order as usize]);
        let disputed = (0..3).filter(|nth| fits[(nth + 1) % 3] && fits[(nth + 2) % 3]);
        let Some(example) = disputed.filter_map(|nth| survey.disputes[nth].as_ref()).next() else {
            return Ok((orders.next(), orders.next().is_none()));
        };
        let message = format!("the file does not tell which part of {} is the day", example.quoted);
        let orders = orders.map(Order::name).collect::<Vec<_>>().join(" or ");
        Err(Problem::new("ambiguous-date", message).at(self.at(example, field)).hint(format!(
            "set `date_order` to {orders}; if these are not dates, make the column text in `types`"
        )))
    }

    /// A few odd values have cost a column its type.
    fn warn_of_mixture(&self, survey: &Survey, field: &Field, output: &mut Output) {
        let mut sorts = sorts(survey);
        sorts.sort_by_key(|(sort, _)| std::cmp::Reverse(sort.count));
        let [(most, name), others @ ..] = sorts;
        let odd =
            others.iter().filter_map(|(sort, _)| sort.first.as_ref()).min_by_key(|it| it.line);
        if let Some(odd) = odd.filter(|_| !std::ptr::eq(most, &survey.words)) {
            let message = format!(
                "{} does not read like the column's {name}, so all are kept as text",
                odd.quoted
            );
            output.warn(Problem::new("mixed-column", message).at(self.at(odd, field)).hint(
                "if it means missing, list it in `nulls`; if the column is text, say so in `types`",
            ));
        }
    }
}
