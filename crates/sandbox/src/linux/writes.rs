//! Looks at each call that creates or opens a file for writing, before the kernel carries it out.
//!
//! A mount guards only what exists, so this is what refuses a new `.envrc`. A program can get past
//! the look, by changing the path just after it or through a link. It cannot do so unnoticed.

use std::{
    collections::BTreeMap,
    error::Error,
    fs, io,
    path::{Path, PathBuf},
    sync::OnceLock,
    thread,
};

use deskgate_platform::{Call, Launch, Referrals};
use libc::c_long;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::seccomp::X32;
use crate::{Oversight, Refused};

const MOST_NOTED: usize = 5;

/// A call, and its arguments with the folder, the path that it writes, and its flags for opening.
type Shape = (c_long, Option<usize>, usize, Option<u8>);

const WRITES: &[Shape] = &[
    (libc::SYS_openat, Some(0), 1, Some(2)),
    (libc::SYS_mkdirat, Some(0), 1, None),
    (libc::SYS_mknodat, Some(0), 1, None),
    (libc::SYS_symlinkat, Some(1), 2, None),
    (libc::SYS_linkat, Some(2), 3, None),
    (libc::SYS_renameat2, Some(2), 3, None),
    (RENAMEAT, Some(2), 3, None),
    // Its flags are in memory, where a filter cannot read them.
    (libc::SYS_openat2, Some(0), 1, None),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, None, 0, Some(1)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, None, 0, None),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, None, 0, None),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, None, 0, None),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, None, 1, None),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, None, 1, None),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, None, 1, None),
];
/// The `libc` crate does not name it for every processor.
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

pub(super) fn oversee(
    launch: &mut Launch,
    oversight: Oversight,
    refused: Refused,
) -> io::Result<()> {
    let referrals = Referrals::of(launch, filter()?)?;
    let Oversight { forbids, writers } = oversight;
    let answer = move || {
        let is_overseen = referrals.answer(|call| {
            let is_readable = call.number != libc::SYS_openat2;
            let Some(path) =
                is_readable.then(|| target(call)).flatten().filter(|path| forbids(path))
            else {
                writers.note(call.thread);
                return None;
            };
            // Tools make a folder just to be sure that it is there.
            let paths = &mut refused.lock().paths;
            if paths.len() < MOST_NOTED && !paths.contains(&path) && !path.is_dir() {
                paths.push(path);
            }
            Some(libc::EROFS)
        });
        if !is_overseen {
            writers.lose_track();
        }
    };
    thread::Builder::new().spawn(answer).map(drop)
}

/// Whether a thread that was let through can still be inside that call.
pub(crate) fn may_be_writing(thread: u32) -> bool {
    match fs::read_to_string(format!("/proc/{thread}/syscall")) {
        // A thread that is not waiting shows no number.
        Ok(text) => text
            .split(' ')
            .next()
            .and_then(|number| number.parse().ok())
            .is_none_or(|number| shape(number).is_some()),
        Err(_) => Path::new(&format!("/proc/{thread}")).exists(),
    }
}

fn shape(number: c_long) -> Option<&'static Shape> {
    WRITES.iter().find(|(known, ..)| *known == number & !X32)
}

/// A job sees the project where the owner has it, so its paths mean the same here.
fn target(call: &Call) -> Option<PathBuf> {
    let &(_, folder, path, _) = shape(call.number)?;
    let path = call.path(path)?;
    if path.is_absolute() {
        return Some(path);
    }
    let base = match folder.map(|folder| call.arguments[folder] as i32) {
        None | Some(libc::AT_FDCWD) => "cwd".to_owned(),
        Some(descriptor) => format!("fd/{descriptor}"),
    };
    Some(fs::read_link(format!("/proc/{}/{base}", call.thread)).ok()?.join(path))
}

fn filter() -> io::Result<&'static [libc::sock_filter]> {
    static FILTER: OnceLock<Result<Vec<libc::sock_filter>, String>> = OnceLock::new();
    let made = FILTER.get_or_init(|| compile().map_err(|error| format!("seccomp: {error}")));
    made.as_deref().map_err(|error| io::Error::other(error.clone()))
}

fn compile() -> Result<Vec<libc::sock_filter>, Box<dyn Error>> {
    let has = |index, flag: i32| {
        let (length, flag) = (SeccompCmpArgLen::Dword, flag as u64);
        SeccompRule::new(vec![SeccompCondition::new(
            index,
            length,
            SeccompCmpOp::MaskedEq(flag),
            flag,
        )?])
    };
    let mut rules = BTreeMap::new();
    for &(number, .., flags) in WRITES {
        let writes = flags.into_iter().flat_map(|index| {
            [libc::O_CREAT, libc::O_WRONLY, libc::O_RDWR].map(|flag| has(index, flag))
        });
        let writes = writes.collect::<Result<Vec<_>, _>>()?;
        rules.extend([(number, writes.clone()), (number | X32, writes)]);
    }
    // seccompiler has no action that refers a call, so another stands in for it.
    let stand_in = SeccompAction::Trace(0);
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        stand_in,
        std::env::consts::ARCH.try_into()?,
    )?;
    let step = |step: seccompiler::sock_filter| {
        let k =
            if step.k == libc::SECCOMP_RET_TRACE { libc::SECCOMP_RET_USER_NOTIF } else { step.k };
        libc::sock_filter { code: step.code, jt: step.jt, jf: step.jf, k }
    };
    Ok(BpfProgram::try_from(filter)?.into_iter().map(step).collect())
}
