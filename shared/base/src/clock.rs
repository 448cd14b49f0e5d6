//! The wall clock, by which every age and expiry is measured.
//!
//! The monotonic clock may stop while Lambda has the process frozen, so it serves only for deadlines.

use std::time::{Duration, SystemTime};

/// Time synchronisation makes corrections of up to this size, which should not expire anything.
const SKEW: Duration = Duration::from_secs(1);

#[expect(clippy::disallowed_methods, reason = "this is the one place that reads the system's clock")]
pub fn now() -> SystemTime {
    let now = SystemTime::now();
    #[cfg(any(test, feature = "test-util"))]
    let now = shift::apply(now);
    now
}

/// How long ago `then` was. A time in the future is infinitely old, so setting the clock back expires things.
pub fn age(then: SystemTime) -> Duration {
    now()
        .duration_since(then)
        .unwrap_or_else(|ahead| if ahead.duration() < SKEW { Duration::ZERO } else { Duration::MAX })
}

pub fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

#[cfg(any(test, feature = "test-util"))]
pub use shift::{advance, set_back};

/// A shift holds for the calling thread alone. A `#[tokio::test]` runs all its tasks on one thread, so
/// tests in the same process do not disturb each other.
#[cfg(any(test, feature = "test-util"))]
mod shift {
    use std::cell::Cell;
    use std::time::{Duration, SystemTime};

    thread_local! {
        static AHEAD: Cell<Duration> = const { Cell::new(Duration::ZERO) };
        static BEHIND: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    }

    /// Moves the clock forward and runs no timer, as a freeze does.
    pub fn advance(by: Duration) {
        AHEAD.set(AHEAD.get() + by);
    }

    pub fn set_back(by: Duration) {
        BEHIND.set(BEHIND.get() + by);
    }

    pub(super) fn apply(time: SystemTime) -> SystemTime {
        time + AHEAD.get() - BEHIND.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn age_follows_the_clock_and_the_future_is_old() {
        let start = now();
        advance(Duration::from_hours(2));
        assert_eq!(age(start).as_secs() / 3600, 2);
        set_back(Duration::from_hours(3));
        assert_eq!(age(start), Duration::MAX);
    }
}
