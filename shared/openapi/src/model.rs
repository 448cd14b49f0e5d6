//! The members of OpenAPI's objects that shape a request. They are alike in 3.0 and 3.1.
//!
//! Each operation is read on its own, so that a malformed one does not fail the others.

use std::fmt;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Operation {
    pub(crate) summary: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) deprecated: bool,
    pub(crate) parameters: Option<Vec<Value>>,
    pub(crate) request_body: Option<Value>,
    pub(crate) security: Option<Vec<Requirement>>,
    pub(crate) servers: Vec<Server>,
}

/// Schemes that are needed together, each with its scopes.
pub(crate) type Requirement = IndexMap<String, Value>;

#[derive(Deserialize)]
pub(crate) struct Server {
    pub(crate) url: String,
    #[serde(default)]
    pub(crate) variables: IndexMap<String, Value>,
}

#[derive(Deserialize)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    #[serde(rename = "in")]
    pub(crate) location: Location,
    #[serde(default)]
    pub(crate) required: bool,
    pub(crate) description: Option<String>,
    pub(crate) schema: Option<Value>,
    pub(crate) style: Option<String>,
    pub(crate) explode: Option<bool>,
    /// GitHub's mark for a path value that may hold slashes, such as a branch name.
    #[serde(default, rename = "x-multi-segment")]
    pub(crate) holds_slashes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

#[derive(Deserialize)]
pub(crate) struct RequestBody {
    #[serde(default)]
    pub(crate) required: bool,
    pub(crate) description: Option<String>,
    pub(crate) content: IndexMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(crate) enum SecurityScheme {
    ApiKey {
        name: String,
        #[serde(rename = "in")]
        location: Location,
    },
    Http {
        scheme: String,
    },
    #[serde(alias = "openIdConnect")]
    Oauth2,
    #[serde(rename = "mutualTLS")]
    MutualTls,
}

impl Parameter {
    /// The specification reserves these headers for media types and security schemes.
    pub(crate) fn is_ignored(&self) -> bool {
        self.location == Location::Header
            && ["accept", "content-type", "authorization"]
                .iter()
                .any(|name| self.name.eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        })
    }
}
