//! Walks the ledger from its first record, trusting nothing that was derived from it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::logs::Logs;
use super::{Finding, RESTORE, Verified};
use crate::digest::{Digest, Prefix};
use crate::lake::inventory::Inventory;
use crate::lake::ledger::{self, HINT, Hint, Version};
use crate::lake::{Lake, SUMS, Snapshot, provenance};

/// What the intact records say.
#[derive(Default)]
pub struct Ledger {
    pub head: Snapshot,
    pub inventory: Inventory,
    /// Whether all of them are intact.
    pub whole: bool,
}

const DERIVED: &str = "delete it; it only makes opening the lake quick";

pub fn walk(lake: &Lake, expect: Option<&Prefix>, verified: &mut Verified) -> Result<Ledger> {
    let (store, findings) = (&lake.store, &mut verified.findings);
    // Read in the opposite order to a writer's, so that a commit meanwhile looks unfinished.
    let hint_bytes = store.get(HINT)?;
    let hint = hint_bytes.as_ref().and_then(|bytes| serde_json::from_slice::<Hint>(bytes).ok());
    let sums: BTreeSet<Version> =
        store.list(SUMS)?.iter().filter_map(|name| name.parse().ok()).collect();
    let newest = ledger::last_listed(store)?;
    let mut logs =
        Logs::new(lake, newest, hint.as_ref().is_some_and(|hint| hint.version >= newest))?;

    let mut ledger = Ledger { whole: true, ..Ledger::default() };
    let (mut digests, mut broken) = (Vec::<Option<Digest>>::new(), Vec::new());
    for version in 1..=newest {
        let (path, bytes) = (ledger::path(version), store.get(&ledger::path(version))?);
        let Some(bytes) = bytes.as_ref().filter(|bytes| ledger::is_sealed(bytes)) else {
            broken.push((
                version,
                if bytes.is_some() { "is damaged" } else { "is missing" }.to_owned(),
            ));
            digests.push(None);
            ledger.whole = false;
            continue;
        };
        let (record, digest) = (ledger::parse(bytes, version)?, Digest::sha256(bytes));
        if record.version != version {
            broken.push((version, format!("is the record of version {}", record.version)));
        } else if digests.last().is_none_or(Option::is_some)
            && record.previous != digests.last().copied().flatten()
        {
            let problem =
                format!("is not the record that {path} follows: one of the two was replaced");
            broken.push(((version - 1).max(1), problem));
        }
        for name in record.tags.keys().filter(|&name| ledger.head.tags.contains_key(name)) {
            broken.push((version, format!("moves the tag {name}, which no record may do")));
        }
        digests.push(Some(digest));
        ledger.whole &= broken.is_empty();
        ledger.inventory.add(&record);
        ledger.head.apply(&record, digest);
        logs.check(&record, ledger.whole.then_some(&ledger.head))?;
        if ledger.whole && sums.contains(&version) {
            let saved = Snapshot::saved(store, version).map(serde_json::to_value).transpose()?;
            if saved != Some(serde_json::to_value(&ledger.head)?) {
                let finding = Finding::new(
                    &format!("{SUMS}/{version:020}"),
                    "does not agree with the ledger",
                    DERIVED,
                );
                findings.push(finding.touches([version + 1, Version::MAX], []));
            }
        }
    }
    for (version, problem) in broken {
        let finding = Finding::new(&ledger::path(version), problem, RESTORE);
        findings.push(finding.touches([version, Version::MAX], ledger.head.tables.keys()));
    }

    let digest_of = |version: Version| digests.get(version.checked_sub(1)? as usize).copied();
    match hint.as_ref().map(|hint| (hint, digest_of(hint.version))) {
        None if hint_bytes.is_none() => {}
        Some((hint, Some(digest)))
            if digest.is_none_or(|digest| digest == hint.sha256)
                && hint_bytes.as_deref() == Some(&serde_json::to_vec(hint)?) => {}
        Some((Hint { version, sha256 }, _))
            if *version > 0 && !digests.contains(&Some(*sha256)) =>
        {
            let what = if *version > newest { "is missing" } else { "has another digest" };
            let problem =
                format!("names version {version}, whose record {what}: one of the two is wrong");
            let hint = "compare with another copy of the lake, or with a published digest";
            findings.push(
                Finding::new(HINT, problem, hint).touches([newest.min(*version), Version::MAX], []),
            );
        }
        _ => findings.push(Finding::new(HINT, "is damaged", DERIVED)),
    }
    (verified.version, verified.digest) = (newest, digest_of(newest).flatten());
    if let Some(expect) = expect {
        verified.expected = (1..=newest).find(|&version| {
            digest_of(version).flatten().is_some_and(|digest| expect.starts(digest))
        });
        let published = verified
            .expected
            .filter(|_| ledger.whole)
            .and_then(|version| lake.snapshot(Some(version)).ok());
        if let Some(at) = published
            && lake.holder(&at, &ledger.head.kept).is_ok_and(|holder| holder.is_none())
        {
            let hint = format!(
                "if the lake has their raw inputs, `fieldlake replay {} --into LAKE` rebuilds them",
                at.version
            );
            let finding = Finding::new(
                "ledger",
                "has the expected digest, but a later version dropped its tables",
                hint,
            );
            findings.push(finding.touches(
                [at.version; 2],
                at.tables.keys().filter(|name| !provenance::is_table(name)),
            ));
        }
        if verified.expected.is_none() {
            let hint = "this is another lake, or a copy from before that version, or its ledger was altered";
            findings.push(Finding::new(
                "ledger",
                format!("has no version with the digest {expect}"),
                hint,
            ));
        }
    }
    if newest == 0 && findings.is_empty() {
        findings.push(Finding::new("ledger", "holds no version", RESTORE));
    }
    logs.finish(&ledger.head, verified)?;
    Ok(ledger)
}
