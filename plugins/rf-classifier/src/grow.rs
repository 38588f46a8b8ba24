//! Grows one tree: at each node, the exact split of least Gini impurity among some drawn features.

use fastrand::Rng;

use crate::classes::MAX_CLASSES;
use crate::forest::{Dataset, ForestParams};
use crate::ranked::{Entry, Ranked, Sorter};
use crate::tree::{Node, Tree};

/// The working memory for the trees of one forest.
pub struct Grower<'a> {
    params: ForestParams,
    records: &'a Ranked,
    /// One for each row of the data set.
    samples: Vec<Sample>,
    /// Every feature; a node's draws are moved to the front.
    features: Vec<u16>,
    sorter: Sorter,
    mix: Mix,
}

#[derive(Clone, Copy)]
struct Sample {
    /// How often the bootstrap drew the row.
    weight: u16,
    class: u8,
}

/// The classes in one node. Only those in `present` are touched, since clearing a whole array is a
/// call out of the sandbox.
struct Mix {
    present: Vec<u8>,
    weights: [i64; MAX_CLASSES],
    /// The part of `weights` to the left of the cut being tried.
    left: [i64; MAX_CLASSES],
    total: i64,
    /// The sum of the squares of `weights`.
    squares: i64,
}

struct Cut {
    /// Over both sides, the sum of squared class weights divided by the side's weight. It is the
    /// node's weight less the sides' weighted Gini impurity.
    purity: f64,
    /// The rows on either side of the cut.
    below: u32,
    above: u32,
}

impl Mix {
    fn count(&mut self, rows: &[u32], samples: &[Sample]) {
        for class in self.present.drain(..) {
            self.weights[usize::from(class)] = 0;
        }
        for &row in rows {
            let Sample { weight, class } = samples[row as usize];
            if self.weights[usize::from(class)] == 0 {
                self.present.push(class);
            }
            self.weights[usize::from(class)] += i64::from(weight);
        }
        let weights = self.present.iter().map(|&class| self.weights[usize::from(class)]);
        self.total = weights.clone().sum();
        self.squares = weights.map(|weight| weight * weight).sum();
    }

    fn leaf(&self, shares: &mut Vec<(u8, f64)>) -> Node {
        if let [class] = self.present[..] {
            return Node::Pure(class);
        }
        let start = shares.len() as u32;
        let share = |class: u8| self.weights[usize::from(class)] as f64 / self.total as f64;
        shares.extend(self.present.iter().map(|&class| (class, share(class))));
        Node::Mixed { start, end: shares.len() as u32 }
    }

    /// The first of the best cuts that leave `min_leaf` rows on each side, if it beats `purity`.
    fn cut(
        &mut self,
        sorted: &[Entry],
        samples: &[Sample],
        min_leaf: usize,
        mut purity: f64,
    ) -> Option<Cut> {
        self.present.iter().for_each(|&class| self.left[usize::from(class)] = 0);
        let (mut left, mut left_squares, mut right_squares) = (0, 0, self.squares);
        let mut best = None;
        for (index, pair) in sorted[..=sorted.len() - min_leaf].windows(2).enumerate() {
            let sample = samples[pair[0].row as usize];
            let (weight, class) = (i64::from(sample.weight), usize::from(sample.class));
            let growth = weight * (2 * self.left[class] + weight);
            left_squares += growth;
            right_squares += growth - 2 * weight * self.weights[class];
            self.left[class] += weight;
            left += weight;
            if pair[0].rank != pair[1].rank {
                let found = left_squares as f64 / left as f64
                    + right_squares as f64 / (self.total - left) as f64;
                if found > purity && index + 1 >= min_leaf {
                    (purity, best) = (found, Some(index));
                }
            }
        }
        best.map(|index| Cut { purity, below: sorted[index].row, above: sorted[index + 1].row })
    }
}

impl<'a> Grower<'a> {
    pub fn new(params: ForestParams, dataset: &'a Dataset) -> Self {
        let sample = |&class: &usize| Sample { weight: 0, class: class as u8 };
        let none = [0; MAX_CLASSES];
        Self {
            params,
            records: &dataset.records,
            samples: dataset.targets.iter().map(sample).collect(),
            features: (0..=u16::MAX).take(dataset.records.features.len()).collect(),
            sorter: Sorter::new(dataset.targets.len()),
            mix: Mix { present: Vec::new(), weights: none, left: none, total: 0, squares: 0 },
        }
    }

    /// Draws as many of `rows` as there are, with replacement. Returns each drawn row once.
    pub fn bootstrap(&mut self, rows: &[u32], random: &mut Rng) -> Vec<u32> {
        rows.iter().for_each(|&row| self.samples[row as usize].weight = 0);
        for _ in rows {
            let row = rows[random.u32(..rows.len() as u32) as usize];
            self.samples[row as usize].weight += 1;
        }
        let mut drawn = rows.to_vec();
        let count = partition(&mut drawn, |row| self.samples[row as usize].weight > 0);
        drawn.truncate(count);
        drawn
    }

    /// Grows a tree on drawn rows, and adds the impurity that each feature removes to `gains`.
    pub fn grow(&mut self, rows: &mut [u32], random: &mut Rng, gains: &mut [f64]) -> Tree {
        let unset = Node::Pure(0);
        let mut tree = Tree { nodes: vec![unset], shares: Vec::new() };
        let mut pending = vec![(0, rows, 0)];
        while let Some((index, rows, depth)) = pending.pop() {
            self.mix.count(rows, &self.samples);
            let may_split = self.mix.present.len() > 1
                && depth < self.params.max_depth
                && rows.len() / 2 >= self.params.min_leaf;
            let Some((feature, cut)) = may_split.then(|| self.choose(rows, random)).flatten()
            else {
                tree.nodes[index] = self.mix.leaf(&mut tree.shares);
                continue;
            };
            let column = usize::from(feature);
            gains[column] +=
                (cut.purity - self.mix.squares as f64 / self.mix.total as f64).max(0.0);
            let value = |row: u32| self.records.values[[row as usize, column]];
            let threshold = between(value(cut.below), value(cut.above));
            let left = tree.nodes.len();
            tree.nodes[index] = Node::Split { feature, threshold, left: left as u32 };
            tree.nodes.extend([unset; 2]);

            let places = &self.records.features[column].places[..];
            let last = places[cut.below as usize];
            let count = partition(rows, |row| places[row as usize] <= last);
            let (below, above) = rows.split_at_mut(count);
            pending.push((left + 1, above, depth + 1));
            pending.push((left, below, depth + 1));
        }
        tree.nodes.shrink_to_fit();
        tree
    }

    /// Draws features without replacement, and goes on past the set number until one varies.
    fn choose(&mut self, rows: &[u32], random: &mut Rng) -> Option<(u16, Cut)> {
        let (mut best, mut any_varies) = (None::<(u16, Cut)>, false);
        let count = self.features.len();
        for drawn in 0..count {
            if drawn >= self.params.max_features && any_varies {
                break;
            }
            self.features.swap(drawn, random.u32(drawn as u32..count as u32) as usize);
            let feature = self.features[drawn];
            let sorted = self.sorter.sort(&self.records.features[usize::from(feature)], rows);
            if sorted[0].rank != sorted[sorted.len() - 1].rank {
                any_varies = true;
                let purity = best.as_ref().map_or(0.0, |(_, cut)| cut.purity);
                let cut = self.mix.cut(sorted, &self.samples, self.params.min_leaf, purity);
                best = cut.map(|cut| (feature, cut)).or(best);
            }
        }
        best
    }
}

/// Moves the rows that pass to the front, without a branch to mispredict, and counts them.
fn partition(rows: &mut [u32], passes: impl Fn(u32) -> bool) -> usize {
    let mut count = 0;
    for index in 0..rows.len() {
        let row = rows[index];
        rows.swap(index, count);
        count += usize::from(passes(row));
    }
    count
}

/// Halfway, unless the two are so close that halfway rounds to the upper one.
fn between(below: f64, above: f64) -> f64 {
    Some(below.midpoint(above)).filter(|&middle| middle < above).unwrap_or(below)
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Array2};

    use super::*;

    /// The weighted Gini impurity of some rows, from its definition.
    fn impurity(rows: &[u32], samples: &[Sample]) -> f64 {
        let mut weights = [0.0; 3];
        for sample in rows.iter().map(|&row| samples[row as usize]) {
            weights[usize::from(sample.class)] += f64::from(sample.weight);
        }
        let total: f64 = weights.iter().sum();
        weights.iter().map(|weight| weight * (1.0 - weight / total)).sum()
    }

    #[test]
    fn every_split_is_the_best_that_trying_all_cuts_finds() {
        let mut random = Rng::with_seed(2);
        for case in 0..30 {
            let (count, levels) = (random.usize(2..50), random.i32(2..30));
            let values = Array2::from_shape_fn((count, 3), |_| f64::from(random.i32(0..levels)));
            let targets = Array1::from_shape_fn(count, |_| random.usize(..3));
            let dataset = Dataset::new(Ranked::new(values.clone()), targets);
            let (min_leaf, max_depth) = (1 + case % 3, if case % 2 == 0 { 3 } else { u32::MAX });
            let params = ForestParams { trees: 1, seed: 0, max_features: 3, max_depth, min_leaf };
            let mut grower = Grower::new(params, &dataset);
            let mut drawn = grower.bootstrap(&Vec::from_iter(0..count as u32), &mut random);
            let weight = |&row: &u32| usize::from(grower.samples[row as usize].weight);
            assert_eq!(drawn.iter().map(weight).sum::<usize>(), count);
            let tree = grower.grow(&mut drawn, &mut random, &mut [0.0; 3]);
            assert!(tree.is_sound(3, 3));

            let cost = |rows: &[u32]| impurity(rows, &grower.samples);
            let mut pending = vec![(0, drawn, 0)];
            while let Some((index, rows, depth)) = pending.pop() {
                let sides = |feature: usize, threshold: f64| -> (Vec<u32>, Vec<u32>) {
                    rows.iter().partition(|&&row| values[[row as usize, feature]] <= threshold)
                };
                let least = (0..3 * levels)
                    .map(|cut| sides(cut as usize % 3, f64::from(cut / 3)))
                    .filter(|(below, above)| below.len().min(above.len()) >= min_leaf)
                    .map(|(below, above)| cost(&below) + cost(&above))
                    .min_by(f64::total_cmp)
                    .filter(|_| depth < max_depth && cost(&rows) > 0.0);
                let Node::Split { feature, threshold, left } = tree.nodes[index] else {
                    assert_eq!(least, None);
                    continue;
                };
                let (below, above) = sides(feature.into(), threshold);
                assert!(below.len().min(above.len()) >= min_leaf);
                assert!((cost(&below) + cost(&above) - least.unwrap()).abs() < 1e-9);
                pending.push((left as usize, below, depth + 1));
                pending.push((left as usize + 1, above, depth + 1));
            }
        }
    }

    #[test]
    fn a_threshold_parts_even_neighbouring_and_extreme_numbers() {
        let odd = 1f64.next_up();
        for (below, above) in [(odd, odd.next_up()), (f64::MIN, f64::MAX), (1e308, f64::MAX)] {
            assert!((below..above).contains(&between(below, above)));
        }
        assert_eq!(between(1.0, 2.0), 1.5);
    }
}
