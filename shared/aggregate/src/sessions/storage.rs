//! Where a session is recorded when it cannot be sealed into its conversation.

use fairlead_store::{Memory, Store};

use crate::conversation::{Conversation, RandomId, random_id};

/// Room for about 25,000 sessions.
const MEMORY_BYTES: usize = 8 << 20;

/// How many processes may answer a client's requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instances {
    /// A `serve` with no state key, whose session ids no other process can open.
    One,
    /// A `serve` with a state key, which others may share.
    UsuallyOne,
    /// A function.
    Many,
}

pub(crate) struct Storage {
    store: Store,
    /// Set when `store` is only this process's memory.
    memory: Option<Memory>,
    instances: Instances,
    process: RandomId,
}

impl Storage {
    pub(crate) fn new(store: Option<Store>, instances: Instances) -> Self {
        let (store, memory) = store.filter(Store::is_shared).map_or_else(
            || {
                let memory = Memory::new(MEMORY_BYTES);
                (Store::in_memory(memory.clone()), Some(memory))
            },
            |shared| (shared, None),
        );
        Self { store, memory, instances, process: random_id() }
    }

    pub(crate) fn process(&self) -> RandomId {
        self.process
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.memory.is_none()
    }

    /// Whether every instance that a client can reach will find a session that is opened later.
    pub(crate) fn can_open_later(&self) -> bool {
        self.is_shared() || self.instances == Instances::One
    }

    /// The store, if every instance that a client can reach sees it.
    pub(crate) fn common_store(&self) -> Option<&Store> {
        self.can_open_later().then_some(&self.store)
    }

    /// For a client with no conversation.
    pub(super) fn store(&self) -> &Store {
        &self.store
    }

    /// Memory serves only in the process that began the conversation. If two processes each opened a session
    /// for it, its state would be split between them.
    pub(super) fn store_for(&self, conversation: &Conversation) -> Option<&Store> {
        let began_here = conversation.origin == self.process && self.instances != Instances::Many;
        (self.is_shared() || began_here).then_some(&self.store)
    }

    /// Whether a record of this conversation may have been dropped for lack of memory.
    pub(super) fn may_have_lost(&self, conversation: &Conversation) -> bool {
        self.memory.as_ref().and_then(Memory::last_loss).is_some_and(|at| at >= conversation.started)
    }
}
