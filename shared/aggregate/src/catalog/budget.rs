//! Bounds the memory of the lists that are being read at the same time.
//!
//! Lists draw on a shared budget as their bytes arrive. When that is spent, they go on one at a time.

use fairlead_client::{ClientError, Throttle};
use futures_util::future::BoxFuture;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

/// A list this small never waits for another.
const FREE_BYTES: usize = 64 << 10;
/// Up to this size a list draws on a budget of its own, which large lists cannot use up.
const USUAL_BYTES: usize = 1 << 20;
/// The two budgets are small because a list takes several times its size while it is parsed.
const SHARED_BY_USUAL: usize = 4 << 20;
const SHARED_BY_LARGE: usize = 2 << 20;

pub(super) struct ReadBudget {
    usual: Semaphore,
    large: Semaphore,
    /// Held by the one list that may go past the budget.
    overdraft: Semaphore,
}

/// What one list has drawn, which is given back when this is dropped.
pub(super) struct BudgetShare<'a> {
    budget: &'a ReadBudget,
    deadline: Instant,
    drawn: Mutex<Drawn<'a>>,
}

#[derive(Default)]
struct Drawn<'a> {
    bytes: usize,
    permits: Vec<SemaphorePermit<'a>>,
    overdraft: Option<SemaphorePermit<'a>>,
}

impl ReadBudget {
    pub(super) fn new() -> Self {
        Self {
            usual: Semaphore::new(SHARED_BY_USUAL),
            large: Semaphore::new(SHARED_BY_LARGE),
            overdraft: Semaphore::new(1),
        }
    }

    pub(super) fn share(&self, deadline: Instant) -> BudgetShare<'_> {
        BudgetShare { budget: self, deadline, drawn: Mutex::default() }
    }
}

impl Throttle for BudgetShare<'_> {
    fn admit(&self, bytes: usize) -> BoxFuture<'_, Result<(), ClientError>> {
        Box::pin(async move {
            let mut drawn = self.drawn.lock().await;
            drawn.bytes += bytes;
            if drawn.bytes <= FREE_BYTES || drawn.overdraft.is_some() {
                return Ok(());
            }
            let shared = if drawn.bytes <= USUAL_BYTES { &self.budget.usual } else { &self.budget.large };
            if let Ok(permit) = shared.try_acquire_many(bytes.try_into().unwrap_or(u32::MAX)) {
                drawn.permits.push(permit);
            } else {
                let turn = timeout_at(self.deadline, self.budget.overdraft.acquire()).await;
                drawn.overdraft = turn.map_err(|_| ClientError::TIMEOUT)?.ok();
            }
            Ok(())
        })
    }
}
