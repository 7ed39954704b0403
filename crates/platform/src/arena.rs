//! Has tree-sitter build each tree in an arena, since it otherwise allocates and frees every node.

#![expect(unsafe_code)]

use std::{
    alloc::Layout,
    cell::Cell,
    ffi::c_void,
    mem::ManuallyDrop,
    ops::ControlFlow,
    ptr::{self, NonNull},
    sync::Once,
    time::Instant,
};

use bumpalo::Bump;
use parking_lot::Mutex;
use tree_sitter::{Allocator, Language, Node, ParseOptions, ParseState, Parser, Tree};

/// Nothing in a parser or a tree needs more. A block's size is kept in as many bytes before it.
const ALIGNMENT: usize = 8;
/// An arena frees nothing, and recovering from errors can take 700 bytes for each byte of text. Past
/// either of these limits the tree is built on the heap.
const LONGEST_TEXT: usize = 512 << 10;
const MOST_BYTES: usize = 48 << 20;
/// Only the pages that a tree reaches take memory.
const FIRST_BYTES: usize = 16 << 20;

static SPARES: Mutex<Vec<Bump>> = Mutex::new(Vec::new());

thread_local! {
    /// Set only while a parser lives, so all else that tree-sitter makes is on the ordinary heap.
    static ARENA: Cell<Option<NonNull<Bump>>> = const { Cell::new(None) };
}

/// Makes an arena this thread's, until it is dropped.
struct InUse;

/// Gives the root of `text` to `look`. `None` when the parser was not done by `deadline`.
pub fn with_syntax_tree<T>(
    language: &Language,
    text: &[u8],
    deadline: Instant,
    look: impl FnOnce(Node<'_>) -> T,
) -> Option<T> {
    static HOOKS: Once = Once::new();
    // SAFETY: outside an arena the hooks are the C library's own, as tree-sitter's were until now.
    HOOKS.call_once(|| unsafe {
        tree_sitter::set_allocator(Some(Allocator { malloc, calloc, realloc, free }))
    });
    let mut arena = SPARES.lock().pop().unwrap_or_else(|| Bump::with_capacity(FIRST_BYTES));
    let in_arena = (text.len() <= LONGEST_TEXT).then(|| {
        ARENA.set(Some(NonNull::from(&arena)));
        let _in_use = InUse;
        let has_room = || arena.allocated_bytes() - arena.chunk_capacity() <= MOST_BYTES;
        parse(language, text, || has_room() && Instant::now() < deadline).map(ManuallyDrop::new)
    });
    let seen = match in_arena.flatten() {
        // A node cannot lead to its tree, nor outlive this call, so nothing is left in the arena.
        Some(tree) => Some(look(tree.root_node())),
        None => {
            parse(language, text, || Instant::now() < deadline).map(|tree| look(tree.root_node()))
        }
    };
    arena.reset();
    if arena.allocated_bytes() < 2 * FIRST_BYTES {
        SPARES.lock().push(arena);
    }
    seen
}

fn parse(language: &Language, text: &[u8], may_go_on: impl Fn() -> bool) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    let mut go_on = |_: &ParseState| {
        if may_go_on() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut go_on);
    parser.parse_with_options(&mut |at, _| text.get(at..).unwrap_or_default(), None, Some(options))
}

pub(crate) fn drop_spares() {
    SPARES.lock().clear();
}

impl Drop for InUse {
    fn drop(&mut self) {
        ARENA.set(None);
    }
}

mod c {
    use std::ffi::c_void;

    unsafe extern "C" {
        pub fn realloc(block: *mut c_void, size: usize) -> *mut c_void;
        pub fn free(block: *mut c_void);
    }
}

unsafe extern "C" fn malloc(size: usize) -> *mut c_void {
    // SAFETY: there is no earlier block.
    unsafe { realloc(ptr::null_mut(), size) }
}

unsafe extern "C" fn calloc(count: usize, each: usize) -> *mut c_void {
    let size = count.saturating_mul(each);
    // SAFETY: the block has that size.
    unsafe {
        let block = malloc(size);
        block.write_bytes(0, size);
        block
    }
}

#[inline]
unsafe extern "C" fn realloc(old: *mut c_void, size: usize) -> *mut c_void {
    let Ok(layout) = Layout::from_size_align(size.saturating_add(ALIGNMENT), ALIGNMENT) else {
        std::process::abort()
    };
    // SAFETY: a parser and what it makes live within one arena, which outlives `InUse`. So `old` is
    // from the arena if there is one, with its size before it, and otherwise from the C library.
    unsafe {
        let Some(arena) = ARENA.get() else {
            let block = NonNull::new(c::realloc(old, size.max(1)));
            return block.unwrap_or_else(|| std::alloc::handle_alloc_error(layout)).as_ptr();
        };
        let old_size = (!old.is_null()).then(|| old.byte_sub(ALIGNMENT).cast::<usize>().read());
        if old_size >= Some(size) {
            return old;
        }
        let start = arena.as_ref().alloc_layout(layout).as_ptr();
        start.cast::<usize>().write(size);
        let block = start.add(ALIGNMENT).cast::<c_void>();
        if let Some(kept) = old_size {
            block.copy_from_nonoverlapping(old, kept);
        }
        block
    }
}

unsafe extern "C" fn free(block: *mut c_void) {
    if ARENA.get().is_none() {
        // SAFETY: as in `realloc`.
        unsafe { c::free(block) }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_tree_is_the_same_in_an_arena_and_past_its_limits() {
        let python = tree_sitter_python::LANGUAGE.into();
        let later = Instant::now() + Duration::from_secs(600);
        let broken = "def a(b):\n    return [c(d) for d in b if (]\n".repeat(500);
        for text in [broken, "a\n".repeat(LONGEST_TEXT / 2), "# a\n".repeat(LONGEST_TEXT / 3)] {
            let shape = |deadline| {
                with_syntax_tree(&python, text.as_bytes(), deadline, |root| {
                    // Another tree, and the heap, can be used while this one is looked at.
                    with_syntax_tree(&python, b"x = 1", later, |_| ());
                    root.to_sexp()
                })
            };
            let ours = shape(later).unwrap();
            assert!(
                ours == parse(&python, text.as_bytes(), || true).unwrap().root_node().to_sexp()
            );
            assert_eq!(shape(Instant::now()), None);
        }
    }
}
