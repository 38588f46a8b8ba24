//! The text of a starter pipeline, with what was found in its comments.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::{Draft, Kin, findings};
use crate::engine::routing::{Router, Shape};
use crate::lake::Snapshot;
use crate::lake::newest::HISTORY;
use crate::sandbox::Stop;
use crate::source::pattern::Pattern;
use crate::table::Role;

/// How many of a table's columns, or kinds of unclaimed files, are listed.
const LISTED: usize = 12;

/// Text from files is only ever a quoted value, or part of one line of comment.
fn quoted(text: &str) -> String {
    let unprintable = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}');
    let sign = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if unprintable(c) => format!("\\u{:04x}", c as u32),
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(sign).collect::<String>())
}

fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::Object(pairs) => {
            let pairs =
                pairs.iter().map(|(key, value)| format!("{}: {}", quoted(key), flow(value)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

fn comment(indent: usize, text: &str) -> String {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut lines = vec![String::new()];
    for word in words {
        if lines.last().is_some_and(|line| indent + line.len() + word.len() > 98) {
            lines.push("  ".into());
        }
        lines.last_mut().expect("there is a line").extend([" ", word]);
    }
    lines.iter().map(|line| format!("{:indent$}#{line}\n", "")).collect()
}

fn listed(mut items: Vec<String>) -> String {
    let more = items.len().saturating_sub(LISTED);
    items.truncate(LISTED);
    items.extend((more > 0).then(|| format!("and {more} more")));
    items.join(", ")
}

/// Each table's name and columns, as the lake will spell them.
fn tables(source: &str, shapes: &[Shape]) -> Vec<(String, Role, Vec<String>)> {
    let router = Router::new(&Snapshot::default());
    let table = |shape: &Shape| {
        let shape = Shape { source: source.into(), ..shape.clone() };
        let (name, definition, _) = router.route(&shape).guess(&shape);
        let name =
            name.strip_suffix(HISTORY).filter(|_| shape.key.is_some()).unwrap_or(&name).into();
        (name, shape.role, definition.columns.into_iter().map(|own| own.name).collect())
    };
    shapes.iter().map(table).collect()
}

pub fn write<'a>(
    data: &Path,
    schema: &str,
    sources: impl Iterator<Item = (&'a Draft, &'a Kin<'a>)>,
    unclaimed: &[&str],
) -> String {
    let mut text = format!(
        "# yaml-language-server: $schema={schema}\n\
         # `fieldlake run` runs this file, and `fieldlake run --dry-run` tells what that would do.\n\n\
         data: {}  # relative to this file\n\nsources:\n",
        quoted(&data.to_string_lossy())
    );
    let mut first_table = None;
    for (
        Draft { name, decoder, patterns, files },
        Kin { recipe, sampled: (path, shapes), layouts, .. },
    ) in sources
    {
        text += &comment(
            2,
            &format!("{files} file{}, such as {path}.", if *files == 1 { "" } else { "s" }),
        );
        match shapes {
            Ok(tried) => {
                let (data, side): (Vec<_>, Vec<_>) = tables(name, &tried.tables)
                    .into_iter()
                    .partition(|(_, role, _)| *role == Role::Data);
                for (table, _, columns) in data.into_iter().take(LISTED) {
                    text += &comment(2, &format!("Table {table}: {}.", listed(columns)));
                    first_table.get_or_insert(table);
                }
                if !side.is_empty() {
                    text += &comment(
                        2,
                        &format!(
                            "Side tables: {}.",
                            listed(side.into_iter().map(|(table, ..)| table).collect())
                        ),
                    );
                }
            }
            Err(stop) => {
                text += &comment(2, &format!("It failed with the default settings: {stop}"));
                if let Stop::Failed(problem) = stop {
                    text.extend(
                        problem.hint.iter().map(|hint| comment(2, &format!("Hint: {hint}"))),
                    );
                }
            }
        }
        let files = match &patterns[..] {
            [one] if one.contains("{folder") => {
                format!(" {}  # {{folder}} becomes a column; rename it to suit", quoted(one))
            }
            [one] => format!(" {}", quoted(one)),
            many => many.iter().map(|pattern| format!("\n      - {}", quoted(pattern))).collect(),
        };
        text += &format!("  {name}:\n    files:{files}\n");
        let captures = Pattern::new(&patterns[0]).ok().and_then(|pattern| pattern.captures(path));
        let captures: Vec<String> = captures.unwrap_or_default().into_keys().collect();
        let keyed = shapes.iter().flat_map(|tried| &tried.tables).any(|table| table.key.is_some());
        if keyed && !captures.is_empty() {
            text += &comment(
                4,
                "The newest row for each key counts. This keeps the folders apart, as for different farms. If they are deliveries from one place, delete it and write * in the pattern.",
            );
            text += &format!("    key: [{}]\n", captures.join(", "));
        }
        text += &format!("    chain:\n      - use: {decoder}\n");
        let found =
            findings::of(layouts, &recipe.decoder().descriptor.settings_schema["properties"]);
        text.extend(found.notes.iter().take(LISTED).map(|note| comment(8, note)));
        let defaults = recipe.chain.steps()[0].settings.iter();
        let defaults =
            defaults.filter(|(key, value)| !value.is_null() && !found.settings.contains_key(*key));
        let more = format!("`fieldlake plugin info {decoder}` tells of all settings");
        if !found.settings.is_empty() {
            text += &format!("        with:  # as found in the files; {more}\n");
            text.extend(
                found
                    .settings
                    .iter()
                    .map(|(key, value)| format!("          {key}: {}\n", flow(value))),
            );
            text.extend(defaults.map(|(key, value)| format!("          # {key}: {value}\n")));
        } else if defaults.clone().next().is_some() {
            text += &format!("        # with:  # the defaults; {more}\n");
            text.extend(defaults.map(|(key, value)| format!("        #   {key}: {value}\n")));
        }
        text += "\n";
    }
    if !unclaimed.is_empty() {
        let mut kinds = BTreeMap::<String, usize>::new();
        for extension in unclaimed.iter().map(|path| Path::new(path).extension()) {
            let kind = extension
                .map_or("with no extension".into(), |end| format!(".{}", end.to_string_lossy()));
            *kinds.entry(kind).or_default() += 1;
        }
        let kinds = kinds.into_iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        text +=
            &(comment(0, &format!("No decoder claims the other files: {}.", listed(kinds))) + "\n");
    }
    let table = first_table.unwrap_or("TABLE".into());
    text + &format!(
        "# A table is made by SQL, and made again when what it reads changes. A view is computed when asked.\n\
         # tables:\n\
         #   rows_by_file:\n\
         #     sql: SELECT path, count(*) AS row_count FROM {table} JOIN _inputs USING (_input) GROUP BY path\n\
         # views:\n\
         #   largest: SELECT * FROM rows_by_file ORDER BY row_count DESC LIMIT 10\n"
    )
}
