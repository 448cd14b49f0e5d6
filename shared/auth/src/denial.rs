//! The rule that refused a call.

use std::fmt::{self, Display};
use std::sync::Arc;

/// The rule that refused a call. `Display` gives its place in the file, such as `server.deny[1]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Denial {
    /// The place of the server or rule that holds the `allow` and the `deny`.
    pub(crate) owner: Arc<str>,
    pub(crate) reason: Reason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    /// No pattern of `allow` matches.
    NotAllowed,
    /// The pattern at this index of `deny` matches.
    Denied(usize),
    /// One of the two. A prompt or resource is decided by several patterns together.
    Either,
}

impl Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reason {
            Reason::NotAllowed => write!(f, "{}.allow", self.owner),
            Reason::Denied(index) => write!(f, "{}.deny[{index}]", self.owner),
            Reason::Either => f.write_str(&self.owner),
        }
    }
}
