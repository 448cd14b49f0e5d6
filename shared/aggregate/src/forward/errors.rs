//! A provider's error goes to the client whole, unless it would mean something else in the client's era.

use fairlead_client::Request;
use fairlead_json::{Json, Object};
use fairlead_mcp::{Answer, ClientContext, Method, RpcError, Version};

pub(super) const NEEDS_MODERN_CLIENT: &str = "it needs input from the client, which takes a 2026-07-28 client, or one \
    that declared that capability to a gateway that streams and has a store";

pub(super) fn unanswerable(question: &str) -> String {
    format!(
        "it asked the client for {question} in mid-call, which takes a 2025-era client with a session and that \
         capability, on a gateway that streams"
    )
}

pub(super) fn translate(
    error: RpcError,
    provider: Version,
    request: &Request,
    client: &ClientContext,
) -> Answer {
    let method = request.method;
    match error.code() {
        // The 2026 era has one code for a missing resource and for a bad `requestState`.
        RpcError::INVALID_PARAMS if method == Method::ReadResource && provider.is_modern() => {
            let is_about_uri =
                error.data().is_some_and(|data| data.has("uri")) || !request.params.has("requestState");
            Err(if is_about_uri { error.with_code(RpcError::RESOURCE_NOT_FOUND) } else { error })
        }
        // 2025 providers use these codes for their own errors, but a 2026 client would take them as a signal to retry.
        RpcError::UNSUPPORTED_VERSION..=RpcError::HEADER_MISMATCH if !provider.is_modern() => {
            Err(error.with_code(RpcError::INTERNAL))
        }
        RpcError::MISSING_CAPABILITY if !client.version.is_modern() => {
            method.failure(&format!("The provider refused: {NEEDS_MODERN_CLIENT}."))
        }
        RpcError::URL_ELICITATION_REQUIRED if client.version != Version::November2025 => {
            send_to_url(&error, request, client)
        }
        _ => Err(error),
    }
}

/// The error by which a 2025-11-25 provider sends the user to a web page exists in no other version.
fn send_to_url(error: &RpcError, request: &Request, client: &ClientContext) -> Answer {
    let data = error.data().unwrap_or_default();
    let page = |page: Json| {
        let page = page.into_object()?;
        Some((page.string("message")?.into_owned(), page.string("url")?.into_owned()))
    };
    let pages: Vec<_> = data.items("elicitations").into_iter().filter_map(page).collect();
    // A client that brings answers has been asked once, and its user has declined or not finished.
    if client.declares("elicitation", "url") && !pages.is_empty() && !request.params.has("inputResponses") {
        let ask = |(index, (message, url)): (usize, &(String, String))| {
            let params = Object::new().with("mode", "url").with("message", &**message).with("url", &**url);
            (
                format!("url{index}"),
                Object::new().with("method", "elicitation/create").with("params", params).to_json(),
            )
        };
        let requests: Object = pages.iter().enumerate().map(ask).collect();
        return Ok(Object::new().with("resultType", "input_required").with("inputRequests", requests));
    }
    let steps = pages.iter().map(|(message, url)| format!("{message} {url}"));
    let lines: Vec<_> = std::iter::once("The user must first visit:".to_owned()).chain(steps).collect();
    request.method.failure(&lines.join("\n"))
}
