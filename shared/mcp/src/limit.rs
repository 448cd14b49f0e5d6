//! Bounds on what comes in and what goes out.

/// Lambda's own limit on an event, so that `serve` refuses no less than a function would.
pub const MAX_REQUEST_BYTES: usize = 6 << 20;
/// Of arrays and objects, in a request or in a listed definition.
pub const MAX_DEPTH: usize = 128;
/// Messages in one 2025-03-26 batch.
pub const MAX_BATCH: usize = 32;

/// How much of a reply the front door can carry.
#[derive(Clone, Copy, Debug)]
pub enum ReplyLimit {
    Bytes(usize),
    /// The reply travels inside a JSON string, and is counted after escaping.
    Escaped(usize),
}

impl ReplyLimit {
    pub const NONE: Self = Self::Bytes(usize::MAX);

    pub fn bytes(self) -> usize {
        let (Self::Bytes(bytes) | Self::Escaped(bytes)) = self;
        bytes
    }

    /// How much of the limit some JSON text takes.
    pub fn cost(self, json: &str) -> usize {
        match self {
            Self::Bytes(_) => json.len(),
            Self::Escaped(_) => {
                json.len() + json.bytes().filter(|byte| matches!(byte, ..b' ' | b'"' | b'\\')).count()
            }
        }
    }

    /// Whether JSON of this length fits whatever it holds: escaping at most doubles it.
    pub fn surely_fits(self, length: usize) -> bool {
        length <= self.bytes() / 2
    }

    pub fn fits(self, json: &str) -> bool {
        self.surely_fits(json.len()) || self.cost(json) <= self.bytes()
    }

    /// An equal part, for each reply of a batch.
    pub(crate) fn shared_by(self, replies: usize) -> Self {
        let part = |bytes: usize| (bytes / replies).saturating_sub(2);
        match self {
            Self::Bytes(bytes) => Self::Bytes(part(bytes)),
            Self::Escaped(bytes) => Self::Escaped(part(bytes)),
        }
    }
}
