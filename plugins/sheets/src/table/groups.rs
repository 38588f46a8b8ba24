//! A header of two rows: names of groups, each above the names of several columns.

use std::collections::HashMap;

use crate::sheet::{Grid, Row, Span};

pub struct Groups<'a> {
    upper: Vec<&'a [u8]>,
    lower: Vec<&'a [u8]>,
    /// For each column, the one that has its group's name.
    heads: Vec<Option<usize>>,
    repeated: Vec<bool>,
}

impl<'a> Groups<'a> {
    pub fn new(grid: &'a Grid, spans: &[Span], above: &Row, below: &Row) -> Self {
        let width = above.width.max(below.width) as usize;
        let [upper, lower] = [above, below]
            .map(|row| (0..width).map(|column| grid.cell(row, column)).collect::<Vec<_>>());
        let mut counts = HashMap::<_, usize>::new();
        lower.iter().for_each(|&name| *counts.entry(name).or_default() += 1);
        let repeated: Vec<bool> = lower.iter().map(|it| !it.is_empty() && counts[it] > 1).collect();
        let spans: Vec<_> = spans.iter().filter(|span| span.line == above.line).collect();
        let mut heads: Vec<Option<usize>> = Vec::new();
        for column in 0..width {
            let open = heads.last().copied().flatten();
            heads.push(match open {
                _ if lower[column].is_empty() => None,
                Some(head) if upper[column] == upper[head] => open,
                _ if !upper[column].is_empty() => Some(column),
                // A workbook tells how far a group reaches.
                Some(head) if !spans.is_empty() => open.filter(|_| {
                    spans
                        .iter()
                        .any(|it| *it.columns.start() == head && *it.columns.end() >= column)
                }),
                // Text does not, but after `LF RF LR RR`, a name that no other group has is alone.
                _ => open.filter(|&head| repeated[column] || !repeated[head]),
            });
        }
        Self { upper, lower, heads, repeated }
    }

    /// Whether a column shares its group with another.
    pub fn is_grouped(&self, column: usize) -> bool {
        let head = |column: usize| self.heads.get(column).copied().flatten();
        head(column).is_some_and(|head_column| head(head_column + 1) == Some(head_column))
    }

    /// Whether the lower row needs the upper, for names that it repeats or lacks. A title does not
    /// supply those.
    pub fn are_needed(&self) -> bool {
        let columns = || 0..self.lower.len();
        let lacks = |column: usize| self.lower[column].is_empty() && !self.upper[column].is_empty();
        let mut names = self.names();
        names.retain(|name| !name.is_empty());
        names.sort_unstable();
        columns().any(|column| self.repeated[column] || lacks(column))
            && columns().all(|column| !self.repeated[column] || self.is_grouped(column))
            && !self.upper.iter().any(|name| name.ends_with(b":"))
            && names.windows(2).all(|pair| pair[0] != pair[1])
    }

    pub fn names(&self) -> Vec<Vec<u8>> {
        let name = |column: usize| match (self.heads[column], self.lower[column]) {
            (Some(head), own) if self.upper[head] != own => [self.upper[head], own].join(&b' '),
            (_, []) => self.upper[column].into(),
            (_, own) => own.into(),
        };
        (0..self.lower.len()).map(name).collect()
    }
}
