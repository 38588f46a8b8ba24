//! The long form: a row for each SNP and sample, with a pair of columns for each coding.

use fieldlake_sdk::{Builder, Column, Output, Packed, Problem, Result, Values};
use sheets::{Grid, Row, Sheet};

use crate::alleles::{Alleles, Coding, FOREIGN, NO_CALL};
use crate::extras::{Extra, column_name};
use crate::samples::Samples;
use crate::{BATCH_ROWS, Names, not_a_report};

struct Long<'a> {
    names: &'a Names,
    snp_column: usize,
    sample_column: usize,
    codings: Vec<([usize; 2], Alleles)>,
    extras: Vec<(usize, Extra)>,
    snps: Packed,
    ids: Builder<str>,
    samples: Samples,
    /// The latest sample's place, and its rows that are not yet in `ids`.
    run: (usize, usize),
}

pub fn read(sheet: &mut dyn Sheet, names: &Names, output: &mut Output) -> Result<Samples> {
    let mut long =
        Long::new(names).map_err(|problem| problem.at(format!("line {}", names.line)))?;
    sheet.scan(&mut |grid| {
        names.below(grid).iter().try_for_each(|row| {
            if long.snps.ends.len() >= BATCH_ROWS {
                long.flush(output);
            }
            long.add(grid, row)
        })
    })?;
    long.flush(output);
    Ok(long.samples)
}

impl<'a> Long<'a> {
    fn new(names: &'a Names) -> Result<Self> {
        let lacks = |name: &str| not_a_report(&format!("it has no column {name:?}"));
        let snp_column = names.find("SNP Name").ok_or_else(|| lacks("SNP Name"))?;
        let sample_column = names.find("Sample ID").or_else(|| names.find("Sample Name"));
        let sample_column = sample_column.ok_or_else(|| lacks("Sample ID"))?;
        let (mut used, mut codings) = (vec![snp_column, sample_column], Vec::new());
        let mut taken = ["sample", "snp", "b_dosage"].map(String::from).to_vec();
        for coding in Coding::ALL {
            let pair = [1, 2].map(|nth| format!("allele{nth}_{}", coding.name()));
            match pair.each_ref().map(|name| names.find(name)) {
                [None, None] => continue,
                [Some(one), Some(other)] => {
                    used.extend([one, other]);
                    codings.push(([one, other], Alleles::new(Some(coding))));
                }
                _ => return Err(not_a_report(&format!("only one allele is {}", coding.name()))),
            }
            taken.extend(pair);
        }
        if codings.is_empty() {
            return Err(not_a_report("it has no columns like \"Allele1 - AB\""));
        }
        let mut extras = Vec::new();
        for (column, cell) in names.cells.iter().enumerate().filter(|it| !used.contains(&it.0)) {
            let name = Some(column_name(cell)).filter(|it| !it.is_empty() && !taken.contains(it));
            let name = name.unwrap_or_else(|| format!("column_{}", column + 1));
            extras.push((column, Extra::new(&name)));
            taken.push(name);
        }
        let (snps, samples, run) = Default::default();
        let ids = Builder::new("sample");
        Ok(Self { names, snp_column, sample_column, codings, extras, snps, ids, samples, run })
    }

    #[inline]
    fn add(&mut self, grid: &Grid, row: &Row) -> Result<()> {
        self.names.check_width(grid, row)?;
        let wrong =
            |column, expected: &str| -> Problem { self.names.wrong(grid, row, column, expected) };
        let (snp, id) = (grid.cell(row, self.snp_column), grid.cell(row, self.sample_column));
        if snp.is_empty() || id.is_empty() {
            return Err(wrong(
                if id.is_empty() { self.sample_column } else { self.snp_column },
                "a name",
            ));
        }
        let mut called = false;
        for (columns, alleles) in &mut self.codings {
            let mut both = true;
            for (nth, &column) in columns.iter().enumerate() {
                let letter = match *grid.cell(row, column) {
                    [] => NO_CALL,
                    [byte] => alleles.letter(byte),
                    _ => FOREIGN,
                };
                if letter == FOREIGN {
                    return Err(wrong(column, alleles.expected()));
                }
                alleles.letters[nth].push(letter);
                both &= letter != NO_CALL;
            }
            called |= both;
        }
        for (column, extra) in &mut self.extras {
            if !extra.push(grid.cell(row, *column)) {
                return Err(wrong(*column, "a number"));
            }
        }
        self.snps.push(snp);
        if self.samples.all.get(self.run.0).is_none_or(|sample| sample.id.as_bytes() != id) {
            self.end_run();
            self.run.0 = self.samples.place(id);
        }
        self.run.1 += 1;
        let sample = &mut self.samples.all[self.run.0];
        sample.snps += 1;
        sample.called += i64::from(called);
        Ok(())
    }

    fn end_run(&mut self) {
        if let Some(sample) = self.samples.all.get(self.run.0) {
            self.ids.repeat(Some(&sample.id), std::mem::take(&mut self.run.1));
        }
    }

    fn flush(&mut self, output: &mut Output) {
        self.end_run();
        let snps = Column::new("snp", Values::Text(std::mem::take(&mut self.snps)));
        let alleles = self.codings.iter_mut().flat_map(|(_, alleles)| alleles.take());
        let extras = self.extras.iter_mut().map(|(_, extra)| extra.take());
        output.emit(
            "",
            [self.ids.take().axis(), snps.axis()].into_iter().chain(alleles).chain(extras),
        );
    }
}
