//! An allocator for components that make many small values, and live for one call.
//!
//! WebAssembly's usual one is slow for such work, and starts by growing the memory, which costs
//! the host more than a small file's analysis. This one starts with memory of its own, keeps a
//! list of free blocks for each small size, and leaves the rest to the usual one. Small blocks are
//! never merged.

#![allow(unsafe_code, reason = "it is an allocator, and runs only inside a plugin's own memory")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, UnsafeCell};
use std::ptr::null_mut;

/// Every small block's alignment, and the difference between one size and the next.
const STEP: usize = 16;
/// Beyond this, each size is twice the one before.
const FINE: usize = 512;
/// The largest small block.
const SMALL: usize = 64 << 10;
const SIZES: usize = FINE / STEP + (SMALL / FINE).ilog2() as usize;

/// Small blocks are cut from these. With its header, one fills sixteen pages of memory.
#[repr(align(16))]
struct Slab(#[expect(dead_code, reason = "only pointers reach it")] [u8; (1 << 20) - 256]);

/// The allocator, which must not move once it is used. Name it with [`install!`].
pub struct Heap {
    /// For each size, a free block that begins with the address of the next.
    free: [Cell<*mut u8>; SIZES],
    /// What is left of the newest slab.
    unused: Cell<(*mut u8, usize)>,
    first: UnsafeCell<Slab>,
}

// SAFETY: without atomics, WebAssembly has one thread.
#[cfg(all(target_arch = "wasm32", not(target_feature = "atomics")))]
unsafe impl Sync for Heap {}

/// Makes [`Heap`] the allocator of a component. A native build keeps the system's.
#[macro_export]
macro_rules! install {
    () => {
        #[cfg(target_arch = "wasm32")]
        #[global_allocator]
        static HEAP: $crate::Heap = $crate::Heap::new();
    };
}

impl Heap {
    /// An empty heap.
    #[expect(clippy::new_without_default, reason = "only a static has a use for one")]
    pub const fn new() -> Self {
        Self {
            free: [const { Cell::new(null_mut()) }; SIZES],
            unused: Cell::new((null_mut(), 0)),
            first: UnsafeCell::new(Slab([0; _])),
        }
    }

    #[inline]
    fn list(&self, size: usize, align: usize) -> Option<&Cell<*mut u8>> {
        let index = match size {
            _ if align > STEP => return None,
            ..=FINE => size.wrapping_sub(1) / STEP,
            _ => FINE / STEP + ((size - 1) / FINE).ilog2() as usize,
        };
        self.free.get(index)
    }

    #[inline(never)]
    fn cut(&self, size: usize) -> *mut u8 {
        let size =
            if size <= FINE { size.next_multiple_of(STEP) } else { size.next_power_of_two() };
        let (mut start, mut left) = self.unused.get();
        if left < size {
            left = size_of::<Slab>();
            start = match start.is_null() {
                true => self.first.get().cast(),
                // SAFETY: a slab is not empty.
                false => unsafe { System.alloc(Layout::new::<Slab>()) },
            };
            if start.is_null() {
                return start;
            }
        }
        self.unused.set((start.wrapping_add(size), left - size));
        start
    }
}

// SAFETY: a small block is a multiple of `STEP` long and starts at one, within a slab that is
// never freed. It is on a list only between `dealloc` and `alloc`. Callers give a block's layout
// back with it, so it returns to the list, or the allocator, that it came from.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(list) = self.list(layout.size(), layout.align()) else {
            // SAFETY: the caller's promise is passed on.
            return unsafe { System.alloc(layout) };
        };
        let block = list.get();
        if block.is_null() {
            return self.cut(layout.size());
        }
        // SAFETY: `dealloc` wrote an address there.
        list.set(unsafe { block.cast::<*mut u8>().read() });
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.list(layout.size(), layout.align()) {
            // SAFETY: the block is ours again, and is large and aligned enough for an address.
            Some(list) => unsafe { block.cast::<*mut u8>().write(list.replace(block)) },
            // SAFETY: `alloc` got it there.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match (self.list(layout.size(), layout.align()), self.list(size, layout.align())) {
            // SAFETY: `alloc` got it there, and the new size belongs there too.
            (None, None) => unsafe { System.realloc(block, layout, size) },
            (Some(old), Some(new)) if std::ptr::eq(old, new) => block,
            // SAFETY: the caller promises that the new size makes a layout. The blocks are distinct.
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn sizes() -> impl Strategy<Value = usize> {
        let edges = (4..18_u32, 0..3_usize).prop_map(|(power, off)| (1 << power) + off - 1);
        prop_oneof![4 => 1..2 * FINE, 1 => edges]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 8,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn blocks_are_aligned_and_keep_their_bytes(
            steps in prop::collection::vec((0..1000_usize, sizes(), 0..7_u32, any::<bool>()), 2000),
        ) {
            // SAFETY: an empty heap is all zeroes. One would not fit on a test's stack.
            let heap = unsafe { Box::<Heap>::new_zeroed().assume_init() };
            let mut held = vec![None::<(*mut u8, Layout)>; 1000];
            for (place, size, align, frees) in steps {
                // SAFETY: each block is used within its layout, and given back with that.
                unsafe {
                    let (block, layout, kept) = match held[place].take() {
                        None => {
                            let layout = Layout::from_size_align(size, 1 << align)?;
                            (heap.alloc(layout), layout, 0)
                        }
                        Some((block, layout)) if frees => {
                            heap.dealloc(block, layout);
                            continue;
                        }
                        Some((block, old)) => {
                            let layout = Layout::from_size_align(size, old.align())?;
                            (heap.realloc(block, old, size), layout, size.min(old.size()))
                        }
                    };
                    prop_assert_eq!(block.addr() % layout.align(), 0);
                    prop_assert_eq!(std::slice::from_raw_parts(block, kept), vec![place as u8; kept]);
                    block.write_bytes(place as u8, size);
                    held[place] = Some((block, layout));
                }
            }
        }
    }
}
