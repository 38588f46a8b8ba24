//! The values that a label takes, and how they are named in columns.

use fieldlake_sdk::{Builder, Column, Key, Problem, Result, Value, Values, same_name};
use serde::{Deserialize, Serialize};

/// A tree holds a class in one byte.
pub const MAX_CLASSES: usize = 256;

/// In ascending order. Everywhere else, a class is its index here.
#[derive(Serialize, Deserialize)]
pub enum Classes {
    Booleans(Vec<bool>),
    Integers(Vec<i64>),
    Texts(Vec<String>),
}

fn whole(key: Key) -> Option<i64> {
    match key {
        Key::Integer(value) => value.try_into().ok(),
        _ => (key.float().filter(|value| value.fract() == 0.0)? as i128).try_into().ok(),
    }
}

impl Classes {
    /// From the different values of the column `label`, sorted.
    pub fn new(label: &Column, keys: &[Key]) -> Result<Self> {
        let refusal = |reason: String| {
            Problem::new("bad-label", format!("the label {:?} {reason}", label.name)).hint(
                "a classifier learns classes; make them from a measurement in SQL, as in `weight > 20 AS heavy`",
            )
        };
        let number = |&key| {
            whole(key).ok_or_else(|| refusal(format!("holds {key}, which is no whole number")))
        };
        let classes = match label.values {
            Values::Boolean(_) => {
                Self::Booleans(keys.iter().map(|&key| key == Key::Boolean(true)).collect())
            }
            Values::Text(_) => Self::Texts(keys.iter().map(Key::to_string).collect()),
            _ if label.numbers(0).is_some() => {
                Self::Integers(keys.iter().map(number).collect::<Result<_>>()?)
            }
            _ => return Err(refusal("must hold booleans, whole numbers or text".into())),
        };
        match keys.len() {
            ..=MAX_CLASSES => Ok(classes),
            count => Err(refusal(format!("has {count} classes, and the most is {MAX_CLASSES}"))),
        }
    }

    pub fn names(&self) -> Vec<String> {
        match self {
            Self::Booleans(values) => values.iter().map(bool::to_string).collect(),
            Self::Integers(values) => values.iter().map(i64::to_string).collect(),
            Self::Texts(values) => values.clone(),
        }
    }

    /// The name of each class's probability column. They differ in more than punctuation.
    pub fn headers(&self) -> Vec<String> {
        let mut headers: Vec<String> = Vec::new();
        for name in self.names() {
            let name = name.strip_prefix('-').map_or(name.clone(), |rest| format!("minus {rest}"));
            let name = format!("probability {name}").to_lowercase();
            let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            let plain = words.collect::<Vec<_>>().join("_");
            let mut header = plain.clone();
            for number in 2.. {
                if !headers.iter().any(|taken| same_name(taken, &header)) {
                    break;
                }
                header = format!("{plain}_{number}");
            }
            headers.push(header);
        }
        headers
    }

    /// A column of these classes, of the label's kind.
    pub fn column(&self, name: &str, classes: impl Iterator<Item = Option<usize>>) -> Column {
        match self {
            Self::Booleans(all) => column::<bool>(name, classes.map(|class| Some(all[class?]))),
            Self::Integers(all) => column::<i64>(name, classes.map(|class| Some(all[class?]))),
            Self::Texts(all) => column::<str>(name, classes.map(|class| Some(&*all[class?]))),
        }
    }
}

pub fn column<'a, T: Value + ?Sized>(
    name: &str,
    values: impl Iterator<Item = Option<T::Item<'a>>>,
) -> Column {
    let mut builder = Builder::<T>::new(name);
    values.for_each(|value| builder.push_option(value));
    builder.take()
}
