//! Telling identical findings apart by their order and spacing, where there is no diff.

use std::collections::BTreeMap;

use foldhash::HashMap;

/// How many neighbours of a finding are tried as its partner.
const REACH: usize = 16;
/// How many different shifts one file is searched for.
const MAX_SHIFTS: usize = 16;

/// What supports a pair.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Support {
    /// It moved by as many lines as another finding did.
    Spacing,
    /// There are as many as before, and it has the same position among them.
    Order,
    None,
}

/// Pairs indexes of `old` and `new`, which are ascending line numbers. `known` are the shifts of
/// other findings in the file.
pub(super) fn by_spacing(old: &[u32], new: &[u32], known: &[i64]) -> Vec<(usize, usize, Support)> {
    if moves_in_blocks(old, new, known) {
        return (0..old.len()).map(|at| (at, at, Support::Spacing)).collect();
    }
    let mut old_left: Vec<usize> = (0..old.len()).collect();
    let mut new_left: Vec<usize> = (0..new.len()).collect();
    let mut pairs = Vec::new();
    let mut placed: BTreeMap<usize, usize> = BTreeMap::new();
    let mut is_ambiguous = false;
    for _ in 0..MAX_SHIFTS {
        let lines =
            |left: &[usize], all: &[u32]| Vec::from_iter(left.iter().map(|at| i64::from(all[*at])));
        let (from, to) = (lines(&old_left, old), lines(&new_left, new));
        let candidates = best_shifts(&from, &to, known);
        let moves: Vec<_> = candidates.iter().map(|shift| moved_by(&from, &to, *shift)).collect();
        let Some(first) = moves.first() else { break };
        // Two parts of a file may shift by different amounts, but not the same findings by both.
        let conflicts = |other: &Vec<(usize, usize)>| {
            let (starts, ends): (BTreeMap<_, _>, BTreeMap<_, _>) =
                other.iter().map(|(from, to)| ((*from, ()), (*to, ()))).unzip();
            first.iter().any(|(from, to)| starts.contains_key(from) || ends.contains_key(to))
        };
        if moves[1..].iter().any(conflicts) {
            is_ambiguous = true;
            break;
        }
        for (from, to) in first.iter().map(|(from, to)| (old_left[*from], new_left[*to])) {
            // Evenly spaced lines fit a wrong shift too, which shows in their changing order.
            let is_in_order = placed.range(..from).next_back().is_none_or(|(_, above)| *above < to)
                && placed.range(from..).next().is_none_or(|(_, below)| to < *below);
            placed.extend(is_in_order.then_some((from, to)));
            pairs.push((from, to, if is_in_order { Support::Spacing } else { Support::None }));
        }
        remove(&mut old_left, first.iter().map(|pair| pair.0));
        remove(&mut new_left, first.iter().map(|pair| pair.1));
    }
    let keeps_order = old.len() == new.len() && pairs.iter().all(|(from, to, _)| from == to);
    let support = if keeps_order && !is_ambiguous { Support::Order } else { Support::None };
    pairs.extend(old_left.into_iter().zip(new_left).map(|(from, to)| (from, to, support)));
    pairs
}

/// Whether there are as many as before, and each moved as its neighbour or another finding did.
fn moves_in_blocks(old: &[u32], new: &[u32], known: &[i64]) -> bool {
    let shifts =
        Vec::from_iter(old.iter().zip(new).map(|(from, to)| i64::from(*to) - i64::from(*from)));
    old.len() == new.len()
        && shifts.chunk_by(PartialEq::eq).all(|block| block.len() > 1 || known.contains(&block[0]))
}

/// The shifts that explain the most findings, if that is at least two with the known ones.
fn best_shifts(from: &[i64], to: &[i64], known: &[i64]) -> Vec<i64> {
    let mut votes: HashMap<i64, usize> = HashMap::default();
    for (index, line) in from.iter().enumerate() {
        // Counted from the start and from the end, since findings were added or removed between.
        let from_end = (index + to.len()).saturating_sub(from.len());
        let near = |centre: usize| centre.saturating_sub(REACH)..to.len().min(centre + REACH + 1);
        let (first, second) = (near(index), near(from_end));
        let mut shifts: Vec<i64> = first.chain(second).map(|at| to[at] - line).collect();
        shifts.sort_unstable();
        shifts.dedup();
        shifts.into_iter().for_each(|shift| *votes.entry(shift).or_default() += 1);
    }
    known.iter().for_each(|shift| _ = votes.entry(*shift).and_modify(|count| *count += 1));
    let most = votes.values().copied().max().unwrap_or(0).max(2);
    let mut best = Vec::from_iter(
        votes.into_iter().filter(|(_, count)| *count == most).map(|(shift, _)| shift),
    );
    best.sort_unstable_by_key(|shift| (shift.abs(), *shift));
    best.truncate(MAX_SHIFTS);
    best
}

fn moved_by(from: &[i64], to: &[i64], shift: i64) -> Vec<(usize, usize)> {
    let mut next = 0;
    let partner = |(index, line): (usize, &i64)| {
        next += to[next..].partition_point(|other| *other < line + shift);
        let found = (to.get(next) == Some(&(line + shift))).then_some((index, next))?;
        next += 1;
        Some(found)
    };
    from.iter().enumerate().filter_map(partner).collect()
}

fn remove(items: &mut Vec<usize>, positions: impl Iterator<Item = usize>) {
    positions.for_each(|position| items[position] = usize::MAX);
    items.retain(|item| *item != usize::MAX);
}
