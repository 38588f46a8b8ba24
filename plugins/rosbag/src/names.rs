//! Keeping the names of tables and of columns distinct.

use std::collections::BTreeSet;

/// The host takes names of up to 1,024 bytes, and a suffix needs room.
const MAX_BYTES: usize = 960;

#[derive(Default)]
pub struct Names(BTreeSet<String>);

impl Names {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// `name`, or else the first of `name_2`, `name_3`, … that is free.
    pub fn claim(&mut self, name: &str) -> String {
        let name = &name[..name.floor_char_boundary(MAX_BYTES)];
        let (mut free, mut number) = (name.to_owned(), 1);
        while !self.0.insert(free.clone()) {
            number += 1;
            free = format!("{name}_{number}");
        }
        free
    }
}

/// Lower case, with one underscore for each run of anything but letters and digits.
pub fn snake(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}
