//! Fetches what a pipeline's `http` sources lack. The replies then go in as files do.

use std::path::Path;

use anyhow::Result;
use chrono::{SubsecRound, Utc};

use crate::engine::Options;
use crate::engine::commit::Head;
use crate::engine::recipe::Recipe;
use crate::engine::sample::sample;
use crate::lake::Lake;
use crate::lake::provenance::{Input, Status};
use crate::net::Patience;
use crate::problem::Problem;
use crate::source::http::{Http, Stretch};
use crate::source::{self, File};
use crate::table::Role;

/// A run asks one source for at most so many stretches, and leaves the rest to the next.
const MAX_REQUESTS: usize = 1000;

#[derive(Default)]
pub struct Fetched {
    pub files: Vec<File>,
    /// Why it stopped short.
    pub problem: Option<Problem>,
    pub note: Option<String>,
}

pub struct Fetcher<'a> {
    pub lake: Option<&'a Lake>,
    pub head: &'a Head,
    pub options: &'a Options,
    /// Where the replies wait.
    pub folder: &'a Path,
}

impl Fetcher<'_> {
    /// An empty reply may mean a lack of access, or readings that are still to come. So it covers
    /// its stretch only once a later reply has had rows.
    fn covered(&self, source: &str, http: &Http) -> Result<Vec<Stretch>> {
        let Some(lake) = self.lake else { return Ok(Vec::new()) };
        let settled = |input: &&Input| input.status.has_rows() || input.status == Status::Removed;
        let own = || self.head.known.all().filter(|input| *input.source == *source).filter(settled);
        let empty = lake.empty_replies(&self.head.snapshot, own())?;
        let full = http
            .stretches(own().filter(|input| !empty.contains(&input.id)).map(|input| &*input.path));
        let (last, mut covered) = (
            full.iter().map(|full| full.end).max(),
            http.stretches(own().map(|input| &*input.path)),
        );
        covered.retain(|stretch| Some(stretch.end) <= last);
        Ok(covered)
    }

    pub fn fetch(&self, recipe: &Recipe, http: &Http) -> Result<Fetched> {
        let (mut fetched, name) = (Fetched::default(), &recipe.name);
        let client = match http.client() {
            Ok(client) => client,
            Err(unset) if http.optional => {
                let note = format!("source `{name}` fetched nothing, as {unset}");
                return Ok(Fetched { note: Some(note), ..fetched });
            }
            Err(unset) => {
                let problem = Problem::error("unset-variable", unset.to_string());
                return Ok(Fetched { problem: Some(problem), ..fetched });
            }
        };
        let timed = http.wanted(self.covered(name, http)?, Utc::now().trunc_subsecs(0));
        let wanted = timed.map(Some).chain((!http.is_timed()).then_some(None));
        let patience = Patience { retries: http.retries, interrupt: &self.options.interrupt };
        for (number, stretch) in wanted.enumerate().take_while(|_| !self.options.interrupted()) {
            if number == MAX_REQUESTS {
                fetched.note = Some(format!(
                    "source `{name}` made {MAX_REQUESTS} requests; the next run goes on"
                ));
                break;
            }
            let reply = match client.get(stretch.as_ref(), patience) {
                Ok(reply) => reply,
                Err(failure) => {
                    let problem = Problem::error("fetch", failure.message);
                    fetched.problem = Some(problem.hint("the next run asks for the same again"));
                    break;
                }
            };
            let waiting = self.folder.join(format!("{name}-{number}"));
            std::fs::write(&waiting, reply)?;
            let mut file = source::find(&[waiting], self.folder)?.files.swap_remove(0);
            file.path = http.path(stretch.as_ref()).into();
            // Only the chain can tell a refusal from readings, and there is no use asking on after one.
            let tried = sample(recipe, &file);
            let doubles = tried
                .iter()
                .flat_map(|tried| &tried.tables)
                .any(|table| table.role == Role::Data && table.key.is_none() && !table.kept);
            if doubles && stretch.is_some() {
                let message =
                    "its replies can overlap and their rows have no key, so they would double";
                let hint = format!("give source `{name}` a `key`, such as its station and time");
                fetched.problem = Some(Problem::error("no-key", message).hint(hint));
                break;
            }
            fetched.files.push(file);
            if tried.is_err() {
                break;
            }
        }
        Ok(fetched)
    }
}
