//! Normalizes resource URIs, so that another spelling of the same resource cannot get past a rule.

use percent_encoding::percent_decode_str;

/// The characters that end a URI's path.
pub(crate) const QUERY: [char; 2] = ['?', '#'];

/// The percent-decoded URI, or `None` if a provider might resolve it to another resource than it seems to name.
pub(crate) fn decode_if_unambiguous(uri: &str) -> Option<String> {
    let decoded = percent_decode_str(uri).decode_utf8().ok()?;
    let encoded_twice = percent_decode_str(&decoded).ne(decoded.bytes());
    // URL parsers drop tabs, line ends and outer spaces; some servers drop a segment's `;parameters`.
    let is_dots = |segment: &str| matches!(segment.trim(), "." | "..");
    let climbs = decoded.split(['/', '\\', '?', '#', ';', ':', '=']).any(is_dots);
    let repairable = decoded.contains(char::is_control) || decoded.trim() != decoded;
    (!encoded_twice && !climbs && !repairable).then(|| decoded.into_owned())
}

pub(crate) fn normalize_for_allow(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Folds every difference that some provider ignores: case, the kind of slash, and repeated slashes.
pub(crate) fn normalize_for_deny(text: &str) -> String {
    let mut folded: Vec<char> = normalize_for_allow(text).to_lowercase().replace('\\', "/").chars().collect();
    folded.dedup_by(|next, previous| (*previous, *next) == ('/', '/'));
    folded.into_iter().collect()
}

pub(crate) fn without_query(uri: &str) -> &str {
    uri.split_once(QUERY).map_or(uri, |(path, _)| path)
}

/// What a `deny` is tried against: the whole URI, and its path with and without a final slash.
pub(crate) fn deny_candidates(uri: &str) -> [String; 3] {
    let whole = normalize_for_deny(uri);
    let path = without_query(&whole).trim_end_matches('/');
    [path.to_owned(), format!("{path}/"), whole]
}
