//! Recognises the processes that a job started, even after they left its process group.
//!
//! Every job carries a mark in its environment, which its descendants inherit. A process that
//! clears the mark is still known by its ancestors.

use std::{collections::HashSet, time::Instant};

use parking_lot::Mutex;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

pub const JOB_VARIABLE: &str = "DESKGATE_JOB";

/// A process or one of its ancestors.
pub struct Ancestor {
    pub pid: u32,
    pub mark: Option<String>,
}

/// The process `pid` and its ancestors. Empty when it cannot be looked up.
pub fn lineage(pid: u32) -> Vec<Ancestor> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let mut line: Vec<Ancestor> = Vec::new();
    let mut next = Some(Pid::from_u32(pid));
    let mut child_began = u64::MAX;
    while let Some(pid) = next.filter(|pid| line.iter().all(|seen| seen.pid != pid.as_u32())) {
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[pid]),
            false,
            with_environment(),
        );
        let process = system.process(pid).filter(|process| may_be_parent(process, child_began));
        let Some(process) = process else { break };
        child_began = process.start_time();
        line.push(Ancestor { pid: pid.as_u32(), mark: mark(process).map(str::to_owned) });
        next = process.parent();
    }
    line
}

/// Kills every process whose mark starts with `prefix`, and all of their descendants.
pub fn end_marked(prefix: &str) {
    // A process can fork between the look and the kill, so look until there is nothing new.
    let mut ended = HashSet::from([Pid::from_u32(std::process::id())]);
    for _ in 0..8 {
        let Ok(mut system) = System::new() else { return };
        system.refresh_processes_specifics(ProcessesToUpdate::All, false, with_environment());
        let parent = |child: &&Process| {
            system.process(child.parent()?).filter(|own| may_be_parent(own, child.start_time()))
        };
        let before = ended.len();
        for (pid, process) in system.processes() {
            let mut line = std::iter::successors(Some(process), parent).take(256);
            let marked =
                line.any(|process| mark(process).is_some_and(|mark| mark.starts_with(prefix)));
            if marked && ended.insert(*pid) {
                process.kill();
            }
        }
        if ended.len() == before {
            return;
        }
    }
}

/// Whether a process still carried the mark at some time after `since`. Jobs that end together
/// share one look at the system.
pub fn is_marked(wanted: &str, since: Instant) -> bool {
    static SEEN: Mutex<Option<(Instant, HashSet<String>)>> = Mutex::new(None);
    let mut seen = SEEN.lock();
    seen.take_if(|(at, _)| *at < since);
    let (_, marks) = seen.get_or_insert_with(|| {
        let at = Instant::now();
        let Ok(mut system) = System::new() else { return (at, HashSet::new()) };
        system.refresh_processes_specifics(ProcessesToUpdate::All, false, with_environment());
        (at, system.processes().values().filter_map(mark).map(str::to_owned).collect())
    });
    marks.contains(wanted)
}

/// Whether a program of one of these names runs. If that cannot be told, it may.
pub fn is_any_running(names: &[&str]) -> bool {
    let Ok(mut system) = System::new() else { return true };
    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    system.processes().values().any(|process| names.iter().any(|name| process.name() == *name))
}

/// Windows keeps a dead parent's id, and gives it to a later process.
fn may_be_parent(process: &Process, child_began: u64) -> bool {
    !cfg!(windows) || process.start_time() <= child_began
}

fn with_environment() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always)
}

fn mark(process: &Process) -> Option<&str> {
    let mut variables = process.environ().iter();
    variables.find_map(|variable| variable.to_str()?.strip_prefix(JOB_VARIABLE)?.strip_prefix('='))
}
