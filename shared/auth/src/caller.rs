//! A verified caller at one server, and what they may use there.

use std::fmt::{self, Debug};
use std::sync::Arc;

use fairlead_base::digest;
use fairlead_config::access::ToolMode;
use http::HeaderValue;

use crate::address::ServerAddress;
use crate::denial::Denial;
use crate::policy::Reach;
use crate::tenancy::Seat;
use crate::verify::{Principal, bearer_token};

/// Proof that a request was verified and admitted. Cheap to clone.
#[derive(Clone)]
pub struct Caller {
    grant: Arc<Grant>,
    /// Held beside the grant, which is cached, so that no cache holds a bearer.
    authorization: Option<HeaderValue>,
}

/// What one verification established.
pub(crate) struct Grant {
    id: [u8; 32],
    credential_id: [u8; 32],
    name: String,
    is_person: bool,
    tenant: String,
    server: String,
    seat: Seat,
}

impl Grant {
    pub(crate) fn new(
        principal: &Principal,
        bearer: Option<&str>,
        address: ServerAddress,
        seat: Seat,
    ) -> Self {
        let (tenant, server) = address.names();
        let id = digest([&principal.name, &principal.uid, tenant, server]);
        Self {
            id,
            credential_id: digest([&id, bearer.unwrap_or_default().as_bytes()]),
            name: principal.name.clone(),
            is_person: principal.is_person(),
            tenant: tenant.into(),
            server: server.into(),
            seat,
        }
    }

    /// Roughly the bytes that it holds alone.
    pub(crate) fn size(&self) -> usize {
        size_of::<Self>()
            + self.name.len()
            + 2 * self.tenant.len()
            + self.server.len()
            + self.seat.policy.size()
    }
}

impl Caller {
    pub(crate) fn new(grant: Arc<Grant>, authorization: Option<HeaderValue>) -> Self {
        Self { grant, authorization }
    }

    /// The operator at the command line, looking at providers as `org` sees them, with no rule applied.
    /// Nothing is verified, so only the command line turns this feature on.
    #[cfg(feature = "operator")]
    pub fn operator(org: Option<&str>) -> Self {
        let seat = Seat {
            org: org.map(Into::into),
            workspace: org.map(|_| "operator".into()),
            policy: crate::policy::Policy::default(),
            tool_mode: ToolMode::List,
        };
        Self::new(Arc::new(Grant::new(&Principal::operator(), None, ServerAddress::Sole, seat)), None)
    }

    /// Stands for this principal at this tenant and server, on every instance and across token refreshes.
    pub fn id(&self) -> &[u8; 32] {
        &self.grant.id
    }

    /// As [`id`](Self::id), but different for each bearer.
    pub fn credential_id(&self) -> &[u8; 32] {
        &self.grant.credential_id
    }

    /// As the configuration would name them: `alice`, `corp/8f2c`, `service_account:deployer`.
    pub fn name(&self) -> &str {
        &self.grant.name
    }

    /// False for service accounts and IAM callers, who have no one behind them to act for.
    pub fn is_person(&self) -> bool {
        self.grant.is_person
    }

    pub fn org(&self) -> Option<&str> {
        self.grant.seat.org.as_deref()
    }

    pub fn workspace(&self) -> Option<&str> {
        self.grant.seat.workspace.as_deref()
    }

    /// As the URL has it, or `default` where there are no tenants.
    pub fn tenant(&self) -> &str {
        &self.grant.tenant
    }

    /// As the URL has it, or `default` where there are no tenants.
    pub fn server(&self) -> &str {
        &self.grant.server
    }

    pub fn tool_mode(&self) -> ToolMode {
        self.grant.seat.tool_mode
    }

    /// The token that this request came with. It leaves the gateway only as `auth.type` says.
    pub fn bearer(&self) -> Option<&str> {
        self.authorization.as_ref().and_then(bearer_token)
    }

    /// Whether this caller is offered what `org` owns.
    pub fn may_use_org(&self, org: &str) -> bool {
        self.org() == Some(org) && self.workspace().is_some() && self.is_person()
    }

    /// `tool` is the provider's own name for it; a Harpoon target is `("harpoon", label)`.
    pub fn may_call(&self, provider: &str, tool: &str) -> bool {
        self.grant.seat.policy.allows_tool(provider, tool)
    }

    /// Decides as [`may_call`](Self::may_call) does, and names the rule that refuses.
    pub fn check_call(&self, provider: &str, tool: &str) -> Result<(), Denial> {
        self.grant.seat.policy.check_tool(provider, tool)
    }

    /// Applies `deny` alone. It is for tools such as `call_target`, which only lead to others and need no `allow`.
    pub fn check_not_denied(&self, provider: &str, tool: &str) -> Result<(), Denial> {
        self.grant.seat.policy.check_tool_not_denied(provider, tool)
    }

    /// Whether [`check_not_denied`](Self::check_not_denied) refuses.
    pub fn is_denied(&self, provider: &str, tool: &str) -> bool {
        self.check_not_denied(provider, tool).is_err()
    }

    pub fn may_get_prompt(&self, provider: &str, prompt: &str) -> bool {
        self.grant.seat.policy.allows_prompt(provider, prompt)
    }

    /// `uri` is the provider's own, or its URI template.
    pub fn may_read(&self, provider: &str, uri: &str) -> bool {
        self.grant.seat.policy.allows_resource(provider, uri)
    }

    pub fn reach(&self, provider: &str) -> Reach {
        self.grant.seat.policy.reach(provider)
    }
}

impl Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}/{}", self.name(), self.tenant(), self.server())
    }
}
