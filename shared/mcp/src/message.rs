//! JSON-RPC messages, read in one pass and written by splicing.

use std::borrow::Cow;
use std::fmt;

use fairlead_json::{Json, Object, Text};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::RpcError;
use crate::spelling::{MESSAGE_KEYS, PARAMS_KEYS, check_key, check_keys};

/// An `id` stays JSON text, so it goes back exactly as it came.
#[derive(Debug)]
pub enum Message<'a> {
    Request {
        id: Json<'a>,
        method: Cow<'a, str>,
        params: Object<'a>,
    },
    Notification {
        method: Cow<'a, str>,
        params: Object<'a>,
    },
    /// An error has no `id` when its sender could not read the request's.
    Response {
        id: Option<Json<'a>>,
        outcome: Result<Object<'a>, RpcError>,
    },
}

impl<'a> Message<'a> {
    /// Reads a server's message as leniently as the official SDKs do.
    pub fn parse(text: &'a str) -> Result<Self, RpcError> {
        Members::parse(text)?.into_message()
    }

    /// Reads a client's message, and refuses any key that a provider might read differently.
    pub(crate) fn parse_strictly(text: &'a str) -> Result<Self, RpcError> {
        let members = Members::parse(text)?;
        if members.has_repeat {
            return Err(invalid("Not a JSON-RPC message: a member is repeated"));
        }
        members.misspelt.clone().map_or(Ok(()), Err)?;
        members.params.iter().try_for_each(|params| check_keys(params, PARAMS_KEYS))?;
        members.into_message()
    }

    /// The text of each message in a body or event, which in 2025-03-26 may be an array of them.
    pub fn split(text: &'a str) -> impl Iterator<Item = &'a str> {
        let batch = Some(text).filter(|text| is_batch(text)).and_then(fairlead_json::split_array);
        let single = batch.is_none().then_some(text);
        batch.into_iter().flatten().chain(single)
    }

    pub fn request(id: &Json, method: &str, params: &Object) -> Json<'static> {
        head(Some(id)).with("method", method).to_json_around("params", params)
    }

    pub fn notification(method: &str, params: &Object) -> Json<'static> {
        head(None).with("method", method).to_json_around("params", params)
    }

    pub fn response(id: Option<&Json>, outcome: Result<&Object, &RpcError>) -> Json<'static> {
        match outcome {
            Ok(result) => head(id).to_json_around("result", result),
            Err(error) => head(id).to_json_around("error", error.members()),
        }
    }
}

fn head<'a>(id: Option<&'a Json>) -> Object<'a> {
    id.into_iter().fold(Object::new().with("jsonrpc", "2.0"), |head, id| head.with("id", id))
}

pub(crate) fn is_batch(text: &str) -> bool {
    text.trim_start().starts_with('[')
}

/// The id of a message that is otherwise unusable.
pub(crate) fn salvage_id(text: &str) -> Option<Json<'_>> {
    Object::parse(text)?.remove("id").filter(is_id)
}

fn is_id(id: &Json) -> bool {
    id.is_string() || id.text().bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
}

fn invalid(rule: &str) -> RpcError {
    RpcError::malformed(RpcError::INVALID_REQUEST, rule)
}

/// The members of a message. Unlike an [`Object`], it reads `params` and `result` in the same pass.
#[derive(Default)]
struct Members<'a> {
    jsonrpc: Option<Text<'a>>,
    id: Option<&'a RawValue>,
    method: Option<Text<'a>>,
    params: Option<Object<'a>>,
    result: Option<Object<'a>>,
    error: Option<&'a RawValue>,
    has_repeat: bool,
    misspelt: Option<RpcError>,
}

impl<'a> Members<'a> {
    fn parse(text: &'a str) -> Result<Self, RpcError> {
        let mut reader = serde_json::Deserializer::from_str(text);
        let members = reader.deserialize_map(Self::default());
        // The parser's own message can quote a value, so only the place is passed on.
        members.and_then(|members| reader.end().map(|()| members)).map_err(|error| {
            let place = format!("line {}, column {}", error.line(), error.column());
            if error.is_data() {
                invalid(&format!("Not a JSON-RPC message: a value has the wrong type at {place}"))
            } else {
                RpcError::malformed(RpcError::PARSE, &format!("Not JSON: see {place}"))
            }
        })
    }

    fn into_message(self) -> Result<Message<'a>, RpcError> {
        if self.jsonrpc.is_none_or(|version| version.0 != "2.0") {
            return Err(invalid("A message is an object whose jsonrpc is \"2.0\""));
        }
        let params = self.params.unwrap_or_default();
        match (self.method, self.id.map(Json::from), self.error, self.result) {
            (Some(Text(method)), None, ..) => Ok(Message::Notification { method, params }),
            (Some(Text(method)), Some(id), ..) if is_id(&id) => Ok(Message::Request { id, method, params }),
            (Some(_), ..) => Err(invalid("An id is a string or an integer")),
            (None, id, Some(error), _) => {
                let error = RpcError::parse(&error.into()).ok_or_else(|| invalid("An error needs a code"))?;
                Ok(Message::Response { id: id.filter(is_id), outcome: Err(error) })
            }
            (None, id @ Some(_), None, Some(result)) => Ok(Message::Response { id, outcome: Ok(result) }),
            _ => Err(invalid("A message needs a method, or an id with a result or an error")),
        }
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Self, A::Error> {
        use std::mem::replace;
        while let Some(Text(key)) = access.next_key()? {
            self.has_repeat |= match &*key {
                "jsonrpc" => replace(&mut self.jsonrpc, access.next_value()?).is_some(),
                // An id of `null` is not an absent one.
                "id" => self.id.replace(access.next_value()?).is_some(),
                "method" => replace(&mut self.method, access.next_value()?).is_some(),
                "params" => replace(&mut self.params, access.next_value()?).is_some(),
                "result" => replace(&mut self.result, access.next_value()?).is_some(),
                "error" => replace(&mut self.error, access.next_value()?).is_some(),
                other => {
                    self.misspelt = self.misspelt.or_else(|| check_key(other, MESSAGE_KEYS).err());
                    access.next_value::<IgnoredAny>().map(|_| false)?
                }
            };
        }
        Ok(self)
    }
}
