//! Splits prose and identifiers into terms, so that `listPullRequests` matches "pull request".

use std::hash::{DefaultHasher, Hash, Hasher};

use rust_stemmers::{Algorithm, Stemmer};

/// The hash of a word's lower-case stem. An index holds only these, and no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(u64);

impl Term {
    pub(crate) fn of(word: &str) -> Self {
        let word = word[..word.floor_char_boundary(MAX_WORD_BYTES)].to_lowercase();
        let mut hasher = DefaultHasher::new();
        Stemmer::create(Algorithm::English).stem(&word).hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// Whether a word says nothing of what a tool does.
pub(crate) fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.split(' ').any(|stop_word| stop_word.eq_ignore_ascii_case(word))
}

/// Calls `found` with each word of `text`. A camel-case word is given in parts and then whole,
/// because people type both "git hub" and "github".
pub(crate) fn each_word<'a>(text: &'a str, mut found: impl FnMut(&'a str)) {
    let runs =
        text.split_whitespace().map(without_url).flat_map(|run| run.split(|c: char| !c.is_alphanumeric()));
    for run in runs.filter(|run| !run.is_empty()) {
        let mut start = 0;
        for cut in word_starts(run) {
            found(&run[start..cut]);
            start = cut;
        }
        found(&run[start..]);
        if start > 0 {
            found(run);
        }
    }
}

/// Anything longer is a hash or an encoded blob.
const MAX_WORD_BYTES: usize = 64;

const STOP_WORDS: &str = "a an and are as at be by can do does for from has have if in into is it its of on or s \
                      so that the their there this to was were will with i me my we our you your please what \
                      which who where when how whether someone somebody";

/// Drops a URL, whose parts would otherwise match words that the description does not use.
fn without_url(run: &str) -> &str {
    run.split_once("://")
        .map_or(run, |(before, _)| before.trim_end_matches(|c: char| c.is_ascii_alphabetic()))
}

/// The offsets in a run of letters and digits at which a new word starts.
fn word_starts(run: &str) -> impl Iterator<Item = usize> {
    run.chars().zip(run.char_indices().skip(1)).filter_map(|(before, (at, here))| {
        let after = &run[at + here.len_utf8()..];
        // `HTTPServer` has two words, and `URLs` has one.
        let ends_acronym = || after.starts_with(char::is_lowercase) && after != "s";
        let is_camel_case_start = here.is_uppercase() && (!before.is_uppercase() || ends_acronym());
        (is_camel_case_start || is_unspaced(before) || is_unspaced(here)).then_some(at)
    })
}

/// Chinese and Japanese put no spaces between words, so each character stands for one.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_where_a_reader_would_cut_it() {
        for (text, expected) in [
            ("github__list_pull-requests.v2", "github list pull requests v2"),
            ("getHTTPResponse", "get HTTP Response getHTTPResponse"),
            ("URLs", "URLs"),
            ("s3Bucket", "s3 Bucket s3Bucket"),
            ("see [the guide](https://docs.example/delete).", "see the guide"),
            ("größeÄndern", "größe Ändern größeÄndern"),
            ("天気", "天 気 天気"),
            (" _ ", ""),
        ] {
            let mut words = Vec::new();
            each_word(text, |word| words.push(word));
            assert_eq!(words.join(" "), expected);
        }
    }
}
