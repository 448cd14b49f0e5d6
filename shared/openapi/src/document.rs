//! A parsed description: its version, its references and its operations.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

use crate::{Error, Reason};

pub(crate) struct Document {
    root: Value,
    /// OpenAPI 3.0 ignores the keywords beside a `$ref`; 3.1 applies them.
    pub(crate) applies_siblings: bool,
}

/// An operation, with its path and method.
pub(crate) struct OperationEntry<'a> {
    pub(crate) path: &'a str,
    /// In capitals.
    pub(crate) method: String,
    /// The path item as written, and then each one that it refers to.
    pub(crate) path_items: Vec<&'a Value>,
    pub(crate) operation: &'a Value,
}

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

/// A longer chain of references is treated as a loop.
const MAX_REFERENCE_CHAIN: usize = 32;

impl Document {
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        let root = fairlead_config::read_document(text).map_err(Error::Unreadable)?;
        let version = root.get("openapi").or_else(|| root.get("swagger")).and_then(scalar_text);
        let version = version.ok_or(Error::NotOpenApi)?;
        match version.split('.').collect::<Vec<_>>()[..] {
            ["3", minor @ ("0" | "1"), ..] => Ok(Self { applies_siblings: minor == "1", root }),
            _ => Err(Error::Version(version)),
        }
    }

    pub(crate) fn root(&self) -> &Value {
        &self.root
    }

    pub(crate) fn title(&self) -> &str {
        self.root["info"]["title"].as_str().unwrap_or_default()
    }

    /// The operations in the order written, and the paths whose operations cannot be read.
    pub(crate) fn entries(&self) -> (Vec<OperationEntry<'_>>, Vec<(&str, Reason)>) {
        let (mut entries, mut unreadable) = (Vec::new(), Vec::new());
        for (path, item) in members(&self.root["paths"]).filter(|(path, _)| !path.starts_with("x-")) {
            match self.chain(item) {
                Ok(path_items) if path_items.iter().all(|item| item.is_object() || item.is_null()) => {
                    let mut seen = HashSet::new();
                    for (key, operation) in path_items.iter().flat_map(|item| members(item)) {
                        if METHODS.iter().any(|method| key.eq_ignore_ascii_case(method)) && seen.insert(key) {
                            entries.push(OperationEntry {
                                path,
                                method: key.to_uppercase(),
                                path_items: path_items.clone(),
                                operation,
                            });
                        }
                    }
                }
                Ok(_) => unreadable.push((path, "the path item is not an object".into())),
                Err(reason) => unreadable.push((path, reason)),
            }
        }
        (entries, unreadable)
    }

    /// What one reference points at.
    pub(crate) fn follow(&self, reference: &str) -> Result<&Value, Reason> {
        let Some(pointer) = reference.strip_prefix('#') else {
            return Err(format!(
                "`{reference}` is in another document, which is not fetched; bundle the description first"
            ));
        };
        self.root
            .pointer(&percent_decode_str(pointer).decode_utf8_lossy())
            .ok_or_else(|| format!("`{reference}` points at nothing"))
    }

    /// The value itself, or the end of its chain of references.
    pub(crate) fn resolve<'a>(&'a self, value: &'a Value) -> Result<&'a Value, Reason> {
        Ok(self.chain(value)?.pop().unwrap_or(value))
    }

    fn chain<'a>(&'a self, mut value: &'a Value) -> Result<Vec<&'a Value>, Reason> {
        let mut chain = vec![value];
        while let Some(reference) = reference(value) {
            if chain.len() > MAX_REFERENCE_CHAIN {
                return Err("its references form a loop".into());
            }
            value = self.follow(reference)?;
            chain.push(value);
        }
        Ok(chain)
    }

    /// Resolves a value and reads it as one of the specification's objects.
    pub(crate) fn read<'a, T: Deserialize<'a>>(&'a self, what: &str, value: &'a Value) -> Result<T, Reason> {
        decode(what, self.resolve(value)?)
    }
}

pub(crate) fn decode<'a, T: Deserialize<'a>>(what: &str, value: &'a Value) -> Result<T, Reason> {
    serde_path_to_error::deserialize(value).map_err(|error| format!("{what} is malformed: {error}"))
}

/// The values that a schema's `const` or `enum` lists.
pub(crate) fn choices(schema: &Value) -> &[Value] {
    schema.get("const").map_or(elements(&schema["enum"]), std::slice::from_ref)
}

/// A scalar as text. Fails for a decimal, whose spelling is lost in parsing: `1.10` and `1.1` are the same.
pub(crate) fn exact_text(value: &Value) -> Result<String, Reason> {
    let text = scalar_text(value).filter(|_| !value.is_f64());
    text.ok_or_else(|| format!("`{value}` stands where text should; put it in quotes"))
}

pub(crate) fn reference(value: &Value) -> Option<&str> {
    value["$ref"].as_str()
}

/// The members of an object. Anything else has none.
pub(crate) fn members(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

/// The elements of an array. Anything else has none.
pub(crate) fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A scalar as it is written in a URL.
pub(crate) fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
