//! Whether the proxy in front of each target will open a tunnel to it.

use std::collections::HashSet;

use fairlead_outbound::Failure;
use futures_util::{StreamExt, stream};
use tokio::time::Instant;

use crate::harpoon::Harpoon;
use crate::target::{Kind, Target};

const CONCURRENT_CHECKS: usize = 32;

#[derive(Debug)]
pub struct ProxyCheck {
    /// The first target at the origin. The origin itself is private.
    pub label: String,
    pub org: Option<String>,
    pub outcome: Result<(), Failure>,
}

impl Harpoon {
    /// One bare `CONNECT` for each origin that is reached through a proxy. No target gets a request.
    pub async fn check_proxies(&self, deadline: Instant) -> Vec<ProxyCheck> {
        let mut origins = HashSet::new();
        let is_first = |target: &&Target| match &target.kind {
            Kind::Exact(_, Some(exact)) if exact.socket.is_none() => origins.insert(exact.url.origin()),
            Kind::Template(template, Some(_)) => origins.insert(template.origin().origin()),
            _ => false,
        };
        let checks: Vec<_> =
            self.targets.iter().filter(is_first).map(|target| check(target, deadline)).collect();
        stream::iter(checks).buffered(CONCURRENT_CHECKS).flat_map(stream::iter).collect().await
    }
}

async fn check(target: &Target, deadline: Instant) -> Option<ProxyCheck> {
    let outcome = target.upstream()?.client.check_proxy(deadline).await?;
    Some(ProxyCheck { label: target.label.to_string(), org: target.org.clone(), outcome })
}
