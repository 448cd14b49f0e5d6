//! Security schemes as references to secrets.

use crate::Reason;
use crate::document::Document;
use crate::label::snake_case;
use crate::model::{Location, Requirement, SecurityScheme};

/// A header or query value that is read from an environment variable.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Credential {
    pub(crate) location: Location,
    pub(crate) name: String,
    pub(crate) variable: String,
    /// What the operator must put in the variable.
    pub(crate) holds: String,
}

/// The credentials of the first security requirement that a template can meet. One with credentials is preferred to
/// anonymous access.
pub(crate) fn credentials(
    document: &Document,
    alternatives: &[Requirement],
) -> Result<Vec<Credential>, Reason> {
    let (anonymous, named): (Vec<_>, Vec<_>) = alternatives.iter().partition(|schemes| schemes.is_empty());
    let mut first_reason = None;
    for schemes in named.into_iter().chain(anonymous) {
        match all_of(document, schemes) {
            Ok(credentials) => return Ok(credentials),
            Err(reason) => first_reason = first_reason.or(Some(reason)),
        }
    }
    first_reason.map_or(Ok(Vec::new()), Err)
}

impl Credential {
    pub(crate) fn has_credential_at(&self, location: Location, name: &str) -> bool {
        self.location == location
            && (self.name == name || location == Location::Header && self.name.eq_ignore_ascii_case(name))
    }
}

fn all_of(document: &Document, schemes: &Requirement) -> Result<Vec<Credential>, Reason> {
    let mut credentials = Vec::<Credential>::new();
    for scheme in schemes.keys() {
        let credential = credential(document, scheme)?;
        match credentials.iter().find(|other| other.has_credential_at(credential.location, &credential.name))
        {
            None => credentials.push(credential),
            Some(other) if other.holds == credential.holds => {}
            Some(_) => return Err(format!("two security schemes both need `{}`", credential.name)),
        }
    }
    Ok(credentials)
}

fn credential(document: &Document, scheme: &str) -> Result<Credential, Reason> {
    let what = format!("security scheme `{scheme}`");
    let definition = document.root()["components"]["securitySchemes"].get(scheme);
    let definition = definition.ok_or_else(|| format!("{what} is not defined"))?;
    let authorization =
        |form: &str| (Location::Header, "Authorization".to_owned(), format!("the whole header, `{form}`"));
    let (location, name, holds) = match document.read(&what, definition)? {
        SecurityScheme::ApiKey { name, location: location @ (Location::Header | Location::Query) } => {
            (location, name, "the API key".to_owned())
        }
        SecurityScheme::ApiKey { location, .. } => return Err(format!("{what} needs a {location}")),
        SecurityScheme::Http { scheme } => match scheme.to_lowercase().as_str() {
            "bearer" => authorization("Bearer <token>"),
            "basic" => authorization("Basic <base64 of user:password>"),
            _ => return Err(format!("{what} needs HTTP {scheme} authentication")),
        },
        SecurityScheme::Oauth2 => authorization("Bearer <token>"),
        SecurityScheme::MutualTls => return Err(format!("{what} needs a client certificate")),
    };
    // The `API_` prefix stops a description from choosing a variable that holds some other secret.
    let variable = snake_case(&format!("api {} {scheme}", document.title())).to_uppercase();
    Ok(Credential { location, name, variable, holds })
}
