//! Requests to a registry. A password goes only to the server that it is for, and never in clear
//! beyond this machine.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ureq::Agent;
use ureq::http::{HeaderMap, Method, Request, StatusCode};
use url::{Host, Url};

/// Of a component, and of any other reply.
pub const MAX_BYTES: u64 = 256 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(600);
const MAX_REDIRECTS: usize = 5;

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub fn check_private(url: &Url) -> Result<()> {
    ensure!(
        url.scheme() == "https" || url.scheme() == "http" && is_loopback(url),
        "{} is not private; a registry on another machine needs https",
        url.origin().ascii_serialization()
    );
    Ok(())
}

pub struct Reply {
    pub url: Url,
    pub status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body, if the request succeeded.
    pub fn success(self) -> Result<Vec<u8>> {
        if self.status.is_success() {
            return Ok(self.body);
        }
        let told = serde_json::from_slice::<serde_json::Value>(&self.body).unwrap_or_default();
        let told = told["errors"][0]["message"].as_str().map(|why| format!(": {why:.300}"));
        bail!("{} answered {}{}", shown(&self.url), self.status, told.unwrap_or_default())
    }
}

/// With no query, which may hold a ticket.
fn shown(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

pub struct Client(Agent);

impl Client {
    pub fn new() -> Self {
        Self(crate::net::agent(TIME_LIMIT))
    }

    pub fn get(&self, url: &Url) -> Result<Reply> {
        self.send(&Method::GET, url, &[], &[])
    }

    /// A `GET` follows redirects, and takes its `authorization` to no other server.
    pub fn send(
        &self,
        method: &Method,
        first: &Url,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Reply> {
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            check_private(&url)?;
            ensure!(
                is_loopback(first) || !is_loopback(&url),
                "{} redirects to this machine",
                shown(first)
            );
            let mut request = Request::builder().method(method).uri(url.as_str());
            for &(name, value) in headers {
                if name != "authorization" || url.origin() == first.origin() {
                    request = request.header(name, value);
                }
            }
            let response = match *method {
                Method::GET => self.0.run(request.body(())?),
                _ => self.0.run(request.body(body)?),
            };
            let no_reply = |error| anyhow!("{} gave no reply: {error}", shown(&url));
            let (head, content) = response.map_err(no_reply)?.into_parts();
            let mut body = Vec::new();
            let read = content.into_reader().take(MAX_BYTES + 1).read_to_end(&mut body);
            read.with_context(|| format!("the reply of {} broke off", shown(&url)))?;
            ensure!(
                body.len() as u64 <= MAX_BYTES,
                "{} is larger than {} MiB",
                shown(&url),
                MAX_BYTES >> 20
            );
            let reply = Reply { url, status: head.status, headers: head.headers, body };
            match reply.header("location") {
                Some(next) if reply.status.is_redirection() && method == Method::GET => {
                    url = reply.url.join(next)?;
                }
                _ => return Ok(reply),
            }
        }
        bail!("{} redirects more than {MAX_REDIRECTS} times", shown(first))
    }
}
