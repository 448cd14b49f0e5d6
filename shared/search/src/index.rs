//! The inverted index of one list of tools.

use std::collections::HashMap;

use crate::fields::{Effect, PerField, each_text};
use crate::words::{Term, each_word, is_stop_word};

/// Which tools use each term. It holds counts, not scores, so that any set of indexes can be
/// searched as one corpus.
#[derive(Debug)]
pub struct Index {
    /// Sorted.
    terms: Box<[Term]>,
    /// The postings of `terms[i]` are `postings[starts[i]..starts[i + 1]]`.
    starts: Box<[usize]>,
    postings: Box<[Posting]>,
    /// How many terms each tool has in each field.
    pub(crate) lengths: Box<[PerField<u16>]>,
    pub(crate) total_lengths: PerField<f32>,
    pub(crate) effects: Box<[Option<Effect>]>,
}

/// How often one tool uses one term.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Posting {
    pub(crate) tool: u32,
    pub(crate) counts: PerField<u8>,
}

impl Index {
    /// Indexes tools by their JSON definitions. One that cannot be read keeps its position and
    /// is never found.
    pub fn new<'a>(definitions: impl IntoIterator<Item = &'a str>) -> Self {
        let mut builder = Builder::default();
        for (tool, definition) in (0..u32::MAX).zip(definitions) {
            builder.add(tool, definition);
        }
        builder.finish()
    }

    pub(crate) fn postings(&self, term: Term) -> &[Posting] {
        self.terms.binary_search(&term).map_or(&[], |at| &self.postings[self.starts[at]..self.starts[at + 1]])
    }
}

#[derive(Default)]
struct Builder {
    /// Stemming is the slow step, and a catalog repeats a few thousand words.
    known_words: HashMap<Box<str>, Option<Term>>,
    postings: HashMap<Term, Vec<Posting>>,
    lengths: Vec<PerField<u16>>,
    effects: Vec<Option<Effect>>,
}

impl Builder {
    fn add(&mut self, tool: u32, definition: &str) {
        let mut lengths = PerField::<u16>::default();
        let effect = each_text(definition, |field, text| {
            let field = field as usize;
            each_word(text, |word| {
                let Some(term) = self.term(word) else { return };
                lengths[field] = lengths[field].saturating_add(1);
                let postings = self.postings.entry(term).or_default();
                let posting = match postings.last_mut() {
                    Some(posting) if posting.tool == tool => posting,
                    _ => postings.push_mut(Posting { tool, counts: PerField::default() }),
                };
                posting.counts[field] = posting.counts[field].saturating_add(1);
            });
        });
        self.lengths.push(lengths);
        self.effects.push(effect);
    }

    fn term(&mut self, word: &str) -> Option<Term> {
        match self.known_words.get(word) {
            Some(&term) => term,
            None => {
                *self.known_words.entry(word.into()).or_insert((!is_stop_word(word)).then(|| Term::of(word)))
            }
        }
    }

    fn finish(self) -> Index {
        let mut lists: Vec<_> = self.postings.into_iter().collect();
        lists.sort_unstable_by_key(|&(term, _)| term);
        let terms = lists.iter().map(|&(term, _)| term).collect();
        let mut starts = vec![0];
        let mut postings = Vec::with_capacity(lists.iter().map(|(_, list)| list.len()).sum());
        for (_, list) in lists {
            postings.extend(list);
            starts.push(postings.len());
        }
        Index {
            terms,
            starts: starts.into(),
            postings: postings.into(),
            total_lengths: std::array::from_fn(|field| {
                self.lengths.iter().map(|tool| f32::from(tool[field])).sum()
            }),
            lengths: self.lengths.into(),
            effects: self.effects.into(),
        }
    }
}
