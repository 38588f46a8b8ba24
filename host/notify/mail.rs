//! Sends a message through a mail server.

use std::net::IpAddr;

use anyhow::{Context, Result};
use lettre::message::header::ContentType;
use lettre::message::{Attachment, Mailbox, MultiPart, SinglePart};
use lettre::transport::smtp::authentication::Credentials;
use lettre::{SmtpTransport, Transport};
use schemars::JsonSchema;
use serde::Deserialize;

use super::SEND_TIME;
use super::message::Message;
use crate::net::{Failure, Patience, Secrets};
use crate::schema::{Fault, Texts};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mail {
    /// HOST, or HOST:PORT. Here and in the keys below, ${NAME} stands for an environment variable.
    pub server: String,
    /// By default: implicit on port 465, none on this machine, and otherwise starttls.
    pub tls: Option<Tls>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub from: String,
    /// An address, or a list of them.
    pub to: Texts,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Tls {
    Starttls,
    Implicit,
    None,
}

impl Mail {
    pub(super) fn faults(&self) -> Vec<Fault> {
        let addresses = self.to.all().iter().map(|to| ("to", to)).chain([("from", &self.from)]);
        let wrong =
            addresses.filter(|(_, text)| !text.contains("${") && text.parse::<Mailbox>().is_err());
        let mut faults: Vec<Fault> = wrong
            .map(|(key, text)| Fault::new(&[key], format!("{text:?} is no mail address"), None))
            .collect();
        if self.user.is_some() != self.password.is_some() {
            faults.push(Fault::new(&[], "`user` and `password` go together", None));
        }
        faults
    }

    /// Before the work of making a report.
    pub(super) fn check_variables(&self) -> Result<()> {
        let fields = [&self.server, &self.from].into_iter().chain(self.to.all());
        let mut fields = fields.chain(&self.user).chain(&self.password);
        Ok(fields.try_for_each(|field| Secrets::default().fill(field).map(drop))?)
    }

    fn transport(&self, secrets: &mut Secrets) -> Result<SmtpTransport> {
        let server = secrets.fill(&self.server)?;
        let (host, port) = match server.rsplit_once(':').filter(|_| !server.ends_with(']')) {
            Some((host, port)) => {
                (host, Some(port.parse().ok().context("the server's port is no number")?))
            }
            None => (&*server, None),
        };
        let host = host.trim_matches(['[', ']']);
        let local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let usual = match () {
            () if port == Some(465) => Tls::Implicit,
            () if local => Tls::None,
            () => Tls::Starttls,
        };
        let builder = match self.tls.unwrap_or(usual) {
            Tls::Starttls => SmtpTransport::starttls_relay(host),
            Tls::Implicit => SmtpTransport::relay(host),
            Tls::None => Ok(SmtpTransport::builder_dangerous(host)),
        };
        let mut builder = builder.map_err(|error| Failure::new(secrets, error, false))?;
        if let Some(port) = port {
            builder = builder.port(port);
        }
        if let Some((user, password)) = self.user.as_ref().zip(self.password.as_ref()) {
            builder =
                builder.credentials(Credentials::new(secrets.fill(user)?, secrets.fill(password)?));
        }
        Ok(builder.timeout(Some(SEND_TIME)).build())
    }

    pub(super) fn send(&self, message: &Message, patience: Patience) -> Result<()> {
        let mut secrets = Secrets::default();
        let mut mailbox = |template: &String| -> Result<Mailbox> {
            secrets
                .fill(template)?
                .parse()
                .with_context(|| format!("{template} is no mail address"))
        };
        let mut letter = lettre::Message::builder()
            .from(mailbox(&self.from)?)
            .subject(&message.subject)
            .message_id(Some(format!("<{}@fieldlake.invalid>", message.id)));
        for to in self.to.all() {
            letter = letter.to(mailbox(to)?);
        }
        let text = SinglePart::plain(message.text.clone());
        let letter = match message.report.clone() {
            Some(page) => {
                let page = Attachment::new("report.html".into()).body(page, ContentType::TEXT_HTML);
                letter.multipart(MultiPart::mixed().singlepart(text).singlepart(page))
            }
            None => letter.singlepart(text),
        }?;
        let transport = self.transport(&mut secrets)?;
        let failure = |error: lettre::transport::smtp::Error| {
            Failure::new(&secrets, &error, !error.is_permanent())
        };
        Ok(patience.insist(|| transport.send(&letter).map_err(failure)).map(drop)?)
    }
}
