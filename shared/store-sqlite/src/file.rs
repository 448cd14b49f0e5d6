//! The one connection to the file, opened at first use and only ever used on a blocking thread.

use std::fmt::Display;
use std::fs::OpenOptions;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fairlead_store::backend::BackendError;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};

/// Kept as the file's `user_version`.
const SCHEMA_VERSION: i32 = 1;
const SCHEMA: &str = "
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS items (
      pk TEXT NOT NULL, sk TEXT NOT NULL, sealed BLOB, revision BLOB, running_total INTEGER, expires_at INTEGER,
      PRIMARY KEY (pk, sk)
    ) STRICT;
    CREATE INDEX IF NOT EXISTS items_by_expiry ON items (expires_at) WHERE expires_at IS NOT NULL;
    PRAGMA user_version = 1;
    COMMIT;";

pub(crate) struct File {
    path: Arc<Path>,
    connection: Arc<Mutex<Option<Connection>>>,
}

impl File {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path: path.into(), connection: Arc::default() }
    }

    /// Calls wait their turn here, so they hold one thread between them.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, BackendError> {
        let turn = timeout_at(deadline, Arc::clone(&self.connection).lock_owned()).await;
        let mut slot = turn.map_err(|_| BackendError::Busy(cause(&self.path, "it is busy")))?;
        let path = Arc::clone(&self.path);
        let running = spawn_blocking(move || {
            let connection = match &mut *slot {
                Some(connection) => connection,
                None => slot.insert(open(&path, deadline)?),
            };
            limit_waits(connection, deadline).and_then(|()| work(connection)).map_err(failed(&path))
        });
        match timeout_at(deadline, running).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_)) | Err(_) => {
                Err(BackendError::NoAnswer(cause(&self.path, "it gave no answer in time")))
            }
        }
    }
}

fn open(path: &Path, deadline: Instant) -> Result<Connection, BackendError> {
    // SQLite would let everyone read a new file. Its journals take the file's permissions.
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path).map(drop) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            return Err(BackendError::Refused(cause(path, error)));
        }
        _ => {}
    }
    let prepare = || {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        limit_waits(&connection, deadline)?;
        let version: i32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        // What has been spent must stay spent through a power cut.
        connection.pragma_update(None, "synchronous", "FULL")?;
        if version == 0 {
            connection.pragma_update(None, "journal_mode", "WAL")?;
            connection.execute_batch(SCHEMA)?;
        }
        Ok((connection, version))
    };
    match prepare().map_err(failed(path)) {
        Ok((connection, ..=SCHEMA_VERSION)) => Ok(connection),
        Ok(_) => Err(BackendError::Refused(cause(path, "it was written by a newer release"))),
        Err(BackendError::NoAnswer(cause)) => Err(BackendError::Refused(cause)),
        Err(error) => Err(error),
    }
}

/// Waits for another process for half of the time left, so that a call that did not run can say so.
fn limit_waits(connection: &Connection, deadline: Instant) -> rusqlite::Result<()> {
    connection.busy_timeout(deadline.saturating_duration_since(Instant::now()) / 2)
}

fn failed(path: &Path) -> impl Fn(rusqlite::Error) -> BackendError {
    move |error| match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => BackendError::Busy(cause(path, error)),
        Some(ErrorCode::SystemIoFailure) => BackendError::NoAnswer(cause(path, error)),
        _ => BackendError::Refused(cause(path, error)),
    }
}

fn cause(path: &Path, what: impl Display) -> String {
    format!("{}: {what}", path.display())
}
