//! Access control without a network: the file's checks, the rules, and the gate with static tokens.

#![allow(clippy::unwrap_used, reason = "helpers fail the test that calls them")]

mod checks;
mod gate;
mod rules;

use std::time::Duration;

use fairlead_auth::{Attempt, Caller, Gate, Refusal, ServerAddress};
use fairlead_config::{Config, Secrets};
use fairlead_outbound::Outbound;
use futures_util::FutureExt;
use http::HeaderValue;
use tokio::time::Instant;

fn config(yaml: &str) -> Config {
    Config::parse(&format!("config_version: 2\n{yaml}")).unwrap()
}

fn gate(yaml: &str) -> Gate {
    Gate::new(&config(yaml), &Secrets::default(), &Outbound::default())
}

/// `at` is `tenant/server`, or empty for the sole server.
fn attempt(at: &str) -> Attempt<'_> {
    Attempt {
        authorization: None,
        address: at
            .split_once('/')
            .map_or(ServerAddress::Sole, |(tenant, server)| ServerAddress::Tenant { tenant, server }),
        path: "/mcp",
        client: None,
        iam_arn: None,
        deadline: Instant::now() + Duration::from_secs(10),
    }
}

fn admit(gate: &Gate, token: &str, attempt: Attempt) -> Result<Caller, Refusal> {
    let authorization = HeaderValue::try_from(format!("Bearer {token}")).unwrap();
    gate.admit(Attempt { authorization: Some(&authorization), ..attempt }).now_or_never().unwrap()
}

fn status(outcome: &Result<Caller, Refusal>) -> u16 {
    outcome.as_ref().map_or_else(|refusal| refusal.status().as_u16(), |_| 200)
}
