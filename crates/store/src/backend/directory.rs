//! A directory as a store. Each key is a file.
//!
//! A file gets its name only once it is whole and on disk, so a full volume or a crash harms no
//! earlier one.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use async_trait::async_trait;
use bytes::{Bytes, BytesMut};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use tokio::io::AsyncReadExt;

use super::interface::{Backend, Fault, Listing, Page, Part, Session};

/// Where a Pod mounts a backup's claim.
pub const VOLUME_PATH: &str = "/volume";
/// Holds each unfinished file, and beside it a note of the key that it is to have.
const UPLOADS: &str = ".uploads";
const KEY_EXTENSION: &str = "key";
const CHUNK_BYTES: usize = 256 << 10;
/// An upload that has not been written to for this long has no writer any more.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// The files under one directory.
#[derive(Clone)]
pub struct Directory {
    root: PathBuf,
}

impl Directory {
    /// Touches nothing yet.
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    /// Refuses a key that a file system would take for another, or that leaves the directory.
    fn path_of(&self, key: &str) -> io::Result<PathBuf> {
        if key
            .split('/')
            .any(|name| ["", ".", "..", UPLOADS].contains(&name))
        {
            let why = "the path has an empty, relative or reserved segment";
            return Err(io::Error::new(ErrorKind::InvalidInput, why));
        }
        Ok(self.root.join(key))
    }

    fn upload_path(&self, id: &str) -> io::Result<PathBuf> {
        Ok(self
            .root
            .join(UPLOADS)
            .join(self.path_of(id)?.file_name().unwrap_or_default()))
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Fault> {
        let directory = self.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&directory)).await;
        outcome
            .map_err(io::Error::other)
            .flatten()
            .map_err(fault_of)
    }

    fn begin_upload(&self, key: &str) -> io::Result<String> {
        self.path_of(key)?;
        fs::create_dir_all(self.root.join(UPLOADS))?;
        let id = etcd_operator_pki::random_text(16);
        let path = self.upload_path(&id)?;
        let created =
            fs::write(path.with_extension(KEY_EXTENSION), key).and_then(|()| File::create(&path));
        created.inspect_err(|_| self.discard(&id))?;
        Ok(id)
    }

    /// Gives the space back at once if the write fails, since the log may need it.
    fn write_part(&self, id: &str, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut file = File::options().write(true).open(self.upload_path(id)?)?;
        file.seek(SeekFrom::Start(offset))?;
        // NFS tells of a full disk only at a sync.
        let written = file.write_all(bytes).and_then(|()| file.sync_all());
        written.inspect_err(|_| self.discard(id))
    }

    fn publish(&self, id: &str, key: &str) -> io::Result<()> {
        let path = self.path_of(key)?;
        let folder = path.parent().unwrap_or(&self.root);
        fs::create_dir_all(folder)?;
        fs::rename(self.upload_path(id)?, &path)?;
        self.discard(id);
        for folder in folder
            .ancestors()
            .take_while(|folder| folder.starts_with(&self.root))
        {
            File::open(folder)?.sync_all()?;
        }
        Ok(())
    }

    /// What cannot be removed now is removed once it is abandoned.
    fn discard(&self, id: &str) {
        if let Ok(path) = self.upload_path(id) {
            let _ = fs::remove_file(&path);
            let _ = fs::remove_file(path.with_extension(KEY_EXTENSION));
        }
    }

    fn remove(&self, key: &str) -> io::Result<()> {
        let path = self.path_of(key)?;
        fs::remove_file(&path)?;
        let folders = path.ancestors().skip(1);
        for folder in folders.take_while(|folder| *folder != self.root) {
            // It is not empty.
            if fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Adds the keys in a folder, which is empty or ends in a slash.
    fn walk(&self, folder: &str, listing: &Listing, keys: &mut Vec<String>) -> io::Result<()> {
        let path = match folder.strip_suffix('/') {
            Some(name) => self.path_of(name)?,
            None => self.root.clone(),
        };
        for entry in entries_in(&path)? {
            let key = format!("{folder}{}", entry.file_name().to_string_lossy());
            if !key.starts_with(&listing.prefix) || key == UPLOADS {
                continue;
            }
            if !entry.file_type()?.is_dir() {
                keys.push(key);
            } else if listing.stops_at_folders {
                keys.push(key + "/");
            } else {
                self.walk(&(key + "/"), listing, keys)?;
            }
        }
        Ok(())
    }

    fn open_uploads(&self) -> io::Result<Vec<Session>> {
        let mut sessions = Vec::new();
        for entry in entries_in(&self.root.join(UPLOADS))? {
            let name = entry.file_name().to_string_lossy().into_owned();
            let Some(id) = name.strip_suffix(&format!(".{KEY_EXTENSION}")) else {
                continue;
            };
            let written = fs::metadata(self.upload_path(id)?).or_else(|_| entry.metadata());
            let age = written
                .and_then(|file| file.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > ABANDONED_AFTER) {
                self.discard(id);
            } else if let Ok(key) = fs::read_to_string(entry.path()) {
                let id = id.to_owned();
                sessions.push(Session { key, id });
            }
        }
        Ok(sessions)
    }
}

/// None for a folder that does not exist, as in a bucket.
fn entries_in(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
    match fs::read_dir(folder) {
        Ok(entries) => entries.collect(),
        Err(error) if is_missing(&error) => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn fault_of(error: io::Error) -> Fault {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Fault::Refused(
            "the volume is full. Enlarge its claim, or keep fewer backups. The earlier ones are \
             unharmed"
                .into(),
        ),
        ErrorKind::PermissionDenied => Fault::Refused(
            "the volume does not let this Pod's user in. Give it the directory, or set the \
             cluster's spec.pod.securityContext"
                .into(),
        ),
        ErrorKind::IsADirectory => {
            Fault::Refused("that is a directory. Add a name for the backup to the path".into())
        }
        ErrorKind::InvalidInput | ErrorKind::InvalidFilename | ErrorKind::ReadOnlyFilesystem => {
            Fault::Refused(error.to_string())
        }
        _ => Fault::Unavailable(error.to_string()),
    }
}

#[async_trait]
impl Backend for Directory {
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault> {
        let path = self.path_of(key).map_err(fault_of)?;
        let file = match tokio::fs::File::open(path).await {
            Err(error) if is_missing(&error) => return Err(Fault::NotFound),
            opened => opened.map_err(fault_of)?,
        };
        let chunks = stream::try_unfold(file, async |mut file| {
            let mut chunk = BytesMut::with_capacity(CHUNK_BYTES);
            let length = file.read_buf(&mut chunk).await.map_err(fault_of)?;
            Ok((length > 0).then(|| (chunk.freeze(), file)))
        });
        Ok(chunks.boxed())
    }

    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault> {
        let key = key.to_owned();
        self.blocking(move |directory| {
            let id = directory.begin_upload(&key)?;
            directory.write_part(&id, 0, &bytes)?;
            directory
                .publish(&id, &key)
                .inspect_err(|_| directory.discard(&id))
        })
        .await
    }

    async fn delete(&self, key: &str) -> Result<(), Fault> {
        let key = key.to_owned();
        self.blocking(move |directory| match directory.remove(&key) {
            Err(error) if is_missing(&error) => Ok(()),
            outcome => outcome,
        })
        .await
    }

    async fn list(&self, listing: &Listing, _page: Option<String>) -> Result<Page, Fault> {
        let listing = listing.clone();
        self.blocking(move |directory| {
            let folder_length = listing.prefix.rfind('/').map_or(0, |slash| slash + 1);
            let mut keys = Vec::new();
            directory.walk(&listing.prefix[..folder_length], &listing, &mut keys)?;
            keys.retain(|key| listing.after.as_ref().is_none_or(|after| key > after));
            Ok(Page { keys, next: None })
        })
        .await
    }

    async fn begin(&self, key: &str) -> Result<String, Fault> {
        let key = key.to_owned();
        self.blocking(move |directory| directory.begin_upload(&key))
            .await
    }

    async fn send(&self, session: &Session, part: Part) -> Result<String, Fault> {
        let id = session.id.clone();
        self.blocking(move |directory| directory.write_part(&id, part.offset, &part.bytes))
            .await?;
        Ok(String::new())
    }

    async fn commit(
        &self,
        session: &Session,
        _receipts: Vec<String>,
        _last: Option<Part>,
    ) -> Result<(), Fault> {
        let Session { key, id } = session.clone();
        self.blocking(move |directory| directory.publish(&id, &key))
            .await
    }

    async fn abort(&self, session: &Session) -> Result<(), Fault> {
        let id = session.id.clone();
        self.blocking(move |directory| {
            directory.discard(&id);
            Ok(())
        })
        .await
    }

    async fn unfinished(&self, _prefix: &str) -> Result<Vec<Session>, Fault> {
        self.blocking(Self::open_uploads).await
    }
}
