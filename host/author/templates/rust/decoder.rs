//! Reads a logger's text file: the line `#VOLTS`, then a time and a converter's reading on each line.

use std::io::BufRead;

use fieldlake_sdk::{Builder, Confidence, Decoder, Input, Output, Problem, Result};

/// Rows go out so many at a time, so that a file of any size fits in memory.
const BATCH_ROWS: usize = 65_536;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct Settings {
    /// Volts for each step of the converter.
    step: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { step: 0.001 }
    }
}

struct Logger;
fieldlake_sdk::export_decoder!(Logger);

impl Decoder for Logger {
    type Settings = Settings;
    const EXTENSIONS: &[&str] = &["volts"];
    const TABLES: &[(&str, &str)] = &[("", "A row for each line: `time` in s, `voltage` in V.")];

    fn probe(name: &str, head: &[u8]) -> Confidence {
        match head.starts_with(b"#VOLTS") {
            true => Confidence::Certain,
            false => fieldlake_sdk::by_extension(name, Self::EXTENSIONS),
        }
    }

    fn decode(settings: Settings, input: &mut Input, output: &mut Output) -> Result<()> {
        let mut lines = input.lines();
        if lines.next().transpose()?.as_deref() != Some("#VOLTS") {
            return Err(Problem::new("no-header", "expected #VOLTS").at("line 1"));
        }
        let mut times = Builder::<f64>::new("time").unit("s");
        let mut voltages = Builder::<f64>::new("voltage").unit("V");
        for (line, number) in lines.zip(2..) {
            let (time, steps) = numbers(&line?).ok_or_else(|| {
                Problem::new("bad-line", "expected two numbers").at(format!("line {number}"))
            })?;
            times.push(time);
            voltages.push(steps * settings.step);
            if times.len() == BATCH_ROWS {
                output.emit("", [times.take().axis(), voltages.take()]);
            }
        }
        output.emit("", [times.take().axis(), voltages.take()]);
        Ok(())
    }
}

fn numbers(line: &str) -> Option<(f64, f64)> {
    let (time, steps) = line.trim().split_once(char::is_whitespace)?;
    Some((time.parse().ok()?, steps.trim().parse().ok()?))
}
