//! HTTP requests, and trying again after a failure that may pass.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::Secrets;

/// The first pause between tries. Each later one is twice as long, unless the server names its own.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const CONNECT_TIME: Duration = Duration::from_secs(15);
/// Once unpacked.
const REPLY_BYTES: u64 = 256 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// With no secret in it.
    pub message: String,
    pub may_pass: bool,
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn new(secrets: &Secrets, cause: impl ToString, may_pass: bool) -> Self {
        Self { message: secrets.hide_text(cause), may_pass, retry_after: None }
    }
}

#[derive(Clone, Copy)]
pub struct Patience<'a> {
    pub retries: u32,
    pub interrupt: &'a AtomicBool,
}

impl Patience<'_> {
    pub fn insist<T>(self, mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T, Failure> {
        for pause in (0..self.retries).map(|retry| FIRST_PAUSE * 2u32.pow(retry.min(8))) {
            let failure = match attempt() {
                Err(failure) if failure.may_pass => failure,
                settled => return settled,
            };
            let until = Instant::now() + failure.retry_after.unwrap_or(pause).min(LONGEST_PAUSE);
            while Instant::now() < until && !self.interrupt.load(Relaxed) {
                std::thread::sleep(Duration::from_millis(20));
            }
            if self.interrupt.load(Relaxed) {
                return Err(failure);
            }
        }
        attempt()
    }
}

/// It follows no redirect, which would hand the request's headers to whoever the server names.
#[expect(deprecated, reason = "the other provider is a large C library, and slow to build")]
pub fn agent(time_limit: Duration) -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("fieldlake/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(CONNECT_TIME))
        .timeout_global(Some(time_limit));
    config.build().into()
}

/// The whole body of a reply that tells of success, with the secrets hidden.
pub fn reply(
    response: Result<Response<Body>, ureq::Error>,
    secrets: &Secrets,
) -> Result<Vec<u8>, Failure> {
    let (head, body) = response.map(Response::into_parts).map_err(|error| match error {
        // These would repeat the address or a header.
        ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
            Failure::new(secrets, "the address or a header is not valid", false)
        }
        other => Failure::new(secrets, format!("there was no reply: {other}"), true),
    })?;
    let mut bytes = Vec::new();
    let read = body.into_reader().take(REPLY_BYTES + 1).read_to_end(&mut bytes);
    read.map_err(|error| Failure::new(secrets, format!("the reply broke off: {error}"), true))?;
    if bytes.len() as u64 > REPLY_BYTES {
        let message = format!("the reply is larger than {} MiB", REPLY_BYTES >> 20);
        return Err(Failure::new(secrets, message, false));
    }
    let (bytes, status) = (secrets.hide(bytes), head.status);
    if status.is_success() {
        return Ok(bytes);
    }
    let header = |name: &str| head.headers.get(name)?.to_str().ok();
    let detail = match header("location").filter(|_| status.is_redirection()) {
        Some(to) => format!("it has moved to {}", to.split('?').next().unwrap_or(to)),
        None => String::from_utf8_lossy(&bytes)
            .split_whitespace()
            .take(100)
            .collect::<Vec<_>>()
            .join(" "),
    };
    let message = format!("the server answered {status}: {:.300}", secrets.hide_text(detail));
    Err(Failure {
        message: message.trim_end_matches([':', ' ']).into(),
        may_pass: status.is_server_error() || matches!(status.as_u16(), 408 | 429),
        retry_after: header("retry-after")
            .and_then(|wait| wait.parse().ok())
            .map(Duration::from_secs),
    })
}
