//! How a connection reaches its origin.

use std::path::PathBuf;

use fairlead_base::is_loopback;
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::Proxy;
use url::Url;

use crate::Failure;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Route {
    /// As `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` say. Loopback is always reached directly.
    Environment,
    /// Through this proxy, whatever `NO_PROXY` says.
    Proxy(Url),
    Direct,
    Unix(PathBuf),
}

/// A configured proxy, or else the environment's.
impl From<Option<Url>> for Route {
    fn from(proxy: Option<Url>) -> Self {
        proxy.map_or(Self::Environment, Self::Proxy)
    }
}

impl Route {
    /// The proxy that carries requests for `url`, if one does.
    pub(crate) fn proxy(&self, url: &Url) -> Result<Option<Proxy>, Failure> {
        let proxy = match self {
            Self::Proxy(proxy) => Some(Proxy::all(proxy.clone())),
            Self::Environment if !is_loopback(url) => from_environment(url),
            Self::Environment | Self::Direct | Self::Unix(_) => None,
        };
        proxy.transpose().map_err(|_| Failure::Proxy)
    }
}

fn from_environment(url: &Url) -> Option<reqwest::Result<Proxy>> {
    let found = Matcher::from_env().intercept(&url.origin().ascii_serialization().parse().ok()?)?;
    Some(Proxy::all(found.uri().to_string()).map(|proxy| match found.basic_auth() {
        Some(credentials) => proxy.custom_http_auth(credentials.clone()),
        None => proxy,
    }))
}
