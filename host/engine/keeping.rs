//! Copies a large input into the raw store on a thread of its own, so that the disk works all the
//! while that the input is hashed and decoded.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;

use crate::lake::raw::Place;
use crate::lake::upload::{Upload, Uploads};
use crate::sandbox::Stop;
use crate::source::Steady;

/// Dropped unfinished, it leaves nothing behind.
pub struct Keeping {
    thread: Option<JoinHandle<Result<Upload, Stop>>>,
    unwanted: Arc<AtomicBool>,
}

impl Keeping {
    pub fn start(input: &Steady, uploads: &Uploads) -> Self {
        let name = format!("raw/{}.incoming", uuid::Uuid::new_v4());
        let mut upload = uploads.with_own_backlog().start(name);
        let (input, unwanted) = (input.clone(), Arc::new(AtomicBool::new(false)));
        let stop = unwanted.clone();
        let thread = std::thread::spawn(move || {
            for piece in input.pieces().take_while(|_| !stop.load(Relaxed)) {
                upload.put(piece.map_err(Stop::Unreadable)?.into())?;
            }
            Ok(upload)
        });
        Self { thread: Some(thread), unwanted }
    }

    pub fn finish(mut self, place: &Place) -> Result<(), Stop> {
        let thread = self.thread.take().expect("it is finished once");
        Ok(thread.join().expect("copying does not panic")?.finish_as(&place.file)?)
    }
}

impl Drop for Keeping {
    fn drop(&mut self) {
        self.unwanted.store(true, Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}
