//! Which session with a provider a request runs in. [`SessionFinder`] is the one way to find it.
//!
//! | The provider's `sessions` | The session belongs to | And is kept |
//! |---|---|---|
//! | `client` | A conversation, or else a caller and client application | In the store, or sealed into the conversation |
//! | `pooled` | A caller | In this instance's pool |
//! | `shared` | Everyone | In this instance's pool |

mod broadcast;
mod finder;
mod kept;
mod open;
mod owner;
mod pool;
mod record;
mod storage;

pub(crate) use self::broadcast::Broadcast;
pub(crate) use self::finder::{SessionFinder, Sessions};
pub(crate) use self::open::handshake;
pub(crate) use self::owner::Owner;
pub use self::storage::Instances;
pub(crate) use self::storage::Storage;
