//! A backend in this process's memory, for what need not outlast it.

use std::collections::BTreeMap;
use std::future::ready;
use std::ops::Bound;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::backend::{Attempt, Backend, BackendError, Condition, Item, Page, Pending, RawKey, Revision};

/// Clones share their items. When it is full, the items that would expire first are dropped.
#[derive(Clone)]
pub struct Memory(Arc<Mutex<Items>>);

struct Items {
    by_key: BTreeMap<(String, String), Item>,
    bytes: usize,
    max_bytes: usize,
    last_loss: Option<u64>,
}

impl Memory {
    pub fn new(max_bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(Items { by_key: BTreeMap::new(), bytes: 0, max_bytes, last_loss: None })))
    }

    /// When it last dropped an item that had not expired, in Unix seconds.
    pub fn last_loss(&self) -> Option<u64> {
        self.0.lock().last_loss
    }
}

impl Backend for Memory {
    fn read<'a>(&'a self, key: &'a RawKey, _: Attempt) -> Pending<'a, Option<Item>> {
        Box::pin(ready(Ok(self.0.lock().by_key.get(&pair(key)).cloned())))
    }

    fn write<'a>(
        &'a self,
        key: &'a RawKey,
        item: Option<&'a Item>,
        condition: Condition,
        attempt: Attempt,
    ) -> Pending<'a, ()> {
        let mut items = self.0.lock();
        let current = items.live(key, attempt.now).map(|item| item.revision);
        let holds = match condition {
            Condition::Absent => current.is_none(),
            Condition::Revision(revision) => current == Some(revision),
            Condition::Any => true,
        };
        let written = holds.then(|| items.set(key, item.cloned(), attempt.now));
        Box::pin(ready(written.ok_or(BackendError::Conflict)))
    }

    fn list<'a>(&'a self, prefix: &'a RawKey, _: Option<&'a str>, _: Attempt) -> Pending<'a, Page> {
        let all = self.0.lock();
        let from_prefix = all.by_key.range((Bound::Included(pair(prefix)), Bound::Unbounded));
        let matching = from_prefix.take_while(|((partition, name), _)| {
            *partition == prefix.partition && name.starts_with(&prefix.item)
        });
        let items = matching.map(|((_, name), item)| (name.clone(), item.clone())).collect();
        Box::pin(ready(Ok(Page { items, next: None })))
    }

    fn add<'a>(&'a self, key: &'a RawKey, amount: i32, expires: u64, attempt: Attempt) -> Pending<'a, i64> {
        let mut items = self.0.lock();
        let current = items.live(key, attempt.now);
        let before =
            current.and_then(|item| item.sealed.first_chunk()).map_or(0, |bytes| i64::from_be_bytes(*bytes));
        let (total, expires) =
            (before + i64::from(amount), current.map_or(Some(expires), |item| item.expires));
        items.set(
            key,
            Some(Item { sealed: total.to_be_bytes().into(), revision: Revision::random(), expires }),
            attempt.now,
        );
        Box::pin(ready(Ok(total)))
    }
}

impl Items {
    fn live(&self, key: &RawKey, now: u64) -> Option<&Item> {
        self.by_key.get(&pair(key)).filter(|item| item.is_live(now))
    }

    fn set(&mut self, key: &RawKey, item: Option<Item>, now: u64) {
        let key = pair(key);
        self.remove(&key);
        let Some(item) = item else { return };
        let added = size(&key, &item);
        if self.bytes + added > self.max_bytes {
            self.make_room(now);
        }
        self.bytes += added;
        self.by_key.insert(key, item);
    }

    /// Frees a quarter at once, so that the cost of sorting is spread over many writes.
    fn make_room(&mut self, now: u64) {
        let mut by_expiry: Vec<_> =
            self.by_key.iter().map(|(key, item)| (item.expires.unwrap_or(u64::MAX), key.clone())).collect();
        by_expiry.sort_unstable_by_key(|(expires, _)| *expires);
        for (expires, key) in by_expiry {
            if expires > now {
                if self.bytes <= self.max_bytes / 4 * 3 {
                    break;
                }
                self.last_loss = Some(now);
            }
            self.remove(&key);
        }
    }

    fn remove(&mut self, key: &(String, String)) {
        self.bytes -= self.by_key.remove(key).map_or(0, |item| size(key, &item));
    }
}

fn pair(key: &RawKey) -> (String, String) {
    (key.partition.clone(), key.item.clone())
}

fn size((partition, name): &(String, String), item: &Item) -> usize {
    size_of::<((String, String), Item)>() + partition.len() + name.len() + item.sealed.len()
}
