//! One command, from its start to the end of the last process that it left behind.

use std::{
    fmt, io,
    path::PathBuf,
    process::ExitStatus,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use deskgate_api::{IoContext, Result, error};
use deskgate_platform::{JOB_VARIABLE, Launch, ProcessTree, Streams, end_marked, is_marked};
use deskgate_sandbox::{CONTAINS_PROCESSES, Confined, Confinement, Cover, Refusals, Refused};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Notify, watch},
    time::{sleep, sleep_until, timeout},
};

use crate::{Excerpt, Shell, environment::ENVIRONMENT, output::Log};

/// How long the reply waits for output after the shell exits, if another process holds its pipe.
const DRAIN: Duration = Duration::from_millis(60);
/// How long a process gets to end by itself before it is killed.
const GRACE: Duration = Duration::from_millis(500);

const UNREAD_INPUTS: usize = 16;

pub struct JobSpec {
    pub shell: Shell,
    pub command: String,
    pub cwd: PathBuf,
    pub stdin: Option<String>,
    /// Gives it a terminal, and keeps its input open.
    pub is_interactive: bool,
    /// With none, it runs with all of the owner's access.
    pub confinement: Option<Confinement>,
    /// The starts of the names of variables that it gets although they are credentials.
    pub credentials: &'static [&'static str],
    pub timeout: Duration,
    /// Marks the job's processes. No other job's mark may start with it.
    pub mark: String,
    pub log: PathBuf,
}

pub struct Job {
    pid: Option<u32>,
    started: Instant,
    log: Log,
    progress: watch::Sender<Progress>,
    cancel: Notify,
    input: Option<mpsc::SyncSender<String>>,
    refused: Refused,
    /// Dropped with the last process, since it keeps the project's namespaces.
    cover: Mutex<Option<Cover>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub shell: Shell,
    pub sandboxed: bool,
    /// Bytes printed so far.
    pub printed: u64,
    /// Set once the shell has ended.
    pub ending: Option<Ending>,
    pub duration: Duration,
    /// Whether the processes that the shell left in the background have ended too.
    pub gone: bool,
    /// Whether those were ended, by the timeout or on request.
    pub was_cut_short: bool,
    output_closed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The exit code, or 128 plus the signal's number.
    Exited(i32),
    TimedOut,
    Cancelled,
    /// Deskgate stopped.
    Interrupted,
}

/// What is stored of a job that has ended.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct JobRecord {
    pub shell: Shell,
    pub sandboxed: bool,
    pub ending: Ending,
    pub printed: u64,
    pub millis: u64,
    #[serde(default)]
    pub was_cut_short: bool,
}

impl Job {
    /// Needs a Tokio runtime.
    pub fn start(spec: JobSpec) -> Result<Arc<Self>> {
        let mut command = spec.shell.command(&spec.command, &spec.log.with_extension("ps1"))?;
        command.current_dir(&spec.cwd).envs(ENVIRONMENT.iter().map(|(name, value)| (name, value)));
        command.env(JOB_VARIABLE, &spec.mark);
        for start in spec.credentials {
            command.envs(
                std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(start)),
            );
        }
        let is_interactive = spec.is_interactive;
        let wrap = |confinement: &Confinement| confinement.wrap(&command, is_interactive);
        let (wrapped, confined) =
            spec.confinement.as_ref().map(wrap).transpose().about("The sandbox")?.unzip();
        let mut launch = wrapped.unwrap_or_else(|| Launch::new(command));
        let is_contained = confined.is_some() && CONTAINS_PROCESSES;
        let spawn = || -> io::Result<_> {
            let streams = match is_interactive {
                true => Streams::terminal(&mut launch)?,
                false => Streams::pipes(&mut launch, spec.stdin.is_some())?,
            };
            let spawn = if is_interactive && !is_contained {
                ProcessTree::spawn_on_terminal
            } else {
                ProcessTree::spawn
            };
            Ok((streams, spawn(launch)?))
        };
        let (Streams { output: reader, input }, tree) =
            spawn().about(format_args!("Starting {}", spec.shell))?;
        let input = input.map(|mut input| {
            let (sender, texts) = mpsc::sync_channel::<String>(UNREAD_INPUTS);
            thread::spawn(move || {
                texts.iter().try_for_each(|text| input.write_all(text.as_bytes()))
            });
            _ = spec.stdin.map(|text| sender.send(text));
            sender
        });
        let progress = Progress {
            shell: spec.shell,
            sandboxed: confined.is_some(),
            printed: 0,
            ending: None,
            duration: Duration::ZERO,
            gone: false,
            was_cut_short: false,
            output_closed: false,
        };
        let job = Arc::new(Self {
            pid: Some(tree.pid()),
            input: input.filter(|_| is_interactive),
            refused: confined.as_ref().map(|confined| confined.refused.clone()).unwrap_or_default(),
            cover: Mutex::new(confined.as_ref().and_then(|confined| confined.cover.clone())),
            ..Self::new(spec.log, progress)
        });
        let recorder = job.clone();
        thread::spawn(move || {
            let Self { log, progress, .. } = &*recorder;
            log.record(reader, |printed| {
                progress.send_modify(|progress| progress.printed = printed)
            });
            progress.send_modify(|progress| progress.output_closed = true);
        });
        tokio::spawn(job.clone().supervise(tree, spec.timeout, spec.mark, confined));
        Ok(job)
    }

    /// A job that ended earlier.
    pub fn recorded(record: JobRecord, log: PathBuf) -> Arc<Self> {
        let JobRecord { shell, sandboxed, ending, printed, millis, was_cut_short } = record;
        let duration = Duration::from_millis(millis);
        let progress = Progress {
            shell,
            sandboxed,
            printed,
            ending: Some(ending),
            duration,
            gone: true,
            was_cut_short,
            output_closed: true,
        };
        Arc::new(Self::new(log, progress))
    }

    fn new(log: PathBuf, progress: Progress) -> Self {
        let progress = watch::Sender::new(progress);
        Self {
            pid: None,
            started: Instant::now(),
            log: Log::new(log),
            progress,
            cancel: Notify::new(),
            input: None,
            refused: Refused::default(),
            cover: Mutex::default(),
        }
    }

    /// The shell's process id, while it runs.
    pub fn pid(&self) -> Option<u32> {
        self.pid.filter(|_| self.progress().ending.is_none())
    }

    /// Its process group, which outlives the shell.
    pub fn sandboxed_group(&self) -> Option<u32> {
        self.pid.filter(|_| self.progress().sandboxed)
    }

    pub fn progress(&self) -> Progress {
        let progress = *self.progress.borrow();
        match progress.ending {
            Some(_) => progress,
            None => Progress { duration: self.started.elapsed(), ..progress },
        }
    }

    pub async fn wait_for(&self, done: impl FnMut(&Progress) -> bool) {
        _ = self.progress.subscribe().wait_for(done).await;
    }

    pub fn is_interactive(&self) -> bool {
        self.input.is_some()
    }

    pub fn send(&self, text: String) -> Result<()> {
        let sent = self.input.as_ref().and_then(|input| input.try_send(text).ok());
        sent.ok_or_else(|| {
            error!(Busy, "The job is not reading its input. Look at it with shell_status.")
        })
    }

    /// Guards a path that appeared or was replaced after the job's start.
    pub fn cover(&self, path: &std::path::Path, hide: bool) -> io::Result<()> {
        self.cover.lock().as_ref().map_or(Ok(()), |cover| cover(path, hide))
    }

    pub fn refused(&self) -> Refusals {
        self.refused.lock().clone()
    }

    /// Ends the job's processes. [`Progress::gone`] tells when that is done.
    pub fn cancel(&self) {
        self.cancel.notify_one();
    }

    /// Up to `most` bytes of the `printed` so far, from `start`.
    pub fn excerpt(&self, start: u64, most: usize, printed: u64) -> io::Result<Excerpt> {
        self.log.excerpt(start, most, printed)
    }

    /// The last `most` bytes of its output.
    pub fn tail(&self, most: usize) -> String {
        let printed = self.progress().printed;
        let excerpt = self.excerpt(printed.saturating_sub(most as u64), most, printed);
        excerpt.map(|excerpt| excerpt.text).unwrap_or_default()
    }

    async fn supervise(
        self: Arc<Self>,
        mut tree: ProcessTree,
        limit: Duration,
        mark: String,
        confined: Option<Confined>,
    ) {
        // The first process of a sandbox holds the output open, and ends with the last.
        let is_contained = confined.is_some() && CONTAINS_PROCESSES;
        let stop = async {
            tokio::select! {
                () = sleep_until((self.started + limit).into()) => Ending::TimedOut,
                () = self.cancel.notified() => Ending::Cancelled,
            }
        };
        tokio::pin!(stop);
        let stopped = tokio::select! {
            status = tree.wait() => {
                let ending = Ending::Exited(status.map_or(-1, exit_code));
                let is_empty = if is_contained { None } else { Some(tree.is_empty()) };
                if self.finish(ending, is_empty).await {
                    drop((tree, confined, self.cover.lock().take()));
                    return if !is_contained { end_daemons(mark, stop).await };
                }
                // What it left in the background lives until it ends, or the job is stopped.
                tokio::select! {
                    () = self.outlast(&mut tree, &mark, is_contained) => None,
                    ending = &mut stop => Some(ending),
                }
            }
            ending = &mut stop => Some(ending),
        };
        if let Some(ending) = stopped {
            self.progress
                .send_modify(|progress| progress.was_cut_short = progress.ending.is_some());
            tree.interrupt();
            _ = timeout(GRACE, tree.wait()).await;
            _ = tokio::task::spawn_blocking(move || end_marked(&mark)).await;
            tree.kill();
            _ = tree.wait().await;
            self.finish(ending, Some(true)).await;
        }
        self.cover.lock().take();
        self.progress.send_modify(|progress| progress.gone = true);
    }

    /// Publishes the first ending once the output is in, and tells whether nothing is left.
    /// Where `tree_is_empty` is not known, the output tells.
    async fn finish(&self, ending: Ending, tree_is_empty: Option<bool>) -> bool {
        let duration = self.started.elapsed();
        let patience = if tree_is_empty == Some(true) { GRACE } else { DRAIN };
        let tree_is_empty = tree_is_empty.unwrap_or(true);
        let closed =
            timeout(patience, self.wait_for(|progress| progress.output_closed)).await.is_ok();
        self.progress.send_modify(|progress| {
            progress.gone = closed && tree_is_empty;
            if progress.ending.is_none() {
                (progress.ending, progress.duration) = (Some(ending), duration);
            }
        });
        closed && tree_is_empty
    }

    async fn outlast(&self, tree: &mut ProcessTree, mark: &str, is_contained: bool) {
        self.wait_for(|progress| progress.output_closed).await;
        while !is_contained && (!tree.is_empty() || is_still_marked(mark).await) {
            sleep(Duration::from_secs(2)).await;
        }
    }
}

/// A daemon leaves the tree and closes the pipe, so it shows only in a look at every process.
/// That look is too slow to hold up a reply.
async fn end_daemons(mark: String, stop: impl Future<Output = Ending>) {
    if is_still_marked(&mark).await {
        stop.await;
        _ = tokio::task::spawn_blocking(move || end_marked(&mark)).await;
    }
}

async fn is_still_marked(mark: &str) -> bool {
    let (mark, since) = (mark.to_owned(), Instant::now());
    sleep(Duration::from_secs(1)).await;
    tokio::task::spawn_blocking(move || is_marked(&mark, since)).await.unwrap_or(false)
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ending::Exited(code) => write!(f, "exit {code}"),
            Ending::TimedOut => f.write_str("timeout"),
            Ending::Cancelled => f.write_str("cancelled"),
            Ending::Interrupted => f.write_str("interrupted"),
        }
    }
}

impl Progress {
    pub fn record(&self) -> Option<JobRecord> {
        Some(JobRecord {
            shell: self.shell,
            sandboxed: self.sandboxed,
            ending: self.ending?,
            printed: self.printed,
            millis: self.duration.as_millis() as u64,
            was_cut_short: self.was_cut_short,
        })
    }
}

fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(-1)
}
