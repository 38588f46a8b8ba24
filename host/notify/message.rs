//! What a message says. Text from files stands only in its body, and on one line each.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::{Value, json};

use crate::digest::Digest;

/// How many troubles one message spells out.
const LISTED: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Matter {
    Input,
    Step,
    Silence,
}

#[derive(Serialize)]
pub struct Trouble {
    #[serde(rename = "kind")]
    pub matter: Matter,
    /// An input's path, or the name of a step or a source.
    pub name: String,
    pub source: Option<String>,
    pub message: String,
    pub hint: Option<String>,
    /// What tells it from an earlier trouble of the same name.
    #[serde(skip)]
    pub occasion: String,
}

impl Trouble {
    pub(super) fn identity(&self) -> Digest {
        Digest::sha256(json!([self.matter, self.name, self.source, self.occasion]).to_string())
    }

    fn lines(&self) -> Vec<String> {
        let Self { name, message, source, .. } = self;
        let source =
            source.as_ref().map(|source| format!(" (source {source})")).unwrap_or_default();
        let mut lines = match self.matter {
            Matter::Input => {
                vec![format!("{name}{source} was not delivered"), format!("  {message}")]
            }
            Matter::Step => vec![format!("step {name} failed"), format!("  {message}")],
            Matter::Silence => vec![message.clone()],
        };
        lines.extend(self.hint.iter().map(|hint| format!("  hint: {hint}")));
        lines
    }
}

pub struct Message<'a> {
    /// The same each time that the same message is tried.
    pub id: String,
    pub subject: String,
    pub text: String,
    /// A page to attach.
    pub report: Option<String>,
    troubles: Vec<&'a Trouble>,
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl<'a> Message<'a> {
    /// `earlier` is how many messages its recipient has had.
    pub fn of_troubles(lake: &str, mut troubles: Vec<&'a Trouble>, earlier: u64) -> Self {
        let identities: Vec<Digest> = troubles.iter().map(|trouble| trouble.identity()).collect();
        let id = format!("{:.32}", Digest::sha256(json!([lake, earlier, identities]).to_string()));
        let mut counts = BTreeMap::<Matter, usize>::new();
        troubles.iter().for_each(|trouble| *counts.entry(trouble.matter).or_default() += 1);
        let count = |(matter, count)| {
            let (thing, state) = match matter {
                Matter::Input => ("input", "stopped"),
                Matter::Step => ("step", "failed"),
                Matter::Silence => ("source", "silent"),
            };
            format!("{count} {thing}{} {state}", if count == 1 { "" } else { "s" })
        };
        let counts: Vec<String> = counts.into_iter().map(count).collect();
        let more = troubles.len().saturating_sub(LISTED);
        troubles.truncate(LISTED);
        let mut lines: Vec<String> = troubles.iter().flat_map(|trouble| trouble.lines()).collect();
        lines.extend((more > 0).then(|| format!("… and {more} more")));
        lines.extend(["".into(), "`fieldlake held` lists all that is held, and why.".into()]);
        let text = lines.iter().map(|line| one_line(line) + "\n").collect();
        let subject = one_line(&format!("{lake}: {}", counts.join(", ")));
        Self { id, subject, text, report: None, troubles }
    }

    pub fn of_report(lake: &str, page: String, now: DateTime<Utc>) -> Self {
        Self {
            id: format!("{:.32}", Digest::sha256(&page)),
            subject: one_line(&format!("{lake}: report of {}", now.date_naive())),
            text: "The report is attached. It opens in any browser, with no network.\n".into(),
            report: Some(page),
            troubles: Vec::new(),
        }
    }

    /// Chat services show `text`, and take `<…>` there for a link or a mention unless it is escaped.
    pub fn json(&self, version: u64) -> Value {
        let text = format!("{}\n\n{}", self.subject, self.text);
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        json!({"id": self.id, "subject": self.subject, "text": text, "version": version, "troubles": self.troubles})
    }
}
