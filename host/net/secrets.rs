//! `${NAME}` in a connection field. Its value goes to the server, and is hidden in all that comes back.

use std::cmp::Reverse;
use std::sync::LazyLock;

use percent_encoding::percent_encode_byte;
use regex::bytes::{Captures, NoExpand, Regex};

/// A shorter value, such as a port or a station's name, could be part of any reply.
const SECRET_BYTES: usize = 8;

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([A-Za-z0-9_]+)\}").expect("the pattern is valid"));

#[derive(Debug, thiserror::Error)]
#[error("the environment variable {0} is not set")]
pub struct Unset(String);

/// The values that have been filled in, each with its template.
#[derive(Default)]
pub struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub fn fill(&mut self, template: &str) -> Result<String, Unset> {
        let mut unset = None;
        let filled = VARIABLE.replace_all(template.as_bytes(), |found: &Captures| {
            let name = String::from_utf8_lossy(&found[1]);
            let value =
                std::env::var(&*name).unwrap_or_default().trim_end_matches(['\r', '\n']).to_owned();
            if value.is_empty() {
                unset.get_or_insert(Unset(name.to_string()));
            }
            // Of an address, a server sees and repeats only what follows its own name.
            let target = value.split_once("://").and_then(|(_, rest)| rest.split_once('/'));
            let secrets = target.map(|(_, target)| target).into_iter().chain([&*value]);
            self.0.extend(secrets.map(|secret| (secret.into(), format!("${{{name}}}"))));
            value
        });
        self.0.sort_by_key(|(value, template)| (Reverse(value.len()), template.clone()));
        self.0.dedup();
        unset.map_or(Ok(String::from_utf8_lossy(&filled).into()), Err)
    }

    /// With the template in place of each value, also where a URL or JSON has escaped it.
    pub fn hide(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        for (value, template) in self.0.iter().filter(|(value, _)| value.len() >= SECRET_BYTES) {
            let spellings = value.bytes().map(|byte| match byte.is_ascii_alphanumeric() {
                true => char::from(byte).into(),
                false => format!(r"(?-u:\\?\x{byte:02x}|(?i:{}))", percent_encode_byte(byte)),
            });
            let pattern = Regex::new(&spellings.collect::<String>()).expect("each byte is escaped");
            if pattern.is_match(&bytes) {
                bytes = pattern.replace_all(&bytes, NoExpand(template.as_bytes())).into();
            }
        }
        bytes
    }

    pub fn hide_text(&self, text: impl ToString) -> String {
        String::from_utf8_lossy(&self.hide(text.to_string().into())).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_hidden_however_it_was_escaped_and_a_short_one_is_not() {
        let values = [("k3y/é+=$1.x", "${KEY}"), ("KLAF", "${STATION}")];
        let secrets = Secrets(values.map(|(value, name)| (value.into(), name.into())).into());
        let reply = r"KLAF k3y/é+=$1.x k3y%2F%c3%A9%2B%3D%241.x k3y\/é+=$1.x k3y/é+=$1-x";
        assert_eq!(secrets.hide_text(reply), "KLAF ${KEY} ${KEY} ${KEY} k3y/é+=$1-x");
    }
}
