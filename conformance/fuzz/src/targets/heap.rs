//! The components' allocator.

#![allow(unsafe_code, reason = "an allocator has no safe interface")]

use std::alloc::{GlobalAlloc as _, Layout};

use arbitraitor_heap::Heap;

use super::target;
use crate::Target;

const MOST_STEPS: usize = 256;
/// Less than the memory that a heap starts with.
const FIRST_SLAB: usize = 1_000_000;

pub const TARGETS: &[Target] = &[target("heap", heap, &[])];

// A heap never gives back what it has added, so inputs that might make it add share this one.
thread_local!(static SHARED: Box<Heap> = empty());

/// Four bytes for each step: its place, its alignment or that it frees, and its size.
fn heap(input: &[u8]) -> bool {
    let steps = input.as_chunks().0.iter().take(MOST_STEPS).map(|[place, how, high, low]| {
        let size = usize::from(u16::from_be_bytes([*high, *low])) << 1 >> (how >> 4);
        (place % 32, how % 8, size + 1)
    });
    let most: usize = steps.clone().map(|(_, _, size)| size.max(16).next_power_of_two()).sum();
    if most < FIRST_SLAB {
        play(&empty(), steps)
    } else {
        SHARED.with(|heap| play(heap, steps))
    }
    most > 0
}

fn empty() -> Box<Heap> {
    // SAFETY: an empty heap is all zeroes. One would not fit on a test's stack.
    unsafe { Box::new_zeroed().assume_init() }
}

/// Every block is aligned, and keeps its bytes until it is freed.
fn play(heap: &Heap, steps: impl Iterator<Item = (u8, u8, usize)>) {
    const FREE: u8 = 7;
    let mut held = [None::<(*mut u8, Layout)>; 32];
    for (place, how, size) in steps.chain((0..32).map(|place| (place, FREE, 0))) {
        let layout = |align| Layout::from_size_align(size, align).expect("a small size");
        let slot = &mut held[usize::from(place)];
        // SAFETY: each block is used within its layout, and given back with that.
        unsafe {
            let check = |block: *mut u8, size| {
                assert!(std::slice::from_raw_parts(block, size) == vec![place; size]);
            };
            slot.inspect(|(block, layout)| check(*block, layout.size()));
            let (block, layout, kept) = match (slot.take(), how) {
                (old, FREE) => {
                    old.inspect(|(block, layout)| heap.dealloc(*block, *layout));
                    continue;
                }
                (None, _) => (heap.alloc(layout(1 << how)), layout(1 << how), 0),
                (Some((block, old)), _) => {
                    (heap.realloc(block, old, size), layout(old.align()), size.min(old.size()))
                }
            };
            assert!(!block.is_null() && block.addr() % layout.align() == 0);
            check(block, kept);
            block.write_bytes(place, size);
            *slot = Some((block, layout));
        }
    }
}
