//! The service around the endpoints: routes, origins, Lambda, secrets and logs.

mod lambda;
mod logs;
mod origins;
mod routes;
mod secrets;
mod store;

use fairlead_testkit::{MockProvider, Setup};

/// The usual set-up, with `provider` as `docs` and `more` as further top-level lines.
fn with_provider(provider: &MockProvider, more: &str) -> Setup {
    Setup::new(format!("providers: [{{name: docs, url: '{}'}}]\n{more}", provider.url()))
}
