//! CSV and TSV files.
