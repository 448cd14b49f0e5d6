//! The requests that a client can make.

use crate::version::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Initialize,
    Ping,
    SetLogLevel,
    Discover,
    ListTools,
    CallTool,
    ListPrompts,
    GetPrompt,
    ListResources,
    ListResourceTemplates,
    ReadResource,
    Complete,
    GetTask,
    UpdateTask,
    CancelTask,
}

/// In the order of the variants.
const NAMES: [(Method, &str); 15] = [
    (Method::Initialize, "initialize"),
    (Method::Ping, "ping"),
    (Method::SetLogLevel, "logging/setLevel"),
    (Method::Discover, "server/discover"),
    (Method::ListTools, "tools/list"),
    (Method::CallTool, "tools/call"),
    (Method::ListPrompts, "prompts/list"),
    (Method::GetPrompt, "prompts/get"),
    (Method::ListResources, "resources/list"),
    (Method::ListResourceTemplates, "resources/templates/list"),
    (Method::ReadResource, "resources/read"),
    (Method::Complete, "completion/complete"),
    (Method::GetTask, "tasks/get"),
    (Method::UpdateTask, "tasks/update"),
    (Method::CancelTask, "tasks/cancel"),
];

impl Method {
    /// `None` also for a method of the other era.
    pub(crate) fn parse(name: &str, version: Version) -> Option<Self> {
        let (method, _) = NAMES.into_iter().find(|(_, own)| *own == name)?;
        match method {
            Self::Initialize | Self::Ping | Self::SetLogLevel => !version.is_modern(),
            Self::Discover | Self::GetTask | Self::UpdateTask | Self::CancelTask => version.is_modern(),
            _ => true,
        }
        .then_some(method)
    }

    pub fn as_str(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// The parameter that names what the request is about, which `Mcp-Name` repeats.
    pub fn subject(self) -> Option<&'static str> {
        match self {
            Self::CallTool | Self::GetPrompt => Some("name"),
            Self::ReadResource => Some("uri"),
            Self::GetTask | Self::UpdateTask | Self::CancelTask => Some("taskId"),
            _ => None,
        }
    }

    /// Whether running it twice could do harm.
    pub fn has_effects(self) -> bool {
        matches!(self, Self::CallTool | Self::UpdateTask)
    }

    /// Whether its result carries cache hints in the 2026 era.
    pub(crate) fn is_cacheable(self) -> bool {
        matches!(
            self,
            Self::Discover
                | Self::ListTools
                | Self::ListPrompts
                | Self::ListResources
                | Self::ListResourceTemplates
                | Self::ReadResource
        )
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_stand_in_the_order_of_the_variants() {
        assert!(super::NAMES.iter().all(|(method, name)| method.as_str() == *name));
    }
}
