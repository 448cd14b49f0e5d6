//! Scores tools against a query with BM25F.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::fields::{Effect, Field, PerField};
use crate::index::Index;
use crate::query::{self, Concept, Query};
use crate::words::Term;

/// A tool that matches: `tool` is its position in the definitions that built `indexes[index]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub index: usize,
    pub tool: usize,
}

/// The best `limit` matches that `allowed` accepts, best first. Equal matches keep their order.
///
/// The indexes are scored as one corpus. `allowed` is asked only until there are enough hits.
pub fn search(indexes: &[&Index], query: &str, limit: usize, allowed: impl Fn(Hit) -> bool) -> Vec<Hit> {
    let corpus = Corpus::of(indexes);
    let Query { concepts, effect } = query::parse(query);
    let concepts: Vec<_> = concepts.iter().map(|concept| corpus.weigh(concept)).collect();
    let scores: Vec<_> = indexes.iter().map(|index| corpus.score(index, &concepts, effect)).collect();
    best_first(&scores).filter(|&hit| allowed(hit)).take(limit).collect()
}

/// How much a term counts in the name, the summary, the details and the parameters.
const FIELD_WEIGHTS: PerField<f32> = [4.0, 3.0, 0.7, 0.5];
/// BM25's `b`: how far a long field dilutes each of its terms.
const BM25_B: PerField<f32> = [0.75, 0.75, 0.3, 0.3];
/// BM25's `k1`: the weighted count at which a term earns half of what it can.
const BM25_K1: f32 = 2.0;

/// What a word from the thesaurus is worth, where the typed word is worth 1.
const SYNONYM_WEIGHT: f32 = 0.95;
/// The boost for a tool whose whole summary is matched by the query. It ranks "Get a repository" above "Get a
/// repository secret".
const SUMMARY_COVERAGE_BOOST: f32 = 2.0;

/// Multiplies the score of a tool that writes when the query asks to read, or the reverse.
const EFFECT_MISMATCH_FACTOR: f32 = 0.5;

struct Corpus<'a> {
    indexes: &'a [&'a Index],
    tools: f32,
    mean_lengths: PerField<f32>,
}

struct WeightedConcept {
    /// Each term with its highest possible score.
    terms: Vec<(Term, f32)>,
    /// A hint only changes the order of tools that match through other words.
    is_hint: bool,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    score: f32,
    /// The best score so far for the current concept.
    best: f32,
    is_match: bool,
    /// How many terms of the summary were matched.
    covered: f32,
}

#[expect(clippy::cast_precision_loss, reason = "a score needs only rough counts")]
impl<'a> Corpus<'a> {
    fn of(indexes: &'a [&'a Index]) -> Self {
        let tools = indexes.iter().map(|index| index.lengths.len()).sum::<usize>() as f32;
        let total = |field: usize| indexes.iter().map(|index| index.total_lengths[field]).sum::<f32>();
        Self { indexes, tools, mean_lengths: std::array::from_fn(|field| (total(field) / tools).max(1.0)) }
    }

    fn weigh(&self, concept: &Concept) -> WeightedConcept {
        let typed = concept.typed.map(|term| (term, self.idf(term)));
        // A rare synonym is no better evidence than the word that was typed.
        let ceiling = typed.map_or(f32::INFINITY, |(_, idf)| idf);
        let related = concept.related.iter().filter(|&&term| concept.typed != Some(term));
        let related = related.map(|&term| (term, SYNONYM_WEIGHT * self.idf(term).min(ceiling)));
        WeightedConcept { terms: typed.into_iter().chain(related).collect(), is_hint: typed.is_none() }
    }

    fn score(&self, index: &Index, concepts: &[WeightedConcept], wanted: Option<Effect>) -> Vec<f32> {
        let mut tallies = vec![Tally::default(); index.lengths.len()];
        let mut seen = Vec::new();
        for concept in concepts {
            for &(term, worth) in &concept.terms {
                let is_new = !seen.contains(&term);
                seen.push(term);
                for posting in index.postings(term) {
                    let tally = &mut tallies[posting.tool as usize];
                    let earned =
                        worth * self.term_frequency(posting.counts, index.lengths[posting.tool as usize]);
                    tally.best = tally.best.max(earned);
                    tally.is_match |= !concept.is_hint;
                    if is_new {
                        tally.covered += f32::from(posting.counts[Field::Summary as usize]);
                    }
                }
            }
            for tally in &mut tallies {
                tally.score += std::mem::take(&mut tally.best);
            }
        }
        let total = |((tally, lengths), effect): ((&Tally, &PerField<u16>), &Option<Effect>)| {
            let fit = if effect.zip(wanted).is_some_and(|(has, wanted)| has != wanted) {
                EFFECT_MISMATCH_FACTOR
            } else {
                1.0
            };
            let coverage = tally.covered / f32::from(lengths[Field::Summary as usize].max(1));
            if tally.is_match { tally.score * (1.0 + SUMMARY_COVERAGE_BOOST * coverage) * fit } else { 0.0 }
        };
        tallies.iter().zip(&index.lengths).zip(&index.effects).map(total).collect()
    }

    /// The inverse document frequency of a term, always positive. It is damped because the rarest
    /// word of a task is often an incidental one, such as a name.
    fn idf(&self, term: Term) -> f32 {
        let users = self.indexes.iter().map(|index| index.postings(term).len()).sum::<usize>() as f32;
        ((self.tools - users + 0.5) / (users + 0.5)).ln_1p().sqrt()
    }

    /// BM25F's saturated term frequency, from 0 to 1.
    fn term_frequency(&self, counts: PerField<u8>, lengths: PerField<u16>) -> f32 {
        let weighted: PerField<f32> = std::array::from_fn(|field| {
            let length = f32::from(lengths[field]) / self.mean_lengths[field];
            FIELD_WEIGHTS[field] * f32::from(counts[field]) / (1.0 + BM25_B[field] * (length - 1.0))
        });
        let count: f32 = weighted.iter().sum();
        count / (count + BM25_K1)
    }
}

/// Sorts lazily, since only the first few are wanted.
fn best_first(scores: &[Vec<f32>]) -> impl Iterator<Item = Hit> {
    let mut matches = Vec::new();
    for (index, scores) in scores.iter().enumerate() {
        let found = scores.iter().enumerate().filter(|&(_, &score)| score > 0.0);
        // Positive floats sort as their bits do.
        matches.extend(found.map(|(tool, score)| (score.to_bits(), Reverse(Hit { index, tool }))));
    }
    let mut heap = BinaryHeap::from(matches);
    std::iter::from_fn(move || heap.pop().map(|(_, Reverse(hit))| hit))
}
