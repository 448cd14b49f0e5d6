//! All providers, and whose namespace a public name or URI is in.

use std::sync::Arc;

use fairlead_auth::{Caller, Directory};
use fairlead_mcp::SEPARATOR;
use fairlead_tools::Section;

use crate::provider::Provider;
use crate::uri;

pub(crate) struct Providers {
    /// In the file's order.
    pub(crate) all: Vec<Arc<Provider>>,
    pub(crate) directory: Directory<Arc<Provider>>,
    /// The sorted names of those with `prefix: false`, so that a call need not look through all providers.
    unprefixed: Vec<Arc<str>>,
}

/// A name's owner does not depend on whether that provider is up, or on the access rules.
pub(crate) enum Namespace<'p, 'k> {
    /// Harpoon's, or the gateway's own.
    Gateway,
    /// With what follows the prefix.
    Provider(&'p Arc<Provider>, &'k str),
    /// Shared by the providers that have no prefix.
    Unprefixed,
}

impl Providers {
    pub(crate) fn new(providers: Vec<Arc<Provider>>) -> Self {
        let mut unprefixed: Vec<_> =
            providers.iter().filter(|it| !it.config.prefix).map(|it| Arc::clone(&it.name)).collect();
        unprefixed.sort();
        unprefixed.dedup();
        let entries =
            providers.iter().map(|it| (it.config.org.clone(), it.config.name.clone(), Arc::clone(it)));
        Self { directory: Directory::new(entries), all: providers, unprefixed }
    }

    /// Those that `caller` has any use of, in the order of their names.
    pub(crate) fn serving<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Arc<Provider>> {
        self.directory.visible(caller).filter(|provider| provider.serves(caller))
    }

    pub(crate) fn get(&self, caller: &Caller, name: &str) -> Option<&Arc<Provider>> {
        self.directory.get(caller, name).filter(|provider| provider.serves(caller))
    }

    /// Those without a prefix that are offered to `caller`, in the order of their names.
    pub(crate) fn unprefixed<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Arc<Provider>> {
        let named = self.unprefixed.iter().filter_map(|name| self.directory.get(caller, name));
        named.filter(|provider| !provider.config.prefix && provider.is_offered_to(caller))
    }

    pub(crate) fn namespace<'k>(&self, caller: &Caller, section: Section, key: &'k str) -> Namespace<'_, 'k> {
        // A provider's name has no `__` and no final `_`, so there is only one way to split.
        let parts = if section.is_named() { key.split_once(SEPARATOR) } else { uri::split(key) };
        match parts {
            Some((fairlead_harpoon::PROVIDER, _)) => Namespace::Gateway,
            Some((name, rest)) => match self.directory.get(caller, name) {
                Some(provider) if provider.config.prefix => Namespace::Provider(provider, rest),
                _ => Namespace::Unprefixed,
            },
            None if key == uri::ABOUT => Namespace::Gateway,
            None => Namespace::Unprefixed,
        }
    }
}
