//! Finds the name that someone probably meant.

/// Only this many characters are compared, since the work grows with the square of the length.
const MAX_COMPARED_CHARS: usize = 64;

/// The candidate that `word` is most likely a typo of, if any is close enough.
pub(crate) fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.get(..MAX_COMPARED_CHARS).unwrap_or(word).to_ascii_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_ascii_lowercase()), candidate))
        .filter(|(distance, candidate)| *distance <= candidate.len().div_ceil(4))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// The candidate most like `word`, however distant. Case and punctuation are ignored.
///
/// A name that only adds or drops a part wins over one with other letters: for `commit`, `git_commit` beats `comment`.
pub(crate) fn nearest<T: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let fold = |text: &str| -> String {
        let letters = text.chars().filter(|character| character.is_alphanumeric());
        letters.take(MAX_COMPARED_CHARS).flat_map(char::to_lowercase).collect()
    };
    let word = fold(word);
    candidates.into_iter().min_by_key(|candidate| {
        let candidate = fold(candidate.as_ref());
        let distance = strsim::osa_distance(&word, &candidate);
        let is_related = distance <= 1 || candidate.contains(&word) || word.contains(&candidate);
        (!is_related, distance)
    })
}
