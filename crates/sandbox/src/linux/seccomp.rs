//! The system calls that could undo the mounts, or reach past the namespaces.

use std::{collections::BTreeMap, error::Error, io, sync::OnceLock};

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

const REFUSED: &[libc::c_long] = &[
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_move_mount,
    libc::SYS_open_tree,
    libc::SYS_fsopen,
    libc::SYS_mount_setattr,
    libc::SYS_open_by_handle_at,
    // The kernel's keyring is the owner's.
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    // What goes through io_uring passes no filter.
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_userfaultfd,
    libc::SYS_perf_event_open,
];
/// On x86-64, a call can also be made with this bit set.
pub(super) const X32: i64 = 0x4000_0000;

/// The program, as bubblewrap reads it.
pub(super) fn filter() -> io::Result<&'static [u8]> {
    static FILTER: OnceLock<Result<Vec<u8>, String>> = OnceLock::new();
    let made = FILTER.get_or_init(|| compile().map_err(|error| format!("seccomp: {error}")));
    made.as_deref().map_err(|error| io::Error::other(error.clone()))
}

fn compile() -> Result<Vec<u8>, Box<dyn Error>> {
    let when = |index, value| {
        SeccompRule::new(vec![SeccompCondition::new(
            index,
            SeccompCmpArgLen::Dword,
            SeccompCmpOp::Eq,
            value,
        )?])
    };
    let mut rules: BTreeMap<_, _> = REFUSED.iter().map(|call| (*call, Vec::new())).collect();
    // No namespace covers the sockets between a virtual machine and its host.
    rules.insert(libc::SYS_socket, vec![when(0, libc::AF_VSOCK as u64)?]);
    rules.extend(rules.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        refusal,
        std::env::consts::ARCH.try_into()?,
    )?;
    let program = BpfProgram::try_from(filter)?;
    Ok(program
        .iter()
        .flat_map(|step| {
            [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
        })
        .collect())
}
