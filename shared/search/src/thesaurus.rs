//! Synonyms for the words of a query.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::words::Term;

/// The synonyms of a word or of a two-word phrase. Some apply only at the start of a query.
pub(crate) fn related(phrase: &[Term], opens_query: bool) -> impl Iterator<Item = Term> + use<> {
    let senses = THESAURUS.get(phrase).map_or(&[][..], Vec::as_slice);
    senses.iter().filter(move |sense| opens_query || !sense.only_opening).map(|sense| sense.term)
}

struct Sense {
    term: Term,
    only_opening: bool,
}

static THESAURUS: LazyLock<HashMap<Vec<Term>, Vec<Sense>>> = LazyLock::new(|| {
    let mut thesaurus = HashMap::<_, Vec<_>>::new();
    for line in include_str!("thesaurus.txt").lines().filter(|line| !line.starts_with('#')) {
        let only_opening = line.starts_with('^');
        let line = line.trim_start_matches('^');
        let (phrases, meanings) = line.split_once('>').unwrap_or((line, line));
        let terms: Vec<Term> =
            meanings.split_whitespace().filter(|word| !word.contains('+')).map(Term::of).collect();
        for phrase in phrases.split_whitespace() {
            let senses = thesaurus.entry(phrase.split('+').map(Term::of).collect()).or_default();
            senses.extend(terms.iter().map(|&term| Sense { term, only_opening }));
        }
    }
    thesaurus
});
