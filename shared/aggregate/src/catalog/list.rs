//! One list of one provider, in its public form.

use std::sync::Arc;
use std::time::Duration;

use fairlead_base::Digest;
use fairlead_cache::{Value, Weighed};
use fairlead_config::ToolPatterns;
use fairlead_tools::{Entry, Listing, Section};

use super::entry;
use super::pages::Pages;
use crate::provider::Provider;

/// More than this many are the same fault over and over.
const MAX_PROBLEMS: usize = 20;
/// Past this size a list counts double, since renewing it takes as much memory again.
const LARGE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct ProviderList {
    pub(crate) listing: Arc<Listing>,
    /// What was left out, and why.
    pub(crate) problems: Vec<String>,
    /// How long the provider lets clients keep the list, if it says.
    pub(crate) ttl: Option<Duration>,
    /// What it counts for against [`super::LIST_BYTES`].
    pub(crate) size: usize,
    digest: Digest,
}

impl ProviderList {
    /// Keeps the sound items, and logs the rest.
    pub(super) fn new(
        provider: &Provider,
        section: Section,
        pages: &Pages,
        digest: Digest,
        patterns: &ToolPatterns,
    ) -> Self {
        let mut problems = Vec::new();
        let mut report = |problem: String| {
            if problems.len() < MAX_PROBLEMS {
                tracing::warn!(provider = &*provider.name, list = section.member(), "{problem}");
                problems.push(problem);
            }
        };
        let publish = |item| entry::publish(provider, section, &item).map_err(&mut report).ok();
        let mut entries: Vec<_> = pages.items().filter_map(publish).collect();
        // A name that the operator gave wins over the same name from the provider.
        let keeps_name = |entry: &Entry| entry::rename(provider, section, &entry.original).is_none();
        entries.sort_by(|a, b| a.key.cmp(&b.key).then_with(|| keeps_name(a).cmp(&keeps_name(b))));
        entries.dedup_by(|later, first| {
            let collides = later.key == first.key;
            if collides && later.definition != first.definition {
                report(format!(
                    "{} is left out: another has the same public name",
                    section.describe(&later.original)
                ));
            }
            collides
        });
        entries.shrink_to_fit();
        if section == Section::Tools {
            log_unmatched_patterns(provider, &entries, patterns);
        }
        let size: usize = entries.iter().map(Entry::size).chain(problems.iter().map(String::len)).sum();
        let size = size + size.saturating_sub(LARGE_BYTES);
        Self { listing: Listing::new(entries).into(), problems, ttl: pages.ttl, size, digest }
    }
}

fn log_unmatched_patterns(provider: &Provider, tools: &[Entry], patterns: &ToolPatterns) {
    let names: Vec<_> = tools.iter().map(|tool| &*tool.original).collect();
    for fault in patterns.unmatched(&provider.name, provider.config.org.as_deref(), &names) {
        tracing::error!(provider = &*provider.name, "{fault}");
    }
}

impl Weighed for ProviderList {
    fn heap_size(&self) -> usize {
        self.size
    }
}

impl Value for ProviderList {
    fn digest(&self) -> Digest {
        self.digest
    }
}
