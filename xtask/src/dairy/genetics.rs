//! The laboratory's files for twelve cows: an Illumina FinalReport and a Zoetis trait report.

use fastrand::Rng;

use super::herd::{Animal, REUSED};
use super::{Files, noise, spelled};

const SNPS: usize = 50;

fn final_report(cows: &[&Animal], rng: &mut Rng) -> String {
    let samples = cows.len();
    let mut text = format!(
        "[Header]\nGSGT Version\t2.0.4\nProcessing Date\t10/30/2025 3:19 PM\nContent\t\tsynthetic.bpm\n\
        Num SNPs\t{SNPS}\nTotal SNPs\t{SNPS}\nNum Samples\t{samples}\nTotal Samples\t{samples}\n\
        [Data]\nSNP Name\tSample ID\tAllele1 - AB\tAllele2 - AB\tGC Score\n"
    );
    let shares_of_b: Vec<f64> = (0..SNPS).map(|_| 0.1 + 0.8 * rng.f64()).collect();
    for cow in cows {
        // One tube has only a farm number on it, and two cows have had that number.
        let sample = if cow.number == REUSED { u64::from(REUSED) } else { cow.tag };
        for (snp, share) in (1..).zip(&shares_of_b) {
            let copies = usize::from(rng.f64() < *share) + usize::from(rng.f64() < *share);
            let (alleles, score) = match rng.u32(..60) {
                0 => ("-\t-", 0.0),
                _ => (["A\tA", "A\tB", "B\tB"][copies], 0.7 + 0.25 * rng.f64()),
            };
            text += &format!("SYNTHETIC-{snp:03}\t{sample}\t{alleles}\t{score:.4}\n");
        }
    }
    text
}

fn traits(cows: &[&Animal], rng: &mut Rng) -> String {
    let mut text =
        "Animal ID,Official ID,Sex,Birth Date,Breed,TPI,NM$,MILK,FAT,PROT,SCS,DPR,PL\r\n"
            .to_owned();
    let traits = [(2500., 150., 0), (500., 180., 0), (400., 500., 0), (45., 20., 0), (28., 12., 0)]
        .into_iter()
        .chain([(2.9, 0.12, 2), (0.0, 1.2, 1), (2.5, 1.4, 1)]);
    for cow in cows {
        // This one has been through a spreadsheet.
        let tag = if cow.number == 8 { "8.40003E+14".into() } else { cow.tag.to_string() };
        text += &format!("{},{tag},F,{},HO", cow.number, spelled(cow.born, "%-m/%-d/%Y"));
        for (mean, spread, decimals) in traits.clone() {
            text += &format!(",{:.decimals$}", mean + spread * noise(rng));
        }
        text += "\r\n";
    }
    text
}

pub fn write(herd: &[Animal], rng: &mut Rng, files: &mut Files) {
    let cows: Vec<_> = herd.iter().filter(|cow| cow.number <= 12 && cow.sold.is_none()).collect();
    files.add("genetics/synthetic_FinalReport.txt".into(), final_report(&cows, rng));
    files.add("genetics/zoetis_2025-11.csv".into(), traits(&cows, rng));
}
