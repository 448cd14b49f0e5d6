//! The resource in which the endpoint describes itself.

use std::sync::{Arc, LazyLock};

use fairlead_json::Object;
use fairlead_tools::{Entry, Listing, Offer, Offers};
use serde_json::json;

use crate::scope::Scope;
use crate::uri::ABOUT;

static LISTING: LazyLock<Arc<Listing>> = LazyLock::new(|| {
    let definition = json!({
        "uri": ABOUT,
        "name": "fairlead-about",
        "description": "Which tenant and server this endpoint serves",
        "mimeType": "application/json",
    });
    Listing::new(vec![Entry::new(ABOUT.into(), ABOUT.into(), definition.into())]).into()
});

pub(super) fn add_to(mut resources: Offers) -> Offers {
    resources.lists.insert(0, Offer { provider: "".into(), listing: Arc::clone(&LISTING), only: None });
    resources
}

/// `None` for any other URI. `path` is the endpoint's.
pub(super) fn read(scope: &Scope, path: &str, uri: &str) -> Option<Object<'static>> {
    // Clients that use Railgrid's URL layout know the resource by Railgrid's name for it.
    if uri != ABOUT && !(uri == "railgrid://about" && path.contains("/apis/railgrid.ai/")) {
        return None;
    }
    let (tenant, server) = (scope.caller.tenant(), scope.caller.server());
    let about = json!({
        "role": "aggregate",
        "tenant": tenant,
        "mcpServer": server,
        "title": format!("Fairlead — {server} (tenant {tenant})"),
        "endpointURL": format!("{}{path}", scope.aggregate.external_url.as_deref().unwrap_or_default()),
    });
    let contents = json!([{ "uri": uri, "mimeType": "application/json", "text": format!("{about:#}") }]);
    Some(Object::new().with("contents", contents))
}
