//! The stored model: a tag, a format number, and then [`Fitted`] in postcard's encoding.

use fieldlake_sdk::{Problem, Result};
use serde::{Deserialize, Serialize};

use crate::classes::{Classes, MAX_CLASSES};
use crate::forest::Forest;

const TAG: &[u8] = b"rf-classifier\0";

/// Raised with any change to the fields or variants of what [`Fitted`] holds.
const FORMAT: u8 = 1;

#[derive(Serialize, Deserialize)]
pub struct Fitted {
    pub features: Vec<String>,
    pub classes: Classes,
    pub forest: Forest,
}

impl Fitted {
    pub fn to_bytes(&self) -> Vec<u8> {
        [TAG, &[FORMAT], &postcard::to_vec(self).expect("a vector has room")].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let refusal = |message: &str| Problem::new("bad-model", message).hint("train it again");
        match bytes.strip_prefix(TAG) {
            Some([FORMAT, body @ ..]) => match postcard::from_bytes_exact::<Self>(body) {
                Ok(fitted) if fitted.is_sound() => Ok(fitted),
                _ => Err(refusal("the stored model is damaged")),
            },
            Some([other, ..]) => Err(refusal(&format!(
                "the stored model has format {other}, and this plugin reads format {FORMAT}"
            ))),
            _ => Err(refusal("the stored model is not one of rf-classifier")),
        }
    }

    fn is_sound(&self) -> bool {
        let Forest { classes, trees } = &self.forest;
        (2..=MAX_CLASSES).contains(classes)
            && *classes == self.classes.names().len()
            && !self.features.is_empty()
            && !trees.is_empty()
            && trees.iter().all(|tree| tree.is_sound(self.features.len(), *classes))
    }
}

#[cfg(test)]
mod tests {
    use linfa::traits::Predict;
    use ndarray::Array2;

    use super::*;
    use crate::tree::{Node, Tree};

    fn stored() -> Vec<u8> {
        let split = Node::Split { feature: 0, threshold: 2.0, left: 1 };
        let nodes = vec![split, Node::Pure(0), Node::Mixed { start: 0, end: 2 }];
        let trees = vec![Tree { nodes, shares: vec![(0, 0.25), (1, 0.75)] }];
        let (features, classes) = (vec!["x".into()], Classes::Booleans(vec![false, true]));
        Fitted { features, classes, forest: Forest { classes: 2, trees } }.to_bytes()
    }

    #[test]
    fn format_1_is_fixed() {
        let expected: [&[u8]; 5] = [
            b"rf-classifier\0\x01",
            b"\x01\x01x\x00\x02\x00\x01\x02\x01",
            b"\x03\x00\x00\0\0\0\0\0\0\0\x40\x01\x01\x00\x02\x00\x02",
            b"\x02\x00\0\0\0\0\0\0\xD0\x3F",
            b"\x01\0\0\0\0\0\0\xE8\x3F",
        ];
        assert_eq!(stored(), expected.concat());
    }

    #[test]
    fn other_formats_and_other_lengths_are_refused() {
        let (mut bytes, refusal) = (stored(), |bytes: &[u8]| Fitted::from_bytes(bytes).err());
        assert!((0..bytes.len()).all(|end| refusal(&bytes[..end]).is_some()));
        assert!(refusal(&[&bytes[..], &[0]].concat()).is_some());
        bytes[TAG.len()] = 2;
        assert!(refusal(&bytes).unwrap().message.contains("has format 2"));
    }

    #[test]
    fn whatever_loads_predicts_probabilities() {
        let mut loaded = 0;
        for (index, byte) in (0..stored().len()).flat_map(|at| (0..=255).map(move |to| (at, to))) {
            let mut bytes = stored();
            bytes[index] = byte;
            let Ok(fitted) = Fitted::from_bytes(&bytes) else { continue };
            let found: Array2<f64> = fitted.forest.predict(&ndarray::array![[1.0], [3.0]]);
            assert!((found.sum() - 2.0).abs() < 1e-8);
            loaded += 1;
        }
        assert!(loaded > stored().len());
    }
}
