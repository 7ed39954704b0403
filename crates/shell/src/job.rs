//! One command, from its start to the end of the last process that it left behind.

use std::{
    io,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use deskgate_api::{IoContext, Result};
use deskgate_platform::{JOB_VARIABLE, ProcessTree, end_marked, is_marked};
use serde::{Deserialize, Serialize};
use tokio::{
    io::AsyncWriteExt,
    sync::{Notify, watch},
    time::{sleep, sleep_until, timeout},
};

use crate::{Excerpt, Shell, environment::ENVIRONMENT, output::Log};

/// How long the reply waits for output after the shell exits, if another process holds its pipe.
const DRAIN: Duration = Duration::from_millis(60);
/// How long a process gets to end by itself before it is killed.
const GRACE: Duration = Duration::from_millis(500);

pub struct JobSpec {
    pub shell: Shell,
    pub command: String,
    pub cwd: PathBuf,
    pub stdin: Option<String>,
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
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub shell: Shell,
    /// Bytes printed so far.
    pub printed: u64,
    /// Set once the shell has ended.
    pub ending: Option<Ending>,
    pub duration: Duration,
    /// Whether the processes that the shell left in the background have ended too.
    pub gone: bool,
    output_closed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The exit code, or 128 plus the signal's number.
    Exited(i32),
    TimedOut,
    Cancelled,
}

/// What is stored of a job that has ended.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct JobRecord {
    pub shell: Shell,
    pub ending: Ending,
    pub printed: u64,
    pub millis: u64,
}

impl Job {
    /// Needs a Tokio runtime.
    pub fn start(spec: JobSpec) -> Result<Arc<Self>> {
        let mut command = spec.shell.command(&spec.command)?;
        command
            .current_dir(&spec.cwd)
            .env_clear()
            .envs(ENVIRONMENT.iter().map(|(name, value)| (name, value)));
        command.env(JOB_VARIABLE, &spec.mark);
        command.stdin(if spec.stdin.is_some() { Stdio::piped() } else { Stdio::null() });
        // One pipe for both streams keeps their order.
        let spawn = || {
            let (reader, writer) = io::pipe()?;
            command.stdout(writer.try_clone()?).stderr(writer);
            Ok((reader, ProcessTree::spawn(command)?))
        };
        let (reader, mut tree) = spawn().about(format_args!("Starting {}", spec.shell))?;
        let progress = Progress {
            shell: spec.shell,
            printed: 0,
            ending: None,
            duration: Duration::ZERO,
            gone: false,
            output_closed: false,
        };
        let job = Arc::new(Self { pid: Some(tree.pid()), ..Self::new(spec.log, progress) });
        let recorder = job.clone();
        thread::spawn(move || {
            let Self { log, progress, .. } = &*recorder;
            log.record(reader, |printed| {
                progress.send_modify(|progress| progress.printed = printed)
            });
            progress.send_modify(|progress| progress.output_closed = true);
        });
        if let Some((mut pipe, input)) = tree.take_stdin().zip(spec.stdin) {
            tokio::spawn(async move { pipe.write_all(input.as_bytes()).await });
        }
        tokio::spawn(job.clone().supervise(tree, spec.timeout, spec.mark));
        Ok(job)
    }

    /// A job that ended earlier.
    pub fn recorded(record: JobRecord, log: PathBuf) -> Arc<Self> {
        let JobRecord { shell, ending, printed, millis } = record;
        let duration = Duration::from_millis(millis);
        let progress = Progress {
            shell,
            printed,
            ending: Some(ending),
            duration,
            gone: true,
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
        }
    }

    /// The shell's process id, while it runs.
    pub fn pid(&self) -> Option<u32> {
        self.pid.filter(|_| self.progress().ending.is_none())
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

    /// Ends the job's processes. [`Progress::gone`] tells when that is done.
    pub fn cancel(&self) {
        self.cancel.notify_one();
    }

    /// Up to `most` bytes of the `printed` so far, from `start`.
    pub fn excerpt(&self, start: u64, most: usize, printed: u64) -> io::Result<Excerpt> {
        self.log.excerpt(start, most, printed)
    }

    async fn supervise(self: Arc<Self>, mut tree: ProcessTree, limit: Duration, mark: String) {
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
                if self.finish(ending, tree.is_empty()).await {
                    drop(tree);
                    return end_daemons(mark, stop).await;
                }
                // What it left in the background lives until it ends, or the job is stopped.
                tokio::select! {
                    () = self.outlast(&mut tree, &mark) => None,
                    ending = &mut stop => Some(ending),
                }
            }
            ending = &mut stop => Some(ending),
        };
        if let Some(ending) = stopped {
            tree.interrupt();
            _ = timeout(GRACE, tree.wait()).await;
            _ = tokio::task::spawn_blocking(move || end_marked(&mark)).await;
            tree.kill();
            _ = tree.wait().await;
            self.finish(ending, true).await;
        }
        self.progress.send_modify(|progress| progress.gone = true);
    }

    /// Publishes the first ending once the output is in, and tells whether nothing is left.
    async fn finish(&self, ending: Ending, tree_is_empty: bool) -> bool {
        let duration = self.started.elapsed();
        let patience = if tree_is_empty { GRACE } else { DRAIN };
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

    async fn outlast(&self, tree: &mut ProcessTree, mark: &str) {
        self.wait_for(|progress| progress.output_closed).await;
        while !tree.is_empty() || is_still_marked(mark).await {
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

impl Progress {
    pub fn record(&self) -> Option<JobRecord> {
        Some(JobRecord {
            shell: self.shell,
            ending: self.ending?,
            printed: self.printed,
            millis: self.duration.as_millis() as u64,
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
