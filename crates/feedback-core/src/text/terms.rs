//! Telling whether two texts state the same problem in other words.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use regex::Regex;

/// From this cosine up, two texts state the same problem.
const CLOSE: f32 = 0.42;
/// From this one up, they probably do.
const PROBABLE: f32 = 0.25;
/// Fewer shared terms than this can be chance, however short the texts.
const LEAST_SHARED: usize = 3;
const STEM_LETTERS: usize = 5;
const MAX_CHARS: usize = 2000;

/// Words that any review comment may hold.
static COMMON: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a actual actually after all also an and any are as at be because been before being both bug but by can cause \
     causes causing code consider could currently do does due each eg ensure even for from function had has have here \
     if in instead into is issue it its lead leading leads likely make makes may method might more must new no not now \
     of on only or other possible potential potentially problem rather result resulting results should so still such \
     than that the their then there these they this those to use used uses using via was were when where which while \
     will with without would"
        .split(' ')
        .collect()
});

/// Code blocks, folded details, markup and links, in which bots repeat the same text.
static NOT_PROSE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?s)```.*?(?:```|\z)|<details.*?(?:</details>|\z)|<!--.*?-->|</?(?:a|b|i|br|code|img|pre|sub|sup)(?: [^<>]*)?/?>|https?://[^\s)]+"
    )
        .expect("a valid pattern")
});

static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\p{L}\p{N}_]+").expect("a valid pattern"));

words! {
    /// How alike two texts are.
    Likeness { Unlike = "unlike", Probable = "probable", Close = "close" }
}

/// What a text talks about: its words' stems, and its identifiers both whole and in parts.
///
/// ```
/// use feedback_core::text::{Likeness, Terms};
///
/// let first = Terms::of("`loadUser` returns null for a deleted account, and the caller dereferences it");
/// let again = Terms::of("Null dereference: a deleted account makes loadUser return null");
/// let other = Terms::of("`loadUser` runs one query for each row");
/// assert_eq!((first.likeness(&again), first.likeness(&other) < Likeness::Close), (Likeness::Close, true));
/// ```
#[derive(Debug, Clone, Default)]
pub struct Terms {
    /// Sorted hashes.
    all: Vec<u64>,
    /// The stems of the first thing that it names.
    subject: Vec<u64>,
}

impl Terms {
    #[doc(hidden)]
    pub fn of(text: &str) -> Self {
        let prose = NOT_PROSE.replace_all(super::head(text, MAX_CHARS), " ");
        let mut terms = Self::default();
        let (mut done, mut is_quoted, mut is_in_subject) = (0, false, false);
        for word in WORD.find_iter(&prose) {
            let ticks = prose[done..word.start()].matches('`').count();
            (done, is_quoted) = (word.end(), is_quoted ^ (ticks % 2 == 1));
            let parts = parts(word.as_str());
            let is_name = is_quoted || parts.len() > 1;
            is_in_subject =
                is_name && (terms.subject.is_empty() || (is_in_subject && is_quoted && ticks == 0));
            let stems = parts.iter().filter_map(|part| stem(part));
            let first_new = terms.all.len();
            terms.all.extend(stems);
            if is_in_subject {
                terms.subject.extend_from_slice(&terms.all[first_new..]);
            }
            if parts.len() > 1 {
                terms.all.push(FixedState::default().hash_one((parts.concat(), "whole")));
            }
        }
        terms.all.sort_unstable();
        terms.all.dedup();
        terms
    }

    /// From 0 to 1.
    pub fn cosine(&self, other: &Self) -> f32 {
        self.cosine_sharing(other, self.shared(other))
    }

    /// Texts that are alike but about different things are no more than probable.
    pub fn likeness(&self, other: &Self) -> Likeness {
        let shared = self.shared(other);
        let (own, others) = (self.all.len() - shared, other.all.len() - shared);
        let is_substitution = own == others && (1..=2).contains(&own);
        let names_another = !other.holds(&self.subject) && !self.holds(&other.subject);
        match self.cosine_sharing(other, shared) {
            CLOSE.. if shared >= LEAST_SHARED && !is_substitution && !names_another => {
                Likeness::Close
            }
            PROBABLE.. => Likeness::Probable,
            _ => Likeness::Unlike,
        }
    }

    fn shared(&self, other: &Self) -> usize {
        self.all.iter().filter(|term| other.all.binary_search(term).is_ok()).count()
    }

    fn holds(&self, terms: &[u64]) -> bool {
        terms.iter().all(|term| self.all.binary_search(term).is_ok())
    }

    fn cosine_sharing(&self, other: &Self, shared: usize) -> f32 {
        shared as f32 / ((self.all.len() * other.all.len()).max(1) as f32).sqrt()
    }
}

/// Many texts, among which to find those like another.
pub(crate) struct TermIndex {
    texts: Vec<Terms>,
    holders: HashMap<u64, Vec<u32>>,
}

impl TermIndex {
    pub fn new(texts: Vec<Terms>) -> Self {
        let mut holders: HashMap<u64, Vec<u32>> = HashMap::default();
        for (at, text) in (0..).zip(&texts) {
            text.all.iter().for_each(|term| holders.entry(*term).or_default().push(at));
        }
        Self { texts, holders }
    }

    pub fn text(&self, at: usize) -> &Terms {
        &self.texts[at]
    }

    /// The position and cosine of each text that is at least probably like `wanted`.
    pub fn like(&self, wanted: &Terms) -> impl Iterator<Item = (usize, f32)> {
        let mut shared = vec![0u16; self.texts.len()];
        for at in wanted.all.iter().filter_map(|term| self.holders.get(term)).flatten() {
            shared[*at as usize] += 1;
        }
        let cosine = |(at, shared): (usize, u16)| {
            (at, wanted.cosine_sharing(&self.texts[at], shared.into()))
        };
        shared
            .into_iter()
            .enumerate()
            .filter(|(_, shared)| *shared > 0)
            .map(cosine)
            .filter(|(_, cosine)| *cosine >= PROBABLE)
    }
}

/// `parse`, `url` and `2` of `parseURL_2`.
fn parts(word: &str) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    let mut previous = '_';
    let following = word.chars().skip(1).chain(['_']);
    for (letter, next) in word.chars().zip(following) {
        let starts_part = previous == '_'
            || previous.is_numeric() != letter.is_numeric()
            || (letter.is_uppercase() && (previous.is_lowercase() || next.is_lowercase()));
        match parts.last_mut().filter(|_| !starts_part) {
            _ if letter == '_' => {}
            Some(part) => part.extend(letter.to_lowercase()),
            None => parts.push(letter.to_lowercase().collect()),
        }
        previous = letter;
    }
    parts
}

fn stem(word: &str) -> Option<u64> {
    let endings = ["ing", "ed", "es", "s", "e"].into_iter().filter(|_| word.len() > 4);
    let stem = endings.into_iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word);
    (word.len() > 1 && !COMMON.contains(word))
        .then(|| FixedState::default().hash_one(super::head(stem, STEM_LETTERS)))
}
