//! Which operations the operator asked for.

use wildmatch::WildMatch;

use crate::document::{OperationEntry, elements};
use crate::{Error, Options};

pub(crate) struct Filter([(Facet, Vec<WildMatch>); 4]);

#[derive(Clone, Copy, PartialEq)]
enum Facet {
    Tag,
    Path,
    Method,
    Operation,
}

impl Filter {
    pub(crate) fn new(options: &Options) -> Self {
        let facets = [
            (Facet::Tag, &options.tags),
            (Facet::Path, &options.paths),
            (Facet::Method, &options.methods),
            (Facet::Operation, &options.operations),
        ];
        Self(facets.map(|(facet, patterns)| {
            (facet, patterns.iter().map(|pattern| WildMatch::new_case_insensitive(pattern)).collect())
        }))
    }

    /// Refuses a pattern that matches nothing: a typing error would otherwise drop tools silently.
    pub(crate) fn check(&self, entries: &[(String, OperationEntry)]) -> Result<(), Error> {
        for (facet, patterns) in &self.0 {
            for pattern in patterns {
                if !entries.iter().any(|(label, entry)| facet.matches(pattern, label, entry)) {
                    return Err(Error::NoMatch(format!("the {} `{pattern}`", facet.name())));
                }
            }
        }
        Ok(())
    }

    pub(crate) fn admits(&self, label: &str, entry: &OperationEntry) -> bool {
        self.0.iter().all(|(facet, patterns)| {
            patterns.is_empty() || patterns.iter().any(|pattern| facet.matches(pattern, label, entry))
        })
    }

    /// Whether operations under `path` could be wanted.
    pub(crate) fn admits_path(&self, path: &str) -> bool {
        self.0.iter().all(|(facet, patterns)| {
            *facet != Facet::Path
                || patterns.is_empty()
                || patterns.iter().any(|pattern| pattern.matches(path))
        })
    }
}

impl Facet {
    fn matches(self, pattern: &WildMatch, label: &str, entry: &OperationEntry) -> bool {
        let matches = |value: &serde_json::Value| value.as_str().is_some_and(|text| pattern.matches(text));
        match self {
            Self::Tag => elements(&entry.operation["tags"]).iter().any(matches),
            Self::Path => pattern.matches(entry.path),
            Self::Method => pattern.matches(&entry.method),
            Self::Operation => pattern.matches(label) || matches(&entry.operation["operationId"]),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Tag => "tag",
            Self::Path => "path",
            Self::Method => "method",
            Self::Operation => "operation",
        }
    }
}
