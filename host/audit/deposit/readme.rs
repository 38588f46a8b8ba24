//! The page that tells a stranger what an export is, and how to check and read it.

use super::{Deposit, NO_LICENSE, PACKAGE, RO_CRATE, time};
use crate::lake::ledger::{ENGINE, FORMAT};
use crate::lake::provenance;
use crate::table::Role;

/// Markdown that shows this text, on one line, and makes no markup of it.
fn line(text: &str) -> String {
    let parts = text.split(|c: char| c.is_whitespace() || c.is_control());
    let text = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
    let after_number = text.find(|c: char| !c.is_ascii_digit());
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let is_markup = match c {
            '-' | '+' | '=' => at == 0,
            '.' | ')' => at > 0 && Some(at) == after_number,
            '_' => {
                let in_word = text[..at].ends_with(char::is_alphanumeric)
                    && text[at + 1..].starts_with(char::is_alphanumeric);
                !in_word
            }
            _ => "\\`*[]<>#|&~$".contains(c),
        };
        escaped.extend(is_markup.then_some('\\').into_iter().chain([c]));
    }
    escaped
}

/// The same, keeping its lines and paragraphs.
pub fn markdown(text: &str) -> String {
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

pub fn describe(deposit: &Deposit) -> String {
    let Deposit { version, digest, lake, about, .. } = deposit;
    let (title, description) = (line(&deposit.title()), markdown(deposit.description()));
    let authors = match about.authors().map(line).collect::<Vec<_>>().join("; ") {
        names if names.is_empty() => names,
        names => format!("- Authors: {names}\n"),
    };
    let license = about.license().map_or(NO_LICENSE.into(), |license| line(license.text));
    let (committed, exported) = (time(deposit.committed), time(deposit.exported));
    let (inputs, own) = (deposit.inputs.len(), lake.version);

    let mut tables: Vec<_> = lake.tables.iter().collect();
    tables.sort_by_key(|(name, table)| {
        (provenance::is_table(name), table.definition.role != Role::Data)
    });
    let example = tables.first().map_or(provenance::INPUTS, |(name, _)| name);
    let rows = tables.iter().map(|(name, table)| {
        let (rows, columns) = (table.rows(), table.definition.all_columns().count());
        format!("| `{name}` | {rows} | {columns} | {} |\n", line(&deposit.origin(name, table)))
    });
    let rows: String = rows.collect();

    format!(
        r#"# {title}

{description}

{authors}- Licence: {license}
- Version {version} of a lake, committed {committed}, and exported {exported} by {ENGINE}
- Digest: `{digest}`

This folder is itself a lake, of format {FORMAT}. Its version {own} adds only these descriptions, and the places of the raw
files. It has no tables of versions before {version}, and no raw files that were replaced or removed.

| Path | Content |
|---|---|
| `tables/` | A Delta table of Parquet files for each table below |
| `raw/` | The inputs as they came ({inputs} in all), named by SHA-256; small ones lie in tar files |
| `plugins/`, `models/` | The WebAssembly plugins that made the rows, and any fitted models |
| `ledger/` | A record of each version, with settings, SQL and the SHA-256 of files |
| `{RO_CRATE}` | How the tables were made, as an RO-Crate |
| `{PACKAGE}` | Each table's files, columns and units, as a Frictionless data package |

## Tables

| Table | Rows | Columns | From |
|---|--:|--:|---|
{rows}
A source's rows have a column `_input`. It joins to `_inputs`, which has each raw file's path, SHA-256 and place in `raw/`.

## Check it

Run these in this folder. They change nothing, and need no network. Take the digest from the publication that cites this
deposit, if there is one: whoever could alter the folder could alter this page too.

```sh
fieldlake --lake . verify --expect {digest}
fieldlake --lake . replay {digest}
```

`verify` checks the stored bytes against the ledger. `replay` makes the rows again from the raw files, and compares them.
To check it without fieldlake, see `docs/format.md` in fieldlake's source.

## Read it

```sh
fieldlake --lake . sql "SELECT * FROM {example} LIMIT 10"
fieldlake --lake . lineage {example}
fieldlake --lake . raw INPUT --output FILE    # INPUT is a path or a SHA-256 from _inputs
```

Any reader of Delta tables will also do:

```python
import polars as pl

pl.read_delta("tables/{example}")
```
"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_makes_no_markup() {
        for (text, shown) in [
            ("Gait of 60 turkeys (2020), peak_force", "Gait of 60 turkeys (2020), peak_force"),
            ("<b>a</b> [b](c) *d* _e_", r"\<b\>a\</b\> \[b\](c) \*d\* \_e\_"),
            ("a\n===\n\n    - b\n12. c\n# d", "a\n\\===\n\n\\- b\n12\\. c\n\\# d"),
            ("a\u{1b}\rb | `c` &lt;", r"a b \| \`c\` \&lt;"),
        ] {
            assert_eq!(markdown(text), shown);
        }
    }
}
