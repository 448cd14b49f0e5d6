//! Bounds the memory of the lists that are being read at the same time.
//!
//! No list waits for another while there is room. When there is none, the largest is dropped, and starts again
//! once there is room for twice what it had. So a provider that floods or stalls delays only itself.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fairlead_client::ReadBudget;
use parking_lot::Mutex;
use tokio::sync::Notify;

/// Enough for the largest list beside many usual ones. A list takes a few times its size while it is parsed.
const MAX_BYTES: usize = 22 << 20;
/// The most that a list reserves when it starts again, which leaves room for the usual ones.
const MAX_RESERVED_BYTES: usize = 14 << 20;

#[derive(Default)]
pub(super) struct ListBudget {
    readers: Mutex<Vec<Arc<Reader>>>,
    freed: Notify,
}

struct Reader {
    read: AtomicUsize,
    reserved: usize,
    evicted: Notify,
}

/// One list's place in the budget, which is given up when this is dropped.
pub(super) struct Share<'a> {
    budget: &'a ListBudget,
    reader: Arc<Reader>,
}

impl ListBudget {
    /// Waits until `reserved` bytes are free. A list's first attempt reserves none, and so never waits.
    pub(super) async fn join(&self, reserved: usize) -> Share<'_> {
        loop {
            let mut freed = pin!(self.freed.notified());
            freed.as_mut().enable();
            {
                let mut readers = self.readers.lock();
                if reserved == 0 || total(&readers) + reserved <= MAX_BYTES {
                    let reader = Arc::new(Reader { read: 0.into(), reserved, evicted: Notify::new() });
                    readers.push(Arc::clone(&reader));
                    return Share { budget: self, reader };
                }
            }
            freed.await;
        }
    }
}

impl Share<'_> {
    /// Ends when this list has to give way, with what it should reserve for its next attempt.
    pub(super) async fn evicted(&self) -> usize {
        self.reader.evicted.notified().await;
        MAX_RESERVED_BYTES.min(2 * self.reader.size())
    }
}

impl ReadBudget for Share<'_> {
    fn spend(&self, bytes: usize) {
        self.reader.read.fetch_add(bytes, Ordering::Relaxed);
        let mut readers = self.budget.readers.lock();
        while total(&readers) > MAX_BYTES
            && readers.len() > 1
            && let Some(largest) = (0..readers.len()).max_by_key(|&at| readers[at].size())
        {
            readers.swap_remove(largest).evicted.notify_one();
        }
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.budget.readers.lock().retain(|reader| !Arc::ptr_eq(reader, &self.reader));
        self.budget.freed.notify_waiters();
    }
}

impl Reader {
    fn size(&self) -> usize {
        self.reserved.max(self.read.load(Ordering::Relaxed))
    }
}

fn total(readers: &[Arc<Reader>]) -> usize {
    readers.iter().map(|reader| reader.size()).sum()
}
