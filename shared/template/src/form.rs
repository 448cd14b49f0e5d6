//! JSON written as `application/x-www-form-urlencoded`.

use std::fmt::Write;

use fairlead_json::Json;

use crate::{arguments::read_object, fault::Rejection, limits::FORM_BYTES, query::encode};

/// Encodes the fields of `object`. Each name must pass `check_name`.
pub(crate) fn write(
    object: &Json,
    check_name: &dyn Fn(&str) -> Result<(), Rejection>,
) -> Result<String, Rejection> {
    let mut form = Form { text: String::new(), name: String::new(), depth: 0, check_name };
    for (key, value) in read_object(object, "fields").map_err(Rejection::Body)?.iter() {
        key.clone_into(&mut form.name);
        form.field(value)?;
    }
    Ok(form.text)
}

struct Form<'a> {
    text: String,
    name: String,
    /// How many brackets `name` has been given.
    depth: usize,
    check_name: &'a dyn Fn(&str) -> Result<(), Rejection>,
}

impl Form<'_> {
    fn field(&mut self, json: &Json) -> Result<(), Rejection> {
        if json.is_object() {
            read_object(json, "fields")
                .map_err(Rejection::Body)?
                .iter()
                .try_for_each(|(key, value)| self.nested(key, value))
        } else if let Some(items) = json.as_array() {
            items.iter().enumerate().try_for_each(|(index, item)| {
                // Servers that read brackets keep only the last of a repeated key.
                if self.depth > 0 || item.is_object() || item.is_array() {
                    self.nested(index, item)
                } else {
                    self.field(item)
                }
            })
        } else if json.is_null() {
            Ok(())
        } else {
            self.pair(&json.as_string().unwrap_or(json.text().into()))
        }
    }

    fn nested(&mut self, key: impl std::fmt::Display, json: &Json) -> Result<(), Rejection> {
        let outer = self.name.len();
        let _ = write!(self.name, "[{key}]");
        self.depth += 1;
        self.field(json)?;
        self.depth -= 1;
        self.name.truncate(outer);
        Ok(())
    }

    fn pair(&mut self, value: &str) -> Result<(), Rejection> {
        (self.check_name)(&self.name)?;
        let separator = if self.text.is_empty() { "" } else { "&" };
        let _ = write!(self.text, "{separator}{}={}", encode(&self.name), encode(value));
        if self.text.len() > FORM_BYTES {
            return Err(Rejection::TooLong { what: "the form", limit: FORM_BYTES });
        }
        Ok(())
    }
}
