//! Making and reading columns: whole from a vector, or value by value with a [`Builder`].

use crate::{Column, Level, Shape, Value, Values};

impl Column {
    /// One value for each row, from a `Vec` of numbers or from [`Values`].
    pub fn new(name: impl Into<String>, values: impl Into<Values>) -> Self {
        Self {
            name: name.into(),
            unit: None,
            shape: Shape::Scalar,
            values: values.into(),
            present: None,
            properties: Vec::new(),
        }
    }

    /// One value for every row of the batch.
    pub fn constant<T: Value + ?Sized>(name: impl Into<String>, value: T::Item<'_>) -> Self {
        let mut builder = Builder::<T>::new(name);
        builder.push(value);
        Self { shape: Shape::Constant, ..builder.take() }
    }

    #[must_use]
    pub fn unit(self, unit: impl Into<String>) -> Self {
        Self { unit: Some(unit.into()), ..self }
    }

    /// Marks the column as saying where a row is (a time, an index), not what was measured.
    #[must_use]
    pub fn axis(mut self) -> Self {
        self.properties.push(("axis".into(), "true".into()));
        self
    }

    /// Groups the column's rows into lists; list `i` stops at row `ends[i]`.
    #[must_use]
    pub fn lists(mut self, ends: Vec<u32>) -> Self {
        let mut levels = vec![Level { ends, present: None }];
        if let Shape::Lists(inner) = self.shape {
            levels.extend(inner);
        }
        self.shape = Shape::Lists(levels);
        self
    }

    /// Lengthens a column of single values to `rows` with missing ones.
    #[must_use]
    pub fn padded(mut self, rows: usize) -> Self {
        let count = self.values.count().unwrap_or(rows);
        if count < rows {
            let present = self.present.get_or_insert_with(|| all_present(count));
            present.resize(rows.div_ceil(8), 0);
            self.values.fill_to(rows);
        }
        self
    }

    /// The value in a row of a column without lists; `None` if it is missing or of another type.
    pub fn get<T: Value + ?Sized>(&self, row: usize) -> Option<T::Item<'_>> {
        self.is_present(row).then(|| T::get(&self.values, self.index(row)))?
    }

    pub(crate) fn rows(&self) -> Option<usize> {
        match &self.shape {
            Shape::Scalar => self.values.count(),
            Shape::Constant => None,
            Shape::Lists(levels) => levels.first().map(|level| level.ends.len()),
        }
    }
}

fn all_present(count: usize) -> Vec<u8> {
    let mut bits = vec![0xFF; count / 8];
    if !count.is_multiple_of(8) {
        bits.push((1 << (count % 8)) - 1);
    }
    bits
}

/// Collects a column value by value.
pub struct Builder<T: Value + ?Sized> {
    template: Column,
    storage: T::Storage,
    /// Made when the first missing value comes.
    present: Option<Vec<u8>>,
    count: usize,
}

impl<T: Value + ?Sized> Builder<T> {
    pub fn new(name: impl Into<String>) -> Self {
        let template = Column::new(name, Values::Unknown);
        Self { template, storage: T::Storage::default(), present: None, count: 0 }
    }

    #[must_use]
    pub fn unit(self, unit: impl Into<String>) -> Self {
        Self { template: self.template.unit(unit), ..self }
    }

    pub fn push(&mut self, value: T::Item<'_>) {
        self.push_option(Some(value));
    }

    #[inline]
    pub fn push_option(&mut self, value: Option<T::Item<'_>>) {
        self.count_in(value.is_some(), 1);
        T::push(&mut self.storage, value.unwrap_or_default());
    }

    /// Adds one value, or a missing one, for each of so many rows.
    pub fn repeat(&mut self, value: Option<T::Item<'_>>, rows: usize) {
        self.count_in(value.is_some(), rows);
        T::repeat(&mut self.storage, value.unwrap_or_default(), rows);
    }

    #[inline]
    fn count_in(&mut self, present: bool, rows: usize) {
        if !present || self.present.is_some() {
            let bits = self.present.get_or_insert_with(|| all_present(self.count));
            for row in self.count..self.count + rows {
                if row % 8 == 0 {
                    bits.push(0);
                }
                bits[row / 8] |= u8::from(present) << (row % 8);
            }
        }
        self.count += rows;
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The values so far. The builder is then empty, ready for the next batch.
    pub fn take(&mut self) -> Column {
        self.count = 0;
        let values = T::wrap(std::mem::take(&mut self.storage));
        Column { values, present: self.present.take(), ..self.template.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_builder_remembers_which_values_are_missing() {
        for missing in 0..20 {
            let expected: Vec<_> = (0..20).map(|row| (row != missing).then_some(row)).collect();
            let mut builder = Builder::<i32>::new("n");
            expected.iter().for_each(|&value| builder.push_option(value));
            let column = builder.take();
            assert_eq!((0..20).map(|row| column.get::<i32>(row)).collect::<Vec<_>>(), expected);
            assert_eq!(builder.take().present, None);
        }
    }

    #[test]
    fn repeating_is_like_pushing_again_and_again() {
        let [mut repeated, mut pushed] = ["t"; 2].map(Builder::<str>::new);
        for (value, rows) in
            [(Some("abc"), 7), (Some("x"), 0), (None, 3), (Some(""), 2), (Some("de"), 16)]
        {
            repeated.repeat(value, rows);
            (0..rows).for_each(|_| pushed.push_option(value));
        }
        assert_eq!(repeated.take(), pushed.take());
    }

    #[test]
    fn padding_adds_missing_values() {
        for count in 0..18 {
            let column = Column::new("n", vec![1.5; count]).padded(17);
            let found: Vec<_> = (0..17).map(|row| column.get::<f64>(row)).collect();
            assert_eq!(found, (0..17).map(|row| (row < count).then_some(1.5)).collect::<Vec<_>>());
        }
    }
}
