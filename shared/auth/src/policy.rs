//! `allow` and `deny`, compiled.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use fairlead_config::access::{GlobMatcher, Pattern, PatternKind};

use crate::denial::{Denial, Reason};
use crate::resource;

/// How much of a provider a caller may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Nothing, whatever it offers, so the gateway need not contact it.
    None,
    Part,
    /// Every tool, prompt and resource.
    All,
}

/// The server's access list, and that of each rule that applies to one caller. All must allow a call.
#[derive(Default)]
pub(crate) struct Policy(Vec<Arc<AccessList>>);

/// One `allow` with its `deny`.
pub(crate) struct AccessList {
    /// Its place in the file, such as `server.rules[0]`.
    place: Arc<str>,
    allow: Option<Patterns>,
    deny: Patterns,
}

#[derive(Default)]
struct Patterns {
    tools: Globs,
    prompts: Globs,
    resources: Globs,
}

#[derive(Default)]
struct Globs {
    /// Each with its index in the file's list.
    exact: BTreeMap<String, usize>,
    wild: Vec<Glob>,
}

struct Glob {
    index: usize,
    text: String,
    matcher: GlobMatcher,
}

impl Policy {
    pub(crate) fn new<'a>(lists: impl Iterator<Item = &'a Arc<AccessList>>) -> Self {
        Self(lists.filter(|list| list.allow.is_some() || !list.deny.is_empty()).cloned().collect())
    }

    pub(crate) fn size(&self) -> usize {
        size_of_val(self.0.as_slice())
    }

    pub(crate) fn check_tool(&self, provider: &str, tool: &str) -> Result<(), Denial> {
        self.check_each_list(provider, tool, |list, name| {
            list.check_deny(name)?;
            list.check_allow(name)
        })
    }

    pub(crate) fn check_tool_not_denied(&self, provider: &str, tool: &str) -> Result<(), Denial> {
        self.check_each_list(provider, tool, AccessList::check_deny)
    }

    fn check_each_list(
        &self,
        provider: &str,
        tool: &str,
        check: impl Fn(&AccessList, &str) -> Result<(), Denial>,
    ) -> Result<(), Denial> {
        if self.0.is_empty() {
            return Ok(());
        }
        let name = [provider, "__", tool].concat();
        self.0.iter().try_for_each(|list| check(list, &name))
    }

    pub(crate) fn check_prompt(&self, provider: &str, prompt: &str) -> Result<(), Denial> {
        let (prefix, name) = (prefix(provider), [provider, "__", prompt].concat());
        let listed =
            |patterns: &Patterns| patterns.tools.match_all(&prefix) || patterns.prompts.matches(&name);
        self.check_all(|list| list.allows(listed))
    }

    pub(crate) fn check_resource(&self, provider: &str, uri: &str) -> Result<(), Denial> {
        let prefix = prefix(provider);
        self.check_all(|list| list.allows_resource(&prefix, uri))
    }

    fn check_all(&self, allows: impl Fn(&AccessList) -> bool) -> Result<(), Denial> {
        self.0.iter().find(|list| !allows(list)).map_or(Ok(()), |list| Err(list.denial(Reason::Either)))
    }

    pub(crate) fn reach(&self, provider: &str) -> Reach {
        self.0.iter().map(|list| list.reach(&prefix(provider))).min().unwrap_or(Reach::All)
    }
}

fn prefix(provider: &str) -> String {
    [provider, "__"].concat()
}

impl AccessList {
    pub(crate) fn new(place: &str, allow: Option<&[Pattern]>, deny: &[Pattern]) -> Self {
        let everything = |pattern: &Pattern| pattern.kind == PatternKind::Tool && pattern.glob == "*";
        let allow = allow.filter(|patterns| !patterns.iter().any(everything));
        Self {
            place: place.into(),
            allow: allow.map(|patterns| Patterns::new(patterns, resource::normalize_for_allow)),
            deny: Patterns::new(deny, resource::normalize_for_deny),
        }
    }

    fn check_allow(&self, tool: &str) -> Result<(), Denial> {
        let is_allowed = self.allow.as_ref().is_none_or(|allow| allow.tools.matches(tool));
        if is_allowed { Ok(()) } else { Err(self.denial(Reason::NotAllowed)) }
    }

    fn check_deny(&self, tool: &str) -> Result<(), Denial> {
        self.deny.tools.first_match(tool).map_or(Ok(()), |index| Err(self.denial(Reason::Denied(index))))
    }

    fn denial(&self, reason: Reason) -> Denial {
        Denial { owner: Arc::clone(&self.place), reason }
    }

    fn allows(&self, listed: impl Fn(&Patterns) -> bool) -> bool {
        self.allow.as_ref().is_none_or(&listed) && !listed(&self.deny)
    }

    fn allows_resource(&self, prefix: &str, uri: &str) -> bool {
        if self.deny.tools.match_all(prefix) {
            return false;
        }
        let allow = self
            .allow
            .as_ref()
            .filter(|allow| !allow.tools.match_all(prefix) && !allow.resources.match_all(prefix));
        if allow.is_none() && !self.deny.resources.may_match(prefix) {
            return true;
        }
        let Some(uri) = resource::decode_if_unambiguous(uri) else { return false };
        let name = [prefix, &uri].concat();
        allow.is_none_or(|allow| allow.resources.allow_resource(&name))
            && !resource::deny_candidates(&name).iter().any(|name| self.deny.resources.matches(name))
    }

    fn reach(&self, prefix: &str) -> Reach {
        if !self.allow.as_ref().is_none_or(|allow| allow.may_match(prefix))
            || self.deny.tools.match_all(prefix)
        {
            Reach::None
        } else if self.allow.as_ref().is_none_or(|allow| allow.tools.match_all(prefix))
            && !self.deny.may_match(prefix)
        {
            Reach::All
        } else {
            Reach::Part
        }
    }
}

impl Patterns {
    fn new(patterns: &[Pattern], spell_resource: fn(&str) -> String) -> Self {
        let mut sorted = Self::default();
        for (index, Pattern { kind, glob }) in patterns.iter().enumerate() {
            match kind {
                PatternKind::Tool => sorted.tools.add(index, glob.clone()),
                PatternKind::Prompt => sorted.prompts.add(index, glob.clone()),
                PatternKind::Resource => sorted.resources.add(index, spell_resource(glob)),
            }
        }
        sorted
    }

    fn is_empty(&self) -> bool {
        !self.may_match("")
    }

    fn may_match(&self, prefix: &str) -> bool {
        [&self.tools, &self.prompts, &self.resources].iter().any(|globs| globs.may_match(prefix))
    }
}

impl Globs {
    fn add(&mut self, index: usize, text: String) {
        if text.contains('*') {
            self.wild.push(Glob { index, matcher: GlobMatcher::new(&text), text });
        } else {
            self.exact.entry(text).or_insert(index);
        }
    }

    fn matches(&self, name: &str) -> bool {
        self.exact.contains_key(name) || self.wild.iter().any(|glob| glob.matcher.matches(name))
    }

    /// The index of the earliest pattern that matches.
    fn first_match(&self, name: &str) -> Option<usize> {
        let wild = self.wild.iter().find(|glob| glob.matcher.matches(name)).map(|glob| glob.index);
        self.exact.get(name).copied().into_iter().chain(wild).min()
    }

    /// Like `matches`, but `*.md` does not match `key.pem?.md`: the query counts only for a pattern that has one.
    fn allow_resource(&self, name: &str) -> bool {
        let path = resource::without_query(name);
        let holds_for_path = |glob: &Glob| glob.text.contains(resource::QUERY) || glob.matcher.matches(path);
        self.exact.contains_key(name)
            || self.wild.iter().any(|glob| glob.matcher.matches(name) && holds_for_path(glob))
    }

    /// Whether every name that starts with `prefix` matches.
    fn match_all(&self, prefix: &str) -> bool {
        self.wild.iter().any(|glob| glob.text.ends_with('*') && glob.matcher.matches(prefix))
    }

    /// Whether any name that starts with `prefix` could match.
    fn may_match(&self, prefix: &str) -> bool {
        let mut from_prefix = self.exact.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        let mut heads = self.wild.iter().filter_map(|glob| glob.text.split('*').next());
        from_prefix.next().is_some_and(|(name, _)| name.starts_with(prefix))
            || heads.any(|head| head.starts_with(prefix) || prefix.starts_with(head))
    }
}
