//! Parses a query into the terms to look for.

use crate::fields::Effect;
use crate::thesaurus::related;
use crate::words::{Term, each_word, is_stop_word};

#[derive(Default)]
pub(crate) struct Query {
    pub(crate) concepts: Vec<Concept>,
    /// Whether the task reads or writes, if the query's grammar shows it.
    pub(crate) effect: Option<Effect>,
}

/// One word of the query, with its synonyms. A tool gets the score of the one that matches it best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Concept {
    /// `None` for a stop word such as "my", of which only the related terms count.
    pub(crate) typed: Option<Term>,
    pub(crate) related: Vec<Term>,
}

/// Words past this many are ignored, which bounds the work of a search.
const MAX_WORDS: usize = 64;
const READ_VERBS: &str = "get list check search compare";

pub(crate) fn parse(query: &str) -> Query {
    let mut words = Vec::new();
    each_word(query, |word| {
        if words.len() < MAX_WORDS {
            words.push(word.to_lowercase());
        }
    });
    let Some(verb) = words.iter().position(|word| !is_stop_word(word)) else { return Query::default() };
    let terms: Vec<Term> = words.iter().map(|word| Term::of(word)).collect();
    let mut concepts: Vec<Concept> = (words.iter().enumerate())
        .map(|(at, word)| {
            let opens = at == 0 || at == verb;
            let phrases = [terms.get(at..=at), terms.get(at..=at + 1)].into_iter().flatten();
            let related = phrases.flat_map(|phrase| related(phrase, opens)).collect();
            Concept { typed: (!is_stop_word(word)).then_some(terms[at]), related }
        })
        .collect();

    let effect = effect(&words, &concepts, verb);
    if concepts[verb].means_any("remove cancel") {
        // In "stop following", a tool named "unfollow" should match both words.
        for (at, word) in words.iter().enumerate().skip(verb + 1).take(4) {
            let opposite = Term::of(&format!("un{word}"));
            concepts[verb].related.push(opposite);
            concepts[at].related.push(opposite);
        }
    } else if !concepts[verb].means_any("create update set") && words.iter().any(|word| is_plural(word)) {
        // A query with a plural and no verb that changes anything probably wants a list.
        concepts.push(Concept { typed: None, related: vec![Term::of("list")] });
    }
    for (concept, word) in concepts.iter_mut().zip(&words).filter(|(concept, _)| concept.typed.is_some()) {
        // "Rebuild" is about builds, and "unpin" about pins.
        let root = word.strip_prefix("re").or_else(|| word.strip_prefix("un"));
        concept.related.extend(root.filter(|root| root.len() >= 3).map(Term::of));
        // "Who is watching" asks for watchers, which the stemmer keeps apart.
        let action = word
            .strip_suffix("ing")
            .or_else(|| word.strip_suffix("ed"))
            .unwrap_or(word.trim_end_matches('e'));
        concept.related.push(Term::of(&format!("{action}er")));
    }
    concepts.sort_unstable();
    concepts.dedup();
    Query { concepts, effect }
}

/// A question or a noun phrase asks to read. A command asks to write, unless its verb is one such as "get".
fn effect(words: &[String], concepts: &[Concept], verb: usize) -> Option<Effect> {
    let is_followed_by =
        |list: &str| words.get(verb + 1).is_some_and(|next| list.split(' ').any(|word| word == next));
    let is_question = verb > 0 && concepts[0].means_any(READ_VERBS);
    let is_noun = is_plural(&words[verb]) || is_followed_by("of for");
    let is_command = concepts[verb].means_any("create update set remove cancel")
        || is_followed_by("a an the my our this that");
    // "Get rid of" is a write, despite "get".
    let looks = concepts[verb].means_any(READ_VERBS) && !is_followed_by("rid");
    if is_question || is_noun || looks { Some(Effect::Reads) } else { is_command.then_some(Effect::Writes) }
}

impl Concept {
    fn means_any(&self, words: &str) -> bool {
        words.split(' ').map(Term::of).any(|term| self.typed == Some(term) || self.related.contains(&term))
    }
}

fn is_plural(word: &str) -> bool {
    !is_stop_word(word) && word.strip_suffix('s').is_some_and(|singular| !singular.ends_with(['s', 'u', 'i']))
}
