//! Asks an issuer or a cluster for one JSON document.

use fairlead_config::{Config, Secrets, SettingError};
use fairlead_outbound::{Client, Failure, Request, Route};
use http::header::ACCEPT;
use http::{HeaderValue, StatusCode};
use serde::de::DeserializeOwned;
use tokio::time::Instant;

const MAX_DOCUMENT_BYTES: usize = 1 << 20;

/// Never quotes the response, which may repeat a token.
#[derive(Debug, thiserror::Error)]
pub(super) enum FetchError {
    #[error(transparent)]
    Failure(#[from] Failure),
    #[error("it answered HTTP {0}")]
    Status(StatusCode),
    #[error("its answer is not the expected JSON")]
    Malformed,
}

pub(super) fn route(config: &Config, secrets: &Secrets) -> Result<Route, SettingError> {
    config.proxy(None, secrets).map(Route::from)
}

pub(super) async fn json<T: DeserializeOwned>(
    client: &Client,
    mut request: Request,
    deadline: Instant,
) -> Result<T, FetchError> {
    request.headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
    let mut response = client.send(request, deadline).await?;
    if !response.status().is_success() {
        return Err(FetchError::Status(response.status()));
    }
    let body = response.bytes(MAX_DOCUMENT_BYTES).await?;
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
    serde_json::from_slice(body).map_err(|_| FetchError::Malformed)
}
