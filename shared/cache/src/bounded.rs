//! Maps that are limited in bytes, and drop their least used entries.

use std::hash::Hash;
use std::sync::Arc;

use fairlead_base::Digest;
use parking_lot::Mutex;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

pub trait Weighed {
    /// The bytes that it holds besides its own size.
    fn heap_size(&self) -> usize {
        0
    }
}

impl Weighed for Digest {}
impl<T> Weighed for Mutex<T> {}

pub type Bounded<K, V> = Cache<K, Arc<V>, BySize>;

#[derive(Clone)]
pub struct BySize;

impl<K: Weighed, V: Weighed> Weighter<K, Arc<V>> for BySize {
    fn weight(&self, key: &K, value: &Arc<V>) -> u64 {
        (size_of::<(K, V)>() + key.heap_size() + value.heap_size()) as u64
    }
}

/// It has one shard, since an entry must fit in its shard and one value can be most of the whole.
pub fn bounded<K: Eq + Hash + Weighed, V: Weighed>(bytes: usize) -> Bounded<K, V> {
    let options =
        OptionsBuilder::new().shards(1).estimated_items_capacity(256).weight_capacity(bytes as u64).build();
    let options = options.expect("both capacities are set");
    Cache::with_options(options, BySize, DefaultHashBuilder::default(), DefaultLifecycle::default())
}
