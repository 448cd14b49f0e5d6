//! Fits a result to the era and revision of the client that gets it.

use fairlead_json::{Json, Object};

use crate::error::RpcError;
use crate::key;
use crate::method::Method;
use crate::result::text_block;
use crate::version::Version;

pub(crate) fn result(result: &mut Object<'static>, method: Method, version: Version, server: &'static Json) {
    let mut meta = result.take_object("_meta").unwrap_or_default();
    if version.is_modern() {
        meta.set(key::SERVER_INFO, server);
        to_modern(result, method);
    } else {
        meta.remove(key::SERVER_INFO);
        to_legacy(result, method, version);
    }
    if method == Method::Initialize {
        result.set("serverInfo", server);
    }
    if !meta.is_empty() {
        result.set("_meta", meta);
    }
}

pub(crate) fn error(error: RpcError, version: Version) -> RpcError {
    match error.code() {
        RpcError::RESOURCE_NOT_FOUND if version.is_modern() => error.with_code(RpcError::INVALID_PARAMS),
        _ => error,
    }
}

fn to_modern(result: &mut Object<'static>, method: Method) {
    if !result.has("resultType") {
        result.set("resultType", "complete");
    }
    if method.is_cacheable() && result.string("resultType").as_deref() == Some("complete") {
        if result.get("ttlMs").and_then(Json::as_number::<u64>).is_none() {
            result.set("ttlMs", 0_u32);
        }
        // Even if the provider calls it public, the access rules may keep it from the next caller.
        result.set("cacheScope", "private");
    }
}

fn to_legacy(result: &mut Object<'static>, method: Method, version: Version) {
    result.retain(|key, _| !matches!(key, "resultType" | "ttlMs" | "cacheScope"));
    if result.get("structuredContent").is_none_or(|structured| !structured.is_object())
        && let Some(structured) = result.remove("structuredContent")
    {
        keep_as_text(result, structured);
    }
    if version < Version::June2025 {
        let has_link = |key| result.get(key).is_some_and(|json| json.text().contains("resource_link"));
        match method {
            Method::CallTool if has_link("content") => result.edit_each("content", link_as_text),
            Method::GetPrompt if has_link("messages") => {
                result.edit_each("messages", |message| message.edit_object("content", link_as_text))
            }
            _ => false,
        };
    }
}

/// Adds `structured` to the result as a text block, unless it already has such a copy.
fn keep_as_text(result: &mut Object<'static>, structured: Json) {
    let copy = text_block(structured.text());
    let structured = structured.compact();
    let is_copy = |block: &Json| {
        let block = block.as_object().unwrap_or_default();
        block
            .string("text")
            .is_some_and(|text| Json::parse(&text).is_some_and(|it| it.compact() == structured))
    };
    let mut content = result.items("content");
    if !content.iter().any(is_copy) {
        content.push(copy);
    }
    result.set("content", Json::array(&content));
}

fn link_as_text(block: &mut Object<'_>) -> bool {
    let is_link = block.string("type").is_some_and(|kind| kind == "resource_link");
    if is_link {
        *block = Object::new().with("type", "text").with("text", block.to_json().text());
    }
    is_link
}

/// A tool's definition as a 2025-era client accepts it, if that differs.
///
/// Such a client refuses a whole list over one schema that only the later era allows.
pub fn legacy_tool(tool: &Object) -> Option<Json<'static>> {
    let mut tool = tool.borrowed();
    let is_object = |schema: Object| schema.string("type").is_some_and(|kind| kind == "object");
    let mut changed =
        !tool.object("outputSchema").is_some_and(is_object) && tool.remove("outputSchema").is_some();
    for key in ["inputSchema", "outputSchema"] {
        changed |= tool.edit_object(key, |schema| schema.edit_object("properties", expand_boolean_schemas));
    }
    changed.then(|| tool.to_json())
}

fn expand_boolean_schemas(properties: &mut Object) -> bool {
    let mut changed = false;
    for schema in properties.values_mut() {
        let Some(accepts_all) = schema.as_bool() else { continue };
        *schema = if accepts_all {
            Json::EMPTY_OBJECT
        } else {
            Object::new().with("not", Json::EMPTY_OBJECT).into()
        };
        changed = true;
    }
    changed
}
