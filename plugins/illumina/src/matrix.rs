//! The matrix form: a row for each SNP, a column for each sample, and cells like `AB` or `AB|0.87`.

use fieldlake_sdk::{Builder, Column, Output, Packed, Problem, Result, Values};
use sheets::{Grid, Row, Sheet};

use crate::alleles::{Alleles, Coding, FOREIGN, NO_CALL};
use crate::extras::Extra;
use crate::samples::Samples;
use crate::{BATCH_ROWS, Names, not_a_report, text};

/// The code of the problem that ends a scan early. It never leaves this file.
const DECIDED: &str = "decided";

struct Matrix<'a> {
    names: &'a Names,
    samples: Samples,
    alleles: Alleles,
    scores: Option<Extra>,
    snps: Builder<str>,
}

pub fn read(
    sheet: &mut dyn Sheet,
    names: &Names,
    declared: Option<Coding>,
    output: &mut Output,
) -> Result<Samples> {
    let mut samples = Samples::default();
    for (nth, id) in names.cells[1..].iter().enumerate() {
        if id.is_empty() || samples.place(id.as_bytes()) != nth {
            let why = format!("the sample {id:?} is nameless or named twice");
            let problem = not_a_report(&why).hint("give each sample an ID of its own");
            return Err(problem.at(format!("line {}, column {}", names.line, nth + 2)));
        }
    }
    let head = sheet.head();
    let scored = |row| head.cells(row).skip(1).any(|cell| cell.contains(&b'|'));
    let scores = names.below(head).iter().any(scored).then(|| Extra::new("gc_score"));
    let coding = match declared {
        None => is_ab(sheet, names)?.then_some(Coding::Ab),
        declared => declared,
    };
    let (alleles, snps) = (Alleles::new(coding), Builder::new("snp"));
    let mut matrix = Matrix { names, samples, alleles, scores, snps };
    sheet.scan(&mut |grid| {
        names.below(grid).iter().try_for_each(|row| {
            if matrix.snps.len() >= BATCH_ROWS {
                matrix.flush(output);
            }
            matrix.add(grid, row)
        })
    })?;
    matrix.flush(output);
    Ok(matrix.samples)
}

/// Whether the first allele other than A is B. It is nearly always in the first row.
fn is_ab(sheet: &mut dyn Sheet, names: &Names) -> Result<bool> {
    let mut first = None;
    let scanned = sheet.scan(&mut |grid| {
        let cells = names.below(grid).iter().flat_map(|row| grid.cells(row).skip(1));
        let mut letters = cells.flat_map(|cell| cell.iter().take(2)).map(u8::to_ascii_uppercase);
        first = letters.find(|letter| b"BCGTID".contains(letter));
        first.map_or(Ok(()), |_| Err(Problem::new(DECIDED, "")))
    });
    match scanned {
        Err(problem) if problem.code != DECIDED => Err(problem),
        _ => Ok(first == Some(b'B')),
    }
}

impl Matrix<'_> {
    fn add(&mut self, grid: &Grid, row: &Row) -> Result<()> {
        self.names.check_width(grid, row)?;
        let snp = text(grid.cell(row, 0));
        if snp.is_empty() {
            return Err(self.names.wrong(grid, row, 0, "a SNP's name"));
        }
        self.snps.repeat(Some(snp), self.samples.all.len());
        for (sample, column) in self.samples.all.iter_mut().zip(1..) {
            let (pair, score): (_, &[u8]) = match *grid.cell(row, column) {
                [one, other] => ([one, other], b""),
                [one, other, b'|', ref score @ ..] if self.scores.is_some() => {
                    ([one, other], score)
                }
                [] | [b'-'] => (*b"--", b""),
                _ => (*b"??", b""),
            };
            let [one, other] = pair.map(|byte| self.alleles.letter(byte));
            if one == FOREIGN || other == FOREIGN {
                let expected = format!("two alleles, each {}", self.alleles.expected());
                let problem = self.names.wrong(grid, row, column, &expected);
                return Err(problem.hint("a matrix has one coding; check `coding`, if it is set"));
            }
            if self.scores.as_mut().is_some_and(|scores| !scores.push(score)) {
                return Err(self.names.wrong(grid, row, column, "a number after the bar"));
            }
            self.alleles.letters[0].push(one);
            self.alleles.letters[1].push(other);
            sample.snps += 1;
            sample.called += i64::from((one != NO_CALL) & (other != NO_CALL));
        }
        Ok(())
    }

    fn flush(&mut self, output: &mut Output) {
        let mut once = Packed::default();
        self.samples.all.iter().for_each(|sample| once.push(sample.id.as_bytes()));
        let times = self.snps.len() / once.ends.len();
        let mut ends = Vec::with_capacity(self.snps.len());
        for before in (0..times).map(|nth| (nth * once.bytes.len()) as u32) {
            ends.extend(once.ends.iter().map(|end| before + end));
        }
        let ids =
            Column::new("sample", Values::Text(Packed { bytes: once.bytes.repeat(times), ends }));
        let rest = self.alleles.take().into_iter().chain(self.scores.as_mut().map(Extra::take));
        output.emit("", [ids.axis(), self.snps.take().axis()].into_iter().chain(rest));
    }
}
