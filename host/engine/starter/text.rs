//! The text of a starter pipeline, with what was found in its comments.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Draft, Kin};
use crate::engine::routing::{Router, Shape};
use crate::lake::Snapshot;
use crate::sandbox::Stop;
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
    for (Draft { name, decoder, patterns, files }, Kin { recipe, sampled: (path, shapes), .. }) in
        sources
    {
        text += &comment(
            2,
            &format!("{files} file{}, such as {path}.", if *files == 1 { "" } else { "s" }),
        );
        match shapes {
            Ok(shapes) => {
                let (data, side): (Vec<_>, Vec<_>) =
                    tables(name, shapes).into_iter().partition(|(_, role, _)| *role == Role::Data);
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
        text += &format!("  {name}:\n    files:{files}\n    chain:\n      - use: {decoder}\n");
        let defaults =
            recipe.chain.steps()[0].settings.iter().filter(|(_, value)| !value.is_null());
        let defaults: String =
            defaults.map(|(key, value)| format!("        #   {key}: {value}\n")).collect();
        if !defaults.is_empty() {
            text += &format!(
                "        # with:  # the defaults; `fieldlake plugin info {decoder}` tells of all settings\n{defaults}"
            );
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
