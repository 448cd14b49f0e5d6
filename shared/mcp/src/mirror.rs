//! `x-mcp-header`: arguments that a 2026-era request repeats as `Mcp-Param-*` headers.

use std::borrow::Cow;

use fairlead_json::{Json, Object};
use http::{HeaderMap, HeaderName};
use serde_json::Value;

use crate::error::RpcError;
use crate::header;

const KEYWORD: &str = "x-mcp-header";

/// The mirrored arguments of one tool.
#[derive(Clone, Debug, Default)]
pub struct Mirrors(Vec<Mirror>);

#[derive(Clone, Debug)]
struct Mirror {
    header: HeaderName,
    /// The keys that lead to the argument.
    path: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("its x-mcp-header {0}")]
pub struct InvalidMirror(&'static str);

impl Mirrors {
    pub fn of(input_schema: &Json) -> Result<Self, InvalidMirror> {
        let mut mirrors = Self::default();
        if input_schema.text().contains(KEYWORD) {
            let schema = serde_json::from_str(input_schema.text())
                .map_err(|_| InvalidMirror("is in an unreadable schema"))?;
            mirrors.gather(&schema, Some(&[]))?;
        }
        Ok(mirrors)
    }

    /// The schema with its annotations renamed, so that no client acts on them. `None` if it has none.
    pub fn disable<'a>(input_schema: &Json) -> Option<Json<'a>> {
        input_schema.replace_keys(|key| (key.as_string()? == KEYWORD).then(|| "x-invalid-mcp-header".into()))
    }

    /// `path` holds the property names that lead to `schema`. It is `None` below any other keyword.
    fn gather(&mut self, schema: &Value, path: Option<&[&str]>) -> Result<(), InvalidMirror> {
        if let Value::Array(schemas) = schema {
            return schemas.iter().try_for_each(|schema| self.gather(schema, None));
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                KEYWORD => self.add(value, &schema["type"], path)?,
                "const" | "default" | "enum" | "examples" => {}
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                    for (name, schema) in value.as_object().into_iter().flatten() {
                        let path = path.filter(|_| keyword == "properties");
                        self.gather(schema, path.map(|path| [path, &[name.as_str()]].concat()).as_deref())?;
                    }
                }
                _ => self.gather(value, None)?,
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &Value, kind: &Value, path: Option<&[&str]>) -> Result<(), InvalidMirror> {
        let path = path.filter(|path| !path.is_empty()).ok_or(InvalidMirror("is not on a plain property"))?;
        if !matches!(kind.as_str(), Some("string" | "integer" | "boolean")) {
            return Err(InvalidMirror("is not on a string, integer or boolean"));
        }
        let header = (name.as_str().filter(|name| !name.is_empty()))
            .and_then(|name| HeaderName::try_from([header::PARAM_PREFIX, name].concat()).ok())
            .ok_or(InvalidMirror("is not a header name"))?;
        if self.0.iter().any(|mirror| mirror.header == header) {
            return Err(InvalidMirror("names one header twice"));
        }
        if self.0.len() == MAX_MIRRORS {
            return Err(InvalidMirror("marks more than 64 arguments"));
        }
        self.0.push(Mirror { header, path: path.iter().map(|&key| key.into()).collect() });
        Ok(())
    }

    /// Checks that a client's headers agree with its arguments.
    pub fn verify(&self, arguments: &Json, headers: &HeaderMap) -> Result<(), RpcError> {
        let arguments = self.read(arguments);
        self.0.iter().try_for_each(|Mirror { header: name, path }| {
            let agrees = |value: Json| {
                headers.get(name).and_then(header::decode).is_some_and(|sent| {
                    match value.as_number::<f64>() {
                        Some(number) => sent.parse() == Ok(number),
                        None => sent == header_text(&value),
                    }
                })
            };
            match scalar_at(&arguments, path) {
                Ok(value) if value.clone().is_none_or(agrees) => Ok(()),
                _ => Err(RpcError::header_mismatch(name.as_str())),
            }
        })
    }

    /// Makes `headers` agree with the arguments.
    pub fn apply(&self, arguments: &Json, headers: &mut HeaderMap) {
        let arguments = self.read(arguments);
        for Mirror { header: name, path } in &self.0 {
            match scalar_at(&arguments, path) {
                Ok(Some(value)) => headers.insert(name, header::encode(&header_text(&value))),
                Ok(None) | Err(RepeatedKey) => headers.remove(name),
            };
        }
    }

    /// Most tools mirror nothing, and their arguments are never parsed.
    fn read<'a>(&self, arguments: &'a Json) -> Object<'a> {
        if self.0.is_empty() { Object::new() } else { arguments.as_object().unwrap_or_default() }
    }
}

const MAX_MIRRORS: usize = 64;

/// The provider might read another value than the one that the header repeats.
struct RepeatedKey;

/// `None` where the argument is absent, or is not something that a header can hold.
fn scalar_at(object: &Object, path: &[String]) -> Result<Option<Json<'static>>, RepeatedKey> {
    match path {
        _ if object.repeated_key().is_some() => Err(RepeatedKey),
        [] => Ok(None),
        [key] => {
            Ok(object.get(key).filter(|it| !it.is_object() && !it.is_array()).cloned().map(Json::into_owned))
        }
        [key, rest @ ..] => object.object(key).map_or(Ok(None), |inner| scalar_at(&inner, rest)),
    }
}

fn header_text<'a>(value: &'a Json) -> Cow<'a, str> {
    value.as_string().unwrap_or(value.text().into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn of(properties: &Value) -> Result<Mirrors, InvalidMirror> {
        Mirrors::of(&json!({ "type": "object", "properties": properties }).into())
    }

    #[test]
    fn headers_made_from_arguments_pass_the_check_and_others_do_not() {
        let mirrors = of(&json!({
            "region": { "type": "string", "x-mcp-header": "Region" },
            "page": { "properties": { "size": { "type": "integer", "x-mcp-header": "Size" } } },
            "x-mcp-header": { "type": "string", "default": { "x-mcp-header": "" } },
        }))
        .unwrap();
        let json = |text| Json::parse(text).unwrap();
        let arguments = &json(r#"{"region":"é","page":{"size":7}}"#);
        let mut headers = HeaderMap::new();
        assert!(mirrors.verify(arguments, &headers).is_err());
        mirrors.apply(arguments, &mut headers);
        assert_eq!(headers["mcp-param-region"], "=?base64?w6k=?=");
        assert_eq!(headers["mcp-param-size"], "7");
        assert!(mirrors.verify(&json(r#"{"region":"é","page":{"size":7.0}}"#), &headers).is_ok());
        assert!(mirrors.verify(&json(r#"{"region":"e"}"#), &headers).is_err());
        assert!(mirrors.verify(&json(r#"{"region":"e","region":"é"}"#), &headers).is_err());
        mirrors.apply(&json(r#"{"region":null}"#), &mut headers);
        assert!(headers.is_empty());
    }

    #[test]
    fn an_annotation_that_breaks_a_rule_is_refused() {
        let marked = |name: &str| json!({ "type": "string", "x-mcp-header": name });
        for properties in [
            json!({ "a": marked("") }),
            json!({ "a": marked("two words") }),
            json!({ "a": marked("A"), "b": marked("a") }),
            json!({ "a": { "type": "number", "x-mcp-header": "A" } }),
            json!({ "a": { "type": "array", "items": marked("A") } }),
            json!({ "a": { "anyOf": [{ "properties": { "b": marked("B") } }] } }),
        ] {
            assert!(of(&properties).is_err(), "{properties}");
        }
    }
}
