//! Puts one sensor's snapshots in the order of their frames.

use std::collections::VecDeque;

use crate::snapshot::Snapshot;

/// Most snapshots come in order, so only the others are sorted.
#[derive(Default)]
pub struct Queue {
    on_time: VecDeque<Snapshot>,
    late: Vec<Snapshot>,
}

impl Queue {
    #[inline]
    pub fn push(&mut self, snapshot: Snapshot) {
        match self.on_time.back() {
            Some(newest) if snapshot.frame <= newest.frame => self.late.push(snapshot),
            _ => self.on_time.push_back(snapshot),
        }
    }

    pub fn len(&self) -> usize {
        self.on_time.len() + self.late.len()
    }

    pub fn first_frame(&self) -> Option<u32> {
        self.on_time.front().into_iter().chain(&self.late).map(|snapshot| snapshot.frame).min()
    }

    /// Shows up to `count` of the oldest in order, and forgets them. Of two with one frame number,
    /// the one that came first is first.
    pub fn release(&mut self, count: usize, visit: impl FnOnce(&[&Snapshot])) {
        self.late.sort_by_key(|snapshot| snapshot.frame);
        let count = count.min(self.len());
        let mut oldest = Vec::with_capacity(count);
        let (mut on_time, mut late) = (0, 0);
        while on_time + late < count {
            match self.on_time.get(on_time) {
                Some(next) if self.late.get(late).is_none_or(|other| next.frame <= other.frame) => {
                    oldest.push(next);
                    on_time += 1;
                }
                _ => {
                    oldest.push(&self.late[late]);
                    late += 1;
                }
            }
        }
        visit(&oldest);
        self.on_time.drain(..on_time);
        self.late.drain(..late);
    }
}
