//! The allocator of a plugin, whose instance often lives for under a millisecond.
//!
//! Small blocks are cut from slabs and recycled by size. The rest go to dlmalloc, which, unlike
//! the standard library's copy of it, starts with the heap that the linker reserved.
#![allow(unsafe_code, reason = "an allocator hands out raw memory")]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::null_mut;

use dlmalloc::GlobalDlmalloc;

/// Small blocks come in so many sizes, this far apart and this well aligned.
const CLASSES: usize = 16;
const STEP: usize = 16;
const SLAB: usize = 16 << 10;

struct Allocator {
    /// For each size, the last block freed. A free block starts with the address of the one before.
    free: [Cell<*mut u8>; CLASSES],
    /// What is left of the current slab.
    rest: Cell<(*mut u8, usize)>,
}

// SAFETY: plugins have no threads.
#[cfg(target_arch = "wasm32")]
unsafe impl Sync for Allocator {}

#[cfg(target_arch = "wasm32")]
#[global_allocator]
static ALLOCATOR: Allocator = Allocator::new();

impl Allocator {
    const fn new() -> Self {
        Self { free: [const { Cell::new(null_mut()) }; CLASSES], rest: Cell::new((null_mut(), 0)) }
    }
}

fn class(size: usize, align: usize) -> Option<usize> {
    Some(size.wrapping_sub(1) / STEP).filter(|&class| class < CLASSES && align <= STEP)
}

// SAFETY: a layout always maps to the same class, so a block goes back to where it came from. A
// small block is a multiple of `STEP` into a slab that is never freed, and has room for an address.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises hold for dlmalloc too, and free blocks are as `dealloc` left them.
        unsafe {
            let Some(class) = class(layout.size(), layout.align()) else {
                return GlobalDlmalloc.alloc(layout);
            };
            let recycled = self.free[class].get();
            if !recycled.is_null() {
                return self.free[class].replace(recycled.cast::<*mut u8>().read());
            }
            let (size, (mut block, mut left)) = ((class + 1) * STEP, self.rest.get());
            if left < size {
                (block, left) =
                    (GlobalDlmalloc.alloc(Layout::from_size_align_unchecked(SLAB, STEP)), SLAB);
            }
            if !block.is_null() {
                self.rest.set((block.add(size), left - size));
            }
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `alloc` with this layout, and nobody uses it any more.
        unsafe {
            match class(layout.size(), layout.align()) {
                Some(class) => block.cast::<*mut u8>().write(self.free[class].replace(block)),
                None => GlobalDlmalloc.dealloc(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the block came from `alloc` with this layout, and the caller vouches for `size`.
        unsafe {
            match [layout.size(), size].map(|size| class(size, layout.align())) {
                [None, None] => GlobalDlmalloc.realloc(block, layout, size),
                [old, new] if old == new => block,
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, layout.size().min(size));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

#[test]
fn blocks_are_aligned_and_keep_their_bytes() {
    let (allocator, mut rng) = (Allocator::new(), fastrand::Rng::with_seed(7));
    let mut blocks: Vec<(*mut u8, Layout, u8)> = Vec::new();
    for _ in 0..20_000 {
        let (size, mark) = (rng.usize(1..400), rng.u8(..));
        let old = (blocks.len() > 200).then(|| blocks.swap_remove(rng.usize(..blocks.len())));
        let layout =
            Layout::from_size_align(size, old.map_or(1 << rng.u8(..6), |old| old.1.align()))
                .unwrap();
        // SAFETY: each block is used within its size, and only until it is given back.
        unsafe {
            let intact = |block, size, mark| {
                std::slice::from_raw_parts::<u8>(block, size) == vec![mark; size]
            };
            let block = match old {
                Some((block, before, mark)) if rng.bool() => {
                    let moved = allocator.realloc(block, before, size);
                    assert!(intact(moved, before.size().min(size), mark));
                    moved
                }
                Some((block, before, mark)) => {
                    assert!(intact(block, before.size(), mark));
                    allocator.dealloc(block, before);
                    allocator.alloc(layout)
                }
                None => allocator.alloc(layout),
            };
            assert!(block.addr().is_multiple_of(layout.align()));
            block.write_bytes(mark, size);
            blocks.push((block, layout, mark));
        }
    }
}
