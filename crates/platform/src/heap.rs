//! When freed memory goes back to the system. Only glibc needs to be told.

/// Keeps a little between calls, which would otherwise each fault their pages in anew.
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), expect(unsafe_code))]
pub fn tune_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these take only numbers.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
    }
}

#[cfg_attr(all(target_os = "linux", target_env = "gnu"), expect(unsafe_code))]
pub fn trim_heap() {
    crate::arena::drop_spares();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it releases only what is free.
    unsafe {
        libc::malloc_trim(0)
    };
}
