//! The query: fixed keys, each with a fixed value or one parameter.

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

use crate::{
    fault::Place,
    limits::Version,
    slots::{Part, Slots, placeholder},
    text::{has_control, is_identifier},
};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Percent-encodes every character that has a meaning in any part of a URL or a form.
pub fn encode(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, RESERVED)
}

pub(crate) fn encode_fixed(text: &str, version: Version) -> String {
    let encoded = encode(text).to_string();
    if version == Version::V1 { encoded.replace("%20", "+") } else { encoded }
}

/// The pairs in the order of their keys.
pub(crate) fn compile(
    query: &IndexMap<String, String>,
    version: Version,
    slots: &mut Slots,
    at: Place,
) -> Vec<(String, Part)> {
    check(query, version, at);
    let pairs = query.iter().filter_map(|(key, value)| {
        let value = match placeholder(value) {
            Some(name) => slots.fill(name, |usage| usage.query = true, at.key(key))?,
            None => Part::Fixed(value.clone()),
        };
        Some((key.clone(), value))
    });
    let mut pairs: Vec<_> = pairs.collect();
    pairs.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    pairs
}

pub(crate) fn check(query: &IndexMap<String, String>, version: Version, at: Place) {
    let limits = version.limits();
    at.at_most(query.len(), limits.query_keys, "keys");
    for (key, value) in query {
        let at = at.key(key);
        at.at_most(key.len(), limits.query_key_bytes, "bytes in its key");
        if version == Version::V1 && !is_identifier(key) {
            at.fault(
                "a key has only letters, digits, _, -, . and ~, and is not . or ..",
                "rename it, or use version 2",
            );
        } else if key.is_empty() || has_control(key) {
            at.fault("a key is not empty and has no control characters", "rename it");
        }
        if placeholder(value).is_none() {
            check_fixed(value, version, at);
            if value.contains(['{', '}']) {
                at.fault(
                    "a value is fixed text without braces, or exactly one {parameter}",
                    "write one or the other",
                );
            }
        }
    }
}

pub(crate) fn check_fixed(value: &str, version: Version, at: Place) {
    at.at_most(value.len(), version.limits().fixed_query_bytes, "bytes");
    if has_control(value) {
        at.fault("has a control character", "remove it");
    }
}
