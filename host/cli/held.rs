//! `held`: the inputs that were stopped, and the sources that are silent.

use std::io::Write;

use anyhow::Result;

use super::args::Common;
use super::text;
use crate::lake::Lake;
use crate::lake::held::Held;

pub fn run(common: &Common, out: &mut dyn Write) -> Result<()> {
    let lake = Lake::open(&common.lake)?;
    let at = lake.snapshot(None)?;
    let (held, silent) = (lake.held(&at)?, lake.silent(&at, chrono::Utc::now())?);
    let overwritten = lake.overwritten(&at)?;
    if common.json {
        return text::json(
            &serde_json::json!({"held": held, "overwritten": overwritten, "silent": silent}),
            out,
        );
    }
    let mut lines = Vec::new();
    for Held { source, path, since, stale, problem, .. } in &held {
        let stale = if *stale { "; its earlier rows remain" } else { "" };
        let (path, since) = (text::path(path), since.format("%Y-%m-%d %H:%M UTC"));
        lines.extend([
            format!("{path} (source {source}, first seen {since}{stale})"),
            format!("  {problem}"),
        ]);
        lines.extend(problem.hint.iter().map(|hint| format!("  hint: {hint}")));
        lines.push(String::new());
    }
    lines.push(match held.len() as u64 {
        0 => "No input is held.".into(),
        count => format!(
            "{} held. Correct the file or the rule and run again; `fieldlake remove` gives one up.",
            text::count(count, "input")
        ),
    });
    if !overwritten.is_empty() {
        lines.push("These were held and then overwritten. A change of the chain tries them again, unless they are removed:".into());
    }
    for Held { input, path, since, problem, .. } in &overwritten {
        lines.push(format!(
            "  input {input}, {} of {}: {problem}",
            text::path(path),
            since.date_naive()
        ));
    }
    lines.extend(silent.iter().map(|silent| format!("Silent: {silent}.")));
    lines.iter().try_for_each(|line| Ok(writeln!(out, "{}", text::safe(line))?))
}
