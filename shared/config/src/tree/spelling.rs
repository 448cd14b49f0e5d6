//! Recovers how unquoted numbers and booleans were written, so that `version: 1.10` is not sent as `1.1`.
//!
//! `serde_yaml` gives a scalar's text only to a reader that already knows it is a scalar. That takes a second
//! pass, guided by the tree, and it is made only for a file that may need it.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::node::{Node, Text};

/// Whether any word could be an integer or boolean that prints differently once parsed.
pub(super) fn has_unusual_spelling(text: &str) -> bool {
    let mut words = text.as_bytes().split(|byte| byte.is_ascii_whitespace() || b",:[{}]".contains(byte));
    words.any(|word| {
        matches!(
            word,
            [b'0', b'x' | b'o' | b'b', ..]
                | [b'+', b'0'..=b'9', ..]
                | [b'-', b'0', ..]
                | b"True"
                | b"TRUE"
                | b"False"
                | b"FALSE"
        )
    })
}

pub(super) fn restore(root: &mut Node, text: &str) -> serde_yaml::Result<()> {
    serde_yaml::Deserializer::from_str(text)
        .next()
        .map_or(Ok(()), |first| SpellingPass(root).deserialize(first))
}

struct SpellingPass<'n, 't>(&'n mut Node<'t>);

impl<'de> DeserializeSeed<'de> for SpellingPass<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.0 {
            Node::Unquoted(unquoted) => {
                Text::deserialize(deserializer).map(|Text(text)| unquoted.spelling = Some(text.into()))
            }
            Node::List(_) | Node::Map(_) => deserializer.deserialize_any(self),
            Node::Blank | Node::Text(_) => IgnoredAny::deserialize(deserializer).map(drop),
        }
    }
}

impl<'de> Visitor<'de> for SpellingPass<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("what the first pass found")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        let Node::List(items) = self.0 else { return Ok(()) };
        items.iter_mut().try_for_each(|item| access.next_element_seed(SpellingPass(item)).map(drop))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        let Node::Map(entries) = self.0 else { return Ok(()) };
        entries.iter_mut().try_for_each(|entry| {
            access.next_key::<IgnoredAny>()?;
            access.next_value_seed(SpellingPass(&mut entry.value))
        })
    }
}
