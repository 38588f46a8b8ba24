//! Summarises each input: statistics, time above a threshold, sign changes.
