//! Tells people what needs their attention, by webhook and by mail.
//!
//! Nothing is queued. The lake remembers what each recipient has been told, and a run sends what is
//! wrong now and is not on that list. So a send that fails, or a crash before it, is made up for by
//! the next run.

mod mail;
mod message;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use mail::Mail;
pub use message::{Matter, Trouble};

use crate::digest::Digest;
use crate::lake::Lake;
use crate::net::{self, Patience, Secrets, Unset};
use crate::problem::explain;
use crate::schema::Fault;
use crate::span::Span;
use message::Message;

const RETRIES: u32 = 2;
const SEND_TIME: Duration = Duration::from_secs(30);

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Recipient {
    /// An address to post JSON to. ${NAME} stands for an environment variable.
    pub webhook: Option<String>,
    pub mail: Option<Mail>,
    /// Also mails the report, with the first run after so long.
    pub report_every: Option<Span>,
    /// Whether to keep quiet, rather than warn, while an environment variable is not set.
    #[serde(default)]
    pub optional: bool,
}

/// What one recipient has had. It is no part of any version.
#[derive(Default, PartialEq, Clone, Serialize, Deserialize)]
struct Told {
    troubles: BTreeSet<Digest>,
    /// How many messages, so that one about a trouble that came back has an identifier of its own.
    messages: u64,
    report: Option<DateTime<Utc>>,
}

/// A run, as its recipients hear of it.
pub struct News<'a> {
    pub lake: &'a Lake,
    /// What the lake is called in a subject line.
    pub name: &'a str,
    pub version: u64,
    pub troubles: &'a [Trouble],
    /// Makes the report's page.
    pub report: &'a dyn Fn() -> Result<String>,
    pub interrupt: &'a AtomicBool,
}

impl Recipient {
    pub fn faults(&self) -> Vec<Fault> {
        let web =
            |url: &String| ["http://", "https://", "${"].iter().any(|start| url.starts_with(start));
        match (&self.webhook, &self.mail) {
            (Some(_), None) if self.report_every.is_some() => {
                vec![Fault::new(&["report_every"], "only mail carries a report", None).in_key()]
            }
            (Some(url), None) if !web(url) => {
                vec![Fault::new(
                    &["webhook"],
                    "this is no web address",
                    "start it with https://".to_owned(),
                )]
            }
            (Some(_), None) => Vec::new(),
            (None, Some(mail)) => {
                mail.faults().into_iter().map(|fault| fault.within(&["mail"])).collect()
            }
            _ => vec![Fault::new(
                &[],
                "expected either `webhook` or `mail`",
                "give each an item of its own".to_owned(),
            )],
        }
    }

    /// A webhook's address is itself a secret, so it is not shown.
    fn label(&self) -> String {
        self.mail.as_ref().map_or("the webhook".into(), |mail| mail.to.all().join(", "))
    }

    fn send(&self, message: &Message, news: &News) -> Result<()> {
        let patience = Patience { retries: RETRIES, interrupt: news.interrupt };
        if let Some(mail) = &self.mail {
            return mail.send(message, patience);
        }
        let mut secrets = Secrets::default();
        let url = secrets.fill(self.webhook.as_deref().unwrap_or_default())?;
        let (agent, body) =
            (net::agent(SEND_TIME), serde_json::to_vec(&message.json(news.version))?);
        let post = || agent.post(&url).content_type("application/json").send(&body[..]);
        Ok(patience.insist(|| net::reply(post(), &secrets)).map(drop)?)
    }

    /// Adds a line to `sent` for each message that went out.
    fn catch_up(&self, news: &News, sent: &mut Vec<String>) -> Result<()> {
        let address = self.webhook.clone().unwrap_or_else(|| self.label());
        let path = format!("notify/{:.16}.json", Digest::sha256(address));
        let saved =
            news.lake.store.get(&path)?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut told: Told = saved.unwrap_or_default();
        let save = |told: &Told| news.lake.store.put(&path, serde_json::to_vec(told)?);

        let current: BTreeSet<Digest> = news.troubles.iter().map(Trouble::identity).collect();
        if !told.troubles.is_subset(&current) {
            told.troubles.retain(|trouble| current.contains(trouble));
            save(&told)?;
        }
        let new: Vec<&Trouble> = news
            .troubles
            .iter()
            .filter(|trouble| !told.troubles.contains(&trouble.identity()))
            .collect();
        if !new.is_empty() {
            let message = Message::of_troubles(news.name, new, told.messages);
            self.send(&message, news)?;
            sent.push(format!("sent to {}: {}", self.label(), message.subject));
            (told.troubles, told.messages) = (current, told.messages + 1);
            save(&told)?;
        }
        let now = Utc::now();
        // A nightly run starts at the same time each night, and ends sooner on some.
        let due = |every: Span| told.report.is_none_or(|last| now - last >= every.0 - every.0 / 20);
        if news.version > 0 && self.report_every.is_some_and(due) {
            self.mail.iter().try_for_each(Mail::check_variables)?;
            let message = Message::of_report(news.name, (news.report)()?, now);
            self.send(&message, news)?;
            sent.push(format!("sent to {}: {}", self.label(), message.subject));
            save(&Told { report: Some(now), ..told })?;
        }
        Ok(())
    }

    /// Gives a line for each message that went out, and a warning if one could not.
    pub fn tell(&self, news: &News) -> (Vec<String>, Option<String>) {
        let mut sent = Vec::new();
        let error = self.catch_up(news, &mut sent).err();
        let error = error.filter(|error| !(self.optional && error.is::<Unset>()));
        let warning = |error| {
            format!(
                "nothing reached {}, and the next run will try again: {}",
                self.label(),
                explain(&error)
            )
        };
        (sent, error.map(warning))
    }
}
