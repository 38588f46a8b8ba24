//! Answers a registry's challenge with what `docker login` stored: a password, or a token that its
//! login service gives for one.

use std::cell::RefCell;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::{CredentialRetrievalError as Unfound, DockerCredential as Credential};
use regex::Regex;
use serde_json::Value;
use ureq::http::{Method, StatusCode};
use url::{Origin, Url, form_urlencoded};

use crate::problem::refusal;
use crate::registry::web::{self, Client, Reply};

static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([A-Za-z]+)="([^"]*)""#).expect("the pattern is valid"));

pub struct Login {
    /// As `docker login` was given it.
    server: String,
    origin: Origin,
    client: Client,
    authorization: RefCell<Option<String>>,
}

fn is_denied(reply: &Reply) -> bool {
    matches!(reply.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

impl Login {
    pub fn new(server: &str, origin: Origin) -> Self {
        Self { server: server.into(), origin, client: Client::new(), authorization: None.into() }
    }

    pub fn send(
        &self,
        method: &Method,
        url: &Url,
        header: (&str, &str),
        body: &[u8],
    ) -> Result<Reply> {
        let attempt = || {
            let authorization = self.authorization.borrow();
            let own = authorization.as_deref().filter(|_| url.origin() == self.origin);
            let headers =
                Vec::from_iter(own.map(|it| ("authorization", it)).into_iter().chain([header]));
            self.client.send(method, url, &headers, body)
        };
        let mut reply = attempt()?;
        if let Some(challenge) = reply.header("www-authenticate")
            && is_denied(&reply)
            && reply.url.origin() == self.origin
        {
            self.authorization.replace(Some(self.answer(challenge, &reply.url)?));
            reply = attempt()?;
        }
        if is_denied(&reply) { Err(self.denial()) } else { Ok(reply) }
    }

    fn denial(&self) -> anyhow::Error {
        let server = &self.server;
        let hint = format!("check the address, and run `docker login {server}`");
        refusal(format!("{server} denies access"), hint)
    }

    fn credential(&self) -> Result<Option<Credential>> {
        match docker_credential::get_credential(&self.server) {
            Ok(credential) => Ok(Some(credential)),
            // A helper fails for a server that it does not know, which may well be public.
            Err(Unfound::CredentialDecodingError) => {
                Err(anyhow!("Docker's stored password for {} is damaged", self.server))
            }
            Err(_) => Ok(None),
        }
    }

    fn answer(&self, challenge: &str, asked: &Url) -> Result<String> {
        let credential = self.credential()?;
        let basic = match &credential {
            Some(Credential::UsernamePassword(user, password)) => {
                Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
            }
            _ => None,
        };
        if !challenge.to_ascii_lowercase().starts_with("bearer") {
            return basic.ok_or_else(|| self.denial());
        }
        let parameters = PARAMETER.captures_iter(challenge).map(|found| found.extract::<2>().1);
        let (realm, wanted): (Vec<_>, Vec<_>) = parameters.partition(|[key, _]| *key == "realm");
        let wanted = wanted.into_iter().filter(|[key, _]| ["service", "scope"].contains(key));
        let wanted = wanted.map(|[key, value]| (key, value));
        let realm = realm.first().and_then(|[_, realm]| Url::parse(realm).ok());
        let realm = realm.filter(|realm| web::is_loopback(asked) || !web::is_loopback(realm));
        let mut realm =
            realm.with_context(|| format!("{} names no place to log in", self.server))?;
        let reply = if let Some(Credential::IdentityToken(token)) = &credential {
            let grant = [
                ("grant_type", "refresh_token"),
                ("refresh_token", token),
                ("client_id", "fieldlake"),
            ];
            let form = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(wanted.chain(grant))
                .finish();
            let header = ("content-type", "application/x-www-form-urlencoded");
            self.client.send(&Method::POST, &realm, &[header], form.as_bytes())?
        } else {
            realm.query_pairs_mut().extend_pairs(wanted);
            let headers = Vec::from_iter(basic.as_deref().map(|basic| ("authorization", basic)));
            self.client.send(&Method::GET, &realm, &headers, &[])?
        };
        if is_denied(&reply) {
            return Err(self.denial());
        }
        let granted: Value = serde_json::from_slice(&reply.success()?).unwrap_or_default();
        let token = granted["token"].as_str().or(granted["access_token"].as_str());
        Ok(format!("Bearer {}", token.ok_or_else(|| self.denial())?))
    }
}
