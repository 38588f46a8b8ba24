//! Each column's type, decimal mark and date order, from the surveys of all columns.

use fieldlake_sdk::{Output, Problem, Result};

use super::header::Field;
use super::survey::{Count, Example, Survey};
use crate::value::{Mark, Order, Type};

#[derive(Clone, Copy)]
pub struct Choice {
    /// `None` if all values are missing.
    pub kind: Option<Type>,
    /// Where it matters.
    pub mark: Option<Mark>,
    pub order: Option<Order>,
    /// Whether its words are all codes of two capitals.
    pub codes: bool,
    pub nanoseconds: bool,
}

/// What the columns that leave no doubt say about the file.
pub struct Customs {
    /// For each [`Mark`], whether some column has it.
    marks: [bool; 2],
    commas_part_fields: bool,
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

fn at(example: &Example, field: &Field) -> String {
    format!("line {}, column {:?}", example.line, field.name)
}

impl Customs {
    pub fn new(surveys: &[Survey], commas_part_fields: bool) -> Self {
        let (mut marks, mut orders) = ([false; 2], [[true; 3]; 3]);
        for survey in surveys.iter().filter(|it| is_pure(it) && it.declared != Some(Type::Text)) {
            match survey.readings {
                [Some(_), None] if survey.marked.is_some() => marks[0] = true,
                [None, Some(_)] if survey.marked.is_some() => marks[1] = true,
                _ => {}
            }
            if let Some(nth) = PUNCTUATION.iter().position(|&it| Some(it) == survey.punctuation) {
                orders[nth] =
                    std::array::from_fn(|order| orders[nth][order] && survey.orders[order]);
            }
        }
        Self { marks, commas_part_fields, orders }
    }

    pub fn choose(&self, survey: &Survey, field: &Field, output: &mut Output) -> Result<Choice> {
        let codes = survey.words.count > 0 && !survey.prose;
        let mut choice =
            Choice { kind: survey.declared, mark: None, order: None, codes, nanoseconds: false };
        let found = |sort: &Count| survey.declared.is_none() && sort.count > 0;
        if survey.declared.is_none() && !is_pure(survey) {
            warn_of_mixture(survey, field, output);
            choice.kind = Some(Type::Text);
        } else if found(&survey.numbers) || survey.declared.is_some_and(Type::is_number) {
            choice.mark = self.mark(survey, field)?;
            let reading = survey.readings.iter().flatten().next().copied();
            let reading = choice.mark.map_or(reading, |mark| survey.readings[mark as usize]);
            let reading = reading.unwrap_or_default();
            let listing =
                self.commas_part_fields && self.marks[0] && choice.mark == Some(Mark::Comma);
            choice.kind = survey.declared.or(Some(match () {
                // Beside decimal points, "1,2" is as likely a list as a number.
                () if listing => Type::Text,
                () if reading.fraction => Type::Float64,
                () if reading.identifier => Type::Text,
                // An int64 would clash with the next file's fractions, and 14 digits are exact.
                () if reading.beyond_int32 => Type::Float64,
                () => Type::Int32,
            }));
            choice.mark = choice.mark.filter(|_| choice.kind != Some(Type::Text));
        } else if found(&survey.stamps) || survey.declared.is_some_and(Type::is_dated) {
            choice.order = self.order(survey, field)?;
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
        let (example, readings) = match (&survey.marked, survey.readings) {
            (_, [Some(_), None]) => return Ok(Some(Mark::Point)),
            (_, [None, Some(_)]) => return Ok(Some(Mark::Comma)),
            (Some(example), readings) => (example, readings),
            (None, _) => return Ok(None),
        };
        match self.marks {
            [true, false] => Ok(Some(Mark::Point)),
            [true, true] if self.commas_part_fields => Ok(Some(Mark::Point)),
            [false, true] if !(self.commas_part_fields && example.quoted.contains('.')) => {
                Ok(Some(Mark::Comma))
            }
            // Those who group thousands with points part their fields with semicolons.
            [false, false]
                if self.commas_part_fields && readings[0].is_some_and(|it| it.fraction) =>
            {
                Ok(Some(Mark::Point))
            }
            _ => {
                let message = format!(
                    "{} may have three decimals or be in the thousands, and the file does not tell",
                    example.quoted
                );
                Err(Problem::new("ambiguous-number", message)
                    .at(at(example, field))
                    .hint("set `decimal` to the file's decimal mark: \".\" or \",\""))
            }
        }
    }

    fn order(&self, survey: &Survey, field: &Field) -> Result<Option<Order>> {
        let Some(nth) = PUNCTUATION.iter().position(|&it| Some(it) == survey.punctuation) else {
            return Ok(None);
        };
        let shared: [bool; 3] = std::array::from_fn(|it| survey.orders[it] && self.orders[nth][it]);
        let fits = if shared == [false; 3] { survey.orders } else { shared };
        let mut orders = Order::ALL.into_iter().filter(|&order| fits[order as usize]);
        let disputed = (0..3).filter(|nth| fits[(nth + 1) % 3] && fits[(nth + 2) % 3]);
        let Some(example) = disputed.filter_map(|nth| survey.disputes[nth].as_ref()).next() else {
            return Ok(orders.next());
        };
        let message = format!("the file does not tell which part of {} is the day", example.quoted);
        let orders = orders.map(Order::name).collect::<Vec<_>>().join(" or ");
        Err(Problem::new("ambiguous-date", message).at(at(example, field)).hint(format!(
            "set `date_order` to {orders}; if these are not dates, make the column text in `types`"
        )))
    }
}

/// A few odd values have cost a column its type.
fn warn_of_mixture(survey: &Survey, field: &Field, output: &mut Output) {
    let mut sorts = sorts(survey);
    sorts.sort_by_key(|(sort, _)| std::cmp::Reverse(sort.count));
    let [(most, name), others @ ..] = sorts;
    let odd = others.iter().filter_map(|(sort, _)| sort.first.as_ref()).min_by_key(|it| it.line);
    if let Some(odd) = odd.filter(|_| !std::ptr::eq(most, &survey.words)) {
        let message = format!(
            "{} does not read like the column's {name}, so all are kept as text",
            odd.quoted
        );
        output.warn(Problem::new("mixed-column", message).at(at(odd, field)).hint(
            "if it means missing, list it in `nulls`; if the column is text, say so in `types`",
        ));
    }
}
