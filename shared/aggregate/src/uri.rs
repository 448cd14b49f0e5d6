//! Resource URIs that say whose they are: `fairlead://<provider>/<its own URI>`.
//!
//! The original stays whole and unescaped, so a URI template still expands. MCP Apps hosts look
//! for the scheme `ui`, so those URIs keep it.

use fairlead_json::Object;
use memchr::memmem;

/// The resource in which the endpoint describes itself.
pub(crate) const ABOUT: &str = "fairlead://about";

const APP: &str = "ui://";
const OTHER: &str = "fairlead://";

pub(crate) fn public(provider: &str, uri: &str) -> String {
    [scheme_for(uri), provider, "/", uri].concat()
}

/// The provider that a public URI names, and that provider's own URI.
pub(crate) fn split(public: &str) -> Option<(&str, &str)> {
    [OTHER, APP].into_iter().find_map(|scheme| {
        public.strip_prefix(scheme)?.split_once('/').filter(|(_, uri)| scheme_for(uri) == scheme)
    })
}

/// A client may fetch such a URI itself, so a link to one must stay as it is.
pub(crate) fn is_web(uri: &str) -> bool {
    uri.starts_with("https://") || uri.starts_with("http://")
}

/// Whether `uri` starts and ends as every expansion of `template` does.
pub(crate) fn may_expand(template: &str, uri: &str) -> bool {
    let (head, _) = template.split_once('{').unwrap_or((template, ""));
    let (_, tail) = template.rsplit_once('}').unwrap_or_default();
    uri.starts_with(head) && uri.ends_with(tail)
}

/// Makes the URIs in a result public. Tells whether it had any.
pub(crate) fn publish_result(provider: &str, result: &mut Object) -> bool {
    let has_uri =
        |key| result.get(key).is_some_and(|json| memmem::find(json.text().as_bytes(), b"\"uri\"").is_some());
    let [content, messages, contents] = ["content", "messages", "contents"].map(has_uri);
    let block = |block: &mut Object| publish_block(provider, block);
    (content && result.edit_each("content", block))
        | (messages && result.edit_each("messages", |message| message.edit_object("content", block)))
        | (contents && result.edit_each("contents", |contents| publish(provider, contents, "uri")))
        | publish_app(provider, result)
}

/// Makes the URI of a tool's or a result's MCP App public.
pub(crate) fn publish_app(provider: &str, holder: &mut Object) -> bool {
    holder.get("_meta").is_some_and(|meta| meta.text().contains("resourceUri"))
        && holder.edit_object("_meta", |meta| {
            meta.edit_object("ui", |ui| publish(provider, ui, "resourceUri"))
                | publish(provider, meta, "ui/resourceUri")
        })
}

fn publish_block(provider: &str, block: &mut Object) -> bool {
    match block.string("type").as_deref() {
        Some("resource_link") => {
            block.edit_string("uri", |uri| (!is_web(uri)).then(|| public(provider, uri)))
        }
        Some("resource") => block.edit_object("resource", |resource| publish(provider, resource, "uri")),
        _ => false,
    }
}

fn publish(provider: &str, holder: &mut Object, key: &'static str) -> bool {
    holder.edit_string(key, |uri| Some(public(provider, uri)))
}

fn scheme_for(uri: &str) -> &'static str {
    if uri.starts_with(APP) { APP } else { OTHER }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_uri_gives_back_its_provider_and_original() {
        for uri in ["file:///a/b?c#d", "ui://w/main.html", "", "fairlead://other/x", "t://{id}/data"] {
            assert_eq!(split(&public("my_docs", uri)), Some(("my_docs", uri)));
        }
        assert_eq!(public("a", "ui://w"), "ui://a/ui://w");
    }

    #[test]
    fn an_ordinary_uri_names_no_provider() {
        for uri in ["ui://docs/main.html", "fairlead://about", "fairlead://docs/ui://w", "file:///docs/x"] {
            assert_eq!(split(uri), None);
        }
    }
}
