//! One JSON value, as its text.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::scan::{Token, tokens};

/// The most items of an array that the gateway looks into. One that it only passes on may have any number.
const MAX_ITEMS: usize = 500_000;

/// The text of a valid JSON value. It can be made only by parsing, or from other values.
///
/// `Json::from("a")` is the JSON string `"a"`, and `Json::parse("[1]")` is an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Json<'a>(pub(crate) Cow<'a, str>);

/// A string for serde to read, which is borrowed unless it has escapes.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// A body as text, without the byte order mark that some senders put before JSON.
pub fn utf8(body: &[u8]) -> Option<&str> {
    str::from_utf8(body).ok().map(|text| text.trim_start_matches('\u{feff}'))
}

/// The text of each item, if `text` is a JSON array.
pub fn split_array(text: &str) -> Option<impl ExactSizeIterator<Item = &str>> {
    // A tiny item takes more memory here than on the wire, so a long array is counted first.
    if text.len() > 2 * MAX_ITEMS && count_items(text)? > MAX_ITEMS {
        return None;
    }
    serde_json::from_str::<Vec<&RawValue>>(text).ok().map(|items| items.into_iter().map(RawValue::get))
}

fn count_items(text: &str) -> Option<usize> {
    serde_json::from_str::<Vec<IgnoredAny>>(text).ok().map(|items| items.len())
}

impl Json<'static> {
    pub const EMPTY_OBJECT: Self = Self(Cow::Borrowed("{}"));
    pub const EMPTY_ARRAY: Self = Self(Cow::Borrowed("[]"));

    pub fn array<'i, 'j: 'i>(items: impl IntoIterator<Item = &'i Json<'j>, IntoIter: Clone>) -> Self {
        let items = items.into_iter();
        let mut out = String::with_capacity(2 + items.clone().map(|item| item.0.len() + 1).sum::<usize>());
        out.push('[');
        for (index, item) in items.enumerate() {
            if index > 0 {
                out.push(',');
            }
            out.push_str(&item.0);
        }
        out.push(']');
        Self(out.into())
    }
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str::<&RawValue>(text).ok().map(Self::from)
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    pub fn into_text(self) -> String {
        self.0.into_owned()
    }

    pub fn borrowed(&self) -> Json<'_> {
        Json(Cow::Borrowed(&self.0))
    }

    pub fn into_owned(self) -> Json<'static> {
        Json(self.into_text().into())
    }

    /// For a field of a type that serde writes.
    pub fn into_raw(self) -> Box<RawValue> {
        RawValue::from_string(self.into_text()).expect("the text is valid JSON")
    }

    pub fn is_object(&self) -> bool {
        self.0.starts_with('{')
    }

    pub fn is_array(&self) -> bool {
        self.0.starts_with('[')
    }

    pub fn is_string(&self) -> bool {
        self.0.starts_with('"')
    }

    pub fn is_null(&self) -> bool {
        self.0 == "null"
    }

    pub fn as_bool(&self) -> Option<bool> {
        self.0.parse().ok()
    }

    /// An integer type takes plain digits only: `7`, and not `7.0`.
    pub fn as_number<T: FromStr>(&self) -> Option<T> {
        self.0.parse().ok()
    }

    pub fn as_string(&self) -> Option<Cow<'_, str>> {
        serde_json::from_str::<Text>(&self.0).ok().map(|text| text.0)
    }

    pub fn as_array(&self) -> Option<Vec<Json<'_>>> {
        Some(split_array(&self.0)?.map(|item| Json(item.into())).collect())
    }

    /// The length of an array, found without keeping any item.
    pub fn array_len(&self) -> Option<usize> {
        count_items(&self.0)
    }

    /// The same value without the blanks between its tokens.
    #[must_use]
    pub fn compact(self) -> Self {
        let (mut out, mut copied) = (String::new(), 0);
        for token in tokens(&self.0) {
            if let Token::Byte(at, b' ' | b'\t' | b'\n' | b'\r') = token {
                out.push_str(&self.0[copied..at]);
                copied = at + 1;
            }
        }
        if copied == 0 { self } else { Self((out + &self.0[copied..]).into()) }
    }
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<'a> From<&'a RawValue> for Json<'a> {
    fn from(raw: &'a RawValue) -> Self {
        Self(raw.get().into())
    }
}

impl<'a> From<&'a Json<'_>> for Json<'a> {
    fn from(json: &'a Json<'_>) -> Self {
        json.borrowed()
    }
}

impl From<&str> for Json<'_> {
    fn from(text: &str) -> Self {
        let mut out = Vec::with_capacity(text.len() + text.len() / 8 + 2);
        serde_json::to_writer(&mut out, text).expect("writing to memory cannot fail");
        Self(String::from_utf8(out).expect("JSON is UTF-8").into())
    }
}

impl From<Value> for Json<'_> {
    fn from(value: Value) -> Self {
        Self(value.to_string().into())
    }
}

impl From<bool> for Json<'_> {
    fn from(flag: bool) -> Self {
        Self(if flag { "true" } else { "false" }.into())
    }
}

macro_rules! from_integer {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Json<'_> {
            fn from(number: $integer) -> Self {
                Self(number.to_string().into())
            }
        }
    )*};
}

from_integer!(i64, u16, u32, u128, usize);
