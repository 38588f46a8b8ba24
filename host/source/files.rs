//! Finds the files under the paths that a user gave. Each is opened through its folder, so a
//! symbolic link cannot pull in a file from elsewhere.

use std::io::{self, Read, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use cap_std::fs::{Dir, Metadata};
use rayon::prelude::*;
use serde::Serialize;

use super::pattern::Pattern;
use crate::lake::provenance::Stamp;
use crate::sandbox::Content;

/// How long a file's times can stay the same across a write: a kernel tick or, where times are
/// whole seconds, FAT's two.
const TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
#[error("the file changed while it was being read")]
pub struct Changed;

impl Changed {
    pub fn caused(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|inner| inner.is::<Self>())
    }
}

#[derive(Clone)]
pub struct File {
    /// Absolute, with links in its folders resolved, or else as its pattern spells it.
    pub path: Arc<str>,
    /// As it was when the file was found.
    pub stamp: Stamp,
    /// Whether the user named this very file.
    pub named: bool,
    folder: Arc<Dir>,
    within: PathBuf,
}

/// Something in a folder that was not taken as an input.
#[derive(Clone, Debug, Serialize)]
pub struct Passed {
    pub path: Arc<str>,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// No decoder claims it.
    Unclaimed,
    /// Its name starts with a dot.
    Hidden,
    /// A link to a folder, to nothing, or to a place outside the folder that was given.
    Link,
    /// A pipe, socket or device.
    Special,
}

#[derive(Default)]
pub struct Found {
    /// In path order, each once.
    pub files: Vec<File>,
    pub passed: Vec<Passed>,
    pub unreadable: Vec<(Arc<str>, io::Error)>,
}

/// Bytes that are not UTF-8 are written `\xNN`, so that different paths stay different.
pub fn path_text(path: &Path) -> Arc<str> {
    let chunks = path.as_os_str().as_encoded_bytes().utf8_chunks();
    chunks
        .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
        .collect::<String>()
        .into()
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(std::path::is_separator).next().unwrap_or(path)
}

fn stamp(metadata: &Metadata) -> Stamp {
    let nanos =
        |time: SystemTime| chrono::DateTime::<chrono::Utc>::from(time).timestamp_nanos_opt();
    let modified_ns = metadata.modified().ok().and_then(|time| nanos(time.into_std())).unwrap_or(0);
    #[cfg(unix)]
    let changed_ns = {
        use cap_std::fs::MetadataExt;
        metadata.ctime().saturating_mul(1_000_000_000).saturating_add(metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed_ns = modified_ns;
    Stamp { size: metadata.len(), modified_ns, changed_ns }
}

/// `lake` is left out, should it lie in one of the folders.
pub fn find(paths: &[PathBuf], lake: &Path) -> Result<Found> {
    find_to_depth(paths, lake, usize::MAX)
}

/// The files that match any of the patterns, with paths from `root` as the patterns spell them.
pub fn find_matching(root: &Path, patterns: &[Pattern], lake: &Path) -> Result<Found> {
    let mut all = Found::default();
    for pattern in patterns {
        let Some(folder) = root.join(&pattern.folder).canonicalize().ok().filter(|at| at.is_dir())
        else {
            continue;
        };
        let (skip, depth) = (path_text(&folder).len(), pattern.depth.unwrap_or(usize::MAX));
        let spelled = |path: &str| {
            let within = path[skip..].replace(std::path::MAIN_SEPARATOR, "/");
            format!("{}{}", pattern.folder, within.trim_start_matches('/'))
        };
        let mut found = find_to_depth(&[folder], lake, depth)?;
        found.files.iter_mut().for_each(|file| file.path = spelled(&file.path).into());
        found.files.retain(|file| pattern.captures(&file.path).is_some());
        // A link to a folder may hide files that match.
        found.passed.retain(|passed| {
            passed.reason == Reason::Link || pattern.captures(&spelled(&passed.path)).is_some()
        });
        all.absorb(found);
    }
    Ok(all.in_order())
}

fn find_to_depth(paths: &[PathBuf], lake: &Path, depth: usize) -> Result<Found> {
    let lake = lake.canonicalize().ok();
    let mut found = Found::default();
    let mut opened: Option<(PathBuf, Arc<Dir>)> = None;
    for given in paths {
        let mut add = || -> io::Result<()> {
            let real = given.canonicalize()?;
            let (folder, name) = match (real.is_dir(), real.parent(), real.file_name()) {
                (false, Some(parent), Some(name)) => (parent, Some(name)),
                _ => (&*real, None),
            };
            let handle = match opened.take().filter(|(last, _)| last == folder) {
                Some((_, handle)) => handle,
                None => Arc::new(Dir::open_ambient_dir(folder, cap_std::ambient_authority())?),
            };
            opened = Some((folder.into(), handle.clone()));
            let Some(name) = name else {
                let walk = Walk { root: folder, handle: &handle, lake: lake.as_deref(), depth };
                found.absorb(visit(&walk, Path::new(""), Found::default()));
                return Ok(());
            };
            let metadata = handle.metadata(name)?;
            if !metadata.is_file() {
                return Err(io::Error::other("it is neither a file nor a folder"));
            }
            // A named link keeps its own name, as it would if it were found in its folder.
            let absolute = std::path::absolute(given)?;
            let own = absolute.parent().zip(absolute.file_name());
            let path = own.map_or(Ok(real.clone()), |(parent, name)| {
                parent.canonicalize().map(|parent| parent.join(name))
            })?;
            let (path, stamp) = (path_text(&path), stamp(&metadata));
            found.files.push(File {
                path,
                stamp,
                named: true,
                folder: handle,
                within: name.into(),
            });
            Ok(())
        };
        add().with_context(|| format!("cannot read {}", given.display()))?;
    }
    Ok(found.in_order())
}

impl Found {
    fn in_order(mut self) -> Self {
        self.files.sort_by(|a, b| a.path.cmp(&b.path).then(b.named.cmp(&a.named)));
        self.files.dedup_by(|a, b| a.path == b.path);
        self
    }

    fn absorb(&mut self, other: Self) {
        self.files.extend(other.files);
        self.passed.extend(other.passed);
        self.unreadable.extend(other.unreadable);
    }
}

struct Walk<'a> {
    root: &'a Path,
    handle: &'a Arc<Dir>,
    lake: Option<&'a Path>,
    /// How many levels to look at.
    depth: usize,
}

/// Adds what lies in one folder and below it.
fn visit(walk: &Walk, folder: &Path, mut found: Found) -> Found {
    if folder.components().count() >= walk.depth {
        return found;
    }
    let listing = walk
        .handle
        .read_dir(Path::new(".").join(folder))
        .and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = listing.unwrap_or_else(|error| {
        found.unreadable.push((path_text(&walk.root.join(folder)), error));
        Vec::new()
    });
    let below = entries.into_par_iter().fold(Found::default, |mut found, entry| {
        let name = entry.file_name();
        let within = folder.join(&name);
        let absolute = walk.root.join(&within);
        let kind = entry.file_type().ok();
        let link = kind.is_some_and(|kind| kind.is_symlink());
        let reason = if name.as_encoded_bytes().starts_with(b".") {
            Reason::Hidden
        } else if walk.lake == Some(&absolute) {
            return found;
        } else if kind.is_some_and(|kind| kind.is_dir()) {
            return visit(walk, &within, found);
        } else {
            match if link { walk.handle.metadata(&within) } else { entry.metadata() } {
                Ok(metadata) if metadata.is_file() => {
                    let (path, stamp) = (path_text(&absolute), stamp(&metadata));
                    found.files.push(File {
                        path,
                        stamp,
                        named: false,
                        folder: walk.handle.clone(),
                        within,
                    });
                    return found;
                }
                _ if link => Reason::Link,
                Ok(metadata) if metadata.is_dir() => return visit(walk, &within, found),
                Ok(_) => Reason::Special,
                Err(error) => {
                    found.unreadable.push((path_text(&absolute), error));
                    return found;
                }
            }
        };
        found.passed.push(Passed { path: path_text(&absolute), reason });
        found
    });
    below.collect::<Vec<_>>().into_iter().for_each(|part| found.absorb(part));
    found
}

impl File {
    pub fn name(&self) -> &str {
        file_name(&self.path)
    }

    /// Has the system start reading so many of its first bytes, where it takes such advice.
    pub fn prefetch(&self, length: usize) {
        #[cfg(target_os = "linux")]
        if let Ok(file) = self.folder.open(&self.within) {
            rustix::fs::fadvise(
                file,
                0,
                std::num::NonZero::new(length as u64),
                rustix::fs::Advice::WillNeed,
            )
            .ok();
        }
    }

    /// Up to so many of its first bytes.
    pub fn head(&self, length: usize) -> io::Result<Vec<u8>> {
        let mut head = Vec::with_capacity(length);
        self.folder.open(&self.within)?.take(length as u64).read_to_end(&mut head)?;
        Ok(head)
    }

    pub fn open(&self) -> io::Result<Open> {
        let file = self.folder.open(&self.within)?;
        let stamp = stamp(&file.metadata()?);
        // A write in the same tick as the last one would leave the stamp as it is.
        let tick = if stamp.changed_ns % 1_000_000_000 == 0 { COARSE_TICK } else { TICK };
        let changed = SystemTime::UNIX_EPOCH + Duration::from_nanos(stamp.changed_ns.max(0) as u64);
        if let Some(rest) = changed.elapsed().ok().and_then(|age| tick.checked_sub(age)) {
            std::thread::sleep(rest);
        }
        Ok(Open { file: Mutex::new(file.into_std()), stamp })
    }
}

pub struct Open {
    file: Mutex<std::fs::File>,
    /// As it was when the file was opened.
    pub stamp: Stamp,
}

impl Open {
    /// Fails with [`Changed`] if the file was written to since it was opened.
    pub fn check_unchanged(&self) -> io::Result<()> {
        let now = stamp(&Metadata::from_file(&self.file.lock().expect("no holder panics"))?);
        if now == self.stamp { Ok(()) } else { Err(io::Error::other(Changed)) }
    }
}

impl Content for Open {
    fn size(&self) -> u64 {
        self.stamp.size
    }

    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let length = range.end - range.start;
        let mut bytes = Vec::with_capacity(length as usize);
        let mut file = self.file.lock().expect("no holder panics");
        file.seek(io::SeekFrom::Start(range.start))?;
        (&mut *file).take(length).read_to_end(&mut bytes)?;
        if bytes.len() as u64 == length { Ok(bytes) } else { Err(io::Error::other(Changed)) }
    }
}
