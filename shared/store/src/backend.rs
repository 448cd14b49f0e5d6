//! What a database must do to hold the store.

use fairlead_base::random_bytes;
use futures_util::future::BoxFuture;
use tokio::time::Instant;

/// Each method is atomic, sees every write that finished before it began, and tries once: the caller repeats it.
///
/// Times are in Unix seconds. An expired item may linger, and may be returned by `read` and `list`; to a
/// condition and to `add` it is absent. A backend opens and sends nothing before its first call.
pub trait Backend: Send + Sync + 'static {
    fn read<'a>(&'a self, key: &'a RawKey, attempt: Attempt) -> Pending<'a, Option<Item>>;

    /// Writes `item`, or with `None` deletes what is there.
    fn write<'a>(
        &'a self,
        key: &'a RawKey,
        item: Option<&'a Item>,
        condition: Condition,
        attempt: Attempt,
    ) -> Pending<'a, ()>;

    /// Some of the partition's items whose names start with the prefix's and follow `after`, in byte order.
    fn list<'a>(&'a self, prefix: &'a RawKey, after: Option<&'a str>, attempt: Attempt) -> Pending<'a, Page>;

    /// Returns the new total. An absent counter starts from zero, and only then takes `expires`.
    fn add<'a>(&'a self, key: &'a RawKey, amount: i32, expires: u64, attempt: Attempt) -> Pending<'a, i64>;
}

pub type Pending<'a, T> = BoxFuture<'a, Result<T, BackendError>>;

/// Neither part is empty.
#[derive(Clone)]
pub struct RawKey {
    pub partition: String,
    pub item: String,
}

#[derive(Clone)]
pub struct Item {
    pub sealed: Vec<u8>,
    pub revision: Revision,
    pub expires: Option<u64>,
}

pub struct Page {
    pub items: Vec<(String, Item)>,
    /// The `after` of the next page, if there may be one.
    pub next: Option<String>,
}

/// Names one write. It is random, so an item that is deleted and made again never has an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision(pub [u8; 16]);

/// What must be true of an item for a write to happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// There is none, or it has expired.
    Absent,
    /// It is still that write, and has not expired.
    Revision(Revision),
    Any,
}

#[derive(Clone, Copy)]
pub struct Attempt {
    /// What expires at this time or before it has expired.
    pub now: u64,
    pub deadline: Instant,
}

/// Each text is a cause that is safe to log.
#[derive(Debug)]
pub enum BackendError {
    Conflict,
    /// It did not run, and may if it is tried again.
    Busy(String),
    /// It did not run, and another try would fare no better.
    Refused(String),
    /// It may have run.
    NoAnswer(String),
}

impl Item {
    pub fn is_live(&self, now: u64) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }
}

impl Revision {
    pub(crate) fn random() -> Self {
        Self(random_bytes())
    }
}
