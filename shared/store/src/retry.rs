//! When a call to the backend is tried again.

use std::time::Duration;

use fairlead_base::{clock, random_bytes};
use tokio::time::{Instant, sleep_until};

use crate::StoreError;
use crate::backend::{Attempt, BackendError, Pending};

const MAX_ATTEMPTS: u32 = 6;
/// The longest first pause. Each is random, and may be twice as long as the one before.
const FIRST_PAUSE: Duration = Duration::from_millis(25);

/// What a second run of a call would do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Read,
    /// It leaves the same item as one run.
    Write,
    /// It would count twice, so it is repeated only when it did not run.
    Add,
}

/// A conflict that follows an unanswered attempt may be with that very attempt, so it is `Unconfirmed`.
pub(crate) async fn retry<'a, T>(
    effect: Effect,
    deadline: Instant,
    call: impl Fn(Attempt) -> Pending<'a, T>,
) -> Result<T, StoreError> {
    let mut unanswered = None;
    let mut cause = "no time was left to ask it".to_owned();
    for attempts in 0..MAX_ATTEMPTS {
        let start = Instant::now() + pause_after(attempts);
        if start >= deadline {
            break;
        }
        if attempts > 0 {
            sleep_until(start).await;
        }
        match call(Attempt { now: clock::unix_seconds(clock::now()), deadline }).await {
            Ok(value) => return Ok(value),
            Err(BackendError::Conflict) => {
                return Err(unanswered.map_or(StoreError::Conflict, StoreError::Unconfirmed));
            }
            Err(BackendError::Busy(why)) => cause = why,
            Err(BackendError::Refused(why)) => {
                cause = why;
                break;
            }
            Err(BackendError::NoAnswer(why)) => match effect {
                Effect::Read => cause = why,
                Effect::Write => unanswered = Some(why),
                Effect::Add => return Err(StoreError::Unconfirmed(why)),
            },
        }
    }
    Err(unanswered.map_or(StoreError::Unavailable(cause), StoreError::Unconfirmed))
}

fn pause_after(attempts: u32) -> Duration {
    let Some(doublings) = attempts.checked_sub(1) else { return Duration::ZERO };
    let [share] = random_bytes();
    FIRST_PAUSE * (1 << doublings) * u32::from(share) / 255
}
