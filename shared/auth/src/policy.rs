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
    /// Nothing, whatever it offers: it need not be asked.
    None,
    Part,
    /// Every tool, prompt and resource.
    All,
}

/// A server's own layer, and those of the rules that apply to one caller. All must agree.
#[derive(Default)]
pub(crate) struct Policy(Vec<Arc<Layer>>);

/// One `allow` with its `deny`.
pub(crate) struct Layer {
    /// Where the file has them, such as `server.rules[0]`.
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
    pub(crate) fn new<'a>(layers: impl Iterator<Item = &'a Arc<Layer>>) -> Self {
        Self(layers.filter(|layer| layer.allow.is_some() || !layer.deny.is_empty()).cloned().collect())
    }

    pub(crate) fn size(&self) -> usize {
        size_of_val(self.0.as_slice())
    }

    pub(crate) fn allows_tool(&self, provider: &str, tool: &str) -> bool {
        self.0.is_empty() || {
            let name = [provider, "__", tool].concat();
            self.0.iter().all(|layer| layer.allows(|patterns| patterns.tools.matches(&name)))
        }
    }

    pub(crate) fn check_tool(&self, provider: &str, tool: &str) -> Result<(), Denial> {
        self.check_each_layer(provider, tool, |layer, name| {
            layer.check_deny(name)?;
            layer.check_allow(name)
        })
    }

    pub(crate) fn check_tool_not_denied(&self, provider: &str, tool: &str) -> Result<(), Denial> {
        self.check_each_layer(provider, tool, Layer::check_deny)
    }

    fn check_each_layer(
        &self,
        provider: &str,
        tool: &str,
        check: impl Fn(&Layer, &str) -> Result<(), Denial>,
    ) -> Result<(), Denial> {
        if self.0.is_empty() {
            return Ok(());
        }
        let name = [provider, "__", tool].concat();
        self.0.iter().try_for_each(|layer| check(layer, &name))
    }

    pub(crate) fn allows_prompt(&self, provider: &str, prompt: &str) -> bool {
        let (prefix, name) = (prefix(provider), [provider, "__", prompt].concat());
        let listed = |patterns: &Patterns| patterns.tools.cover(&prefix) || patterns.prompts.matches(&name);
        self.0.iter().all(|layer| layer.allows(listed))
    }

    pub(crate) fn allows_resource(&self, provider: &str, uri: &str) -> bool {
        let prefix = prefix(provider);
        self.0.iter().all(|layer| layer.allows_resource(&prefix, uri))
    }

    pub(crate) fn reach(&self, provider: &str) -> Reach {
        self.0.iter().map(|layer| layer.reach(&prefix(provider))).min().unwrap_or(Reach::All)
    }
}

fn prefix(provider: &str) -> String {
    [provider, "__"].concat()
}

impl Layer {
    pub(crate) fn new(place: &str, allow: Option<&[Pattern]>, deny: &[Pattern]) -> Self {
        let everything = |pattern: &Pattern| pattern.kind == PatternKind::Tool && pattern.glob == "*";
        let allow = allow.filter(|patterns| !patterns.iter().any(everything));
        Self {
            place: place.into(),
            allow: allow.map(|patterns| Patterns::new(patterns, resource::spell_for_allow)),
            deny: Patterns::new(deny, resource::spell_for_deny),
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
        if self.deny.tools.cover(prefix) {
            return false;
        }
        let allow =
            self.allow.as_ref().filter(|allow| !allow.tools.cover(prefix) && !allow.resources.cover(prefix));
        if allow.is_none() && !self.deny.resources.touch(prefix) {
            return true;
        }
        let Some(uri) = resource::unambiguous(uri) else { return false };
        let name = [prefix, &uri].concat();
        allow.is_none_or(|allow| allow.resources.admit_resource(&name))
            && !resource::readings(&name).iter().any(|name| self.deny.resources.matches(name))
    }

    fn reach(&self, prefix: &str) -> Reach {
        if !self.allow.as_ref().is_none_or(|allow| allow.touch(prefix)) || self.deny.tools.cover(prefix) {
            Reach::None
        } else if self.allow.as_ref().is_none_or(|allow| allow.tools.cover(prefix))
            && !self.deny.touch(prefix)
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
        !self.touch("")
    }

    fn touch(&self, prefix: &str) -> bool {
        [&self.tools, &self.prompts, &self.resources].iter().any(|globs| globs.touch(prefix))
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

    /// As `matches`, but `*.md` does not admit `key.pem?.md`: only a pattern with a query may rest on one.
    fn admit_resource(&self, name: &str) -> bool {
        let path = resource::without_query(name);
        let holds_for_path = |glob: &Glob| glob.text.contains(resource::QUERY) || glob.matcher.matches(path);
        self.exact.contains_key(name)
            || self.wild.iter().any(|glob| glob.matcher.matches(name) && holds_for_path(glob))
    }

    /// Whether every name that starts with `prefix` matches.
    fn cover(&self, prefix: &str) -> bool {
        self.wild.iter().any(|glob| glob.text.ends_with('*') && glob.matcher.matches(prefix))
    }

    /// Whether any name that starts with `prefix` could match.
    fn touch(&self, prefix: &str) -> bool {
        let mut from_prefix = self.exact.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        let mut heads = self.wild.iter().filter_map(|glob| glob.text.split('*').next());
        from_prefix.next().is_some_and(|(name, _)| name.starts_with(prefix))
            || heads.any(|head| head.starts_with(prefix) || prefix.starts_with(head))
    }
}
