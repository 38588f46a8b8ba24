//! After a run's commits: finds the silent sources, and tells the pipeline's recipients what is wrong.

use anyhow::Result;

use crate::engine::{Options, Report, StepFate, StepReport, Summary};
use crate::lake::held::Silent;
use crate::lake::provenance::FETCHED;
use crate::lake::{Lake, Snapshot};
use crate::notify::{Matter, News, Trouble};
use crate::pipeline::Pipeline;
use crate::problem::Problem;

fn trouble(matter: Matter, name: &str, problems: &[Problem]) -> Trouble {
    let error = problems.last();
    Trouble {
        matter,
        name: name.into(),
        source: None,
        message: error.map(Problem::to_string).unwrap_or_default(),
        hint: error.and_then(|error| error.hint.clone()),
        occasion: error.map(|error| format!("{:?} {}", error.step, error.code)).unwrap_or_default(),
    }
}

fn troubles(summary: &Summary) -> Vec<Trouble> {
    let inputs = summary.failed.iter().map(|Report { source, path, input, problems, .. }| {
        // A reply that keeps failing is asked for anew each time, under another path.
        let (path, input) =
            if path.starts_with(FETCHED) { ("the latest reply", &None) } else { (&**path, input) };
        let trouble = trouble(Matter::Input, path, problems);
        let occasion = format!("{input:?} {}", trouble.occasion);
        Trouble { source: source.as_deref().map(Into::into), occasion, ..trouble }
    });
    let failed = summary.steps.iter().filter(|step| step.fate == StepFate::Failed);
    let steps =
        failed.map(|StepReport { name, problems, .. }| trouble(Matter::Step, name, problems));
    let silences = summary.silent.iter().map(|silent @ Silent { source, last, .. }| Trouble {
        source: Some(source.clone()),
        message: silent.to_string(),
        occasion: format!("{last:?}"),
        ..trouble(Matter::Silence, source, &[])
    });
    inputs.chain(steps).chain(silences).collect()
}

pub fn tell(
    summary: &mut Summary,
    pipeline: &Pipeline,
    lake: &Lake,
    at: &Snapshot,
    options: &Options,
) -> Result<()> {
    summary.silent = lake.silent(at, chrono::Utc::now())?;
    let folder = pipeline.folder().canonicalize()?;
    let news = News {
        lake,
        name: &format!("fieldlake {}", folder.file_name().unwrap_or_default().display()),
        version: at.version,
        troubles: &troubles(summary),
        report: &|| crate::report::html(lake, at, options.threads),
        interrupt: &options.interrupt,
    };
    for recipient in &pipeline.declared.notify {
        let (sent, warning) = recipient.tell(&news);
        summary.notes.extend(sent);
        summary.unsent.extend(warning);
    }
    Ok(())
}
