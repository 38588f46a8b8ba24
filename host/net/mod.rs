//! Reaching other machines: values from the environment, and requests that are tried again.

mod secrets;
mod web;

pub use secrets::{Secrets, Unset};
pub use web::{Failure, Patience, agent, reply};
