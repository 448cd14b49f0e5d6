//! How a value becomes an item: `version | JSON`, sealed for one key, revision and expiry.
//!
//! What users have stored must open in every later release. `tests/stored` holds a sample.

use fairlead_base::{KeyRing, SealingKey};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::backend::{Item, RawKey};
use crate::{Revision, StoreError};

/// DynamoDB allows 400 KB for a whole item.
const MAX_VALUE_BYTES: usize = 256 << 10;

/// A value that can be stored.
pub trait Record: Serialize + DeserializeOwned {
    /// Raise it when an older release would misread the value, or lose part of it by writing it back.
    const VERSION: u16;

    /// Reads what a release with a lower `VERSION` wrote. By default it is read as the current version is.
    fn upgrade(_version: u16, json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored<T> {
    pub value: T,
    pub revision: Revision,
}

pub(crate) fn encode<T: Record>(value: &T) -> Result<Vec<u8>, StoreError> {
    let mut plain = T::VERSION.to_be_bytes().to_vec();
    serde_json::to_writer(&mut plain, value).map_err(|_| StoreError::Unwritable)?;
    if plain.len() - size_of::<u16>() > MAX_VALUE_BYTES {
        return Err(StoreError::TooLarge { what: "a value", limit: MAX_VALUE_BYTES });
    }
    Ok(plain)
}

pub(crate) fn seal(sealing_key: &SealingKey, key: &RawKey, plain: Vec<u8>, expires: Option<u64>) -> Item {
    let revision = Revision::random();
    let sealed = sealing_key.seal(&context(key, &revision, &expiry_bytes(expires)), plain);
    Item { sealed, revision, expires }
}

pub(crate) async fn open<T: Record>(
    ring: &KeyRing,
    key: &RawKey,
    item: &Item,
) -> Result<Stored<T>, StoreError> {
    let plain = ring.open(&context(key, &item.revision, &expiry_bytes(item.expires)), &item.sealed).await?;
    // serde's own message could quote the value.
    let misshapen = || StoreError::Unreadable("it is not of the expected shape".into());
    let (version, json) = plain.split_first_chunk().ok_or_else(misshapen)?;
    let value = match u16::from_be_bytes(*version) {
        stored if stored > T::VERSION => {
            return Err(StoreError::NewerVersion { stored, supported: T::VERSION });
        }
        stored if stored < T::VERSION => T::upgrade(stored, json),
        _ => serde_json::from_slice(json),
    };
    Ok(Stored { value: value.map_err(|_| misshapen())?, revision: item.revision })
}

/// Whoever can write to the database can neither move a value nor lengthen its life.
fn context<'a>(key: &'a RawKey, revision: &'a Revision, expiry: &'a [u8; 8]) -> [&'a [u8]; 4] {
    [key.partition.as_bytes(), key.item.as_bytes(), &revision.0, expiry]
}

fn expiry_bytes(expires: Option<u64>) -> [u8; 8] {
    expires.unwrap_or(u64::MAX).to_be_bytes()
}
