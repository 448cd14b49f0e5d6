//! Checks patterns against the tools and prompts that providers list, live or in the lock.

use std::collections::HashMap;

use crate::access::{Pattern, PatternKind};
use crate::config::Config;
use crate::fault::{Fault, Invalid, MAX_FAULTS};
use crate::lock::LockedProvider;
use crate::suggest::nearest;

use super::scope::{ProvidersByName, pattern_lists};

/// The patterns that pick some of one provider's tools or prompts, kept to be checked once its lists are known.
#[derive(Debug, Default)]
pub struct ToolPatterns(Vec<Entry>);

#[derive(Debug)]
struct Entry {
    path: String,
    pattern: Pattern,
    /// The org of each provider that the pattern can mean. A match in any one of them is enough.
    orgs: Vec<Option<String>>,
    /// Whether such a provider lists different tools for different callers.
    per_caller: bool,
}

impl ToolPatterns {
    /// Matches nothing yet, and reads no lock.
    pub fn of(config: &Config) -> Self {
        let lists = pattern_lists(config);
        if lists.is_empty() {
            return Self::default();
        }
        let by_name = ProvidersByName::new(config);
        let mut entries = Vec::new();
        for list in lists {
            for (index, pattern) in list.patterns.iter().enumerate() {
                let Some((name, _)) = pattern.split().filter(|_| pattern.picks_by_name()) else { continue };
                let providers = by_name.get(name, list.scope);
                if !providers.is_empty() && providers.iter().all(|provider| provider.enabled) {
                    entries.push(Entry {
                        path: format!("{}[{index}]", list.path),
                        pattern: pattern.clone(),
                        orgs: providers.iter().map(|provider| provider.org.clone()).collect(),
                        per_caller: providers.iter().any(|provider| provider.depends_on_caller()),
                    });
                }
            }
        }
        Self(entries)
    }

    /// The patterns for this provider that match none of `tools`, which are the provider's own names.
    ///
    /// A provider whose list depends on the caller has none, since another caller may be offered the tool.
    pub fn unmatched(&self, provider: &str, org: Option<&str>, tools: &[&str]) -> Vec<Fault> {
        let entries = self.0.iter().filter(|entry| !entry.per_caller);
        let faults = entries.filter_map(|entry| {
            entry.fault(|key| (key == (provider, org, PatternKind::Tool)).then_some(tools))
        });
        faults.take(MAX_FAULTS).collect()
    }

    /// The patterns for these providers that match none of their tools or prompts.
    pub fn unmatched_in<'a>(&self, providers: impl IntoIterator<Item = &'a LockedProvider>) -> Vec<Fault> {
        let mut lists = HashMap::new();
        for provider in providers {
            let (name, org) = (provider.name.as_str(), provider.org.as_deref());
            lists.insert((name, org, PatternKind::Tool), provider.tool_names());
            lists.insert((name, org, PatternKind::Prompt), provider.prompt_names());
        }
        let faults = self.0.iter().filter_map(|entry| entry.fault(|key| lists.get(&key).map(Vec::as_slice)));
        faults.take(MAX_FAULTS).collect()
    }
}

/// One list of one provider: its name, its org, and whether the list is of tools or of prompts.
type ListKey<'a> = (&'a str, Option<&'a str>, PatternKind);

impl Entry {
    /// `None` if the pattern matches, or if `list_of` lacks a list that it might match in.
    fn fault<'a, T: AsRef<str> + 'a>(
        &'a self,
        list_of: impl Fn(ListKey<'a>) -> Option<&'a [T]>,
    ) -> Option<Fault> {
        let (provider, _) = self.pattern.split()?;
        let lists = self.orgs.iter().map(|org| list_of((provider, org.as_deref(), self.pattern.kind)));
        let lists: Vec<_> = lists.collect::<Option<_>>()?;
        let names = lists.iter().copied().flatten().map(AsRef::as_ref);
        check_names(&self.pattern, names).err().map(|invalid| invalid.at(&self.path, None))
    }
}

/// Checks that `pattern` matches one of `names`, which are all that its provider has of its kind.
pub(super) fn check_names<'a>(
    pattern: &Pattern,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<(), Invalid> {
    let Some((provider, glob)) = pattern.split() else { return Ok(()) };
    if names.clone().any(Pattern::matcher(glob)) {
        return Ok(());
    }
    let (noun, prefix) = (pattern.kind.noun(), pattern.kind.prefix());
    let mut fix = nearest(glob, names).map_or("remove it".into(), |name| {
        format!("the nearest name, as rules spell it, is `{prefix}{provider}__{name:.128}`")
    });
    if glob.contains('*') {
        fix = format!("{fix}. A pattern for {noun}s that do not exist yet is written `{prefix}*__{glob}`");
    }
    Err(Invalid::new(format!("`{pattern}` matches no {noun} of `{provider}`"), fix))
}
