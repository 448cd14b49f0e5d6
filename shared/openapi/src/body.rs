//! An operation's request body as the body of a template.

use fairlead_template::BodySpec;
use serde_json::{Value, json};

use crate::Reason;
use crate::document::{Document, elements, members};
use crate::model::RequestBody;
use crate::schema::{self, alternatives};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";

/// JSON if the operation takes it, or else a form. `narrowed` gets the form fields left out.
pub(crate) fn spec(
    document: &Document,
    body: &RequestBody,
    narrowed: &mut Vec<Reason>,
) -> Result<BodySpec, Reason> {
    let sendable = || body.content.iter().filter(|(name, _)| !has_parameters(name));
    let offered = || sendable().map(|(name, media)| (essence(name), media));
    let (content_type, media) = offered()
        .find(|(name, _)| name == JSON)
        .or_else(|| offered().find(|(name, _)| is_json(name)))
        .or_else(|| offered().find(|(name, _)| name == FORM))
        .or_else(|| {
            let (_, media) = offered()
                .find(|(name, _)| matches!(name.as_str(), "*/*" | "application/*" | "application/*+json"))?;
            (media["schema"]["format"] != "binary").then(|| (JSON.to_owned(), media))
        })
        .ok_or_else(|| {
            let names: Vec<_> = body.content.keys().map(String::as_str).collect();
            format!("templates send JSON or a form, not {}", names.join(" or "))
        })?;
    let mut schema = match media.get("schema") {
        None | Some(Value::Bool(true)) => json!({}),
        Some(schema) => schema::standalone(document, schema)?,
    };
    let keywords = schema.as_object_mut().ok_or("its schema allows no value")?;
    if let Some(description) = &body.description {
        keywords.entry("description").or_insert_with(|| description.trim().into());
    }
    if content_type == FORM {
        for (field, required) in misencoded_fields(&schema, &media["encoding"]) {
            let reason = "forms are sent with repeated keys for arrays and deepObject style for objects";
            if required {
                return Err(format!("field `{field}` needs another encoding: {reason}"));
            }
            narrowed.push(format!("optional form field `{field}` is left out: {reason}"));
            if !schema["properties"].is_object() {
                schema["properties"] = json!({});
            }
            schema["properties"][field] = false.into();
        }
    }
    Ok(BodySpec {
        content_type: (content_type != JSON).then_some(content_type),
        required: body.required,
        schema: Some(schema),
        ..BodySpec::default()
    })
}

/// Whether a media type says more than its character set, as `application/json; version=2` does.
fn has_parameters(media_type: &str) -> bool {
    media_type
        .split(';')
        .skip(1)
        .any(|parameter| !parameter.trim().to_ascii_lowercase().starts_with("charset="))
}

/// A media type without its parameters or capitals.
pub(crate) fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub(crate) fn is_json(essence: &str) -> bool {
    essence == JSON
        || essence.starts_with("application/") && essence.ends_with("+json") && !essence.contains('*')
}

/// The form fields that a template cannot encode as the description asks, each with whether it may be required.
fn misencoded_fields(root: &Value, encodings: &Value) -> indexmap::IndexMap<String, bool> {
    let forms = alternatives(root, root);
    let is_required =
        |name| forms.iter().flat_map(|form| elements(&form["required"])).any(|required| required == name);
    forms
        .iter()
        .flat_map(|form| members(&form["properties"]))
        .filter(|&(name, field)| !is_written_as_asked(root, field, &encodings[name]))
        .map(|(name, _)| (name.to_owned(), is_required(name)))
        .collect()
}

fn is_written_as_asked(root: &Value, field: &Value, encoding: &Value) -> bool {
    let is = |schema: &Value, kind: &str, keyword: &str| {
        schema["type"] == kind
            || elements(&schema["type"]).contains(&kind.into())
            || schema.get(keyword).is_some()
    };
    let is_object = |schema: &Value| is(schema, "object", "properties");
    let is_array = |schema: &Value| is(schema, "array", "items");
    let style = encoding["style"].as_str().unwrap_or("form");
    let repeats = style != "deepObject" && encoding["explode"].as_bool().unwrap_or(style == "form");
    let is_document = encoding["contentType"].as_str().is_some_and(|name| is_json(&essence(name)));
    !is_document
        && alternatives(root, field).into_iter().all(|shape| {
            let holds_more = || {
                alternatives(root, &shape["items"]).into_iter().any(|item| is_object(item) || is_array(item))
            };
            if is_object(shape) || holds_more() { style == "deepObject" } else { !is_array(shape) || repeats }
        })
}
