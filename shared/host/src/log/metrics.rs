//! CloudWatch's embedded metric format, as fields of a request's log line.

use std::time::SystemTime;

use fairlead_mcp::{Outcome, Report, RpcError};
use serde::Serialize;

const CALL: [Definition; 3] = [
    Definition::count("Calls"),
    Definition::count("Errors"),
    Definition { name: "Latency", unit: "Milliseconds" },
];
const CACHE: [Definition; 2] = [Definition::count("CacheHits"), Definition::count("CacheMisses")];

/// Each combination of dimensions is billed, so only names from the configuration are dimensions.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Metrics<'a> {
    #[serde(rename = "_aws")]
    metadata: Metadata,
    function: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<&'a str>,
    #[serde(flatten)]
    call: Option<Call>,
    #[serde(flatten)]
    cache: Option<Cache>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Call {
    calls: u8,
    errors: u8,
    latency: f64,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Cache {
    cache_hits: u8,
    cache_misses: u8,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Metadata {
    timestamp: u128,
    cloud_watch_metrics: [Directive; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Directive {
    namespace: &'static str,
    dimensions: &'static [&'static [&'static str]],
    metrics: Vec<Definition>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Definition {
    name: &'static str,
    unit: &'static str,
}

impl Definition {
    const fn count(name: &'static str) -> Self {
        Self { name, unit: "Count" }
    }
}

impl<'a> Metrics<'a> {
    /// `None` for a request that concerned neither a provider nor a catalog.
    pub(super) fn new(function: &'a str, report: &'a Report, time: SystemTime, latency: f64) -> Option<Self> {
        let provider = report.provider.as_deref();
        // A tool that reports its own error has worked.
        let failed = report.outcome == Some(Outcome::Unavailable) || report.code == Some(RpcError::INTERNAL);
        let call = provider.map(|_| Call { calls: 1, errors: failed.into(), latency });
        let cache = report.cache_hit.map(|hit| Cache { cache_hits: hit.into(), cache_misses: (!hit).into() });

        let metrics: Vec<_> =
            call.iter().flat_map(|_| CALL).chain(cache.iter().flat_map(|_| CACHE)).collect();
        if metrics.is_empty() {
            return None;
        }
        let dimensions: &[&[_]] =
            if provider.is_some() { &[&["Function"], &["Function", "Provider"]] } else { &[&["Function"]] };
        let metadata = Metadata {
            timestamp: time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_millis(),
            cloud_watch_metrics: [Directive { namespace: "Fairlead", dimensions, metrics }],
        };
        Some(Self { metadata, function, provider, call, cache })
    }
}
