//! The one scanner for passes over JSON that only need to tell strings from the rest.

use std::ops::Range;

#[derive(Debug)]
pub enum Token {
    /// Where a key or a string value lies, with its quotes.
    String(Range<usize>),
    /// A byte outside any string, and its position.
    Byte(usize, u8),
}

/// The text need not be valid. A string that is never closed ends the scan.
pub fn tokens(text: &str) -> impl Iterator<Item = Token> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let (start, byte) = (at, *bytes.get(at)?);
        at += 1;
        if byte != b'"' {
            return Some(Token::Byte(start, byte));
        }
        loop {
            at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)? + 1;
            if bytes[at - 1] == b'"' {
                return Some(Token::String(start..at));
            }
            at += 1;
        }
    })
}

/// Whether arrays and objects nest more than `limit` deep. It takes any text, so it can run before a parser.
pub fn is_deeper_than(text: &str, limit: usize) -> bool {
    // Few messages even have that many brackets.
    if memchr::memchr2_iter(b'{', b'[', text.as_bytes()).nth(limit).is_none() {
        return false;
    }
    let mut depth = 0_usize;
    tokens(text).any(|token| {
        match token {
            Token::Byte(_, b'{' | b'[') => depth += 1,
            Token::Byte(_, b'}' | b']') => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > limit
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;
    use crate::Json;

    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }

    fn values() -> impl Strategy<Value = Value> {
        let text = r#"[\[\]{}"\\ \né]{0,6}"#;
        text.prop_map(Value::from).prop_recursive(6, 40, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::btree_map(text, inner, 0..4).prop_map(|members| json!(members)),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn scanning_agrees_with_a_parser(value in values(), limit in 0..6_usize) {
            let pretty = format!("{value:#}");
            prop_assert_eq!(Json::parse(&pretty).unwrap().compact().into_text(), value.to_string());
            prop_assert_eq!(is_deeper_than(&pretty, limit), depth(&value) > limit);
        }
    }
}
