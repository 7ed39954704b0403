//! What the system's scheduler is told about a thread.

use std::time::Duration;

/// Has the calling thread give way to all other work.
#[expect(unsafe_code)]
pub fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    // SAFETY: it only reads the numbers.
    unsafe {
        libc::sched_setscheduler(0, libc::SCHED_IDLE, &std::mem::zeroed())
    };
    #[cfg(target_os = "macos")]
    // SAFETY: it takes only numbers.
    unsafe {
        libc::pthread_set_qos_class_self_np(libc::qos_class_t::QOS_CLASS_UTILITY, 0)
    };
    #[cfg(windows)]
    // SAFETY: the handle of the current thread is always valid.
    unsafe {
        use windows_sys::Win32::System::Threading as threads;
        threads::SetThreadPriority(threads::GetCurrentThread(), threads::THREAD_PRIORITY_LOWEST)
    };
}

/// Rests for eight times as long as the calling thread has lately had to wait for a core.
///
/// Linux shares a core evenly between sessions, whatever their threads' priorities. Work at low
/// priority would so take half of a busy core, and use up the share that the server's calls need.
pub fn give_way() {
    #[cfg(target_os = "linux")]
    {
        use std::{cell::Cell, time::Instant};
        const LOOK_EVERY: Duration = Duration::from_millis(2);
        const LONGEST_REST: Duration = Duration::from_millis(100);
        thread_local!(static LAST: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) });
        let waited = || {
            let figures = std::fs::read_to_string("/proc/thread-self/schedstat").ok()?;
            figures.split(' ').nth(1)?.parse().ok().map(Duration::from_nanos)
        };
        let last = LAST.get();
        if last.is_none_or(|(at, _)| at.elapsed() > LOOK_EVERY) {
            let now = waited().unwrap_or_default();
            let lately = last.map_or_default(|(_, then)| now.saturating_sub(then));
            if lately > LOOK_EVERY / 2 {
                std::thread::sleep(LONGEST_REST.min(8 * lately));
            }
            LAST.set(Some((Instant::now(), now)));
        }
    }
}

/// Asks for turns of this length. A thread that wakes goes before one with longer turns. Its share
/// stays the same, and what it starts is not affected. Linux 6.12 and later heed it.
#[cfg_attr(target_os = "linux", expect(unsafe_code))]
pub fn prefer_turns_of(length: Duration) {
    #[cfg(not(target_os = "linux"))]
    let _ = length;
    #[cfg(target_os = "linux")]
    // SAFETY: the structure holds only numbers, and the kernel is told its size.
    unsafe {
        let mut wanted: libc::sched_attr = std::mem::zeroed();
        if libc::syscall(libc::SYS_sched_getattr, 0, &mut wanted, size_of::<libc::sched_attr>(), 0)
            == 0
        {
            wanted.sched_runtime = length.as_nanos() as u64;
            wanted.sched_flags |= libc::SCHED_FLAG_RESET_ON_FORK as u64;
            libc::syscall(libc::SYS_sched_setattr, 0, &wanted, 0);
        }
    }
}
