//! Keeps `gc` from deleting a writer's files between the check that they exist and their commit.
//!
//! Writers share a lock on the lake's folder, which ends with their process. Where the system cannot
//! lock a folder, only their age protects a writer's files.

use std::fs::{File, TryLockError};
use std::path::Path;

pub struct Lock(Option<File>);

impl Lock {
    /// Waits while `gc` deletes.
    pub fn for_commit(folder: &Path) -> Self {
        Self(File::open(folder).ok().filter(|folder| folder.lock_shared().is_ok()))
    }

    /// `None` while a writer commits.
    pub fn for_gc(folder: &Path) -> Option<Self> {
        let folder = File::open(folder).ok();
        let tried = folder.as_ref().map(File::try_lock);
        (!matches!(tried, Some(Err(TryLockError::WouldBlock)))).then(|| Self(folder))
    }
}

impl Drop for Lock {
    /// Closing is not enough while a child process that is being started has the folder open too.
    fn drop(&mut self) {
        self.0.as_ref().map(File::unlock);
    }
}
