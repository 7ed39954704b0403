//! Has tree-sitter build each tree in an arena, since it otherwise allocates and frees every node.

#![expect(unsafe_code)]

use std::{
    alloc::Layout,
    cell::Cell,
    ffi::c_void,
    ops::ControlFlow,
    ptr::{self, NonNull},
    sync::Once,
};

use bumpalo::Bump;
use parking_lot::Mutex;
use tree_sitter::{Allocator, Language, Node, ParseOptions, ParseState, Parser};

/// That of `malloc`. A block's size is kept in as many bytes before it.
const ALIGNMENT: usize = 16;
const LARGEST_SPARE: usize = 16 << 20;

static SPARES: Mutex<Vec<Bump>> = Mutex::new(Vec::new());

thread_local! {
    /// Set only while a parser lives, so all else that tree-sitter makes is on the ordinary heap.
    static ARENA: Cell<Option<NonNull<Bump>>> = const { Cell::new(None) };
}

/// Makes an arena this thread's, until it is dropped.
struct InUse;

/// Gives the root of `text` to `look`. `None` when the parser needed over `most_bytes`, or was not
/// done by `deadline`.
pub fn with_syntax_tree<T>(
    language: &Language,
    text: &[u8],
    most_bytes: usize,
    deadline: std::time::Instant,
    look: impl FnOnce(Node<'_>) -> T,
) -> Option<T> {
    static HOOKS: Once = Once::new();
    // SAFETY: outside an arena the hooks are the C library's own, as tree-sitter's were until now.
    HOOKS.call_once(|| unsafe {
        tree_sitter::set_allocator(Some(Allocator { malloc, calloc, realloc, free }))
    });
    let mut arena = SPARES.lock().pop().unwrap_or_default();
    let mut go_on = |_: &ParseState| {
        let used = arena.allocated_bytes() - arena.chunk_capacity();
        match used <= most_bytes && std::time::Instant::now() < deadline {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    };
    let tree = {
        ARENA.set(Some(NonNull::from(&arena)));
        // The parser is dropped first.
        let (_in_use, mut parser) = (InUse, Parser::new());
        parser.set_language(language).ok()?;
        let options = ParseOptions::new().progress_callback(&mut go_on);
        let mut read = |at, _| text.get(at..).unwrap_or_default();
        parser.parse_with_options(&mut read, None, Some(options)).map(std::mem::ManuallyDrop::new)
    };
    // A node cannot lead to its tree, nor outlive this call, so nothing refers to the arena afterwards.
    let seen = tree.map(|tree| look(tree.root_node()));
    arena.reset();
    if arena.allocated_bytes() <= LARGEST_SPARE {
        SPARES.lock().push(arena);
    }
    seen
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
    use std::time::{Duration, Instant};

    use super::*;

    fn shape(text: &str, most_bytes: usize, patience: u64) -> Option<String> {
        let deadline = Instant::now() + Duration::from_secs(patience);
        let python = tree_sitter_python::LANGUAGE.into();
        with_syntax_tree(&python, text.as_bytes(), most_bytes, deadline, |root| {
            // Another tree, and the heap, can be used while this one is looked at.
            with_syntax_tree(&python, b"x = 1", most_bytes, deadline, |_| ());
            root.to_sexp()
        })
    }

    #[test]
    fn the_tree_is_the_one_that_the_heap_would_hold_unless_a_limit_is_passed() {
        let text = "def a(b):\n    return [c(d) for d in b if (]\n".repeat(500);
        let in_arena = shape(&text, usize::MAX, 600);
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_python::LANGUAGE.into()).unwrap();
        assert_eq!(in_arena.unwrap(), parser.parse(&text, None).unwrap().root_node().to_sexp());
        assert_eq!(shape(&text, 1 << 16, 600), None);
        assert_eq!(shape(&text, usize::MAX, 0), None);
    }
}
