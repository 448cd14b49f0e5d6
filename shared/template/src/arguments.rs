//! A caller's JSON, cut into its parts without copying them.

use fairlead_json::{Json, Object};

use crate::limits::V2;

/// What a caller fills in, before any of a template's rules is applied.
#[derive(Default)]
pub struct Arguments<'a> {
    pub parameters: Object<'a>,
    pub headers: Object<'a>,
    pub body: Option<Json<'a>>,
    /// The length of the JSON that all this came from.
    pub size: usize,
}

/// Reads an object from a caller, and refuses one that repeats a key.
/// An error is the broken rule, with `what` as its plural subject.
pub fn read_object<'a>(json: &'a Json, what: &str) -> Result<Object<'a>, String> {
    if json.text().len() > V2.argument_bytes {
        return Err(format!("{what} exceed {} bytes", V2.argument_bytes));
    }
    let object = json.as_object().ok_or_else(|| format!("{what} must be an object"))?;
    match object.repeated_key() {
        Some(key) => Err(format!("{what} have the key {:.64} twice", key.escape_debug().to_string())),
        None => Ok(object),
    }
}
