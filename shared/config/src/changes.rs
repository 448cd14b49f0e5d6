//! Which parts of the file use a secret that has changed.

use crate::access::UpstreamAuth;
use crate::config::Config;
use crate::place::contains_path;
use crate::provider::Provider;
use crate::secret::{Secrets, Setting};

/// The difference between two readings of one file's secrets.
#[derive(Clone, Copy)]
pub struct SecretChanges<'a> {
    config: &'a Config,
    before: &'a Secrets,
    after: &'a Secrets,
}

impl<'a> SecretChanges<'a> {
    pub fn new(config: &'a Config, before: &'a Secrets, after: &'a Secrets) -> Self {
        Self { config, before, after }
    }

    pub fn affect(&self, setting: &Setting) -> bool {
        setting.reference().is_some_and(|reference| !self.before.agrees_with(self.after, reference))
    }

    /// Whether they affect any setting at or below `path`, such as `auth.oidc[0]`.
    pub fn affect_section(&self, path: &str) -> bool {
        self.config
            .setting_uses
            .iter()
            .any(|used| contains_path(path, &used.path) && self.affect(&used.setting))
    }

    /// The positions of the providers that use a changed secret, in their own settings or in the file's.
    pub fn providers(&self) -> Vec<usize> {
        let proxy = self.affect_section("http_proxy");
        let delegation = self.affect_delegation();
        let through_file = |provider: &Provider| match provider.auth {
            // A token endpoint is reached through the file's proxy, even where the provider has its own.
            UpstreamAuth::ClientCredentials(_) | UpstreamAuth::TokenExchange { .. } => proxy,
            UpstreamAuth::Delegated { .. } if delegation => true,
            _ => proxy && provider.http_proxy.is_none(),
        };
        let is_affected = |index: &usize| {
            through_file(&self.config.providers[*index])
                || self.affect_section(&format!("providers[{index}]"))
        };
        (0..self.config.providers.len()).filter(is_affected).collect()
    }

    /// Whether any Harpoon target may use a changed secret.
    pub fn affect_harpoon(&self) -> bool {
        self.affect_section("harpoon") || self.affect_section("http_proxy") || self.affect_delegation()
    }

    /// A delegated token is signed with the key, and names the URL as its issuer.
    fn affect_delegation(&self) -> bool {
        self.affect_section("signing_key") || self.affect_section("external_url")
    }
}
