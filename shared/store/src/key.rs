//! Where a value is kept.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use fairlead_base::digest;

use crate::StoreError;
use crate::backend::RawKey;

/// DynamoDB allows 1,024 bytes, with the tag that comes first.
const MAX_ITEM_BYTES: usize = 1000;

/// Records and counters never meet, even under one key. The tags also keep a backend's key from being empty.
const RECORD_TAG: &str = "r/";
const COUNTER_TAG: &str = "c/";

/// A partition, and an item within it. Only items of one partition can be listed together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    partition: String,
    item: String,
}

impl Key {
    /// `partition` is any number of parts, such as `["person", name]`. Only their digest is stored, so
    /// they may be long or secret. `item` is stored in the clear, and may be empty.
    pub fn new<Part: AsRef<[u8]>>(
        partition: impl IntoIterator<Item = Part>,
        item: impl Into<String>,
    ) -> Self {
        Self { partition: BASE64_URL_SAFE_NO_PAD.encode(digest(partition)), item: item.into() }
    }

    /// Another item of the same partition.
    #[must_use]
    pub fn with_item(&self, item: impl Into<String>) -> Self {
        Self { partition: self.partition.clone(), item: item.into() }
    }

    pub fn item(&self) -> &str {
        &self.item
    }

    pub(crate) fn of_record(&self) -> Result<RawKey, StoreError> {
        self.tagged(RECORD_TAG)
    }

    pub(crate) fn of_counter(&self) -> Result<RawKey, StoreError> {
        self.tagged(COUNTER_TAG)
    }

    pub(crate) fn from_record(RawKey { partition, item }: RawKey) -> Self {
        Self { partition, item: item.strip_prefix(RECORD_TAG).unwrap_or(&item).into() }
    }

    fn tagged(&self, tag: &str) -> Result<RawKey, StoreError> {
        if self.item.len() > MAX_ITEM_BYTES {
            return Err(StoreError::TooLarge { what: "an item's name", limit: MAX_ITEM_BYTES });
        }
        Ok(RawKey { partition: self.partition.clone(), item: [tag, &self.item].concat() })
    }
}
