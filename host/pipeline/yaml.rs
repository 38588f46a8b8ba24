//! Reads YAML as JSON, and remembers where each key and value stood.

use std::collections::HashMap;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span};
use serde_json::{Map, Value};

use crate::query::Position;

const MAX_DEPTH: usize = 32;
/// With aliases written out.
const MAX_BYTES: usize = 4 << 20;

/// By path, the positions of a key and of its value.
pub type Places = HashMap<Vec<String>, [Position; 2]>;

pub enum Error {
    /// The text is not YAML.
    Syntax(Position, String),
    Other(Position, String),
}

fn position(marker: &Marker) -> Position {
    (marker.line(), marker.col() + 1)
}

pub fn read(text: &str) -> Result<(Value, Places), Error> {
    let mut events = Vec::new();
    for event in Parser::new_from_str(text) {
        events.push(
            event.map_err(|error| Error::Syntax(position(error.marker()), error.info().into()))?,
        );
    }
    let starts = |(event, _): &(Event, Span)| matches!(event, Event::DocumentStart(_));
    let mut events = events.into_iter();
    if !events.any(|event| starts(&event)) {
        return Ok((Value::Null, Places::new()));
    }
    let mut reader = Reader {
        events,
        places: Places::new(),
        anchors: HashMap::new(),
        path: Vec::new(),
        bytes: 0,
    };
    let first = reader.next();
    let value = reader.value(first, None)?;
    match reader.events.find(starts) {
        Some((_, span)) => {
            Err(Error::Other(position(&span.start), "a second document starts here".into()))
        }
        None => Ok((value, reader.places)),
    }
}

struct Reader<'a> {
    events: std::vec::IntoIter<(Event<'a>, Span)>,
    places: Places,
    /// Each with its size.
    anchors: HashMap<usize, (Value, usize)>,
    path: Vec<String>,
    bytes: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> (Event<'a>, Position) {
        let (event, span) = self.events.next().expect("the parser closes all that it opens");
        (event, position(&span.start))
    }

    fn child(
        &mut self,
        name: String,
        start: (Event, Position),
        key: Option<Position>,
    ) -> Result<Value, Error> {
        self.path.push(name);
        let value = self.value(start, key);
        self.path.pop();
        value
    }

    fn value(
        &mut self,
        (event, here): (Event, Position),
        key: Option<Position>,
    ) -> Result<Value, Error> {
        let empty =
            matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty());
        let key = key.unwrap_or(here);
        self.places.insert(self.path.clone(), [key, if empty { key } else { here }]);
        let before = self.bytes;
        self.bytes += size_of::<Value>();
        if self.path.len() > MAX_DEPTH || self.bytes > MAX_BYTES {
            let message =
                format!("a pipeline has at most {MAX_DEPTH} levels and {} MiB", MAX_BYTES >> 20);
            return Err(Error::Other(here, message));
        }
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.bytes += text.len();
                let plain =
                    style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                (plain.then(|| scalar(&text)).flatten().unwrap_or_else(|| text.into()), anchor)
            }
            Event::SequenceStart(anchor, _) => {
                let mut items = Vec::new();
                while let next = self.next()
                    && next.0 != Event::SequenceEnd
                {
                    items.push(self.child(items.len().to_string(), next, None)?);
                }
                (items.into(), anchor)
            }
            Event::MappingStart(anchor, _) => (self.mapping()?.into(), anchor),
            Event::Alias(anchor) if self.anchors.contains_key(&anchor) => {
                self.bytes += self.anchors[&anchor].1;
                (self.anchors[&anchor].0.clone(), 0)
            }
            _ => {
                return Err(Error::Other(
                    here,
                    "an alias cannot stand within its own anchor".into(),
                ));
            }
        };
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), self.bytes - before));
        }
        Ok(value)
    }

    fn mapping(&mut self) -> Result<Map<String, Value>, Error> {
        let mut pairs = Map::new();
        loop {
            let (key, here) = match self.next() {
                (Event::MappingEnd, _) => break,
                (Event::Scalar(key, ..), here) => (key.into_owned(), here),
                (_, here) => {
                    let message = "expected a key";
                    return Err(Error::Syntax(here, message.into()));
                }
            };
            if pairs.contains_key(&key) {
                return Err(Error::Other(here, format!("key `{key}` comes twice")));
            }
            let start = self.next();
            pairs.insert(key.clone(), self.child(key, start, Some(here))?);
        }
        // `<<: *name` supplies the keys that are not given.
        if let Some(Value::Object(merged)) = pairs.get("<<").cloned() {
            pairs.remove("<<");
            pairs = merged.into_iter().chain(pairs).collect();
        }
        Ok(pairs)
    }
}

/// What plain text is, if not text. `007` is text, since it would be an identifier.
fn scalar(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ if text.contains('.') => {
            text.parse().ok().and_then(serde_json::Number::from_f64).map(Into::into)
        }
        _ => text.parse::<serde_json::Number>().ok().map(Into::into),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn plain_values_get_their_types_and_identifiers_stay_text() {
        let text = "a: &x {on: no, n: [1, -.5, 1e3, 007, '2', 1.2.0, ~]}\nb: {<<: *x, on: true}";
        let (value, places) = read(text).ok().unwrap();
        let list = json!([1, -0.5, 1000.0, "007", "2", "1.2.0", null]);
        assert_eq!(value, json!({"a": {"on": "no", "n": list}, "b": {"on": true, "n": list}}));
        assert_eq!(places[&vec!["b".to_owned(), "on".to_owned()]], [(2, 13), (2, 17)]);
    }

    #[test]
    fn aliases_cannot_grow_without_end() {
        let line = |n: usize| format!("k{}: &a{0} [*a{n}, *a{n}, *a{n}, *a{n}]\n", n + 1);
        let text = "k0: &a0 x\n".to_owned() + &(0..30).map(line).collect::<String>();
        assert!(
            read(&text).is_err_and(
                |error| matches!(error, Error::Other(_, why) if why.contains("at most"))
            )
        );
    }

    #[test]
    fn any_text_gives_a_value_or_a_placed_error() {
        let mut rng = fastrand::Rng::with_seed(4);
        let parts = [
            "a", ": ", "- ", "\n", "  ", "[", "]", "{", "}", ",", "&x ", "*x", "|", "'", "---",
            "? ",
        ];
        let mut read_well = 0;
        for _ in 0..3000 {
            let text: String = (0..rng.usize(..9)).filter_map(|_| rng.choice(parts)).collect();
            match read(&text) {
                Ok(_) => read_well += 1,
                Err(Error::Syntax((line, _), _) | Error::Other((line, _), _)) => {
                    assert!(line <= text.lines().count() + 1, "{text:?}")
                }
            }
        }
        assert!(read_well > 300);
    }
}
