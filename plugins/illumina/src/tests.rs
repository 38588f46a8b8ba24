//! Synthetic reports.

use fieldlake_sdk::testing::{self, Recording};
use fieldlake_sdk::{Confidence, Decoder, Result};

use crate::{BATCH_ROWS, Illumina};

const HEADER: &str =
    "[Header]\nGSGT Version\t2.0.4\nContent\t\tchip.bpm\nNum SNPs\t2\nNum Samples\t2\n[Data]\n";
const LONG: &str = "SNP Name\tSample ID\tAllele1 - Top\tAllele2 - Top\tAllele1 - AB\tAllele2 - AB\tGC Score\tChr\tPosition\tSNP
s1\t007\tA\tA\tA\tA\t0.8125\tX\t1200\t[A/G]
s2\t007\t-\t-\t-\t-\tNaN\t1\t98000\t[A/C]
s1\t8\tA\tG\tA\tB\t0.5\tX\t1200\t[A/G]
s2\t8\tC\tC\tB\tB\t1\t1\t98000\t[A/C]
";
const MATRIX: &str = "\t007\t8\ns1\tAA\tAB\ns2\t--\tBB\n";

fn decode_with(data: &str, settings: &str) -> Result<Recording> {
    testing::decode::<Illumina>("report.txt", format!("{HEADER}{data}").as_bytes(), settings)
}

fn decode(data: &str) -> Result<Recording> {
    decode_with(data, "{}")
}

#[test]
fn a_long_report_keeps_each_coding_and_its_other_columns() {
    let output = decode(LONG).unwrap();
    assert_eq!(output.column::<str>("", "sample"), ["007", "007", "8", "8"].map(Some));
    assert_eq!(output.column::<str>("", "allele2_top"), [Some("A"), None, Some("G"), Some("C")]);
    assert_eq!(output.column::<i8>("", "b_dosage"), [Some(0), None, Some(1), Some(2)]);
    assert_eq!(output.column::<f64>("", "gc_score"), [Some(0.8125), None, Some(0.5), Some(1.0)]);
    assert_eq!(output.column::<i64>("", "position")[1], Some(98_000));
    assert_eq!(output.column::<str>("", "chr")[1], Some("1"));
    assert_eq!(output.column::<str>("", "snp_alleles")[1], Some("[A/C]"));
    assert_eq!(output.column::<f64>("samples", "call_rate"), [Some(0.5), Some(1.0)]);
    assert_eq!(output.column::<str>("header", "value")[1], Some("chip.bpm"));
    assert!(output.warnings.is_empty());
}

#[test]
fn other_separators_and_decimal_commas_give_the_same_rows() {
    let clean = decode(LONG).unwrap();
    for (separator, mark) in [(",", "."), (";", ","), ("\t", ",")] {
        let saved = format!("\u{FEFF}{HEADER}{}", LONG.replace('.', mark));
        let saved = saved.replace('\t', separator).replace('\n', "\r\n");
        let output = testing::decode::<Illumina>("report.csv", saved.as_bytes(), "{}").unwrap();
        assert_eq!(output.batches, clean.batches);
    }
}

#[test]
fn a_title_above_the_names_is_passed_over() {
    for data in [LONG, MATRIX] {
        assert_eq!(
            decode(&format!("Herd 4\n\n{data}")).unwrap().batches,
            decode(data).unwrap().batches
        );
    }
}

#[test]
fn both_forms_agree_across_batches() {
    let (mut random, samples) = (fastrand::Rng::with_seed(1), 301);
    let mut matrix: String = (0..samples).map(|sample| format!("\t{sample:03}")).collect();
    let mut long = "SNP Name\tSample ID\tAllele1 - AB\tAllele2 - AB".to_owned();
    let mut dosages = Vec::new();
    for snp in 0..BATCH_ROWS / samples + 40 {
        matrix += &format!("\ns{snp}");
        for sample in 0..samples {
            let dosage = random.usize(0..4);
            let (one, other) = ["AA", "AB", "BB", "--"][dosage].split_at(1);
            matrix += &format!("\t{one}{other}");
            long += &format!("\ns{snp}\t{sample:03}\t{one}\t{other}");
            dosages.push((dosage < 3).then_some(dosage as i8));
        }
    }
    let [matrix, long] = [matrix, long].map(|data| decode(&data).unwrap());
    for output in [&matrix, &long] {
        assert!(output.batches.iter().filter(|(table, _)| table.is_empty()).count() > 1);
        assert!(output.column::<i8>("", "b_dosage") == dosages);
    }
    for name in ["sample", "snp", "allele2_ab"] {
        assert!(matrix.column::<str>("", name) == long.column::<str>("", name), "{name}");
    }
    assert_eq!(matrix.column::<i64>("samples", "called"), long.column::<i64>("samples", "called"));
}

#[test]
fn a_matrix_is_labelled_only_by_a_b_or_by_the_setting() {
    let columns =
        |data: &str, settings| decode_with(data, settings).unwrap().columns("")[2..].join(" ");
    let bases = MATRIX.replace('B', "G");
    assert_eq!(columns(MATRIX, "{}"), "allele1_ab allele2_ab b_dosage");
    assert_eq!(columns(&bases, "{}"), "allele1 allele2");
    assert_eq!(columns(&MATRIX.replace('B', "A"), "{}"), "allele1 allele2");
    assert_eq!(columns(&bases, r#"{"coding": "top"}"#), "allele1_top allele2_top");
    let late = format!("\t1\t2\n{}s\tAA\tAB\n", "BOVINE-A\tAA\t--\n".repeat(10_000));
    assert_eq!(columns(&late, "{}"), "allele1_ab allele2_ab b_dosage");
    assert_eq!(decode_with(MATRIX, r#"{"coding": "top"}"#).unwrap_err().code, "bad-value");
}

#[test]
fn a_matrix_may_carry_scores() {
    let output = decode("\t1\t2\ns1\tAA|0.75\tAB|0.5\ns2\t--|NaN\tBB|0.25\n").unwrap();
    assert_eq!(output.column::<f64>("", "gc_score"), [Some(0.75), Some(0.5), None, Some(0.25)]);
    assert_eq!(output.column::<i8>("", "b_dosage"), [Some(0), Some(1), None, Some(2)]);
}

#[test]
fn wrong_counts_only_warn() {
    let output = decode(&format!("{MATRIX}s3\tAA\tAA\n")).unwrap();
    assert_eq!(output.warnings[0].message, "the header says 2 SNPs, but \"007\" has 3");
    assert_eq!(output.column::<str>("", "snp").len(), 6);
}

#[test]
fn damage_is_an_error_with_its_place() {
    for (data, code, place) in [
        (LONG[..LONG.len() - 20].into(), "ragged-row", "line 11"),
        (LONG.replace("\tB\tB", "\tB\tC"), "bad-value", "line 11, column \"Allele2 - AB\""),
        (LONG.replace("0.5", "high"), "bad-value", "line 10, column \"GC Score\""),
        (LONG.replace("Sample ID", "Cow"), "not-a-final-report", "line 7"),
        (MATRIX.replace("BB", "GG"), "bad-value", "line 9, column \"8\""),
        (MATRIX.replace("BB", "B"), "bad-value", "line 9, column \"8\""),
        (MATRIX.replace("BB", "BB\tAA"), "ragged-row", "line 9"),
        (MATRIX.replace("007", "8"), "not-a-final-report", "line 7, column 3"),
    ] {
        let problem = decode(&data).unwrap_err();
        assert_eq!((&*problem.code, problem.place.as_deref()), (code, Some(place)), "{data}");
    }
}

#[test]
fn only_final_reports_are_claimed() {
    let probe = |text: &str| Illumina::probe("a.txt", text.as_bytes());
    for report in [&format!("{HEADER}{LONG}"), &format!("{HEADER}{MATRIX}"), LONG] {
        assert_eq!(probe(report), Confidence::Certain);
    }
    let sample_sheet = "[Header]\nDate,1/2/2026\n[Data]\nSample_ID,SentrixBarcode_A\n";
    let intensities = format!("{HEADER}SNP Name\tSample ID\tLog R Ratio\n");
    for other in [sample_sheet, &intensities, MATRIX, "Index\tName\tChromosome\n", ""] {
        assert_eq!(probe(other), Confidence::No);
    }
}

#[test]
fn garbled_reports_never_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    for data in [LONG, MATRIX].repeat(200) {
        let mut bytes = format!("{HEADER}{data}").into_bytes();
        for _ in 0..2 {
            let at = random.usize(..bytes.len());
            bytes[at] = random.choice(*b"\t\n\"|-B \xFF").unwrap();
        }
        if let Ok(output) = testing::decode::<Illumina>("report.txt", &bytes, "{}") {
            let counted: i64 = output.column::<i64>("samples", "snps").into_iter().flatten().sum();
            assert_eq!(output.column::<str>("", "snp").len() as i64, counted);
        }
    }
}
