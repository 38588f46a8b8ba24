//! A lake's folder on this machine. Large files go straight to the disk, past the system's cache:
//! filling that with bytes which nobody is about to read costs as much as decoding them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fmt, iter};

use async_trait::async_trait;
use bytes::Bytes;
use futures::FutureExt;
use futures::stream::BoxStream;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::*;
use tempfile::TempPath;

use super::store::Listed;

/// Those that a lake has.
pub const FOLDERS: [&str; 5] = ["ledger", "raw", "plugins", "models", "tables"];

/// A direct write starts and ends at a multiple of this, in memory and in the file.
const SECTOR: usize = 4096;

#[derive(Debug)]
pub struct Folder(LocalFileSystem);

impl Folder {
    pub fn new(root: &std::path::Path) -> Result<Self> {
        let files = LocalFileSystem::new_with_prefix(root)?;
        Ok(Self(files.with_fsync(true).with_automatic_cleanup(true)))
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[async_trait]
impl ObjectStore for Folder {
    async fn put_multipart_opts(
        &self,
        path: &Path,
        _: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        let (target, depth) = (self.0.path_to_filesystem(path)?, path.parts().count());
        Ok(Box::new(blocking(move || Draft::create(target, depth)).await?))
    }

    async fn put_opts(&self, path: &Path, bytes: PutPayload, how: PutOptions) -> Result<PutResult> {
        self.0.put_opts(path, bytes, how).await
    }

    async fn get_opts(&self, path: &Path, how: GetOptions) -> Result<GetResult> {
        self.0.get_opts(path, how).await
    }

    async fn get_ranges(&self, path: &Path, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        self.0.get_ranges(path, ranges).await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        self.0.delete_stream(paths)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.0.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.0.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, how: CopyOptions) -> Result<()> {
        self.0.copy_opts(from, to, how).await
    }

    async fn rename_opts(&self, from: &Path, to: &Path, how: RenameOptions) -> Result<()> {
        self.0.rename_opts(from, to, how).await
    }
}

pub fn is_draft(path: &str) -> bool {
    path.rsplit_once('#').is_some_and(|(_, number)| number.parse::<u64>().is_ok())
}

/// The unfinished files in a lake, which listings leave out. A writer that is killed leaves them.
pub fn drafts(root: &std::path::Path) -> Vec<Listed> {
    let (mut drafts, mut left) = (Vec::new(), FOLDERS.map(String::from).to_vec());
    while let Some(folder) = left.pop() {
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
            let path = format!("{folder}/{}", entry.file_name().to_string_lossy());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                left.push(path);
            } else if is_draft(&path)
                && let Ok(metadata) = entry.metadata()
                && let Ok(modified) = metadata.modified()
            {
                drafts.push(Listed { path, size: metadata.len(), modified });
            }
        }
    }
    drafts
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await.map_err(io::Error::other).flatten();
    done.map_err(|error| Error::Generic { store: "folder", source: error.into() })
}

/// A file under a temporary name, which it loses when it is whole and synced.
#[derive(Debug)]
struct Draft {
    file: Arc<Mutex<File>>,
    name: Option<TempPath>,
    target: PathBuf,
    /// How many folders, up to the lake's own, may have been made or changed for it.
    depth: usize,
    size: u64,
}

impl Draft {
    fn create(target: PathBuf, depth: usize) -> io::Result<Self> {
        // Listings leave out names that end like this.
        let mut name = target.clone().into_os_string();
        name.push(format!("#{}", uuid::Uuid::new_v4().as_fields().0));
        let create = || {
            fs::create_dir_all(target.parent().expect("it lies in the lake"))?;
            File::create_new(&name)
        };
        // Another writer removes a folder when it deletes the last file there.
        let file = create().or_else(|_| create())?;
        bypass_cache(&file, true);
        let name = Some(TempPath::try_from_path(name)?);
        Ok(Self { file: Arc::new(file.into()), name, target, depth, size: 0 })
    }
}

/// Where the system or the file system cannot, the file stays as it is.
fn bypass_cache(_file: &File, _on: bool) {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{OFlags, fcntl_setfl};
        fcntl_setfl(_file, if _on { OFlags::DIRECT } else { OFlags::empty() }).ok();
    }
}

fn write_part(file: &Mutex<File>, offset: u64, part: &PutPayload) -> io::Result<()> {
    let mut buffer = Vec::<u8>::with_capacity(part.content_length() + 2 * SECTOR);
    let start = buffer.as_ptr().addr().wrapping_neg() % SECTOR;
    buffer.resize(start, 0);
    part.iter().for_each(|piece| buffer.extend_from_slice(piece));
    buffer.extend(iter::repeat_n(0, part.content_length().wrapping_neg() % SECTOR));

    let mut file = &*file.lock().expect("no holder panics");
    let mut write = move || {
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(&buffer[start..])
    };
    match write() {
        // The disk has larger sectors.
        Err(error) if error.kind() == ErrorKind::InvalidInput => {
            bypass_cache(file, false);
            write()
        }
        done => done,
    }
}

#[async_trait]
impl MultipartUpload for Draft {
    fn put_part(&mut self, part: PutPayload) -> UploadPart {
        let (file, offset) = (self.file.clone(), self.size);
        self.size += part.content_length() as u64;
        blocking(move || match offset.is_multiple_of(SECTOR as u64) {
            true => write_part(&file, offset, &part),
            false => Err(io::Error::other("only the last part may end within a sector")),
        })
        .boxed()
    }

    async fn complete(&mut self) -> Result<PutResult> {
        let Self { size, depth, .. } = *self;
        let (file, name, target) = (self.file.clone(), self.name.take(), self.target.clone());
        blocking(move || {
            let file = file.lock().expect("no holder panics");
            file.set_len(size)?;
            file.sync_all()?;
            name.ok_or(ErrorKind::NotFound)?.persist(&target)?;
            let mut folders = target.ancestors().skip(1).take(depth).filter(|_| cfg!(unix));
            folders.try_for_each(|folder| File::open(folder)?.sync_all())
        })
        .await?;
        Ok(PutResult { e_tag: None, version: None, extensions: Extensions::default() })
    }

    async fn abort(&mut self) -> Result<()> {
        self.name = None;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::lake::store::Store;
    use crate::lake::upload::Uploads;

    #[test]
    fn a_large_file_is_stored_exactly_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::local(folder.path()).unwrap();
        let uploads = Uploads::new(&store);
        let bytes = bytes::Bytes::from(b"0123456".repeat(2 << 20));
        for size in [5 << 20, (5 << 20) + 1, (10 << 20) + 4095, (10 << 20) + 4096] {
            let [mut kept, mut dropped] = ["kept", "dropped"].map(|name| {
                let mut upload = uploads.start(format!("a/b/{name}"));
                upload.put(bytes.slice(..999)).unwrap();
                upload
            });
            kept.put(bytes.slice(999..size)).unwrap();
            dropped.put(bytes.slice(999..size)).unwrap();
            kept.finish().unwrap();
            drop(dropped);
            uploads.wait().unwrap();
            assert!(store.get("a/b/kept").unwrap().unwrap() == bytes[..size]);
            assert_eq!(std::fs::read_dir(folder.path().join("a/b")).unwrap().count(), 1);
        }
    }
}
