//! Keeps a template's origin and fixed query out of the responses that its callers see.

use fairlead_template::{Template, encode};
use http::{HeaderMap, HeaderValue};
use percent_encoding::{percent_decode, percent_decode_str};
use secrecy::{ExposeSecret, SecretString};
use url::{Position, Url};

use crate::urls;

/// A shorter value, such as a version number kept in a variable, would match unrelated headers.
const MIN_SECRET_BYTES: usize = 6;

/// A value this long does not turn up in a body by chance, so it is replaced wherever it stands.
const UNMISTAKABLE_BYTES: usize = 16;

/// The texts that no header may show.
pub(crate) struct Private {
    host: String,
    query_secrets: Vec<SecretString>,
}

impl Private {
    pub(crate) fn new(origin: &Url, mut query_secrets: Vec<SecretString>) -> Self {
        query_secrets.retain(|secret| secret.expose_secret().len() >= MIN_SECRET_BYTES);
        let host = origin.host_str().unwrap_or_default();
        // A bare name such as `api` turns up in unrelated text, so it counts only as a URL's host.
        Self {
            host: if host.contains(['.', ':']) { host.into() } else { format!("//{host}") },
            query_secrets,
        }
    }

    /// A link to the target's own host becomes relative, since a `201`'s `Location` and the next page
    /// are worth having. A header that still shows something private goes.
    pub(crate) fn conceal(&self, template: &Template, headers: &mut HeaderMap) {
        urls::edit_headers(headers, |link| relative(template, link));
        let revealing = headers.iter().filter(|(_, value)| self.shows_in(value));
        for name in revealing.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            headers.remove(name);
        }
    }

    /// APIs echo the request's URL, in links to the next page and in errors. `None` if this body does not.
    pub(crate) fn conceal_body(&self, body: &[u8]) -> Option<Vec<u8>> {
        let mut concealed: Option<Vec<u8>> = None;
        for secret in self.query_secrets.iter().map(ExposeSecret::expose_secret) {
            let once = encode(secret).to_string();
            let twice = encode(&once).to_string();
            let leads = if secret.len() < UNMISTAKABLE_BYTES { &["=", "%3D"][..] } else { &[""] };
            for (lead, spelling) in
                leads.iter().flat_map(|lead| [secret, &once, &twice].map(|spelling| (lead, spelling)))
            {
                let (text, needle) = (concealed.as_deref().unwrap_or(body), [lead, spelling].concat());
                concealed = replace(text, &needle, &[lead, "REDACTED"].concat()).or(concealed);
            }
        }
        concealed
    }

    fn shows_in(&self, value: &HeaderValue) -> bool {
        // Decoded twice, because a sign-in redirect holds the request's encoded URL inside its own.
        let once = percent_decode(value.as_bytes()).decode_utf8_lossy();
        let decoded = percent_decode_str(&once).decode_utf8_lossy();
        let has = |text: &str| {
            decoded.as_bytes().windows(text.len()).any(|it| it.eq_ignore_ascii_case(text.as_bytes()))
        };
        has(&self.host) || self.query_secrets.iter().any(|secret| has(secret.expose_secret()))
    }
}

/// `None` where there is nothing to replace.
fn replace(text: &[u8], needle: &str, replacement: &str) -> Option<Vec<u8>> {
    let (mut replaced, mut from) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(text, needle) {
        replaced.extend([&text[from..at], replacement.as_bytes()].concat());
        from = at + needle.len();
    }
    (from > 0).then(|| [&replaced, &text[from..]].concat())
}

fn relative(template: &Template, link: &str) -> Option<String> {
    let origin = template.origin();
    // Behind a proxy that ends TLS, an API may not know its own scheme or port. Another port is another service.
    let is_own =
        |url: &Url| url.host() == origin.host() && url.port().is_none_or(|port| Some(port) == origin.port());
    let url = origin.join(link).ok().filter(is_own)?;
    let is_relative = Url::parse(link).is_err() && !link.starts_with("//");
    let reference = if is_relative { link } else { &url[Position::BeforePath..Position::AfterQuery] };
    let Some((path, query)) = reference.split_once('?') else { return Some(reference.into()) };
    let is_fixed = |pair: &str| {
        let key = pair.split('=').next().unwrap_or_default();
        template.fixes_query_key(&percent_decode_str(key).decode_utf8_lossy())
    };
    let kept: Vec<_> = query.split('&').filter(|pair| !is_fixed(pair)).collect();
    Some(if kept.is_empty() { path.into() } else { format!("{path}?{}", kept.join("&")) })
}
