//! URLs as text, and the response headers that hold them.

use http::header::{CONTENT_LOCATION, LINK, LOCATION};
use http::{HeaderMap, HeaderValue};

/// The form in which absolute URLs are compared: as written, but with the scheme and host in lower case, and
/// without a user and password.
pub(crate) fn comparable(url: &str) -> Option<String> {
    let (scheme, _) = url.get(.."https://".len())?.split_once("://")?;
    if !scheme.eq_ignore_ascii_case("https") && !scheme.eq_ignore_ascii_case("http") {
        return None;
    }
    let (origin, rest) = url.split_at(origin_of(url).len());
    let host = origin[scheme.len() + "://".len()..].rsplit('@').next()?;
    Some([scheme, "://", host].concat().to_ascii_lowercase() + rest)
}

/// An absolute URL up to the end of its port.
pub(crate) fn origin_of(url: &str) -> &str {
    let host = url.find("://").map_or(0, |at| at + "://".len());
    &url[..url[host..].find(['/', '?', '#']).map_or(url.len(), |at| host + at)]
}

/// Replaces each URL in `Location`, `Content-Location` and `Link` by what `change` makes of it, if anything.
pub(crate) fn edit_headers(headers: &mut HeaderMap, change: impl Fn(&str) -> Option<String>) {
    for (name, value) in
        headers.iter_mut().filter(|(name, _)| [LOCATION, CONTENT_LOCATION, LINK].contains(name))
    {
        let Ok(text) = str::from_utf8(value.as_bytes()) else { continue };
        let changed = if name == LINK { Some(edit_list(text, &change)) } else { change(text) };
        if let Some(changed) = changed.and_then(|text| HeaderValue::try_from(text).ok()) {
            *value = changed;
        }
    }
}

/// `<url>; rel=next, <url>; rel=last`
fn edit_list(list: &str, change: impl Fn(&str) -> Option<String>) -> String {
    let edited = list.split_inclusive('>').map(|piece| {
        let (before, url) = piece.strip_suffix('>').and_then(|open| open.rsplit_once('<')).unzip();
        before
            .zip(url.and_then(&change))
            .map_or_else(|| piece.into(), |(before, url)| format!("{before}<{url}>"))
    });
    edited.collect()
}
