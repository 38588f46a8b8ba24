//! The samples of a report, and how many of their SNPs were called.

use std::collections::BTreeMap;

use fieldlake_sdk::{Builder, Column, Heading, Output, Role};

pub struct Sample {
    pub id: String,
    pub snps: i64,
    pub called: i64,
}

/// In the order that they first appear.
#[derive(Default)]
pub struct Samples {
    pub all: Vec<Sample>,
    places: BTreeMap<Vec<u8>, usize>,
}

impl Samples {
    /// Its place in `all`, where it is added if it is new.
    pub fn place(&mut self, id: &[u8]) -> usize {
        if let Some(&place) = self.places.get(id) {
            return place;
        }
        self.places.insert(id.into(), self.all.len());
        self.all.push(Sample { id: crate::text(id).into(), snps: 0, called: 0 });
        self.all.len() - 1
    }

    pub fn emit(&self, output: &mut Output) {
        let (mut ids, mut rates) =
            (Builder::<str>::new("sample"), Builder::<f64>::new("call_rate"));
        for Sample { id, snps, called } in &self.all {
            ids.push(id);
            rates.push_option((*snps > 0).then(|| *called as f64 / *snps as f64));
        }
        let snps = Column::new("snps", self.all.iter().map(|it| it.snps).collect::<Vec<_>>());
        let called = Column::new("called", self.all.iter().map(|it| it.called).collect::<Vec<_>>());
        output.declare(Heading::new("samples", Role::Side));
        output.emit("samples", [ids.take().axis(), snps, called, rates.take()]);
    }
}
