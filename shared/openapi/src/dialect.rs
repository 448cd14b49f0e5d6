//! Converts OpenAPI's schema dialects, and common mistakes, to JSON Schema 2020-12.

use serde_json::{Map, Value, json};

use crate::Reason;
use crate::document::{elements, exact_text};

/// Converts OpenAPI 3.0's own keywords.
pub(crate) fn modernize(
    original: &Value,
    mut schema: Map<String, Value>,
) -> Result<Map<String, Value>, Reason> {
    for (exclusive, inclusive) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if schema.get(exclusive).is_some_and(Value::is_boolean)
            && schema.shift_remove(exclusive) == Some(true.into())
            && let Some(bound) = schema.shift_remove(inclusive)
        {
            schema.insert(exclusive.into(), bound);
        }
    }
    // `required: true` on a property and named examples are common slips that constrain nothing.
    for list in ["required", "examples"] {
        if schema.get(list).is_some_and(|value| elements(value).is_empty()) {
            schema.shift_remove(list);
        }
    }
    if let Some(example) = original.get("example") {
        schema.entry("examples").or_insert_with(|| json!([example]));
    }
    if let Some(Value::String(pattern)) = schema.get_mut("pattern") {
        *pattern = escape_stray_hyphens(pattern);
    }
    // YAML reads the unquoted values of `{type: string, enum: [1, 2]}` as numbers.
    if original["type"] == "string" {
        for (_, values) in
            schema.iter_mut().filter(|(keyword, _)| matches!(keyword.as_str(), "enum" | "const"))
        {
            let values = match values {
                Value::Array(values) => values.as_mut_slice(),
                value => std::slice::from_mut(value),
            };
            for value in values.iter_mut().filter(|value| value.is_number() || value.is_boolean()) {
                *value = exact_text(value)?.into();
            }
        }
    }
    Ok(schema)
}

pub(crate) fn or_null(mut schema: Value) -> Value {
    if ["$ref", "allOf", "anyOf", "oneOf", "not", "const"].iter().any(|keyword| schema.get(keyword).is_some())
    {
        return json!({"anyOf": [schema, {"type": "null"}]});
    }
    if let Some(kind @ Value::String(_)) = schema.get_mut("type")
        && kind != "null"
    {
        *kind = json!([kind, "null"]);
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum")
        && !values.contains(&Value::Null)
    {
        values.push(Value::Null);
    }
    schema
}

/// JavaScript reads the hyphen of `[\w-.]` as itself, where stricter engines see a broken range.
fn escape_stray_hyphens(pattern: &str) -> String {
    let is_shorthand = |text: &str| {
        text.strip_prefix('\\').is_some_and(|rest| rest.starts_with(['w', 'W', 'd', 'D', 's', 'S']))
    };
    let (mut escaped, mut in_class, mut previous) = (String::new(), false, "");
    let mut chars = pattern.char_indices();
    while let Some((at, c)) = chars.next() {
        let rest = &pattern[at + c.len_utf8()..];
        let in_the_middle = in_class && previous != "[" && !rest.starts_with(']');
        if c == '-' && in_the_middle && (is_shorthand(previous) || is_shorthand(rest)) {
            escaped.push('\\');
        }
        match c {
            '\\' => drop(chars.next()),
            '[' | ']' => in_class = c == '[',
            _ => {}
        }
        previous = &pattern[at..chars.offset()];
        escaped.push_str(previous);
    }
    escaped
}
