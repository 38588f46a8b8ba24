//! An export as an RO-Crate 1.1 that follows the Process Run Crate profile, 0.5.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Deposit, NO_LICENSE, PACKAGE, PARQUET, README, RO_CRATE, pruned, time};
use crate::lake::Blob;
use crate::lake::derivation::{Derivation, Kind, State};
use crate::lake::ledger::{ENGINE, PinnedStep, Version};
use crate::lake::provenance::{INPUTS, Input};

const PROFILE: &str = "https://w3id.org/ro/wfrun/process/0.5";
/// The profile's term, which the context of RO-Crate 1.1 lacks.
const SHA256: &str = "https://w3id.org/ro/terms/workflow-run#sha256";
const BYTES: &str = "application/octet-stream";
const RAW: &str = "raw/";

/// With more inputs than this the crate only counts them, and leaves their list to `_inputs`.
const MOST_LISTED: usize = 1000;

struct Graph<'a> {
    deposit: &'a Deposit<'a>,
    /// By `@id`.
    entities: BTreeMap<String, Value>,
    /// The root's `hasPart`.
    parts: BTreeSet<String>,
    mentions: Vec<Value>,
    lists_inputs: bool,
}

fn link(id: impl AsRef<str>) -> Value {
    json!({"@id": id.as_ref()})
}

/// JSON-LD's compact form has a single value in place of a list of one.
fn compacted(entity: Value) -> Value {
    let mut entity = pruned(entity);
    for value in entity.as_object_mut().into_iter().flat_map(|entity| entity.values_mut()) {
        if let Some([only]) = value.as_array_mut().map(Vec::as_mut_slice) {
            *value = only.take();
        }
    }
    entity
}

fn table_id(name: &str) -> String {
    format!("tables/{name}/")
}

fn input_id(input: &Input) -> String {
    format!("#input-{}", input.id)
}

pub fn describe(deposit: &Deposit) -> Value {
    let mut graph = Graph {
        deposit,
        entities: BTreeMap::new(),
        parts: BTreeSet::new(),
        mentions: Vec::new(),
        lists_inputs: deposit.inputs.len() <= MOST_LISTED,
    };
    graph.tables();
    graph.raw();
    graph.sources();
    for (name, step) in &deposit.lake.steps {
        // A view stores nothing. Its SQL is among the objects of the steps that read it.
        if step.formula.kind != Kind::View {
            graph.step(name, step);
        }
    }
    graph.export();
    let descriptor = json!({
        "@id": RO_CRATE,
        "@type": "CreativeWork",
        "conformsTo": link("https://w3id.org/ro/crate/1.1"),
        "about": link("./"),
    });
    let first = [descriptor, graph.root()];
    json!({
        "@context": ["https://w3id.org/ro/crate/1.1/context", {"sha256": SHA256}],
        "@graph": first.into_iter().chain(graph.entities.into_values()).collect::<Vec<_>>(),
    })
}

impl Graph<'_> {
    /// Gives a link to it.
    fn add(&mut self, id: &str, mut entity: Value) -> Value {
        entity["@id"] = id.into();
        self.entities.insert(id.into(), compacted(entity));
        link(id)
    }

    /// A file or folder that is part of no other.
    fn add_part(&mut self, path: &str, entity: Value) -> Value {
        self.parts.insert(path.into());
        self.add(path, entity)
    }

    fn add_action(&mut self, id: &str, mut action: Value) {
        action["@type"] = "CreateAction".into();
        let action = self.add(id, action);
        self.mentions.push(action);
    }

    fn add_value(&mut self, id: &str, name: &str, value: &str) -> Value {
        self.add(id, json!({"@type": "PropertyValue", "name": name, "value": value}))
    }

    fn root(&mut self) -> Value {
        let deposit = self.deposit;
        let license = match deposit.about.license() {
            // RO-Crate requires the property, and allows text in place of a link.
            None => NO_LICENSE.into(),
            Some(license) => match &license.url {
                Some(url) => self.add(url, json!({"@type": "CreativeWork", "name": license.text})),
                None => license.text.into(),
            },
        };
        let authors = deposit.about.authors().zip(1..).map(|(name, number)| {
            self.add(&format!("#author-{number}"), json!({"@type": "Person", "name": name}))
        });
        let authors: Vec<Value> = authors.collect();
        let profile =
            json!({"@type": "CreativeWork", "name": "Process Run Crate", "version": "0.5"});
        let digest = json!({
            "@type": "PropertyValue",
            "name": "Lake digest",
            "description": format!("The SHA-256 of the ledger's record of version {}.", deposit.version),
            "value": deposit.digest,
        });
        compacted(json!({
            "@id": "./",
            "@type": "Dataset",
            "conformsTo": self.add(PROFILE, profile),
            "name": deposit.title(),
            "description": deposit.description(),
            "license": license,
            "author": authors,
            "version": deposit.version.to_string(),
            "identifier": self.add("#digest", digest),
            "dateCreated": time(deposit.committed),
            "datePublished": time(deposit.exported),
            "hasPart": self.parts.iter().map(link).collect::<Vec<_>>(),
            "mentions": self.mentions,
        }))
    }

    fn tables(&mut self) {
        for (name, table) in &self.deposit.lake.tables {
            let files = table.files.iter().zip(1..).map(|(file, part)| {
                let entity = json!({
                    "@type": "File",
                    "name": format!("{name}, part {part} of {}", table.files.len()),
                    "encodingFormat": PARQUET,
                    "contentSize": file.size.to_string(),
                    "sha256": file.sha256,
                });
                self.add(&file.path(name), entity)
            });
            let files: Vec<Value> = files.collect();
            let (rows, origin) = (table.rows(), self.deposit.origin(name, table));
            let description = format!("A Delta table from {origin}. Rows: {rows}.");
            let entity = json!({"@type": "Dataset", "name": name, "description": description, "hasPart": files});
            self.add_part(&table_id(name), entity);
        }
    }

    fn raw(&mut self) {
        let inputs = &self.deposit.inputs;
        if inputs.is_empty() {
            return;
        }
        let mut files = BTreeMap::<&str, Vec<&Input>>::new();
        for input in inputs.iter().filter(|input| self.lists_inputs && !input.raw.is_nowhere()) {
            files.entry(&input.raw.file).or_default().push(input);
        }
        let files = files.into_iter().map(|(path, inputs)| self.raw_file(path, &inputs));
        let entity = json!({
            "@type": "Dataset",
            "name": "Raw inputs",
            "description": format!(
                "The inputs as they came ({} in all), named by SHA-256; small ones lie in tar files. \
                 Table {INPUTS} has each one's path, SHA-256, size, raw_file and raw_offset.",
                inputs.len()
            ),
            "hasPart": files.collect::<Vec<_>>(),
            "subjectOf": link(table_id(INPUTS)),
        });
        self.add_part(RAW, entity);
    }

    /// A `File` must be a file in the crate, so an input, which may be a tar file's member, is not one.
    fn raw_file(&mut self, path: &str, inputs: &[&Input]) -> Value {
        let members = inputs.iter().map(|input| {
            let Input { source, status, stamp, raw, .. } = input;
            let description = format!(
                "An input of source {source}, with status {status}: the {} bytes at offset {} of {path}.",
                stamp.size, raw.offset
            );
            let entity = json!({
                "@type": "CreativeWork",
                "name": input.path,
                "description": description,
                "sha256": input.sha256,
                "isPartOf": link(path),
            });
            self.add(&input_id(input), entity)
        });
        let members: Vec<Value> = members.collect();
        let mut entity = match path.ends_with(".tar") {
            true => {
                json!({"name": "Raw inputs, named by SHA-256", "encodingFormat": "application/x-tar"})
            }
            false => json!({
                "name": "A raw input",
                "encodingFormat": BYTES,
                "alternateName": inputs[0].path,
                "contentSize": inputs[0].stamp.size.to_string(),
                "sha256": inputs[0].sha256,
            }),
        };
        (entity["@type"], entity["mentions"]) = ("File".into(), members.into());
        self.add(path, entity)
    }

    /// An action for each chain that made rows of a source. A stale input's is an older one.
    fn sources(&mut self) {
        let Deposit { inputs, chains, outputs, .. } = self.deposit;
        let mut sources = BTreeMap::<&str, Vec<(&[PinnedStep], Vec<&Input>)>>::new();
        for &input in inputs.iter().filter(|input| input.status.has_rows()) {
            let Some(chain) = chains.get(&input.id) else { continue };
            let runs = sources.entry(&input.source).or_default();
            // Equal chains are shared.
            match runs.iter_mut().find(|(known, _)| std::ptr::eq(*known, &**chain)) {
                Some((_, inputs)) => inputs.push(input),
                None => runs.push((chain, vec![input])),
            }
        }
        for (source, runs) in sources {
            for ((chain, inputs), number) in runs.into_iter().zip(1..) {
                let (id, count) = (format!("#source-{source}-{number}"), inputs.len());
                let (instrument, mut objects) = self.tool(&id, None, chain);
                match self.lists_inputs {
                    true => objects.extend(inputs.iter().map(|input| link(input_id(input)))),
                    false => objects.push(link(RAW)),
                }
                let made = inputs.iter().filter_map(|input| outputs.get(&input.id)).flatten();
                let tables: BTreeSet<&str> = made.map(|output| &*output.table).collect();
                let last = inputs.iter().map(|input| input.version).max();
                let action = json!({
                    "name": format!("Source {source}"),
                    "description": format!(
                        "Ran the chain on each of the source's inputs for which table _steps names it ({count} in all)."
                    ),
                    "endTime": last.and_then(|version| self.end_time(version)),
                    "instrument": instrument,
                    "object": objects,
                    "result": tables.into_iter().map(|table| link(table_id(table))).collect::<Vec<_>>(),
                });
                self.add_action(&id, action);
            }
        }
    }

    fn step(&mut self, name: &str, step: &Derivation) {
        let (id, lake, kind) = (format!("#step-{name}"), self.deposit.lake, step.formula.kind);
        let (instrument, mut objects) = self.tool(&id, Some(&step.engine), &step.formula.chain);
        objects.push(self.add_value(&format!("{id}-sql"), "SQL", &step.formula.sql));
        for (view, sql) in &step.basis.views {
            objects.push(self.add_value(
                &format!("{id}-view-{view}"),
                &format!("View {view}"),
                sql,
            ));
        }
        let stored = |name: &String| lake.tables.contains_key(name).then(|| link(table_id(name)));
        objects.extend(step.basis.reads.keys().filter_map(stored));
        // A retired step's table may have gone to another.
        let is_own = |table: &&String| {
            lake.tables.get(*table).is_some_and(|table| table.definition.source == name)
        };
        let mut results: Vec<Value> =
            step.outputs.keys().filter(is_own).filter_map(stored).collect();
        if let Some(sha256) = step.model {
            let entity = json!({
                "@type": "File",
                "name": "A fitted model",
                "encodingFormat": BYTES,
                "sha256": sha256,
            });
            let model = self.add_part(&Blob::Model.path(sha256), entity);
            if kind == Kind::Model { &mut results } else { &mut objects }.push(model);
        }
        let caveat = match lake.step_state(name) {
            State::Current => "",
            State::Stale => " It is out of date: what it read may have changed since.",
            State::Retired => " It is retired: what it read may have changed since.",
        };
        let action = json!({
            "name": format!("Step {name}"),
            "description": format!("Made the {kind} in version {} of the lake.{caveat}", step.version),
            "endTime": self.end_time(step.version),
            "instrument": instrument,
            "object": objects,
            "result": results,
        });
        self.add_action(&id, action);
    }

    fn export(&mut self) {
        let documents = [
            (README, "What this is, and how to check and read it", "text/markdown"),
            (PACKAGE, "The tables as a Frictionless data package", "application/json"),
        ];
        for (path, name, format) in documents {
            self.add_part(path, json!({"@type": "File", "name": name, "encodingFormat": format}));
        }
        let description = "A record of each version, with the SHA-256 of the one before, and the fieldlake that wrote it.";
        self.add_part(
            "ledger/",
            json!({"@type": "Dataset", "name": "Ledger", "description": description}),
        );
        let action = json!({
            "name": "Export",
            "description": format!("Copied version {} out of its lake.", self.deposit.version),
            "endTime": time(self.deposit.exported),
            "instrument": self.program(ENGINE),
            "result": link("./"),
        });
        self.add_action("#export", action);
    }

    /// The times of earlier versions are in the ledger alone.
    fn end_time(&self, version: Version) -> Option<String> {
        (version == self.deposit.version).then(|| time(self.deposit.committed))
    }

    /// From a name and a version, as the ledger gives them.
    fn program(&mut self, engine: &str) -> Value {
        let (name, version) = engine.rsplit_once(' ').unzip();
        let entity = json!({"@type": "SoftwareApplication", "name": name.unwrap_or(engine), "softwareVersion": version});
        self.add(&format!("#{}", engine.replace(' ', "-")), entity)
    }

    /// An action's one instrument, and the settings of its plugins.
    fn tool(
        &mut self,
        action: &str,
        engine: Option<&str>,
        chain: &[PinnedStep],
    ) -> (Value, Vec<Value>) {
        let mut tools = Vec::from_iter(engine.map(|engine| self.program(engine)));
        let (mut names, mut settings) = (Vec::from_iter(engine.map(String::from)), Vec::new());
        for (step, number) in chain.iter().zip(1..) {
            let plugin = &step.plugin;
            let entity = json!({
                "@type": ["File", "SoftwareApplication"],
                "name": plugin.name,
                "softwareVersion": plugin.version,
                "encodingFormat": "application/wasm",
                "sha256": plugin.sha256,
            });
            tools.push(self.add_part(&Blob::Plugin.path(plugin.sha256), entity));
            names.push(format!("{} {}", plugin.name, plugin.version));
            let entry =
                json!({"with": step.settings, "on": step.on, "keep": step.keep.then_some(true)});
            let name = format!("Settings of plugin {number}, {}", plugin.name);
            settings.push(self.add_value(
                &format!("{action}-settings-{number}"),
                &name,
                &pruned(entry).to_string(),
            ));
        }
        if let [only] = &tools[..] {
            return (only.clone(), settings);
        }
        let whole = json!({
            "@type": "SoftwareApplication",
            "name": names.join(", then "),
            "softwareRequirements": tools,
        });
        (self.add(&format!("{action}-chain"), whole), settings)
    }
}
