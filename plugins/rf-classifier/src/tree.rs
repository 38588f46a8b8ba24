//! A fitted decision tree, and the way down it.

use serde::{Deserialize, Serialize};

/// The root is the first node, and children come after their parent.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub nodes: Vec<Node>,
    /// The classes of the mixed leaves, each with its share of the leaf.
    pub shares: Vec<(u8, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Node {
    /// Values up to the threshold go to node `left`, and others to the node after it.
    Split { feature: u16, threshold: f64, left: u32 },
    /// A leaf of one class.
    Pure(u8),
    /// A leaf with this range of [`Tree::shares`].
    Mixed { start: u32, end: u32 },
}

impl Tree {
    /// Adds the class shares of the leaf that a row reaches to `votes`.
    #[inline]
    pub fn vote(&self, row: &[f64], votes: &mut [f64]) {
        let mut index = 0;
        loop {
            match self.nodes[index] {
                Node::Split { feature, threshold, left } => {
                    index = left as usize + usize::from(row[usize::from(feature)] > threshold);
                }
                Node::Pure(class) => return votes[usize::from(class)] += 1.0,
                Node::Mixed { start, end } => {
                    for &(class, share) in &self.shares[start as usize..end as usize] {
                        votes[usize::from(class)] += share;
                    }
                    return;
                }
            }
        }
    }

    /// Whether every row reaches a leaf, and every leaf holds probabilities.
    pub fn is_sound(&self, features: usize, classes: usize) -> bool {
        let known = |class: u8| usize::from(class) < classes;
        let sound = |(index, node): (usize, &Node)| match *node {
            Node::Split { feature, threshold, left } => {
                let onward = (index + 1..self.nodes.len() - 1).contains(&(left as usize));
                onward && usize::from(feature) < features && threshold.is_finite()
            }
            Node::Pure(class) => known(class),
            Node::Mixed { start, end } => {
                self.shares.get(start as usize..end as usize).is_some_and(|shares| {
                    shares.iter().all(|&(class, share)| known(class) && share > 0.0)
                        && (shares.iter().map(|share| share.1).sum::<f64>() - 1.0).abs() < 1e-9
                })
            }
        };
        !self.nodes.is_empty() && self.nodes.iter().enumerate().all(sound)
    }
}
