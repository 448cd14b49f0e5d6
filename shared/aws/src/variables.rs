//! The standard `AWS_*` variables. Lambda sets them once, for longer than an instance lives.

use aws_credential_types::Credentials;

/// Where the variables are read. An empty one counts as unset.
pub struct Variables(Box<Lookup>);

type Lookup = dyn Fn(&str) -> Option<String> + Send + Sync;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0} is not set")]
pub struct Unset(pub &'static str);

impl Variables {
    pub fn of_process() -> Self {
        Self::new(|name| std::env::var(name).ok())
    }

    pub fn new(lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Self(Box::new(lookup))
    }

    pub fn region(&self) -> Result<String, Unset> {
        self.required("AWS_REGION").or_else(|unset| self.get("AWS_DEFAULT_REGION").ok_or(unset))
    }

    pub fn credentials(&self) -> Result<Credentials, Unset> {
        let (id, secret) = (self.required("AWS_ACCESS_KEY_ID")?, self.required("AWS_SECRET_ACCESS_KEY")?);
        Ok(Credentials::new(id, secret, self.get("AWS_SESSION_TOKEN"), None, "environment"))
    }

    /// `AWS_ENDPOINT_URL_<service>`, or else `AWS_ENDPOINT_URL`.
    pub fn endpoint_override(&self, service: &str) -> Option<String> {
        self.get(&format!("AWS_ENDPOINT_URL_{service}")).or_else(|| self.get("AWS_ENDPOINT_URL"))
    }

    pub fn uses_fips(&self) -> bool {
        self.get("AWS_USE_FIPS_ENDPOINT").is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    fn required(&self, name: &'static str) -> Result<String, Unset> {
        self.get(name).ok_or(Unset(name))
    }

    fn get(&self, name: &str) -> Option<String> {
        self.0(name).filter(|value| !value.is_empty())
    }
}
