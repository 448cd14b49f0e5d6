//! The platform's entries and each org's own, and which of them a caller is offered.

use std::collections::{BTreeMap, HashMap};

use crate::caller::Caller;

/// Providers or targets by name. An org's entry hides the platform's entry of the same name from everyone in that
/// org, even those who may not use it. Falling back would send their calls to the wrong backend.
#[derive(Debug)]
pub struct Directory<T> {
    platform: BTreeMap<String, T>,
    orgs: HashMap<String, BTreeMap<String, T>>,
}

impl<T> Directory<T> {
    /// Takes each entry's org, name and value. Include an org's disabled entries, so that they still hide the
    /// platform's.
    pub fn new(entries: impl IntoIterator<Item = (Option<impl Into<String>>, impl Into<String>, T)>) -> Self {
        let mut directory = Self { platform: BTreeMap::new(), orgs: HashMap::new() };
        for (org, name, value) in entries {
            match org {
                Some(org) => directory.orgs.entry(org.into()).or_default(),
                None => &mut directory.platform,
            }
            .insert(name.into(), value);
        }
        directory
    }

    /// Access rules are not applied: they depend on what is asked of the entry.
    pub fn get(&self, caller: &Caller, name: &str) -> Option<&T> {
        match self.own(caller).and_then(|(own, offered)| Some((own.get(name)?, offered))) {
            Some((value, offered)) => offered.then_some(value),
            None => self.platform.get(name),
        }
    }

    /// The entry with exactly this org and name, whoever may use it. `None` is the platform.
    pub fn owned_by(&self, org: Option<&str>, name: &str) -> Option<&T> {
        org.map_or(Some(&self.platform), |org| self.orgs.get(org))?.get(name)
    }

    /// Everything that [`get`](Self::get) would find, in the order of its names.
    pub fn visible<'a>(&'a self, caller: &Caller) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let own = self.own(caller);
        let shadowed = |name: &String| own.is_some_and(|(own, _)| own.contains_key(name));
        let mut entries: Vec<_> = self.platform.iter().filter(|(name, _)| !shadowed(name)).collect();
        if let Some((own, true)) = own {
            entries.extend(own);
            // Two sorted runs, which a stable sort merges in one pass.
            entries.sort_by_key(|(name, _)| *name);
        }
        entries.into_iter().map(|(_, value)| value)
    }

    /// The entries of the caller's org, and whether the caller is offered them.
    fn own(&self, caller: &Caller) -> Option<(&BTreeMap<String, T>, bool)> {
        let org = caller.org()?;
        Some((self.orgs.get(org)?, caller.may_use_org(org)))
    }
}
