//! The patterns of `allow` and `deny`.

use std::fmt::{self, Display};

use serde::Deserialize;
use wildmatch::WildMatchPattern;

use crate::fault::Invalid;

/// One entry of `allow` or `deny`: a glob over `<provider>__<name>`, in which `*` is any text.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    pub kind: PatternKind,
    pub glob: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PatternKind {
    Tool,
    Prompt,
    Resource,
}

/// A compiled glob. `?` is common in URIs, so the one-character wildcard is set to a character that no name has.
pub type GlobMatcher = WildMatchPattern<'*', '\0'>;

impl Pattern {
    /// The provider and the glob for its names, unless the provider's part has a wildcard.
    pub(crate) fn split(&self) -> Option<(&str, &str)> {
        self.glob.split_once("__").filter(|(provider, _)| !provider.contains('*'))
    }

    /// Whether it picks some of one provider's tools or prompts, rather than all of them.
    pub(crate) fn picks_by_name(&self) -> bool {
        self.kind != PatternKind::Resource
            && self.split().is_some_and(|(_, glob)| glob.contains(|c| c != '*'))
    }

    /// Whether some name that starts with `<provider>__` could match.
    pub(crate) fn may_match_in(&self, provider: &str) -> bool {
        let head = self.glob.split('*').next().unwrap_or_default();
        provider.bytes().chain(*b"__").zip(head.bytes()).all(|(wanted, written)| wanted == written)
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        Self::matcher(&self.glob)(name)
    }

    /// A test of many names against one glob.
    pub(crate) fn matcher(glob: &str) -> impl Fn(&str) -> bool {
        let wildcard = glob.contains('*').then(|| GlobMatcher::new(glob));
        move |name| wildcard.as_ref().map_or(name == glob, |wildcard| wildcard.matches(name))
    }
}

impl PatternKind {
    /// What a pattern of this kind starts with in the file.
    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Self::Tool => "",
            Self::Prompt => "prompt:",
            Self::Resource => "resource:",
        }
    }

    pub(crate) fn noun(self) -> &'static str {
        self.prefix().strip_suffix(':').unwrap_or("tool")
    }
}

impl Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind.prefix(), self.glob)
    }
}

impl TryFrom<String> for Pattern {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        let text = text.trim();
        let (kind, glob) = match text.split_once(':') {
            Some(("prompt", glob)) => (PatternKind::Prompt, glob.trim_start()),
            Some(("resource", glob)) => (PatternKind::Resource, glob.trim_start()),
            _ => (PatternKind::Tool, text),
        };
        // What comes before the first `*` or `__` has to be the start of a provider's name.
        let head = glob.find('*').into_iter().chain(glob.find("__")).min().map(|end| &glob[..end]);
        let in_name = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"_-".contains(&byte);
        let foreign_syntax =
            kind != PatternKind::Resource && glob.contains(['?', '[', '{', '|', ',', '^', '$']);
        if foreign_syntax || glob.starts_with("__") || !head.is_some_and(|head| head.bytes().all(in_name)) {
            return Err(Invalid::new(
                "a pattern matches `<provider>__<name>`, and its only wildcard is `*`",
                "write `github__get_*`, `prompt:github__review` or `resource:github__repo://acme/*`",
            ));
        }
        Ok(Self { kind, glob: glob.into() })
    }
}
