//! What a provider says about itself.

use fairlead_base::digest;
use fairlead_mcp::json::{self, Object};

use super::Section;
use super::cache::{Digest, Shared};

/// Instructions go into every conversation, so one provider's share of it is bounded.
const MAX_INSTRUCTIONS: usize = 32 << 10;
const MAX_CAPABILITIES: usize = 32 << 10;

pub(crate) struct Profile {
    /// A JSON object.
    pub(crate) capabilities: String,
    pub(crate) instructions: Option<String>,
    has_prompts: bool,
    has_resources: bool,
}

impl Profile {
    /// From the result of `initialize` or `server/discover`.
    pub(crate) fn of(result: &Object) -> Self {
        Self::new(result.get("capabilities").unwrap_or_default(), result.string("instructions").as_deref())
    }

    pub(super) fn new(capabilities: &str, instructions: Option<&str>) -> Self {
        let declared = Object::parse(capabilities)
            .filter(|_| capabilities.len() <= MAX_CAPABILITIES)
            .unwrap_or_default();
        let instructions = instructions.map(str::trim).filter(|text| !text.is_empty());
        Self {
            capabilities: json::compact(&declared.to_json()),
            instructions: instructions
                .map(|text| text[..text.floor_char_boundary(MAX_INSTRUCTIONS)].to_owned()),
            has_prompts: declared.has("prompts"),
            has_resources: declared.has("resources"),
        }
    }

    pub(crate) fn offers(&self, section: Section) -> bool {
        match section {
            Section::Tools => true,
            Section::Prompts => self.has_prompts,
            Section::Resources | Section::Templates => self.has_resources,
        }
    }

    pub(crate) fn has_extension(&self, name: &str) -> bool {
        self.capabilities.contains(name)
            && Object::parse(&self.capabilities)
                .is_some_and(|all| all.object("extensions").is_some_and(|all| all.has(name)))
    }
}

impl Shared for Profile {
    fn digest(&self) -> Digest {
        digest([&self.capabilities, self.instructions.as_deref().unwrap_or_default()])
    }

    fn heap_size(&self) -> usize {
        self.capabilities.len() + self.instructions.as_ref().map_or(0, String::len)
    }
}
