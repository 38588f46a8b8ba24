//! Reads an input back from a lake's raw store.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::Steady;
use crate::lake::Lake;
use crate::lake::provenance::Input;
use crate::lake::raw::Place;
use crate::lake::store::Store;
use crate::sandbox::{Content, Stop};

/// The bytes that the input had, checked against its SHA-256. `each` is as for [`Steady::sha256`].
pub fn stored(
    lake: &Lake,
    input: &Input,
    each: impl FnMut(u64) -> Result<(), Stop>,
) -> Result<Steady, Stop> {
    let unreadable = |why: String| Stop::Unreadable(io::Error::other(why));
    if input.raw.is_nowhere() {
        return Err(unreadable("its bytes were left out of this copy of the lake".into()));
    }
    let stored =
        Stored { store: lake.store.clone(), place: input.raw.clone(), size: input.stamp.size };
    let bytes = Steady::new(Arc::new(stored)).map_err(Stop::Unreadable)?;
    if bytes.sha256(each)? != input.sha256 {
        return Err(unreadable(format!("its copy in the lake's {} is damaged", input.raw.file)));
    }
    Ok(bytes)
}

struct Stored {
    store: Store,
    place: Place,
    size: u64,
}

impl Content for Stored {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let within = self.place.offset + range.start..self.place.offset + range.end;
        self.store.get_range(&self.place.file, within).map(Vec::from).map_err(io::Error::other)
    }
}
