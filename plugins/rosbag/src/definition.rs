//! The text of a ROS 1 or ROS 2 message definition, parsed into types and their fields.

use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    One,
    Fixed(usize),
    /// Given in each message.
    Variable,
}

pub struct Member<'a> {
    /// As written, less any bounds.
    pub kind: &'a str,
    pub name: &'a str,
    pub count: Count,
}

/// The lines of each type, by [`full_name`]. A type is parsed only if a message uses it.
pub struct Definition<'a>(BTreeMap<String, Vec<&'a str>>);

/// `pkg/msg/Name` and `pkg/Name` are one type.
pub fn full_name(name: &str) -> String {
    match (name.split_once('/'), name.rsplit_once('/')) {
        (Some((package, _)), Some((_, name))) => format!("{package}/{name}"),
        _ => name.into(),
    }
}

impl<'a> Definition<'a> {
    pub fn new(main: &str, text: &'a str) -> Self {
        let mut sections = vec![(full_name(main), Vec::new())];
        for line in text.trim_start_matches('\u{feff}').split(['\n', '\r']) {
            let line = line.split('#').next().unwrap_or_default();
            let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\0');
            if let Some(name) = line.strip_prefix("MSG:") {
                sections.push((full_name(name.trim()), Vec::new()));
            } else if let Some((_, lines)) = sections.last_mut()
                && !line.bytes().all(|byte| byte == b'=')
            {
                lines.push(line);
            }
        }
        // Of two sections with one name, the first counts.
        Self(sections.into_iter().rev().collect())
    }

    /// The full name of a type that `user` mentions.
    pub fn resolve(&self, kind: &str, user: &str) -> String {
        let local = match user.split_once('/') {
            Some((package, _)) if !kind.contains('/') => format!("{package}/{kind}"),
            _ => full_name(kind),
        };
        let standard = "std_msgs/Header";
        if kind == "Header" && (self.0.contains_key(standard) || !self.0.contains_key(&local)) {
            standard.into()
        } else if !self.0.contains_key(&local) && self.0.contains_key(kind) {
            kind.into()
        } else {
            local
        }
    }

    /// A type's fields, without its constants.
    pub fn members(&self, name: &str) -> Result<Vec<Member<'a>>, String> {
        let lines = self.0.get(name).ok_or(format!("its definition lacks the type {name:.80}"))?;
        let parse = |line: &&'a str| {
            let unreadable = || format!("its definition has the unreadable line \"{line:.80}\"");
            member(line).ok_or_else(unreadable).transpose()
        };
        lines.iter().filter_map(parse).collect()
    }
}

/// `Some(None)` for a constant.
fn member(line: &str) -> Option<Option<Member<'_>>> {
    let (kind, rest) = line.split_once(char::is_whitespace)?;
    let rest = rest.trim_start();
    let length = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
    let (name, after) = rest.split_at(length);
    // Anything else after the name is a ROS 2 default, which may itself hold a `=`.
    if after.trim_start().starts_with('=') {
        return Some(None);
    }
    if name.is_empty() || after.starts_with(|c: char| !c.is_whitespace()) {
        return None;
    }
    let (kind, count) = match kind.split_once('[') {
        None => (kind, Count::One),
        Some((kind, size)) => match size.strip_suffix(']')? {
            size if size.is_empty() || size.starts_with("<=") => (kind, Count::Variable),
            size => (kind, Count::Fixed(size.parse::<u32>().ok()? as usize)),
        },
    };
    Some(Some(Member { kind: kind.split("<=").next()?, name, count }))
}
