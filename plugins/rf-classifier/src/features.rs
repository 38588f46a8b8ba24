//! Feature columns as a matrix of numbers, for training and for predicting alike.

use fieldlake_sdk::{Batch, Column, Problem, Result, Shape, Values};
use ndarray::{Array2, ArrayView1, s};

/// The first so many rows, with NaN where one is missing and booleans as 0 and 1.
pub fn numbers(column: &Column, rows: usize) -> Option<Vec<f64>> {
    match (&column.values, &column.shape) {
        (Values::Boolean(_), Shape::Scalar | Shape::Constant) => {
            Some((0..rows).map(|row| column.get::<bool>(row).map_or(f64::NAN, f64::from)).collect())
        }
        _ => column.numbers(rows).map(Into::into),
    }
}

fn not_numbers(column: &Column) -> Problem {
    let (found, hint) = match (&column.values, &column.shape) {
        (_, Shape::Lists(_)) => ("lists", "summarise each list in SQL"),
        (Values::Text(_), _) => (
            "text",
            "in SQL, CAST numbers that were read as text, and give each category a column, as in `line = 'a' AS line_a`",
        ),
        (Values::Binary(_), _) => ("bytes", "leave it out of `features`"),
        _ => ("dates or times", "turn them into numbers in SQL, such as an age in days"),
    };
    let message = format!("the feature {:?} holds {found}, not numbers or booleans", column.name);
    Problem::new("bad-feature", message).hint(hint)
}

/// A row for each row of the batches, and a column for each name.
pub fn read(batches: &[Batch], names: &[String]) -> Result<Array2<f64>> {
    let rows = batches.iter().map(|batch| batch.rows as usize).sum();
    let mut matrix = Array2::from_elem((rows, names.len()), f64::NAN);
    let mut start = 0;
    for batch in batches {
        let rows = batch.rows as usize;
        for (feature, name) in names.iter().enumerate() {
            let Some(column) = batch.column(name) else { continue };
            let values = numbers(column, rows).ok_or_else(|| not_numbers(column))?;
            matrix.slice_mut(s![start..start + rows, feature]).assign(&ArrayView1::from(&values));
        }
        start += rows;
    }
    Ok(matrix)
}

/// For each row, whether every feature is present and finite.
pub fn complete(matrix: &Array2<f64>) -> Vec<bool> {
    matrix.rows().into_iter().map(|row| row.iter().all(|value| value.is_finite())).collect()
}

/// The numbers of the rows that are marked.
pub fn chosen(marks: &[bool]) -> Vec<usize> {
    (0..marks.len()).filter(|&row| marks[row]).collect()
}
