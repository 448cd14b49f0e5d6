//! Changing part of a value, and leaving every other byte as it was.
//!
//! Each function takes a closure that gives the replacement, if there is one, and tells whether anything changed.

use crate::object::Object;
use crate::scan::{Token, tokens};
use crate::text::Json;

impl<'a> Object<'a> {
    pub fn edit(&mut self, key: &'a str, change: impl FnOnce(&Json) -> Option<Json<'a>>) -> bool {
        let changed = self.get(key).and_then(change);
        changed.map(|json| self.set(key, json)).is_some()
    }

    pub fn edit_string(&mut self, key: &'a str, change: impl FnOnce(&str) -> Option<String>) -> bool {
        self.edit(key, |json| change(&json.as_string()?).as_deref().map(Json::from))
    }

    /// `change` edits the member in place, and tells whether it did.
    pub fn edit_object(&mut self, key: &'a str, change: impl FnOnce(&mut Object<'_>) -> bool) -> bool {
        self.edit(key, |json| edited(json, change))
    }

    /// As [`Self::edit_object`], for each object in a member that is an array.
    pub fn edit_each(&mut self, key: &'a str, mut change: impl FnMut(&mut Object<'_>) -> bool) -> bool {
        self.edit(key, |json| {
            let (mut items, mut has_changed) = (json.as_array()?, false);
            for item in &mut items {
                if let Some(changed) = edited(item, &mut change) {
                    (*item, has_changed) = (changed, true);
                }
            }
            has_changed.then(|| Json::array(&items))
        })
    }
}

fn edited(json: &Json, change: impl FnOnce(&mut Object<'_>) -> bool) -> Option<Json<'static>> {
    let mut object = json.as_object()?;
    change(&mut object).then(|| object.to_json())
}

impl Json<'_> {
    /// Replaces string values at any depth. `None` when `change` replaced none.
    pub fn replace_values(&self, change: impl Fn(&Json) -> Option<String>) -> Option<Json<'static>> {
        self.replace_strings(false, change)
    }

    /// Replaces keys at any depth. `None` when `change` replaced none.
    pub fn replace_keys(&self, change: impl Fn(&Json) -> Option<String>) -> Option<Json<'static>> {
        self.replace_strings(true, change)
    }

    fn replace_strings(&self, keys: bool, change: impl Fn(&Json) -> Option<String>) -> Option<Json<'static>> {
        let text = self.text();
        let (mut out, mut copied) = (String::new(), 0);
        for token in tokens(text) {
            if let Token::String(span) = token
                && text[span.end..].trim_ascii_start().starts_with(':') == keys
                && let Some(changed) = change(&Json(text[span.clone()].into()))
            {
                out.extend([&text[copied..span.start], Json::from(&*changed).text()]);
                copied = span.end;
            }
        }
        (copied > 0).then(|| Json((out + &text[copied..]).into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_leaves_every_other_member_as_it_was_written() {
        let text = r#"{"n":123456789012345678901234567890,"name":"a","x":{ "y": 1.50 },"\n":1e400}"#;
        let mut object = Object::parse(text).unwrap();
        assert!(object.edit_string("name", |name| Some(format!("{name}\""))));
        assert_eq!(object.to_json().text(), text.replace(r#""a""#, r#""a\"""#));
    }

    #[test]
    fn keys_and_values_are_replaced_apart() {
        let json = Json::parse(r#"{"a" : ["a", "\"a\"", {"\u0061": 1.0}]}"#).unwrap();
        let change = |string: &Json| (string.as_string()? == "a").then(|| "b".into());
        assert_eq!(json.replace_values(change).unwrap().text(), r#"{"a" : ["b", "\"a\"", {"\u0061": 1.0}]}"#);
        assert_eq!(json.replace_keys(change).unwrap().text(), r#"{"b" : ["a", "\"a\"", {"b": 1.0}]}"#);
        assert_eq!(json.replace_values(|_| None), None);
    }
}
