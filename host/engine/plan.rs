//! Finds the inputs that need work. Planning reads no file's bytes.

use std::collections::{HashMap, HashSet};

use std::sync::Arc;

use super::known::Known;
use super::recipe::Recipe;
use crate::digest::Digest;
use crate::lake::Snapshot;
use crate::lake::files::InputId;
use crate::lake::provenance::{Captures, Input, Status};
use crate::problem::Problem;
use crate::source::File;

/// A source, and the files found for it in path order.
pub struct Assignment<'a> {
    pub recipe: &'a Recipe,
    pub files: Vec<&'a File>,
}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub recipe: &'a Recipe,
    pub origin: Origin<'a>,
}

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    File(&'a File),
    /// A known input, to be run again from the raw store.
    Raw(&'a Input),
}

impl Job<'_> {
    pub fn path(&self) -> &Arc<str> {
        match self.origin {
            Origin::File(file) => &file.path,
            Origin::Raw(input) => &input.path,
        }
    }

    /// An input that its source's pattern no longer matches keeps those that it had.
    pub fn captures(&self) -> Captures {
        self.recipe.captures(self.path()).unwrap_or_else(|| match self.origin {
            Origin::File(_) => Captures::new(),
            Origin::Raw(input) => input.captures.clone(),
        })
    }

    pub fn size(&self) -> u64 {
        match self.origin {
            Origin::File(file) => file.stamp.size,
            Origin::Raw(input) => input.stamp.size,
        }
    }
}

impl Assignment<'_> {
    pub fn file(&self, path: &str) -> Option<&File> {
        self.files
            .binary_search_by(|file| (*file.path).cmp(path))
            .ok()
            .map(|index| self.files[index])
    }

    fn has_vanished(&self, input: &Input) -> bool {
        self.file(&input.path).is_none()
            && !input.is_fetched()
            && self.recipe.locate(&input.path).try_exists().is_ok_and(|exists| !exists)
    }

    /// The input that a file still is, going by its size and times.
    pub fn unchanged<'k>(&'k self, file: &File, known: &'k Known) -> Option<&'k Input> {
        let source = &self.recipe.name;
        let input = known.at(source, &file.path).find(|input| input.stamp == file.stamp)?;
        let original =
            || known.original(source, &file.path, &self.recipe.captures(&file.path)?, input.sha256);
        (input.status != Status::Copy
            || original().is_some_and(|original| !self.has_vanished(original)))
        .then_some(input)
    }
}

fn in_path_order(mut jobs: Vec<Job>) -> Vec<Job> {
    let age = |job: &Job| match job.origin {
        Origin::File(_) => (0, 0),
        Origin::Raw(input) => (input.first_version, input.id),
    };
    jobs.sort_by(|a, b| (a.path(), age(a)).cmp(&(b.path(), age(b))));
    jobs
}

/// The known inputs to run again: those whose source has another chain or pattern now, and failures that
/// could pass this time.
pub fn reruns<'a>(assignments: &[Assignment<'a>], at: &Snapshot, known: &'a Known) -> Vec<Job<'a>> {
    let job = |input: &'a Input| {
        let assignment =
            assignments.iter().find(|assignment| assignment.recipe.name == input.source)?;
        let wanted = || {
            input.status.has_rows()
                || assignment.file(&input.path).is_some_and(|file| file.stamp == input.stamp)
        };
        let due = input.chain != assignment.recipe.digest
            || assignment.recipe.captures(&input.path).is_some_and(|now| now != input.captures)
            || (input.error().is_some_and(Problem::may_pass) && wanted());
        // The next night's file may have taken the place of one that was held, and need not have
        // all of its rows. Under a key, they can be let in late with no row doubled. So can those
        // whose removal was undone.
        let overtaken = || {
            input.status == Status::Replaced
                && (input.error().is_some() || input.chain == Input::UNTRIED)
                && !input.raw.is_nowhere()
                && at.is_keyed(&input.source)
        };
        let current =
            input.status.has_rows() || input.status == Status::Failed || (due && overtaken());
        (current && due).then_some(Job { recipe: assignment.recipe, origin: Origin::Raw(input) })
    };
    in_path_order(known.all().filter_map(job).collect())
}

/// The files that are new, or whose size or times changed.
pub fn arrivals<'a>(assignments: &[Assignment<'a>], known: &Known) -> Vec<Job<'a>> {
    let mut jobs = Vec::new();
    for assignment in assignments {
        let changed =
            assignment.files.iter().filter(|file| assignment.unchanged(file, known).is_none());
        jobs.extend(
            changed.map(|file| Job { recipe: assignment.recipe, origin: Origin::File(file) }),
        );
    }
    in_path_order(jobs)
}

/// By their bytes, the inputs with rows whose files are gone and could be among the jobs' files.
pub fn vanished(
    assignments: &[Assignment],
    known: &Known,
    jobs: &[Job],
) -> HashMap<Digest, Vec<InputId>> {
    let sizes: HashSet<u64> =
        jobs.iter().filter(|job| matches!(job.origin, Origin::File(_))).map(Job::size).collect();
    let gone = |input: &&Input| {
        let of_its_source =
            assignments.iter().find(|assignment| assignment.recipe.name == input.source);
        of_its_source.is_some_and(|assignment| assignment.has_vanished(input))
    };
    let mut inputs: Vec<&Input> = known
        .all()
        .filter(|input| input.status.has_rows() && sizes.contains(&input.stamp.size))
        .filter(gone)
        .collect();
    inputs.sort_by_key(|input| &input.path);
    let mut vanished = HashMap::<_, Vec<_>>::new();
    inputs.iter().for_each(|input| vanished.entry(input.sha256).or_default().push(input.id));
    vanished
}
