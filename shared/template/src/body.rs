//! A request's body: the caller's JSON, checked, with the operator's fixed fields added.

use fairlead_json::{Json, fold_key};
use http::HeaderValue;
use serde_json::Value;

use crate::{
    arguments::read_object,
    body_schema::BodySchema,
    fault::{Place, Rejection},
    form,
    limits::{BODY_BYTES, DEFAULT_BODY_BYTES},
    spec::BodySpec,
};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";

#[derive(Debug)]
pub(crate) struct Body {
    pub(crate) content_type: HeaderValue,
    pub(crate) required: bool,
    pub(crate) schema: Option<BodySchema>,
    max_bytes: usize,
    /// The fixed fields as they are sent: form pairs, or JSON members without their braces.
    fixed: String,
    fixed_names: Vec<String>,
}

impl Body {
    pub(crate) fn compile(spec: &BodySpec, at: Place) -> Option<Self> {
        let written = spec.content_type.as_deref().unwrap_or(JSON);
        let fields = Json::from(Value::from_iter(spec.fixed.clone()));
        let fixed = if written == FORM {
            let report = |error: &Rejection| at.key("fixed").fault(error.to_string(), "shorten it");
            form::write(&fields, &|_| Ok(())).inspect_err(report).unwrap_or_default()
        } else {
            between_braces(&fields).unwrap_or_default().to_owned()
        };
        if spec.schema.is_none() && (spec.fixed.is_empty() || spec.required) {
            at.key("schema")
                .fault("is needed unless the body is all `fixed`", "describe what a caller may send");
        }
        let max_bytes =
            at.key("max_bytes").within(spec.max_bytes.unwrap_or(DEFAULT_BODY_BYTES), &(1..=BODY_BYTES));
        let schema = spec.schema.as_ref().map(|schema| BodySchema::compile(schema, at.key("schema")));
        let body = Self {
            content_type: content_type(written, at.key("content_type"))?,
            required: spec.required,
            schema,
            max_bytes,
            fixed,
            fixed_names: spec.fixed.keys().map(|name| fold_key(name).collect()).collect(),
        };
        if let Some(schema) = &spec.schema {
            body.check_fit(schema, at.key("schema"));
        }
        Some(body)
    }

    /// `None` when there is nothing to send.
    pub(crate) fn render(&self, given: Option<&Json>) -> Result<Option<String>, Rejection> {
        let refuse = |rule: &str| Err(Rejection::Body(rule.into()));
        let json = match (given, &self.schema) {
            (None, _) if self.required => return refuse("is required"),
            (None, _) if self.fixed_names.is_empty() => return Ok(None),
            (None, _) => &Json::EMPTY_OBJECT,
            (Some(_), None) => return refuse("this target takes none"),
            (Some(json), Some(_)) if json.text().len() > self.max_bytes => {
                return Err(Rejection::TooLong { what: "the body", limit: self.max_bytes });
            }
            (Some(json), Some(schema)) => schema.check(json).map(|()| json).map_err(Rejection::Body)?,
        };
        if !self.has_fields() {
            return Ok(Some(json.text().into()));
        }
        let Some(inside) = between_braces(json) else {
            return refuse("must be an object");
        };
        // The fixed fields go last, because most parsers keep the last value of a repeated key.
        let join = |own: &str, separator| {
            let separator = if own.is_empty() || self.fixed.is_empty() { "" } else { separator };
            format!("{own}{separator}{}", self.fixed)
        };
        if self.content_type == FORM {
            return Ok(Some(join(&form::write(json, &|name| self.check_name(name))?, "&")));
        }
        read_object(json, "fields")
            .map_err(Rejection::Body)?
            .keys()
            .try_for_each(|name| self.check_name(name))?;
        Ok(Some(format!("{{{}}}", join(inside.trim(), ","))))
    }

    fn has_fields(&self) -> bool {
        self.content_type == FORM || !self.fixed_names.is_empty()
    }

    /// Refuses a name that some server would read as a fixed field or a part of one: with `user_id`
    /// fixed, also `userId`, `USER_ID` and `user_id[0]`.
    fn check_name(&self, name: &str) -> Result<(), Rejection> {
        let mut folded = String::new();
        for piece in name.split(|c: char| c == '[' || c == '.' || c.is_control()) {
            folded.extend(fold_key(piece));
            if self.fixed_names.contains(&folded) {
                let name = name.escape_debug().to_string();
                return Err(Rejection::Body(format!("the field {name:.64} is not the caller's to set")));
            }
        }
        Ok(())
    }

    fn check_fit(&self, schema: &Value, at: Place) {
        if self.has_fields() && schema["type"].as_str().is_some_and(|kind| kind != "object") {
            at.fault("must describe an object, for a form or beside `fixed`", "write `type: object`");
        }
        let properties =
            schema["properties"].as_object().into_iter().flat_map(|all| all.keys().map(String::as_str));
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if !self.fixed_names.is_empty()
            && let Some(name) = properties.chain(required).find(|name| self.check_name(name).is_err())
        {
            at.fault(format!("offers the caller {name:?}, which is fixed"), "take it out of the schema");
        }
    }
}

/// The text of an object's members.
fn between_braces<'a>(object: &'a Json) -> Option<&'a str> {
    object.text().strip_prefix('{')?.strip_suffix('}')
}

fn content_type(written: &str, at: Place) -> Option<HeaderValue> {
    let is_name =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_+".contains(&byte));
    let is_known = written == JSON
        || written == FORM
        || written
            .strip_prefix("application/")
            .and_then(|rest| rest.strip_suffix("+json"))
            .is_some_and(is_name);
    if !is_known {
        at.fault(format!("must be {JSON}, application/*+json or {FORM}"), "choose one, without parameters");
    }
    HeaderValue::from_str(written).ok()
}
