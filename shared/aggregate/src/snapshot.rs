//! Looking at providers as they are now, past the cache: for the status page, `status` and `lock`.

use std::sync::Arc;

use fairlead_auth::{Caller, Reach};
use fairlead_config::{Era, LockedProvider};
use fairlead_mcp::Version;
use fairlead_mcp::json::{self, Object};
use futures_util::stream::{self, StreamExt};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::time::Instant;

use crate::catalog::{Entry, Listing, MAX_FETCHES, Section};
use crate::upstream::Upstream;
use crate::{Aggregate, Trouble};

/// A snapshot is an overview. The whole of a description is in `tools/list`.
const MAX_TEXT: usize = 1024;

/// It holds no URL: any caller may see it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FederatedProvider {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    pub reachable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol_version: Option<&'static str>,
    pub tools: Vec<FederatedTool>,
    /// What is left out of its list, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FederatedTool {
    /// The provider's own.
    pub name: String,
    pub public_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl Aggregate {
    /// Every provider that the access rules let `caller` know of, in order.
    pub async fn snapshot(self: &Arc<Self>, caller: &Caller, deadline: Instant) -> Vec<FederatedProvider> {
        let known =
            self.providers.visible(caller).filter(|provider| caller.reach(&provider.name) != Reach::None);
        let looks: Vec<_> = known.map(|provider| self.upstream(provider, caller).look(deadline)).collect();
        stream::iter(looks).buffered(MAX_FETCHES).collect().await
    }

    /// What a provider offers `caller`, as it sends it. For the operator: no access rule is applied.
    pub async fn inspect(
        self: &Arc<Self>,
        caller: &Caller,
        org: Option<&str>,
        name: &str,
        deadline: Instant,
    ) -> Result<LockedProvider, Trouble> {
        let provider = self.providers.owned_by(org, name).ok_or(Trouble::NotForCaller)?;
        let upstream = self.upstream(provider, caller);
        let deadline = upstream.discovery_deadline(deadline);
        let profile = upstream.introduce(deadline).await?;
        let list = async |section| {
            let pages =
                if profile.offers(section) { Some(upstream.pages(section, deadline).await?) } else { None };
            raw(json::array(&pages.unwrap_or_default().items().collect::<Vec<_>>()))
        };
        let lists = tokio::try_join!(list(Section::Tools), list(Section::Prompts));
        upstream.close_pooled(deadline).await;
        let (tools, prompts) = lists?;

        let version = provider.habits().version.unwrap_or(Version::NEWEST_LEGACY);
        // A provider of both eras may have sessions for clients of the earlier one.
        if version.is_modern() && provider.config.era != Some(Era::Modern) {
            match upstream.initialize(Version::NEWEST_LEGACY, "{}", deadline).await {
                Ok(handshake) => upstream.hang_up(&handshake.line, deadline).await,
                Err(trouble) if trouble.hints_at_other_era() => {}
                Err(trouble) => return Err(trouble),
            }
        }
        let sessions = provider.habits().sessions == Some(true);
        Ok(LockedProvider {
            name: provider.config.name.clone(),
            org: provider.config.org.clone(),
            protocol_version: version.to_string(),
            sessions,
            per_caller: provider.is_per_caller(),
            capabilities: raw(profile.capabilities.clone())?,
            instructions: profile.instructions.clone(),
            tools,
            prompts,
        })
    }
}

impl Upstream {
    async fn look(self, deadline: Instant) -> FederatedProvider {
        let Self { provider, caller, .. } = &self;
        let found = match (provider.config.enabled, provider.has_credential_for(caller)) {
            (false, _) => Err(Trouble::Disabled),
            (_, false) => Err(Trouble::NotForCaller),
            _ => self.fetch_listing(Section::Tools, self.discovery_deadline(deadline)).await,
        };
        let error = found.as_ref().err().map(Trouble::to_string);
        let listing: Arc<Listing> = found.unwrap_or_default();
        let open =
            listing.entries.iter().filter(|entry| entry.is_open_to(caller, &provider.name, Section::Tools));
        FederatedProvider {
            name: provider.config.name.clone(),
            display_name: provider.config.display_name.clone(),
            reachable: error.is_none(),
            protocol_version: provider.habits().version.map(Version::as_str),
            error,
            tools: open.map(FederatedTool::of).collect(),
            // They name tools that the rules might have kept from this caller.
            problems: if caller.reach(&provider.name) == Reach::All {
                listing.problems.clone()
            } else {
                Vec::new()
            },
        }
    }
}

impl FederatedTool {
    fn of(entry: &Entry) -> Self {
        let definition = Object::parse(&entry.json).unwrap_or_default();
        let text = |key| definition.string(key).map(|text| text[..text.floor_char_boundary(MAX_TEXT)].into());
        Self {
            name: entry.original.to_string(),
            public_name: entry.key.to_string(),
            title: text("title"),
            description: text("description"),
        }
    }
}

fn raw(json: String) -> Result<Box<RawValue>, Trouble> {
    RawValue::from_string(json).map_err(|_| Trouble::Malformed("sent something other than JSON"))
}
